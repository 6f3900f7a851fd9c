"""The estimators for tables."""

from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from ._abilities import Generates
from ._frames import library_of
from ._inputs import Rows
from ._parameters import with_parameters


@with_parameters
class NADE(Generates):
    """A neural autoregressive distribution estimator, for imputing, sampling and scoring tables.

    It needs no Markov chains, and its likelihoods are exact.

    {parameters}

    Examples
    --------
    >>> import pandas as pd
    >>> pets = pd.DataFrame({"pet": ["cat", "dog"] * 50, "sound": ["miaow", "woof"] * 50})
    >>> model = NADE().fit(pets)
    >>> model.fill(pd.DataFrame({"pet": ["dog", None], "sound": [None, "miaow"]}))
       pet  sound
    0  dog   woof
    1  cat  miaow
    """

    _kind = "nade"

    dropout: float | None = None


@with_parameters
class Imputer(OneToOneFeatureMixin, TransformerMixin, NADE):
    """A `NADE` whose `transform` fills in missing values, as a step of a pipeline.

    {parameters}

    Examples
    --------
    >>> import numpy as np
    >>> X = np.tile([[1, 10], [2, 20], [3, 30]], (30, 1))
    >>> Imputer().fit(X).transform([[3, np.nan], [np.nan, 10]])
    array([[ 3., 30.],
           [ 1., 10.]])
    """

    def transform(self, X: Rows) -> Any:
        """As `fill`, but a later step may go by place, so the columns must be those of `fit`."""
        model = self._fitted
        if library_of(X) is None:
            return self.fill(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        is_nameless = model.template is None and not model.has_names
        return np.asarray(self.fill(X)) if is_nameless else self.fill(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
