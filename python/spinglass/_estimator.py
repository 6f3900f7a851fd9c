"""What every estimator can do."""

import copy
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from . import _frames, _native
from ._inputs import Input, Rows, read
from ._labels import labels_in
from ._model import Model, template_of
from ._options import (
    OF_THE_TABLE,
    READING,
    Seed,
    seed_for,
    to_json,
)
from ._outputs import Take
from ._parameters import with_parameters
from ._report import Report
from ._watcher import Watcher

Path = str | os.PathLike[str]
Device = Literal["auto", "cpu", "cuda"]

# The parameters that do not reach the runner under their own names.
NOT_OPTIONS = ("random_state", "threads", "warm_start")
# The class that opens each kind of model file.
CLASSES: dict[str, type["Estimator"]] = {}


@with_parameters
class Estimator(BaseEstimator):
    """The parameters that every kind of model has."""

    hidden: int | Sequence[int] | None = field(default=None, kw_only=False)
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    weight_decay: float | None = None
    steps: int | None = None
    precision: Literal["auto", "f32", "bf16"] | None = None
    holdout: float | None = None
    visible: str | Sequence[str] | Mapping[str, str] | None = None
    binarize: bool = False
    size: int | tuple[int, int] | None = None
    reweight: float | Literal["none"] | None = None
    ignore: str | Sequence[str] | None = None
    labels: Path | None = None
    weights: Path | None = None
    group: str | None = None
    missing: str | float | Sequence[str | float] | None = None
    header: bool | None = None
    transpose: bool = False
    encoding: str | None = None
    random_state: Seed = None
    warm_start: bool = False
    device: Device | None = None
    threads: int | None = None

    # The command's name for this kind of model.
    _kind: ClassVar[str]
    # The parameters whose work the first fit has done, so that a warm start has no use for them.
    _of_a_first_fit: ClassVar[tuple[str, ...]] = ("visible", "binarize", "size")

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "_kind" in vars(cls):
            CLASSES.setdefault(cls._kind, cls)

    def fit(
        self, X: Rows, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train the model, just as `spinglass train` would on the same rows.

        Parameters
        ----------
        X : array, data frame, sparse matrix, path or list of paths
            The rows, which may have missing values. A string may also name a built-in data set,
            such as "digits".
        y : ignored
            If it is given, a column of a frame that is headed "label" is an ordinary input.
        sample_weight : array of shape (n_samples,), default=None
            How many times each row counts.
        """
        is_apart = y is not None and self.labels is None and _frames.library_of(X)
        return self._fit(X, [""] * X.shape[0] if is_apart else None, sample_weight)

    def evaluate(
        self,
        X: Rows,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        method: Literal["exact", "ais"] | None = None,
        steps: int | None = None,
        chains: int | None = None,
        samples: int | None = None,
        random_state: Seed = None,
    ) -> dict[str, Any]:
        """The figures of `spinglass eval`, such as `log_likelihood` or `squared_error`.

        Parameters
        ----------
        X : array, data frame, sparse matrix or path
        y : array of shape (n_samples,), default=None
            Labels, for a supervised model's error, or for how well codes retrieve like rows.
        sample_weight : array of shape (n_samples,), default=None
        method : {'exact', 'ais'}, default=None
            How a likelihood is found. By default it is exact where that takes seconds.
        steps, chains : int, default=None
            The temperatures and the runs of annealed importance sampling (AIS).
        samples : int, default=None
            Rows to sample and compare with `X`. 0 skips that.
        random_state : int, RandomState or Generator, default=None
        """
        table = _attach(self._new_rows(X).table, self._label_words(y), sample_weight)
        options = to_json({"method": method, "steps": steps, "chains": chains, "samples": samples})
        with Watcher(self.threads) as watcher:
            figures = self._fitted.native.evaluate(table, options, seed_for(random_state), watcher)
        return dict(json.loads(figures))

    def report(self, X: Rows = None, y: ArrayLike | None = None) -> Report:
        """A page about the model, and about any rows. In a notebook it shows inline."""
        table = None if X is None else _attach(self._new_rows(X).table, self._label_words(y), None)
        with Watcher(self.threads) as watcher:
            return Report(self._fitted.native.report(type(self).__name__, table, watcher))

    def save(self, path: Path) -> None:
        """Write the command's own model file. It replaces any old one, once it is whole."""
        with Watcher(self.threads) as watcher:
            self._fitted.native.save(path, watcher)

    def export(self, path: Path) -> None:
        """Write the form that the extension names: .onnx, .safetensors, or .csv for couplings."""
        with Watcher(self.threads) as watcher:
            self._fitted.native.export(path, watcher)

    @classmethod
    def load(cls, path: Path, device: Device | None = None) -> Self:
        """Open a model file of this kind. `spinglass.load` opens one of any kind."""
        model = _open(path, device)
        if (kind := model.info["kind"]) != cls._kind:
            raise ValueError(f"{os.fspath(path)} holds a model for {CLASSES[kind].__name__}")
        return cls._around(model, device)

    @property
    def tensors_(self) -> dict[str, NDArray[np.float32]]:
        """Read-only copies of the parameters, by their names in the model file."""
        tensors = dict(self._fitted.native.tensors())
        for tensor in tensors.values():
            tensor.flags.writeable = False
        return tensors

    @property
    def unit_names_(self) -> list[str]:
        """The name of each visible column of the tensors, such as "age" or "soil_loam"."""
        return self._fitted.native.unit_names()

    @property
    def info_(self) -> dict[str, Any]:
        """What `spinglass info --json` gives: the columns, the settings and the learning curves."""
        return copy.deepcopy(self._fitted.info)

    def __getstate__(self) -> dict[str, Any]:
        """Notes may quote a cell that the model has not kept."""
        state = dict(super().__getstate__())
        return state | {"notes_": []} if "notes_" in state else state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    @property
    def _fitted(self) -> Model:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._model

    @property
    def _start(self) -> Model | None:
        """The model that `fit` goes on from, if it does."""
        if not isinstance(self.warm_start, bool | np.bool_ | None):
            raise TypeError(f"`warm_start` must be True or False, but it is {self.warm_start!r}")
        return self._model if self.warm_start and self.__sklearn_is_fitted__() else None

    def _fit(self, X: Rows, labels: list[str] | None, sample_weight: ArrayLike | None) -> Self:
        start = self._start
        rows = self._new_rows(X) if start else self._training_rows(X)
        reading = to_json({name: getattr(self, name) for name in OF_THE_TABLE})
        table = _attach(rows.table.with_options(reading), labels, sample_weight)

        options = self.get_params(deep=False)
        options.update(family=self._kind, seed=seed_for(self.random_state))
        for name in [*OF_THE_TABLE, *(self._of_a_first_fit if start else ()), *NOT_OPTIONS]:
            options.pop(name, None)
        with Watcher(self.threads) as watcher:
            native = _native.Model.train(
                table, to_json(options), start.native if start else None, watcher
            )

        if start:
            self._adopt(Model(native, start.template, start.has_names))
        else:
            template = None
            if rows.library:
                types = _frames.storable_types(rows.frame, Model(native).stored_words)
                template = template_of(rows.library, types)
            self._adopt(Model(native, template, has_names=rows.array is None))
        self.notes_ = watcher.notes
        return self

    def _training_rows(self, X: Rows) -> Input:
        return read(X)

    def _adopt(self, model: Model) -> None:
        self._model, self.n_features_in_ = model, model.width
        names = [it.label for it in model.types] or model.header
        if names and model.has_names and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    @classmethod
    def _around(cls, model: Model, device: Device | None) -> Self:
        estimator = cls(hidden=model.info["hidden"], device=device)
        estimator._adopt(model)
        return estimator

    def _label_words(self, y: ArrayLike | None) -> list[str] | None:
        return None if y is None else labels_in(y)[0]

    def _new_rows(self, X: Rows) -> Input:
        model = self._fitted
        rows = read(X, model.headers)
        # The runner matches a frame's columns by name, and anything else's by place.
        is_by_place = rows.frame is None and not rows.is_file and not self.transpose
        if is_by_place and rows.width not in (model.width, len(model.inputs)):
            raise ValueError(
                f"X has {rows.width} features, but {type(self).__name__} is expecting "
                f"{model.width} features as input."
            )
        if self.transpose or self.encoding or self.missing is not None or self.header is not None:
            reading = {name: getattr(self, name) for name in READING}
            rows.table = rows.table.with_options(to_json(reading))
        return rows

    def _numbers_for(self, job: str, X: Rows, floats: str | None = "float64") -> NDArray[Any]:
        """Does a job whose results are an array, whatever the rows came as."""
        model = self._fitted
        # An array is read several times as fast as a frame's separate columns.
        may_be_array = _frames.library_of(X) and not model.has_words and not self.transpose
        if may_be_array and X.shape[1] == model.width:
            X = X if (array := _frames.as_array(X, model.header)) is None else array
        rows = self._new_rows(X)
        return np.asarray(self._apply(job, rows)(floats or rows.floats))

    def _apply(self, job: str, rows: Input) -> Take:
        def take(form: str) -> Any:
            with Watcher(self.threads) as watcher:
                return self._fitted.native.apply(job, rows.table, form, watcher)

        return take


def load(path: Path, device: Device | None = None) -> Any:
    """Open a model file, from Python or from the command, as a fitted estimator of its kind.

    >>> import spinglass
    >>> spinglass.RBM(hidden=8, epochs=1).fit("digits").save("digits.safetensors")
    >>> spinglass.load("digits.safetensors")
    RBM(hidden=[8])
    """
    model = _open(path, device)
    return CLASSES[model.info["kind"]]._around(model, device)


def _open(path: Path, device: Device | None) -> Model:
    with Watcher() as watcher:
        return Model(_native.Model.open(path, to_json({"device": device}), watcher))


def _attach(
    table: _native.Table, labels: list[str] | None, weights: ArrayLike | None
) -> _native.Table:
    if labels is not None:
        table = table.with_labels(labels)
    if weights is not None:
        each = check_array(weights, dtype=np.float32, ensure_2d=False, input_name="sample_weight")
        if each.ndim != 1:
            raise ValueError(f"sample_weight needs one number for each row, not {each.shape}")
        table = table.with_weights(each)
    return table
