import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from support import assert_same_tensors, command, quick, script

import spinglass

ROWS = 120
GAPS = [3, 40, 77]


@pytest.fixture(scope="module")
def complete():
    random = np.random.default_rng(0)

    def pick(*values):
        return [values[place] for place in random.integers(len(values), size=ROWS)]

    columns = {
        "id": 2**60 + np.arange(ROWS),
        "when": pd.date_range("2020-01-01", periods=ROWS),
        "mass": random.normal(50, 5, ROWS),
        "single": random.normal(size=ROWS).astype(np.float32),
        "count": pd.array(random.integers(100, size=ROWS), "Int16"),
        "plain": random.integers(100, size=ROWS),
        "region": pd.array(pick("NA", "EU", "<b>"), "string"),
        " soil ": pd.Categorical(pick("clay", "loam"), ["sand", "loam", "clay"], ordered=True),
        "zip": pd.Categorical(pick(10115, 20095, 80331)),
        "band": pd.cut(random.random(ROWS), [0, 0.5, 1]),
        "flag": pick(True, False),
        "answer": pd.array(pick(True, False), "boolean"),
        "loose": np.array(pick(True, False), object),
    }
    return pd.DataFrame(columns, index=pd.Index(pick("a", "b", "c"), name="plot"))


@pytest.fixture(scope="module")
def frame(complete):
    frame = complete.copy()
    for name in frame.columns.difference(["id", "when", "plain", "flag"]):
        frame.iloc[GAPS, frame.columns.get_loc(name)] = None
    return frame


@pytest.fixture(scope="module")
def model(frame):
    return quick("rbm").fit(frame)


def test_filling_keeps_the_index_names_types_and_known_cells(model, frame):
    before, filled = frame.copy(), model.fill(frame)
    pd.testing.assert_frame_equal(frame, before)
    assert not filled.isna().any(axis=None)
    known = np.delete(np.arange(ROWS), GAPS)
    pd.testing.assert_frame_equal(filled.iloc[known], frame.iloc[known], check_exact=True)
    assert set(map(type, filled["loose"])) == {bool}


def test_samples_have_the_training_types_even_after_pickling(model, frame):
    drawn = pickle.loads(pickle.dumps(model)).sample(50, steps=3)
    expected = frame.drop(columns="id").astype({"loose": "boolean"})
    pd.testing.assert_series_equal(drawn.dtypes, expected.dtypes)
    assert not drawn.isna().any(axis=None)
    assert set(drawn["region"]) == {"NA", "EU", "<b>"}


def test_other_results_keep_the_index(model, frame):
    codes = pickle.loads(pickle.dumps(model)).set_output(transform="pandas").transform(frame)
    assert list(codes.columns) == ["rbm0", "rbm1", "rbm2"]
    chances = model.fill(frame, probabilities=True)
    for result in [codes, chances, model.inverse_transform(codes), model.reconstruct(frame)]:
        pd.testing.assert_index_equal(result.index, frame.index)
    np.testing.assert_allclose(chances.filter(like="region_").sum(axis=1), 1, rtol=1e-5)

    draws = model.sample(2, given=frame.iloc[2:4], steps=3)
    pd.testing.assert_index_equal(draws.index, frame.index[[2, 2, 3, 3]])
    assert draws["draw"].tolist() == [1, 2, 1, 2] and draws["draw"].dtype == np.int64
    assert draws["mass"].iloc[:2].tolist() == [frame["mass"].iloc[2]] * 2


def test_numeric_categories_are_categories_unless_the_parameters_say_otherwise(model, frame):
    assert "zip_20095" in model.unit_names_
    assert "zip" in quick("rbm", visible={"zip": "gaussian"}).fit(frame).unit_names_
    assert not any("zip" in name for name in quick("rbm", ignore="zip").fit(frame).unit_names_)


def test_columns_are_matched_by_name(model, frame):
    shuffled = frame[frame.columns[::-1]].drop(columns="id").assign(extra=1.5)
    np.testing.assert_array_equal(model.transform(shuffled), model.transform(frame))
    assert list(model.fill(shuffled).columns) == list(shuffled.columns)
    with pytest.raises(ValueError, match="lacks column `mass`"):
        model.transform(frame.drop(columns="mass"))


def test_a_type_widens_where_it_cannot_hold_what_is_filled_in(model, frame):
    row = frame.iloc[[3]].assign(region=np.nan, zip=pd.Categorical([None], [1]))
    filled = model.fill(row).iloc[0]
    assert filled["region"] in ("NA", "EU", "<b>") and filled["zip"] in (10115, 20095, 80331)


