"""Controls for the tree method and its parameters."""

from collections.abc import Callable
from typing import NamedTuple

from AnyQt.QtCore import QObject, pyqtSignal
from AnyQt.QtWidgets import QAbstractSpinBox, QCheckBox, QFormLayout, QWidget

from ...core.tree.methods import AUTO_PRESET, MAX_DEPTH, PruningStep, SearchStrategy, TreeParams
from ..common.controls import KeyedComboBox, format_tooltip, set_row_visible
from . import control_options
from .leaf_count_control import LeafCountControl
from .result import TreeResult


class _SpinBoxSpec(NamedTuple):
    """A spin box that is bound to the widget setting named `setting`."""

    setting: str
    caption: str
    bounds: tuple[float, float, float]  # (minimum, maximum, step)
    special_value_text: str  # displayed instead of the minimum
    tooltip: str


_SPIN_BOX_SPECS = (
    _SpinBoxSpec(
        setting="max_leaves",
        caption="Most leaves",
        bounds=(0, 10**6, 1),
        special_value_text="no limit",
        tooltip="The splits that gain most are kept.",
    ),
    _SpinBoxSpec(
        setting="max_depth",
        caption="Most levels",
        bounds=(0, MAX_DEPTH, 1),
        special_value_text="no limit",
        tooltip="The greatest depth.",
    ),
    _SpinBoxSpec(
        setting="min_leaf",
        caption="Fewest rows",
        bounds=(0, 10**6, 1),
        special_value_text="default",
        tooltip=control_options.MIN_LEAF_TOOLTIP,
    ),
    _SpinBoxSpec(
        setting="min_gain",
        caption="Least gain",
        bounds=(0.0, 20.0, 0.01),
        special_value_text="no limit",
        tooltip=control_options.MIN_GAIN_TOOLTIP,
    ),
    _SpinBoxSpec(
        setting="confidence",
        caption="Confidence",
        bounds=(0.001, 0.5, 0.05),
        special_value_text="",
        tooltip=control_options.CONFIDENCE_TOOLTIP,
    ),
)


