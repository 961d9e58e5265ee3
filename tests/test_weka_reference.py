"""Results equal Weka's stored results, except for the differences that the manual lists."""

import re

import numpy as np
import pytest

from orangecontrib.infogain import ID3Learner, cross_validate_ranking, rank
from orangecontrib.infogain.core.ranking.scoring import MEASURES
from orangecontrib.infogain.core.ranking.subset_selection import select_feature_subset
from orangecontrib.infogain.data.preparation import prepare_data
from orangecontrib.infogain.formatting import weka

from .support import WEKA_CASES, load_weka_case, requires_weka_datasets

parametrize_weka_cases = pytest.mark.parametrize("name", WEKA_CASES)


def get_expected_or_skip(name, field):
    """Return Weka's `field`, from 3.6 if 3.9 rejects weights. Skip the test if both reject them."""
    expected = load_weka_case(name)[1]
    for value in (expected.get(field), expected["legacy"].get(field)):
        if value is not None and "refused" not in value:
            return value
    pytest.skip(f"Weka has no {field} for {name}")


@parametrize_weka_cases
@pytest.mark.parametrize("missing", ["spread", "separate"])
@pytest.mark.parametrize("measure", MEASURES)
def test_scores_equal_weka(name, measure, missing):
    data = load_weka_case(name)[0]
    field = f"{measure}_missing_separate" if missing == "separate" else measure
    expected = get_expected_or_skip(name, field)
    if data.has_weights() and measure == "symmetrical_uncertainty":
        pytest.skip("Weka uses weights only for the cuts of this measure")
    scores = rank(data, measure=measure, missing=missing, weights="counts").scores
    assert scores == pytest.approx(expected["scores"], rel=1e-9, abs=1e-9)


def test_rows_with_a_missing_class_are_excluded():
    actual = rank(load_weka_case("weighted-missing")[0], weights="counts").scores
    assert actual == pytest.approx(
        get_expected_or_skip("weighted", "info_gain")["scores"], abs=1e-9
    )


@parametrize_weka_cases
def test_binarized_scores_equal_weka(name):
    data = load_weka_case(name)[0]
    if np.isnan(data.Y).any():
        pytest.skip("Weka spreads the rows without a class, which we leave out")
    expected = get_expected_or_skip(name, "info_gain_binarize")["scores"]
    scores = rank(data, numeric="binarize", weights="counts").scores
    assert scores == pytest.approx(expected, abs=1e-9)


@parametrize_weka_cases
def test_cut_points_equal_weka(name):
    ranking = rank(load_weka_case(name)[0], weights="counts")
    assert ranking.cut_points == get_expected_or_skip(name, "cut_points")


@parametrize_weka_cases
def test_fold_assignment_equals_weka(name):
    data, expected = load_weka_case(name)
    assert prepare_data(data).assign_folds().fold_indices.tolist() == expected["cv_fold"]


@parametrize_weka_cases
def test_cross_validated_merit_and_rank_equal_weka(name):
    expected = get_expected_or_skip(name, "info_gain_cv")
    actual = cross_validate_ranking(load_weka_case(name)[0])
    assert actual.merit_mean == pytest.approx(expected["merit_mean"], abs=1e-9)
    assert actual.merit_sd == pytest.approx(expected["merit_sd"], abs=1e-7)
    if name in ("weather.nominal", "vote"):  # Elsewhere, folds have ties.
        assert actual.rank_mean == pytest.approx(expected["rank_mean"], abs=1e-9)
        assert actual.rank_sd == pytest.approx(expected["rank_sd"], abs=1e-9)


@parametrize_weka_cases
def test_cfs_subset_equals_weka(name):
    expected = get_expected_or_skip(name, "cfs")
    actual = select_feature_subset(rank(load_weka_case(name)[0]).feature_scores, "cfs")
    assert actual.best_first_indices.tolist() == expected["search_subset"]
    assert actual.merit == pytest.approx(expected["merit"], abs=1e-9)
    assert actual.column_indices.tolist() == expected["selected"]


@requires_weka_datasets
@pytest.mark.parametrize("name", ["weather.nominal", "iris"])
def test_text_output_matches_weka_explorer(name):
    data, expected = load_weka_case(name)
    ranking = rank(data)
    explorer_text = expected["explorer_text"]
    assert ranking.to_text() in explorer_text["info_gain_full"]
    cv_text = weka.format_ranking_cv(ranking.names, ranking.cross_validate())
    for line in cv_text.splitlines():
        assert (
            line in explorer_text["info_gain_cv"] or "petal" in line
        )  # The petals tie in one fold.
    cfs = select_feature_subset(ranking.feature_scores, "cfs")
    for line in weka.format_subset(ranking.names, cfs.column_indices, cfs.merit).splitlines():
        assert line in explorer_text["cfs_full"]


@parametrize_weka_cases
def test_id3_equals_weka(name):
    data, expected = load_weka_case(name)
    if "id3_complete_rows" in expected:
        data = data[~np.isnan(data.X).any(axis=1)]
        expected_tree = expected["id3_complete_rows"]
    else:
        expected_tree = get_expected_or_skip(name, "id3")
    model = ID3Learner()(data)
    assert re.sub(r": [^:\n]* \(empty\)", ": null", model.to_text()) == expected_tree["text"]
    assert model(data).tolist() == expected_tree["predictions"]


@parametrize_weka_cases
@pytest.mark.parametrize("field", ["j48", "j48_unpruned"])
def test_c45_equals_weka_j48(name, field):
    data, expected = load_weka_case(name)
    learner = ID3Learner("c45", prune=field == "j48", weights="counts")
    model = learner(data)
    expected_tree = expected[field]
    labels, probabilities = model(data, model.ValueProbs)
    if name == "tiny-scale":
        assert expected_tree["n_leaves"] == 1
        assert labels.tolist() == data.Y.tolist()
        return
    assert model.to_text() == expected_tree["text"]
    assert labels.tolist() == expected_tree["predictions"]
    assert probabilities[:50] == pytest.approx(np.array(expected_tree["distributions"]), abs=1e-8)
    # Weka assigns a weighted row to one fold; this package assigns each unit of weight separately.
    folds = np.array(expected["cv_fold"]) if data.has_weights() else 10
    accuracy = learner.cross_validate(data, folds=folds).accuracy
    assert 100 * accuracy == pytest.approx(expected_tree["cv"]["pct_correct"], abs=1e-9)
