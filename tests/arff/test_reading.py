"""Tests that valid files are read with the same values as in Weka."""

import bz2
import gzip
import json
import lzma

import numpy as np
import pytest
import scipy.sparse as sp
from Orange.data import Table

from orangecontrib.infogain.arff import reader

from .helpers import (
    ARFF_FILES_DIRECTORY,
    SAMPLE_HEADER,
    get_column_values,
    make_single_column_arff,
    snapshot_table,
)

BASIC_ARFF_TEXT = (ARFF_FILES_DIRECTORY / "plain.arff").read_text()
VALID_FILES = [
    path
    for path in sorted(ARFF_FILES_DIRECTORY.glob("*.arff*"))
    if not path.name.startswith(("bad_", "relat"))
]


def get_type_name(variable):
    """Return the ARFF type name of `variable`."""
    if variable.is_continuous:
        return "date" if variable.is_time else "numeric"
    return "nominal" if variable.is_discrete else "string"


@pytest.mark.parametrize("path", VALID_FILES, ids=lambda path: path.name)
def test_sample_file_matches_weka_reference(path, kernel_mode):
    stem = path.name.partition(".")[0]
    # Weka rejects a byte-order mark, so bom.arff is compared with the output for plain.arff.
    reference_path = ARFF_FILES_DIRECTORY / f"{stem.replace('bom', 'plain')}.json"
    reference = json.loads(reference_path.read_bytes())
    table = Table(str(path))

    assert table.name == reference["relation"]
    assert table.domain.class_var.name == reference["attributes"][-1]["name"]
    assert len(table.domain) == len(reference["attributes"])
    weights = table.W.tolist() if table.has_weights() else [1] * len(table)
    assert weights == reference["first_weights"]
    for column, attribute in enumerate(reference["attributes"]):
        variable = table.domain[attribute["name"]]
        assert get_type_name(variable) == attribute["type"]
        assert list(getattr(variable, "values", ())) == attribute.get("values", [])
        expected = [row[column] for row in reference["first_rows"]]
        if variable.is_string:
            expected = [text or None for text in expected]
        elif variable.is_continuous:
            expected = [None if number is None else float(number) for number in expected]
        assert get_column_values(table, variable) == expected


@pytest.mark.parametrize(
    "content",
    [
        BASIC_ARFF_TEXT.replace("\n", "\r"),
        BASIC_ARFF_TEXT.replace("\n", "\r\r\n"),
        BASIC_ARFF_TEXT.replace("\n", "\n,,\n"),
        BASIC_ARFF_TEXT.replace("\n", ",,\n"),
        BASIC_ARFF_TEXT + "\x1a",
        BASIC_ARFF_TEXT.replace("numeric", "numeric {2.5}").replace("{yes,no}", "{yes,no} {2}"),
        "% Not the @data line, nor a {0 sparse} row\n" + BASIC_ARFF_TEXT + "% {0 wet}",
        BASIC_ARFF_TEXT.encode("utf-16"),
        ("\ufeff" + BASIC_ARFF_TEXT).encode("utf-16-be"),
        BASIC_ARFF_TEXT.encode("utf-32"),
        gzip.compress(BASIC_ARFF_TEXT.encode(), mtime=0),
        bz2.compress(BASIC_ARFF_TEXT.encode()),
        lzma.compress(BASIC_ARFF_TEXT.encode()),
    ],
    ids=range(13),
)
def test_equivalent_serializations_give_equal_tables(read_arff, content):
    assert snapshot_table(read_arff(content)) == snapshot_table(read_arff(BASIC_ARFF_TEXT))


