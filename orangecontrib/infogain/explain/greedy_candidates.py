"""Explain the candidate splits at a node of a greedy tree, recomputed from the node's rows."""

import math

import numpy as np

from ..core.ranking.scoring import argsort_descending
from ..core.runtime.parallel import ProgressCallback
from ..core.stats.significance import ALPHA
from ..core.tree.greedy.grouping import MAX_EXHAUSTIVE_VALUES
from ..core.tree.greedy.grower import GreedyGrower
from ..core.tree.greedy.split_selection import get_tie_tolerance
from ..core.tree.methods import CategoricalSplit, SplitScore, StoppingRule
from ..core.tree.statistics import RegressionStatistics
from ..core.tree.structure import LEAF, ManualSplit
from ..formatting.thresholds import format_threshold
from ..formatting.values import (
    format_count,
    format_list,
    format_p_value,
    format_score,
    format_weighted_count,
)
from .document import Block, Equation, Formula, Paragraph, TableBlock
from .impurity_steps import ImpuritySteps, format_fraction
from .node_context import NodeContext
from .pruning import explain_pessimistic_pruning, explain_significance_test
from .stop_reasons import describe_stop_reason
from .variance_steps import VarianceSteps

_BEST_SCORE_DESCRIPTIONS = {
    SplitScore.GAIN: "the greatest gain",
    SplitScore.GAIN_RATIO: "the best gain ratio among features of at least average gain",
    SplitScore.SIGNIFICANCE: "the gain least likely to be chance",
}


