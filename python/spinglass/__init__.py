"""Boltzmann machines, belief nets and deep autoencoders, with scikit-learn's interface.

>>> import spinglass
>>> model = spinglass.Autoencoder(hidden=[32, 2], epochs=5, pretrain_epochs=2).fit("digits")
>>> model.transform("digits:test").shape
(299, 2)
"""

from typing import TYPE_CHECKING, Any

from . import _backend  # noqa: F401  It must choose `_native` before anything imports that.
from ._native import VERSION

if TYPE_CHECKING:
    from ._public import *  # noqa: F403

__version__ = VERSION
__all__ = [  # noqa: F405
    "DBM",
    "DBN",
    "NADE",
    "RBM",
    "Autoencoder",
    "BeliefNet",
    "BernoulliRBM",
    "BoltzmannMachine",
    "Classifier",
    "Imputer",
    "Regressor",
    "Report",
    "load",
    "show_progress",
]


def __getattr__(name: str) -> Any:
    # The command starts from this package too, and should not wait for scikit-learn to load.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import _public

    return getattr(_public, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
