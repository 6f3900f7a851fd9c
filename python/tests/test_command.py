"""Python and the command agree."""

import io
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from support import (
    DATA,
    KINDS,
    PLANTS,
    assert_same_tensors,
    clustered_bits,
    command,
    flags_for,
    quick,
)

import spinglass

# These are about a run's files, where Python has `save` and `info_`.
NOT_PARAMETERS = {"out", "force", "resume", "log", "help"}
RENAMED = {"seed": "random_state", "from": "warm_start"}


def trained_by_command(kind, data, *flags):
    command("train", kind, data, *flags_for(KINDS[kind][1]), *flags, "--out=theirs.safetensors")
    return spinglass.load("theirs.safetensors")


def printed(*words):
    return pd.read_csv(io.StringIO(command(*words)))


def test_every_kind_has_an_estimator():
    listing = command("train", "--help").split("Possible values:")[1].split("<DATA>")[0]
    assert set(re.findall(r"^ +- ([a-z-]+):", listing, re.MULTILINE)) == set(KINDS)


@pytest.mark.parametrize("kind", KINDS)
def test_parameters_are_the_flags_of_the_kind(kind):
    flags = set(re.findall(r"^ +(?:-\w, )?--([a-z0-9-]+)", command("train", kind, "-h"), re.M))
    expected = {RENAMED.get(flag, flag).replace("-", "_") for flag in flags - NOT_PARAMETERS}
    assert set(KINDS[kind][0]().get_params()) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_an_array_gives_the_same_tensors_and_either_opens_the_others_file(kind):
    X, y = clustered_bits()
    model = quick(kind, random_state=7)
    y = y if is_classifier(model) or is_regressor(model) else None
    np.save("X.npy", X)
    labels = [] if y is None else np.save("y.npy", y) or ["--labels=y.npy"]
    theirs = trained_by_command(kind, "X.npy", "--seed=7", *labels)
    assert type(theirs) is type(model)
    assert_same_tensors(model.fit(X, y), theirs)

    model.save("ours.safetensors")
    figures = command("eval", "ours.safetensors", "X.npy", *labels, "--samples=0", "--json")
    assert json.loads(figures) == theirs.evaluate(X, y, samples=0)


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"boltzmann", "belief-net"}))
def test_a_table_gives_the_same_tensors_from_a_path_or_any_frame(kind):
    labels = "stem_mm" if kind == "regressor" else "species"
    theirs = trained_by_command(kind, PLANTS, f"--labels={labels}")
    frame = pd.read_csv(PLANTS)
    typed = frame.convert_dtypes().astype({"soil": "category"})
    for rows in [PLANTS, frame, typed, pl.read_csv(PLANTS)]:
        assert_same_tensors(quick(kind, labels=labels).fit(rows), theirs)
    assert_same_tensors(quick(kind).fit(frame.drop(columns=labels), frame[labels]), theirs)


@pytest.mark.parametrize("kind", KINDS)
def test_a_warm_start_goes_on_as_the_command_does(kind):
    (X, y), (new_X, new_y) = clustered_bits(), clustered_bits(seed=1)
    model = quick(kind, visible="bernoulli", warm_start=True).fit(X, y)
    model.save("first.safetensors")
    np.save("X.npy", new_X)
    np.save("y.npy", new_y)
    flags = ["--labels=y.npy", "--from=first.safetensors", "--out=theirs.safetensors"]
    # Only a DBN's lower layers go on learning by themselves.
    settings = {"epochs": 2, "pretrain_epochs": 1} if kind == "dbn" else {"epochs": 2}
    command("train", kind, "X.npy", *flags, *flags_for(settings))
    loaded = spinglass.load("first.safetensors").set_params(warm_start=True, **settings)
    for each in [model, loaded]:
        assert_same_tensors(each.fit(new_X, new_y), spinglass.load("theirs.safetensors"))


def test_weights_and_sparse_matrices_give_the_same_tensors():
    random = np.random.default_rng(0)
    counts, weights = sparse.csr_array(random.poisson(0.8, (60, 12))), random.integers(1, 4, 60)
    sparse.save_npz("counts.npz", counts)
    np.save("weights.npy", weights)
    theirs = trained_by_command("rbm", "counts.npz", "--weights=weights.npy")
    assert_same_tensors(quick("rbm").fit(counts.tocsc(), sample_weight=weights), theirs)
    assert (quick("rbm").fit(counts).components_ != theirs.components_).any()


