"""Prediction on data whose spelling or column types differ from the training data."""

import pickle

import numpy as np
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table
from Orange.data.table import DomainTransformationError
from Orange.evaluation import CA, testing
from Orange.preprocess import Normalize
from Orange.projection import PCA
from Orange.widgets.evaluate.owpredictions import OWPredictions

from orangecontrib.infogain import ID3Learner, rank
from orangecontrib.infogain.data.targets import assign_target
from orangecontrib.infogain.models.matching import NewDataWarning
from tests.support import TEST_FILES_DIRECTORY, WEKA_DIRECTORY, drop_columns, load_weather

pytestmark = pytest.mark.filterwarnings(
    "error::orangecontrib.infogain.models.matching.NewDataWarning"
)
TELCO_PATH = WEKA_DIRECTORY.parent / "tables" / "business" / "telco.csv"


def load_table_with_target(path):
    data = Table(str(path))
    return assign_target(data, data.domain.attributes[-1])


def make_typed_table(target=None, **columns):
    """Build a table from `name=(variable_class, values)` keyword arguments."""
    variables = {}
    for name, (variable_class, values) in columns.items():
        if variable_class is DiscreteVariable:
            variables[name] = variable_class(name, sorted(set(values)))
        else:
            variables[name] = variable_class(name)
    metas = [v for v in variables.values() if v.is_string]
    features = [v for v in variables.values() if v.name != target and not v.is_string]
    domain = Domain(features, variables.get(target), metas)
    column_values = [columns[v.name][1] for v in (*domain.variables, *domain.metas)]
    return Table.from_list(domain, list(zip(*column_values, strict=True)))


def reformat_category_labels(data):
    """Swap the case of each category label, append a space, and reverse each value list."""
    variables = [
        DiscreteVariable(v.name, [f"{value.swapcase()} " for value in v.values[::-1]])
        for v in data.domain.variables
    ]
    max_codes = np.array([len(v.values) - 1 for v in variables])
    codes = max_codes - np.column_stack([data.X, data.Y])
    return Table.from_numpy(Domain(variables[:-1], variables[-1]), codes)


def test_numeric_column_loaded_as_categorical_is_converted():
    train = load_table_with_target(TEST_FILES_DIRECTORY / "cases" / "types-train.csv")
    test = load_table_with_target(TEST_FILES_DIRECTORY / "cases" / "types-test.csv")
    assert test.domain["children"].is_discrete
    labels = [test.domain.class_var.str_val(code) for code in ID3Learner()(train)(test)]
    assert labels == ["no", "yes", "yes", "no"]


def test_warning_names_unknown_classes():
    model = ID3Learner()(load_table_with_target(TEST_FILES_DIRECTORY / "cases" / "dot-train.csv"))
    test = load_table_with_target(TEST_FILES_DIRECTORY / "cases" / "dot-test.csv")
    message_pattern = r"“income”.*“low\.” \(3 rows\) and “high\.” \(3 rows\)"
    with pytest.warns(NewDataWarning, match=message_pattern) as caught:
        model(test)
    match_result = model.match_table(test)
    assert match_result.notices == [str(warning.message) for warning in caught]
    assert np.isnan(match_result.y_true).all()


@pytest.mark.slow
@pytest.mark.skipif(not TELCO_PATH.exists(), reason="../shared/tables is not here")
def test_value_matching_ignores_case_and_counts_unknown_values(tmp_path):
    def load_with_renamed_value(label):
        (tmp_path / "new.csv").write_text(TELCO_PATH.read_text().replace("Month-to-month", label))
        return load_table_with_target(tmp_path / "new.csv")

    data = load_table_with_target(TELCO_PATH)
    model = ID3Learner(prune=True)(data)
    assert model(load_with_renamed_value("month-to-MONTH")).tolist() == model(data).tolist()
    n_rows = TELCO_PATH.read_text().count("Month-to-month")
    with pytest.warns(NewDataWarning, match=rf"“Contract”.*“Monthly” \({n_rows:,} rows\)"):
        model(load_with_renamed_value("Monthly"))


