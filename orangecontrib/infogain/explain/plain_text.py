"""Render an explanation as plain text."""

from ..formatting.values import escape_formula
from .document import (
    Block,
    ContributionChart,
    Equation,
    Explanation,
    GroupChart,
    Heading,
    Paragraph,
    TableBlock,
    TableGroupBlock,
)


def render_plain_text(explanation: Explanation) -> str:
    """Render `explanation` as text, with each line escaped for pasting into a spreadsheet."""
    lines = [explanation.title]
    for block in explanation.blocks:
        lines += _render_block(block)
    return "\n".join(map(escape_formula, lines)) + "\n"


def _render_block(block: Block) -> list[str]:
    """Return the lines of `block`. A chart becomes a table if it can, or else is omitted."""
    if isinstance(block, Heading):
        return ["", block.text]
    if isinstance(block, Paragraph):
        return [block.text]
    if isinstance(block, Equation):
        parts = [formula.render_template(str, str) for formula in (block.left_side, *block.steps)]
        return [" = ".join([*parts, block.result])]
    if isinstance(block, TableBlock):
        return _render_table(block)
    if isinstance(block, GroupChart | ContributionChart):
        return _render_table(block.to_table_block())
    if isinstance(block, TableGroupBlock):
        lines = []
        for title, table in zip(block.titles, block.tables, strict=True):
            lines += [title, *_render_table(table)]
        return lines
    return []


def _render_table(table: TableBlock) -> list[str]:
    """Return the lines of `table`, with the first column left-aligned and the others right."""
    rows = [table.header, *table.rows]
    label_width, *value_widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([label.ljust(label_width), *map(str.rjust, values, value_widths)]).rstrip()
        for label, *values in rows
    ]
