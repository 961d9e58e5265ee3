"""Tests that lengths of time with units are read as minutes, as pandas reads them."""

import numpy as np
import pandas as pd
import pytest

from .helpers import repair_columns

NUMBERS = np.random.default_rng(0).integers(0, 24, (300, 2)).tolist()


@pytest.mark.parametrize("template", ["{}h {}m", "{} hr {} min", "{} days, {} hours", "{}m{}s"])
def test_durations_are_minutes(tmp_path, template):
    texts = [*(template.format(*pair) for pair in NUMBERS), "19h", "5m"]
    table, log = repair_columns(tmp_path, duration=texts)
    expected = pd.to_timedelta(texts).total_seconds() / 60
    np.testing.assert_allclose(table.get_column("duration"), expected)
    assert " minutes)" in log


def test_numbers_with_one_ambiguous_unit_are_not_durations(tmp_path):
    table, _ = repair_columns(tmp_path, size=[f"{first}m" for first, _ in NUMBERS])
    assert table.domain["size"].is_discrete
