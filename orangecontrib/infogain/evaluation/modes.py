"""The rows on which a model can be evaluated."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..core.data.folds import DEFAULT_N_FOLDS, DEFAULT_TRAINING_PERCENT
from ..data.training_data import TrainingData


class EvaluationMode(StrEnum):
    """Which rows are tested. Workflows store the values."""

    CROSS_VALIDATION = "folds"
    PERCENTAGE_SPLIT = "split"
    TRAINING_DATA = "training"
    TEST_DATA = "test"
    #: The rows of a source that are not in its training sample.
    OUTSIDE_SAMPLE = "outside"

    @property
    def refits_model(self) -> bool:
        """Whether the mode tests models fitted to part of the rows instead of the model itself."""
        return self in (EvaluationMode.CROSS_VALIDATION, EvaluationMode.PERCENTAGE_SPLIT)


class EvaluationOptions(NamedTuple):
    """The parameters of cross-validation and of the percentage split."""

    folds: int | np.ndarray = DEFAULT_N_FOLDS  # The number of folds, or a fold index per row.
    seed: int = 1
    training_percent: float = DEFAULT_TRAINING_PERCENT


def get_available_modes(training_data: TrainingData) -> list[EvaluationMode]:
    """Return the modes that need no other table, the default for held-out rows first."""
    if training_data.is_sample:
        return [EvaluationMode.OUTSIDE_SAMPLE]
    return [
        EvaluationMode.CROSS_VALIDATION,
        EvaluationMode.PERCENTAGE_SPLIT,
        EvaluationMode.TRAINING_DATA,
    ]
