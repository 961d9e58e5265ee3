"""Explain the candidate splits at a node of a Compact tree by their gain and cost in bits."""

import numpy as np

from ..core.runtime.parallel import ProgressCallback
from ..core.tree.compact.description_length import SplitCost
from ..core.tree.compact.grower import CompactGrower
from ..core.tree.structure import LEAF, ManualSplit, NodeStatus
from ..formatting.thresholds import format_threshold
from ..formatting.values import format_count, format_list, format_score, format_weighted_count
from .document import Block, Equation, Formula, Heading, Paragraph, TableBlock
from .impurity_steps import ImpuritySteps
from .node_context import NodeContext
from .stop_reasons import describe_stop_reason
from .variance_steps import VarianceSteps

_TOLERANCE_BITS = 1e-6


def _format_bits(value: float) -> str:
    return f"{value + 0.0:,.1f}".replace("-0.0", "0.0").replace("-", "−")


class CompactSplitExplainer:
    """Explainer of the candidate splits at one node of a Compact tree.

    Attributes
    ----------
    ranked_columns : ndarray of int
        Indices of the columns that have a valid split, by descending net gain.
    thresholds : ndarray of shape (n_features,), dtype float64
        Best threshold of each column, or NaN if it has none.
    can_split : ndarray of shape (n_features,), dtype bool
        Whether each column has a valid split.
    """

    def __init__(
        self, context: NodeContext, grower: CompactGrower, progress: ProgressCallback
    ) -> None:
        self.node_context = context
        self.grower = grower
        self._progress = progress
        self._depth = int(context.tree.depth[context.node])
        self._best_splits = {
            split.decoded_split.column: split
            for split in grower.find_best_splits(context.dataset, self._depth)
        }
        n_features = len(context.attributes)
        self.ranked_columns = np.array(list(self._best_splits), int)
        self.thresholds = np.full(n_features, np.nan)
        self.thresholds[self.ranked_columns] = [
            split.decoded_split.threshold for split in self._best_splits.values()
        ]
        self.can_split = np.isin(np.arange(n_features), self.ranked_columns)
        self._description_length = grower.compute_description_length(context.tree)

    def get_best_split(self, column: int) -> ManualSplit:
        """Return the best split on `column`, which is the node's split if Compact selected it."""
        if column == self.node_context.split_column and not self.node_context.is_manual_split:
            return self.node_context.current_split
        decoded_split = self._best_splits[column].decoded_split
        return ManualSplit(
            column=column,
            threshold=decoded_split.threshold,
            categories=tuple(decoded_split.categories.tolist()),
        )

    def _get_gain_and_cost(self, column: int) -> tuple[float, SplitCost]:
        """Return the gain and cost of the node's split on `column`, or else of its best split."""
        if column != self.node_context.split_column:
            best_split = self._best_splits[column]
            return best_split.gain_bits, best_split.cost
        node = self.node_context.node
        costs = self._description_length.cost
        cost = SplitCost(
            column_bits=costs.column_bits[node],
            condition_bits=costs.condition_bits[node],
            leaf_bits=costs.leaf_bits[node],
            null_penalty=costs.null_penalty[node],
        )
        return self._description_length.gain_bits[node], cost

    # Text

    def describe_split_reason(self) -> str:
        """Explain why Compact selected the node's split."""
        context = self.node_context
        node = context.node
        lengths = self._description_length
        prefix = f"Compact asks about {context.quote_column_name(context.split_column)}"
        gain, cost = self._get_gain_and_cost(context.split_column)
        if lengths.subtree_gain_bits[node] < lengths.subtree_cost_bits[node]:
            if context.tree_params.leaves:
                return f"{prefix} only to reach the number of leaves. It may be chance."
            return f"{prefix} for the sake of questions further down, which are not shown."

        max_gain_column = max(
            self._best_splits,
            key=lambda column: self._best_splits[column].gain_bits,
            default=context.split_column,
        )
        max_gain, max_gain_cost = self._get_gain_and_cost(max_gain_column)
        if max_gain <= gain + _TOLERANCE_BITS:
            return f"{prefix}, which tells the most here."
        other_name = context.quote_column_name(max_gain_column)
        if max_gain - max_gain_cost.total <= gain - cost.total + _TOLERANCE_BITS:
            return f"{prefix}. {other_name} tells more, but takes more to state."
        descendant_names = self._get_descendant_feature_names()
        if not descendant_names:
            return f"{prefix}. {other_name} tells more, but this suits a tree of this size better."
        return (
            f"{prefix} first, although {other_name} tells more by itself. That makes the better "
            f"tree, with {format_list(descendant_names, 3)} further down."
        )

    def _get_descendant_feature_names(self) -> list[str]:
        """Return the quoted names of the features split on below the node, by descending gain."""
        context = self.node_context
        tree = context.tree
        descendants = tree.get_subtree_nodes(context.node)[1:]
        split_nodes = descendants[~tree.is_leaf[descendants]]
        order = np.argsort(-self._description_length.gain_bits[split_nodes])
        columns = tree.splits.feature[split_nodes[order]]
        return [context.quote_column_name(column) for column in dict.fromkeys(columns.tolist())]

    def grade_manual_split(self, is_quiz: bool = True) -> tuple[bool, str]:
        """Return whether the node's split is Compact's, and a comparison that a quiz marks."""
        context = self.node_context
        subtree = self.grower.fit(context.dataset, self._depth, self._progress)
        best_column = int(subtree.splits.feature[0])
        if best_column == LEAF:
            stop_reason = describe_stop_reason(context, subtree.status[0])
            return False, f"Compact would have made a leaf. {stop_reason}"
        if best_column != context.split_column:
            best_name = context.quote_column_name(best_column)
            subject = "Not Compact's choice: it" if is_quiz else "On these rows, Compact"
            return False, f"{subject} would ask about {best_name}."
        gain, _ = self._get_gain_and_cost(best_column)
        if gain < self._best_splits[best_column].gain_bits - _TOLERANCE_BITS:
            prefix = "The right feature, but " if is_quiz else ""
            return False, f"{prefix}Compact would part it otherwise, which gains more."
        return True, f"{'Right: that' if is_quiz else 'That'} is Compact's choice too."

    # Tables and equations

    def build_candidate_table(self, columns: list[int]) -> TableBlock:
        """Build a table with the gain and cost of the split on each of `columns`."""
        context = self.node_context
        rows = []
        for column in columns:
            variable = context.attributes[column]
            gain, cost = self._get_gain_and_cost(column)
            if column == context.split_column:
                threshold = context.current_split.threshold
                annotation = "← by hand" if context.is_manual_split else "← chosen"
            else:
                threshold = self.get_best_split(column).threshold
                annotation = ""
            label = f"{variable.name} is blank" if np.isinf(threshold) else variable.name
            if np.isfinite(threshold):
                label += f" ≤ {format_threshold(variable, threshold, short_format=True)}"
            rows.append([label, _format_bits(gain), _format_bits(cost.total), annotation])
        return TableBlock(header=["feature", "saves", "costs", ""], rows=rows)

    def build_legend(self) -> list[str]:
        """Return the sentences shown under the candidate table."""
        return [
            "In bits. A question pays if it saves more than it costs, alone or with those below."
        ]

    def build_score_steps(
        self, column: int, split_steps: ImpuritySteps | VarianceSteps
    ) -> list[Block]:
        """Build the derivation of the gain, cost and net gain of the split on `column`."""
        gain, cost = self._get_gain_and_cost(column)
        blocks = split_steps.build_gain_steps(is_final_result=False)
        if isinstance(split_steps, ImpuritySteps):
            total_weight = format_weighted_count(split_steps.total_weight)
            gain_formulas = [
                Formula("rows × Gain"),
                Formula(f"{total_weight} × {format_score(split_steps.gain)}"),
            ]
        else:
            gain_formulas = []
            if self.grower.searches_labels:
                text = "These numbers are noisy, and bits count only a few bands of them"
            else:
                text = "Smaller errors take fewer bits to write down. Extreme numbers are drawn in"
            text = f"{text}, so that large ones do not dominate. For these rows that comes to:"
            blocks.append(Paragraph(text, is_note=True))

        cost_terms = {
            "naming the column": cost.column_bits,
            "the threshold or group": cost.condition_bits,
            "the extra leaf": cost.leaf_bits,
        }
        penalty_note = ""
        if cost.null_penalty:
            cost_terms["doubt"] = cost.null_penalty
            penalty_note = " Doubt is charged where chance could easily pass for a pattern."
        cost_note = f"The cost is that of {format_list(list(cost_terms))}.{penalty_note}"
        return [
            *blocks,
            Equation(left_side=Formula("Saved"), steps=gain_formulas, result=_format_bits(gain)),
            Paragraph(cost_note, is_note=True),
            Equation(
                left_side=Formula("Cost"),
                steps=[Formula(" + ".join(map(_format_bits, cost_terms.values())))],
                result=_format_bits(cost.total),
            ),
            Equation(
                left_side=Formula("Net bits"),
                steps=[Formula(f"{_format_bits(gain)} − {_format_bits(cost.total)}")],
                result=_format_bits(gain - cost.total),
                is_final_result=True,
            ),
        ]

    def build_stopping_blocks(self, _column: int | None) -> list[Block]:
        """Describe the gain and cost of the node's subtree, if it has more than one split."""
        context = self.node_context
        node = context.node
        if context.status not in (NodeStatus.SPLIT, NodeStatus.MANUAL_SPLIT):
            return []
        subtree_size = context.tree.subtree_sizes[node]
        if subtree_size <= 3:
            return []
        n_descendant_splits = (subtree_size - 3) // 2
        lengths = self._description_length
        text = (
            f"With the {format_count(n_descendant_splits, 'question')} below it, about "
            f"{format_list(self._get_descendant_feature_names())}, this branch saves "
            f"{_format_bits(lengths.subtree_gain_bits[node])} bits and costs "
            f"{_format_bits(lengths.subtree_cost_bits[node])}."
        )
        return [Heading("Further down"), Paragraph(text)]
