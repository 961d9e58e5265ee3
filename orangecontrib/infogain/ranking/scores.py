"""Feature ranking: the scripting interface, which the widget also uses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from Orange.data import Domain, Table

from ..core.binning.bins import build_binned_matrix
from ..core.binning.counts import (
    ContingencyTables,
    build_contingency_tables,
    build_regression_tables,
)
from ..core.binning.merging import MergedBins, has_narrow_bins
from ..core.data.duplicate_rows import has_duplicate_rows
from ..core.data.folds import DEFAULT_N_FOLDS
from ..core.data.units import Units, compute_variance_weights
from ..core.errors import DataError
from ..core.ranking import scoring
from ..core.ranking.group_extremes import GroupExtremes
from ..core.ranking.scoring import FeatureScores, RankingCvResult, ScoringOptions
from ..core.ranking.subset_selection import select_feature_subset
from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..core.stats.measures import entropy
from ..data.binned_variables import create_binned_variable
from ..data.options import DataOptions
from ..data.preparation import PreparedData, prepare_data
from ..data.repair_log import emit_question_warnings, get_repair_log
from ..data.tables import build_table
from ..data.training_data import TrainingData, TrainingDataProvider, load_training_data
from ..formatting import weka

#: With more duplicate rows than this, they are taken to be the cause of overfitted cuts.
_MAX_DUPLICATE_FRACTION = 0.1


@dataclass(frozen=True, eq=False)
class Ranking:
    """The scores of all features, as returned by `rank`.

    Arrays and lists follow the order of `data.domain.attributes`. The features that repairs add
    come after those.

    Attributes
    ----------
    scores : ndarray of shape (n_features,), dtype float64
        The score of each feature.
    order : ndarray of shape (n_features,), integer dtype
        The column indices, best first.
    names : list of str
        The feature names.
    cut_points : list of (list of float or None)
        The cut points of each numeric feature; None for a categorical one.
    prepared : PreparedData
        The table that was ranked.
    feature_scores : FeatureScores
        The scores with their bins and contingency tables.
    in_memory_scores : FeatureScores
        The scores of the rows in memory. The same object as `feature_scores`, unless those rows
        are a sample.
    target_sums : ContingencyTables or None
        For a numeric target, the weight and target sum of each bin. None if they can be computed
        from the rows in memory.
    groups : Units or None
        The customers or other entities that the search for cuts counted instead of rows.
    """

    prepared: PreparedData
    feature_scores: FeatureScores
    in_memory_scores: FeatureScores
    target_sums: ContingencyTables | None = None
    groups: Units | None = None

    @classmethod
    def from_prepared(
        cls,
        prepared: PreparedData,
        options: ScoringOptions,
        progress: ProgressCallback = ignore_progress,
    ) -> "Ranking":
        """Score the features of `prepared`, on the rows in memory."""
        dataset = prepared.dataset
        options = options.resolve_for_target(
            is_quantity=prepared.target_values is not None, sample_size=dataset.total_weight
        )
        if options.numeric == "knn":  # A row's nearest neighbor would be its own duplicate.
            scores = scoring.score_features(
                prepared.get_evidence_dataset(progress), options, progress
            )
            return cls(prepared=prepared, feature_scores=scores, in_memory_scores=scores)
        target_values = _get_numeric_target(prepared)
        groups = _get_groups(prepared) if prepared.structure.group_column else None
        scores = scoring.score_features(dataset, options, progress, target_values, groups)
        if groups is None and (groups := _infer_groups(prepared, scores)):
            complete_progress = scale_progress(progress, 1, 1)
            scores = scoring.score_features(
                dataset, options, complete_progress, target_values, groups
            )
        return cls(prepared=prepared, feature_scores=scores, in_memory_scores=scores, groups=groups)

    def with_exact_counts(
        self, training_data: TrainingData, progress: ProgressCallback = ignore_progress
    ) -> "Ranking":
        """Return the ranking with the same bins, counted over all rows of `training_data`."""
        prepared = self.prepared
        scores = self.in_memory_scores
        if scores.options.numeric == "knn" and training_data.is_sample:
            raise DataError(
                "Nearest neighbours need every row at hand. Choose another way to handle numbers."
            )
        counts = training_data.count_bins(
            prepared.attributes, prepared.class_var, scores.bins, scores.tables, progress
        )
        if counts.tables is scores.tables:
            return self
        return Ranking(
            prepared=prepared,
            feature_scores=scores.replace_tables(counts.tables, counts.moments),
            in_memory_scores=scores,
            target_sums=counts.sums,
            groups=self.groups,
        )

    @property
    def repairs(self) -> str:
        """What was repaired in the table before it was ranked; empty if nothing was."""
        return str(get_repair_log(self.prepared.data))

    @property
    def has_sampled_bins(self) -> bool:
        """Whether the bins come from a sample of the rows that were counted."""
        return self.feature_scores is not self.in_memory_scores

    @property
    def n_cases(self) -> float:
        """The number of cases on which the scores are based."""
        if self.has_sampled_bins:
            return self.feature_scores.class_totals.sum()
        return self.prepared.dataset.n_instances

    @property
    def scores(self) -> np.ndarray:
        return self.feature_scores.values

    @cached_property
    def order(self) -> np.ndarray:
        """The column indices, best first. Excluded identifiers come last."""
        return self.feature_scores.order

    @cached_property
    def ranks(self) -> np.ndarray:
        """The 1-based position of each column in `order`."""
        return np.argsort(self.order) + 1

    @cached_property
    def cut_points(self) -> list[list[float] | None]:
        """Per column, the ascending cut points that were scored; None if it is categorical."""
        bins = self.feature_scores.bins
        has_cuts = self.feature_scores.options.numeric != "knn"
        cut_points: list[list[float] | None] = []
        for column, is_numeric in enumerate(self.prepared.dataset.features.is_numeric):
            if is_numeric:
                cut_points.append(bins.get_cut_points(column).tolist() if has_cuts else [])
            else:
                cut_points.append(None)
        return cut_points

    @property
    def names(self) -> list[str]:
        return list(self.prepared.dataset.features.names)

    @cached_property
    def target_entropy(self) -> float:
        """The entropy of the target's classes, in bits."""
        return entropy(self.feature_scores.class_totals)

    @cached_property
    def entropy_fractions(self) -> np.ndarray:
        """Each feature's information gain as a fraction of `target_entropy`."""
        return self.feature_scores.gains / (self.target_entropy or 1)

    @property
    def info_messages(self) -> list[str]:
        """Those of `prepared.info_messages` that apply to the measure."""
        messages = self.prepared.info_messages
        if self.feature_scores.variance_shares is None or self.prepared.target_values is None:
            return messages
        target_ranges = "; ".join(self.prepared.class_var.values)
        return [message for message in messages if not message.endswith(f"{target_ranges}.")]

    @cached_property
    def merged_bins(self) -> MergedBins:
        """The groups that findings quote: the scored bins, merged where there are many."""
        return MergedBins.from_tables(self.feature_scores.bins, self.feature_scores.tables)

    def compute_group_extremes(self, target_class: int | None) -> GroupExtremes | None:
        """Find each column's `merged_bins` with the highest and lowest rate of `target_class`.

        A numeric target uses the mean instead. Otherwise, return None if `target_class` is None.
        """
        if self.prepared.target_values is not None:
            return self._regression_extremes
        if target_class is None:
            return None
        tables = self.merged_bins.merge_tables(self.feature_scores.tables)
        return GroupExtremes.from_counts(tables, target_class, design_effects=self._design_effects)

    @cached_property
    def capped_extremes(self) -> GroupExtremes | None:
        """The extreme groups with the target's outliers capped; None if none were for the score."""
        shares = self.feature_scores.variance_shares
        if shares is None or not shares.moments.outlier_count:
            return None
        moments = shares.moments
        sums = self.merged_bins.merge_tables(moments.sums)
        extremes = GroupExtremes.from_sums(sums, self._design_effects)
        return extremes.rescale_means(moments.origin, moments.origin + moments.scale)

    @cached_property
    def _design_effects(self) -> np.ndarray | float:
        """The ratio of weight to effective size in each of `merged_bins`."""
        dataset = self.prepared.dataset
        if self.groups is None and not dataset.has_importance_weights:
            return 1.0
        weights, variance_weights = (
            build_contingency_tables(weighted_dataset, self.merged_bins.bins).counts.sum(axis=1)
            for weighted_dataset in (
                dataset,
                dataset.replace_weights(compute_variance_weights(dataset, self.groups)),
            )
        )
        is_non_empty = variance_weights > 0
        return np.divide(variance_weights, weights, np.ones(len(weights)), where=is_non_empty)

    @cached_property
    def _regression_extremes(self) -> GroupExtremes:
        if self.target_sums is not None:
            sums = self.merged_bins.merge_tables(self.target_sums)
            return GroupExtremes.from_sums(sums, self._design_effects)
        y = np.asarray(self.prepared.target_values)
        tables, y_min, y_max = build_regression_tables(
            self.prepared.dataset, y, self.merged_bins.bins
        )
        return GroupExtremes.from_counts(tables, 1, y_min, y_max, self._design_effects)

    def to_text(self, columns: np.ndarray | None = None) -> str:
        """Format the ranking in Weka's "Ranked attributes" layout.

        Parameters
        ----------
        columns : ndarray of int, optional
            The indices of the features to list, in order. The default is `order`.

        Returns
        -------
        str
        """
        return weka.format_ranking(
            self.names, self.scores, self.order if columns is None else columns
        )

    def cross_validate(
        self,
        folds: int | np.ndarray = DEFAULT_N_FOLDS,
        seed: int = 1,
        progress: ProgressCallback = ignore_progress,
    ) -> RankingCvResult:
        """Score the training rows of each fold; see `cross_validate_ranking`."""
        dataset = self.in_memory_scores.dataset
        fold_assignment = self.prepared.assign_folds(folds, seed)
        return scoring.cross_validate_scores(
            dataset,
            self.feature_scores.options,
            fold_assignment,
            progress,
            _get_numeric_target(self.prepared),
            self.groups,
        )

    def build_discretized_table(self, columns: np.ndarray) -> Table:
        """Build a table of the features `columns`, the numeric ones in their scored bins."""
        data = self.prepared.data
        bins = self.feature_scores.bins
        variables = [
            create_binned_variable(data.domain.attributes[column], bins, column)
            for column in columns.tolist()
        ]
        domain = Domain(variables, data.domain.class_vars, data.domain.metas)
        x = build_binned_matrix(self.prepared.dataset.features, bins, columns)
        return build_table(data, domain, x, data.Y.copy(), data.metas.copy())


