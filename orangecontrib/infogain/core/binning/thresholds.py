"""Finds the best threshold in one sorted column, for both discretization and tree growing."""

import math

import numpy as np

from ..data.column_buffer import ColumnBuffer, Samples, accumulate_class_counts, get_item_value
from ..data.dataset import subtract_with_tolerance
from ..runtime.kernels import jitable, jitable_inline, unsigned
from ..stats.criteria import ERROR, GINI, Criterion, compute_class_term, compute_weighted_impurity
from ..stats.measures import TIE_TOLERANCE


@jitable
def count_split_classes(
    buffer: ColumnBuffer, start: int, cut_index: int, stop: int, counts: np.ndarray, n_classes: int
) -> None:
    """Write the class weights on each side of `cut_index` to `counts`, shape (2, n_classes).

    `buffer.class_totals` must hold the class weights of the items in [`start`, `stop`). The sides
    are recounted because the running sums of `find_best_cut` accumulate too much rounding error to
    detect a tie between columns.
    """
    short_side = int(cut_index - start > stop - cut_index)
    for label in range(n_classes):
        counts[short_side, label] = 0.0
    short_start = cut_index if short_side else start
    short_stop = stop if short_side else cut_index
    accumulate_class_counts(buffer, short_start, short_stop, counts[short_side])
    for label in range(n_classes):
        counts[1 - short_side, label] = subtract_with_tolerance(
            buffer.class_totals[label], counts[short_side, label]
        )


@jitable
def compute_threshold(buffer: ColumnBuffer, cut_index: int, samples: Samples, column: int) -> float:
    """Return the threshold between the buffer items `cut_index - 1` and `cut_index`."""
    return compute_midpoint(
        get_item_value(buffer, cut_index - 1, samples, column),
        get_item_value(buffer, cut_index, samples, column),
    )


@jitable
def compute_midpoint(lower: float, upper: float) -> float:
    """Return `t` with `lower <= t < upper`: the midpoint, if it is finite and representable."""
    midpoint = (lower + upper) / 2
    if math.isinf(midpoint) or math.isnan(midpoint):
        if math.isinf(lower):
            return 0.0 if upper > 0 else max(2 * upper - 1, -1.7976931348623157e308)
        midpoint = lower / 2 + upper / 2
    return midpoint if midpoint < upper else lower


