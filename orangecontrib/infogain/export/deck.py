"""Export a report as a 16:9 PowerPoint deck. This module is slow to import."""

import copy
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import batched, islice
from pathlib import Path
from typing import Any, NamedTuple

from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.util import Pt

from ..core.runtime.parallel import ProgressCallback, ignore_progress
from . import deck_pages, style
from .chart_layout import ChartType, lay_out_chart
from .deck_charts import add_chart, fill_solid
from .deck_pages import TableLayout, TablePage, TextBlock, paginate_text, shorten_text
from .report import Chart, Column, Report, ReportTable, Section


class _Box(NamedTuple):
    """A rectangle, in points."""

    left: float
    top: float
    width: float
    height: float


_SLIDE_WIDTH = 960
_SLIDE_HEIGHT = 540
_TITLE_BOX = _Box(left=48, top=20, width=864, height=68)
_BODY_BOX = _Box(left=48, top=96, width=864, height=404)
_SIDE_BOX = _Box(left=48, top=104, width=250, height=396)
_COVER_TITLE_BOX = _Box(left=72, top=140, width=816, height=155)
_COVER_SUBTITLE_BOX = _Box(left=72, top=310, width=816, height=80)
_GUTTER = 20
_TITLE_FONT_SIZE = 26
_FINDING_FONT_SIZE = 26
_BODY_FONT_SIZE = 18
_SIDE_FONT_SIZE = 15
_NOTE_FONT_SIZE = 12
_MAX_NOTE_HEIGHT = 80
#: A longer table ends with a note that counts the omitted rows.
_MAX_SLIDES_PER_TABLE = 10
#: Further columns continue on other slides, which repeat the first.
_MAX_TABLE_COLUMNS = 10
_TITLE_LAYOUT_NAME = "Title Slide"
_CONTENT_LAYOUT_NAME = "Title Only"
_STRIPE_COLOR = "F1F4F8"


def write_deck(report: Report, path: Path, progress: ProgressCallback = ignore_progress) -> None:
    """Write `report` to `path` as a .pptx file. Its rows and detail columns are omitted."""
    writer = _DeckWriter()
    writer.add_cover(report)
    finding = [
        TextBlock(text=line, font_size=_BODY_FONT_SIZE)
        if index
        else TextBlock(text=line, font_size=_FINDING_FONT_SIZE, is_bold=True)
        for index, line in enumerate(report.finding.splitlines())
    ]
    writer.add_text_slides("The finding", finding)
    sections = [*report.sections, *style.build_closing_sections(report)]
    for index, section in enumerate(sections):
        progress(index / len(sections))
        writer.add_section(section)
    writer.presentation.save(str(path))


def _create_blocks(paragraphs: Sequence[str], font_size: int) -> list[TextBlock]:
    return [TextBlock(text=text, font_size=font_size) for text in paragraphs]


def _move_shape(shape: Any, box: _Box) -> None:
    shape.left, shape.top, shape.width, shape.height = map(Pt, box)


def _fill_text_frame(frame: Any, blocks: Sequence[TextBlock], color: str) -> None:
    frame.word_wrap = True
    for index, block in enumerate(blocks):
        paragraph = frame.add_paragraph() if index else frame.paragraphs[0]
        paragraph.text = block.text
        paragraph.alignment = PP_ALIGN.LEFT
        paragraph.space_before = Pt(deck_pages.PARAGRAPH_GAP if index else 0)
        # An empty paragraph gets a space, since its height would otherwise be that of 18 points.
        if not paragraph.runs:
            paragraph.add_run().text = " "
        for run in paragraph.runs:
            run.font.size = Pt(block.font_size)
            run.font.bold = block.is_bold
            run.font.color.rgb = RGBColor.from_string(color)


def _fill_shape(
    shape: Any, blocks: Sequence[TextBlock], color: str, anchor: Any = MSO_ANCHOR.TOP
) -> None:
    frame = shape.text_frame
    frame.auto_size = MSO_AUTO_SIZE.NONE
    frame.vertical_anchor = anchor
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    _fill_text_frame(frame, blocks, color)


