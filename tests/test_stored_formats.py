"""Objects pickled by a released version. The files represent users' data: never regenerate them."""

import pickle

import numpy as np
import pytest
from Orange.data import ContinuousVariable, Domain, Table

from orangecontrib.infogain import ID3Learner, InfoGainScorer, KeepFeatures
from tests.support import TEST_FILES_DIRECTORY

MODEL_DIRECTORY = TEST_FILES_DIRECTORY / "models"
STORED_OPTIONS = {
    "measure": "gain_ratio",
    "numeric": "equal_width",
    "bins": 4,
    "missing": "separate",
    "let_in": ("age",),
    "copies": "separate",
    "whole_target": "classes",
    "weights": "counts",
    "skip_identifiers": False,
}


def load_pickle(name):
    return pickle.loads((MODEL_DIRECTORY / name).read_bytes())


def get_key_paths(state, prefix=()):
    paths = {(*prefix, key) for key in state}
    for key, value in state.items():
        if isinstance(value, dict):
            paths |= get_key_paths(value, (*prefix, key))
    return paths


@pytest.mark.parametrize(
    ("preset", "table_name"), [("c45", "heart_disease"), ("compact", "housing")]
)
def test_model_is_stored_under_the_keys_of_its_format(monkeypatch, preset, table_name):
    model = ID3Learner(preset)(Table(table_name))
    stored_states = []
    monkeypatch.setattr(type(model), "__setstate__", lambda _, state: stored_states.append(state))
    load_pickle(f"{preset}-v3.pkcls")
    assert get_key_paths(model.__getstate__()) == get_key_paths(stored_states[0])


@pytest.mark.parametrize(
    ("preset", "table_name"), [("c45", "heart_disease"), ("compact", "housing")]
)
def test_format_3_model_loads(preset, table_name):
    model = load_pickle(f"{preset}-v3.pkcls")
    expected = np.loadtxt(MODEL_DIRECTORY / f"{preset}-v3.csv")
    segments = model.segments()
    statistics = [
        (item.rows, item.rate, item.expected_rate, item.low, item.high) for item in segments
    ]
    assert np.array(statistics) == pytest.approx(expected)
    assert set(model.leaves(Table(table_name))) == {segment.leaf for segment in segments}


def test_format_3_model_predicts_the_stored_expected_means():
    model = load_pickle("compact-v3.pkcls")
    data = Table("housing")
    expected_means = np.loadtxt(MODEL_DIRECTORY / "compact-v3.csv")[:, 2]
    means_by_leaf = dict(zip((item.leaf for item in model.segments()), expected_means, strict=True))
    assert model(data) == pytest.approx([means_by_leaf[leaf] for leaf in model.leaves(data)])


def test_format_2_model_with_integer_classes_loads():
    iris = Table("iris")
    domain = Domain(iris.domain.attributes, ContinuousVariable("species"))
    data = Table.from_numpy(domain, iris.X, iris.Y + 1)[::4]
    model = load_pickle("numbered-v2.pkcls")
    expected = np.loadtxt(MODEL_DIRECTORY / "numbered-v2.csv")
    assert model.to_text() == (MODEL_DIRECTORY / "numbered-v2.txt").read_text("utf-8")
    assert np.c_[model(data), model(data, model.Probs)[:, 1]] == pytest.approx(expected)


@pytest.mark.parametrize("is_saved_again", [False, True])
def test_preprocessor_scorer_and_learner_keep_their_options(is_saved_again):
    stored = load_pickle("components-v2.pkl")
    if is_saved_again:
        stored = pickle.loads(pickle.dumps(stored))
    data = Table("heart_disease")
    assert repr(stored["preprocessor"]) == repr(KeepFeatures("best", k=3, **STORED_OPTIONS))
    assert repr(stored["scorer"]) == repr(InfoGainScorer(**STORED_OPTIONS))
    assert stored["scorer"](data)[:3] == pytest.approx([0.03434501, 0.06329706, 0.11802862])
    assert stored["learner"].params["let_in"] == ("age",)
    assert "non-anginal, typical ang}: 1 (45.45/24.45)" in stored["learner"](data).to_text()
