"""Pruning, size limits, rules, exports, serialization, and integration with Orange's evaluation."""

import copy
import pickle
import shutil
import subprocess
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest
from Orange.data import DiscreteVariable, Domain, Table
from Orange.data.table import DomainTransformationError
from Orange.evaluation import CA, CrossValidation, testing

from orangecontrib.infogain import ID3Learner, KeepFeatures
from orangecontrib.infogain.core.tree.greedy import parallel_builder
from orangecontrib.infogain.core.tree.methods import PRESETS, Preset
from orangecontrib.infogain.core.tree.predict import predict
from orangecontrib.infogain.models.matching import NewDataWarning
from orangecontrib.infogain.tree.edits import apply_edit, create_edit
from orangecontrib.infogain.tree.outputs import build_predictions_table
from tests.edge_case_tables import EDGE_CASE_TABLES
from tests.support import (
    TEST_FILES_DIRECTORY,
    drop_columns,
    load_case,
    load_churn,
    load_weather,
    load_weka_case,
    make_noise_table,
    make_table,
    requires_weka_datasets,
)
from tests.test_properties import predict_with_sql


@pytest.mark.parametrize("preset", ["id3", "cart"])
def test_pruned_churn_tree_is_small_and_beats_the_majority_class(preset):
    data = drop_columns(load_churn(), "cancel_reason")
    learner = ID3Learner(preset, prune=True)
    model = learner(data)
    assert model.leaf_count() <= 15
    used_names = {variable.name for variable in model.get_used_features()}
    assert used_names == {"contract", "signup_iso", "support_calls"}
    accuracies = [
        CA(CrossValidation(k=5, random_state=seed)(data, [learner]))[0] for seed in range(3)
    ]
    assert np.mean(accuracies) > 1468 / 2000
    assert model.rules()[-1].startswith("If contract is ")


@pytest.mark.parametrize("preset", ["id3", "cart"])
def test_pruned_tree_on_noise_is_usually_one_leaf(preset):
    tables = [make_noise_table(seed, 200, 30) for seed in range(40)]
    leaf_counts = [ID3Learner(preset, prune=True)(data).leaf_count() for data in tables]
    assert leaf_counts.count(1) >= 36


@requires_weka_datasets
def test_pruned_id3_is_smaller_than_j48_with_similar_accuracy():
    names = ("breast-cancer", "diabetes", "glass", "iris", "soybean", "vote")
    cases = [load_weka_case(name) for name in names]
    learner = ID3Learner(prune=True)
    mean_accuracy = np.mean([100 * learner.cross_validate(data).accuracy for data, _ in cases])
    assert mean_accuracy > np.mean([weka["j48"]["cv"]["pct_correct"] for _, weka in cases]) - 1
    leaf_count = sum(learner(data).leaf_count() for data, _ in cases)
    assert leaf_count < 0.75 * sum(weka["j48"]["n_leaves"] for _, weka in cases)


def test_size_limits_apply_and_unknown_preset_is_rejected():
    iris = Table("iris")
    assert ID3Learner(max_depth=0)(iris).leaf_count() == 1
    assert ID3Learner(max_depth=2)(iris).depth() == 2
    assert ID3Learner(min_gain=0.8)(iris).leaf_count() == 2
    for preset in ("id3", "cart"):
        rules = ID3Learner(preset, min_leaf=20)(Table("titanic")).rules()
        assert min(rule.coverage for rule in rules if rule.coverage) >= 20
    with pytest.raises(ValueError, match="preset must be one of"):
        ID3Learner("j48")


def test_exceeding_max_nodes_raises(monkeypatch):
    monkeypatch.setattr(parallel_builder, "MAX_NODES", 100)
    with pytest.raises(ValueError, match="limit of 100 nodes"):
        ID3Learner()(EDGE_CASE_TABLES["values_300"]())


def test_fractional_row_limit_preserves_total_weight(monkeypatch):
    method = replace(PRESETS["id3"].unpruned, max_fractional_elements=0)
    monkeypatch.setitem(PRESETS, "id3", Preset(unpruned=method, pruned=method))
    rng = np.random.default_rng(0)
    x = np.where(rng.random((3000, 8)) < 0.3, np.nan, rng.integers(5, size=(3000, 8)))
    tree = ID3Learner()(make_table(x, rng.integers(2, size=3000), [5] * 4 + [0] * 4)).tree
    assert tree.missing_limit_reached
    assert tree.weight[tree.is_leaf].sum() == pytest.approx(3000)


