import re

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn import neural_network
from sklearn.datasets import load_digits

from spinglass import BernoulliRBM

DIGITS = (load_digits().data > 7).astype(np.float64)
TRAINING, HELD_OUT = DIGITS[:1500], DIGITS[1500:]


def pseudo_likelihood(model):
    return model.score_samples(np.tile(HELD_OUT, (30, 1))).mean()


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_parameters_and_attributes_are_scikit_learns(dtype, method):
    ours, theirs = BernoulliRBM(), neural_network.BernoulliRBM()
    assert ours.get_params() == theirs.get_params()
    for model in ours, theirs:
        getattr(model, method)(DIGITS[:10].astype(dtype))
    assert vars(ours).keys() == vars(theirs).keys()
    for name in ["components_", "intercept_hidden_", "intercept_visible_", "h_samples_"]:
        one, other = getattr(ours, name), getattr(theirs, name)
        assert (one.shape, one.dtype) == (other.shape, other.dtype)
    assert ours.gibbs(DIGITS[0]).shape == (64,)


@pytest.mark.parametrize(("batch_size", "rate"), [(10, 0.1), (10, 0.02), (100, 0.1), (7, 0.3)])
def test_it_learns_at_least_as_well(batch_size, rate):
    settings = {"n_components": 48, "batch_size": batch_size, "learning_rate": rate}
    ours, theirs = (
        pseudo_likelihood(kind(**settings, random_state=0).fit(TRAINING))
        for kind in [BernoulliRBM, neural_network.BernoulliRBM]
    )
    assert ours >= theirs


def test_a_step_is_the_gradient_of_the_two_phases():
    model = BernoulliRBM(5, learning_rate=0.5, random_state=0).partial_fit(DIGITS[:10])
    # Biases this large leave the chains no choice of visible states.
    dream = DIGITS[20]
    model.intercept_visible_ = 100 * dream - 50
    weights, visible, hidden = model.components_, model.intercept_visible_, model.intercept_hidden_
    rows = DIGITS[:7]
    positive, negative = expit(rows @ weights.T + hidden), expit(weights @ dream + hidden)
    model.partial_fit(rows)
    for new, old, gradient in [
        (model.components_, weights, positive.T @ rows / 7 - np.outer(negative, dream)),
        (model.intercept_visible_, visible, rows.mean(0) - dream),
        (model.intercept_hidden_, hidden, positive.mean(0) - negative),
    ]:
        np.testing.assert_allclose(new - old, 0.5 * gradient, atol=1e-5)


def test_partial_fit_learns_from_chunks_of_any_size():
    model = BernoulliRBM(48, learning_rate=0.05, random_state=0)
    for chunk in np.split(TRAINING, [3, 13, 500]) * 10:
        model.partial_fit(chunk)
    peer = neural_network.BernoulliRBM(48, learning_rate=0.05, n_iter=3, random_state=0)
    assert pseudo_likelihood(model) > pseudo_likelihood(peer.fit(TRAINING))


def test_only_the_seed_changes_the_result(capsys):
    def weights(rows, **parameters):
        return BernoulliRBM(8, n_iter=3, **parameters).fit(rows).components_

    expected = weights(HELD_OUT, random_state=1)
    np.testing.assert_array_equal(weights(sparse.csc_array(HELD_OUT), random_state=1), expected)
    np.testing.assert_array_equal(weights(HELD_OUT, random_state=1, verbose=1), expected)
    line = r"\[BernoulliRBM\] Iteration \d, pseudo-likelihood = -[\d.]+, time = [\d.]+s\n"
    assert re.fullmatch(f"({line}){{3}}", capsys.readouterr().out)
    assert (weights(HELD_OUT) != weights(HELD_OUT)).any()


def test_attributes_that_do_not_match_are_refused():
    model = BernoulliRBM(4).partial_fit(HELD_OUT)
    model.intercept_hidden_ = np.zeros(5)
    with pytest.raises(ValueError, match="matching sizes"):
        model.partial_fit(HELD_OUT)
