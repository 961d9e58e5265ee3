"""Caveats on the score of a ranked column: target leakage, duplicates, missing values, codes."""

from typing import NamedTuple

import numpy as np
from Orange.data import Variable

from ..core.ranking.categorical_codes import (
    MAX_CODE_CANDIDATES,
    compute_categorical_gains,
    find_code_candidates,
)
from ..core.ranking.duplicate_columns import find_duplicate_columns
from ..core.ranking.scoring import FeatureScores, score_missingness
from ..core.ranking.target_leakage import detect_target_leakage
from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..core.stats.significance import ALPHA, compute_bonferroni_p, compute_neg_log_p_values
from ..data.identifiers import is_text_identifier
from ..data.import_checks import ImportIssue
from ..data.notices import Notice, Severity, limit_notices
from ..data.provenance import trace_provenance
from ..data.repair_log import get_restatement_names
from ..formatting.values import format_list, format_percent, format_score, quote_name
from .leakage import build_leakage_notices, score_evidence
from .scores import Ranking

#: A gain is inflated if counting units leaves less than this fraction of what is typical.
_MIN_EVIDENCE_GAIN_FRACTION = 0.5
#: The lower limit of that typical fraction, for a table in which all gains are inflated.
_MIN_TYPICAL_FRACTION = 0.25
#: The missingness gain, or inflation, that a note requires, as a fraction of the target's entropy.
_MIN_NOTE_GAIN_FRACTION = 0.005
#: The missingness gain that a notice requires, as a fraction of the best column's gain.
_MIN_NOTICE_GAIN_FRACTION = 0.2
_MOSTLY_MISSING_FRACTION = 0.5
_ALL_MISSING_FRACTION = 1 - 1e-12


class ColumnNote(NamedTuple):
    """A caveat on one column, as a short label and as a full message."""

    summary: str
    message: str  # Names the column.


