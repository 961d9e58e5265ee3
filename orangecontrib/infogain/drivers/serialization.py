"""The stored form of an additive model: a format version, its domain and plain arrays. No rows.

Every string key in this module is part of the file format.
"""

from typing import Any, NamedTuple

import numpy as np
from Orange.data import Domain

from ..core.drivers.model import AdditiveModel, StepFunction
from ..core.drivers.summary import DriverSummary, ModelSummary
from ..core.stats.confidence_intervals import GroupEstimates
from ..models.serialization import validate_format_version
from .effects import NumberKind

DRIVER_FORMAT_VERSION = 1


class DriverState(NamedTuple):
    """The constructor arguments of a `DriverModel`."""

    additive_model: AdditiveModel
    summary: ModelSummary
    number_kinds: tuple[NumberKind, ...]
    domain: Domain
    original_domain: Domain


def _serialize_estimates(estimates: GroupEstimates) -> dict[str, np.ndarray]:
    return {
        "rows": estimates.weight,
        "value": estimates.estimate,
        "low": estimates.lower_bound,
        "high": estimates.upper_bound,
    }


def _deserialize_estimates(stored: dict[str, np.ndarray]) -> GroupEstimates:
    return GroupEstimates(
        weight=stored["rows"],
        estimate=stored["value"],
        lower_bound=stored["low"],
        upper_bound=stored["high"],
    )


def serialize_state(state: DriverState) -> dict[str, Any]:
    """Return the state to pickle, in the format `DRIVER_FORMAT_VERSION`."""
    model = state.additive_model
    drivers = zip(model.functions, state.summary.drivers, state.number_kinds, strict=True)
    return {
        "format": DRIVER_FORMAT_VERSION,
        "domain": state.domain,
        "original_domain": state.original_domain,
        "intercept": model.intercept,
        "target_class": model.target_class,
        "prior": model.prior,
        "entropy": state.summary.entropy,
        "mean": state.summary.mean,
        "deviation": state.summary.deviation,
        "rows": state.summary.row_count,
        "drivers": [
            {
                "column": function.column,
                "cut_points": function.cut_points,
                "levels": function.levels,
                "effects": function.effects,
                "number_kind": number_kind,
                "gain": summary.gain,
                "entropy_without": summary.entropy_without,
                "low": summary.low,
                "high": summary.high,
                "observed": _serialize_estimates(summary.observed),
                "adjusted": _serialize_estimates(summary.adjusted),
            }
            for function, summary, number_kind in drivers
        ],
    }


def deserialize_state(stored: dict[str, Any]) -> DriverState:
    """Invert `serialize_state`."""
    validate_format_version(stored["format"], DRIVER_FORMAT_VERSION)
    functions = tuple(
        StepFunction(
            column=driver["column"],
            cut_points=np.array(driver["cut_points"]),
            levels=driver["levels"],
            effects=driver["effects"],
        )
        for driver in stored["drivers"]
    )
    summaries = tuple(
        DriverSummary(
            gain=driver["gain"],
            entropy_without=driver["entropy_without"],
            low=driver["low"],
            high=driver["high"],
            observed=_deserialize_estimates(driver["observed"]),
            adjusted=_deserialize_estimates(driver["adjusted"]),
        )
        for driver in stored["drivers"]
    )
    return DriverState(
        additive_model=AdditiveModel(
            intercept=stored["intercept"],
            functions=functions,
            target_class=stored["target_class"],
            prior=stored["prior"],
        ),
        summary=ModelSummary(
            drivers=summaries,
            entropy=stored["entropy"],
            mean=stored["mean"],
            deviation=stored["deviation"],
            row_count=stored["rows"],
        ),
        number_kinds=tuple(driver["number_kind"] for driver in stored["drivers"]),
        domain=stored["domain"],
        original_domain=stored["original_domain"],
    )
