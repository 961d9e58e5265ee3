"""Regression, the quiz, exports and source queries on each edge-case table."""

import io
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
from Orange.data import ContinuousVariable, Domain

from orangecontrib.infogain import DataError, ID3Learner, open_source, rank
from orangecontrib.infogain.data.tables import build_table
from orangecontrib.infogain.explain.latex_document import render_latex_document
from orangecontrib.infogain.explain.solution import build_tree_solution
from orangecontrib.infogain.export.workbook import to_xlsx
from orangecontrib.infogain.tree.segments import build_segments_table
from orangecontrib.infogain.widgets.common.pdf import render_pdf
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from tests.edge_case_tables import EDGE_CASE_TABLES
from tests.widgets.test_edge_case_tables import EXPECTED_OUTCOMES

pytestmark = pytest.mark.slow
_LARGE_TABLES = ("values_70000", "deep_tree", "classes_1000")
_TABLES_WITHOUT_SINGLE_TARGET = ("no_target", "several_targets")
_EXCLUDED_TABLES = _LARGE_TABLES + _TABLES_WITHOUT_SINGLE_TARGET
parametrize_tables = pytest.mark.parametrize(
    "name", [name for name in EXPECTED_OUTCOMES if name not in _EXCLUDED_TABLES]
)


def to_regression_table(data):
    domain = Domain(data.domain.attributes, ContinuousVariable("price"), data.domain.metas)
    target_values = 100.5 * data.Y + np.arange(len(data)) / 7
    return build_table(data, domain, data.X, target_values, data.metas)


def to_data_frame(data):
    def convert_column(variable):
        values = data.get_column(variable)
        if variable.is_discrete:
            return [None if np.isnan(value) else variable.values[int(value)] for value in values]
        if variable.is_time:
            return pd.to_datetime(values, unit="s").astype(str)
        return values

    return pd.DataFrame(
        {variable.name: convert_column(variable) for variable in data.domain.variables}
    )


@parametrize_tables
def test_regression_supports_prediction_evaluation_and_quiz(create_driver, name):
    data = to_regression_table(EDGE_CASE_TABLES[name]())
    driver = create_driver(OWID3Tree, builder_open=True)
    driver.send_input(data).send_input(data, "test_data")
    widget = driver.widget
    target_values = data.Y[~np.isnan(data.Y)]
    predictions = driver.get_output("Model")(data)
    assert (target_values.min() - 1e-9 <= predictions).all()
    assert (predictions <= target_values.max() + 1e-9).all()

    widget.tabs.setCurrentWidget(widget.tabs.evaluation_tab)
    for evaluation_mode in widget.state.evaluation_modes:
        widget.apply_settings(tested_on=evaluation_mode)
        driver.wait_until_idle()
        widget.grab()

    driver.click_control(widget.controls.quiz)
    widget.edit_controls.feature_combo.setCurrentIndex(0)
    driver.wait_until_idle()
    widget.edit_controls.gain_edit.setText("0.5")
    driver.click_control(widget.edit_controls.split_button)
    assert "failed" not in driver.message_text
    text = f"{widget.summary_label.text()} {driver.explanation_text} {driver.create_report()}"
    assert " nan" not in text


@parametrize_tables
def test_xlsx_pdf_latex_and_sql_exports_are_valid(qapp, name):
    data = EDGE_CASE_TABLES[name]()
    fit_result = ID3Learner("cart", max_depth=2).fit_tree(data)
    model = fit_result.build_model("")

    xlsx_bytes = to_xlsx(build_segments_table(model.rule_extractor, None))
    sheet = openpyxl.load_workbook(io.BytesIO(xlsx_bytes)).active
    rule_cells = [row[1] for row in sheet.iter_rows(min_row=2)]
    assert {cell.data_type for row in sheet.iter_rows() for cell in row} <= {"s", "n"}
    assert {cell.value for cell in rule_cells} == {
        rule for rule in model.rule_extractor.iter_rules() if rule.coverage
    }

    solution = build_tree_solution(fit_result, model, lambda _: None)
    assert render_pdf(solution).startswith(b"%PDF")
    assert "\\end{document}" in render_latex_document(solution)

    with closing(sqlite3.connect(":memory:")) as connection:
        to_data_frame(data).to_sql("t", connection)
        rows = connection.execute(f"SELECT {model.to_sql('sqlite')} FROM t").fetchall()
    # As in a source, an infinity in a database is a missing value.
    expected = model(np.where(np.isinf(data.X), np.nan, data.X) if name == "infinities" else data)
    if model.target.is_discrete:
        expected = np.take(model.target.values, expected.astype(int))
    assert [prediction for (prediction,) in rows] == pytest.approx(expected.tolist())


@parametrize_tables
def test_source_results_match_in_memory_results(name, tmp_path):
    """The table is repeated until it exceeds a low `most_cells` limit, so the engine counts it."""
    data = EDGE_CASE_TABLES[name]()
    path = tmp_path / "table.parquet"
    frame = to_data_frame(data)
    duckdb.from_df(pd.concat([frame] * (1 + 900 // len(frame)))).write_parquet(str(path))
    target = data.domain.class_var.name
    options = {"copies": "separate"}
    types = {
        variable.name: "categorical" for variable in data.domain.variables if variable.is_discrete
    }
    full_table = open_source(path, target, types=types).table()
    source = open_source(path, target, types=types, most_cells=400 * frame.shape[1])
    assert not source.fits

    try:
        ranking = rank(source, **options)
    except DataError as error:
        with pytest.raises(DataError, match=str(error)[:20]):
            rank(full_table, **options)
        return
    is_categorical = [cut_points is None for cut_points in ranking.cut_points]
    if full_table.domain.class_var.is_discrete:
        expected = rank(full_table, **options).scores
        assert ranking.scores[is_categorical] == pytest.approx(expected[is_categorical])

    model = ID3Learner("compact", **options)(source)
    leaf_indices = model.leaves(full_table[~np.isnan(full_table.Y)])
    row_counts = np.bincount(leaf_indices, minlength=model.node_count())
    expected_counts = [row_counts[segment.leaf] for segment in model.segments()]
    assert [segment.rows for segment in model.segments()] == expected_counts
    assert model.write_scores(source, tmp_path / "scored.csv") == len(full_table)
