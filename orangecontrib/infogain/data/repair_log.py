"""The record of what was repaired in a table, and of what the user must decide."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from Orange.data import Domain, Table, Variable

from ..formatting.values import format_count, format_list, format_number, is_date, quote_name
from .parsing.dates import DateFormat
from .parsing.durations import DurationFormat
from .parsing.formats import DATE_CONVENTIONS, DECIMAL_COMMA, DECIMAL_POINT, TextFormat, parse_texts
from .parsing.inference import Reading
from .parsing.rows import HEADERS, NOTES, TOTALS

#: The value of `read_as` that leaves a column unrepaired.
AS_IS = "as_is"
#: The items of `keep_rows` besides those that `find_non_data_rows` returns.
TITLE = "title"
OUTLIERS = "outliers"

#: The key of the log in `Table.attributes`.
_LOG_KEY = "Repairs"
#: The key of the names of the restatements. They are outside the log, which later widgets replace.
_RESTATEMENTS_KEY = "Restating the target"
_LEFT_OUT = "Left out"
_TAKEN_AS_BLANK = "Taken as blank"
_MAX_LISTED_ITEMS = 5
_MAX_QUOTED_LENGTH = 40
_ROW_NOUNS = {
    TITLE: ("line above the header", "lines above the header"),
    HEADERS: ("further header row", "further header rows"),
    TOTALS: ("row of totals", "rows of totals"),
    NOTES: ("note or empty row", "notes or empty rows"),
}
#: The name of each item of `keep_rows`, in a sentence or a menu.
ROW_TYPE_NAMES = {
    **{row_type: f"the {plural}" for row_type, (_, plural) in _ROW_NOUNS.items()},
    OUTLIERS: "the extreme values",
}


class Repair(NamedTuple):
    """One change to a table.

    Attributes
    ----------
    heading : str
        The type of change, such as "Read as numbers". Repairs with one heading share a sentence.
    item : str
        The entry in that sentence.
    subject : str
        The name of the column or, if `is_about_rows`, an item of `keep_rows`.
    is_about_rows : bool
    is_exclusion : bool
        Whether the column was left out. Undoing that keeps the column's other repairs.
    """

    heading: str
    item: str
    subject: str
    is_about_rows: bool = False
    is_exclusion: bool = False


class Question(NamedTuple):
    """A column that stays text until the user chooses a convention."""

    column_name: str
    text: str
    labels_by_convention: dict[str, str]


class RepairLog(str):
    """The description of a table's repairs, which Orange passes on to derived tables.

    The attributes survive a deep copy. A saved table has only the string.

    Attributes
    ----------
    repairs : tuple of Repair
    questions : tuple of Question
    column_names : frozenset of str
        The columns that have been examined, and must not be repaired again.
    inherited_text : str
        The description of the repairs of earlier widgets, which cannot be undone here.
    is_from_source : bool
        Whether the table was read by a source, and not by Orange.
    blanked_names : frozenset of str
        The columns in which a repair, here or upstream, made values missing.
    """

    repairs: tuple[Repair, ...]
    questions: tuple[Question, ...]
    column_names: frozenset[str]
    inherited_text: str
    is_from_source: bool
    blanked_names: frozenset[str]

    def __new__(
        cls,
        repairs: Iterable[Repair] = (),
        questions: Iterable[Question] = (),
        column_names: Iterable[str] = (),
        inherited_text: str = "",
        is_from_source: bool = False,
        blanked_names: Iterable[str] = (),
    ) -> "RepairLog":
        repairs = tuple(repairs)
        log = super().__new__(cls, f"{inherited_text} {describe_repairs(repairs)}".strip())
        log.repairs = repairs
        log.questions = tuple(questions)
        log.column_names = frozenset(column_names)
        log.inherited_text = inherited_text
        log.is_from_source = is_from_source
        log.blanked_names = frozenset(blanked_names).union(
            repair.subject for repair in repairs if repair.heading == _TAKEN_AS_BLANK
        )
        return log

    def __deepcopy__(self, _memo: Any) -> "RepairLog":
        return self

    def __reduce_ex__(self, _protocol: Any) -> tuple[Any, ...]:
        return str, (str(self),)

    def extend(self, repairs: Iterable[Repair], domain: Domain) -> "RepairLog":
        """Return a log with further `repairs`, in which all columns of `domain` are examined."""
        names = [variable.name for variable in (*domain.variables, *domain.metas)]
        return RepairLog(
            [*self.repairs, *repairs],
            self.questions,
            names,
            self.inherited_text,
            self.is_from_source,
            self.blanked_names,
        )

    def attach_to(self, table: Table) -> Table:
        """Store the log in a newly built `table`, and return that."""
        table.attributes = {**table.attributes, _LOG_KEY: self}
        return table


def get_repair_log(table: Table) -> RepairLog:
    """Return the log of `table`, which is empty if it has none."""
    log = table.attributes.get(_LOG_KEY)
    return log if isinstance(log, RepairLog) else _EMPTY_LOG


def emit_question_warnings(table: Table) -> None:
    """Warn the caller of a public function about each column of `table` that needs a choice."""
    for question in get_repair_log(table).questions:
        warnings.warn(format_question_warning(question), stacklevel=3)


def format_question_warning(question: Question) -> str:
    """Return `question` with the keyword that answers it in a script."""
    choices = " or ".join(map(repr, question.labels_by_convention))
    return f"{question.text} Give read_as={{{question.column_name!r}: {choices}}}."


def describe_repairs(repairs: Iterable[Repair]) -> str:
    """Return one sentence for each heading of `repairs`."""
    items_by_heading = defaultdict(list)
    for repair in repairs:
        items_by_heading[repair.heading].append(repair.item)
    return " ".join(
        f"{heading}: {format_list(items, _MAX_LISTED_ITEMS)}."
        for heading, items in items_by_heading.items()
    )


_EMPTY_LOG = RepairLog()


def _quote_text(text: str) -> str:
    return quote_name(text if len(text) <= _MAX_QUOTED_LENGTH else f"{text[:_MAX_QUOTED_LENGTH]}…")


def _to_datetime(seconds: float) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def _format_parsed_text(text: str, text_format: TextFormat) -> str:
    """Return the value of `text` in a spelling that can be read only one way."""
    (value,) = parse_texts(text_format, [text]).tolist()
    if not isinstance(text_format, DateFormat):
        return format_number(round(value, 2) if isinstance(text_format, DurationFormat) else value)
    date = _to_datetime(value)
    return f"{date.day} {date:%b} {date.year}"


def create_reading_repair(name: str, reading: Reading) -> Repair:
    """Return the repair of a column that was parsed with `reading.format`."""
    assert reading.format is not None
    details = reading.example
    if reading.format.convention in (DECIMAL_COMMA, *DATE_CONVENTIONS):
        details += f" is {_format_parsed_text(reading.example, reading.format)}"
    if isinstance(reading.format, DurationFormat):
        details += f" is {_format_parsed_text(reading.example, reading.format)} minutes"
    if reading.rejected_text:
        details += f"; cells such as {_quote_text(reading.rejected_text)} are blank"
    heading = "Read as dates" if isinstance(reading.format, DateFormat) else "Read as numbers"
    return Repair(heading=heading, item=f"{quote_name(name)} ({details})", subject=name)


def create_category_repair(name: str) -> Repair:
    """Return the repair of a column of text or codes that became categorical."""
    return Repair(heading="Read as categories", item=quote_name(name), subject=name)


def create_side_table_repair(name: str) -> Repair:
    """Return the repair of a column that became text because it is not part of the table."""
    return Repair(heading="Not used, being beside the table", item=quote_name(name), subject=name)


def create_blank_repair(name: str, texts: Sequence[str], row_count: int) -> Repair:
    """Return the repair of a column in which `texts`, in `row_count` rows, became missing."""
    texts_text = format_list([text.strip() for text in texts], 3)
    item = f"{texts_text} in {quote_name(name)} ({format_count(row_count, 'row')})"
    return Repair(heading=_TAKEN_AS_BLANK, item=item, subject=name)


def create_code_repair(variable: Variable, codes: Sequence[float], row_count: int) -> Repair:
    """Return the repair of a numeric or date column in which `codes` became missing."""
    texts = [
        _to_datetime(code).date().isoformat() if is_date(variable) else format_number(code)
        for code in codes
    ]
    return create_blank_repair(variable.name, [f"the code {text}" for text in texts], row_count)


def create_merge_repair(name: str, spelling: str, category: str) -> Repair:
    """Return the repair of a column in which spellings such as `spelling` joined `category`."""
    item = f"{quote_name(name)} ({_quote_text(spelling)} is {_quote_text(category)})"
    return Repair(heading="Spellings merged", item=item, subject=name)


def create_row_repair(row_type: str, row_count: int, example: str = "") -> Repair:
    """Return the repair that left out `row_count` rows, one of which holds `example`."""
    item = format_count(row_count, *_ROW_NOUNS[row_type])
    if example:
        item += f" ({_quote_text(example)})"
    return Repair(heading=_LEFT_OUT, item=item, subject=row_type, is_about_rows=True)


def create_outlier_repair(item: str) -> Repair:
    """Return the repair that made the target's extreme values missing."""
    return Repair(heading=_LEFT_OUT, item=item, subject=OUTLIERS, is_about_rows=True)


