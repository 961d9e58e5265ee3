"""The columns of the widget's two tables."""

import numpy as np

from ...change.result import ChangeResult
from ...change.sentences import (
    describe_shift,
    format_effect,
    format_levels,
    format_shares,
    get_measure_noun,
)
from ...formatting.values import format_score
from ..common.table_model import ColumnSpec, create_numeric_column


def build_segment_columns(change: ChangeResult) -> list[ColumnSpec]:
    """Return the columns of a table whose items are `change.displayed_segments`."""
    segments = change.displayed_segments
    noun = get_measure_noun(change)
    sides_text = " → ".join(change.comparison.labels)
    unit_text = " In percentage points." if change.is_rate else ""

    def create_pair_column(title: str, pairs: list[tuple[str, str]]) -> ColumnSpec:
        texts = [" → ".join(pair) for pair in pairs]
        return ColumnSpec(
            title=title,
            get_text=texts.__getitem__,
            width=max(map(len, [*texts, title])) + 3,
            header_tooltip=sides_text,
            is_numeric=True,
        )

    def create_effect_column(title: str, field: str, tooltip: str) -> ColumnSpec:
        values = np.array([getattr(segment, field) for segment in segments])
        width = max(len(title), *(len(format_effect(change, value)) for value in values)) + 3
        return create_numeric_column(
            title, values, lambda value: format_effect(change, value), width, tooltip + unit_text
        )

    return [
        ColumnSpec(
            title="Segment",
            get_text=lambda item: segments[item].rule,
            get_short_text=lambda item: segments[item].short_rule,
            width=0,
        ),
        create_pair_column(
            "Share of rows",
            [format_shares(item.share_before, item.share_after) for item in segments],
        ),
        create_pair_column(
            noun.title(),
            [format_levels(change, item.rate_before, item.rate_after) for item in segments],
        ),
        create_effect_column("By mix", "mix_effect", "There are more such rows, or fewer."),
        create_effect_column(f"By {noun}", "rate_effect", f"Such rows have another {noun}."),
        create_effect_column(
            "Contribution", "contribution", f"The segment's part of the difference in the {noun}."
        ),
    ]


def build_drift_columns(change: ChangeResult) -> list[ColumnSpec]:
    """Return the columns of a table whose items are `change.columns`."""
    columns = change.columns
    gains = np.array([column.gain for column in columns])
    max_gain = gains.max(initial=0) or 1

    def get_shift_text(item: int) -> str:
        column = columns[item]
        return describe_shift(change, column) if column.is_significant else "could be chance"

    return [
        ColumnSpec(title="Column", get_text=lambda item: columns[item].name, width=30),
        ColumnSpec(
            title="Gain (bits)",
            get_text=lambda item: format_score(gains[item]),
            width=26,
            header_tooltip="How much the column tells about which side a row is on.",
            is_numeric=True,
            get_sort_keys=lambda: -gains,
            get_bar=lambda item: (
                (gains[item] / max_gain, None) if columns[item].is_significant else None
            ),
            n_digits=10,
        ),
        ColumnSpec(title="Largest shift in share", get_text=get_shift_text, width=0),
    ]
