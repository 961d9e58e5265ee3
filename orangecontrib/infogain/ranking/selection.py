"""Rules for selecting ranked features, and the Orange preprocessor and scorer that rank."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from Orange.data import Table, Variable
from Orange.preprocess import Preprocess
from Orange.preprocess.score import Scorer

from ..core.errors import DataError, validate_choice
from ..core.ranking.permutation import SignificanceResult
from ..core.ranking.scoring import AUTO_MEASURE, ScoringOptions
from ..core.ranking.subset_selection import (
    SUBSET_METHODS,
    FeatureSubset,
    select_feature_subset,
    validate_subset_size,
)
from ..core.runtime.parallel import ignore_progress
from ..core.stats.measures import MEASURES, TIE_TOLERANCE
from ..data.conversion import get_unrepaired_variable
from ..data.options import FIELD_BY_KEYWORD, DataOptions
from ..data.preparation import prepare_data
from ..data.provenance import FeatureSelection, attach_provenance, record_scoring
from ..data.tables import append_metas, select_features
from ..data.training_data import load_training_data
from ..formatting.values import MEASURE_NAMES, quote_name
from .chance import run_significance_test
from .scores import Ranking

SELECTION_MODES = ("all", "best", "threshold", "chance", *SUBSET_METHODS, "by_hand")


@dataclass(frozen=True)
class SelectionRule:
    """Which features of a ranking are selected.

    `mode` is one of `SELECTION_MODES`. It is `keep` in `KeepFeatures`, which describes the fields.
    """

    mode: str = "all"
    k: int = 5
    threshold: float = 0.0
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        validate_choice("keep", self.mode, SELECTION_MODES)
        validate_subset_size(self.k)

    def select_columns(
        self,
        ranking: Ranking,
        significance: SignificanceResult | None = None,
        subset: FeatureSubset | None = None,
    ) -> np.ndarray:
        """Return the indices of the selected columns, best first.

        `significance` or `subset` is computed if the mode requires it and it is None.
        """
        order = ranking.order
        scores = ranking.feature_scores
        is_selected = np.ones(len(order), bool) if self.mode == "all" else ~scores.is_excluded
        if self.mode == "best":
            is_eligible = is_selected & ~scores.is_constant
            return order[is_eligible[order]][: self.k]
        if self.mode == "threshold":
            is_selected &= ranking.scores > self.threshold + TIE_TOLERANCE * abs(self.threshold)
        elif self.mode == "chance":
            is_selected = (significance or run_significance_test(ranking)).significant
        elif self.mode in SUBSET_METHODS:
            subset = subset or select_feature_subset(ranking.in_memory_scores, self.mode, self.k)
            is_selected = np.isin(np.arange(len(order)), subset.column_indices)
        elif self.mode == "by_hand":
            names = set(self.names)
            is_selected = np.array([name in names for name in ranking.names])
        return order[is_selected[order]]


Keep = SelectionRule  # Pickles written by version 0.2 refer to this name.


@dataclass(frozen=True, eq=False)
class SelectedFeatures:
    """The features that `rule` selected from `ranking`.

    Its tables carry their provenance, so that an evaluation can repeat the selection in each fold.
    """

    ranking: Ranking
    rule: SelectionRule
    column_indices: np.ndarray

    @classmethod
    def from_table(
        cls, data: Table, rule: SelectionRule, options: ScoringOptions, data_options: DataOptions
    ) -> "SelectedFeatures":
        """Rank the features of `data`, and apply `rule`."""
        prepared = prepare_data(data, data_options, requires_features=False)
        ranking = Ranking.from_prepared(prepared, options)
        return cls(ranking=ranking, rule=rule, column_indices=rule.select_columns(ranking))

    def build_reduced_table(self) -> Table:
        """Build the table with only the selected features."""
        table = select_features(self.ranking.prepared.data, self.column_indices)
        return attach_provenance(self._append_structure_columns(table), self.build_selection())

    def build_discretized_table(self) -> Table:
        """Build the table of the selected features, the numeric ones in their scored bins."""
        table = self.ranking.build_discretized_table(self._get_output_columns(discretize=True))
        selection = self.build_selection(discretize=True)
        return attach_provenance(self._append_structure_columns(table), selection)

    def _get_output_columns(self, discretize: bool) -> np.ndarray:
        """Return `column_indices`, without the group's ID if its bins would hide the groups."""
        prepared = self.ranking.prepared
        group_column = prepared.structure.group_column
        if not discretize or group_column is None:
            return self.column_indices
        is_numeric_id = [
            variable.is_continuous and variable.name == group_column.name
            for variable in prepared.attributes
        ]
        return self.column_indices[~np.array(is_numeric_id, bool)[self.column_indices]]

    def _append_structure_columns(self, table: Table) -> Table:
        """Return `table` with the group's ID and the time column as metas, if it lacks them."""
        prepared = self.ranking.prepared
        columns = (prepared.structure.group_column, prepared.structure.get_time_column())
        names = dict.fromkeys(column.name for column in columns if column is not None)
        variables = [prepared.data.domain[name] for name in names if name not in table.domain]
        if not variables:
            return table
        values = [prepared.data.get_column(variable) for variable in variables]
        return append_metas(table, variables, values)

    def build_selection(self, discretize: bool = False) -> FeatureSelection:
        """Build the provenance record of the reduced table, or of the discretized one."""
        prepared = self.ranking.prepared
        options = self.ranking.feature_scores.options
        depends_on_scores = self._is_selected_by_score()
        columns = self._get_output_columns(discretize)
        is_numeric = prepared.dataset.features.is_numeric
        discretize = discretize and bool(is_numeric[self.column_indices].any())
        names = frozenset(prepared.attributes[column].name for column in columns.tolist())
        refit_step = partial(_refit_selection, self.rule, options, prepared.options, discretize)
        is_manual = depends_on_scores and self.rule.mode == "by_hand"
        return FeatureSelection(
            source_table=prepared.data,
            feature_names=names,
            is_supervised=depends_on_scores or discretize,
            refit_step=None if is_manual else refit_step,
        )

    def _is_selected_by_score(self) -> bool:
        """Return whether the selection favors high scores, which would bias an evaluation.

        A manual selection does so only if it drops over a fifth of the features, and those rank
        worse on average than the selected ones.
        """
        if self.rule.mode != "by_hand":
            return self.rule.mode != "all"
        ranks = self.ranking.ranks
        dropped_ranks = np.delete(ranks, self.column_indices)
        drops_many = len(dropped_ranks) > len(ranks) / 5 and len(self.column_indices) > 0
        return drops_many and bool(ranks[self.column_indices].mean() < dropped_ranks.mean())


