"""The What Changed widget."""

from collections.abc import Callable
from functools import partial
from typing import override

import numpy as np
from AnyQt.QtWidgets import QTabWidget
from Orange.data import Table
from Orange.widgets.utils.annotated_data import ANNOTATED_DATA_SIGNAL_NAME
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.widget import Input, Output

from ..change.comparison import ComparisonOptions
from ..change.outputs import build_segments_table, find_segment_rows
from ..change.sentences import format_finding
from ..core.runtime.parallel import ProgressCallback
from ..data.outputs import build_annotated_table
from ..explain.change import build_waterfalls, explain_column, explain_segment
from ..export.change_report import build_change_report
from ..export.report import Report
from .change import tables, tasks
from .change.comparison_controls import ComparisonControls
from .change.waterfall_view import WaterfallView
from .common.controls import create_vbox
from .common.export_scene import ExportScene, create_chart_scene
from .common.jobs import Task
from .common.options_widget import create_workflow_setting
from .common.output_dispatch import OutputSpec, create_lazy_table_spec
from .common.supervised_widget import SupervisedWidget
from .common.table_view import LazyTableView
from .resources import get_icon_path


class OWWhatChanged(SupervisedWidget):
    """Widget that finds the segments that account for a difference between periods or groups."""

    name = "What Changed"
    description = "Find the segments behind a difference between two periods or groups."
    icon = get_icon_path("WhatChanged")
    priority = 27
    keywords = "change, compare, difference, contribution, mix, rate, waterfall, drift, simpson"
    collapsed_panel_width = 300
    placeholder_text = (
        "Connect data that has a date or a column of periods or groups, or connect two tables, to "
        "see where they differ."
    )

    class Inputs(SupervisedWidget.Inputs):
        later_data = Input("Later Data", Table)

    class Outputs:
        selected_data = Output("Selected Data", Table, default=True)
        annotated_data = Output(ANNOTATED_DATA_SIGNAL_NAME, Table)
        segments = Output("Segments", Table)

    #: The fields of `ComparisonOptions` that the user chose.
    comparison: dict[str, str] = create_workflow_setting({})
    selected_rules: list[str] = create_workflow_setting([])

    state: tasks.ChangeState | None

    def __init__(self) -> None:
        super().__init__()
        self.later_table: Table | None = None
        self.add_target_controls()
        self.comparison_controls = ComparisonControls(self.form)
        self.comparison_controls.options_changed.connect(self._on_comparison_changed)
        self.comparison_controls.show_comparison(None)
        self.add_more_options({})
        self._add_results_pane()
        self.recompute_results()

    def _add_results_pane(self) -> None:
        self.waterfall_view = WaterfallView()
        self.segment_view = LazyTableView(word_wrap=True)
        self.segment_view.setSelectionMode(LazyTableView.ExtendedSelection)
        self.segment_view.selected_items_changed.connect(self._on_segments_selected)
        self.column_view = LazyTableView(word_wrap=True)
        self.column_view.current_item_changed.connect(self._update_explanation)
        self.tabs = QTabWidget()
        self.tabs.addTab(create_vbox(self.waterfall_view, self.segment_view), "Segments")
        self.tabs.addTab(self.column_view, "Columns that moved")
        self.tabs.currentChanged.connect(self._update_explanation)
        self.export_button.add_report_actions(self._create_report_builder)
        self.finish_layout(self.tabs)

    # Inputs and settings

    @Inputs.later_data
    @check_sql_input
    def set_later_data(self, data: Table | None) -> None:
        """Handle the Later Data input."""
        self.later_table = data
        self.set_current_table(None)

    @override
    def create_loading_task(self) -> Task | None:
        before = self.input_table if self.source is None else self.source
        if before is None or self.later_table is None:
            return super().create_loading_task()
        return partial(tasks.load_two_tables, before, self.later_table, self.data_options)

    @override
    def set_current_table(self, data: Table | None) -> None:
        self.comparison_controls.show_comparison(None)
        super().set_current_table(data)

    @override
    def on_target_class_changed(self) -> None:
        self.recompute_results()

    def _on_comparison_changed(self, options: ComparisonOptions) -> None:
        self.comparison = options._asdict()
        self.recompute_results()

    # Background tasks

    @override
    def clear_results(self) -> None:
        super().clear_results()
        self.waterfall_view.set_charts([])
        self.segment_view.clear_contents()
        self.column_view.clear_contents()

    @override
    def start_task(self) -> None:
        input_data = self.input_data
        if input_data is None:
            self.send_outputs()
            return
        options = ComparisonOptions(**self.comparison) if self.later_table is None else None
        task = partial(tasks.select_sides, input_data, options)
        self.primary_job.start_task(task, self._on_sides_selected)

    def _on_sides_selected(self, sides: tasks.SelectedSides) -> None:
        # The controls are filled first, so that the user can correct a comparison that fails.
        self.comparison_controls.show_comparison(sides.comparison)
        task = partial(tasks.compute_change_state, sides, self.look_for, self.data_options)
        self.primary_job.start_task(task, self._on_change_computed)

    def _on_change_computed(self, state: tasks.ChangeState) -> None:
        self.state = state
        change = state.change
        info_messages = [self.target_combo.info_message, *change.prepared.info_messages]
        self.show_diagnostics(state.diagnostics, info_messages)
        self.update_target_classes(change.prepared, change.target_class)
        self.target_class_combo.hide_any_class()
        self.summary_label.setText(" ".join(format_finding(change)))
        self.notice_bar.show_notices(state.notices)
        self.waterfall_view.set_charts(build_waterfalls(change))
        segments = change.displayed_segments
        self.segment_view.set_contents(
            tables.build_segment_columns(change), np.arange(len(segments))
        )
        self.segment_view.set_selected_items(
            [index for index, item in enumerate(segments) if item.rule in self.selected_rules]
        )
        self.column_view.set_contents(
            tables.build_drift_columns(change), np.arange(len(change.columns))
        )
        self.column_view.set_current_item(0 if change.columns else None)
        self._update_explanation()
        self.show_results()
        self.send_outputs()

    # Display

    def _on_segments_selected(self, items: list[int]) -> None:
        if self.state is not None:
            segments = self.state.change.displayed_segments
            self.selected_rules = [segments[item].rule for item in items]
            self._update_explanation()
            self.commit.deferred()

    def _update_explanation(self) -> None:
        if self.state is None:
            return
        change = self.state.change
        column_item = self.column_view.current_item
        if self.tabs.currentWidget() is self.column_view and column_item is not None:
            explanation = explain_column(change, change.columns[column_item])
        else:
            segment = change.displayed_segments[self.segment_view.current_item or 0]
            explanation = explain_segment(change, segment)
        self.explanation_panel.show_explanation(explanation)

    # Outputs

    @override
    def create_scene(self, scale: float) -> ExportScene | None:
        if self.state is None:
            return None
        change = self.state.change
        title, subtitle = format_finding(change)
        return create_chart_scene(build_waterfalls(change), title, subtitle, self.font(), scale)

    def _create_report_builder(self) -> Callable[[ProgressCallback], Report]:
        state = self.state
        assert state is not None  # The Export button is hidden without a result.
        caveats = [notice.text for notice in state.notices]
        return lambda _progress: build_change_report(state.change, caveats)

    @override
    def build_output_specs(self) -> dict[Output, OutputSpec]:
        if self.state is None:
            return {}
        change = self.state.change
        data = change.prepared.data
        items = sorted(self.segment_view.selected_items)
        rows = find_segment_rows(change, items)
        specs = {
            self.Outputs.segments: create_lazy_table_spec(
                change, partial(build_segments_table, change), len(change.displayed_segments)
            ),
            self.Outputs.annotated_data: create_lazy_table_spec(
                (change, items), partial(build_annotated_table, data, rows), len(data)
            ),
        }
        if items:
            specs[self.Outputs.selected_data] = create_lazy_table_spec(
                (change, items), lambda: data[rows], len(rows)
            )
        return specs

    def send_report(self) -> None:
        if self.state is None:
            return
        comparison = self.state.change.comparison
        self.report_summary(
            {"Compared by": comparison.variable.name, "Sides": " and ".join(comparison.labels)}
        )
        self.report_plot("", self.create_scene(scale=0.7))
        self.report_raw(self.segment_view.table_model.build_report_html())
        self.report_raw(self.explanation_panel.build_report_html())
        self.report_name("Columns that moved")
        self.report_raw(self.column_view.table_model.build_report_html())
