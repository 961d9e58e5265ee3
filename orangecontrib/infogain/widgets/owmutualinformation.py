"""The Mutual Information widget."""

from dataclasses import replace
from functools import partial
from typing import override

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QTabWidget
from Orange.data import Table, Variable
from Orange.misc import DistMatrix
from Orange.widgets import gui
from Orange.widgets.widget import AttributeList, Msg, Output

from ..core.ranking.scoring import MAX_BINS
from ..data.targets import infer_default_target
from ..explain.pair import explain_pair
from ..formatting.values import format_significant_count, quote_name
from ..pairs.outputs import build_pairs_table
from ..pairs.pairwise import PairList
from .common.base import InfoGainWidget
from .common.controls import add_form_layout, create_plain_label, create_vbox, format_tooltip
from .common.export_scene import ExportScene
from .common.lesson_bar import add_lesson_bar
from .common.options_widget import create_workflow_setting
from .common.output_dispatch import OutputSpec, create_lazy_table_spec
from .common.table_view import LazyTableView
from .common.variable_combos import VariableComboBox
from .pairs import table_columns, tasks
from .pairs.heatmap import HeatMap, HeatMapItem
from .resources import get_icon_path

_UNIT_OPTIONS = [
    ("bits", "Bits", "Mutual information: the bits that two columns share."),
    (
        "scaled",
        "Scaled from 0 to 1",
        "Twice the bits, over the two entropies. Weka: symmetrical uncertainty.",
    ),
]
_TAB_OPTIONS = [("map", "Map", ""), ("pairs", "Pairs", ""), ("target", "With the target", "")]


