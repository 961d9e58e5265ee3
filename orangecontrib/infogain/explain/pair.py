"""Explain the mutual information of two columns with three equivalent formulas."""

import numpy as np

from ..core.binning.counts import MAX_COUNTS
from ..core.stats.measures import compute_expected_counts, compute_independence_divergence
from ..data.binned_variables import get_bin_labels
from ..formatting.values import (
    MISSING_LABEL,
    format_percent,
    format_score,
    format_weighted_count,
    quote_name,
    select_largest_indices,
)
from ..pairs.pairwise import Interactions, PairwiseInformation
from .document import (
    Block,
    CollapseMarker,
    EntropyOverlapChart,
    Equation,
    Explanation,
    Formula,
    Heading,
    JointCountsChart,
    Paragraph,
    TableGroupBlock,
)
from .impurity_steps import ImpuritySteps

_TABLE_TITLES = ("Observed", "Expected if independent")
#: A joint table with more columns than this is also drawn as a heat map.
_MAX_COLUMNS_WITHOUT_CHART = 4
#: The maximum number of rows, and of columns, in a heat map.
_MAX_CHART_VALUES = 60


def explain_pair(
    pairwise: PairwiseInformation,
    x_column: int,
    y_column: int,
    interactions: Interactions | None = None,
) -> Explanation:
    """Build the derivation of the mutual information of two columns.

    Parameters
    ----------
    pairwise : PairwiseInformation
        The mutual information of all pairs of columns.
    x_column, y_column : int
        Indices of the two columns in `pairwise`.
    interactions : Interactions or None
        If given, and neither column is its target, the pair's interaction information about the
        target is explained too.

    Returns
    -------
    Explanation
    """
    discretized = pairwise.discretized_table
    mutual_information = float(pairwise.mutual_information[x_column, y_column])
    x_name = pairwise.names[x_column]
    y_name = pairwise.names[y_column]
    x_entropy = float(pairwise.mutual_information[x_column, x_column])
    y_entropy = float(pairwise.mutual_information[y_column, y_column])
    explanation = Explanation(
        title=f"{x_name} and {y_name} share {format_score(mutual_information)} bits"
    )
    explanation.add_blocks(
        Paragraph(_describe_dependence(pairwise, x_column, y_column)),
        EntropyOverlapChart(
            names=(x_name, y_name),
            entropies=(x_entropy, y_entropy),
            mutual_information=mutual_information,
        ),
    )
    if interactions is not None and interactions.target_index not in (x_column, y_column):
        explanation.add_blocks(
            Paragraph(_describe_interaction(pairwise, x_column, y_column, interactions)),
            CollapseMarker(),
            *_build_interaction_blocks(pairwise, x_column, y_column, interactions),
        )
    else:
        explanation.add_blocks(CollapseMarker())

    n_x_values = discretized.cardinalities[x_column]
    n_y_values = discretized.cardinalities[y_column]
    n_cells = n_x_values * n_y_values
    if n_cells > MAX_COUNTS // 10:
        text = "Their joint table has too many cells to set out."
        explanation.add_blocks(Paragraph(text, is_note=True))
        return explanation

    x_codes = discretized.codes[x_column].astype(np.int64)
    joint_codes = x_codes * n_y_values + discretized.codes[y_column]
    counts = np.bincount(joint_codes, discretized.weights, n_cells).reshape(n_x_values, n_y_values)
    x_labels = _get_value_labels(pairwise, x_column)
    y_labels = _get_value_labels(pairwise, y_column)
    steps_given_x = ImpuritySteps(counts, x_labels, y_labels, x_name)
    steps_given_y = ImpuritySteps(counts.T, y_labels, x_labels, y_name)
    explanation.add_blocks(
        *_build_count_blocks(steps_given_x, steps_given_y),
        Heading("The same number, three ways"),
        _build_entropy_equation(x_name, steps_given_y),
        _build_entropy_equation(y_name, steps_given_x),
        _build_divergence_equation(steps_given_x),
    )
    return explanation


def _get_value_labels(pairwise: PairwiseInformation, column: int) -> list[str]:
    discretized = pairwise.discretized_table
    bins, bins_column = discretized.bins[column]
    return [*get_bin_labels(discretized.variables[column], bins, bins_column), MISSING_LABEL]


