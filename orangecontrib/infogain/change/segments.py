"""Turns the leaves of a tree into segments, with their rules and effects."""

from typing import NamedTuple

import numpy as np

from ..core.change.moments import CellMoments, ComparedRows
from ..core.change.pruning import (
    build_membership,
    decompose_moments,
    is_reversal,
    select_named_groups,
)
from ..core.tree.predict import find_terminal_nodes
from ..core.tree.structure import Tree
from ..data.preparation import PreparedData
from ..tree.conditions import Condition
from ..tree.rules import RuleExtractor
from ..tree.simplification import simplify_wording
from ..tree.training_metadata import TrainingMetadata
from .result import ChangeSegment

_ALL_ROWS = "All rows"
_OTHER_ROWS = "All other rows"


class Partition(NamedTuple):
    """The nodes of a tree that are reported, and whether the other rows form one more segment."""

    nodes: np.ndarray
    has_remainder: bool = False
    is_reversal: bool = False


def select_partition(tree: Tree, moments: CellMoments) -> Partition:
    """Return the finest level of `tree` that shows a reversal, or else its notable leaves."""
    for depth in range(int(tree.depth[-1]), 0, -1):
        nodes = np.flatnonzero((tree.depth == depth) | (tree.is_leaf & (tree.depth < depth)))
        if is_reversal(moments.merge_groups(build_membership(tree, nodes))):
            return Partition(nodes=nodes, is_reversal=True)
    leaves = np.flatnonzero(tree.is_leaf)
    is_named = select_named_groups(moments.merge_groups(build_membership(tree, leaves)))
    return Partition(nodes=leaves[is_named], has_remainder=not is_named.all())


def build_segments(
    tree: Tree,
    partition: Partition,
    moments: CellMoments,
    prepared: PreparedData,
    rows: ComparedRows,
    is_sample: bool,
) -> list[ChangeSegment]:
    """Return the segments of `partition` by descending absolute contribution.

    The remaining rows are never first. `moments` has a group for each node of `tree`, and
    counts more than `rows` if `is_sample`.
    """
    features = rows.dataset.features
    membership = build_membership(tree, partition.nodes)
    paths: list[list[Condition]] = [[]]
    leaves = np.zeros(features.n_rows, np.int32)
    if partition.nodes.any():
        domain = prepared.data.domain
        extractor = RuleExtractor(tree, domain, TrainingMetadata.from_features(tree, features))
        extractor = RuleExtractor(tree, domain, simplify_wording(extractor, features, is_sample))
        paths = [extractor.get_path_conditions(node) for node in partition.nodes.tolist()]
        leaves = find_terminal_nodes(tree, features)
    if partition.has_remainder:
        membership = np.vstack([membership, 1 - membership.sum(axis=0)])
        paths.append([])
    merged_moments = moments.merge_groups(membership)
    decomposition = decompose_moments(merged_moments)
    # Adding the center back leaves rounding error in a rate of exactly 0 or 1.
    means = decomposition.means * rows.scale + rows.center
    if prepared.target_values is None:
        means = means.round(14) + 0.0
    totals = merged_moments.totals * rows.scale + merged_moments.weights * rows.center
    totals *= prepared.dataset.weight_scale
    default_rule = _OTHER_ROWS if partition.has_remainder else _ALL_ROWS
    segments = []
    for index, path in enumerate(paths):
        conditions = tuple(map(str, path))
        short_texts = [condition.to_text("≤", abbreviate=True) for condition in path]
        segment = ChangeSegment(
            rule=" and ".join(conditions) or default_rule,
            conditions=conditions,
            rows_before=float(merged_moments.row_counts[2 * index]),
            rows_after=float(merged_moments.row_counts[2 * index + 1]),
            share_before=float(decomposition.shares[index, 0]),
            share_after=float(decomposition.shares[index, 1]),
            rate_before=float(means[index, 0]),
            rate_after=float(means[index, 1]),
            total_before=float(totals[2 * index]),
            total_after=float(totals[2 * index + 1]),
            mix_effect=float(decomposition.mix_effects[index]) * rows.scale,
            rate_effect=float(decomposition.rate_effects[index]) * rows.scale,
            short_rule=" and ".join(short_texts) or default_rule,
            row_indices=np.flatnonzero((membership[index] > 0)[leaves] & (rows.weights > 0)),
        )
        segments.append(segment)
    segments.sort(key=lambda segment: -abs(segment.contribution))
    if partition.has_remainder and not segments[0].conditions:
        segments.insert(1, segments.pop(0))
    return segments
