"""Rendering of an explanation in the HTML subset that Qt's text view and Orange's report share."""

import re
from collections.abc import Callable
from html import escape
from itertools import groupby

from ...explain.document import (
    Block,
    ChartBlock,
    CollapseMarker,
    Equation,
    Explanation,
    Formula,
    GroupChart,
    Heading,
    Paragraph,
    TableBlock,
    TableGroupBlock,
)
from .theme import Theme

_MAX_PARAGRAPH_LENGTH = 1200
_PANEL_WIDTH_CHARACTERS = 48


def _estimate_table_width(table: TableBlock) -> int:
    """Return the approximate width of `table` in characters."""
    columns = zip(table.header, *table.rows, strict=True)
    return sum(max(map(len, texts)) + 2 for texts in columns)


def _truncate_and_escape(text: str, max_length: int) -> str:
    return escape(text if len(text) <= max_length else text[: max_length - 1] + "…")


def _render_column_header(text: str, max_length: int) -> str:
    """Render a header, on two lines if it exceeds `max_length`, as an interval's bounds may."""
    separator = ", " if ", " in text else r" |(?<=[^\W\d][-_])"
    lines = [text] if len(text) <= max_length else re.split(separator, text, maxsplit=1)
    # Similar names usually differ in their suffix, so the middle is elided.
    half = max_length // 2
    return "<br>".join(
        escape(line if len(line) <= max_length else f"{line[: half - 1]}…{line[-half:]}")
        for line in lines
    )


def _render_symbols(text: str) -> str:
    """Render a literal part of a formula's template."""
    html = re.sub(r"\b([EHISNefknmpz])\b", r"<i>\1</i>", escape(text))
    # A line may break between terms, and within a term only if its numbers are long.
    times_sign = " ×&nbsp;" if re.search(r"[\d.,/]{10}", html) else "&nbsp;×&nbsp;"
    html = html.replace(" × ", times_sign).replace(" | ", "&nbsp;|&nbsp;")
    html = re.sub(r" ([+−]) ", r" \1&nbsp;", html).replace("/", "&#8288;/&#8288;")
    return html.replace("<&#8288;/&#8288;", "</").replace("log₂", "log<sub>2</sub>")


def _render_formula(formula: Formula) -> str:
    return formula.render_template(_render_symbols, lambda name: _truncate_and_escape(name, 18))


def _get_max_cell_length(table: TableBlock, n_columns: int) -> int:
    if table.word_wrap:
        return 300
    if table.links:
        return 48
    return 28 if n_columns <= 4 else 18


