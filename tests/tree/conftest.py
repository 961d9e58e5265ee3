"""Database fixtures for executing exported SQL."""

import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import psycopg
import pytest

from tests.servers import run_postgres_server
from tests.test_properties import to_sql_value


class Database:
    """A connection to a database that holds one table, `t`."""

    def __init__(self, dialect, connection):
        self.dialect = dialect
        self.connection = connection

    def load_rows(self, column_types, rows):
        """Recreate table `t` from `rows`. `column_types` maps column names to SQL types."""
        columns = [
            '"{}" {}'.format(name.replace('"', '""'), sql_type)
            for name, sql_type in column_types.items()
        ]
        self.connection.execute("DROP TABLE IF EXISTS t")
        self.connection.execute(f"CREATE TABLE t (row_order INTEGER, {', '.join(columns)})")
        rows = [(index, *row) for index, row in enumerate(rows)]
        if self.dialect == "sqlite":
            statement = f"INSERT INTO t VALUES (?{', ?' * len(column_types)})"
            self.connection.executemany(statement, rows)
        elif self.dialect == "duckdb":
            strings = [[None if value is None else str(value) for value in row] for row in rows]
            self.connection.from_df(pd.DataFrame(strings)).insert_into("t")
        else:
            with self.connection.cursor().copy("COPY t FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

    def load_table(self, data):
        """Recreate table `t` from the features of the Orange table `data`."""
        attributes = data.domain.attributes
        column_types = {
            variable.name: "TEXT" if variable.is_discrete else "DOUBLE PRECISION"
            for variable in attributes
        }
        rows = [list(map(to_sql_value, attributes, row)) for row in data.X.tolist()]
        self.load_rows(column_types, rows)

    def evaluate_expression(self, sql):
        """Return the value of the expression `sql` for each row, in insertion order."""
        query = f"SELECT {sql} FROM t ORDER BY row_order"
        return [value for (value,) in self.connection.execute(query).fetchall()]


@pytest.fixture(scope="session", params=["sqlite", "duckdb", "postgres"])
def database(request):
    if request.param == "postgres":
        with (
            run_postgres_server() as socket_directory,
            psycopg.connect(
                host=socket_directory, port=5432, user="tester", dbname="postgres", autocommit=True
            ) as connection,
        ):
            connection.execute("SET TimeZone = 'Asia/Tokyo'")
            yield Database("postgres", connection)
    elif request.param == "duckdb":
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            connection.execute("SET TimeZone = 'Asia/Tokyo'")
            yield Database("duckdb", connection)
    else:
        with closing(sqlite3.connect(":memory:")) as connection:
            yield Database("sqlite", connection)
