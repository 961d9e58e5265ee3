"""Tests that compare every value of a file with the result of Weka's reader."""

import json
import shutil
import subprocess
from itertools import product
from pathlib import Path

import pytest
from Orange.data import Table

from orangecontrib.infogain.arff.time_zones import ZONE_OFFSET_HOURS

from .helpers import (
    ARFF_FILES_DIRECTORY,
    SHARED_DIRECTORY,
    WEKA_SAMPLES_DIRECTORY,
    get_column_values,
    requires_shared_directory,
)
from .table_factory import make_edge_case_table
from .test_dates import DATE_PATTERN_CASES, make_date_arff

WEKA_JAR = Path("/usr/share/java/weka.jar")
SHARED_TABLE_NAMES = [
    "breast-cancer",
    "contact-lenses",
    "diabetes",
    "glass",
    "iris",
    "labor",
    "many-values",
    "missing-class",
    "raising-tie",
    "soybean",
    "sparse",
    "tiny-scale",
    "vote",
    "weather.nominal",
    "weather.numeric",
    "weighted-missing",
    "weighted",
    "xor",
]

pytestmark = pytest.mark.skipif(
    not (WEKA_JAR.exists() and shutil.which("java") and shutil.which("javac")),
    reason="needs Debian's weka package and a Java development kit",
)


def read_with_weka(paths, time_zone="UTC"):
    """Return (relation, weights, columns) for each of `paths`, as printed by Dump.java."""
    command = ["java", f"-Duser.timezone={time_zone}", "-Duser.language=en", "-Duser.country=US"]
    command += ["-cp", WEKA_JAR, ARFF_FILES_DIRECTORY / "Dump.java", *paths]
    process = subprocess.run(command, capture_output=True, timeout=120)
    assert process.returncode == 0, process.stderr.decode()
    return [json.loads(line) for line in process.stdout.splitlines()]


def assert_table_matches_weka(table, weka_dump):
    """Assert that `table` equals `weka_dump`, an item of the result of `read_with_weka`."""
    relation, weights, columns = weka_dump
    assert relation == table.name
    assert weights == (table.W.tolist() if table.has_weights() else [1] * len(table))
    assert (len(columns), columns[-1][0]) == (len(table.domain), table.domain.class_var.name)
    for name, labels, values in columns:
        variable = table.domain[name]
        assert labels == list(getattr(variable, "values", ()))
        if variable.is_string:
            values = [text or None for text in values]
        assert values == get_column_values(table, variable), name


def assert_files_match_weka(paths):
    """Assert that `Table` and Weka read the same values from each of `paths`."""
    for path, weka_dump in zip(paths, read_with_weka(paths), strict=True):
        assert_table_matches_weka(Table(str(path)), weka_dump)


def test_weka_reads_written_files(tmp_path):
    tables = [
        make_edge_case_table(),
        make_edge_case_table(is_sparse=True),
        Table("zoo"),
        Table("iris")[:0],
    ]
    paths = [tmp_path / f"{index}.arff" for index in range(len(tables))]
    for table, path in zip(tables, paths, strict=True):
        table.save(str(path))
    for table, weka_dump in zip(tables, read_with_weka(paths), strict=True):
        assert_table_matches_weka(table, weka_dump)


def test_written_datetimes_are_independent_of_time_zone(tmp_path):
    table = make_edge_case_table()[:, ["moment", "target's"]]
    table.save(str(tmp_path / "moments.arff"))
    assert_table_matches_weka(table, *read_with_weka([tmp_path / "moments.arff"], "Europe/Berlin"))


@pytest.mark.slow
def test_date_patterns_time_zones_and_weeks_match_weka(tmp_path):
    files = [make_date_arff(pattern, text) for pattern, text, _ in DATE_PATTERN_CASES]
    # Java 17 reads Z only for the letter X, and parses ACDT as standard time.
    zones = [name.upper() for name in ZONE_OFFSET_HOURS if name not in ("z", "acdt")]
    files.append(make_date_arff("yyyy HH z", *(f"2024 12 {time_zone}" for time_zone in zones)))
    weeks = product(range(2000, 2028), range(1, 53), (1, 6, 7))
    files.append(
        make_date_arff("YYYY ww u", *(f"{year} {week} {day}" for year, week, day in weeks))
    )
    paths = [tmp_path / f"{index}.arff" for index in range(len(files))]
    for path, text in zip(paths, files, strict=True):
        path.write_text(text, "utf-8")
    assert_files_match_weka(paths)


@pytest.mark.slow
@pytest.mark.skipif(
    not WEKA_SAMPLES_DIRECTORY.is_dir(), reason="Weka's sample files are not installed"
)
def test_weka_sample_files_match_weka():
    paths = sorted(WEKA_SAMPLES_DIRECTORY.glob("*.arff"))
    assert len(paths) == 23
    assert_files_match_weka(paths)


@requires_shared_directory
def test_shared_tables_match_weka():
    assert_files_match_weka(
        [SHARED_DIRECTORY / "weka" / "data" / f"{name}.arff" for name in SHARED_TABLE_NAMES]
    )
