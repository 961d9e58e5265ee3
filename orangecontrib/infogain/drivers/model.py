"""A fitted additive model as an Orange model."""

from functools import cached_property
from typing import Any

import numpy as np
from Orange.data import Domain, Table, Variable

from ..core.data.dataset import Features
from ..data.tables import build_features
from ..formatting.values import (
    format_class,
    format_difference,
    format_rate_or_mean,
    is_date,
    quote_name,
)
from ..models.base import MatchingModel
from .effects import DriverEffect, build_effect, build_level_labels
from .serialization import DriverState, deserialize_state, serialize_state


class DriverModel(MatchingModel):
    """A sum of one step function for each driver, as returned by `DriverLearner`.

    Calling the model on a table predicts its rows. Columns and categories are matched by name,
    and those that cannot be matched cause a `NewDataWarning`. A pickled model contains no
    training rows.

    Attributes
    ----------
    intercept : float
        The score of a row before its drivers are added.
    target_class : int or None
        The index of the class whose log-odds the score is. None if it is the target itself.
    """

    __module__ = "orangecontrib.infogain"  # The import path that is stored in pickles.

    def __init__(self, state: DriverState) -> None:
        super().__init__(state.domain, state.original_domain)
        self.state = state
        self.additive_model = state.additive_model
        self.summary = state.summary
        self.intercept = state.additive_model.intercept
        self.target_class = state.additive_model.target_class
        self.name = "Key Drivers"
        if self.domain.class_var.is_discrete:
            self.used_vals = [np.arange(len(self.target.values))]

    def __repr__(self) -> str:
        return f"<DriverModel: {len(self.drivers)} drivers>"

    @cached_property
    def drivers(self) -> list[Variable]:
        """The drivers' variables, strongest first."""
        return [self.domain[function.column] for function in self.additive_model.functions]

    @cached_property
    def level_labels(self) -> list[list[str]]:
        """The result of `build_level_labels` for each of `drivers`."""
        functions = self.additive_model.functions
        return [*map(build_level_labels, self.drivers, functions, self.state.number_kinds)]

    @property
    def outcome_name(self) -> str:
        """What is predicted, as a noun: "Churn = Yes", or a numeric target's name in quotes."""
        if self.target_class is None:
            return quote_name(self.target.name)
        return format_class(self.target, self.target_class)

    def format_value(self, value: float) -> str:
        """Format a rate of the target class, or a value of a numeric target."""
        return format_rate_or_mean(self.target, value, self.summary.deviation)

    def format_amount(self, amount: float) -> str:
        """Format a difference between two values of a numeric target."""
        if is_date(self.target):
            return f"{'−' if amount < 0 else ''}{format_difference(self.target, abs(amount))}"
        return self.format_value(amount)

    def get_effects(self) -> list[DriverEffect]:
        """Return the drivers with their levels, strongest first.

        Returns
        -------
        list of DriverEffect
        """
        functions = self.additive_model.functions
        return [
            *map(build_effect, self.drivers, functions, self.summary.drivers, self.level_labels)
        ]

    def compute_contributions(self, data: Table) -> np.ndarray:
        """Return what each driver adds to the score of each row.

        Parameters
        ----------
        data : Table

        Returns
        -------
        ndarray of shape (n_rows, n_drivers)
            In the order of `get_effects`. With `intercept`, a row sums to the predicted number, or
            to the log-odds of `target_class`.
        """
        return self.additive_model.compute_contributions(self.extract_features(data))

    def to_sql(self, dialect: str | None = None, clean_columns: bool = False) -> str:
        """Export a SQL expression for the probability of `target_class`, or the predicted number.

        The parameters and errors are those of `ID3Model.to_sql`.
        """
        from . import sql_export  # sqlglot is slow to import.

        self.check_unprocessed_features()
        return sql_export.to_sql(self.additive_model, self.drivers, dialect, clean_columns)

    def get_used_features(self) -> list[Variable]:
        return list(self.domain.attributes)

    @property
    def class_totals(self) -> np.ndarray:
        return self.additive_model.prior

    def predict_outputs(self, features: Features) -> np.ndarray:
        return self.additive_model.predict(features)

    def predict_labels(self, features: Features) -> np.ndarray:
        return self.predict_outputs(features).argmax(axis=1).astype(float)

    def predict(self, X: Any) -> tuple[np.ndarray, np.ndarray] | np.ndarray:
        """Predict a matrix in the model's domain: (labels, probabilities), or numeric values."""
        outputs = self.predict_outputs(build_features(X, self.domain.attributes))
        if self._class_values is not None:
            return self._class_values[outputs.argmax(axis=1)]
        if self.target.is_discrete:
            return outputs.argmax(axis=1).astype(float), outputs
        return outputs[:, 0]

    def _to_classifier(self) -> "DriverModel":
        original_domain = Domain(self.original_domain.attributes, self.target)
        return DriverModel(self.state._replace(original_domain=original_domain))

    def __getstate__(self) -> dict[str, Any]:
        return {**serialize_state(self.state), "name": self.name}

    def __setstate__(self, state: dict[str, Any]) -> None:
        DriverModel.__init__(self, deserialize_state(state))
        self.name = state["name"]
