"""The standard deviations that a regression tree's nodes display."""

import numpy as np
from Orange.data import ContinuousVariable, Domain, Table

from orangecontrib.infogain import ID3Learner


def test_leaf_of_equal_values_has_no_deviation():
    groups = np.arange(700) % 5
    domain = Domain([ContinuousVariable("x")], ContinuousVariable("y"))
    data = Table.from_numpy(
        domain, groups[:, None] + np.arange(700)[:, None] / 1400, 53.847818 + 31.1 * groups
    )
    model = ID3Learner("compact")(data)
    assert not model.rule_extractor.node_stds[model.tree.is_leaf].any()
