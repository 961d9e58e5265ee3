"""Bins the columns for the tree search, and converts the splits back to the original columns.

Few candidate splits give round thresholds, short lists of values and a small correction for the
search. A missing value has a code of its own, so that every row reaches exactly one leaf.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ..binning.bins import Bins, build_invalid_code_error
from ..binning.round_cuts import find_round_quantile_cuts
from ..data.dataset import NUMERIC, Features
from ..runtime.parallel import ProgressCallback
from ..runtime.ragged import compute_offsets
from ..tree.structure import Tree

#: The quantiles near which the search may cut a numeric column.
SEARCH_QUANTILES = np.array([0.02, *np.arange(1, 20) / 20, 0.98])
#: The cut points are quantiles of at most about this many rows.
_MAX_QUANTILE_ROWS = 20_000
#: The search sees this many categories of a column, and one more for all the others.
_MAX_CATEGORIES = 5
#: In a column with more values, every category but the first must stand out more than noise does.
_MAX_UNSCREENED_VALUES = 12


def find_round_bins(features: Features, quantiles: np.ndarray, units: np.ndarray) -> Bins:
    """Cut each numeric column near `quantiles`, at round multiples of its entry in `units`."""
    step = max(features.n_rows // _MAX_QUANTILE_ROWS, 1) | 1  # Odd, as sides may alternate.
    cuts = {}
    for column in np.flatnonzero(features.is_numeric).tolist():
        values = features.get_column(column)[::step]
        values = np.sort(values[np.isfinite(values)])
        cuts[column] = find_round_quantile_cuts(values, quantiles, float(units[column]))
    return Bins.from_cuts_by_column(features, cuts)


class EncodedColumns(NamedTuple):
    """Some columns as codes. Code 0 is a missing value, and code `i + 1` is bin or category `i`.

    Attributes
    ----------
    codes : ndarray of shape (n_rows, n_encoded), dtype float64
    columns : ndarray of shape (n_encoded,)
        The index of each in the original features.
    bins : Bins
        Those of the original features.
    category_maps : mapping of int to ndarray
        By index in `columns`, the merged code of each code of a column with merged categories.
    value_counts : ndarray of shape (n_encoded,)
        The number of codes that occur, before any merging.
    """

    codes: np.ndarray
    columns: np.ndarray
    bins: Bins
    category_maps: Mapping[int, np.ndarray]
    value_counts: np.ndarray

    @property
    def is_numeric(self) -> np.ndarray:
        return self.bins.n_values[self.columns] == NUMERIC

    @property
    def has_few_values(self) -> np.ndarray:
        return self.value_counts <= _MAX_CATEGORIES + 1

    def to_features(self) -> Features:
        """Return the codes as the features of a search."""
        n_values = np.where(self.is_numeric, NUMERIC, self.bins.n_values[self.columns] + 1)
        n_values[list(self.category_maps)] = _MAX_CATEGORIES + 1
        return Features(self.codes, n_values, [str(column) for column in self.columns])

    def compute_code_scores(
        self, index: int, target: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Return each code's sum of squares between groups, for a `target` with mean 0."""
        codes = self.codes[:, index].astype(np.intp)
        code_count = int(self.bins.n_bins[self.columns[index]]) + 1
        code_weights = np.bincount(codes, weights, code_count)
        totals = np.bincount(codes, weights * target, code_count)
        return totals**2 / np.where(code_weights > 0, code_weights, np.inf)

    def merge_categories(self, target: np.ndarray, weights: np.ndarray) -> "EncodedColumns":
        """Merge all categories of a column but those whose mean of `target` stands out most."""
        is_merged = ~self.is_numeric & ~self.has_few_values
        if not is_merged.any():
            return self
        target = target - np.average(target, weights=weights)
        variance = np.average(target**2, weights=weights)
        codes = self.codes.copy(order="F")
        category_maps = {}
        for index in np.flatnonzero(is_merged).tolist():
            scores = self.compute_code_scores(index, target, weights)
            category_map = np.zeros(len(scores), np.intp)
            top_codes = np.argsort(-scores, kind="stable")[:_MAX_CATEGORIES]
            if self.value_counts[index] > _MAX_UNSCREENED_VALUES:
                min_score = 2 * math.log(self.value_counts[index]) * variance
                top_codes = top_codes[: max(int(np.sum(scores[top_codes] > min_score)), 1)]
            category_map[top_codes] = np.arange(1, len(top_codes) + 1)
            codes[:, index] = category_map[codes[:, index].astype(np.intp)]
            category_maps[index] = category_map
        return self._replace(codes=codes, category_maps=category_maps)

    def _get_left_mask(self, tree: Tree, node: int) -> np.ndarray:
        """Return which of the unmerged codes take branch 0 of `node`."""
        index = int(tree.splits.feature[node])
        codes = np.arange(self.bins.n_bins[self.columns[index]] + 1)
        if self.is_numeric[index]:
            return codes <= tree.splits.threshold[node]
        return np.isin(self.category_maps.get(index, codes), tree.splits.get_categories(node))

    def compute_search_costs(self, tree: Tree) -> np.ndarray:
        """Return for each split of `tree` the log of the number of splits that it was one of."""
        costs = np.zeros(len(tree))
        for node in np.flatnonzero(~tree.is_leaf).tolist():
            index = tree.splits.feature[node]
            value_count = int(self.value_counts[index])
            costs[node] = math.log(len(self.columns))
            if self.is_numeric[index] or self.has_few_values[index]:
                split_count = value_count if self.is_numeric[index] else 2 ** (value_count - 1)
                costs[node] += math.log(max(split_count - 1, 1))
                continue
            is_left = self._get_left_mask(tree, node)
            size = min(int(is_left.sum()), int((~is_left).sum()), _MAX_CATEGORIES)
            # Subsets of `size` values share 1 / (size * (size + 1)) of the significance level.
            costs[node] += math.log(special.comb(value_count, size) * size * (size + 1))
        return costs

    def decode_tree(self, tree: Tree) -> Tree:
        """Convert `tree`, which was fitted to `to_features`, to one of the original columns."""
        splits = tree.splits.copy()
        node_categories = [np.empty(0, np.int32)] * len(tree)
        for node in np.flatnonzero(~tree.is_leaf).tolist():
            index = tree.splits.feature[node]
            column = int(self.columns[index])
            is_left = self._get_left_mask(tree, node)
            left_codes = np.flatnonzero(is_left[1:])
            splits.feature[node] = column
            splits.missing_branch[node] = int(not is_left[0])
            if not len(left_codes):
                splits.threshold[node] = -np.inf
            elif is_left[1:].all():
                splits.threshold[node] = np.inf
            elif self.is_numeric[index]:
                splits.threshold[node] = self.bins.get_cut_points(column)[left_codes[-1]]
            else:
                node_categories[node] = left_codes.astype(np.int32)
        sizes = np.array([len(categories) for categories in node_categories], np.int32)
        splits = splits._replace(
            category_start=compute_offsets(sizes)[:-1].astype(np.int32),
            n_categories=sizes,
            categories=np.concatenate(node_categories),
        )
        return replace(tree, splits=splits)


def encode_columns(
    features: Features, bins: Bins, columns: np.ndarray, progress: ProgressCallback
) -> EncodedColumns:
    """Encode those of `columns` that are not constant."""
    codes = np.empty((features.n_rows, len(columns)), order="F")
    value_counts = np.zeros(len(columns), int)
    for index, column in enumerate(columns.tolist()):
        progress(index / len(columns))
        values = np.ascontiguousarray(features.get_column(column))
        is_known = ~np.isnan(values)
        if features.is_numeric[column]:
            column_codes = is_known.astype(np.uint8)
            for cut_point in bins.get_cut_points(column):
                column_codes += values > cut_point
        else:
            if ((values < 0) | (values >= bins.n_values[column])).any():
                raise build_invalid_code_error(features.names[column])
            column_codes = np.where(is_known, values + 1, 0).astype(np.intp)
        codes[:, index] = column_codes
        value_counts[index] = np.count_nonzero(np.bincount(column_codes))
    is_varying = value_counts > 1
    return EncodedColumns(
        codes=codes if is_varying.all() else np.asfortranarray(codes[:, is_varying]),
        columns=columns[is_varying],
        bins=bins,
        category_maps={},
        value_counts=value_counts[is_varying],
    )
