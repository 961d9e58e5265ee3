"""Tests of the sorted stream, with `np.sort` as the reference."""

import numpy as np
import pytest
import scipy.sparse as sp

from orangecontrib.infogain.core.data.dataset import NUMERIC, Features
from orangecontrib.infogain.core.data.presort import MISSING_RUN, build_sorted_stream

pytestmark = pytest.mark.usefixtures("kernel_mode")
COLUMN_GENERATORS = {
    "ties": lambda rng: rng.integers(-3, 4, 300).astype(float),
    "missing": lambda rng: np.where(rng.random(300) < 0.3, np.nan, rng.normal(size=300)),
    "extremes": lambda rng: rng.choice([-np.inf, -1e308, -0.0, 0.0, 5e-324, 1.0, np.inf], 300),
    "some sort keys tie": lambda rng: rng.integers(99, size=300) + 2e-14 * rng.random(300),
    "all sort keys tie": lambda rng: 1e9 + rng.permutation(300) * 2.0**-23,
}


def decode_runs(stream):
    """Map each (column, run_type) to the run's sample indices and `is_new_value` flags."""
    marker_indices = np.flatnonzero(stream < 0)
    runs = np.split(stream, marker_indices)[1:]
    return {divmod(~int(run[0]), 3): (run[1:] >> 1, run[1:] & 1) for run in runs}


@pytest.mark.parametrize("convert_matrix", [np.array, np.asfortranarray, sp.csr_matrix])
def test_stream_is_sorted_and_marks_ties_and_missing_values(convert_matrix):
    rng = np.random.default_rng(0)
    names = list(COLUMN_GENERATORS)
    x = np.column_stack([generate_column(rng) for generate_column in COLUMN_GENERATORS.values()])
    rows = np.flatnonzero(rng.random(300) < 0.8).astype(np.int32)
    features = Features(convert_matrix(x), [NUMERIC] * len(names), names)
    runs = decode_runs(build_sorted_stream(features, np.arange(len(names)), rows))
    for column, name in enumerate(names):
        values = x[rows, column]
        missing_indices, _ = runs.pop((column, MISSING_RUN), ([], []))
        assert sorted(missing_indices) == np.flatnonzero(np.isnan(values)).tolist(), name
        column_runs = [run for (run_column, _), run in runs.items() if run_column == column]
        sample_indices, is_new_value = np.hstack(column_runs)
        is_stored = ~np.isnan(values) & ((values != 0) | (not features.is_sparse))
        assert sorted(sample_indices) == np.flatnonzero(is_stored).tolist(), name
        sorted_values = values[sample_indices]
        assert sorted_values.tolist() == np.sort(values[is_stored]).tolist(), name
        assert is_new_value.tolist() == [1, *(sorted_values[1:] != sorted_values[:-1])], name
