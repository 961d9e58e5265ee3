"""The Classify pane text, compared with Weka 3.9.7's stored output and an installed Weka 3.6."""

import re
import subprocess

import numpy as np
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from sklearn import metrics

from orangecontrib.infogain import DataError, ID3Learner, KeepFeatures
from orangecontrib.infogain.core.evaluation import cross_validation, weka_metrics
from orangecontrib.infogain.evaluation import classify_pane as pane
from orangecontrib.infogain.models.matching import NewDataWarning
from tests.support import (
    TEST_FILES_DIRECTORY,
    duplicate_rows,
    load_weather,
    make_noise_table,
    make_random_table,
    make_table,
    set_weights,
)
from tests.test_weka_integration import WEKA_JAR, WEKA_SAMPLES_DIRECTORY, requires_weka

PANES_DIRECTORY = TEST_FILES_DIRECTORY / "panes"
#: Each file holds the summary and tables that `java weka.classifiers.trees.J48 -t NAME.arff`
#: printed with these options. For a numeric target the classifier was DecisionStump.
WEKA_OPTIONS_BY_MODE = {
    "training": ["-no-cv"],
    "cv": ["-x", "5", "-s", "7"],
    "split": ["-split-percentage", "70", "-s", "3"],
    "test": ["-T"],
}


def run_evaluation(train, test, mode):
    data = Table(str(train))
    if data.domain.class_var.is_discrete:
        learner = ID3Learner("c45", weights="counts", skip_identifiers=False, copies="separate")
    else:
        learner = ID3Learner("cart", max_depth=1, weights="counts")
    if mode == "cv":
        return learner.cross_validate(data, folds=5, seed=7)
    if mode == "split":
        return learner.percentage_split(data, percent=70, seed=3)
    return learner.evaluate(data, Table(str(test)) if mode == "test" else None)


def run_weka(jar, train, test, mode, *extra_options):
    """Run Weka and return its output from the last summary onward."""
    is_regression = Table(str(train)).domain.class_var.is_continuous
    classifier = f"weka.classifiers.trees.{'DecisionStump' if is_regression else 'J48'}"
    options = [*WEKA_OPTIONS_BY_MODE[mode], *([test] if mode == "test" else []), *extra_options]
    command = ["java", "-cp", jar, classifier, "-t", train, *options]
    text = subprocess.check_output(command, text=True, timeout=120, stderr=subprocess.DEVNULL)
    summary_start = max(text.rfind("Correctly Class"), text.rfind("Correlation coeff"))
    return text[summary_start:]


def compute_class_metrics(result):
    probabilities = weka_metrics.get_sparse_probabilities(result)
    return weka_metrics.compute_per_class_metrics(result, probabilities)


def get_non_empty_lines(text):
    return [line.rstrip() for line in text.splitlines() if line.strip()]


@pytest.mark.parametrize("path", sorted(PANES_DIRECTORY.glob("*.txt")), ids=lambda path: path.stem)
def test_text_equals_weka_3_9(path):
    name, mode = path.stem.split(".")
    result = run_evaluation(
        PANES_DIRECTORY / f"{name}.arff", PANES_DIRECTORY / f"{name}-test.arff", mode
    )
    text = result.to_text()
    weka_text = path.read_text()
    # For the ROC and PRC areas only, Weka counts unlabeled rows as negatives. With missing values
    # it may also order equal probabilities by rounding error: 1/48 occurs as five distinct floats.
    if name == "unlabelled" or path.stem in ("blanks.cv", "blanks.split"):
        areas = re.compile(r"^((?: {17}|Weighted Avg. {4}).{58}).{15}", re.M)
        text = areas.sub(r"\1", text)
        weka_text = areas.sub(r"\1", weka_text)
    assert get_non_empty_lines(text)[2:] == get_non_empty_lines(weka_text)


