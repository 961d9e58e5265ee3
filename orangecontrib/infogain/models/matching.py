"""Conversion of new data to a model's variables, with notices on what could not be matched."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from Orange.data import Domain, Table, Variable
from Orange.preprocess.transformation import Identity

from ..core.data.dataset import Features
from ..data.binned_variables import ClassOf
from ..data.conversion import ReadAs, convert_column, get_blank_codes
from ..data.date_variables import DaysBetween
from ..data.tables import append_columns, build_table
from ..data.value_aliases import normalize_text
from ..formatting.values import format_count, format_list, quote_name


class NewDataWarning(UserWarning):
    """The data lacks columns that the model uses, or has values that the model does not know."""


class MatchResult(NamedTuple):
    """A table in the encoding of a model."""

    features: Features
    y_true: np.ndarray | None  # The table's target values; None if it lacks the target column.
    notices: list[str]  # One message for each column that is absent or has unknown values.


class _ColumnMatch(NamedTuple):
    """A variable of the model, and the column of the input table that holds it."""

    model_variable: Variable
    input_variable: Variable


def has_same_encoding(model_variable: Variable, input_variable: Variable) -> bool:
    """Return whether the variables are equal, with the same categories and codes for blanks.

    Orange's `==` on variables ignores the categories.
    """
    return model_variable is input_variable or (
        model_variable == input_variable
        and _get_categories(model_variable) == _get_categories(input_variable)
        and get_blank_codes(model_variable) in ([], get_blank_codes(input_variable))
    )


class ColumnFinder:
    """Finds the column of `domain` that has the name of a model's variable."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain

    @cached_property
    def _columns_by_normalized_name(self) -> dict[str, list[Variable]]:
        columns = defaultdict(list)
        for variable in (*self._domain.variables, *self._domain.metas):
            columns[normalize_text(variable.name)].append(variable)
        return columns

    def find_column(self, model_variable: Variable, training_domain: Domain) -> Variable | None:
        """Return the column named as `model_variable`, or None.

        Without an exact match, case and surrounding whitespace are ignored, provided that the name
        is then unambiguous in both domains.
        """
        name = model_variable.name
        if name in self._domain:
            return self._domain[name]
        normalized_name = normalize_text(name)
        candidates = self._columns_by_normalized_name.get(normalized_name, [])
        if len(candidates) != 1:
            return None
        is_ambiguous = any(
            variable.name != name and normalize_text(variable.name) == normalized_name
            for variable in (*training_domain.variables, *training_domain.metas)
        )
        return None if is_ambiguous else candidates[0]


class DomainMatcher:
    """Converts the columns of a table to the training variables that a model requires.

    Parameters
    ----------
    data : Table
        The new data.
    required_variables : sequence of Variable
        The model's variables that must be in `table`, or be computable from it.
    training_domain : Domain
        The domain of the training table before preprocessing.
    noun : str
        What the notices call the model.

    Attributes
    ----------
    table : Table
        `data`, with each matched column converted to the model's variable.
    missing_columns : dict of Variable to str
        The required variables that are unavailable, each with the name of the column it needs.
    unknown_value_counts : dict of str to dict of str to int
        By column name, the row count of each value that the model does not know.
    """

    def __init__(
        self,
        data: Table,
        required_variables: Sequence[Variable],
        training_domain: Domain,
        noun: str = "model",
    ) -> None:
        self._noun = noun
        self._data = data
        self._training_domain = training_domain
        self._finder = ColumnFinder(data.domain)
        self._matches: dict[str, _ColumnMatch] = {}  # By the name of the model's variable.
        self.missing_columns = {
            variable: _get_root_variable(variable).name
            for variable in required_variables
            if not self._resolve_variable(variable)
        }
        self.unknown_value_counts: dict[str, dict[str, int]] = {}
        self.table = self._build_converted_table()

    def _resolve_variable(self, variable: Variable) -> bool:
        """Record the columns that hold `variable` or its sources; return whether there are any."""
        input_variable = self._finder.find_column(variable, self._training_domain)
        source = _get_source_variable(variable)
        if input_variable is not None and _is_compatible(variable, input_variable):
            self._matches[variable.name] = _ColumnMatch(
                model_variable=variable, input_variable=input_variable
            )
            return True
        if variable.compute_value is None:
            return False
        if source is not None:
            return self._resolve_variable(source)
        if isinstance(variable.compute_value, DaysBetween):
            return all([*map(self._resolve_variable, variable.compute_value.variables)])
        # Some variables, such as PCA components, do not expose their sources. Every training
        # feature is then resolved, without short-circuiting.
        if variable not in self._training_domain:
            is_resolved = [
                self._resolve_variable(feature) for feature in self._training_domain.attributes
            ]
            return any(is_resolved)
        return not len(self._data) or not np.isnan(self._data.get_column(variable)).all()

    def _build_converted_table(self) -> Table:
        data = self._data
        conversions = [
            match
            for match in self._matches.values()
            if not has_same_encoding(match.model_variable, match.input_variable)
        ]
        if not conversions:
            return data
        converted_variables = [match.model_variable for match in conversions]
        converted_names = {variable.name for variable in converted_variables}

        def drop_converted_variables(variables: Sequence[Variable]) -> list[Variable]:
            return [variable for variable in variables if variable.name not in converted_names]

        remaining = data.transform(
            Domain(
                drop_converted_variables(data.domain.attributes),
                drop_converted_variables(data.domain.class_vars),
                drop_converted_variables(data.domain.metas),
            )
        )
        domain = Domain(
            [*remaining.domain.attributes, *converted_variables],
            remaining.domain.class_vars,
            remaining.domain.metas,
        )
        columns = [
            self._convert_column(match.model_variable, match.input_variable)
            for match in conversions
        ]
        x = append_columns(remaining.X, columns)
        return build_table(data, domain, x, remaining.Y, remaining.metas)

    def _convert_column(self, model_variable: Variable, input_variable: Variable) -> np.ndarray:
        """Encode the input column as `model_variable`; count unknown values and make them NaN."""
        values = self._data.get_column(input_variable)
        column = convert_column(values, input_variable, model_variable)
        if column.unknown_counts:
            self.unknown_value_counts[input_variable.name] = column.unknown_counts
        return column.values

    def build_feature_notices(self) -> list[str]:
        """Return the messages on unknown values and absent columns, worded for features."""
        notices = [
            f"{quote_name(name)} has values that the {self._noun} does not know, which count as "
            f"blank: {_format_value_counts(row_counts)}. Write them as in the training data."
            for name, row_counts in self.unknown_value_counts.items()
        ]
        if names := [quote_name(name) for name in dict.fromkeys(self.missing_columns.values())]:
            notices.append(
                f"The data lacks {format_list(names, 20)}, which the {self._noun} asks about and "
                f"takes as blank in {format_count(len(self._data), 'row')}. Give the columns the "
                "same names as in the training data, and do not rescale them."
            )
        return notices

    def build_target_notices(self) -> list[str]:
        """Return the messages on unknown values, worded for the target."""
        return [
            f"The target {quote_name(name)} has values that the {self._noun} does not know, so "
            f"those rows cannot be checked: {_format_value_counts(row_counts)}. Write them as in "
            "the training data."
            for name, row_counts in self.unknown_value_counts.items()
        ]


