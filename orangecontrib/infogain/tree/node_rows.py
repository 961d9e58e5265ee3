"""The rows of a table that reach each node of a tree."""

import numpy as np

from ..core.tree.structure import Tree


class NodeRows:
    """Rows sorted by their node in preorder, so that those of any subtree are one slice.

    Parameters
    ----------
    tree : Tree
    node_indices : ndarray of int, shape (n_rows,)
        The node at which each row stops.
    """

    def __init__(self, tree: Tree, node_indices: np.ndarray) -> None:
        # NumPy sorts integers of up to 16 bits by radix.
        keys = tree.preorder_index.astype(np.min_scalar_type(len(tree)))[node_indices]
        self._row_indices = np.argsort(keys, kind="stable")
        offsets = np.append(0, np.bincount(keys, minlength=len(tree)).cumsum())
        self._starts = offsets[tree.preorder_index]
        self._stops = offsets[tree.preorder_index + tree.subtree_sizes]

    def get_row_indices(self, node: int) -> np.ndarray:
        """Return the indices of the rows that stop at `node` or below it."""
        return self._row_indices[self._starts[node] : self._stops[node]]
