"""`explain_change`, and its result."""

from dataclasses import dataclass
from typing import Any

from Orange.data import Table

from ..core.errors import DataError, validate_choice
from ..core.runtime.parallel import ProgressCallback, ignore_progress
from ..data.options import DataOptions
from ..data.repair_log import get_repair_log
from ..data.repairs import repair_table_once
from ..formatting.values import format_number, format_weighted_count, quote_name
from ..sources.source import Source
from .analysis import compare_sides
from .comparison import ComparisonOptions, compare_joined_tables, require_comparison
from .result import ChangeResult
from .sentences import (
    build_change_notices,
    format_case_counts,
    format_effect,
    format_finding,
    format_levels,
    format_shares,
    get_measure_noun,
)
from .total_sentences import format_total
from .two_tables import join_tables


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Change(ChangeResult):
    """A `ChangeResult` with its wording."""

    @property
    def summary(self) -> str:
        """The finding, as the widget words it."""
        return " ".join(format_finding(self))

    @property
    def notes(self) -> list[str]:
        """What was repaired, left out or set aside, and the values that one side lacks."""
        texts = [notice.text for notice in build_change_notices(self)]
        repairs_text = str(get_repair_log(self.prepared.data))
        return [*filter(None, [*texts, repairs_text, *self.prepared.info_messages])]

    def _format_sides(self) -> list[str]:
        texts = format_case_counts(self)
        if totals := self.totals:
            weight_noun = "weight" if self.prepared.dataset.has_importance_weights else "rows"
            texts = [
                f"total {format_total(totals, total)}, {weight_noun} "
                f"{format_weighted_count(weight)}, mean {mean}"
                for total, weight, mean in zip(
                    (totals.before, totals.after),
                    (totals.weight_before, totals.weight_after),
                    format_levels(self, self.before, self.after),
                    strict=True,
                )
            ]
        labels = self.comparison.labels
        return [f"    {label}: {text}" for label, text in zip(labels, texts, strict=False)]

    def to_text(self) -> str:
        """Return the finding, the figures of each side, and a paragraph for each segment."""
        lines = [*format_finding(self), *self._format_sides()]
        for segment in self.displayed_segments if self.segments else ():
            shares = " to ".join(format_shares(segment.share_before, segment.share_after))
            levels = " to ".join(format_levels(self, segment.rate_before, segment.rate_after))
            contribution = format_effect(self, segment.contribution, with_unit=True)
            lines += [
                "",
                f"{contribution}{' in the mean' if self.totals else ''}: {segment.rule}",
                f"    mix  {format_effect(self, segment.mix_effect)}  (share {shares})",
                f"    {get_measure_noun(self)} {format_effect(self, segment.rate_effect)}"
                f"  ({levels})",
            ]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Change: {self.summary}>"


def _format_label(value: str | float | None) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else format_number(value)


def _load_full_table(data: Table | Source) -> Table:
    if isinstance(data, Table):
        return data
    return data.load_full_table("Put both sides in one source, and compare by a column.")


def explain_change(
    before: Table | Source,
    after: Table | Source | None = None,
    target_class: str | float | None = None,
    *,
    by: str | None = None,
    period: str | None = None,
    between: tuple[str | float, str | float] | None = None,
    progress: ProgressCallback = ignore_progress,
    **data_options: Any,
) -> Change:
    """Find the segments that account for a difference in the target's rate or mean.

    Parameters
    ----------
    before : Table or Source
        The first side or, without `after`, the rows of both.
    after : Table or Source, optional
        The second side, with the same target. Columns are matched by name.
    target_class : str, optional
        The class whose rate is compared. By default one named like an event, of three or more;
        otherwise the second most frequent.
    by : str, optional
        Without `after`, the column to compare by. By default a date or a column of periods.
    period : {"year", "quarter", "month", "week", "day"}, optional
        The periods of a date. By default months, or longer periods if those have few rows.
    between : tuple of two str or float, optional
        The values or periods to compare, such as `(2016, 2017)` or `("Jan 2026", "Feb 2026")`. By
        default the last two whole periods, or the two largest groups.
    progress : callable, optional
        Receives the completed fraction, and may raise to cancel.
    **data_options
        As for `rank`, such as `group_column`. `let_in` names columns not to set aside.

    Returns
    -------
    Change

    Raises
    ------
    DataError
        If a side has no rows, or if the sides have no target or no columns in common.
    """
    options = DataOptions.from_keywords(**data_options)
    data: Table | Source
    if after is None:
        table = before if isinstance(before, Table) else before.table()
        table = repair_table_once(table, options)
        labels = [_format_label(value) for value in between or (None, None)]
        if len(labels) != 2:
            raise DataError(f"between must have 2 values, not {len(labels)}.")
        comparison_options = ComparisonOptions(
            column=by or "", unit=period or "", before=labels[0], after=labels[1]
        )
        comparison = require_comparison(table, comparison_options)
        data = before if isinstance(before, Source) and not before.fits else table
    elif by or period or between:
        raise DataError("by, period and between apply to one table. Leave them out for two.")
    else:
        data = join_tables(_load_full_table(before), _load_full_table(after), options)
        comparison = compare_joined_tables(data)
    class_name = _format_label(target_class)
    result = compare_sides(data, comparison, class_name, options, progress)
    class_var = result.prepared.class_var
    if class_name and not class_var.is_discrete:
        raise DataError(f"{quote_name(class_var.name)} is a quantity. Leave out target_class.")
    if class_name:
        validate_choice("target_class", class_name, class_var.values)
    return Change(**vars(result))
