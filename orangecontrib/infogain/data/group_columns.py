"""Finds the column that identifies the customer, or other entity, that has several rows."""

import math
import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from Orange.data import Table, Variable

from ..core.data.entities import MIN_ENTITIES
from ..core.errors import DataError
from ..formatting.values import quote_name
from .identifiers import split_name_into_words
from .options import AUTOMATIC
from .repair_log import get_restatement_names
from .tables import SOURCE_ROW_COUNT_KEY, has_sampled_repeat

_PERSON = (
    "customer|cust|client|user|member|patient|subject|person|participant|respondent|student|pupil|"
    "employee|emp|subscriber|borrower|applicant|visitor|guest|buyer|donor|player|individual|"
    "household|account|acct|policyholder|kunde|kunden|cliente"
)
#: These name an entity only together with an ID word: alone, "family" is often a size.
_AMBIGUOUS_ENTITY = "family|hh|policy|card|loan|device|session|case"
_ID_WORD = "u?u?id|no|nr|num|number|nummer|key|code|ref|name|hash|email|#"
_ENTITY_NAME = re.compile(
    f"(.* )?({_PERSON}|{_AMBIGUOUS_ENTITY}) ?(unique )?({_ID_WORD})|"
    f"id ?({_PERSON})|{_PERSON}|e ?mail"
)
_OTHER_ID_NAME = re.compile("(.* )?u?u?id|id .*")
#: New rows come from the same places and products as the training rows, so these are drivers.
_DRIVER_WORDS = re.compile(
    r"\b(store|shop|branch|outlet|site|location|region|area|zone|district|territory|market|city|"
    r"town|county|state|country|zip|postal|postcode|school|hospital|hotel|plant|warehouse|station|"
    r"department|dept|team|office|product|item|sku|article|brand|model|category|type|class|group|"
    r"segment|status|level|plan|channel|source|campaign|agent|manager|rep|vendor|supplier|seller|"
    r"merchant|carrier|route|machine|job|position|course|diagnosis|material|part|component|"
    r"date|day|week|month|year|period)"
    r"s?(id)?\b"
)
#: Fewer groups cannot fill the folds of a cross-validation.
_MIN_PERSONS = 10
#: Fewer than `MIN_ENTITIES` people with more rows each, such as a firm's buyers, also have the
#: new rows, so they are drivers. The people of a study are not.
_MAX_FEW_PERSONS_MEAN_SIZE = 100
_STUDY_WORDS = re.compile("patient|subject|participant|respondent|person|individual|user", re.I)
#: An ID of an unknown kind of thing is a group only up to this many rows per value.
_MAX_OTHER_ID_MEAN_SIZE = 30
#: The fraction of rows that must repeat an ID. Below it, no figure changes noticeably.
_MIN_REPEAT_FRACTION = 0.05


class _NameType(IntEnum):
    ENTITY = 0
    OTHER_ID = 1
    ORDINARY = 2


class GroupColumn(NamedTuple):
    """A column whose equal values mark the rows of one entity.

    Attributes
    ----------
    name : str
    codes : ndarray of shape (n_rows,)
        The entity of each row, or -1 if its value is missing.
    id_names : frozenset of str
        This column and any others that name entities, none of which may be split on.
    """

    name: str
    codes: np.ndarray
    id_names: frozenset[str]