class GreedySplitExplainer:
    """Explainer of the candidate splits at one node of an ID3, C4.5 or CART tree.

    Attributes
    ----------
    best_column : int
        The column that the method would split on, or `LEAF`.
    status : int
        The `NodeStatus` that the method would assign.
    ranked_columns : ndarray of int
        Indices of the columns that have a valid split: eligible first, by descending score.
    gains, scores, thresholds : ndarray of shape (n_features,), dtype float64
        Gain, selection score and threshold of each column's best split. The gain and the
        threshold are NaN if the column has no valid split.
    p_values : ndarray of shape (n_features,) or None
        None unless the method stops on a significance test.
    can_split, is_eligible, is_tied_for_best : ndarray of shape (n_features,), dtype bool
        Whether each column has a valid split, may be selected, and has the best score within
        the tie tolerance.
    """

    def __init__(
        self, context: NodeContext, grower: GreedyGrower, progress: ProgressCallback
    ) -> None:
        self.node_context = context
        self.grower = grower
        self.method = context.method
        self._progress = progress
        evaluation = grower.evaluate_splits(context.dataset, progress)
        candidate_scores = evaluation.candidate_scores
        self.best_splits = evaluation.candidates
        self.best_column = evaluation.best_column
        self.status = evaluation.status
        self.gains = self.best_splits.gain
        self.scores = candidate_scores.score
        self.is_eligible = candidate_scores.is_eligible
        self.can_split = ~np.isnan(self.gains)
        self.mean_gain = candidate_scores.mean_gain.item()
        tests_significance = StoppingRule.NOT_SIGNIFICANT in self.method.stopping_rules
        self.p_values = candidate_scores.p_values if tests_significance else None
        statistics = context.tree.statistics
        if isinstance(statistics, RegressionStatistics):
            # The grower's gains are fractions of the node's variance.
            self.gains = self.gains * statistics.variance[context.node]
        self.is_tied_for_best = np.zeros_like(self.is_eligible)
        if self.best_column != LEAF:
            min_tied_score = self.scores[self.best_column] - get_tie_tolerance(self.method)
            self.is_tied_for_best = self.is_eligible & (self.scores >= min_tied_score)
        order = argsort_descending(np.nan_to_num(self.scores), ~self.is_eligible)
        self.ranked_columns = order[self.can_split[order]]
        self.thresholds = np.where(self.can_split, self.best_splits.threshold, np.nan)

    def get_best_split(self, column: int) -> ManualSplit:
        """Return the best split on `column`, which is the node's split if the method chose it."""
        context = self.node_context
        if column == context.split_column and not context.is_manual_split:
            # J48 lowers the selected threshold, so it can differ from `self.thresholds`.
            return context.current_split
        return ManualSplit(column=column, threshold=self.thresholds.item(column))

    def compute_gain(self, split: ManualSplit) -> float:
        """Return the gain of `split`, scaled by the non-missing fraction as `gains` is."""
        context = self.node_context
        stump, stump_root = context.build_stump(split)
        steps = context.compute_split_steps(stump, stump_root)
        if steps is None:
            return 0.0
        return steps.gain * steps.total_weight / context.dataset.total_weight

    # Text

    def _describe_best_column(self, column: int) -> str:
        description = _BEST_SCORE_DESCRIPTIONS[self.method.split_score]
        if self.node_context.is_regression:
            description = description.replace("gain", "reduction in variance")
        return f"{self.node_context.quote_column_name(column)}, which has {description}"

    def describe_split_reason(self) -> str:
        """Explain why the method selected the node's split."""
        context = self.node_context
        split_column = context.split_column
        if not self.is_tied_for_best[split_column]:
            name = context.quote_column_name(split_column)
            prefix = f"The split on {name} was chosen on other rows than these"
            if context.tree.missing_limit_reached and not self.method.pruning_steps:
                return f"{prefix}: some blanks had followed only the largest branch."
            return (
                f"{prefix}. Pruning then raised its branch in place of one that promised no better."
            )
        text = f"{self.method.name} splits on {self._describe_best_column(split_column)}."
        tied_names = [
            context.quote_column_name(int(column))
            for column in np.flatnonzero(self.is_tied_for_best)
            if column != split_column
        ]
        if tied_names:
            return f"{text} It ties with {format_list(tied_names)}; the earlier column wins."
        return text

    def grade_manual_split(self, is_quiz: bool = True) -> tuple[bool, str]:
        """Return whether the split ties with the method's, and a comparison that a quiz marks."""
        context = self.node_context
        method_name = self.method.name
        split_column = context.split_column
        if self.best_column == LEAF:
            stop_reason = describe_stop_reason(context, self.status)
            return False, f"{method_name} would have made a leaf. {stop_reason}"
        if not self.is_tied_for_best[split_column]:
            description = self._describe_best_column(self.best_column)
            subject = (
                f"Not {method_name}'s choice: it" if is_quiz else f"On these rows, {method_name}"
            )
            return False, f"{subject} would split on {description}."

        best_gain = self.compute_gain(self.get_best_split(split_column))
        tolerance = max(get_tie_tolerance(self.method), 1e-9 * best_gain)
        if self.compute_gain(context.current_split) < best_gain - tolerance:
            variable = context.attributes[split_column]
            alternative = "group its values otherwise"
            if variable.is_continuous:
                threshold = self.thresholds[split_column]
                alternative = (
                    f"cut it at {format_threshold(variable, threshold, short_format=True)}"
                )
            prefix = "The right feature, but " if is_quiz else ""
            return False, f"{prefix}{method_name} would {alternative}, which gains more."
        if split_column == self.best_column:
            return True, f"{'Right: that' if is_quiz else 'That'} is {method_name}'s choice too."
        best_name = context.quote_column_name(self.best_column)
        subject = "Right: it" if is_quiz else "It"
        return True, f"{subject} ties with {method_name}'s choice, {best_name}."

    # Tables and equations

    def build_candidate_table(self, columns: list[int]) -> TableBlock:
        """Build a table with the gain, and any gain ratio or p-value, of each of `columns`."""
        context = self.node_context
        header = ["feature", "reduction" if context.is_regression else "gain"]
        uses_gain_ratio = self.method.split_score is SplitScore.GAIN_RATIO
        if uses_gain_ratio or self.p_values is not None:
            header.append("gain ratio" if uses_gain_ratio else "p")
        rows = []
        for column in columns:
            variable = context.attributes[column]
            is_manual = column == context.split_column and context.is_manual_split
            split = context.current_split if is_manual else self.get_best_split(column)
            gain = self.compute_gain(split) if is_manual else self.gains[column]
            label = variable.name
            if variable.is_continuous:
                label += f" ≤ {format_threshold(variable, split.threshold, short_format=True)}"
            row = [label, context.format_gain(gain)]
            if is_manual and variable.is_continuous:
                # The gain ratio and the p-value apply to the best threshold, not the manual one.
                row += [""] * (len(header) - len(row))
            elif uses_gain_ratio:
                row.append(format_score(self.scores[column]))
            elif self.p_values is not None:
                row.append(format_p_value(self.p_values[column]))
            rows.append([*row, self._get_annotation(column)])
        return TableBlock(header=[*header, ""], rows=rows)

    def _get_annotation(self, column: int) -> str:
        """Return the text for the last cell of a column's row in the candidate table."""
        split_column = self.node_context.split_column
        if column == split_column:
            return "← by hand" if self.node_context.is_manual_split else "← chosen"
        if self.grower.is_excluded[column]:
            return "identifier" if self.node_context.dataset.is_identifier[column] else "left out"
        if self.is_tied_for_best[column]:
            is_split_tied = split_column != LEAF and self.is_tied_for_best[split_column]
            return "best" if column == self.best_column and not is_split_tied else "tie"
        if self.method.split_score is SplitScore.GAIN_RATIO and not self.is_eligible[column]:
            return "low gain"
        return ""

    def build_legend(self) -> list[str]:
        """Return the sentences shown under the candidate table."""
        notes = []
        if not math.isnan(self.mean_gain):
            notes.append(f"The average gain is {format_score(self.mean_gain)}.")
        if self.p_values is not None:
            notes.append(f"p is how often chance would do as well; a split needs {ALPHA} or less.")
        if names := self._get_partly_searched_names():
            notes.append(
                f"Only some groupings of {format_list(names)} were tried: there are more than "
                f"{MAX_EXHAUSTIVE_VALUES} values and more than two classes."
            )
        return notes

    def _get_partly_searched_names(self) -> list[str]:
        """Return the quoted names of the columns whose best grouping may have been missed."""
        context = self.node_context
        dataset = context.dataset
        is_binary = self.method.categorical_split is CategoricalSplit.BINARY
        if not is_binary or np.count_nonzero(dataset.class_totals) <= 2:
            return []
        has_many_values = dataset.features.n_values > MAX_EXHAUSTIVE_VALUES
        return [
            context.quote_column_name(column)
            for column in np.flatnonzero(has_many_values & self.can_split).tolist()
            if len(np.unique(dataset.get_non_missing_samples(column)[0])) > MAX_EXHAUSTIVE_VALUES
        ]

    def build_score_steps(
        self, column: int, split_steps: ImpuritySteps | VarianceSteps
    ) -> list[Block]:
        """Build the derivation of the score of the split on `column`.

        It starts with the gain on the non-missing rows. Where they apply, the scaling for missing
        values, C4.5's threshold penalty and the gain ratio follow.
        """
        context = self.node_context
        total_weight = context.dataset.total_weight
        non_missing_weight = split_steps.total_weight
        missing_weight = 0.0
        if non_missing_weight < total_weight * (1 - 1e-9):
            missing_weight = total_weight - non_missing_weight
        # A manual split, or one that pruning raised, need not be the column's best.
        may_differ_from_best = column == context.split_column and (
            context.is_manual_split or not self.is_tied_for_best[column]
        )
        is_best_split = bool(self.can_split[column] and not may_differ_from_best)
        shows_gain_ratio = self.method.split_score is SplitScore.GAIN_RATIO and is_best_split
        n_thresholds = 0
        if self.grower.split_config.j48_thresholds and is_best_split:
            n_thresholds = self.best_splits.n_thresholds[column]
        if is_best_split:
            gain = self.gains[column]
        else:
            gain = split_steps.gain * non_missing_weight / total_weight

        is_adjusted = bool(missing_weight or n_thresholds)
        gain_name = "Reduction" if context.is_regression else "Gain"
        blocks = split_steps.build_gain_steps(
            is_final_result=not (is_adjusted or shows_gain_ratio),
            gain_name=f"Raw {gain_name.lower()}" if is_adjusted else gain_name,
        )
        formula = context.format_gain(split_steps.gain)
        notes = []
        if missing_weight:
            formula = f"{format_fraction(non_missing_weight, total_weight)} × {formula}"
            notes.append("It counts only for the share of the rows that is known.")
        if n_thresholds:
            formula += f" − log₂({n_thresholds:.0f}) / {format_weighted_count(total_weight)}"
            notes.append(
                f"C4.5 charges for having tried {format_count(n_thresholds, 'threshold')}."
            )
        if is_adjusted:
            blocks += [
                Paragraph(" ".join(notes), is_note=True),
                Equation(
                    left_side=Formula(gain_name),
                    steps=[Formula(formula)],
                    result=context.format_gain(gain),
                    is_final_result=not shows_gain_ratio,
                ),
            ]
        if shows_gain_ratio and isinstance(split_steps, ImpuritySteps):
            feature_name = split_steps.feature_name
            split_entropy = self.best_splits.split_entropy[column]
            group_sizes = np.append(split_steps.group_sizes, missing_weight)
            ratio_formulas = [
                Formula("Gain / H({})", feature_name),
                Formula(f"{format_score(gain)} / {split_steps.format_impurity(split_entropy)}"),
            ]
            blocks += [
                split_steps.build_impurity_equation(
                    Formula("H({})", feature_name), group_sizes, split_entropy
                ),
                Equation(
                    left_side=Formula("Gain ratio"),
                    steps=ratio_formulas,
                    result=format_score(self.scores[column]),
                    is_final_result=True,
                ),
            ]
        return blocks

    def build_stopping_blocks(self, column: int | None) -> list[Block]:
        """Explain the significance test of `column` if there is one, or else the pruning."""
        if self.p_values is None or column is None or not self.can_split[column]:
            return explain_pessimistic_pruning(self.node_context, self._progress)
        n_features = int((self.can_split & ~self.grower.is_excluded).sum())
        return explain_significance_test(
            self.node_context, column, self.best_splits, max(n_features, 1)
        )
