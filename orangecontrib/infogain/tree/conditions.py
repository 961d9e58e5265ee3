"""The condition that a branch or a path imposes on one column, and its text."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from Orange.data import Variable

from ..formatting.ordinal import sort_codes
from ..formatting.thresholds import ThresholdGap, format_integer_range, format_threshold
from ..formatting.values import format_list

#: An abbreviated condition lists up to this many values in full.
_MAX_UNABBREVIATED_VALUES = 6
#: A longer list of allowed values is replaced by the excluded ones, if those are fewer.
MAX_SHORT_LIST_LENGTH = 3


def _abbreviate_values(values: list[str]) -> str:
    """Return the number of `values` and the first two, as in "76 values (9, 240, …)"."""
    return f"{len(values):,} values ({', '.join(values[:2])}, …)"


class Condition(NamedTuple):
    """A numeric interval or a set of categories, with or without the missing values.

    Attributes
    ----------
    variable : Variable
    lower_bound, upper_bound : float
        For a numeric variable, the interval `lower_bound` < value <= `upper_bound`.
    codes : frozenset of int
        For a categorical variable, indices into `variable.values`.
    is_negated : bool
        Whether the value must be none of `codes`, instead of one of them.
    includes_missing : bool
        Whether missing values also satisfy the condition.
    is_missing_only : bool
        Whether only missing values satisfy it.
    lower_gap, upper_gap : ThresholdGap or None
        The training values adjacent to each bound, which determine its printed precision.
    integer_extremes : tuple of (float, float) or None
        If the variable has only integers, bounds on those that satisfy the condition.
    common_codes : tuple of int
        The categories that lead a long list, the most frequent first.
    """

    variable: Variable
    lower_bound: float = -math.inf
    upper_bound: float = math.inf
    codes: frozenset[int] = frozenset()
    is_negated: bool = False
    includes_missing: bool = False
    is_missing_only: bool = False
    lower_gap: ThresholdGap | None = None
    upper_gap: ThresholdGap | None = None
    integer_extremes: tuple[float, float] | None = None
    common_codes: tuple[int, ...] = ()

    def intersect_with(self, other: "Condition") -> "Condition":
        """Return the conjunction with `other`, a later condition on the same variable."""
        if self.is_missing_only or other.is_missing_only:
            return self if self.is_missing_only else other
        result = self._replace(includes_missing=self.includes_missing and other.includes_missing)
        if not self.variable.is_discrete:
            if other.lower_bound > self.lower_bound:
                result = result._replace(lower_bound=other.lower_bound, lower_gap=other.lower_gap)
            if other.upper_bound < self.upper_bound:
                result = result._replace(upper_bound=other.upper_bound, upper_gap=other.upper_gap)
            extremes = [item.integer_extremes for item in (self, other) if item.integer_extremes]
            if extremes:
                minima, maxima = zip(*extremes, strict=True)
                result = result._replace(integer_extremes=(max(minima), min(maxima)))
            return result
        if self.is_negated and other.is_negated:
            return result._replace(codes=self.codes | other.codes)
        if self.is_negated:
            return result._replace(codes=other.codes - self.codes, is_negated=False)
        if other.is_negated:
            return result._replace(codes=self.codes - other.codes, is_negated=False)
        return result._replace(codes=self.codes & other.codes)

    @property
    def matches_any_value(self) -> bool:
        """Whether the bounds or `codes` exclude no non-missing value."""
        if self.variable.is_discrete:
            return self.is_negated and not self.codes
        return self.lower_bound == -math.inf and self.upper_bound == math.inf

    def match_values(self, values: np.ndarray) -> np.ndarray:
        """Return whether each of the column's `values`, NaN if missing, satisfies the condition."""
        is_missing = np.isnan(values)
        if self.is_missing_only:
            return is_missing
        if self.variable.is_discrete:
            is_match = np.isin(values, list(self.codes), invert=self.is_negated) & ~is_missing
        else:
            is_match = (values > self.lower_bound) & (values <= self.upper_bound)
        return is_match | is_missing if self.includes_missing else is_match

    def get_allowed_codes(self) -> list[int]:
        """Return the sorted codes of the categories that satisfy the condition."""
        if self.is_negated:
            return [code for code in range(len(self.variable.values)) if code not in self.codes]
        return sorted(self.codes)

    @property
    def lists_excluded(self) -> bool:
        """Whether the text lists the excluded categories, because those are fewer."""
        value_count = len(self.variable.values)
        if self.is_negated:
            return 2 * len(self.codes) < value_count - 1
        return MAX_SHORT_LIST_LENGTH < len(self.codes) < value_count < 2 * len(self.codes)

    def _list_values(self, max_length: int) -> list[str]:
        """Return the values to print. Up to `max_length` of them are in their natural order.

        A longer list starts with `common_codes`.
        """
        values = self.variable.values
        listed_codes = self.codes
        if self.lists_excluded != self.is_negated:
            listed_codes = frozenset(range(len(values))) - self.codes
        codes = sort_codes(values, list(listed_codes))
        if len(codes) > max_length:
            common_codes = [code for code in self.common_codes if code in listed_codes]
            codes = list(dict.fromkeys([*common_codes, *codes]))
        return [values[code] for code in codes]

    def __str__(self) -> str:
        return self.to_text("<=")

    def to_text(self, less_equal_symbol: str, abbreviate: bool = False) -> str:
        """Format the condition. With `abbreviate`, a long list is cut to its commonest values."""
        name = self.variable.name
        if self.is_missing_only or self.matches_any_value or self.integer_extremes:
            return f"{name} is {self.format_edge_label()}"
        if self.variable.is_discrete:
            values = self._list_values(_MAX_UNABBREVIATED_VALUES)
            if abbreviate and len(values) > _MAX_UNABBREVIATED_VALUES:
                quantifier = "none" if self.lists_excluded else "one"
                text = f"{name} is {quantifier} of {_abbreviate_values(values)}"
            elif self.lists_excluded:
                list_text = (
                    format_list(values, len(values), "or") if abbreviate else ", ".join(values)
                )
                text = f"{name} is {'none of' if len(values) > 1 else 'not'} {list_text}"
            else:
                values = [*values, "blank"] if self.includes_missing else values
                return f"{name} is {format_list(values, len(values), 'or')}"
            return f"{text}, or is blank" if self.includes_missing else text
        if self.upper_bound == math.inf:
            return self._append_missing_suffix(f"{name} > {self._format_lower_bound()}")
        prefix = "" if self.lower_bound == -math.inf else f"{self._format_lower_bound()} < "
        text = f"{prefix}{name} {less_equal_symbol} {self._format_upper_bound()}"
        return self._append_missing_suffix(text)

    def format_edge_label(self) -> str:
        """Format the condition as the short label of an edge, without the column name."""
        if self.is_missing_only or self.matches_any_value:
            return "blank" if self.is_missing_only else "not blank"
        if self.variable.is_discrete:
            values = self._list_values(MAX_SHORT_LIST_LENGTH)
            if self.lists_excluded:
                text = f"not {values[0]}" if len(values) == 1 else "any other"
                return f"{text}, or blank" if self.includes_missing else text
            if len(values) > MAX_SHORT_LIST_LENGTH:
                return self._append_missing_suffix(_abbreviate_values(values))
            text = format_list(values, MAX_SHORT_LIST_LENGTH, "or")
            return self._append_missing_suffix(text) if values else "blank"
        if self.integer_extremes:
            text = format_integer_range(self.lower_bound, self.upper_bound, self.integer_extremes)
            return self._append_missing_suffix(text)
        if self.upper_bound == math.inf:
            return self._append_missing_suffix(f"> {self._format_lower_bound(short_format=True)}")
        return self._append_missing_suffix(f"≤ {self._format_upper_bound(short_format=True)}")

    def _format_lower_bound(self, short_format: bool = False) -> str:
        return self._format_bound(self.lower_bound, short_format, self.lower_gap)

    def _format_upper_bound(self, short_format: bool = False) -> str:
        return self._format_bound(self.upper_bound, short_format, self.upper_gap)

    def _format_bound(self, bound: float, short_format: bool, gap: ThresholdGap | None) -> str:
        text = format_threshold(self.variable, bound, short_format, gap)
        # An exponent from -5 to -9 is written out: "0.00008", not "8e-05".
        return np.format_float_positional(float(text)) if "e-0" in text else text

    def _append_missing_suffix(self, text: str) -> str:
        return f"{text} or blank" if self.includes_missing else text


def join_shortened_conditions(shown_texts: Sequence[str], omitted: Sequence[Condition]) -> str:
    """Join `shown_texts`, and name the columns of the `omitted` conditions."""
    text = " and ".join(shown_texts)
    names = [condition.variable.name for condition in omitted]
    return f"{text}, narrowed by {format_list(names, 4)}" if names else text