def _fill_heading(shape: Any, block: TextBlock, color: str, anchor: Any) -> None:
    max_lines = int(shape.height.pt // (block.font_size * deck_pages.LINE_SPACING))
    text = shorten_text(block.text, shape.width.pt, block.font_size, max_lines)
    _fill_shape(shape, [block._replace(text=text)], color, anchor)


def _add_text_box(slide: Any, box: _Box, blocks: Sequence[TextBlock], color: str) -> None:
    _fill_shape(slide.shapes.add_textbox(*map(Pt, box)), blocks, color)


def _measure_note(note: str) -> float:
    """Return the height that `note` needs below a chart or a table; 0 if it is empty."""
    return deck_pages.measure_text(note, _BODY_BOX.width, _NOTE_FONT_SIZE) + 8 if note else 0


def _add_note(slide: Any, note: str) -> None:
    if note:
        height = _measure_note(note) - 8
        box = _BODY_BOX._replace(top=_BODY_BOX.top + _BODY_BOX.height - height, height=height)
        (blocks,) = paginate_text(_create_blocks([note], _NOTE_FONT_SIZE), box.width, height + 1)
        _add_text_box(slide, box, blocks, style.NOTE_COLOR)


def _create_presentation() -> Any:
    """Return python-pptx's 4:3 template, widened to 16:9."""
    presentation: Any = Presentation()
    scale = Pt(_SLIDE_WIDTH) / presentation.slide_width
    presentation.slide_width = Pt(_SLIDE_WIDTH)
    presentation.slide_height = Pt(_SLIDE_HEIGHT)
    # The master comes last, since its layouts inherit positions from it.
    for template in (*presentation.slide_layouts, presentation.slide_master):
        for shape in template.placeholders:
            box = _Box(
                left=shape.left.pt * scale,
                top=shape.top.pt,
                width=shape.width.pt * scale,
                height=shape.height.pt,
            )
            _move_shape(shape, box)
    cover = presentation.slide_layouts.get_by_name(_TITLE_LAYOUT_NAME)
    _move_shape(cover.placeholders[0], _COVER_TITLE_BOX)
    _move_shape(cover.placeholders[1], _COVER_SUBTITLE_BOX)
    content = presentation.slide_layouts.get_by_name(_CONTENT_LAYOUT_NAME)
    _move_shape(content.placeholders[0], _TITLE_BOX)
    properties = presentation.core_properties
    properties.last_modified_by = properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)
    return presentation


