"""The base class of the add-on's Orange models."""

import operator
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from Orange.base import Model
from Orange.data import Domain, Table, Variable
from Orange.data.table import DomainTransformationError

from ..core.data.dataset import Features
from ..core.errors import DataError
from ..core.evaluation.metrics import Metrics
from ..data.binned_variables import ClassOf
from ..data.repair_log import get_repair_log
from ..data.tables import build_features, select_features
from ..data.value_aliases import match_value_codes, parse_number
from ..formatting.values import format_list, quote_name
from ..sources.source import Source
from .matching import ColumnFinder, DomainMatcher, MatchResult, NewDataWarning, has_same_encoding


class MatchingModel(Model):
    """A model that matches the columns and categories of new data by name, and repairs them.

    Parameters
    ----------
    domain : Domain
        The features and the target, after preprocessing.
    original_domain : Domain
        The domain of the training table before preprocessing.

    Attributes
    ----------
    target : Variable
        The variable that is predicted. For a target such as 1/2/3 it is categorical, while
        `domain.class_var` stays numeric, as Orange's widgets expect of a model for such a table.
    fitted_domain : Domain
        The parameter `domain`.
    original_data : Table or None
        The training table. None after unpickling.
    get_held_out_metrics : callable
        Cross-validates the model's learner, once. It returns None after unpickling.
    """

    #: What messages call the model.
    noun = "model"
    _LARGE_SOURCE_HINT = "Give its table(), which is a sample."

    def __init__(self, domain: Domain, original_domain: Domain) -> None:
        self.target = domain.class_var
        self.fitted_domain = domain
        #: The numeric value of each class, if the classes were derived from a numeric target.
        self._class_values: np.ndarray | None = None
        compute_value = self.target.compute_value
        if isinstance(compute_value, ClassOf) and self.target not in original_domain:
            domain = Domain(domain.attributes, compute_value.variable)
            self._class_values = np.array(compute_value.numbers)
        super().__init__(domain, original_domain)
        self.original_data = None
        self.get_held_out_metrics: Callable[[], Metrics | None] = lambda: None

    def get_used_features(self) -> list[Variable]:
        """Return the features on which the predictions depend, in domain order."""
        raise NotImplementedError

    @property
    def class_totals(self) -> np.ndarray:
        """The weight of each class in the training rows."""
        raise NotImplementedError

    def predict_outputs(self, features: Features) -> np.ndarray:
        """Return probabilities, shape (n_rows, n_classes), or numbers, shape (n_rows, 1)."""
        raise NotImplementedError

    def predict_labels(self, features: Features) -> np.ndarray:
        """Return the index of each row's predicted class."""
        raise NotImplementedError

    def to_sql(self, dialect: str | None = None, clean_columns: bool = False) -> str:
        """Return a SQL expression that computes the prediction."""
        raise NotImplementedError

    def _to_classifier(self) -> "MatchingModel":
        """Return an equal model whose `domain` has the categorical `target`."""
        raise NotImplementedError

    @property
    def repairs(self) -> str:
        """What was repaired in the training table; empty if nothing was, and after unpickling."""
        return "" if self.original_data is None else str(get_repair_log(self.original_data))

    def get_preprocessed_features(self) -> list[Variable]:
        """Return the used features that the learner's preprocessors created or changed."""
        return [
            variable
            for variable in self.get_used_features()
            if variable.compute_value is not None and variable not in self.original_domain
        ]

    def check_unprocessed_features(self) -> None:
        """Raise `DataError` if SQL on the user's table would lack a preprocessor's changes."""
        if names := [quote_name(variable.name) for variable in self.get_preprocessed_features()]:
            raise DataError(
                f"The preprocessor changes {format_list(names)}, so the SQL would be wrong for "
                "your table. Do without it, or learn from the preprocessed data itself."
            )

    def __call__(self, data: Any, ret: int = Model.Value) -> Any:
        """Predict the rows of `data`.

        Parameters
        ----------
        data : Table, Instance, array-like or Source
            The rows to predict. A source must fit in memory.
        ret : {Model.Value, Model.Probs, Model.ValueProbs}, default=Model.Value
            Whether to return the predictions, the probabilities or a tuple of both.

        Returns
        -------
        predictions : ndarray of shape (n_rows,)
            The class index of each row. For a numeric target, including one such as 1/2/3, the
            predicted value.
        probabilities : ndarray of shape (n_rows, n_classes)
        """
        if isinstance(data, Source):
            data = data.load_full_table(self._LARGE_SOURCE_HINT)
        model_target = self.domain.class_var
        if self._class_values is not None and ret != Model.Value:
            probabilities = self._to_classifier()(data, Model.Probs)
            return probabilities if ret == Model.Probs else (self(data), probabilities)

        input_target = self._find_input_target(data.domain) if hasattr(data, "domain") else None
        needs_no_mapping = (
            input_target is None
            or input_target.is_continuous
            or has_same_encoding(model_target, input_target)
        )
        result: Any
        if (
            ret == Model.Value
            and isinstance(data, Table)
            and model_target.is_discrete
            and needs_no_mapping
        ):
            self._emit_unknown_class_warnings(data)
            result = self.predict_labels(self.extract_features(data))
        else:
            result = super().__call__(data, ret)
        if (
            ret == Model.Probs
            or model_target.is_continuous
            or input_target is None
            or input_target.is_discrete
        ):
            return result

        # The table's target is numeric, so the classes are mapped to its values, as Orange maps
        # them to the categories of a categorical target.
        class_values = [parse_number(name) for name in model_target.values]
        if np.isnan(class_values).any():
            return result
        if ret == Model.Value:
            return np.take(class_values, np.asarray(result, int))
        labels, probabilities = result
        return np.take(class_values, np.asarray(labels, int)), probabilities

    def match_table(self, data: Table) -> MatchResult:
        """Encode the features and the target of `data`, returning notices instead of warning."""
        table, feature_notices = self._match_features(data)
        matcher = DomainMatcher(data, [self.target], self.original_domain, self.noun)
        y_true = None if matcher.missing_columns else matcher.table.get_column(self.target)
        return MatchResult(
            features=build_features(table.X, self.domain.attributes),
            y_true=y_true,
            notices=[*feature_notices, *matcher.build_target_notices()],
        )

    def extract_features(self, data: Table) -> Features:
        """Return the features of `data` in the model's encoding, warning of any mismatch."""
        return build_features(self.data_to_model_domain(data).X, self.domain.attributes)

    def data_to_model_domain(self, data: Table, progress_callback: Any = None) -> Table:
        """Return `data` with the model's features, warning of any mismatch.

        Orange's implementation does not convert equal variables whose categories differ.
        """
        table, notices = self._match_features(data)
        _emit_notice_warnings(notices)
        return table

    def _match_features(self, data: Table) -> tuple[Table, list[str]]:
        """Return `data` with the model's features, and the notices on what did not match."""
        model_features = self.domain.attributes
        input_features = data.domain.attributes
        has_same_length = len(model_features) == len(input_features)
        if has_same_length and all(map(operator.is_, model_features, input_features)):
            return data, []

        column_by_name = {variable.name: column for column, variable in enumerate(input_features)}
        columns = [column_by_name.get(variable.name, -1) for variable in model_features]
        if all(
            column >= 0 and has_same_encoding(variable, input_features[column])
            for variable, column in zip(model_features, columns, strict=True)
        ):
            if columns == list(range(len(input_features))):
                return data, []
            return select_features(data, np.array(columns, int)), []

        used_features = self.get_used_features()
        matcher = DomainMatcher(data, used_features, self.original_domain, self.noun)
        if used_features and len(matcher.missing_columns) == len(used_features):
            names = format_list([quote_name(name) for name in matcher.missing_columns.values()])
            raise DomainTransformationError(
                f"The data has none of the columns that the {self.noun} asks about: {names}. "
                "Give them the same names as in the training data, and do not rescale them."
            )
        return matcher.table.transform(Domain(model_features)), matcher.build_feature_notices()

    def _find_input_target(self, domain: Domain) -> Variable | None:
        """Return the target of `domain` if it is the column that the model predicts, else None.

        They differ if another column was chosen in the widget's Target box.
        """
        input_target = domain.class_var
        if input_target is self.target or input_target is None:
            return input_target
        matching_column = ColumnFinder(domain).find_column(self.target, self.original_domain)
        return input_target if matching_column is input_target else None

    def _emit_unknown_class_warnings(self, data: Table) -> None:
        input_target = self._find_input_target(data.domain)
        if input_target is not None and input_target is not self.original_domain.class_var:
            matcher = DomainMatcher(data, [self.target], self.original_domain, self.noun)
            _emit_notice_warnings(matcher.build_target_notices())

    def get_backmappers(self, data: Table) -> tuple[Any, list[int]]:
        """Return Orange's mappers from the model's class indices to those of `data`."""
        self._emit_unknown_class_warnings(data)
        model_target = self.domain.class_var
        input_target = self._find_input_target(data.domain)
        if (
            input_target is None
            or not (model_target.is_discrete and input_target.is_discrete)
            or model_target.values == input_target.values
        ):
            return None, []
        model_codes = match_value_codes(input_target.values, model_target.values)
        input_code_by_model_code = {
            model_code: input_code for input_code, model_code in enumerate(model_codes)
        }
        input_code_by_name = {name: code for code, name in enumerate(input_target.values)}
        input_codes = np.array(
            [
                input_code_by_name.get(name, input_code_by_model_code.get(model_code, np.nan))
                for model_code, name in enumerate(model_target.values)
            ],
            float,
        )
        return [lambda labels: input_codes[np.asarray(labels, int)]], [len(input_target.values)]


def _emit_notice_warnings(notices: list[str]) -> None:
    for notice in notices:
        warnings.warn(notice, NewDataWarning, stacklevel=3)
