"""A tree's predictions for a table, and their metrics."""

from dataclasses import dataclass

import numpy as np
from Orange.data import Table, Variable

from ..core.data.dataset import Features
from ..core.evaluation.cross_validation import ModelOutputs
from ..core.evaluation.metrics import Metrics
from ..core.runtime.parallel import ProgressCallback, ignore_progress
from ..core.tree.predict import Prediction, find_leaf_indices, predict
from ..data.options import DataOptions
from ..evaluation.evaluate import compute_table_metrics
from .model import ID3Model


@dataclass(frozen=True, eq=False)
class TestPredictions:
    """A model's predictions for a table and, if the table has the target, their metrics."""

    data: Table
    features: Features
    prediction: Prediction
    leaf_indices: np.ndarray  # One per row, even if the row is distributed over several leaves.
    y_true: np.ndarray | None  # In the model's encoding; NaN where it is missing or unknown.
    metrics: Metrics | None
    notices: list[str]  # One message for each column that is absent or has unknown values.

    @classmethod
    def from_model(
        cls,
        model: ID3Model,
        data: Table,
        options: DataOptions,
        progress: ProgressCallback = ignore_progress,
    ) -> "TestPredictions":
        """Predict `data`. `options` are the learner's, and determine the row weights."""
        tree = model.predicting_tree
        match = model.match_table(data)
        prediction = predict(tree, match.features, progress)
        metrics = None
        if match.y_true is not None:
            outputs = ModelOutputs.from_tree_prediction(tree, prediction)
            is_regression = model.target.is_continuous
            metrics = compute_table_metrics(data, match.y_true, outputs, options, is_regression)
        if tree.is_leaf[prediction.node_indices].all():
            leaf_indices = prediction.node_indices
        else:
            leaf_indices = find_leaf_indices(tree, match.features)
        return cls(
            data=data,
            features=match.features,
            prediction=prediction,
            leaf_indices=leaf_indices,
            y_true=match.y_true,
            metrics=metrics,
            notices=match.notices,
        )


@dataclass(frozen=True, eq=False)
class FittedTree:
    """An `ID3Model` as the `FittedModel` that evaluation takes."""

    model: ID3Model
    data_options: DataOptions
    outside_sample_metrics: Metrics | None

    @property
    def target(self) -> Variable:
        return self.model.target

    def predict_table(self, table: Table, progress: ProgressCallback) -> TestPredictions:
        return TestPredictions.from_model(self.model, table, self.data_options, progress)
