"""Reports with every type of chart, and with text that Office could misinterpret."""

from orangecontrib.infogain.export.report import (
    BarChart,
    Column,
    LineChart,
    Report,
    Section,
    ValueType,
    WaterfallChart,
)

AWKWARD_TEXTS = ["=1+1", "{=A1}", "http://example.com", "007", "<r>a&b</r>", "Sheet1!A1", "😀"]


def create_report(*sections, **fields):
    return Report(**{"title": "Title", "finding": "Finding", **fields}, sections=sections)


def create_bar_section(labels, title="Bars"):
    values = Column("=value", range(-1, len(labels) - 1), ValueType.NUMBER)
    chart = BarChart(title=title, labels=Column("Label", labels), series=(values,))
    return Section(title="Bars", charts=(chart,))


def create_chart_section():
    labels = Column("Level", ["a", "b"])
    alone = Column("Alone", [0.43, 0.03], ValueType.PERCENT)
    adjusted = Column("Others equal", [0.35, 0.12], ValueType.PERCENT)
    charts = (
        BarChart(title="Paired", labels=labels, series=(alone, adjusted)),
        LineChart(
            title="Line",
            x=Column("Rows", [0, 100, 300], ValueType.COUNT),
            series=(
                Column("Gain", [0, 900, -50], ValueType.NUMBER),
                Column("At random", [0, 10, 30], ValueType.NUMBER),
            ),
        ),
        WaterfallChart(
            title="Waterfall",
            start_label="Before",
            start_value=10,
            labels=Column("Step", ["up", "across zero", "down"]),
            changes=Column("Change", [5, -20, -3], ValueType.NUMBER),
            end_label="After",
        ),
    )
    return Section(title="Charts", charts=charts)
