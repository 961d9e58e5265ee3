"""Generate small random datasets whose ID3 trees are unambiguous."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import cycle, product
from typing import NamedTuple

import numpy as np
from Orange.data import Table

from ..core.runtime.parallel import ProgressCallback, ignore_progress
from ..core.stats.measures import WEKA_EPSILON, information_gain
from .scenarios import SCENARIOS, Scenario

MIN_ROWS = 10
MAX_ROWS = 16
_ALLOWED_DEPTHS = (2, 3)
#: The minimum difference between any two gains at a node. A gain calculated with three decimals
#: has a rounding error of at most 0.002.
MIN_GAIN_DIFFERENCE = 0.005

#: The value index of each feature, followed by the class index.
type EncodedRow = tuple[int, ...]


class Exercise(NamedTuple):
    """A generated dataset and the scenario that describes it."""

    scenario: Scenario
    data: Table


def generate_exercises(
    seed: int, progress: ProgressCallback = ignore_progress
) -> Iterator[Exercise]:
    """Yield an infinite sequence of exercises that depends only on `seed`.

    A shorter set is therefore a prefix of a longer one. No two exercises have the same gains at
    the root, so students cannot copy each other's results. `progress` is called with 0 before
    each random draw, so that it can cancel the search.
    """
    # Unlike that of `Generator`, the stream of `RandomState` is stable across NumPy versions.
    rng = np.random.RandomState(seed)
    used_root_gains: set[tuple[float, ...]] = set()
    for scenario in cycle(SCENARIOS):
        cardinalities = [len(values) for values in scenario.feature_values.values()]
        value_combinations = np.array(list(product(*map(range, cardinalities))))
        columns = list(range(len(cardinalities)))
        while True:
            progress(0)
            rows = _sample_rows(value_combinations, rng)
            if _compute_tree_depth(rows, cardinalities, columns) not in _ALLOWED_DEPTHS:
                continue
            gains = _compute_gains(rows, cardinalities, columns)
            root_gains = tuple(round(gain, 3) for gain in gains)
            distinct_counts = [len(set(values)) for values in zip(*rows, strict=True)]
            has_all_values = distinct_counts == [*cardinalities, 2]
            if has_all_values and root_gains not in used_root_gains:
                break
        used_root_gains.add(root_gains)
        data = Table.from_numpy(scenario.build_domain(), np.array(rows, float))
        yield Exercise(scenario=scenario, data=data)


def _sample_rows(value_combinations: np.ndarray, rng: np.random.RandomState) -> list[EncodedRow]:
    """Sample distinct rows, and label "yes" those with a high randomly weighted sum of values."""
    n_rows = rng.randint(MIN_ROWS, MAX_ROWS + 1)
    x = value_combinations[rng.permutation(len(value_combinations))[:n_rows]]
    n_features = value_combinations.shape[1]
    feature_weights = rng.randint(1, 10, n_features) * 2 // value_combinations.max(axis=0)
    scores = x @ feature_weights
    threshold = np.sort(scores)[rng.randint(n_rows // 3, 2 * n_rows // 3)]
    return [tuple(row) for row in np.column_stack([x, scores > threshold]).tolist()]


def _compute_tree_depth(
    rows: list[EncodedRow], cardinalities: list[int], columns: list[int]
) -> float:
    """Return the depth of the ID3 tree; infinity for a tie, an empty branch or an impure leaf."""
    n_positive = sum(row[-1] for row in rows)
    if 2 * n_positive == len(rows):
        return np.inf
    if n_positive in (0, len(rows)):
        return 0
    gains = _compute_gains(rows, cardinalities, columns)
    # Each gain must be either 0 or at least MIN_GAIN_DIFFERENCE.
    sorted_gains = sorted(gains if min(gains) < WEKA_EPSILON else [0, *gains])
    if max(gains) < MIN_GAIN_DIFFERENCE or (np.diff(sorted_gains) < MIN_GAIN_DIFFERENCE).any():
        return np.inf
    best_column = columns[gains.index(max(gains))]
    remaining_columns = [column for column in columns if column != best_column]
    branches = (
        [row for row in rows if row[best_column] == value]
        for value in range(cardinalities[best_column])
    )
    return 1 + max(
        _compute_tree_depth(branch, cardinalities, remaining_columns) for branch in branches
    )


def _compute_gains(
    rows: list[EncodedRow], cardinalities: list[int], columns: list[int]
) -> list[float]:
    """Return the information gain of each of `columns`."""
    gains = []
    for column in columns:
        counts = [[0, 0] for _ in range(cardinalities[column])]
        for row in rows:
            counts[row[column]][row[-1]] += 1
        # The gain does not depend on the order of the groups, so sorting gives more cache hits.
        gains.append(_compute_cached_gain(tuple(sorted(map(tuple, counts)))))
    return gains


@lru_cache(maxsize=20_000)
def _compute_cached_gain(counts: tuple[tuple[int, ...], ...]) -> float:
    return information_gain(np.array(counts))
