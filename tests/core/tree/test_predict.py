"""Tests of category subset splits, with both the bitset and the binary search lookup."""

import numpy as np
import pytest
from Orange.data import DiscreteVariable, Table

from tests.tree.tree_factory import SplitSpec, build_model


@pytest.mark.parametrize("categories", [(0,), (1, 61), (62,), (0, 61, 62, 63, 64), (3, 99)])
@pytest.mark.parametrize("order", "CF")
def test_left_branch_takes_exactly_the_listed_categories(kernel_mode, categories, order):
    columns = [DiscreteVariable(name, [f"v{code}" for code in range(100)]) for name in "ab"]
    root = SplitSpec(1, [[5, 0], [0, 9]], categories=categories)
    model = build_model(root, columns, DiscreteVariable("y", ["in", "out"]))
    x = np.asarray(np.c_[np.zeros(101), [*range(100), np.nan]], order=order)
    predicted = model(Table.from_numpy(model.domain, x, np.zeros(101)))
    assert tuple(np.flatnonzero(predicted == 0)) == categories
