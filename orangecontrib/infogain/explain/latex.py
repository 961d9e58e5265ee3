"""Render an explanation as a LaTeX fragment for a document that uses amsmath."""

import re
from collections.abc import Sequence

from ..core.runtime.parallel import split_range
from ..formatting.values import truncate_middle
from .document import (
    Block,
    Equation,
    Explanation,
    Formula,
    GroupChart,
    Heading,
    Paragraph,
    TableBlock,
    TableGroupBlock,
)

_TEXT_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        '"': "''",
        "“": "``",
        "”": "''",
        "≤": r"$\le$",
        "≥": r"$\ge$",
        "−": "$-$",
        "×": r"$\times$",
        "←": r"$\leftarrow$",
        "ψ": r"$\psi$",
        "χ": r"$\chi$",
        "²": r"$^2$",
        "±": r"$\pm$",
        "…": r"\dots{}",
        "`": r"\textasciigrave{}",
        **dict.fromkeys(map(chr, (*range(32), *range(127, 160))), " "),
        **dict.fromkeys(map(chr, range(0xD800, 0xE000)), "?"),
    }
)
_MATH_SYMBOLS = str.maketrans(
    {
        "−": "-",
        "×": r"\times ",
        "|": r"\mid ",
        "…": r"\dots ",
        "Σ": r"\sum ",
        "χ": r"\chi ",
        "ψ": r"\psi ",
        "²": "^2",
        "√": r"\surd ",
        "‖": r"\parallel ",
        "%": r"\%",
    }
)
_NUMBER_PATTERN = r"\d(?:[\d,.]*\d)?(?:e[-+]\d+)?"
#: Lengths in characters. TeX does not wrap names or formulas, and aborts on an oversized box.
_MAX_NAME_LENGTH = 24
_MAX_CELL_LENGTH = 60
_MAX_TEXT_LENGTH = 5_000
_MAX_STEP_LENGTH = 64
#: TeX does not break a `tabular` across pages, so longer tables are split.
_MAX_TABLE_ROWS = 30


def render_latex(explanation: Explanation) -> str:
    """Render `explanation` as a subsection. A `GroupChart` becomes a table; others are omitted."""
    parts = [rf"\subsection*{{{escape_latex(explanation.title)}}}"]
    parts += filter(None, map(_render_block, explanation.blocks))
    # Consecutive equations share one align* environment.
    text = "\n\n".join(parts).replace("\n\\end{align*}\n\n\\begin{align*}\n", " \\\\\n")
    return text + "\n"


def escape_latex(text: str, max_length: int = _MAX_TEXT_LENGTH) -> str:
    """Truncate `text` in the middle to `max_length` characters, and escape it for text mode."""
    escaped = truncate_middle(text, max_length).translate(_TEXT_ESCAPES)
    # Break the ligatures "--" (a dash) and ",," (a quotation mark).
    return re.sub(r"([-,])(?=\1)", r"\1{}", escaped)


def _render_symbols(formula: str) -> str:
    """Convert formula text that contains no user-supplied names to math mode."""
    formula = re.sub(r"[A-Za-z][a-z]+(?: [a-z]{2,})*(?![₂a-z])|SU|KL", r"\\text{\g<0>}", formula)
    formula = re.sub(rf"({_NUMBER_PATTERN})/({_NUMBER_PATTERN})", r"\\tfrac{\1}{\2}", formula)
    formula = re.sub(r"(?<=\d),(?=\d)", "{,}", formula)
    formula = re.sub(r"(?<=\d)e([-+]\d+)", r"\\cdot 10^{\1}", formula)
    return formula.replace("log₂", r"\log_2").translate(_MATH_SYMBOLS)


def _render_name(name: str) -> str:
    return rf"\text{{{escape_latex(name, _MAX_NAME_LENGTH)}}}"


def _render_formula(formula: Formula) -> str:
    return formula.render_template(_render_symbols, _render_name)


def _render_step(formula: Formula) -> str:
    """Render one step of an equation. A long formula without names wraps before + and −."""
    if formula.names:
        return _render_formula(formula)
    lines = [""]
    for term in re.split(r"(?= [+−] )", formula.template):
        if lines[-1] and len(lines[-1] + term) > _MAX_STEP_LENGTH:
            lines.append("")
        lines[-1] += term
    return " \\\\\n  &\\quad {}".join(map(_render_symbols, lines))


def render_latex_tables(table: TableBlock) -> str:
    """Render `table` as one or more `tabular` environments that each fit on a page."""
    row_ranges = split_range(len(table.rows), _MAX_TABLE_ROWS)
    return "\n\n".join(_render_tabular(table, start, stop) for start, stop in row_ranges)


def _render_tabular(table: TableBlock, start: int, stop: int) -> str:
    """Render the header of `table` and `table.rows[start:stop]`."""
    opening = rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}"
    header = _render_row(table.header) + r" \hline"
    rows = [
        _render_row(table.rows[index], is_highlighted=index in table.highlighted_rows)
        for index in range(start, stop)
    ]
    return "\n".join([opening, header, *rows, r"\end{tabular}"])


def _render_row(values: Sequence[str], is_highlighted: bool = False) -> str:
    style = r"\bfseries " if is_highlighted else ""
    return " & ".join(style + escape_latex(value, _MAX_CELL_LENGTH) for value in values) + r" \\"


def _render_block(block: Block) -> str:
    if isinstance(block, Heading):
        return rf"\subsubsection*{{{escape_latex(block.text)}}}"
    if isinstance(block, Paragraph):
        return escape_latex(block.text)
    if isinstance(block, Equation):
        left_side = _render_formula(block.left_side)
        steps = " \\\\\n  &= ".join(map(_render_step, block.steps))
        result = f"{' = ' if steps else ''}{_render_symbols(block.result)}"
        return f"\\begin{{align*}}\n{left_side} &= {steps}{result}\n\\end{{align*}}"
    if isinstance(block, TableBlock):
        return render_latex_tables(block)
    if isinstance(block, GroupChart):
        return render_latex_tables(block.to_table_block())
    if isinstance(block, TableGroupBlock):
        return "\n\n".join(
            f"{escape_latex(title)}\n\n{_render_block(table)}"
            for title, table in zip(block.titles, block.tables, strict=True)
        )
    return ""