def test_weights_determine_the_split():
    x = np.array([[0, 0], [0, 1], [0, 0], [1, 0], [1, 1], [0, 1]])
    y = [0, 1, 0, 1, 1, 0]
    weighted_data = make_table(x, y, [2, 2], weights=np.array([50.0, 50, 1, 1, 1, 1]))
    assert ID3Learner()(weighted_data).root.attr.name == "x1"
    assert ID3Learner()(make_table(x, y, [2, 2])).root.attr.name == "x0"


def reorder_categories(data):
    """Return the same rows with every value list reversed and the value "new" prepended."""
    variables = [DiscreteVariable(v.name, ["new", *v.values[::-1]]) for v in data.domain.variables]
    return data.transform(Domain(variables[:-1], variables[-1]))


def test_predictions_are_invariant_to_category_order():
    data = load_weather()
    test = reorder_categories(data)
    assert ID3Learner()(data)(test).tolist() == test.Y.tolist()
    assert CA(testing.TestOnTestData()(data, test, [ID3Learner()])) == [1]


def test_unknown_category_is_treated_as_missing_and_flagged():
    model = ID3Learner()(load_weather())
    test = reorder_categories(load_weather())[:2].copy()
    with test.unlocked():
        test.X[0, 0] = 0
    with pytest.warns(NewDataWarning, match="“new”"):
        features = model.extract_features(test)
    output = build_predictions_table(model, test, features, predict(model.tree, features), None)
    assert [v.name for v in output.domain.metas] == [
        "Predicted play", "P(yes)", "P(no)", "Rule", "Blank or unseen", "Segment",
    ]  # fmt: skip
    assert output.metas[0, 1] == pytest.approx(9 / 14)  # Sunny votes no; overcast and rainy, yes.
    assert output.metas[:, 4].tolist() == ["outlook", ""]
    assert output.metas[1, 3] == "If outlook is sunny and humidity is high, then play is no."


def test_data_without_matching_columns_is_rejected():
    iris = Table("iris")
    with pytest.raises(DomainTransformationError, match="none of the columns"):
        ID3Learner()(load_weather())(iris.transform(Domain(iris.domain.attributes)))


def test_rules_merge_ranges_and_format_dates():
    ages = np.arange(10.0, 50)[:, None]
    rules = ID3Learner("c45")(make_table(ages, (ages > 20) & (ages <= 35), [0])).rules()
    assert "If 20 < x0 <= 35, then y is c1." in rules
    model = ID3Learner()(EDGE_CASE_TABLES["time_variable"]())
    assert model.rules()[0] == "If when <= 2024-01-20, then class is no."


def test_sql_votes_on_missing_values_and_quotes_names():
    data = EDGE_CASE_TABLES["awkward_names"]()
    model = ID3Learner()(data)
    values = data.domain.class_var.values
    assert predict_with_sql(model, data.X) == [values[int(label)] for label in data.Y]
    x_missing = np.array([[np.nan] * 4, [0, 0, np.nan, 0], [2, 0, 0, np.nan]])
    assert predict_with_sql(model, x_missing) == [values[int(label)] for label in model(x_missing)]


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_renders_names_verbatim():
    source = ID3Learner()(EDGE_CASE_TABLES["awkward_names"]()).to_dot()
    svg = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    svg_text = unescape(svg.stdout.decode())
    for text in ("<b>sky</b> & <cloud>", 'it\'s "wet"', "back\\slash", "yes &amp; more"):
        assert text in svg_text


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
@pytest.mark.parametrize("name", ["W" * 20_000, "語&" * 9_000, "a\0\x01\x0b\x1b\r\uffffb"], ids=len)
def test_graphviz_renders_long_names_and_control_characters(name):
    values = [f"{name}1", f"{name}2"]
    domain = Domain([DiscreteVariable(name, values)], DiscreteVariable("y", values))
    source = ID3Learner()(Table.from_numpy(domain, [[0], [0], [1], [1]], [0, 0, 1, 1])).to_dot()
    svg = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    texts = [text.strip() for text in ElementTree.fromstring(svg.stdout).itertext()]
    assert sum(text.startswith(name[0]) for text in texts) == 5
    assert texts.count("2 of 2 rows") == 2