def test_a_frame_of_plain_numbers_is_matched_by_name_too(complete):
    numbers = complete[["mass", "single", "plain"]]
    model = quick("rbm").fit(numbers)
    expected = model.score_samples(numbers[["plain", "mass", "single"]])
    for rows in [numbers, numbers.to_numpy(), pl.DataFrame(numbers.to_numpy(), list(numbers))]:
        np.testing.assert_array_equal(model.score_samples(rows), expected)


def test_labels_need_not_be_strings():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)))
    model = quick("rbm").fit(frame)
    assert not hasattr(model, "feature_names_in_")
    assert list(model.sample(2, steps=1).columns) == [0, 1, 2]


def test_polars_frames_come_back_with_their_types():
    random = np.random.default_rng(0)

    def gappy(values, dtype):
        return pl.Series(values).cast(dtype).scatter(GAPS, None)

    frame = pl.DataFrame(
        {
            "day": [datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in range(ROWS)],
            "mass": gappy(random.normal(size=ROWS), pl.Float32),
            "count": gappy(random.integers(100, size=ROWS), pl.UInt8),
            "price": gappy(random.integers(1000, size=ROWS) / 100, pl.Decimal(6, 2)),
            "word": gappy(random.choice(["north", "south"], ROWS), pl.String),
            "kind": gappy(random.choice(["10", "20", "30"], ROWS), pl.Categorical),
            "soil": gappy(random.choice(["clay", "loam"], ROWS), pl.Enum(["loam", "clay"])),
            "flag": gappy(random.random(ROWS) < 0.5, pl.Boolean),
        }
    )
    model = quick("rbm").fit(frame)
    filled, is_known = model.fill(frame), frame["mass"].is_not_null()
    assert_frame_equal(filled.filter(is_known), frame.filter(is_known), check_exact=True)
    assert filled.null_count().sum_horizontal().item() == 0
    assert model.sample(20, steps=3).schema == model.reconstruct(frame).schema
    assert model.reconstruct(frame).schema == frame.schema
    with pytest.raises(TypeError, match="collect"):
        model.fill(frame.lazy())


@pytest.fixture(scope="module")
def typed():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "mass": random.normal(size=ROWS).astype(np.float32),
            "zip": pd.Categorical(random.choice([10115, 20095, 80331], ROWS)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(9, size=ROWS), "D"),
            "wait": pd.to_timedelta(random.integers(10**6, size=ROWS), "ms"),
            "flag": pd.array(random.random(ROWS) < 0.5, "boolean"),
        }
    )
    frame.iloc[GAPS] = None
    return frame.assign(rank=random.permutation(ROWS) + 1)


def as_polars(frame):
    codes = pl.col("zip").cast(pl.Int64).cast(pl.String).cast(pl.Categorical)
    return pl.DataFrame(frame).with_columns(codes, pl.col("wait").dt.cast_time_unit("ns"))


def test_the_same_values_give_the_same_model_by_every_route(typed, tmp_path):
    model = quick("rbm").fit(typed)
    names = ["mass", "zip_10115", "zip_20095", "zip_80331", "day", "wait", "flag", "rank"]
    assert model.unit_names_ == names
    typed.to_parquet(tmp_path / "pandas.parquet")
    as_polars(typed).write_parquet(tmp_path / "polars.parquet")
    for rows in [as_polars(typed), pa.table(typed), *tmp_path.iterdir()]:
        assert_same_tensors(quick("rbm").fit(rows), model)
        np.testing.assert_allclose(model.score_samples(rows), model.score_samples(typed), atol=1e-5)


def test_durations_come_back_as_durations_by_every_route(typed, tmp_path):
    model, table, out = quick("nade").fit(typed), tmp_path / "in.parquet", tmp_path / "out.parquet"
    expected = model.fill(typed)["wait"]
    assert expected.dtype == typed["wait"].dtype == model.sample(3)["wait"].dtype
    assert expected[GAPS].between(pd.Timedelta("4min"), pd.Timedelta("12min")).all()
    typed.to_parquet(table)
    model.save(tmp_path / "model.safetensors")
    command("fill", tmp_path / "model.safetensors", table, "--out", out)
    for filled in [pd.read_parquet(out), model.fill(as_polars(typed)), model.fill(pa.table(typed))]:
        np.testing.assert_array_equal(np.asarray(filled["wait"]), expected)


