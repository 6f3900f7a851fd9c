"""These need the CUDA build, and a GPU or scripts/with-simulator. Otherwise they are skipped."""

import ctypes
import multiprocessing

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


def free_megabytes():
    ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
    # Among the process's own symbols, the simulator's come first.
    driver, context, free, total = ctypes.CDLL(None), *(ctypes.c_size_t() for _ in range(3))
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0
    assert driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
    return free.value / 1e6


def test_a_second_fit_gets_back_the_memory_of_the_first(model):
    few_rows = np.random.default_rng(0).random((20, 5))
    large = spinglass.Autoencoder(hidden=(2000, 2000, 2), pretrain_epochs=0, epochs=1)
    large.set_params(optimizer="adamw", device="cuda").fit(few_rows)
    del large
    after_large = free_megabytes()
    fit("cuda")
    assert free_megabytes() > after_large + 100
