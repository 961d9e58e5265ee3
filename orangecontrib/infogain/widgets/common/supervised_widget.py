"""Base class of the widgets that have a target."""

from functools import partial
from typing import override

from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.widget import Input, Msg

from ...data.preparation import PreparedData
from ...sources.source import Source
from .base import InfoGainWidget
from .controls import add_form_layout, set_row_visible
from .input_data import InputData, load_table
from .jobs import Task
from .lesson_bar import add_lesson_bar
from .options_widget import create_workflow_setting
from .variable_combos import TargetClassComboBox, TargetComboBox


class SupervisedWidget(InfoGainWidget, openclass=True):  # type: ignore[call-arg]
    """Base class of a widget with Data and Source inputs, a target and a target class."""

    #: The name of the target class, or "" for any class. None until the user selects one; the
    #: default is then that of `select_target_class`, or any class if the dataset is small.
    #: For a numeric target, "low" puts the lowest mean first.
    look_for: str | None = create_workflow_setting(None)
    lesson_steps: list[str] = create_workflow_setting([])
    lesson_step_index = create_workflow_setting(0)

    #: Whether Look for offers high and low for a numeric target, instead of being hidden.
    offers_low_values = False

    class Inputs(InfoGainWidget.Inputs):
        source = Input("Source", Source, default=True)

    class Warning(InfoGainWidget.Warning):
        conflicting_inputs = Msg("Source and Data are both connected. Source is used.")

    def __init__(self) -> None:
        super().__init__()
        self.source: Source | None = None
        self.lesson_bar = add_lesson_bar(self)

    @override
    def set_table_input(self, table: Table | None) -> None:
        """Store the Data input, which is used only while there is no source."""
        if self.source is None:
            super().set_table_input(table)
        else:
            self.input_table = table

    @Inputs.source
    def set_source(self, source: Source | None) -> None:
        """Store the Source input, which takes precedence over the Data input."""
        self.source = source
        self.set_current_table(None)

    @override
    def create_loading_task(self) -> Task | None:
        if self.source is None:
            return super().create_loading_task()
        return partial(load_table, self.source, self.data_options)

    @property
    def input_data(self) -> InputData | None:
        """The current table, target and source, or None if there is no table."""
        source = None if self.source is None or self.source.fits else self.source
        if self.data is None:
            return None
        return InputData(table=self.data, target=self.target_combo.variable, source=source)

    @override
    def update_results(self) -> None:
        super().update_results()
        has_both_inputs = self.source is not None and self.input_table is not None
        self.Warning.conflicting_inputs(shown=has_both_inputs)

    @property
    def overrides_domain_target(self) -> bool:
        """Whether the input has a class variable, and the selected target is another column."""
        input_data = self.input_data
        if input_data is None or input_data.uses_domain_target:
            return False
        return bool(input_data.table.domain.class_vars)

    def add_target_controls(self) -> None:
        """Create `form` with the target and target class rows. Subclasses append their rows."""
        self.form = add_form_layout(gui.vBox(self.controlArea, box=True))
        self.target_combo = TargetComboBox()
        self.target_class_combo = TargetClassComboBox()
        self.target_combo.variable_changed.connect(self._on_target_selected)
        self.target_class_combo.target_class_changed.connect(self._on_target_class_selected)
        self.form.addRow("Target", self.target_combo)
        self.form.addRow("Look for", self.target_class_combo)

    @override
    def set_current_table(self, data: Table | None) -> None:
        self.target_combo.set_data(data, self.target_name)
        super().set_current_table(data)

    def _on_target_selected(self) -> None:
        self.target_name = self.target_combo.selected_name
        self.look_for = None
        self.whole_target = "auto"
        self.on_target_changed()

    def on_target_changed(self) -> None:
        """Handle the user's selection of a target. By default, recompute the results."""
        self.recompute_results()

    def _on_target_class_selected(self, class_name: str) -> None:
        self.look_for = class_name
        self.on_target_class_changed()

    def on_target_class_changed(self) -> None:
        """Handle the user's selection of a target class."""
        raise NotImplementedError

    def update_target_classes(self, prepared: PreparedData, target_class: int | None) -> None:
        """List the classes of `prepared` and select `target_class`, or else high or low."""
        is_ascending = prepared.resolve_is_ascending(self.look_for)
        self.target_class_combo.set_classes(prepared, target_class, is_ascending)
        is_visible = prepared.target_values is None or self.offers_low_values
        set_row_visible(self.form, self.target_class_combo, is_visible)

    @override
    def clear_results(self) -> None:
        super().clear_results()
        self.target_class_combo.clear_classes()
