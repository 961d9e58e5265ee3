"""Tests that tables round-trip, and that a failed write preserves the existing file."""

import errno
import os
import runpy
import stat

import numpy as np
import pytest
import scipy.sparse as sp
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    TimeVariable,
)

from orangecontrib.infogain.arff import ArffFormat, writer

from .helpers import (
    ARFF_FILES_DIRECTORY,
    SHARED_DIRECTORY,
    get_column_values,
    requires_shared_directory,
    snapshot_table,
)
from .table_factory import make_edge_case_table


def make_single_column_table(variable, values, **options):
    """Return a table with the single feature `variable`. `options` go to `Table.from_numpy`."""
    return Table.from_numpy(Domain([variable]), np.array([values], float).T, **options)


@pytest.mark.parametrize("block_value_count", [1, 100, 10_000])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_round_trip_preserves_edge_cases(round_trip, monkeypatch, is_sparse, block_value_count):
    monkeypatch.setattr(writer, "BLOCK_VALUE_COUNT", block_value_count)
    table = make_edge_case_table(is_sparse)
    restored = round_trip(table)
    assert (
        snapshot_table(restored)
        == snapshot_table(table)
        == snapshot_table(make_edge_case_table(is_sparse))
    )
    assert (restored.name, restored.domain.class_var) == (table.name, table.domain.class_var)
    for name in ("day", "clock", "moment"):
        assert str(restored[1, name]) == str(table[1, name])


@pytest.mark.parametrize("name", ["iris", "zoo", "housing", "heart_disease", "titanic"])
def test_round_trip_preserves_orange_datasets(round_trip, name):
    table = Table(name)
    restored = round_trip(table)
    assert (restored.domain, snapshot_table(restored)) == (table.domain, snapshot_table(table))


@requires_shared_directory
def test_round_trip_preserves_shared_edge_case_tables(round_trip):
    table_factories = runpy.run_path(str(SHARED_DIRECTORY / "awkward_tables.py"))["TABLES"]
    for name, make_table in table_factories.items():
        table = make_table()
        assert snapshot_table(round_trip(table)) == snapshot_table(table), name


def test_output_matches_input_except_for_whitespace(tmp_path):
    input_path = ARFF_FILES_DIRECTORY / "plain.arff"
    output_path = tmp_path / "out.arff"
    Table(str(input_path)).save(str(output_path))
    assert output_path.read_text().split() == input_path.read_text().split()


@pytest.mark.parametrize(
    ("suffix", "signature"), [(".gz", b"\x1f\x8b"), (".bz2", b"BZh"), (".xz", b"\xfd7zXZ")]
)
def test_suffix_selects_compression(round_trip, tmp_path, suffix, signature):
    restored = round_trip(make_edge_case_table(), f"t.arff{suffix}")
    assert snapshot_table(restored) == snapshot_table(make_edge_case_table())
    assert (tmp_path / f"t.arff{suffix}").read_bytes().startswith(signature)


def test_negative_zero_keeps_its_sign(round_trip):
    restored = round_trip(make_single_column_table(ContinuousVariable("x"), [0.0, -0.0]))
    assert np.signbit(restored.Y).tolist() == [False, True]


@pytest.mark.parametrize(
    ("flags", "seconds", "is_time"),
    [
        ({"have_date": 1}, 3_600, True),
        ({"have_time": 1}, 90_000, True),
        ({"have_time": 1}, -1, True),
        ({"have_date": 1}, -62_135_596_800, True),
        ({"have_date": 1}, 1e15, False),
        ({}, 1.23456, False),
    ],
)
def test_timestamp_is_preserved_regardless_of_display_flags(round_trip, flags, seconds, is_time):
    restored = round_trip(make_single_column_table(TimeVariable("t", **flags), [seconds]))
    assert (restored.Y.tolist(), restored.domain["t"].is_time) == ([seconds], is_time)


def test_table_with_string_meta_round_trips_without_target(round_trip):
    domain = Domain([], None, [StringVariable("note"), ContinuousVariable("n")])
    metas = np.array([[None, 1], [np.nan, 2], [7, 3]], object)
    restored = round_trip(Table.from_numpy(domain, np.empty((3, 0)), metas=metas))
    assert restored.domain.class_var is None
    assert get_column_values(restored, restored.domain["note"]) == [None, None, "7"]


def test_non_canonical_sparse_matrix_is_written_correctly(round_trip):
    x = sp.csr_matrix(([1.0, 2.0, 0.0, 4.0], [2, 0, 1, 2], [0, 4, 4]), (2, 3))
    a, b, c, meta, y = map(ContinuousVariable, "abcmy")
    metas = sp.csr_matrix([[0.0], [7.0]])
    restored = round_trip(Table.from_numpy(Domain([a, b, c], y, [meta]), x, np.ones(2), metas))
    assert restored.X.toarray().tolist() == [[2, 0, 5, 0], [0, 0, 0, 7]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (Table.from_domain(Domain([]), 2), "no columns"),
        (make_single_column_table(ContinuousVariable("x"), [1], W=np.array([-1.0])), "weights"),
        (make_single_column_table(ContinuousVariable("x"), [1], W=np.array([np.nan])), "weights"),
        *[
            (
                make_single_column_table(DiscreteVariable("x", "ab"), [0, code]),
                f"'x' holds the code {code}",
            )
            for code in (2, -1, 0.5)
        ],
    ],
)
def test_invalid_table_preserves_existing_file(tmp_path, table, message):
    path = tmp_path / "old.arff"
    path.write_text("old")
    with pytest.raises(ValueError, match=message):
        table.save(str(path))
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_full_disk_preserves_existing_file(tmp_path, monkeypatch):
    def raise_disk_full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left")

    path = tmp_path / "old.arff"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match=r"old\.arff.* No space left"):
        make_edge_case_table().save(str(path))
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_locked_file_is_not_replaced(tmp_path, lock_file):
    path = tmp_path / "old.arff"
    path.write_text("old")
    lock_file(path)
    # Save Data displays an OSError, and reports any other exception as a crash.
    with pytest.raises(OSError, match=r"^“.*old\.arff” was not saved. It is open in another"):
        make_edge_case_table().save(str(path))
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    path = tmp_path / "old.arff"
    path.write_text("old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # File permissions do not apply to root.
    with pytest.raises(OSError, match="may not write there"):
        make_edge_case_table().save(str(path))
    assert path.read_text() == "old"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")
def test_saving_preserves_symlink_and_permissions(tmp_path):
    path = tmp_path / "private.arff"
    link = tmp_path / "link.arff"
    path.touch(0o600)
    link.symlink_to(path)
    ArffFormat.write(str(link), Table("iris"))
    assert link.is_symlink()
    assert (stat.S_IMODE(path.stat().st_mode), len(Table(str(path)))) == (0o600, 150)
