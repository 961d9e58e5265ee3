"""Provenance of tables whose features were selected or discretized by using the target.

Evaluation on such a table is optimistically biased, unless the selection is repeated within each
fold. So the table carries a tag in its `attributes`, which Orange passes on to every derived
table. In memory the tag refers to the source table; in a saved file it is only a string.
"""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.data import Domain, Table

from .binned_variables import BinOf
from .tables import build_table, select_features

# These three strings are stored in saved tables.
_TAG_KEY = "Info Gain Ranker"
_SUPERVISED_TAG = "The features were chosen or cut with the target of these rows in view."
_UNSUPERVISED_TAG = "The features are in the order of their scores."

_CONNECTION_HINT = "Connect the whole table as Data, and the Ranker's Preprocessor as Preprocessor."

type PreprocessingStep = Callable[[Table], Table]


@dataclass(frozen=True, eq=False)
class FeatureSelection:
    """A record of how some features were derived from a table.

    Attributes
    ----------
    source_table : Table
        The table before the selection.
    feature_names : frozenset of str
        The names of the selected features.
    is_supervised : bool
        Whether the selection or the discretization depends on the target.
    refit_step : callable or None
        Repeats the selection on other rows. None for a manual selection, which cannot be repeated.
    """

    source_table: Table
    feature_names: frozenset[str]
    is_supervised: bool
    refit_step: PreprocessingStep | None

    def match_selection(self, names: frozenset[str]) -> "FeatureSelection | None":
        """Return this selection if its features are exactly `names`, and otherwise None."""
        return self if names == self.feature_names else None


class SelectionProvider(Protocol):
    """An object from whose output another widget may have selected features."""

    def match_selection(self, names: frozenset[str]) -> FeatureSelection | None:
        """Return the selection that yields exactly the features `names`, or None."""


#: The selections on the Rankers' Features outputs. Each Ranker holds the strong reference.
selection_providers: "weakref.WeakSet[SelectionProvider]" = weakref.WeakSet()


class _ScoringRecord(NamedTuple):
    """One call of the scorer, as stored by `record_scoring`."""

    selector: SelectionProvider
    #: The row ids of the scored table. Orange shares them with every subset of its columns.
    row_ids: weakref.ref[np.ndarray]


#: The tables that were scored for other code, by the id of their target variable.
_scoring_records: dict[int, list[_ScoringRecord]] = {}
_scoring_lock = Lock()


def record_scoring(
    data: Table, scored_table: Table, create_selector: Callable[[Table], SelectionProvider]
) -> None:
    """Record that `data` was scored, so that features selected by the scores are recognized.

    The record must outlive the scorer and `data`, since a table selected from it refers to
    neither. Such a table does share the target variable, so the record lasts as long as that.
    `scored_table` is `data` after the data options were applied. `create_selector` receives it with
    a copy of the variable, and may keep it.
    """
    if isinstance(data.attributes.get(_TAG_KEY), _ProvenanceTag):  # Subsets inherit the tag.
        return
    target = data.domain.class_var
    target_copy = target.copy(compute_value=target.compute_value)
    domain = Domain(scored_table.domain.attributes, target_copy, scored_table.domain.metas)
    selector = create_selector(
        build_table(scored_table, domain, scored_table.X, scored_table.Y, scored_table.metas)
    )
    row_ids = data.ids.base if isinstance(data.ids.base, np.ndarray) else data.ids
    with _scoring_lock:
        if id(target) not in _scoring_records:
            weakref.finalize(target, _scoring_records.pop, id(target), None)
        # Cross-validation scores many temporary tables, whose records would accumulate.
        live_records = [
            record
            for record in _scoring_records.get(id(target), ())
            if record.row_ids() is not None
        ]
        new_record = _ScoringRecord(selector=selector, row_ids=weakref.ref(row_ids))
        _scoring_records[id(target)] = [new_record, *live_records]


class _ProvenanceTag(str):
    """A string with a `selection`, which survives a deep copy but is not pickled."""

    selection: FeatureSelection

    def __deepcopy__(self, _memo: Any) -> "_ProvenanceTag":
        return self

    def __reduce_ex__(self, _protocol: Any) -> tuple[Any, ...]:
        return str, (str(self),)


def attach_provenance(table: Table, selection: FeatureSelection) -> Table:
    """Tag a newly built `table`, in place, as the result of `selection`, and return it."""
    is_supervised = (
        selection.is_supervised
        or selection.source_table.attributes.get(_TAG_KEY) == _SUPERVISED_TAG
    )
    tag = _ProvenanceTag(_SUPERVISED_TAG if is_supervised else _UNSUPERVISED_TAG)
    tag.selection = selection
    table.attributes[_TAG_KEY] = tag
    return table


def has_provenance(data: Table) -> bool:
    """Return whether the features of `data` come from a ranking."""
    return _TAG_KEY in data.attributes


class Provenance(NamedTuple):
    """A table's rows before any feature selection, and the steps that reproduce the table."""

    data: Table
    steps: tuple[PreprocessingStep, ...] = ()
    leakage_reason: str = ""  # Not empty if a supervised selection cannot be repeated.


