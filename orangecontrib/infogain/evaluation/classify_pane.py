"""Formatting of evaluation metrics as in the Classify pane of Weka 3.8 and 3.9."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice, product
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from Orange.data import Variable

from ..core.data.folds import ValidationScheme
from ..core.evaluation import weka_metrics
from ..core.evaluation.metrics import ClassificationMetrics, Metrics
from ..formatting.weka import format_aligned, format_rounded
from .modes import EvaluationMode

#: The confusion matrix is quadratic in the number of classes, so it is omitted above this many.
MAX_CONFUSION_CLASSES = 2_000


class _MetricColumn(NamedTuple):
    """A column of the table "Detailed Accuracy By Class"."""

    title: str
    width: int


#: In the order of the fields of `PerClassMetrics`.
_METRIC_COLUMNS = (
    _MetricColumn(title="TP Rate", width=9),
    _MetricColumn(title="FP Rate", width=9),
    _MetricColumn(title="Precision", width=11),
    _MetricColumn(title="Recall", width=9),
    _MetricColumn(title="F-Measure", width=11),
    _MetricColumn(title="MCC", width=9),
    _MetricColumn(title="ROC Area", width=10),
    _MetricColumn(title="PRC Area", width=10),
)
_HEADINGS = {
    EvaluationMode.TRAINING_DATA: "Evaluation on training set",
    EvaluationMode.CROSS_VALIDATION: "Stratified cross-validation",
    EvaluationMode.PERCENTAGE_SPLIT: "Evaluation on test split",
    EvaluationMode.OUTSIDE_SAMPLE: "Evaluation on test split",
    EvaluationMode.TEST_DATA: "Evaluation on test set",
}


def format_classify_pane(
    metrics: Metrics,
    target: Variable,
    mode: EvaluationMode,
    max_classes: int = MAX_CONFUSION_CLASSES,
) -> str:
    """Format the summary and, for classification, the per-class table and the confusion matrix.

    `target` is the model's `target`. With over `max_classes` classes, the matrix is omitted.
    """
    is_chronological = metrics.validation_scheme is ValidationScheme.CHRONOLOGICAL
    heading = "Evaluation on later rows" if is_chronological else _HEADINGS[mode]
    if isinstance(metrics, ClassificationMetrics):
        probabilities = weka_metrics.get_sparse_probabilities(metrics)
        errors = weka_metrics.compute_classification_errors(metrics, probabilities)
        summary = [*_format_accuracy_lines(metrics), *_format_error_lines(errors)]
        per_class_metrics = weka_metrics.compute_per_class_metrics(metrics, probabilities)
        tables = [
            "",
            "=== Detailed Accuracy By Class ===",
            "",
            *_format_per_class_table(per_class_metrics, metrics.class_totals, target.values),
            "",
            "=== Confusion Matrix ===",
            "",
            *_format_confusion_matrix(metrics, target.values, max_classes),
        ]
    else:
        if mode is EvaluationMode.CROSS_VALIDATION and not is_chronological:
            heading = "Cross-validation"
        correlation = weka_metrics.compute_correlation(metrics)
        summary = [
            _format_summary_line("Correlation coefficient", correlation),
            *_format_error_lines(weka_metrics.compute_regression_errors(metrics)),
        ]
        tables = []
    summary.append(_format_summary_line("Total Number of Instances", metrics.total_weight))
    if metrics.ignored_weight:
        label = "Ignored Class Unknown Instances".ljust(43)
        summary.append(_format_summary_line(label, metrics.ignored_weight))
    return "\n".join([f"=== {heading} ===", "=== Summary ===", "", *summary, *tables, ""])


def _format_summary_value(value: float) -> str:
    return format_aligned(value, 12, 4) if math.isfinite(value) else "NaN".rjust(7).ljust(12)


def _format_summary_line(label: str, value: float) -> str:
    return label.ljust(35) + _format_summary_value(value)


def _format_accuracy_lines(metrics: ClassificationMetrics) -> list[str]:
    lines = []
    for adverb, is_correct in (("Correctly", True), ("Incorrectly", False)):
        weight = metrics.weights[metrics.is_correct == is_correct].sum()
        count_text = _format_summary_line(f"{adverb} Classified Instances", weight)
        percent_text = _format_summary_value(100 * weight / metrics.total_weight)
        lines.append(f"{count_text}     {percent_text} %")
    kappa = round(weka_metrics.compute_kappa(metrics), 12) + 0.0  # Adding 0.0 turns -0.0 into 0.0.
    return [*lines, _format_summary_line("Kappa statistic", kappa)]


def _format_error_lines(errors: weka_metrics.ErrorMetrics) -> list[str]:
    absolute_percent = 100 * errors.relative_absolute
    squared_percent = 100 * errors.root_relative_squared
    return [
        _format_summary_line("Mean absolute error", errors.mean_absolute),
        _format_summary_line("Root mean squared error", errors.root_mean_squared),
        _format_summary_line("Relative absolute error", absolute_percent) + " %",
        _format_summary_line("Root relative squared error", squared_percent) + " %",
    ]


def _format_per_class_table(
    metrics: weka_metrics.PerClassMetrics, class_totals: np.ndarray, class_names: Sequence[str]
) -> list[str]:
    widths = [column.width for column in _METRIC_COLUMNS]

    def format_row(label: str, texts: Iterable[str], class_name: str) -> str:
        return label.ljust(17) + "".join(map(str.ljust, texts, widths)) + class_name

    lines = [format_row("", [column.title for column in _METRIC_COLUMNS], "Class")]
    for values, class_name in zip(np.transpose(metrics).tolist(), class_names, strict=True):
        lines.append(format_row("", map(_format_rate, values), class_name))
    averages = metrics.compute_weighted_averages(class_totals)
    lines.append(format_row("Weighted Avg.", map(_format_rate, averages), ""))
    return lines


def _format_rate(value: float) -> str:
    if math.isnan(value):
        return "?"
    rounded_text = format_rounded(round(value, 12) + 0.0, 3)
    return f"{float(rounded_text):.3f}"


def _generate_class_ids() -> Iterator[str]:
    """Yield Weka's short class labels: a, b, ..., z, aa, ab, and so on."""
    for length in count(1):
        for characters in product(ascii_lowercase, repeat=length):
            yield "".join(characters)


