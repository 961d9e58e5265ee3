"""Exported SQL predicts the same as the model, in real databases."""

import sqlite3
from contextlib import closing
from functools import cache

import duckdb
import numpy as np
import psycopg
import pytest
import sqlglot
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table, TimeVariable

from benchmarks.real_tables import CLASSIFICATION_TABLES
from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.core.errors import DataError
from tests.edge_case_tables import EDGE_CASE_TABLES
from tests.support import (
    WEKA_DIRECTORY,
    load_weather,
    make_table,
    requires_datasets,
)
from tests.test_properties import PRESET_PRUNE_COMBINATIONS
from tests.tree.tree_factory import SplitSpec, build_model

pytestmark = pytest.mark.slow

CLASSIFICATION_PATHS = [WEKA_DIRECTORY.parent / "tables" / name for name in CLASSIFICATION_TABLES]
YES_NO = DiscreteVariable("y", ["no", "yes"])


def predict_labels(model, data):
    return [model.domain.class_var.values[int(label)] for label in model(data.X)]


def append_rows_with_missing(data, n_rows):
    """Append `n_rows` resampled rows in which a third of the values are missing."""
    rng = np.random.default_rng(0)
    x = data.X[rng.integers(len(data), size=n_rows)]
    x[rng.random(x.shape) < 1 / 3] = np.nan
    return Table.from_numpy(Domain(data.domain.attributes), np.vstack([data.X, x]))


@cache
def load_public_case(path):
    data = Table(str(path))
    test_data = append_rows_with_missing(data, 30)
    models = [ID3Learner(preset, prune)(data) for preset, prune in PRESET_PRUNE_COMBINATIONS]
    return test_data, [(model.to_sql(), predict_labels(model, test_data)) for model in models]


@requires_datasets
@pytest.mark.parametrize("path", CLASSIFICATION_PATHS, ids=lambda path: path.name)
def test_sql_equals_model_for_every_preset_on_public_datasets(database, path):
    test_data, trees = load_public_case(path)
    database.load_table(test_data)
    for method, (sql, expected) in zip(PRESET_PRUNE_COMBINATIONS, trees, strict=True):
        assert database.evaluate_expression(sql) == expected, method


def make_random_subtree(rng, depth, make_leaf, routing_probability):
    """Build a subtree over a numeric feature and categorical features of 3 and 5 values.

    `routing_probability` is the probability that a split sends missing values to one branch.
    """
    if depth == 0 or rng.random() < 0.15:
        return make_leaf()
    split_type = int(rng.integers(4))
    children = [
        make_random_subtree(rng, depth - 1, make_leaf, routing_probability)
        for _ in range(3 if split_type == 1 else 2)
    ]
    branch = int(rng.integers(len(children))) if rng.random() < routing_probability else -1
    splits = [
        SplitSpec(0, children, threshold=round(rng.normal(), 1), missing_branch=branch),
        SplitSpec(1, children, missing_branch=branch),
        SplitSpec(2, children, categories=sorted(rng.permutation(5)[:2]), missing_branch=branch),
        SplitSpec(int(rng.integers(3)), children, threshold=np.inf, missing_branch=1),
    ]
    return splits[split_type]


@pytest.mark.parametrize("estimates_expected_values", [False, True])
@pytest.mark.parametrize("routing_probability", [0, 0.5, 1])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_sql_equals_model_with_missing_branches_expected_values_ties_and_regression(
    database, n_classes, routing_probability, estimates_expected_values
):
    rng = np.random.default_rng(n_classes)
    x = np.column_stack([rng.normal(size=80).round(1), *rng.integers([3, 5], size=(80, 2)).T])
    data = append_rows_with_missing(make_table(x, np.zeros(80), [0, 3, 5]), 120)
    if n_classes:
        target = DiscreteVariable("y", list("abc")[:n_classes])
    else:
        target = ContinuousVariable("y")

    def make_leaf():
        return rng.permutation([1, 1, 2])[:n_classes] if n_classes else rng.normal(size=2)

    database.load_table(data)
    # The model treats an unknown category as a missing value.
    database.connection.execute("UPDATE t SET x2 = 'new' WHERE x2 IS NULL AND row_order < 140")
    children = [make_random_subtree(rng, 5, make_leaf, routing_probability) for _ in range(2)]
    root = SplitSpec(0, children, threshold=0.1, missing_branch=0)
    model = build_model(
        root, data.domain.attributes, target, estimates_expected_values=estimates_expected_values
    )
    sql = model.to_sql(database.dialect)
    assert ("SELECT" in sql) == (routing_probability < 1)
    predictions = database.evaluate_expression(sql)
    if n_classes:
        assert predictions == predict_labels(model, data)
    else:
        assert list(map(float, predictions)) == pytest.approx(model(data.X))


