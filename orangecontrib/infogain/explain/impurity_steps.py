"""The chart, table and equations of a contingency table, shared by all explanations."""

from collections.abc import Sequence

import numpy as np
from Orange.data import DiscreteVariable

from ..core.data.dataset import Dataset
from ..core.stats.criteria import CRITERIA, ENTROPY, ERROR, GINI
from ..core.stats.measures import (
    compute_contingency_measures,
    compute_expected_counts,
    compute_row_impurities,
)
from ..formatting.values import (
    format_count,
    format_score,
    format_weighted_count,
    get_decimal_places,
    select_largest_indices,
)
from .document import Block, ClassDistributionChart, Equation, Formula, Paragraph, TableBlock

#: The numbers of groups and classes shown. The smallest are merged to stay within these limits.
MAX_GROUPS = 11
MAX_CLASSES = 5
_MAX_CHART_CLASSES = 12
_MAX_CELL_TERMS = 6
_IMPURITY_SYMBOLS = {ENTROPY: "H", GINI: "Gini", ERROR: "Error"}
IMPURITY_NAMES = {ENTROPY: "entropy", GINI: "Gini index", ERROR: "error"}


def format_fraction(numerator: float, denominator: float) -> str:
    """Format a ratio of two weighted counts, such as "9/14"."""
    return f"{format_weighted_count(numerator)}/{format_weighted_count(denominator)}"


