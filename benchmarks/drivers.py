"""Key Drivers against InterpretML's EBM and logistic regression.

Run it with `python benchmarks/drivers.py [DIRECTORY]`. Each file in DIRECTORY is a table with two
classes. Without one, telco and bank are used, and a million simulated rows are timed too.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import real_tables
from interpret.glassbox import ExplainableBoostingClassifier
from Orange.data import Table
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from synthetic_tables import make_numeric_table
from timing import (
    measure_min_time,
    measure_peak_memory_ratio,
    print_table_header,
    print_table_row,
    time_baseline,
)

from orangecontrib.infogain import DriverLearner, rank


def _fit_ebm(data: Table, **options: int) -> ExplainableBoostingClassifier:
    types = ["nominal" if item.is_discrete else "continuous" for item in data.domain.attributes]
    ebm = ExplainableBoostingClassifier(feature_types=types, interactions=0, n_jobs=2, **options)
    return ebm.fit(data.X, data.Y)


def _compare_quality(data: Table) -> list[float]:
    """Return the mean AUC over five folds of Key Drivers, EBM and logistic regression."""
    encoded = real_tables.encode_for_sklearn(data)
    fold_aucs = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(data.X, data.Y):
        model = DriverLearner()(data[train])
        regression = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
        probabilities = (
            model(data[test], model.Probs),
            _fit_ebm(data[train]).predict_proba(data.X[test]),
            regression.fit(encoded[train], data.Y[train]).predict_proba(encoded[test]),
        )
        fold_aucs.append([roc_auc_score(data.Y[test], item[:, 1]) for item in probabilities])
    return np.mean(fold_aucs, axis=0).tolist()


def _compare_with_peers(tables: list[Table]) -> None:
    titles = "Drivers", "AUC", "EBM", "Logistic", "Lead", "Time", "EBM, one bag"
    print_table_header("Key Drivers against its peers", "Table", "Size", *titles)
    leads = []
    for data in tables:
        fit = partial(DriverLearner(), data)
        aucs = _compare_quality(data)
        leads.append(aucs[0] - max(aucs[1:]))
        seconds = measure_min_time(fit)
        print_table_row(
            data.name,
            f"{len(data):,} x {data.X.shape[1]}",
            len(fit().drivers),
            *(f"{auc:.4f}" for auc in aucs),
            f"{leads[-1]:+.4f}",
            seconds,
            f"{time_baseline(partial(_fit_ebm, data, outer_bags=1)) / seconds:.1f}x",
        )
    print(f"\nMean lead over the better peer: {np.mean(leads):+.4f}")


def _time_large_table() -> None:
    data = make_numeric_table(np.random.default_rng(0), 1_000_000, 20)
    fit = partial(DriverLearner(), data)
    seconds = measure_min_time(fit)
    print_table_header("1,000,000 x 20 numbers", "Time", "In rankings", "Extra memory")
    ranking_seconds = measure_min_time(lambda: rank(data).order)
    print_table_row(
        seconds, f"{seconds / ranking_seconds:.1f}", measure_peak_memory_ratio(fit, data)
    )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Missing values detected")  # EBM's note on its own charts.
    if len(sys.argv) > 1:
        _compare_with_peers([*map(real_tables.load_table, sorted(Path(sys.argv[1]).iterdir()))])
    else:
        _compare_with_peers(
            [*real_tables.load_tables("business/telco.csv", "business/bank.csv.gz")]
        )
        _time_large_table()
