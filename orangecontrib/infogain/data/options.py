"""Options for interpreting a table's rows and columns, shared by all functions and widgets."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from Orange.data import Domain, Table

from ..core.errors import DataError, validate_choice
from ..formatting.values import quote_name
from .binned_variables import create_class_variable
from .parsing.formats import DATE_CONVENTIONS, NUMBER_CONVENTIONS
from .repair_log import AS_IS, ROW_TYPE_NAMES
from .tables import append_columns, build_table, select_features

#: The value of `group_column` and `time_column` that asks for detection.
AUTOMATIC = "auto"
WEIGHT_MODES = ("importance", "counts")
DUPLICATE_MODES = ("once", "separate")
INTEGER_TARGET_MODES = ("auto", "classes", "numbers")
READINGS = (*NUMBER_CONVENTIONS, *DATE_CONVENTIONS, AS_IS)
#: A numeric column with more distinct values than this cannot be converted to categories.
_MAX_CATEGORIES = 1_000
#: The field of `DataOptions` for each keyword of the scripting interface. The keywords are also
#: the names of the widgets' settings, and the keys in pickles.
FIELD_BY_KEYWORD = {
    "weights": "weights",
    "weight_column": "weight_column",
    "copies": "duplicates",
    "skip_identifiers": "skip_identifiers",
    "let_in": "included_identifiers",
    "as_categories": "as_categories",
    "whole_target": "integer_target",
    "group_column": "group_column",
    "time_column": "time_column",
    "excluded_columns": "excluded_columns",
    "repair": "repair",
    "read_as": "read_as",
    "keep_rows": "keep_rows",
}


@dataclass(frozen=True)
class DataOptions:
    """How the weights, duplicate rows, identifiers and numeric codes of a table are treated.

    Attributes
    ----------
    weights : {"importance", "counts"}
        Whether the row weights are only relative, or each unit of weight is one case.
    weight_column : str or None
        The name of a numeric column to use instead of the table's weights.
    duplicates : {"once", "separate"}
        Whether duplicate rows count once as statistical evidence, or as independent rows.
    skip_identifiers : bool
        Whether identifier columns are excluded.
    included_identifiers : tuple of str
        The names of identifiers and of restatements of the target that are used all the same.
    as_categories : tuple of str
        The names of numeric features whose values are category codes.
    integer_target : {"auto", "classes", "numbers"}
        Whether a numeric target with a few integer values is categorical or a quantity.
    group_column : str or None
        The name of the column whose equal values mark the rows of one customer or other entity,
        `AUTOMATIC`, or None if the rows are independent.
    time_column : str or None
        The name of the column that orders the rows in time, `AUTOMATIC`, or None.
    excluded_columns : tuple of str
        The names of features that become metas, such as those that leak the target.
    repair : bool
        Whether the table is repaired, and features are derived from its dates.
    read_as : tuple of (str, str)
        By column name, a convention such as "day_first", or `AS_IS`. A mapping is accepted.
    keep_rows : tuple of str
        The types of rows, such as "totals", that are not left out.
    required_features : tuple of str
        The names of features of dates to derive even if they tell little, as for a frozen tree.
    """

    weights: str = "importance"
    weight_column: str | None = None
    duplicates: str = "once"
    skip_identifiers: bool = True
    included_identifiers: tuple[str, ...] = ()
    as_categories: tuple[str, ...] = ()
    integer_target: str = "auto"
    group_column: str | None = AUTOMATIC
    time_column: str | None = AUTOMATIC
    excluded_columns: tuple[str, ...] = ()
    repair: bool = True
    read_as: tuple[tuple[str, str], ...] = ()
    keep_rows: tuple[str, ...] = ()
    required_features: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        validate_choice("weights", self.weights, WEIGHT_MODES)
        validate_choice("copies", self.duplicates, DUPLICATE_MODES)
        validate_choice("whole_target", self.integer_target, INTEGER_TARGET_MODES)
        for field in ("included_identifiers", "as_categories", "excluded_columns", "keep_rows"):
            names = getattr(self, field)
            object.__setattr__(self, field, (names,) if isinstance(names, str) else tuple(names))
        object.__setattr__(self, "read_as", tuple(dict(self.read_as).items()))
        for name, convention in self.read_as:
            validate_choice(f"read_as for {quote_name(name)}", convention, READINGS)
        for row_type in self.keep_rows:
            validate_choice("keep_rows", row_type, tuple(ROW_TYPE_NAMES))

    @classmethod
    def from_keywords(cls, **keywords: Any) -> Self:
        """Create options from the keywords of the scripting interface."""
        return cls(**{FIELD_BY_KEYWORD.get(key, key): value for key, value in keywords.items()})

    def to_keywords(self) -> dict[str, Any]:
        """Return the options under the keywords of the scripting interface."""
        values = asdict(self)
        return {keyword: values[field] for keyword, field in FIELD_BY_KEYWORD.items()}

    def transform_table(self, data: Table) -> Table:
        """Return `data` with its weights, exclusions and categories applied. Idempotent."""
        if self.weight_column is not None:
            data = _apply_weight_column(data, self.weight_column)
        if self.excluded_columns:
            data = move_features_to_metas(data, self.excluded_columns)
        if not self.as_categories:
            return data
        names = [
            variable.name
            for variable in data.domain.attributes
            if variable.is_continuous and variable.name in self.as_categories
        ]
        return _convert_to_categorical(data, names) if names else data


def _apply_weight_column(data: Table, name: str) -> Table:
    """Return `data` weighted by the column `name`, which becomes a meta if it is a feature."""
    domain = data.domain
    if name not in domain or not domain[name].is_continuous or domain[name] in domain.class_vars:
        raise DataError(
            f"{quote_name(name)} cannot be the weights. Choose a numeric column other than the "
            "target."
        )
    weights = np.array(data.get_column(name), float)
    data = move_features_to_metas(data, [name])
    return build_table(data, data.domain, data.X, data.Y, data.metas, weights)


def move_features_to_metas(data: Table, names: Collection[str]) -> Table:
    """Return `data` with those of its features that are in `names` as its last metas."""
    domain = data.domain
    moved = [variable for variable in domain.attributes if variable.name in names]
    if not moved:
        return data
    is_kept = [variable.name not in names for variable in domain.attributes]
    remaining = select_features(data, np.flatnonzero(is_kept))
    columns = [np.array(data.get_column(variable), float) for variable in moved]
    new_domain = Domain(remaining.domain.attributes, domain.class_vars, (*domain.metas, *moved))
    meta_values = append_columns(remaining.metas, columns)
    return build_table(data, new_domain, remaining.X, remaining.Y, meta_values, data.W)


def _convert_to_categorical(data: Table, names: list[str]) -> Table:
    """Return `data` with one category per distinct value in each numeric feature of `names`."""
    domain = data.domain
    replacements = {}
    for name in names:
        values = data.get_column(name)
        codes = np.unique(values[~np.isnan(values)])
        if not 0 < len(codes) <= _MAX_CATEGORIES:
            raise DataError(
                f"{quote_name(name)} has {len(codes):,} different numbers; only from 1 to "
                f"{_MAX_CATEGORIES:,} can count as categories. Leave it numeric."
            )
        replacements[name] = create_class_variable(domain[name], codes.tolist())
    features = [replacements.get(variable.name, variable) for variable in domain.attributes]
    return data.transform(Domain(features, domain.class_vars, domain.metas))
