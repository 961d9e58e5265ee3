"""Tests of products and sums that exceed 2³¹.

With NumPy 1 on Windows, as in .ci/wine, the default integer dtype has only 32 bits.
"""

import numpy as np
import pytest
import scipy.sparse as sp

from orangecontrib.infogain.core.data.dataset import NUMERIC, Features
from orangecontrib.infogain.core.pairs.information_matrix import compute_information_matrix
from orangecontrib.infogain.core.runtime.parallel import split_range_by_cost


@pytest.mark.slow
def test_joint_codes_of_high_cardinality_columns_do_not_overflow():
    codes = np.array([np.arange(60_000), np.arange(60_000)[::-1]], np.int32)
    information = compute_information_matrix(codes, np.full(2, 60_000, np.int32), np.ones(60_000))
    assert information == pytest.approx(np.log2(60_000))


def test_cumulative_costs_do_not_overflow():
    ranges = split_range_by_cost(np.full(6, 2**30, np.int32), 2**31)
    assert ranges == [(0, 1), (1, 3), (3, 5), (5, 6)]


def test_column_cost_sum_does_not_overflow():
    x = np.zeros((70_000, 1))
    columns = np.zeros(70_000, int)
    costs = Features(x, [NUMERIC], ["x"]).estimate_column_costs(columns)
    assert costs.sum() == 70_000**2
    costs = Features(sp.csr_matrix(x + 1), [NUMERIC], ["x"]).estimate_column_costs(columns)
    assert costs.sum() >= 70_000**2
