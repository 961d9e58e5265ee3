"""Feature ranking on the churn table and on noise, and compared with scikit-learn."""

import math

import numpy as np
import pytest
from Orange.classification import NaiveBayesLearner
from Orange.data import ContinuousVariable, Domain, Table
from Orange.evaluation import CA, CrossValidation
from Orange.preprocess import SelectBestFeatures
from sklearn.feature_selection import mutual_info_classif
from sklearn.metrics import mutual_info_score

from orangecontrib.infogain import (
    DataError,
    ID3Learner,
    InfoGainScorer,
    KeepFeatures,
    chance_test,
    cross_validate_ranking,
    rank,
    select_subset,
)
from orangecontrib.infogain.core.binning import counts
from orangecontrib.infogain.core.ranking.subset_selection import select_feature_subset
from orangecontrib.infogain.data.import_checks import find_import_issues
from orangecontrib.infogain.data.repairs import repair_table
from orangecontrib.infogain.ranking.column_diagnostics import (
    ColumnDiagnostics,
    describe_unscored_columns,
)
from tests.edge_case_tables import EDGE_CASE_TABLES
from tests.support import load_churn, load_weather, make_noise_table, make_table


def get_flagged_names(data, flags):
    return {v.name for v, flag in zip(data.domain.attributes, flags, strict=True) if flag}


def test_significant_churn_features_are_the_informative_ones():
    data = repair_table(load_churn())
    expected = {"contract", "tenure", "support_calls", "contract_copy", "tenure_days", "signup_iso"}
    expected.add("total")  # It is the tenure times the fee.
    result = chance_test(data)
    assert get_flagged_names(data, result.significant) == expected
    assert result.p_values.tolist() == chance_test(data).p_values.tolist()
    null_score = result.shuffled_scores[data.domain.index("city")]
    assert null_score == pytest.approx(89 / (2 * 2000 * math.log(2)), rel=0.15)
    separate_result = chance_test(data, missing="separate")
    assert get_flagged_names(data, separate_result.significant) == expected | {
        "income",
        "cancel_reason",
    }


def test_churn_column_diagnostics_name_each_issue():
    ranking = rank(load_churn())
    import_issues = find_import_issues(ranking.prepared.data)
    diagnostics = ColumnDiagnostics(ranking, import_issues)
    summaries = {
        name: [note.summary for note in diagnostics.build_column_notes(index)]
        for index, name in enumerate(ranking.names)
    }
    assert summaries["contract"] == summaries["tenure"] == summaries["city"] == []
    assert summaries["contract_copy"] == ["repeats contract"]
    assert summaries["tenure_days"] == summaries["signup_iso"] == ["repeats tenure"]
    assert summaries["income"] == ["blanks tell 0.029 bits", "no clear cut"]
    assert summaries["cancel_reason"][0] == "gives the answer away"
    assert summaries["survey"] == ["mostly blank (99.8%)"]
    assert summaries["gender"] == []
    assert summaries["const"] == ["constant"]
    for index, name in enumerate(ranking.names):
        assert all(f"“{name}”" in note.message for note in diagnostics.build_column_notes(index))
    unscored_columns = describe_unscored_columns(ranking, import_issues)
    assert {variable.name: note.summary for variable, note in unscored_columns} == {
        "customer_id": "not scored: identifier",
        "agent": "not scored: text",
    }


def test_near_duplicate_columns_are_reported():
    rng = np.random.default_rng(0)
    original = rng.integers(4, size=2000)
    near_duplicate = np.where(rng.random(2000) < 0.01, 0, original)
    correlated = np.where(rng.random(2000) < 0.5, 0, original)
    y = original + rng.random(2000) * 5 > 4
    data = make_table(np.c_[original, near_duplicate, correlated], y, [4] * 3)
    diagnostics = ColumnDiagnostics(rank(data), [])
    summaries = [
        [note.summary for note in diagnostics.build_column_notes(index)] for index in range(3)
    ]
    assert summaries == [[], ["nearly repeats x0"], []]


@pytest.mark.parametrize("numeric", ["mdl", "best_split"])
@pytest.mark.slow
def test_noise_features_are_not_significant(numeric):
    results = [chance_test(make_noise_table(seed), numeric=numeric) for seed in range(10)]
    assert sum(result.significant.any() for result in results) <= 1


@pytest.mark.parametrize("numeric", ["mdl", "equal_frequency", "knn"])
def test_informative_feature_among_noise_is_significant(numeric):
    data = make_noise_table(0, 200, 20)
    x = np.array(data.X)
    x[:, 0] += 2 * data.Y
    data = Table.from_numpy(data.domain, x, data.Y)
    assert np.flatnonzero(chance_test(data, numeric=numeric).significant).tolist() == [0]


