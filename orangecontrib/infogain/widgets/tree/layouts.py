"""Three layouts for the nodes of a tree, and the selection of the most legible one."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, override

from AnyQt.QtCore import QPointF, QRectF, QSizeF
from AnyQt.QtGui import QFont, QPainterPath

from ..common.text_drawing import (
    ALIGN_CENTER,
    ALIGN_LEFT,
    ALIGN_RIGHT,
    create_font,
    measure_max_width,
)
from .node_formatter import NodeFormatter
from .node_positions import CollapsedChildren, ExpansionState, LayoutItem, compute_node_positions

#: Minimum scale at which the smallest text is still legible.
MIN_LEGIBLE_SCALE = 0.88
#: Height reserved for the legend below the tree.
LEGEND_HEIGHT = 34
_LINE_HEIGHT = 15.0
_PADDING = 6.0


class TextBox(NamedTuple):
    """A line of text with its rectangle, in scene coordinates, and its style."""

    rect: QRectF
    text: str
    font: QFont
    alignment: object = ALIGN_LEFT
    is_muted: bool = False


class NodeGeometry(NamedTuple):
    """Geometry of one node, in scene coordinates.

    Attributes
    ----------
    rect : QRectF
        The frame of the node.
    text_boxes : list of TextBox
        The text inside the frame.
    expander_position : QPointF
        Center of the expander, where the outgoing edges start.
    build_edge_path : callable
        Returns the path of the incoming edge, given the parent's `expander_position`.
    edge_label : TextBox or None
        The label of the incoming edge.
    """

    rect: QRectF
    text_boxes: list[TextBox]
    expander_position: QPointF
    build_edge_path: Callable[[QPointF], QPainterPath]
    edge_label: TextBox | None = None


class TreeLayout:
    """Base class of the layouts. The constructor computes the geometry of all visible items.

    Attributes
    ----------
    visible_children : dict of LayoutItem to list of LayoutItem
        The visible children of each visible item, in breadth-first order.
    node_geometries : dict of LayoutItem to NodeGeometry
        The geometry of each visible item.
    bounding_rect : QRectF
        The union of the node frames.
    is_text_complete : bool
        False if any text exceeds its maximum width and is elided.
    """

    is_top_down = False

    def __init__(
        self, formatter: NodeFormatter, expansion_state: ExpansionState, font: QFont
    ) -> None:
        self.formatter = formatter
        self.expansion_state = expansion_state
        self.visible_children = expansion_state.get_visible_items()
        self.regular_font = create_font(font, 12)
        self.bold_font = create_font(font, 12, bold=True)
        self.is_text_complete = True
        self.node_geometries = self._compute_geometries()
        self.bounding_rect = QRectF()
        for geometry in self.node_geometries.values():
            self.bounding_rect |= geometry.rect

    def _compute_geometries(self) -> dict[LayoutItem, NodeGeometry]:
        raise NotImplementedError

    def _measure_capped_width(self, font: QFont, texts: list[str], max_width: float) -> float:
        """Return the width of `texts`, capped at `max_width`, and update `is_text_complete`."""
        width = measure_max_width(font, texts)
        self.is_text_complete &= width <= max_width
        return min(width, max_width)

    def _format_collapsed_label(self, item: CollapsedChildren) -> str:
        n_children = len(self.formatter.tree.get_children(item.node))
        n_visible = len(self.expansion_state.visible_children[item.node])
        return f"{n_children - n_visible:,} more…"

    def _format_condition(self, node: int) -> str:
        """Return the feature name and the edge label that lead to `node`, as one line."""
        feature_name, edge_label = self.formatter.get_edge_condition(node)
        if edge_label[:1] in ("≤", ">", ""):
            return f"{feature_name} {edge_label}"
        return f"{feature_name}: {edge_label}"

    def _lay_out_name(self, item: LayoutItem, x: float, y: float) -> list[TextBox]:
        """Return the name of `item`, if it has one, as a line with its top left at (`x`, `y`)."""
        name = "" if isinstance(item, CollapsedChildren) else self.formatter.get_segment_name(item)
        if not name:
            return []
        width = self._measure_capped_width(self.bold_font, [name], 270) + 1
        return [TextBox(rect=QRectF(x, y, width, _LINE_HEIGHT), text=name, font=self.bold_font)]

    def _list_items_in_preorder(self) -> list[tuple[LayoutItem, int]]:
        """Return (item, depth) for each visible item."""
        preorder: list[tuple[LayoutItem, int]] = []
        stack: list[tuple[LayoutItem, int]] = [(0, 0)]
        while stack:
            item, depth = stack.pop()
            preorder.append((item, depth))
            stack += [(child, depth + 1) for child in reversed(self.visible_children[item])]
        return preorder

    def compute_fit_scale(self, available_size: QSizeF) -> float:
        """Return the largest scale at which the tree and its legend fit in `available_size`."""
        width = self.bounding_rect.width() + 30
        height = self.bounding_rect.height() + LEGEND_HEIGHT + 14
        return float(min(available_size.width() / width, available_size.height() / height))


class TopDownLayout(TreeLayout):
    """The textbook layout: a node shows its split feature, and the edges show the values."""

    is_top_down = True
    _HORIZONTAL_GAP = 10.0
    _VERTICAL_GAP = 52.0

    def _format_lines(self, item: LayoutItem) -> list[str]:
        if isinstance(item, CollapsedChildren):
            return [self._format_collapsed_label(item)]
        formatter = self.formatter
        is_leaf = formatter.tree.is_leaf[item]
        lines = [] if is_leaf else [formatter.get_split_feature_name(item)]
        if is_leaf or formatter.has_color_scale:
            lines.append(formatter.format_prediction(item))
        if std_text := formatter.format_standard_deviation(item):
            if len(lines) == 1:
                lines.append(std_text)
            else:
                lines[-1] += f" {std_text}"
        lines.append(formatter.format_row_count(item))
        if name := formatter.get_segment_name(item):
            lines.insert(0, name)
        return lines

    @override
    def _compute_geometries(self) -> dict[LayoutItem, NodeGeometry]:
        formatter = self.formatter
        title_font = create_font(self.regular_font, 13, bold=True)
        lines_by_item = {item: self._format_lines(item) for item in self.visible_children}
        edge_labels: dict[LayoutItem, str] = {}
        for item in self.visible_children:
            if not isinstance(item, CollapsedChildren):
                _, edge_labels[item] = formatter.get_edge_condition(item)

        # All nodes have the same size.
        titles = [lines[0] for lines in lines_by_item.values()]
        detail_lines = [line for lines in lines_by_item.values() for line in lines[1:]]
        title_width = self._measure_capped_width(title_font, titles, 170)
        detail_width = self._measure_capped_width(self.regular_font, detail_lines, 170)
        label_width = self._measure_capped_width(self.regular_font, list(edge_labels.values()), 180)
        content_width = max(title_width, detail_width, label_width - 2 * _PADDING - 4)
        width = max(content_width + 2 * _PADDING, 76)
        max_line_count = max(len(lines) for lines in lines_by_item.values())
        height = _LINE_HEIGHT * max_line_count + (12 if formatter.has_color_scale else 22)
        column_width = width + self._HORIZONTAL_GAP

        geometries = {}
        for item, (column, depth) in compute_node_positions(self.visible_children).items():
            x = column * column_width
            y = depth * (height + self._VERTICAL_GAP)
            rect = QRectF(x - width / 2, y, width, height)
            lines = lines_by_item[item]
            text_top = y + 4
            if formatter.has_color_scale:  # There is no class bar, so center the text.
                text_top = y + (height - _LINE_HEIGHT * len(lines)) / 2
            text_boxes = [
                TextBox(
                    rect=QRectF(rect.x(), text_top + index * _LINE_HEIGHT, width, _LINE_HEIGHT),
                    text=line,
                    font=title_font if index == 0 else self.regular_font,
                    alignment=ALIGN_CENTER,
                    is_muted=index > 0,
                )
                for index, line in enumerate(lines)
            ]
            edge_label = None
            if edge_labels.get(item):
                edge_label = TextBox(
                    rect=QRectF(x - column_width / 2, y - 22, column_width, _LINE_HEIGHT + 1),
                    text=edge_labels[item],
                    font=self.regular_font,
                    alignment=ALIGN_CENTER,
                )
            geometries[item] = NodeGeometry(
                rect=rect,
                text_boxes=text_boxes,
                expander_position=QPointF(x, y + height),
                build_edge_path=partial(_build_curved_edge, end=QPointF(x, y)),
                edge_label=edge_label,
            )
        return geometries


class LeftToRightLayout(TreeLayout):
    """A horizontal layout: a node shows its incoming condition, and each terminal item has a row.

    A terminal item is one without visible children.
    """

    _ROW_HEIGHT = 37.0
    _HORIZONTAL_GAP = 16.0

    @override
    def _compute_geometries(self) -> dict[LayoutItem, NodeGeometry]:
        items = [item for item, _ in self._list_items_in_preorder()]
        terminal_items = [item for item in items if not self.visible_children[item]]
        center_y = {item: row * self._ROW_HEIGHT for row, item in enumerate(terminal_items)}
        for item in reversed(items):
            if children := self.visible_children[item]:
                center_y[item] = (center_y[children[0]] + center_y[children[-1]]) / 2

        left_x = {items[0]: 0.0}
        geometries = {}
        for item in items:
            x = left_x[item]
            y = center_y[item]
            children = self.visible_children[item]
            if children:
                rect, text_boxes = self._lay_out_internal_node(item, x, y)
            else:
                rect, text_boxes = self._lay_out_terminal_item(item, x, y)
            geometries[item] = NodeGeometry(
                rect=rect,
                text_boxes=text_boxes,
                expander_position=QPointF(rect.right(), y),
                build_edge_path=partial(
                    _build_orthogonal_edge, end=QPointF(x, y), bend_offset=self._HORIZONTAL_GAP / 2
                ),
            )
            left_x.update(dict.fromkeys(children, rect.right() + self._HORIZONTAL_GAP))
        return geometries

    def _lay_out_terminal_item(
        self, item: LayoutItem, x: float, y: float
    ) -> tuple[QRectF, list[TextBox]]:
        """Return the frame and the text of `item`, with its left edge centered on (`x`, `y`)."""
        if isinstance(item, CollapsedChildren):
            condition = ""
            prediction = ""
            details = self._format_collapsed_label(item)
        else:
            condition = self._format_condition(item)
            prediction = self.formatter.format_prediction(item)
            std_text = self.formatter.format_standard_deviation(item)
            details = f"{std_text}  {self.formatter.format_row_count(item)}".strip()
        prediction_width = self._measure_capped_width(self.bold_font, [prediction], 150) + 6
        details_width = measure_max_width(self.regular_font, [details])
        condition_width = self._measure_capped_width(self.regular_font, [condition], 270)
        content_width = max(condition_width, prediction_width + details_width)
        rect = QRectF(
            x, y - self._ROW_HEIGHT / 2 + 2, content_width + 2 * _PADDING + 4, self._ROW_HEIGHT - 4
        )
        upper_line = QRectF(x + _PADDING, y - _LINE_HEIGHT, content_width + 1, _LINE_HEIGHT)
        lower_line = QRectF(x + _PADDING, y, content_width + 1, _LINE_HEIGHT)
        prediction_rect = lower_line.adjusted(0, 0, -details_width, 0)
        details_rect = lower_line.adjusted(prediction_width, 0, 0, 0)
        name_boxes = self._lay_out_name(item, rect.right(), y - _LINE_HEIGHT / 2)
        for name_box in name_boxes:
            rect.setRight(name_box.rect.right() + _PADDING)
        return rect, [
            *name_boxes,
            TextBox(rect=upper_line, text=condition, font=self.regular_font),
            TextBox(rect=prediction_rect, text=prediction, font=self.bold_font),
            TextBox(rect=details_rect, text=details, font=self.regular_font, is_muted=True),
        ]

    def _lay_out_internal_node(
        self, item: LayoutItem, x: float, y: float
    ) -> tuple[QRectF, list[TextBox]]:
        """Return the frame and the text of `item`, with its left edge centered on (`x`, `y`)."""
        assert not isinstance(item, CollapsedChildren)
        formatter = self.formatter
        feature_name, edge_label = formatter.get_edge_condition(item)
        prediction = formatter.format_prediction(item) if formatter.has_color_scale else ""
        row_count_text = formatter.format_row_count(item)
        lines = [line for line in (feature_name, edge_label, prediction, row_count_text) if line]
        content_width = max(
            self._measure_capped_width(self.regular_font, lines, 130),
            measure_max_width(self.bold_font, [prediction]),
        )
        text_height = _LINE_HEIGHT * len(lines)
        top = y - text_height / 2
        text_boxes = [
            TextBox(
                rect=QRectF(
                    x + _PADDING, top + index * _LINE_HEIGHT, content_width + 1, _LINE_HEIGHT
                ),
                text=line,
                font=self.bold_font if line is prediction else self.regular_font,
                is_muted=index == len(lines) - 1,
            )
            for index, line in enumerate(lines)
        ]
        return QRectF(x, top - 3, content_width + 2 * _PADDING + 2, text_height + 6), text_boxes


class IndentedLayout(TreeLayout):
    """An outline with one row per item, which needs the least width for a deep tree."""

    _ROW_HEIGHT = 19.0
    _INDENT = 20.0

    def _format_row(self, item: LayoutItem) -> tuple[str, list[str]]:
        """Return the condition of `item`, and its prediction, standard deviation and row count."""
        if isinstance(item, CollapsedChildren):
            return self._format_collapsed_label(item), ["", "", ""]
        formatter = self.formatter
        prediction = ""
        if formatter.has_color_scale or formatter.tree.is_leaf[item]:
            prediction = formatter.format_prediction(item)
        values = [
            prediction,
            formatter.format_standard_deviation(item),
            formatter.format_row_count(item),
        ]
        return self._format_condition(item), values

    @override
    def _compute_geometries(self) -> dict[LayoutItem, NodeGeometry]:
        preorder = self._list_items_in_preorder()
        conditions = {}
        values_by_item = {}
        for item, _ in preorder:
            conditions[item], values_by_item[item] = self._format_row(item)
        column_fonts = (self.bold_font, self.regular_font, self.regular_font)
        column_widths = []
        for column, font in enumerate(column_fonts):
            column_texts = [values[column] for values in values_by_item.values()]
            column_widths.append(self._measure_capped_width(font, column_texts, 170) + 8)
        conditions_width = max(
            depth * self._INDENT
            + self._measure_capped_width(self.regular_font, [conditions[item]], 430)
            for item, depth in preorder
        )
        columns_left = conditions_width + 3 * _PADDING
        height = self._ROW_HEIGHT - 2

        geometries = {}
        for row, (item, depth) in enumerate(preorder):
            x = depth * self._INDENT
            y = row * self._ROW_HEIGHT
            condition_rect = QRectF(
                x + 1.5 * _PADDING, y, columns_left - x - 1.5 * _PADDING, height
            )
            text_boxes = [
                TextBox(rect=condition_rect, text=conditions[item], font=self.regular_font)
            ]
            for column, width in enumerate(column_widths):
                text_box = TextBox(
                    rect=QRectF(columns_left + sum(column_widths[:column]), y, width, height),
                    text=values_by_item[item][column],
                    font=self.regular_font if self.visible_children[item] else column_fonts[column],
                    alignment=ALIGN_RIGHT,
                    is_muted=column > 0,
                )
                text_boxes.append(text_box)
            right = columns_left + sum(column_widths) + _PADDING
            for name_box in self._lay_out_name(item, right + _PADDING, y + 1):
                text_boxes.append(name_box)
                right = name_box.rect.right() + _PADDING
            left_center = QPointF(x, y + height / 2)
            geometries[item] = NodeGeometry(
                rect=QRectF(x, y, right - x, height),
                text_boxes=text_boxes,
                expander_position=left_center,
                build_edge_path=partial(_build_orthogonal_edge, end=left_center, bend_offset=0),
            )
        return geometries


def select_best_layout(
    formatter: NodeFormatter, expansion_state: ExpansionState, font: QFont, available_size: QSizeF
) -> TreeLayout:
    """Return the first layout that fits in `available_size` legibly and without elided text.

    If there is none, return the layout with the largest scale, after a 10% penalty for elided text.
    """
    scores = {}
    for layout_class in (TopDownLayout, LeftToRightLayout, IndentedLayout):
        layout = layout_class(formatter, expansion_state, font)
        score = min(layout.compute_fit_scale(available_size), MIN_LEGIBLE_SCALE)
        if not layout.is_text_complete:
            score *= 0.9
        if score == MIN_LEGIBLE_SCALE:
            return layout
        scores[layout] = score
    return max(scores, key=lambda layout: scores[layout])


def _build_curved_edge(start: QPointF, end: QPointF) -> QPainterPath:
    """Return a cubic curve down from `start`, with a vertical last segment for the edge label."""
    path = QPainterPath(start)
    curve_end_y = end.y() - 23
    middle_y = (start.y() + curve_end_y) / 2
    path.cubicTo(start.x(), middle_y + 4, end.x(), middle_y - 4, end.x(), curve_end_y)
    path.lineTo(end)
    return path


def _build_orthogonal_edge(start: QPointF, end: QPointF, bend_offset: float) -> QPainterPath:
    """Return a right-angled path whose vertical segment is `bend_offset` right of `start`."""
    path = QPainterPath(start)
    path.lineTo(start.x() + bend_offset, start.y())
    path.lineTo(start.x() + bend_offset, end.y())
    path.lineTo(end)
    return path
