"""The Key Drivers widget."""

from collections.abc import Callable
from functools import partial
from typing import override

from AnyQt.QtCore import QSignalBlocker, Qt
from AnyQt.QtWidgets import QLabel, QSlider, QTabWidget
from Orange.data import Table
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.widget import Input, Msg, Output

from ..core.runtime.parallel import ProgressCallback
from ..drivers.findings import describe_finding
from ..drivers.learner import DriverLearner
from ..drivers.model import DriverModel
from ..drivers.outputs import build_effects_table, build_scored_table
from ..explain.document import Block, Explanation, Paragraph
from ..explain.drivers import explain_driver, explain_row
from ..export.report import Report
from ..formatting.values import format_count, format_list, quote_name
from .common.contacts_widget import ContactsWidget
from .common.controls import (
    create_hbox,
    create_plain_label,
    create_vbox,
    format_tooltip,
    set_row_visible,
)
from .common.evaluation_plots import PlotView
from .common.export_scene import ExportScene, create_chart_scene
from .common.options_widget import create_workflow_setting
from .common.output_dispatch import OutputSpec, create_lazy_table_spec
from .common.predictions_patch import patch_predictions_widget
from .drivers import messages, tasks
from .drivers.drivers_tab import ColumnChoices, DriversTab
from .drivers.report import build_report
from .resources import get_icon_path

#: The slider offers up to this many drivers more than the default.
_MAX_EXTRA_DRIVERS = 15