def test_near_tied_votes_select_the_first_class_within_tolerance(database):
    counts = [[1, 0, 0], [0, 1 + 2.4e-6, 0], [0, 0, 1 + 4.8e-6]]
    x = DiscreteVariable("x", list("pqr"))
    y = DiscreteVariable("y", list("abc"))
    model = build_model(SplitSpec(0, counts), [x], y)
    database.load_rows({"x": "TEXT"}, [[None]])
    assert database.evaluate_expression(model.to_sql()) == ["b"]
    assert model([[np.nan]]).tolist() == [1]


def predict_in_database(database, model, sql_type, column_values):
    """Return the default dialect's predictions; assert that the native dialect's are equal."""
    database.load_rows({"x": sql_type}, [[value] for value in column_values])
    predictions = database.evaluate_expression(model.to_sql())
    assert database.evaluate_expression(model.to_sql(database.dialect)) == predictions
    return predictions


@pytest.mark.parametrize(
    ("values", "sql_type", "column_values"),
    [
        (["1", "2", "None"], "INTEGER", [1, 2, 7]),
        (["1", "2", "3"], "DOUBLE PRECISION", [1.0, 2.0, 1.5]),
        (["True", "False"], "BOOLEAN", [True, False, None]),
        (["1", "0"], "BOOLEAN", [True, False, None]),
        (["Month to month", "b"], "TEXT", [" MONTH to month  ", "b ", "c"]),
        (["Łódź", "it's a \\"], "TEXT", ["Łódź", "it's a \\", ""]),
        (["ab", "AB", "c"], "TEXT", ["ab ", "AB", "Ab"]),
        (["Female", "M"], "TEXT", ["f ", "Male", "other"]),
        (["Yes", "No"], "TEXT", ["Y", "n", "maybe"]),
    ],
)
def test_categories_match_in_any_column_type(database, values, sql_type, column_values):
    counts = [[2, 0, 0], [0, 2, 0], [0, 0, 0]][: len(values)]
    counts[0][2] = counts[1][2] = 1.5  # Only a vote gives the third class.
    y = DiscreteVariable("y", ["first", "second", "vote"])
    model = build_model(SplitSpec(0, counts), [DiscreteVariable("x", values)], y)
    predictions = predict_in_database(database, model, sql_type, column_values)
    assert predictions == ["first", "second", "vote"]


@pytest.mark.parametrize("sql_type", ["REAL", "DOUBLE PRECISION", "NUMERIC(5, 2)"])
@pytest.mark.parametrize("threshold", [0.1, 0.7, -0.7])
def test_value_equal_to_the_threshold_takes_the_left_branch(database, sql_type, threshold):
    root = SplitSpec(0, [[1, 0], [0, 2]], threshold=threshold)
    model = build_model(root, [ContinuousVariable("x")], YES_NO)
    predictions = predict_in_database(
        database, model, sql_type, [threshold, threshold + 0.01, None]
    )
    assert predictions == ["no", "yes", "yes"]


@pytest.mark.parametrize(
    ("sql_type", "column_values"),
    [
        ("TIMESTAMP", ["2024-01-01 09:30:00", "2024-01-01 09:30:01"]),
        ("TIMESTAMPTZ", ["2024-01-01 09:30:00+00:00", "2024-01-01 09:30:01+00:00"]),
        ("DATE", ["2024-01-01", "2024-01-02"]),
        ("TEXT", ["2024-01-01 09:30:00", "2024-01-01 09:31"]),
        ("TEXT", ["2024-01-01T09:30:00", "2024-01-01T09:30:00.5"]),
        ("TEXT", ["2024-01-01T09:30:00Z", "2024-01-01T09:30:01Z"]),
        ("TEXT", ["2024-01-01T09:30:00.000Z", "2024-01-01T09:30:00.001Z"]),
    ],
)
def test_datetime_thresholds_keep_the_time_of_day(database, sql_type, column_values):
    threshold = TimeVariable("t").parse("2024-01-01 09:30:00")
    root = SplitSpec(0, [[1, 0], [0, 2]], threshold=threshold)
    model = build_model(root, [TimeVariable("x", have_date=1)], YES_NO)
    predictions = predict_in_database(database, model, sql_type, [*column_values, None])
    assert predictions == ["no", "yes", "yes"]


