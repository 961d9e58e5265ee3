"""Fitting of an estimator once per fold, with every data-dependent preprocessing step repeated."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from Orange.data import Domain

from ..core.data.folds import ValidationScheme
from ..core.data.units import compute_design_effects
from ..core.evaluation.cross_validation import FittedFold, compute_metrics, fit_folds
from ..core.evaluation.metrics import Metrics, apply_probability_threshold, apply_sampling_design
from ..core.runtime.parallel import ProgressCallback, scale_progress
from ..data.preparation import PreparedData, prepare_data, prepare_preprocessed_data
from ..data.provenance import PreprocessingStep, trace_provenance
from ..data.tables import build_features, build_table
from ..data.training_data import TrainingData
from .modes import EvaluationMode, EvaluationOptions
from .protocols import Estimator

#: Folds are fitted in parallel only up to these sizes; a larger fit uses all threads itself.
_MAX_PARALLEL_ELEMENTS = 1_000_000
_MAX_PARALLEL_FOLDS = 20
#: With fewer cases of the rarer class in a fold, one more or less changes its rate noticeably.
_MIN_CASES_PER_FOLD = 5


@dataclass(frozen=True, eq=False)
class RefittedModels:
    """The models of the folds of a cross-validation or a percentage split."""

    #: The table as it was before any features were selected.
    prepared: PreparedData
    #: May be a generator that fits each fold on demand; see `materialize_folds`.
    folds: Iterable[FittedFold]
    #: Why the held-out rows influenced the features, or "" if they did not.
    leakage_reason: str
    validation_scheme: ValidationScheme

    def materialize_folds(self) -> Self:
        """Fit and keep every fold, so that metrics can be computed for several sizes."""
        return replace(self, folds=tuple(self.folds))

    def compute_metrics(self, estimator: Estimator[Any]) -> Metrics | None:
        """Return the pooled metrics at the size of `estimator`; None if no row is held out."""
        dataset = self.prepared.dataset
        estimator = estimator.resolve_defaults(dataset)
        predict = estimator.predict
        threshold = estimator.resolve_threshold(self.prepared.class_var)
        predictions = (fold.predict_test_rows(predict, dataset.n_classes) for fold in self.folds)
        is_regression = dataset.target_values is not None
        metrics = compute_metrics(predictions, dataset.target, is_regression, self.leakage_reason)
        if metrics is None:
            return None
        units = self.prepared.structure.get_units()
        design_effects = compute_design_effects(dataset, units)[metrics.row_indices]
        metrics = apply_sampling_design(metrics, dataset.weights_are_counts, design_effects)
        metrics = replace(
            metrics,
            validation_scheme=self.validation_scheme,
            has_comparable_folds=self._has_comparable_folds(estimator, metrics.n_folds),
        )
        return apply_probability_threshold(metrics, threshold)

    def _has_comparable_folds(self, estimator: Estimator[Any], n_folds: int) -> bool:
        """Return whether the folds have about equal class rates, or are pooled as Weka does."""
        dataset = self.prepared.dataset
        if self.validation_scheme is not ValidationScheme.RANDOM:
            return False
        minority_weight = dataset.total_weight - dataset.class_totals.max()
        has_enough_cases = minority_weight >= _MIN_CASES_PER_FOLD * n_folds
        return estimator.reproduces_weka or (
            has_enough_cases and not dataset.has_importance_weights
        )


def refit_models(
    mode: EvaluationMode,
    training_data: TrainingData,
    estimator: Estimator[Any],
    options: EvaluationOptions,
    progress: ProgressCallback,
) -> RefittedModels:
    """Assign the rows of `training_data.table` to folds, and fit `estimator` without each fold."""
    provenance = trace_provenance(training_data.table)
    prepared = prepare_data(
        provenance.data, training_data.options, bin_target=False, requires_features=False
    )
    dataset = prepared.dataset
    estimator = estimator.resolve_defaults(dataset)
    prepared.structure.get_units(scale_progress(progress, 0, 0))
    drifting_column = prepared.structure.get_drifting_column(scale_progress(progress, 0, 0))
    calendar_names = drifting_column.calendar_names if drifting_column else frozenset()
    if mode is EvaluationMode.PERCENTAGE_SPLIT:
        folds = prepared.assign_percentage_split(options.training_percent, options.seed)
    else:
        folds = prepared.assign_folds(options.folds, options.seed)

    if steps := (*provenance.steps, *estimator.preprocessors):
        fit_fold = partial(_fit_preprocessed_fold, estimator, prepared, calendar_names, steps)
        is_parallel = False  # Another add-on's preprocessor may not be thread-safe.
    else:
        fit_fold = partial(_fit_fold, estimator, prepared, calendar_names)
        is_parallel = (
            dataset.features.n_elements <= _MAX_PARALLEL_ELEMENTS
            and folds.fold_indices.max() < _MAX_PARALLEL_FOLDS
        )
    fitted_folds = fit_folds(fit_fold, folds, progress, is_parallel)
    return RefittedModels(
        prepared=prepared,
        folds=fitted_folds,
        leakage_reason=provenance.leakage_reason,
        validation_scheme=folds.scheme,
    )


def _fit_fold(
    estimator: Estimator[Any],
    prepared: PreparedData,
    calendar_names: frozenset[str],
    training_weights: np.ndarray,
    test_weights: np.ndarray,
    progress: ProgressCallback,
) -> FittedFold:
    """Fit `estimator` to the rows of `prepared` with `training_weights`."""
    dataset = prepared.dataset.replace_weights(training_weights)
    units = prepared.structure.get_units()
    test_indices = np.flatnonzero(test_weights)
    return FittedFold(
        size_path=estimator.fit_size_path(dataset, units, calendar_names, progress),
        test_features=dataset.features.take_rows(test_indices),
        test_indices=test_indices,
        test_weights=test_weights[test_indices],
    )


def _fit_preprocessed_fold(
    estimator: Estimator[Any],
    prepared: PreparedData,
    calendar_names: frozenset[str],
    steps: tuple[PreprocessingStep, ...],
    training_weights: np.ndarray,
    test_weights: np.ndarray,
    progress: ProgressCallback,
) -> FittedFold:
    """Apply `steps` to the training rows, fit `estimator`, and transform the test rows to match."""
    training_indices = np.flatnonzero((training_weights > 0) & (prepared.dataset.weights > 0))
    table = prepared.data[training_indices]
    if prepared.dataset.is_weighted:
        weights = training_weights[training_indices]
        table = build_table(table, table.domain, table.X, table.Y, table.metas, weights)
    for step in steps:
        progress(0)
        table = step(table)
    target = prepared.class_var
    options = replace(
        prepared.options,
        weight_column=None,
        integer_target="classes" if target.is_discrete else "numbers",
    )
    training = prepare_preprocessed_data(table, prepared, training_indices, options)
    units = training.structure.get_units()
    size_path = estimator.fit_size_path(training.dataset, units, calendar_names, progress)
    test_indices = np.flatnonzero(test_weights)
    test_x = prepared.data[test_indices].transform(Domain(training.attributes)).X
    class_indices = None
    if target.is_discrete:  # A fold may lack some of the integers that count as classes.
        class_indices = np.array([target.values.index(name) for name in training.class_var.values])
    return FittedFold(
        size_path=size_path,
        test_features=build_features(test_x, training.attributes),
        test_indices=test_indices,
        test_weights=test_weights[test_indices],
        class_indices=class_indices,
    )
