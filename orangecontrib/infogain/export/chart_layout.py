"""Conversion of a report's charts to the series that both Excel and PowerPoint can draw."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ..formatting.values import truncate_middle
from . import style
from .number_formats import NumberFormat
from .report import BarChart, Chart, Column, LineChart, ValueType, WaterfallChart
from .text import sanitize_text

#: More bars continue in another chart with the same axis.
_MAX_BARS = 16
_MAX_LABEL_LENGTH = 64
_MAX_TITLE_LENGTH = 110
#: The fraction of the value range that is reserved for the data labels.
_LABEL_MARGIN = 0.14


class ChartType(Enum):
    """The native chart types."""

    CLUSTERED_BARS = auto()
    STACKED_BARS = auto()
    LINES = auto()


class Series(NamedTuple):
    """One series of a native chart.

    Attributes
    ----------
    column : Column
    color : str or None
        None for an invisible series.
    point_colors : tuple of str
        If not empty, the color of each bar.
    point_labels : tuple of str
        If not empty, the text at the base of each bar.
    """

    column: Column
    color: str | None
    point_colors: tuple[str, ...] = ()
    point_labels: tuple[str, ...] = ()


class ChartLayout(NamedTuple):
    """A native chart with sanitized text. An axis limit of None is automatic."""

    chart_type: ChartType
    title: str
    categories: Column
    series: tuple[Series, ...]
    number_format: NumberFormat
    value_title: str = ""
    min_value: float | None = None
    max_value: float | None = None

    @property
    def columns(self) -> list[Column]:
        """The chart's data: the categories or x values, then each series."""
        return [self.categories, *(series.column for series in self.series)]

    @property
    def has_legend(self) -> bool:
        return len(self.series) > 1 and self.chart_type is not ChartType.STACKED_BARS

    @property
    def x_limits(self) -> tuple[float | None, float | None]:
        """The limits of the horizontal axis of a line chart."""
        return _get_fraction_limits([self.categories])


def get_axis_format_code(column: Column) -> str:
    """Return the number format code for the round values on the axis of `column`."""
    number_format = NumberFormat.from_column(column)
    if number_format.decimals and np.ptp(_get_finite_values([column])) >= (
        0.1 if column.value_type is ValueType.PERCENT else 10
    ):
        number_format = number_format._replace(decimals=0)
    return number_format.code