def test_pickled_model_contains_no_training_rows():
    churn = load_churn()
    identifier = DiscreteVariable("id", [f"Ann {index}" for index in range(2000)])
    features = [*churn.domain.attributes, identifier]
    data = churn.transform(Domain(features, churn.domain.class_var, churn.domain.metas)).copy()
    with data.unlocked():
        data.X[:, -1] = np.arange(2000)
    model = ID3Learner(prune=True)(data)
    pickled = pickle.dumps(model)
    assert len(pickled) < 12_000
    assert b"C00001" not in pickled
    assert b"Ann 1" not in pickled
    assert b"infogain.model" not in pickled
    assert pickle.loads(pickled)(data).tolist() == model(data).tolist()
    assert len(model.instances) == 2000


def test_newer_model_format_is_rejected():
    model = ID3Learner()(load_weather())
    with pytest.raises(ValueError, match="Update the add-on"):
        model.__setstate__({**model.__getstate__(), "format": 99})


@pytest.mark.parametrize("preset", ["id3", "c45", "cart"])
def test_format_1_models_load(preset):
    """The files represent users' saved models: never regenerate them."""
    base_path = TEST_FILES_DIRECTORY / "models" / f"{preset}-v1"
    model = pickle.loads(base_path.with_suffix(".pkcls").read_bytes())
    data = Table("heart_disease")
    assert model.to_text() == base_path.with_suffix(".txt").read_text("utf-8")
    expected = np.loadtxt(base_path.with_suffix(".csv"))
    assert model(data, model.Probs)[:40, 1] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["compact", "edited", "numeric", "c45", "binned"])
def test_format_2_models_load(name):
    """Never regenerate the files. "compact" has a `cut_off`; "edited" has a manual grouping."""
    base_path = TEST_FILES_DIRECTORY / "models" / f"{name}-v2"
    model = pickle.loads(base_path.with_suffix(".pkcls").read_bytes())
    data = Table("housing" if name == "numeric" else "heart_disease")[:40]
    assert model.to_text() == base_path.with_suffix(".txt").read_text("utf-8")
    predictions = model(data) if name == "numeric" else np.c_[model(data), model(data, 1)[:, 1]]
    assert predictions == pytest.approx(np.loadtxt(base_path.with_suffix(".csv")), rel=1e-6)


def test_learner_supports_deepcopy_cancellation_and_leakage_free_cross_validation():
    learner = copy.deepcopy(ID3Learner("cart", max_depth=3))
    assert repr(learner) == "ID3Learner(preset='cart', max_depth=3)"

    def raise_interrupt(fraction):
        if fraction > 0.1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        learner(load_churn(), raise_interrupt)
    selecting_learner = ID3Learner(
        "c45", preprocessors=KeepFeatures("best", 3, measure="gain_ratio")
    )
    accuracies = [
        selecting_learner.cross_validate(make_noise_table(seed)).accuracy for seed in range(3)
    ]
    assert np.mean(accuracies) < 0.6


@pytest.mark.parametrize("preset", ["id3", "c45", "cart"])
def test_finish_edit_after_any_step_count_restores_the_full_tree(preset):
    data = Table("heart_disease")
    fit_result = ID3Learner(preset, prune=False).fit_tree(data)
    for count in (0, 1, 4):
        edits = [
            create_edit(fit_result, "steps", count=count),
            create_edit(fit_result, "finish", path=[]),
        ]
        tree = fit_result.tree
        for edit in edits:
            tree = apply_edit(fit_result, tree, edit)
            assert tree is not None
        assert fit_result.build_model("", tree).to_text() == fit_result.build_model("").to_text()


@pytest.mark.parametrize("preset", ["id3", "cart"])
def test_pruning_keeps_a_split_that_changes_only_probabilities(preset):
    data = load_case("rare-class")
    model = ID3Learner(preset, prune=True)(data)
    assert sorted(set(model(data, model.Probs)[:, 1].round(2))) == [0.01, 0.4]
