"""A CSV file gives the same table however it was saved, and its repairs can be undone."""

import gzip
import pickle
import unicodedata

import numpy as np
import pytest
from Orange.data import Table

from orangecontrib.infogain import DataError, open_source
from orangecontrib.infogain.data.import_checks import find_import_issues
from orangecontrib.infogain.data.repairs import repair_table
from orangecontrib.infogain.sources import report_rows
from tests.sources.reports import (
    HEADER,
    build_orders,
    build_total,
    format_dollars,
    format_euros,
    format_report_rows,
    format_rows,
    to_csv,
    write_file,
)
from tests.sources.test_engines import assert_same_table

ORDERS = build_orders()
ROWS = format_rows(ORDERS)
CLEAN = to_csv([HEADER, *ROWS])
LINES = CLEAN.splitlines(keepends=True)
GERMAN_ROWS = format_rows(
    ORDERS, "%d.%m.%Y", format_euros, lambda value: str(value).replace(".", ",")
)


def reformat(**formats):
    return to_csv([HEADER, *format_rows(ORDERS, **formats)])


def add_subtotals(orders, block_size):
    rows = []
    for start in range(0, len(orders), block_size):
        block = orders[start : start + block_size]
        rows += [*format_rows(block), build_total(block, "Subtotal")]
    return [*rows, build_total(orders, "Grand Total")]


VARIANTS = {
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": to_csv([HEADER, *ROWS], "\t", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": "".join(LINES[:300]) + "".join(LINES[300:]).replace("\n", "\r\n"),
    "another line end after the header": CLEAN.replace("\n", "\r\n", 1),
    "another line end in one row": CLEAN.replace("\n", "\r\n").replace("yes\r\n", "yes\n", 1),
    "lines of spaces": "".join([*LINES[:3], "   \n", *LINES[3:], " \n"]),
    "declared delimiter": "sep=;\n" + to_csv([HEADER, *ROWS], ";"),
    "declared bar, with a mark": ("sep=|\r\n" + to_csv([HEADER, *ROWS], "|")).encode("utf-8-sig"),
    "spare separators": CLEAN.replace("\n", ",,\n"),
    "spare separators in rows": LINES[0] + "".join(LINES[1:]).replace("\n", ",,\n"),
    "spare separators in the header": LINES[0].replace("\n", ",,\n") + "".join(LINES[1:]),
    "spaces after separators": CLEAN.replace(",", ", "),
    "empty first column": "".join(f",{line}" for line in LINES),
    "ragged title": f"Orders, all regions, 2024\nExported by Ann\n\n{CLEAN}",
    "ragged title without a gap": f"Orders, all regions, 2024\n{CLEAN}",
    "title of two lines": f'"Orders\nin all regions"\n{CLEAN}',
    "group names": f"When,,Where,How much,,,\n{CLEAN}",
    "ragged footnotes": f"{CLEAN}\nSource: the ledger, unaudited\n* in dollars\n",
    "units": to_csv([HEADER, ["", "", "", "USD", "share", "pieces", ""], *ROWS]),
    "repeated header": to_csv([HEADER, *ROWS[:300], HEADER, *ROWS[300:]]),
    "total": to_csv([HEADER, *ROWS, build_total(ORDERS)]),
    "short total": to_csv([HEADER, *ROWS, build_total(ORDERS)[:4]]),
    "unlabeled total": to_csv([HEADER, *ROWS, build_total(ORDERS, "")]),
    "subtotals": to_csv([HEADER, *add_subtotals(ORDERS, 150)]),
    "month first": reformat(date_layout="%m/%d/%Y"),
    "month names": reformat(date_layout="%d %b %Y"),
    "dollars": reformat(format_price=format_dollars),
    "percentages": reformat(format_discount="{:.0%}".format),
    "spreadsheet errors": reformat(blank="#DIV/0!"),
    "dashes": reformat(blank="-"),
    "code for a blank": reformat(blank="-99999"),
    "capitals": CLEAN.replace("North", "NORTH ", 3),
    "separate accents": CLEAN.replace("Zürich", unicodedata.normalize("NFD", "Zürich"), 3),
    "German": to_csv([HEADER, *GERMAN_ROWS], ";", "\r\n").encode("cp1252"),
    "everything": to_csv(
        [["Orders"], [], HEADER, *format_report_rows(ORDERS), build_total(ORDERS), [], ["In USD"]]
    ).encode("utf-16"),
}


@pytest.fixture
def clean_table(tmp_path):
    return Table(str(write_file(tmp_path, CLEAN, "clean.csv")))