@pytest.mark.parametrize("is_related", [True, False])
def test_rare_classes_neither_hide_nor_fake_a_relation(is_related):
    """As in a survey, the feature and the target both have many answers that were given once."""
    significant_count = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.integers(5, size=(600, 2))
        y = np.where(is_related & (x[:, 0] == 0) & (rng.random(600) < 0.7), 0, x[:, 1])
        x[:, 1] = rng.integers(5, size=600)
        x[rng.permutation(600)[:80], 0] = 5 + np.arange(80)
        y[rng.permutation(600)[:30]] = 5 + np.arange(30)
        data = make_table(x, y, [85, 5], n_classes=35)
        significant_count += chance_test(data).significant[0]
    assert significant_count == 10 if is_related else significant_count <= 1


def test_significance_test_treats_count_weights_as_repeated_rows():
    x = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 2)
    y = [0] * 4 + [1] * 4
    weights = np.array([300.0, 300, 100, 100, 100, 100, 300, 300])
    for scale in (1, 1e9):
        data = make_table(x, y, [2, 2], weights=weights * scale)
        assert chance_test(data, weights="counts").significant.tolist() == [True, False]
        assert not chance_test(data).significant.any()


def test_selection_inside_the_folds_is_unbiased():
    in_fold_accuracies = []
    leaked_accuracies = []
    for seed in range(4):
        data = make_noise_table(seed)
        selector = KeepFeatures("best", 10)
        cross_validation = CrossValidation(k=5)
        in_fold_accuracies.append(
            CA(cross_validation(data, [NaiveBayesLearner()], preprocessor=selector))[0]
        )
        leaked_accuracies.append(CA(cross_validation(selector(data), [NaiveBayesLearner()]))[0])
    assert np.mean(in_fold_accuracies) == pytest.approx(0.5, abs=0.09)
    assert np.mean(leaked_accuracies) > 0.75


def test_tree_is_one_leaf_when_no_feature_is_selected():
    data = make_noise_table(0, 60, 20)
    model = ID3Learner(preprocessors=KeepFeatures("chance"))(data)
    assert model.leaf_count() == 1
    assert model(data, model.Probs) == pytest.approx(0.5)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_knn_scores_are_close_to_scikit_learn(n_classes):
    rng = np.random.default_rng(n_classes)
    y = rng.integers(n_classes, size=2000)
    x = rng.normal(size=(2000, 5)) + np.outer(y, [0, 0.3, 1, 3, 50])
    expected = mutual_info_classif(x, y, random_state=0) / math.log(2)
    ranking = rank(make_table(np.c_[x, np.full(2000, 7.0)], y, [0] * 6, n_classes), numeric="knn")
    assert ranking.scores[:5] == pytest.approx(expected, abs=0.003)
    assert ranking.scores.max() <= ranking.target_entropy
    assert ranking.scores[5] == 0


def test_knn_score_of_few_distinct_values_equals_the_categorical_gain():
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=(3000, 1))
    y = x[:, 0] + rng.random(3000) * 4 > 3
    exact = rank(make_table(x, y, [4])).scores
    assert rank(make_table(x, y, [0]), numeric="knn").scores == pytest.approx(exact, abs=0.005)


@pytest.mark.parametrize("method", ["mrmr", "jmi"])
def test_greedy_subsets_match_their_definitions(method):
    rng = np.random.default_rng(1)
    x = rng.integers(3, size=(400, 8))
    x[:, 5] = np.where(rng.random(400) < 0.9, x[:, 0], 1)
    y = (x[:, 0] + x[:, 1] * x[:, 2] + rng.integers(2, size=400)) > 2
    selected = [max(range(8), key=lambda index: mutual_info_score(x[:, index], y))]

    def compute_merit(index):
        if method == "jmi":
            return sum(mutual_info_score(3 * x[:, index] + x[:, other], y) for other in selected)
        redundancy = np.mean([mutual_info_score(x[:, index], x[:, other]) for other in selected])
        return mutual_info_score(x[:, index], y) - redundancy

    while len(selected) < 5:
        candidates = [index for index in range(8) if index not in selected]
        selected.append(max(candidates, key=compute_merit))
    assert select_subset(make_table(x, y, [3] * 8), method, k=5) == selected


@pytest.mark.parametrize("method", ["cfs", "mrmr", "jmi"])
def test_subset_reports_the_feature_that_made_a_column_redundant(method):
    ranking = rank(load_churn(), excluded_columns=["total"])
    subset = select_feature_subset(ranking.feature_scores, method, 3)
    selected_names = {ranking.names[index] for index in subset.column_indices}
    assert selected_names == {
        "contract",
        "signup_iso",
        "city" if method == "jmi" else "support_calls",
    }
    assert ranking.names[subset.redundant_with[ranking.names.index("contract_copy")]] == "contract"
    assert ranking.names[subset.redundant_with[ranking.names.index("tenure_days")]] == "signup_iso"


