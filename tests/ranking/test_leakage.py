"""Tests of the detection of target leakage, and of the notice that excludes the columns."""

import numpy as np
import pytest
from Orange.data import Table

from orangecontrib.infogain.data.options import DataOptions
from orangecontrib.infogain.data.preparation import prepare_data
from orangecontrib.infogain.ranking.leakage import build_leakage_notices, find_leaking_columns
from tests.support import load_case, load_weather, make_table


def find_leaking_names(data, **options):
    prepared = prepare_data(data, DataOptions(**options))
    return [prepared.attributes[column].name for column in find_leaking_columns(prepared)]


def make_table_with_noise(column, y, n_values, n_classes=2):
    noise = np.random.default_rng(1).normal(size=len(y))
    return make_table(np.column_stack([column, noise]), y, [n_values, 0], n_classes)


@pytest.mark.parametrize("filled_fraction", [0.69, 0.97])
@pytest.mark.parametrize("n_values", [0, 40])
@pytest.mark.parametrize("priors", [[0.95, 0.05], [0.5, 0.5], [0.5, 0.2, 0.3]])
def test_column_filled_for_one_class_is_leakage(filled_fraction, n_values, priors):
    rng = np.random.default_rng(0)
    y = rng.choice(len(priors), 2000, p=priors)
    is_filled = (y == 1) & (rng.random(2000) < filled_fraction)
    column = np.where(is_filled, rng.integers(40, size=2000), np.nan)
    assert find_leaking_names(make_table_with_noise(column, y, n_values, len(priors))) == ["x0"]


def test_post_outcome_columns_are_leakage():
    names = find_leaking_names(load_case("post-outcome-columns"))
    assert names == ["exit_score", "exit_reason", "left_flag"]


@pytest.mark.parametrize(
    ("group_fraction", "group_rate", "other_rate"),
    [(0.04, 1, 0.2), (0.7, 0, 0.2), (0.3, 0.9, 0.05)],
)
def test_strong_driver_is_not_leakage(group_fraction, group_rate, other_rate):
    rng = np.random.default_rng(0)
    is_member = rng.random(3000) < group_fraction
    y = rng.random(3000) < np.where(is_member, group_rate, other_rate)
    assert find_leaking_names(make_table_with_noise(is_member, y, 2)) == []


def test_textbook_tables_have_no_leakage():
    for data in (load_weather(), Table("iris"), Table("zoo"), Table("titanic")):
        assert find_leaking_names(data) == []


def test_leakage_evidence_counts_units():
    data = load_case("repeated-customers")
    assert find_leaking_names(data) == []
    assert "income" in find_leaking_names(data, group_column=None)


def test_notice_keeps_earlier_exclusions():
    options = DataOptions(excluded_columns=("a",))
    (notice,) = build_leakage_notices(["b", "c"], options)
    assert notice.option_updates == {"excluded_columns": ["a", "b", "c"]}
    assert build_leakage_notices([], options) == []


@pytest.mark.parametrize(
    ("flag_rate", "other_rate", "n_values", "expected"),
    [
        (0.01, 0.002, 2, ["x0", "x1", "x2"]),
        (0.01, 0.002, 0, ["x0", "x1", "x2"]),
        (0.01, 0.1, 2, []),
    ],
)
def test_flags_that_jointly_cover_a_class_are_leakage(flag_rate, other_rate, n_values, expected):
    rng = np.random.default_rng(0)
    flags = rng.random((10_000, 3)) < flag_rate
    y = flags.any(axis=1) | (rng.random(10_000) < other_rate)
    x = np.column_stack([flags, rng.normal(size=10_000)])
    assert find_leaking_names(make_table(x, y, [n_values] * 3 + [0])) == expected