@pytest.mark.parametrize("name", VARIANTS)
def test_variant_gives_the_clean_table(tmp_path, clean_table, name):
    assert_same_table(open_source(write_file(tmp_path, VARIANTS[name])).table(), clean_table)


def test_clean_file_has_no_repairs(tmp_path, clean_table):
    source = open_source(write_file(tmp_path, CLEAN))
    assert (source.repairs, source.info_messages) == ("", ())
    assert_same_table(source.table(), clean_table)


@pytest.mark.parametrize("name", ["total", "units", "dollars", "spreadsheet errors", "capitals"])
def test_repairs_are_described_as_for_a_table_from_file(tmp_path, name):
    path = write_file(tmp_path, VARIANTS[name].replace("NORTH ", "NORTH"))
    expected = repair_table(Table(str(path))).attributes["Repairs"]
    assert open_source(path).repairs.partition("(")[0] == expected.partition("(")[0] != ""


@pytest.mark.parametrize("name", ["units", "repeated header", "unlabeled total", "subtotals"])
def test_report_too_large_to_load_loses_the_same_rows(tmp_path, monkeypatch, name):
    orders = build_orders(6000)
    rows = format_rows(orders)
    report_rows_by_name = {
        "units": [["", "", "", "USD", "share", "pieces", ""], *rows],
        "repeated header": [*rows[:3000], HEADER, *rows[3000:]],
        "unlabeled total": [*rows, build_total(orders, "")],
        "subtotals": add_subtotals(orders, 700),
    }
    monkeypatch.setattr(report_rows, "MAX_CELLS", 1000)
    source = open_source(write_file(tmp_path, to_csv([HEADER, *report_rows_by_name[name]])))
    expected = Table(str(write_file(tmp_path, to_csv([HEADER, *rows]), "clean.csv")))
    assert_same_table(source.table(), expected)


def test_encoding_is_found_from_a_late_letter(tmp_path):
    content = "town,sold\n" + "Bern,yes\nBasel,no\n" * 40_000 + "Zürich,no\n"
    path = write_file(tmp_path, gzip.compress(content.encode("cp1252")), "data.csv.gz")
    assert open_source(path).domain["town"].values == ("Basel", "Bern", "Zürich")


def test_north_america_is_not_a_missing_value(tmp_path):
    path = write_file(tmp_path, "area,grade\n" + "EMEA,high\nNA,NA\nJapan,low\n" * 5)
    domain = open_source(path).domain
    assert (domain["area"].values, domain["grade"].values) == (
        ("EMEA", "Japan", "NA"),
        ("high", "low"),
    )
    (issue,) = find_import_issues(Table(str(path)))
    assert "reads the value NA as a blank" in issue.message


def test_rare_category_in_a_sparse_last_row_is_not_a_note(tmp_path):
    path = write_file(tmp_path, "town,sold\n" + "Bern,no\nBasel,no\n" * 5 + ",yes\n")
    assert open_source(path).n_rows == 11


@pytest.mark.parametrize(
    ("content", "note_count"),
    [
        ("name,score\nAnn Lee,3\nBob Ray,5\nCid Oak,4\nDan Poe,\n", 0),
        ("outlook,play\n" + "sunny,no\nrainy,yes\n" * 10 + "overcast,\n", 0),
        ("outlook,play\n" + "sunny,no\n" * 9 + "overcast,\n" + "rainy,yes\n" * 9, 0),
        ("outlook,play\nsunny,no\nsunny,no\nrainy,no\n,not sure\n", 0),
        ("id,size,score\nC1,3,4\nC2,5,6\nC3,4,7\nC4,,\n", 0),
        ("name,score\nAnn,3\nBob,5\nCid,4\nSource: our survey,\n", 1),
        ("name,score\nAnn,3\nBob,5\nCid,4\nScores are out of ten,\n", 1),
        ("year,score\n2001,3\n2002,5\n2003,4\nUnaudited,\n", 1),
    ],
    ids=range(8),
)
def test_row_of_a_narrow_table_with_a_blank_is_not_a_note(tmp_path, content, note_count):
    path = write_file(tmp_path, content)
    data_row_count = content.count("\n") - 1 - note_count
    assert open_source(path).n_rows == len(repair_table(Table(str(path)))) == data_row_count


def test_source_that_blanked_null_does_not_suspect_na(tmp_path):
    path = write_file(tmp_path, "country,sold\n" + "PT,yes\nNULL,no\nES,no\n" * 5)
    assert not find_import_issues(open_source(path).table())


def test_day_numbers_are_named_as_dates(tmp_path):
    rows = [(45_000 + index, 45_000 + index) for index in range(20)]
    table = open_source(write_file(tmp_path, to_csv([("Sale Date", "updates"), *rows]))).table()
    (issue,) = find_import_issues(table)
    assert issue.message.startswith("“Sale Date” seems to hold dates as Excel's day numbers")


