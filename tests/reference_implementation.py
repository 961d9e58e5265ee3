"""Naive reference implementations of the core algorithms. They share no code with the core."""

import itertools
import math
from typing import NamedTuple

import numpy as np


def compute_entropy(counts):
    """Return the entropy of the class `counts`, in bits."""
    total = sum(counts)
    return -sum(count / total * math.log2(count / total) for count in counts if count > 0)


def compute_gain(table):
    """Return the information gain of a contingency table, shape (n_values, n_classes)."""
    table = np.array(table, float)
    if table.sum() == 0:
        return 0.0
    conditional_entropy = sum(row.sum() / table.sum() * compute_entropy(row) for row in table)
    return compute_entropy(table.sum(0)) - conditional_entropy


def count_classes(y, weights, n_classes):
    """Return the total weight of each class."""
    return np.array([weights[y == label].sum() for label in range(n_classes)])


def count_classes_by_group(masks, y, weights, n_classes):
    """Return a contingency table with one row per boolean row mask in `masks`."""
    return [count_classes(y[mask], weights[mask], n_classes) for mask in masks]


def iter_threshold_splits(x, y, weights, n_classes):
    """Yield (threshold, contingency table) for each midpoint between distinct values of `x`."""
    for low, high in itertools.pairwise(np.unique(x)):
        yield (low + high) / 2, count_classes_by_group([x <= low, x > low], y, weights, n_classes)


def find_first_max(candidates, key):
    """Return the candidate with the highest `key`, or None. The first wins a tie within 1e-12."""
    best = None
    for candidate in candidates:
        if best is None or key(candidate) > key(best) + 1e-12:
            best = candidate
    return best


def find_best_split(splits):
    """Return the (threshold, contingency table) pair with the highest gain."""
    return find_first_max(splits, lambda split: compute_gain(split[1]))


def find_mdl_cuts(x, y, weights, n_classes):
    """Return the ascending cut points that Fayyad and Irani's MDL criterion accepts."""
    candidates = list(iter_threshold_splits(x, y, weights, n_classes))
    if not candidates:
        return []
    cut, (left, right) = find_best_split(candidates)
    parent = left + right
    cost = math.log2(len(candidates)) + math.log2(3 ** int((parent > 0).sum()) - 2)
    for sign, counts in ((-1, parent), (1, left), (1, right)):
        cost += sign * (counts > 0).sum() * compute_entropy(counts)
    if compute_gain([left, right]) <= max(cost / weights.sum(), 1e-12):
        return []
    is_left = x <= cut
    is_right = x > cut
    return [
        *find_mdl_cuts(x[is_left], y[is_left], weights[is_left], n_classes),
        cut,
        *find_mdl_cuts(x[is_right], y[is_right], weights[is_right], n_classes),
    ]


def get_arrays(data):
    """Return (X, y, weights), with unit weights if `data` has none."""
    return data.X, data.Y, data.W if data.has_weights() else np.ones(len(data))


def score_features(data, missing):
    """Return each feature's gain and cut points. `missing` is "spread" or "separate"."""
    x, y, weights = get_arrays(data)
    n_classes = len(data.domain.class_var.values)
    gains = []
    cut_points = []
    for column, variable in zip(x.T, data.domain.attributes, strict=True):
        non_missing = ~np.isnan(column)
        cuts = None
        if variable.is_continuous:
            cuts = find_mdl_cuts(
                column[non_missing], y[non_missing], weights[non_missing], n_classes
            )
            column = np.where(non_missing, np.searchsorted(cuts, column), np.nan)
        masks = [column == value for value in np.unique(column[non_missing])]
        table = count_classes_by_group(masks, y, weights, n_classes)
        missing_counts = count_classes(y[~non_missing], weights[~non_missing], n_classes)
        if missing == "spread":
            table = [row + missing_counts * row.sum() / weights[non_missing].sum() for row in table]
        else:
            table.append(missing_counts)
        gains.append(compute_gain(table) if table else 0.0)
        cut_points.append(cuts)
    return gains, cut_points


class SplitCandidate(NamedTuple):
    """The best split on one feature. `threshold` is None for a categorical feature."""

    gain: float
    feature_index: int
    threshold: float | None


def fit_id3(data):
    """Return the nodes in preorder: ("split", feature_index, threshold) or ("leaf", counts)."""
    x, y, root_weights = get_arrays(data)
    n_classes = len(data.domain.class_var.values)
    nodes = []

    def iter_candidates(node_weights):
        for index, variable in enumerate(data.domain.attributes):
            is_usable = (node_weights > 0) & ~np.isnan(x[:, index])
            column = x[is_usable, index]
            labels = y[is_usable]
            weights = node_weights[is_usable]
            if variable.is_discrete:
                masks = [column == code for code in range(len(variable.values))]
                splits = [(None, count_classes_by_group(masks, labels, weights, n_classes))]
            else:
                splits = iter_threshold_splits(column, labels, weights, n_classes)
            valid_splits = [
                (threshold, table)
                for threshold, table in splits
                if sum(row.sum() > 1 - 1e-6 for row in table) >= 2
            ]
            if valid_splits:
                threshold, table = find_best_split(valid_splits)
                gain = weights.sum() / node_weights.sum() * compute_gain(table)
                yield SplitCandidate(gain=gain, feature_index=index, threshold=threshold)

    def grow_subtree(weights):
        counts = count_classes(y, weights, n_classes)
        best = None
        if weights.any():
            best = find_first_max(iter_candidates(weights), lambda candidate: candidate.gain)
        if best is None or best.gain < 1e-6 or counts.sum() - counts.max() < 1e-6:
            nodes.append(("leaf", counts))
            return
        nodes.append(("split", best.feature_index, best.threshold))
        column = x[:, best.feature_index]
        is_missing = np.isnan(column)
        if best.threshold is None:
            n_values = len(data.domain.attributes[best.feature_index].values)
            branch_masks = [column == code for code in range(n_values)]
        else:
            branch_masks = [column <= best.threshold, column > best.threshold]
        for mask in branch_masks:
            missing_fractions = is_missing * weights[mask].sum() / weights[~is_missing].sum()
            grow_subtree(weights * (mask + missing_fractions))

    grow_subtree(root_weights)
    return nodes


def compute_best_grouping_gain(table):
    """Return the maximum gain over all binary partitions of the rows of `table`."""
    table = np.array(table, float)
    masks = (np.array(flags) for flags in itertools.product([False, True], repeat=len(table)))
    return max(compute_gain([table[mask].sum(0), table[~mask].sum(0)]) for mask in masks)
