"""The estimators that model the rows themselves."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from ._abilities import Decodes, Encodes, Generates, Imputes
from ._estimator import Path
from ._inputs import Input, Rows
from ._network import Network
from ._parameters import with_parameters
from ._sequences import ModelsSequences

Sampler = Literal["cd", "pcd", "tempering"]


@with_parameters
class Autoencoder(Decodes, Imputes, Network):
    """A deep autoencoder: a stack of RBMs, unrolled and fine-tuned by backpropagation.

    The last size in `hidden` is the code's. `score_samples` is minus a row's squared error.

    {parameters}

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data
    >>> model = Autoencoder(hidden=[32, 2], epochs=5, pretrain_epochs=2).fit(X)
    >>> codes = model.transform(X)
    >>> codes.shape, model.inverse_transform(codes).shape
    ((1797, 2), (1797, 64))
    """

    _kind = "autoencoder"

    def score(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the mean squared error of a row, in scaled units."""
        return -float(self.evaluate(X, None, sample_weight)["squared_error"])


@with_parameters
class RBM(Decodes, Generates, ModelsSequences):
    """A restricted Boltzmann machine, over any mix of numbers, bits, spins and categories.

    `score_samples` is minus a row's free energy, which is its log-likelihood plus a constant.

    {parameters}

    Examples
    --------
    >>> import numpy as np
    >>> bits = np.tile([[0, 0, 1, 1], [1, 1, 0, 0]], (50, 1))
    >>> model = RBM(hidden=4, epochs=300).fit(bits)
    >>> model.fill([[1, np.nan, 0, np.nan]])
    array([[1., 1., 0., 0.]])
    >>> model.sample(3).shape
    (3, 4)
    """

    _kind = "rbm"

    recipe: Literal["best"] | None = None
    sampler: Sampler | None = None
    chains: int | None = None
    confabulate: Literal["mean", "sample"] | None = None
    hidden_units: Literal["bernoulli", "spin", "gaussian", "relu"] | None = None
    l1: float | None = None

    @property
    def components_(self) -> NDArray[np.float32]:
        """The weights of the scaled columns, with a row for each hidden unit."""
        return self.tensors_["weight"]

    @property
    def intercept_visible_(self) -> NDArray[np.float32]:
        """The biases of the visible units."""
        return self.tensors_["visible_bias"]

    @property
    def intercept_hidden_(self) -> NDArray[np.float32]:
        """The biases of the hidden units."""
        return self.tensors_["hidden_bias"]


@with_parameters
class BoltzmannMachine(Encodes, Generates, ModelsSequences):
    """A Boltzmann machine over bits, spins or categories: an Ising or a Potts model.

    It is fully visible by default, and has `transform` only with `hidden` units.

    {parameters}

    Examples
    --------
    >>> import numpy as np
    >>> spins = np.random.default_rng(0).choice([-1, 1], (500, 3))
    >>> spins[:400, 1] = spins[:400, 0]
    >>> model = BoltzmannMachine(epochs=100).fit(spins)
    >>> (abs(model.couplings_) > 0.5).astype(int)
    array([[0, 1, 0],
           [1, 0, 0],
           [0, 0, 0]])
    """

    _kind = "boltzmann"

    sampler: Sampler | None = None
    chains: int | None = None
    order: Literal[2, 3] | None = None
    graph: Path | Sequence[Sequence[str]] | None = None
    objective: Literal["likelihood", "pseudo"] | None = None
    l1: float | None = None

    @property
    def couplings_(self) -> NDArray[np.float32]:
        """The symmetric J of the energy −hᵀs − ½ sᵀJs, with the visible units first.

        A column of two values has one row, as in the couplings file. Any other category has a row
        for each of its states, as `unit_names_` lists them.
        """
        return _read_only(self._fitted.native.signed_machine()[0])

    @property
    def fields_(self) -> NDArray[np.float32]:
        """The h of that energy."""
        return _read_only(self._fitted.native.signed_machine()[1])

    @property
    def unit_names_(self) -> list[str]:
        """The name of each visible row of `couplings_`, such as "smokes" or "soil_loam"."""
        return self._fitted.native.signed_machine()[2]

    def _training_rows(self, X: Rows) -> Input:
        rows = super()._training_rows(X)
        if rows.width == 1 and not _has_hidden_units(self):
            raise ValueError("X has 1 feature(s), and couplings need at least 2")
        return rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags


def _has_hidden_units(machine: BoltzmannMachine) -> bool:
    return bool(np.any(machine.hidden))  # type: ignore[arg-type]


# In the class's body, scikit-learn would wrap these for `set_output` and so lose the condition.
for _method in ("transform", "fit_transform", "get_feature_names_out"):
    setattr(BoltzmannMachine, _method, available_if(_has_hidden_units)(getattr(Encodes, _method)))


@with_parameters
class BeliefNet(Encodes, Generates):
    """A sigmoid belief net over bits or spins, whose hidden units are the causes of a row.

    {parameters}

    Examples
    --------
    >>> import numpy as np
    >>> causes = np.random.default_rng(0).random((200, 2)) < 0.3
    >>> model = BeliefNet(hidden=3, epochs=20).fit(causes.repeat(4, axis=1))
    >>> model.transform(model.sample(5)).shape
    (5, 3)
    """

    _kind = "belief-net"

    recipe: Literal["best"] | None = None
    chains: int | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags


@with_parameters
class DBN(Decodes, Generates):
    """A deep belief net: a stack of RBMs, whose top one is trained as a probability model.

    {parameters}

    Examples
    --------
    >>> model = DBN(hidden=[32, 16], epochs=2, pretrain_epochs=2).fit("digits")
    >>> model.transform("digits:test").shape
    (299, 16)
    """

    _kind = "dbn"

    pretrain_epochs: int | None = None
    sampler: Sampler | None = None
    chains: int | None = None
    confabulate: Literal["mean", "sample"] | None = None
    l1: float | None = None


@with_parameters
class DBM(Decodes, Generates, ModelsSequences):
    """A deep Boltzmann machine: an RBM with further layers of bits, all trained together.

    `transform` gives the top layer's means.

    {parameters}

    Examples
    --------
    >>> model = DBM(hidden=[32, 16], epochs=2, pretrain_epochs=2).fit("digits")
    >>> model.transform("digits:test").shape
    (299, 16)
    """

    _kind = "dbm"

    recipe: Literal["best"] | None = None
    pretrain_epochs: int | None = None
    sampler: Sampler | None = None
    chains: int | None = None
    confabulate: Literal["mean", "sample"] | None = None
    l1: float | None = None


def _read_only(array: NDArray[np.float32]) -> NDArray[np.float32]:
    array.flags.writeable = False
    return array
