"""The messages on columns name only those that the user may want to change."""

import numpy as np
import pandas as pd
import pytest
from Orange.data import Table

from orangecontrib.infogain import open_source
from orangecontrib.infogain.data.diagnostics import build_column_messages
from orangecontrib.infogain.data.identifiers import find_name_column
from orangecontrib.infogain.data.import_checks import find_import_issues
from orangecontrib.infogain.data.options import DataOptions
from orangecontrib.infogain.data.preparation import prepare_data
from orangecontrib.infogain.data.repairs import repair_table
from tests.support import load_table

ROWS = np.arange(300)


def write_columns(directory, **columns):
    frame = pd.DataFrame({**columns, "x": ROWS % 7 + 0.5, "y": np.resize(["no", "yes"], 300)})
    frame.to_csv(directory / "a.csv", index=False)
    return directory / "a.csv"


def get_message_text(data):
    return " ".join(build_column_messages(data, prepare_data(data).dataset))


def test_text_identifiers_are_not_reported_as_unused(tmp_path):
    path = write_columns(
        tmp_path,
        OrderID=[f"order {row // 2}" for row in ROWS],
        CustomerName=[f"Ann Lee {row // 2}" for row in ROWS],
        Invoice=[f"INV-{row}" for row in ROWS],
        Comment=[f"comment {row}" for row in ROWS],
    )
    assert get_message_text(load_table(path)).startswith("Not used, being text: “Comment”. ")


def test_unique_id_names_the_rows_rather_than_a_repeated_one(tmp_path):
    path = write_columns(tmp_path, ID=ROWS + 1, ShipmentNo=[f"DN-{row * 2 // 3}" for row in ROWS])
    assert find_name_column(Table(str(path)), ["ID"]).name == "ID"


@pytest.mark.parametrize("keywords", [{"repair": False}, {"read_as": {"plan": "as_is"}}])
def test_undone_spelling_repair_is_no_issue(tmp_path, keywords):
    path = write_columns(tmp_path, plan=np.resize(["Gold", "gold", "Basic"], 300))
    repaired = repair_table(Table(str(path)), DataOptions.from_keywords(**keywords))
    for table in (repaired, open_source(path, **keywords).table()):
        assert len(table.domain["plan"].values) == 3
        assert not find_import_issues(table)


def test_spellings_that_no_repair_merges_are_an_issue(tmp_path):
    path = write_columns(tmp_path, city=np.resize(["New York", "NewYork", "Bern"], 300))
    (issue,) = find_import_issues(repair_table(Table(str(path))))
    assert "“New York” and “NewYork”" in issue.message


def test_blank_answers_are_not_taken_for_north_america(tmp_path):
    path = write_columns(tmp_path, insured=np.resize(["YES", "NO", "?"], 300))
    table = open_source(path, target="y").table()
    assert not find_import_issues(table)
    assert not get_message_text(table)


def test_phrases_that_differ_in_their_first_letter_are_merged(tmp_path):
    path = write_columns(tmp_path, title=np.resize(["Former CEO", "former CEO", "Founder"], 300))
    assert len(repair_table(Table(str(path))).domain["title"].values) == 2
