"""Selection of a tree that must be smaller than the best one, by how well it ranks the rows.

With few leaves, the fewest bits often come from a small pure leaf, while the AUC gains more from
dividing the bulk of the rows. So the AUC that a tree lacks is added to its cost.
"""

import numpy as np

from .description_length import TIE_TOLERANCE_BITS
from .frontier import CostFrontier, GraphEdges

#: An AUC that is lower by 1 costs this many times the data bits of the root. A higher factor gains
#: little more AUC, and gives up segments that stand out.
AUC_COST_FACTOR = 3.0
#: The number of times that the loss is linearized.
N_ITERATIONS = 3
#: The AUC is the weighted mean over at most this many classes, each against the rest.
MAX_CLASSES = 16


def select_by_auc(
    edges: GraphEdges,
    data_bits: np.ndarray,
    class_weights: np.ndarray,
    initial_splits: list[int],
    reference_splits: list[int],
) -> list[int]:
    """Return the splits of a tree with a low sum of description length and AUC cost.

    The AUC is not a sum over leaves, which `CostFrontier` needs. But the pairs of rows that a leaf
    misorders against the leaves of a fixed tree are. That fixed tree is a running mean of the trees
    found so far, as in the Frank-Wolfe method, and each tree found is judged by its exact cost.

    Parameters
    ----------
    edges : GraphEdges
    data_bits : ndarray of shape (n_nodes,)
    class_weights : ndarray of shape (n_nodes, n_classes)
    initial_splits : list of int
        The tree to improve. The result has as many splits.
    reference_splits : list of int
        The first fixed tree.
    """
    root_weights = class_weights[0]
    n_classes = np.count_nonzero(root_weights)
    # Two classes have the same AUC.
    classes = np.argsort(-root_weights, kind="stable")[: min(n_classes, MAX_CLASSES)]
    classes = classes[:1] if n_classes == 2 else classes
    positives = class_weights[:, classes].T / root_weights[classes, None]
    negatives = (class_weights.sum(axis=1) - class_weights[:, classes].T).clip(0)
    negatives /= np.maximum(negatives[:, :1], np.finfo(float).tiny)
    class_costs = AUC_COST_FACTOR * data_bits[0] * root_weights[classes]
    class_costs /= root_weights[classes].sum()

    def evaluate_tree(splits: list[int]) -> tuple[float, np.ndarray]:
        """Return the tree's exact cost, and the AUC cost of each node against its leaves."""
        leaves = edges.get_leaves(splits)
        losses = class_costs @ [
            _count_misordered_pairs(class_positives, class_negatives, leaves)
            for class_positives, class_negatives in zip(positives, negatives, strict=True)
        ]
        return edges.cost[splits].sum() + (data_bits + losses / 2)[leaves].sum(), losses

    best_splits = initial_splits
    min_cost, _ = evaluate_tree(initial_splits)
    _, mean_losses = evaluate_tree(reference_splits)
    n_leaves = len(initial_splits) + 1
    for iteration in range(N_ITERATIONS):
        frontier = CostFrontier.from_edges(edges, data_bits + mean_losses, n_leaves)
        splits = frontier.get_split_indices(edges, n_leaves)
        cost, losses = evaluate_tree(splits)
        if cost < min_cost - TIE_TOLERANCE_BITS:
            min_cost = cost
            best_splits = splits
        mean_losses += (losses - mean_losses) / (iteration + 2)
    return best_splits


def _count_misordered_pairs(
    positives: np.ndarray, negatives: np.ndarray, leaves: np.ndarray
) -> np.ndarray:
    """Return, per node, the weight of the misordered pairs of its rows with the rows of `leaves`.

    Nodes are ordered by their rate. Over all of `leaves` the result sums to 2 × (1 − AUC), if
    `positives` and `negatives`, of shape (n_nodes,), are fractions of those of the root.
    """
    rates = positives / np.maximum(positives + negatives, np.finfo(float).tiny)
    leaves = leaves[np.argsort(rates[leaves])]
    n_lower = rates[leaves].searchsorted(rates)
    lower_positives = np.append(0, positives[leaves].cumsum())[n_lower]
    lower_negatives = np.append(0, negatives[leaves].cumsum())[n_lower]
    return negatives * lower_positives + positives * (1 - lower_negatives)