def test_case_and_whitespace_are_ignored_in_orange_evaluation_and_predictions(qtbot):
    data = load_weather()
    test = reformat_category_labels(load_weather())
    model = ID3Learner()(data)
    assert model(test).tolist() == test.Y.tolist()
    assert model.match_table(test).y_true.tolist() == data.Y.tolist()
    results = testing.TestOnTestData()(data, test, [ID3Learner()], suppresses_exceptions=False)
    assert CA(results) == [1]
    widget = OWPredictions()
    qtbot.addWidget(widget)
    widget.insert_predictor(0, model)
    widget.set_data(test)
    widget.handleNewSignals()
    assert CA(widget.predictors[0].results) == [1]


@pytest.mark.parametrize("name", ["x", " X"])
@pytest.mark.parametrize("test_type", [DiscreteVariable, ContinuousVariable, StringVariable])
@pytest.mark.parametrize("train_type", [DiscreteVariable, ContinuousVariable])
def test_feature_is_converted_between_any_variable_types(train_type, test_type, name):
    y = DiscreteVariable, list("abc") * 2
    model = ID3Learner()(make_typed_table("y", x=(train_type, ["1", "2", "10"] * 2), y=y))
    test = make_typed_table(**{name: (test_type, ["10", "1.0", "2"])})
    assert model(test).tolist() == pickle.loads(pickle.dumps(model))(test).tolist() == [2, 0, 1]


@pytest.mark.parametrize("test_type", [DiscreteVariable, ContinuousVariable])
@pytest.mark.parametrize("train_type", [DiscreteVariable, ContinuousVariable])
def test_predictions_are_encoded_for_the_test_target_type(train_type, test_type):
    x = DiscreteVariable, list("abc") * 2
    model = ID3Learner()(make_typed_table("y", x=x, y=(train_type, ["1", "2", "10"] * 2)))
    test = make_typed_table("y", x=x, y=(test_type, ["1", "2", "10"] * 2))
    expected = [1, 2, 10] * 2 if train_type is ContinuousVariable else test.Y.tolist()
    assert model(test).tolist() == model(test, model.ValueProbs)[0].tolist() == expected
    actual = model.match_table(test).y_true
    assert [model.target.str_val(code) for code in actual[:3]] == ["1", "2", "10"]
    with pytest.warns(NewDataWarning, match=r"“7” \(2 rows\)"):
        model(make_typed_table("y", x=x, y=(test_type, ["1", "2", "7"] * 2)))


def test_ambiguous_value_is_treated_as_unknown():
    y = DiscreteVariable, list("abc") * 2
    data = make_typed_table("y", x=(DiscreteVariable, ["ab", "AB", "c"] * 2), y=y)
    model = ID3Learner(repair=False)(data)
    assert model(make_typed_table(x=(DiscreteVariable, ["AB ", "ab", "C"]))).tolist() == [1, 0, 2]
    with pytest.warns(NewDataWarning, match=r"“Ab” \(1 row\)"):
        model(make_typed_table(x=(DiscreteVariable, ["Ab", "c"])))


def test_source_columns_of_discretized_features_are_matched():
    x = ContinuousVariable, [1, 2, 8, 9] * 9
    y = DiscreteVariable, list("aabb") * 9
    train = make_typed_table("y", x=x, y=y)
    model = ID3Learner()(rank(train).build_discretized_table(np.array([0])))
    assert model(make_typed_table(X=(StringVariable, ["9", " 1"]))).tolist() == [1, 0]
    assert model(make_typed_table(x=(DiscreteVariable, ["> 5", "≤ 5"]))).tolist() == [1, 0]
    with pytest.warns(NewDataWarning, match=r"“lots” \(1 row\)"):
        model(make_typed_table(x=(DiscreteVariable, ["9", "lots"])))


def test_only_absent_columns_used_by_the_tree_are_reported():
    model = ID3Learner()(load_weather())
    assert model.match_table(drop_columns(load_weather(), "temperature")).notices == []
    with pytest.warns(NewDataWarning, match="lacks “windy”.* 14 rows"):
        model(drop_columns(load_weather(), "windy"))


def test_rescaled_columns_are_not_matched_to_the_originals():
    iris = Table("iris")
    with pytest.raises(DomainTransformationError, match="do not rescale"):
        ID3Learner()(iris)(Normalize()(iris))
    for transformed in (Normalize()(iris), PCA()(iris)(iris)):
        loaded = pickle.loads(pickle.dumps(ID3Learner()(transformed)))
        assert loaded(iris).tolist() == loaded(transformed).tolist() == iris.Y.tolist()