def _is_compatible(model_variable: Variable, input_variable: Variable) -> bool:
    """Return whether an input column of the same name holds `model_variable`, in any type."""
    if model_variable == input_variable:
        return True
    if not model_variable.is_primitive():
        return False
    compute_value = model_variable.compute_value
    source = _get_source_variable(model_variable)
    if compute_value is None or isinstance(compute_value, ClassOf | ReadAs):
        return not (model_variable.is_continuous and _is_rescaled(input_variable))
    # After pickling, a variable that a widget such as PCA derived no longer equals the original.
    model_categories = _get_categories(model_variable)
    input_categories = _get_categories(input_variable)
    has_same_transformation_type = type(compute_value) is type(input_variable.compute_value)
    if has_same_transformation_type and type(model_variable) is type(input_variable):
        if source is None or isinstance(compute_value, Identity):
            return True
        return model_variable.is_discrete and model_categories == input_categories
    if source is not None and source.is_string:
        return input_variable != source
    # A discretized column that was written to a file retains only its bin labels.
    is_discretized = source is not None and source.is_continuous
    return is_discretized and not set(model_categories).isdisjoint(input_categories)


def _is_rescaled(variable: Variable) -> bool:
    """Return whether `variable` is numeric and computed from other numeric values."""
    compute_value = variable.compute_value
    source = _get_source_variable(variable)
    if compute_value is None or not variable.is_continuous:
        return False
    if source is None:
        return True
    keeps_values = isinstance(compute_value, Identity | ReadAs)
    return _is_rescaled(source) if keeps_values else source.is_continuous


def _get_source_variable(variable: Variable) -> Variable | None:
    """Return the single variable from which `variable` is computed, or None."""
    source = getattr(variable.compute_value, "variable", None)
    return source if isinstance(source, Variable) else None


def _get_root_variable(variable: Variable) -> Variable:
    """Follow the chain of source variables to its start."""
    source = _get_source_variable(variable)
    return variable if source is None else _get_root_variable(source)


def _get_categories(variable: Variable) -> tuple[str, ...]:
    return getattr(variable, "values", ())


def _format_value_counts(row_counts: dict[str, int]) -> str:
    """List the five most frequent values with their row counts, and summarize the others."""
    sorted_values = sorted(row_counts, key=lambda value: -row_counts[value])
    items = [
        f"{quote_name(value)} ({format_count(row_counts[value], 'row')})"
        for value in sorted_values[:5]
    ]
    if other_values := sorted_values[5:]:
        n_other_rows = sum(row_counts[value] for value in other_values)
        items.append(f"{len(other_values):,} more ({format_count(n_other_rows, 'row')})")
    return format_list(items, len(items))
