"""The Compact method against J48 and tuned scikit-learn, on real datasets with shared folds."""

import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import real_tables
from Orange.data import Table
from scipy.stats import gmean
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from timing import print_table_header, print_table_row, time_once

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.core.runtime.parallel import N_THREADS

PARAM_GRID = {"max_leaf_nodes": [2, 4, 8, 16, 32, 64, 160]}


class FoldResult(NamedTuple):
    """The test predictions, tree size and fit time of one fold."""

    predictions: np.ndarray
    leaf_count: int
    fit_seconds: float


#: Called with a table, its training row indices and its test row indices.
type FoldEvaluator = Callable[[Table, np.ndarray, np.ndarray], FoldResult]


class BenchmarkResult(NamedTuple):
    """Pooled cross-validation results. `fit_seconds` is the total over all folds."""

    y_true: np.ndarray
    predictions: np.ndarray
    mean_leaf_count: float
    fit_seconds: float

    @property
    def accuracy(self) -> float:
        return float((self.predictions.argmax(axis=1) == self.y_true).mean())

    @property
    def auc(self) -> float:
        """The AUC of each class against the rest, weighted by the class's frequency."""
        classes, counts = np.unique(self.y_true.astype(int), return_counts=True)
        scores = [roc_auc_score(self.y_true == c, self.predictions[:, c]) for c in classes]
        return float(np.average(scores, weights=counts))

    @property
    def r2(self) -> float:
        return float(r2_score(self.y_true, self.predictions))

    @property
    def log_loss(self) -> float:
        """The mean cross-entropy in bits."""
        row_indices = np.arange(len(self.y_true))
        true_class_probabilities = self.predictions[row_indices, self.y_true.astype(int)]
        return float(-np.log2(true_class_probabilities.clip(1e-15)).mean())


def make_infogain_evaluator(preset: str, **options: Any) -> FoldEvaluator:
    """Return an evaluator for `ID3Learner(preset, **options)`."""

    def evaluate_fold(
        data: Table, train_indices: np.ndarray, test_indices: np.ndarray
    ) -> FoldResult:
        learner = ID3Learner(preset, **options)
        training_data = data[train_indices]
        models = []
        fit_seconds = time_once(lambda: models.append(learner(training_data)))
        (model,) = models
        prediction_type = model.Probs if data.domain.has_discrete_class else model.Value
        return FoldResult(
            predictions=model(data[test_indices], prediction_type),
            leaf_count=model.leaf_count(),
            fit_seconds=fit_seconds,
        )

    return evaluate_fold


def make_sklearn_evaluator(
    max_leaves: int | None = None, min_leaf: int = 1, scoring: str | None = None
) -> FoldEvaluator:
    """Return an evaluator for a scikit-learn tree.

    If `max_leaves` is None, it is grid-searched for `scoring`, by default accuracy or R².
    """

    def evaluate_fold(
        data: Table, train_indices: np.ndarray, test_indices: np.ndarray
    ) -> FoldResult:
        x = real_tables.encode_for_sklearn(data)
        is_classification = data.domain.has_discrete_class
        if is_classification:
            tree = DecisionTreeClassifier(criterion="entropy")
        else:
            tree = DecisionTreeRegressor()
        tree.set_params(random_state=0, max_leaf_nodes=max_leaves, min_samples_leaf=min_leaf)
        # Bank is sorted by date, so unshuffled folds would select far too few leaves.
        inner_cv = _create_splitter(data) if scoring or not is_classification else 5
        estimator = (
            tree if max_leaves else GridSearchCV(tree, PARAM_GRID, cv=inner_cv, scoring=scoring)
        )
        fit_seconds = time_once(lambda: estimator.fit(x[train_indices], data.Y[train_indices]))
        if not max_leaves:
            tree = estimator.best_estimator_
        if is_classification:
            predictions = np.zeros((len(test_indices), len(data.domain.class_var.values)))
            predictions[:, tree.classes_.astype(int)] = tree.predict_proba(x[test_indices])
        else:
            predictions = tree.predict(x[test_indices])
        return FoldResult(
            predictions=predictions, leaf_count=tree.get_n_leaves(), fit_seconds=fit_seconds
        )

    return evaluate_fold


def make_lightgbm_evaluator() -> FoldEvaluator:
    """Return an evaluator for LightGBM's 100 boosted trees, on a table with two classes."""

    def evaluate_fold(
        data: Table, train_indices: np.ndarray, test_indices: np.ndarray
    ) -> FoldResult:
        training_data = data[train_indices]
        boosters = []
        fit_seconds = time_once(lambda: boosters.append(fit_lightgbm(training_data)))
        (booster,) = boosters
        rates = booster.predict(data.X[test_indices])
        return FoldResult(
            predictions=np.column_stack([1 - rates, rates]),
            leaf_count=sum(tree["num_leaves"] for tree in booster.dump_model()["tree_info"]),
            fit_seconds=fit_seconds,
        )

    return evaluate_fold


