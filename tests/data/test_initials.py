"""An initial such as "F" and its word are one category, in training and in new data."""

import numpy as np
import pandas as pd
import pytest

from orangecontrib.infogain import ID3Learner, open_source
from tests.support import load_table


@pytest.mark.parametrize("max_cells", [None, 600, 10**6], ids=["file", "sampled source", "source"])
def test_model_merges_initials(tmp_path, max_cells):
    frame = pd.DataFrame({"sex": np.resize(["F", "Female", "M", "Male", "F"], 1_000)})
    frame["left"] = np.where(frame["sex"].str.startswith("F"), "yes", "no")
    csv_path = tmp_path / "a.csv"
    frame.to_csv(csv_path, index=False)
    table = load_table(csv_path, "left")
    data = table if max_cells is None else open_source(csv_path, "left", most_cells=max_cells)
    model = ID3Learner()(data)
    assert model.domain["sex"].values == ("Female", "Male")
    assert sorted(segment.rows for segment in model.segments()) == [400, 600]
    np.testing.assert_array_equal(model(table), table.Y)


def test_model_merges_abbreviated_weekdays(tmp_path):
    frame = pd.DataFrame({"day": np.resize(["Sat", "Saturday", "Monday", "Mon", "Sat"], 1_000)})
    frame["left"] = np.where(frame["day"].str.startswith("S"), "yes", "no")
    frame.to_csv(tmp_path / "a.csv", index=False)
    table = load_table(tmp_path / "a.csv", "left")
    model = ID3Learner()(table)
    assert model.domain["day"].values == ("Monday", "Saturday")
    np.testing.assert_array_equal(model(table), table.Y)
