"""Background tasks of the ranker. The scores are computed first, and the other results later."""

from dataclasses import dataclass, field, replace

import numpy as np
from Orange.data import Variable

from ...core.ranking.permutation import SignificanceResult
from ...core.ranking.scoring import RankingCvResult, ScoringOptions
from ...core.ranking.subset_selection import SUBSET_METHODS, FeatureSubset, select_feature_subset
from ...data.date_features import append_date_features
from ...data.date_variables import is_date_feature
from ...data.diagnostics import DataDiagnostics, build_integer_target_notices
from ...data.notices import Notice
from ...data.options import DataOptions, move_features_to_metas
from ...data.preparation import prepare_data
from ...data.provenance import FeatureSelection
from ...data.training_data import TrainingData
from ...explain.document import Explanation, Paragraph
from ...explain.feature import explain_feature
from ...ranking.chance import run_significance_test
from ...ranking.column_diagnostics import ColumnDiagnostics, ColumnNote, describe_unscored_columns
from ...ranking.group_summary import GroupSummary
from ...ranking.scores import Ranking
from ...ranking.selection import SelectionRule
from ..common.input_data import InputData
from ..common.jobs import TaskState


@dataclass(eq=False)
class RankerResult:
    """The results computed so far for one ranking. Later tasks only add to them.

    Attributes
    ----------
    training_data : TrainingData
        The table or sample from which the ranking was computed.
    ranking : Ranking
        The displayed ranking.
    output_ranking : Ranking
        `ranking` itself or, for a source, a copy whose table is the source's uniform sample.
    diagnostics : DataDiagnostics
        The diagnostics of the input data.
    unscored_features : list of (Variable, ColumnNote)
        The variables that have no score, each with the reason.
    group_summary : GroupSummary
        The rate or mean of the target in each feature's groups.
    is_preliminary : bool
        Whether the scores come from a sample and the exact counts are pending.
    column_notes : ColumnDiagnostics or None
        The per-column diagnostics; None until computed.
    notices : list of Notice
        The notices derived from `column_notes`.
    significance : SignificanceResult or None
        The significance test; None until computed.
    cv_result : RankingCvResult or None
        The cross-validated ranking; None until computed.
    selection : FeatureSelection or None
        The selection that was last sent.
    subsets : dict of (str, int) to FeatureSubset
        The cache of feature subsets, keyed by method and size.
    """

    training_data: TrainingData
    ranking: Ranking
    output_ranking: Ranking
    diagnostics: DataDiagnostics
    unscored_features: list[tuple[Variable, ColumnNote]]
    group_summary: GroupSummary
    is_preliminary: bool
    column_notes: ColumnDiagnostics | None = None
    notices: list[Notice] = field(default_factory=list)
    significance: SignificanceResult | None = None
    cv_result: RankingCvResult | None = None
    selection: FeatureSelection | None = None
    subsets: dict[tuple[str, int], FeatureSubset] = field(default_factory=dict)

    def build_notices(self) -> list[Notice]:
        """Return the notices about the columns, the data and the target."""
        target_notices = build_integer_target_notices(self.ranking.prepared)
        return [*self.notices, *self.diagnostics.build_notices(), *target_notices]

    def get_subset(self, rule: SelectionRule) -> FeatureSubset | None:
        """Return the cached subset for `rule`, or None."""
        return self.subsets.get(_get_subset_key(rule))

    def is_insignificant(self, column: int) -> bool:
        """Return whether the significance test has run and `column` is not significant."""
        return self.significance is not None and not self.significance.significant[column]

    def has_pending_results(self, cross_validate: bool) -> bool:
        """Return whether `compute_secondary_results` has anything left to compute."""
        return (
            self.column_notes is None
            or self.significance is None
            or (cross_validate and self.cv_result is None)
        )

    def get_selected_columns(self, rule: SelectionRule) -> np.ndarray | None:
        """Return the column indices that `rule` selects.

        Returns None if `rule` requires a subset or a significance test that is not computed yet.
        """
        if rule.mode in SUBSET_METHODS and self.get_subset(rule) is None:
            return None
        if rule.mode == "chance" and self.significance is None:
            return None
        return rule.select_columns(self.ranking, self.significance, self.get_subset(rule))


def _get_subset_key(rule: SelectionRule) -> tuple[str, int]:
    subset_size = 0 if rule.mode == "cfs" else rule.k  # CFS determines the size itself.
    return rule.mode, subset_size


