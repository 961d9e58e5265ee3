"""The chance test: which scores are higher than a shuffled target would give."""

from dataclasses import replace
from typing import Any

import numpy as np
from Orange.data import Table

from ..core.data.duplicate_rows import has_duplicate_rows
from ..core.ranking.permutation import (
    SignificanceResult,
    run_chi_squared_test,
    run_grouped_permutation_test,
    run_permutation_test,
)
from ..core.ranking.scoring import ScoringOptions, score_features
from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..data.preparation import PreparedData, prepare_data
from ..data.provenance import trace_provenance
from .leakage import score_evidence
from .scores import Ranking, rank


def run_significance_test(
    ranking: Ranking, seed: int = 0, progress: ProgressCallback = ignore_progress
) -> SignificanceResult:
    """Test each score against its distribution under a shuffled target; see `chance_test`.

    The test counts independent units: duplicate rows count once, unless the data options say
    otherwise, and the rows of a group keep their correlation. Features that were selected upstream
    are tested together with all those that they were selected from.
    """
    options = ranking.feature_scores.options
    is_variance = options.measure == "variance"
    if is_variance:  # The information gain about the discretized target is robust to outliers.
        options = replace(options, measure="info_gain")
    result = _test_scores(ranking, options, seed, progress)
    has_score = ranking.scores > 0
    if is_variance:  # A share of variance is adjusted for the number of groups.
        result = result._replace(shuffled_scores=np.zeros(len(has_score)))
    return result._replace(
        p_values=np.where(has_score, result.p_values, 1.0),
        significant=result.significant & has_score,
    )


def _test_scores(
    ranking: Ranking, options: ScoringOptions, seed: int, progress: ProgressCallback
) -> SignificanceResult:
    """Test the features of `ranking`, scored with `options`."""
    prepared = ranking.prepared
    setup_progress = scale_progress(progress, 0, 0)
    if ranking.has_sampled_bins and not _has_dependent_source_rows(prepared, setup_progress):
        return run_chi_squared_test(ranking.feature_scores)
    provenance = trace_provenance(prepared.data)
    if provenance.steps:
        source = prepare_data(provenance.data, prepared.options)
        source_ranking = Ranking.from_prepared(source, options, setup_progress)
        columns = [source.data.domain.index(name) for name in ranking.names]
        return _test_scores(source_ranking, options, seed, progress).take_columns(columns)
    units = prepared.structure.get_units(setup_progress)
    if units is not None and not units.are_duplicates:
        return run_grouped_permutation_test(prepared.dataset, units, options, seed, progress)
    scores = ranking.in_memory_scores
    if options == ScoringOptions():
        scores = score_evidence(prepared, setup_progress, scores)
    elif units is not None or scores.options != options:
        scores = score_features(prepared.get_evidence_dataset(), options, setup_progress)
    return run_permutation_test(scores, seed, progress)


def _has_dependent_source_rows(prepared: PreparedData, progress: ProgressCallback) -> bool:
    """Return whether the sample `prepared` suggests that its source's counts overstate evidence.

    A few duplicates in a sample may represent many.
    """
    structure = prepared.structure
    return (
        structure.group_column is not None
        or (prepared.options.duplicates == "once" and has_duplicate_rows(prepared.dataset, 0))
        or structure.get_groups(progress) is not None
    )


def chance_test(data: Table, *, seed: int = 0, **options: Any) -> SignificanceResult:
    """Test which features score higher than they would with the target shuffled.

    Parameters
    ----------
    data : Table
        A table with exactly one target.
    seed : int, default=0
        The seed of the permutations.
    **options
        The options of `rank`.

    Returns
    -------
    SignificanceResult
        With three arrays of shape (n_features,): `significant` (bool), `p_values` (adjusted for
        the number of features) and `shuffled_scores` (the mean score with a shuffled target).
    """
    return run_significance_test(rank(data, **options), seed)
