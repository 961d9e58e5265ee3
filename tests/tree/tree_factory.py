"""Build models from explicit tree specifications, without fitting."""

from typing import NamedTuple

import numpy as np
from Orange.data import Domain, Table

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.core.tree.statistics import ClassCounts, RegressionStatistics
from orangecontrib.infogain.core.tree.structure import NO_BRANCH, Splits, Tree
from orangecontrib.infogain.core.tree.summary import estimate_expected_values
from orangecontrib.infogain.tree.model import ID3Model


class SplitSpec(NamedTuple):
    """An internal node. Each child is a SplitSpec or a leaf's class counts or target values."""

    column: int
    children: list
    threshold: float = np.nan
    categories: tuple = ()
    missing_branch: int = NO_BRANCH


def build_model(root, attributes, target, rows=None, estimates_expected_values=False):
    """Build an ID3Model from the SplitSpec `root`. `rows` is an optional training matrix X."""
    nodes = [root]
    fields = {name: [] for name in Splits._fields}
    for node in nodes:  # Breadth-first: the loop appends each node's children.
        split = node if isinstance(node, SplitSpec) else SplitSpec(column=-1, children=[])
        fields["feature"].append(split.column)
        fields["threshold"].append(split.threshold)
        fields["first_child"].append(len(nodes))
        fields["n_children"].append(len(split.children))
        fields["category_start"].append(len(fields["categories"]))
        fields["n_categories"].append(len(split.categories))
        fields["missing_branch"].append(split.missing_branch)
        fields["categories"] += split.categories
        nodes += split.children

    # Class counts or target values per node, aggregated bottom-up.
    node_values = [None] * len(nodes)
    for index in reversed(range(len(nodes))):
        start = fields["first_child"][index]
        child_values = node_values[start : start + fields["n_children"][index]]
        if not child_values:
            node_values[index] = np.array(nodes[index], float)
        elif target.is_discrete:
            node_values[index] = np.sum(child_values, axis=0)
        else:
            node_values[index] = np.concatenate(child_values)
    if target.is_discrete:
        statistics = ClassCounts.from_dense(np.array(node_values))
    else:
        statistics = RegressionStatistics(
            weight=np.array([len(y) for y in node_values], float),
            mean=np.array([y.mean() if len(y) else 0 for y in node_values], float),
            impurity_sums=np.array([y.var() * len(y) if len(y) else 0 for y in node_values], float),
        )

    arrays = {
        name: np.array(values, float if name == "threshold" else np.int32)
        for name, values in fields.items()
    }
    tree = Tree(
        splits=Splits(**arrays),
        statistics=statistics,
        status=np.zeros(len(nodes), np.int8),
        pruned_subtree_errors=np.zeros(len(nodes)),
    )
    if estimates_expected_values:
        tree = estimate_expected_values(tree)
    domain = Domain(attributes, target)
    model = ID3Model(tree, ID3Learner("cart").get_tree_params(), domain, domain, [])
    model.has_literal_wording = True
    if rows is not None:
        model.original_data = Table.from_numpy(domain, np.array(rows, float), np.zeros(len(rows)))
    return model
