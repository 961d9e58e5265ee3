"""Native PowerPoint charts, each with an embedded workbook of its data."""

import io
from typing import Any

import xlsxwriter
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import (
    XL_CHART_TYPE,
    XL_LABEL_POSITION,
    XL_LEGEND_POSITION,
    XL_TICK_LABEL_POSITION,
    XL_TICK_MARK,
)
from pptx.enum.dml import MSO_LINE_DASH_STYLE
from pptx.util import Pt

from . import style
from .cells import CellWriter
from .chart_layout import ChartLayout, ChartType, Series, get_axis_format_code
from .number_formats import NumberFormat
from .report import Column

_NATIVE_TYPES = {
    ChartType.CLUSTERED_BARS: XL_CHART_TYPE.BAR_CLUSTERED,
    ChartType.STACKED_BARS: XL_CHART_TYPE.BAR_STACKED,
    ChartType.LINES: XL_CHART_TYPE.XY_SCATTER_LINES_NO_MARKERS,
}
_FONT_SIZE = 14
_SMALL_FONT_SIZE = 12
_MAX_BARS_IN_LARGE_FONT = 10


def fill_solid(shape: Any, color: str) -> None:
    """Give `shape`, which has a `fill`, the hexadecimal RGB `color`."""
    shape.fill.solid()
    shape.fill.fore_color.rgb = RGBColor.from_string(color)


def add_chart(slide: Any, layout: ChartLayout, bounds: tuple[float, ...]) -> None:
    """Add the chart of `layout` to `slide`. `bounds` is (left, top, width, height) in points."""
    is_line_chart = layout.chart_type is ChartType.LINES
    data = _build_line_data(layout) if is_line_chart else _build_bar_data(layout)
    frame = slide.shapes.add_chart(_NATIVE_TYPES[layout.chart_type], *map(Pt, bounds), data)
    frame.name = layout.title
    chart = frame.chart
    chart.part.chart_workbook.update_from_xlsx_blob(_build_data_workbook(layout))
    is_dense = not is_line_chart and len(layout.categories.values) > _MAX_BARS_IN_LARGE_FONT
    font_size = _SMALL_FONT_SIZE if is_dense else _FONT_SIZE
    _set_font(chart.font, font_size)
    chart.has_title = False
    chart.has_legend = layout.has_legend
    if layout.has_legend:
        chart.legend.position = XL_LEGEND_POSITION.BOTTOM
        chart.legend.include_in_layout = False
    _style_axes(chart, layout)
    plot = chart.plots[0]
    plot.vary_by_categories = False
    if not is_line_chart:
        plot.gap_width = 45
    for native_series, series in zip(plot.series, layout.series, strict=True):
        if is_line_chart:
            _style_line(native_series, series, is_reference=series is not layout.series[0])
        else:
            _style_bars(native_series, series, layout, font_size)


def _get_numbers(column: Column) -> list[float | None]:
    values = map(NumberFormat(value_type=column.value_type).to_cell_value, column.values)
    return [value if isinstance(value, float) else None for value in values]


def _build_bar_data(layout: ChartLayout) -> Any:
    data = CategoryChartData(number_format=layout.number_format.code)
    data.categories = layout.categories.values
    for series in layout.series:
        data.add_series(series.column.title, _get_numbers(series.column))
    return data


def _build_line_data(layout: ChartLayout) -> Any:
    data = XyChartData()
    for series in layout.series:
        native_series = data.add_series(series.column.title)
        for x, y in zip(_get_numbers(layout.categories), _get_numbers(series.column), strict=True):
            native_series.add_data_point(x, y)
    return data


def _build_data_workbook(layout: ChartLayout) -> bytes:
    """Return the chart's data in python-pptx's cells. Its own workbook makes "=a" a formula."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        cell_writer = CellWriter(workbook)
        sheet = workbook.add_worksheet()
        if layout.chart_type is ChartType.LINES:
            block_height = len(layout.categories.values) + 2  # with a header and an empty row
            for index, series in enumerate(layout.series):
                columns = [layout.categories, series.column]
                cell_writer.write_chart_data(sheet, index * block_height, columns)
        else:
            cell_writer.write_chart_data(sheet, 0, layout.columns)
    return buffer.getvalue()


def _set_font(font: Any, size: int) -> None:
    font.size = Pt(size)
    font.bold = False
    font.color.rgb = RGBColor.from_string(style.TEXT_COLOR)


def _set_text(text_frame: Any, text: str, font_size: int) -> None:
    run = text_frame.paragraphs[0].add_run()
    run.text = text
    _set_font(run.font, font_size)


def _style_axes(chart: Any, layout: ChartLayout) -> None:
    rule_color = RGBColor.from_string(style.RULE_COLOR)
    category_axis = chart.category_axis
    value_axis = chart.value_axis
    for axis in (category_axis, value_axis):
        axis.major_tick_mark = XL_TICK_MARK.NONE
        axis.tick_label_position = XL_TICK_LABEL_POSITION.LOW
        axis.format.line.color.rgb = rule_color
        axis.has_major_gridlines = False
    value_axis.minimum_scale = layout.min_value
    value_axis.maximum_scale = layout.max_value
    value_axis.tick_labels.number_format = get_axis_format_code(layout.series[0].column)
    value_axis.visible = layout.chart_type is not ChartType.CLUSTERED_BARS
    if value_axis.visible:
        value_axis.major_gridlines.format.line.color.rgb = rule_color
    if layout.chart_type is not ChartType.LINES:
        category_axis.reverse_order = True
        return
    category_axis.minimum_scale, category_axis.maximum_scale = layout.x_limits
    category_axis.tick_labels.number_format = get_axis_format_code(layout.categories)
    for axis, title in ((category_axis, layout.categories.title), (value_axis, layout.value_title)):
        if title:
            _set_text(axis.axis_title.text_frame, title, _FONT_SIZE)


def _style_line(native_series: Any, series: Series, is_reference: bool) -> None:
    line = native_series.format.line
    line.color.rgb = RGBColor.from_string(series.color or style.WHITE)
    line.width = Pt(1.5 if is_reference else 3)
    if is_reference:
        line.dash_style = MSO_LINE_DASH_STYLE.DASH


def _style_bars(native_series: Any, series: Series, layout: ChartLayout, font_size: int) -> None:
    native_series.invert_if_negative = False
    if series.color is None:
        native_series.format.fill.background()
    else:
        fill_solid(native_series.format, series.color)
    for index, color in enumerate(series.point_colors):
        point_format = native_series.points[index].format
        fill_solid(point_format, color)
        # Without this element, PowerPoint leaves a negative point white. python-pptx has no setter.
        point_index = point_format.element.find("{*}idx")
        tag = point_index.tag.removesuffix("idx") + "invertIfNegative"
        point_index.addnext(point_index.makeelement(tag, {"val": "0"}))
    if layout.chart_type is ChartType.CLUSTERED_BARS:
        labels = native_series.data_labels
        labels.show_value = True
        labels.number_format = layout.number_format.code
        labels.position = XL_LABEL_POSITION.OUTSIDE_END
        _set_font(labels.font, font_size)
    for index, text in enumerate(series.point_labels):
        label = native_series.points[index].data_label
        _set_text(label.text_frame, text, font_size)
        label.position = XL_LABEL_POSITION.INSIDE_BASE
