"""The tables that the What Changed widget outputs."""

import numpy as np
from Orange.data import Table

from ..data.outputs import build_table_from_columns
from .result import ChangeResult
from .sentences import get_measure_noun


def get_segment_columns(change: ChangeResult) -> dict[str, np.ndarray]:
    """Return the figures of `change.displayed_segments`, by the title of their column."""
    noun = get_measure_noun(change).title()
    field_by_title = {
        "Rows before": "rows_before",
        "Rows after": "rows_after",
        "Share before": "share_before",
        "Share after": "share_after",
        f"{noun} before": "rate_before",
        f"{noun} after": "rate_after",
        "Mix effect": "mix_effect",
        f"{noun} effect": "rate_effect",
        "Contribution": "contribution",
    }
    if change.totals or change.has_case_counts:
        title = "Total" if change.totals else "Cases"
        field_by_title |= {f"{title} before": "total_before", f"{title} after": "total_after"}
    return {
        title: np.array([getattr(segment, field) for segment in change.displayed_segments])
        for title, field in field_by_title.items()
    }


def build_segments_table(change: ChangeResult) -> Table:
    """Return a row for each segment or, if there are none, one for all rows."""
    rules = [segment.rule for segment in change.displayed_segments]
    return build_table_from_columns("Segments", get_segment_columns(change), {"Segment": rules})


def find_segment_rows(change: ChangeResult, indices: list[int]) -> np.ndarray:
    """Return the ascending rows of `change.prepared.data` in some of `displayed_segments`."""
    parts = [change.displayed_segments[index].row_indices for index in indices]
    return np.sort(np.concatenate([np.empty(0, int), *parts]))
