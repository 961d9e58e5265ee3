"""A tree's segments (its ranked non-empty leaves), as records and as an Orange table."""

from typing import NamedTuple

import numpy as np
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    Variable,
)

from ..core.errors import DataError, validate_choice
from ..core.evaluation.recurrence import Recurrence
from ..core.evaluation.segments import NodeEstimates, SegmentStatistics, compute_segment_statistics
from ..formatting.values import format_class_label, format_number
from .rules import Rule, RuleExtractor, create_estimate_variable


class Segment(NamedTuple):
    """A non-empty leaf with the statistics of its training rows.

    Attributes
    ----------
    leaf : int
        The node index, as returned by `ID3Model.leaves`.
    rule : Rule
        The if-then sentence of the leaf, which states the rate of the target class.
    rows : float
        The number of training rows in the leaf, or of cases if the weights are counts.
    rate : float
        The rate of the target class among them or, for a numeric target, their mean.
    low, high : float
        The 95% interval of the rate or mean of new rows.
    lift : float
        `rate`, divided by the rate or mean of all rows. NaN if any segment's mean is negative.
    running_share : float
        The fraction of all cases of the target class, or of the target's total, that is in this
        segment and the preceding ones. With totals of both signs, it is the fraction of all gains
        or, if the lowest mean is first, of all losses.
    expected_rate : float
        The rate or mean to expect on new rows, which is also the model's prediction.
    total : float
        The cases of the target class in the leaf, or its sum of a numeric target.
    conditions : list of str
        The conditions of `rule`, which together select exactly the leaf's training rows.
    name : str
        The name that it was given in the widget, or "".
    """

    leaf: int
    rule: Rule
    rows: float
    rate: float
    low: float
    high: float
    lift: float
    running_share: float
    expected_rate: float
    total: float
    conditions: list[str]
    name: str


def get_class_index(target: Variable, name: str | float) -> int:
    """Return the index of the class `name` in `target.values`, or raise `DataError`."""
    if not target.is_discrete:
        raise DataError(
            "The target is a number, so there is no class to look for. Use 'high' or 'low'."
        )
    name = name if isinstance(name, str) else format_number(name)
    validate_choice("The class", name, target.values)
    return int(target.values.index(name))


def build_segment_list(
    extractor: RuleExtractor, segments: SegmentStatistics, target_class: int | None
) -> list[Segment]:
    """Return one `Segment` for each entry of `segments`, in the same order."""
    rule_by_leaf = {rule.node: rule for rule in extractor.iter_rules(target_class)}
    estimates = segments.estimates
    lifts = segments.lift
    return [
        Segment(
            leaf=leaf,
            rule=rule_by_leaf[leaf],
            rows=float(estimates.row_count[index]),
            rate=float(estimates.estimate[index]),
            low=float(estimates.lower_bound[index]),
            high=float(estimates.upper_bound[index]),
            lift=float(lifts[index]),
            running_share=float(segments.cumulative_target_fraction[index]),
            expected_rate=float(estimates.expected[index]),
            total=float(estimates.total[index]),
            conditions=list(rule_by_leaf[leaf].condition_texts),
            name=extractor.segment_names.get(leaf, ""),
        )
        for index, leaf in enumerate(segments.leaf_indices.tolist())
    ]


def _create_fraction_variable(name: str) -> Variable:
    return ContinuousVariable(name, number_of_decimals=3)


def has_distinct_expected_values(estimates: NodeEstimates) -> bool:
    """Return whether any rate or mean to expect on new rows differs from the observed one."""
    return not np.allclose(estimates.expected, estimates.estimate, 1e-12, 0, equal_nan=True)


def build_segments_table(
    extractor: RuleExtractor,
    target_class: int | None,
    recurrence: Recurrence | None = None,
    is_ascending: bool = False,
) -> Table:
    """Build a table with one row per segment.

    Parameters
    ----------
    extractor : RuleExtractor
    target_class : int or None
        The index of the class whose rate is listed.
    recurrence : Recurrence, optional
        If given, the table has the number of folds in which each segment recurs.
    is_ascending : bool, default=False
        Whether the lowest mean is first.

    Returns
    -------
    Table
    """
    tree = extractor.tree
    target = extractor.target
    segments = compute_segment_statistics(tree, target_class, is_ascending)
    leaves = segments.leaf_indices
    estimates = segments.estimates

    coverage_column = (ContinuousVariable("Rows covered"), estimates.row_count)
    if extractor.is_regression:
        columns = [
            (create_estimate_variable(target, "Prediction"), extractor.predicted_values[leaves]),
            coverage_column,
            (create_estimate_variable(target, "Mean"), estimates.estimate),
            (create_estimate_variable(target, "Mean from"), estimates.lower_bound),
            (create_estimate_variable(target, "Mean to"), estimates.upper_bound),
            (ContinuousVariable("Spread"), extractor.node_stds[leaves]),
        ]
        if not target.is_time:
            columns.append((ContinuousVariable("Total"), estimates.total))
    else:
        columns = [
            (DiscreteVariable("Prediction", target.values), tree.predicted_class[leaves]),
            coverage_column,
        ]
        if target_class is None:
            columns += [
                (ContinuousVariable("Rows right"), extractor.correct_counts[leaves]),
                (_create_fraction_variable("Confidence"), tree.confidence[leaves]),
            ]
    if target_class is not None:
        class_name = format_class_label(target, target_class)
        columns.append((_create_fraction_variable(f"Rate of {class_name}"), estimates.estimate))
    # For a numeric target, the prediction is the expected value.
    if not extractor.is_regression and has_distinct_expected_values(estimates):
        name = "Expected confidence" if target_class is None else "Expected rate"
        columns.append((_create_fraction_variable(name), estimates.expected))
    if target_class is not None:
        columns += [
            (_create_fraction_variable("Rate from"), estimates.lower_bound),
            (_create_fraction_variable("Rate to"), estimates.upper_bound),
            (ContinuousVariable("Cases"), estimates.total),
        ]
    if target_class is not None or extractor.is_regression:
        columns += [
            (ContinuousVariable("Lift", number_of_decimals=2), segments.lift),
            (_create_fraction_variable("Running share"), segments.cumulative_target_fraction),
        ]
    if recurrence is not None:
        n_folds = np.full(len(leaves), recurrence.n_folds)
        columns += [
            (ContinuousVariable("Recurs in", number_of_decimals=0), recurrence.fold_counts[leaves]),
            (ContinuousVariable("Of folds", number_of_decimals=0), n_folds),
        ]
    segment_numbers = np.arange(1, len(leaves) + 1)
    columns.append((ContinuousVariable("Segment", number_of_decimals=0), segment_numbers))

    rule_by_leaf = {rule.node: str(rule) for rule in extractor.iter_rules(target_class)}
    texts = {"Rule": [rule_by_leaf[leaf] for leaf in leaves.tolist()]}
    if names := extractor.segment_names:
        texts = {"Name": [names.get(leaf, "") for leaf in leaves.tolist()], **texts}
    metas = np.array([*texts.values()], object).T
    variables, values = zip(*columns, strict=True)
    domain = Domain(variables, None, [*map(StringVariable, texts)])
    table = Table.from_numpy(domain, np.column_stack(values).astype(float), metas=metas)
    table.name = "Rules"
    return table