class ColumnDiagnostics:
    """Diagnostics of all ranked columns. The text of a column's notes is built on demand.

    Attributes
    ----------
    ranking : Ranking
    feature_names : list of str
    duplicate_columns : DuplicateColumns
    missing_fractions : ndarray of shape (n_features,), dtype float64
        The weighted fraction of rows in which each column is missing.
    missingness_gains : ndarray of shape (n_features,), dtype float64
        The information gain, in bits, of whether each column is missing.
    is_missingness_informative : ndarray of shape (n_features,), dtype bool
        Whether that gain is significant and large enough for a note.
    has_target_leakage : ndarray of shape (n_features,), dtype bool
    is_inflated : ndarray of shape (n_features,), dtype bool
        Whether duplicate or grouped rows raise the column's gain far more than the others'.
    categorical_gains : dict of int to float
        For each numeric column that may hold category codes, its gain as a categorical column.
    """

    def __init__(
        self,
        ranking: Ranking,
        import_issues: list[ImportIssue],
        progress: ProgressCallback = ignore_progress,
    ) -> None:
        self.ranking = ranking
        self.feature_names = ranking.names
        self._import_issue_by_name = {issue.variable.name: issue for issue in import_issues}
        scores = ranking.feature_scores
        in_memory_scores = ranking.in_memory_scores
        # If a date duplicates a count of days, the count is the original: it is easier to read.
        is_date = np.array([variable.is_time for variable in ranking.prepared.attributes])
        self.duplicate_columns = find_duplicate_columns(in_memory_scores, is_date, progress)

        tables = scores.tables
        missing_weights = tables.counts[tables.missing_row_indices].sum(axis=1)
        self.missing_fractions = missing_weights / scores.class_totals.sum()
        missingness = score_missingness(tables)
        self.missingness_gains = missingness.info_gain
        neg_log_p_values = compute_neg_log_p_values(
            missingness.chi_squared, missingness.null_mean, missingness.null_variance
        )
        n_tests = int(np.count_nonzero(self.missing_fractions)) or 1
        p_values = compute_bonferroni_p(neg_log_p_values, n_tests)
        min_gain = _MIN_NOTE_GAIN_FRACTION * ranking.target_entropy
        self.is_missingness_informative = (p_values <= ALPHA) & (self.missingness_gains >= min_gain)

        evidence_scores = score_evidence(
            ranking.prepared, scale_progress(progress, 1, 1), in_memory_scores
        )
        self.has_target_leakage = detect_target_leakage(evidence_scores)
        self._evidence_gains = evidence_scores.gains
        self.is_inflated = _find_inflated_columns(ranking, evidence_scores)
        self.categorical_gains = compute_categorical_gains(
            in_memory_scores, self.duplicate_columns.n_values
        )

    def build_notices(self) -> list[Notice]:
        """Return the notices on leakage, informative missing values and category codes."""
        leaking_columns = np.flatnonzero(self.has_target_leakage)
        leaking_names = [self.feature_names[column] for column in leaking_columns]
        notices = build_leakage_notices(leaking_names, self.ranking.prepared.options)
        if reason := trace_provenance(self.ranking.prepared.data).leakage_reason:
            text = f"The chance test flatters here. {reason}"
            notices.append(Notice(severity=Severity.WARNING, text=text))
        return [
            *notices,
            *self._build_missingness_notices(),
            *self._build_code_notices(),
            *self._build_search_limit_notices(),
        ]

    def _build_search_limit_notices(self) -> list[Notice]:
        """Return a notice on each search that did not cover all of its candidate columns."""
        texts = []
        if (limit := self.duplicate_columns.candidate_limit) is not None:
            texts.append(
                f"Only the best {limit:,} features were checked for nearly repeating one another."
            )
        n_values = self.duplicate_columns.n_values
        n_candidates = len(find_code_candidates(self.ranking.in_memory_scores, n_values))
        if n_candidates > MAX_CODE_CANDIDATES:
            texts.append(
                f"Of {n_candidates:,} numeric columns with few values, only the first "
                f"{MAX_CODE_CANDIDATES} were checked for being codes."
            )
        return [Notice(severity=Severity.HINT, text=text) for text in texts]

    def _build_missingness_notices(self) -> list[Notice]:
        scores = self.ranking.feature_scores
        best_gain = scores.gains[~scores.is_excluded].max(initial=0)
        min_gains = np.maximum(_MIN_NOTICE_GAIN_FRACTION * best_gain, scores.gains)
        is_large = self.missingness_gains >= min_gains
        is_reported = self.is_missingness_informative & ~self.has_target_leakage & is_large
        if not is_reported.any() or scores.options.missing != "spread":
            return []
        names = [quote_name(self.feature_names[column]) for column in np.flatnonzero(is_reported)]
        text = f"Being blank is informative in {format_list(names, 3)}, which the scores leave out."
        notice = Notice(
            severity=Severity.ASSUMPTION,
            text=text,
            action_label="Count blanks",
            option_updates={"missing": "separate"},
        )
        return [notice]

    def _build_code_notices(self) -> list[Notice]:
        """Return the notices that add a column to `as_categories`, or remove one from it."""
        as_categories = self.ranking.prepared.options.as_categories
        notices = [
            Notice(
                severity=Severity.HINT,
                text=self._describe_categorical_gain(column),
                action_label="They are codes",
                option_updates={"as_categories": [*as_categories, self.feature_names[column]]},
            )
            for column in self.categorical_gains
        ]
        notices = limit_notices(notices, "like codes")
        for name in as_categories:
            if name in self.feature_names:
                other_names = [other for other in as_categories if other != name]
                notice = Notice(
                    severity=Severity.HINT,
                    text=f"The numbers in {quote_name(name)} count as categories.",
                    action_label="They are numbers",
                    option_updates={"as_categories": other_names},
                )
                notices.append(notice)
        return notices

    def _describe_categorical_gain(self, column: int) -> str:
        return (
            f"{quote_name(self.feature_names[column])} holds a few whole numbers. If they are "
            f"codes for categories, it gains {format_score(self.categorical_gains[column])} bits."
        )

    def build_column_notes(self, column: int) -> list[ColumnNote]:
        """Return the notes on the feature at index `column`, the most severe first."""
        name = quote_name(self.feature_names[column])
        target_name = quote_name(self.ranking.prepared.target.name)
        scores = self.ranking.feature_scores
        notes = []
        if scores.dataset.is_identifier[column]:
            notes.append(build_identifier_note(self.ranking, column))
        if self.has_target_leakage[column]:
            message = (
                f"{name} tells {target_name} almost without error for many rows. If it is filled "
                f"in only once {target_name} is known, it cannot help to predict: leave it out."
            )
            notes.append(ColumnNote(summary="gives the answer away", message=message))
        if self.is_inflated[column]:
            message = (
                f"Repeated rows raise the score of {name}. Counting only the independent evidence, "
                f"it gains {format_score(self._evidence_gains[column])} bits."
            )
            notes.append(ColumnNote(summary="raised by repeated rows", message=message))
        if (original_column := self.duplicate_columns.original_indices[column]) >= 0:
            verb = "repeats" if self.duplicate_columns.is_exact[column] else "nearly repeats"
            original_name = self.feature_names[original_column]
            message = (
                f"{name} {verb} {quote_name(original_name)}: the two sort the rows alike, so one "
                "is enough."
            )
            notes.append(ColumnNote(summary=f"{verb} {original_name}", message=message))
        notes += self._build_missing_value_notes(column, name, target_name)

        has_values = self.missing_fractions[column] < _ALL_MISSING_FRACTION
        issue = self._import_issue_by_name.get(self.feature_names[column])
        if issue and has_values:
            notes.append(ColumnNote(summary=issue.summary, message=issue.message))
        has_candidates = scores.options.numeric == "mdl" and scores.bins.n_candidates[column] > 0
        if self.duplicate_columns.n_values[column] < 2 and has_values:
            message = f"{name} has the same value wherever it is filled in."
            notes.append(ColumnNote(summary="constant", message=message))
        elif column in self.categorical_gains:
            message = self._describe_categorical_gain(column)
            notes.append(ColumnNote(summary="may be codes", message=message))
        elif has_candidates and scores.bins.n_bins[column] == 1 and scores.values[column] == 0:
            message = (
                f"{name} scores 0 because no cut gains enough to pay for itself (the MDL test). "
                "That does not prove it unrelated. To see its best cut, set Numbers to "
                "“Best single split”."
            )
            notes.append(ColumnNote(summary="no clear cut", message=message))
        return notes

    def _build_missing_value_notes(
        self, column: int, name: str, target_name: str
    ) -> list[ColumnNote]:
        notes = []
        missing_fraction = self.missing_fractions[column]
        if self.is_missingness_informative[column]:
            gain_text = f"{format_score(self.missingness_gains[column])} bits"
            is_scored = self.ranking.feature_scores.options.missing == "separate"
            message = (
                f"Being blank is informative: in {name} it tells {gain_text} about {target_name}. "
                f"The score {'includes' if is_scored else 'leaves out'} this."
            )
            notes.append(ColumnNote(summary=f"blanks tell {gain_text}", message=message))
        if missing_fraction >= _ALL_MISSING_FRACTION:
            message = (
                f"{name} is blank in every row. Remove it with Select Columns, or in the file."
            )
            notes.append(ColumnNote(summary="all blank", message=message))
        elif missing_fraction > _MOSTLY_MISSING_FRACTION:
            percent_text = format_percent(missing_fraction)
            message = f"{name} is blank in {percent_text} of the rows, so its score rests on few."
            notes.append(ColumnNote(summary=f"mostly blank ({percent_text})", message=message))
        return notes


