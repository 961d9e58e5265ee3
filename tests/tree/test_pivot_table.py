"""A tree's description equals a pandas pivot table, for every method, weighting and source."""

import numpy as np
import pandas as pd
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

from orangecontrib.infogain import ID3Learner, open_source
from tests.support import set_weights

METHODS = [
    ("id3", False),
    ("id3", True),
    ("cart", False),
    ("cart", True),
    ("c45", True),
    ("compact", None),
]


def draw_frame(seed, row_count, structure, is_regression):
    """Return rows with missing values, and the duplicates or customers of `structure`."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, 3)).round(3), columns=["a", "b", "c"])
    frame["plan"] = rng.integers(3, size=row_count).astype(float)
    score = 1.5 * frame.a + (frame.plan == 1) + rng.logistic(size=row_count)
    frame["y"] = np.exp(score / 3).round(2) if is_regression else (score > 1).astype(float)
    for name in ("a", "plan"):
        frame.loc[rng.random(row_count) < 0.1, name] = np.nan
    if structure != "independent":
        frame = frame.loc[frame.index.repeat(rng.choice([1, 2, 7], row_count))]
    if structure == "customers":
        frame.insert(0, "customer_id", frame.index.astype(float))
        frame["c"] = rng.normal(size=len(frame))
    return frame.reset_index(drop=True)


def convert_to_table(frame, is_regression):
    features = [
        DiscreteVariable(name, ["p0", "p1", "p2"]) if name == "plan" else ContinuousVariable(name)
        for name in frame.columns[:-1]
    ]
    target = ContinuousVariable("y") if is_regression else DiscreteVariable("y", ["no", "yes"])
    return Table.from_numpy(Domain(features, target), frame.to_numpy()[:, :-1], frame.y.to_numpy())


def assert_equals_pivot_table(model, table, weights, are_counts):
    frame = pd.DataFrame({"leaf": model.leaves(table), "weight": weights})
    frame["total"] = weights * table.Y
    frame["rows"] = weights if are_counts else 1
    pivot = frame.groupby("leaf").sum()
    pivot["rate"] = pivot.total / pivot.weight
    pivot["lift"] = pivot.rate / np.average(table.Y, weights=weights)
    segments = model.segments("yes" if model.target.is_discrete else None)
    assert len(segments) > 1
    actual = pd.DataFrame([segment._asdict() for segment in segments]).set_index("leaf")
    assert sorted(actual.index) == list(pivot.index)
    for name in ("rows", "rate", "total", "lift"):
        np.testing.assert_allclose(actual[name][pivot.index], pivot[name], atol=1e-7, err_msg=name)
    return segments


@pytest.mark.parametrize(("preset", "prune"), METHODS)
@pytest.mark.parametrize("structure", ["independent", "duplicates", "customers"])
@pytest.mark.parametrize("weighting", [None, "importance", "counts"])
def test_segments_and_confusion_matrix_count_every_row(preset, prune, structure, weighting):
    for seed, is_regression in enumerate([False, preset != "c45"]):
        table = convert_to_table(draw_frame(seed, 300, structure, is_regression), is_regression)
        weights = np.ones(len(table))
        if weighting:
            weights = np.random.default_rng(seed).integers(1, 4, len(table)) * 1.0
            table = set_weights(table, weights)
        learner = ID3Learner(preset, prune, max_depth=4, weights=weighting or "importance")
        model = learner(table)
        segments = assert_equals_pivot_table(model, table, weights, weighting == "counts")

        is_complete = ~np.isnan(table.X).any(axis=1)
        predictions = model(table) if is_regression else model(table, model.Probs)[:, 1]
        expected_by_leaf = {segment.leaf: segment.expected_rate for segment in segments}
        expected = [expected_by_leaf[leaf] for leaf in model.leaves(table)[is_complete]]
        np.testing.assert_allclose(predictions[is_complete], expected)
        if not is_regression:
            class_totals = np.bincount(table.Y.astype(int), weights)
            if weighting == "importance":
                class_totals /= weights.mean()
            for result in (learner.cross_validate(table, 3), learner.evaluate(table)):
                np.testing.assert_allclose(result.confusion.sum(axis=1), class_totals)


@pytest.mark.parametrize(("preset", "prune"), METHODS)
@pytest.mark.parametrize("structure", ["independent", "customers"])
def test_segments_of_a_sampled_source_count_every_row(tmp_path, preset, prune, structure):
    for seed, is_regression in enumerate([False, preset != "c45"]):
        frame = draw_frame(seed, 2500, structure, is_regression)
        frame["plan"] = frame.plan.map({0: "p0", 1: "p1", 2: "p2"})
        if not is_regression:
            frame["y"] = frame.y.map({0: "no", 1: "yes"})
        path = tmp_path / f"rows{seed}.csv"
        frame.to_csv(path, index=False)
        source = open_source(path, "y", most_cells=6000)
        assert not source.fits
        model = ID3Learner(preset, prune, max_depth=3)(source)
        table = open_source(path, "y").table()
        assert_equals_pivot_table(model, table, np.ones(len(table)), are_counts=False)
    if structure == "customers":
        with pytest.warns(UserWarning, match="Several rows belong to one customer"):
            assert not ID3Learner(preset, prune, max_depth=3).cross_validate(source).is_fair