def _format_confusion_matrix(
    metrics: ClassificationMetrics, class_names: Sequence[str], max_classes: int
) -> list[str]:
    n_classes = len(class_names)
    if n_classes > max_classes:
        return [f"Left out: there are {n_classes:,} classes, and it shows up to {max_classes:,}."]
    matrix = metrics.confusion
    distinct_counts = np.unique(matrix)
    has_fractions = (np.abs(distinct_counts - np.rint(distinct_counts)) >= 0.01).any()
    n_decimals = 2 if has_fractions else 0
    fraction_width = 3 if has_fractions else 0
    class_ids = list(islice(_generate_class_ids(), n_classes))
    n_digits = len(str(int(distinct_counts[-1])))
    width = max(
        max(n_digits, len(class_ids[-1])) + fraction_width, 1 + int(math.log(n_classes, 26))
    )
    # Each distinct count is formatted only once.
    count_texts = np.array(
        [" " + format_aligned(value, width, n_decimals) for value in distinct_counts.tolist()],
        object,
    )
    text_rows = count_texts[np.searchsorted(distinct_counts, matrix)].tolist()
    header = "".join(
        f" {class_id:>{width - fraction_width}}{'':{fraction_width}}" for class_id in class_ids
    )
    lines = [f"{header}   <-- classified as"]
    for texts, class_id, class_name in zip(text_rows, class_ids, class_names, strict=True):
        lines.append(f"{''.join(texts)} | {class_id:>{width}} = {class_name}")
    return lines
