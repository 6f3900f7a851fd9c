import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from spinglass import NADE


@pytest.mark.parametrize("library", [pd, pl])
def test_a_pickle_holds_no_name_and_no_rare_category(library):
    names = [f"Person{row}x" for row in range(150)]
    illnesses = ["scurvy"] + ["cold", "flu"] * 74 + ["flu"]
    columns = {"name": names, "illness": illnesses, "age": np.arange(150) % 37 + 0.5}
    if library is pd:
        frame = pd.DataFrame(columns).astype({"name": "category", "illness": "category"})
    else:
        types = {"name": pl.Enum(names), "illness": pl.Enum(["cold", "flu", "scurvy"])}
        frame = pl.DataFrame(columns, schema_overrides=types)
    saved = pickle.dumps(NADE(hidden=8, epochs=2).fit(frame))
    assert b"cold" in saved and b"scurvy" not in saved and b"Person77x" not in saved
