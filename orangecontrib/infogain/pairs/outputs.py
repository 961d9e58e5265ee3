"""Conversion of pairwise results to an Orange table and a distance matrix."""

import numpy as np
from Orange.data import Table
from Orange.misc import DistMatrix

from ..data.outputs import build_table_from_columns
from .pairwise import Interactions, PairList, PairwiseInformation


def build_pairs_table(
    pairwise: PairwiseInformation, pairs: PairList, interactions: Interactions | None
) -> Table:
    """Build a table with one row for each of `pairs`.

    The "Interaction" column requires `interactions`, and is NaN for pairs that include the target.
    """
    pair_indices = (pairs.first_indices, pairs.second_indices)
    names = np.array(pairwise.names, object)
    columns = {
        "Mutual information": pairwise.mutual_information[pair_indices],
        "Scaled": pairwise.normalized_information[pair_indices],
        "By chance": pairwise.marginal_dependence.null_mean[pair_indices],
        "Beats chance": pairwise.is_significant[pair_indices],
    }
    if interactions is not None:
        target_index = interactions.target_index
        has_target = (pairs.first_indices == target_index) | (pairs.second_indices == target_index)
        interaction_bits = interactions.interaction_information[pair_indices]
        columns["Interaction"] = np.where(has_target, np.nan, interaction_bits)
    name_columns = {"First": names[pairs.first_indices], "Second": names[pairs.second_indices]}
    return build_table_from_columns("Pairs", columns, name_columns)


def build_distance_matrix(pairwise: PairwiseInformation) -> DistMatrix:
    """Build the distance matrix of the included columns, labeled with names and entropies."""
    indices = pairwise.included_indices
    names = np.array(pairwise.names, object)[indices]
    entropies = np.diag(pairwise.mutual_information)[indices]
    row_items = build_table_from_columns("Columns", {"Entropy": entropies}, {"Column": names})
    return DistMatrix(pairwise.distances[np.ix_(indices, indices)], row_items=row_items, axis=1)
