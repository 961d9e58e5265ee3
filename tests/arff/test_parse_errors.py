"""Tests that invalid files raise errors with the line number, the cause and a hint."""

import bz2
import gzip
import lzma
import pickle
import tracemalloc
from contextlib import suppress

import pytest
from Orange.data import Table

from orangecontrib.infogain import DataError
from orangecontrib.infogain.arff import header, limits, reader

from .helpers import ARFF_FILES_DIRECTORY, SAMPLE_HEADER, make_single_column_arff

VALID_ROW = "clear,1,yes\n"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("bad_decimal_comma", "Line 7: the row has 4 values.* 3 attributes.* point, not a comma"),
        ("bad_duplicate_name", "Line 3: there is already an attribute named 'sky'. Rename"),
        ("bad_short_row", r"Line 7: the row has 2 values.* Write \? for each missing"),
        ("bad_undeclared_value", "Line 7: 'Cloudy' is not among .* 'sky'.* write 'cloudy'"),
        ("relational", "Line 3: attribute 'plants' is relational"),
    ],
)
def test_invalid_sample_file_is_rejected(name, message):
    with pytest.raises(DataError, match=message):
        Table(str(ARFF_FILES_DIRECTORY / f"{name}.arff"))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("clear;1,5;yes", "not semicolons"),
        ("clear,,yes", r"Write \? for each missing value"),
        ("clear,'1,5',yes", "'1,5' is not a number.* decimal point"),
        ("foggy,1,yes", "'foggy' is not among the values declared for 'sky'. Correct it"),
        ("yes,1,yes", "'yes' is not among the values declared for 'sky'"),
        ("clear\xa0,1,yes", r"'clear\\xa0' is not among.* spaces count"),
        ("ｗｅｔ,1,yes", "write 'wet'"),
        ("x" * 999 + ",1,yes", "'x{40}…' is not among"),
        ("it's,1,yes", "a quote is opened but not closed"),
        ("clear,1,'yes\\", "a quote is opened but not closed"),
        ("clear,1,yes,{-1}", "'-1' is not a weight"),
        ("clear,1,yes,{?}", "is not a weight"),
        ("clear,1,yes,{heavy}", "'heavy' is not a weight"),
        ("clear,1,yes,{2", "'{' follows the end of the row"),
        ("clear,1,yes,{2},3", "'3' follows the end of the row"),
        ("{3 1}", "'3' is not a valid index.* at most 2"),
        ("{1 1,1 2}", "'1' is not a valid index"),
        ("{1 1,0 wet}", "'0' is not a valid index.* must rise"),
        ("{-1 1}", "'-1' is not a valid index"),
        ("{'' wet}", "'' is not a valid index"),
        ("{" + "9" * 30 + " 1}", "is not a valid index"),
        ("{1 1", "lacks a value or its closing brace"),
        ("{1}", "lacks a value or its closing brace"),
        ("}", "the row has 0 values"),
        ("@relation again", "@relation stands among the rows"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_row_is_rejected(read_arff, kernel_mode, row, message):
    with pytest.raises(DataError, match=f"^Line 7: .*{message}"):
        read_arff(SAMPLE_HEADER + VALID_ROW + row)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Ann's garden, 2024", "'Ann' stands where .* put % in front"),
        ("@atribute a numeric", "'@atribute' stands where"),
        ("@attribute a", "lacks a name or a type"),
        ("@attribute {a,b}", "lacks a name or a type"),
        ("@attribute '' numeric", "lacks a name or a type"),
        ("@attribute a float", "'a' has the unknown type 'float'"),
        ("@attribute my real age numeric", "quotes round a name"),
        ("@attribute a date yyyy-MM-dd HH:mm", "or a date pattern that has spaces"),
        ("@attribute a date YYYY-MM-DD", "D is the day of the year. Write d"),
        ("@attribute a date yyyy-QQ", "the letter Q .* Use y for the year"),
        ('@attribute a date "H o\'"', "has an unclosed quote"),
        ("@attribute 'a numeric", "a quote is opened"),
        ("@attribute a {x,y", "do not end with }"),
        ("@attribute a {5%,10%}", "has a brace or %"),
        ("@attribute a {very wet,very dry}", "'very' more than once.* quotes"),
        ("@data", "no attribute comes before @data"),
    ],
)
def test_invalid_header_line_is_rejected(read_arff, line, message):
    with pytest.raises(DataError, match=f"^Line 2: .*{message}"):
        read_arff(f"% note\n{line}\n{SAMPLE_HEADER}")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "The file is empty"),
        ("sky,water\nclear,yes\n", "no @data line.* CSV"),
        (SAMPLE_HEADER.replace("@data\n", "@data clear,1,yes"), "Line 5: 'clear' follows @data"),
        (SAMPLE_HEADER.encode("utf-16-le"), "UTF-16 without a byte-order mark"),
        (SAMPLE_HEADER + VALID_ROW + "\0" * 50, "Line 7: the file holds zero bytes"),
        (bytes(range(256)), "not text in UTF-8"),
        *[
            (module.compress(SAMPLE_HEADER.encode())[:-9], "damaged or cut")
            for module in (gzip, bz2, lzma)
        ],
    ],
    ids=range(9),
)
def test_invalid_file_is_rejected(read_arff, content, message):
    with pytest.raises(DataError, match=message):
        read_arff(content)


