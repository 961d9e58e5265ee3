"""Detection of what Orange's File widget has probably misread beyond repair, with remedies."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from Orange.data import Table, Variable

from ..formatting.values import format_count, format_list, format_number, quote_name
from .conversion import get_convention
from .identifiers import has_identifier_name, has_quantity_name
from .notices import Severity
from .parsing.blanks import REGION_CODES
from .parsing.categories import map_labels_to_categories
from .parsing.dates import MAX_SERIAL_DATE, MIN_SERIAL_DATE, RECENT_SERIAL_DATES
from .parsing.formats import DECIMAL_COMMA
from .parsing.rows import TOTAL_PATTERN
from .repair_log import get_repair_log
from .repairs import GENERATED_NAME_PATTERN

#: The approximate number of a text column's values that are checked.
_SAMPLE_SIZE = 300
#: A column holds whole rows if at least this fraction of the checked values have a separator.
_MIN_MATCH_FRACTION = 0.8
_SEPARATOR_NAMES = {";": "semicolons", "\t": "tabs", "|": "bars", ",": "commas"}
_SHORT_CODE_PATTERN = re.compile(r"[A-Z]{2,5}")
_DATE_NAME_PATTERN = re.compile(r"(?<![a-z])(?:date|fecha)|Date|DATE|Fecha|[Dd]atum")
#: File names a table "file-sheet" if the workbook has several sheets.
_COVER_NAME_PATTERN = re.compile(
    r".+-(?=[A-Z])(?i:cover|title|notes?|about|info(rmation)?|intro(duction)?|instructions?|"
    r"(table of )?contents|index|summary|overview|dashboard|pivot|legend|key|definitions|"
    r"(data )?dictionary|codebook|metadata|disclaimer|deckblatt|hinweise)( ?(page|sheet|\d+))?"
    r"|.+-(?i:read ?me)"
)
_DEFAULT_SHEET_NAME_PATTERN = re.compile(r".+-(Sheet|Tabelle|Feuil|Hoja|Foglio|Blad)\d*")
_MAX_COVER_ROWS = 100
#: With this few rows, even a sheet with an ordinary name is a cover.
_MAX_TINY_ROWS = 5
_MAX_CHECKED_COLUMNS = 1_000
_DATA_SOURCE_HINT = "Open the file with Data Source instead of File."


class ImportIssue(NamedTuple):
    """A probable error in how a column was read from a file."""

    variable: Variable
    summary: str
    message: str  # Names the column, the cause and the fix.
    severity: Severity = Severity.HINT


def find_import_issues(data: Table) -> list[ImportIssue]:
    """Return the import issues of `data`. An issue with the header suppresses all others."""
    variables = (*data.domain.variables, *data.domain.metas)
    texts_by_name = {variable.name: _sample_texts(data, variable) for variable in variables}
    column_issues = []
    for variable in variables:
        if variable.is_discrete and (issue := _find_spelling_issue(variable)):
            column_issues.append(issue)
    if issue := _find_separator_issue(variables, texts_by_name) or _find_sheet_issue(data):
        return [issue]
    if header_issues := _find_header_issues(data, texts_by_name):
        return header_issues
    return [
        *_find_lost_thousands(data),
        *_find_serial_dates(data),
        *_find_total_categories(data),
        *column_issues,
        *_find_na_code_issues(data),
    ]


def format_na_warning(name: str) -> str:
    """Return the warning that Orange reads "NA" in the column `name` as a missing value."""
    return (
        f"Orange reads the value NA as a blank. If it means something in {quote_name(name)}, "
        "such as North America or “none”, give it another name in the file."
    )


def may_have_lost_na(data: Table, variable: Variable) -> bool:
    """Return whether the missing values of `variable` may be an "NA" that Orange's File dropped."""
    log = get_repair_log(data)
    is_explained = log.is_from_source or variable.name in log.blanked_names
    return variable.is_discrete and "NA" not in variable.values and not is_explained


