"""The sentences that state what an additive model has found."""

import math
from typing import NamedTuple

import numpy as np

from ..core.drivers.summary import find_interacting_pair, find_proxy_columns
from ..core.evaluation.metrics import ClassificationMetrics, Metrics, RegressionMetrics
from ..formatting.values import (
    format_count,
    format_list,
    format_points,
    is_date,
    quote_name,
)
from .effects import DriverEffect
from .estimator import FittedDrivers
from .model import DriverModel

#: A tree does clearly better if its AUC or R² is higher by this much, and by `_MIN_Z` errors.
_MIN_QUALITY_DIFFERENCE = 0.01
_MIN_Z = 2.5


def format_spread(model: DriverModel, effect: DriverEffect) -> str:
    """Format the difference between a driver's extreme levels, in points or the target's units."""
    if model.target_class is None:
        return model.format_amount(effect.spread)
    return format_points(effect.spread)


def describe_finding(
    model: DriverModel, effects: list[DriverEffect], is_ascending: bool = False
) -> str:
    """Return one sentence on the first of `effects`, or on there being none.

    With `is_ascending`, it speaks of the lowest level.
    """
    if not effects:
        rows_text = format_count(model.summary.row_count, "row")
        return f"In these {rows_text}, no column clearly goes with {model.outcome_name}."
    lowest, highest = effects[0].find_extreme_levels()
    level, other = (lowest, highest) if is_ascending else (highest, lowest)
    subject = model.outcome_name
    if model.target_class is not None:
        subject = f"the rate of {subject}"
    words = ("later", "earlier") if is_date(model.target) else ("higher", "lower")
    text = (
        f"Other things equal, {subject} is {format_spread(model, effects[0])} "
        f"{words[is_ascending]} where {quote_name(effects[0].feature)} is "
        f"{level.label} than where it is {other.label}."
    )
    if highest.observed - lowest.observed < effects[0].spread / 2:
        values = format_list([model.format_value(item.observed) for item in (level, other)])
        text += f" Alone they have {values}, since those rows differ in the other drivers too."
    return text


class OtherColumn(NamedTuple):
    """A feature that is not a driver, and why."""

    name: str
    reason: str  # A predicate, such as "adds nothing once “tenure” is known".
    is_proxy: bool = False


def describe_other_columns(fitted: FittedDrivers) -> list[OtherColumn]:
    """Return every feature that is not a driver, the proxy columns first."""
    dataset = fitted.prepared.dataset
    names = dataset.features.names
    is_truncated = len(fitted.model.drivers) < fitted.fit.default_count
    reasons = {}
    for proxy in find_proxy_columns(fitted.fit):
        drivers = [quote_name(names[column]) for column in proxy.driver_columns]
        verb = "is" if len(drivers) == 1 else "are"
        reasons[proxy.column] = f"adds nothing once {format_list(drivers)} {verb} known"
        if is_truncated:
            reasons[proxy.column] = "tells something alone, but is not among the strongest"
    proxy_count = len(reasons)
    driver_columns = {function.column for function in fitted.fit.model.functions}
    searched_columns = {candidate.column for candidate in fitted.fit.candidates}
    for column in range(len(names)):
        if column in driver_columns or column in reasons:
            continue
        if column in searched_columns:
            reasons[column] = "is not among the strongest" if is_truncated else "adds too little"
        elif dataset.is_identifier[column]:
            reasons[column] = "is set aside as an identifier"
        elif names[column] in fitted.calendar_names:
            reasons[column] = "rises with time, so new rows would fall outside its steps"
        else:
            reasons[column] = "was not searched, since others tell more alone"
    return [
        OtherColumn(name=names[column], reason=reason, is_proxy=index < proxy_count)
        for index, (column, reason) in enumerate(reasons.items())
    ]


def describe_tree_advantage(fitted: FittedDrivers, metrics: Metrics, tree_metrics: Metrics) -> str:
    """Return a sentence if a tree did clearly better on the same held-out rows, or else ""."""
    target_class = fitted.model.target_class
    if not np.array_equal(metrics.row_indices, tree_metrics.row_indices):
        return ""
    own_quality, own_errors = _measure_quality(metrics, target_class)
    tree_quality, tree_errors = _measure_quality(tree_metrics, target_class)
    differences = own_errors - tree_errors
    mean = np.average(differences, weights=metrics.weights)
    variance = np.average((differences - mean) ** 2, weights=metrics.weights)
    standard_error = math.sqrt(variance * metrics.design_effect / metrics.total_weight)
    if not (
        tree_quality > own_quality + _MIN_QUALITY_DIFFERENCE and mean > _MIN_Z * standard_error
    ):
        return ""
    name = "R²" if target_class is None else "AUC"
    figures = f"{name} {tree_quality:z.2f} against {own_quality:z.2f}".replace("-", "−")
    text = f"The ID3 Tree does clearly better on unseen rows ({figures})"
    if (pair := find_interacting_pair(fitted.fit)) is None:
        return f"{text}. Look at its segments too."
    names = [quote_name(fitted.prepared.attributes[column].name) for column in pair]
    return (
        f"{text}, because columns act together, above all {format_list(names)}. The effects here "
        "are averages; its segments show the combinations."
    )


def _measure_quality(metrics: Metrics, target_class: int | None) -> tuple[float, np.ndarray]:
    """Return the AUC or R², and each held-out row's squared error on a scale near 1."""
    if isinstance(metrics, RegressionMetrics):
        scale = np.abs(metrics.actual).max() or 1
        return metrics.r2, (metrics.actual / scale - metrics.predicted / scale) ** 2
    assert isinstance(metrics, ClassificationMetrics) and target_class is not None
    errors = (metrics.actual == target_class) - metrics.get_probabilities(target_class)
    return metrics.compute_class_auc(target_class), errors**2
