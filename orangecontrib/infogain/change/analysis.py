"""Compares the two sides of a table or a source: the steps from the rows to a `ChangeResult`."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from Orange.data import Table
from scipy import special

from ..core.change.encoding import SEARCH_QUANTILES
from ..core.change.moments import ComparedRows
from ..core.change.significance import compute_change_contrast
from ..core.change.targets import draw_search_rows
from ..core.data.units import build_unit_indices
from ..core.errors import DataError
from ..core.evaluation.drift import N_DRIFT_BINS
from ..core.runtime.parallel import ProgressCallback, scale_progress
from ..core.stats.significance import ALPHA
from ..core.tree.statistics import compute_scale
from ..data.amount_names import is_additive
from ..data.code_columns import has_code_name
from ..data.options import DataOptions
from ..data.preparation import PreparedData, prepare_data
from ..data.targets import infer_class_variable, select_target_class
from ..formatting.values import quote_name
from ..sources.source import Source, require_unweighted
from .columns import (
    find_calendar_columns,
    find_one_sided_values,
    find_outcome_columns,
    find_restating_columns,
    find_variable_bins,
    measure_drift,
)
from .comparison import Comparison
from .pairing import compute_paired_error
from .panels import find_panel
from .result import ChangeResult
from .search import compute_node_moments, search_columns
from .segments import Partition, build_segments, select_partition
from .totals import TotalChange

if TYPE_CHECKING:
    from .source_sides import SourceSides

_DRIFT_QUANTILES = np.arange(1, N_DRIFT_BINS) / N_DRIFT_BINS
#: Another class is pointed out only if its rate differs by more than this.
_MIN_CLASS_DIFFERENCE = 0.02


def _has_quantitative_target(data: Table, options: DataOptions) -> bool:
    target = data.domain.class_var
    if target is None or not target.is_continuous:
        return False
    values = np.asarray(data.get_column(target), float)
    return infer_class_variable(target, values[~np.isnan(values)], options.integer_target) is None


def _load_sides(
    data: Table | Source, comparison: Comparison, options: DataOptions, progress: ProgressCallback
) -> tuple[PreparedData, np.ndarray, "SourceSides | None"]:
    """Return the rows of both sides, the side of each, and the queries on a source."""
    encoding = comparison.encode_sides()
    source_sides = None
    if isinstance(data, Source):
        from .source_sides import SourceSides  # It imports sqlglot, which is slow.

        require_unweighted(options)
        source_sides = SourceSides(source=data, encoding=encoding)
        data = source_sides.load_sample([side.row_count for side in comparison.sides], progress)
    sides = encoding.compute_sides(data)
    if (sides < 0).any():
        if _has_quantitative_target(data, options):  # The two sides may have few of its values.
            options = replace(options, integer_target="numbers")
        data = data[np.flatnonzero(sides >= 0)]
        sides = sides[sides >= 0]
    prepared = prepare_data(data, options, bin_target=False, requires_features=False)
    side_counts = np.bincount(prepared.dataset.select_active_rows(sides), minlength=2)
    for side in np.flatnonzero(side_counts == 0).tolist():
        label = quote_name(comparison.labels[side])
        if comparison.is_of_two_tables:
            label = ("the first table", "the second table")[side]
        raise DataError(
            f"No row of {label} has a value of {quote_name(prepared.target.name)} and a weight "
            "above 0, so there is nothing to compare."
        )
    return prepared, sides, source_sides


def _find_default_class_name(data: Table | Source, options: DataOptions) -> str | None:
    """Return the default class of all rows, also those on neither side, as other widgets do."""
    table = data if isinstance(data, Table) else data.table()
    options = replace(options, group_column=None)
    prepared = prepare_data(table, options, bin_target=False, requires_features=False)
    if prepared.target_values is not None:
        return None
    class_var = prepared.class_var
    return str(class_var.values[select_target_class(class_var, prepared.dataset.class_totals)])


def _resolve_target_class(
    data: Table | Source, prepared: PreparedData, name: str | None
) -> int | None:
    """Return the index of the class `name` or else of the default class; None for a quantity."""
    if prepared.target_values is not None:
        return None
    class_names = prepared.class_var.values
    if name in class_names:
        return int(class_names.index(name))
    class_totals = prepared.dataset.class_totals
    name = _find_default_class_name(data, prepared.options)
    if name in class_names and class_totals[class_names.index(name)]:
        return int(class_names.index(name))
    return select_target_class(prepared.class_var, class_totals)


def _find_most_changed_class(
    prepared: PreparedData, sides: np.ndarray, target_class: int
) -> int | None:
    """Return a class whose rate differs far more than that of `target_class`, or None."""
    dataset = prepared.dataset
    cells = dataset.select_active_rows(2 * dataset.labels + sides)
    weights = dataset.select_active_rows(dataset.weights)
    counts = np.bincount(cells, weights, 2 * dataset.n_classes).reshape(-1, 2)
    differences = np.abs(np.diff(counts / counts.sum(axis=0))).ravel()
    index = int(differences.argmax())
    is_larger = differences[index] > max(2 * differences[target_class], _MIN_CLASS_DIFFERENCE)
    return index if is_larger else None


def _build_compared_rows(
    prepared: PreparedData, sides: np.ndarray, target_class: int | None, progress: ProgressCallback
) -> ComparedRows:
    dataset = prepared.dataset
    is_active = dataset.labels >= 0
    center = 0.0
    scale = 1.0
    if target_class is None:
        active_values = dataset.select_active_rows(dataset.target)
        center = float(np.median(active_values))
        scale = float(compute_scale(active_values - center))
        values = np.where(is_active, (dataset.target - center) / scale, 0.0)
    else:
        values = (dataset.labels == target_class).astype(float)
    units = prepared.structure.get_units(progress)
    if units is not None and units.are_duplicates:
        # Equal rows on different sides are not one case that was observed twice.
        units = units._replace(indices=build_unit_indices(2 * units.indices + sides, dataset))
    return ComparedRows(
        dataset=replace(dataset, weights=dataset.weights * is_active, target_values=values),
        sides=sides,
        units=units,
        center=center,
        scale=scale,
    )


def compare_sides(
    data: Table | Source,
    comparison: Comparison,
    class_name: str | None,
    options: DataOptions,
    progress: ProgressCallback,
) -> ChangeResult:
    """Compare the sides of `comparison` in a repaired table, or in a source too large to load.

    `class_name` is the class whose rate is compared. If it is none of the target's, the default
    class is used.
    """
    prepared, sides, source_sides = _load_sides(
        data, comparison, options, scale_progress(progress, 0, 0.1)
    )
    target_class = _resolve_target_class(data, prepared, class_name)
    most_changed_class = None
    if target_class is not None and not class_name:
        most_changed_class = _find_most_changed_class(prepared, sides, target_class)
    rows = _build_compared_rows(prepared, sides, target_class, scale_progress(progress, 0.1, 0.3))
    variables = prepared.attributes
    names = np.array([variable.name for variable in variables], object)

    sample = draw_search_rows(rows)
    bins = find_variable_bins(sample.features, variables, SEARCH_QUANTILES)
    is_usable = ~prepared.dataset.is_excluded & (names != comparison.variable.name)
    is_restating = is_usable & find_restating_columns(sample, variables, bins)
    panel = None
    if comparison.unit:
        times = np.asarray(prepared.data.get_column(comparison.variable.name), float)
        is_restating |= is_usable & find_calendar_columns(rows, times)
        panel = find_panel(rows, variables, times)
    is_outcome = is_usable & ~is_restating & find_outcome_columns(prepared, sample)
    is_included = np.isin(names, options.included_identifiers)
    is_compared = is_usable & (is_included | ~(is_restating | is_outcome))
    columns = np.flatnonzero(is_compared)
    is_code = np.array([item.is_discrete and has_code_name(item.name) for item in variables], bool)
    searches = [(rows, columns)]
    if panel is not None and not panel.is_constant[columns].all():
        # A column that varies within a store moves whole stores between segments, so its evidence
        # counts stores. A change in one store can be tested only against that store's rows.
        searches = [
            (rows, columns[panel.is_constant[columns]]),
            (rows._replace(units=panel.units), columns),
        ]
    bounds = np.linspace(0.3, 0.8, len(searches) + 1).tolist()
    results = [
        search_columns(
            tested_rows,
            sample,
            bins,
            searched_columns,
            is_code,
            ALPHA / len(searches),
            scale_progress(progress, bounds[index], bounds[index + 1]),
        )
        for index, (tested_rows, searched_columns) in enumerate(searches)
    ]
    tree = max(results, key=lambda result: result.score).tree

    drift_bins = find_variable_bins(sample.features, variables, _DRIFT_QUANTILES)
    drift = measure_drift(rows, drift_bins, scale_progress(progress, 0.8, 0.85))
    moments = tested_moments = compute_node_moments(tree, rows)
    if source_sides is not None:
        tables = source_sides.count_bins(
            variables, drift_bins, scale_progress(progress, 0.85, 0.95)
        )
        drift = replace(drift, tables=tables)
        moments = source_sides.compute_node_moments(
            tree, prepared, target_class, rows, scale_progress(progress, 0.95, 1)
        )
        if rows.units is None:  # The units are known only in the sample.
            tested_moments = moments
            drift = replace(drift, evidence_tables=tables)

    is_sample = source_sides is not None and bool(moments.row_counts.sum() > rows.weights.sum())
    all_rows = Partition(nodes=np.zeros(1, int))
    (total,) = build_segments(tree, all_rows, moments, prepared, rows, is_sample)
    totals = None
    if target_class is None and is_additive(prepared.target):
        weights = moments.merge_all_groups().weights * prepared.dataset.weight_scale
        weight_before, weight_after = weights.tolist()
        totals = TotalChange.from_sums(
            (total.total_before, total.total_after), (weight_before, weight_after)
        )
    partition = select_partition(tree, moments)
    segments = []
    if len(tree) > 1:
        segments = build_segments(tree, partition, moments, prepared, rows, is_sample)
    contrast = compute_change_contrast(tested_moments.merge_all_groups())
    if not is_sample:
        contrast = contrast._replace(
            standard_error=compute_paired_error(rows, contrast.standard_error)
        )
    margin = -special.ndtri(ALPHA / 2) * contrast.standard_error * rows.scale
    contrast = contrast._replace(estimate=total.rate_effect / rows.scale)
    return ChangeResult(
        prepared=prepared,
        comparison=comparison,
        target_class=target_class,
        most_changed_class=most_changed_class,
        total=total,
        totals=totals if totals and np.isfinite(totals).all() else None,
        p_value=contrast.p_value,
        low=float(total.rate_effect - margin),
        high=float(total.rate_effect + margin),
        segments=segments,
        is_reversal=partition.is_reversal,
        drift=drift,
        is_compared=is_compared,
        restating_names=names[is_restating].tolist(),
        outcome_names=names[is_outcome].tolist(),
        one_sided_values=find_one_sided_values(drift, variables, columns),
        scale=float(sample.values.std()) * rows.scale,
        is_sample=is_sample,
    )
