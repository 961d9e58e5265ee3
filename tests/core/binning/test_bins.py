"""Tests of bin encoding and counting, with `np.searchsorted` as the reference."""

import numpy as np
import pytest
import scipy.sparse as sp

from orangecontrib.infogain.core.binning.bins import Bins, encode_columns
from orangecontrib.infogain.core.binning.counts import build_contingency_tables
from orangecontrib.infogain.core.data.dataset import NUMERIC, Dataset, Features
from orangecontrib.infogain.core.runtime.ragged import compute_offsets


@pytest.mark.usefixtures("kernel_mode")
@pytest.mark.parametrize("convert_matrix", [np.array, np.asfortranarray, sp.csr_matrix])
def test_codes_and_counts_match_searchsorted_across_batches(convert_matrix):
    rng = np.random.default_rng(0)
    n_cuts = np.array([*range(35), 63, 64, 65, 300])
    n_columns = len(n_cuts)
    cut_points = [np.arange(cut_count) - 2.0 for cut_count in n_cuts]
    x = rng.integers(-8, 2 * n_cuts, (150, n_columns)) / 2
    x[:3] = [[np.nan], [np.inf], [-np.inf]]
    features = Features(convert_matrix(x), [NUMERIC] * n_columns, [""] * n_columns)
    bins = Bins(
        n_values=features.n_values,
        cut_offsets=compute_offsets(n_cuts),
        cut_points=np.concatenate(cut_points),
        n_candidates=n_cuts,
    )
    expected_codes = np.column_stack(
        [cut_points[column].searchsorted(x[:, column]) for column in range(n_columns)]
    )
    expected_codes[0] = n_cuts + 1
    assert encode_columns(features, bins, np.arange(n_columns)).tolist() == expected_codes.tolist()

    weights = rng.integers(3, size=150).astype(float)
    tables = build_contingency_tables(Dataset.from_features(features, weights), bins)
    for column, cut_count in enumerate(n_cuts):
        expected_counts = np.bincount(expected_codes[:, column], weights, cut_count + 2)
        assert tables.get_table(column)[:, 0].tolist() == expected_counts.tolist()
