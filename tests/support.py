"""Table loaders, table factories and reference results shared by several test modules."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

import orangecontrib.infogain
from orangecontrib.infogain.data.targets import assign_target, infer_default_target

TEST_FILES_DIRECTORY = Path(__file__).parent / "files"
EXAMPLES_DIRECTORY = Path(orangecontrib.infogain.__file__).parent / "examples"
WEKA_DIRECTORY = Path(__file__).parents[2] / "shared" / "weka"

DATASETS_DIRECTORY = WEKA_DIRECTORY.parent / "tables"
requires_datasets = pytest.mark.skipif(
    not DATASETS_DIRECTORY.exists(), reason="../shared/tables is not here"
)

SYNTHETIC_DATASETS = sorted(path.stem for path in TEST_FILES_DIRECTORY.glob("*.json"))
PUBLIC_DATASETS = [
    "breast-cancer",
    "contact-lenses",
    "diabetes",
    "glass",
    "iris",
    "labor",
    "soybean",
    "vote",
    "weather.nominal",
    "weather.numeric",
]
requires_weka_datasets = pytest.mark.skipif(
    not WEKA_DIRECTORY.exists(), reason="../shared/weka is not here"
)
WEKA_CASES = [
    *SYNTHETIC_DATASETS,
    *(pytest.param(name, marks=requires_weka_datasets) for name in PUBLIC_DATASETS),
]


@cache
def load_weka_case(name):
    """Return the table `name` and Weka's stored results for it."""
    if name in SYNTHETIC_DATASETS:
        data_directory = expected_directory = TEST_FILES_DIRECTORY
    else:
        data_directory = WEKA_DIRECTORY / "data"
        expected_directory = WEKA_DIRECTORY / "expected"
    data = Table(str(data_directory / f"{name}.arff"))
    expected = json.loads((expected_directory / f"{name}.json").read_text())
    return data, expected


@cache
def load_churn():
    """Load the uncleaned customer table, with `churn` as its target."""
    data = Table(str(TEST_FILES_DIRECTORY / "churn.csv"))
    *features, target = data.domain.attributes
    return data.transform(Domain(features, target, data.domain.metas))


def load_table(path, target=None):
    """Load `path` with the column `target` as its target; by default, infer it as widgets do."""
    data = Table(str(path))
    return assign_target(data, data.domain[target] if target else infer_default_target(data)[0])


def load_case(name):
    return load_table(TEST_FILES_DIRECTORY / "cases" / f"{name}.csv")


def set_weights(data, weights):
    return Table.from_numpy(data.domain, data.X, data.Y, W=np.asarray(weights, float))


def duplicate_rows(data):
    return Table.concatenate([data, data])


def drop_columns(data, *names):
    domain = data.domain
    features = [variable for variable in domain.attributes if variable.name not in names]
    return data.transform(Domain(features, domain.class_vars, domain.metas))


def load_weather():
    return Table(str(EXAMPLES_DIRECTORY / "weather.arff"))


def make_table(x, y, n_values, n_classes=2, weights=None):
    """Build a table with features x0, x1, ...; `n_values` has their cardinalities (0: numeric)."""
    features = [
        DiscreteVariable(f"x{index}", [f"v{code}" for code in range(cardinality)])
        if cardinality
        else ContinuousVariable(f"x{index}")
        for index, cardinality in enumerate(n_values)
    ]
    target = DiscreteVariable("y", [f"c{code}" for code in range(n_classes)])
    return Table.from_numpy(Domain(features, target), x, np.asarray(y, float), W=weights)


def make_random_table(seed, with_missing=True, with_weights=False, numeric_only=False, n_rows=None):
    """Build a small mixed-type table with ties and informative features. Weights are integers."""
    rng = np.random.default_rng(seed)
    n_rows = n_rows or int(rng.integers(5, 120))
    n_classes = int(rng.integers(2, 5))
    n_values = rng.choice([0] if numeric_only else [0, 0, 2, 3, 6, 40], rng.integers(1, 7))
    y = rng.integers(n_classes, size=n_rows)
    columns = []
    for cardinality in n_values:
        signal = y * rng.choice([0, 1, 2])
        if cardinality:
            columns.append(
                (signal + rng.integers(min(cardinality, 9), size=n_rows) // 2) % cardinality
            )
        else:
            columns.append(np.round(signal + rng.normal(size=n_rows) - 1, rng.integers(0, 3)))
    x = np.column_stack(columns).astype(float)
    if with_missing:
        x[rng.random(x.shape) < rng.choice([0, 0.1, 0.4], len(n_values))] = np.nan
    weights = rng.integers(1, 4, n_rows).astype(float) if with_weights else None
    return make_table(x, y, n_values, n_classes, weights)


def make_noise_table(seed, n_rows=60, n_columns=500):
    """Build class-independent features, alternately numeric and categorical (2 to 30 values)."""
    rng = np.random.default_rng(seed)
    n_values = [int(rng.integers(2, 31)) if index % 2 else 0 for index in range(n_columns)]
    columns = [
        rng.integers(cardinality, size=n_rows) if cardinality else rng.normal(size=n_rows)
        for cardinality in n_values
    ]
    return make_table(np.column_stack(columns), rng.permutation(np.arange(n_rows) % 2), n_values)


def set_numeric_target(data, values):
    """Return the features of `data` with `values` as a numeric target."""
    domain = Domain(data.domain.attributes, ContinuousVariable("y"))
    return Table.from_numpy(
        domain, data.X, np.asarray(values, float), W=data.W if data.has_weights() else None
    )