def _find_inflated_columns(ranking: Ranking, evidence_scores: FeatureScores) -> np.ndarray:
    """Return a mask of the columns whose gain drops far more than is typical in `evidence_scores`.

    A drop that all columns share does not change their order, and has a notice of its own.
    """
    scores = ranking.in_memory_scores
    # With other bins or another treatment of missing values, the gains are not comparable.
    has_same_options = scores.options.numeric == "mdl" and scores.options.missing == "spread"
    if not has_same_options or ranking.prepared.structure.get_units() is None:
        return np.zeros(len(scores.gains), bool)
    total_gain = scores.gains[~scores.is_excluded].sum()
    typical_fraction = evidence_scores.gains[~scores.is_excluded].sum() / (total_gain or 1)
    typical_gains = np.clip(typical_fraction, _MIN_TYPICAL_FRACTION, 1) * scores.gains
    return (
        (evidence_scores.gains < _MIN_EVIDENCE_GAIN_FRACTION * typical_gains)
        & (scores.gains - evidence_scores.gains >= _MIN_NOTE_GAIN_FRACTION * ranking.target_entropy)
        & ~scores.is_excluded
    )


def build_identifier_note(ranking: Ranking, column: int) -> ColumnNote:
    """Return the note that the feature at index `column` is an identifier."""
    is_excluded = ranking.feature_scores.is_excluded[column]
    exclusion_text = "It is ranked last and not chosen." if is_excluded else ""
    message = (
        f"{quote_name(ranking.names[column])} has a different value in nearly every row, and seems "
        f"to name the rows: it can fit these, but says nothing about new ones. {exclusion_text}"
    )
    return ColumnNote(summary="identifier", message=message.strip())


def describe_unscored_columns(
    ranking: Ranking, import_issues: list[ImportIssue]
) -> list[tuple[Variable, ColumnNote]]:
    """Return each meta variable with a note on why it has no score and how to get one."""
    issue_by_name = {issue.variable.name: issue for issue in import_issues}
    restatement_names = get_restatement_names(ranking.prepared.data)
    columns = []
    for variable in ranking.prepared.data.domain.metas:
        name = quote_name(variable.name)
        if variable.name in restatement_names:
            summary = "restates the target"
            message = f"{name} seems to be recorded with the target, so it is not known beforehand."
        elif variable.name in ranking.prepared.options.excluded_columns:
            summary = "left out"
            message = f"{name} is left out at your request. The notice above can put it back."
        elif variable.is_primitive():
            summary = "meta"
            message = f"{name} is a meta. To score it, make it a feature in Select Columns."
        elif variable.name in issue_by_name:
            issue = issue_by_name[variable.name]
            summary = issue.summary
            message = issue.message
        elif is_text_identifier(ranking.prepared.data, variable):
            summary = "identifier"
            message = f"{name} names the rows instead of describing them."
        else:
            summary = "text"
            message = (
                f"{name} is text. If its values are categories, set its type to categorical and "
                "its role to feature in File or Data Source."
            )
        columns.append((variable, ColumnNote(summary=f"not scored: {summary}", message=message)))
    return columns
