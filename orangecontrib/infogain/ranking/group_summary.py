"""Text summaries of the groups of each column with the highest and lowest target rate or mean."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.binning.bins import Bins
from ..core.ranking.group_extremes import GroupExtremes
from ..core.tree.statistics import RegressionStatistics
from ..data.binned_variables import get_bin_labels
from ..formatting.thresholds import (
    find_integer_range,
    format_range_labels,
    format_round_range_labels,
)
from ..formatting.values import (
    MISSING_LABEL,
    format_class,
    format_count,
    format_percent,
    format_percent_pair,
    format_rate_or_mean,
    format_score,
    quote_name,
)
from .scores import Ranking


class _QuotedGroup(NamedTuple):
    """The label of a group, and its rate or mean."""

    label: str
    value: float


class GroupSummary:
    """Describes the groups (categories or bins) of ranked columns by their target rate or mean.

    Parameters
    ----------
    ranking : Ranking
    target_class : int or None
        The index of the class whose rate is reported. None for no particular class, and for a
        numeric target.
    is_ascending : bool, default=False
        Whether the group with the lowest mean stands out, instead of that with the highest.
    """

    def __init__(
        self, ranking: Ranking, target_class: int | None, is_ascending: bool = False
    ) -> None:
        self.ranking = ranking
        self.target_class = target_class
        self.is_ascending = is_ascending
        self.prepared = ranking.prepared
        self.group_extremes: GroupExtremes | None = ranking.compute_group_extremes(target_class)
        self.is_regression = self.prepared.target_values is not None
        self._target = self.prepared.target if self.is_regression else self.prepared.class_var
        self._range_labels: dict[tuple[int, tuple[float, ...]], list[str]] = {}

    @cached_property
    def _target_std(self) -> float:
        """The standard deviation of a numeric target's finite values; 0 for classes."""
        dataset = self.prepared.dataset
        y = self.prepared.target_values
        if y is None:
            return 0.0
        row_indices = dataset.row_indices[np.isfinite(y[dataset.row_indices])]
        statistics = RegressionStatistics.from_groups(
            y[row_indices], dataset.weights[row_indices], np.array([0, len(row_indices)])
        )
        return float(np.sqrt(statistics.variance[0]))

    def format_value(self, value: float) -> str:
        """Format `value` as a class rate, or as a mean of the numeric target."""
        return format_rate_or_mean(self._target, value, self._target_std)

    @property
    def target_description(self) -> str:
        """The target's name, with the target class if there is one: "Churn = Yes"."""
        if self.target_class is None:
            return str(self.prepared.target.name)
        return format_class(self._target, self.target_class)

    def get_leading_indices(self, extremes: GroupExtremes) -> np.ndarray:
        """Return the group of each column that is most like what is looked for, or -1."""
        return extremes.lowest_indices if self.is_ascending else extremes.highest_indices

    def get_group_labels(self, column: int, bins: Bins | None = None) -> list[str]:
        """Return the group labels of `column`, with the label of missing values last.

        `bins` defaults to the ranking's merged bins.
        """
        variable = self.prepared.attributes[column]
        bins = bins or self.ranking.merged_bins.bins
        if variable.is_discrete or bins.is_binarized:
            return [*get_bin_labels(variable, bins, column), MISSING_LABEL]
        cut_points = tuple(bins.get_cut_points(column).tolist())
        if (column, cut_points) not in self._range_labels:
            self._range_labels[column, cut_points] = self._format_range_labels(column, cut_points)
        return [*self._range_labels[column, cut_points], MISSING_LABEL]

    def _format_range_labels(self, column: int, cut_points: tuple[float, ...]) -> list[str]:
        variable = self.prepared.attributes[column]
        dataset = self.prepared.dataset
        values = dataset.features.get_column(column)
        # Rounding could move rows outside a sample, or depart from a small table's arithmetic.
        if self.ranking.has_sampled_bins or dataset.is_small_dataset:
            has_integer_values = find_integer_range(variable, values) is not None
            return format_range_labels(variable, cut_points, has_integer_values)
        return format_round_range_labels(variable, cut_points, values)

    def _describe_extreme_group(
        self, extremes: GroupExtremes | None, column: int, is_highest: bool
    ) -> _QuotedGroup | None:
        """Describe the highest or lowest group of `column`; None if it has no such group."""
        if extremes is None:
            return None
        group_index = (extremes.highest_indices if is_highest else extremes.lowest_indices)[column]
        if group_index < 0:
            return None
        label = self.get_group_labels(column)[group_index - extremes.offsets[column]]
        is_single_number = self.prepared.attributes[column].is_continuous and " " not in label
        if is_single_number and label != MISSING_LABEL:
            label = f"at {label}"
        if label == MISSING_LABEL:  # A sentence adds brackets of its own.
            label = label.strip("()")
        return _QuotedGroup(label=label, value=float(extremes.group_means[group_index]))

    def format_leading_group(self, column: int) -> str:
        """Return "label: value" for the leading group; "" if no large enough group stands out."""
        group = self._describe_extreme_group(self.group_extremes, column, not self.is_ascending)
        return "" if group is None else f"{group.label}: {self.format_value(group.value)}"

    def format_group_range(self, column: int) -> str:
        """Return a text such as "from 3% (Two year) to 43% (Month-to-month)"."""
        return self._format_range(self.group_extremes, column)

    def format_capped_range(self, column: int) -> str:
        """Return `format_group_range` with the target's outliers capped; "" if there are none."""
        return self._format_range(self.ranking.capped_extremes, column)

    def _format_range(self, extremes: GroupExtremes | None, column: int) -> str:
        lowest = self._describe_extreme_group(extremes, column, is_highest=False)
        highest = self._describe_extreme_group(extremes, column, is_highest=True)
        leading = lowest if self.is_ascending else highest
        if leading is None:
            return ""
        if lowest is None or highest is None:
            return f"{self.format_value(leading.value)} ({leading.label})"
        if self.is_regression:
            low_text, high_text = map(self.format_value, (lowest.value, highest.value))
        else:
            low_text, high_text = format_percent_pair(lowest.value, highest.value)
        return f"from {low_text} ({lowest.label}) to {high_text} ({highest.label})"

    @property
    def overall_summary(self) -> str:
        """One sentence with the target's overall rate, mean or entropy."""
        rows_text = format_count(self.ranking.n_cases, "row")
        name = quote_name(self.prepared.target.name)
        if self.group_extremes is None:
            entropy_text = format_score(self.ranking.target_entropy)
            return f"{name} has {entropy_text} bits of entropy in {rows_text}."
        overall_mean = self.group_extremes.overall_mean
        if self.is_regression:
            return f"{name} averages {self.format_value(overall_mean)} in {rows_text}."
        return f"{format_percent(overall_mean)} of {rows_text} are {self.target_description}."
