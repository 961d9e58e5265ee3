"""Build the quiz question for a node: the data needed to select its split, without scores."""

import numpy as np

from ..core.binning.bins import Bins
from ..core.binning.counts import build_contingency_tables
from ..core.stats.criteria import ENTROPY, ERROR, GINI
from ..formatting.values import MISSING_LABEL, format_count, format_number, select_largest_indices
from .document import Block, Paragraph, TableBlock
from .impurity_steps import IMPURITY_NAMES, ImpuritySteps
from .node_context import NodeContext

_MAX_FEATURES = 8
#: The limit on a feature's distinct values or, for regression, on the rows listed.
_MAX_TABLE_ROWS = 50
_DEFINITIONS = {
    ENTROPY: "−Σ p log₂ p, in bits, where p is each class's share",
    GINI: "1 − Σ p², where p is each class's share",
    ERROR: "1 minus the share of the commonest class",
}
_VARIANCE_DEFINITION = "the mean squared distance from the mean (divide by n, not n − 1)"


def get_quiz_measure_names(is_regression: bool, criterion: int) -> tuple[str, str]:
    """Return the display names of the impurity and the gain that the student enters."""
    return ("variance", "reduction") if is_regression else (IMPURITY_NAMES[criterion], "gain")


def build_quiz_question(context: NodeContext, columns: np.ndarray) -> list[Block]:
    """Build the question, with the counts or rows of the candidate features `columns`."""
    impurity_name, gain_name = get_quiz_measure_names(
        context.is_regression, context.method.criterion
    )
    question = (
        f"What is the {impurity_name} of these rows? Which feature would {context.method.name} "
        f"split on, and what is its {gain_name}? Give your answers on the left, and press Split."
    )
    blocks: list[Block] = [Paragraph(question), Paragraph(_describe_measures(context))]
    visible_columns = columns[:_MAX_FEATURES].tolist()
    if context.is_regression:
        blocks.append(_build_rows_block(context, visible_columns))
    else:
        blocks += [_build_counts_block(context, column) for column in visible_columns]
    n_hidden = len(columns) - len(visible_columns)
    if n_hidden:
        text = f"{format_count(n_hidden, 'more feature')} could be used."
        blocks.append(Paragraph(text, is_note=True))
    return blocks


def _describe_measures(context: NodeContext) -> str:
    """Return the definitions of the impurity and the gain that the student enters."""
    criterion = context.method.criterion
    impurity_name, gain_name = get_quiz_measure_names(context.is_regression, criterion)
    definition = _VARIANCE_DEFINITION if context.is_regression else _DEFINITIONS[criterion]
    return (
        f"The {impurity_name} is {definition}. The {gain_name} is how far it falls: subtract each "
        f"branch's {impurity_name}, weighted by its share of the rows."
    )


def _build_counts_block(context: NodeContext, column: int) -> Block:
    """Build the table of class counts for each distinct value of `column` at the node."""
    dataset = context.dataset
    variable = context.attributes[column]
    distinct_values = np.empty(0)
    if variable.is_continuous:
        values, _, _ = dataset.get_non_missing_samples(column)
        distinct_values = np.unique(values)
        if len(distinct_values) > _MAX_TABLE_ROWS:
            text = f"{context.quote_column_name(column)} has too many values to list."
            return Paragraph(text, is_note=True)
    bins = Bins.from_column_cuts(dataset.features, column, distinct_values[:-1])
    labels = variable.values if variable.is_discrete else map(variable.str_val, distinct_values)
    group_names = [*labels, MISSING_LABEL]
    counts = build_contingency_tables(dataset, bins, np.array([column])).counts
    steps = ImpuritySteps(counts, group_names, context.model.target.values, variable.name)
    steps.visible_group_indices, steps.hidden_group_indices = select_largest_indices(
        steps.group_sizes, _MAX_TABLE_ROWS + 1
    )
    return steps.build_table_block()


def _build_rows_block(context: NodeContext, columns: list[int]) -> Block:
    """Build the table of the node's rows, with the values of `columns` and the numeric target."""
    dataset = context.dataset
    row_indices = dataset.row_indices
    if len(row_indices) > _MAX_TABLE_ROWS:
        return Paragraph("There are too many rows to list.", is_note=True)
    variables = [context.attributes[column] for column in columns]
    column_values = [dataset.features.get_column(column)[row_indices] for column in columns]
    rows = []
    for index, target_value in enumerate(dataset.target[row_indices].tolist()):
        feature_texts = [
            variable.str_val(values[index])
            for variable, values in zip(variables, column_values, strict=True)
        ]
        rows.append([*feature_texts, format_number(target_value)])
    feature_names = [variable.name for variable in variables]
    return TableBlock(header=[*feature_names, context.model.target.name], rows=rows)