def _get_numeric_target(prepared: PreparedData) -> np.ndarray | None:
    """Return the values of a numeric target, even if its few integers count as classes."""
    if prepared.target_values is not None or prepared.target.is_discrete:
        return prepared.target_values
    return np.asarray(prepared.data.get_column(prepared.target), float)


def _get_groups(prepared: PreparedData) -> Units | None:
    """Return the units if they are entities. Duplicates alone leave the cuts as Weka's."""
    structure = prepared.structure
    return None if structure.get_groups() is None else structure.get_units()


def _infer_groups(prepared: PreparedData, scores: FeatureScores) -> Units | None:
    """Return the entities of a table without an ID column, if they could change `scores`.

    The search costs more than the scores, so it requires a sign of overfitted cuts that
    duplicate rows do not explain.
    """
    is_overfitted = scores.options.numeric == "mdl" and has_narrow_bins(scores.bins, scores.tables)
    if not is_overfitted and scores.variance_shares is None:
        return None
    if prepared.options.group_column is None or has_duplicate_rows(
        prepared.dataset, _MAX_DUPLICATE_FRACTION
    ):
        return None
    return _get_groups(prepared)


def rank(
    data: Table | TrainingDataProvider,
    measure: str = "info_gain",
    numeric: str = "mdl",
    missing: str = "spread",
    skip_identifiers: bool = True,
    bins: int = 10,
    **data_options: Any,
) -> Ranking:
    """Score every feature of `data` against its target. The defaults reproduce Weka's scores.

    Parameters
    ----------
    data : Table or Source
        Data with exactly one target. For a source that does not fit in memory, the bins are found
        in a sample and then counted over all rows.
    measure : str, default="info_gain"
        One of "info_gain", "gain_ratio", "symmetrical_uncertainty", "chi_squared", "gini" and
        "error"; or "variance", the share of a numeric target's variance that a feature's groups
        explain, adjusted for their number (adjusted R², at least 0). "auto" is "variance" for a
        quantity and "info_gain" for classes.
    numeric : str, default="mdl"
        How numeric features are discretized: "mdl", "best_split", "equal_frequency",
        "equal_width" or "binarize". "knn" uses a nearest-neighbor estimate instead of bins.
        With the measure "variance", "mdl" stands for up to 10 equal-frequency bins.
    missing : {"spread", "separate"}, default="spread"
        Whether missing values are distributed over the other values, or form a separate value.
    skip_identifiers : bool, default=True
        Whether identifier columns are ranked last and excluded from selections.
    bins : int, default=10
        The number of bins for "equal_frequency" and "equal_width".
    **data_options
        Any of the keywords under Other Parameters.

    Returns
    -------
    Ranking
        With `scores`, `order`, `names`, `cut_points` and `to_text()`.

    Other Parameters
    ----------------
    weights : {"importance", "counts"}, default="importance"
        Whether the row weights are only relative, or each unit of weight is one case.
    weight_column : str, optional
        The name of a numeric column to use instead of the table's weights.
    copies : {"once", "separate"}, default="once"
        Whether duplicate rows count once as statistical evidence, or as independent rows.
    let_in : sequence of str, default=()
        The names of identifiers to use despite `skip_identifiers`.
    as_categories : sequence of str, default=()
        The names of numeric features whose values are category codes.
    whole_target : {"auto", "classes", "numbers"}, default="auto"
        Whether a numeric target with a few integer values is categorical or a quantity.
    group_column : str or None, default="auto"
        The column that marks the rows of one customer or other entity. Cuts are searched with
        each entity counted once, and then counted over all rows.
    time_column : str or None, default="auto"
        The column that orders the rows in time.
    excluded_columns : sequence of str, default=()
        The names of features that are moved to the metas, and not scored.
    repair, read_as, keep_rows
        The repairs of the table, as for `ID3Learner`. `Ranking.repairs` says what was done.

    Raises
    ------
    DataError
        If the data cannot be ranked, or an option has an invalid value.
    """
    options = ScoringOptions(measure=measure, numeric=numeric, missing=missing, bins=bins)
    training_data = load_training_data(
        data,
        DataOptions.from_keywords(skip_identifiers=skip_identifiers, **data_options),
        ignore_progress,
    )
    emit_question_warnings(training_data.table)
    prepared = prepare_data(training_data.table, training_data.options)
    return Ranking.from_prepared(prepared, options).with_exact_counts(training_data)