class HtmlRenderer:
    """Renderer of an `Explanation` as HTML.

    Parameters
    ----------
    theme : Theme
        The colors.
    build_image_tag : callable
        Returns the `<img>` tag for a chart block.
    is_interactive : bool
        Whether to include links and hints.

    Attributes
    ----------
    is_calculation_expanded : bool
        Whether the blocks after the `CollapseMarker` are rendered.
    are_tables_expanded : bool
        Whether a table with a `collapsed_caption` is rendered, instead of a link that expands it.
    chart_links : dict of str to str
        The URL and caption of each link under a group chart.
    """

    def __init__(
        self, theme: Theme, build_image_tag: Callable[[ChartBlock], str], is_interactive: bool
    ) -> None:
        self.theme = theme
        self.build_image_tag = build_image_tag
        self.is_interactive = is_interactive
        self.is_calculation_expanded = True
        self.are_tables_expanded = not is_interactive
        self.chart_links: dict[str, str] = {}

    def render_explanation(self, explanation: Explanation) -> str:
        """Return the HTML of `explanation`. Consecutive equations are aligned in one table."""
        title = _truncate_and_escape(explanation.title, 120)
        fragments = [f'<h3 style="margin: 0 0 4px 0">{title}</h3>']
        blocks = explanation.blocks
        if not self.is_calculation_expanded:
            marker_indices = (
                index for index, block in enumerate(blocks) if isinstance(block, CollapseMarker)
            )
            blocks = blocks[: next(marker_indices, len(blocks)) + 1]
        for are_equations, group in groupby(blocks, lambda block: isinstance(block, Equation)):
            html = "".join(map(self._render_block, group))
            if are_equations:
                html = f'<table cellspacing="0" cellpadding="2">{html}</table>'
            fragments.append(html)
        return "".join(fragments)

    def _render_link(self, url: str, html: str) -> str:
        style = f"color: {self.theme.accent.name()}; text-decoration: none"
        return f'<a href="{url}" style="{style}">{html}</a>'

    def _render_block(self, block: Block) -> str:
        if isinstance(block, CollapseMarker):
            arrow = "▾" if self.is_calculation_expanded else "▸"
            link = self._render_link("arithmetic", f"{arrow} The arithmetic")
            return f'<p style="margin: 10px 0 0 0">{link}</p>' if self.is_interactive else ""
        if isinstance(block, Heading):
            text = _truncate_and_escape(block.text, 80)
            return f'<p style="margin: 12px 0 2px 0"><b>{text}</b></p>'
        if isinstance(block, Paragraph):
            color = self.theme.muted_foreground if block.is_note else self.theme.foreground
            hint = block.hint if self.is_interactive else ""
            text = _truncate_and_escape(f"{block.text} {hint}".strip(), _MAX_PARAGRAPH_LENGTH)
            return f'<p style="margin: 4px 0; color: {color.name()}">{text}</p>' if text else ""
        if isinstance(block, Equation):
            return self._render_equation(block)
        if isinstance(block, TableBlock):
            if block.collapsed_caption and not self.are_tables_expanded:
                link = self._render_link("unfold", escape(block.collapsed_caption))
                return f'<p style="margin: 4px 0">{link}</p>'
            return self._render_table(block)
        if isinstance(block, TableGroupBlock):
            return self._render_table_group(block)
        image = f'<p style="margin: 6px 0">{self.build_image_tag(block)}</p>'
        if not (isinstance(block, GroupChart) and self.chart_links):
            return image
        links = " · ".join(
            self._render_link(url, caption) for url, caption in self.chart_links.items()
        )
        return f'{image}<p align="right" style="margin: 0">{links}</p>'

    def _render_equation(self, equation: Equation) -> str:
        """Render one table row per step, with the result appended to the last."""
        row_attributes = ""
        if equation.is_final_result:
            row_attributes = f' bgcolor="{self.theme.accent_background.name()}"'
        right_sides = [_render_formula(step) for step in equation.steps]
        result = f"<b>{equation.result}</b>"
        if right_sides:
            right_sides[-1] += f" =&nbsp;{result}"
        else:
            right_sides = [result]
        left_sides = [_render_formula(equation.left_side)] + [""] * (len(right_sides) - 1)
        return "".join(
            f"<tr{row_attributes}>"
            f'<td align="right" valign="top" style="white-space: nowrap">{left_side}</td>'
            f'<td valign="top">=</td><td width="100%">{right_side}</td></tr>'
            for left_side, right_side in zip(left_sides, right_sides, strict=True)
        )

    def _render_table(self, table: TableBlock) -> str:
        def render_row(texts: list[str], style: str) -> str:
            style = f"padding: 1px {6 if len(texts) <= 5 else 3}px; {style}"
            nowrap_style = f"{style}; white-space: nowrap"
            label_style = style if table.links or table.word_wrap else nowrap_style
            label_cell = f'<td style="{label_style}">{texts[0]}</td>'
            value_cells = "".join(
                f'<td align="right" style="{nowrap_style}">{text}</td>' for text in texts[1:]
            )
            return f"<tr>{label_cell}{value_cells}</tr>"

        header_style = (
            f"color: {self.theme.muted_foreground.name()}; "
            f"border-bottom: 1px solid {self.theme.border.name()}"
        )
        header = [
            _render_column_header(text, max(54 // len(table.header), 10)) for text in table.header
        ]
        rows = [render_row(header, header_style)]
        for index, row in enumerate(table.rows):
            max_length = _get_max_cell_length(table, len(row))
            texts = [_truncate_and_escape(text, max_length) for text in row]
            if table.links and self.is_interactive:
                texts[0] = self._render_link(table.links[index], texts[0])
            row_style = "font-weight: bold" if index in table.highlighted_rows else ""
            rows.append(render_row(texts, row_style))
        return f'<table style="border-collapse: collapse; margin: 4px 0">{"".join(rows)}</table>'

    def _render_table_group(self, block: TableGroupBlock) -> str:
        """Render the tables side by side, or stacked if they exceed the panel's width."""
        fragments = [
            f"<p style='margin: 4px 0 0 0'>{escape(title)}</p>{self._render_table(table)}"
            for title, table in zip(block.titles, block.tables, strict=True)
        ]
        if sum(map(_estimate_table_width, block.tables)) > _PANEL_WIDTH_CHARACTERS:
            return "".join(fragments)
        return f"<table><tr><td>{'</td><td width=12></td><td>'.join(fragments)}</td></tr></table>"
