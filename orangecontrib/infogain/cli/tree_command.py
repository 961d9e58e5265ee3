"""The `tree` command, which fits a tree and evaluates it."""

import argparse
from typing import Any

from Orange.data import Domain, Table

from ..core.data.folds import ValidationScheme
from ..core.errors import DataError
from ..data.conversion import get_convention
from ..data.options import READINGS, DataOptions
from ..data.preparation import PreparedData
from ..data.repair_log import get_repair_log
from ..evaluation.evaluate import evaluate_estimator
from ..evaluation.modes import EvaluationMode
from ..formatting.values import format_count
from ..sources.source import Source
from ..tree.fit_result import FitResult
from ..tree.learner import ID3Learner
from .arguments import get_evaluation_options, resolve_evaluation_mode
from .input_files import load_input_file


def _load_test_table(
    arguments: argparse.Namespace, training_domain: Domain
) -> tuple[Table, list[str]]:
    """Return the table of --test-file, read as the training data was, and the notes on it."""
    path = arguments.test_file
    conventions = {
        variable.name: convention
        for variable in training_domain.variables
        if (convention := get_convention(variable)) in READINGS
    }
    options = DataOptions.from_keywords(repair=arguments.repair, read_as=conventions)
    test_file = load_input_file(path, None, options)
    if test_file.source is not None:
        raise DataError(f"{path} is too large to test on. Use part of it.")
    notes = [*test_file.notes, str(get_repair_log(test_file.table))]
    return test_file.table, [f"In {path}: {note}" for note in notes if note]


def build_tree_report(
    data: Table | Source, arguments: argparse.Namespace, data_options: dict[str, Any]
) -> tuple[PreparedData, str, list[str]]:
    """Fit a tree and run any evaluation. Return the prepared data, the output text and notes."""
    mode = resolve_evaluation_mode(arguments)
    learner = ID3Learner(
        arguments.method,
        arguments.prune,
        criterion=arguments.criterion,
        max_leaves=arguments.max_leaves,
        **data_options,
    )
    fit_result = learner.fit_tree(data)
    prepared = fit_result.prepared
    full_statistics = fit_result.compute_full_statistics(fit_result.tree)
    fitted_tree = fit_result.build_fitted_tree("", full_statistics, None)
    text = fitted_tree.model.to_text().rstrip()
    notes = _describe_row_structure(fit_result)
    if mode is None and fitted_tree.outside_sample_metrics is not None:
        mode = EvaluationMode.OUTSIDE_SAMPLE
    if mode is None:
        return prepared, text, notes

    test_data = None
    if arguments.test_file is not None:
        test_data, test_notes = _load_test_table(arguments, prepared.data.domain)
        notes += test_notes
    result = evaluate_estimator(
        mode,
        fit_result.training_data,
        learner.build_estimator(),
        get_evaluation_options(arguments),
        test_data=test_data,
        model=fitted_tree,
    )
    if result is None:
        raise DataError("There are too few rows to hold any out. Use --test training.")
    notes += result.notices
    if not result.is_fair:
        notes.append(result.leakage_reason)
    if result.validation_scheme is ValidationScheme.GROUPED:
        notes.append("Copied or related rows are held out together, unlike in Weka.")
    elif result.validation_scheme is ValidationScheme.CHRONOLOGICAL:
        notes.append("Trees do clearly worse on later rows, so those are tested, unlike in Weka.")
    if mode is EvaluationMode.OUTSIDE_SAMPLE:
        if not result.is_fair:
            return prepared, text, notes
        notes.append("The tree is tested on the rows outside the sample.")
    return prepared, f"{text}\n\n{result.to_text()}", notes


def _describe_row_structure(fit_result: FitResult) -> list[str]:
    """Return a note on the rows that the fit did not count as separate evidence."""
    structure = fit_result.prepared.structure
    units = structure.get_units() if fit_result.tree_params.method.counts_units else None
    if units is None:
        return []
    rows = fit_result.prepared.dataset.row_indices
    unit_count = int(units.is_first_row[rows].sum())
    if units.are_duplicates:
        return [f"Not counted as evidence: {format_count(len(rows) - unit_count, 'copied row')}."]
    return [f"The {len(rows):,} rows are of {unit_count:,} customers or the like, not independent."]
