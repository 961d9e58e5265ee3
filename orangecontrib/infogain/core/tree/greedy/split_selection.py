"""Selection of the best candidate split at a node, or of the reason that it stays a leaf."""

from typing import NamedTuple

import numpy as np

from ...data.dataset import Dataset
from ...runtime.kernels import jitable_inline
from ...stats.measures import TIE_TOLERANCE, WEKA_EPSILON, flush_to_zero, normalize_gain
from ...stats.significance import ALPHA, compute_bonferroni_p, compute_neg_log_p
from ..methods import SplitScore, StoppingRule, ThresholdRule, TreeMethod
from ..structure import LEAF, NodeStatus
from .j48 import find_high_cardinality_columns
from .splitting import CandidateArrays, SplitConfig

#: A candidate's stage is the first check that it fails, or `_ELIGIBLE` if it passes all of them.
_INVALID, _NO_GAIN, _BELOW_MIN_GAIN, _NOT_SIGNIFICANT, _ELIGIBLE = range(5)
#: The status of a node, indexed by the highest stage among its candidates.
_STATUS_BY_STAGE = (
    int(NodeStatus.NO_VALID_SPLIT),
    int(NodeStatus.NO_GAIN),
    int(NodeStatus.BELOW_MIN_GAIN),
    int(NodeStatus.NOT_SIGNIFICANT),
    int(NodeStatus.SPLIT),
)


class CandidateScores(NamedTuple):
    """The scores of the candidate splits at one node.

    Attributes
    ----------
    score : ndarray of shape (n_columns,)
        The value by which candidates are compared; see `SplitScore`.
    is_eligible : ndarray of shape (n_columns,), dtype bool
        Whether the candidate passes every check.
    p_values : ndarray of shape (n_columns,)
        The p-values, corrected for multiple comparisons. Set only if significance is computed.
    mean_gain : ndarray of shape (1,)
        With the gain ratio, the mean gain that an eligible candidate must reach; otherwise NaN.
    """

    score: np.ndarray
    is_eligible: np.ndarray
    p_values: np.ndarray
    mean_gain: np.ndarray

    @classmethod
    def allocate_arrays(cls, n_columns: int) -> "CandidateScores":
        """Return zeroed arrays, with `mean_gain` set to NaN."""
        score, p_values = np.zeros((2, n_columns))
        return cls(
            score=score,
            is_eligible=np.zeros(n_columns, bool),
            p_values=p_values,
            mean_gain=np.array([np.nan]),
        )


def get_tie_tolerance(method: TreeMethod) -> float:
    """Return the largest score difference that `method` treats as a tie."""
    return TIE_TOLERANCE if method.split_score is SplitScore.GAIN else WEKA_EPSILON


def requires_significance(method: TreeMethod) -> bool:
    """Return whether `method` uses significance as its split score or as a stopping rule."""
    return (
        method.split_score is SplitScore.SIGNIFICANCE
        or StoppingRule.NOT_SIGNIFICANT in method.stopping_rules
    )


class SelectionConfig(NamedTuple):
    """The method's split selection options, in a form that kernels accept."""

    use_gain_ratio: bool
    use_significance: bool
    require_threshold_gain: bool  # a threshold split is valid only with a positive gain
    require_gain: bool
    require_significance: bool
    min_gain: float
    tolerance: float
    is_high_cardinality: np.ndarray  # the columns that are omitted from the mean gain

    @classmethod
    def from_method(
        cls, method: TreeMethod, min_gain: float, dataset: Dataset
    ) -> "SelectionConfig":
        """Derive the options from `method`. A `min_gain` of 0 disables that check."""
        use_gain_ratio = method.split_score is SplitScore.GAIN_RATIO
        if use_gain_ratio:
            is_high_cardinality = find_high_cardinality_columns(dataset)
        else:
            is_high_cardinality = dataset.is_excluded
        return cls(
            use_gain_ratio=use_gain_ratio,
            use_significance=method.split_score is SplitScore.SIGNIFICANCE,
            require_threshold_gain=method.threshold_rule is ThresholdRule.J48,
            require_gain=StoppingRule.NO_GAIN in method.stopping_rules,
            require_significance=StoppingRule.NOT_SIGNIFICANT in method.stopping_rules,
            min_gain=min_gain - TIE_TOLERANCE if min_gain else -np.inf,
            tolerance=get_tie_tolerance(method),
            is_high_cardinality=is_high_cardinality,
        )


@jitable_inline
def _is_allowed(candidates: CandidateArrays, column: int, config: SelectionConfig) -> bool:
    is_exempt = not config.require_threshold_gain or candidates.n_thresholds[column] == 0
    return is_exempt or candidates.gain[column] >= WEKA_EPSILON


@jitable_inline
def select_best_split(
    candidates: CandidateArrays,
    node_weight: float,
    split_config: SplitConfig,
    config: SelectionConfig,
    out: CandidateScores,
) -> tuple[int, int]:
    """Fill `out`, and return the best column (or `LEAF`) and the node's `NodeStatus`.

    Ties go to the lowest column index.
    """
    is_excluded = split_config.is_excluded
    n_columns = len(is_excluded)
    n_allowed = 0
    n_gains = 0
    gain_sum = 0.0
    for column in range(n_columns if config.use_gain_ratio or config.require_significance else 0):
        gain = flush_to_zero(candidates.gain[column])
        if gain == gain and not is_excluded[column] and _is_allowed(candidates, column, config):
            n_allowed += 1
            if not config.is_high_cardinality[column]:
                n_gains += 1
                gain_sum += gain
    mean_gain = gain_sum / n_gains if n_gains and config.use_gain_ratio else np.nan
    out.mean_gain[0] = mean_gain

    best_column = LEAF
    score_bound = -np.inf
    max_stage = _INVALID
    for column in range(n_columns):
        if candidates.gain[column] != candidates.gain[column]:
            continue
        gain = flush_to_zero(candidates.gain[column])
        candidates.gain[column] = gain
        score = gain
        has_gain = _is_allowed(candidates, column, config) and (
            gain >= WEKA_EPSILON or not config.require_gain
        )
        if config.use_gain_ratio:
            score = normalize_gain(gain, candidates.split_entropy[column], node_weight)
            has_gain = has_gain and gain >= mean_gain - 1e-3 and score > WEKA_EPSILON
        if not has_gain:
            stage = _NO_GAIN
        elif gain < config.min_gain:
            stage = _BELOW_MIN_GAIN
        else:
            stage = _ELIGIBLE
        if split_config.compute_significance:
            neg_log_p = compute_neg_log_p(
                candidates.chi_squared[column],
                candidates.null_mean[column],
                candidates.null_variance[column],
                candidates.n_thresholds[column],
                1.0,
            )
            if config.use_significance:
                score = neg_log_p
            out.p_values[column] = compute_bonferroni_p(neg_log_p, max(n_allowed, 1))
            if config.require_significance and out.p_values[column] > ALPHA:
                stage = min(stage, _NOT_SIGNIFICANT)
        if is_excluded[column]:
            stage = _INVALID
        out.score[column] = score
        out.is_eligible[column] = stage == _ELIGIBLE
        max_stage = max(max_stage, stage)
        if stage == _ELIGIBLE and score > score_bound:
            best_column = column
            score_bound = score + config.tolerance
    return best_column, _STATUS_BY_STAGE[max_stage]
