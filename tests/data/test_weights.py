"""Weights are relative and do not increase the sample size, unless `weights="counts"`."""

import numpy as np
import pytest
from Orange.data import ContinuousVariable, Domain, Table
from sklearn.metrics import mutual_info_score

from orangecontrib.infogain import DataError, ID3Learner, KeepFeatures, chance_test, rank
from tests.data.test_duplicate_rows import count_false_positives
from tests.support import load_case, make_noise_table, make_random_table, make_table, set_weights

WEIGHT_GENERATORS = {
    "survey": lambda rng, data: rng.uniform(1_000, 50_000, len(data)),
    "lognormal": lambda rng, data: rng.lognormal(0, 1, len(data)),
    "very uneven": lambda rng, data: rng.lognormal(5, 2, len(data)),
    "by class": lambda rng, data: np.where(data.Y == 1, 50, 1),
    "by a feature": lambda rng, data: np.where(data.X[:, 0] > 2, 100, 1),
}


def make_weighted_noise_table(distribution, seed):
    data = make_noise_table(seed, 400, 20)
    return set_weights(data, WEIGHT_GENERATORS[distribution](np.random.default_rng(seed), data))


@pytest.mark.slow
@pytest.mark.parametrize("distribution", WEIGHT_GENERATORS)
def test_weighted_noise_gives_few_false_positives(distribution):
    tables = [make_weighted_noise_table(distribution, seed) for seed in range(20)]
    false_positives = count_false_positives(tables)
    assert max(false_positives.values()) <= 3, false_positives


def test_true_dependence_is_detected_and_its_gain_is_weighted():
    rng = np.random.default_rng(1)
    x = rng.integers(3, size=(600, 4))
    weights = rng.uniform(1_000, 50_000, 600)
    y = (rng.random(600) < 0.25 + 0.2 * x[:, 0]).astype(int)
    data = make_table(x, y, [3] * 4, weights=weights)
    table = np.bincount(2 * x[:, 0] + y, weights).reshape(3, 2)
    expected = mutual_info_score(None, None, contingency=table.round().astype(int)) / np.log(2)
    assert rank(data).scores[0] == pytest.approx(expected, abs=1e-6)
    assert chance_test(data).significant.tolist() == [True, False, False, False]
    assert [v.name for v in ID3Learner(prune=True)(data).get_used_features()] == ["x0"]


@pytest.mark.parametrize("numeric", ["mdl", "knn"])
def test_results_are_invariant_to_weight_scale(numeric):
    data = make_random_table(3, with_weights=True, n_rows=100)
    scaled_data = set_weights(data, data.W * 1e4)
    uniform_data = set_weights(data, np.full(100, 1e4))
    unweighted_data = Table.from_numpy(data.domain, data.X, data.Y)
    for original, scaled in ((data, scaled_data), (unweighted_data, uniform_data)):
        scaled_scores = rank(scaled, numeric=numeric).scores
        assert rank(original, numeric=numeric).scores == pytest.approx(scaled_scores)
        assert ID3Learner("c45")(original).to_text() == ID3Learner("c45")(scaled).to_text()


def test_weights_do_not_inflate_knn_scores():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=4000)
    data = make_table(rng.normal(size=(4000, 2)) + np.outer(y, [0, 2]), y, [0, 0])
    scores = rank(set_weights(data, rng.uniform(1, 50, 4000)), numeric="knn").scores
    assert scores == pytest.approx(rank(data, numeric="knn").scores, abs=0.03)


@pytest.mark.parametrize("preprocessors", [None, [KeepFeatures("best", 2, weights="counts")]])
def test_cross_validation_of_count_weights_equals_repeated_rows(preprocessors):
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=(40, 3))
    y = rng.integers(2, size=40)
    for data in (
        load_case("weighted-counts"),
        make_table(x, y, [3] * 3, 2, rng.integers(1, 30, 40)),
    ):
        expanded = data[np.repeat(np.arange(len(data)), data.W.astype(int))]
        expanded = Table.from_numpy(data.domain, expanded.X, expanded.Y)
        learner = ID3Learner(weights="counts", copies="separate", preprocessors=preprocessors)
        actual = learner.cross_validate(data)
        expected = learner.cross_validate(expanded)
        assert actual.confusion.tolist() == expected.confusion.tolist()
        assert actual.auc == pytest.approx(expected.auc)
    assert ID3Learner(weights="counts").cross_validate(load_case("weighted-counts")).accuracy == 1


def test_weight_column_equals_table_weights():
    data = make_random_table(1, with_weights=True, n_rows=80)
    domain = Domain([*data.domain.attributes, ContinuousVariable("w")], data.domain.class_var)
    with_column = Table.from_numpy(domain, np.c_[data.X, data.W], data.Y)
    assert rank(with_column, weight_column="w").scores.tolist() == rank(data).scores.tolist()
    model = ID3Learner(weight_column="w")(with_column)
    assert model.to_text() == ID3Learner()(data).to_text()
    assert model(with_column).tolist() == model(data).tolist()
    assert not with_column.has_weights()
    with pytest.raises(DataError, match="“y” cannot be the weights"):
        rank(with_column, weight_column="y")
