"""Finds the columns that rows can be compared by, and ranks them as the default."""

import re
from functools import partial

import numpy as np
import pandas as pd
from Orange.data import Table, Variable

from ..data.date_variables import SECONDS_PER_DAY, has_calendar_date
from ..data.group_columns import GroupColumn, find_group_column
from ..data.identifiers import split_name_into_words
from ..data.options import AUTOMATIC
from ..data.repair_log import get_restatement_names
from ..data.tables import draw_row_indices
from ..data.target_restatements import find_leaking_names
from ..data.targets import get_target_candidates
from ..data.time_columns import is_birth_date_name, is_property_date, is_property_date_name

#: The words in the name of a column of periods, the preferred first. A month may recur each year.
_PERIOD_WORDS = ("period", "year", "yr", "fy", "quarter", "qtr", "month", "week", "wave")
#: These name a length of time, as in "years at company" or "trips per year".
_DURATION_WORDS = frozenset(["per", "since", "tenure", "age", "built", "income", "charge", "fee"])
#: These relate a quantity to a period, as in "orders this year".
_RELATIVE_WORDS = frozenset(["this", "previous", "prior", "past", "next", "ago", "over", "in"])
#: A longer name than "arrival date week number" describes a quantity.
_MAX_PERIOD_NAME_WORDS = 4
_MIN_YEAR = 1800
#: A numeric column with more distinct values is a quantity, and has no groups to compare.
_MAX_NUMERIC_VALUES = 200
_N_PROBED_ROWS = 2_000
#: The columns that `_rank_candidate` ranks up to this are periods, and the others groups.
_LAST_TEMPORAL_RANK = 3
EARLIER_LABEL_PATTERN = re.compile(r"(before|pre|old|prior|previous|last|baseline)\b", re.I)
LATER_LABEL_PATTERN = re.compile(r"(after|post|new|current|this)\b", re.I)


def has_period_word(name: str) -> bool:
    """Return whether `name` is like "Year", as opposed to "Size" or "Year built"."""
    words = split_name_into_words(name)
    is_property = not _DURATION_WORDS.isdisjoint(words) or is_property_date_name(name)
    return not is_property and any(word in words for word in _PERIOD_WORDS)


def _is_single_day(variable: Variable, data: Table) -> bool:
    """Return whether the dates span less than a day, as those of an export do."""
    values = np.asarray(data.get_column(variable), float)
    values = values[np.isfinite(values)]
    return not len(values) or bool(np.ptp(values) < SECONDS_PER_DAY)


def _get_period_rank(variable: Variable, data: Table) -> int | None:
    """Return the position in `_PERIOD_WORDS` of a word in the name, if the column holds periods."""
    words = split_name_into_words(variable.name)
    if words == ["years"] and variable.is_continuous:  # A pivot table's name for calendar years.
        is_duration = (np.asarray(data.get_column(variable), float) < _MIN_YEAR).any()
        return None if is_duration else _PERIOD_WORDS.index("year")
    if not has_period_word(variable.name):
        return None
    rank = next(rank for rank, word in enumerate(_PERIOD_WORDS) if word in words)
    if not variable.is_continuous:
        return rank
    # A quantity such as "calls this year" is small, whereas 2026 and 202607 are periods.
    has_small_values = (np.asarray(data.get_column(variable), float) < _MIN_YEAR).any()
    is_phrase = len(words) > _MAX_PERIOD_NAME_WORDS or not _RELATIVE_WORDS.isdisjoint(words)
    return None if has_small_values and is_phrase else rank


def has_before_and_after(variable: Variable) -> bool:
    """Return whether `variable` has two categories such as "old" and "new"."""
    labels = getattr(variable, "values", ())
    patterns = (EARLIER_LABEL_PATTERN, LATER_LABEL_PATTERN)
    return len(labels) == 2 and all(any(map(pattern.match, labels)) for pattern in patterns)


def find_candidates(data: Table) -> list[Variable]:
    """Return the dates, the categorical columns and the numeric ones with few values."""
    probe = data[draw_row_indices(len(data), _N_PROBED_ROWS)]
    candidates = []
    for variable in get_target_candidates(data.domain):
        if variable in data.domain.class_vars:
            continue
        if variable.is_continuous and not has_calendar_date(variable):
            values = np.asarray(probe.get_column(variable), float)
            value_count = len(pd.unique(values))
            if value_count > min(_MAX_NUMERIC_VALUES, max(len(values) // 2, 2)):
                continue
        candidates.append(variable)
    return candidates


def _rank_candidate(
    variable: Variable, data: Table, group_column: GroupColumn | None
) -> tuple[int, int]:
    """Return a key by which the likeliest column to compare by is the smallest."""
    if variable.name in get_restatement_names(data):
        return 6, 0
    if has_before_and_after(variable):
        return 0, 0
    if has_calendar_date(variable):
        if is_birth_date_name(variable.name) or _is_single_day(variable, data):
            return 5, 0
        return 3 if is_property_date(data, variable, group_column) else 1, 0
    if (period_rank := _get_period_rank(variable, data)) is not None:
        return 2, period_rank
    return (4, len(variable.values) != 2) if variable.is_discrete else (5, 0)


def get_period_word(variable: Variable, data: Table) -> str:
    """Return the word, such as "year", that names the periods in `variable`, or else ""."""
    rank = None if has_calendar_date(variable) else _get_period_rank(variable, data)
    return "" if rank is None else _PERIOD_WORDS[rank]


def select_side_column(data: Table, candidates: list[Variable], name: str) -> tuple[Variable, bool]:
    """Return the one of `candidates` that has `name`, or else the default, and whether it is time.

    A column that leaks the target is not the default, since its groups would be the classes.
    """
    group_column = None
    if sum(map(has_calendar_date, candidates)) > 1:
        group_column = find_group_column(data, np.arange(len(data)), AUTOMATIC)
    rank_candidate = partial(_rank_candidate, data=data, group_column=group_column)
    variable = next((item for item in candidates if item.name == name), None)
    if variable is None:
        variable = min(candidates, key=rank_candidate)
        if rank_candidate(variable)[0] > _LAST_TEMPORAL_RANK and data.domain.has_discrete_class:
            leaking_names = find_leaking_names(data, candidates)
            others = [item for item in candidates if item.name not in leaking_names]
            variable = min(others or candidates, key=rank_candidate)
    is_temporal = has_calendar_date(variable) or rank_candidate(variable)[0] <= _LAST_TEMPORAL_RANK
    return variable, is_temporal
