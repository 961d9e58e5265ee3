"""Table outputs of the tree widget. Each table is built only if its output is connected."""

from functools import partial
from typing import Any

from Orange.data import Table
from Orange.widgets.widget import Output

from ...data.outputs import build_annotated_table
from ...data.targets import assign_target
from ...tree.outputs import append_segment_columns, build_predictions_table
from ...tree.segments import build_segments_table
from ..common.output_dispatch import OutputSpec, create_lazy_table_spec
from .result import TreeResult
from .tasks import find_rows_in_nodes


def build_table_output_specs(
    outputs: Any, result: TreeResult, data: Table
) -> dict[Output, OutputSpec]:
    """Return the specs of the Rules, Data, Selected Data and Predictions outputs.

    `outputs` is the widget's `Outputs`, and `data` is its input table. Selected Data is omitted
    if no rows are selected, and Predictions if there are no test predictions.
    """
    model = result.model
    target_name = result.fit_result.prepared.target.name

    def build_output_table(table: Table) -> Table:
        """Return `table` with the segments, and the tree's target for the widgets downstream."""
        has_target = target_name in table.domain and table.domain[target_name].is_primitive()
        table = assign_target(table, table.domain[target_name] if has_target else None)
        return append_segment_columns(model, table, target_class, is_ascending)

    target_class = result.target_class
    is_ascending = result.segments.is_ascending
    selected_table, selected_indices = result.selected_rows

    def build_annotated_data() -> Table:
        indices = selected_indices
        if selected_table is not data:  # The selected rows are those of Test Data.
            indices = find_rows_in_nodes(data, model, result.selected_nodes)
        return build_annotated_table(build_output_table(data), indices)

    selection_key = selected_indices.tobytes() if selected_table is data else result.selected_nodes
    model_key = (model, target_class, is_ascending)
    specs = {
        outputs.rules: create_lazy_table_spec(
            (model_key, result.recurrence),
            partial(
                build_segments_table,
                model.rule_extractor,
                target_class,
                result.recurrence,
                is_ascending,
            ),
            len(result.segments.leaf_indices),
        ),
        outputs.annotated_data: create_lazy_table_spec(
            (model_key, selection_key or None),
            build_annotated_data,
            len(data),
        ),
    }
    if len(selected_indices):
        specs[outputs.selected_data] = create_lazy_table_spec(
            (model_key, id(selected_table), selected_indices.tobytes()),
            lambda: build_output_table(selected_table[selected_indices]),
            len(selected_indices),
        )
    test_predictions = result.test_predictions
    if test_predictions is not None:
        build_table = partial(
            build_predictions_table,
            model,
            test_predictions.data,
            test_predictions.features,
            test_predictions.prediction,
            target_class,
            is_ascending,
        )
        specs[outputs.predictions] = create_lazy_table_spec(
            (test_predictions, target_class, is_ascending), build_table, len(test_predictions.data)
        )
    return specs
