"""Column specifications of the pair table and the interaction table."""

from dataclasses import replace

import numpy as np

from ...formatting.values import format_score
from ...pairs.pairwise import Interactions, PairList, PairwiseInformation
from ..common.table_model import ColumnSpec, create_numeric_column
from .tasks import PairsResult

#: The maximum number of rows in each table. The Pairs output contains all pairs.
MAX_DISPLAYED_PAIRS = 10_000


def truncate_pairs(pairs: PairList) -> PairList:
    """Return the first `MAX_DISPLAYED_PAIRS` of `pairs`."""
    return PairList(
        first_indices=pairs.first_indices[:MAX_DISPLAYED_PAIRS],
        second_indices=pairs.second_indices[:MAX_DISPLAYED_PAIRS],
        excess_bits=pairs.excess_bits[:MAX_DISPLAYED_PAIRS],
        is_significant=pairs.is_significant[:MAX_DISPLAYED_PAIRS],
    )


def _build_label_columns(pairwise: PairwiseInformation, pairs: PairList) -> list[ColumnSpec]:
    """Build the rank column and the two name columns."""
    names = pairwise.names
    rank_width = len(str(len(pairs.first_indices))) + 2.5
    return [
        ColumnSpec(
            title="#", get_text=lambda item: str(item + 1), width=rank_width, is_numeric=True
        ),
        ColumnSpec(title="First", get_text=lambda item: names[pairs.first_indices[item]], width=0),
        ColumnSpec(
            title="Second", get_text=lambda item: names[pairs.second_indices[item]], width=0
        ),
    ]


def _build_bar_column(
    title: str, values: np.ndarray, width: float, tooltip: str, markers: np.ndarray | None = None
) -> ColumnSpec:
    """Build a numeric column with bars proportional to the absolute `values`."""
    max_value = np.abs(values).max(initial=0) or 1.0

    def get_bar(item: int) -> tuple[float, float | None] | None:
        bar_fraction = float(abs(values[item]) / max_value)
        marker_fraction = None if markers is None else float(markers[item] / max_value)
        return bar_fraction, marker_fraction

    column = create_numeric_column(title, values, format_score, width, tooltip)
    return replace(column, get_bar=get_bar)


def build_pair_columns(result: PairsResult, pairs: PairList) -> list[ColumnSpec]:
    """Build the columns of the table that ranks `pairs` by mutual information."""
    pairwise = result.pairwise
    indices = (pairs.first_indices, pairs.second_indices)
    values = result.values[indices]
    bits = pairwise.mutual_information[indices]
    null_bits = pairwise.marginal_dependence.null_mean[indices]
    null_values = null_bits * values / np.where(bits > 0, bits, np.inf)  # in the unit of `values`

    def format_significance(item: int) -> str:
        return "beats chance" if pairs.is_significant[item] else "could be chance"

    return [
        *_build_label_columns(pairwise, pairs),
        _build_bar_column(
            title="Scaled (0 to 1)" if result.request.is_scaled else "Shared (bits)",
            values=values,
            width=17,
            tooltip=(
                "The stroke on a bar is what the pair would share if shuffled. "
                "Pairs are ranked by how far they are above it."
            ),
            markers=null_values,
        ),
        ColumnSpec(
            title="Chance?",
            get_text=format_significance,
            width=16,
            header_tooltip="Allowing for the number of pairs and of values.",
        ),
    ]


def build_interaction_columns(
    pairwise: PairwiseInformation, interactions: Interactions, pairs: PairList
) -> list[ColumnSpec]:
    """Build the columns of the table that ranks `pairs` by interaction with the target."""

    def format_interaction_type(item: int) -> str:
        if not pairs.is_significant[item]:
            return "could be chance"
        return "stronger together" if pairs.excess_bits[item] > 0 else "overlap"

    return [
        *_build_label_columns(pairwise, pairs),
        create_numeric_column(
            title="Interaction",
            values=interactions.interaction_information[pairs.first_indices, pairs.second_indices],
            format_value=format_score,
            width=11,
            tooltip=(
                "Interaction information: the bits the two tell together, "
                "less what each tells alone."
            ),
        ),
        _build_bar_column(
            title="Beyond chance",
            values=pairs.excess_bits,
            width=17,
            tooltip="The interaction, less what shuffled columns would show.",
        ),
        ColumnSpec(title="Meaning", get_text=format_interaction_type, width=17),
    ]