class ImpuritySteps:
    """Builder of the blocks that derive a score from a contingency table.

    The values shown are computed by the core, so they match the ranking and the tree.

    Parameters
    ----------
    contingency_table : ndarray of shape (n_groups, n_classes)
        Weighted class counts of each group.
    group_names, class_names : sequence of str
        Labels of the table's rows and columns.
    feature_name : str
        Name of the feature that defines the groups.
    criterion : int
        `ENTROPY`, `GINI` or `ERROR`.
    """

    def __init__(
        self,
        contingency_table: np.ndarray,
        group_names: Sequence[str],
        class_names: Sequence[str],
        feature_name: str,
        criterion: int = ENTROPY,
    ) -> None:
        self.contingency_table = contingency_table
        self.group_names = group_names
        self.class_names = class_names
        self.feature_name = feature_name
        self.criterion = criterion
        self.symbol = _IMPURITY_SYMBOLS[criterion]
        self.measures = compute_contingency_measures(contingency_table, impurity_type=criterion)
        self.total_weight = self.measures.total_weight.item()
        self.gain = self.measures.impurity_gain.item()
        self.impurity_before = self.measures.impurity_before.item()
        self.impurity_after = self.measures.impurity_after.item()
        self.group_sizes = contingency_table.sum(axis=1)
        self.class_totals = contingency_table.sum(axis=0)
        self.impurities = compute_row_impurities(contingency_table, criterion)
        self.visible_group_indices, self.hidden_group_indices = select_largest_indices(
            self.group_sizes, MAX_GROUPS
        )
        self.visible_class_indices, self.hidden_class_indices = select_largest_indices(
            self.class_totals, MAX_CLASSES
        )
        # A small gain needs more decimals in the impurities that are subtracted to give it.
        self.decimals = min(get_decimal_places(self.gain), 9)

    def format_impurity(self, value: float) -> str:
        """Format `value` with as many decimals as the gain needs."""
        return f"{value:.{self.decimals}f}"

    def merge_hidden_counts(
        self, table: np.ndarray, max_classes: int
    ) -> tuple[list[str], list[str], np.ndarray]:
        """Merge the hidden groups of `table` into one row, and its hidden classes into one column.

        Parameters
        ----------
        table : ndarray of shape (n_groups, n_classes)
            The contingency table, or other counts with the same layout.
        max_classes : int
            Maximum number of columns in the result, including the merged one.

        Returns
        -------
        group_names, class_names : list of str
        counts : ndarray of shape (len(group_names), len(class_names))
        """
        group_names = [self.group_names[index] for index in self.visible_group_indices]
        visible_classes, hidden_classes = select_largest_indices(self.class_totals, max_classes)
        class_names = [self.class_names[index] for index in visible_classes]
        counts = table[self.visible_group_indices]
        if len(self.hidden_group_indices):
            group_names.append(f"{len(self.hidden_group_indices):,} others")
            counts = np.vstack([counts, table[self.hidden_group_indices].sum(axis=0)])
        columns = [counts[:, visible_classes]]
        if len(hidden_classes):
            class_names.append(f"{len(hidden_classes):,} others")
            columns.append(counts[:, hidden_classes].sum(axis=1, keepdims=True))
        return group_names, class_names, np.hstack(columns)

    def _compute_hidden_impurity(self) -> float:
        """Return the weighted mean impurity of the hidden groups."""
        indices = self.hidden_group_indices
        return float(np.average(self.impurities[indices], weights=self.group_sizes[indices]))

    def build_chart(self, class_var: DiscreteVariable) -> ClassDistributionChart:
        """Build the chart of the class distribution of all rows and of each group."""
        group_names, class_names, counts = self.merge_hidden_counts(
            self.contingency_table, _MAX_CHART_CLASSES
        )
        impurities = [self.impurity_before, *self.impurities[self.visible_group_indices]]
        captions = [f"{self.symbol} = {impurity:.3f}" for impurity in impurities]
        if len(self.hidden_group_indices):
            captions.append(f"mean {self._compute_hidden_impurity():.3f}")
        class_indices, _ = select_largest_indices(self.class_totals, _MAX_CHART_CLASSES)
        return ClassDistributionChart(
            bar_labels=["all rows", *group_names],
            counts=np.vstack([counts.sum(axis=0), counts]),
            captions=captions,
            class_names=class_names,
            class_var=class_var,
            class_indices=class_indices,
        )

    def build_table_block(
        self, table: np.ndarray | None = None, include_totals: bool = True
    ) -> TableBlock:
        """Build a block that shows `table`, by default the contingency table."""
        if table is None:
            table = self.contingency_table
        group_names, class_names, counts = self.merge_hidden_counts(table, MAX_CLASSES)
        if include_totals:
            group_names.append("all rows")
            class_names.append("total")
            counts = np.vstack([counts, counts.sum(axis=0)])
            counts = np.hstack([counts, counts.sum(axis=1, keepdims=True)])
        rows = [
            [name, *map(format_weighted_count, group_counts)]
            for name, group_counts in zip(group_names, counts, strict=True)
        ]
        return TableBlock(
            header=[self.feature_name, *class_names],
            rows=rows,
            highlighted_rows=[len(rows) - 1] if include_totals else [],
        )

    def build_impurity_equation(
        self, left_side: Formula, counts: np.ndarray, impurity: float
    ) -> Equation:
        """Build the equation that derives `impurity` from the 1-D array `counts`."""
        if self.criterion == ERROR:
            formula = format_fraction(counts.max(), counts.sum())
        else:
            visible_indices, hidden_indices = select_largest_indices(counts, MAX_CLASSES)
            fractions = [format_fraction(counts[index], counts.sum()) for index in visible_indices]
            if self.criterion == GINI:
                terms = [f"({fraction})²" for fraction in fractions]
            else:
                terms = [f"{fraction} × log₂({fraction})" for fraction in fractions]
            if len(hidden_indices):
                terms.append("…")
            formula = " − ".join(terms)
        formula = f"−{formula}" if self.criterion == ENTROPY else f"1 − {formula}"
        return Equation(
            left_side=left_side, steps=[Formula(formula)], result=self.format_impurity(impurity)
        )

    def format_weighted_mean(self) -> str:
        """Format the weighted mean of the group impurities as a sum of products."""
        terms = []
        for index in self.visible_group_indices:
            fraction = format_fraction(float(self.group_sizes[index]), self.total_weight)
            terms.append(f"{fraction} × {self.format_impurity(self.impurities[index])}")
        if len(self.hidden_group_indices):
            hidden_weight = self.group_sizes[self.hidden_group_indices].sum()
            fraction = format_fraction(hidden_weight, self.total_weight)
            terms.append(f"{fraction} × {self.format_impurity(self._compute_hidden_impurity())}")
        return " + ".join(terms)

    def build_gain_steps(
        self, is_final_result: bool = True, gain_name: str = "Gain"
    ) -> list[Block]:
        """Build the equations for the impurity of all rows and of each group, then the gain."""
        symbol = self.symbol
        blocks: list[Block] = [
            self.build_impurity_equation(
                Formula(f"{symbol}(S)"), self.class_totals, self.impurity_before
            )
        ]
        for index in self.visible_group_indices:
            left_side = Formula(f"{symbol}({{}})", self.group_names[index])
            counts = self.contingency_table[index]
            blocks.append(self.build_impurity_equation(left_side, counts, self.impurities[index]))
        if len(self.hidden_group_indices):
            hidden_groups = format_count(len(self.hidden_group_indices), "smaller group")
            mean = self.format_impurity(self._compute_hidden_impurity())
            text = f"The {hidden_groups} have a mean {IMPURITY_NAMES[self.criterion]} of {mean}."
            blocks.append(Paragraph(text, is_note=True))

        rounded_before = round(self.impurity_before, self.decimals)
        rounded_after = round(self.impurity_after, self.decimals)
        rounded_gain = round(self.gain, self.decimals)
        if round(rounded_before - rounded_after - rounded_gain, self.decimals):
            rounding_note = Paragraph("Figures are shown rounded, but used in full.", is_note=True)
            blocks.insert(0, rounding_note)

        weighted_mean = self.format_weighted_mean()
        conditional_impurity = Formula(f"{symbol}(S | {{}})", self.feature_name)
        gain_formulas = [
            Formula(f"{symbol}(S) − {conditional_impurity.template}", self.feature_name),
            Formula(f"{self.format_impurity(self.impurity_before)} − ({weighted_mean})"),
        ]
        return [
            *blocks,
            Equation(
                left_side=conditional_impurity,
                steps=[Formula(weighted_mean)],
                result=self.format_impurity(self.impurity_after),
            ),
            Equation(
                left_side=Formula(gain_name),
                steps=gain_formulas,
                result=format_score(self.gain),
                is_final_result=is_final_result,
            ),
        ]

    def build_measure_steps(self, measure: str) -> list[Block]:
        """Build the derivation of the score under `measure`, such as "gain_ratio"."""
        score_text = format_score(self.measures.get_measure(measure).item())
        if measure in ("info_gain", *CRITERIA):
            return self.build_gain_steps()
        if measure == "chi_squared":
            return self._build_chi_squared_steps(score_text)

        split_entropy = self.measures.split_entropy.item()
        blocks = self.build_gain_steps(is_final_result=False)
        blocks.append(
            self.build_impurity_equation(
                Formula("H({})", self.feature_name), self.group_sizes, split_entropy
            )
        )
        gain_text = format_score(self.gain)
        split_entropy_text = self.format_impurity(split_entropy)
        if measure == "gain_ratio":
            measure_name = "Gain ratio"
            formulas = [
                Formula("Gain / H({})", self.feature_name),
                Formula(f"{gain_text} / {split_entropy_text}"),
            ]
            is_defined = split_entropy > 0
        else:
            measure_name = "SU"
            class_entropy_text = self.format_impurity(self.impurity_before)
            formulas = [
                Formula("2 × Gain / (H(S) + H({}))", self.feature_name),
                Formula(f"2 × {gain_text} / ({class_entropy_text} + {split_entropy_text})"),
            ]
            is_defined = split_entropy + self.impurity_before > 0
        if not is_defined:
            formulas = []
            text = "There is nothing to divide by, so it is taken as 0."
            blocks.append(Paragraph(text, is_note=True))
        score_equation = Equation(
            left_side=Formula(measure_name), steps=formulas, result=score_text, is_final_result=True
        )
        return [*blocks, score_equation]

    def format_cell_terms(self, template: str, skip_empty: bool = False) -> str:
        """Format the leading terms of a sum over the cells of the contingency table.

        `template` is the text of one term, with the fields `{count}` and `{expected}` for the
        observed and the expected count. `skip_empty` omits the cells whose count is 0.
        """
        expected_counts = compute_expected_counts(self.contingency_table)
        cell_indices = [
            (group_index, class_index)
            for group_index in self.visible_group_indices
            for class_index in self.visible_class_indices
        ]
        if skip_empty:
            cell_indices = [index for index in cell_indices if self.contingency_table[index] > 0]
        terms = [
            template.format(
                count=format_weighted_count(self.contingency_table.item(index)),
                expected=format_weighted_count(expected_counts.item(index)),
            )
            for index in cell_indices[:_MAX_CELL_TERMS]
        ]
        has_hidden_cells = len(self.hidden_group_indices) or len(self.hidden_class_indices)
        if len(cell_indices) > _MAX_CELL_TERMS or has_hidden_cells:
            terms.append("…")
        return " + ".join(terms)

    def _build_chi_squared_steps(self, score_text: str) -> list[Block]:
        formulas = [
            Formula("Σ (count − expected)² / expected"),
            Formula(self.format_cell_terms("({count} − {expected})² / {expected}")),
        ]
        expected_counts = compute_expected_counts(self.contingency_table)
        return [
            Paragraph(
                "Were the two unrelated, a cell would expect row total × column total / all rows:"
            ),
            self.build_table_block(expected_counts, include_totals=False),
            Equation(
                left_side=Formula("χ²"), steps=formulas, result=score_text, is_final_result=True
            ),
        ]


def build_weight_notes(dataset: Dataset, has_fractional_rows: bool = False) -> list[Block]:
    """Build a note on why the counts differ from the row count; empty for unweighted data.

    `has_fractional_rows` is true at a tree node that received a fraction of some rows' weight,
    because those rows have a missing value at an ancestor's split.
    """
    if not dataset.is_weighted:
        return []
    if has_fractional_rows:
        reason = "Rows that were blank higher up count in part"
    elif dataset.weights_are_counts:
        reason = "Counts add up weights"
    else:
        reason = "Counts add up weights, scaled to the evidence that they hold"
    row_count = format_count(len(dataset.row_indices), "row")
    total_weight = format_weighted_count(dataset.total_weight)
    return [Paragraph(f"{reason}: {row_count} come to {total_weight} in all.", is_note=True)]
