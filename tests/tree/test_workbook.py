"""The workbook of segments loses no text to Excel's limits."""

import io

import numpy as np
import openpyxl
import pytest
from Orange.data import ContinuousVariable, Domain, StringVariable, Table

from orangecontrib.infogain import DataError
from orangecontrib.infogain.export.workbook import to_xlsx


def build_segments(rules):
    domain = Domain([ContinuousVariable("Segment")], None, [StringVariable("Rule")])
    return Table.from_numpy(
        domain, np.ones((len(rules), 1)), metas=np.array(rules, object)[:, None]
    )


@pytest.mark.parametrize("condition", ["a" * 43_000, "😀" * 17_000], ids=["ascii", "astral"])
def test_long_rule_is_marked_and_continued_on_a_second_sheet(condition):
    rules = ["b" * 32_767, f"If {condition} then yes"]
    workbook = openpyxl.load_workbook(io.BytesIO(to_xlsx(build_segments(rules))))
    _, full_text, shortened_text = (cell.value for cell in workbook["Segments"]["B"])
    assert full_text == rules[0]
    assert shortened_text.startswith("[Shortened. See row 1 of the sheet Long texts.] If ")
    assert shortened_text.endswith("then yes")
    assert len(shortened_text.encode("utf-16-le")) <= 2 * 32_767
    assert "".join(cell.value for cell in workbook["Long texts"][1]) == rules[1]


def test_more_segments_than_sheet_rows_are_rejected():
    with pytest.raises(DataError, match="a sheet holds 1,048,575"):
        to_xlsx(build_segments([""] * 2**20))
