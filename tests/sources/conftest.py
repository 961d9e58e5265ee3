"""Fixtures that provide the customer table in each backend."""

import pytest
from Orange.data import Table

from orangecontrib.infogain import open_source
from tests.sources import backends


@pytest.fixture(scope="session")
def postgres():
    with backends.create_postgres_backend() as (arguments, connection):
        yield arguments, connection


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    with backends.create_spark_backend(tmp_path_factory.mktemp("spark")) as (arguments, session):
        yield arguments, session


@pytest.fixture(scope="session", params=["csv", "parquet", "duckdb", "sqlite", "postgres", "spark"])
def backend(request, tmp_path_factory):
    """The keyword arguments of `open_source` for the customer table."""
    if request.param in ("postgres", "spark"):
        arguments, _ = request.getfixturevalue(request.param)
        return arguments
    create_backend = getattr(backends, f"create_{request.param}_backend")
    return create_backend(tmp_path_factory.mktemp("backend"))


@pytest.fixture(scope="session")
def large_source(backend):
    """A source that is sampled, because `most_cells` is below its size."""
    return open_source(**backend, target=backends.TARGET_COLUMN, most_cells=18_000)


@pytest.fixture(scope="session")
def in_memory_table(tmp_path_factory):
    """The customer table as Orange's File widget reads them."""
    return Table(str(backends.create_csv_backend(tmp_path_factory.mktemp("file"))["location"]))
