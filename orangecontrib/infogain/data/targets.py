"""Selection of the target column, and conversion of a numeric target to classes."""

import re
from collections.abc import Sequence

import numpy as np
from Orange.data import DiscreteVariable, Domain, Table, Variable

from ..core.binning.discretization import compute_default_bin_count, find_bins
from ..core.data.dataset import Dataset
from ..core.errors import DataError
from ..formatting.values import is_date, quote_name
from .binned_variables import create_binned_variable, create_class_variable
from .conversion import get_unrepaired_variable
from .date_variables import is_date_feature
from .identifiers import is_identifier_column, split_name_into_words
from .outcome_names import EVENT_SCORE, find_event_class, score_outcome_name
from .repairs import GENERATED_NAME_PATTERN
from .tables import append_columns, build_features, build_table, select_features

#: A numeric target with at most this many distinct values, all integers, may count as classes.
MAX_INTEGER_CLASSES = 12
#: Integers that span a wider range count as classes only with this many rows each, on average.
_MIN_ROWS_PER_CLASS = 3
#: A target with one of these words in its name is a quantity, however few its values.
_UNIT_WORDS = {
    "minutes",
    "hours",
    "days",
    "weeks",
    "months",
    "years",
    "amount",
    "price",
    "salary",
    "wage",
    "cost",
    "count",
    "quantity",
    "qty",
    "units",
}
#: A last column with one of these names has two classes, but is seldom the target.
_SEX_NAMES = ("sex", "gender")
#: It matches a whole name without separators, such as "weeknum" or "dayofmonth".
_PERIOD_NAME_PATTERN = re.compile(
    r"((fiscal|calendar|iso)?(year|quarter|qtr|month|week|day)(of|name|number|num|no)?)+"
)
#: It matches the last word of the name of a location or a descent, which describes the rows.
_DESCRIPTOR_PATTERN = re.compile(
    "country|state|province|county|city|town|region|territory|continent|zip|zipcode|postcode|"
    "lat|latitude|lon|lng|longitude|pais|cidade|ciudad|stadt|ville|ethnicity|race|nationality"
)
#: A default target is filled in this fraction of the rows, unlike a summary beside the table.
_MIN_FILLED_FRACTION = 0.1
#: A column with more classes names things, as a city does, and is no default target.
_MAX_DEFAULT_CLASSES = 50
#: The number of trailing columns that are searched for a usable default target.
_MAX_TARGET_CANDIDATES = 30


def get_target_error(domain: Domain) -> str | None:
    """Return an error message unless `domain` has exactly one target."""
    if len(domain.class_vars) > 1:
        return "The data has several targets. Keep one with Select Columns."
    if not domain.class_vars:
        return "The data has no target. Choose one with Select Columns, or in the File widget."
    return None


def require_features(domain: Domain) -> None:
    """Raise `DataError` if `domain` has no features."""
    if not domain.attributes:
        raise DataError(
            "The data has no features. Make some columns features with Select Columns; "
            "text columns must first be made categorical or numeric. If the file was misread, "
            "open it with Data Source."
        )


def find_integer_classes(variable: Variable, values: np.ndarray) -> list[float] | None:
    """Return the sorted distinct non-missing `values` if they are a few integers, else None."""
    distinct_values = np.unique(values[~np.isnan(values)])
    are_integers = (
        np.isfinite(distinct_values).all() and (distinct_values == np.rint(distinct_values)).all()
    )
    are_few = len(distinct_values) <= MAX_INTEGER_CLASSES and not variable.is_time
    return distinct_values.tolist() if are_integers and are_few else None


def infer_class_variable(
    target: Variable, values: np.ndarray, integer_target: str
) -> DiscreteVariable | None:
    """Return the categorical variable that a numeric target encodes, or None for a quantity.

    `integer_target` is "auto", "classes" or "numbers", as in `DataOptions`.
    """
    class_values = find_integer_classes(target, values) if integer_target != "numbers" else None
    if not class_values:
        return None
    is_measured = not _UNIT_WORDS.isdisjoint(split_name_into_words(target.name))
    if is_measured and len(class_values) > 2 and integer_target == "auto":
        return None
    has_narrow_range = class_values[-1] - class_values[0] < MAX_INTEGER_CLASSES
    has_enough_rows = len(values) >= _MIN_ROWS_PER_CLASS * len(class_values)
    if has_narrow_range or has_enough_rows or integer_target == "classes":
        return create_class_variable(target, class_values)
    return None


def discretize_target(
    target: Variable, values: np.ndarray, weights: np.ndarray
) -> DiscreteVariable:
    """Return a categorical variable that divides a numeric target into equal-frequency bins."""
    dataset = Dataset.from_features(build_features(values[:, None], [target]), weights)
    bins = find_bins(dataset, "equal_frequency", compute_default_bin_count(dataset.total_weight))
    return create_binned_variable(target, bins, 0)


def get_default_target_class(class_var: Variable, class_totals: np.ndarray) -> int | None:
    """Return the rarer of two classes, or the later on a tie; of more, the only event or None."""
    class_indices = np.flatnonzero(class_totals)[::-1]
    if len(class_indices) > 2 and (event_class := find_event_class(class_var)) in class_indices:
        return event_class
    if len(class_indices) != 2:
        return None
    return int(class_indices[class_totals[class_indices].argmin()])


def select_target_class(class_var: Variable, class_totals: np.ndarray) -> int:
    """Return `get_default_target_class` or, without one, the second most frequent class.

    Of equally frequent classes, the earlier counts as the more frequent.
    """
    default_class = get_default_target_class(class_var, class_totals)
    if default_class is not None:
        return default_class
    order = np.argsort(-class_totals, kind="stable")
    return int(order[int(np.count_nonzero(class_totals) > 1)])


