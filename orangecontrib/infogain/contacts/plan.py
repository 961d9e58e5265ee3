"""Whom to contact, and the cases and the gain to expect."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from Orange.data import Table

from ..core.errors import DataError
from ..core.evaluation.calibration import Calibration
from ..core.evaluation.metrics import ClassificationMetrics, Metrics
from ..data.options import DataOptions
from ..data.repairs import drop_non_data_rows
from ..data.targets import get_default_target_class
from ..formatting.values import format_list, quote_name
from ..models.base import MatchingModel


class RowRanking(NamedTuple):
    """Some rows of a table, best first. Rows with equal predictions keep the table's order.

    Attributes
    ----------
    row_indices : ndarray of int of shape (n_ranked,)
    expected : ndarray of shape (n_ranked,)
        Each row's probability of being a case, or its predicted number, as the model gives it.
    held_out_rates : ndarray of shape (n_ranked,) or None
        If held-out rows refuted the model's probabilities, the rate among those scored alike.
    """

    row_indices: np.ndarray
    expected: np.ndarray
    held_out_rates: np.ndarray | None = None

    @classmethod
    def from_predictions(
        cls,
        predictions: np.ndarray,
        row_indices: np.ndarray,
        target_class: int | None,
        held_out_metrics: Metrics | None,
        is_ascending: bool = False,
    ) -> Self:
        """Rank `row_indices` by `predictions`, which has one element for each row of the table."""
        values = predictions[row_indices]
        order = np.argsort(values if is_ascending else -values, kind="stable")
        calibration = None
        if target_class is not None and isinstance(held_out_metrics, ClassificationMetrics):
            calibration = Calibration.from_metrics(held_out_metrics, target_class)
        expected = values[order]
        rates = None if calibration is None else calibration.correct_probabilities(expected)
        return cls(row_indices=row_indices[order], expected=expected, held_out_rates=rates)


@dataclass(frozen=True, eq=False)
class ContactPlan:
    """The result of `plan_contacts`.

    Attributes
    ----------
    row_indices : ndarray of int of shape (n_contacted,)
        The rows to contact, best first.
    probabilities : ndarray of shape (n_contacted,)
        As the model gives them.
    expected_cases : float
        The number of those rows that are expected to be cases: the sum of `probabilities`, unless
        held-out rows refuted them.
    expected_profit : float
        Their value less the cost of all contacts.
    best_row_count : int
        The number of rows that are worth their cost, whatever the limit.
    profit_curve : ndarray of shape (n_rows + 1,)
        The expected profit of contacting each number of rows, from 0.
    """

    row_indices: np.ndarray
    probabilities: np.ndarray
    expected_cases: float
    expected_profit: float
    best_row_count: int
    profit_curve: np.ndarray

    @classmethod
    def from_ranking(
        cls, ranking: RowRanking, max_rows: int | None, cost: float, value: float
    ) -> Self:
        """Take the rows of `ranking` that are worth `cost`, up to `max_rows`."""
        rates = ranking.expected if ranking.held_out_rates is None else ranking.held_out_rates
        profits = rates * value - cost
        best_row_count = int(np.count_nonzero(profits > 0))
        row_count = best_row_count if max_rows is None else min(max_rows, best_row_count)
        profit_curve = np.append(0, np.cumsum(profits))
        return cls(
            row_indices=ranking.row_indices[:row_count],
            probabilities=ranking.expected[:row_count],
            expected_cases=float(rates[:row_count].sum()),
            expected_profit=float(profit_curve[row_count]),
            best_row_count=best_row_count,
            profit_curve=profit_curve,
        )


def plan_contacts(
    model: MatchingModel,
    data: Table,
    target_class: str | None = None,
    max_rows: float | None = None,
    cost: float = 0.0,
    value: float = 1.0,
) -> ContactPlan:
    """Choose the rows of `data` that are worth contacting.

    The model's probabilities are checked by cross-validation. If they do not hold, the plan
    counts the held-out rates. A model that was loaded from a file has no rows to check them on.

    Parameters
    ----------
    model : ID3Model or DriverModel
        A model of classes.
    data : Table
        The new rows. Rows with equal probabilities keep their order.
    target_class : str, optional
        The class that counts as a case. The default is the rarer of two.
    max_rows : int or float, optional
        The number of rows that can be contacted. It is rounded down.
    cost : float, default=0.0
        The cost of one contact.
    value : float, default=1.0
        What it is worth to reach one case.

    Returns
    -------
    ContactPlan

    Raises
    ------
    DataError
        If the target is a number or lacks `target_class`, or an amount is negative.
    """
    for name, amount in (("max_rows", max_rows or 0), ("cost", cost), ("value", value)):
        if not 0 <= amount < math.inf:
            raise DataError(f"{name} is {amount}, but must be a finite number from 0 up.")
    class_index = _find_class(model, target_class)
    row_limit = None if max_rows is None else int(max_rows)
    rows = drop_non_data_rows(data, DataOptions())
    predictions = np.zeros(len(data))
    row_indices = (
        np.arange(len(data)) if rows is data else np.flatnonzero(np.isin(data.ids, rows.ids))
    )
    predictions[row_indices] = model.predict_outputs(model.extract_features(rows))[:, class_index]
    metrics = model.get_held_out_metrics()
    ranking = RowRanking.from_predictions(predictions, row_indices, class_index, metrics)
    return ContactPlan.from_ranking(ranking, row_limit, cost, value)


def _find_class(model: MatchingModel, class_name: str | None) -> int:
    target = model.target
    if not target.is_discrete:
        raise DataError(f"{quote_name(target.name)} is a number, but a contact plan needs classes.")
    if class_name in target.values:
        return int(target.values.index(class_name))
    default_class = (
        get_default_target_class(target, model.class_totals) if class_name is None else None
    )
    if default_class is None:
        choices = format_list([*map(quote_name, target.values)], 8, "or")
        raise DataError(f"Give one of the target's classes as target_class: {choices}.")
    return default_class
