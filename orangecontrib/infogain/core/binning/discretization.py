"""Finds the cut points of numeric columns: MDL, best split, equal frequency or equal width."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ..data.column_buffer import (
    ColumnBuffer,
    Samples,
    accumulate_class_counts,
    allocate_column_buffer,
    get_item_value,
    read_column,
)
from ..data.dataset import Dataset
from ..data.presort import build_sorted_stream, split_column_blocks
from ..runtime.kernels import LargeKernel, jitable, jitable_inline
from ..runtime.parallel import ProgressCallback, ignore_progress, map_parallel
from ..runtime.ragged import compute_offsets
from ..stats.criteria import ENTROPY, Criterion, compute_split_impurities
from ..stats.measures import TIE_TOLERANCE
from .bins import Bins
from .thresholds import compute_threshold, count_split_classes, find_best_cut

MDL, BEST_SPLIT, EQUAL_FREQUENCY, EQUAL_WIDTH = range(4)
DISCRETIZATION_METHODS = {
    "mdl": MDL,
    "best_split": BEST_SPLIT,
    "equal_frequency": EQUAL_FREQUENCY,
    "equal_width": EQUAL_WIDTH,
}


class MdlCandidate(NamedTuple):
    """The best cut of one interval of a column, as evaluated by the MDL criterion."""

    threshold: float
    total_weight: float  # The weight of the rows in the interval.
    gain: float  # In bits per unit of weight.
    cost: float  # The description length of the cut, in the same unit.

    @property
    def is_accepted(self) -> bool:
        return _is_cut_accepted(self.gain, self.cost)


class _CutOutput(NamedTuple):
    """The output of `_discretize_columns` for a block of columns."""

    cut_points: np.ndarray  # Concatenated over the columns.
    n_cuts: np.ndarray  # Per column.
    n_candidates: np.ndarray  # Per column.
    trace: np.ndarray  # Row `i` holds the `MdlCandidate` fields of the i-th evaluated cut.


def compute_default_bin_count(n_rows: float) -> int:
    """Return the bin count for unsupervised binning: the cube root of `n_rows`, from 2 to 10.

    That resolves the shape of a distribution and leaves enough rows in each bin.
    """
    return int(np.clip(round(n_rows ** (1 / 3)), 2, 10))


def find_bins(
    dataset: Dataset,
    method: str,
    n_bins: int = 10,
    progress: ProgressCallback = ignore_progress,
    impurity_type: int = ENTROPY,
) -> Bins:
    """Discretize the numeric columns of `dataset`. A categorical column has a bin per category.

    Parameters
    ----------
    dataset : Dataset
    method : str
        A key of `DISCRETIZATION_METHODS`, or "binarize".
    n_bins : int
        The maximum number of bins for "equal_frequency" and "equal_width".
    progress : ProgressCallback
    impurity_type : int
        The criterion for "best_split". MDL always uses entropy.
    """
    get_samples = cache(partial(Samples.from_dataset, dataset))
    (bins,) = find_bins_per_target(dataset, [get_samples], method, n_bins, progress, impurity_type)
    return bins


def find_bins_per_target(
    dataset: Dataset,
    sample_factories: Sequence[Callable[[], Samples]],
    method: str,
    n_bins: int,
    progress: ProgressCallback = ignore_progress,
    impurity_type: int = ENTROPY,
) -> list[Bins]:
    """Run `find_bins` for several targets on the same rows, sorting each column only once.

    Each of `sample_factories` returns the active rows with the labels and weights of one target.
    """
    features = dataset.features
    numeric_columns = features.is_numeric.nonzero()[0]
    if not len(numeric_columns):
        return [Bins.from_features(features)] * len(sample_factories)
    if method == "binarize":
        bins = Bins(
            n_values=features.n_values,
            cut_offsets=compute_offsets(features.is_numeric.astype(np.int64)),
            cut_points=np.zeros(len(numeric_columns)),
            n_candidates=np.zeros(features.n_columns, np.int64),
            is_binarized=True,
        )
        return [bins] * len(sample_factories)

    if method != "best_split":
        impurity_type = ENTROPY
    discretizer = _Discretizer(dataset, DISCRETIZATION_METHODS[method], n_bins, impurity_type)

    def discretize_block(columns: np.ndarray) -> list[_CutOutput]:
        stream = build_sorted_stream(features, columns, dataset.row_indices)
        return [
            discretizer.find_cuts(stream, columns, get_samples())
            for get_samples in sample_factories
        ]

    blocks = split_column_blocks(features, numeric_columns)
    outputs_per_block = map_parallel(discretize_block, blocks, progress)
    bins_per_target = []
    for outputs in zip(*outputs_per_block, strict=True):
        n_cuts = np.zeros(features.n_columns, np.int64)
        n_cuts[numeric_columns] = np.concatenate([output.n_cuts for output in outputs])
        n_candidates = np.zeros(features.n_columns, np.int64)
        n_candidates[numeric_columns] = np.concatenate([output.n_candidates for output in outputs])
        bins = Bins(
            n_values=features.n_values,
            cut_offsets=compute_offsets(n_cuts),
            cut_points=np.concatenate([output.cut_points for output in outputs]),
            n_candidates=n_candidates,
        )
        bins_per_target.append(bins)
    return bins_per_target


def trace_mdl_candidates(dataset: Dataset, column: int, max_candidates: int) -> list[MdlCandidate]:
    """Return the first `max_candidates` cuts that MDL evaluates in `column`, in that order."""
    columns = np.array([column])
    stream = build_sorted_stream(dataset.features, columns, dataset.row_indices)
    discretizer = _Discretizer(dataset, MDL, n_bins=0)
    output = discretizer.find_cuts(stream, columns, Samples.from_dataset(dataset), max_candidates)
    return [
        MdlCandidate(threshold=threshold, total_weight=total_weight, gain=gain, cost=cost)
        for threshold, total_weight, gain, cost in output.trace.tolist()
        if total_weight > 0
    ]


class _CutContext(NamedTuple):
    """The parameters, samples and workspace of `_discretize_columns`."""

    method: int
    n_bins: int
    criterion: Criterion
    samples: Samples
    buffer: ColumnBuffer
    side_counts: np.ndarray  # Shape (2, n_classes): the class weights on each side of a cut.
    stop_stack: np.ndarray  # The stop indices of the intervals that remain to be cut.


class _Discretizer:
    """Allocates the buffers of `_discretize_columns` and calls it."""

    def __init__(
        self, dataset: Dataset, method: int, n_bins: int, impurity_type: int = ENTROPY
    ) -> None:
        self.method = method
        self.n_bins = n_bins
        self.job_size = dataset.features.n_elements
        max_count = min(dataset.total_weight, self.job_size)
        self.criterion = Criterion.from_max_count(max_count, impurity_type)

    def find_cuts(
        self, stream: np.ndarray, columns: np.ndarray, samples: Samples, trace_length: int = 0
    ) -> _CutOutput:
        """Discretize the `columns` in `stream`, and record up to `trace_length` MDL candidates."""
        n_classes = len(samples.class_totals)
        buffer = allocate_column_buffer(len(samples.row_indices), n_classes)
        context = _CutContext(
            method=self.method,
            n_bins=self.n_bins,
            criterion=self.criterion,
            samples=samples,
            buffer=buffer,
            side_counts=np.empty((2, n_classes)),
            stop_stack=np.empty(len(buffer.sample_indices), np.int32),
        )
        output = _CutOutput(
            cut_points=np.empty(len(stream) + self.n_bins * len(columns)),
            n_cuts=np.zeros(len(columns), np.int64),
            n_candidates=np.zeros(len(columns), np.int64),
            trace=np.zeros((trace_length, len(MdlCandidate._fields))),
        )
        total_cuts = _discretize_columns(context, stream, columns, output, job_size=self.job_size)
        return output._replace(cut_points=output.cut_points[:total_cuts].copy())


@LargeKernel
def _discretize_columns(
    context: _CutContext, stream: np.ndarray, columns: np.ndarray, output: _CutOutput
) -> int:
    """Fill `output` for every column in `stream`, and return the total number of cut points."""
    offset = 0
    index = 0
    total_cuts = 0
    while offset < len(stream):
        column, n_items, offset = read_column(stream, offset, context.samples, context.buffer)
        while columns[index] != column:
            index += 1
        if n_items < 2:
            continue
        cut_points = output.cut_points[total_cuts:]
        if context.method == EQUAL_WIDTH:
            n_cuts = _find_equal_width_cuts(context, column, n_items, cut_points)
        elif context.method == EQUAL_FREQUENCY:
            n_cuts = _find_equal_frequency_cuts(context, column, n_items, cut_points)
        else:
            n_cuts, n_candidates = _find_supervised_cuts(
                context, column, n_items, cut_points, output.trace
            )
            output.n_candidates[index] = n_candidates
        output.n_cuts[index] = n_cuts
        total_cuts += n_cuts
    return total_cuts


@jitable_inline
def _is_cut_accepted(gain: float, cost: float) -> bool:
    return gain > max(cost, TIE_TOLERANCE)


@jitable_inline
def _find_supervised_cuts(
    context: _CutContext, column: int, n_items: int, cut_points: np.ndarray, trace: np.ndarray
) -> tuple[int, int]:
    """Split at the best cut, then split each side, left first, while MDL accepts the cut.

    `BEST_SPLIT` stops after the first cut. Returns the number of `cut_points` written and the
    number of candidate thresholds in the column.
    """
    buffer = context.buffer
    samples = context.samples
    side_counts = context.side_counts
    stop_stack = context.stop_stack
    n_classes = len(buffer.class_totals)
    start = 0
    depth = 0
    n_cuts = 0
    n_traced = 0
    max_candidates = 0
    stop_stack[0] = n_items
    while depth >= 0:
        stop = int(stop_stack[depth])
        cut_index, n_candidates = find_best_cut(
            buffer, start, stop, n_classes, 0.0, TIE_TOLERANCE, context.criterion
        )
        max_candidates = max(max_candidates, n_candidates)
        if cut_index >= 0:
            if context.method == BEST_SPLIT:
                cut_points[0] = compute_threshold(buffer, cut_index, samples, column)
                return 1, n_candidates
            count_split_classes(buffer, start, cut_index, stop, side_counts, n_classes)
            total_weight, gain, cost = _evaluate_mdl_cut(
                side_counts, n_candidates, buffer.left_totals, context.criterion
            )
            if n_traced < len(trace):
                trace[n_traced, 0] = compute_threshold(buffer, cut_index, samples, column)
                trace[n_traced, 1] = total_weight
                trace[n_traced, 2] = gain
                trace[n_traced, 3] = cost
                n_traced += 1
            if _is_cut_accepted(gain, cost):
                depth += 1
                stop_stack[depth] = cut_index
                for label in range(n_classes):
                    buffer.class_totals[label] = side_counts[0, label]
                continue
        start = stop
        depth -= 1
        if depth >= 0:
            cut_points[n_cuts] = compute_threshold(buffer, start, samples, column)
            n_cuts += 1
            for label in range(n_classes):
                buffer.class_totals[label] = 0.0
            accumulate_class_counts(buffer, start, stop_stack[depth], buffer.class_totals)
    return n_cuts, max_candidates


@jitable
def _evaluate_mdl_cut(
    side_counts: np.ndarray, n_candidates: int, class_totals: np.ndarray, criterion: Criterion
) -> tuple[float, float, float]:
    """Return a cut's total weight, and its gain and cost per unit of weight.

    The cost is Fayyad and Irani's, with Weka's "better encoding". `class_totals` is workspace.
    """
    cost_bits = math.log2(n_candidates)
    total_weight = 0.0
    gain = 0.0
    for step in range(3):  # The left side, the right side, then both.
        start = step % 2
        stop = min(step + 1, 2)
        total_weight, entropy_before, entropy_after, _ = compute_split_impurities(
            criterion, side_counts[start:stop], class_totals
        )
        n_classes = 0
        for count in class_totals:
            n_classes += int(count > 0)
        if step < 2:
            cost_bits += n_classes * entropy_before
        else:
            gain = entropy_before - entropy_after
            # log2(3^n_classes − 2), in a form that does not overflow with a thousand classes.
            correction = math.log2(1 - 2 * math.exp(-n_classes * math.log(3)))
            cost_bits += n_classes * math.log2(3) + correction
            cost_bits -= n_classes * entropy_before
    return total_weight, gain, cost_bits / total_weight


@jitable
def _find_equal_frequency_cuts(
    context: _CutContext, column: int, n_items: int, cut_points: np.ndarray
) -> int:
    """End each bin as near as possible to an equal fraction of the remaining weight.

    Equal values stay in one bin. Returns the number of `cut_points` written.
    """
    buffer = context.buffer
    n_bins = context.n_bins
    remaining_weight = buffer.weights[0]
    remaining_values = 1
    for item in range(1, n_items):
        remaining_weight += buffer.weights[item]
        remaining_values += int(buffer.can_cut[item])
    n_cuts = 0
    item = 0
    bin_weight = 0.0
    while item < n_items and n_cuts < n_bins - 1:
        value_start = item
        value_weight = buffer.weights[item]
        item += 1
        while item < n_items and not buffer.can_cut[item]:
            value_weight += buffer.weights[item]
            item += 1
        remaining_bins = n_bins - n_cuts
        is_full = bin_weight + value_weight / 2 > remaining_weight / remaining_bins * (1 + 1e-9)
        if bin_weight > 0 and (is_full or remaining_values < remaining_bins):
            cut_points[n_cuts] = compute_threshold(buffer, value_start, context.samples, column)
            n_cuts += 1
            remaining_weight -= bin_weight
            bin_weight = 0.0
        bin_weight += value_weight
        remaining_values -= 1
    return n_cuts


@jitable
def _find_equal_width_cuts(
    context: _CutContext, column: int, n_items: int, cut_points: np.ndarray
) -> int:
    """Divide the range of the finite values evenly. Return the number of `cut_points` written."""
    n_bins = context.n_bins
    min_value = np.inf
    max_value = -np.inf
    for i in range(n_items):
        if math.isinf(min_value):
            min_value = get_item_value(context.buffer, i, context.samples, column)
        if math.isinf(max_value):
            max_value = get_item_value(context.buffer, n_items - 1 - i, context.samples, column)
    n_cuts = 0
    for i in range(1, n_bins):
        cut = min_value + (max_value / n_bins - min_value / n_bins) * i
        if min_value <= cut < max_value and (n_cuts == 0 or cut > cut_points[n_cuts - 1]):
            cut_points[n_cuts] = cut
            n_cuts += 1
    return n_cuts
