"""Background task of the Mutual Information widget."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from Orange.data import Table
from Orange.misc import DistMatrix

from ...core.errors import DataError
from ...core.runtime.parallel import scale_progress
from ...data.diagnostics import DataDiagnostics
from ...data.options import DataOptions
from ...pairs.outputs import build_distance_matrix
from ...pairs.pairwise import Interactions, PairList, PairwiseInformation, discretize_columns
from ..common.jobs import TaskState


class PairsRequest(NamedTuple):
    """The input and the settings of `compute_pairs_result`.

    Attributes
    ----------
    data : Table
        The input table.
    n_bins : int or None
        The maximum number of bins per numeric column; None for automatic.
    data_options : DataOptions
        The handling of weights, duplicate rows and identifiers.
    is_scaled : bool
        Whether to use normalized mutual information instead of bits.
    target_name : str or None
        The name of the target for interaction information.
    """

    data: Table
    n_bins: int | None
    data_options: DataOptions
    is_scaled: bool
    target_name: str | None


@dataclass(frozen=True, eq=False)
class PairsResult:
    """The state of the Mutual Information widget.

    Attributes
    ----------
    request : PairsRequest
        The request that produced this result.
    pairwise : PairwiseInformation
        The mutual information of all column pairs.
    diagnostics : DataDiagnostics
        The diagnostics of the input data.
    distances : DistMatrix
        The value of the Distances output.
    pairs : PairList
        All pairs, in rank order.
    color_intensities : ndarray of shape (n_included, n_included), dtype float32
        `values` in cluster order, scaled to [0, 1] and negated where not significant.
    max_value : float
        The value that has color intensity 1.
    interactions : Interactions or None
        The interaction of each pair with the target, if available.
    interaction_message : str
        The reason why `interactions` is None.
    selected_pair : tuple of int
        The column indices of the selected pair.
    """

    request: PairsRequest
    pairwise: PairwiseInformation
    diagnostics: DataDiagnostics
    distances: DistMatrix
    pairs: PairList
    color_intensities: np.ndarray
    max_value: float
    interactions: Interactions | None = None
    interaction_message: str = ""
    selected_pair: tuple[int, ...] = ()

    @property
    def values(self) -> np.ndarray:
        """The mutual information matrix in the requested unit."""
        if self.request.is_scaled:
            return self.pairwise.normalized_information
        return self.pairwise.mutual_information


def compute_pairs_result(
    request: PairsRequest, previous: PairsResult | None, task_state: TaskState
) -> PairsResult:
    """Compute the pairwise mutual information and, if there is a target, the interactions.

    `previous`, if not None, is reused and must have the same `data`, `n_bins` and `data_options`.
    A partial result is published before the interactions are computed.
    """
    task_state.start_stage("Comparing every two columns")
    if previous is None:
        table = discretize_columns(
            request.data,
            request.n_bins,
            request.data_options,
            progress=scale_progress(task_state, 0, 0.2),
        )
        pairwise = PairwiseInformation.from_discretized(table, scale_progress(task_state, 0.2, 0.9))
        diagnostics = DataDiagnostics.from_table(table.data, request.data_options, table.dataset)
        diagnostics = diagnostics.with_structure(
            table.structure, scale_progress(task_state, 0.9, 0.9)
        )
        if (group_column := table.structure.group_column) is not None:
            diagnostics = diagnostics._replace(group_id_names=group_column.id_names)
        distances = build_distance_matrix(pairwise)
    else:
        pairwise = previous.pairwise
        diagnostics = previous.diagnostics
        distances = previous.distances
    pairs = pairwise.rank_pairs(request.is_scaled)
    task_state(0.95)
    color_intensities, max_value = _compute_color_intensities(pairwise, request.is_scaled)
    result = PairsResult(
        request=request,
        pairwise=pairwise,
        diagnostics=diagnostics,
        distances=distances,
        pairs=pairs,
        color_intensities=color_intensities,
        max_value=max_value,
    )

    if request.target_name not in pairwise.names:
        message = "Choose a target to see which pairs tell more about it together than apart."
        return replace(result, interaction_message=message)
    if (
        previous is not None
        and previous.request.target_name == request.target_name
        and previous.interactions
    ):
        return replace(result, interactions=previous.interactions)
    task_state.publish_partial_result(replace(result, interaction_message="Working…"))
    task_state.start_stage("Setting the pairs against the target")
    target_index = pairwise.names.index(request.target_name)
    try:
        interactions = Interactions.from_pairwise(pairwise, target_index, task_state)
    except DataError as error:
        return replace(result, interaction_message=str(error))
    return replace(result, interactions=interactions)


def _compute_color_intensities(
    pairwise: PairwiseInformation, is_scaled: bool
) -> tuple[np.ndarray, float]:
    """Return the `color_intensities` and the `max_value` of a `PairsResult`."""
    indices = np.ix_(pairwise.cluster_order, pairwise.cluster_order)
    matrix = pairwise.normalized_information if is_scaled else pairwise.mutual_information
    values = matrix[indices].astype(np.float32)
    np.fill_diagonal(values, 0)
    max_value = float(values.max()) or 1.0
    # Negate the pairs that are not significant.
    intensities = np.where(pairwise.is_significant[indices], values, -values)
    intensities /= np.float32(max_value)
    return intensities, max_value
