"""Joins two tables into one, with a column that says which table each row is from."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from Orange.data import DiscreteVariable, Domain, Table, Variable
from Orange.data.util import get_unique_names

from ..core.errors import DataError
from ..data.conversion import convert_column
from ..data.options import DataOptions
from ..data.repair_log import RepairLog, get_repair_log
from ..data.repairs import repair_table_once
from ..data.value_aliases import match_value_codes
from ..formatting.values import format_list, is_date, quote_name

SIDE_LABELS = ("Before", "After")
#: The keys in `Table.attributes` of the side column's name, and of a note on omitted columns.
SIDE_COLUMN_KEY = "Compared by"
OMITTED_COLUMNS_KEY = "Columns not compared"


class _JoinedColumn(NamedTuple):
    variable: Variable
    parts: list[np.ndarray]


def _get_variables(table: Table) -> tuple[Variable, ...]:
    return (*table.domain.variables, *table.domain.metas)


def _format_names(names: list[str]) -> str:
    return format_list([quote_name(name) for name in names])


def _join_column(tables: list[Table], name: str) -> _JoinedColumn | None:
    """Return the column `name` of both tables in one encoding, or None if they have none."""
    variables = [table.domain[name] for table in tables]
    columns = [table.get_column(name) for table in tables]
    numeric_count = sum(variable.is_continuous for variable in variables)
    if all(variable.is_string for variable in variables):
        return _JoinedColumn(variable=variables[0], parts=columns)
    if variables[0].is_discrete and variables[0].values == getattr(variables[1], "values", None):
        return _JoinedColumn(variable=variables[0], parts=columns)
    if numeric_count == 2:
        is_same_type = is_date(variables[0]) == is_date(variables[1])
        return _JoinedColumn(variable=variables[0], parts=columns) if is_same_type else None
    if numeric_count == 1:
        candidates = sorted(variables, key=lambda variable: not variable.is_discrete)
    else:
        first_labels, second_labels = (
            variable.values if variable.is_discrete else [*filter(None, pd.unique(column))]
            for variable, column in zip(variables, columns, strict=True)
        )
        codes = match_value_codes(second_labels, first_labels)
        new_labels = [second_labels[index] for index in np.flatnonzero(np.isnan(codes))]
        candidates = [DiscreteVariable(name, [*first_labels, *new_labels])]
    for candidate in candidates:
        if candidate.is_string:
            continue
        converted = [
            convert_column(column, variable, candidate)
            for variable, column in zip(variables, columns, strict=True)
        ]
        if not any(column.unknown_counts for column in converted):
            return _JoinedColumn(variable=candidate, parts=[column.values for column in converted])
    return None


def _find_target_name(tables: list[Table]) -> str | None:
    """Return the name of the target that the tables have, if any; raise if they disagree."""
    names = [table.domain.class_var.name for table in tables if table.domain.class_var is not None]
    if len(set(names)) > 1:
        raise DataError(
            f"The two tables have different targets, {_format_names(names)}. Give them the same."
        )
    for table, ordinal in zip(tables, ("first", "second"), strict=True):
        if names and names[0] not in table.domain:
            raise DataError(
                f"The {ordinal} table has no column {quote_name(names[0])}, which is the other's "
                "target. Give them the same target."
            )
    return names[0] if names else None


def _validate_target(name: str, column: _JoinedColumn | None) -> None:
    if column is None:
        raise DataError(
            f"The target {quote_name(name)} has different types in the two tables. Give it the "
            "same type in both."
        )
    if column.variable.is_discrete:
        first, second = (set(pd.unique(part[~np.isnan(part)])) for part in column.parts)
        if min(len(first), len(second)) > 1 and first.isdisjoint(second):
            raise DataError(
                f"The target {quote_name(name)} has no value that is in both tables. Give its "
                "classes the same names."
            )


def _describe_omitted_columns(tables: list[Table], mismatched_names: list[str]) -> str:
    names_by_reason = {
        f"only in the {ordinal} table": [
            variable.name for variable in _get_variables(table) if variable.name not in other.domain
        ]
        for table, other, ordinal in zip(tables, tables[::-1], ("first", "second"), strict=True)
    }
    names_by_reason["of different types in the two"] = mismatched_names
    clauses = [
        f"{_format_names(names)}, {reason}" for reason, names in names_by_reason.items() if names
    ]
    return f"Not compared: {'; '.join(clauses)}." if clauses else ""


def _join_repair_logs(tables: list[Table], domain: Domain) -> RepairLog:
    first, second = map(get_repair_log, tables)
    questions = {
        question.column_name: question for question in (*second.questions, *first.questions)
    }
    return RepairLog(
        repairs=[*first.repairs, *(item for item in second.repairs if item not in first.repairs)],
        questions=questions.values(),
        column_names=[variable.name for variable in (*domain.variables, *domain.metas)],
        inherited_text=first.inherited_text or second.inherited_text,
        is_from_source=first.is_from_source,
        blanked_names=first.blanked_names | second.blanked_names,
    )


def _stack_columns(columns: list[_JoinedColumn], row_count: int, dtype: type) -> np.ndarray:
    matrix: np.ndarray = np.empty((row_count, len(columns)), dtype, order="F")
    for index, column in enumerate(columns):
        np.concatenate(column.parts, out=matrix[:, index], casting="unsafe")
    return matrix


def join_tables(before: Table, after: Table, options: DataOptions) -> Table:
    """Repair both tables, and return their rows with the columns that they have in common.

    Columns are matched by name and categories by label. The roles are those in `before`. The last
    meta has the values `SIDE_LABELS`.

    Raises
    ------
    DataError
        If a table has no rows, or if the two have different targets or too few common columns.
    """
    for table, ordinal in ((before, "first"), (after, "second")):
        if not len(table):
            raise DataError(
                f"The {ordinal} table has no rows. Check the file, or the filters that come before."
            )
    tables = [repair_table_once(table, options) for table in (before, after)]
    before, after = tables
    target_name = _find_target_name(tables)
    names = [variable.name for variable in _get_variables(before) if variable.name in after.domain]
    columns = {name: _join_column(tables, name) for name in names}
    if target_name is not None:
        _validate_target(target_name, columns[target_name])
    features = []
    targets = []
    metas = []
    for name, column in columns.items():
        if column is None:
            continue
        is_meta = before.domain.index(name) < 0 and (
            not before.domain[name].is_string or after.domain.index(name) < 0
        )
        if name == target_name:
            targets.append(column)
        elif is_meta:
            metas.append(column)
        else:
            features.append(column)
    mismatched_names = [name for name, column in columns.items() if column is None]
    omitted_note = _describe_omitted_columns(tables, mismatched_names)
    if omitted_note and not features:
        other_text = " other than the target" if targets else ""
        raise DataError(f"The two tables have no column in common{other_text}. {omitted_note}")

    side_variable = DiscreteVariable(get_unique_names(names, "Period"), SIDE_LABELS)
    side_parts = [np.full(len(table), float(side)) for side, table in enumerate(tables)]
    metas.append(_JoinedColumn(variable=side_variable, parts=side_parts))
    domain = Domain(*([column.variable for column in role] for role in (features, targets, metas)))
    row_count = len(before) + len(after)
    weights = None
    if before.has_weights() or after.has_weights():
        weights = np.concatenate(
            [table.W.ravel() if table.has_weights() else np.ones(len(table)) for table in tables]
        )
    has_text = any(meta.is_string for meta in domain.metas)
    joined = Table.from_numpy(
        domain,
        X=_stack_columns(features, row_count, float),
        Y=_stack_columns(targets, row_count, float),
        metas=_stack_columns(metas, row_count, object if has_text else float),
        W=weights,
        attributes={SIDE_COLUMN_KEY: side_variable.name},
        ids=np.concatenate([before.ids, after.ids]),
    )
    if omitted_note:
        joined.attributes[OMITTED_COLUMNS_KEY] = omitted_note
    joined.name = " and ".join(dict.fromkeys([before.name, after.name]))
    return _join_repair_logs(tables, domain).attach_to(joined)
