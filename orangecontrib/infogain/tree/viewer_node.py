"""The node interface that Orange's Tree Viewer and Pythagorean Tree require."""

from functools import cached_property

import numpy as np

from .rules import RuleExtractor


class ViewerNode:
    """One node of a tree, for Orange's viewers. They may reorder `children` in place.

    `class_values` holds the numeric value of each class if the classes were derived from a numeric
    target, and is otherwise None. `value` holds the class counts or, for a numeric target, the
    prediction and a variance.
    """

    def __init__(
        self,
        extractor: RuleExtractor,
        class_values: np.ndarray | None,
        index: int,
        parent: "ViewerNode | None",
    ) -> None:
        self._extractor = extractor
        self._class_values = class_values
        self.index = index
        self.parent = parent
        tree = extractor.tree
        is_leaf = tree.is_leaf[index]
        self.attr = None if is_leaf else extractor.attributes[tree.splits.feature[index]]
        if extractor.is_regression:
            prediction = extractor.predicted_values[index]
            self.value = np.array([prediction, extractor.node_stds[index] ** 2])
        elif class_values is not None:
            prediction = class_values[tree.predicted_class[index]]
            squared_errors = (class_values - prediction) ** 2
            variance = np.average(squared_errors, weights=tree.get_class_counts(index))
            self.value = np.array([prediction, variance])
        else:
            self.value = tree.get_class_counts(index)
            if extractor.has_weighted_rates:  # Tree Viewer displays the sum as the row count.
                self.value = self.value * (tree.row_counts[index] / tree.weight[index])
        self.description = extractor.format_edge_label(index) if index else ""
        # The viewers use only the length of `subset`, and divide by it.
        self.subset = range(int(np.clip(np.rint(tree.row_counts[index]), 1, 2**62)))

    @cached_property
    def children(self) -> list["ViewerNode"]:
        """The non-empty child nodes. The viewers cannot draw empty ones."""
        tree = self._extractor.tree
        return [
            ViewerNode(self._extractor, self._class_values, index=child, parent=self)
            for child in tree.get_children(self.index)
            if tree.weight[child] > 0
        ]
