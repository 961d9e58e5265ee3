"""Base class of the analysis widgets' settings: the data options, and controls bound to them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from AnyQt.QtWidgets import QAbstractSpinBox, QCheckBox, QWidget
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Msg, OWWidget

from ...data.diagnostics import DataDiagnostics
from ...data.options import (
    AUTOMATIC,
    DUPLICATE_MODES,
    INTEGER_TARGET_MODES,
    WEIGHT_MODES,
    DataOptions,
)
from ...formatting.values import format_count, format_list, quote_name
from .controls import (
    CollapsibleSection,
    ComboOptions,
    KeyedComboBox,
    format_tooltip,
)
from .variable_combos import StructureColumnComboBox, VariableComboBox

type Callback = Callable[[], object]

_IDENTIFIERS_TOOLTIP = (
    "An identifier, such as a row number or a customer code, names the rows instead of describing "
    "them. It can fit the rows at hand, but says nothing about new ones."
)
_WEIGHTS_TOOLTIP = "A numeric column that says how much each row counts."
_GROUPS_TOOLTIP = (
    "The column that says which rows belong to one customer, patient or household. Such rows are "
    "not separate evidence. Do not choose a store or a region that new rows will share."
)
_TIME_TOOLTIP = (
    "The date or number that puts the rows in order of time. The tree is also tested on later rows."
)
_MAX_DISPLAYED_IMPORT_ISSUES = 8


def create_workflow_setting(default: object, options: ComboOptions = ()) -> Any:
    """Create a setting that is saved only with its workflow.

    Orange would otherwise initialize every new widget with the values of the last one, so that
    including identifiers in one lesson would silently include them in all later workflows.

    Parameters
    ----------
    default : object
        The default value.
    options : sequence of (key, caption, tooltip), optional
        If not empty, a stored value that is not one of the keys is replaced by `default`.
    """
    captions = {key: caption for key, caption, _ in options}
    return Setting(default, schema_only=True, captions=captions)


class OptionsWidget(OWWidget, openclass=True):  # type: ignore[call-arg]
    """A widget that stores `DataOptions`, and has the controls and the warnings that concern them.

    Attributes
    ----------
    data : Table or None
        The input after its repairs; None until they are made.
    """

    more_options_open = Setting(False)
    # The fields of DataOptions. Those without a control are set by the notices' action buttons.
    skip_identifiers = create_workflow_setting(True)
    weights = create_workflow_setting("importance", [(name, name, "") for name in WEIGHT_MODES])
    weight_column = create_workflow_setting("")
    copies = create_workflow_setting("once", [(name, name, "") for name in DUPLICATE_MODES])
    whole_target = create_workflow_setting(
        "auto", [(name, name, "") for name in INTEGER_TARGET_MODES]
    )
    let_in: list[str] = create_workflow_setting([])
    as_categories: list[str] = create_workflow_setting([])
    excluded_columns: list[str] = create_workflow_setting([])
    group_column: str | None = create_workflow_setting(AUTOMATIC)
    time_column: str | None = create_workflow_setting(AUTOMATIC)
    repair = create_workflow_setting(True)
    read_as: dict[str, str] = create_workflow_setting({})
    keep_rows: list[str] = create_workflow_setting([])

    class Warning(OWWidget.Warning):
        import_issues = Msg("{}")
        weight_column_missing = Msg("The weights were {}, which is not a numeric column here.")
        structure_column_missing = Msg(
            "{} cannot be used in this table, so the choice is automatic."
        )
        unknown_setting_value = Msg("The workflow has a choice that this version does not know. {}")

    #: Whether the widget has a control for `time_column`.
    tests_later_rows = False

    def __init__(self) -> None:
        super().__init__()
        self.data: Table | None = None
        self._setting_combos: dict[str, KeyedComboBox] = {}
        self.structure_combos = {"group_column": StructureColumnComboBox(_GROUPS_TOOLTIP)}
        if self.tests_later_rows:
            self.structure_combos["time_column"] = StructureColumnComboBox(_TIME_TOOLTIP)
        self._reset_unknown_settings()

    def recompute_results(self) -> None:
        """Discard the current results and compute new ones."""
        raise NotImplementedError

    def _reset_unknown_settings(self) -> None:
        """Reset stored values that are not valid options, such as those of a later version."""
        messages = []
        for name, setting in self.settingsHandler.provider.settings.items():
            captions = getattr(setting, "captions", None)
            stored_value = str(getattr(self, name, ""))
            if captions and stored_value not in captions:
                setattr(self, name, setting.default)
                default_caption = captions[setting.default]
                messages.append(
                    f"{quote_name(default_caption)} replaces {quote_name(stored_value)}."
                )
        self.Warning.unknown_setting_value(" ".join(messages), shown=bool(messages))

    def assign_settings(self, updates: Mapping[str, Any]) -> None:
        """Assign `updates` to the settings and their combo boxes, without recomputing."""
        for setting, value in updates.items():
            setattr(self, setting, value)
            if setting in self._setting_combos:
                self._setting_combos[setting].set_key_silently(value)
            if setting in self.structure_combos:
                self.structure_combos[setting].set_option_silently(value)

    def create_combo_box(
        self, setting: str, options: ComboOptions, on_change: Callback
    ) -> KeyedComboBox:
        """Create a combo box bound to the setting named `setting`."""
        combo = KeyedComboBox(options, getattr(self, setting))
        self._setting_combos[setting] = combo
        combo.key_changed.connect(partial(setattr, self, setting))
        combo.key_changed.connect(lambda _key: self.Warning.unknown_setting_value.clear())
        combo.key_changed.connect(lambda _key: on_change())
        return combo

    def create_spin_box(
        self, setting: str, bounds: tuple[float, float, float], tooltip: str, on_change: Callback
    ) -> QAbstractSpinBox:
        """Create a spin box bound to the setting named `setting`.

        `bounds` is (minimum, maximum, step). A float step gives a floating-point spin box.
        """
        minimum, maximum, step = bounds
        factory = partial(gui.doubleSpin, decimals=4) if isinstance(step, float) else gui.spin
        spin_box = factory(
            None, self, setting, minimum, maximum, step, callback=on_change, keyboardTracking=False
        )
        spin_box.setToolTip(format_tooltip(tooltip))
        return spin_box

    def create_check_box(
        self, setting: str, caption: str, tooltip: str, on_change: Callback
    ) -> QCheckBox:
        """Create a check box bound to the setting named `setting`."""
        return gui.checkBox(
            None, self, setting, caption, callback=on_change, tooltip=format_tooltip(tooltip)
        )

    def add_collapsible_section(self, setting: str, title: str) -> CollapsibleSection:
        """Add a section to the control area; `setting` stores whether it is expanded."""
        section = CollapsibleSection(self.controlArea, title, getattr(self, setting))
        section.header_button.toggled.connect(partial(setattr, self, setting))
        return section

    def add_more_options(self, controls: dict[str, QWidget]) -> None:
        """Add the "More options" section: `controls`, keyed by caption, then the data options."""
        self.more_options_section = self.add_collapsible_section(
            "more_options_open", "More options"
        )
        form = self.more_options_section.form
        for caption, control in controls.items():
            form.addRow(caption, control)
        self.weights_combo = VariableComboBox(placeholder="(as in the data)")
        self.weights_combo.setToolTip(format_tooltip(_WEIGHTS_TOOLTIP))
        self.weights_combo.variable_changed.connect(self._on_weight_column_changed)
        form.addRow("Weights", self.weights_combo)
        for setting, combo in self.structure_combos.items():
            combo.option_changed.connect(partial(self._on_structure_column_changed, setting))
            form.addRow("Same customer" if setting == "group_column" else "Time", combo)
        caption = "Set identifiers aside"
        check_box = self.create_check_box(
            "skip_identifiers", caption, _IDENTIFIERS_TOOLTIP, self.recompute_results
        )
        form.addRow(check_box)

    def set_current_table(self, data: Table | None) -> None:
        """Set `data`, and list its columns in the combo boxes."""
        self.data = data
        variables = () if data is None else (*data.domain.attributes, *data.domain.metas)
        numeric_variables = [variable for variable in variables if variable.is_continuous]
        matching_indices = (
            index
            for index, variable in enumerate(numeric_variables, 1)
            if variable.name == self.weight_column
        )
        self.weights_combo.set_variables([None, *numeric_variables], next(matching_indices, 0))
        for setting, combo in self.structure_combos.items():
            columns = variables if setting == "group_column" else numeric_variables
            combo.set_columns(columns, getattr(self, setting))

    def _on_structure_column_changed(self, setting: str, option: str | None) -> None:
        setattr(self, setting, option)
        self.recompute_results()

    def _get_structure_option(self, setting: str) -> str | None:
        """Return the value of `setting`, or `AUTOMATIC` if `data` lacks the column it names."""
        option: str | None = getattr(self, setting)
        if self.data is None or option is None or setting not in self.structure_combos:
            return option
        return option if self.structure_combos[setting].has_option(option) else AUTOMATIC

    def _on_weight_column_changed(self) -> None:
        self.weight_column = getattr(self.weights_combo.variable, "name", "")
        self.recompute_results()

    @property
    def data_options(self) -> DataOptions:
        """The data options from the settings, without a weight column that `data` lacks."""
        weight_column = self.weight_column or None
        if self.data is not None and self.weights_combo.variable is None:
            weight_column = None
        return DataOptions(
            weights=self.weights,
            weight_column=weight_column,
            duplicates=self.copies,
            skip_identifiers=self.skip_identifiers,
            included_identifiers=tuple(self.let_in),
            as_categories=tuple(self.as_categories),
            integer_target=self.whole_target,
            group_column=self._get_structure_option("group_column"),
            time_column=self._get_structure_option("time_column"),
            excluded_columns=tuple(self.excluded_columns),
            repair=self.repair,
            read_as=tuple(self.read_as.items()),
            keep_rows=tuple(self.keep_rows),
        )

    def show_option_warnings(self, diagnostics: DataDiagnostics) -> None:
        """Warn of the chosen columns that the table lacks, and of those that may be misread."""
        is_missing = bool(self.weight_column) and diagnostics.options.weight_column is None
        self.Warning.weight_column_missing(quote_name(self.weight_column), shown=is_missing)
        missing_names = [
            quote_name(getattr(self, setting))
            for setting, combo in self.structure_combos.items()
            if not combo.has_option(getattr(self, setting))
        ]
        self.Warning.structure_column_missing(format_list(missing_names), shown=bool(missing_names))

        issues = diagnostics.import_issues
        lines = [issue.message for issue in issues[:_MAX_DISPLAYED_IMPORT_ISSUES]]
        if len(issues) > 1:
            lines.insert(0, f"{format_count(len(issues), 'column')} may have been misread.")
        self.Warning.import_issues("\n".join(lines), shown=bool(lines))
