"""Build the worked solution of a complete tree or ranking as one document."""

from typing import NamedTuple

from ..core.data.dataset import MAX_SMALL_DATASET_ROWS
from ..core.errors import DataError
from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..data.preparation import PreparedData
from ..formatting.values import (
    MEASURE_NAMES,
    format_count,
    format_score,
    format_weighted_count,
    quote_name,
)
from ..ranking.scores import Ranking
from ..tree.fit_result import FitResult
from ..tree.model import ID3Model
from .document import Block, Explanation, Heading, Paragraph, TableBlock
from .feature import explain_feature
from .node import explain_node
from .plain_text import render_plain_text

#: Beyond these limits a solution would have hundreds of pages.
MAX_NODES = 200
MAX_FEATURES = 200
#: With more features, a solution omits the data table and the equations of other candidates.
_MAX_DETAILED_FEATURES = 8


class Listing(NamedTuple):
    """A titled list of text lines, printed in a fixed-width font if `is_monospace`."""

    title: str
    lines: list[str]
    is_monospace: bool = False


#: A `TableBlock` as a section is a table that is read row by row, such as the data.
type DocumentSection = Explanation | Listing | TableBlock


class Document(NamedTuple):
    """A printable document, which can be rendered as PDF or LaTeX."""

    title: str
    sections: list[DocumentSection]


def build_tree_solution(
    fit_result: FitResult, model: ID3Model, progress: ProgressCallback = ignore_progress
) -> Document:
    """Build a document that explains each node in preorder, then lists the tree and its rules.

    Raise `DataError` if the tree has more than `MAX_NODES` nodes.
    """
    tree = model.tree
    n_nodes = len(tree)
    if n_nodes > MAX_NODES:
        raise DataError(
            f"The tree has {n_nodes:,} nodes, and a worked solution holds up to {MAX_NODES}. "
            "Limit its leaves or its depth, or use fewer rows."
        )
    prepared = fit_result.prepared
    sections = _build_data_sections(prepared)
    for index, node in enumerate(tree.preorder.tolist()):
        node_progress = scale_progress(progress, index / n_nodes, (index + 1) / n_nodes)
        node_progress(0)
        # A node is explained several times, so these calls must not advance the progress.
        constant_progress = scale_progress(node_progress, 0, 0)
        explanation = explain_node(fit_result, model, node, progress=constant_progress)
        blocks = list(explanation.blocks)
        if not tree.is_leaf[node] and _is_small_table(prepared):
            for column in range(len(prepared.attributes)):
                column_explanation = explain_node(
                    fit_result, model, node, column, progress=constant_progress
                )
                blocks += _find_added_blocks(column_explanation, explanation)
        title = explanation.title.removeprefix("This node: ").removeprefix("This group: ")
        sections.append(Explanation(title=f"Node {index + 1}. {title}", blocks=blocks))
    sections += [
        build_tree_listing("The finished tree", model),
        Listing(title="Its rules", lines=list(model.rules())),
    ]
    method_name = model.tree_params.method.name
    title = f"Worked solution: the {method_name} tree for {quote_name(model.target.name)}"
    return Document(title=title, sections=sections)


def build_ranking_solution(
    ranking: Ranking, progress: ProgressCallback = ignore_progress
) -> Document:
    """Build a document that explains each feature in column order, then lists the ranking.

    Raise `DataError` if there are more than `MAX_FEATURES` features.
    """
    names = ranking.names
    prepared = ranking.prepared
    if len(names) > MAX_FEATURES:
        raise DataError(
            f"There are {len(names):,} features, and a worked solution holds up to "
            f"{MAX_FEATURES}. Keep fewer with Select Columns."
        )
    sections = _build_data_sections(prepared)
    for column in range(len(names)):
        progress(column / len(names))
        sections.append(explain_feature(ranking, column))
    rows = [
        [str(rank), names[column], format_score(ranking.scores[column])]
        for rank, column in enumerate(ranking.order.tolist(), 1)
    ]
    measure_name = MEASURE_NAMES[ranking.feature_scores.options.measure]
    introduction = Explanation(title="The ranking")
    if prepared.dataset.is_excluded.any():
        text = "Identifiers come last, whatever their scores."
        introduction.add_blocks(Paragraph(text, is_note=True))
    sections += [introduction, TableBlock(header=["rank", "feature", measure_name], rows=rows)]
    title = f"Worked solution: the features ranked for {quote_name(prepared.target.name)}"
    return Document(title=title, sections=sections)


def build_tree_listing(title: str, model: ID3Model) -> Listing:
    """Build a listing of the model's tree in Weka's text format."""
    lines = model.to_text().expandtabs(1).splitlines()
    return Listing(title=title, lines=lines, is_monospace=True)


def build_data_table_block(prepared: PreparedData) -> TableBlock:
    """Build a table of the data, with 1-based row numbers and any weights."""
    data = prepared.data
    dataset = prepared.dataset
    row_indices = dataset.row_indices
    variables = data.domain.variables
    columns = [
        [variable.str_val(value) for value in data.get_column(variable)[row_indices]]
        for variable in variables
    ]
    header = ["row", *(variable.name for variable in variables)]
    if dataset.is_weighted:
        header.append("weight")
        columns.append([format_weighted_count(weight) for weight in dataset.weights[row_indices]])
    row_numbers = map(str, row_indices + 1)
    return TableBlock(header=header, rows=list(zip(row_numbers, *columns, strict=True)))


def _is_small_table(prepared: PreparedData) -> bool:
    """Return whether the data is small enough for a student to calculate manually."""
    n_rows = len(prepared.dataset.row_indices)
    n_features = len(prepared.attributes)
    return n_rows <= MAX_SMALL_DATASET_ROWS and n_features <= _MAX_DETAILED_FEATURES


def _build_data_sections(prepared: PreparedData) -> list[DocumentSection]:
    """Build a summary of the data, followed by the data itself if it is small."""
    row_count = format_count(len(prepared.dataset.row_indices), "row")
    feature_count = format_count(len(prepared.attributes), "feature")
    text = f"{row_count} and {feature_count}. The target is {quote_name(prepared.target.name)}."
    summary = Explanation(title="The data", blocks=[Paragraph(text)])
    summary.add_blocks(*map(Paragraph, prepared.info_messages))
    if _is_small_table(prepared):
        return [summary, build_data_table_block(prepared)]
    return [summary]


def _find_added_blocks(explanation: Explanation, baseline: Explanation) -> list[Block]:
    """Return the blocks of `explanation` without the sections that it shares with `baseline`.

    Leading sections are compared by title, and trailing sections by their text.
    """
    sections = _split_sections(explanation)
    baseline_sections = _split_sections(baseline)
    while sections and baseline_sections and sections[0].title == baseline_sections[0].title:
        del sections[0]
        del baseline_sections[0]
    while (
        sections
        and baseline_sections
        and render_plain_text(sections[-1]) == render_plain_text(baseline_sections[-1])
    ):
        sections.pop()
        baseline_sections.pop()
    blocks: list[Block] = []
    for section in sections:
        blocks += [Heading(section.title), *section.blocks]
    return blocks


def _split_sections(explanation: Explanation) -> list[Explanation]:
    """Split `explanation` at its headings. The first section has an empty title."""
    sections = [Explanation(title="")]
    for block in explanation.blocks:
        if isinstance(block, Heading):
            sections.append(Explanation(title=block.text))
        else:
            sections[-1].add_blocks(block)
    return sections
