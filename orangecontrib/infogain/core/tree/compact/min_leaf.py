"""The default minimum leaf weight, which prevents leaves too small to be useful as segments."""

import math

import numpy as np

from ...data.dataset import Dataset

#: On a large dataset the default is this fraction of the total weight, up to `MAX_MIN_LEAF`.
CLASSIFICATION_MIN_LEAF_FRACTION = 1 / 500
REGRESSION_MIN_LEAF_FRACTION = 1 / 300
MAX_MIN_LEAF = 30
#: The number of rows that a segment needs, unless that exceeds `MAX_SEGMENT_FRACTION` of all.
SEGMENT_SIZE = 20
MAX_SEGMENT_FRACTION = 1 / 15
#: A number or several classes need more leaves than two classes do. For them the segment size is
#: this fraction of the total weight, between `MIN_SEGMENT_SIZE` and `SEGMENT_SIZE`.
FINE_SEGMENT_FRACTION = 1 / 75
MIN_SEGMENT_SIZE = 6
#: A class with less weight cannot save the cost of a leaf, so it does not lower the default.
MIN_CLASS_WEIGHT = 3
#: The segment size guards against noise. It shrinks if a tree leaves less than this
#: fraction of the target's variance or entropy unexplained, down to `MIN_NOISELESS_SIZE`.
NOISY_VARIANCE_FRACTION = 0.6
NOISY_ENTROPY_FRACTION = 0.3
MIN_NOISELESS_SIZE = 2


def compute_default_min_leaf(dataset: Dataset, unexplained_fraction: float = 1.0) -> float:
    """Return the `min_leaf` that applies if the user has set none.

    `unexplained_fraction` is the part of the target's entropy or variance that a tree leaves.
    """
    total_weight = dataset.total_weight
    is_regression = dataset.target_values is not None
    class_totals = dataset.class_totals[dataset.class_totals > 0]
    fraction = REGRESSION_MIN_LEAF_FRACTION if is_regression else CLASSIFICATION_MIN_LEAF_FRACTION
    min_leaf = min(total_weight * fraction, MAX_MIN_LEAF)
    if not dataset.is_small_dataset:
        segment_size: float = SEGMENT_SIZE
        if len(class_totals) != 2:
            segment_size = np.clip(
                total_weight * FINE_SEGMENT_FRACTION, MIN_SEGMENT_SIZE, SEGMENT_SIZE
            )
        segment_size = min(segment_size, total_weight * MAX_SEGMENT_FRACTION)
        if is_regression:
            segment_size *= min(unexplained_fraction / NOISY_VARIANCE_FRACTION, 1)
        else:  # Entropy falls more slowly with the noise than variance does.
            segment_size *= min(unexplained_fraction / NOISY_ENTROPY_FRACTION, 1) ** 2
        min_leaf = max(min_leaf, segment_size, MIN_NOISELESS_SIZE)
    # The rarest class must be able to form a leaf.
    rare_weight = class_totals[class_totals >= MIN_CLASS_WEIGHT].min(initial=math.inf)
    max_min_leaf = rare_weight / 2
    if len(class_totals) == 2:
        max_min_leaf = max(max_min_leaf, min(rare_weight, MIN_SEGMENT_SIZE))
    min_leaf = min(min_leaf, max_min_leaf)
    return float(min_leaf) if dataset.is_weighted else math.ceil(min_leaf)
