"""The Orange learner of additive models."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from Orange.data import Domain, Table

from ..core.errors import DataError
from ..core.runtime.parallel import ProgressCallback, ignore_progress
from ..data.options import DataOptions
from ..data.preparation import prepare_model_data
from ..data.repair_log import emit_question_warnings
from ..data.targets import get_target_error
from ..data.training_data import InMemoryData, TrainingData, TrainingDataProvider
from ..evaluation.learner import EvaluatedLearner
from ..formatting.values import quote_name
from .edges import MAX_BIN_EDGES
from .estimator import DriverEstimator
from .model import DriverModel


class DriverLearner(EvaluatedLearner):
    """Orange learner of a sum of step functions, one for each column with a significant effect.

    Calling the learner on a table or a source returns a `DriverModel`.

    Parameters
    ----------
    target_class : str, optional
        The class whose log-odds against the rest are modeled. The default is the second of two
        classes, or, of more, one named like an event or else the second most frequent.
    driver_count : int, optional
        The number of drivers. The default is the number of significant ones.
    forced_columns : str or iterable of str, default=()
        The names of features that are drivers even if they are not significant.
    bin_edges : mapping of str to sequence of float, optional
        By name, the upper edges of a numeric feature's steps. Such a feature is forced too.
    preprocessors : list of Preprocess, optional
        Applied to the training rows before each fit.
    **data_options
        The options of `rank` for rows and columns, such as `excluded_columns` and `group_column`.

    Raises
    ------
    DataError
        If an option has an invalid value.
    """

    __module__ = "orangecontrib.infogain"  # The import path that is stored in pickles.
    __returns__ = DriverModel

    def __init__(
        self,
        target_class: str | None = None,
        driver_count: int | None = None,
        forced_columns: str | Iterable[str] = (),
        bin_edges: Mapping[str, Sequence[float]] | None = None,
        preprocessors: Any = None,
        **data_options: Any,
    ) -> None:
        super().__init__(preprocessors)
        # These attribute names are stored in pickles.
        self.target_class = target_class
        self.driver_count = driver_count
        self.forced_columns = (
            (forced_columns,) if isinstance(forced_columns, str) else tuple(forced_columns)
        )
        self.bin_edges = {name: [*map(float, edges)] for name, edges in (bin_edges or {}).items()}
        self.data_options = data_options
        self.name = "Key Drivers"
        if driver_count is not None and driver_count < 0:
            raise DataError(f"driver_count is {driver_count}, but must be 0 or more.")
        for name, edges in self.bin_edges.items():
            if not (0 < len(edges) <= MAX_BIN_EDGES and all(map(math.isfinite, edges))):
                raise DataError(
                    f"The edges of {quote_name(name)} must be 1 to {MAX_BIN_EDGES} finite numbers."
                )
        self.get_data_options()  # Validate the options now rather than at the first fit.

    @property
    def params(self) -> dict[str, Any]:
        return self.get_data_options().to_keywords() | {
            "target_class": self.target_class,
            "driver_count": self.driver_count,
            "forced_columns": self.forced_columns,
            "bin_edges": self.bin_edges,
        }

    def get_data_options(self) -> DataOptions:
        return DataOptions.from_keywords(**self.data_options)

    def build_estimator(self) -> DriverEstimator:
        return DriverEstimator(
            class_name=self.target_class,
            driver_count=self.driver_count,
            forced_names=self.forced_columns,
            bin_edges=self.bin_edges,
            preprocessors=tuple(self.active_preprocessors),
        )

    def bind_estimator(self, training_data: TrainingData) -> DriverEstimator:
        prepared = prepare_model_data(training_data.table, training_data.options, ())
        return self.build_estimator().bind_table(prepared)

    def incompatibility_reason(self, domain: Domain) -> str | None:
        return get_target_error(domain)

    def __call__(
        self, data: Table | TrainingDataProvider, progress_callback: ProgressCallback | None = None
    ) -> DriverModel:
        """Fit the model.

        Parameters
        ----------
        data : Table or Source
            Data with exactly one target. For a source that does not fit in memory, the effects
            come from a sample, and each level is then counted over all rows.
        progress_callback : callable, optional
            Receives the completed fraction, and cancels by raising.

        Returns
        -------
        DriverModel
        """
        progress = progress_callback or ignore_progress
        training_data = self._load_training_data(data, progress)
        for name in (*self.forced_columns, *self.bin_edges):
            if name not in training_data.table.domain:
                raise DataError(f"The data has no column {quote_name(name)} to make a driver.")
        model = self.build_estimator().fit_model(training_data, progress).model
        model.name = self.name
        self._attach_evaluation(model, data)
        emit_question_warnings(training_data.table)
        return model

    def _load_cross_validation_data(
        self, data: Table | TrainingDataProvider, progress: ProgressCallback
    ) -> TrainingData:
        """Return the rows in memory: a large source is cross-validated within its sample."""
        training_data = self._load_training_data(data, progress)
        return InMemoryData(training_data.table, training_data.options)
