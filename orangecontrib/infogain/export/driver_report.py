"""The report of an additive model."""

from collections.abc import Sequence
from functools import partial

from ..drivers.effects import DriverEffect
from ..drivers.findings import OtherColumn
from ..drivers.model import DriverModel
from ..explain.drivers import select_chart_levels
from .report import BarChart, Column, ReportTable, Section, ValueType

#: The number of drivers that have a chart of their own.
_MAX_DRIVER_CHARTS = 5
_MAX_OVERVIEW_DRIVERS = 12


def build_driver_sections(
    model: DriverModel, effects: Sequence[DriverEffect], other_columns: Sequence[OtherColumn]
) -> list[Section]:
    """Return the sections on the drivers' strength, and on their levels."""
    if not effects:
        return []
    value_type = ValueType.NUMBER if model.target_class is None else ValueType.PERCENT
    noun = "Mean" if model.target_class is None else "Rate"
    unit = "" if model.target_class is None else ", in percentage points"
    extremes = [effect.find_extreme_levels() for effect in effects]
    charted = effects[:_MAX_OVERVIEW_DRIVERS]
    overview = Section(
        title="Drivers",
        paragraphs=tuple(f"{item.name} {item.reason}." for item in other_columns if item.is_proxy)[
            :5
        ],
        charts=(
            BarChart(
                title=f"What goes with {model.outcome_name}, other things equal",
                caption=(
                    f"Each bar is a driver's highest {noun.lower()} minus its lowest{unit}, "
                    "small levels apart."
                ),
                labels=Column("Driver", (effect.feature for effect in charted)),
                series=(Column("Difference", (effect.spread for effect in charted), value_type),),
            ),
        ),
        tables=(
            ReportTable(
                columns=(
                    Column("Driver", (effect.feature for effect in effects)),
                    Column("Highest where it is", (high.label for _, high in extremes)),
                    Column("Lowest where it is", (low.label for low, _ in extremes)),
                    Column("Difference", (effect.spread for effect in effects), value_type),
                    Column(
                        "Gain (bits)", (effect.gain for effect in effects), ValueType.NUMBER, True
                    ),
                ),
                note="These show what goes together, not what causes what.",
            ),
        ),
    )
    charts = []
    for effect in effects[:_MAX_DRIVER_CHARTS]:
        levels = select_chart_levels(effect)
        chart = BarChart(
            title=f"{noun} of {model.outcome_name} by {effect.feature}",
            labels=Column(effect.feature, (level.label for level in levels)),
            series=(
                Column("Alone", (level.observed for level in levels), value_type),
                Column("Others equal", (level.adjusted for level in levels), value_type),
            ),
        )
        charts.append(chart)
    pairs = [(effect, level) for effect in effects for level in effect.levels]
    fields = {
        "Alone": "observed",
        "Others equal": "adjusted",
        "Low": "adjusted_low",
        "High": "adjusted_high",
    }
    create_column = partial(Column, is_detail=True)  # The deck has the charts instead.
    level_table = ReportTable(
        columns=(
            create_column("Driver", (effect.feature for effect, _ in pairs)),
            create_column("Level", (level.label for _, level in pairs)),
            create_column("Rows", (level.row_count for _, level in pairs), ValueType.COUNT),
            *(
                create_column(title, [getattr(level, field) for _, level in pairs], value_type)
                for title, field in fields.items()
            ),
        ),
        note="Low and High are the 95% range with the other drivers equal.",
    )
    return [overview, Section(title="Levels", charts=tuple(charts), tables=(level_table,))]
