"""Tests that the searches for near duplicates and codes cover all columns, or report a limit."""

import numpy as np

from orangecontrib.infogain import chance_test, rank
from orangecontrib.infogain.ranking.column_diagnostics import ColumnDiagnostics
from tests.support import make_table


def diagnose_columns(x, y, n_values):
    return ColumnDiagnostics(rank(make_table(x, y, [n_values] * x.shape[1])), [])


def get_notice_text(diagnostics):
    return " ".join(notice.text for notice in diagnostics.build_notices())


def test_near_duplicate_is_found_among_low_ranked_columns():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    x = rng.integers(2, size=(1000, 60))
    x[:, :58] = np.where(rng.random((1000, 58)) < 0.3, y[:, None], x[:, :58])
    x[:, 59] = x[:, 58] ^ (np.arange(1000) < 3)
    diagnostics = diagnose_columns(x, y, n_values=2)
    assert sorted(diagnostics.duplicate_columns.original_indices[58:])[1] in (58, 59)
    assert "were checked" not in get_notice_text(diagnostics)


def test_limits_are_reported_for_wide_table():
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=(100, 400))
    y = rng.integers(2, size=100)
    assert "Only the best 300 features" in get_notice_text(diagnose_columns(x, y, n_values=3))
    assert "Of 400 numeric columns" in get_notice_text(diagnose_columns(x, y, n_values=0))


def test_chance_test_reports_its_subsample():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(70_000, 1))
    data = make_table(x, rng.integers(2, size=len(x)), [2])
    assert 29_000 < chance_test(data).n_sampled_rows < 31_000
    assert chance_test(data[:50_000]).n_sampled_rows == 0
