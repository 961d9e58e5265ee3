"""The tables and equations of a split's variance reduction and a feature's share of variance."""

from collections.abc import Sequence

import numpy as np

from ..core.ranking.variance import VarianceShares
from ..core.stats.measures import flush_to_zero
from ..core.tree.statistics import RegressionStatistics
from ..formatting.values import (
    format_count,
    format_score,
    format_weighted_count,
    select_largest_indices,
)
from .document import Block, Equation, Formula, Paragraph, TableBlock
from .impurity_steps import MAX_GROUPS, format_fraction


def format_variance(value: float, precision_reference: float = 0.0) -> str:
    """Format `value` with about five significant digits, at any scale.

    A smaller nonzero `precision_reference` raises the precision to the decimals that it would get
    itself, by at most four digits.
    """
    if value and not 1e-4 <= abs(value) < 1e13:
        return f"{value:.4e}".replace("-", "−")
    magnitude = abs(value)
    if precision_reference:
        magnitude = min(magnitude, max(precision_reference, magnitude / 1e4))
    decimals = max(4 - int(np.floor(np.log10(magnitude or 1))), 0)
    text = f"{value:,.{decimals}f}".replace("-", "−")
    return text.rstrip("0").rstrip(".") if decimals else text


def _format_row(label: str, weight: float, mean: float, variance: float) -> list[str]:
    return [label, format_weighted_count(weight), format_variance(mean), format_variance(variance)]


class VarianceSteps:
    """Builder of the blocks that derive a variance reduction; the counterpart of `ImpuritySteps`.

    Parameters
    ----------
    statistics : RegressionStatistics
        Entry 0 describes all rows, and entry `i + 1` describes group `i`.
    group_names : sequence of str
        Label of each group.
    feature_name : str
        Name of the feature that defines the groups.
    """

    def __init__(
        self, statistics: RegressionStatistics, group_names: Sequence[str], feature_name: str
    ) -> None:
        self.feature_name = feature_name
        self.group_names = group_names
        self._means = statistics.mean
        self.total_weight = float(statistics.weight[0])
        self.group_sizes = statistics.weight[1:]
        variances = np.nan_to_num(statistics.variance)
        self.impurity_before = float(variances[0])
        self.impurities = variances[1:]
        self.impurity_after = float(self.group_sizes / self.total_weight @ self.impurities)
        self.gain = max(self.impurity_before - self.impurity_after, 0.0)
        self.visible_group_indices, self._hidden_group_indices = select_largest_indices(
            self.group_sizes, MAX_GROUPS
        )

    def build_table_block(self) -> TableBlock:
        """Build a table of the weight, mean and variance of each visible group and of all rows."""
        rows = [
            _format_row(
                label=self.group_names[index],
                weight=self.group_sizes[index],
                mean=self._means[index + 1],
                variance=self.impurities[index],
            )
            for index in self.visible_group_indices
        ]
        rows.append(
            _format_row("all rows", self.total_weight, self._means[0], self.impurity_before)
        )
        return TableBlock(
            header=[self.feature_name, "rows", "mean", "variance"],
            rows=rows,
            highlighted_rows=[len(rows) - 1],
        )

    def build_gain_steps(
        self, is_final_result: bool = True, gain_name: str = "Reduction"
    ) -> list[Block]:
        """Build the equations for the weighted mean of the group variances, then the reduction."""
        terms = []
        for index in self.visible_group_indices:
            fraction = format_fraction(self.group_sizes[index], self.total_weight)
            terms.append(f"{fraction} × {format_variance(self.impurities[index])}")
        if len(self._hidden_group_indices):
            terms.append("…")
        before_text = format_variance(self.impurity_before, precision_reference=self.gain)
        after_text = format_variance(self.impurity_after, precision_reference=self.gain)
        return [
            Paragraph("A variance is the mean squared distance from the mean.", is_note=True),
            Equation(
                left_side=Formula("Var(S | {})", self.feature_name),
                steps=[Formula(" + ".join(terms))],
                result=format_variance(self.impurity_after),
            ),
            Equation(
                left_side=Formula(gain_name),
                steps=[
                    Formula("Var(S) − Var(S | {})", self.feature_name),
                    Formula(f"{before_text} − {after_text}"),
                ],
                result=format_variance(self.gain),
                is_final_result=is_final_result,
            ),
        ]


def build_share_steps(
    shares: VarianceShares, column: int, group_names: Sequence[str], feature_name: str
) -> list[Block]:
    """Build the table of a column's group means, and the equations of its share of variance."""
    moments = shares.moments
    groups = slice(*moments.sums.offsets[column : column + 2])
    weights = shares.group_weights[groups]
    means = shares.group_means[groups].tolist()
    column_mean = float(shares.column_means[column])

    def format_squares(value: float) -> str:
        return format_variance(float(flush_to_zero(value)) * moments.scale * moments.scale)

    def format_gap(mean: float) -> str:
        return format_variance(float(flush_to_zero(mean - column_mean)) * moments.scale)

    def format_row(label: str, weight: float, mean: float) -> list[str]:
        mean_text = format_variance(moments.origin + moments.scale * mean)
        return [label, format_weighted_count(weight), mean_text, format_gap(mean)]

    visible_indices, hidden_indices = select_largest_indices(weights, MAX_GROUPS)
    rows = [format_row(group_names[i], weights[i], means[i]) for i in visible_indices]
    terms = [
        f"{format_weighted_count(weights[i])} × ({format_gap(means[i])})²" for i in visible_indices
    ]
    if len(hidden_indices):
        label = format_count(len(hidden_indices), "other")
        rows.append([label, format_weighted_count(weights[hidden_indices].sum()), "", ""])
        terms.append("…")
    rows.append(format_row("together", weights.sum(), column_mean))
    between_squares = float(shares.between_squares[column])
    note = (
        "A gap is a group's mean less the mean together. Between adds up rows × gap². "
        "Total adds up (value − mean)² over all rows."
    )
    unadjusted_text = f"{shares.unadjusted[column]:.5f}"
    size_text = format_weighted_count(shares.sample_size)
    group_count = shares.group_counts[column]
    if shares.is_testable[column]:
        adjustment_note = (
            f"More groups explain more by luck alone, so R² is adjusted for k = {group_count:,} "
            f"groups and n = {size_text} independent rows. Below 0, it counts as 0."
        )
        steps = [
            Formula("1 − (1 − R²) × (n − 1) / (n − k)"),
            Formula(
                f"1 − (1 − {unadjusted_text}) × ({size_text} − 1) / ({size_text} − {group_count:,})"
            ),
        ]
    else:
        adjustment_note = "With a single group, or as many groups as rows, nothing is explained."
        steps = []
    return [
        TableBlock(
            header=[feature_name, "rows", "mean", "gap"],
            rows=rows,
            highlighted_rows=[len(rows) - 1],
        ),
        Paragraph(note, is_note=True),
        Equation(
            left_side=Formula("Between"),
            steps=[Formula(" + ".join(terms))] if terms else [],
            result=format_squares(between_squares),
        ),
        Equation(
            left_side=Formula("R²"),
            steps=[
                Formula("Between / Total"),
                Formula(
                    f"{format_squares(between_squares)} / {format_squares(moments.total_squares)}"
                ),
            ],
            result=unadjusted_text,
        ),
        Paragraph(adjustment_note, is_note=True),
        Equation(
            left_side=Formula("Share"),
            steps=steps,
            result=format_score(shares.adjusted[column]),
            is_final_result=True,
        ),
    ]
