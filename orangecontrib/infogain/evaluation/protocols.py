"""What evaluation requires of a learner and of its model."""

from typing import Protocol, Self

import numpy as np
from Orange.data import Table, Variable

from ..core.data.dataset import Dataset, Features
from ..core.data.units import Units
from ..core.evaluation.cross_validation import ModelOutputs
from ..core.evaluation.metrics import Metrics
from ..core.runtime.parallel import ProgressCallback
from ..core.tree.structure import ProbabilityThreshold
from ..data.provenance import PreprocessingStep
from ..data.training_data import TrainingData


class TablePredictions(Protocol):
    """A model's predictions for a table."""

    @property
    def y_true(self) -> np.ndarray | None:
        """The table's target in the model's encoding; None if the table lacks that column."""

    @property
    def metrics(self) -> Metrics | None:
        """The metrics; None if no row has a target value that the model knows."""

    @property
    def notices(self) -> list[str]:
        """One message for each column that is missing or has unknown values."""


class FittedModel(Protocol):
    """A model fitted to all of its training data."""

    @property
    def target(self) -> Variable:
        """The variable that the model predicts."""

    @property
    def outside_sample_metrics(self) -> Metrics | None:
        """The metrics on the rows that the training sample lacks; None if there are none."""

    def predict_table(self, table: Table, progress: ProgressCallback) -> TablePredictions:
        """Predict the rows of `table`, matching its columns by name."""


class Estimator[Path](Protocol):
    """An immutable learning algorithm with its parameters.

    One fit gives a `Path`: the models of every size. Estimators that differ only in the requested
    size can predict from each other's paths.
    """

    @property
    def preprocessors(self) -> tuple[PreprocessingStep, ...]:
        """The steps that are applied to the training table before a fit."""

    @property
    def reproduces_weka(self) -> bool:
        """Whether the metrics of independent rows must equal Weka's."""

    def resolve_defaults(self, dataset: Dataset) -> Self:
        """Return the estimator with every automatic choice made for `dataset`."""

    def resolve_threshold(self, target: Variable) -> ProbabilityThreshold | None:
        """Return the probability threshold, if any, with its class as an index into `target`."""

    def fit_size_path(
        self,
        dataset: Dataset,
        units: Units | None,
        calendar_names: frozenset[str],
        progress: ProgressCallback,
    ) -> Path:
        """Fit the models of every size.

        `calendar_names` are the features whose ranges later rows will fall outside of.
        """

    def predict(self, size_path: Path, features: Features) -> ModelOutputs:
        """Predict with the model of the requested size."""

    def fit_model(self, training_data: TrainingData, progress: ProgressCallback) -> FittedModel:
        """Preprocess all of `training_data` and fit the model of the requested size."""