def _refit_selection(
    rule: SelectionRule,
    options: ScoringOptions,
    data_options: DataOptions,
    discretize: bool,
    data: Table,
) -> Table:
    """Repeat a selection on `data`, typically the training rows of a fold."""
    if not data.domain.attributes:
        return data
    # The table is already weighted, and in a fold a row may have only part of its original count.
    selected = SelectedFeatures.from_table(
        data, rule, options, replace(data_options, weight_column=None)
    )
    return selected.build_discretized_table() if discretize else selected.build_reduced_table()


def _split_keywords(keywords: dict[str, Any]) -> tuple[ScoringOptions, DataOptions]:
    """Divide the keywords of `rank` into scoring options and data options."""
    data_keywords = {key: value for key, value in keywords.items() if key in FIELD_BY_KEYWORD}
    scoring_keywords = {key: value for key, value in keywords.items() if key not in data_keywords}
    return ScoringOptions(**scoring_keywords), DataOptions.from_keywords(**data_keywords)


def _join_keywords(options: ScoringOptions, data_options: DataOptions) -> dict[str, Any]:
    """Invert `_split_keywords`."""
    return asdict(options) | data_options.to_keywords()


def _read_stored_keywords(state: dict[str, Any]) -> dict[str, Any]:
    """Return the constructor's keywords from the pickled state of a preprocessor or scorer.

    Version 0.2 pickled the option objects themselves, with the keywords as their attributes.
    """
    if "keywords" in state:
        return state["keywords"]
    keywords = vars(state["options"]) | vars(state["data_options"])
    if "rule" in state:
        keywords |= vars(state["rule"])
        keywords["keep"] = keywords.pop("mode")
    return keywords


