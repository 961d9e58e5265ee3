"""Finds the rows of a report that are not data: titles, further headers, totals and notes."""

import re
from collections.abc import Iterable, Sequence
from statistics import mode

import numpy as np

from .blanks import is_numeric_blank
from .cells import TextCells
from .inference import could_be_parsed
from .numbers import could_be_number

# The types of rows that are left out. The strings are stored in workflows.
HEADERS = "headers"
TOTALS = "totals"
NOTES = "notes"

#: The maximum number of lines above a header.
MAX_TITLE_LINES = 50
_TOTAL_WORDS = (
    r"(?:sub|grand)?totals?|sum|(?:zwischen|gesamt)?summe|(?:ins)?gesamt(?:ergebnis)?|"
    r"(?:sub)?totaal|totale|totalt|somme|summa|razem|celkem|toplam|итого|всего|合计|总计|合計"
)
#: Matches within the lower-case label of a row that may hold totals.
TOTAL_PATTERN = re.compile(rf"\b(?:{_TOTAL_WORDS})\b")
#: Every match of `TOTAL_PATTERN` contains one of these, which are faster to search for.
TOTAL_STEMS = ("tota", "sum", "somme", "gesamt", "razem", "celkem", "toplam", "го", "计", "計")
#: Matches the whole lower-case label of a summary at the end of a table.
SUMMARY_PATTERN = re.compile(
    rf"(?:(?:grand|overall|sub)\W?)?(?:{_TOTAL_WORDS}|average|avg|mean|median|std\W?dev|count|"
    r"min(?:imum)?|max(?:imum)?)\W*(?:\(.*\)|général|general|geral)?"
)
#: Matches within a text that has the punctuation or the length of a remark, unlike a name.
_REMARK_PATTERN = re.compile(r"[:*†©]|^\(|\S(?:\s+\S+){3}")
_MAX_EXTRA_HEADERS = 3
#: A text that occurs once is out of place if the column's others average this many rows.
_MIN_ROWS_PER_CATEGORY = 5
#: Printed totals may be those of unrounded amounts.
_LABELED_SUM_TOLERANCE = 1e-3
_UNLABELED_SUM_TOLERANCE = 1e-7
_MIN_UNLABELED_TERMS = 8
_MAX_UNLABELED_SUMMARIES = 5
#: An unlabeled summary is blank in this many columns that are filled in all other rows.
_MIN_ABSENT_LABELS = 3
#: The total of a long column is at least this many times its other values.
_MIN_TOTAL_RATIO = 4

#: The cells of a text column, or the values of a numeric one.
type Column = TextCells | np.ndarray


