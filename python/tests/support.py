import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import spinglass

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "examples/data"
PLANTS = DATA / "plants.csv"
# Only a hang takes this long.
PATIENCE = 300

# Each kind of the command, with its estimator and settings that train in a moment.
KINDS = {
    "autoencoder": (spinglass.Autoencoder, {"hidden": [4, 2], "epochs": 2, "pretrain_epochs": 1}),
    "classifier": (spinglass.Classifier, {"hidden": 4, "epochs": 2, "pretrain_epochs": 1}),
    "regressor": (spinglass.Regressor, {"hidden": 4, "epochs": 2, "pretrain_epochs": 1}),
    "nade": (spinglass.NADE, {"hidden": 8, "epochs": 2}),
    "rbm": (spinglass.RBM, {"hidden": 3, "epochs": 2}),
    "boltzmann": (spinglass.BoltzmannMachine, {"epochs": 2}),
    "belief-net": (spinglass.BeliefNet, {"hidden": 2, "epochs": 2}),
    "dbm": (spinglass.DBM, {"hidden": [3, 2], "epochs": 2, "pretrain_epochs": 1}),
    "dbn": (spinglass.DBN, {"hidden": [3, 2], "epochs": 2, "pretrain_epochs": 1}),
}


def quick(kind, **parameters):
    estimator, settings = KINDS[kind]
    return estimator(**{**settings, **parameters})


def flags_for(settings):
    """Parameters, as the command takes them."""
    return [
        f"--{name.replace('_', '-')}={','.join(map(str, np.atleast_1d(value)))}"
        for name, value in settings.items()
    ]


def command(*words):
    return run("-m", "spinglass", *map(str, words))


def script(code):
    """What some code prints in an interpreter of its own."""
    return run("-c", textwrap.dedent(code))


def run(*words):
    done = subprocess.run(
        [sys.executable, *words], capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def clustered_bits(rows=240, columns=8, seed=0):
    """Noisy copies of two opposite patterns, and which one each row is."""
    random = np.random.default_rng(seed)
    which = random.integers(2, size=rows)
    patterns = (np.arange(columns) + which[:, None]) % 2
    return (patterns ^ (random.random(patterns.shape) < 0.05)).astype(np.float64), which


def assert_same_tensors(one, other):
    assert one.tensors_.keys() == other.tensors_.keys()
    for name, tensor in one.tensors_.items():
        np.testing.assert_array_equal(tensor, other.tensors_[name], name)
