"""Threads, signals, processes, notes and the progress bar."""

import logging
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from support import PATIENCE, PLANTS, assert_same_tensors, clustered_bits, quick, script

import spinglass

X, _ = clustered_bits()
ENDLESS = 10**8
on_unix = pytest.mark.skipif(os.name != "posix", reason="it needs fork, signals or a pty")


@pytest.fixture(autouse=True)
def heed_ctrl_c():
    """A shell's background job starts with it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@on_unix
@pytest.mark.parametrize(
    "start",
    [
        lambda: quick("rbm", epochs=ENDLESS).fit(X),
        lambda: quick("rbm").fit(X).sample(steps=ENDLESS),
        lambda: spinglass.BernoulliRBM(n_iter=ENDLESS).fit(X),
    ],
)
def test_ctrl_c_stops_endless_work_which_lets_other_threads_run(start):
    expected = quick("rbm").fit(X)
    # This thread could never send its signal if the work held the GIL.
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        start()
    assert_same_tensors(quick("rbm").fit(X), expected)


def test_threads_change_no_result_and_callers_may_overlap():
    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(lambda it: quick("dbn", threads=it).fit("digits"), [1, 2, 3]))
    assert_same_tensors(models[0], models[1])
    assert_same_tensors(models[0], models[2])


@on_unix
def test_a_forked_worker_can_use_and_train_models():
    # The rows are many enough for candle's own threads to be asked, as well as ours.
    said = script("""
        import multiprocessing, os, numpy as np, spinglass
        X = np.random.default_rng(0).random((600, 200)) < 0.3
        def work(_):
            model = spinglass.RBM(hidden=200, epochs=1).fit(X)
            return model.score_samples(X).sum() + inherited.transform(X).sum()
        inherited = spinglass.RBM(hidden=2, epochs=1).fit(X)
        expected = work(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(work, range(2)) == [expected] * 2, "CANDLE_NUM_THREADS" in os.environ)
    """)
    assert said == "True False\n"


def test_notes_go_to_logging_and_nothing_is_printed(caplog, capfd):
    with caplog.at_level(logging.INFO, "spinglass"):
        model = quick("rbm").fit(pd.read_csv(PLANTS))
    assert caplog.messages == model.notes_
    assert "the table: column `id` holds identifiers, so it is not an input" in model.notes_
    assert "Training the rbm with hidden=3." in model.notes_
    assert capfd.readouterr() == ("", "")


@on_unix
@pytest.mark.parametrize(
    ("words", "code"),
    [
        (
            ["-c", f"import spinglass; spinglass.RBM(epochs={ENDLESS}).fit('digits')"],
            -signal.SIGINT,
        ),
        (["-m", "spinglass", "train", "rbm", "digits", f"--epochs={ENDLESS}"], 1),
    ],
)
def test_a_terminal_gets_a_bar_until_ctrl_c(words, code):
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [sys.executable, *words], stderr=theirs, env={**os.environ, "TERM": "xterm"}
    ) as process:
        os.close(theirs)
        shown = b""
        while b" left" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == code
    os.close(ours)
    assert f"/{ENDLESS} [".encode() in shown
