"""Entropy, information gain and decision trees for Orange.

Importing the package also registers `ArffFormat`, so that `Table("x.arff")` reads ARFF files.
"""

from importlib import import_module
from typing import Any

from .arff import ArffFormat
from .core.errors import DataError

# Orange imports this package at startup, so these names are imported on first access.
_LAZY_IMPORTS = {
    "entropy": "core.stats.measures",
    "conditional_entropy": "core.stats.measures",
    "information_gain": "core.stats.measures",
    "rank": "ranking.scores",
    "chance_test": "ranking.chance",
    "select_subset": "ranking.scores",
    "cross_validate_ranking": "ranking.scores",
    "KeepFeatures": "ranking.selection",
    "InfoGainScorer": "ranking.selection",
    "mutual_information": "pairs.pairwise",
    "ID3Learner": "tree.learner",
    "explain_change": "change.scripting",
    "DriverLearner": "drivers.learner",
    "plan_contacts": "contacts.plan",
    "open_source": "sources.loader",
    # Pickles refer to these classes through this package, so their modules can be moved.
    "ID3Model": "tree.model",
    "DriverModel": "drivers.model",
    "BinOf": "data.binned_variables",
    "ClassOf": "data.binned_variables",
    "ReadAs": "data.conversion",
    "DatePart": "data.date_variables",
    "DaysBetween": "data.date_variables",
}
__all__ = ["ArffFormat", "DataError", *_LAZY_IMPORTS]


def __getattr__(name: str) -> Any:
    if name not in _LAZY_IMPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY_IMPORTS[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
