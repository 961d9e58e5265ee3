"""Ranked rows with their names and reasons, as a list to search and as an output table."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from Orange.data import ContinuousVariable, StringVariable, Table, Variable
from Orange.data.util import get_unique_names

from ..core.evaluation.metrics import Metrics
from ..core.runtime.parallel import ProgressCallback, split_range
from ..data.identifiers import find_name_column
from ..data.tables import append_metas
from ..formatting.values import format_class_label, format_number, is_date
from ..models.base import MatchingModel
from .plan import RowRanking

_SEARCH_CHUNK_ROWS = 20_000


def _format_number(value: float) -> str:
    return format_number(value).removesuffix(".0")  # An ID of 16 digits has this suffix.


@dataclass(frozen=True, eq=False)
class RowList:
    """The rows of the Rows tab. An item is a position in `ranking`.

    Attributes
    ----------
    data : Table
    ranking : RowRanking
    name_column : Variable or None
        The column that names the rows.
    shown_columns : sequence of Variable
        The columns of `data` that the model uses.
    title : str
        The name of the predicted figure, such as "P(Yes)".
    format_value : callable
        Formats that figure.
    describe_rows : callable
        Returns the reasons of the rows at an array of indices into `data`.
    is_training_data : bool
    is_sample : bool
        Whether `data` is a sample of a source that is too large to load.
    has_classes : bool
    is_ascending : bool
    """

    data: Table
    ranking: RowRanking
    name_column: Variable | None
    shown_columns: Sequence[Variable]
    title: str
    format_value: Callable[[float], str]
    describe_rows: Callable[[np.ndarray], np.ndarray]
    is_training_data: bool
    is_sample: bool
    has_classes: bool
    is_ascending: bool

    def __len__(self) -> int:
        return len(self.ranking.row_indices)

    def format_cell(self, variable: Variable, item: int) -> str:
        """Return the value of `variable` in the row of `item`; "" if it is missing."""
        value = self.data[int(self.ranking.row_indices[item])][variable]
        if variable.is_string:
            return str(value.value)
        if np.isnan(value):
            return ""
        return str(value) if variable.is_discrete or is_date(variable) else _format_number(value)

    def format_name(self, item: int) -> str:
        """Return the ID of the row of `item`, or else its number in the table."""
        name = "" if self.name_column is None else self.format_cell(self.name_column, item)
        return name or f"Row {self.ranking.row_indices[item] + 1:,}"

    def describe_item(self, item: int) -> str:
        """Return the reasons of the row of `item`."""
        return str(self.describe_rows(self.ranking.row_indices[item : item + 1])[0])

    def find_items(self, text: str, progress: ProgressCallback) -> np.ndarray:
        """Return the items whose name, text columns or shown categories contain `text`.

        Those whose name is exactly `text` come first, so that "K12" is not hidden behind "K120".
        """
        text = text.strip().casefold()
        data = self.data
        is_match = np.full(len(data), not text)
        if (
            self.name_column is None
            and (number := text.removeprefix("row").replace(",", "").strip()).isdecimal()
        ):
            is_match[int(number) - 1 : int(number)] = True
        variables = dict.fromkeys(
            [
                *filter(None, [self.name_column]),
                *(meta for meta in data.domain.metas if meta.is_string),
                *(variable for variable in self.shown_columns if variable.is_discrete),
            ]
        )
        for variable in variables if text else ():
            values = data.get_column(variable)
            if variable.is_discrete:
                codes = [
                    code for code, label in enumerate(variable.values) if text in label.casefold()
                ]
                is_match |= np.isin(values, codes)
                continue
            convert = str if variable.is_string else _format_number
            for start, stop in split_range(len(data), _SEARCH_CHUNK_ROWS):
                progress(start / len(data))
                chunk = values[start:stop].tolist()
                is_match[start:stop] |= [text in convert(value).casefold() for value in chunk]
        items = np.flatnonzero(is_match[self.ranking.row_indices])
        is_named = self._match_names(text, self.ranking.row_indices[items])
        return np.concatenate([items[is_named], items[~is_named]])

    def _match_names(self, text: str, row_indices: np.ndarray) -> np.ndarray:
        """Return whether the name of each of those rows is the casefolded `text`."""
        variable = self.name_column
        if variable is None:
            return np.zeros(len(row_indices), bool)
        values = self.data.get_column(variable)[row_indices]
        if variable.is_string:
            return np.array([str(value).casefold() == text for value in values.tolist()], bool)
        if variable.is_discrete:
            codes = [code for code, label in enumerate(variable.values) if label.casefold() == text]
            return np.isin(values, codes)
        return values == (float(text) if text.isdecimal() else np.nan)

    def build_table(self, row_count: int) -> Table:
        """Return the first `row_count` rows, with their rank, prediction and reasons as metas."""
        rows = self.ranking.row_indices[:row_count]
        rank_name, value_name, reason_name = get_unique_names(
            self.data.domain, ["Rank", self.title, "Why"]
        )
        variables = [
            ContinuousVariable(rank_name, number_of_decimals=0),
            ContinuousVariable(value_name),
            StringVariable(reason_name),
        ]
        columns = [
            np.arange(1.0, len(rows) + 1),
            self.ranking.expected[:row_count],
            self.describe_rows(rows),
        ]
        return append_metas(self.data[rows], variables, columns)


class ScoredRows(NamedTuple):
    """A table with a model's predictions for it.

    Attributes
    ----------
    outputs : ndarray of shape (n_rows, n_classes), or (n_rows, 1) for a numeric target
    y_true : ndarray or None
        The targets, if these are the training rows, of which the cases are not listed.
    """

    data: Table
    outputs: np.ndarray
    y_true: np.ndarray | None
    describe_rows: Callable[[np.ndarray], np.ndarray]
    is_sample: bool


def build_row_list(
    model: MatchingModel,
    scored: ScoredRows,
    *,
    target_class: int | None,
    is_ascending: bool,
    held_out_metrics: Metrics | None,
    identifier_names: Collection[str],
    format_value: Callable[[float], str],
) -> RowList:
    """Rank `scored` by the probability of `target_class` or, if that is None, by its number."""
    data = scored.data
    rows = np.arange(len(data))
    if scored.y_true is not None and target_class is not None:
        rows = np.flatnonzero(scored.y_true != target_class)
    values = scored.outputs[:, target_class or 0]
    names = (variable.name for variable in model.get_used_features())
    title = "Predicted"
    if target_class is not None:
        title = f"P({format_class_label(model.target, target_class)})"
    return RowList(
        data=data,
        ranking=RowRanking.from_predictions(
            values, rows, target_class, held_out_metrics, is_ascending
        ),
        name_column=find_name_column(data, identifier_names),
        shown_columns=[data.domain[name] for name in names if name in data.domain],
        title=title,
        format_value=format_value,
        describe_rows=scored.describe_rows,
        is_training_data=scored.y_true is not None,
        is_sample=scored.is_sample,
        has_classes=target_class is not None,
        is_ascending=is_ascending,
    )
