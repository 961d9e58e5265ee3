"""The effects of an additive model's drivers, with their labels."""

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np
from Orange.data import Variable

from ..core.drivers.model import StepFunction
from ..core.drivers.summary import DriverSummary
from ..core.stats.confidence_intervals import compute_min_group_size
from ..formatting.ordinal import find_label_ranks
from ..formatting.thresholds import format_range_labels
from ..formatting.values import format_list

#: A driver's values: whole numbers from 0 up, other whole numbers, or anything else.
type NumberKind = Literal["count", "integer", "real"]

BLANK_LABEL = "blank"
#: A finding quotes only levels that have this fraction of the rows,
_MIN_QUOTED_FRACTION = 0.02
#: or this fraction of the variance of the driver's effects.
_MIN_QUOTED_VARIANCE_FRACTION = 0.25
_MAX_NAMED_RARE_VALUES = 2


class Level(NamedTuple):
    """One range or category of a driver.

    Attributes
    ----------
    label : str
    row_count : float
    effect : float
        What the level adds to a row's score, against the driver's average: log-odds, or the
        target's own units.
    low, high : float
        The 95% range of `effect`.
    observed : float
        The level's rate or mean alone, as in a pivot table.
    observed_low, observed_high : float
    adjusted : float
        The rate or mean with the others equal: the average prediction if every row were in this
        level, and otherwise unchanged.
    adjusted_low, adjusted_high : float
    """

    label: str
    row_count: float
    effect: float
    low: float
    high: float
    observed: float
    observed_low: float
    observed_high: float
    adjusted: float
    adjusted_low: float
    adjusted_high: float


class DriverEffect(NamedTuple):
    """One driver, as `DriverModel.get_effects` returns it.

    Attributes
    ----------
    feature : str
        The column's name.
    gain : float
        Its information gain given all other drivers, in bits.
    levels : list of Level
        Ranges and ordered answers are in their order, other categories by descending effect.
    """

    feature: str
    gain: float
    levels: list[Level]

    def find_extreme_levels(self) -> tuple[Level, Level]:
        """Return the levels of the lowest and the highest effect, among those large enough."""
        total = sum(level.row_count for level in self.levels)
        mean = sum(level.observed * level.row_count for level in self.levels) / total
        # `hypot` does not overflow, as a sum of squares would.
        norm = math.hypot(*((item.adjusted - mean) * item.row_count**0.5 for item in self.levels))

        def is_sizeable(level: Level) -> bool:
            deviation = abs(level.adjusted - mean) * level.row_count**0.5
            return level.row_count >= compute_min_group_size(total) and (
                level.row_count >= _MIN_QUOTED_FRACTION * total
                or deviation > _MIN_QUOTED_VARIANCE_FRACTION**0.5 * norm
            )

        def is_quotable(level: Level) -> bool:
            # Columns are often blank together, and their blanks' effects then offset each other.
            # So a blank is quoted only if at least half of its difference also shows alone.
            difference = level.adjusted - mean
            shows_alone = not difference or (level.observed - mean) / difference >= 0.5
            return is_sizeable(level) and (shows_alone or level.label != BLANK_LABEL)

        levels = [*filter(is_quotable, self.levels)]
        ordered = sorted(levels if len(levels) > 1 else self.levels, key=lambda level: level.effect)
        # Many small levels may lie together on one side of all the sizeable ones.
        low, high = _find_decile_levels(self.levels)
        is_understated = 2 * (ordered[-1].effect - ordered[0].effect) < high.effect - low.effect
        if is_understated and BLANK_LABEL not in (low.label, high.label):
            ordered = sorted([*ordered, low, high], key=lambda level: level.effect)
        return ordered[0], ordered[-1]

    @property
    def spread(self) -> float:
        """The difference in rate or mean between the extreme levels, with the others equal."""
        lowest, highest = self.find_extreme_levels()
        return highest.adjusted - lowest.adjusted


def find_number_kind(values: np.ndarray) -> NumberKind:
    """Return the kind of `values`, which may include NaN."""
    if (np.floor(values) < values).any():
        return "real"
    return "integer" if (values < 0).any() else "count"


def build_level_labels(variable: Variable, function: StepFunction, kind: NumberKind) -> list[str]:
    """Return the label of each level of `function`, and last that of a value without a level."""
    names: Sequence[str] = getattr(variable, "values", ())
    if not variable.is_discrete:
        names = format_range_labels(variable, function.cut_points.tolist(), kind != "real")
        if kind == "count" and names[0] == "up to 0":
            names = ["0", *names[1:]]
        names = names if len(names) > 1 else ["not blank"]
    members: list[list[str]] = [[] for _ in range(len(function.effects) + 1)]
    for name, level in zip([*names, BLANK_LABEL], function.levels.tolist(), strict=True):
        members[level].append(name)
    labels = [
        format_list(group, conjunction="or")
        if len(group) <= _MAX_NAMED_RARE_VALUES
        else f"one of {len(group):,} rare values"
        for group in members[:-1]
    ]
    return [*labels, "blank or unseen"]


def build_effect(
    variable: Variable, function: StepFunction, summary: DriverSummary, labels: Sequence[str]
) -> DriverEffect:
    """Combine a driver's function and figures."""
    columns = (
        summary.observed.weight,
        function.effects,
        summary.low,
        summary.high,
        *summary.observed[1:],
        *summary.adjusted[1:],
    )
    rows = np.column_stack(columns).tolist()
    levels = [Level(label, *row) for label, row in zip(labels, rows, strict=False)]
    if variable.is_discrete:
        ranks = find_label_ranks(variable.values)
        rank_by_label = dict(zip(variable.values, ranks or (), strict=False))
        levels.sort(key=lambda level: (rank_by_label.get(level.label, np.inf), -level.effect))
    return DriverEffect(feature=variable.name, gain=summary.gain, levels=levels)


def _find_decile_levels(levels: list[Level]) -> tuple[Level, Level]:
    """Return the largest level in the lowest tenth of the rows by effect, and in the highest."""
    ordered = sorted(levels, key=lambda level: level.effect)
    cumulative_counts = np.cumsum([level.row_count for level in ordered])
    low, high = np.searchsorted(cumulative_counts, cumulative_counts[-1] * np.array([0.1, 0.9]))
    get_row_count = attrgetter("row_count")
    return max(ordered[: low + 1], key=get_row_count), max(ordered[high:], key=get_row_count)
