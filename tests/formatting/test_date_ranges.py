"""The labels of ranges of dates."""

import pandas as pd
import pytest
from Orange.data import TimeVariable

from orangecontrib.infogain.formatting.thresholds import format_range_labels


@pytest.mark.parametrize("time_of_day", ["00:00", "12:00"])
def test_each_day_is_in_one_label(time_of_day):
    cut_points = [pd.Timestamp(f"2019-03-0{day} {time_of_day}").timestamp() for day in (1, 7, 8)]
    assert format_range_labels(TimeVariable("Date", have_date=True), cut_points, True) == [
        "up to 2019-03-01",
        "2019-03-02 to 2019-03-07",
        "2019-03-08",
        "after 2019-03-08",
    ]
