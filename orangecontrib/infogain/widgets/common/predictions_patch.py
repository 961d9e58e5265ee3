"""Workaround for a crash in the Predictions widget of Orange 3.40.

The crash is easy to trigger by selecting another variable in a widget's Target combo box.
"""

from functools import cache
from typing import Any

import numpy as np
from Orange.data import Table

from ...models.base import MatchingModel


def patch_predictions_widget(model: MatchingModel, data: Table | None) -> None:
    """Patch Predictions if `model` is a classifier that does not match the target of `data`."""
    model_target = model.domain.class_var
    data_target = None if data is None else data.domain.class_var
    if (
        model_target.is_discrete
        and data_target is not None
        and (data_target.is_continuous or len(data_target.values) > len(model_target.values))
    ):
        _patch_error_column()


@cache
def _patch_error_column() -> None:
    """Make `PredictionsModel.errorColumn` return NaN instead of raising `ValueError`.

    It uses the data's target as an index into any classifier's probabilities, and raises if that
    target is numeric or has more classes. The model receives the data without its target, so it
    cannot detect the mismatch itself.
    """
    from Orange.widgets.evaluate.owpredictions import PredictionsModel

    original_error_column = PredictionsModel.errorColumn

    def get_errors_or_nan(self: Any, column: int) -> np.ndarray:
        try:
            return original_error_column(self, column)
        except ValueError:
            return np.full(self.rowCount(), np.nan)

    PredictionsModel.errorColumn = get_errors_or_nan