class KeepFeatures(Preprocess):
    """Orange preprocessor that ranks the features of a table and keeps a selection of them.

    Every call ranks anew, so in cross-validation each fold selects from its own training rows.

    Parameters
    ----------
    keep : str, default="best"
        The selection mode:

        - "best": the `k` features with the highest scores;
        - "threshold": the features that score above `threshold`;
        - "chance": the features that are significant in `chance_test`;
        - "cfs", "mrmr" or "jmi": the result of `select_subset`;
        - "by_hand": the features in `names`;
        - "all": every feature, in ranked order.
    k : int, default=5
        The number of features for "best", "mrmr" and "jmi".
    threshold : float, default=0.0
        The exclusive lower bound on the score for "threshold".
    names : str or iterable of str, default=()
        The feature names for "by_hand".
    **options
        The options of `rank`.
    """

    def __init__(
        self,
        keep: str = "best",
        k: int = 5,
        threshold: float = 0.0,
        names: str | Iterable[str] = (),
        **options: Any,
    ) -> None:
        names = (names,) if isinstance(names, str) else tuple(names)
        self.rule = SelectionRule(mode=keep, k=k, threshold=threshold, names=names)
        self.options, self.data_options = _split_keywords(options)

    def __call__(self, data: Table) -> Table:
        """Return `data` with only the selected features, best first."""
        if not data.domain.attributes:
            return data
        data = load_training_data(data, self.data_options, ignore_progress).table
        selected = SelectedFeatures.from_table(data, self.rule, self.options, self.data_options)
        return selected.build_reduced_table()

    def _get_keywords(self) -> dict[str, Any]:
        rule_keywords = {
            "keep": self.rule.mode,
            "k": self.rule.k,
            "threshold": self.rule.threshold,
            "names": self.rule.names,
        }
        return rule_keywords | _join_keywords(self.options, self.data_options)

    def __getstate__(self) -> dict[str, Any]:
        return {"keywords": self._get_keywords()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        KeepFeatures.__init__(self, **_read_stored_keywords(state))

    def __repr__(self) -> str:
        arguments = ", ".join(f"{key}={value!r}" for key, value in self._get_keywords().items())
        return f"KeepFeatures({arguments})"


@dataclass(frozen=True, eq=False)
class _ScorerResult:
    """A table that was scored for another widget, which may then select the best features."""

    table: Table
    scores: np.ndarray
    is_excluded: np.ndarray
    options: ScoringOptions
    data_options: DataOptions

    def match_selection(self, names: frozenset[str]) -> FeatureSelection | None:
        """Return a top-k selection if `names` are the best-scoring features, but not all."""
        attributes = self.table.domain.attributes
        is_selected = np.array([variable.name in names for variable in attributes], bool)
        if not 0 < is_selected.sum() == len(names) < len(self.scores):
            return None
        best_unselected_score = self.scores[~is_selected & ~self.is_excluded].max(initial=0)
        if self.scores[is_selected].min() < best_unselected_score:
            return None
        rule = SelectionRule(mode="best", k=len(names))
        return FeatureSelection(
            source_table=self.table,
            feature_names=names,
            is_supervised=True,
            refit_step=partial(_refit_selection, rule, self.options, self.data_options, False),
        )


class InfoGainScorer(Scorer):
    """Orange scorer that provides the scores of `rank` to the Rank widget and `SelectBestFeatures`.

    Orange has no notion of an excluded feature, so an excluded identifier scores 0.

    Parameters
    ----------
    **options
        The options of `rank`.
    """

    feature_type = Variable
    class_type = Variable
    supports_sparse_data = True
    preprocessors: list[Preprocess] = []
    learner_adequacy_err_msg = "it needs a target."

    def __init__(self, **options: Any) -> None:
        self.options, self.data_options = _split_keywords(options)
        measure = self.options.measure
        name = "Gain or share of variance" if measure == AUTO_MEASURE else MEASURE_NAMES[measure]
        self.name = f"{name} (Weka)" if measure in MEASURES else name

    def __call__(self, data: Table, feature: Variable | str | int | None = None) -> Any:
        """Score the features of `data`.

        Parameters
        ----------
        data : Table
            A table with exactly one target.
        feature : Variable, str or int, optional
            The only feature whose score is returned.

        Returns
        -------
        ndarray of shape (n_features,), or float
            The scores in the order of `data.domain.attributes`, or the score of `feature`.
        """
        if feature is None:
            return self.score_data(data)[0]
        column = data.domain.index(feature)
        if column not in range(len(data.domain.attributes)):
            name = quote_name(data.domain[feature].name)
            raise DataError(f"{name} is not a feature. Make it one with Select Columns.")
        return self.score_data(data)[0, column]

    def score_data(self, data: Table, feature: None = None) -> np.ndarray:
        """Return the scores with shape (1, n_features), as Orange's Rank widget expects."""
        table = load_training_data(data, self.data_options, ignore_progress).table
        ranking = Ranking.from_prepared(prepare_data(table, self.data_options), self.options)
        # A repair may rename a feature, or add one that `data` lacks.
        input_names = [
            variable.name
            if variable.name in data.domain
            else get_unrepaired_variable(variable).name
            for variable in ranking.prepared.attributes
        ]
        index_by_name = {item.name: index for index, item in enumerate(data.domain.attributes)}
        columns = np.array([index_by_name.get(name, -1) for name in input_names])
        is_excluded = ranking.feature_scores.is_excluded | (columns < 0)
        create_selector = partial(
            _ScorerResult,
            scores=ranking.scores,
            is_excluded=is_excluded,
            options=self.options,
            data_options=self.data_options,
        )
        record_scoring(data, ranking.prepared.data, create_selector)
        scores = np.zeros((1, len(index_by_name)))
        scores[0, columns[~is_excluded]] = ranking.scores[~is_excluded]
        return scores

    def __getstate__(self) -> dict[str, Any]:
        return {"keywords": _join_keywords(self.options, self.data_options), "name": self.name}

    def __setstate__(self, state: dict[str, Any]) -> None:
        InfoGainScorer.__init__(self, **_read_stored_keywords(state))
        self.name = state["name"]

    def __repr__(self) -> str:
        return f"InfoGainScorer(**{_join_keywords(self.options, self.data_options)})"