def create_date_feature_repair(name: str) -> Repair:
    """Return the record of the feature `name`, which was derived from dates."""
    return Repair(heading="Added from dates", item=quote_name(name), subject=name)


def record_restatements(table: Table, names: Sequence[str]) -> Table:
    """Log in a newly built `table` that its metas `names` restate the target, and return it."""
    heading = "Left out for restating the target"
    repairs = [
        Repair(heading=heading, item=quote_name(name), subject=name, is_exclusion=True)
        for name in names
    ]
    get_repair_log(table).extend(repairs, table.domain).attach_to(table)
    table.attributes[_RESTATEMENTS_KEY] = [*get_restatement_names(table), *names]
    return table


def get_restatement_names(table: Table) -> list[str]:
    """Return the metas of `table` that were left out, here or upstream, as restatements."""
    names = table.attributes.get(_RESTATEMENTS_KEY)
    if not isinstance(names, list):
        return []
    return [meta.name for meta in table.domain.metas if meta.name in names]


def create_question(name: str, reading: Reading) -> Question:
    """Return the question about a column whose `reading` has alternatives but no format."""
    closest = reading.alternatives[0]
    is_dates = isinstance(closest, DateFormat)
    noun = "dates" if is_dates else "numbers"
    if reading.rejected_text:
        text = (
            f"{quote_name(name)} holds {noun}, but is not read as such because of "
            f"{_quote_text(reading.rejected_text)}."
        )
        convention = closest.convention or (DATE_CONVENTIONS[0] if is_dates else DECIMAL_POINT)
        labels = {convention: "Take such cells as blank"}
        return Question(column_name=name, text=text, labels_by_convention=labels)
    values = {
        text_format.convention: _format_parsed_text(reading.example, text_format)
        for text_format in reading.alternatives
    }
    text = (
        f"{quote_name(name)} is not read as {noun} until you choose: {reading.example} may be "
        f"{format_list(list(values.values()), conjunction='or')}."
    )
    labels = {convention: f"It is {value}" for convention, value in values.items()}
    return Question(column_name=name, text=text, labels_by_convention=labels)
