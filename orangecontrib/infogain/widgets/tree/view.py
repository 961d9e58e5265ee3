"""The graphics view of the tree, with mouse and keyboard navigation."""

from itertools import pairwise

from AnyQt.QtCore import QEvent, QPoint, QRectF, QSizeF, Qt, pyqtSignal
from AnyQt.QtGui import (
    QContextMenuEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPen,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from AnyQt.QtWidgets import QApplication, QGraphicsScene, QGraphicsView, QToolTip

from ...tree.model import ID3Model
from ..common.controls import format_tooltip
from ..common.theme import Theme
from .layouts import TreeLayout, select_best_layout
from .node_formatter import NodeFormatter
from .node_positions import CollapsedChildren, ExpansionState, LayoutItem
from .scene import NodeItem, TreeExportScene, TreeGraphics

_MIN_SCALE = 0.02
_MAX_SCALE = 4.0
#: Automatic fitting does not zoom out further than this, so that the text remains readable.
_MIN_AUTO_FIT_SCALE = 0.65
_MAX_FIT_SCALE = 1.35
#: The layout is recomputed on resize only if it has at most this many items.
_MAX_RELAYOUT_ITEMS = 200
#: Maps an arrow key in a horizontal layout to the equivalent key in the top-down layout.
_TRANSPOSED_ARROW_KEYS = {
    Qt.Key_Left: Qt.Key_Up,
    Qt.Key_Right: Qt.Key_Down,
    Qt.Key_Up: Qt.Key_Left,
    Qt.Key_Down: Qt.Key_Right,
}


class TreeView(QGraphicsView):
    """Displays a tree, and lets the user zoom, pan, expand, collapse and select nodes."""

    selection_changed = pyqtSignal()
    #: Emits the node, or None for the background, and the global position of its context menu.
    menu_requested = pyqtSignal(object, QPoint)

    def __init__(self) -> None:
        super().__init__(accessibleName="The tree", dragMode=QGraphicsView.ScrollHandDrag)
        self.setScene(QGraphicsScene(self, itemIndexMethod=QGraphicsScene.NoIndex))
        self.setRenderHints(QPainter.Antialiasing | QPainter.TextAntialiasing)
        self.setTransformationAnchor(QGraphicsView.AnchorUnderMouse)
        self.graphics: TreeGraphics | None = None
        #: Indices of the selected nodes. The last is the current node.
        self.selected_nodes: list[int] = []
        self._highlighted_node: int | None = None
        self._is_auto_fit_enabled = True
        self._press_position = QPoint()
        self._is_ascending = False

    def show_model(
        self,
        model: ID3Model | None,
        target_class: int | None,
        selected_nodes: list[int],
        is_ascending: bool = False,
    ) -> None:
        """Display `model`, or clear the view if it is None.

        A model with the same splits as the displayed one retains the expansion state and the zoom.
        """
        self._is_ascending = is_ascending
        self.selected_nodes = selected_nodes
        self._highlighted_node = None
        old_graphics = self.graphics
        if model is None:
            self.scene().clear()
            self.graphics = None
        elif old_graphics is not None and old_graphics.tree.splits is model.tree.splits:
            layout_class = type(old_graphics.tree_layout)
            self._build_scene(model, target_class, old_graphics.expansion_state, layout_class)
        else:
            expansion_state = ExpansionState(model.tree, model.rule_extractor.sort_children)
            self._is_auto_fit_enabled = True
            for node in [*model.segment_names, *selected_nodes]:
                expansion_state.expand_ancestors(node)
                expansion_state.expand_node(node)
            self._build_scene(model, target_class, expansion_state)

    def set_selected_nodes(self, nodes: list[int]) -> None:
        """Select `nodes` without emitting `selection_changed`."""
        self.selected_nodes = nodes
        self._highlighted_node = None
        self._update_selection_graphics()

    def create_export_scene(self, subtitle: str, scale: float) -> TreeExportScene | None:
        """Return a scene of the displayed tree for export, or None if there is no tree."""
        if self.graphics is None:
            return None
        return TreeExportScene(self.graphics, subtitle, self.font(), scale)

    @property
    def _current_node(self) -> int:
        return self.selected_nodes[-1] if self.selected_nodes else 0

    def _build_scene(
        self,
        model: ID3Model,
        target_class: int | None,
        expansion_state: ExpansionState,
        layout_class: type[TreeLayout] | None = None,
    ) -> TreeGraphics:
        """Replace the scene's items. If `layout_class` is None, select one for the viewport."""
        formatter = NodeFormatter(model, target_class, Theme(self.palette()), self._is_ascending)
        if layout_class is None:
            viewport_size = QSizeF(self.maximumViewportSize())
            tree_layout = select_best_layout(formatter, expansion_state, self.font(), viewport_size)
        else:
            tree_layout = layout_class(formatter, expansion_state, self.font())
        self.scene().clear()
        root_item = self.scene().addRect(QRectF(), QPen(Qt.NoPen))
        self.graphics = TreeGraphics(root_item, tree_layout)
        self.scene().setBackgroundBrush(self.graphics.theme.background)
        self.setSceneRect(root_item.childrenBoundingRect().adjusted(-8, -6, 8, 4))
        self._update_selection_graphics()
        if self._is_auto_fit_enabled:
            self._zoom_to_fit(_MIN_AUTO_FIT_SCALE)
        return self.graphics

    def _reselect_layout(self) -> None:
        """Rebuild the scene with the layout that best fits the viewport."""
        graphics = self.graphics
        if graphics is not None:
            self._build_scene(
                graphics.model, graphics.formatter.target_class, graphics.expansion_state
            )

    def _rebuild_scene(self, anchor_node: int = 0) -> None:
        """Rebuild the scene with the same layout class, keeping `anchor_node` fixed on screen."""
        old_graphics = self.graphics
        if old_graphics is None:
            return
        old_item = old_graphics.node_items.get(anchor_node, old_graphics.node_items[0])
        old_position = self.mapFromScene(old_item.rect.topLeft())
        new_graphics = self._build_scene(
            old_graphics.model,
            old_graphics.formatter.target_class,
            old_graphics.expansion_state,
            type(old_graphics.tree_layout),
        )
        new_position = self.mapFromScene(new_graphics.node_items[anchor_node].rect.topLeft())
        offset = new_position - old_position
        self.horizontalScrollBar().setValue(self.horizontalScrollBar().value() + offset.x())
        self.verticalScrollBar().setValue(self.verticalScrollBar().value() + offset.y())

    def _update_selection_graphics(self) -> None:
        if self.graphics is not None:
            self.graphics.selected_nodes = set(self.selected_nodes)
            self.graphics.highlight_path(self._highlighted_node)
            self.viewport().update()

    # Zoom

    def fit_to_viewport(self) -> None:
        """Select the best layout, and zoom so that all visible nodes fit in the viewport."""
        self._reselect_layout()
        self._zoom_to_fit(_MIN_SCALE)

    def _zoom_to_fit(self, min_scale: float) -> None:
        if self.graphics is None:
            return
        scene_rect = self.sceneRect()
        viewport_size = self.maximumViewportSize()
        x_scale = (viewport_size.width() - 4) / scene_rect.width()
        y_scale = (viewport_size.height() - 4) / scene_rect.height()
        scale = max(min(x_scale, y_scale, _MAX_FIT_SCALE), min_scale)
        self.setTransform(QTransform.fromScale(scale, scale))
        self.centerOn(self.graphics.node_items.get(self._current_node, self.graphics.node_items[0]))

    def zoom_by_factor(self, factor: float) -> None:
        """Multiply the scale by `factor`, within its limits, and disable automatic fitting."""
        self._is_auto_fit_enabled = False
        old_scale = self.transform().m11()
        new_scale = min(max(old_scale * factor, _MIN_SCALE), _MAX_SCALE)
        self.scale(new_scale / old_scale, new_scale / old_scale)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if (
            self._is_auto_fit_enabled
            and self.graphics is not None
            and len(self.graphics.node_items) <= _MAX_RELAYOUT_ITEMS
        ):
            self._reselect_layout()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.ControlModifier:
            self.zoom_by_factor(1.0015 ** event.angleDelta().y())
        else:
            super().wheelEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.PaletteChange and hasattr(self, "graphics"):
            self._rebuild_scene()

    # Selection and expansion

    def select_nodes(self, nodes: list[int], highlight_path: bool = False) -> None:
        """Select `nodes`, expand their ancestors and emit `selection_changed`.

        If `highlight_path` is True, also highlight the path from the root to the last node.
        """
        if self.graphics is None:
            return
        self.selected_nodes = nodes
        self._highlighted_node = nodes[-1] if highlight_path else None
        is_expansion_changed = False
        for node in nodes:
            is_expansion_changed |= self.graphics.expansion_state.expand_ancestors(node)
        if is_expansion_changed:
            self._rebuild_scene()
        self._update_selection_graphics()
        if nodes:
            self.ensureVisible(self.graphics.node_items[nodes[-1]], 20, 20)
        self.selection_changed.emit()

    def toggle_item(self, item: LayoutItem) -> None:
        """Expand or collapse a node. For a placeholder, show more of the hidden children."""
        if self.graphics is None:
            return
        if isinstance(item, CollapsedChildren):
            self.graphics.expansion_state.show_more_children(item.node)
            self._rebuild_scene(item.node)
        else:
            self.graphics.expansion_state.toggle_node(item)
            self._rebuild_scene(item)

    def _find_node_item(self, position: QPoint) -> NodeItem | None:
        return next((item for item in self.items(position) if isinstance(item, NodeItem)), None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._press_position = event.pos()
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        drag_distance = (event.pos() - self._press_position).manhattanLength()
        is_drag = drag_distance >= QApplication.startDragDistance()
        if is_drag or event.button() != Qt.LeftButton or self.graphics is None:
            return
        node_item = self._find_node_item(event.pos())
        if node_item is None:
            self.select_nodes([])
            return
        item = node_item.layout_item
        if isinstance(item, CollapsedChildren) or (
            node_item.is_on_expander(self.mapToScene(event.pos()))
            and not self.graphics.tree.is_leaf[item]
        ):
            self.toggle_item(item)
        elif event.modifiers() & (Qt.ControlModifier | Qt.ShiftModifier):
            other_nodes = [node for node in self.selected_nodes if node != item]
            self.select_nodes(other_nodes if item in self.selected_nodes else [*other_nodes, item])
        else:
            self.select_nodes([item])

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        node_item = self._find_node_item(event.pos())
        item = node_item.layout_item if node_item else None
        if event.reason() == QContextMenuEvent.Keyboard:
            item = self._current_node
        node = None if isinstance(item, CollapsedChildren) else item
        if node is not None and self.selected_nodes[-1:] != [node]:
            self.select_nodes([node])
        self.menu_requested.emit(node, event.globalPos())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        # The following release event then counts as the end of a drag, and is ignored.
        self._press_position = QPoint(-1000, -1000)
        if node_item := self._find_node_item(event.pos()):
            self.toggle_item(node_item.layout_item)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        current_node = self._current_node
        if key in (Qt.Key_Up, Qt.Key_Down, Qt.Key_Left, Qt.Key_Right, Qt.Key_Home):
            next_node = self._find_adjacent_node(current_node, key) if self.selected_nodes else 0
            other_nodes = []
            if event.modifiers() & Qt.ShiftModifier:
                other_nodes = [node for node in self.selected_nodes if node != next_node]
            self.select_nodes([*other_nodes, next_node])
        elif key in (Qt.Key_Space, Qt.Key_Return, Qt.Key_Enter):
            self.select_nodes(self.selected_nodes or [0])
            self.toggle_item(current_node)
        elif key in (Qt.Key_Plus, Qt.Key_Equal, Qt.Key_Minus):
            self.zoom_by_factor(0.8 if key == Qt.Key_Minus else 1.25)
        elif key == Qt.Key_0:
            self.fit_to_viewport()
        elif key == Qt.Key_Escape and self.selected_nodes:
            self.select_nodes([])
        else:
            super().keyPressEvent(event)

    def _find_adjacent_node(self, node: int, key: int) -> int:
        """Return the node that `key` navigates to from `node`, or `node` if there is none."""
        if self.graphics is None or key == Qt.Key_Home:
            return 0
        tree = self.graphics.tree
        if not self.graphics.tree_layout.is_top_down:
            key = _TRANSPOSED_ARROW_KEYS[key]
        if key == Qt.Key_Up:
            return max(int(tree.parent[node]), 0)
        if key == Qt.Key_Down:
            visible_children = self.graphics.expansion_state.visible_children.get(node)
            children = visible_children or tree.get_children(node)
            return children[0] if children else node
        return _find_neighbor(self.graphics.model, node, is_forward=key == Qt.Key_Right)

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() != QEvent.ToolTip:
            return bool(super().viewportEvent(event))
        node_item = self._find_node_item(event.pos())
        tooltip = self.format_item_tooltip(node_item.layout_item) if node_item else ""
        QToolTip.showText(event.globalPos(), tooltip, self)
        return True

    def format_item_tooltip(self, item: LayoutItem) -> str:
        """Return the tooltip of a node or a placeholder."""
        if self.graphics is None or isinstance(item, CollapsedChildren):
            return "Click to show more of the branches."
        return format_tooltip(self.graphics.formatter.describe_node(item))


def _find_neighbor(model: ID3Model, node: int, is_forward: bool) -> int:
    """Return the next or previous node at the depth of `node`, in drawing order; else `node`."""
    tree = model.tree

    def list_children(parent: int) -> list[int]:
        """Return the children of `parent` in stack order: the first to visit is last."""
        if tree.is_leaf[parent]:
            return []
        children = model.rule_extractor.sort_children(list(tree.get_children(parent)))
        return children[::-1] if is_forward else children

    stack = []
    for parent, child in pairwise(tree.get_path(node)):
        siblings = list_children(parent)
        stack += siblings[: siblings.index(child)]
    while stack:
        candidate = stack.pop()
        if tree.depth[candidate] == tree.depth[node]:
            return candidate
        stack += list_children(candidate)
    return node