def select_subset(data: Table, method: str = "cfs", k: int = 5, **options: Any) -> list[int]:
    """Select a subset of features that are informative about the target and not redundant.

    Parameters
    ----------
    data : Table
        A table with exactly one target.
    method : {"cfs", "mrmr", "jmi"}, default="cfs"
        Correlation-based feature selection, minimum redundancy maximum relevance, or joint
        mutual information.
    k : int, default=5
        The number of features for "mrmr" and "jmi". "cfs" determines the number itself.
    **options
        The options of `rank`.

    Returns
    -------
    list of int
        The indices of the selected features in `rank(data).names`.
    """
    scores = rank(data, **options).in_memory_scores
    return select_feature_subset(scores, method, k).column_indices.tolist()


def cross_validate_ranking(
    data: Table, folds: int | np.ndarray = DEFAULT_N_FOLDS, seed: int = 1, **options: Any
) -> RankingCvResult:
    """Measure how the scores and ranks of the features vary over cross-validation folds.

    Parameters
    ----------
    data : Table
        A table with exactly one target.
    folds : int or ndarray of shape (n_rows,), default=10
        The number of folds, which are assigned as in Weka, or the fold index of each row.
    seed : int, default=1
        The seed of the fold assignment.
    **options
        The options of `rank`.

    Returns
    -------
    RankingCvResult
        With four arrays of shape (n_features,): `merit_mean` and `merit_sd`, the mean and the
        population standard deviation of each score, and likewise `rank_mean` and `rank_sd`.
    """
    return rank(data, **options).cross_validate(folds, seed)
