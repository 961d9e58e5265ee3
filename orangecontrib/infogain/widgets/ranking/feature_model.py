"""The table model of the ranker's feature list."""

from dataclasses import replace
from typing import Any, override

import numpy as np
from AnyQt.QtCore import QModelIndex, Qt, pyqtSignal
from AnyQt.QtWidgets import QApplication

from ...core.ranking.group_extremes import GroupExtremes
from ...core.ranking.subset_selection import FeatureSubset
from ...core.stats.significance import ALPHA
from ...formatting.values import format_p_value, format_percent, format_score, quote_name
from ...ranking.column_diagnostics import ColumnNote, build_identifier_note
from ..common.table_model import ColumnSpec, LazyTableModel, create_numeric_column
from ..common.theme import Theme
from .tasks import RankerResult

_NAME_COLUMN = 1
_SCORE_TITLES = {
    "info_gain": "Gain (bits)",
    "gain_ratio": "Gain ratio",
    "symmetrical_uncertainty": "Sym. uncertainty",
    "chi_squared": "Chi-squared",
    "gini": "Gini gain",
    "error": "Error reduction",
    "variance": "Share of variance",
}


class FeatureTableModel(LazyTableModel):
    """Table model with one item per feature: the scored ones in column order, then the unscored.

    Attributes
    ----------
    result : RankerResult
        The displayed result, set by `load_result`.
    feature_names : list of str
        The name of each item.
    n_scored : int
        The number of scored features.
    is_selected : ndarray of shape (n_scored,), dtype bool
        The check state of each scored feature.
    subset : FeatureSubset or None
        The subset that the selection comes from, if any.
    """

    check_state_changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.result: RankerResult
        self.feature_names: list[str] = []
        self.n_scored = 0
        self.is_selected = np.zeros(0, bool)
        self.subset: FeatureSubset | None = None

    def load_result(self, result: RankerResult, show_cv_columns: bool) -> list[ColumnSpec]:
        """Store `result`, uncheck all features and return the columns to display."""
        ranking = result.ranking
        self.result = result
        self.n_scored = len(ranking.scores)
        unscored_names = [variable.name for variable, _ in result.unscored_features]
        self.feature_names = ranking.names + unscored_names
        self.is_selected = np.zeros(self.n_scored, bool)
        self.subset = None
        included_scores = ranking.scores[~ranking.feature_scores.is_excluded]
        self._max_bar_score = included_scores.max(initial=0) or ranking.scores.max() or 1

        rank_column = ColumnSpec(
            title="#",
            get_text=lambda item: str(ranking.ranks[item]),
            width=len(str(self.n_scored)) + 2.5,
            header_tooltip="The rank.",
            is_numeric=True,
        )
        max_name_length = max(map(len, self.feature_names[:1000]))
        name_column = ColumnSpec(
            title="Feature",
            get_text=self.feature_names.__getitem__,
            width=min(max(max_name_length * 0.9 + 5, 12), 30),
            is_wrapped=True,
            header_tooltip="Ticked features are sent on. Change a tick to choose by hand.",
            get_sort_keys=lambda: np.array([name[:200].casefold() for name in self.feature_names]),
        )
        notes_column = ColumnSpec(
            title="Notes",
            get_text=lambda item: "; ".join(note.summary for note in self.get_notes(item)),
            width=30 if show_cv_columns else 0,
            get_tooltip=lambda item: "\n\n".join(note.message for note in self.get_notes(item)),
        )
        return [
            self._restrict_to_scored(rank_column),
            name_column,
            *map(self._restrict_to_scored, self._build_score_columns(show_cv_columns)),
            notes_column,
        ]

    def _build_score_columns(self, show_cv_columns: bool) -> list[ColumnSpec]:
        """Build the columns between the name and the notes."""
        result = self.result
        ranking = result.ranking
        score_column = create_numeric_column(
            title=_SCORE_TITLES[ranking.feature_scores.options.measure],
            values=ranking.scores,
            format_value=format_score,
            width=15 if ranking.feature_scores.variance_shares is None else 18,
            tooltip="The stroke on a bar is the feature's mean score with the target shuffled.",
        )
        score_column = replace(score_column, get_bar=self._get_score_bar)
        fraction_column = create_numeric_column(
            title="Of target",
            values=ranking.entropy_fractions,
            format_value=format_percent,
            width=9,
            tooltip="The information gain as a share of the target's entropy.",
        )

        def get_significance_sort_keys() -> np.ndarray:
            return result.significance.p_values if result.significance else ranking.ranks

        significance_column = ColumnSpec(
            title="Chance?",
            get_text=self._format_significance,
            width=15,
            header_tooltip=(
                "Whether the score beats shuffled data, allowing for the number of features tried."
            ),
            get_sort_keys=get_significance_sort_keys,
            get_tooltip=self._describe_significance,
        )
        columns = [score_column, fraction_column, significance_column]
        group_extremes = result.group_summary.group_extremes
        if group_extremes is not None:
            columns = [score_column, self._build_leading_group_column(group_extremes)]
        if show_cv_columns:
            columns = [score_column, columns[-1], *self._build_cv_columns()]
        return columns

    def _build_leading_group_column(self, extremes: GroupExtremes) -> ColumnSpec:
        group_summary = self.result.group_summary
        statistic = "mean" if group_summary.is_regression else "rate"

        def get_text(item: int) -> str:
            if self.result.is_insignificant(item):
                return self._format_significance(item)
            return group_summary.format_leading_group(item)

        def get_tooltip(item: int) -> str:
            group_range = group_summary.format_group_range(item) if item < self.n_scored else ""
            prefix = f"The {statistic} is {group_range}. " if group_range else ""
            return prefix + self._describe_significance(item)

        extreme, sign = ("lowest", 1) if group_summary.is_ascending else ("highest", -1)
        indices = group_summary.get_leading_indices(extremes)
        sort_keys = np.where(indices >= 0, sign * extremes.group_means[indices], np.inf)
        return ColumnSpec(
            title=f"{extreme.capitalize()} {statistic}",
            get_text=get_text,
            width=26,
            is_wrapped=True,
            header_tooltip=(
                f"The group with the {extreme} {statistic}. "
                "Groups that are too small to matter are passed over."
            ),
            get_sort_keys=lambda: sort_keys,
            get_tooltip=get_tooltip,
        )

    def _restrict_to_scored(self, column: ColumnSpec) -> ColumnSpec:
        """Return a copy of `column` in which unscored features have no text and sort last."""
        get_sort_keys = column.get_sort_keys
        padding = np.full(len(self.feature_names) - self.n_scored, np.inf)
        return replace(
            column,
            get_text=lambda item: column.get_text(item) if item < self.n_scored else "",
            get_sort_keys=(lambda: np.append(get_sort_keys(), padding)) if get_sort_keys else None,
        )

    def filter_items(self, text: str) -> np.ndarray:
        """Return the items whose names contain `text`, ignoring case, in rank order."""
        query = text.strip().casefold()
        unscored_items = np.arange(self.n_scored, len(self.feature_names))
        items = np.append(self.result.ranking.order, unscored_items)
        is_match = np.array([query in name.casefold() for name in self.feature_names])
        return items[is_match[items]]

    def _build_cv_columns(self) -> list[ColumnSpec]:
        """Build the cross-validation columns, which show "…" until `cv_result` is available."""
        result = self.result
        ranks = result.ranking.ranks

        def format_cv_score(item: int) -> str:
            cv_result = result.cv_result
            if cv_result is None:
                return "…"
            mean = format_score(cv_result.merit_mean[item])
            return f"{mean} ± {format_score(cv_result.merit_sd[item])}"

        def format_cv_rank(item: int) -> str:
            cv_result = result.cv_result
            if cv_result is None:
                return "…"
            return f"{cv_result.rank_mean[item]:.1f} ± {cv_result.rank_sd[item]:.1f}"

        def get_score_sort_keys() -> np.ndarray:
            return -result.cv_result.merit_mean if result.cv_result else ranks

        def get_rank_sort_keys() -> np.ndarray:
            return result.cv_result.rank_mean if result.cv_result else ranks

        tooltip = "The mean and standard deviation over ten folds, with the cuts redone in each."
        return [
            ColumnSpec(
                title="Score in folds",
                get_text=format_cv_score,
                width=16,
                header_tooltip=tooltip,
                is_numeric=True,
                get_sort_keys=get_score_sort_keys,
            ),
            ColumnSpec(
                title="Rank in folds",
                get_text=format_cv_rank,
                width=12.5,
                header_tooltip=tooltip,
                is_numeric=True,
                get_sort_keys=get_rank_sort_keys,
            ),
        ]

    def _get_score_bar(self, item: int) -> tuple[float, float | None] | None:
        """Return the score and the mean permutation score as fractions of the full bar."""
        if item >= self.n_scored:
            return None
        significance = self.result.significance
        marker_fraction = None
        if significance:
            marker_fraction = float(significance.shuffled_scores[item] / self._max_bar_score)
        bar_fraction = min(float(self.result.ranking.scores[item] / self._max_bar_score), 1.0)
        return bar_fraction, marker_fraction

    def _format_significance(self, item: int) -> str:
        significance = self.result.significance
        if significance is None:
            return "…"
        if significance.significant[item]:
            return "beats chance"
        if self.result.ranking.feature_scores.is_excluded[item]:
            return "set aside"
        return "could be chance" if self.result.ranking.scores[item] > 0 else "no gain"

    def _describe_significance(self, item: int) -> str:
        significance = self.result.significance
        if significance is None or item >= self.n_scored:
            return ""
        p_value = significance.p_values[item]
        if not significance.n_permutations:
            return (
                f"By a chi-squared test of all the rows, p is {format_p_value(p_value)}, "
                f"allowing for the number of features. To beat chance, it must be {ALPHA} or less."
            )
        n_exceedances = round(p_value * (significance.n_permutations + 1)) - 1
        sample_text = ""
        if significance.n_sampled_rows:
            sample_text = f" The shuffles used a sample of {significance.n_sampled_rows:,} rows."
        return (
            f"With the target shuffled, {quote_name(self.feature_names[item])} scores "
            f"{format_score(significance.shuffled_scores[item])} on average. In {n_exceedances} of "
            f"{significance.n_permutations} shuffles, some feature did as well as it really does "
            f"(p = {p_value:.2g}). To beat chance, p must be {ALPHA} or less.{sample_text}"
        )

    def get_notes(self, item: int) -> list[ColumnNote]:
        """Return the notes of `item`, starting with its redundancy if the subset omits it."""
        result = self.result
        if item >= self.n_scored:
            _, note = result.unscored_features[item - self.n_scored]
            return [note]
        if result.column_notes is not None:
            notes = result.column_notes.build_column_notes(item)
        else:
            is_identifier = result.ranking.feature_scores.dataset.is_identifier[item]
            notes = [build_identifier_note(result.ranking, item)] if is_identifier else []
        if self.subset is not None and self.subset.redundant_with[item] >= 0:
            other_name = self.feature_names[self.subset.redundant_with[item]]
            message = (
                f"{quote_name(self.feature_names[item])} is left out: "
                f"it shares more with {quote_name(other_name)} than with the target."
            )
            notes.insert(0, ColumnNote(summary=f"redundant beside {other_name}", message=message))
        return notes

    def set_selected_columns(self, columns: np.ndarray, subset: FeatureSubset | None) -> None:
        """Check only the features at the indices `columns`, which may come from `subset`."""
        self.is_selected[:] = False
        self.is_selected[columns] = True
        self.subset = subset
        self.emit_data_changed()

    @override
    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        item = self.get_item_index(index.row())
        is_scored = item < self.n_scored
        if role == Qt.CheckStateRole and index.column() == _NAME_COLUMN and is_scored:
            return Qt.Checked if self.is_selected[item] else Qt.Unchecked
        if role == Qt.ForegroundRole and not (is_scored and self.is_selected[item]):
            return Theme(QApplication.palette()).muted_foreground
        return super().data(index, role)

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags | Qt.ItemIsUserCheckable if index.column() == _NAME_COLUMN else flags

    def setData(self, index: QModelIndex, value: Any, role: int = Qt.EditRole) -> bool:
        item = self.get_item_index(index.row())
        if role != Qt.CheckStateRole or item >= self.n_scored:
            return False
        self.is_selected[item] = Qt.CheckState(value) == Qt.Checked
        self.check_state_changed.emit()
        return True
