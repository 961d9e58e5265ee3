"""Computes a tree's node statistics over all rows of a source, and over the held-out rows.

Throughout the module, `node_predictions` is the prediction of each node of a regression tree, of
shape (n_nodes,), and None for a classification tree.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.data import Domain, Table
from sqlglot import exp

from ..core.runtime.parallel import ProgressCallback, ignore_progress
from ..core.tree.predict import find_terminal_nodes
from ..core.tree.statistics import ClassCounts, NodeStatistics, RegressionStatistics
from ..core.tree.structure import NO_BRANCH, Tree, select_branch
from ..data.tables import build_features
from ..data.training_data import TreeCounts
from ..sql.nodes import build_case
from ..sql.queries import (
    build_column_ref,
    build_count_star,
    build_in_predicate,
    build_literal,
    build_select,
    substitute_template,
)
from ..sql.tree_expression import TreeSqlWriter
from .columns import to_float_array
from .counts import build_centered_terms, check_source_unchanged
from .engines.base import create_data_changed_error
from .samples import load_training_sample
from .schema import SourceSchema
from .split_predicates import SourcePredicates, create_tree_too_large_error
from .variable_expressions import build_variable_expression, check_code_range

#: The maximum number of groups to fetch. Rows that missing values distribute over several branches
#: are routed in memory, and form one group per combination of discretized feature values.
MAX_GROUPS = 300_000


class _RowGroups(NamedTuple):
    """Groups of rows that take the same branches. A group may be a single row.

    Attributes
    ----------
    node_indices : ndarray of int, shape (n_groups,)
        The leaf, or the first node at which a missing value distributes the group.
    feature_values : ndarray of float, shape (n_groups, n_used_features)
        The values of the features that the tree splits on.
    sums : csr_matrix of shape (n_groups, n_classes) or (n_groups, 4)
        The class counts. For regression: the row count, the sum and the sum of squares of the
        target minus the root's prediction, and the sum of absolute errors.
    """

    node_indices: np.ndarray
    feature_values: np.ndarray
    sums: sp.csr_matrix


def compute_tree_counts(
    source: SourceSchema, tree: Tree, domain: Domain, progress: ProgressCallback = ignore_progress
) -> TreeCounts:
    """Compute the node statistics of `tree` over all rows and over the held-out rows.

    The held-out statistics are the totals minus those of the training sample, which is routed
    through the tree in memory.

    Parameters
    ----------
    source : SourceSchema
        The source to aggregate.
    tree : Tree
        A tree fitted to the source's training sample for the target of `domain`.
    domain : Domain
        The domain of the model.
    progress : callable
        Receives the completed fraction, and may raise to cancel.

    Returns
    -------
    TreeCounts
    """
    predicates = SourcePredicates(source, tree, domain.attributes)
    target = domain.class_var
    sample = load_training_sample(source.with_target(target.name), lambda _: progress(0))
    node_predictions = None
    if not target.is_discrete:
        node_predictions = tree.node_values[tree.prediction_node].toarray()[:, 0]
    groups = _fetch_source_groups(source, predicates, domain, node_predictions, progress)
    full_sums, missing_fractions = _accumulate_node_sums(predicates, groups)
    progress(1)
    if sample.has_all_rows:
        return TreeCounts(full_statistics=_build_statistics(full_sums, node_predictions))

    sample_groups = _build_sample_groups(sample.table, predicates, domain, node_predictions)
    sample_sums, _ = _accumulate_node_sums(predicates, sample_groups, missing_fractions)
    held_out_sums = full_sums - sample_sums
    held_out_weights = held_out_sums if node_predictions is None else held_out_sums[:, :1]
    if held_out_weights.min() < -1e-3:
        raise create_data_changed_error()
    # Remove rounding errors. This is a view, so it also updates `held_out_sums`.
    held_out_weights[held_out_weights < 1e-6] = 0
    absolute_errors = None
    if node_predictions is not None and tree.is_leaf[groups.node_indices].all():
        absolute_errors = np.maximum(held_out_sums[:, 3], 0)
    return TreeCounts(
        full_statistics=_build_statistics(full_sums, node_predictions),
        held_out_statistics=_build_statistics(held_out_sums, node_predictions),
        absolute_errors=absolute_errors,
    )


def _fetch_source_groups(
    source: SourceSchema,
    predicates: SourcePredicates,
    domain: Domain,
    node_predictions: np.ndarray | None,
    progress: ProgressCallback,
) -> _RowGroups:
    """Route all rows through the tree in the engine, and group them by node and target."""
    tree = predicates.tree
    engine = source.engine
    target = build_variable_expression(source, domain.class_var)
    key_feature_indices = predicates.used_feature_indices if tree.distributes_missing else []
    writer = TreeSqlWriter(tree, predicates)
    input_names = [*predicates.feature_expressions, "y"]
    input_query = build_select(
        [*predicates.feature_expressions.values(), target.expression], engine.relation, input_names
    )
    node_query = build_select(
        [*map(build_column_ref, input_names), writer.build_case(build_literal).to_sql()],
        engine.prevent_inlining(input_query),
        [*input_names, "node"],
    )

    keys = {"node": build_column_ref("node")}
    if node_predictions is None:
        keys["y"] = build_column_ref("y")
    else:
        keys["y"] = substitute_template("x IS NOT NULL", x=build_column_ref("y"))
    # Feature values are needed only for the rows that stop at an internal node.
    internal_nodes = np.flatnonzero(~tree.is_leaf).tolist()
    is_distributed = build_in_predicate(build_column_ref("node"), internal_nodes)
    for feature_index in key_feature_indices:
        discretized = predicates.build_discretized_expression(feature_index).expression
        keys[f"x{feature_index}"] = build_case([(is_distributed.copy(), discretized.copy())])

    summands = {}
    if node_predictions is not None:
        prediction = writer.build_case(lambda node: build_literal(float(node_predictions[node])))
        error = substitute_template("ABS(y - x)", y=build_column_ref("y"), x=prediction.to_sql())
        deviation, square = build_centered_terms(build_column_ref("y"), float(node_predictions[0]))
        summands = {"sum": deviation, "squares": square, "errors": error}
    key_query = build_select([*keys.values(), *summands.values()], node_query, [*keys, *summands])
    aggregates = [build_count_star(), *(exp.Sum(this=build_column_ref(name)) for name in summands)]
    query = build_select(
        [*map(build_column_ref, keys), *aggregates], key_query, [*keys, "rows", *summands]
    )
    query = query.group_by(*map(build_column_ref, keys)).limit(MAX_GROUPS + 1)
    frame = engine.fetch_frame(query, progress)
    if len(frame) > MAX_GROUPS:
        raise create_tree_too_large_error()
    labels = target.map_to_codes(frame["y"]) if node_predictions is None else None
    check_source_unchanged(source, frame, domain.class_var, labels)

    feature_values = np.full((len(frame), len(predicates.used_feature_indices)), np.nan)
    for position, feature_index in enumerate(key_feature_indices):
        feature_values[:, position] = predicates.get_representative_values(
            feature_index, frame[f"x{feature_index}"]
        )
    if labels is not None:
        check_code_range(domain.class_var, labels)
        sums = _build_class_sums(labels, to_float_array(frame["rows"]), domain)
    else:
        sums = _build_regression_sums(frame, ["rows", *summands])
    node_indices = to_float_array(frame["node"]).astype(int)
    return _RowGroups(node_indices=node_indices, feature_values=feature_values, sums=sums)


def _build_class_sums(labels: np.ndarray, weights: np.ndarray, domain: Domain) -> sp.csr_matrix:
    """Return one-hot `labels` scaled by `weights`. A NaN label gives a row of zeros."""
    row_indices = np.flatnonzero(~np.isnan(labels))
    class_indices = labels[row_indices].astype(int)
    shape = (len(labels), len(domain.class_var.values))
    return sp.csr_matrix((weights[row_indices], (row_indices, class_indices)), shape)


def _build_regression_sums(frame: pd.DataFrame, names: list[str]) -> sp.csr_matrix:
    """Return the columns `names` of `frame`, with zeros for the groups without a target value."""
    sums = np.column_stack([to_float_array(frame[name]) for name in names])
    has_target = frame["y"].to_numpy(bool)
    return sp.csr_matrix(np.where(has_target[:, None], sums, 0))


def _build_sample_groups(
    sample: Table, predicates: SourcePredicates, domain: Domain, node_predictions: np.ndarray | None
) -> _RowGroups:
    """Return one group of weight 1 per row of `sample`, ignoring the sampling weights."""
    x = np.zeros((len(sample), len(domain.attributes)))
    for feature_index in predicates.used_feature_indices:
        x[:, feature_index] = sample.get_column(domain.attributes[feature_index])
    node_indices = find_terminal_nodes(predicates.tree, build_features(x, domain.attributes))
    y = sample.get_column(domain.class_var)
    weights = np.ones(len(sample))
    if node_predictions is None:
        sums = _build_class_sums(y, weights, domain)
    else:
        deviations = y - node_predictions[0]
        errors = abs(y - node_predictions[node_indices])
        sums = sp.csr_matrix(np.column_stack([weights, deviations, deviations**2, errors]))
    feature_values = x[:, predicates.used_feature_indices]
    return _RowGroups(node_indices=node_indices, feature_values=feature_values, sums=sums)


def _accumulate_node_sums(
    predicates: SourcePredicates, groups: _RowGroups, fixed_fractions: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sums per node, and the fraction of its parent's missing rows that each receives.

    Unless `fixed_fractions` is set, the fractions are proportional to the weights of the rows with
    a non-missing value, as they are during fitting.
    """
    tree = predicates.tree
    n_groups = len(groups.node_indices)
    is_regression = isinstance(tree.statistics, RegressionStatistics)
    weight_columns = groups.sums[:, :1] if is_regression else groups.sums
    weights = np.asarray(weight_columns.sum(axis=1)).ravel()
    # Entry (node, group) is 1 if the group stops at the node.
    indicator = sp.csr_matrix(
        (np.ones(n_groups), (groups.node_indices, np.arange(n_groups))), (len(tree), n_groups)
    )
    node_sums = (indicator @ groups.sums).toarray()
    for node in range(len(tree) - 1, 0, -1):
        node_sums[tree.parent[node]] += node_sums[node]
    undistributed_weights = tree.sum_subtrees(indicator @ weights)
    missing_fractions = np.zeros(len(tree))

    # Traverse depth-first, so that only the fractional groups along one path are in memory.
    stack = [(0, np.empty(0, int), np.empty(0))]
    while stack:
        node, group_indices, group_fractions = stack.pop()
        if len(group_indices):
            node_sums[node] += groups.sums[group_indices].T @ group_fractions
        if tree.is_leaf[node]:
            continue
        stopped_indices = indicator.indices[indicator.indptr[node] : indicator.indptr[node + 1]]
        group_indices = np.append(group_indices, stopped_indices)
        group_fractions = np.append(group_fractions, np.ones(len(stopped_indices)))
        feature_position = predicates.used_feature_indices.index(tree.splits.feature[node])
        values = groups.feature_values[group_indices, feature_position]
        branches = _select_branches(tree, node, values)
        children = list(tree.get_children(node))
        # Shift by one, so that bin 0 collects `NO_BRANCH`.
        distributed_weights = np.bincount(
            branches + 1, weights[group_indices] * group_fractions, len(children) + 1
        )[1:]
        child_weights = undistributed_weights[children] + distributed_weights
        if fixed_fractions is not None:
            missing_fractions[children] = fixed_fractions[children]
        elif child_weights.any():
            missing_fractions[children] = child_weights / child_weights.sum()
        else:
            missing_fractions[children] = 1 / len(children)
        for branch, child in enumerate(children):
            factors = np.where(branches == NO_BRANCH, missing_fractions[child], branches == branch)
            child_fractions = group_fractions * factors
            reaches_child = child_fractions > 0
            stack.append((child, group_indices[reaches_child], child_fractions[reaches_child]))
    return node_sums, missing_fractions


def _select_branches(tree: Tree, node: int, values: np.ndarray) -> np.ndarray:
    """Return the branch index at `node` for each of `values`, or `NO_BRANCH`."""
    unique_values, inverse = np.unique(values, return_inverse=True)
    branches = [select_branch(tree.splits, node, value) for value in unique_values]
    return np.array(branches, int)[inverse]


def _build_statistics(node_sums: np.ndarray, node_predictions: np.ndarray | None) -> NodeStatistics:
    if node_predictions is None:
        return ClassCounts.from_dense(node_sums)
    weight = node_sums[:, 0]
    has_rows = weight > 0
    mean_deviation = node_sums[:, 1] / np.where(has_rows, weight, 1)
    squared_errors = np.maximum(node_sums[:, 2] - mean_deviation * node_sums[:, 1], 0)
    return RegressionStatistics(
        weight=weight,
        mean=(node_predictions[0] + mean_deviation) * has_rows,
        impurity_sums=squared_errors * has_rows,
    )
