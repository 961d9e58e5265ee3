"""Regression trees, compared with scikit-learn and a textbook example."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from Orange.data import Table
from Orange.evaluation import R2, CrossValidation
from Orange.preprocess import Impute, impute
from sklearn.metrics import mean_absolute_error, mean_squared_error, r2_score
from sklearn.tree import DecisionTreeRegressor

from orangecontrib.infogain import DataError, ID3Learner
from orangecontrib.infogain.data.tables import build_table
from orangecontrib.infogain.explain.node import explain_node
from orangecontrib.infogain.explain.plain_text import render_plain_text
from tests.explain.test_explanations import assert_equations_are_correct
from tests.support import (
    EXAMPLES_DIRECTORY,
    load_weather,
    make_noise_table,
    make_random_table,
    make_table,
    set_numeric_target,
)

REGRESSION_PRESETS = ["compact", "id3", "cart"]


def make_skewed_table(seed, n_rows=300):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, 4)).astype(np.float32).astype(float)
    y = np.exp(x[:, 0] + x[:, 1] * x[:, 2]) + rng.normal(size=n_rows)
    weights = rng.integers(1, 4, n_rows).astype(float)
    return set_numeric_target(make_table(x, np.zeros(n_rows), [0] * 4, weights=weights), y)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("limits", [{"max_depth": 4}, {"max_leaves": 9}])
def test_cart_equals_scikit_learn_regressor(seed, limits):
    data = make_skewed_table(seed)
    reference = DecisionTreeRegressor(
        max_depth=limits.get("max_depth"), max_leaf_nodes=limits.get("max_leaves")
    )
    reference.fit(data.X, data.Y, data.W)
    model = ID3Learner("cart", weights="counts", **limits)(data)
    assert model(data) == pytest.approx(reference.predict(data.X))


def test_hours_played_is_a_regression_target_explained_by_variance_reduction():
    hours = np.array([25, 30, 46, 45, 52, 23, 43, 35, 38, 46, 48, 52, 44, 30.0])
    data = set_numeric_target(load_weather(), hours)
    fit_result = ID3Learner().fit_tree(data)
    groups = [hours[data.X[:, 0] == code] for code in range(3)]
    reduction = hours.var() - sum(len(group) * group.var() for group in groups) / 14
    text = render_plain_text(explain_node(fit_result, fit_result.build_model(""), 0))
    assert "splits on “outlook”" in text
    assert f"= {reduction:.3f}" in text
    assert fit_result.build_model("")(data) == pytest.approx(hours)
    assert len(ID3Learner(whole_target="classes")(data).target.values) == 11


@pytest.mark.usefixtures("kernel_mode")
@pytest.mark.parametrize("preset", REGRESSION_PRESETS)
def test_predictions_are_invariant_to_sparsity_and_target_scale(preset):
    data = make_random_table(2, n_rows=70)
    y = data.Y + np.random.default_rng(0).normal(size=70) / 3
    data = set_numeric_target(data, y)
    learner = ID3Learner(preset, max_depth=2)
    expected = learner(data)(data)
    assert len(np.unique(expected)) > 1
    sparse_data = Table.from_numpy(data.domain, sp.csr_matrix(data.X), y)
    assert learner(sparse_data)(data) == pytest.approx(expected)
    for factor in (1e-200, 1e200):
        scaled_model = learner(set_numeric_target(data, y * factor))
        assert scaled_model(data) / factor == pytest.approx(expected)


@pytest.mark.parametrize("preset", ["id3", "cart"])
@pytest.mark.parametrize("prune", [False, True])
def test_explanation_equations_are_correct(preset, prune):
    data = make_random_table(5, n_rows=90)
    data = set_numeric_target(data, 1000 * data.Y + np.random.default_rng(0).normal(0, 500, 90))
    fit_result = ID3Learner(preset, prune, max_depth=2).fit_tree(data)
    for node in range(min(len(fit_result.tree), 8)):
        for column in range(len(data.domain.attributes)):
            explanation = explain_node(fit_result, fit_result.build_model(""), node, column)
            assert_equations_are_correct(explanation)


@pytest.mark.slow
def test_pre_pruning_gives_one_leaf_on_skewed_noise():
    leaf_counts = []
    for seed in range(20):
        y = np.random.default_rng(seed).lognormal(0, 2, 200)
        data = set_numeric_target(make_noise_table(seed, 200, 20), y)
        leaf_counts.append(ID3Learner("cart", prune=True)(data).leaf_count())
    assert leaf_counts.count(1) >= 18


def test_metrics_equal_scikit_learn():
    result = ID3Learner("compact").cross_validate(make_skewed_table(0))
    arguments = {
        "y_true": result.actual,
        "y_pred": result.predicted,
        "sample_weight": result.weights,
    }
    assert result.r2 == pytest.approx(r2_score(**arguments))
    assert result.mae == pytest.approx(mean_absolute_error(**arguments))
    assert result.rmse**2 == pytest.approx(mean_squared_error(**arguments))
    assert sorted(result.row_indices) == list(range(300))
    assert result.is_fair


@pytest.mark.slow
@pytest.mark.parametrize("preset", REGRESSION_PRESETS)
def test_learner_works_in_orange_cross_validation_and_imputation(preset):
    housing = Table("housing")
    learner = ID3Learner(preset)
    assert R2(CrossValidation(k=3)(housing, [learner]))[0] > 0.6
    model = learner(housing)
    assert pickle.loads(pickle.dumps(model))(housing).tolist() == model(housing).tolist()
    # Values are missing in a categorical column and in an integer column of 0 to 3.
    heart = Table("heart_disease")
    assert not np.isnan(Impute(impute.Model(learner))(heart).X).any()


@pytest.mark.parametrize(
    ("options", "n_columns"),
    [
        ({"preset": "auto"}, 9),
        ({"preset": "c45"}, 5),
        ({"cut_off": ("yes", 0.3)}, 2),
        ({"weight_column": "age"}, 8),
    ],
)
def test_impute_supports_only_the_variables_that_can_be_fitted(options, n_columns):
    data = Table(str(EXAMPLES_DIRECTORY / "members.arff"))
    method = impute.Model(ID3Learner(**options))
    supported = list(filter(method.supports_variable, data.domain.variables))
    assert len([method(data, variable) for variable in supported]) == n_columns


def test_integer_classes_keep_a_numeric_domain_and_have_probabilities():
    iris = Table("iris")
    data = set_numeric_target(iris, iris.Y + 1)
    model = pickle.loads(pickle.dumps(ID3Learner()(data)))
    assert model.domain.class_var == data.domain.class_var
    assert model.target.values == ("1", "2", "3")
    predictions, probabilities = model(data, model.ValueProbs)
    assert predictions.tolist() == data.Y.tolist() == (probabilities.argmax(axis=1) + 1).tolist()
    assert model(data.X[:2]).tolist() == [1, 1]
    assert model.segments(of=3)[0].rate == 1


def test_c45_regression_and_infinite_targets_are_rejected():
    housing = Table("housing")
    assert ID3Learner("c45").incompatibility_reason(housing.domain) == "C4.5 predicts only classes."
    with pytest.raises(DataError, match="Choose another method"):
        ID3Learner("c45")(housing)
    y = np.r_[np.inf, housing.Y[1:]]
    with pytest.raises(DataError, match="infinite number"):
        ID3Learner()(build_table(housing, housing.domain, housing.X, y, housing.metas))
