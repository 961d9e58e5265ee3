"""Leaves out the features that restate the target, such as "Churn Reason" for "Churn Label"."""

import re
from collections.abc import Collection

import numpy as np
from Orange.data import Table, Variable

from ..core.data.dataset import Dataset
from ..core.ranking.scoring import ScoringOptions, score_features
from ..core.ranking.target_leakage import detect_target_leakage
from ..formatting.values import is_date
from .date_variables import get_source_dates
from .identifiers import split_name_into_words
from .options import DataOptions, move_features_to_metas
from .outcome_names import find_event_class, find_event_words
from .repair_log import AS_IS, record_restatements
from .tables import build_features, draw_row_indices

#: These words of a target's name do not say what its subject is.
_GENERIC_WORDS = frozenset(
    ["class", "code", "flag", "has", "label", "status", "target", "type", "value", "was"]
)
#: The words that turn a column's name into that of a detail, which is recorded together with it.
_DETAIL_WORDS = (
    "(?:date|dt|time|timestamp|day|week|month|year|reason|code|id|notes?|comments?|"
    "desc|description|details?|text|changed?|updated?|at|by|of|on)"
)
_MIN_STEM_LENGTH = 3
#: A column with more categories is not a status, such as one with "Cancelled" among them.
_MAX_STATUS_VALUES = 12
_MAX_TESTED_ROWS = 20_000


def exclude_target_restatements(data: Table, options: DataOptions) -> Table:
    """Return `data` with the features that restate its classes, and their details, as metas.

    A restatement leaks the target and shares its name, or is the date of its event.
    Other leakage is only reported, because a legitimate feature can also determine the target.
    """
    domain = data.domain
    if not domain.class_var.is_discrete or data.is_sparse():
        return data
    retained_names = {
        *(name for name, reading in options.read_as if reading == AS_IS),
        *options.included_identifiers,
        *options.excluded_columns,
        options.weight_column,
    }
    features = [variable for variable in domain.attributes if variable.name not in retained_names]
    names = {
        *_find_named_leaks(data, features),
        *_find_event_dates(domain.class_var, features),
    }
    if not names:
        return data
    names.update(_find_details(names, features))
    ordered_names = [
        variable.name
        for variable in features
        if variable.name in names or any(date.name in names for date in get_source_dates(variable))
    ]
    return record_restatements(move_features_to_metas(data, ordered_names), ordered_names)


def _join_words(name: str) -> str:
    """Return `name` in lower case and without separators, so that "exitDate" equals "exitdate"."""
    return "".join(filter(str.isalnum, name.casefold()))


def _find_details(names: Collection[str], features: list[Variable]) -> list[str]:
    """Return the `features` named like "status_date" or "reason for status", given "status"."""
    subjects = "|".join(filter(None, map(_join_words, names)))
    pattern = re.compile(f"(?:{_DETAIL_WORDS}|for)*(?:{subjects}){_DETAIL_WORDS}*")
    return [
        item.name for item in features if subjects and pattern.fullmatch(_join_words(item.name))
    ]


def _find_event_dates(target: Variable, features: list[Variable]) -> list[str]:
    """Return the dates such as "cancel_date" for "is_canceled", but not "last_cancel_date".

    Only an event counts: "order_date" precedes "order_status".
    """
    dates = [variable for variable in features if is_date(variable)]
    if not dates or not (event_words := find_event_words(target)):
        return []
    stems = "|".join(re.sub(r"(?<=...)(l?ed|l?ation|ion|al|e)$", "", word) for word in event_words)
    event_pattern = f"(?:{stems})l{{0,2}}(?:e|ed|ation|ion|al)?"
    pattern = re.compile(f"{_DETAIL_WORDS}*{event_pattern}{_DETAIL_WORDS}*")
    return [variable.name for variable in dates if pattern.fullmatch(_join_words(variable.name))]


def _find_named_leaks(data: Table, features: list[Variable]) -> list[str]:
    """Return the `features` that both leak the target and share its name."""
    target = data.domain.class_var
    subjects = [_get_stems(target.name)]
    if (event_class := find_event_class(target)) is not None:
        subjects.append(_get_stems(target.values[event_class]))
    candidates = [
        variable
        for variable in features
        if any(stems and _has_stems(variable, stems) for stems in subjects)
    ]
    return find_leaking_names(data, candidates) if candidates else []


def _has_stems(variable: Variable, stems: set[str]) -> bool:
    """Return whether the name of `variable`, or one of a few categories, has all of `stems`.

    A stem may start a longer word, as in "Churnreason".
    """
    labels = variable.values if variable.is_discrete else ()
    texts = [variable.name, *labels] if len(labels) <= _MAX_STATUS_VALUES else [variable.name]
    if min(stems) not in " ".join(texts).casefold():  # Rejects most columns quickly.
        return False
    return any(
        all(any(word.startswith(stem) for word in split_name_into_words(text)) for stem in stems)
        for text in texts
    )


def _get_stems(name: str) -> set[str]:
    """Return the specific words of `name`, so that "Churned" equals "churn"."""
    words = set(split_name_into_words(name)) - _GENERIC_WORDS
    stems = {word.removesuffix("ed").removesuffix("e") for word in words}
    return {stem for stem in stems if len(stem) >= _MIN_STEM_LENGTH}


def find_leaking_names(data: Table, variables: list[Variable]) -> list[str]:
    """Return the names of the `variables` that leak the categorical target of `data`."""
    class_count = len(data.domain.class_var.values)
    y = np.asarray(data.Y, float)
    rows = np.flatnonzero((y >= 0) & (y < class_count))
    if not len(rows):
        return []
    rows = rows[draw_row_indices(len(rows), _MAX_TESTED_ROWS)]
    x = np.column_stack([data.get_column(variable)[rows] for variable in variables])
    dataset = Dataset(
        features=build_features(x, variables),
        labels=y[rows].astype(np.int32),
        weights=np.ones(len(rows)),
        n_classes=class_count,
    )
    is_leaking = detect_target_leakage(score_features(dataset, ScoringOptions()))
    return [variables[index].name for index in np.flatnonzero(is_leaking)]