class _DeckWriter:
    """Appends slides to `presentation`."""

    def __init__(self) -> None:
        self.presentation = _create_presentation()

    def add_cover(self, report: Report) -> None:
        layout = self.presentation.slide_layouts.get_by_name(_TITLE_LAYOUT_NAME)
        slide = self.presentation.slides.add_slide(layout)
        fill_solid(slide.background, style.DARK_COLOR)
        title = TextBlock(text=report.title, font_size=40, is_bold=True)
        _fill_heading(slide.shapes.title, title, style.WHITE, MSO_ANCHOR.BOTTOM)
        subtitle = TextBlock(text=report.subtitle, font_size=20)
        _fill_heading(slide.placeholders[1], subtitle, style.RULE_COLOR, MSO_ANCHOR.TOP)
        self.presentation.core_properties.title = slide.shapes.title.text[:255]

    def add_text_slides(self, title: str, blocks: Sequence[TextBlock]) -> None:
        box = _SIDE_BOX._replace(width=_BODY_BOX.width)
        for index, page in enumerate(paginate_text(blocks, box.width, box.height)):
            _add_text_box(self._add_slide(title, index > 0), box, page, style.TEXT_COLOR)

    def add_section(self, section: Section) -> None:
        """Add the paragraphs, beside the first chart if they fit there, then charts and tables."""
        charts = [chart for chart in section.charts if lay_out_chart(chart)]
        side_blocks = _create_blocks(section.paragraphs, _SIDE_FONT_SIZE)
        side_height = _SIDE_BOX.height
        if charts:
            side_height -= min(_measure_note(charts[0].caption), _MAX_NOTE_HEIGHT)
        side_pages = paginate_text(side_blocks, _SIDE_BOX.width, side_height)
        if not charts or len(side_pages) > 1:
            self.add_text_slides(section.title, _create_blocks(section.paragraphs, _BODY_FONT_SIZE))
            side_pages = []
        for chart in charts:
            self._add_chart_slides(chart, side_pages.pop() if side_pages else [])
        for table in section.tables:
            self._add_table_slides(section.title, table)

    def _add_slide(self, title: str, is_continued: bool = False) -> Any:
        layout = self.presentation.slide_layouts.get_by_name(_CONTENT_LAYOUT_NAME)
        slide = self.presentation.slides.add_slide(layout)
        text = f"{title} (continued)" if is_continued else title
        block = TextBlock(text=text, font_size=_TITLE_FONT_SIZE, is_bold=True)
        _fill_heading(slide.shapes.title, block, style.DARK_COLOR, MSO_ANCHOR.MIDDLE)
        for shape in layout.placeholders:
            if shape.placeholder_format.type == PP_PLACEHOLDER.SLIDE_NUMBER:
                slide.shapes.title.element.addnext(copy.deepcopy(shape.element))
        return slide

    def _place_long_note(self, title: str, note: str) -> str:
        """Return `note` if it fits below a chart or a table. Otherwise add slides with it."""
        if _measure_note(note) <= _MAX_NOTE_HEIGHT:
            return note
        self.add_text_slides(title, _create_blocks([note], _BODY_FONT_SIZE))
        return ""

    def _add_chart_slides(self, chart: Chart, side_blocks: list[TextBlock]) -> None:
        note = self._place_long_note(chart.title, chart.caption)
        for index, layout in enumerate(lay_out_chart(chart)):
            slide = self._add_slide(chart.title, index > 0)
            box = _BODY_BOX._replace(height=_BODY_BOX.height - _measure_note(note))
            if side_blocks and not index:
                side_box = _SIDE_BOX._replace(height=box.top + box.height - _SIDE_BOX.top)
                _add_text_box(slide, side_box, side_blocks, style.TEXT_COLOR)
                indent = _SIDE_BOX.width + _GUTTER
                box = box._replace(left=box.left + indent, width=box.width - indent)
            if layout.chart_type is not ChartType.LINES:  # A few bars do not fill the slide.
                bar_height = 100 if layout.has_legend else 80
                height = 70 + bar_height * len(layout.categories.values)
                box = box._replace(height=min(box.height, height))
            add_chart(slide, layout, box)
            _add_note(slide, note)

    def _add_table_slides(self, title: str, table: ReportTable) -> None:
        columns = [
            Column(column.title, column.slide_values) if column.slide_values else column
            for column in table.columns
            if not column.is_detail
        ]
        if not columns or not table.row_count:
            return
        note = table.note
        if any(column.slide_values not in ((), column.values) for column in table.columns):
            note = f"{note} The workbook has the shortened texts in full.".strip()
        note = self._place_long_note(title, note)
        column_groups = list(batched(columns[1:], _MAX_TABLE_COLUMNS - 1)) or [()]
        for index, group in enumerate(column_groups):
            self._add_column_group(title, [columns[0], *group], note, is_continued=index > 0)

    def _add_column_group(
        self, title: str, columns: list[Column], note: str, is_continued: bool
    ) -> None:
        layout = TableLayout(columns, _BODY_BOX.width)
        row_count = len(columns[0].values)

        def append_omission_note(omitted_count: int) -> str:
            text = f"Not shown: {omitted_count:,} of {row_count:,} rows. The workbook has them."
            return f"{note} {text}".strip()

        def paginate_table(note: str) -> list[TablePage]:
            height = _BODY_BOX.height - _measure_note(note)
            return list(islice(layout.iter_pages(height), _MAX_SLIDES_PER_TABLE))

        pages = paginate_table(note)
        if pages[-1].completed_row_count < row_count:
            pages = paginate_table(append_omission_note(row_count))
        for index, page in enumerate(pages):
            slide = self._add_slide(title, is_continued or index > 0)
            _add_table(slide, layout, page)
            omitted_count = row_count - page.completed_row_count if page is pages[-1] else 0
            _add_note(slide, append_omission_note(omitted_count) if omitted_count else note)


def _add_table(slide: Any, layout: TableLayout, page: TablePage) -> None:
    rows = [layout.header, *page.rows]
    box = _BODY_BOX._replace(height=sum(row.height for row in rows))
    table = slide.shapes.add_table(len(rows), len(layout.widths), *map(Pt, box)).table
    for native_column, width in zip(table.columns, layout.widths, strict=True):
        native_column.width = Pt(width)
    for row_index, (native_row, row) in enumerate(zip(table.rows, rows, strict=True)):
        native_row.height = Pt(row.height)
        is_header = row_index == 0
        stripe_color = style.WHITE if row_index % 2 else _STRIPE_COLOR
        for column_index, (cell, text) in enumerate(zip(native_row.cells, row.cells, strict=True)):
            cell.margin_left = cell.margin_right = Pt(deck_pages.CELL_MARGIN_X)
            cell.margin_top = cell.margin_bottom = Pt(deck_pages.CELL_MARGIN_Y)
            cell.vertical_anchor = MSO_ANCHOR.MIDDLE
            fill_solid(cell, style.DARK_COLOR if is_header else stripe_color)
            block = TextBlock(text=text, font_size=deck_pages.TABLE_FONT_SIZE, is_bold=is_header)
            _fill_text_frame(
                cell.text_frame, [block], style.WHITE if is_header else style.TEXT_COLOR
            )
            if not layout.is_text(column_index):
                cell.text_frame.paragraphs[0].alignment = PP_ALIGN.RIGHT