def find_header_index(rows: Sequence[Sequence[str]]) -> int:
    """Return the index of the first of a file's leading `rows` that is not a title line.

    A line with at most two filled cells is a title. So is one that is shorter than most, or leaves
    half of the columns empty, if an empty row or a complete row of names follows the short lines.
    """
    filled_counts = [sum(bool(text.strip()) for text in row) for row in rows]
    width = max(filled_counts, default=0)
    if not width:
        return 0
    usual_length = mode(len(row) for row in reversed(rows) if any(row))
    min_filled_count = min(width // 2 + 1, 3)
    is_short = [
        len(row) < usual_length and 0 < count < width
        for row, count in zip(rows, filled_counts, strict=True)
    ]
    for index, (row, count) in enumerate(zip(rows, filled_counts, strict=True)):
        if len(row) == width == 2 and not row[0] and row[1]:  # The first column is an index.
            return index
        following = [*is_short, False].index(False, index + 1)
        following_count = [*filled_counts, 0][following]
        precedes_header = not following_count or (
            following_count == width and _has_names(rows, following)
        )
        is_partial = 2 * count <= width or is_short[index]
        if count >= min_filled_count and not (is_partial and precedes_header):
            return index
    return 0


def _has_names(rows: Sequence[Sequence[str]], index: int) -> bool:
    """Return whether the row `index` has only words, above values or other words."""
    names = rows[index]
    later_rows = rows[index + 1 :]
    if any(map(could_be_parsed, names)):
        return False
    return any(
        any(map(could_be_parsed, row)) for row in later_rows[:_MAX_EXTRA_HEADERS]
    ) or not any(
        name and name == text for row in later_rows for name, text in zip(names, row, strict=False)
    )


def find_non_data_rows(names: Sequence[str], columns: Sequence[Column]) -> dict[str, np.ndarray]:
    """Return the sorted indices of the rows of each type that occurs.

    Parameters
    ----------
    names : sequence of str
        The names in the header.
    columns : sequence of Column
        All rows below the header.

    Returns
    -------
    dict of str to ndarray of int
        The keys are `HEADERS` (repeated and second headers, and units), `TOTALS` and `NOTES`
        (footnotes, section headings and empty rows).
    """
    grid = _Grid(columns)
    is_header = grid.find_repeated_headers(names) | grid.find_second_headers()
    is_data = ~is_header & grid.is_filled.any(axis=0)
    is_note = grid.find_notes(is_data)
    is_total = grid.find_totals(is_data & ~is_note)
    if not (is_data & ~is_note & ~is_total).any():
        return {}
    masks = {HEADERS: is_header, TOTALS: is_total, NOTES: is_note | ~(is_data | is_header)}
    return {row_type: np.flatnonzero(mask) for row_type, mask in masks.items() if mask.any()}


def has_row_labels(texts: Iterable[str], name: str) -> bool:
    """Return whether `texts` of the column `name` may label a total or a repeated header."""
    return any(text == name or TOTAL_PATTERN.search(text.lower()) for text in texts)


def may_have_non_data_rows(names: Sequence[str], end_columns: Sequence[Column]) -> bool:
    """Return whether a long table is worth `find_non_data_rows`, given the rows at its two ends."""
    for name, column in zip(names, end_columns, strict=True):
        if isinstance(column, TextCells) and has_row_labels(column.texts, name):
            return True
        magnitudes = np.abs(column.values if isinstance(column, TextCells) else column)
        end_magnitude = np.fmax(magnitudes[0], magnitudes[-1])
        if end_magnitude / _MIN_TOTAL_RATIO > np.fmax.reduce(magnitudes[1:-1]):
            return True
    return bool(find_non_data_rows(names, end_columns))


def _is_sum_of_others(value: float, others: np.ndarray) -> bool:
    """Return whether an unlabeled `value` is the total of `others`, beyond coincidence."""
    terms = others[np.isfinite(others) & (others != 0)]
    if len(terms) < _MIN_UNLABELED_TERMS or not abs(value) > np.abs(terms).max():
        return False
    with np.errstate(over="ignore"):
        return bool(abs(terms.sum() - value) <= _UNLABELED_SUM_TOLERANCE * abs(value) < np.inf)


class _Grid:
    """The cells of a table. Its two-dimensional arrays have shape (n_columns, n_rows)."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.text_columns = {
            index: column for index, column in enumerate(columns) if isinstance(column, TextCells)
        }
        self.values = np.array(
            [column.values if isinstance(column, TextCells) else column for column in columns]
        )
        self.is_value = np.isfinite(self.values)
        self.is_filled = self.is_value.copy()
        self.n_rows = self.values.shape[1]
        #: Whether a cell is text among numbers, or a text that occurs once among categories.
        self.is_atypical = np.zeros_like(self.is_value)
        self.is_unique = np.zeros_like(self.is_value)
        for index, cells in self.text_columns.items():
            self.is_filled[index] = cells.is_filled
            self.is_unique[index] = cells.is_filled & (
                cells.expand_values(cells.text_counts, 0) < 2
            )
            if self.is_value[index].any():
                is_word = [not is_numeric_blank(text) for text in cells.texts]
                self.is_filled[index] = cells.expand_values(is_word, False)
                self.is_atypical[index] = self.is_filled[index] & ~self.is_value[index]
            elif cells.is_filled.sum() >= _MIN_ROWS_PER_CATEGORY * len(cells.texts):
                self.is_atypical[index] = self.is_unique[index]

    def _match_labels(self, matches: Sequence[re.Pattern[str]], is_whole: bool) -> np.ndarray:
        """Return for each row how many text columns match their pattern in `matches`."""
        counts = np.zeros(self.n_rows, int)
        for index, cells in self.text_columns.items():
            match = matches[index].fullmatch if is_whole else matches[index].search
            is_match = [bool(match(text.strip().lower())) for text in cells.texts]
            counts += cells.expand_values(is_match, False).astype(bool)
        return counts

    def find_repeated_headers(self, names: Sequence[str]) -> np.ndarray:
        """Return a mask of the rows in which most columns hold their own name."""
        patterns = [re.compile(re.escape(name.strip().lower()) or "(?!)") for name in names]
        counts = self._match_labels(patterns, is_whole=True)
        # In a file without a header, the names are values that other rows hold partly.
        is_header = counts > max(len(names) / 2, 1)
        return is_header & ((counts > 0).sum() <= 2 * is_header.sum())

    def find_second_headers(self) -> np.ndarray:
        """Return a mask of the leading rows that have no values and mostly atypical cells."""
        is_header = np.zeros(self.n_rows, bool)
        for row in np.flatnonzero(self.is_filled.any(axis=0))[:_MAX_EXTRA_HEADERS]:
            is_mostly_atypical = 2 * self.is_atypical[:, row].sum() > self.is_filled[:, row].sum()
            if self.is_value[:, row].any() or not is_mostly_atypical or len(self.values) < 2:
                break
            is_header[row] = True
        return is_header

    def find_notes(self, is_data: np.ndarray) -> np.ndarray:
        """Return a mask of the rows that hold only a remark, in a table of fuller rows."""
        filled_counts = self.is_filled.sum(axis=0)
        if not is_data.any() or (typical_count := np.median(filled_counts[is_data])) < 2:
            return np.zeros(self.n_rows, bool)
        is_sparse = is_data & (filled_counts <= (2 if typical_count > 4 else 1))
        is_remark = self.is_atypical | (self.is_unique & ~self.is_value)
        is_note = is_sparse & (is_remark == self.is_filled).all(axis=0)
        has_values = self.is_value.any(axis=1)
        for row in np.flatnonzero(is_note).tolist():
            if has_values[self.is_filled[:, row]].any():  # The text is among numbers.
                continue
            # A name or a rare category in a row that is otherwise blank is data.
            texts = [cells.get_text(row) for cells in self.text_columns.values()]
            if typical_count <= 2:
                is_note[row] = any(map(_REMARK_PATTERN.search, texts))
            elif not self.is_atypical[0, row]:
                is_note[row] = any(" " in text or _REMARK_PATTERN.search(text) for text in texts)
        # Within the table, only a lone cell in the first column is a heading.
        is_trailing = np.arange(self.n_rows) > np.flatnonzero(is_data & ~is_note).max(initial=-1)
        return is_note & (is_trailing | (self.is_atypical[0] & (filled_counts == 1)))

    def find_totals(self, is_data: np.ndarray) -> np.ndarray:
        """Return a mask of the subtotals, and of the summaries at either end."""
        n_columns = len(self.values)
        is_labeled = is_data & (self._match_labels([TOTAL_PATTERN] * n_columns, False) > 0)
        is_total = self._find_subtotals(is_data, is_labeled)
        is_summary = self._match_labels([SUMMARY_PATTERN] * n_columns, True) > 0
        rows = np.flatnonzero(is_data & ~is_total)
        while len(rows) > 1 and is_summary[rows[-1]] and self._has_unique_summary_label(rows[-1]):
            is_total[rows[-1]] = True
            rows = rows[:-1]
        summary_count = self._count_unlabeled_summaries(rows)
        is_total[rows[len(rows) - summary_count :]] = True
        rows = rows[: len(rows) - summary_count]
        if len(rows) > 1:
            for row, others in ((rows[-1], rows[:-1]), (rows[0], rows[1:])):
                is_total[row] = any(
                    _is_sum_of_others(values[row], values[others]) for values in self.values
                )
        return is_total

    def _count_unlabeled_summaries(self, rows: np.ndarray) -> int:
        """Return how many of the last `rows` have only numbers, below rows that all have labels.

        Such rows hold formulas, whose results need not be the sums of whole columns.
        """
        has_values = self.is_value.any(axis=1)
        is_filled = self.is_filled[:, rows]
        has_label = is_filled[~has_values].any(axis=0)
        labeled_count = int(np.flatnonzero(has_label).max(initial=-1)) + 1
        summary_count = len(rows) - labeled_count
        if summary_count > _MAX_UNLABELED_SUMMARIES or labeled_count < _MIN_UNLABELED_TERMS:
            return 0
        is_complete = is_filled[:, :labeled_count].all(axis=1)
        is_absent = is_complete & ~is_filled[:, labeled_count:].any(axis=1)
        is_summary = is_absent.sum() >= _MIN_ABSENT_LABELS and is_absent[~has_values].any()
        return summary_count if is_summary else 0

    def _has_unique_summary_label(self, row: int) -> bool:
        """Return whether `row` has a label such as "Average" and no ordinary text."""
        return all(
            self.is_unique[index, row] and SUMMARY_PATTERN.fullmatch(cells.get_text(row).lower())
            for index, cells in self.text_columns.items()
            if self.is_filled[index, row] and not could_be_number(cells.get_text(row))
        )

    def _find_subtotals(self, is_data: np.ndarray, is_labeled: np.ndarray) -> np.ndarray:
        """Return a mask of the labeled rows that hold the sum of the rows before or after them."""
        is_total = np.zeros(self.n_rows, bool)
        rows = np.flatnonzero(is_labeled)
        if not len(rows):
            return is_total
        is_term = self.is_value & is_data & ~is_labeled
        has_evidence = False
        for values, is_column_term in zip(self.values, is_term, strict=True):
            totals = values[rows]
            terms = np.where(is_column_term, values, 0)
            # Block i has the rows between the labeled rows i - 1 and i.
            blocks = np.cumsum(is_labeled)
            sums = np.bincount(blocks, terms, len(rows) + 1)
            sizes = np.bincount(blocks, terms != 0, len(rows) + 1)
            for block in (slice(None, -1), slice(1, None)):
                is_sum = _is_close(totals, sums[block])
                # Unless most blocks add up, the label is an ordinary value such as "Total loss".
                if (
                    2 * is_sum.sum() >= (sizes[block] > 0).sum()
                    and sizes[block] @ is_sum > is_sum.sum()
                ):
                    has_evidence = True
                    is_total[rows[is_sum]] = True
            if sizes.sum() > 1:
                is_total[rows[_is_close(totals, sums.sum())]] = True
        if has_evidence:  # The totals of several blocks follow a subtotal directly.
            follows_label = np.diff(np.cumsum(is_data & ~is_labeled)[rows], prepend=-1) == 0
            # They are fewer than the subtotals. Otherwise "Total" is one level of a dimension, as
            # in official statistics, and some rows with it are the only ones of their subject.
            if np.count_nonzero(follows_label & ~is_total[rows]) > is_total.sum():
                return np.zeros(self.n_rows, bool)
            is_total[rows[follows_label]] = True
        return is_total


def _is_close(totals: np.ndarray, sums: np.ndarray | float) -> np.ndarray:
    return np.isclose(totals, sums, rtol=_LABELED_SUM_TOLERANCE, atol=0) & (totals != 0)