class MethodControls(QObject):
    """The method's controls. Only those that apply to the selected method are visible.

    Parameters
    ----------
    form : QFormLayout
        Receives the main controls. The owner adds `option_controls` to another form.
    create_combo_box, create_spin_box : callable
        Factories of controls that are bound to a widget setting.
    """

    method_changed = pyqtSignal()
    prune_toggled = pyqtSignal(bool)
    #: Emitted when a parameter change requires a refit.
    parameter_changed = pyqtSignal()
    max_leaves_changed = pyqtSignal()

    def __init__(
        self,
        form: QFormLayout,
        create_combo_box: Callable[..., KeyedComboBox],
        create_spin_box: Callable[..., QAbstractSpinBox],
    ) -> None:
        super().__init__(form)
        self._form = form
        self._automatic_preset = "compact"  # the preset that "auto" last resolved to
        self._tree_params = TreeParams(preset=self._automatic_preset)
        self.method_combo = create_combo_box(
            "method", control_options.METHOD_OPTIONS, self.method_changed.emit
        )
        self.prune_check_box = QCheckBox()
        self.prune_check_box.toggled.connect(self._on_prune_toggled)
        self.leaf_count_control = LeafCountControl()
        form.addRow("Method", self.method_combo)
        form.addRow("Leaves", self.leaf_count_control)
        form.addRow(self.leaf_count_control.curve_plot)
        form.addRow(self.prune_check_box)
        self.criterion_combo = create_combo_box(
            "criterion", control_options.CRITERION_OPTIONS, self.parameter_changed.emit
        )
        self.option_controls: dict[str, QWidget] = {"Criterion": self.criterion_combo}
        for spec in _SPIN_BOX_SPECS:
            is_max_leaves = spec.setting == "max_leaves"
            signal = self.max_leaves_changed if is_max_leaves else self.parameter_changed
            spin_box = create_spin_box(spec.setting, spec.bounds, spec.tooltip, signal.emit)
            spin_box.setSpecialValueText(spec.special_value_text)
            self.option_controls[spec.caption] = spin_box

    @property
    def uses_global_search(self) -> bool:
        """Whether the selected method uses `SearchStrategy.GLOBAL`."""
        return self._tree_params.method.search_strategy is SearchStrategy.GLOBAL

    def _on_prune_toggled(self, is_checked: bool) -> None:
        if is_checked != self._tree_params.is_pruning_enabled:
            self.prune_toggled.emit(is_checked)

    def update_visibility(
        self,
        options_form: QFormLayout,
        preset: str,
        prune: bool | None,
        has_data: bool,
        result: TreeResult | None,
    ) -> None:
        """Show the controls that apply to `preset`, and hide the others.

        Parameters
        ----------
        options_form : QFormLayout
            The form that contains `option_controls`.
        preset : str
            A preset name, or `AUTO_PRESET`.
        prune : bool or None
            The pruning setting. None selects the method's default.
        has_data : bool
            Whether the widget has input data.
        result : TreeResult or None
            The current result, which resolves `AUTO_PRESET` and gives the type of the target.
        """
        is_automatic = preset == AUTO_PRESET
        if result is not None and is_automatic:
            self._automatic_preset = result.fit_result.tree_params.preset
        resolved_preset = self._automatic_preset if is_automatic else preset
        self._tree_params = TreeParams(preset=resolved_preset, prune=prune)
        method = self._tree_params.method
        is_global_search = self.uses_global_search
        caption, tooltip = control_options.get_prune_option(method)
        self.prune_check_box.setText(caption)
        self.prune_check_box.setToolTip(format_tooltip(tooltip))
        self.prune_check_box.setChecked(self._tree_params.is_pruning_enabled)
        is_resizable = result is None or result.manual_tree is None
        for control in (self.leaf_count_control, self.leaf_count_control.curve_plot):
            set_row_visible(self._form, control, is_global_search and has_data and is_resizable)
        set_row_visible(self._form, self.prune_check_box, not is_global_search and is_resizable)
        is_regression = result is not None and result.model.rule_extractor.is_regression
        visibility_by_caption = {
            "Criterion": not (method.requires_entropy or is_regression),
            "Most leaves": not is_global_search and not is_automatic and is_resizable,
            "Least gain": not is_global_search,
            "Confidence": PruningStep.PESSIMISTIC in method.pruning_steps,
        }
        for caption, is_visible in visibility_by_caption.items():
            set_row_visible(options_form, self.option_controls[caption], is_visible)

    def update_leaf_counts(self, result: TreeResult, requested_leaf_count: int) -> None:
        """Update the Leaves slider. A `requested_leaf_count` of 0 selects the best size."""
        size_path = result.fit_result.size_path
        self.leaf_count_control.set_leaf_counts(
            leaf_count=min(requested_leaf_count or size_path.best_size, size_path.max_size),
            best_leaf_count=size_path.best_size,
            max_leaf_count=size_path.max_size,
            size_curve=result.checks.size_curve,
        )

    def get_report_items(self, requested_leaf_count: int) -> dict[str, str]:
        """Return the method and its applicable parameters, as text by caption, for the report."""
        method_text = self._tree_params.method.name
        if self.prune_check_box.isChecked() and not self.uses_global_search:
            method_text += f", with {self.prune_check_box.text()}"
        has_leaf_count = not self.leaf_count_control.isHidden()
        items = {
            "Method": method_text,
            "Leaves": str(requested_leaf_count or "") if has_leaf_count else "",
        }
        if not self.criterion_combo.isHidden():
            items["Criterion"] = self.criterion_combo.currentText()
        for spec in _SPIN_BOX_SPECS:
            spin_box = self.option_controls[spec.caption]
            if spin_box.value() and not spin_box.isHidden():
                items[spec.caption] = f"{spin_box.value():g}"
        return items
