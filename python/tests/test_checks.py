"""scikit-learn's own checks. docs/python.md lists those that cannot apply."""

import pytest
from sklearn.utils import estimator_checks
from support import quick

import spinglass

ESTIMATORS = [
    quick("autoencoder"),
    quick("classifier", epochs=30, learning_rate=0.05),
    quick("regressor", epochs=30, learning_rate=0.05),
    quick("nade"),
    spinglass.Imputer(hidden=8, epochs=2),
    quick("rbm"),
    # The checks pass small whole numbers to these, where they take categories and bits.
    quick("boltzmann", visible="categorical"),
    quick("boltzmann", visible="categorical", hidden=2),
    quick("belief-net", visible="bernoulli", binarize=True),
    quick("dbm"),
    quick("dbn"),
    spinglass.BernoulliRBM(n_components=4, n_iter=2),
]

FLIPS = "as in scikit-learn's own, score_samples flips a random feature of each row"
FOR_SOME = {
    "BernoulliRBM": {
        "check_methods_sample_order_invariance": FLIPS,
        "check_methods_subset_invariance": FLIPS,
    },
    "BeliefNet": {
        "check_methods_subset_invariance": "hidden means are estimated by sampling",
        "check_positive_only_tag_during_fit": "it takes -1 as a spin, but no negative fractions",
    },
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning:sklearn")
@estimator_checks.parametrize_with_checks(
    ESTIMATORS,
    expected_failed_checks=lambda estimator: FOR_SOME.get(type(estimator).__name__, {}),
    xfail_strict=True,
)
def test_check(estimator, check):
    if check.func.__name__.startswith("check_sample_weight_equivalence"):
        pytest.skip("weighted rows and repeated rows fall into different random batches")
    check(estimator)


@pytest.mark.filterwarnings("ignore:X .*feature names")
@pytest.mark.parametrize(
    "estimator", [it for it in ESTIMATORS if hasattr(it, "transform")], ids=str
)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
def test_names_and_output(estimator, check):
    check(type(estimator).__name__, estimator)