@pytest.mark.parametrize("block_bytes", [20, 10_000])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_first_error_is_reported_with_line_number(read_arff, monkeypatch, block_bytes, line_end):
    monkeypatch.setattr(reader, "BLOCK_BYTES", block_bytes)
    text = SAMPLE_HEADER + (VALID_ROW + "% note\n\n") * 20 + "clear,warm,yes\nfoggy,1,yes\nclear\n"
    with pytest.raises(DataError, match=r"^Line 66: 'warm'"):
        read_arff(text.replace("\n", line_end))


def test_parse_error_is_picklable(read_arff):
    with pytest.raises(DataError, match="Line 6") as exc_info:
        read_arff(SAMPLE_HEADER + "clear")
    assert str(pickle.loads(pickle.dumps(exc_info.value))) == str(exc_info.value)


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_size_limit_applies_after_decompression(read_arff, monkeypatch, compress):
    content = (SAMPLE_HEADER + VALID_ROW * 100).encode()
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", len(content))
    assert len(read_arff(compress(content))) == 100
    with pytest.raises(DataError, match="MB of text, which is the limit"):
        read_arff(compress(content + b"\n"))


@pytest.mark.parametrize(("declaration", "row"), [("numeric", "1"), ("string", "{}")])
def test_value_count_limit_is_checked_before_parsing_rows(read_arff, declaration, row):
    header = "".join(f"@attribute a{i} {declaration}\n" for i in range(1_000))
    with pytest.raises(DataError, match=r"300,000 lines .* the limit is 250,000,000"):
        read_arff(header + "@data\n" + f"{row}\n" * 300_000)


def test_line_and_header_size_limits_are_enforced(read_arff, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 1_000)
    monkeypatch.setattr(reader, "BLOCK_BYTES", 100)
    with pytest.raises(DataError, match=r"Line 5: the line is longer than 0\.001 MB"):
        read_arff(make_single_column_arff("string", ["short", "x" * 1_000, "short"]))
    with pytest.raises(DataError, match="the limit for a header"):
        read_arff("%\n" * 500 + SAMPLE_HEADER)


def test_internal_error_is_not_wrapped_in_data_error(read_arff, monkeypatch):
    monkeypatch.setattr(header, "compile_date_pattern", int)
    with pytest.raises(ValueError, match=r"^invalid literal") as exc_info:
        read_arff(make_single_column_arff("date", []))
    assert not isinstance(exc_info.value, DataError)


@pytest.mark.parametrize("declaration", ["numeric", "{1,2}", "date y", "string"])
def test_peak_memory_is_bounded_with_one_long_value(read_arff, declaration):
    text = make_single_column_arff(declaration, ["1"] * 5_000 + ["1" * 700_000])
    with suppress(DataError):
        read_arff(text)  # Warm-up: loads numba.
    tracemalloc.start()
    with suppress(DataError):
        read_arff(text)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 30 * len(text)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("invalid_bytes", [b"caf\xe9", b"\x81", b"\x92s", "東".encode()[:2]])
@pytest.mark.parametrize(("bom", "word"), [("", "città"), ("", "東京"), ("\ufeff", "plain")])
def test_invalid_byte_in_utf8_is_rejected(read_arff, bom, word, invalid_bytes, line_end):
    content = (
        (bom + make_single_column_arff("string", [word, ""])).encode() + invalid_bytes + b"\nlast"
    )
    with pytest.raises(DataError, match=r"^Line 5: a character is damaged .* as UTF-8"):
        read_arff(content.replace(b"\n", line_end))
