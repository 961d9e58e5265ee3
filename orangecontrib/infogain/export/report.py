"""The content of a report, independent of the model that it describes and of the file format."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate
from typing import Any

import numpy as np
from Orange.data import Table


class ValueType(Enum):
    """The type of a column's values. The writers choose the decimals from the values."""

    TEXT = auto()
    COUNT = auto()  # A number of rows or cases, which weights can make fractional.
    NUMBER = auto()  # An estimate or an amount, displayed rounded.
    RAW_NUMBER = auto()  # A value of the user's, such as a year or an ID, displayed as it is.
    PERCENT = auto()  # A fraction: 0.25 is displayed as 25%.
    DATE = auto()  # Seconds since 1970-01-01 in local time, as are the next two.
    DATETIME = auto()
    TIME = auto()


@dataclass(frozen=True, init=False)
class Column:
    """A titled sequence of values of one type: a column of a table, or a series of a chart.

    Parameters
    ----------
    title : str
    values : iterable of str, or array-like of float of shape (n_values,)
        Copied to a tuple. A missing value is "" or NaN.
    value_type : ValueType, default=ValueType.TEXT
    is_detail : bool, default=False
        Whether the column of a table is omitted from slides, which fit about seven.
    slide_values : iterable of str, optional
        Shorter texts, which replace `values` in a table on a slide.
    """

    title: str
    values: tuple[Any, ...]
    value_type: ValueType
    is_detail: bool
    slide_values: tuple[str, ...]

    def __init__(
        self,
        title: str,
        values: Iterable[Any],
        value_type: ValueType = ValueType.TEXT,
        is_detail: bool = False,
        slide_values: Iterable[str] = (),
    ) -> None:
        items: tuple[Any, ...]
        if value_type is ValueType.TEXT:
            items = tuple(map(str, values))
        elif isinstance(values, np.ndarray):
            items = tuple(values.astype(float).tolist())
        else:
            items = tuple(map(float, values))
        object.__setattr__(self, "title", title)
        object.__setattr__(self, "values", items)
        object.__setattr__(self, "value_type", value_type)
        object.__setattr__(self, "is_detail", is_detail)
        object.__setattr__(self, "slide_values", tuple(slide_values))


def _validate_lengths(columns: tuple[Column, ...]) -> None:
    if len({len(column.values) for column in columns}) != 1:
        lengths = {column.title: len(column.values) for column in columns}
        raise ValueError(f"Expected one or more columns of equal length, got {lengths}.")


@dataclass(frozen=True, kw_only=True)
class ReportTable:
    """A table with `columns` of equal length, and a `note` that explains them."""

    columns: tuple[Column, ...]
    note: str = ""

    def __post_init__(self) -> None:
        _validate_lengths(self.columns)

    @property
    def row_count(self) -> int:
        return len(self.columns[0].values)


@dataclass(frozen=True, kw_only=True)
class _Chart:
    """A chart's `title`, and a `caption` of one or two sentences that is displayed with it."""

    title: str
    caption: str = ""


@dataclass(frozen=True, kw_only=True)
class BarChart(_Chart):
    """Horizontal bars, the first at the top. Values may be negative.

    Attributes
    ----------
    labels : Column
        The text of each bar.
    series : tuple of Column
        One for plain bars; two for paired bars, of which the last is emphasized.
    """

    labels: Column
    series: tuple[Column, ...]

    def __post_init__(self) -> None:
        _validate_lengths((self.labels, *self.series))


@dataclass(frozen=True, kw_only=True)
class LineChart(_Chart):
    """Lines over a numeric axis.

    Attributes
    ----------
    x : Column
        The horizontal coordinates. Its title is that of the axis.
    series : tuple of Column
        The first is emphasized; the others are dashed reference lines.
    y_title : str
    """

    x: Column
    series: tuple[Column, ...]
    y_title: str = ""

    def __post_init__(self) -> None:
        _validate_lengths((self.x, *self.series))


@dataclass(frozen=True, kw_only=True)
class WaterfallChart(_Chart):
    """A starting level, signed changes, and the level that they add up to.

    Attributes
    ----------
    start_label, end_label : str
    start_value : float
        Of the same value type as `changes`.
    labels, changes : Column
        The text and the value of each change.
    """

    start_label: str
    start_value: float
    labels: Column
    changes: Column
    end_label: str

    def __post_init__(self) -> None:
        _validate_lengths((self.labels, self.changes))

    @property
    def levels(self) -> tuple[float, ...]:
        """`start_value`, and the level after each change."""
        return tuple(accumulate(self.changes.values, initial=self.start_value))


type Chart = BarChart | LineChart | WaterfallChart


@dataclass(frozen=True, kw_only=True)
class Section:
    """One topic: a sheet of the workbook, and one or more slides.

    Attributes
    ----------
    title : str
        A word or two, such as "Drivers". It names the sheet.
    paragraphs : tuple of str
    charts : tuple of Chart
    tables : tuple of ReportTable
    """

    title: str
    paragraphs: tuple[str, ...] = ()
    charts: tuple[Chart, ...] = ()
    tables: tuple[ReportTable, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Report:
    """The content of a workbook or a deck. All text is plain, and may contain any character.

    Attributes
    ----------
    title : str
    finding : str
        The answer. Each line is a paragraph, and the first is emphasized.
    subtitle : str
        What was analyzed, such as the table's name and size.
    sections : tuple of Section
    repairs : tuple of str
        What was changed in the data when it was read.
    caveats : tuple of str
    rows : Table or None
        Written to the workbook only: its metas, then its targets, then its features.
    rows_note : str
        Which rows `rows` has, and in what order.
    """

    title: str
    finding: str
    subtitle: str = ""
    sections: tuple[Section, ...] = ()
    repairs: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    rows: Table | None = None
    rows_note: str = ""