def fit_lightgbm(data: Table, **parameters: Any) -> Any:
    """Bin `data`, which has two classes, and fit LightGBM on as many threads as Compact uses."""
    import lightgbm

    categorical = [index for index, v in enumerate(data.domain.attributes) if v.is_discrete]
    dataset = lightgbm.Dataset(data.X, data.Y, categorical_feature=categorical)
    defaults = {"objective": "binary", "num_threads": N_THREADS, "verbose": -1}
    return lightgbm.train(defaults | parameters, dataset)


def _create_splitter(data: Table) -> KFold | StratifiedKFold:
    splitter_class = StratifiedKFold if data.domain.has_discrete_class else KFold
    return splitter_class(5, shuffle=True, random_state=0)


def create_folds(data: Table) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the training and the test row indices of five seeded folds."""
    with warnings.catch_warnings(action="ignore"):  # Some classes have fewer rows than folds.
        return list(_create_splitter(data).split(data.X, data.Y))


def run_cross_validation(evaluate_fold: FoldEvaluator, data: Table) -> BenchmarkResult:
    """Run `evaluate_fold` on five seeded folds of `data`, and pool the results."""
    folds = create_folds(data)
    with warnings.catch_warnings(action="ignore"):
        results = [
            evaluate_fold(data, train_indices, test_indices)
            for train_indices, test_indices in folds
        ]
    return BenchmarkResult(
        y_true=data.Y[np.concatenate([test_indices for _, test_indices in folds])],
        predictions=np.concatenate([result.predictions for result in results]),
        mean_leaf_count=float(np.mean([result.leaf_count for result in results])),
        fit_seconds=sum(result.fit_seconds for result in results),
    )


def _compare_methods(
    title: str,
    tables: list[Table],
    evaluators: dict[str, FoldEvaluator],
    metrics: dict[str, Callable[[BenchmarkResult], float]],
) -> None:
    print_table_header(title, "Method", *metrics, "Leaves", "Time, of tuned scikit-learn's")
    results_by_method = {
        name: [run_cross_validation(evaluator, table) for table in tables]
        for name, evaluator in evaluators.items()
    }
    baseline_results = results_by_method["scikit-learn, tuned"]
    baseline_seconds = np.array([result.fit_seconds for result in baseline_results])
    for name, results in results_by_method.items():
        time_ratios = [result.fit_seconds for result in results] / baseline_seconds
        mean_scores = [
            np.mean([metric(result) for result in results]) for metric in metrics.values()
        ]
        print_table_row(
            name,
            *(f"{score:.3f}" for score in mean_scores),
            f"{gmean([result.mean_leaf_count for result in results]):.1f}",
            f"{gmean(time_ratios):.3f}, at most {time_ratios.max():.2f}",
        )


def _benchmark_business_tables() -> None:
    evaluators = {
        "Compact": make_infogain_evaluator("compact"),
        "Compact, 12 leaves at most": make_infogain_evaluator("compact", max_leaves=12),
        "J48": make_infogain_evaluator("c45"),
        "scikit-learn, tuned for AUC": make_sklearn_evaluator(scoring="roc_auc"),
    }
    if find_spec("lightgbm"):
        evaluators["LightGBM, 100 trees"] = make_lightgbm_evaluator()
    tables = list(real_tables.load_tables("business/telco.csv", "business/bank.csv.gz"))
    print_table_header("AUC and leaves", "Method", *(table.name for table in tables))
    for name, evaluator in evaluators.items():
        summaries = []
        for table in tables:
            result = run_cross_validation(evaluator, table)
            summaries.append(f"{result.auc:.3f}, {result.mean_leaf_count:.0f}")
        print_table_row(name, *summaries)


def run_benchmarks(_rng: np.random.Generator) -> None:
    """Print the accuracy, tree size and fit time of each method."""
    if not real_tables.DATASETS_DIRECTORY.exists():
        print("\nCompact is not compared: ../shared/tables is not here.")
        return
    for name in ("iris", "housing"):  # Warm-up: loads the kernels.
        for preset in ("compact", "c45" if name == "iris" else "cart"):
            ID3Learner(preset)(Table(name))
    tuned_baseline = {"scikit-learn, tuned": make_sklearn_evaluator()}
    evaluators = {
        "Compact": make_infogain_evaluator("compact"),
        "Compact, 8 leaves at most": make_infogain_evaluator("compact", max_leaves=8),
        "J48": make_infogain_evaluator("c45"),
        **tuned_baseline,
        "scikit-learn, 8 leaves": make_sklearn_evaluator(8),
    }
    metrics = {
        "Accuracy": lambda result: result.accuracy,
        "Log loss": lambda result: result.log_loss,
    }
    _compare_methods(
        "22 tables with classes",
        list(real_tables.load_tables(*real_tables.CLASSIFICATION_TABLES)),
        evaluators,
        metrics,
    )
    _compare_methods(
        "7 tables with numbers",
        list(real_tables.load_tables(*real_tables.REGRESSION_TABLES, "business/ames.csv")),
        {"Compact": make_infogain_evaluator("compact", whole_target="numbers"), **tuned_baseline},
        {"R²": lambda result: result.r2},
    )
    _benchmark_business_tables()
