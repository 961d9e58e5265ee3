"""Graphics items for the visible nodes, the edges and the legend of a tree."""

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF, QSizeF, Qt
from AnyQt.QtGui import QBrush, QColor, QFont, QLinearGradient, QPainter, QPainterPath, QPen
from AnyQt.QtWidgets import (
    QGraphicsItem,
    QGraphicsPathItem,
    QGraphicsRectItem,
    QGraphicsSimpleTextItem,
)

from ...core.tree.structure import NodeStatus
from ...formatting.values import truncate_middle
from ..common.export_scene import ExportScene
from ..common.text_drawing import ALIGN_CENTER, draw_text, measure_max_width, to_single_line
from ..common.theme import Theme, blend_colors
from .layouts import NodeGeometry, TextBox, TreeLayout, select_best_layout
from .node_formatter import NodeFormatter
from .node_positions import CollapsedChildren, ExpansionState, LayoutItem

_EXPANDER_RADIUS = 5.5
_MAX_LEGEND_CLASSES = 8
#: The size, about that of a slide, for which the layout of an exported image is selected.
_EXPORT_SIZE = QSizeF(1100, 560)


class TreeGraphics:
    """Creates the graphics items of a tree, and holds the state that its `NodeItem`s share.

    Parameters
    ----------
    root_item : QGraphicsItem
        The parent of all created items.
    tree_layout : TreeLayout
        The geometry of the visible nodes.
    is_interactive : bool
        If False, expanders are painted only on collapsed nodes.
    """

    def __init__(
        self, root_item: QGraphicsItem, tree_layout: TreeLayout, is_interactive: bool = True
    ) -> None:
        self.root_item = root_item
        self.tree_layout = tree_layout
        self.is_interactive = is_interactive
        self.formatter = tree_layout.formatter
        self.expansion_state = tree_layout.expansion_state
        self.model = self.formatter.model
        self.tree = self.formatter.tree
        self.theme = self.formatter.theme
        self.selected_nodes: set[int] = set()
        self._edges = QGraphicsPathItem(root_item)
        self._highlighted_edges = QGraphicsPathItem(root_item)
        self.node_items = {
            item: NodeItem(self, item, geometry)
            for item, geometry in tree_layout.node_geometries.items()
        }
        self._edges.setPath(self._build_edges_path([item for item in self.node_items if item != 0]))
        self._edges.setPen(QPen(self.theme.border, 1.3))
        self._highlighted_edges.setPen(QPen(self.theme.accent, 3.5))
        tree_rect = tree_layout.bounding_rect
        #: The position of the next legend entry.
        self._legend_position = QPointF(tree_rect.left(), tree_rect.bottom() + 18)
        if self.formatter.has_color_scale:
            self._add_scale_legend()
        else:
            self._add_class_legend()

    def _build_edges_path(self, items: list[LayoutItem]) -> QPainterPath:
        """Return one path with the incoming edges of all `items`."""
        path = QPainterPath()
        geometries = self.tree_layout.node_geometries
        for item in items:
            if isinstance(item, CollapsedChildren):
                parent = item.node
            else:
                parent = int(self.tree.parent[item])
            path.addPath(geometries[item].build_edge_path(geometries[parent].expander_position))
        return path

    def highlight_path(self, node: int | None) -> None:
        """Highlight the visible edges from the root to `node`. None clears the highlight."""
        path_nodes = [] if node is None else self.tree.get_path(node)[1:]
        visible_items: list[LayoutItem] = [item for item in path_nodes if item in self.node_items]
        self._highlighted_edges.setPath(self._build_edges_path(visible_items))

    # Legend

    def _add_legend_entry(
        self, text: str, swatch_brush: QBrush | QColor | None = None, swatch_width: int = 10
    ) -> None:
        label = QGraphicsSimpleTextItem(to_single_line(text), self.root_item)
        label.setFont(self.tree_layout.regular_font)
        label.setBrush(self.theme.muted_foreground)
        tree_rect = self.tree_layout.bounding_rect
        max_x = tree_rect.left() + max(tree_rect.width(), 460)
        if self._legend_position.x() + label.boundingRect().width() > max_x:
            self._legend_position = QPointF(tree_rect.left(), self._legend_position.y() + 18)
        if swatch_brush is not None:
            swatch = QGraphicsRectItem(0, 2, swatch_width, 10, self.root_item)
            swatch.setBrush(swatch_brush)
            swatch.setPen(QPen(Qt.NoPen))
            swatch.setPos(self._legend_position)
            self._legend_position += QPointF(swatch_width + 5, 0)
        label.setPos(self._legend_position)
        self._legend_position += QPointF(label.boundingRect().width() + 10, 0)

    def _add_scale_legend(self) -> None:
        formatter = self.formatter
        gradient = QLinearGradient(0, 0, 90, 0)
        for fraction in (0, 1):
            gradient.setColorAt(fraction, formatter.get_scale_color(fraction))
        min_text = formatter.rule_extractor.format_estimate(formatter.scale_min)
        max_text = formatter.rule_extractor.format_estimate(formatter.scale_max)
        self._add_legend_entry(f"{truncate_middle(formatter.legend_title, 70)}:  {min_text}")
        self._add_legend_entry(max_text, QBrush(gradient), swatch_width=90)
        if formatter.rule_extractor.is_regression:
            self._add_legend_entry("± standard deviation")

    def _add_class_legend(self) -> None:
        counts = self.tree.get_class_counts(0)
        class_names = self.model.target.values
        class_indices = np.sort(np.argsort(-counts, kind="stable")[:_MAX_LEGEND_CLASSES])
        class_indices = class_indices[counts[class_indices] > 0]
        self._add_legend_entry(f"{truncate_middle(self.formatter.legend_title, 60)}:")
        for index in class_indices:
            self._add_legend_entry(
                truncate_middle(class_names[index], 30), self.formatter.class_colors[index]
            )
        if n_omitted := np.count_nonzero(counts) - len(class_indices):
            self._add_legend_entry(f"and {n_omitted:,} more")