def trace_provenance(data: Table) -> Provenance:
    """Follow `data` back through its feature selections, so that each fold can repeat them."""
    tag = data.attributes.get(_TAG_KEY)
    selection = tag.selection if isinstance(tag, _ProvenanceTag) else _find_external_selection(data)
    if selection is None:
        reason = f"it was saved without the other columns. {_CONNECTION_HINT}"
        if tag == _SUPERVISED_TAG:
            return _build_leakage_provenance(data, reason)
        return Provenance(data=data)
    is_supervised = selection.is_supervised or tag == _SUPERVISED_TAG
    source = _find_source_rows(data, selection)
    if source is None:
        reason = f"the table has been changed since. {_CONNECTION_HINT}"
        return _build_leakage_provenance(data, reason) if is_supervised else Provenance(data=data)
    if selection.is_supervised and selection.refit_step is None:
        reason = "they were ticked by hand. In the Ranker, choose another way to Keep."
        return _build_leakage_provenance(data, reason)

    dropped_names = selection.feature_names - _get_feature_names(data)
    if selection.refit_step is None or not selection.is_supervised:
        dropped_names = _get_feature_names(source) - _get_feature_names(data)
        if tag != _SUPERVISED_TAG:
            return Provenance(data=_select_named_features(source, _get_feature_names(data)))
    upstream = trace_provenance(source)
    refit_step = selection.refit_step if selection.is_supervised else None

    def repeat_selection(table: Table) -> Table:
        selected = table if refit_step is None else refit_step(table)
        names = _get_feature_names(selected) - dropped_names
        # Ties are broken by column order, which must not depend on the scores.
        return _select_named_features(selected, names, order_domain=table.domain)

    if upstream.leakage_reason:
        return Provenance(data=data, leakage_reason=upstream.leakage_reason)
    return Provenance(data=upstream.data, steps=(*upstream.steps, repeat_selection))


def _build_leakage_provenance(data: Table, reason: str) -> Provenance:
    text = "The Ranker chose or cut these features with every row in view"
    return Provenance(
        data=data, leakage_reason=f"{text}, and that cannot be redone in each fold: {reason}"
    )


def _get_feature_names(data: Table) -> frozenset[str]:
    return frozenset(variable.name for variable in data.domain.attributes)


def _select_named_features(
    data: Table, names: frozenset[str], order_domain: Domain | None = None
) -> Table:
    """Return `data` with only the features `names`, ordered as in `order_domain` if given."""
    domain = data.domain
    variables = (domain if order_domain is None else order_domain).attributes
    columns = [domain.index(variable.name) for variable in variables if variable.name in names]
    return select_features(data, np.array(columns, int))


def _find_external_selection(data: Table) -> FeatureSelection | None:
    """Find a selection that another widget made from a Ranker's feature list or our scores."""
    records = _scoring_records.get(id(data.domain.class_var), ())
    providers = [*selection_providers, *(record.selector for record in records)]
    if not providers:
        return None
    names = _get_feature_names(data)
    for provider in providers:
        selection = provider.match_selection(names)
        if selection is None or not selection.is_supervised:
            continue
        # A selection of all features would match its own source, and recurse infinitely.
        is_proper_subset = names < _get_feature_names(selection.source_table)
        if is_proper_subset and _find_source_rows(data, selection) is not None:
            return selection
    return None


def _find_source_rows(data: Table, selection: FeatureSelection) -> Table | None:
    """Return the rows of `data` in the source table; None if `data` has been modified since."""
    source = selection.source_table
    domain = data.domain
    if domain.class_vars != source.domain.class_vars:
        return None
    if not _get_feature_names(data) <= selection.feature_names:
        return None
    if not np.array_equal(data.ids, source.ids):
        unique_ids, first_indices = np.unique(source.ids, return_index=True)
        positions = pd.Index(unique_ids).get_indexer(data.ids)
        if (positions < 0).any():
            return None
        source = source[first_indices[positions]]
    if not all(_is_from_domain(variable, source.domain) for variable in domain.attributes):
        return None
    # Widgets such as Randomize change the values but keep the variables. A sample detects that.
    sample_indices = np.arange(0, len(data), max(len(data) // 100, 1))
    expected_x = source[sample_indices].transform(Domain(domain.attributes)).X
    actual_x = data.X[sample_indices]
    is_unchanged = (
        np.array_equal(data.W, source.W, equal_nan=True)
        and np.array_equal(data.Y, source.Y, equal_nan=True)
        and np.array_equal(_to_dense(expected_x), _to_dense(actual_x), equal_nan=True)
    )
    return source if is_unchanged else None


def _to_dense(x: Any) -> np.ndarray:
    return x.toarray() if sp.issparse(x) else x


def _is_from_domain(variable: Any, domain: Domain) -> bool:
    """Return whether `variable` is in `domain`, or is a `BinOf` of a variable in it."""
    compute_value = variable.compute_value
    is_discretized = isinstance(compute_value, BinOf) and compute_value.variable in domain
    return is_discretized or variable in domain
