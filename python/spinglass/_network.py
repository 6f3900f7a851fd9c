"""The parameters of the networks that are pretrained and then fine-tuned."""

from typing import Literal

from ._estimator import Estimator
from ._parameters import with_parameters


@with_parameters
class Network(Estimator):
    """What an autoencoder shares with the supervised models."""

    recipe: Literal["paper", "best"] | None = None
    pretrain_epochs: int | None = None
    optimizer: Literal["adamw", "soap", "cg"] | None = None
    hide: float | None = None
    dropout: float | None = None
    jitter: bool = False
    confabulate: Literal["mean", "sample"] | None = None

    _of_a_first_fit = (*Estimator._of_a_first_fit, "pretrain_epochs")