@pytest.mark.slow
@requires_weka
def test_roc_areas_exclude_unlabeled_rows(tmp_path):
    train = PANES_DIRECTORY / "unlabelled.arff"
    test = PANES_DIRECTORY / "unlabelled-test.arff"
    labeled_path = tmp_path / "a.arff"
    labeled_path.write_text(re.sub(r".*\?.*\n", "", test.read_text()))
    weka_text = run_weka(WEKA_JAR, train, labeled_path, "test", "-i")
    result = run_evaluation(train, test, "test")
    areas = compute_class_metrics(result).roc_area
    assert result.ignored_weight > 0
    expected = [float(area) for area in re.findall(r"([\d.]+) +c\d$", weka_text, re.M)]
    assert areas.round(3).tolist() == expected


@pytest.mark.slow
@requires_weka
@pytest.mark.parametrize(
    ("name", "mode"),
    [("labor", "training"), ("soybean", "cv"), ("vote", "split"), ("segment-challenge", "test")],
)
def test_metrics_equal_weka_3_6(name, mode):
    train = WEKA_SAMPLES_DIRECTORY / f"{name}.arff"
    test = WEKA_SAMPLES_DIRECTORY / "segment-test.arff"
    weka_text = run_weka(WEKA_JAR, train, test, mode, "-i")
    text = run_evaluation(train, test, mode).to_text()
    heading_pattern = re.compile(r"^=== .*$", re.M)
    summary, details, matrix = heading_pattern.split(text)[-3:]
    weka_summary, weka_details, weka_matrix = heading_pattern.split(weka_text)[-3:]
    assert get_non_empty_lines(summary) == get_non_empty_lines(weka_summary)
    assert get_non_empty_lines(matrix) == get_non_empty_lines(weka_matrix)
    for line, weka_line in zip(
        get_non_empty_lines(details)[1:], get_non_empty_lines(weka_details)[1:], strict=True
    ):
        row = line[14:].split()
        weka_row = weka_line[14:].split()
        assert list(map(float, row[:5] + row[6:7])) == list(map(float, weka_row[:6]))


@pytest.mark.slow
@requires_weka
def test_accuracies_equal_those_in_weka_courses():
    glass, train, test = (
        Table(str(WEKA_SAMPLES_DIRECTORY / f"{name}.arff"))
        for name in ("glass", "segment-challenge", "segment-test")
    )
    assert f"{ID3Learner('c45').cross_validate(glass).accuracy:.1%}" == "66.8%"
    assert f"{ID3Learner('c45').evaluate(train, test).accuracy:.1%}" == "96.2%"


@pytest.mark.parametrize("seed", range(4))
def test_metrics_equal_scikit_learn(seed):
    data = make_random_table(seed, with_weights=seed % 2, n_rows=150)
    result = ID3Learner("c45").cross_validate(data)
    class_metrics = compute_class_metrics(result)
    weights = {"sample_weight": result.weights}
    kappa = metrics.cohen_kappa_score(result.actual, result.predicted, **weights)
    assert weka_metrics.compute_kappa(result) == pytest.approx(kappa)
    for label in range(result.n_classes):
        y_true = result.actual == label
        scores = result.probabilities[:, label].round(12)
        mcc = metrics.matthews_corrcoef(y_true, result.predicted == label, **weights)
        assert np.nan_to_num(class_metrics.mcc[label]) == pytest.approx(mcc)
        prc = metrics.average_precision_score(y_true, scores, **weights)
        assert class_metrics.prc_area[label] == pytest.approx(prc)
        roc = metrics.roc_auc_score(y_true, scores, **weights)
        assert class_metrics.roc_area[label] == pytest.approx(roc)


def test_text_is_unchanged_when_stored_probabilities_are_truncated(monkeypatch):
    data = Table(str(PANES_DIRECTORY / "many.arff"))
    full_result = ID3Learner("c45").cross_validate(data)
    monkeypatch.setattr(cross_validation, "_MAX_PROBABILITIES", 1)
    with pytest.warns(UserWarning, match="commonest classes"):
        truncated_result = ID3Learner("c45").cross_validate(data)
    assert len(truncated_result.probability_classes) < len(full_result.probability_classes)
    assert truncated_result.to_text() == full_result.to_text()
    text = pane.format_classify_pane(
        full_result, full_result.target, full_result.mode, max_classes=29
    )
    assert "Left out: there are 30 classes" in text


