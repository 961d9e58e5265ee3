"""Target leakage in a prepared table, and the notice that excludes the leaking columns."""

import numpy as np

from ..core.data.units import weight_by_evidence
from ..core.ranking.scoring import FeatureScores, ScoringOptions, score_features
from ..core.ranking.target_leakage import detect_target_leakage
from ..core.runtime.parallel import ProgressCallback, ignore_progress
from ..data.notices import Notice, Severity
from ..data.options import DataOptions
from ..data.preparation import PreparedData, prepare_data
from ..formatting.values import format_list, quote_name


def find_leaking_columns(
    prepared: PreparedData, progress: ProgressCallback = ignore_progress
) -> np.ndarray:
    """Find the features that are suspected of target leakage, counting independent units.

    Parameters
    ----------
    prepared : PreparedData
    progress : ProgressCallback

    Returns
    -------
    ndarray of int
        The feature indices, in ascending order.
    """
    return np.flatnonzero(detect_target_leakage(score_evidence(prepared, progress)))


def score_evidence(
    prepared: PreparedData, progress: ProgressCallback, scores: FeatureScores | None = None
) -> FeatureScores:
    """Score the independent units of `prepared` with default options, reusing `scores` if equal."""

    def compute_scores() -> FeatureScores:
        dataset = prepared.dataset
        if dataset.target_values is not None:  # Feature scoring requires a discretized target.
            dataset = prepare_data(prepared.data, prepared.options, requires_features=False).dataset
        dataset = weight_by_evidence(dataset, prepared.structure.get_units(progress))
        if scores is not None and scores.dataset is dataset and scores.options == ScoringOptions():
            return scores
        return score_features(dataset, ScoringOptions(), progress)

    return prepared.structure.get_cached("evidence scores", compute_scores)


def build_leakage_notices(names: list[str], options: DataOptions) -> list[Notice]:
    """Return a warning whose action adds `names` to `options.excluded_columns`, if any."""
    if not names:
        return []
    subject = format_list([quote_name(name) for name in names], 3)
    verb, pronoun = ("gives", "it") if len(names) == 1 else ("give", "them")
    text = (
        f"{subject} {verb} the answer away for many rows. If that is not known beforehand, the "
        "figures will not hold on new rows."
    )
    notice = Notice(
        severity=Severity.LEAKAGE,
        text=text,
        action_label=f"Leave {pronoun} out",
        option_updates={"excluded_columns": [*options.excluded_columns, *names]},
    )
    return [notice]
