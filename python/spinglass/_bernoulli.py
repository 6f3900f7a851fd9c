"""scikit-learn's BernoulliRBM, with its training done in Rust."""

import os
import time
from typing import Any, Self

import numpy as np
from sklearn import neural_network
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from . import _native
from ._inputs import read
from ._options import MOST_THREADS, seed_for, threads_for, to_json
from ._watcher import Watcher

# The share of `fit`, at its end, over which the learning rate falls to zero.
COOLING = 0.1
# With fewer multiplications in a batch's product, threads lose more in passing the weights around.
WORK_PER_THREAD = 2**25


class BernoulliRBM(neural_network.BernoulliRBM):
    """A faster `sklearn.neural_network.BernoulliRBM`, with the same parameters and attributes.

    It learns by the same rule, persistent contrastive divergence, in single precision. It also
    shuffles the rows in each pass, and `fit` lowers the learning rate to zero over the last tenth
    of its updates, which leaves less noise in the weights. The mean rate is `learning_rate`.

    For other kinds of column, missing values, likelihoods and model files, use `RBM`.

    Parameters
    ----------
    n_components : int, default=256
        The number of hidden units.
    learning_rate : float, default=0.1
        The size of each gradient step.
    batch_size : int, default=10
        The rows in each update, and the number of chains.
    n_iter : int, default=10
        Passes over the rows.
    verbose : int, default=0
        Whether each pass prints the pseudo-likelihood.
    random_state : int or RandomState, default=None
        The seed. None takes NumPy's global generator.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data / 16
    >>> BernoulliRBM(n_components=32, random_state=0).fit(X).transform(X).shape
    (1797, 32)
    """

    def fit(self, X: Any, y: object = None) -> Self:
        """Train from new weights, on an array or a sparse matrix of values from 0 to 1."""
        self._validate_params()
        X = validate_data(self, X, accept_sparse="csr")
        random = check_random_state(self.random_state)
        rows = read(X)
        self._start(random, X.shape[1], rows.floats)
        seed = seed_for(random)
        if not self.verbose:
            return self._train(rows.table, (0, self.n_iter), self.n_iter, COOLING, seed)
        for epoch in range(self.n_iter):
            start = time.perf_counter()
            self._train(rows.table, (epoch, epoch + 1), self.n_iter, COOLING, seed)
            seconds = time.perf_counter() - start
            print(
                f"[{type(self).__name__}] Iteration {epoch + 1}, "
                f"pseudo-likelihood = {self.score_samples(X).mean():.2f}, time = {seconds:.2f}s"
            )
        return self

    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Go on training, with one pass over these rows in batches of `batch_size`."""
        self._validate_params()
        is_first = not hasattr(self, "components_")
        X = validate_data(self, X, accept_sparse="csr", reset=is_first)
        if not hasattr(self, "random_state_"):
            self.random_state_ = check_random_state(self.random_state)
        if is_first:
            self._start(self.random_state_, X.shape[1], "float64")
        return self._train(read(X).table, (0, 1), 1, 0.0, seed_for(self.random_state_))

    def _start(self, random: np.random.RandomState, visible: int, floats: str) -> None:
        weights = random.normal(0, 0.01, (self.n_components, visible))
        self.components_ = np.asarray(weights, floats, order="F")
        self.intercept_visible_ = np.zeros(visible, floats)
        self.intercept_hidden_ = np.zeros(self.n_components, floats)
        self.h_samples_ = np.zeros((self.batch_size, self.n_components), floats)
        self._n_features_out = self.n_components

    def _threads(self) -> int:
        worthwhile = 1 + self.batch_size * self.components_.size // WORK_PER_THREAD
        return int(min(worthwhile, threads_for(None) or os.cpu_count() or 1, MOST_THREADS))

    def _train(
        self, table: _native.Table, epochs: tuple[int, int], total: int, cooling: float, seed: int
    ) -> Self:
        state = [self.components_.T, self.intercept_visible_, self.intercept_hidden_]
        state = [np.ascontiguousarray(it, np.float32) for it in [*state, self.h_samples_]]
        settings = {"batch_size": self.batch_size, "rate": self.learning_rate, "cooling": cooling}
        with Watcher(self._threads()) as watcher:
            state = _native.train_plain_rbm(
                table, state, to_json({"epochs": total, **settings}), epochs, seed, watcher
            )
        weights, *others = (np.asarray(it, self.components_.dtype) for it in state)
        self.components_ = weights.T
        self.intercept_visible_, self.intercept_hidden_, self.h_samples_ = others
        return self
