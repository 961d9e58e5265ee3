"""The tree's part of the Rows tab: the ranked rows."""

from Orange.data import Table

from ...contacts.row_list import RowList, ScoredRows, build_row_list
from ...core.evaluation.metrics import Metrics
from ...core.evaluation.segments import SegmentStatistics
from ...core.tree.predict import predict
from ...tree.fit_result import FitResult
from ...tree.model import ID3Model
from ...tree.outputs import describe_segments
from ...tree.table_predictions import TestPredictions


def list_rows(
    model: ID3Model,
    target_class: int | None,
    is_ascending: bool,
    test_predictions: TestPredictions | None,
    held_out_metrics: Metrics | None,
    *,
    fit_result: FitResult,
    segments: SegmentStatistics,
    table: Table,
) -> RowList:
    """Rank the rows of `test_predictions` or, if that is None, of the input `table`."""
    y_true = None
    if test_predictions is None:
        match = model.match_table(table)
        features, y_true = match.features, match.y_true
        prediction = predict(model.predicting_tree, features)
    else:
        table = test_predictions.data
        features, prediction = test_predictions.features, test_predictions.prediction
    scored = ScoredRows(
        data=table,
        outputs=prediction.probabilities,
        y_true=y_true,
        describe_rows=lambda rows: describe_segments(model, segments, features.take_rows(rows)),
        is_sample=fit_result.training_data.is_sample and test_predictions is None,
    )
    return build_row_list(
        model,
        scored,
        target_class=target_class,
        is_ascending=is_ascending,
        held_out_metrics=held_out_metrics,
        identifier_names=fit_result.prepared.identifier_names,
        format_value=model.rule_extractor.format_estimate,
    )
