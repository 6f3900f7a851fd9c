"""Bad input is a ValueError or a TypeError, in Python's own terms."""

import html
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import KINDS, assert_same_tensors, clustered_bits, quick

import spinglass

X, Y = clustered_bits(40)


@pytest.mark.parametrize(
    ("parameters", "error", "message"),
    [
        ({"epochs": -1}, ValueError, "`epochs` must be a whole number from 0 up, but it is -1"),
        ({"epochs": 2.5}, TypeError, "`epochs` must be a whole number"),
        ({"hidden": ["a"]}, TypeError, "each item of `hidden` must be a whole number"),
        ({"hidden": 10**8, "chains": 10**8}, ValueError, "GB of memory"),
        ({"sampler": "gibbs"}, ValueError, "`sampler` must be one of `cd`, `pcd`, `tempering`"),
        ({"learning_rate": np.nan}, ValueError, "`learning_rate` cannot be nan"),
        ({"learning_rate": 0}, ValueError, "`learning_rate` must be a number above 0"),
        ({"binarize": "yes"}, TypeError, "`binarize` must be True or False"),
        ({"recipe": "paper"}, ValueError, 'recipe="paper" does not apply to an rbm'),
        ({"ignore": 0}, TypeError, "name a column by a string"),
        ({"random_state": -1}, ValueError, "`random_state` must be a whole number"),
        ({"threads": 0}, ValueError, "`threads` must be a whole number from 1"),
        ({"device": "cuda"}, ValueError, 'scripts/build-cuda.*wheel.*device="cpu"'),
    ],
)
def test_a_bad_parameter_is_named(parameters, error, message):
    with pytest.raises(error, match=message):
        quick("rbm", **parameters).fit(X)


@pytest.mark.parametrize("kind", KINDS)
def test_no_value_of_any_parameter_does_worse_than_that(kind):
    for name in quick(kind).get_params():
        for value in [-1, 2**200, np.inf, "‹x›\0", [[]], {1: 2}, object(), b"x", 1j]:
            try:
                quick(kind, **{name: value}).fit(X, Y)
            except (ValueError, TypeError) as error:
                assert "--" not in str(error)
            else:
                assert name == "missing", (name, value)


def corrupt_matrix():
    matrix = sparse.csr_matrix(X)
    matrix.indices[0] = -5
    return matrix


@pytest.mark.parametrize(
    "rows",
    [
        None,
        3,
        [],
        [[1, 2], [3]],
        {"a": [1, 2]},
        X[0],
        X[:0],
        X + np.inf,
        X * 1j,
        np.zeros((3, 8), "M8[D]"),
        np.zeros((3, 8), [("a", int)]),
        pd.DataFrame(),
        pd.DataFrame({"a": []}),
        pd.DataFrame({"a": [1j, 2]}),
        pd.Series([1, 2]),
        corrupt_matrix(),
        "absent.csv",
    ],
    ids=lambda rows: type(rows).__name__,
)
def test_bad_rows_leave_the_model_as_it_was(rows):
    model = quick("rbm").fit(X)
    for method in [model.fit, model.transform, model.fill, model.inverse_transform, model.evaluate]:
        with pytest.raises((ValueError, TypeError)):
            method(rows)
    assert_same_tensors(model, quick("rbm").fit(X))
    assert model.n_features_in_ == 8


def test_bad_arguments():
    model = quick("rbm").fit(X)
    for call, message in [
        (lambda: model.sample(0), "`n_samples` must be from 1"),
        (lambda: model.sample(-1), "`n_samples` must be a whole number"),
        (lambda: model.sample(beta=0), "`beta` must be above 0"),
        (lambda: model.evaluate(X, method="guess"), "`method` must be `exact` or `ais`"),
        (lambda: model.fit(X, sample_weight=-Y), "0 or more"),
        (lambda: model.export("model.pt"), r"\.onnx"),
        (lambda: model.report().save("model.safetensors"), r"\.html"),
        (lambda: quick("classifier").fit(X, Y[1:]), "39 labels for 40 rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_bad_files():
    model = quick("rbm").fit(X)
    model.save("model.safetensors")
    with pytest.raises(ValueError, match="holds a model for RBM"):
        spinglass.DBN.load("model.safetensors")
    with pytest.raises(FileNotFoundError, match="absent"):
        spinglass.load("absent.safetensors")
    file = Path("model.safetensors")
    file.write_bytes(file.read_bytes()[:-1] + b"\1")
    with pytest.warns(UserWarning, match="not those that were saved") as caught:
        spinglass.load(file)
    assert caught[0].filename == __file__
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(ValueError, match="not a whole safetensors file"):
        spinglass.load(file)
    with pytest.raises(ValueError, match="another program"):
        pickle.loads(pickle.dumps(model).replace(b'"spinglass"', b'"spinglasz"'))


def test_a_report_shows_inline_and_keeps_names_as_text():
    name = '"></iframe><img src=x>'
    frame = pd.DataFrame({name: np.arange(40) / 7, "bit": X[:, 0]})
    report = quick("autoencoder").fit(frame).report(frame)
    assert "&lt;img src=x&gt;" in report.html and "<img src=x>" not in report.html
    inline = report._repr_html_()
    assert inline.count("<") == 2
    assert html.unescape(inline.split('srcdoc="')[1].split('"')[0]) == report.html
    report.save("report.html")
    assert Path("report.html").read_text(encoding="utf-8") == report.html
