"""Pipelines and searches, in one process and in several."""

import joblib
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from support import PLANTS, clustered_bits, quick

import spinglass

X, Y = clustered_bits()


def search(jobs):
    pipeline = make_pipeline(quick("rbm", learning_rate=0.05), LogisticRegression())
    grid = GridSearchCV(pipeline, {"rbm__epochs": [0, 40]}, cv=2, scoring="neg_log_loss")
    return grid.set_params(n_jobs=jobs, error_score="raise").fit(X, Y).cv_results_


def test_a_search_gives_the_same_scores_under_joblib_and_dask():
    expected = search(None)["mean_test_score"]
    assert expected[1] > expected[0]
    np.testing.assert_array_equal(search(2)["mean_test_score"], expected)

    model = quick("rbm").fit(X)
    cluster = LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        np.testing.assert_array_equal(search(-1)["mean_test_score"], expected)
        parts = client.gather(client.map(model.score_samples, np.array_split(X, 3)))
    np.testing.assert_allclose(np.concatenate(parts), model.score_samples(X), rtol=1e-5)


def test_a_search_needs_no_labels_or_scorer():
    for kind in ["rbm", "autoencoder"]:
        grid = GridSearchCV(quick(kind, learning_rate=0.05), {"epochs": [0, 60]}, cv=2).fit(X)
        assert grid.best_params_ == {"epochs": 60}


def test_grey_levels_are_scored_by_their_error():
    model = quick("rbm").fit("digits")
    assert model.score("digits") == -model.evaluate("digits", samples=0)["squared_error"]


def test_an_imputer_lets_a_pipeline_take_missing_values():
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.3, np.nan, X)
    pipeline = make_pipeline(spinglass.Imputer(hidden=16, epochs=40), LogisticRegression())
    assert pipeline.fit(gappy, Y).score(gappy, Y) > 0.95
    assert (pipeline[0].transform(gappy) == X)[np.isnan(gappy)].mean() > 0.9


def test_an_imputer_never_passes_on_columns_in_another_order():
    plants = pd.read_csv(PLANTS)
    imputer = spinglass.Imputer(hidden=8, epochs=2).fit(plants)
    pd.testing.assert_frame_equal(imputer.transform(plants), imputer.fill(plants))
    with pytest.raises(ValueError, match="same order"):
        imputer.transform(plants.iloc[:, ::-1])


def test_a_pipeline_takes_a_mixed_frame():
    plants = pd.read_csv(PLANTS).dropna(subset="species")
    species = plants.pop("species")
    pipeline = make_pipeline(quick("autoencoder", hidden=[16, 4], epochs=50), LogisticRegression())
    pipeline.set_output(transform="pandas").fit(plants, species)
    assert pipeline.score(plants, species) > 0.8
    assert pipeline[-1].feature_names_in_[0] == "autoencoder0"
