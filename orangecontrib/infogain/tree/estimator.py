"""A tree method with its parameters, as the `Estimator` that evaluation takes."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from Orange.data import Variable

from ..core.data.dataset import Dataset, Features
from ..core.data.units import Units
from ..core.errors import DataError, validate_choice
from ..core.evaluation.cross_validation import ModelOutputs
from ..core.runtime.parallel import ProgressCallback, scale_progress
from ..core.tree.edit import TreeGrower
from ..core.tree.methods import TreeParams
from ..core.tree.predict import predict
from ..core.tree.size_path import SizePath
from ..core.tree.structure import ProbabilityThreshold, Tree
from ..core.tree.summary import estimate_expected_values, summarize_tree
from ..data.preparation import prepare_model_data
from ..data.provenance import PreprocessingStep
from ..data.training_data import TrainingData
from .fit_result import FitResult
from .growers import fit_tree
from .table_predictions import FittedTree


class FoldTrees(NamedTuple):
    """The trees of every size that were fitted to one fold, and the fold's training rows."""

    size_path: SizePath
    dataset: Dataset
    units: Units | None


@dataclass(frozen=True)
class TreeEstimator:
    """The parameters of a tree, its preprocessing steps and its probability threshold."""

    tree_params: TreeParams
    preprocessors: tuple[PreprocessingStep, ...] = ()
    #: The name of a class, and the minimum probability at which it is predicted.
    threshold: tuple[str, float] | None = None

    @property
    def reproduces_weka(self) -> bool:
        return self.tree_params.method.reproduces_weka

    def resolve_defaults(self, dataset: Dataset) -> Self:
        return replace(self, tree_params=self.tree_params.resolve_preset(dataset))

    def resolve_threshold(self, target: Variable) -> ProbabilityThreshold | None:
        if self.threshold is None:
            return None
        if not target.is_discrete:
            raise DataError("A cut-off needs classes, and the target is a number. Remove it.")
        class_name, probability = self.threshold
        validate_choice("The cut-off's class", class_name, target.values)
        if len(target.values) == 1:
            return None
        return ProbabilityThreshold(
            target_class=target.values.index(class_name), probability=probability
        )

    def fit_size_path(
        self,
        dataset: Dataset,
        units: Units | None,
        calendar_names: frozenset[str],
        progress: ProgressCallback,
    ) -> FoldTrees:
        _, size_path = self._grow_trees(dataset, units, calendar_names, progress)
        return FoldTrees(size_path=size_path, dataset=dataset, units=units)

    def build_fold_tree(self, fold_trees: FoldTrees) -> Tree:
        """Return a fold's tree of the requested size, which predicts as a model's tree does."""
        tree = self._select_tree(fold_trees.size_path)
        if not self.tree_params.method.estimates_expected_values:
            return tree
        tree = summarize_tree(
            tree, fold_trees.dataset, fold_trees.units, is_fitted_to_evidence=True
        )
        return estimate_expected_values(tree)

    def predict(self, size_path: FoldTrees, features: Features) -> ModelOutputs:
        tree = self.build_fold_tree(size_path)
        return ModelOutputs.from_tree_prediction(tree, predict(tree, features))

    def fit(self, training_data: TrainingData, progress: ProgressCallback) -> FitResult:
        """Preprocess `training_data.table` and fit the trees of every size to it."""
        options = training_data.options
        prepared = prepare_model_data(training_data.table, options, self.preprocessors)
        dataset = prepared.dataset
        structure = prepared.structure
        estimator = self.resolve_defaults(dataset)
        method = estimator.tree_params.method
        units = structure.get_units(scale_progress(progress, 0, 0)) if method.counts_units else None
        grower, size_path = estimator._grow_trees(dataset, units, frozenset(), progress)
        # The test on later rows is slow, so it runs only if its result could change the tree.
        if method.excludes_drifting_calendar and (column := structure.get_time_column()):
            used_columns = size_path.build_tree(size_path.max_size).splits.feature
            used_names = {
                dataset.features.names[index] for index in used_columns[used_columns >= 0]
            }
            progress = scale_progress(progress, 1, 1)
            if used_names & column.calendar_names and structure.get_drifting_column(progress):
                names = column.calendar_names
                grower, size_path = estimator._grow_trees(dataset, units, names, progress)
        return FitResult(
            training_data=training_data,
            prepared=prepared,
            grower=grower,
            size_path=size_path,
            tree_params=estimator.tree_params,
            tree=estimator._select_tree(size_path),
        )

    def fit_model(self, training_data: TrainingData, progress: ProgressCallback) -> FittedTree:
        fit_fraction = 0.5 if training_data.is_sample else 1
        fit_result = self.fit(training_data, scale_progress(progress, 0, fit_fraction))
        threshold = self.resolve_threshold(fit_result.prepared.class_var)
        statistics = fit_result.compute_full_statistics(
            fit_result.tree, scale_progress(progress, fit_fraction, 1)
        )
        return fit_result.build_fitted_tree("ID3 Tree", statistics, threshold)

    def _grow_trees(
        self,
        dataset: Dataset,
        units: Units | None,
        calendar_names: frozenset[str],
        progress: ProgressCallback,
    ) -> tuple[TreeGrower, SizePath]:
        method = self.tree_params.method
        if calendar_names and method.excludes_drifting_calendar:
            dataset = dataset.ignore_columns(calendar_names)
        return fit_tree(dataset, units, self.tree_params, progress)

    def _select_tree(self, size_path: SizePath) -> Tree:
        n_leaves = self.tree_params.select_leaf_count(size_path.best_size, size_path.max_size)
        return size_path.build_tree(n_leaves)
