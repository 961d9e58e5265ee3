"""The Orange learner of decision trees."""

import warnings
from dataclasses import asdict, replace
from typing import Any

from Orange.data import Domain, Table

from ..core.errors import DataError
from ..core.runtime.parallel import ProgressCallback, ignore_progress
from ..core.tree.methods import AUTO_PRESET, TreeParams
from ..data.options import AUTOMATIC, DataOptions
from ..data.repair_log import emit_question_warnings
from ..data.targets import get_target_error
from ..data.training_data import TrainingDataProvider
from ..evaluation.learner import EvaluatedLearner
from ..formatting.values import quote_name
from .estimator import TreeEstimator
from .fit_result import FitResult
from .model import ID3Model


class ID3Learner(EvaluatedLearner):
    """Orange learner of classification and regression trees.

    Calling the learner on a table or a source returns an `ID3Model`.

    Parameters
    ----------
    preset : {"id3", "c45", "cart", "compact", "auto"}, default="id3"
        The tree method. "c45" is Weka's J48, and "auto" chooses a method from the data.
    prune : bool, optional
        Whether the tree is pruned; for "id3" and "cart", by stopping early. By default only "c45"
        prunes.
    max_depth : int, optional
        The maximum number of splits from the root to a leaf.
    min_leaf : float, optional
        The minimum number of rows in a leaf. The default depends on the method; it is 2 for "c45".
    min_gain : float, default=0.0
        The minimum gain of a split, in bits. Not for "compact".
    confidence : float, default=0.25
        The confidence factor of C4.5's pruning.
    skip_identifiers : bool, default=True
        Whether identifier columns are excluded.
    preprocessors : list of Preprocess, optional
        Applied to the training rows before each fit.
    criterion : {"entropy", "gini", "error"}, default="entropy"
        The impurity measure, for "id3" and "cart".
    max_leaves : int, optional
        The maximum number of leaves.
    leaves : int, optional
        The number of leaves of a "compact" tree, even if it would choose fewer.
    cut_off : tuple of (str, float), optional
        A class name and the minimum probability at which that class is predicted, such as
        ("yes", 0.3).
    weights : {"importance", "counts"}, default="importance"
        Whether the row weights are only relative, or each unit of weight is one case.
    weight_column : str, optional
        The name of a numeric column to use instead of the table's weights.
    copies : {"once", "separate"}, default="once"
        Whether duplicate rows count once as statistical evidence, or as independent rows.
    let_in : tuple of str, default=()
        The names of identifiers and of restatements of the target to use all the same.
    whole_target : {"auto", "classes", "numbers"}, default="auto"
        Whether a numeric target with a few integer values is categorical or a quantity.
    group_column : str or None, default="auto"
        The name of the column, which may be a meta, whose equal values mark the rows of one
        customer. "auto" detects such groups, with or without an ID column, and None takes the
        rows as independent.
    time_column : str or None, default="auto"
        The name of the date or numeric column that orders the rows in time. "auto" detects a date
        column, and None ignores time.
    excluded_columns : tuple of str, default=()
        The names of features to leave out.
    repair : bool, default=True
        Whether numbers and dates in text are read, rows that are not data are left out, and
        features are derived from dates. `ID3Model.repairs` says what was done.
    read_as : mapping of str to str, optional
        By column name: "decimal_point", "decimal_comma", "day_first", "month_first", "year_first",
        or "as_is" for no repair.
    keep_rows : tuple of str, default=()
        The types of rows to keep: "title", "headers", "totals", "notes" or "outliers".

    Raises
    ------
    DataError
        If an option has an invalid value.
    """

    __returns__ = ID3Model
    # The values for a learner that was pickled without these attributes.
    group_column: str | None = AUTOMATIC
    time_column: str | None = AUTOMATIC
    excluded_columns: tuple[str, ...] = ()
    repair = True
    read_as: Any = ()
    keep_rows: tuple[str, ...] = ()

    def __init__(
        self,
        preset: str = "id3",
        prune: bool | None = None,
        max_depth: int | None = None,
        min_leaf: float | None = None,
        min_gain: float = 0.0,
        confidence: float = 0.25,
        skip_identifiers: bool = True,
        preprocessors: Any = None,
        criterion: str = "entropy",
        max_leaves: int | None = None,
        leaves: int | None = None,
        cut_off: tuple[str, float] | None = None,
        weights: str = "importance",
        weight_column: str | None = None,
        copies: str = "once",
        let_in: tuple[str, ...] = (),
        whole_target: str = "auto",
        group_column: str | None = AUTOMATIC,
        time_column: str | None = AUTOMATIC,
        excluded_columns: tuple[str, ...] = (),
        repair: bool = True,
        read_as: Any = (),
        keep_rows: tuple[str, ...] = (),
    ) -> None:
        super().__init__(preprocessors)
        # These attribute names are stored in pickles.
        self.preset = preset
        self.prune = prune
        self.max_depth = max_depth
        self.min_leaf = min_leaf
        self.min_gain = min_gain
        self.confidence = confidence
        self.criterion = criterion
        self.max_leaves = max_leaves
        self.leaves = leaves
        self.cut_off = cut_off
        self.skip_identifiers = skip_identifiers
        self.let_in = let_in
        self.whole_target = whole_target
        self.weights = weights
        self.weight_column = weight_column
        self.copies = copies
        self.group_column = group_column
        self.time_column = time_column
        self.excluded_columns = excluded_columns
        self.repair = repair
        self.read_as = read_as
        self.keep_rows = keep_rows
        self.name = "ID3 Tree"
        if cut_off is not None and not 0 <= cut_off[1] <= 1:
            raise DataError('cut_off is a class and a rate from 0 to 1, such as ("Yes", 0.3).')
        if min_gain and preset == "compact":
            raise DataError("min_gain does not apply to Compact. Leave it at 0, or set leaves.")
        # Validate the options now rather than at the first fit.
        self.get_tree_params()
        self.get_data_options()

    def get_tree_params(self) -> TreeParams:
        """Return the validated options that control how the tree is fitted."""
        return TreeParams(
            preset=self.preset,
            prune=self.prune,
            max_depth=self.max_depth,
            min_leaf=self.min_leaf,
            min_gain=self.min_gain,
            confidence=self.confidence,
            criterion=self.criterion,
            max_leaves=self.max_leaves,
            leaves=self.leaves,
        )

    def get_data_options(self) -> DataOptions:
        """Return the validated options that control how the table is interpreted."""
        return DataOptions(
            weights=self.weights,
            weight_column=self.weight_column,
            duplicates=self.copies,
            skip_identifiers=self.skip_identifiers,
            included_identifiers=self.let_in,
            integer_target=self.whole_target,
            group_column=self.group_column,
            time_column=self.time_column,
            excluded_columns=self.excluded_columns,
            repair=self.repair,
            read_as=self.read_as,
            keep_rows=self.keep_rows,
        )

    def build_estimator(self, extend_size_path: bool = False) -> TreeEstimator:
        """Return the estimator; with `extend_size_path`, its fit also finds larger trees."""
        return TreeEstimator(
            tree_params=replace(self.get_tree_params(), extend_size_path=extend_size_path),
            preprocessors=tuple(self.active_preprocessors),
            threshold=self.cut_off,
        )

    @property
    def params(self) -> dict[str, Any]:
        keywords = self.get_data_options().to_keywords()
        return asdict(self.get_tree_params()) | keywords | {"cut_off": self.cut_off}

    def incompatibility_reason(self, domain: Domain) -> str | None:
        # Orange's Impute tries each column as the target, and outputs nothing if a fit then fails.
        if error_message := get_target_error(domain):
            return error_message
        target = domain.class_var
        if target.name == self.weight_column:
            return f"{quote_name(target.name)} holds the weights, so it cannot be the target."
        if target.is_continuous and self.preset != AUTO_PRESET:
            method = self.get_tree_params().method
            if not method.supports_regression:
                return f"{method.name} predicts only classes."
        if self.cut_off is not None:
            class_name = self.cut_off[0]
            if target.is_discrete:
                can_be_class = class_name in target.values
            else:  # Whether a numeric target holds integer classes depends on its rows.
                can_be_class = class_name.lstrip("-").isdigit()
            if not can_be_class:
                return (
                    f"The cut-off is for {quote_name(class_name)}, a class that the target lacks."
                )
        return None

    def __call__(
        self, data: Table | TrainingDataProvider, progress_callback: ProgressCallback | None = None
    ) -> ID3Model:
        """Fit a tree.

        Parameters
        ----------
        data : Table or Source
            Data with exactly one target. For a source that does not fit in memory, the splits are
            found in a sample and the nodes are then counted over all rows.
        progress_callback : callable, optional
            Receives the completed fraction, and cancels by raising.

        Returns
        -------
        ID3Model
        """
        # `Learner.__call__` does not pass the callback to the fit, which could not be canceled.
        progress = progress_callback or ignore_progress
        training_data = self._load_training_data(data, progress)
        model = self.build_estimator().fit_model(training_data, progress).model
        model.name = self.name
        self._attach_evaluation(model, data)
        emit_question_warnings(training_data.table)
        if self.min_gain and model.tree_params.preset == "compact":
            warnings.warn("min_gain was not used, since the method is Compact.", stacklevel=2)
        return model

    def fit_tree(
        self,
        data: Table | TrainingDataProvider,
        progress: ProgressCallback = ignore_progress,
        extend_size_path: bool = False,
    ) -> FitResult:
        """Fit the trees of every size to `data`, or to its sample if it does not fit in memory."""
        estimator = self.build_estimator(extend_size_path)
        return estimator.fit(self._load_training_data(data, progress), progress)
