"""Conversion of a ranking to an Orange table."""

import numpy as np
from Orange.data import Table

from ..core.ranking.permutation import SignificanceResult
from ..core.ranking.scoring import RankingCvResult
from ..data.outputs import build_table_from_columns
from ..formatting.values import MEASURE_NAMES
from .scores import Ranking


def build_scores_table(
    ranking: Ranking, significance: SignificanceResult | None, cv_result: RankingCvResult | None
) -> Table:
    """Build a table with one row per feature, best first, and columns for each available result."""
    columns = {MEASURE_NAMES[ranking.feature_scores.options.measure]: ranking.scores}
    if ranking.feature_scores.variance_shares is None:
        columns["Share of target"] = ranking.entropy_fractions
    columns["Rank"] = ranking.ranks
    if significance is not None:
        columns["Beats chance"] = significance.significant
        columns["p-value"] = significance.p_values
        columns["Shuffled score"] = significance.shuffled_scores
    if cv_result is not None:
        columns["Mean score"] = cv_result.merit_mean
        columns["Score spread"] = cv_result.merit_sd
        columns["Mean rank"] = cv_result.rank_mean
        columns["Rank spread"] = cv_result.rank_sd
    sorted_columns = {title: column[ranking.order] for title, column in columns.items()}
    sorted_names = np.array(ranking.names, object)[ranking.order]
    return build_table_from_columns("Scores", sorted_columns, {"Feature": sorted_names})
