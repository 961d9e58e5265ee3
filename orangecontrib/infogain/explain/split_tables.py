"""Build tables of the binary splits of one column: its thresholds or its category groupings."""

from collections.abc import Callable, Collection

import numpy as np
from Orange.data import Variable

from ..core.binning.gain_curve import (
    BinarySplitScores,
    compute_gain_curve,
    score_category_partitions,
)
from ..core.data.dataset import Dataset
from ..formatting.thresholds import format_bin_labels
from ..formatting.values import format_count, format_list, format_score, format_weighted_count
from .document import Block, GainCurve, Paragraph, TableBlock
from .impurity_steps import IMPURITY_NAMES
from .variance_steps import format_variance

#: A table with more rows than this is collapsed on screen.
_MAX_EXPANDED_ROWS = 15


def build_threshold_blocks(
    dataset: Dataset, variable: Variable, column: int, cut_points: list[float], criterion: int
) -> list[Block]:
    """Build the gain curve and the threshold table of a numeric column.

    The thresholds in `cut_points` are highlighted. Return an empty list if the column has no
    candidate threshold.
    """
    thresholds, scores, n_thresholds = compute_gain_curve(dataset, column, cut_points, criterion)
    if not n_thresholds:
        return []
    # The upper bound of each bin's label names its threshold: "> 1, ≤ 2" gives "≤ 2".
    bin_labels = format_bin_labels(variable, thresholds.tolist())
    labels = [label.rpartition(", ")[2] for label in bin_labels[:-1]]
    is_complete = n_thresholds <= len(labels)
    if is_complete:
        count_text = f"all {n_thresholds:,}"
    else:
        count_text = f"{len(labels):,} of the {n_thresholds:,}"
    table = _build_split_table(
        dataset,
        scores,
        criterion,
        title="threshold",
        labels=labels,
        highlighted_rows=np.flatnonzero(np.isin(thresholds, cut_points)).tolist(),
        caption=f"Show {count_text} thresholds",
    )
    curve = GainCurve(
        variable=variable, thresholds=thresholds, gains=scores.gain, cut_points=cut_points
    )
    if is_complete:
        return [curve, table]
    text = f"There are {n_thresholds:,} thresholds; these are spread evenly."
    return [curve, Paragraph(text, is_note=True), table]


def build_grouping_blocks(
    dataset: Dataset, variable: Variable, column: int, categories: Collection[int], criterion: int
) -> list[Block]:
    """Build the table of the binary partitions of a categorical column, by descending gain.

    The partition with the value indices `categories` on one side is highlighted. Return an empty
    list if there are fewer than two partitions.
    """
    masks, scores, is_complete = score_category_partitions(dataset, column, criterion)
    if len(masks) < 2:
        return []
    order = np.argsort(-scores.gain.round(12), kind="stable")
    masks = masks[order]
    scores = BinarySplitScores(
        left_weight=scores.left_weight[order],
        impurity_after=scores.impurity_after[order],
        gain=scores.gain[order],
    )
    is_value_used = masks.any(axis=0)
    selected_mask = np.isin(np.arange(masks.shape[1]), list(categories))
    is_same = (masks == selected_mask)[:, is_value_used].all(axis=1)
    is_complement = (masks != selected_mask)[:, is_value_used].all(axis=1)
    labels = [
        format_list([variable.values[index] for index in np.flatnonzero(mask)], 4, "or")
        for mask in masks
    ]
    table = _build_split_table(
        dataset,
        scores,
        criterion,
        title="against the rest",
        labels=labels,
        highlighted_rows=np.flatnonzero(is_same | is_complement)[:1].tolist(),
        caption=f"Show {'all ' if is_complete else ''}{format_count(len(labels), 'grouping')}",
    )
    if is_complete:
        return [table]
    text = (
        "There are too many groupings to list. These part the values in the order of their "
        "rates, or means."
    )
    return [Paragraph(text, is_note=True), table]


def _build_split_table(
    dataset: Dataset,
    scores: BinarySplitScores,
    criterion: int,
    *,
    title: str,
    labels: list[str],
    highlighted_rows: list[int],
    caption: str,
) -> TableBlock:
    """Build a table with one row per split. `caption` is used only if the table is collapsed."""
    format_value: Callable[[float], str]
    if dataset.target_values is None:
        format_value = format_score
        impurity_name = IMPURITY_NAMES[criterion]
        gain_name = "gain"
    else:
        format_value = format_variance
        impurity_name = "variance"
        gain_name = "reduction"
    rows = [
        [label, format_weighted_count(left_weight), format_value(impurity), format_value(gain)]
        for label, left_weight, impurity, gain in zip(
            labels, scores.left_weight, scores.impurity_after, scores.gain, strict=True
        )
    ]
    return TableBlock(
        header=[title, "rows", f"{impurity_name} left", gain_name],
        rows=rows,
        highlighted_rows=highlighted_rows,
        collapsed_caption=caption if len(rows) > _MAX_EXPANDED_ROWS else "",
    )
