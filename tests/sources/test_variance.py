"""The share of variance of a source that is sampled."""

import numpy as np
import pandas as pd
import pytest

from orangecontrib.infogain import open_source, rank


def test_share_counts_all_rows_and_caps_an_outlier(tmp_path):
    rng = np.random.default_rng(0)
    row_count = 6_000
    frame = pd.DataFrame({"plan": rng.choice(["a", "b", "c"], row_count)})
    frame["amount"] = 1e6 + 2 * (frame.plan == "a") + rng.normal(size=row_count)
    deviations = frame.amount - frame.groupby("plan").amount.transform("mean")
    expected = 1 - (deviations**2).sum() / (row_count - 3) / frame.amount.var()
    for name, tolerance in (("clean", 1e-9), ("outlier", 0.005)):
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
        source = open_source(tmp_path / f"{name}.csv", target="amount", most_cells=2_000)
        ranking = rank(source, "variance")
        assert ranking.has_sampled_bins
        assert ranking.scores[0] == pytest.approx(expected, abs=tolerance)
        frame.loc[0, "amount"] = 1e12
