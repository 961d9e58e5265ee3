"""The Drivers tab: the drivers, the other columns, and the controls that change one."""

from typing import NamedTuple

import numpy as np
from AnyQt.QtCore import Qt, pyqtSignal
from AnyQt.QtWidgets import QLabel, QLineEdit, QSizePolicy, QVBoxLayout, QWidget
from Orange.data import Variable

from ...core.errors import DataError
from ...drivers.edges import format_edges, parse_edges
from ...drivers.findings import format_spread
from ...formatting.values import format_score
from ..common.controls import create_button, create_hbox, format_tooltip
from ..common.table_model import ColumnSpec
from ..common.table_view import LazyTableView
from .messages import COMPARED_LEVELS_TITLE
from .tasks import DriversResult


class ColumnChoices(NamedTuple):
    """The widget's settings of the same names."""

    excluded_columns: list[str]
    forced_columns: list[str]
    bin_edges: dict[str, list[float]]

    def release_column(self, name: str) -> "ColumnChoices":
        """Return the choices without any about the column `name`."""
        return ColumnChoices(
            excluded_columns=[other for other in self.excluded_columns if other != name],
            forced_columns=[other for other in self.forced_columns if other != name],
            bin_edges={other: edges for other, edges in self.bin_edges.items() if other != name},
        )


class DriversTab(QWidget):
    """Lists the drivers and then the other columns. An item is an index into `names`."""

    choices_changed = pyqtSignal(object)  # the `ColumnChoices`
    edges_rejected = pyqtSignal(str)

    def __init__(self) -> None:
        super().__init__()
        self.names: list[str] = []
        self._result: DriversResult | None = None
        self._choices = ColumnChoices(excluded_columns=[], forced_columns=[], bin_edges={})
        self.table_view = LazyTableView(word_wrap=True)
        self.table_view.current_item_changed.connect(self._update_controls)
        self.choice_button = create_button("", "", self._toggle_column)
        self.choice_button.setSizePolicy(QSizePolicy.Fixed, QSizePolicy.Fixed)
        self.edges_edit = QLineEdit(accessibleName="Edges")
        self.edges_edit.setToolTip(
            format_tooltip("Type where the steps end, such as 12; 24; 48. Empty it to undo that.")
        )
        self.edges_edit.returnPressed.connect(self._apply_edges)
        self._edges_row = create_hbox(
            QLabel("Steps end at", textFormat=Qt.PlainText), self.edges_edit, stretch_index=1
        )
        size_policy = self._edges_row.sizePolicy()
        size_policy.setRetainSizeWhenHidden(True)
        self._edges_row.setSizePolicy(size_policy)
        layout = QVBoxLayout(self)
        layout.addWidget(self.table_view, 1)
        controls = create_hbox(self.choice_button, self._edges_row, stretch_index=1)
        layout.addWidget(controls)

    @property
    def current_name(self) -> str:
        item = self.table_view.current_item
        return "" if item is None else self.names[item]

    def show_result(self, result: DriversResult, choices: ColumnChoices, current_name: str) -> None:
        """List the columns of `result`, and select `current_name` or else the first."""
        self._result = result
        self._choices = choices
        domain = result.fitted.prepared.data.domain
        reasons = {item.name: item.reason for item in result.other_columns}
        for name in choices.excluded_columns:
            if name in domain:
                reasons[name] = "is left out at your request"
        self.names = [*(effect.feature for effect in result.effects), *reasons]
        columns = self._build_columns(result, reasons)
        self.table_view.set_contents(columns, np.arange(len(self.names)))
        item = self.names.index(current_name) if current_name in self.names else 0
        self.table_view.set_current_item(item if self.names else None)
        self._update_controls()

    def _build_columns(self, result: DriversResult, reasons: dict[str, str]) -> list[ColumnSpec]:
        effects = result.effects
        names = self.names
        spread_texts = [format_spread(result.fitted.model, effect) for effect in effects]
        max_gain = max((effect.gain for effect in effects), default=0) or 1

        def describe_item(item: int) -> str:
            if item >= len(effects):
                return reasons[names[item]]
            lowest, highest = effects[item].find_extreme_levels()
            text = f"{highest.label}, against {lowest.label}"
            is_forced = names[item] in (*self._choices.forced_columns, *self._choices.bin_edges)
            return f"{text} (forced in)" if is_forced else text

        return [
            ColumnSpec(
                title="Column",
                get_text=names.__getitem__,
                width=min(max(max(map(len, names), default=0) + 4, 12), 28),
                is_wrapped=True,
            ),
            ColumnSpec(
                title="Gain (bits)",
                get_text=lambda item: (
                    format_score(effects[item].gain) if item < len(effects) else ""
                ),
                width=17,
                header_tooltip="What it tells once all the other drivers are known.",
                is_numeric=True,
                get_bar=lambda item: (
                    (max(effects[item].gain, 0) / max_gain, None) if item < len(effects) else None
                ),
            ),
            ColumnSpec(
                title="Difference",
                get_text=lambda item: spread_texts[item] if item < len(effects) else "",
                width=11,
                header_tooltip="Between the two levels compared, with the other drivers equal.",
                is_numeric=True,
            ),
            ColumnSpec(
                title=COMPARED_LEVELS_TITLE,
                get_text=describe_item,
                width=0,
                header_tooltip="The highest level against the lowest, small levels apart.",
            ),
        ]

    def _get_variable(self) -> Variable:
        assert self._result is not None  # The tab is visible only when there is a result.
        return self._result.fitted.prepared.data.domain[self.current_name]

    def _is_driver(self) -> bool:
        return (
            self._result is not None
            and self.current_name in self.names[: len(self._result.effects)]
        )

    def _update_controls(self) -> None:
        name = self.current_name
        self.choice_button.setVisible(bool(name))
        is_numeric_driver = self._is_driver() and self._get_variable().is_continuous
        self._edges_row.setVisible(is_numeric_driver)
        if name in self._choices.excluded_columns:
            self.choice_button.setText("Put it back")
        elif name in self._choices.forced_columns:
            self.choice_button.setText("Stop forcing it")
        else:
            self.choice_button.setText("Leave it out" if self._is_driver() else "Force it in")
        if is_numeric_driver and self._result is not None:
            function = self._result.fitted.model.additive_model.functions[self.names.index(name)]
            variable = self._get_variable()
            self.edges_edit.setPlaceholderText(format_edges(variable, function.cut_points.tolist()))
            self.edges_edit.setText(format_edges(variable, self._choices.bin_edges.get(name, [])))

    def _toggle_column(self) -> None:
        name = self.current_name
        choices = self._choices.release_column(name)
        if name not in (*self._choices.excluded_columns, *self._choices.forced_columns):
            (choices.excluded_columns if self._is_driver() else choices.forced_columns).append(name)
        self.choices_changed.emit(choices)

    def _apply_edges(self) -> None:
        name = self.current_name
        try:
            edges = parse_edges(self._get_variable(), self.edges_edit.text())
        except DataError as error:
            self.edges_rejected.emit(str(error))
            return
        bin_edges = self._choices.release_column(name).bin_edges | ({name: edges} if edges else {})
        self.choices_changed.emit(self._choices._replace(bin_edges=bin_edges))
