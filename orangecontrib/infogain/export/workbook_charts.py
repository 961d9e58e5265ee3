"""Native Excel charts, whose data is on a sheet of its own."""

from typing import Any

from . import style
from .cells import CellWriter
from .chart_layout import ChartLayout, ChartType, Series, get_axis_format_code

_CHART_OPTIONS = {
    ChartType.CLUSTERED_BARS: {"type": "bar"},
    ChartType.STACKED_BARS: {"type": "bar", "subtype": "stacked"},
    ChartType.LINES: {"type": "scatter", "subtype": "straight"},
}
_FONT = {"size": 10, "bold": False, "color": f"#{style.TEXT_COLOR}"}
_LINE = {"color": f"#{style.RULE_COLOR}"}


class WorkbookChartFactory:
    """Creates charts, and appends their data to `data_sheet`."""

    def __init__(self, cell_writer: CellWriter, data_sheet: Any) -> None:
        self._cell_writer = cell_writer
        self._sheet = data_sheet
        self._next_row = 0
        self._title_format = cell_writer.workbook.add_format({"bold": True})
        data_sheet.set_column(0, 0, 60)
        data_sheet.set_column(1, 4, 22)
        data_sheet.fit_to_pages(1, 0)

    def create_chart(self, layout: ChartLayout) -> Any:
        """Return the XlsxWriter chart of `layout`."""
        name = self._sheet.get_name()
        title_row = self._next_row
        header_row = title_row + 1
        last_row = header_row + len(layout.categories.values)
        self._next_row = last_row + 2
        self._cell_writer.write_text(self._sheet, title_row, 0, layout.title, self._title_format)
        self._cell_writer.write_chart_data(self._sheet, header_row, layout.columns)

        chart = self._cell_writer.workbook.add_chart(_CHART_OPTIONS[layout.chart_type])
        for column, series in enumerate(layout.series, 1):
            references = {
                "name": [name, header_row, column],
                "categories": [name, header_row + 1, 0, last_row, 0],
                "values": [name, header_row + 1, column, last_row, column],
            }
            chart.add_series(references | _get_series_options(layout, series))
        title_font = {"size": 13, "bold": True, "color": f"#{style.DARK_COLOR}"}
        chart.set_title({"name": _escape_title(layout.title), "name_font": title_font})
        chart.set_legend({"position": "bottom", "font": _FONT, "none": not layout.has_legend})
        chart.set_chartarea({"border": _LINE})

        common_options = {"num_font": _FONT, "name_font": _FONT, "label_position": "low"}
        category_axis: dict[str, Any] = {**common_options, "line": _LINE}
        has_value_axis = layout.chart_type is not ChartType.CLUSTERED_BARS
        value_axis = {
            **common_options,
            "visible": has_value_axis,
            "line": {"none": True},
            "major_gridlines": {"visible": has_value_axis, "line": _LINE},
            "num_format": get_axis_format_code(layout.series[0].column),
            "min": layout.min_value,
            "max": layout.max_value,
        }
        if layout.chart_type is ChartType.LINES:
            category_axis["min"], category_axis["max"] = layout.x_limits
            category_axis["name"] = _escape_title(layout.categories.title)
            category_axis["num_format"] = get_axis_format_code(layout.categories)
            if layout.value_title:
                value_axis["name"] = _escape_title(layout.value_title)
            chart.set_x_axis(category_axis)
            chart.set_y_axis(value_axis)
        else:
            chart.set_y_axis(category_axis | {"reverse": True, "major_tick_mark": "none"})
            chart.set_x_axis(value_axis)
        return chart


def _escape_title(title: str) -> str:
    """Insert word joiners, so that XlsxWriter does not parse a title like "a!B1" as a reference."""
    return title.replace("!", "!\u2060")


def _get_series_options(layout: ChartLayout, series: Series) -> dict[str, Any]:
    if layout.chart_type is ChartType.LINES:
        line = {"width": 2.5} if series is layout.series[0] else {"width": 1.5, "dash_type": "dash"}
        return {"line": {"color": f"#{series.color}", **line}}
    options: dict[str, Any] = {
        "gap": 45,
        "fill": {"color": f"#{series.color}"} if series.color else {"none": True},
        "points": [{"fill": {"color": f"#{color}"}} for color in series.point_colors],
    }
    labels = {"value": True, "font": _FONT, "num_format": layout.number_format.code}
    if layout.chart_type is ChartType.CLUSTERED_BARS:
        options["data_labels"] = labels | {"position": "outside_end"}
    elif series.point_labels:
        custom_labels = [{"value": label, "font": _FONT} for label in series.point_labels]
        options["data_labels"] = labels | {"position": "inside_base", "custom": custom_labels}
    return options