@pytest.mark.parametrize("name", ["DATA.ARFF", "unpacked by a browser.arff.gz", "é.arff"])
def test_file_name_variants_are_recognized(read_arff, name):
    assert len(read_arff(BASIC_ARFF_TEXT, name)) == 5


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *[(text, "utf-8") for text in ("é", "Ã©", "東京", "Ветер", "🌬", "±§¶×÷¤¬" * 50, "\x85")],
        *[(text, "cp1252") for text in ("é", "città", "“€5” – it’s", "Ærø", "ñ", "½°")],
        *[(text, "cp1252") for text in ("„Fuß“", "“CAFÉ”", "«\xa0café\xa0»")],
    ],
)
def test_non_ascii_text_is_preserved(read_arff, text, encoding):
    content = "% coding: cp1251\n" + make_single_column_arff("string", [f'"{text}"'])
    assert read_arff(content.encode(encoding)).metas[0, 0] == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_encoding_is_detected_from_end_of_large_file(read_arff, encoding):
    content = make_single_column_arff("string", ["% " + "padding " * 1_300_000, "città"])
    assert read_arff(content.encode(encoding)).metas.tolist() == [["città"]]


def test_escape_sequences_are_resolved(read_arff, kernel_mode):
    literals = [r"'\101\351\0'", r"'\477'", r"'\q\é\r\f'", r"'a\\'", "back\\slash", "'?'"]
    expected = ["Aé\0", "'7", "qé\r\f", "a\\", "back\\slash", "?"]
    assert read_arff(make_single_column_arff("string", literals)).metas[:, 0].tolist() == expected


def test_table_name_defaults_to_file_name(read_arff):
    assert read_arff(BASIC_ARFF_TEXT.partition("\n")[2], "beds.arff").name == "beds"


def test_last_string_attribute_gives_no_target(read_arff):
    table = read_arff("@attribute a numeric\n@attribute b string\n@data\n1,x")
    assert table.domain.class_var is None
    assert (table.X.tolist(), table.Y.shape, table.metas.tolist()) == ([[1]], (1, 0), [["x"]])


def test_sparse_file_stays_sparse(read_arff):
    header = "".join(f"@attribute a{i} numeric\n" for i in range(5_000))
    rows = "{0 0,7 Infinity,5000 hi,5001 no}\n" + "{}\n" * 60_000
    table = read_arff(f"{header}@attribute note string\n@attribute y {{yes,no}}\n@data\n{rows}")
    assert sp.isspmatrix_csr(table.X)
    assert (table.X.shape, table.X.nnz, table.X[0, 7]) == ((60_001, 5_000), 1, np.inf)
    assert (table.Y[:2].tolist(), table.metas[:2, 0].tolist()) == ([1, 0], ["hi", ""])


@pytest.mark.parametrize("last_row", ["1,x,2024,?,b,{3}", "{1 x,4 b},{3}"])
def test_result_is_independent_of_block_size(read_arff, monkeypatch, last_row):
    types = ["real", "string", "date yyyy", "date MM", "{a,b}"]
    header = "".join(f"@attribute c{i} {type_name}\n" for i, type_name in enumerate(types))
    rows = "".join(f"{i / 8},s{i},{2000 + i},{i % 12 + 1},a\n% note\n\n" for i in range(30))
    text = f"{header}@data\n{rows}{last_row}"
    expected = snapshot_table(read_arff(text))
    monkeypatch.setattr(reader, "BLOCK_BYTES", 7)
    assert snapshot_table(read_arff(text)) == expected
    assert expected["weights"] == [1] * 30 + [3]


def test_nominal_codes_are_assigned_per_column(read_arff, kernel_mode):
    labels = [str(number) for number in range(3_000)]
    header = f"@attribute a {{{','.join(labels)}}}\n@attribute b {{{','.join(labels[::-1])}}}\n"
    table = read_arff(header + "@data\n" + "\n".join(f"{label},{label}" for label in labels))
    assert table.X[:, 0].tolist() == list(range(3_000))
    assert table.Y.tolist() == list(range(3_000))[::-1]


def test_table_is_contiguous_and_writable_with_unique_ids(read_arff):
    table = read_arff(SAMPLE_HEADER + "clear,1,yes\nwet,2,no,{2}")
    assert table.X.flags.c_contiguous
    assert len(set(table.ids) | set(read_arff(BASIC_ARFF_TEXT).ids)) == 7
    copy = table.copy()
    with table.unlocked():
        table[0, "degrees"] = 5
    assert (table.X[0, 1], copy.X[0, 1]) == (5, 1)
