"""What some kinds of model can do. Each estimator is a choice of these."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, DensityMixin, TransformerMixin
from sklearn.utils import Tags

from . import _outputs
from ._estimator import Estimator
from ._inputs import Rows, read
from ._options import Seed, seed_for, to_json
from ._parameters import with_parameters
from ._watcher import Watcher


class Encodes(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    def transform(self, X: Rows) -> NDArray[np.floating]:
        """Each row's code: an autoencoder's bottleneck, or the means of the top hidden units."""
        return self._numbers_for("encode", X, floats=None)

    @property
    def _n_features_out(self) -> int:
        return self._fitted.native.code_width

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class Decodes(Encodes):
    def inverse_transform(self, X: Rows) -> Any:
        """The row that each code stands for, in the form and units of the training rows."""
        model, codes = self._fitted, read(X)
        return _outputs.like_training(self._apply("decode", codes), model, codes)

    def reconstruct(self, X: Rows, *, probabilities: bool = False) -> Any:
        """Each row, encoded and then decoded.

        With `probabilities`, a bit, a spin or a category gets the probability of 1, of +1 or of
        each state, in place of its likeliest value.
        """
        rows = self._new_rows(X)
        if probabilities:
            return _outputs.probabilities(self._apply("reconstruct_probabilities", rows), rows)
        return _outputs.like_input(self._apply("reconstruct", rows), rows, self._fitted)


class Imputes(Estimator):
    def fill(self, X: Rows, *, probabilities: bool = False) -> Any:
        """A copy of the rows with each missing value imputed, and every known one unchanged.

        A number gets the possible value that is nearest to its conditional mean, and anything else
        its likeliest value. With `probabilities`, a bit, a spin or a category gets the probability
        of 1, of +1 or of each state instead.
        """
        rows = self._new_rows(X)
        if probabilities:
            return _outputs.probabilities(self._apply("fill_probabilities", rows), rows)
        return _outputs.filled(self._apply("fill", rows), rows, self._fitted)

    def score_samples(self, X: Rows) -> NDArray[np.float64]:
        """A number for each row that is higher for more ordinary ones: minus `spinglass score`.

        Compare these between rows. To compare models, use `score`.
        """
        return -self._numbers_for("score", X)[:, 0]

    def explain(self, X: Rows) -> Any:
        """A table with each row's anomaly score, as `spinglass score --explain` gives it.

        Its `score` is larger for stranger rows, and `percentile` places that among ordinary
        rows. Then come the three least expected columns, with their values and those expected.
        """
        rows = self._new_rows(X)
        return _outputs.table(self._apply("explain", rows), self._fitted, rows)


@with_parameters
class Generates(DensityMixin, Imputes):
    samples: int | None = None

    def sample(
        self,
        n_samples: int = 1,
        *,
        given: Rows = None,
        complete: bool = False,
        steps: int | None = None,
        beta: float = 1.0,
        random_state: Seed = None,
    ) -> Any:
        """Draw synthetic rows, in the form and units of the training rows.

        Parameters
        ----------
        n_samples : int, default=1
            The rows to draw: in all, or for each given row.
        given : array, data frame or path, default=None
            Rows whose missing values are drawn jointly, and whose known values stay. A frame of
            such draws ends in the columns "row" and "draw", which count from 1.
        complete : bool, default=False
            Whether the rows have no missing values. Otherwise a NADE's have them as its training
            rows did. Given rows are always completed.
        steps : int, default=None
            Exactly this many Gibbs sweeps of each chain, in place of enough to mix well.
        beta : float, default=1.0
            The inverse temperature. Above 1, samples are more typical and less varied.
        random_state : int, RandomState or Generator, default=None
            The default is a fixed seed, so pass another to get other rows.
        """
        model, seed = self._fitted, seed_for(random_state)
        rows = None if given is None else self._new_rows(given)
        options = to_json({"count": n_samples, "steps": steps, "beta": beta})

        def take(form: str) -> Any:
            with Watcher(self.threads) as watcher:
                return model.native.sample(
                    rows.table if rows else None, options, complete, seed, form, watcher
                )

        if rows is None:
            return _outputs.like_training(take, model)
        return _outputs.around(take, rows, model, n_samples)

    def score(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log-likelihood of the rows in nats, by which a search can compare models.

        Where it cannot be exact it is estimated by annealing, which takes seconds or minutes.
        Grey levels have no likelihood, so for them this is minus the squared error.
        """
        figures = self.evaluate(X, None, sample_weight, samples=0)
        if "log_likelihood" in figures:
            return float(figures["log_likelihood"])
        if "squared_error" in figures:
            return -float(figures["squared_error"])
        raise ValueError("these rows have no likelihood; for grey levels, pass binarize=True")
