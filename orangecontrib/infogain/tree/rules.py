"""Extraction of conditions from a tree's paths, and of if-then rules from its leaves."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, batched
from typing import cast

import numpy as np
from Orange.data import ContinuousVariable, Domain, Variable

from ..core.tree.predict import route_missing_to_heaviest
from ..core.tree.statistics import RegressionStatistics
from ..core.tree.structure import NO_BRANCH, Tree
from ..formatting.ordinal import find_label_ranks
from ..formatting.thresholds import ThresholdGap
from ..formatting.values import (
    format_class,
    format_percent,
    format_variable_estimate,
    format_weighted_count,
    is_boolean,
    round_count,
)
from .conditions import MAX_SHORT_LIST_LENGTH, Condition, join_shortened_conditions
from .training_metadata import TrainingMetadata

#: A deep path's merged conditions are cached at every so many levels.
_CHECKPOINT_INTERVAL = 16


class Rule(str):
    """The if-then sentence of a leaf, with the leaf's statistics as attributes.

    Attributes
    ----------
    node : int
        The index of the leaf.
    conditions : tuple of Condition
        One for each feature that the rule tests.
    condition_texts : tuple of str
        The text of each of them.
    prediction : str
        The formatted prediction.
    coverage : float
        The number of training rows in the leaf, or of cases if the weights are counts.
    n_correct, confidence : float
        For classification only: the number and the fraction of those rows that have the predicted
        class. With other weights, `confidence` is weighted and `n_correct` is that fraction of
        `coverage`.
    mean, std : float
        For regression only: the mean and the standard deviation of their target values.
    """

    node: int
    conditions: tuple[Condition, ...]
    condition_texts: tuple[str, ...]
    prediction: str
    coverage: float
    n_correct: float
    confidence: float
    mean: float
    std: float


def get_used_features(tree: Tree, domain: Domain) -> list[Variable]:
    """Return the features of `domain` that `tree` splits on, in domain order."""
    return [domain.attributes[column] for column in np.unique(tree.splits.feature[~tree.is_leaf])]


class RuleExtractor:
    """Describes the branches, paths and leaves of `tree` with the names and values of `domain`."""

    def __init__(
        self,
        tree: Tree,
        domain: Domain,
        training_metadata: TrainingMetadata | None = None,
        segment_names: Mapping[int, str] | None = None,
    ) -> None:
        #: The user's name of each leaf that has one.
        self.segment_names = segment_names or {}
        self.tree = tree
        self.domain = domain
        self.attributes = domain.attributes
        self.target = domain.class_var
        if training_metadata is None:
            training_metadata = TrainingMetadata.create_default(tree, len(self.attributes))
        self.training_metadata = training_metadata
        self.is_regression = isinstance(tree.statistics, RegressionStatistics)
        self._edge_condition_cache: dict[int, Condition] = {}
        self._path_checkpoints: dict[int, dict[str, Condition]] = {0: {}}

    def get_used_features(self) -> list[Variable]:
        """Return the features that the tree splits on, in domain order."""
        return get_used_features(self.tree, self.domain)

    def sort_children(self, children: list[int]) -> list[int]:
        """Return some siblings in the natural order of their categories, or else ascending."""
        parent = self.tree.parent.item(children[0])
        variable = self.attributes[self.tree.splits.feature.item(parent)]
        ranks = find_label_ranks(variable.values) if variable.is_discrete else None
        if ranks is None:
            return sorted(children)

        def get_first_rank(child: int) -> int:
            codes = self.get_edge_condition(child).get_allowed_codes()
            return min((ranks[code] for code in codes), default=len(ranks))

        return sorted(sorted(children), key=get_first_rank)

    def get_edge_condition(self, node: int) -> Condition:
        """Return the condition of the branch into `node`.

        A group of categories is restricted to those that earlier group splits let through.
        """
        if not self.tree.splits.n_categories.item(self.tree.parent.item(node)):
            return self.get_split_condition(node)
        cache = self._edge_condition_cache
        uncached_nodes = []
        ancestor = node
        while ancestor and ancestor not in cache:
            uncached_nodes.append(ancestor)
            ancestor = self._previous_group_branches.get(self.tree.parent.item(ancestor), 0)
        for descendant in reversed(uncached_nodes):
            condition = self.get_split_condition(descendant)
            cache[descendant] = cache[ancestor].intersect_with(condition) if ancestor else condition
            ancestor = descendant
        return cache[node]

    def format_edge_label(self, node: int) -> str:
        """Format the condition of the branch into `node`, without the column name."""
        return self._order_categories(self.get_edge_condition(node), node).format_edge_label()

    def _order_categories(self, condition: Condition, node: int) -> Condition:
        """Return `condition` with the frequent categories at `node`; if excluded, in all rows."""
        wording = self.training_metadata.wording
        variable = condition.variable
        is_group = condition.is_negated or len(condition.codes) > 1
        if wording is None or not is_group or len(variable.values) <= MAX_SHORT_LIST_LENGTH:
            return condition
        column = self.domain.index(variable.name)
        codes = wording.rule_order.get_common_codes(0 if condition.lists_excluded else node, column)
        return condition._replace(common_codes=tuple(codes))

    @cached_property
    def _previous_group_branches(self) -> dict[int, int]:
        """Map each group split to the branch taken at the previous group split on its column.

        Keys and values are node indices. A split without such an ancestor has no entry.
        """
        tree = self.tree
        nodes = tree.preorder[tree.splits.n_categories[tree.preorder] > 0]
        subtree_start = tree.preorder_index
        subtree_stop = tree.preorder_index + tree.subtree_sizes
        branches = {}
        ancestors_by_column: dict[int, list[int]] = {}
        for node, column in zip(nodes.tolist(), tree.splits.feature[nodes].tolist(), strict=True):
            ancestors = ancestors_by_column.setdefault(column, [])
            while ancestors and subtree_stop[ancestors[-1]] <= subtree_start[node]:
                ancestors.pop()
            if ancestors:
                first_child = tree.splits.first_child.item(ancestors[-1])
                is_under_first_child = subtree_start[node] < subtree_stop[first_child]
                branches[node] = first_child if is_under_first_child else first_child + 1
            ancestors.append(node)
        return branches

    def get_split_condition(self, node: int) -> Condition:
        """Return the condition of the branch into `node`, regardless of earlier splits."""
        splits = self.tree.splits
        parent = self.tree.parent.item(node)
        column = splits.feature.item(parent)
        threshold = splits.threshold.item(parent)
        variable = self.attributes[column]
        branch = node - splits.first_child.item(parent)
        if math.isinf(threshold):  # The split separates missing from non-missing values.
            if branch == (threshold < 0):
                return Condition(variable=variable, is_negated=variable.is_discrete)
            return Condition(variable=variable, is_missing_only=True)
        is_missing_branch = branch == splits.missing_branch.item(parent)
        metadata = self.training_metadata
        includes_missing = is_missing_branch and metadata.has_missing_values.item(column)
        if not variable.is_discrete:
            return self._create_threshold_condition(parent, branch, includes_missing)
        if splits.n_categories.item(parent):
            return Condition(
                variable=variable,
                codes=frozenset(splits.get_categories(parent).tolist()),
                is_negated=bool(branch),
                includes_missing=includes_missing,
            )
        return Condition(
            variable=variable, codes=frozenset((branch,)), includes_missing=includes_missing
        )

    def get_printed_threshold(self, node: int) -> float:
        """Return the threshold of `node` as it is printed. It gives the same partition."""
        wording = self.training_metadata.wording
        thresholds = self.tree.splits.threshold if wording is None else wording.thresholds
        return float(thresholds[node])

    def _create_threshold_condition(
        self, parent: int, branch: int, includes_missing: bool
    ) -> Condition:
        wording = self.training_metadata.wording
        column = self.tree.splits.feature.item(parent)
        threshold = self.get_printed_threshold(parent)
        low, high = (wording or self.training_metadata).threshold_gaps[parent].tolist()
        gap = ThresholdGap(low=low, high=high)
        extremes = None if wording is None else wording.integer_ranges.get(column)
        if extremes:
            minimum, maximum = extremes
            extremes = (gap.high, maximum) if branch else (minimum, gap.low)
        return Condition(
            variable=self.attributes[column],
            lower_bound=threshold if branch else -math.inf,
            upper_bound=math.inf if branch else threshold,
            lower_gap=gap if branch else None,
            upper_gap=None if branch else gap,
            includes_missing=includes_missing,
            integer_extremes=extremes,
        )

    @cached_property
    def _missing_row_branches(self) -> np.ndarray:
        return route_missing_to_heaviest(self.tree).splits.missing_branch

    def get_row_condition(self, node: int) -> Condition:
        """Return `get_split_condition`, with the missing values in the branch that counts them.

        A method that distributes a missing value over all branches counts its row in the heaviest.
        """
        condition = self.get_split_condition(node)
        splits = self.tree.splits
        parent = self.tree.parent.item(node)
        if (
            splits.missing_branch.item(parent) == NO_BRANCH
            and self.training_metadata.has_missing_values.item(splits.feature.item(parent))
            and self._missing_row_branches.item(parent) == self.tree.get_branch_index(node)
        ):
            return condition._replace(includes_missing=True)
        return condition

    @cached_property
    def literal(self) -> "RuleExtractor":
        """The extractor of whole paths with the model's own thresholds, as arithmetic needs."""
        return RuleExtractor(self.tree, self.domain, replace(self.training_metadata, wording=None))

    def get_path_conditions(self, node: int) -> list[Condition]:
        """Return the conditions that select the rows of `node`, one for each feature.

        Unless the wording is literal, they are only those that matter, the most important first.
        """
        wording = self.training_metadata.wording
        nodes = [] if wording is None else wording.rule_order.get_rule_nodes(node)
        conditions = self.merge_branches(nodes) if nodes else self._merge_path(node)
        return [self._order_categories(condition, node) for condition in conditions.values()]

    def _merge_path(self, node: int) -> dict[str, Condition]:
        """Return `merge_branches` of the path to `node`, resuming from a cached ancestor."""
        nodes = []
        while node not in self._path_checkpoints:
            nodes.append(node)
            node = self.tree.parent.item(node)
        conditions = self._path_checkpoints[node]
        for batch in batched(reversed(nodes), _CHECKPOINT_INTERVAL):
            conditions = self.merge_branches(batch, conditions)
            if len(batch) == _CHECKPOINT_INTERVAL:
                self._path_checkpoints[batch[-1]] = conditions
        return conditions

    def merge_branches(
        self, nodes: Iterable[int], initial_conditions: Mapping[str, Condition] = {}
    ) -> dict[str, Condition]:
        """Return the conjunction of the branches into `nodes`, keyed by feature name."""
        is_literal = self.training_metadata.wording is None
        get_condition = self.get_split_condition if is_literal else self.get_row_condition
        conditions = dict(initial_conditions)
        for node in nodes:
            _merge_condition(conditions, get_condition(node))
        return conditions

    def format_path(self, node: int, abbreviate: bool = False, max_length: float = math.inf) -> str:
        """Format the conditions of `node` for display; "" for the root.

        With `abbreviate`, long lists of values are cut. If at least two conditions end beyond
        `max_length` characters, only their columns are named. The first is always shown.
        """
        conditions = self.get_path_conditions(node)
        texts = [item.to_text("≤", abbreviate) for item in conditions]
        lengths = accumulate(len(text) + len(" and ") for text in texts)
        shown_count = max(sum(length <= max_length for length in lengths), 1)
        if len(texts) - shown_count > 1:
            return join_shortened_conditions(texts[:shown_count], conditions[shown_count:])
        return " and ".join(texts)

    def prefix_name(self, node: int, text: str) -> str:
        """Return "<name>: <text>" if `node` is a named segment, else `text`."""
        return f"{self.segment_names[node]}: {text}" if node in self.segment_names else text

    def _iter_paths(self) -> Iterator[tuple[int, dict[str, Condition], dict[str, str]]]:
        """Yield each node in preorder, with its whole path's conditions and texts by feature.

        Each distinct condition is formatted only once.
        """
        # The conditions and texts of the current path, indexed by depth.
        stack: list[tuple[dict[str, Condition], dict[str, str]]] = [({}, {})]
        yield 0, {}, {}
        text_cache: dict[tuple[object, ...], str] = {}
        nodes = self.tree.preorder[1:]
        for node, depth in zip(nodes.tolist(), self.tree.depth[nodes].tolist(), strict=True):
            parent_conditions, parent_texts = stack[depth - 1]
            conditions = parent_conditions.copy()
            texts = parent_texts.copy()
            condition = _merge_condition(conditions, self.get_split_condition(node))
            name = condition.variable.name
            # The key has the name instead of the variable, which is slow to hash.
            cache_key = (
                name,
                condition.lower_bound,
                condition.upper_bound,
                condition.codes,
                condition.is_negated,
                condition.includes_missing,
                condition.is_missing_only,
                condition.lower_gap,
                condition.upper_gap,
            )
            if cache_key not in text_cache:
                text_cache[cache_key] = str(condition)
            texts[name] = text_cache[cache_key]
            stack[depth:] = [(conditions, texts)]
            yield node, conditions, texts

    def format_prediction(self, node: int) -> str:
        """Return the name of the class that `node` predicts, or its rounded numeric prediction."""
        if not self.is_regression:
            return self.target.values[self.tree.predicted_class.item(node)]
        return f"about {self.format_target_value(self.predicted_values.item(node))}"

    @cached_property
    def has_weighted_rates(self) -> bool:
        """Whether the rows have weights that are not counts, so a rate is no ratio of counts."""
        return not np.array_equal(self.tree.row_counts, self.tree.weight)

    @cached_property
    def correct_counts(self) -> np.ndarray:
        """The row count of each node, times the rate of its predicted class."""
        if self.has_weighted_rates:
            return np.nan_to_num(self.tree.confidence) * self.tree.row_counts
        return self.tree.n_correct

    def format_class_weight(self, node: int, weight: float) -> str:
        """Format a class's `weight` at `node` as a count or, if rates are weighted, as a rate."""
        if self.has_weighted_rates and self.tree.weight[node] > 0:
            return format_percent(weight / self.tree.weight[node])
        return format_weighted_count(weight)

    @cached_property
    def predicted_values(self) -> np.ndarray:
        """The numeric prediction of each node. For Compact, it differs from `node_means`."""
        return self.tree.node_values.toarray()[self.tree.prediction_node, 0]

    @cached_property
    def node_means(self) -> np.ndarray:
        """The mean target value of each node; NaN if it has no rows."""
        statistics = cast(RegressionStatistics, self.tree.statistics)
        return np.where(self.tree.weight > 0, statistics.mean, np.nan)

    @cached_property
    def node_stds(self) -> np.ndarray:
        """The standard deviation of each node's target values; NaN if it has no rows."""
        stds = np.sqrt(cast(RegressionStatistics, self.tree.statistics).variance)
        # The sum of equal values is rounded, which leaves a tiny deviation from their mean.
        return np.where(stds <= 1e-13 * np.abs(self.node_means), 0.0, stds)

    def format_target_value(self, value: float) -> str:
        """Format `value` in the target's units, to a precision set by its standard deviation."""
        return format_variable_estimate(self.target, value, self.node_stds.item(0))

    def format_estimate(self, value: float) -> str:
        """Format a mean of the target or, for classification, the rate of a class."""
        return self.format_target_value(value) if self.is_regression else format_percent(value)

    def format_total(self, total: float) -> str:
        """Format a node's sum of the target or, for classification, its cases of a class."""
        if not self.is_regression:
            return format_weighted_count(round_count(total))
        if 100 <= abs(total) < 1e12:
            return f"{total:,.0f}".replace("-", "−")
        return self.format_target_value(total)

    def build_rule(self, node: int, target_class: int | None = None) -> Rule:
        """Build the rule of `node`, which states the rate of `target_class` if that is given."""
        conditions = self.get_path_conditions(node)
        texts = tuple(map(str, conditions))
        return self._create_rule(node, tuple(conditions), texts, target_class)

    def iter_rules(self, target_class: int | None = None) -> Iterator[Rule]:
        """Yield the rules of all leaves, in preorder, as `build_rule` words them.

        A list of many rules would trigger the garbage collector, which blocks the GUI thread.
        """
        is_leaf = self.tree.is_leaf.tolist()
        if self.training_metadata.wording is not None:
            leaves = (node for node in self.tree.preorder.tolist() if is_leaf[node])
            yield from (self.build_rule(leaf, target_class) for leaf in leaves)
            return
        for node, conditions, texts in self._iter_paths():
            if is_leaf[node]:
                yield self._create_rule(
                    node, tuple(conditions.values()), tuple(texts.values()), target_class
                )

    def _format_outcome(self, node: int, target_class: int | None, prediction: str) -> str:
        name = self.target.name
        if target_class is None:
            return f"{name} is {prediction}"
        source = node if self.tree.weight.item(node) > 0 else self.tree.parent.item(node)
        weight = self.tree.weight.item(source)
        if not weight:
            return f"the rate of {format_class(self.target, target_class)} is unknown"
        rate = format_percent(min(self.tree.get_class_counts(source)[target_class] / weight, 1))
        if is_boolean(self.target):
            return f"{rate} are {format_class(self.target, target_class)}"
        return f"{name} is {self.target.values[target_class]} in {rate} of rows"

    def _create_rule(
        self,
        node: int,
        conditions: tuple[Condition, ...],
        texts: tuple[str, ...],
        target_class: int | None,
    ) -> Rule:
        prediction = self.format_prediction(node)
        outcome = self._format_outcome(node, target_class, prediction)
        if conditions:
            rule = Rule(f"If {' and '.join(texts)}, then {outcome}.")
        else:
            rule = Rule(f"{'For every row' if target_class is None else 'Overall'}, {outcome}.")
        rule.condition_texts = texts
        rule.node = node
        rule.conditions = conditions
        rule.prediction = prediction
        rule.coverage = float(self.tree.row_counts[node])
        if self.is_regression:
            rule.mean = self.node_means.item(node)
            rule.std = self.node_stds.item(node)
        else:
            rule.n_correct = self.correct_counts.item(node)
            rule.confidence = self.tree.confidence.item(node)
        return rule


def _merge_condition(conditions: dict[str, Condition], condition: Condition) -> Condition:
    """Intersect `condition` into `conditions`, keyed by feature name, and return the new entry."""
    name = condition.variable.name
    if name in conditions:
        condition = conditions[name].intersect_with(condition)
    conditions[name] = condition
    return condition


def create_estimate_variable(target: Variable, name: str) -> Variable:
    """Return a variable for estimates of `target`, which need more decimals than its values."""
    if target.is_time:
        return target.copy(compute_value=None, name=name)
    return ContinuousVariable(name)