def _find_na_code_issues(data: Table) -> list[ImportIssue]:
    """Report missing values among short codes such as EU and APAC, which may have been "NA"."""
    log = get_repair_log(data)
    variables = [
        variable
        for variable in data.domain.variables[:_MAX_CHECKED_COLUMNS]
        if variable.is_discrete and "NA" not in variable.values
    ]
    region_variables = [item for item in variables if not REGION_CODES.isdisjoint(item.values)]
    code_variables = [
        variable
        for variable in variables
        if variable not in region_variables
        and any(len(value) == 2 for value in variable.values)
        and "YES" not in variable.values
        and all(map(_SHORT_CODE_PATTERN.fullmatch, variable.values))
    ]
    if not log.is_from_source:  # A source keeps "NA" among regions.
        code_variables += region_variables
    return [
        ImportIssue(
            variable=variable,
            summary="NA may have become blank",
            message=format_na_warning(variable.name),
        )
        for variable in code_variables
        # A repair, here or upstream, may have caused the missing values.
        if quote_name(variable.name) not in log and np.isnan(data.get_column(variable)).any()
    ]


def _find_lost_thousands(data: Table) -> list[ImportIssue]:
    """Report each numeric column in which Orange may have read "2.374", for 2374, as a decimal."""
    if data.is_sparse() or get_repair_log(data).is_from_source:
        return []
    variables = data.domain.variables[:_MAX_CHECKED_COLUMNS]
    has_decimal_commas = any(get_convention(variable) == DECIMAL_COMMA for variable in variables)
    issues = []
    for variable in variables:
        if (
            not variable.is_continuous
            or variable.number_of_decimals != 3
            or get_convention(variable)
        ):
            continue
        values = np.abs(data.get_column(variable)[: 10 * _SAMPLE_SIZE])
        integers = values[values == np.floor(values)]
        fractions = values[values > np.floor(values)]
        could_be_thousands = (
            len(fractions) > 0
            and 1 <= fractions.min() <= fractions.max() < 1000
            and np.allclose(fractions, np.round(fractions, 3), rtol=0, atol=1e-9)
            and (integers < 1000).all()
        )
        if not could_be_thousands:
            continue
        # Amounts below 1,000 keep their size, and so are the largest and the only whole numbers.
        is_inverted = len(integers) > 2 and np.median(integers) > 10 * np.median(fractions) + 100
        if has_decimal_commas or is_inverted:
            message = (
                f"In {quote_name(variable.name)}, File read {fractions[0]:.3f} as a decimal, but "
                f"it seems to mean {format_number(round(1000 * fractions[0]))}, so its figures may "
                f"be wrong. {_DATA_SOURCE_HINT}"
            )
            issues.append(
                ImportIssue(
                    variable=variable,
                    summary="thousands read as decimals",
                    message=message,
                    severity=Severity.WARNING,
                )
            )
    return issues


def _find_serial_dates(data: Table) -> list[ImportIssue]:
    """Report each numeric column that holds dates as a spreadsheet's day numbers."""
    variables = [
        variable
        for variable in data.domain.variables[:_MAX_CHECKED_COLUMNS]
        if variable.is_continuous and not variable.is_time
    ]
    # File reads every number of an .xls workbook with a decimal, as in "45000.0".
    may_be_xls = not get_repair_log(data).is_from_source and all(
        variable.number_of_decimals for variable in variables
    )
    issues = []
    for variable in variables:
        is_named = bool(_DATE_NAME_PATTERN.search(variable.name))
        if not (is_named or (may_be_xls and variable.number_of_decimals == 1)):
            continue
        values = data.get_column(variable)[: None if is_named else 10 * _SAMPLE_SIZE]
        values = values[~np.isnan(values)]
        low, high = (MIN_SERIAL_DATE, MAX_SERIAL_DATE) if is_named else RECENT_SERIAL_DATES
        if not (len(values) and low <= values.min() <= values.max() <= high):
            continue
        if not is_named and (
            has_quantity_name(variable) or has_identifier_name(variable) or (values % 1).any()
        ):
            continue
        remedy = "Format it as dates in Excel, and open the workbook with Data Source."
        if may_be_xls:
            remedy = f"File reads the dates of an .xls workbook so. {_DATA_SOURCE_HINT}"
        message = (
            f"{quote_name(variable.name)} seems to hold dates as Excel's day numbers, such as "
            f"{format_number(values[0])}. {remedy}"
        )
        issues.append(
            ImportIssue(
                variable=variable,
                summary="dates as numbers",
                message=message,
                severity=Severity.WARNING if may_be_xls else Severity.HINT,
            )
        )
    return issues


