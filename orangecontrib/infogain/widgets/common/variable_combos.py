"""Combo boxes that list a table's variables and classes."""

from collections.abc import Sequence
from typing import override

import numpy as np
from AnyQt.QtCore import QSignalBlocker, pyqtSignal
from AnyQt.QtWidgets import QComboBox, QLineEdit, QSizePolicy
from Orange.data import Table, Variable
from Orange.widgets.utils.itemmodels import VariableListModel
from orangewidget.utils.combobox import ComboBoxSearch

from ...data.options import AUTOMATIC
from ...data.preparation import HIGH_VALUES, LOW_VALUES, PreparedData
from ...data.targets import get_target_candidates, infer_default_target
from ...formatting.values import quote_name
from .controls import ElidedComboBox, format_tooltip


class VariableComboBox(ElidedComboBox, ComboBoxSearch):
    """Searchable combo box that scales to tens of thousands of variables.

    An entry of None is displayed as `placeholder`.
    """

    variable_changed = pyqtSignal()

    def __init__(self, placeholder: str | None = None) -> None:
        super().__init__()
        self._model = VariableListModel(placeholder=placeholder, parent=self)
        self.setModel(self._model)
        self.setSizeAdjustPolicy(QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(11)
        self.setSizePolicy(QSizePolicy.Expanding, QSizePolicy.Fixed)
        self.currentIndexChanged.connect(self.variable_changed)

    @override
    def is_label_visible(self) -> bool:
        return not self.findChild(QLineEdit).isVisibleTo(self)  # The search field covers it.

    def set_variables(self, variables: Sequence[Variable | None], current_index: int) -> None:
        """Replace the entries and select `current_index` without emitting signals."""
        self.blockSignals(True)
        self._model.wrap(list(variables))
        self.set_index_silently(current_index)

    def set_index_silently(self, index: int) -> None:
        """Select the entry at `index` without emitting signals."""
        self.blockSignals(True)
        self.setCurrentIndex(index)
        self.blockSignals(False)

    @property
    def variable(self) -> Variable | None:
        """The selected variable, or None."""
        return self._model[self.currentIndex()] if self.currentIndex() >= 0 else None


class TargetComboBox(VariableComboBox):
    """Combo box that selects the target, like Weka's class selector."""

    def __init__(self) -> None:
        super().__init__()
        self._default_target: Variable | None = None
        self._default_message = ""
        self._domain_targets: tuple[Variable, ...] = ()
        self.setToolTip(
            format_tooltip("The column to explain or predict. Weka calls it the class.")
        )

    def set_data(self, data: Table | None, selected_name: str) -> None:
        """List the target candidates of `data` and select `selected_name`, or else the default."""
        if data is None:
            candidates = []
            self._domain_targets = ()
            self._default_target = None
            self._default_message = ""
        else:
            candidates = get_target_candidates(data.domain)
            self._domain_targets = data.domain.class_vars
            self._default_target, self._default_message = infer_default_target(data)
        names = [variable.name for variable in candidates]
        preferred_names = (selected_name, getattr(self._default_target, "name", ""))
        current_index = next((names.index(name) for name in preferred_names if name in names), -1)
        self.set_variables(candidates, current_index)

    @property
    def info_message(self) -> str:
        """A message that names the target; empty if it is the domain's only class variable."""
        if self.variable is self._default_target or self.variable is None:
            return self._default_message
        message = f"The target is {quote_name(self.variable.name)}, as chosen here."
        if len(self._domain_targets) == 1:
            domain_target_name = quote_name(self._domain_targets[0].name)
            message += f" The data's own target, {domain_target_name}, is a feature."
        return message

    @property
    def selected_name(self) -> str:
        """The target's name; empty for the default, so that the next table uses its default."""
        if self.variable is None or self.variable is self._default_target:
            return ""
        return self.variable.name


class TargetClassComboBox(ElidedComboBox):
    """Combo box that selects the target class, the class whose rate is displayed."""

    target_class_changed = pyqtSignal(str)  # the class name, or "" for any class

    def __init__(self) -> None:
        super().__init__(
            toolTip=format_tooltip(
                "The class whose rate is shown, such as those who left; for a number, high or low."
            )
        )
        self.setSizeAdjustPolicy(QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self._prepared: PreparedData | None = None
        self.currentIndexChanged.connect(lambda: self.target_class_changed.emit(self.currentData()))

    def set_classes(
        self, prepared: PreparedData, target_class: int | None, is_ascending: bool = False
    ) -> None:
        """List the non-empty classes of `prepared` and select one without emitting signals.

        `target_class` is a class index, or None for any class. A numeric target has the entries
        high and low instead, of which `is_ascending` selects low.
        """
        is_regression = prepared.target_values is not None
        with QSignalBlocker(self):
            if prepared is not self._prepared:
                self._prepared = prepared
                self.clear()
                if is_regression:
                    names = [HIGH_VALUES, LOW_VALUES]
                else:
                    self.addItem("any", "")
                    class_indices = np.flatnonzero(prepared.dataset.class_totals)
                    names = [prepared.class_var.values[index] for index in class_indices]
                for name in names:
                    self.addItem(name, name)
            selected_name = "" if target_class is None else prepared.class_var.values[target_class]
            if is_regression:
                selected_name = LOW_VALUES if is_ascending else HIGH_VALUES
            self.setCurrentIndex(self.findData(selected_name))

    def hide_any_class(self) -> None:
        """Remove the entry "any", for a widget that always needs one class."""
        if self.count() and not self.itemData(0):
            with QSignalBlocker(self):
                self.removeItem(0)

    def clear_classes(self) -> None:
        """Remove all entries without emitting signals."""
        with QSignalBlocker(self):
            self._prepared = None
            self.clear()


class StructureColumnComboBox(VariableComboBox):
    """Combo box for a column option that can also be `AUTOMATIC` or None."""

    option_changed = pyqtSignal(object)

    def __init__(self, tooltip: str) -> None:
        super().__init__(placeholder="(none)")
        self._options: list[str | None] = []
        self.setToolTip(format_tooltip(tooltip))
        self.variable_changed.connect(lambda: self.option_changed.emit(self.option))
        self.set_columns([], AUTOMATIC)

    def set_columns(self, variables: Sequence[Variable], option: str | None) -> None:
        """List `variables` and select `option`, without emitting signals."""
        self._options = [AUTOMATIC, None, *(variable.name for variable in variables)]
        self.set_variables(["(automatic)", None, *variables], 0)
        self.set_option_silently(option)

    def has_option(self, option: str | None) -> bool:
        """Return whether `option` can be selected."""
        return option in self._options

    def set_option_silently(self, option: str | None) -> None:
        """Select `option`, or `AUTOMATIC` if it names a column that is not listed."""
        self.set_index_silently(self._options.index(option) if option in self._options else 0)

    @property
    def option(self) -> str | None:
        """The name of the selected column, `AUTOMATIC` or None."""
        return self._options[self.currentIndex()]