def test_a_missing_column_is_an_error(database):
    model = ID3Learner()(load_weather())
    database.load_rows({"outlook": "TEXT", "humidity": "TEXT"}, [["sunny", "high"]])
    errors = sqlite3.OperationalError, duckdb.BinderException, psycopg.errors.UndefinedColumn
    with pytest.raises(errors, match=r"windy|overflow"):
        database.evaluate_expression(model.to_sql())
    with pytest.raises(errors, match="windy"):
        database.evaluate_expression(model.to_sql(database.dialect))


def test_special_characters_in_names_are_escaped(database):
    data = EDGE_CASE_TABLES["awkward_names"]()
    model = ID3Learner()(data)
    test_data = append_rows_with_missing(data, 20)
    database.load_table(test_data)
    predictions = database.evaluate_expression(model.to_sql(database.dialect))
    assert predictions == predict_labels(model, test_data)


def build_chain_model(depth, missing_branch=-1):
    node = [1, 0, 0]
    for level in reversed(range(depth)):
        node = SplitSpec(
            0, [np.eye(3)[level % 3], node], threshold=level + 0.5, missing_branch=missing_branch
        )
    return build_model(node, [ContinuousVariable("x0")], DiscreteVariable("y", list("abc")))


def build_balanced_model(depth):
    def build_subtree(start, stop):
        if stop - start == 1:
            return np.eye(2)[start % 2]
        middle = (start + stop) // 2
        children = [build_subtree(start, middle), build_subtree(middle, stop)]
        return SplitSpec(0, children, threshold=middle - 0.5)

    return build_model(build_subtree(0, 2**depth), [ContinuousVariable("x0")], YES_NO)


def test_sql_equals_model_for_deep_and_wide_trees(database):
    data = append_rows_with_missing(make_table(np.arange(1200.0)[::7, None], np.zeros(172), [0]), 9)
    database.load_table(data)
    for model in (
        build_chain_model(200),
        build_chain_model(1200, missing_branch=1),
        build_balanced_model(10),
    ):
        assert database.evaluate_expression(model.to_sql()) == predict_labels(model, data)


def test_sql_length_is_linear_and_oversized_trees_are_rejected():
    assert len(build_balanced_model(10).to_sql()) < 16 * 2 * len(build_balanced_model(6).to_sql())
    for model in (build_chain_model(201), build_balanced_model(15)):
        with pytest.raises(DataError, match="Prune it"):
            model.to_sql()


def test_supported_dialects_parse_and_unknown_dialects_are_rejected():
    model = ID3Learner("c45")(Table("heart_disease"))
    for dialect in ("spark", "mysql", "bigquery", "snowflake", "tsql"):
        parsed = sqlglot.parse_one(f"SELECT {model.to_sql(dialect)} FROM t", dialect)
        referenced_columns = {column.name for column in parsed.find_all(sqlglot.exp.Column)}
        assert {variable.name for variable in model.get_used_features()} <= referenced_columns
    with pytest.raises(DataError, match=r"no SQL dialect 'excel'.*postgres"):
        model.to_sql("excel")


@pytest.mark.parametrize("name", ["At risk", "a */ 1; /* it's \\ ${b} -- \n\0 /*/"])
def test_segment_name_is_a_comment_that_changes_no_prediction(name):
    root = SplitSpec(0, [[3, 1], [1, 3]])
    model = build_model(root, [DiscreteVariable("x", ["a", "b"])], YES_NO)
    model.segment_names[2] = name
    sql = model.to_sql()
    assert f"/* Segment: {name[0]}" in sql
    query = f"SELECT {sql} FROM (SELECT 'a' AS x UNION ALL SELECT 'b') AS t ORDER BY x"
    for connect in (duckdb.connect, sqlite3.connect):
        with closing(connect(":memory:")) as connection:
            assert connection.execute(query).fetchall() == [("no",), ("yes",)]
