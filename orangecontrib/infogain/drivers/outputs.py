"""Orange tables of an additive model's effects, and of rows with their scores and reasons."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from Orange.data import ContinuousVariable, StringVariable, Table
from Orange.data.util import get_unique_names

from ..core.data.dataset import Features
from ..data.outputs import build_table_from_columns
from ..data.tables import append_metas
from ..formatting.values import format_list
from .model import DriverModel

#: The number of drivers that a row's text names in each direction.
_N_REASONS = 3


class Reason(NamedTuple):
    """What one driver adds to the score of one row."""

    text: str
    effect: float


def _describe_levels(model: DriverModel, index: int) -> list[str]:
    return [f"{model.drivers[index].name} is {label}" for label in model.level_labels[index]]


def list_reasons(model: DriverModel, features: Features, row: int) -> list[Reason]:
    """Return the contribution of every driver to `row`, from the highest to the lowest."""
    row_features = features.take_rows(np.array([row]))
    reasons = []
    for index, function in enumerate(model.additive_model.functions):
        (level,) = function.find_levels(row_features)
        effect = function.padded_effects[level]
        reasons.append(Reason(text=_describe_levels(model, index)[level], effect=float(effect)))
    return sorted(reasons, key=lambda reason: -reason.effect)


def describe_rows(model: DriverModel, features: Features, sign: int) -> np.ndarray:
    """Return each row's drivers that raise it most or, if `sign` is -1, that lower it most."""
    functions = model.additive_model.functions
    texts = [text for index in range(len(functions)) for text in _describe_levels(model, index)]
    effects = sign * np.concatenate([[], *(item.padded_effects for item in functions)])
    # A level's rank among all levels is a small integer, so a row's best ones can be sorted out.
    order = np.argsort(-effects, kind="stable")
    ranks = np.where(effects > 0, np.argsort(order), len(order))
    best_ranks = np.full((_N_REASONS, features.n_rows), len(order))
    offset = 0
    for function in functions:
        candidate = ranks[offset + function.find_levels(features)]
        offset += len(function.effects) + 1
        for row in best_ranks:
            larger = np.maximum(row, candidate)
            np.minimum(row, candidate, out=row)
            candidate = larger
    shape = [len(order) + 1] * _N_REASONS
    keys, inverse = np.unique(np.ravel_multi_index(tuple(best_ranks), shape), return_inverse=True)
    sentences = [
        format_list([texts[order[rank]] for rank in combination if rank < len(order)])
        for combination in zip(*np.unravel_index(keys, shape), strict=True)
    ]
    return np.array(sentences, object)[inverse]


def build_effects_table(model: DriverModel) -> Table:
    """Build a table with one row for each level of each driver."""
    rows = [(effect, level) for effect in model.get_effects() for level in effect.levels]
    noun = "Mean" if model.target_class is None else "Rate"
    unit = "" if model.target_class is None else " (log-odds)"
    field_by_title = {
        "Rows": "row_count",
        f"{noun} alone": "observed",
        f"{noun}, others equal": "adjusted",
        f"{noun}, others equal: low": "adjusted_low",
        f"{noun}, others equal: high": "adjusted_high",
        f"Effect{unit}": "effect",
        "Effect: low": "low",
        "Effect: high": "high",
    }
    columns = {
        title: np.array([getattr(level, field) for _, level in rows], float)
        for title, field in field_by_title.items()
    }
    columns["Gain"] = np.array([effect.gain for effect, _ in rows], float)
    texts: dict[str, Sequence[str]] = {
        "Driver": [effect.feature for effect, _ in rows],
        "Level": [level.label for _, level in rows],
    }
    return build_table_from_columns("Effects", columns, texts)


def build_scored_table(model: DriverModel, data: Table, features: Features) -> Table:
    """Return `data`, whose `features` are in the model's encoding, with scores and reasons.

    The columns Baseline and "<driver> adds" sum to the log-odds, or to the predicted number.
    """
    additive_model = model.additive_model
    scores = additive_model.compute_scores(features)
    columns = {f"Predicted {model.target.name}": scores}
    if model.target_class is not None:
        title = f"P({model.target.values[model.target_class]})"
        columns = {title: additive_model.convert_scores(scores), "Log-odds": scores}
    columns["Raised by"] = describe_rows(model, features, 1)
    columns["Lowered by"] = describe_rows(model, features, -1)
    columns["Baseline"] = np.full(len(data), model.intercept)
    contributions = additive_model.compute_contributions(features).T
    for driver, values in zip(model.drivers, contributions, strict=True):
        columns[f"{driver.name} adds"] = values
    variables = [
        (StringVariable if values.dtype == object else ContinuousVariable)(name)
        for name, values in zip(
            get_unique_names(data.domain, list(columns)), columns.values(), strict=True
        )
    ]
    return append_metas(data, variables, list(columns.values()))
