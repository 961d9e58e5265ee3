"""Validation of a table with one target, and its conversion to the core's `Dataset`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from Orange.data import DiscreteVariable, Table, Variable

from ..core.binning.bins import build_invalid_code_error
from ..core.data.dataset import EXCLUDED_LABEL, Dataset
from ..core.data.folds import DEFAULT_N_FOLDS, DEFAULT_TRAINING_PERCENT, Folds
from ..core.data.units import weight_by_evidence
from ..core.errors import DataError
from ..core.runtime.parallel import ProgressCallback, ignore_progress
from ..formatting.values import format_count, quote_name
from .group_columns import GroupColumn, find_group_column
from .identifiers import find_identifiers
from .options import AUTOMATIC, DataOptions
from .row_structure import RowStructure
from .tables import build_features, compute_row_weights, require_rows
from .targets import (
    discretize_target,
    get_default_target_class,
    get_target_error,
    infer_class_variable,
    require_features,
    select_target_class,
)

#: More folds than this do not make a chronological test any finer.
_MAX_PERIODS = 100
#: Up to this many rows, as in iris or glass, several classes are shown together by default.
_MAX_TEXTBOOK_ROWS = 250
#: What can be looked for in a quantitative target, in place of a class name.
HIGH_VALUES = "high"
LOW_VALUES = "low"


@dataclass(frozen=True, eq=False)
class PreparedData:
    """A validated table together with its `Dataset`.

    Attributes
    ----------
    data : Table
        The input table after `options.transform_table`.
    options : DataOptions
    target : Variable
        The target variable of `data`.
    class_var : Variable
        `target`, or the categorical variable that was derived from it.
    target_values : ndarray of shape (n_rows,), dtype float64, or None
        The values of a quantitative target, even if it is discretized. None for classes.
    dataset : Dataset
    info_messages : list of str
        One sentence for each change that was made to the rows or the target.
    structure : RowStructure
        The duplicate rows, the groups and the order in time.
    """

    data: Table
    options: DataOptions
    target: Variable
    class_var: Variable
    target_values: np.ndarray | None
    dataset: Dataset
    info_messages: list[str]
    structure: RowStructure

    @property
    def attributes(self) -> tuple[Variable, ...]:
        return self.data.domain.attributes

    @property
    def identifier_names(self) -> frozenset[str]:
        """The names of the features that identify rows, and of the customer's ID in any role."""
        group_column = self.structure.group_column
        names = (
            self.attributes[index].name for index in np.flatnonzero(self.dataset.is_identifier)
        )
        return frozenset([*names, *(group_column.id_names if group_column else ())])

    def resolve_target_class(self, name: str | None) -> int | None:
        """Return the index of the class `name`, or None for no particular class.

        The name "" and a quantitative target give None. If `name` is None or has no rows, the
        default class is used.
        """
        if self.target_values is not None or name == "":
            return None
        class_totals = self.dataset.class_totals
        class_names = self.class_var.values
        if name in class_names and class_totals[class_names.index(name)] > 0:
            return int(class_names.index(name))
        if self.dataset.is_small_dataset:
            return None
        if self.dataset.n_instances <= _MAX_TEXTBOOK_ROWS or np.count_nonzero(class_totals) < 2:
            return get_default_target_class(self.class_var, class_totals)
        return select_target_class(self.class_var, class_totals)

    def resolve_is_ascending(self, name: str | None) -> bool:
        """Return whether `name` asks for the low values of a quantitative target."""
        return self.target_values is not None and name == LOW_VALUES

    def get_evidence_dataset(self, progress: ProgressCallback = ignore_progress) -> Dataset:
        """Return the dataset with weights that count independent units instead of rows."""
        return weight_by_evidence(self.dataset, self.structure.get_units(progress))

    def assign_folds(self, folds: int | np.ndarray = DEFAULT_N_FOLDS, seed: int = 1) -> Folds:
        """Assign the rows to folds as Weka does, but keep the rows of a unit in the same fold.

        `folds` is the number of folds, or an array with a fold index per row to use instead. If
        trees do clearly worse on later rows, the folds are periods, and the later half is tested.
        """
        if np.ndim(folds):
            assignment = Folds.from_fold_indices(self.dataset, np.asarray(folds))
        elif folds >= 2 and (column := self.structure.get_drifting_column()):
            period_count = min(int(folds), _MAX_PERIODS)
            quantiles = np.arange(period_count // 2, period_count) / period_count
            units = self.structure.get_units()
            return Folds.from_times(self.dataset, column.values, quantiles, units)
        else:
            units = self.structure.get_units()
            assignment = Folds.from_stratified_split(self.dataset, int(folds), seed, units)
        ignored_weight = float(self.compute_missing_target_weights().sum())
        return assignment._replace(ignored_weight=ignored_weight)

    def assign_percentage_split(
        self, percent: float = DEFAULT_TRAINING_PERCENT, seed: int = 1
    ) -> Folds:
        """Return Weka's percentage split as a single fold, with the rows of a unit kept together.

        If trees do clearly worse on later rows, the earliest rows are the training rows.
        """
        units = self.structure.get_units()
        split = Folds.from_percentage_split(self.dataset, percent, seed, units)
        if column := self.structure.get_drifting_column():
            return Folds.from_times(self.dataset, column.values, np.array([percent / 100]), units)
        # If the weights are counts, a row has several entries, which divide its weight equally.
        entries_per_row = np.bincount(split.row_indices)[split.row_indices]
        entry_weights = self.compute_missing_target_weights()[split.row_indices] / entries_per_row
        return split._replace(ignored_weight=float(entry_weights[split.fold_indices == 0].sum()))

    def compute_missing_target_weights(self) -> np.ndarray:
        """Return each row's weight if its target is missing, and otherwise 0."""
        has_target = ~np.isnan(_get_target_values(self.data))
        weights = compute_row_weights(self.data, self.options.weights == "counts", has_target)
        return weights * ~has_target


def prepare_data(
    data: Table,
    options: DataOptions = DataOptions(),  # noqa: B008  (it is frozen)
    bin_target: bool = True,
    requires_features: bool = True,
) -> PreparedData:
    """Validate a table with one target, and build its `Dataset`.

    Parameters
    ----------
    data : Table
    options : DataOptions
    bin_target : bool, default=True
        Whether a quantitative target is discretized into classes, or kept for regression.
    requires_features : bool, default=True
        Whether a table without features is an error.

    Returns
    -------
    PreparedData

    Raises
    ------
    DataError
        If the table has no usable rows, not exactly one target, or invalid weights or values.
    """
    require_rows(data)
    if error_message := get_target_error(data.domain):
        raise DataError(error_message)
    data = options.transform_table(data)
    target = data.domain.class_var
    name = quote_name(target.name)
    y = _get_target_values(data)
    has_target = ~np.isnan(y)
    if not has_target.any():
        raise DataError(f"No row has a value of {name}. Choose another target, or fill it in.")
    if requires_features:
        require_features(data.domain)
    weights_are_counts = options.weights == "counts"
    weights = compute_row_weights(data, weights_are_counts, has_target)
    is_active = has_target & (weights > 0)
    info_messages = _build_row_messages(name, has_target, weights)

    class_var = target
    target_values = None
    if not target.is_discrete:
        class_var = infer_class_variable(target, y[is_active], options.integer_target)
    if class_var is None:
        class_var = discretize_target(target, y, weights * is_active) if bin_target else target
        target_values = y

    features = build_features(data.X, data.domain.attributes)
    if class_var.is_discrete:
        codes = y if class_var is target else class_var.compute_value.transform(y)
        dataset = Dataset(
            features=features,
            labels=_encode_labels(class_var, codes, is_active),
            weights=weights,
            n_classes=len(class_var.values),
            weights_are_counts=weights_are_counts,
        )
    elif np.isinf(y[is_active]).any():
        raise DataError(f"{name} holds an infinite number. Remove those rows with Select Rows.")
    else:
        dataset = Dataset.from_features(features, weights * is_active)
        dataset = replace(dataset, target_values=y, weights_are_counts=weights_are_counts)
    is_discretized = target_values is not None and bin_target
    info_messages += _build_target_messages(class_var, dataset, is_discretized)
    if data.has_weights():
        weight_scale = float(np.ravel(data.W)[is_active].sum() / weights[is_active].sum())
        dataset = replace(dataset, weight_scale=weight_scale)
    group_column = find_group_column(data, dataset.row_indices, options.group_column)
    dataset = flag_identifiers(dataset, data.domain.attributes, options, group_column)
    structure = RowStructure(
        data=data,
        options=options,
        dataset=dataset,
        target_values=target_values,
        group_column=group_column,
    )
    return PreparedData(
        data=data,
        options=options,
        target=target,
        class_var=class_var,
        target_values=target_values,
        dataset=dataset,
        info_messages=info_messages,
        structure=structure,
    )


def prepare_model_data(
    table: Table, options: DataOptions, preprocessors: Sequence[Callable[[Table], Table]]
) -> PreparedData:
    """Prepare `table` for a model, after applying `preprocessors`, which may keep no features."""
    prepared = prepare_data(table, options, bin_target=False, requires_features=False)
    if not preprocessors:
        return prepared
    table = prepared.data
    for preprocessor in preprocessors:
        table = preprocessor(table)
    return prepare_preprocessed_data(table, prepared, np.arange(len(prepared.data)), options)


def prepare_preprocessed_data(
    table: Table, parent: PreparedData, parent_rows: np.ndarray, options: DataOptions
) -> PreparedData:
    """Prepare for a tree the `table` that preprocessors made of `parent_rows` of `parent`.

    It keeps the units of `parent`, even if the columns that revealed them are gone.
    """
    if options.group_column not in (None, AUTOMATIC) and options.group_column not in table.domain:
        options = replace(options, group_column=None)
    if options.time_column not in (None, AUTOMATIC):
        name = options.time_column
        if name not in table.domain or not table.domain[name].is_continuous:
            options = replace(options, time_column=None)
    prepared = prepare_data(table, options, bin_target=False, requires_features=False)
    if np.array_equal(table.ids, parent.data.ids[parent_rows]):
        units = parent.structure.get_units()
        prepared.structure.set_units(units and units.take_rows(parent_rows))
    return prepared


def flag_identifiers(
    dataset: Dataset,
    variables: tuple[Variable, ...],
    options: DataOptions,
    group_column: GroupColumn | None = None,
) -> Dataset:
    """Return `dataset` with masks of its identifiers and of the columns that `options` include."""
    identifier_mask = find_identifiers(dataset, variables)
    group_names = frozenset() if group_column is None else group_column.id_names
    if group_names:
        identifier_mask |= [variable.name in group_names for variable in variables]
    if not identifier_mask.any():
        return dataset
    is_included = [
        variable.name not in group_names
        and (not options.skip_identifiers or variable.name in options.included_identifiers)
        for variable in variables
    ]
    return replace(
        dataset, identifier_mask=identifier_mask, included_identifiers=np.array(is_included)
    )


def _get_target_values(data: Table) -> np.ndarray:
    return np.asarray(data.Y.toarray() if sp.issparse(data.Y) else data.Y, float).ravel()


def _encode_labels(
    class_var: DiscreteVariable, codes: np.ndarray, is_active: np.ndarray
) -> np.ndarray:
    """Validate the class codes and return them as int32, `EXCLUDED_LABEL` in inactive rows."""
    with np.errstate(invalid="ignore"):
        labels = codes.astype(np.int32)
    # In the unsigned view, negative labels are out of range too.
    is_invalid = (labels != codes) | (labels.view(np.uint32) >= len(class_var.values))
    if (is_active & is_invalid).any():
        raise build_invalid_code_error(class_var.name)
    labels[~is_active] = EXCLUDED_LABEL
    return labels


def _build_row_messages(target_name: str, has_target: np.ndarray, weights: np.ndarray) -> list[str]:
    messages = []
    if n_missing := len(has_target) - int(np.count_nonzero(has_target)):
        rows_text = format_count(n_missing, "row")
        messages.append(f"Left out: {rows_text} without a value of {target_name}.")
    if n_zero_weight := int(np.count_nonzero(weights == 0)):
        messages.append(f"Left out: {format_count(n_zero_weight, 'row')} of weight 0.")
    return messages


def _build_target_messages(
    class_var: Variable, dataset: Dataset, is_discretized: bool
) -> list[str]:
    y = dataset.select_active_rows(dataset.target)
    name = quote_name(class_var.name)
    if y.min() == y.max():
        value = quote_name(class_var.str_val(y[0]))
        clause = f"are of one class, {value}" if class_var.is_discrete else f"have {name} {value}"
        return [f"All rows {clause}, so there is nothing to explain."]
    if not is_discretized:
        return []
    ranges_text = format_count(len(class_var.values), "range")
    return [
        f"{name} is numeric, so for the scores it is cut into {ranges_text} with about equally "
        f"many rows: {'; '.join(class_var.values)}."
    ]
