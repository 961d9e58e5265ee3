"""Segments, cumulative gains and `cut_off`, compared with pandas, SciPy and scikit-learn."""

import io
import pickle

import numpy as np
import openpyxl
import pandas as pd
import pytest
from Orange.data import Table
from scipy.stats import binomtest, ttest_1samp
from sklearn.metrics import precision_score, recall_score, roc_curve

from orangecontrib.infogain import DataError, ID3Learner
from orangecontrib.infogain.export.workbook import to_xlsx
from orangecontrib.infogain.tree.segments import build_segments_table
from tests.edge_case_tables import EDGE_CASE_TABLES
from tests.support import EXAMPLES_DIRECTORY, load_weather, make_random_table
from tests.test_properties import predict_with_sql


def load_members_table():
    return Table(str(EXAMPLES_DIRECTORY / "members.arff"))


@pytest.mark.parametrize("preset", ["compact", "cart"])
def test_classification_segments_equal_pandas_and_scipy(preset):
    data = load_members_table()
    model = ID3Learner(preset, max_depth=3)(data)
    probabilities = pd.Series(model(data, model.Probs)[:, 1]).groupby(model.leaves(data))
    segments = model.segments(of="yes")
    groups = pd.Series(data.Y).groupby(model.leaves(data)).agg(["size", "sum", "mean"])
    groups = groups.sort_values("mean", ascending=False)
    assert [segment.leaf for segment in segments] == groups.index.tolist()
    assert segments == model.segments()
    cumulative_fractions = groups["sum"].cumsum() / data.Y.sum()
    for segment, (_, group), fraction in zip(
        segments, groups.iterrows(), cumulative_fractions, strict=True
    ):
        interval = binomtest(int(group["sum"]), int(group["size"])).proportion_ci(method="wilson")
        assert segment.rows == pytest.approx(group["size"])
        assert segment.rate == pytest.approx(group["mean"])
        assert segment.total == pytest.approx(group["sum"])
        assert segment.expected_rate == pytest.approx(probabilities.median()[segment.leaf])
        assert segment.low <= segment.expected_rate <= segment.high
        if preset == "cart":
            assert [segment.low, segment.high] == pytest.approx([interval.low, interval.high])
        assert segment.lift == pytest.approx(group["mean"] / data.Y.mean())
        assert segment.running_share == pytest.approx(fraction)
    with pytest.raises(DataError, match="must be one of 'no', 'yes'"):
        model.segments(of="maybe")


def test_regression_segments_equal_scipy():
    data = Table("housing")
    model = ID3Learner("cart", max_depth=2)(data)
    for segment in model.segments():
        y = data.Y[model.leaves(data) == segment.leaf]
        interval = ttest_1samp(y, 0).confidence_interval()
        actual = [segment.rows, segment.rate, segment.low, segment.high, segment.lift]
        expected = [len(y), y.mean(), interval.low, interval.high, y.mean() / data.Y.mean()]
        assert actual == pytest.approx(expected, nan_ok=True)


def test_empty_leaves_are_omitted_and_missing_values_take_the_largest_branch():
    model = ID3Learner()(EDGE_CASE_TABLES["unused_values"]())
    assert (model.leaf_count(), len(model.segments())) == (7, 5)
    data = load_weather().copy()
    model = ID3Learner()(data)
    rows = data[:1].copy()
    with rows.unlocked():
        rows.X[0] = 0, 0, np.nan, 0
    path = model.rule_extractor.format_path(model.leaves(rows)[0])
    assert path == "outlook is sunny and humidity is high"


def test_gains_recall_and_precision_equal_scikit_learn():
    result = ID3Learner("compact").cross_validate(load_members_table())
    scores = result.probabilities[:, 1].round(12)
    fpr, tpr, _ = roc_curve(result.actual, scores, drop_intermediate=False)
    positive_rate = result.actual.mean()
    row_fractions, positive_fractions = result.compute_cumulative_gains(1)
    assert positive_fractions == pytest.approx(tpr)
    assert row_fractions == pytest.approx(positive_rate * tpr + (1 - positive_rate) * fpr)
    expected_at_fraction = np.interp(0.2, row_fractions, tpr)
    assert result.compute_recall_at_fraction(1, 0.2) == pytest.approx(expected_at_fraction)
    expected_recall = recall_score(result.actual, result.predicted, average=None)
    assert result.recall == pytest.approx(expected_recall)
    expected_precision = precision_score(result.actual, result.predicted, average=None)
    assert result.precision == pytest.approx(expected_precision)


@pytest.mark.parametrize("preset", ["compact", "id3", "c45"])
@pytest.mark.parametrize("seed", range(5))
def test_cut_off_applies_to_predictions_rules_sql_and_cross_validation(preset, seed):
    data = make_random_table(seed, n_rows=100)
    learner = ID3Learner(preset, max_depth=2, cut_off=("c1", 0.21))
    model = pickle.loads(pickle.dumps(learner(data)))
    labels, probabilities = model(data, model.ValueProbs)
    assert ((labels == 1) == (probabilities[:, 1] >= 0.21)).all()
    assert (model(data) == labels).all()
    assert predict_with_sql(model, data.X) == [f"c{label:.0f}" for label in labels]
    node_probabilities = model.tree.node_values.toarray()[model.tree.prediction_node, 1]
    for rule in model.rules():
        assert (rule.prediction == "c1") == (node_probabilities[rule.node] >= 0.21)
    result = learner.cross_validate(data)
    assert ((result.predicted == 1) == (result.probabilities[:, 1] >= 0.21)).all()


def test_xlsx_export_stores_names_as_text():
    rule_extractor = ID3Learner()(EDGE_CASE_TABLES["awkward_names"]()).rule_extractor
    table = build_segments_table(rule_extractor, 0)
    sheet = openpyxl.load_workbook(io.BytesIO(to_xlsx(table))).active
    header, *rows = sheet.values
    assert [row[header.index("Rule")] for row in rows] == table.metas[:, 0].tolist()
    assert [row[header.index("Lift")] for row in rows] == pytest.approx(table.get_column("Lift"))
    assert all(cell.data_type != "f" for row in sheet for cell in row)
