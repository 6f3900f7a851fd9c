"""Blanks, people, dates and what is left out, through frames."""

import datetime
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

import spinglass

RANDOM = np.random.default_rng(0)


def visits():
    person = np.arange(300) % 60
    return pd.DataFrame(
        {
            "who": [f"person {it}" for it in person],
            "born": 1930 + person,
            "job": pd.Categorical(
                np.where(person == 0, "astronaut", np.where(person % 2, "cook", "nurse"))
            ),
            "pulse": np.where(RANDOM.random(300) < 0.3, np.nan, RANDOM.normal(70, 8, 300)),
        }
    )


def test_a_column_that_is_left_out_gets_a_warning_and_a_pickle_no_name():
    with pytest.warns(UserWarning, match="`who` holds repeated identifiers"):
        model = spinglass.NADE(hidden=8, epochs=5, samples=0).fit(visits())
    model.set_params(warm_start=True).fit(visits())
    assert any("astronaut" in note for note in model.notes_)
    assert not any(secret in pickle.dumps(model) for secret in (b"astronaut", b"person 1"))
    assert 0.2 < model.sample(1000).pulse.isna().mean() < 0.4
    assert not model.sample(100, complete=True).isna().any().any()


def test_a_pickled_classifier_has_no_label_of_one_row():
    X = RANDOM.normal(size=(150, 2))
    y = np.where(X[:, 0] > 0, "left", "right").astype(object)
    y[7] = "Rumpelstiltskin"
    model = spinglass.Classifier(hidden=8, epochs=3).fit(X, y)
    assert list(model.classes_) == ["left", "right"]
    assert b"Rumpelstiltskin" not in pickle.dumps(model)


def test_with_y_apart_a_column_headed_label_is_imputed():
    frame = pd.DataFrame({"x": np.arange(40.0) % 7, "label": [1.5, 2.5, np.nan, 4.0] * 10})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        filled = spinglass.Imputer(epochs=2, samples=0).fit_transform(frame, np.arange(40))
    assert not filled.isna().any().any()


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("zone", [None, "date", datetime.UTC])
def test_dates_come_back_in_their_own_type(library, zone):
    start = datetime.datetime(2022, 3, 1, 9, 30, tzinfo=zone if zone != "date" else None)
    days = [start + datetime.timedelta(days=it) for it in range(60)]
    days = [it.date() if zone == "date" else it for it in days]
    frame = library.DataFrame({"day": [*days[:-1], None], "level": np.arange(60) / 2})
    model = spinglass.NADE(epochs=200, samples=0).fit(frame)
    filled, drawn = model.fill(frame)["day"], model.sample(20, complete=True)["day"]
    assert filled.dtype == drawn.dtype == frame["day"].dtype
    assert list(filled)[:-1] == days[:-1] and days[40] < list(filled)[-1] <= days[-1]
    assert all(days[0] - datetime.timedelta(1) <= it <= days[-1] for it in drawn)