def compute_ranker_result(
    input_data: InputData,
    options: ScoringOptions,
    data_options: DataOptions,
    target_class_name: str | None,
    task_state: TaskState,
) -> RankerResult:
    """Score the features of `input_data`.

    For a source that is too large to load, a preliminary result from its sample is published
    before all rows are counted. `target_class_name` is "" for any class and None for the default.
    """
    training_data = input_data.load_training_data(data_options, task_state)
    task_state.start_stage("Scoring the features")
    prepared = prepare_data(training_data.table, training_data.options)
    ranking = Ranking.from_prepared(prepared, options, task_state)
    diagnostics = DataDiagnostics.from_prepared(prepared, training_data)

    def build_result(
        ranking: Ranking, output_ranking: Ranking, is_preliminary: bool
    ) -> RankerResult:
        # Evaluate the cached properties here instead of on the GUI thread.
        _ = ranking.ranks
        _ = ranking.entropy_fractions
        return RankerResult(
            training_data=training_data,
            ranking=ranking,
            output_ranking=output_ranking,
            diagnostics=diagnostics,
            unscored_features=describe_unscored_columns(ranking, diagnostics.import_issues),
            group_summary=GroupSummary(ranking, prepared.resolve_target_class(target_class_name)),
            is_preliminary=is_preliminary,
        )

    if not training_data.is_sample:
        return build_result(ranking, ranking, is_preliminary=False)
    task_state.publish_partial_result(build_result(ranking, ranking, is_preliminary=True))
    task_state.start_stage("Counting all the rows")
    ranking = ranking.with_exact_counts(training_data, task_state)
    date_features = [*filter(is_date_feature, training_data.table.domain.attributes)]
    uniform_table = append_date_features(input_data.load_output_table(task_state), date_features)
    meta_names = {meta.name for meta in training_data.table.domain.metas}
    uniform_table = move_features_to_metas(uniform_table, meta_names)
    uniform_sample = prepare_data(uniform_table, training_data.options)
    return build_result(ranking, replace(ranking, prepared=uniform_sample), is_preliminary=False)


def compute_selection_inputs(
    result: RankerResult, rule: SelectionRule, task_state: TaskState
) -> None:
    """Compute the significance test or the subset that `rule` requires and store it in `result`."""
    if rule.mode == "chance":
        _compute_significance(result, task_state)
    else:
        task_state.start_stage("Choosing features that do not repeat each other")
        feature_scores = result.ranking.in_memory_scores
        subset = select_feature_subset(feature_scores, rule.mode, rule.k, task_state)
        result.subsets[_get_subset_key(rule)] = subset


def compute_secondary_results(
    result: RankerResult, cross_validate: bool, task_state: TaskState
) -> RankerResult:
    """Add the column diagnostics, significance test and optional cross-validation to `result`.

    `result` is modified in place, published after each of the first two stages, and returned.
    """
    if result.column_notes is None:
        task_state.start_stage("Looking for repeats and leaks")
        structure = result.ranking.prepared.structure
        result.diagnostics = result.diagnostics.with_structure(structure, task_state)
        import_issues = result.diagnostics.import_issues
        column_notes = ColumnDiagnostics(result.ranking, import_issues, task_state)
        result.notices = column_notes.build_notices()
        result.column_notes = column_notes
        task_state.publish_partial_result(result)
    if result.significance is None:
        _compute_significance(result, task_state)
        task_state.publish_partial_result(result)
    if cross_validate and result.cv_result is None:
        task_state.start_stage("Cross-validating")
        result.cv_result = result.ranking.cross_validate(progress=task_state)
    return result


def _compute_significance(result: RankerResult, task_state: TaskState) -> None:
    task_state.start_stage("Testing against chance")
    result.significance = run_significance_test(result.ranking, progress=task_state)


def build_explanation(result: RankerResult, item: int, _task_state: TaskState) -> Explanation:
    """Explain the score of `item` or, for an unscored feature, why it has none."""
    n_scored = len(result.ranking.scores)
    if item >= n_scored:
        variable, note = result.unscored_features[item - n_scored]
        return Explanation(title=f"{variable.name} is not scored", blocks=[Paragraph(note.message)])
    messages = []
    if result.column_notes:
        messages = [note.message for note in result.column_notes.build_column_notes(item)]
    if result.is_insignificant(item) and result.group_summary.group_extremes is not None:
        messages.insert(0, "These differences could be chance.")
    return explain_feature(result.ranking, item, result.group_summary, messages)