def get_target_candidates(domain: Domain) -> list[Variable]:
    """Return the categorical and numeric variables of `domain`, including metas."""
    return [*domain.variables, *(meta for meta in domain.metas if meta.is_primitive())]


def infer_default_target(data: Table) -> tuple[Variable | None, str]:
    """Return the table's target, or else its likeliest outcome, with a message for the user.

    The message is empty unless the target had to be chosen among several columns.
    """
    domain = data.domain
    if domain.class_var is not None:
        return domain.class_var, ""
    if domain.class_vars:
        categorical_targets = (variable for variable in domain.class_vars if variable.is_discrete)
        target = next(categorical_targets, domain.class_vars[0])
        return target, f"The data has several targets; {quote_name(target.name)} is used."
    if not domain.attributes:
        return None, ""
    positioned_columns, text_columns = _order_by_file_position(domain.attributes)
    columns = [*text_columns, *positioned_columns]  # The last has the highest priority.
    last_columns = columns[::-1][:_MAX_TARGET_CANDIDATES]
    usable_variables = (
        domain.attributes[column]
        for column in sorted(last_columns, key=lambda item: _is_descriptor(domain.attributes[item]))
        if _is_usable_target(domain.attributes[column], data.get_column(column))
    )
    last_variable = next(usable_variables, domain.attributes[columns[-1]])
    named_outcome = _find_named_outcome(data, columns, last_variable)
    target = named_outcome or last_variable
    name = quote_name(target.name)
    if named_outcome and (text_columns or target is not last_variable):
        return (
            target,
            f"The data has no target, so {name}, which is named like an outcome, is used.",
        )
    if text_columns:
        return target, f"The data has no target, so {name} is used."
    return target, f"The data has no target, so its last usable column, {name}, is used."


def _order_by_file_position(features: Sequence[Variable]) -> tuple[list[int], list[int]]:
    """Return the indices of `features` in the file's order, and those whose position is unknown.

    Orange's File widget moves text columns to the metas. Their position is known only below a
    title, where File numbers the columns that it takes to be unnamed.
    """
    originals = [*map(get_unrepaired_variable, features)]
    numbers = {
        index: int(match["number"])
        for index, original in enumerate(originals)
        if original is not features[index]
        and (match := GENERATED_NAME_PATTERN.fullmatch(original.name))
    }
    if len(numbers) > 1 and 2 * len(numbers) >= len(features):
        return sorted(range(len(features)), key=lambda index: numbers.get(index, -1)), []
    positioned_columns = [index for index, item in enumerate(originals) if not item.is_string]
    return positioned_columns, [index for index, item in enumerate(originals) if item.is_string]


def _is_descriptor(variable: Variable) -> bool:
    words = split_name_into_words(variable.name)
    return bool(words and _DESCRIPTOR_PATTERN.fullmatch(words[-1])) and not _is_binary(variable)


def _is_binary(variable: Variable) -> bool:
    return variable.is_discrete and len(variable.values) == 2


def _find_named_outcome(
    data: Table, columns: Sequence[int], last_variable: Variable
) -> Variable | None:
    """Return the feature whose name most suggests an outcome, or None.

    Of equally suggestive names, the last in `columns` wins. An amount or a status does not
    displace a `last_variable` with two classes and no date after it, which is a customary target.
    """
    features = data.domain.attributes
    is_last_binary = (
        _is_binary(last_variable)
        and last_variable.name.lower() not in _SEX_NAMES
        and not is_date(features[columns[-1]])
    )
    candidates = [
        (score, position, column)
        for position, column in enumerate(columns)
        if (score := score_outcome_name(features[column])) > 0
        and not (is_last_binary and score < EVENT_SCORE)
    ]
    for _, _, column in sorted(candidates, reverse=True)[:_MAX_TARGET_CANDIDATES]:
        variable = features[column]
        if _is_usable_target(variable, data.get_column(column)):
            return variable
    return None


def _is_usable_target(variable: Variable, values: np.ndarray) -> bool:
    """Return whether the column is filled and varies, and is no date, part of one, or name."""
    is_name = variable.is_discrete and len(variable.values) > _MAX_DEFAULT_CLASSES
    is_period = _PERIOD_NAME_PATTERN.fullmatch("".join(split_name_into_words(variable.name)))
    if is_name or is_period or is_date(variable) or is_date_feature(variable):
        return False
    non_missing = values[~np.isnan(values)]
    if len(non_missing) < _MIN_FILLED_FRACTION * len(values):
        return False
    has_variation = bool(len(non_missing) and non_missing.min() < non_missing.max())
    return has_variation and not is_identifier_column(variable, non_missing)


def assign_target(data: Table, target: Variable | None) -> Table:
    """Return `data` with `target` as its only target.

    As in Weka, a single previous target becomes a feature. Several previous targets become metas.
    """
    domain = data.domain
    if target is None or target is domain.class_var:
        return data
    previous_targets = [variable for variable in domain.class_vars if variable is not target]
    had_single_target = len(domain.class_vars) == 1
    new_features = previous_targets if had_single_target else []
    new_metas = [] if had_single_target else previous_targets
    feature_indices = np.flatnonzero([variable is not target for variable in domain.attributes])
    remaining = select_features(data, feature_indices)
    meta_indices = [i for i, meta in enumerate(domain.metas) if meta is not target]
    new_domain = Domain(
        (*remaining.domain.attributes, *new_features),
        target,
        [*(domain.metas[i] for i in meta_indices), *new_metas],
    )
    x = append_columns(remaining.X, [data.get_column(variable) for variable in new_features])
    metas = append_columns(
        data.metas[:, meta_indices], [data.get_column(variable) for variable in new_metas]
    )
    return build_table(data, new_domain, x, data.get_column(target).copy(), metas)
