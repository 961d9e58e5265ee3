"""Search for two splits that have a positive net gain together but perhaps not alone, as in XOR."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...runtime.parallel import ProgressCallback
from .description_length import compute_subset_bits
from .nodes import ABSENT_SIDE, EncodedSplits, Nodes
from .scanner import Scan, SplitScanner

#: The maximum number of columns tried as the first of a pair. Each costs a pass over the sample.
MAX_PIVOTS = 32
#: A pair from a sample is worth passes over all the rows only if its synergy is this fraction of
#: the best single net gain.
MIN_SAMPLED_SYNERGY = 0.5


class SplitPair(NamedTuple):
    """The splits of two columns, each as a split of the same node.

    Attributes
    ----------
    splits : list of EncodedSplits
        One or two elements, with one split each.
    net_gain : float
        The estimated net gain of one split followed by the other.
    synergy : float
        The part of `net_gain` that the columns do not have separately.
    """

    splits: list[EncodedSplits]
    net_gain: float
    synergy: float


def find_split_pair(
    scanner: SplitScanner,
    nodes: Nodes,
    scan: Scan,
    node: int,
    sample_rows: np.ndarray,
    progress: ProgressCallback,
) -> SplitPair | None:
    """Return the best column pair of `node`, or None if no pair has a positive net gain.

    Each pivot column bisects `sample_rows`, which are rows of `node`, without regard to the target.
    The halves show which partner column is then the most informative. The best partner's split
    partitions all the rows again, which determines the pivot's split.
    """
    node_gains = scanner.compute_net_gains(scan)[node]
    pivots = np.sort(np.argsort(-node_gains, kind="stable")[:MAX_PIVOTS])
    pivots = pivots[np.isfinite(node_gains[pivots])]
    if len(pivots) < 2:
        return None
    sample = scanner.create_nodes([sample_rows])
    fraction = len(sample_rows) / (nodes.stop[node] - nodes.start[node])
    sample_target = scanner.target._replace(min_leaf=fraction * scanner.target.min_leaf)
    sample_scanner = replace(scanner, target=sample_target)
    sample_scan = sample_scanner.scan_nodes(sample)
    bisections = _find_bisections(scanner, sample_scan, sample_rows, pivots)
    halves = sample_scanner.partition_nodes(sample, bisections, progress)
    half_scan = sample_scanner.scan_nodes(
        halves, halves.stop > halves.start, (sample_scan, bisections.node), progress
    )
    half_gains = np.maximum(scanner.compute_net_gains(half_scan), 0) / fraction
    conditional_gains = half_gains[::2] + half_gains[1::2]
    conditional_gains[np.arange(len(pivots)), pivots] = 0
    conditional_gains[:, np.isinf(node_gains)] = 0
    pair_gains = (conditional_gains.max(axis=1) + node_gains[pivots]).round(6)
    best_index = pair_gains.argmax()
    partner = conditional_gains[best_index].round(6).argmax()
    if pair_gains[best_index] <= 3 * scanner.leaf_bits or not conditional_gains[best_index].any():
        return None

    synergy = conditional_gains[best_index, partner] - max(node_gains[partner], 0)
    if fraction < 1 and synergy < MIN_SAMPLED_SYNERGY * node_gains.max():
        return None

    pair = []
    split = bisections.take_splits(np.array([best_index]))
    split.node[0] = node
    for column in (partner, pivots[best_index]):
        halves = scanner.partition_nodes(nodes, split)
        half_scan = scanner.scan_nodes(halves, halves.stop > halves.start, (scan, split.node))
        column_gains = scanner.compute_net_gains(half_scan)[:, column]
        if not np.isfinite(column_gains).any():
            break
        split = scanner.select_splits(half_scan, column_gains.argmax(keepdims=True), column[None])
        scanner.partition_nodes(halves, split)  # Sets the threshold.
        _transfer_split(scanner, split, scanner.select_splits(scan, np.array([node]), column[None]))
        pair.append(split)
    return SplitPair(splits=pair, net_gain=float(pair_gains[best_index]), synergy=float(synergy))


def _transfer_split(scanner: SplitScanner, split: EncodedSplits, node_split: EncodedSplits) -> None:
    """Make `split`, which was found on part of a node, a split of the node of `node_split`."""
    (column,) = split.column
    split.node[:] = node_split.node
    split.condition_bits[:] = node_split.condition_bits
    n_codes = scanner.n_codes[column]
    code_sides = split.code_sides[0, :n_codes]
    is_new = (code_sides == ABSENT_SIDE) & (node_split.code_sides[0, :n_codes] != ABSENT_SIDE)
    if scanner.binned.is_numeric[column]:
        is_new[:-1] = False  # The threshold decides their side.
    code_sides[is_new] = 1
    if not scanner.binned.is_numeric[column]:
        n_values = int((code_sides != ABSENT_SIDE).sum())
        split.condition_bits[0] = compute_subset_bits(n_values, int((code_sides == 0).sum()))


def _find_bisections(
    scanner: SplitScanner, scan: Scan, rows: np.ndarray, columns: np.ndarray
) -> EncodedSplits:
    """Split `rows` at each column's median, or as its mode against the other values."""
    splits = scanner.select_splits(scan, np.zeros(len(columns), np.int64), columns)
    n_columns, max_codes = splits.code_sides.shape
    indices = np.arange(n_columns)
    codes = scanner.binned.codes[rows][:, columns] + indices * max_codes
    row_weights = scanner.target.weights[rows].repeat(n_columns)
    weights = np.bincount(codes.ravel(), row_weights, splits.code_sides.size)
    weights = weights.reshape(n_columns, max_codes)
    all_codes = np.arange(max_codes)
    is_value = all_codes < scanner.n_codes[columns, None] - 1
    cumulative_weights = (weights * is_value).cumsum(axis=1)
    median_codes = np.abs(cumulative_weights - cumulative_weights[:, -1:] / 2).round(6).argmin(1)
    has_median = scanner.binned.is_numeric[columns]
    is_right = np.where(
        has_median[:, None],
        all_codes > median_codes[:, None],
        all_codes != weights.round(6).argmax(axis=1, keepdims=True),
    )
    # With one value, a numeric column can only separate the missing values.
    has_one_value = has_median & (np.count_nonzero(weights * is_value, axis=1) < 2)
    is_right[has_one_value] = ~is_value[has_one_value]
    splits.code_sides[:] = is_right
    splits.is_coarse[:] = True
    return splits