@jitable_inline
def find_best_cut(
    buffer: ColumnBuffer,
    start: int,
    stop: int,
    n_classes: int,
    min_side_weight: float,
    tolerance: float,
    criterion: Criterion,
) -> tuple[int, int]:
    """Find the cut that minimizes the weighted impurity of the items in [`start`, `stop`).

    Parameters
    ----------
    buffer : ColumnBuffer
        Its `class_totals` must hold the class weights of those items.
    start, stop, n_classes : int
    min_side_weight : float
        The minimum total weight on each side of the cut.
    tolerance : float
        A later cut replaces an earlier one only if it is better by this much per unit of weight.
    criterion : Criterion

    Returns
    -------
    cut_index : int
        The first item to the right of the cut, or -1 if no cut is valid.
    n_candidates : int
        The number of valid cuts.
    """
    min_index = start + 1
    side_weight = buffer.weights[start]
    while min_index < stop and side_weight < min_side_weight:
        side_weight += buffer.weights[min_index]
        min_index += 1
    max_index = stop - 1
    side_weight = buffer.weights[stop - 1]
    while max_index > start and side_weight < min_side_weight:
        max_index -= 1
        side_weight += buffer.weights[max_index]
    n_candidates = 0
    for item in range(min_index, max_index + 1):
        n_candidates += int(buffer.can_cut[unsigned(item)])
    if n_candidates == 0:
        return -1, 0
    if n_classes == 2 and criterion.impurity_type == GINI:
        cut_index = _find_best_gini_cut(buffer, start, min_index, max_index, tolerance)
        return cut_index, n_candidates

    total_weight = 0.0
    left_terms = 0.0
    right_terms = 0.0
    for label in range(n_classes):
        total_weight += buffer.class_totals[label]
        buffer.left_totals[label] = 0.0
        buffer.left_terms[label] = 0.0
        buffer.right_terms[label] = compute_class_term(criterion, buffer.class_totals[label])
        right_terms += buffer.right_terms[label]
    # The best cut is never inside a run of one class (Fayyad and Irani), so such cuts are skipped.
    # With a larger `tolerance` they could still decide a near tie, and must be evaluated.
    skip_after = min_index if tolerance <= TIE_TOLERANCE else max_index
    best_index = -1
    impurity_bound = np.inf
    cumulative_weight = 0.0
    left_weight = 0.0
    batch_size = len(buffer.boundary_indices)
    for batch_start in range(start + 1, max_index + 1, batch_size):
        # Collect the boundaries without branches, which noisy labels would make unpredictable.
        n_boundaries = 0
        for item in range(batch_start, min(batch_start + batch_size, max_index + 1)):
            current = unsigned(item)
            previous = unsigned(item - 1)
            cumulative_weight += buffer.weights[previous]
            buffer.boundary_indices[unsigned(n_boundaries)] = item
            buffer.cumulative_weights[unsigned(n_boundaries)] = cumulative_weight
            can_skip = (skip_after < item) & (item < max_index) & buffer.can_cut[previous]
            can_skip &= buffer.can_cut[unsigned(item + 1)]
            is_class_change = buffer.labels[current] != buffer.labels[previous]
            n_boundaries += int(is_class_change | (buffer.can_cut[current] > can_skip))
        for boundary in range(n_boundaries):
            item = int(buffer.boundary_indices[boundary])
            # All items since the previous boundary have this label.
            run_label = unsigned(buffer.labels[unsigned(item - 1)])
            run_weight = buffer.cumulative_weights[boundary] - left_weight
            left_count = buffer.left_totals[run_label] + run_weight
            left_term = compute_class_term(criterion, left_count)
            right_term = compute_class_term(criterion, buffer.class_totals[run_label] - left_count)
            left_terms += left_term - buffer.left_terms[run_label]
            right_terms += right_term - buffer.right_terms[run_label]
            buffer.left_terms[run_label] = left_term
            buffer.right_terms[run_label] = right_term
            left_weight = buffer.cumulative_weights[boundary]
            buffer.left_totals[run_label] = left_count
            # The impurity is computed even where no cut is valid, which is faster than a branch.
            if criterion.impurity_type == ERROR:
                left_terms = _find_max_term(buffer.left_terms, n_classes)
                right_terms = _find_max_term(buffer.right_terms, n_classes)
            right_weight = total_weight - left_weight
            impurity = compute_weighted_impurity(criterion, left_weight, left_terms)
            impurity += compute_weighted_impurity(criterion, right_weight, right_terms)
            if (impurity < impurity_bound) & buffer.can_cut[unsigned(item)] & (item >= min_index):
                best_index = item
                impurity_bound = impurity - tolerance * total_weight
    return best_index, n_candidates


@jitable
def _find_best_gini_cut(
    buffer: ColumnBuffer, start: int, min_index: int, max_index: int, tolerance: float
) -> int:
    """Return the result of `find_best_cut` for two classes and the Gini index, as in regression.

    A cut's gain is then proportional to the squared excess of one class on its left side, so the
    sums stay in registers, and only a new best cut needs a division.
    """
    total_weight = buffer.class_totals[0] + buffer.class_totals[1]
    rate = buffer.class_totals[1] / total_weight
    left_weight = 0.0
    left_excess = 0.0
    best_index = -1
    gain_bound = 0.0  # In half the gain per unit of weight.
    for item in range(start + 1, max_index + 1):
        weight = buffer.weights[unsigned(item - 1)]
        left_weight += weight
        left_excess += weight * (buffer.labels[unsigned(item - 1)] - rate)
        side_product = left_weight * (total_weight - left_weight)
        is_better = (side_product > 0) & (left_excess * left_excess > gain_bound * side_product)
        if (is_better | (best_index < 0)) & buffer.can_cut[unsigned(item)] & (item >= min_index):
            best_index = item
            gain = left_excess * left_excess / side_product if side_product > 0 else 0.0
            gain_bound = gain + tolerance / 2
    return best_index


@jitable
def _find_max_term(terms: np.ndarray, n_classes: int) -> float:
    max_term = 0.0
    for label in range(n_classes):
        max_term = max(max_term, terms[label])
    return max_term