def lay_out_chart(chart: Chart) -> list[ChartLayout]:
    """Return the native charts that display `chart`: several for many bars, none for no data."""
    if isinstance(chart, LineChart):
        return [_lay_out_lines(chart)] if chart.x.values else []
    if isinstance(chart, WaterfallChart):
        return _paginate_bars(_lay_out_waterfall(chart), _MAX_BARS)
    return _paginate_bars(_lay_out_bars(chart), _MAX_BARS // len(chart.series))


def _format_label(text: str, max_length: int = _MAX_LABEL_LENGTH) -> str:
    return truncate_middle(sanitize_text(text).replace("\n", " "), max_length)


def _sanitize_column(column: Column) -> Column:
    """Return `column` with short single-line text, and with NaN for infinite values."""
    if column.value_type is ValueType.TEXT:
        return Column(_format_label(column.title), map(_format_label, column.values))
    values = (value if math.isfinite(value) else math.nan for value in column.values)
    return Column(_format_label(column.title), values, column.value_type)


def _get_finite_values(columns: list[Column]) -> np.ndarray:
    values = np.concatenate([column.values for column in columns])
    return values[np.isfinite(values)]


def _get_fraction_limits(columns: list[Column]) -> tuple[float | None, float | None]:
    """Return (0, 1) if `columns` are percentages that span that range, else automatic limits."""
    values = _get_finite_values(columns)
    if columns[0].value_type is not ValueType.PERCENT or not len(values):
        return None, None
    return (0, 1) if np.allclose([values.min(), values.max()], [0, 1]) else (None, None)


def _lay_out_lines(chart: LineChart) -> ChartLayout:
    min_value, max_value = _get_fraction_limits(list(chart.series))
    return ChartLayout(
        chart_type=ChartType.LINES,
        title=_format_label(chart.title, _MAX_TITLE_LENGTH),
        categories=_sanitize_column(chart.x),
        series=tuple(
            Series(
                column=_sanitize_column(column),
                color=style.REFERENCE_COLOR if index else style.PRIMARY_COLOR,
            )
            for index, column in enumerate(chart.series)
        ),
        number_format=NumberFormat.from_column(chart.series[0]),
        value_title=_format_label(chart.y_title),
        min_value=min_value,
        max_value=max_value,
    )


def _get_sign_colors(column: Column) -> tuple[str, ...]:
    return tuple(
        style.NEGATIVE_COLOR if value < 0 else style.PRIMARY_COLOR for value in column.values
    )


def _lay_out_bars(chart: BarChart) -> ChartLayout:
    *references, main = map(_sanitize_column, chart.series)
    values = _get_finite_values([*references, main])
    low = float(values.min(initial=0))
    high = float(values.max(initial=0))
    margin = _LABEL_MARGIN * (high - low) or 1
    point_colors = _get_sign_colors(main) if low < 0 and not references else ()
    return ChartLayout(
        chart_type=ChartType.CLUSTERED_BARS,
        title=_format_label(chart.title, _MAX_TITLE_LENGTH),
        categories=_sanitize_column(chart.labels),
        series=(
            *(Series(column=column, color=style.REFERENCE_COLOR) for column in references),
            Series(column=main, color=style.PRIMARY_COLOR, point_colors=point_colors),
        ),
        number_format=NumberFormat.from_column(Column("", values, main.value_type)),
        min_value=low - margin if low < 0 else 0,
        max_value=high + margin,
    )


def _lay_out_waterfall(chart: WaterfallChart) -> ChartLayout:
    """Stack each bar on an invisible offset. A bar that crosses zero has a part on each side."""
    value_type = chart.changes.value_type
    levels = np.array(chart.levels)
    starts = np.array([0, *levels[:-1], 0])
    ends = np.array([*levels, levels[-1]])
    lows = np.minimum(starts, ends)
    highs = np.maximum(starts, ends)
    number_format = NumberFormat.from_column(Column("", ends - starts, value_type))
    change_labels = [
        f"{'+' if change > 0 else ''}{number_format.format_value(change)}"
        for change in chart.changes.values
    ]
    if value_type is ValueType.PERCENT:  # A difference of two rates is not itself a percentage.
        change_labels = [label.replace("%", " points") for label in change_labels]
    start_text, end_text = map(number_format.format_value, levels[[0, -1]])
    colors = (style.REFERENCE_COLOR, *_get_sign_colors(chart.changes), style.REFERENCE_COLOR)
    min_value = _find_axis_start(levels)
    margin = 2 * _LABEL_MARGIN * (highs.max() - (min_value or lows.min()))

    def create_column(title: str, values: np.ndarray) -> Column:
        return _sanitize_column(Column(title, values, value_type))

    positive_parts = create_column("Above zero", highs.clip(min=0) - lows.clip(min=0))
    negative_parts = create_column("Below zero", lows.clip(max=0) - highs.clip(max=0))
    labels = [chart.start_label, *chart.labels.values, chart.end_label]
    return ChartLayout(
        chart_type=ChartType.STACKED_BARS,
        title=_format_label(chart.title, _MAX_TITLE_LENGTH),
        categories=_sanitize_column(Column(chart.labels.title, labels)),
        series=(
            Series(column=create_column("Offset", np.clip(0, lows, highs)), color=None),
            Series(column=positive_parts, color=style.PRIMARY_COLOR, point_colors=colors),
            Series(column=negative_parts, color=style.PRIMARY_COLOR, point_colors=colors),
            Series(
                column=create_column("Room for the label", np.full(len(ends), margin)),
                color=None,
                point_labels=(start_text, *change_labels, end_text),
            ),
        ),
        number_format=number_format,
        min_value=min_value,
    )


def _find_axis_start(levels: np.ndarray) -> float | None:
    """Return a round value below `levels` if their changes would be too small to see from zero."""
    span = float(np.ptp(levels))
    if not 0 < 3 * span < levels.min():
        return None
    step = 10.0 ** math.floor(math.log10(span))
    return step * math.floor((levels.min() - span / 2) / step)


def _paginate_bars(layout: ChartLayout, max_count: int) -> list[ChartLayout]:
    bar_count = len(layout.categories.values)
    if not bar_count:
        return []
    page_count = math.ceil(bar_count / max_count)
    page_size = math.ceil(bar_count / page_count)

    def slice_column(column: Column, page: slice) -> Column:
        return Column(column.title, column.values[page], column.value_type)

    layouts = []
    for start in range(0, bar_count, page_size):
        page = slice(start, start + page_size)
        page_series = tuple(
            series._replace(
                column=slice_column(series.column, page),
                point_colors=series.point_colors[page],
                point_labels=series.point_labels[page],
            )
            for series in layout.series
        )
        layouts.append(
            layout._replace(
                title=f"{layout.title} (continued)" if start else layout.title,
                categories=slice_column(layout.categories, page),
                series=page_series,
            )
        )
    return layouts