class OWMutualInformation(InfoGainWidget):
    """Widget that shows the mutual information and target interaction of all column pairs."""

    name = "Mutual Information"
    description = "See how any two columns depend on each other, whatever their kind."
    icon = get_icon_path("MutualInformation")
    priority = 30
    keywords = "mutual information, correlation, dependence, interaction, entropy, heat map, xor"
    placeholder_text = (
        "Connect data to see how its columns depend on each other. It needs no target."
    )

    class Outputs:
        features = Output("Features", AttributeList, dynamic=False)
        pairs = Output("Pairs", Table)
        distances = Output("Distances", DistMatrix, dynamic=False)

    class Warning(InfoGainWidget.Warning):
        selected_pair_missing = Msg(
            "The chosen pair, {}, is not on the map, so the best pair is shown."
        )

    unit = create_workflow_setting("bits", _UNIT_OPTIONS)
    bins = create_workflow_setting(1)  # 1 selects the bin count automatically
    tab = create_workflow_setting("map", _TAB_OPTIONS)
    without_target = create_workflow_setting(False)
    lesson_steps: list[str] = create_workflow_setting([])
    lesson_step_index = create_workflow_setting(0)
    pair_names: list[str] = create_workflow_setting([])  # empty unless the user selected a pair

    state: tasks.PairsResult | None

    def __init__(self) -> None:
        super().__init__()
        self.lesson_bar = add_lesson_bar(self)
        self._add_controls()
        self._add_results_pane()
        self.recompute_results()

    # Layout

    def _add_controls(self) -> None:
        form = add_form_layout(gui.vBox(self.controlArea, box=True))
        self.target_combo = VariableComboBox(placeholder="(none)")
        self.target_combo.setToolTip(
            format_tooltip("With a target, pairs are also ranked by what they tell about it.")
        )
        self.target_combo.variable_changed.connect(self._on_target_selected)
        self.unit_combo = self.create_combo_box("unit", _UNIT_OPTIONS, self.update_results)
        form.addRow("Target", self.target_combo)
        form.addRow("Show", self.unit_combo)
        tooltip = "How many bins of equal frequency a numeric column is cut into."
        bins_spin = self.create_spin_box("bins", (1, MAX_BINS, 1), tooltip, self.recompute_results)
        bins_spin.setSpecialValueText("automatic")
        self.add_more_options({"Bins": bins_spin})

    def _add_results_pane(self) -> None:
        self.interaction_label = create_plain_label()
        self.heat_map = HeatMap()
        self.pair_view = LazyTableView()
        self.interaction_view = LazyTableView()
        interaction_page = create_vbox(self.interaction_label, self.interaction_view, margin=4)
        pages = {"map": self.heat_map, "pairs": self.pair_view, "target": interaction_page}
        self.tabs = QTabWidget()
        for key, title, _ in _TAB_OPTIONS:
            self.tabs.addTab(pages[key], title)
        self.tabs.setCurrentWidget(pages[self.tab])
        self.tabs.currentChanged.connect(lambda index: self._on_tab_changed(list(pages)[index]))
        self.heat_map.pair_selected.connect(self._on_pair_selected)
        for view in (self.pair_view, self.interaction_view):
            view.setTextElideMode(Qt.ElideMiddle)  # Similar names usually differ at the end.
            view.current_item_changed.connect(partial(self._on_item_selected, view))
        self.finish_layout(self.tabs)

    # Inputs and settings

    @override
    def set_current_table(self, data: Table | None) -> None:
        """Also select the stored target, or else the default one."""
        variables: tuple[Variable, ...] = ()
        default_name = ""
        if data is not None:
            variables = data.domain.variables
            default_target, _ = infer_default_target(data)
            default_name = getattr(default_target, "name", "")
        names = [variable.name for variable in variables]
        preferred_names = [] if self.without_target else [self.target_name, default_name]
        index = next((names.index(name) + 1 for name in preferred_names if name in names), 0)
        self.target_combo.set_variables([None, *variables], index)
        super().set_current_table(data)

    def _on_target_selected(self) -> None:
        target = self.target_combo.variable
        self.without_target = target is None
        self.target_name = getattr(target, "name", "")
        self.update_results()

    def _on_tab_changed(self, tab: str) -> None:
        self.tab = tab
        if self.state is not None and not self.pair_names:
            self._show_pair(self.state, *self._get_top_pair(self.state))
            self.commit.deferred()

    def _get_top_pair(self, result: tasks.PairsResult) -> tuple[int, int]:
        """Return the column indices of the first pair of the current tab."""
        pairs = result.pairs
        interactions = result.interactions if self.tab == "target" else None
        if interactions is not None and len(interactions.pairs.first_indices):
            pairs = interactions.pairs
        return int(pairs.first_indices[0]), int(pairs.second_indices[0])

    def _on_item_selected(self, view: LazyTableView, item: int) -> None:
        pairs = self._get_pairs_by_view()[view]
        self._on_pair_selected(int(pairs.first_indices[item]), int(pairs.second_indices[item]))

    def _on_pair_selected(self, first_index: int, second_index: int) -> None:
        if self.state is not None:
            names = self.state.pairwise.names
            self.pair_names = [names[first_index], names[second_index]]
            self.Warning.selected_pair_missing.clear()
            self._show_pair(self.state, first_index, second_index)
            self.commit.deferred()

    # Background task

    @override
    def clear_results(self) -> None:
        super().clear_results()
        self.heat_map.show_result(None)
        self.pair_view.clear_contents()
        self.interaction_view.clear_contents()

    @override
    def start_task(self) -> None:
        if self.data is None:
            self.send_outputs()
            return
        request = tasks.PairsRequest(
            data=self.data,
            n_bins=self.bins if self.bins > 1 else None,
            data_options=self.data_options,
            is_scaled=self.unit == "scaled",
            target_name=getattr(self.target_combo.variable, "name", None),
        )

        def on_done(result: tasks.PairsResult) -> None:
            self._show_result(result)
            self.send_outputs()

        task = partial(tasks.compute_pairs_result, request, self.state)
        self.primary_job.start_task(task, on_done, on_partial_result=self._show_result)

    # Display

    def _show_result(self, result: tasks.PairsResult) -> None:
        pairwise = result.pairwise
        self.heat_map.show_result(result)
        self._update_messages(result)
        pairs = table_columns.truncate_pairs(result.pairs)
        columns = table_columns.build_pair_columns(result, pairs)
        self.pair_view.set_contents(columns, np.arange(len(pairs.first_indices)))
        self.interaction_view.clear_contents()
        if result.interactions is not None:
            interaction_pairs = table_columns.truncate_pairs(result.interactions.pairs)
            n_interactions = len(interaction_pairs.first_indices)
            columns = table_columns.build_interaction_columns(
                pairwise, result.interactions, interaction_pairs
            )
            self.interaction_view.set_contents(columns, np.arange(n_interactions))

        # Select the stored pair or, if it is unavailable, the top pair of the current tab.
        selected_indices = self._find_stored_pair_indices(result)
        is_missing = len(selected_indices) < len(self.pair_names)
        self.Warning.selected_pair_missing(
            " and ".join(map(quote_name, self.pair_names)), shown=is_missing
        )
        if len(selected_indices) == 2:
            first_index, second_index = selected_indices
        else:
            first_index, second_index = self._get_top_pair(result)
        self._show_pair(result, first_index, second_index)
        self.show_results()

    def _find_stored_pair_indices(self, result: tasks.PairsResult) -> list[int]:
        """Return the column index of each name in `pair_names` that `result` includes."""
        if not self.pair_names:
            return []
        pairwise = result.pairwise
        indices = {pairwise.names[index]: index for index in pairwise.included_indices.tolist()}
        return [indices[name] for name in self.pair_names if name in indices]

    def _get_pairs_by_view(self) -> dict[LazyTableView, PairList]:
        """Return the pairs that each populated table view displays."""
        if self.state is None:
            return {}
        pairs_by_view = {self.pair_view: table_columns.truncate_pairs(self.state.pairs)}
        if self.state.interactions is not None:
            interaction_pairs = table_columns.truncate_pairs(self.state.interactions.pairs)
            pairs_by_view[self.interaction_view] = interaction_pairs
        return pairs_by_view

    def _update_messages(self, result: tasks.PairsResult) -> None:
        """Update the summary, the interaction label, the status bar and the notices."""
        self.summary_label.setText(_format_summary(result))
        self.summary_label.setToolTip(format_tooltip(_describe_binning(result)))
        interaction_text = result.interaction_message
        if not interaction_text and result.interactions is not None:
            target_name = quote_name(result.pairwise.names[result.interactions.target_index])
            interaction_text = (
                f"What two columns tell about {target_name} together, beyond what they tell apart."
            )
        self.interaction_label.setText(interaction_text)
        self.show_diagnostics(result.diagnostics, [])
        notices = result.diagnostics.build_notices(duplicates_remark="So do the bits here.")
        self.notice_bar.show_notices(notices)

    def _show_pair(self, result: tasks.PairsResult, first_index: int, second_index: int) -> None:
        """Store `result` with the pair selected, highlight the pair and explain it."""
        self.state = replace(result, selected_pair=(first_index, second_index))
        self.heat_map.set_current_pair(first_index, second_index)
        min_index, max_index = sorted((first_index, second_index))
        for view, pairs in self._get_pairs_by_view().items():
            is_match = (pairs.first_indices == min_index) & (pairs.second_indices == max_index)
            view.select_first_match(is_match)
        build_explanation = partial(
            explain_pair, result.pairwise, first_index, second_index, result.interactions
        )
        self.explanation_job.start_task(
            lambda _task_state: build_explanation(), self.explanation_panel.show_explanation
        )

    # Outputs

    @override
    def create_scene(self, scale: float) -> ExportScene | None:
        if self.state is None:
            return None
        scene = ExportScene(self.font())
        HeatMapItem(self.heat_map, scene.root_item)
        scene.finalize_layout("What each two columns share", _describe_binning(self.state), scale)
        return scene

    @override
    def build_output_specs(self) -> dict[Output, OutputSpec]:
        result = self.state
        if result is None:
            return {}
        pairwise = result.pairwise
        variables = pairwise.discretized_table.variables
        features = AttributeList(variables[index] for index in result.selected_pair)
        return {
            self.Outputs.features: OutputSpec(
                cache_key=(pairwise, result.selected_pair), create_value=lambda: features
            ),
            self.Outputs.pairs: create_lazy_table_spec(
                cache_key=(pairwise, result.request, result.interactions is None),
                build_table=partial(build_pairs_table, pairwise, result.pairs, result.interactions),
                n_rows=len(result.pairs.first_indices),
            ),
            self.Outputs.distances: OutputSpec(
                cache_key=pairwise, create_value=lambda: result.distances
            ),
        }

    def send_report(self) -> None:
        if self.state is None:
            return
        self.report_summary({"Show": self.unit_combo.currentText()})
        self.report_plot("", self.create_scene(scale=0.7))
        self.report_paragraph("Pairs are ranked by how far they are above what chance would give.")
        n_pairs = len(self.state.pairs.first_indices)
        self.report_raw(self.pair_view.table_model.build_report_html(n_pairs))
        if self.state.interactions is not None:
            n_interactions = len(self.state.interactions.pairs.first_indices)
            self.report_name("With the target")
            self.report_raw(self.interaction_view.table_model.build_report_html(n_interactions))
        self.report_raw(self.explanation_panel.build_report_html())


def _describe_binning(result: tasks.PairsResult) -> str:
    """Describe how numeric columns and missing values are counted."""
    table = result.pairwise.discretized_table
    text = "A blank counts as a value of its own."
    if any(variable.is_continuous for variable in table.variables):
        return f"Numbers are cut into at most {table.n_bins} bins of equal frequency. {text}"
    return text


def _format_summary(result: tasks.PairsResult) -> str:
    """Format the summary above the tabs."""
    names = result.pairwise.names
    pairs = result.pairs
    n_pairs = len(pairs.first_indices)
    sentences = []
    if pairs.is_significant[0]:
        first_name = quote_name(names[pairs.first_indices[0]])
        second_name = quote_name(names[pairs.second_indices[0]])
        sentences.append(f"{first_name} and {second_name} are the most closely linked.")
    sentences.append(format_significant_count(int(pairs.is_significant.sum()), n_pairs, "pair"))
    if n_pairs > table_columns.MAX_DISPLAYED_PAIRS:
        sentences.append(
            f"The lists stop at the best {table_columns.MAX_DISPLAYED_PAIRS:,}; "
            "the Pairs output has all."
        )
    return " ".join(sentences)