def _find_total_categories(data: Table) -> list[ImportIssue]:
    """Report the category "Total" or, in several columns, one such as "Total imports"."""
    labels_by_variable = {
        variable: labels
        for variable in data.domain.attributes[:_MAX_CHECKED_COLUMNS]
        if variable.is_discrete and 1 < len(variable.values) <= _SAMPLE_SIZE
        if len(labels := [x for x in variable.values if TOTAL_PATTERN.search(x.lower())]) == 1
    }
    for variable, (label,) in labels_by_variable.items():
        if len(labels_by_variable) == 1 and not TOTAL_PATTERN.fullmatch(label.strip().lower()):
            continue
        if row_count := np.count_nonzero(data.get_column(variable) == variable.to_val(label)):
            message = (
                f"{quote_name(variable.name)} is {quote_name(label)} in "
                f"{format_count(int(row_count), 'row')}. If those sum up other rows, the figures "
                "count some things twice: keep either kind with Select Rows."
            )
            return [
                ImportIssue(
                    variable=variable,
                    summary="may have totals",
                    message=message,
                    severity=Severity.WARNING,
                )
            ]
    return []


def describe_wrong_sheet(data: Table) -> str:
    """Return a message if `data` seems to be the cover or the notes of a workbook, or else ""."""
    if "-" not in data.name or len(data) > _MAX_COVER_ROWS or get_repair_log(data).is_from_source:
        return ""
    is_tiny = len(data) <= _MAX_TINY_ROWS
    has_text = any(meta.is_string for meta in data.domain.metas)
    is_text = len(data.domain.variables) < 2 and (is_tiny or has_text)
    is_unnamed_cover = is_tiny and _DEFAULT_SHEET_NAME_PATTERN.fullmatch(data.name)
    if not (is_text or is_unnamed_cover or _COVER_NAME_PATTERN.fullmatch(data.name)):
        return ""
    return (
        f"{quote_name(data.name)} has {format_count(len(data), 'row')}, and may be a workbook's "
        "cover or notes. If so, choose another sheet in File, or open the workbook with Data "
        "Source, which finds the sheet of data."
    )


def _find_sheet_issue(data: Table) -> ImportIssue | None:
    message = describe_wrong_sheet(data)
    if not (message and data.domain.variables):
        return None
    return ImportIssue(
        variable=data.domain.variables[0],
        summary="another sheet",
        message=message,
        severity=Severity.WARNING,
    )


def describe_unsplit_rows(data: Table) -> str:
    """Return a message if `data` has whole rows in one column, or else ""."""
    variables = (*data.domain.variables, *data.domain.metas)
    texts_by_name = {variable.name: _sample_texts(data, variable) for variable in variables[:1]}
    issue = _find_separator_issue(variables, texts_by_name)
    return issue.message if issue else ""


def _find_separator_issue(
    variables: Sequence[Variable], texts_by_name: dict[str, Sequence[str]]
) -> ImportIssue | None:
    """Report a file whose separator Orange did not recognize, as the names or the cells show."""
    if not variables:
        return None
    names = " ".join(variable.name for variable in variables[:_MAX_CHECKED_COLUMNS])
    texts = texts_by_name[variables[0].name]
    for separator, separator_name in _SEPARATOR_NAMES.items():
        has_separator = [separator in text for text in texts]
        is_in_cells = bool(texts) and np.mean(has_separator) >= _MIN_MATCH_FRACTION
        is_in_header = separator != "," and names.count(separator) >= max(len(variables) - 1, 2)
        if (is_in_cells and len(variables) == 1) or is_in_header:
            message = (
                f"The file's cells are separated by {separator_name}, which File did not "
                f"recognise. {_DATA_SOURCE_HINT}"
            )
            return ImportIssue(
                variable=variables[0],
                summary="one column for all",
                message=message,
                severity=Severity.WARNING,
            )
    return None