def _build_count_blocks(steps_given_x: ImpuritySteps, steps_given_y: ImpuritySteps) -> list[Block]:
    """Build the observed and the expected joint counts as tables and, if wide, as heat maps."""
    counts = steps_given_x.contingency_table
    expected_counts = compute_expected_counts(counts)
    x_name = quote_name(steps_given_x.feature_name)
    y_name = quote_name(steps_given_y.feature_name)
    text = f"The rows are the values of {x_name}, the columns those of {y_name}."
    blocks: list[Block] = [Heading("Counts"), Paragraph(text, is_note=True)]

    x_totals = steps_given_x.group_sizes
    y_totals = steps_given_y.group_sizes
    x_indices, _ = select_largest_indices(x_totals, _MAX_CHART_VALUES)
    y_indices, _ = select_largest_indices(y_totals, _MAX_CHART_VALUES)
    if len(y_indices) > _MAX_COLUMNS_WITHOUT_CHART:
        chart_indices = np.ix_(x_indices, y_indices)
        chart_tables = (counts[chart_indices], expected_counts[chart_indices])
        blocks.append(JointCountsChart(titles=_TABLE_TITLES, tables=chart_tables))
        if max(np.count_nonzero(x_totals), np.count_nonzero(y_totals)) > _MAX_CHART_VALUES:
            text = f"The picture has only the {_MAX_CHART_VALUES} commonest values of a column."
            blocks.append(Paragraph(text, is_note=True))
    tables = (
        steps_given_x.build_table_block(include_totals=False),
        steps_given_x.build_table_block(expected_counts, include_totals=False),
    )
    return [*blocks, TableGroupBlock(titles=_TABLE_TITLES, tables=tables)]


def _build_entropy_equation(name: str, steps: ImpuritySteps) -> Equation:
    """Build I = H(A) − H(A | B), where A is the column `name` and B is the feature of `steps`."""
    entropy_text = steps.format_impurity(steps.impurity_before)
    return Equation(
        left_side=Formula("I"),
        steps=[
            Formula("H({}) − H({} | {})", name, name, steps.feature_name),
            Formula(f"{entropy_text} − ({steps.format_weighted_mean()})"),
        ],
        result=format_score(steps.gain),
        is_final_result=True,
    )


def _build_divergence_equation(steps: ImpuritySteps) -> Equation:
    """Build I as the Kullback-Leibler divergence of the joint counts from independence."""
    terms = steps.format_cell_terms("{count} × log₂({count}/{expected})", skip_empty=True)
    return Equation(
        left_side=Formula("I"),
        steps=[
            Formula("KL(observed ‖ expected)"),
            Formula(f"({terms}) / {format_weighted_count(steps.total_weight)}"),
        ],
        result=format_score(compute_independence_divergence(steps.contingency_table)),
        is_final_result=True,
    )


def _describe_dependence(pairwise: PairwiseInformation, x_column: int, y_column: int) -> str:
    """Describe the mutual information as a fraction of each entropy, and its significance."""
    x_name = quote_name(pairwise.names[x_column])
    y_name = quote_name(pairwise.names[y_column])
    mutual_information = pairwise.mutual_information[x_column, y_column]
    if mutual_information == 0:
        return (
            f"{x_name} and {y_name} are independent here: knowing one tells nothing about the "
            "other."
        )
    entropies = np.diag(pairwise.mutual_information)
    x_percent = format_percent(mutual_information / entropies[x_column])
    y_percent = format_percent(mutual_information / entropies[y_column])
    null_mean = format_score(pairwise.marginal_dependence.null_mean[x_column, y_column])
    is_significant = pairwise.is_significant[x_column, y_column]
    conclusion = "is more than chance explains" if is_significant else "could be chance"
    return (
        f"Knowing {x_name} removes {y_percent} of the uncertainty about {y_name}, "
        f"and knowing {y_name} removes {x_percent} of that about {x_name}. "
        f"Shuffled, they would share {null_mean} bits, so this {conclusion}."
    )


def _describe_interaction(
    pairwise: PairwiseInformation, x_column: int, y_column: int, interactions: Interactions
) -> str:
    """Describe the pair as synergistic, redundant or neither.

    This uses the bias-corrected excess and the significance in `interactions.pairs`, because the
    sign of the raw interaction information can mislead.
    """
    pairs = interactions.pairs
    target = quote_name(pairwise.names[interactions.target_index])
    low_column, high_column = sorted((x_column, y_column))
    is_match = (pairs.first_indices == low_column) & (pairs.second_indices == high_column)
    if not pairs.is_significant[is_match].any():
        return f"About {target}, they are not clearly stronger together, nor clearly overlapping."
    if pairs.excess_bits[is_match][0] > 0:
        return f"They are stronger together: they tell more about {target} as a pair than apart."
    return f"They overlap: part of what they tell about {target} is the same."


def _build_interaction_blocks(
    pairwise: PairwiseInformation, x_column: int, y_column: int, interactions: Interactions
) -> list[Block]:
    """Build the equation of the pair's interaction information about the target."""
    individual_gains = pairwise.mutual_information[[x_column, y_column], interactions.target_index]
    interaction = interactions.interaction_information[x_column, y_column]
    joint_gain = max(round(interaction + individual_gains.sum(), 12), 0.0)
    formulas = [
        Formula("together − {} − {}", pairwise.names[x_column], pairwise.names[y_column]),
        Formula(" − ".join(map(format_score, (joint_gain, *individual_gains)))),
    ]
    return [
        Heading(f"What they tell about {pairwise.names[interactions.target_index]}"),
        Equation(
            left_side=Formula("Interaction"), steps=formulas, result=format_score(interaction)
        ),
        Paragraph(
            "Above 0 suggests stronger together, and below 0 an overlap. Chance alone tends to "
            "raise it, which the verdict allows for.",
            is_note=True,
        ),
    ]
