"""Describes isolated extreme values of a quantitative target, and removes those that mislead."""

import numpy as np
from Orange.data import Table

from ..core.stats.outliers import find_inlier_range
from ..formatting.values import format_count, format_variable_estimate, quote_name
from .preparation import PreparedData
from .repair_log import create_outlier_repair, get_repair_log
from .tables import build_table

#: A difference between groups is a finding if it is this many standard errors.
_MIN_FINDING_Z = 4
_MIN_GROUP_ROWS = 10


def blank_reversing_outliers(data: Table) -> Table:
    """Return `data` with its numeric target's isolated outliers missing, if they reverse a finding.

    That is so if a group is clearly below the other rows without them, but above with them, or
    the opposite. The rows themselves stay, so that row indices remain valid.
    """
    target = data.domain.class_var
    if not target.is_continuous or data.is_sparse():
        return data
    y = np.asarray(data.Y, float)
    rows = np.flatnonzero(np.isfinite(y))
    if not len(rows):
        return data
    low, high = find_inlier_range(y[rows])
    is_outlier = (y[rows] < low) | (y[rows] > high)
    if not is_outlier.any():
        return data
    reversed_names = (
        variable.name
        for index, variable in enumerate(data.domain.attributes)
        if _is_reversed(data.X[rows, index], variable.is_discrete, y[rows], is_outlier)
    )
    if (name := next(reversed_names, None)) is None:
        return data
    outliers = y[rows[is_outlier]]
    extreme = outliers[np.abs(outliers - low).argmax()]
    low_text, high_text, extreme_text = (
        format_variable_estimate(target, value, (high - low) / 10) for value in (low, high, extreme)
    )
    item = (
        f"{format_count(len(outliers), 'row')} with {quote_name(target.name)} "
        f"{'of' if len(outliers) == 1 else 'such as'} {extreme_text}, which would reverse what "
        f"{quote_name(name)} shows (the others lie between {low_text} and {high_text})"
    )
    y = y.copy()
    y[rows[is_outlier]] = np.nan
    log = get_repair_log(data).extend([create_outlier_repair(item)], data.domain)
    return log.attach_to(build_table(data, data.domain, data.X, y, data.metas))


def _is_reversed(
    values: np.ndarray, is_categorical: bool, y: np.ndarray, is_outlier: np.ndarray
) -> bool:
    """Return whether the outliers reverse the difference between a group and the other rows.

    The groups are the categories of `values`, or the two sides of their median.
    """
    is_known = ~np.isnan(values)
    if not (is_known & is_outlier).any():
        return False
    groups = values if is_categorical else values > np.median(values[is_known])
    scaled = y / np.abs(y).max()  # Squares of these cannot overflow.
    for group in np.unique(groups[is_known & is_outlier]):
        is_inside = is_known & (groups == group)
        is_outside = is_known & ~is_inside
        inside = scaled[is_inside & ~is_outlier]
        outside = scaled[is_outside & ~is_outlier]
        if min(len(inside), len(outside)) < _MIN_GROUP_ROWS:
            continue
        difference = inside.mean() - outside.mean()
        standard_error = np.sqrt(inside.var() / len(inside) + outside.var() / len(outside))
        distorted_difference = scaled[is_inside].mean() - scaled[is_outside].mean()
        if (
            abs(difference) > _MIN_FINDING_Z * standard_error
            and difference * distorted_difference < 0
        ):
            return True
    return False


def describe_outliers(prepared: PreparedData) -> str:
    """Return a message that names the target's isolated outliers and their effect on its mean.

    It is empty if the target is categorical or has no such value.
    """
    rows = prepared.dataset.row_indices
    if prepared.target_values is None or not len(rows):
        return ""
    values = prepared.target_values[rows]
    weights = prepared.dataset.weights[rows]
    low, high = find_inlier_range(values)
    is_inlier = (low <= values) & (values <= high)
    outliers = values[~is_inlier]
    if not len(outliers):
        return ""

    def format_value(value: float) -> str:
        return format_variable_estimate(prepared.target, value, scale=(high - low) / 10)

    mean = np.average(values, weights=weights)
    inlier_mean = np.average(values[is_inlier], weights=weights[is_inlier])
    extreme_text = format_value(outliers[np.abs(outliers - inlier_mean).argmax()])
    subject = f"One row has {quote_name(prepared.target.name)} of {extreme_text}"
    pronoun = "it"
    if len(outliers) > 1:
        subject = (
            f"{format_count(len(outliers), 'row')} have extreme values of "
            f"{quote_name(prepared.target.name)}, such as {extreme_text}"
        )
        pronoun = "them"
    return (
        f"{subject}; the others lie between {format_value(low)} and {format_value(high)}. "
        f"The mean is {format_value(mean)} with {pronoun} and {format_value(inlier_mean)} without. "
        f"Check {pronoun} for a mistake."
    )