def test_a_model_that_learned_times_as_words_or_ticks_still_reads_them(typed, tmp_path):
    times = typed[["mass", "day"]].assign(wait=typed["wait"].dt.floor("5min").dt.as_unit("ns"))
    times.to_parquet(tmp_path / "times.parquet")
    ticks = times.assign(wait=times["wait"] / pd.Timedelta(1, "ns"))
    model = quick("rbm").fit(ticks)
    found = model.score_samples(tmp_path / "times.parquet")
    ticks.to_parquet(tmp_path / "ticks.parquet")
    np.testing.assert_array_equal(found, model.score_samples(tmp_path / "ticks.parquet"))

    words = times.assign(**{it: times[it].map(str, "ignore") for it in ["day", "wait"]})
    model = quick("rbm", visible="day,wait=categorical").fit(words)
    np.testing.assert_array_equal(model.score_samples(times), model.score_samples(words))


def test_a_pickle_opens_without_the_library_of_its_frame(model, frame, tmp_path):
    (tmp_path / "model").write_bytes(pickle.dumps(model))
    printed = script(f"""
        import pickle, sys
        sys.modules.update(pandas=None, pyarrow=None)
        model = pickle.load(open({str(tmp_path / "model")!r}, "rb"))
        print(model.sample(5, steps=3).tolist())
    """)
    first = model.sample(5, steps=3).iloc[0]
    assert printed.startswith(f"[['{first['when'].date()}', {first['mass']},")


def test_a_pickle_that_holds_an_empty_frame_still_opens(model, frame):
    unpickle, (file, *_) = model._model.__reduce__()
    opened = spinglass.RBM._around(unpickle(file, False, frame.iloc[:0], True), None)
    assert opened.sample(3, steps=3)["zip"].dtype == frame["zip"].dtype
    np.testing.assert_array_equal(opened.score_samples(frame), model.score_samples(frame))


def test_a_category_of_long_numbers_keeps_every_digit(typed):
    accounts = typed.assign(zip=typed["zip"].cat.rename_categories(lambda code: 10**12 + code))
    drawn = quick("nade").fit(accounts).sample(40)["zip"]
    assert drawn.dtype == accounts["zip"].dtype and drawn.nunique() == 3


@pytest.mark.parametrize(
    "values",
    [
        pd.to_timedelta([585, 90_001, 7], "ns"),
        pd.Categorical(pd.to_timedelta([2, 48, 5], "h")),
        pd.Categorical([2**60 + 1, 2**60 + 2, 2**60 + 3]),
        pd.array([2**60 + 1, 5, 2**59], "int64[pyarrow]"),
        pd.array(["a", "b", "c"], pd.ArrowDtype(pa.string())),
        pd.array(["a", "b", "c"], pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
        pd.date_range("2024-01-01 12:00", periods=3, tz="Asia/Tokyo"),
    ],
)
def test_draws_around_a_frame_keep_its_known_cells_and_its_types(values):
    column = pd.Series(values).take(np.arange(ROWS) % 3).reset_index(drop=True)
    frame = pd.DataFrame(
        {"count": column.mask(np.isin(range(ROWS), GAPS)), "x": np.arange(ROWS) / 7}
    )
    is_date = column.dtype.kind == "M"
    model = quick("nade", visible={"count": "categorical"} if is_date else None).fit(frame)
    drawn = model.sample(2, given=frame)["count"]
    assert drawn.dtype == column.dtype and drawn.notna().all()
    pd.testing.assert_series_equal(drawn[::2].drop(GAPS), frame["count"].drop(GAPS))


@pytest.mark.parametrize("library", [pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    "values", [[b"a", b"b", b"c"], [["a"], ["a", "b"], ["c"]], [{"a": 1}, {"a": 2}, {"a": 3}]]
)
def test_filling_keeps_a_type_that_is_learned_as_words(library, values):
    cells = [None if row in GAPS else values[row % 3] for row in range(ROWS)]
    frame = library({"word": cells, "x": np.arange(ROWS) / 7})
    filled = quick("nade").fit(frame).fill(frame)
    assert filled.schema == frame.schema
    for old, new in zip(cells, pl.DataFrame(filled)["word"].to_list(), strict=True):
        assert new in values if old is None else new == old


@pytest.mark.parametrize("usual", [0.0, np.nan])
def test_a_sparse_column_is_filled_and_stays_sparse(usual):
    cells = pd.Series(np.arange(ROWS) % 3 / 2).mask(np.isin(range(ROWS), GAPS))
    frame = pd.DataFrame(
        {"s": cells.astype(pd.SparseDtype(float, usual)), "x": np.arange(ROWS) / 7}
    )
    filled = quick("nade").fit(frame).fill(frame)["s"]
    assert filled.dtype == frame["s"].dtype and filled.notna().all()
    assert filled.drop(GAPS).tolist() == cells.drop(GAPS).tolist()
