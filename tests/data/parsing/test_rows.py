"""Tests that a report with rows that are not data equals its clean table."""

import numpy as np
import pytest

from orangecontrib.infogain.data.import_checks import find_import_issues
from orangecontrib.infogain.data.options import DataOptions
from orangecontrib.infogain.data.repairs import repair_table

from .helpers import read_rows

HEADER = ["Region", "Product", "Units", "Profit"]


def make_rows(row_count):
    rng = np.random.default_rng(0)
    regions = sorted(rng.choice(["East", "North", "West"], row_count))
    return [
        [region, rng.choice(["Pen", "Ink"]), rng.integers(1, 30), round(rng.normal(40, 90), 2)]
        for region in regions
    ]


def build_total(label, rows):
    return [label, "", sum(row[2] for row in rows), round(sum(row[3] for row in rows), 2)]


def add_subtotals(rows, is_above=False):
    report = []
    for region in ("East", "North", "West"):
        block = [row for row in rows if row[0] == region]
        total = build_total(f"{region} Total", block)
        report += [total, *block] if is_above else [*block, total]
    return report


REPORTS = {
    "total": lambda rows: [HEADER, *rows, build_total("Total", rows)],
    "unlabeled total": lambda rows: [HEADER, *rows, build_total("", rows)],
    "total first": lambda rows: [HEADER, build_total("All", rows), *rows],
    "average": lambda rows: [HEADER, *rows, ["Average", "", 15.2, 40.1]],
    "subtotals": lambda rows: [HEADER, *add_subtotals(rows), build_total("Grand Total", rows)],
    "subtotals above": lambda rows: [HEADER, *add_subtotals(rows, is_above=True)],
    "units": lambda rows: [HEADER, ["", "", "pieces", "EUR"], *rows],
    "repeated header": lambda rows: [HEADER, *rows[:50], HEADER, *rows[50:]],
    "footnotes": lambda rows: [HEADER, *rows, [""] * 4, ["Source: ledger", "", "", ""]],
    "title": lambda rows: [["Sales 2026", "", "", ""], ["in EUR", "", "", ""], HEADER, *rows],
}


@pytest.mark.parametrize("row_count", [90, 4_200])
@pytest.mark.parametrize("name", REPORTS)
def test_report_equals_clean_table(tmp_path, name, row_count):
    rows = make_rows(row_count)
    expected = read_rows(tmp_path, [HEADER, *rows])
    actual = repair_table(read_rows(tmp_path, REPORTS[name](rows)))
    assert sorted(variable.name for variable in actual.domain.attributes) == sorted(HEADER)
    for variable in expected.domain.attributes:
        repaired_variable = actual.domain[variable.name]
        assert getattr(repaired_variable, "values", ()) == getattr(variable, "values", ())
        np.testing.assert_array_equal(
            actual.get_column(repaired_variable), expected.get_column(variable)
        )


def test_ordinary_value_with_the_word_total_is_kept(tmp_path):
    rows = make_rows(300)
    for row in [*rows[::7], rows[-1]]:
        row[1] = "Total"
    data = read_rows(tmp_path, [HEADER, *rows])
    assert repair_table(data) is data


def test_totals_can_be_kept(tmp_path):
    data = read_rows(tmp_path, REPORTS["subtotals"](make_rows(90)))
    assert len(repair_table(data)) == 90
    assert len(repair_table(data, DataOptions(keep_rows=["totals"]))) == 94


@pytest.mark.parametrize("row_count", [90, 4_200])
@pytest.mark.parametrize(("labels", "dropped_count"), [(["", "", ""], 2), (["Ann", "", ""], 0)])
def test_last_rows_with_only_numbers_are_summaries(tmp_path, row_count, labels, dropped_count):
    rows = [[("Ann", "Bob")[row[2] % 2], *row] for row in make_rows(row_count)]
    summaries = [[*labels, 278, 1125], [*labels, 34.75, 140.625]]
    table = repair_table(read_rows(tmp_path, [["Manager", *HEADER], *rows, *summaries]))
    assert len(table) == row_count + 2 - dropped_count


def test_total_as_a_level_of_a_dimension_is_kept_and_named(tmp_path):
    """Only some countries report by mode of transport. The others have just their totals."""
    rows = []
    for month in range(1, 25):
        rows += [["FR", "Air", month + 0.5], ["FR", "Sea", 7], ["FR", "Total", month + 7.5]]
        rows += [[country, "Total", 90.25 + month] for country in ("BE", "DE", "IT")]
    table = repair_table(read_rows(tmp_path, [["Country", "Mode", "Value"], *rows]))
    assert len(table) == len(rows)
    (issue,) = find_import_issues(table)
    assert "“Mode” is “Total” in 96 rows" in issue.message
