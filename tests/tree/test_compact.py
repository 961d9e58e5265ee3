"""The Compact preset, tested through ID3Learner."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from Orange.data import Table
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.simulations import draw_weighted, simulate_tables
from orangecontrib.infogain import DataError, ID3Learner
from orangecontrib.infogain.explain.node import explain_node
from orangecontrib.infogain.explain.plain_text import render_plain_text
from orangecontrib.infogain.tree.edits import apply_edit, create_edit
from tests.explain.test_explanations import assert_equations_are_correct
from tests.support import (
    DATASETS_DIRECTORY,
    EXAMPLES_DIRECTORY,
    drop_columns,
    load_case,
    load_churn,
    load_table,
    load_weather,
    make_noise_table,
    make_random_table,
    make_table,
    requires_datasets,
    set_numeric_target,
    set_weights,
)
from tests.test_properties import repeat_rows_by_weight

COMPACT_LEARNER = ID3Learner("compact")


def load_lamp_table():
    return Table(str(EXAMPLES_DIRECTORY / "lamp.arff"))


def test_lookahead_solves_the_lamp_table_and_is_explained():
    fit_result = COMPACT_LEARNER.fit_tree(load_lamp_table())
    model = fit_result.build_model("")
    assert model.leaf_count() == 4
    assert (model(load_lamp_table()) == load_lamp_table().Y).all()
    text = render_plain_text(explain_node(fit_result, model, 0))
    assert "although “time” tells more by itself. That makes the better tree, with “switch_" in text


@pytest.mark.parametrize("n_values", [0, 2])
@pytest.mark.parametrize("seed", range(3))
def test_xor_is_found_among_twenty_noise_columns(seed, n_values):
    rng = np.random.default_rng(seed)
    x = rng.integers(2, size=(400, 22)) if n_values else rng.normal(size=(400, 22))
    data = make_table(x, (x[:, 7] > 0) ^ (x[:, 15] > 0), [n_values] * 22)
    model = COMPACT_LEARNER(data)
    assert {v.name for v in model.get_used_features()} == {"x7", "x15"}
    assert (model(data) == data.Y).mean() > 0.97


@pytest.mark.slow
@pytest.mark.parametrize("n_rows", [60, 500])
def test_pure_noise_gives_one_leaf(n_rows):
    classification_tables = [make_noise_table(seed, n_rows, 20) for seed in range(20)]
    regression_tables = [
        set_numeric_target(data, np.random.default_rng(seed).lognormal(size=n_rows))
        for seed, data in enumerate(classification_tables)
    ]
    for tables in (classification_tables, regression_tables):
        assert [COMPACT_LEARNER(data).leaf_count() for data in tables].count(1) >= 19


def test_churn_tree_uses_the_informative_features():
    data = drop_columns(load_churn(), "cancel_reason", "contract_copy", "tenure_days", "signup_iso")
    model = COMPACT_LEARNER(data)
    used_names = {variable.name for variable in model.get_used_features()}
    assert used_names == {"contract", "tenure", "support_calls", "income"}
    assert any("income is blank" in rule for rule in model.rules())


def test_rare_class_gets_a_segment():
    rates = [segment.rate for segment in ID3Learner("auto")(load_case("rare-class")).segments()]
    assert rates == pytest.approx([0.4, 0.01], abs=0.002)


@pytest.mark.parametrize("seed", range(8))
def test_leaf_counts_are_integers_and_row_order_is_irrelevant(seed):
    data = make_random_table(seed, n_rows=150)
    model = ID3Learner("compact", leaves=6)(data)
    leaf_indices = model.leaves(data)
    tree = model.tree
    row_counts = np.bincount(leaf_indices, minlength=len(tree))
    assert row_counts.tolist() == (tree.weight * tree.is_leaf).tolist()
    probabilities = model(data, model.Probs)[:, np.unique(data.Y).astype(int)]
    assert 0 < probabilities.min() <= probabilities.max() < 1
    shuffled = data[np.random.default_rng(seed).permutation(len(data))]
    assert ID3Learner("compact", leaves=6)(shuffled).to_text() == model.to_text()


@pytest.mark.usefixtures("kernel_mode")
def test_count_weights_equal_repeated_rows_and_sparse_equals_dense():
    data = make_random_table(1, with_weights=True, n_rows=60)
    repeated = repeat_rows_by_weight(data)
    learner = ID3Learner("compact", weights="counts", copies="separate", leaves=5)
    assert learner(data).to_text() == learner(repeated).to_text()
    sparse = Table.from_numpy(data.domain, sp.csr_matrix(data.X), data.Y, W=data.W)
    assert learner(sparse).to_text() == learner(data).to_text()


def test_resizing_along_the_size_path_equals_refitting():
    data = Table("heart_disease")
    fit_result = ID3Learner("compact", min_leaf=10).fit_tree(data, extend_size_path=True)
    best_size = fit_result.size_path.best_size
    for size in (1, 2, best_size, best_size + 3, 12):
        learner = ID3Learner("compact", min_leaf=10, leaves=size)
        assert learner(data).leaf_count() == size
        resized_model = fit_result.resize_tree(learner.get_tree_params()).build_model("")
        assert resized_model.to_text() == learner(data).to_text()
        capped_model = ID3Learner("compact", min_leaf=10, max_leaves=size)(data)
        assert capped_model.leaf_count() == min(size, best_size)
    assert ID3Learner("compact", max_depth=2, leaves=9)(data).depth() == 2
    segments = ID3Learner("compact", min_leaf=40, leaves=20)(data).segments()
    assert min(segment.rows for segment in segments) >= 40


def test_auto_preset_selects_id3_only_for_small_classification_data():
    auto_learner = ID3Learner("auto")
    iris = Table("iris")
    assert auto_learner(load_weather()).to_text() == ID3Learner()(load_weather()).to_text()
    weighted_model = ID3Learner("auto", weights="counts")(set_weights(load_weather(), [9] * 14))
    models = (
        auto_learner(iris[::3]),
        auto_learner(iris[49:100]),
        auto_learner(Table("housing")[:20]),
        weighted_model,
    )
    presets = [model.tree_params.preset for model in models]
    assert presets == ["id3", "compact", "compact", "compact"]


def test_gini_criterion_is_rejected():
    with pytest.raises(DataError, match="works in bits"):
        ID3Learner("compact", criterion="gini")


def test_manual_edits_replay_and_survive_pickling():
    data = Table("heart_disease")
    fit_result = COMPACT_LEARNER.fit_tree(data)
    split = create_edit(
        fit_result,
        "split",
        path=[],
        feature="chest pain",
        threshold=None,
        group=["typical ang", "asymptomatic"],
    )
    edits = [
        create_edit(fit_result, "steps", count=0),
        split,
        create_edit(fit_result, "finish", path=[]),
    ]
    tree = fit_result.tree
    for edit in edits:
        tree = apply_edit(fit_result, tree, edit)
        assert tree is not None
    model = fit_result.build_model("", tree)
    assert model.leaf_count() > 2
    assert model.rules()[0].startswith("If chest pain is asymptomatic or typical ang")
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.to_text() == model.to_text()
    assert loaded(data, loaded.Probs).tolist() == model(data, model.Probs).tolist()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("is_numeric", [False, True])
def test_every_node_has_an_explanation_with_correct_equations(seed, is_numeric):
    data = make_random_table(seed, with_weights=seed % 2, n_rows=120)
    if is_numeric:
        noise = np.random.default_rng(seed).normal(size=len(data))
        data = set_numeric_target(data, data.Y + noise)
    fit_result = ID3Learner("compact", leaves=5).fit_tree(data)
    model = fit_result.build_model("")
    for node in range(len(fit_result.tree)):
        for column in (None, *range(len(data.domain.attributes))):
            assert_equations_are_correct(explain_node(fit_result, model, node, column))
        text = render_plain_text(explain_node(fit_result, model, node))
        assert ("rowth stops" if fit_result.tree.is_leaf[node] else "Net bits") in text


@requires_datasets
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target", "max_leaves", "max_leaf_count", "min_auc"),
    [
        ("telco.csv", "Churn", None, 16, 0.829),
        ("bank.csv.gz", "y", None, 60, 0.915),
        ("bank.csv.gz", "y", 12, 12, 0.885),
        ("bank.csv.gz", "y", 8, 8, 0.875),
    ],
)
def test_auto_preset_meets_size_and_auc_bounds_on_business_tables(
    name, target, max_leaves, max_leaf_count, min_auc
):
    data = load_table(DATASETS_DIRECTORY / "business" / name, target)
    learner = ID3Learner("auto", max_leaves=max_leaves)
    data = data[~np.isnan(data.Y)]
    scores = np.zeros(len(data))
    for train_indices, test_indices in StratifiedKFold(5, shuffle=True, random_state=0).split(
        data.X, data.Y
    ):
        scores[test_indices] = learner(data[train_indices])(data[test_indices], 1)[:, 1]
    assert learner(data).leaf_count() <= max_leaf_count
    assert roc_auc_score(data.Y, scores) >= min_auc


@pytest.mark.slow
def test_default_min_leaf_rejects_a_tiny_segment_unless_it_is_an_entire_class():
    x = np.arange(20_000.0)[:, None] / 7
    y = np.random.default_rng(0).random(len(x)) < 0.05
    y[:12] = True
    is_outlier = x < 12 / 7
    data = make_table(is_outlier, y, [2])
    assert ID3Learner("compact", min_leaf=1)(data).segments()[0].rows == 12
    assert ID3Learner("compact")(data).leaf_count() == 1
    assert ID3Learner("compact")(make_table(x, is_outlier[:, 0], [0])).segments()[0].rows == 12


def test_unused_min_gain_raises_or_warns():
    with pytest.raises(DataError, match="min_gain does not apply to Compact"):
        ID3Learner("compact", min_gain=5)
    with pytest.warns(UserWarning, match="min_gain was not used"):
        ID3Learner("auto", min_gain=5)(Table("iris"))
    assert ID3Learner("auto", min_gain=5)(Table("iris")[::5]).leaf_count() == 1


def test_default_segments_have_at_least_twenty_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 3))
    y = (rng.random(600) < np.where(x[:, 0] > 0, 0.3, 0.05)) | (x[:, 1] < np.sort(x[:, 1])[10])
    data = make_table(x, y, [0] * 3)
    assert min(s.rows for s in ID3Learner("compact", min_leaf=1)(data).segments()) < 20
    assert min(s.rows for s in COMPACT_LEARNER(data).segments()) >= 20


def test_every_one_of_thousands_of_categories_is_distinguished():
    rng = np.random.default_rng(0)
    stores = np.arange(2_000).repeat(np.where(np.arange(2_000) < 1_024, 14, 10))
    is_high = (stores >= 1_024) & (stores % 2 == 0)
    y = rng.random(len(stores)) < np.where(is_high, 0.9, 0.1)
    data = make_table(stores[:, None], y, [2_000])
    model = ID3Learner("compact", copies="separate")(data)
    assert (model(data) == is_high).mean() > 0.99


def test_noise_with_survey_weights_gives_one_leaf():
    tables = [simulate_tables(draw_weighted, 1_000, seed, signal=0).training for seed in range(20)]
    assert [COMPACT_LEARNER(data).leaf_count() for data in tables].count(1) >= 19


def test_partial_search_of_groupings_is_explained():
    codes = np.arange(90) % 9
    fit_result = ID3Learner("cart").fit_tree(make_table(codes[:, None], codes % 3, [9], 3))
    model = fit_result.build_model("")
    note = "Only some groupings of “x0” were tried"
    assert note in render_plain_text(explain_node(fit_result, model, 0))
    assert note not in render_plain_text(explain_node(fit_result, model, 1))


def test_larger_trees_only_add_splits_to_the_best_one():
    data = Table("heart_disease")
    best_model = COMPACT_LEARNER(data)
    larger_model = ID3Learner("compact", leaves=best_model.leaf_count() + 1)(data)
    leaf_pairs = set(zip(best_model.leaves(data), larger_model.leaves(data), strict=True))
    assert len(leaf_pairs) == larger_model.leaf_count() == best_model.leaf_count() + 1


def test_small_tree_counts_copied_rows():
    """Forty bookings of 100 rows each always cancel. Counted once, they would hardly matter."""
    rng = np.random.default_rng(0)
    x = np.column_stack([np.arange(6_000) < 40, rng.normal(size=(6_000, 4))])
    y = (rng.random(6_000) < expit(x[:, 1:].sum(axis=1) - 1.5)) | (x[:, 0] == 1)
    data = make_table(x, y, [2, 0, 0, 0, 0])[np.arange(6_000).repeat(np.where(x[:, 0], 100, 1))]
    fit_result = ID3Learner("compact", leaves=2).fit_tree(data)
    model = fit_result.build_model("")
    assert model.tree.fitted.weight[0] == 6_000
    assert (model.segments("c1")[0].rows, model.segments("c1")[0].rate) == (4_000, 1)
    assert_equations_are_correct(explain_node(fit_result, model, 0))


def test_noiseless_target_gets_smaller_leaves_than_a_noisy_one():
    rng = np.random.default_rng(0)
    x = rng.random((600, 2))
    values = x[:, 0] + 5 * (x[:, 1] > np.sort(x[:, 1])[-5])
    table = make_table(x, np.zeros(600), [0, 0])
    assert COMPACT_LEARNER(set_numeric_target(table, values)).segments()[0].rows <= 4
    noisy_model = COMPACT_LEARNER(set_numeric_target(table, values + rng.normal(size=600)))
    assert min(segment.rows for segment in noisy_model.segments()) >= 8
