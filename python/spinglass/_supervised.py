"""The estimators that predict labels."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ._abilities import Encodes
from ._inputs import Rows, paths_in
from ._labels import labels_in, parsed
from ._model import Model
from ._network import Network
from ._parameters import with_parameters


class Supervised(Encodes, Network):
    def _ensure_labels_in(self, X: Rows) -> None:
        if self.labels is None and not paths_in(X):
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None; "
                "pass it, or name a column in `labels`"
            )


@with_parameters
class Classifier(ClassifierMixin, Supervised):
    """A softmax classifier, which on a table is stopped by cross-validation.

    If most labels are None or NaN, it is pretrained on all the rows as a stack of RBMs.

    {parameters}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = Classifier(hidden=16).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    _kind = "classifier"

    def fit(
        self, X: Rows, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train the model, just as `spinglass train classifier` would on the same rows.

        Parameters
        ----------
        X : array, data frame, sparse matrix, path or list of paths
        y : array of shape (n_samples,), default=None
            Each row's class. It may be left out if `X` is a file with labels, or if the parameter
            `labels` names a column.
        sample_weight : array of shape (n_samples,), default=None
            How many times each row counts.
        """
        if y is None:
            self._ensure_labels_in(X)
            return self._fit(X, None, sample_weight)
        words, known = labels_in(y)
        check_classification_targets(known)
        # Whatever the new rows have, a warm start keeps the classes.
        is_warm = self._start is not None
        classes = self.classes_ if is_warm else np.unique(known)
        if len(classes) < 2:
            raise ValueError(f"y has {len(classes)} class(es), and a classifier needs at least 2")
        self._fit(X, words, sample_weight)
        # The model leaves out the rarest classes, and so must a pickle.
        learned = set(self._model.info["classes"])
        classes = classes[[str(label) in learned for label in classes]]
        places = {str(label): place for place, label in enumerate(classes)}
        self.classes_: NDArray[Any] = classes
        self._class_places = np.array([places[word] for word in self._model.info["classes"]])
        return self

    def predict(self, X: Rows) -> NDArray[Any]:
        """Each row's likeliest class."""
        places = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[places])

    def predict_proba(self, X: Rows) -> NDArray[np.float64]:
        """The probability of each of the `classes_`, for each row."""
        learned = self._numbers_for("predict_probabilities", X)
        probabilities = np.zeros((len(learned), len(self.classes_)))
        probabilities[:, self._class_places] = learned
        return probabilities

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        labels = parsed(model.info["classes"])
        self.classes_, self._class_places = np.unique(labels, return_inverse=True)


@with_parameters
class Regressor(RegressorMixin, Supervised):
    """A regressor, which on a table is stopped by cross-validation.

    If most targets are NaN, it is pretrained on all the rows as a stack of RBMs.

    {parameters}

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 3))
    >>> y = X[:, 0] * X[:, 1] + X[:, 2]
    >>> Regressor(hidden=32).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.8
    True
    """

    _kind = "regressor"

    def fit(
        self, X: Rows, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train the model to predict the numbers `y`, or else those that `labels` names."""
        if y is None:
            self._ensure_labels_in(X)
            return self._fit(X, None, sample_weight)
        words, known = labels_in(y)
        if len(known) < 2:
            raise ValueError(f"y has {len(known)} sample(s), and a regressor needs at least 2")
        return self._fit(X, words, sample_weight)

    def predict(self, X: Rows) -> NDArray[np.float64]:
        """Each row's expected target."""
        return self._numbers_for("predict", X)[:, 0]

    def score(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R² on the rows that have a target."""
        targets = column_or_1d(y, dtype=np.float64)
        known = ~np.isnan(targets)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(r2_score(targets[known], self.predict(X)[known], sample_weight=weights))
