"""Tests that the tree does not depend on thread count, batch size or buffer reallocation."""

import numpy as np
import pytest

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.core.runtime import kernels, parallel
from orangecontrib.infogain.core.tree.greedy import grower, parallel_builder
from tests.support import make_random_table, set_numeric_target


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("preset", ["id3", "cart", "c45"])
def test_parallel_build_matches_serial_build(seed, preset, monkeypatch):
    monkeypatch.setattr(kernels, "MAX_INTERPRETED_JOB_SIZE", -1)
    data = make_random_table(seed, n_rows=1500, with_weights=seed % 3 == 0)
    if seed % 2 and preset != "c45":
        data = set_numeric_target(data, data.Y + np.random.default_rng(seed).normal(size=len(data)))
    learner = ID3Learner(preset, prune=seed % 4 > 1)
    monkeypatch.setattr(parallel, "N_THREADS", 1)
    serial_model = learner(data)
    monkeypatch.setattr(parallel, "N_THREADS", 8)
    monkeypatch.setattr(grower, "_MAX_BATCH_ELEMENTS", 1)
    monkeypatch.setattr(parallel_builder, "_MIN_TASK_ELEMENTS", 1)
    parallel_model = learner(data)
    assert parallel_model.to_text() == serial_model.to_text()
    assert np.array_equal(parallel_model.tree.weight, serial_model.tree.weight)
    assert np.array_equal(parallel_model.tree.status, serial_model.tree.status)