class OWKeyDrivers(ContactsWidget):
    """Fits an additive model, and shows each column's effect with the others equal."""

    name = "Key Drivers"
    description = "See each column's effect on the target, the other columns being equal."
    icon = get_icon_path("KeyDrivers")
    priority = 15
    keywords = "key drivers, key influencers, effects, additive model, regression, scorecard, gam"
    placeholder_text = "Connect data to see what goes with the target, other things being equal."

    class Inputs(ContactsWidget.Inputs):
        test_data = Input("Test Data", Table)

    class Outputs:
        scored_data = Output("Scored Data", Table, default=True)
        effects = Output("Effects", Table)
        contacts = Output("Contacts", Table)
        learner = Output("Learner", DriverLearner, dynamic=False)
        model = Output("Model", DriverModel, dynamic=False)

    class Warning(ContactsWidget.Warning):
        edges_rejected = Msg("{}")
        test_data_issues = Msg("{}")
        chosen_columns_missing = Msg("Forced in, but not among this data's features: {}.")

    #: -1 selects the default number of drivers.
    driver_count = create_workflow_setting(-1)
    forced_columns: list[str] = create_workflow_setting([])
    bin_edges: dict[str, list[float]] = create_workflow_setting({})
    tests_later_rows = True
    offers_low_values = True

    state: tasks.DriversResult | None

    def __init__(self) -> None:
        super().__init__()
        self.test_data: Table | None = None
        self._current_name = ""
        self._add_controls()
        self._add_results_pane()
        self.recompute_results()

    # Layout

    def _add_controls(self) -> None:
        self.add_target_controls()
        self.count_slider = QSlider(
            Qt.Horizontal, tracking=False, pageStep=1, accessibleName="Drivers"
        )
        self.count_label = QLabel()
        self.count_slider.sliderMoved.connect(self.count_label.setNum)
        self.count_slider.valueChanged.connect(self._on_count_changed)
        self._count_row = create_hbox(self.count_slider, self.count_label)
        self.form.addRow("Drivers", self._count_row)
        self.add_more_options({})

    def _add_results_pane(self) -> None:
        self.drivers_tab = DriversTab()
        self.drivers_tab.choices_changed.connect(self._on_choices_changed)
        self.drivers_tab.edges_rejected.connect(self.Warning.edges_rejected)
        self.drivers_tab.table_view.current_item_changed.connect(self._update_explanation)
        self.rows_tab.item_selected.connect(self._update_explanation)
        self.quality_label = create_plain_label()
        self.quality_label.setAlignment(Qt.AlignTop)
        self.quality_plot = PlotView()
        self.tabs = QTabWidget()
        self.tabs.addTab(self.drivers_tab, "Drivers")
        self.tabs.addTab(self.rows_tab, "Rows")
        self.tabs.addTab(create_vbox(self.quality_label, self.quality_plot, margin=8), "Quality")
        self.tabs.currentChanged.connect(self._update_explanation)
        self.export_button.add_report_actions(self._create_report_builder)
        self.export_button.add_sql_actions(self._get_model)
        self.finish_layout(self.tabs)

    @override
    def create_scene(self, scale: float) -> ExportScene | None:
        if self.state is None:
            return None
        model = self.state.fitted.model
        title = f"What goes with {model.outcome_name}, other things equal"
        rows_text = format_count(model.summary.row_count, "row")
        subtitle = (
            f"{format_count(len(model.drivers), 'driver')}. The average of all {rows_text} is "
            f"{model.format_value(model.summary.mean)}."
        )
        chart = messages.build_overview_chart(self.state)
        return create_chart_scene([chart], title, subtitle, self.font(), scale)

    # Inputs and settings

    @Inputs.test_data
    @check_sql_input
    def set_test_data(self, data: Table | None) -> None:
        """Set the table to score."""
        self.test_data = data
        self.clear_results()

    @property
    def learner(self) -> DriverLearner:
        """A new learner with the widget's settings, apart from columns that the data lacks."""
        names = [*self.forced_columns, *self.bin_edges]
        if self.state is None:
            return self._build_learner(names, class_name=None)
        domain = self.state.fitted.prepared.data.domain
        class_name = self.state.estimator.class_name if self.look_for else None
        return self._build_learner([name for name in names if name in domain], class_name)

    def _build_learner(self, names: list[str], class_name: str | None) -> DriverLearner:
        """Return a learner for `class_name` that may force in only the columns `names`."""
        learner = DriverLearner(
            target_class=class_name,
            driver_count=None if self.driver_count < 0 else self.driver_count,
            forced_columns=[name for name in self.forced_columns if name in names],
            bin_edges={name: edges for name, edges in self.bin_edges.items() if name in names},
            **self.data_options.to_keywords(),
        )
        learner.name = self.captionTitle or self.name
        return learner

    @override
    def on_target_changed(self) -> None:
        self.driver_count = -1
        self._current_name = ""
        self.recompute_results()

    @override
    def on_target_class_changed(self) -> None:
        self.recompute_results()

    def _on_count_changed(self, count: int) -> None:
        is_default = self.state is not None and count == self.state.fitted.fit.default_count
        self.driver_count = -1 if is_default else count
        self.count_label.setNum(count)
        self.update_results()

    def _on_choices_changed(self, choices: ColumnChoices) -> None:
        self.excluded_columns = choices.excluded_columns
        self.forced_columns = choices.forced_columns
        self.bin_edges = choices.bin_edges
        self.update_results()

    # Background tasks

    @override
    def clear_results(self) -> None:
        super().clear_results()
        self.drivers_tab.table_view.clear_contents()

    @override
    def start_task(self) -> None:
        input_data = self.input_data
        set_row_visible(self.form, self._count_row, input_data is not None)
        if input_data is None:
            self.send_outputs()
            return
        self.secondary_job.cancel()
        request = tasks.DriversRequest(
            input_data=input_data,
            learner=self._build_learner([*self.forced_columns, *self.bin_edges], class_name=None),
            class_name=self.look_for or None,
            test_data=self.test_data,
        )
        self.primary_job.start_task(partial(tasks.compute_result, request), self._on_model_fitted)

    def _on_model_fitted(self, result: tasks.DriversResult) -> None:
        self.state = result
        fitted = result.fitted
        if self.input_data is not None and not self.input_data.uses_domain_target:
            patch_predictions_widget(fitted.model, self.data)
        self._show_messages(result)
        self.update_target_classes(fitted.prepared, fitted.model.target_class)
        self.target_class_combo.hide_any_class()
        self._update_count_slider(result)
        self.summary_label.setText(
            describe_finding(fitted.model, result.effects, result.rows.is_ascending)
        )
        choices = ColumnChoices(
            excluded_columns=self.excluded_columns,
            forced_columns=self.forced_columns,
            bin_edges=self.bin_edges,
        )
        self.drivers_tab.show_result(result, choices, self._current_name)
        self.show_results()
        self.secondary_job.start_task(partial(tasks.run_checks, result), self._show_checks)
        self._show_checks(result)
        self._update_explanation()

    def _show_checks(self, result: tasks.DriversResult) -> None:
        self.state = result
        self.notice_bar.show_notices(messages.build_notices(result))
        self.quality_label.setText(
            "\n\n".join(messages.describe_quality(result, not result.is_checked))
        )
        self.quality_plot.show_plot(messages.build_quality_plot(result))
        self.rows_tab.show_rows(result.rows)
        self.send_outputs()

    # Display

    def _show_messages(self, result: tasks.DriversResult) -> None:
        prepared = result.fitted.prepared
        self.show_diagnostics(
            result.diagnostics, [self.target_combo.info_message, *prepared.info_messages]
        )
        self.Warning.edges_rejected.clear()
        text = " ".join(result.test_data_messages)
        self.Warning.test_data_issues(text, shown=bool(text))
        names = dict.fromkeys([*self.forced_columns, *self.bin_edges])
        missing_names = [quote_name(name) for name in names if name not in prepared.data.domain]
        self.Warning.chosen_columns_missing(format_list(missing_names), shown=bool(missing_names))

    def _update_count_slider(self, result: tasks.DriversResult) -> None:
        fit = result.fitted.fit
        count = len(result.effects)
        with QSignalBlocker(self.count_slider):
            maximum = min(len(fit.candidates), fit.default_count + _MAX_EXTRA_DRIVERS)
            self.count_slider.setMaximum(max(maximum, count))
            self.count_slider.setValue(count)
        self.count_label.setNum(count)
        tooltip = f"Show fewer or more. The number that add enough is {fit.default_count}."
        self._count_row.setToolTip(format_tooltip(tooltip))

    def _update_explanation(self) -> None:
        result = self.state
        if result is None:
            return
        model = result.fitted.model
        self._current_name = self.drivers_tab.current_name
        row_item = self.rows_tab.table_view.current_item or 0
        item = self.drivers_tab.table_view.current_item
        if self.tabs.currentWidget() is self.rows_tab and row_item < len(result.rows):
            row = int(result.rows.ranking.row_indices[row_item])
            title = result.rows.format_name(row_item)
            explain = partial(explain_row, model, result.predictions.features, row, title)
        elif item is not None and item < len(result.effects):
            explain = partial(explain_driver, model, item, result.effects[item])
        else:
            reasons = {column.name: column.reason for column in result.other_columns}
            reason = reasons.get(self._current_name, "is left out at your request")
            blocks: list[Block] = (
                [Paragraph(f"It {reason}, so it is not a driver.")] if self._current_name else []
            )
            explain = partial(Explanation, self._current_name, blocks)
        self.explanation_job.start_task(
            lambda _: explain(), self.explanation_panel.show_explanation
        )

    # Outputs

    def _get_model(self) -> DriverModel:
        assert self.state is not None  # The Export menu is visible only when there is a result.
        return self.state.fitted.model

    def _create_report_builder(self) -> Callable[[ProgressCallback], Report]:
        assert self.state is not None
        return partial(build_report, self.state, self.rows_tab.terms)

    @override
    def build_output_specs(self) -> dict[Output, OutputSpec]:
        outputs = self.Outputs
        learner = self.learner
        specs = {outputs.learner: OutputSpec((learner.params, learner.name), lambda: learner)}
        result = self.state
        if result is None:
            return specs
        model = result.fitted.model
        predictions = result.predictions
        specs[outputs.model] = OutputSpec(cache_key=model, create_value=lambda: model)
        level_count = sum(len(effect.levels) for effect in result.effects)
        specs[outputs.effects] = create_lazy_table_spec(
            model, partial(build_effects_table, model), level_count
        )
        build_table = partial(build_scored_table, model, predictions.data, predictions.features)
        specs[outputs.scored_data] = create_lazy_table_spec(
            model, build_table, len(predictions.data)
        )
        specs[outputs.contacts] = self.build_contacts_spec(result.rows)
        return specs

    def send_report(self) -> None:
        result = self.state
        if result is None:
            return
        items = {
            "Target": result.fitted.prepared.target.name,
            "Forced in": ", ".join(dict.fromkeys([*self.forced_columns, *self.bin_edges])),
        }
        self.report_summary(items, messages.describe_quality(result, is_checking=False))
        if result.effects:
            self.report_plot("", self.create_scene(scale=0.7))
        self.report_raw(self.drivers_tab.table_view.table_model.build_report_html())
        self.report_raw(self.explanation_panel.build_report_html())
