"""Generators of seeded synthetic tables for the benchmarks."""

import numpy as np
import scipy.sparse as sp
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table


def _build_table(x, y, cardinalities, n_classes) -> Table:
    """Build a table. A column whose item in `cardinalities` is 0 is numeric."""
    features = [
        DiscreteVariable(f"x{column}", [f"v{code}" for code in range(cardinality)])
        if cardinality
        else ContinuousVariable(f"x{column}", sparse=sp.issparse(x))
        for column, cardinality in enumerate(cardinalities)
    ]
    target = DiscreteVariable("y", [f"c{code}" for code in range(n_classes)])
    return Table.from_numpy(Domain(features, target), x, y.astype(float))


def _generate_labels(rng, signal, n_classes):
    """Bin `signal` into `n_classes` equal-frequency classes, and add 5% label noise."""
    y = np.searchsorted(np.quantile(signal, np.arange(1, n_classes) / n_classes), signal)
    is_flipped = rng.random(len(y)) < 0.05
    return np.where(is_flipped, (y + rng.integers(1, n_classes, len(y))) % n_classes, y)


def make_categorical_table(rng, n_rows, n_columns, n_classes=2) -> Table:
    """Return a table of features with 2 to 8 values. The first five determine the class."""
    cardinalities = rng.integers(2, 9, n_columns)
    x = rng.integers(cardinalities, size=(n_rows, n_columns))
    signal = sum(rng.normal(size=cardinalities[column])[x[:, column]] for column in range(5))
    return _build_table(
        x.astype(float), _generate_labels(rng, signal, n_classes), cardinalities, n_classes
    )


def make_numeric_table(rng, n_rows, n_columns, n_classes=2) -> Table:
    """Return a table of standard normal features. The first five determine the class."""
    x = rng.normal(size=(n_rows, n_columns))
    signal = x[:, 0] + x[:, 1] * x[:, 2] + np.sin(2 * x[:, 3]) + 0.5 * x[:, 4]
    return _build_table(x, _generate_labels(rng, signal, n_classes), [0] * n_columns, n_classes)


def make_word_count_table(rng, n_rows, n_columns, words_per_row=80) -> Table:
    """Return a sparse table of word counts with Zipf-distributed frequencies."""
    frequency = 1 / (np.arange(n_columns) + 10)
    columns = rng.choice(n_columns, n_rows * words_per_row, p=frequency / frequency.sum())
    rows = np.repeat(np.arange(n_rows), words_per_row)
    x = sp.csr_matrix((np.ones(len(rows)), (rows, columns)), shape=(n_rows, n_columns))
    signal = x[:, :200] @ rng.normal(size=200)
    return _build_table(x, _generate_labels(rng, signal, 2), [0] * n_columns, 2)


def round_features(data: Table) -> Table:
    """Round the features to one decimal place, which leaves about 80 unique values per column."""
    return Table.from_numpy(data.domain, data.X.round(1), data.Y)


def add_missing_values(rng, data: Table, fraction: float) -> Table:
    """Return a copy of `data` with a random `fraction` of the feature values missing."""
    x = np.where(rng.random(data.X.shape) < fraction, np.nan, data.X)
    return Table.from_numpy(data.domain, x, data.Y)


def add_random_weights(rng, data: Table) -> Table:
    """Return `data` with row weights drawn uniformly from [0.5, 3)."""
    return Table.from_numpy(data.domain, data.X, data.Y, W=rng.uniform(0.5, 3, len(data)))
