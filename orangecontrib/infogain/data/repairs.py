"""Makes a table that Orange's File widget read equal to the one that a clean file would give."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
from Orange.data import Domain, Table, Variable
from Orange.data.util import get_unique_names_duplicates

from .column_repairs import RawColumn, RepairedColumn, repair_columns
from .conversion import ReadAs
from .options import DataOptions
from .parsing.cells import TextCells
from .parsing.formats import DECIMAL_POINT
from .parsing.inference import could_be_parsed
from .parsing.rows import (
    MAX_TITLE_LINES,
    Column,
    find_header_index,
    has_row_labels,
    may_have_non_data_rows,
)
from .repair_log import TITLE, Repair, RepairLog, get_repair_log
from .repair_screening import Suspects, screen_table
from .row_repairs import MAX_REPORT_COLUMNS, create_title_repair, format_row, select_data_rows
from .tables import build_table

#: The names that Orange and pandas give to a column without one.
GENERATED_NAME_PATTERN = re.compile(r"(Feature |Unnamed: |X\.)(?P<number>\d+)")
#: The number of rows at each end of a long table that are searched before all rows are.
_N_PROBED_ROWS = 1_000


def repair_table(data: Table, options: DataOptions = DataOptions()) -> Table:  # noqa: B008
    """Return `data` with its numbers, dates and blanks read, and only the rows that are data.

    Text metas that become numbers, dates or categories are appended to the features. The result
    has a `RepairLog`, unless it is `data` itself. The repairs of an earlier call are not repeated,
    and become the log's `inherited_text`.
    """
    if not _is_examinable(data):
        return data
    previous_log = get_repair_log(data)
    suspects = screen_table(data) if options.repair else Suspects(variables=[], has_rows=False)
    needs_log = (
        previous_log.column_names or options.read_as or options.keep_rows or not options.repair
    )
    if not (suspects.variables or suspects.has_rows or needs_log):
        return data

    variables = (*data.domain.variables, *data.domain.metas)
    names = [variable.name for variable in variables]
    rows = None
    repairs: list[Repair] = []
    if suspects.has_rows and _may_be_report(data):
        names, rows, repairs = _find_data_rows(data, options.keep_rows)
    suspect_names = {variable.name for variable in suspects.variables} - previous_log.column_names
    columns = [
        _read_raw_column(data, variable, name, rows)
        for variable, name in zip(variables, names, strict=True)
        if (variable.name in suspect_names or rows is not None)
        and (variable.is_string or variable in data.domain.variables)
    ]
    has_decimal_points = any(
        variable.is_continuous and variable.number_of_decimals not in (0, 3)
        for variable in variables
    )
    replacements, questions = repair_columns(
        columns, dict(options.read_as), [DECIMAL_POINT] * has_decimal_points
    )
    replacement_by_name = {
        column.variable.name: replacement
        for column, replacement in zip(columns, replacements, strict=True)
        if replacement is not None
    }
    repairs += [repair for column in replacement_by_name.values() for repair in column.repairs]
    if not (replacement_by_name or repairs or questions or needs_log):
        return data
    table = _build_repaired_table(data if rows is None else data[rows], names, replacement_by_name)
    examined_names = previous_log.column_names.union(names)
    log = RepairLog(
        repairs,
        questions,
        examined_names,
        str(previous_log),
        previous_log.is_from_source,
        previous_log.blanked_names,
    )
    return log.attach_to(table)


def repair_table_once(data: Table, options: DataOptions) -> Table:
    """Return `repair_table`, or `data` itself if its log already covers all its columns."""
    examined_names = get_repair_log(data).column_names
    variables = chain(data.domain.variables, data.domain.metas)
    is_examined = examined_names and all(variable.name in examined_names for variable in variables)
    return data if is_examined or not options.repair else repair_table(data, options)


def drop_non_data_rows(data: Table, options: DataOptions) -> Table:
    """Return new data for a model, with its values unchanged but only the rows that are data."""
    if not (options.repair and _is_examinable(data) and _may_be_report(data)):
        return data
    if not screen_table(data).has_rows:
        return data
    names, rows, repairs = _find_data_rows(data, options.keep_rows)
    if rows is None:
        return data
    return RepairLog(repairs).attach_to(_build_repaired_table(data[rows], names, {}))


def _is_examinable(data: Table) -> bool:
    return bool(len(data)) and not data.is_sparse()


def _may_be_report(data: Table) -> bool:
    column_count = len(data.domain.variables) + len(data.domain.metas)
    return column_count <= MAX_REPORT_COLUMNS and not get_repair_log(data).column_names


def _read_cells(data: Table, variable: Variable) -> Column:
    values = data.get_column(variable)
    if variable.is_string:
        return TextCells.from_strings(values)
    if not variable.is_discrete:
        return np.asarray(values, float)
    values = np.asarray(values, float)
    is_code = (values >= 0) & (values < len(variable.values))
    codes = np.where(is_code, values, -1).astype(int)
    return TextCells(texts=np.array(variable.values, object), codes=codes)


def _read_raw_column(
    data: Table, variable: Variable, name: str, rows: np.ndarray | None
) -> RawColumn:
    cells = _read_cells(data, variable)
    has_lost_texts = False
    if rows is not None and isinstance(cells, TextCells):
        text_count = len(cells.texts)
        cells = cells.take_rows(rows)
        has_lost_texts = len(cells.texts) < text_count
    elif rows is not None and isinstance(cells, np.ndarray):
        cells = cells[rows]
    return RawColumn(variable=variable, name=name, cells=cells, has_lost_texts=has_lost_texts)


def _find_data_rows(
    data: Table, kept_row_types: Sequence[str]
) -> tuple[list[str], np.ndarray | None, list[Repair]]:
    """Return the names of all columns, the indices of the data rows or None, and the repairs."""
    variables = (*data.domain.variables, *data.domain.metas)
    names = [variable.name for variable in variables]
    is_unnamed = [bool(GENERATED_NAME_PATTERN.fullmatch(name)) for name in names]
    may_have_title = TITLE not in kept_row_types and 2 * sum(is_unnamed) >= len(names)
    if len(data) > 4 * _N_PROBED_ROWS and not may_have_title and not _probe_end_rows(data):
        return names, None, []

    columns = [_read_cells(data, variable) for variable in variables]
    rows = np.arange(len(data))
    repairs = []
    header = ["" if unnamed else name for name, unnamed in zip(names, is_unnamed, strict=True)]
    if may_have_title:
        lines = [header, *(format_row(columns, row) for row in rows[:MAX_TITLE_LINES])]
        header_index = find_header_index(lines)
        if header_index and _is_header(lines[header_index], columns, header_index - 1):
            header = lines[header_index]
            rows = rows[header_index:]
            repairs.append(create_title_repair(lines[:header_index]))
    columns = [
        column.take_rows(rows) if isinstance(column, TextCells) else column[rows]
        for column in columns
    ]
    selection = select_data_rows(header, columns, kept_row_types, repairs)
    names = [text or name for text, name in zip(selection.names, names, strict=True)]
    data_rows = rows[selection.is_data] if selection.repairs else None
    return get_unique_names_duplicates(names), data_rows, selection.repairs


def _is_header(line: Sequence[str], columns: Sequence[Column], row: int) -> bool:
    """Return whether `line`, the texts of `row`, are mostly words that no other row has."""
    name_count = sum(
        isinstance(column, TextCells)
        and bool(text)
        and not could_be_parsed(text)
        and column.text_counts[column.codes[row]] <= max(len(column.codes) // 20, 1)
        for text, column in zip(line, columns, strict=True)
    )
    has_numbers_below = any(
        isinstance(column, TextCells) and np.isfinite(column.values).any() for column in columns
    )
    return 2 * name_count > len(line) and (has_numbers_below or name_count == len(line))


def _probe_end_rows(data: Table) -> bool:
    """Return whether a long table may have rows that are not data, without encoding its strings."""
    variables = (*data.domain.variables, *data.domain.metas)
    names = [variable.name for variable in variables]
    for variable in variables:
        if variable.is_discrete and has_row_labels(variable.values, variable.name):
            return True
    ends = data[np.r_[:_N_PROBED_ROWS, -_N_PROBED_ROWS:0] % len(data)]
    columns = [_read_cells(ends, variable) for variable in variables]
    return may_have_non_data_rows(names, columns)


def _build_repaired_table(
    data: Table, names: Sequence[str], replacements: dict[str, RepairedColumn]
) -> Table:
    """Return `data` with its columns renamed to `names`, and `replacements` by original name."""
    domain = data.domain
    variables = (*domain.variables, *domain.metas)
    name_by_old_name = {
        variable.name: name for variable, name in zip(variables, names, strict=True)
    }

    def derive_variable(variable: Variable) -> Variable:
        name = name_by_old_name[variable.name]
        if variable.name not in replacements:
            return variable if name == variable.name else variable.renamed(name)
        template = replacements[variable.name].variable.copy(compute_value=None, name=name)
        if variable in domain.class_vars and template == variable:
            return template  # Orange's Predictions scores only a model of an equal target.
        return template.copy(compute_value=ReadAs(variable, template))

    def stack_values(variables: Sequence[Variable]) -> np.ndarray:
        matrix = np.empty((len(data), len(variables)))
        for index, variable in enumerate(variables):
            replacement = replacements.get(variable.name)
            matrix[:, index] = (
                data.get_column(variable) if replacement is None else replacement.values
            )
        return matrix

    features = [*domain.attributes, *(meta for meta in domain.metas if meta.name in replacements)]
    meta_indices = [index for index, meta in enumerate(domain.metas) if meta not in features]
    new_domain = Domain(
        [*map(derive_variable, features)],
        [*map(derive_variable, domain.class_vars)],
        [derive_variable(domain.metas[index]) for index in meta_indices],
    )
    if not replacements:
        return build_table(data, new_domain, data.X, data.Y, data.metas)
    y = stack_values(domain.class_vars).reshape(data.Y.shape)
    return build_table(data, new_domain, stack_values(features), y, data.metas[:, meta_indices])
