"""The Spark engine, based on pyspark. The Spark driver runs on the local machine."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, override
from uuid import uuid4

import pandas as pd
from sqlglot import exp

from ...core.errors import DataError
from ...core.runtime.parallel import ProgressCallback
from ...sql.nodes import SqlExpression
from ...sql.queries import build_literal, build_select, substitute_template
from .address import Address
from .base import BATCH_ROWS, Engine, EngineField, RowBatch, import_driver, summarize_error
from .relations import build_table_ref, rename_columns_by_position, resolve_relation

#: Operators and functions in a physical plan whose result depends on chance, time or row order.
_NONDETERMINISTIC_PLAN_PATTERN = re.compile(
    r"^[\s:+*()\d-]*(Sample|\w+Limit|TakeOrderedAndProject|Window)\b"
    r"|\b(randn?|random|randstr|uniform|uuid|shuffle|monotonically_increasing_id"
    r"|first|last|any_value|collect_list|collect_set)\(",
    re.MULTILINE,
)
#: Hashes the row's content `x`, and its index among equal rows so that these are independent.
_RANDOM_BY_CONTENT_TEMPLATE = (
    "PMOD(XXHASH64(random_seed, x, ROW_NUMBER() OVER (PARTITION BY x ORDER BY x)), "
    f"{2**53}) * {2.0**-53}"
)
#: Selects the master from the local Spark configuration, or from an already running session.
_DEFAULT_LOCATION = "spark:"


class SparkEngine(Engine):
    """Runs queries as Spark jobs. A connection is a job group ID, which is used to cancel them."""

    dialect = "spark"
    display_name = "Spark"
    text_to_time_template = "TRY_CAST(x AS TIMESTAMP)"
    time_to_seconds_template = "UNIX_MICROS(CAST(x AS TIMESTAMP)) / 1e6"
    seconds_to_month_template = "MONTH(TIMESTAMP_SECONDS(x))"
    row_position_expression = "MONOTONICALLY_INCREASING_ID()"

    def __init__(self, address: Address, progress: ProgressCallback) -> None:
        builder = import_driver("pyspark.sql", self.display_name, "pyspark").SparkSession.builder
        if address.location != _DEFAULT_LOCATION:
            builder = builder.master(address.location)
        with self.open_connection():
            # Use a separate session, so that the time zone of other sessions is unaffected.
            self._session = builder.getOrCreate().newSession()
            self._session.conf.set("spark.sql.session.timeZone", "UTC")
            self._session.conf.set("spark.sql.variable.substitute", "false")
            master = self._session.sparkContext.master
        if address.location not in (_DEFAULT_LOCATION, master):
            raise DataError(
                f"Spark is connected to {master}. Restart Orange to use another cluster."
            )
        self.run_cancelable(lambda group_id: self._load_schema(group_id, address), progress)

    def _load_schema(self, group_id: str, address: Address) -> None:
        if address.table and not address.query:
            self.relation = build_table_ref(address.table.split(".", 2))
        else:
            table_rows = [] if address.query else self._session.sql("SHOW TABLES").collect()
            self.tables = [(row.tableName,) for row in table_rows]
            self.relation = resolve_relation(address, self.tables, self.dialect)
        select_all = build_select([], self.relation).select("*")
        dtypes = self._create_dataframe(group_id, select_all).dtypes
        field_names = self.column_names = [name for name, _ in dtypes]
        if address.query:
            self.relation = rename_columns_by_position(self.relation, len(dtypes))
            field_names = [f"c{index}" for index in range(len(dtypes))]
        self.fields = [
            EngineField.from_type_name(name, type_name.partition("<")[0], self.dialect)
            for name, (_, type_name) in zip(field_names, dtypes, strict=True)
        ]
        plan = self._session.sql(f"EXPLAIN {select_all.sql(self.dialect)}").first().plan
        self.is_deterministic = not _NONDETERMINISTIC_PLAN_PATTERN.search(plan)
        self._is_shuffled = "hashpartitioning" in plan and "rangepartitioning" not in plan

    def _create_dataframe(self, group_id: str, query: SqlExpression) -> Any:
        """Return the lazy Spark DataFrame of `query`, whose jobs run in the group `group_id`."""
        self._session.sparkContext.setJobGroup(
            group_id, "Orange: Data Source", interruptOnCancel=True
        )
        return self._session.sql(query.sql(self.dialect))

    @override
    @contextmanager
    def open_connection(self) -> Iterator[str]:
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException

        try:
            yield uuid4().hex
        except (PySparkException, Py4JError, ConnectionError) as error:
            cause = summarize_error(getattr(error, "java_exception", error))
            raise DataError(f"Spark could not go on. It said: {cause}") from None

    @override
    def interrupt_query(self, connection: str) -> None:
        self._session.sparkContext.cancelJobGroup(connection)

    @override
    def execute_query(self, connection: str, query: SqlExpression) -> pd.DataFrame:
        rows = self._create_dataframe(connection, query).collect()
        return pd.DataFrame(rows, columns=query.named_selects, dtype=object)

    @override
    def execute_tail_query(
        self, connection: str, query: exp.Select, offset: int, limit: int
    ) -> pd.DataFrame:
        # Unlike OFFSET, this reads only the last partitions.
        rows = self._create_dataframe(connection, query).tail(limit)
        return pd.DataFrame(rows, columns=query.named_selects, dtype=object)

    @override
    def iter_batches(self, connection: str, query: SqlExpression) -> Iterator[RowBatch]:
        rows = self._create_dataframe(connection, query).toLocalIterator()
        while batch := list(islice(rows, BATCH_ROWS)):
            yield batch

    @override
    def build_random_expression(self, seed: int) -> SqlExpression:
        if not self._is_shuffled:
            return substitute_template("RAND(x)", self.dialect, x=build_literal(seed))
        # RAND depends on the order of the rows, which is arbitrary after a shuffle.
        values = exp.Array(
            expressions=[
                substitute_template("CAST(x AS TEXT)", x=field.column_ref) for field in self.fields
            ]
        )
        return substitute_template(
            _RANDOM_BY_CONTENT_TEMPLATE,
            self.dialect,
            x=substitute_template("XXHASH64(CAST(x AS STRING))", self.dialect, x=values),
            random_seed=build_literal(seed),
        )
