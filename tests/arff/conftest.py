"""Fixtures for reading and writing ARFF files in a temporary directory."""

import pytest
from Orange.data import Table

from orangecontrib.infogain.arff import ArffFormat


@pytest.fixture
def read_arff(tmp_path):
    """A function that writes `content` (str or bytes) to a file and reads it as a table."""

    def read_content(content, name="data.arff"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Table(str(path))

    return read_content


@pytest.fixture
def round_trip(tmp_path):
    """A function that writes `table` to a file and reads it back."""

    def round_trip_table(table, name="saved.arff"):
        ArffFormat.write(str(tmp_path / name), table)
        return Table(str(tmp_path / name))

    return round_trip_table