def test_rows_may_all_omit_their_empty_last_cells(tmp_path):
    content = "units,price,remark\n" + "3,4.5,late\n5,6.5\n" * 10
    assert np.isnan(open_source(write_file(tmp_path, content)).table().X[1::2, 2]).all()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN[:-20], "Line 601 .* fewer cells"),
        (CLEAN.replace("\n2024", '\n"2024', 1), "Line \\d+ .* quotation mark"),
        (CLEAN.replace(",yes\n", ',"yes\n', 1), "Line \\d+ .* quotation mark"),
        (CLEAN.replace("São Paulo", "São Paulo, BR", 1), "Line \\d+ .* more cells"),
        (np.random.default_rng(0).bytes(5000), "is not text"),
        (bytes(5000), "is not text"),
    ],
    ids=range(6),
)
def test_damaged_file_is_rejected_with_the_cause(tmp_path, content, cause):
    with pytest.raises(DataError, match=cause):
        open_source(write_file(tmp_path, content))


def test_truncated_archive_is_rejected(tmp_path):
    content = gzip.compress(CLEAN.encode() * 40)
    with pytest.raises(DataError, match="cannot be opened: Compressed file ended"):
        open_source(write_file(tmp_path, content[:-500], "data.csv.gz"))


def test_each_repair_can_be_undone(tmp_path):
    path = write_file(tmp_path, VARIANTS["everything"])
    source = open_source(
        path, read_as={"Price": "as_is"}, keep_rows=["notes"], types={"Ordered": "time"}
    )
    assert source.n_rows == 601
    assert source.domain["Price"].is_string and source.domain["Discount"].is_continuous
    assert_same_table(pickle.loads(pickle.dumps(source)).table(), source.table())
    assert open_source(path, keep_rows=["title"], repair=False).columns[0].name == "Orders"


@pytest.mark.parametrize("name", ["total", "dollars", "dashes", "code for a blank", "month first"])
def test_unrepaired_source_equals_the_table_from_file(tmp_path, name):
    path = write_file(tmp_path, VARIANTS[name])
    source = open_source(path, repair=False)
    assert source.repairs == ""
    assert_same_table(source.table(), Table(str(path)))


def test_ambiguous_column_waits_for_a_choice(tmp_path):
    rows = [(f"{index % 11 + 2:02}/{index % 12 + 1:02}/2024", index) for index in range(132)]
    path = write_file(tmp_path, to_csv([("due", "amount"), *rows]))
    with pytest.warns(UserWarning, match=r"may be 2 Jan 2024 or 1 Feb 2024.*read_as"):
        assert open_source(path).domain["due"].is_string
    with pytest.raises(DataError, match=r"cannot be time.*until you choose"):
        open_source(path, types={"due": "time"})
    assert str(open_source(path, read_as={"due": "month_first"}).table()[0]["due"]) == "2024-02-01"


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["$1,200.50", "($3.00)", "ask us"], [1200.5, -3, np.nan]),
        (["36 months", "60 months", "36 months"], [36, 60, 36]),
        (["0", "1", "0"], [0, 1, 0]),
    ],
)
def test_column_that_is_made_numeric_keeps_its_numbers(tmp_path, texts, expected):
    path = write_file(tmp_path, to_csv([("a", "b"), *((text, "x") for text in texts * 5)]))
    values = open_source(path, types={"a": "numeric"}).table().get_column("a")
    np.testing.assert_array_equal(values, expected * 5)


def test_column_of_words_cannot_be_made_numeric(tmp_path):
    with pytest.raises(DataError, match="None of its cells is a number"):
        open_source(write_file(tmp_path, CLEAN), types={"Region": "numeric"})


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1252", ["Málaga", "A Coruña"]),
        ("cp1252", ["Århus", "Malmö"]),
        ("cp1252", ["over £12", "under £12"]),
        ("cp1250", ["Plzeň", "České Budějovice"]),
        ("cp1250", ["Łódź", "Gdańsk"]),
        ("cp1251", ["Москва", "Казань"]),
        ("cp1254", ["İzmir", "Muğla", "Şişli"]),
        ("cp932", ["東京", "大阪"]),
    ],
)
def test_windows_encoding_is_told_from_a_few_words(tmp_path, encoding, towns):
    rows = [[towns[index % len(towns)], index / 7] for index in range(200)]
    path = write_file(tmp_path, to_csv([["town", "amount"], *rows]).encode(encoding))
    assert sorted(open_source(path).table().domain["town"].values) == sorted(towns)