def _sample_texts(data: Table, variable: Variable) -> Sequence[str]:
    """Return the categories of a column, or a sample of its strings; nothing if it is numeric.

    The sample includes the column's name if any row has it as its value.
    """
    if variable.is_discrete:
        return variable.values
    if not variable.is_string:
        return ()
    column = data.metas[:, data.domain.metas.index(variable)]
    sample = np.concatenate([column[:5], column[:: max(len(column) // _SAMPLE_SIZE, 1)]])
    texts = dict.fromkeys(str(text) for text in sample if text)
    return [*texts, variable.name] if (column == variable.name).any() else list(texts)


def _find_header_issues(data: Table, texts_by_name: dict[str, Sequence[str]]) -> list[ImportIssue]:
    """Report a missing, repeated or misplaced header: one issue that affects every column."""
    variables = (*data.domain.variables, *data.domain.metas)
    repeated = [variable for variable in variables if variable.name in texts_by_name[variable.name]]
    if len(repeated) > max(len(variables) / 2, 1):
        example_name = quote_name(repeated[0].name)
        if _is_header_data_row(data, repeated):
            summary = "no header"
            message = (
                f"The file's first row looks like data: column names such as {example_name} are "
                "also values. Add a first row of names to the file. If it has several tables, give "
                "each its own sheet."
            )
        else:
            summary = "header among the rows"
            message = (
                f"The header is repeated among the rows: {example_name} holds its own name "
                "as a value. Delete the repeated header rows in the file."
            )
        return [ImportIssue(variable=repeated[0], summary=summary, message=message)]
    unnamed = [
        variable for variable in variables if GENERATED_NAME_PATTERN.fullmatch(variable.name)
    ]
    is_mostly_unnamed = len(unnamed) >= max(len(variables) - 2, 1)
    if is_mostly_unnamed and all(texts_by_name[variable.name] for variable in unnamed):
        message = (
            f"Columns such as {quote_name(unnamed[0].name)} have no name in the file, so a title "
            f"or an empty row may have been read as the header. {_DATA_SOURCE_HINT}"
        )
        return [ImportIssue(variable=unnamed[0], summary="header not found", message=message)]
    return []


def _is_header_data_row(data: Table, variables: list[Variable]) -> bool:
    """Return whether the names of `variables` are data values rather than a repeated header.

    With a repeated header, every column holds its own name in exactly the same rows.
    """
    name_masks = []
    for variable in variables:
        name = variable.name
        encoded_name = variable.values.index(name) if variable.is_discrete else name
        name_masks.append(data.get_column(variable) == encoded_name)
    has_name = np.array(name_masks)
    return bool((has_name.any(axis=0) != has_name.all(axis=0)).any())


def _find_spelling_issue(variable: Variable) -> ImportIssue | None:
    """Report two categories of `variable` that may be one, but are too unlike to be merged.

    Spellings that a repair would merge are not reported: the user has undone that repair.
    """
    if not _find_near_duplicates(variable.values):
        return None
    categories = map_labels_to_categories(variable.values, [1] * len(variable.values))
    near_duplicates = _find_near_duplicates(filter(None, categories))
    if not near_duplicates:
        return None
    examples = format_list([quote_name(text) for text in near_duplicates])
    message = (
        f"{quote_name(variable.name)} has values that differ only by case or spacing: {examples}. "
        "They count as different. If they are the same, merge them in Edit Domain, or in the file."
    )
    return ImportIssue(
        variable=variable, summary="values differ by case or spacing", message=message
    )


def normalize_category_label(value: str) -> str:
    """Return `value` in NFKC form, case-folded, without whitespace or a final period.

    If nothing would remain, `value` is returned unchanged.
    """
    without_whitespace = "".join(unicodedata.normalize("NFKC", value).split())
    return without_whitespace.casefold().removesuffix(".") or value


def _find_near_duplicates(values: Iterable[str]) -> list[str]:
    """Return the first two values that differ only by case or spacing, or an empty list."""
    value_by_label: dict[str, str] = {}
    for value in values:
        earlier_value = value_by_label.setdefault(normalize_category_label(value), value)
        if earlier_value != value:
            return [earlier_value, value]
    return []
