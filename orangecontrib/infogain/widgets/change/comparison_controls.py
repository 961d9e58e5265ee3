"""The controls that select the column to compare by, and its two values or periods."""

from AnyQt.QtCore import QObject, pyqtSignal
from AnyQt.QtWidgets import QComboBox, QFormLayout

from ...change.comparison import Comparison, ComparisonOptions
from ...core.change.periods import PERIOD_UNITS
from ..common.controls import ElidedComboBox, format_tooltip, set_row_visible
from ..common.variable_combos import VariableComboBox


def _create_text_combo(tooltip: str) -> QComboBox:
    combo = ElidedComboBox(toolTip=format_tooltip(tooltip), minimumContentsLength=8)
    combo.setSizeAdjustPolicy(QComboBox.AdjustToMinimumContentsLengthWithIcon)
    return combo


class ComparisonControls(QObject):
    """Four rows of `form`. Those that do not apply are hidden."""

    options_changed = pyqtSignal(object)  # the new ComparisonOptions

    def __init__(self, form: QFormLayout) -> None:
        super().__init__(form)
        self._form = form
        self._comparison: Comparison | None = None
        self.column_combo = VariableComboBox()
        self.column_combo.setToolTip(format_tooltip("A date, or a column of periods or groups."))
        self.unit_combo = _create_text_combo("The length of a period.")
        self.before_combo = _create_text_combo("The period or group to start from.")
        self.after_combo = _create_text_combo("The period or group to compare with it.")
        form.addRow("Compare", self.column_combo)
        form.addRow("By", self.unit_combo)
        form.addRow("From", self.before_combo)
        form.addRow("To", self.after_combo)
        self.column_combo.variable_changed.connect(lambda: self._emit_options(1))
        self.unit_combo.currentIndexChanged.connect(lambda: self._emit_options(2))
        for combo in (self.before_combo, self.after_combo):
            combo.currentIndexChanged.connect(lambda: self._emit_options(4))

    def show_comparison(self, comparison: Comparison | None) -> None:
        """List the choices of `comparison` without emitting signals."""
        self._comparison = None
        is_visible = comparison is not None and not comparison.is_of_two_tables
        for combo in (self.column_combo, self.before_combo, self.after_combo):
            set_row_visible(self._form, combo, is_visible)
        has_unit = comparison is not None and bool(comparison.unit)
        set_row_visible(self._form, self.unit_combo, has_unit)
        if comparison is None:
            return
        candidates = comparison.candidates
        self.column_combo.set_variables(candidates, candidates.index(comparison.variable))
        self.unit_combo.clear()
        self.unit_combo.addItems(PERIOD_UNITS)
        self.unit_combo.setCurrentText(comparison.unit)
        captions = [
            side.label.removeprefix(f"{comparison.unit} of ") + ("" if side.is_whole else " (part)")
            for side in comparison.choices
        ]
        for side, combo in enumerate((self.before_combo, self.after_combo)):
            combo.clear()
            combo.addItems(captions)
            if len(comparison.indices) == 2:
                combo.setCurrentIndex(comparison.indices[side])
        self._comparison = comparison

    def _emit_options(self, control_count: int) -> None:
        """Emit the choices of the first `control_count` controls, and defaults for the others."""
        comparison = self._comparison
        if comparison is None:
            return
        options = ComparisonOptions(column=getattr(self.column_combo.variable, "name", ""))
        if control_count > 1 and comparison.unit:
            options = options._replace(unit=self.unit_combo.currentText())
        if control_count > 2:
            options = options._replace(
                before=comparison.choices[self.before_combo.currentIndex()].label,
                after=comparison.choices[self.after_combo.currentIndex()].label,
            )
        self.options_changed.emit(options)