def find_group_column(
    data: Table, row_indices: np.ndarray, option: str | None
) -> GroupColumn | None:
    """Return the column that `option` names, or an ID that repeats among `row_indices`."""
    if option is None:
        return None
    domain = data.domain
    if option != AUTOMATIC:
        if option not in domain or domain[option] in domain.class_vars:
            raise DataError(
                f"{quote_name(option)} cannot group the rows. Choose a column other than the "
                "target."
            )
        return GroupColumn(option, encode_column(data, domain[option]), frozenset([option]))

    # A sample holds a given pair of an entity's rows only with the square of its fraction.
    sample_fraction = len(data) / data.attributes.get(SOURCE_ROW_COUNT_KEY, len(data))
    min_repeat_count = max(_MIN_REPEAT_FRACTION * sample_fraction * len(row_indices), 2)
    candidates = []
    restatement_names = get_restatement_names(data)
    for variable in (*domain.attributes, *domain.metas):
        if variable.name in restatement_names:
            continue
        name_type = _classify_name(variable.name)
        if name_type is _NameType.ORDINARY or variable.is_time or _has_fractions(data, variable):
            continue
        if (
            variable.is_string
            and sample_fraction == 1
            and not _has_repeats(data.get_column(variable))
        ):
            continue
        codes = encode_column(data, variable)
        known_codes = codes[row_indices]
        known_codes = known_codes[known_codes >= 0]
        group_count = np.count_nonzero(np.bincount(known_codes))
        if len(known_codes) - group_count < min_repeat_count:
            continue
        if name_type is _NameType.ENTITY:
            is_driver = (
                group_count < MIN_ENTITIES
                and len(known_codes) > _MAX_FEW_PERSONS_MEAN_SIZE * group_count
                and not _STUDY_WORDS.search(variable.name)
            )
            is_group = group_count >= _MIN_PERSONS and not is_driver
        else:
            is_group = group_count >= max(MIN_ENTITIES, len(known_codes) / _MAX_OTHER_ID_MEAN_SIZE)
        if is_group:
            candidates.append((name_type, group_count, variable.name, codes))
    id_names = frozenset(name for _, _, name, _ in candidates)
    # Namesakes are different people, which their IDs tell apart.
    candidates = [item for item in candidates if not _has_id_column(data, item[2])]
    if not candidates:
        return None
    # The coarsest grouping contains the others, as a customer contains orders.
    _, _, name, codes = min(candidates, key=lambda candidate: candidate[:2])
    return GroupColumn(name, codes, id_names)


def _has_id_column(data: Table, name: str) -> bool:
    """Return whether `name` is like "customer name", and `data` has one like "customer ID"."""
    *entity_words, last_word = split_name_into_words(name)
    return last_word == "name" and any(
        split_name_into_words(variable.name) == [*entity_words, "id"]
        for variable in (*data.domain.attributes, *data.domain.metas)
    )


def find_equivalent_columns(data: Table, codes: np.ndarray) -> list[Variable]:
    """Return the columns that could name the groups in `codes`: those with one value for each."""
    group_count = codes.max() + 1
    columns = []
    for variable in (*data.domain.attributes, *data.domain.metas):
        if variable.is_discrete and len(variable.values) < 0.9 * group_count:
            continue
        if variable.is_continuous and not is_driver_name(variable.name):
            continue
        column_codes = encode_column(data, variable) + 1
        pair_count = len(pd.unique(codes * (column_codes.max() + 1) + column_codes))
        if min(group_count, len(pd.unique(column_codes))) >= 0.9 * pair_count:
            columns.append(variable)
    return columns


def is_entity_name(name: str) -> bool:
    """Return whether `name` is like "Customer ID"."""
    return _classify_name(name) is _NameType.ENTITY


def is_driver_name(name: str) -> bool:
    """Return whether `name` is that of a place, a product or another thing that new rows share."""
    return bool(_DRIVER_WORDS.search(" ".join(split_name_into_words(name))))


@lru_cache(maxsize=1 << 16)
def is_calendar_part_name(name: str) -> bool:
    """Return whether `name` is that of a day or week, which describes an event, not an entity."""
    return not {"day", "week"}.isdisjoint(split_name_into_words(name))


def encode_column(data: Table, variable: Variable) -> np.ndarray:
    """Return a code per row that is equal where the values are, and -1 where they are missing."""
    values = data.get_column(variable)
    if variable.is_string:
        codes, texts = pd.factorize(values)
        return np.where(np.isin(codes, np.flatnonzero((texts == "") | (texts == "?"))), -1, codes)
    return pd.factorize(np.asarray(values, float))[0]


@lru_cache(maxsize=1 << 16)
def _classify_name(name: str) -> _NameType:
    phrase = " ".join(split_name_into_words(name))
    if _ENTITY_NAME.fullmatch(phrase):
        return _NameType.ENTITY
    if _OTHER_ID_NAME.fullmatch(phrase) and not is_driver_name(name):
        return _NameType.OTHER_ID
    return _NameType.ORDINARY


def _has_repeats(texts: np.ndarray) -> bool:
    """Reject a column of unique IDs, the usual case, faster than encoding it would.

    If `_MIN_REPEAT_FRACTION` of the rows repeat an ID, the sample holds 7 such pairs on average.
    """
    return has_sampled_repeat(texts, round(12 * math.sqrt(len(texts))))


def _has_fractions(data: Table, variable: Variable) -> bool:
    if not variable.is_continuous:
        return False
    values = np.asarray(data.get_column(variable), float)
    return bool((np.floor(values) < values).any())
