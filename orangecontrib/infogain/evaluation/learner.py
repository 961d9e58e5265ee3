"""The base class of the add-on's Orange learners, which evaluate themselves."""

import warnings
from copy import copy
from functools import cache, partial
from typing import Any

import numpy as np
from Orange.base import Learner
from Orange.data import Table

from ..core.data.folds import DEFAULT_N_FOLDS, DEFAULT_TRAINING_PERCENT
from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..data.options import DataOptions
from ..data.training_data import TrainingData, TrainingDataProvider, load_training_data
from ..models.base import MatchingModel
from ..models.matching import NewDataWarning
from .evaluate import evaluate_estimator
from .modes import EvaluationMode, EvaluationOptions, get_available_modes
from .protocols import Estimator
from .results import ClassificationResult, EvaluationResult, describe_auc_limit


class EvaluatedLearner(Learner):
    """A learner that is tested with its own handling of copies, groups and time."""

    supports_weights = True

    def build_estimator(self) -> Estimator[Any]:
        """Return the algorithm with the learner's parameters."""
        raise NotImplementedError

    def bind_estimator(self, training_data: TrainingData) -> Estimator[Any]:
        """Return the estimator, with any parameters that depend on the table's variables."""
        return self.build_estimator()

    def get_data_options(self) -> DataOptions:
        """Return the validated options that control how the table is interpreted."""
        raise NotImplementedError

    def fit_storage(self, data: Table) -> Any:
        return self(data)

    def cross_validate(
        self,
        data: Table | TrainingDataProvider,
        folds: int | np.ndarray = DEFAULT_N_FOLDS,
        seed: int = 1,
        *,
        progress: ProgressCallback = ignore_progress,
    ) -> EvaluationResult | None:
        """Evaluate the learner by cross-validation.

        The preprocessors, and any feature selection by the Ranker, are repeated in each fold.

        Parameters
        ----------
        data : Table or Source
            Data with exactly one target. A source that does not fit in memory is tested on the rows
            outside its sample instead, and requires the default `folds` and `seed`.
        folds : int or ndarray of shape (n_rows,), default=10
            The number of folds, which are assigned as in Weka, or the fold index of each row.
        seed : int, default=1
            The seed of the fold assignment.
        progress : callable, optional
            Receives the completed fraction, and cancels by raising.

        Returns
        -------
        ClassificationResult, RegressionResult or None
            None if there are too few rows to hold any out.
        """
        training_data = self._load_cross_validation_data(data, progress)
        options = EvaluationOptions(folds=folds, seed=seed)
        is_default = np.ndim(folds) == 0 and options == EvaluationOptions()
        # By default a large source is tested on the rows outside its sample, which needs no folds.
        default_mode = get_available_modes(training_data)[0]
        mode = default_mode if is_default else EvaluationMode.CROSS_VALIDATION
        estimator = self.bind_estimator(training_data)
        result = evaluate_estimator(mode, training_data, estimator, options, progress)
        return _emit_result_warnings(result)

    def percentage_split(
        self,
        data: Table,
        percent: float = DEFAULT_TRAINING_PERCENT,
        seed: int = 1,
        *,
        progress: ProgressCallback = ignore_progress,
    ) -> EvaluationResult | None:
        """Fit a model to a percentage of the shuffled rows, and evaluate it on the others.

        Parameters
        ----------
        data : Table
            A table with exactly one target.
        percent : float, default=66
            The percentage of the rows that is used for training.
        seed : int, default=1
            The seed of the shuffle, which is Weka's.
        progress : callable, optional
            Receives the completed fraction, and cancels by raising.

        Returns
        -------
        ClassificationResult, RegressionResult or None
            None if there are too few rows to hold any out.
        """
        training_data = self._load_training_data(data, progress)
        result = evaluate_estimator(
            EvaluationMode.PERCENTAGE_SPLIT,
            training_data,
            self.bind_estimator(training_data),
            EvaluationOptions(seed=seed, training_percent=percent),
            progress,
        )
        return _emit_result_warnings(result)

    def evaluate(
        self, data: Table, test: Table | None = None, progress: ProgressCallback = ignore_progress
    ) -> EvaluationResult | None:
        """Fit a model to `data`, and evaluate it on `test` or on the training rows.

        Parameters
        ----------
        data : Table
            The training table, with exactly one target.
        test : Table, optional
            The test table, whose columns are matched by name. The default is `data`.
        progress : callable, optional
            Receives the completed fraction, and cancels by raising.

        Returns
        -------
        ClassificationResult or RegressionResult
        """
        training_data = self._load_training_data(data, progress)
        result = evaluate_estimator(
            EvaluationMode.TRAINING_DATA if test is None else EvaluationMode.TEST_DATA,
            training_data,
            self.bind_estimator(training_data),
            progress=progress,
            test_data=test,
        )
        return _emit_result_warnings(result)

    def _attach_evaluation(self, model: MatchingModel, data: Table | TrainingDataProvider) -> None:
        """Let `model`, which was fitted to `data`, cross-validate itself on demand."""
        model.get_held_out_metrics = cache(partial(copy(self).cross_validate, data))

    def _load_cross_validation_data(
        self, data: Table | TrainingDataProvider, progress: ProgressCallback
    ) -> TrainingData:
        return self._load_training_data(data, progress)

    def _load_training_data(
        self, data: Table | TrainingDataProvider, progress: ProgressCallback
    ) -> TrainingData:
        return load_training_data(data, self.get_data_options(), scale_progress(progress, 0, 0))


def _emit_result_warnings(result: EvaluationResult | None) -> EvaluationResult | None:
    """Issue a warning for each notice, leakage or limit of `result`, and return `result`."""
    if result is not None:
        for notice in result.notices:
            warnings.warn(notice, NewDataWarning, stacklevel=3)
        if not result.is_fair:
            warnings.warn(result.leakage_reason, stacklevel=3)
        if isinstance(result, ClassificationResult) and (message := describe_auc_limit(result)):
            warnings.warn(message, stacklevel=3)
    return result
