"""The immutable result of an evaluation."""

from dataclasses import dataclass, fields
from typing import cast

import numpy as np
from Orange.data import Variable

from ..core.evaluation.metrics import ClassificationMetrics, Metrics, RegressionMetrics
from .classify_pane import MAX_CONFUSION_CLASSES, format_classify_pane
from .modes import EvaluationMode


@dataclass(frozen=True, eq=False, kw_only=True)
class _EvaluationContext:
    """The fields that an evaluation result has in addition to its metrics."""

    target: Variable
    mode: EvaluationMode
    #: One message for each column of the tested table that is missing or has unknown values.
    notices: tuple[str, ...] = ()

    def to_text(self, max_classes: int = MAX_CONFUSION_CLASSES) -> str:
        """Format the result as Weka's Classify pane does.

        Parameters
        ----------
        max_classes : int, default=2000
            With more classes than this, the confusion matrix is omitted.

        Returns
        -------
        str
        """
        return format_classify_pane(cast(Metrics, self), self.target, self.mode, max_classes)


@dataclass(frozen=True, eq=False)
class ClassificationResult(_EvaluationContext, ClassificationMetrics):
    """Classification metrics, with the target and the evaluation mode.

    Attributes
    ----------
    accuracy : float
        The weighted fraction of test rows that were classified correctly.
    auc : float
        The area under the ROC curve.
    confusion : ndarray of shape (n_classes, n_classes), dtype float64
        The weight of the test rows, by actual class (row) and predicted class (column).
    recall, precision : ndarray of shape (n_classes,), dtype float64
    validation_scheme : {"random", "grouped", "chronological"}
        How the test rows were kept apart from the training rows.
    is_fair : bool
        False if the test rows were not independent of the fit; `leakage_reason` says why.
    """


@dataclass(frozen=True, eq=False)
class RegressionResult(_EvaluationContext, RegressionMetrics):
    """Regression metrics, with the target and the evaluation mode.

    Attributes
    ----------
    r2 : float
        The coefficient of determination.
    mae, rmse : float
        The mean absolute error and the root mean squared error.
    validation_scheme : {"random", "grouped", "chronological"}
        How the test rows were kept apart from the training rows.
    is_fair : bool
        False if the test rows were not independent of the fit; `leakage_reason` says why.
    """


EvaluationResult = ClassificationResult | RegressionResult


def describe_auc_limit(metrics: ClassificationMetrics) -> str:
    """Return a sentence if `metrics.auc` leaves out some of the tested classes, else ""."""
    n_classes = np.count_nonzero(metrics.class_totals[metrics.probability_classes])
    if n_classes == np.count_nonzero(metrics.class_totals):
        return ""
    return f"The AUC counts only the {n_classes:,} commonest classes."


def build_result(
    metrics: Metrics, target: Variable, mode: EvaluationMode, notices: tuple[str, ...] = ()
) -> EvaluationResult:
    """Attach the context of an evaluation to its metrics."""
    values = {field.name: getattr(metrics, field.name) for field in fields(metrics)}
    is_classification = isinstance(metrics, ClassificationMetrics)
    result_class = ClassificationResult if is_classification else RegressionResult
    return result_class(**values, target=target, mode=mode, notices=notices)
