"""Row hashes, and the search for duplicate rows that rests on them."""

import numpy as np
import scipy.sparse as sp

from orangecontrib.infogain.core.data.dataset import NUMERIC, Dataset, Features
from orangecontrib.infogain.core.data.duplicate_rows import find_duplicate_rows
from orangecontrib.infogain.core.data.row_hashes import get_half_hashes, select_sample


def create_dataset(x, **fields):
    features = Features(x, [NUMERIC] * x.shape[1], [""] * x.shape[1])
    labels = np.zeros(x.shape[0], np.int32)
    return Dataset(
        features=features, labels=labels, weights=np.ones(len(labels)), n_classes=1, **fields
    )


def test_hashes_ignore_storage_signed_zeros_and_excluded_columns(kernel_mode):
    x = np.array([[0.0, np.nan, 1, 7], [-0.0, -np.nan, 1, 8], [1, np.nan, 0, 7]])
    is_ignored = np.arange(4) == 3
    dense, sparse = (
        get_half_hashes(create_dataset(matrix, ignored_columns=is_ignored)).sum(axis=0).tolist()
        for matrix in (x, sp.csr_matrix(x))
    )
    assert dense == sparse
    assert dense[0] == dense[1] != dense[2]


def test_sample_has_about_the_requested_size_unless_few_rows_are_distinct():
    x = np.arange(50_000.0)[:, None]
    assert 900 < len(select_sample(get_half_hashes(create_dataset(x)).sum(axis=0), 1_000)) < 1_100
    assert len(select_sample(get_half_hashes(create_dataset(x % 500)).sum(axis=0), 1_000)) == len(x)


def test_sampled_test_distinguishes_duplicates_from_coincidences():
    rng = np.random.default_rng(0)
    assert find_duplicate_rows(create_dataset(rng.integers(4, size=(60_000, 8)))) is None
    originals = np.arange(20_000).repeat(rng.geometric(0.7, 20_000))
    x = rng.integers(10, size=(20_000, 12))[originals]
    assert (
        find_duplicate_rows(create_dataset(x)).tolist()
        == originals.searchsorted(originals).tolist()
    )
