"""Feature selection that used all rows is repeated inside each cross-validation fold."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from Orange.data import Domain, Table
from Orange.preprocess import Continuize, Randomize, SelectBestFeatures

from orangecontrib.infogain import ID3Learner, InfoGainScorer, KeepFeatures, chance_test
from tests.support import load_weather, make_noise_table, make_table

SELECTOR = KeepFeatures("best", 5, numeric="best_split")


def make_binary_noise_table(seed):
    rng = np.random.default_rng(seed)
    return make_table(rng.integers(2, size=(60, 300)), np.arange(60) % 2, [2] * 300)


def drop_first_column(data):
    return data.transform(Domain(data.domain.attributes[1:], data.domain.class_var))


@pytest.mark.slow
@pytest.mark.parametrize(
    "transform",
    [
        lambda data: data.copy(),
        lambda data: data[5:],
        drop_first_column,
        KeepFeatures("best", 3),
        KeepFeatures("all"),
    ],
)
def test_selected_noise_has_baseline_accuracy_after_any_transform(transform):
    results = [
        ID3Learner().cross_validate(transform(SELECTOR(make_binary_noise_table(seed))))
        for seed in range(6)
    ]
    assert all(result.is_fair for result in results)
    assert np.mean([result.accuracy for result in results]) == pytest.approx(0.5, abs=0.08)


def test_accuracy_equals_selection_inside_the_folds():
    data = make_binary_noise_table(0)
    expected = ID3Learner("c45", preprocessors=[SELECTOR]).cross_validate(data)
    actual = ID3Learner("c45").cross_validate(SELECTOR(data))
    assert actual.accuracy == pytest.approx(expected.accuracy, abs=0.04)


@pytest.mark.parametrize("row_indices", [slice(None), np.arange(59, 3, -1)])
def test_select_best_features_with_info_gain_scorer_is_repeated(row_indices):
    selected = SelectBestFeatures(InfoGainScorer(), k=5)(make_binary_noise_table(0))[row_indices]
    gc.collect()  # Neither the scorer nor the scored table exists any more.
    reference = KeepFeatures("best", 5)(make_binary_noise_table(0))[row_indices]
    expected = ID3Learner().cross_validate(reference).accuracy
    assert ID3Learner().cross_validate(selected).accuracy == expected


def test_scorer_retains_no_rows_after_the_tables_are_deleted():
    data = make_binary_noise_table(0)
    scorer = InfoGainScorer()
    scorer(data)
    fold = data[np.arange(50)]
    scorer(fold)
    fold_values = weakref.ref(fold.X)
    del fold
    scorer(data[np.arange(10, 60)])
    gc.collect()
    assert fold_values() is None
    assert len(pickle.dumps(scorer)) < 1000
    values = weakref.ref(data.X)
    del data
    gc.collect()  # The target variable, then the records that its finalizer releases.
    gc.collect()
    assert values() is None


def round_trip_table(data, directory):
    data.save(str(directory / "chosen.tab"))
    return Table(str(directory / "chosen.tab"))


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda data, _: pickle.loads(pickle.dumps(data)), "saved without"),
        (round_trip_table, "saved without"),
        (lambda data, _: KeepFeatures("all")(pickle.loads(pickle.dumps(data))), "saved without"),
        (lambda data, _: Continuize()(data), "changed since"),
        (lambda data, _: Randomize(Randomize.RandomizeAttributes)(data), "changed since"),
    ],
)
def test_unrepeatable_selection_is_flagged_as_leakage(transform, message, tmp_path):
    with pytest.warns(UserWarning, match=message):
        assert (
            not ID3Learner()
            .cross_validate(transform(SELECTOR(make_binary_noise_table(0)), tmp_path))
            .is_fair
        )


def test_manual_selection_is_leakage_unless_few_features_are_dropped():
    data = make_binary_noise_table(0)
    best_names = [variable.name for variable in SELECTOR(data).domain.attributes]
    with pytest.warns(UserWarning, match="ticked by hand"):
        selected = KeepFeatures("by_hand", names=best_names)(data)
        assert not ID3Learner().cross_validate(selected).is_fair
    majority_names = [variable.name for variable in data.domain.attributes[3:]]
    assert ID3Learner().cross_validate(KeepFeatures("by_hand", names=majority_names)(data)).is_fair


def test_held_out_rows_and_ranking_without_selection_are_not_leakage():
    data = make_binary_noise_table(0)
    assert ID3Learner().cross_validate(data[30:].transform(SELECTOR(data[:30]).domain)).is_fair
    ranked = KeepFeatures("all")(load_weather())
    assert ID3Learner().cross_validate(ranked).accuracy == pytest.approx(12 / 14)
    assert ID3Learner().cross_validate(pickle.loads(pickle.dumps(ranked))).is_fair


def test_saved_table_contains_no_values_of_dropped_columns(tmp_path):
    data = make_noise_table(0, 60, 100)
    reduced = SELECTOR(data)
    reduced.save(str(tmp_path / "chosen.pkl"))
    dropped = next(v for v in data.domain.attributes if v.is_continuous and v not in reduced.domain)
    for saved in (pickle.dumps(reduced), (tmp_path / "chosen.pkl").read_bytes()):
        assert len(saved) < 8_000
        assert b"orangecontrib" not in saved
        assert not any(value.tobytes() in saved for value in data.get_column(dropped))


def test_selected_noise_is_not_significant_in_a_second_ranking():
    assert (
        sum(
            chance_test(SELECTOR(make_binary_noise_table(seed))).significant.any()
            for seed in range(4)
        )
        <= 1
    )