def test_methods_give_what_the_commands_print():
    frame, file = pd.read_csv(PLANTS), "theirs.safetensors"
    model = trained_by_command("rbm", PLANTS)
    same = np.testing.assert_allclose
    same(model.transform(frame), printed("encode", file, PLANTS).iloc[:, 1:], rtol=1e-6)
    same(model.score_samples(frame), -printed("score", file, PLANTS)["score"], rtol=1e-6)
    pd.testing.assert_frame_equal(model.fill(frame), printed("fill", file, PLANTS))
    pd.testing.assert_frame_equal(
        model.reconstruct(PLANTS), printed("reconstruct", file, PLANTS).set_index("id")
    )
    pd.testing.assert_frame_equal(
        model.sample(9, steps=5, beta=1.5, random_state=3),
        printed("sample", file, "--count=9", "--steps=5", "--beta=1.5", "--seed=3"),
    )
    explained = printed("score", file, PLANTS, "--explain").set_index("id")
    reasons = ["score", "percentile", "column_1"]
    pd.testing.assert_frame_equal(model.explain(PLANTS)[reasons], explained[reasons])
    assert model.info_ == json.loads(command("info", file, "--json"))


def test_couplings_are_those_that_the_command_exports():
    model = quick("boltzmann").fit(DATA / "spins.csv")
    model.export("couplings.csv")
    pairs = pd.read_csv("couplings.csv").query("i != j")
    np.testing.assert_allclose(model.couplings_[pairs.i - 1, pairs.j - 1], pairs.value, rtol=1e-6)
    assert model.fields_.shape == (len(model.unit_names_),)
    with pytest.raises(ValueError, match="read-only"):
        model.couplings_[0, 1] = 1


def test_contacts_and_mutants_are_the_commands():
    family, file = DATA / "family.fasta", "model.safetensors"
    model = quick("boltzmann", objective="pseudo", reweight="none", l1=0.001).fit(family)
    model.save(file)
    pd.testing.assert_frame_equal(
        model.contacts(family, separation=2),
        printed("contacts", file, "--focus", family, "--separation=2"),
    )
    mutants = printed("mutants", file).set_index("mutant")
    pd.testing.assert_frame_equal(model.mutants(), mutants)
    pd.testing.assert_frame_equal(model.mutants(only=mutants.index[5:7]), mutants.iloc[5:7])
    square = printed("contacts", file, "--matrix")
    pd.testing.assert_frame_equal(model.contacts(matrix=True), square)


def test_couplings_of_two_valued_columns_are_those_of_the_couplings_file():
    bits = np.random.default_rng(0).integers(0, 2, (600, 3))
    bits[:450, 1] = 1 - bits[:450, 0]
    table = pd.DataFrame({"a": bits[:, 0] + 1, "b": np.where(bits[:, 1], "up", "down")})
    table["c"] = bits[:, 2]
    model = spinglass.BoltzmannMachine(objective="pseudo", graph=[("a", "b"), ("2", "3")])
    model.fit(table).export("pairs.csv")
    for line in pd.read_csv("pairs.csv").itertuples():
        i, j = line.i - 1, line.j - 1
        own = model.fields_[i] if i == j else model.couplings_[i, j]
        assert own == pytest.approx(line.value, abs=1e-5)
    assert model.unit_names_ == ["a_2", "b_up", "c"]
    assert model.couplings_[0, 1] < -3 and model.couplings_[0, 2] == 0 != model.couplings_[1, 2]
    with pytest.raises(TypeError, match="by a string"):
        model.set_params(graph=[(0, 1)]).fit(table)


def test_the_command_keeps_its_exit_codes_and_starts_without_scikit_learn():
    def run(*words):
        line = [sys.executable, "-X", "importtime", "-m", "spinglass", *words]
        return subprocess.run(line, capture_output=True, text=True)

    version = run("--version")
    assert version.stdout == f"spinglass {spinglass.__version__}\n"
    assert "spinglass._native" in version.stderr and "sklearn" not in version.stderr
    assert run("info", "absent.safetensors").returncode == 1
    assert run("train", "rbm", "digits", "--jitter").returncode == 2
