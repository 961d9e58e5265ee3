"""Division of paragraphs and tables into the pages of a deck. Lengths are in points."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..formatting.values import truncate_middle
from .number_formats import NumberFormat
from .report import Column, ValueType
from .text import estimate_width, sanitize_text, wrap_text

LINE_SPACING = 1.25
PARAGRAPH_GAP = 12
TABLE_FONT_SIZE = 13
CELL_MARGIN_X = 7
CELL_MARGIN_Y = 4
_LINE_HEIGHT = TABLE_FONT_SIZE * LINE_SPACING
_MAX_HEADER_LINES = 3
_MEASURED_ROW_COUNT = 200


class TextBlock(NamedTuple):
    """A paragraph with its font."""

    text: str
    font_size: int
    is_bold: bool = False


class TableRow(NamedTuple):
    """The texts of a row's cells, and the height that they need."""

    cells: list[str]
    height: float


class TablePage(NamedTuple):
    """The rows on one slide, and the number of table rows that are complete by its end."""

    rows: list[TableRow]
    completed_row_count: int


def shorten_text(text: str, width: float, font_size: int, max_lines: int) -> str:
    """Return `text` without line breaks, and with "…" for its middle if it exceeds `max_lines`."""
    text = sanitize_text(text).replace("\n", " ")
    max_length = min(len(text), int(4 * max_lines * width / font_size))
    while max_length > 4:
        if len(wrap_text(truncate_middle(text, max_length), width, font_size)) <= max_lines:
            break
        max_length = int(0.95 * max_length)
    return truncate_middle(text, max(max_length, 4))


def measure_text(text: str, width: float, font_size: int) -> float:
    """Return the height of the paragraph `text` when it is wrapped to `width`."""
    return len(wrap_text(sanitize_text(text), width, font_size)) * font_size * LINE_SPACING


def _join_lines(lines: Sequence[str], start: int, stop: int) -> str:
    return "".join(lines[start:stop]).removesuffix("\n")


def paginate_text(
    blocks: Sequence[TextBlock], width: float, height: float
) -> list[list[TextBlock]]:
    """Return the paragraphs of each page. Only a paragraph that exceeds a page is divided."""
    pages: list[list[TextBlock]] = []
    free_height = 0.0
    for block in blocks:
        if not block.text:
            continue
        lines = wrap_text(sanitize_text(block.text), width, block.font_size)
        line_height = block.font_size * LINE_SPACING
        max_lines = int(height // line_height)
        for start in range(0, len(lines), max_lines):
            part_height = min(max_lines, len(lines) - start) * line_height
            if part_height > free_height:
                pages.append([])
                free_height = height
            pages[-1].append(block._replace(text=_join_lines(lines, start, start + max_lines)))
            free_height -= part_height + PARAGRAPH_GAP
    return pages


class TableLayout:
    """The column widths, the header and the pages of `columns` in a table that is `width` wide."""

    def __init__(self, columns: Sequence[Column], width: float) -> None:
        self._columns = columns
        self._formats = [NumberFormat.from_column(column) for column in columns]
        self.widths = self._distribute_width(width)
        titles = [
            shorten_text(
                column.title, width - 2 * CELL_MARGIN_X, TABLE_FONT_SIZE, _MAX_HEADER_LINES
            )
            for column, width in zip(columns, self.widths, strict=True)
        ]
        (self.header,) = self._split_row(titles, max_lines=1000)

    def _distribute_width(self, total_width: float) -> list[float]:
        """Give narrow columns the width that they need, and wide ones equal parts of the rest."""
        widths = []
        for column, number_format in zip(self._columns, self._formats, strict=True):
            texts = map(number_format.format_value, column.values[:_MEASURED_ROW_COUNT])
            word_widths = [estimate_width(word, TABLE_FONT_SIZE) for word in column.title.split()]
            text_widths = [estimate_width(text[:300], TABLE_FONT_SIZE) for text in texts]
            title_width = min(max([0.65 * sum(word_widths), *word_widths]), total_width / 8)
            widths.append(max([title_width, 20, *text_widths]) + 2 * CELL_MARGIN_X + 4)
        if sum(widths) <= total_width:
            return [width * total_width / sum(widths) for width in widths]
        free_width = total_width
        for rank, index in enumerate(sorted(range(len(widths)), key=widths.__getitem__)):
            widths[index] = min(widths[index], free_width / (len(widths) - rank))
            free_width -= widths[index]
        return widths

    def _split_row(self, texts: list[str], max_lines: int) -> Iterator[TableRow]:
        cell_lines = [
            wrap_text(sanitize_text(text), width - 2 * CELL_MARGIN_X, TABLE_FONT_SIZE)
            for text, width in zip(texts, self.widths, strict=True)
        ]
        line_count = max(map(len, cell_lines))
        for start in range(0, line_count, max_lines):
            yield TableRow(
                cells=[_join_lines(lines, start, start + max_lines) for lines in cell_lines],
                height=min(max_lines, line_count - start) * _LINE_HEIGHT + 2 * CELL_MARGIN_Y,
            )

    def is_text(self, column_index: int) -> bool:
        """Return whether the column at `column_index` holds text."""
        return self._columns[column_index].value_type is ValueType.TEXT

    def iter_pages(self, height: float) -> Iterator[TablePage]:
        """Yield pages of at most `height`. Only a row that exceeds a page is divided."""
        body_height = height - self.header.height
        max_lines = int((body_height - 2 * CELL_MARGIN_Y) // _LINE_HEIGHT)
        rows: list[TableRow] = []
        row_count = len(self._columns[0].values)
        for index in range(row_count):
            texts = [
                number_format.format_value(column.values[index])
                for column, number_format in zip(self._columns, self._formats, strict=True)
            ]
            for row in self._split_row(texts, max_lines):
                if sum(previous.height for previous in rows) + row.height > body_height:
                    yield TablePage(rows=rows, completed_row_count=index)
                    rows = []
                rows.append(row)
        if rows:
            yield TablePage(rows=rows, completed_row_count=row_count)