def test_scores_avoid_known_errors_of_orange_scorers():
    assert rank(Table("iris")).scores.round(3).tolist() == [0.698, 0.376, 1.418, 1.378]
    row_indices = np.arange(1000)
    y = row_indices % 2
    mostly_missing = np.where(row_indices < 2, y, np.nan)
    mostly_correct = np.where(row_indices < 100, 1 - y, y)
    scores = rank(make_table(np.c_[mostly_missing, mostly_correct], y, [2, 2])).scores
    assert scores == pytest.approx([0, 0.531], abs=0.003)
    assert rank(
        make_table(row_indices[:, None], row_indices // 125 % 2, [0])
    ).scores == pytest.approx([1])
    assert rank(make_table(row_indices[:, None], row_indices >= 950, [0])).scores.round(3) == [
        0.286
    ]
    iris = Table("iris")
    low_weight_iris = Table.from_numpy(iris.domain, iris.X, iris.Y, W=np.full(150, 0.01))
    assert rank(low_weight_iris).scores.tolist() == rank(iris).scores.tolist()


def test_equal_frequency_and_equal_width_cut_points():
    data = make_table(np.r_[np.zeros(70), np.arange(1, 31)][:, None], np.arange(100) % 2, [0])
    assert rank(data, numeric="equal_frequency", bins=4).cut_points == [[0.5, 10.5, 20.5]]
    assert rank(data, numeric="equal_width", bins=3).cut_points == [[10, 20]]


def test_identifiers_are_never_selected():
    data = EDGE_CASE_TABLES["id_nominal"]()
    assert rank(data).order[-1] == rank(data, skip_identifiers=False).order[0] == 4
    for keep in ("best", "threshold", "cfs", "mrmr", "jmi"):
        assert "Day" not in KeepFeatures(keep)(data).domain
    assert SelectBestFeatures(InfoGainScorer(), k=1)(data).domain.attributes[0].name == "Outlook"


def test_numeric_target_is_treated_as_classes_or_discretized():
    data = load_weather()
    domain = Domain(data.domain.attributes, ContinuousVariable("play"))
    signs = Table.from_numpy(domain, data.X, 2 * data.Y - 1)
    assert rank(signs).scores.tolist() == rank(data).scores.tolist()
    model = ID3Learner()(signs)
    assert model.target.values == ("-1", "1")
    assert model(signs).tolist() == signs.Y.tolist()
    housing = rank(Table("housing"))
    assert "cut into 8 ranges" in housing.prepared.info_messages[0]
    assert housing.names[housing.order[0]] == "LSTAT"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "relief"}, "measure must be one of 'info_gain'"),
        ({"bins": 1}, "bins must be"),
        ({"numeric": "knn", "measure": "gain_ratio"}, "only information gain"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        rank(load_weather(), **options)


def test_negative_weights_and_exceeding_max_counts_are_rejected(monkeypatch):
    data = load_weather()
    with pytest.raises(ValueError, match="weights are negative"):
        rank(Table.from_numpy(data.domain, data.X, data.Y, W=np.arange(14.0) - 1))
    monkeypatch.setattr(counts, "MAX_COUNTS", 500)
    for function in (rank, ID3Learner()):
        with pytest.raises(ValueError, match=r"past the limit of 500.*“code”"):
            function(EDGE_CASE_TABLES["values_300"]())


def test_columns_with_the_same_zeros_are_not_duplicates():
    rng = np.random.default_rng(0)
    x = rng.choice([-1.0, 1.0], (500, 2)) * (rng.random((500, 1)) < 0.6)
    x = np.c_[x, -3 * x[:, 0]]
    dense_data = make_table(x, x[:, 0] > 0, [0] * 3)
    for data in (dense_data, dense_data.to_sparse()):
        duplicates = ColumnDiagnostics(rank(data), []).duplicate_columns
        assert duplicates.original_indices.tolist() == [-1, -1, 0]


@pytest.mark.parametrize("keep", ["best", "mrmr", "jmi"])
def test_all_missing_and_constant_columns_are_never_selected(keep):
    y = np.arange(40) % 2
    x = np.c_[np.full(40, np.nan), np.ones(40), y, np.sin(np.arange(40) // 2)]
    features = KeepFeatures(keep, 3)(make_table(x, y, [0, 0, 2, 0])).domain.attributes
    assert [variable.name for variable in features] == ["x2", "x3"]


def test_scorer_rejects_a_meta_and_folds_accepts_a_numpy_integer():
    with pytest.raises(DataError, match="“name” is not a feature"):
        InfoGainScorer()(Table("zoo"), "name")
    assert cross_validate_ranking(load_weather(), folds=np.int64(5)).n_folds == 5


def test_names_accepts_a_single_string():
    selected = KeepFeatures("by_hand", names="petal length")(Table("iris"))
    assert [variable.name for variable in selected.domain.attributes] == ["petal length"]
