"""What only a real GPU can show. These are skipped without one, or without the CUDA build."""

import multiprocessing
import subprocess

import numpy as np
import pytest

import spinglass

# Set before a fork, so that a worker inherits it and does not get it by pickle.
inherited = None


def fit(device, hidden=(40, 4)):
    model = spinglass.Autoencoder(hidden=hidden, pretrain_epochs=0, epochs=1, device=device)
    return model.fit("digits")


@pytest.fixture(scope="module")
def model():
    try:
        return fit("cuda")
    except Exception as error:
        if "no CUDA support" in str(error) or "no GPU can be used" in str(error):
            pytest.skip("there is no GPU")
        raise


def in_forked_worker(function, *arguments):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(function, arguments).get(timeout=30)


def codes_of(model):
    return model.transform("digits:test")


def codes_of_a_new_model():
    return codes_of(fit("auto"))


def codes_of_the_inherited_model():
    return codes_of(inherited)


def test_a_forked_worker_falls_back_on_the_cpu(model):
    codes = codes_of(model)
    np.testing.assert_allclose(in_forked_worker(codes_of, model), codes, atol=1e-4)
    np.testing.assert_allclose(in_forked_worker(codes_of_a_new_model), codes, atol=0.05)


def test_a_worker_that_inherits_a_model_is_told_what_to_do(model):
    global inherited
    inherited = model
    with pytest.raises(Exception, match="forked.*as an argument"):
        in_forked_worker(codes_of_the_inherited_model)


def test_threads_that_are_new_to_the_gpu_can_use_a_model(model):
    codes, weights = codes_of(model), model.tensors_
    for threads in [1, 2, 3]:
        model.set_params(threads=threads)
        np.testing.assert_array_equal(codes_of(model), codes)
        assert model.tensors_.keys() == weights.keys()


def used_megabytes():
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return sum(map(int, subprocess.check_output(query).split()))


def test_a_second_fit_gets_back_the_memory_of_the_first(model):
    fit("cuda", hidden=(5000, 5000, 2))
    after_large = used_megabytes()
    fit("cuda")
    assert used_megabytes() < after_large - 500