def test_heading_names_the_evaluation_mode():
    learner = ID3Learner("cart")
    data = load_weather()
    results = [
        learner.evaluate(data),
        learner.cross_validate(data),
        learner.percentage_split(data),
        learner.evaluate(data, data),
        learner.cross_validate(Table(str(PANES_DIRECTORY / "numbers.arff"))),
    ]
    assert [result.to_text().splitlines()[0].strip("= ") for result in results] == [
        "Evaluation on training set",
        "Stratified cross-validation",
        "Evaluation on test split",
        "Evaluation on test set",
        "Cross-validation",
    ]


def test_percentage_split_keeps_duplicate_rows_together():
    data = make_noise_table(0, n_rows=100, n_columns=8)
    original = ID3Learner().percentage_split(data)
    duplicated = ID3Learner().percentage_split(duplicate_rows(data))
    assert duplicated.row_indices.tolist() == [*original.row_indices, *original.row_indices + 100]
    assert duplicated.accuracy < 0.7
    assert ID3Learner(copies="separate").percentage_split(duplicate_rows(data)).accuracy > 0.75


@pytest.mark.slow
def test_percentage_split_repeats_feature_selection():
    data = make_noise_table(1, n_columns=60)
    selector = KeepFeatures("best", 3, numeric="best_split")
    expected = ID3Learner("c45", preprocessors=[selector]).percentage_split(data)
    assert ID3Learner("c45").percentage_split(selector(data)).to_text() == expected.to_text()


def test_percentage_split_of_count_weights_equals_repeated_rows():
    counts = np.arange(14) % 3 + 1
    expanded = load_weather()[np.repeat(np.arange(14), counts)]
    learner = ID3Learner(weights="counts", copies="separate")
    expected = learner.percentage_split(expanded).to_text()
    assert learner.percentage_split(set_weights(load_weather(), counts)).to_text() == expected


@pytest.mark.parametrize("percent", [0, 1, 99, 100, float("nan")])
def test_percentage_split_rejects_an_empty_partition(percent):
    with pytest.raises(DataError, match="percentage"):
        ID3Learner().percentage_split(load_weather(), percent=percent)


def test_test_data_with_different_classes_and_a_weight_column():
    x = DiscreteVariable("x", ("a", "b"))
    weight_variable = ContinuousVariable("w")
    train = Table.from_list(
        Domain([x, weight_variable], DiscreteVariable("y", ("no", "yes"))),
        [["a", 2, "no"], ["b", 2, "yes"]],
    )
    test = Table.from_list(
        Domain([weight_variable, x], DiscreteVariable("y", ("maybe", "yes", "no"))),
        [[3, "a", "no"], [1, "a", "yes"], [5, "b", "maybe"], [2, "b", "?"]],
    )
    with pytest.warns(NewDataWarning, match="maybe"):
        result = ID3Learner(weights="counts", weight_column="w").evaluate(train, test)
    assert (result.confusion.tolist(), result.ignored_weight) == ([[3, 0], [1, 0]], 7)


def test_unusable_test_data_is_rejected():
    data = make_table(np.array([[0.0], [1.0]]), [0, 1], [2])
    for test, message in (
        (data[:0], "no rows"),
        (data.transform(Domain(data.domain.attributes)), "no column “y”"),
        (make_table(data.X, [np.nan] * 2, [2]), "No row"),
    ):
        with pytest.raises(DataError, match=message):
            ID3Learner().evaluate(data, test)


def test_documented_arguments_work_by_position():
    iris = Table("iris")
    learner = ID3Learner("c45")
    by_position = learner.cross_validate(iris, 5, 7)
    assert by_position.n_folds == 5
    assert by_position.to_text() == learner.cross_validate(iris, folds=5, seed=7).to_text()
    by_position = learner.percentage_split(iris, 80, 7)
    assert by_position.total_weight == 30
    assert by_position.to_text() == learner.percentage_split(iris, percent=80, seed=7).to_text()
