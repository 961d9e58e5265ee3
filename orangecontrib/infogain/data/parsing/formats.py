"""The protocol of a number or date format, and its evaluation on texts in memory.

A format is a DuckDB expression, so that a table in memory and a file on disk are parsed by the
same code.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np
import pandas as pd

# The conventions that a text alone may leave open. The strings are stored in workflows and models.
DECIMAL_POINT = "decimal_point"
DECIMAL_COMMA = "decimal_comma"
DAY_FIRST = "day_first"
MONTH_FIRST = "month_first"
YEAR_FIRST = "year_first"
NUMBER_CONVENTIONS = (DECIMAL_POINT, DECIMAL_COMMA)
DATE_CONVENTIONS = (DAY_FIRST, MONTH_FIRST, YEAR_FIRST)


class TextFormat(Protocol):
    """A way to read a column's texts as numbers, or as seconds since the epoch."""

    @property
    def convention(self) -> str:
        """One of `NUMBER_CONVENTIONS` or `DATE_CONVENTIONS`, or "" if the texts need none."""

    @property
    def is_plain(self) -> bool:
        """Whether Orange's File widget reads such texts by itself."""

    def build_sql(self) -> str:
        """Return a DuckDB expression that converts the text `x` to a DOUBLE, or else to NULL."""


def quote_sql_string(text: str) -> str:
    """Return `text` as an SQL string literal."""
    return "'" + text.replace("'", "''") + "'"


def build_replacements_sql(replacements: Sequence[tuple[str, str]], sql: str = "x") -> str:
    """Return SQL that applies each (old, new) pair of `replacements` to `sql`, in order."""
    for old, new in replacements:
        sql = f"REPLACE({sql}, {quote_sql_string(old)}, {quote_sql_string(new)})"
    return sql


@cache
def _get_database() -> Any:
    import duckdb  # It is slow to import, and clean tables do not need it.

    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    return duckdb.connect(config=config)


def parse_texts(text_format: TextFormat, texts: Sequence[str] | np.ndarray) -> np.ndarray:
    """Return the finite value of each of `texts`, or NaN where it does not have `text_format`."""
    if not len(texts):
        return np.empty(0)
    frame = pd.DataFrame({"x": pd.Series(texts, dtype=object)})
    with _get_database().cursor() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        result = connection.from_df(frame).project(f"{text_format.build_sql()} AS y").fetchnumpy()
    values = np.ma.filled(result["y"].astype(float), np.nan)
    return np.where(np.isfinite(values), values, np.nan)