class NodeItem(QGraphicsItem):
    """Paints a node or a placeholder, with its expander and the label of its incoming edge."""

    def __init__(
        self, graphics: TreeGraphics, layout_item: LayoutItem, geometry: NodeGeometry
    ) -> None:
        super().__init__(graphics.root_item)
        self.graphics = graphics
        self.layout_item = layout_item
        self.geometry = geometry
        self.rect = geometry.rect
        center = geometry.expander_position
        radius = _EXPANDER_RADIUS + 1
        expander_rect = QRectF(center, center).adjusted(-radius, -radius, radius, radius)
        self._bounding_rect = geometry.rect.adjusted(-1, -1, 1, 1) | expander_rect
        if geometry.edge_label is not None:
            self._bounding_rect |= geometry.edge_label.rect
        if graphics.tree_layout.is_top_down:
            self._bounding_rect.adjust(0, 0, 0, 14)  # for the "pruned" label

    def boundingRect(self) -> QRectF:
        return self._bounding_rect

    def is_on_expander(self, scene_point: QPointF) -> bool:
        """Return whether `scene_point` is within the click radius of the expander."""
        distance = QLineF(self.mapFromScene(scene_point), self.geometry.expander_position).length()
        return bool(distance <= _EXPANDER_RADIUS + 3)

    def paint(self, painter: QPainter, *_: object) -> None:
        graphics = self.graphics
        item = self.layout_item
        theme = graphics.theme
        if isinstance(item, CollapsedChildren):
            self._paint_frame(painter, theme.muted_background, QPen(theme.border, 1, Qt.DashLine))
        else:
            self._paint_node(painter, item)
        for text_box in self.geometry.text_boxes:
            self._paint_text(painter, text_box)
        edge_label = self.geometry.edge_label
        if edge_label is not None:
            text_width = measure_max_width(edge_label.font, [edge_label.text])
            margin = max(edge_label.rect.width() - text_width - 4, 0) / 2
            painter.fillRect(edge_label.rect.adjusted(margin, 0, -margin, 0), theme.background)
            self._paint_text(painter, edge_label)
        if not isinstance(item, CollapsedChildren) and not graphics.tree.is_leaf[item]:
            is_collapsed = item not in graphics.expansion_state.visible_children
            if is_collapsed or graphics.is_interactive:
                self._paint_expander(painter, is_collapsed)

    def _paint_node(self, painter: QPainter, node: int) -> None:
        graphics = self.graphics
        tree = graphics.tree
        formatter = graphics.formatter
        theme = graphics.theme
        if node in graphics.selected_nodes:
            pen = QPen(theme.foreground if formatter.has_color_scale else theme.accent, 2.6)
        else:
            border_color = theme.muted_foreground if tree.is_leaf[node] else theme.border
            line_style = Qt.DashLine if formatter.is_unfinished_or_empty(node) else Qt.SolidLine
            pen = QPen(border_color, 1.1, line_style)
        self._paint_frame(painter, formatter.get_fill_color(node), pen)
        if not formatter.has_color_scale:
            self._paint_class_bar(painter, node)
        if tree.status[node] == NodeStatus.PRUNED and graphics.tree_layout.is_top_down:
            pruned_label = TextBox(
                rect=QRectF(self.rect.bottomLeft(), QSizeF(self.rect.width(), 14)),
                text="pruned",
                font=graphics.tree_layout.regular_font,
                alignment=ALIGN_CENTER,
                is_muted=True,
            )
            self._paint_text(painter, pruned_label)

    def _paint_text(self, painter: QPainter, text_box: TextBox) -> None:
        theme = self.graphics.theme
        color = theme.foreground
        if text_box.is_muted:
            color = blend_colors(theme.background, theme.foreground, 0.8)
        painter.setFont(text_box.font)
        draw_text(painter, text_box.rect, text_box.alignment, text_box.text, color)

    def _paint_frame(self, painter: QPainter, fill_color: QColor, pen: QPen) -> None:
        painter.setPen(pen)
        painter.setBrush(QBrush(fill_color))
        painter.drawRoundedRect(self.rect, 4, 4)

    def _paint_class_bar(self, painter: QPainter, node: int) -> None:
        """Paint the class distribution of `node` as a stacked bar at the bottom of its frame."""
        if self.graphics.tree_layout.is_top_down:
            bar_rect = self.rect.adjusted(7, self.rect.height() - 15, -7, -8)
        else:
            bar_rect = self.rect.adjusted(4, self.rect.height() - 3, -4, -0.5)
        tree = self.graphics.tree
        class_colors = self.graphics.formatter.class_colors
        entries = slice(tree.counts.indptr[node], tree.counts.indptr[node + 1])
        x = bar_rect.left()
        for class_index, count in zip(
            tree.counts.indices[entries], tree.counts.data[entries], strict=True
        ):
            width = bar_rect.width() * count / tree.weight[node]
            class_rect = QRectF(x, bar_rect.top(), width, bar_rect.height())
            painter.fillRect(class_rect, class_colors[class_index])
            x += width

    def _paint_expander(self, painter: QPainter, is_collapsed: bool) -> None:
        """Paint a circle with a plus sign if `is_collapsed`, and a minus sign otherwise."""
        theme = self.graphics.theme
        center = self.geometry.expander_position
        painter.setPen(QPen(theme.accent if is_collapsed else theme.border, 1))
        painter.setBrush(theme.accent if is_collapsed else theme.background)
        painter.drawEllipse(center, _EXPANDER_RADIUS, _EXPANDER_RADIUS)
        painter.setPen(QPen(theme.background if is_collapsed else theme.muted_foreground, 1.4))
        painter.drawLine(QLineF(center - QPointF(2.6, 0), center + QPointF(2.6, 0)))
        if is_collapsed:
            painter.drawLine(QLineF(center - QPointF(0, 2.6), center + QPointF(0, 2.6)))


class TreeExportScene(ExportScene):
    """A scene for export, with the expansion state of a view but not its zoom or selection."""

    def __init__(
        self, view_graphics: TreeGraphics, subtitle: str, font: QFont, scale: float
    ) -> None:
        super().__init__(font)
        view_formatter = view_graphics.formatter
        formatter = NodeFormatter(
            view_formatter.model, view_formatter.target_class, Theme(), view_formatter.is_ascending
        )
        expansion_state = view_graphics.expansion_state
        tree_layout = select_best_layout(formatter, expansion_state, font, _EXPORT_SIZE)
        self.graphics = TreeGraphics(self.root_item, tree_layout, is_interactive=False)
        if not _is_fully_expanded(expansion_state):
            subtitle += " A + marks a folded branch."
        if formatter.has_color_scale:
            title = f"{formatter.legend_title}, by segment"
        else:
            title = f"What predicts {formatter.legend_title}"
        self.finalize_layout(title, subtitle, scale)


def _is_fully_expanded(expansion_state: ExpansionState) -> bool:
    return len(expansion_state.get_visible_items()) >= len(expansion_state.tree)
