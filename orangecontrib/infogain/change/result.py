"""The result of a comparison."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.evaluation.drift import ColumnDrift
from ..core.stats.significance import ALPHA
from ..data.preparation import PreparedData
from .columns import OneSidedValues
from .comparison import Comparison
from .totals import TotalChange


@dataclass(frozen=True, eq=False, kw_only=True)
class ChangeSegment:
    """Some rows of both sides, and their part of the difference.

    Attributes
    ----------
    rule : str
        The conditions, joined by "and"; or "All other rows".
    conditions : tuple of str
        Empty for the rows that are in no other segment.
    rows_before, rows_after : float
        The number of rows, or of cases if the weights are counts.
    share_before, share_after : float
        The segment's fraction of each side.
    rate_before, rate_after : float
        The rate or the mean; NaN without rows.
    total_before, total_after : float
        The sum of the target or, for a rate, the number of cases. Both are weighted.
    mix_effect : float
        The change in share, times the segment's rate minus the overall rate. Both rates are
        averages of the two sides.
    rate_effect : float
        The average share, times the change in rate.
    short_rule : str
        `rule`, with long lists of values abbreviated.
    row_indices : ndarray of int
        The segment's rows in `ChangeResult.prepared.data`.
    """

    rule: str
    conditions: tuple[str, ...]
    rows_before: float
    rows_after: float
    share_before: float
    share_after: float
    rate_before: float
    rate_after: float
    total_before: float
    total_after: float
    mix_effect: float
    rate_effect: float
    short_rule: str = field(repr=False)
    row_indices: np.ndarray = field(repr=False)

    @property
    def contribution(self) -> float:
        return self.mix_effect + self.rate_effect


class MovedColumn(NamedTuple):
    """How far a column's distribution moved. `gain` is its information gain about the side."""

    name: str
    gain: float
    p_value: float
    column_index: int
    is_significant: bool


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ChangeResult:
    """The difference between two sides, and the segments that account for it.

    Attributes
    ----------
    prepared : PreparedData
        The rows of both sides or, of a large source, a sample of each.
    comparison : Comparison
    target_class : int or None
        The class whose rate is compared; None for a mean.
    most_changed_class : int or None
        A class whose rate differs far more, if `target_class` is the default.
    total : ChangeSegment
        All rows.
    totals : TotalChange or None
        The change in the target's sum; None unless the target is an additive amount.
    p_value : float
        The probability of so large a difference between two samples of one population.
    low, high : float
        The 95% range of `difference`.
    segments : list of ChangeSegment
        A partition of the rows, by descending absolute contribution, except that "All other rows"
        is never first. Empty if no segment stands out.
    is_reversal : bool
        Whether every segment moved in the opposite direction to the total.
    drift : ColumnDrift
    is_compared : ndarray of bool of shape (n_features,)
        The features that are neither identifiers nor set aside.
    restating_names, outcome_names : list of str
        The features that restate the side, and those that restate the target.
    one_sided_values : list of OneSidedValues
    scale : float
        The standard deviation of the target, which sets the precision of displayed means.
    is_sample : bool
        Whether the figures count rows that `prepared` lacks.
    """

    prepared: PreparedData
    comparison: Comparison
    target_class: int | None
    most_changed_class: int | None
    total: ChangeSegment
    totals: TotalChange | None
    p_value: float
    low: float
    high: float
    segments: list[ChangeSegment]
    is_reversal: bool
    drift: ColumnDrift
    is_compared: np.ndarray
    restating_names: list[str]
    outcome_names: list[str]
    one_sided_values: list[OneSidedValues]
    scale: float
    is_sample: bool

    @property
    def before(self) -> float:
        """The rate or mean of the first side."""
        return self.total.rate_before

    @property
    def after(self) -> float:
        """The rate or mean of the second side."""
        return self.total.rate_after

    @property
    def difference(self) -> float:
        return self.total.rate_effect

    @property
    def is_significant(self) -> bool:
        return self.p_value <= ALPHA

    @property
    def is_rate(self) -> bool:
        return self.target_class is not None

    @property
    def has_case_counts(self) -> bool:
        """Whether the segments' totals are numbers of rows in the target class."""
        return self.is_rate and not self.prepared.dataset.has_importance_weights

    @property
    def displayed_segments(self) -> list[ChangeSegment]:
        """`segments` with the remaining rows last or, without any, `total`."""
        return sorted(self.segments, key=lambda item: not item.conditions) or [self.total]

    @cached_property
    def columns(self) -> list[MovedColumn]:
        """The compared features by descending gain, with those that could be chance last."""
        drift = self.drift
        gains = drift.measures.info_gain
        is_significant = drift.is_significant
        columns = [
            MovedColumn(
                name=self.prepared.attributes[index].name,
                gain=float(gains[index]),
                p_value=float(drift.p_values[index]),
                column_index=index,
                is_significant=bool(is_significant[index]),
            )
            for index in np.flatnonzero(self.is_compared).tolist()
        ]
        return sorted(columns, key=lambda column: (not column.is_significant, -column.gain))
