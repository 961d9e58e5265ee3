"""Tree methods, their presets and the user's parameters.

A method is a combination of independent options. Other modules branch on those options, never on
the method's name.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from ..data.dataset import Dataset
from ..errors import DataError, validate_choice
from ..stats.criteria import CRITERIA, ENTROPY

#: Hard limits on the depth and the node count of any tree.
MAX_DEPTH = 10_000
MAX_NODES = 20_000_000


class SearchStrategy(Enum):
    """How the space of trees is searched."""

    GREEDY = auto()  # the best split at each node in turn, as defined by the other options
    GLOBAL = auto()  # the tree with the minimum description length, including its splits


class CategoricalSplit(Enum):
    """How a categorical column is split: one branch per value, or two subsets of values."""

    MULTIWAY = auto()
    BINARY = auto()


class ThresholdRule(Enum):
    """How the threshold of a numeric column is selected."""

    MIDPOINTS = auto()
    J48 = auto()  # has a gain penalty and a minimum side weight; lowered to a value in the data


class SplitScore(Enum):
    """The score by which candidate splits are compared."""

    GAIN = auto()
    GAIN_RATIO = auto()  # among the candidates with at least the mean gain
    SIGNIFICANCE = auto()  # avoids the bias of gain towards columns with many values


class MinSamplesRule(Enum):
    """Which branches must have a weight of `min_leaf`. The value is the default `min_leaf`."""

    EVERY_BRANCH = 0
    TWO_BRANCHES = 2


class StoppingRule(Enum):
    """A condition under which a node with a valid split stays a leaf."""

    NO_GAIN = auto()
    NOT_SIGNIFICANT = auto()


class PruningStep(Enum):
    """A post-pruning pass."""

    COLLAPSE = auto()  # removes the subtrees that do not reduce the training error
    PESSIMISTIC = auto()


class TextFormat(Enum):
    """The Weka classifier whose text output is reproduced."""

    ID3 = auto()
    J48 = auto()


@dataclass(frozen=True)
class TreeMethod:
    """The combination of options that defines a tree algorithm."""

    name: str
    heading: str  # the title of the text output
    text_format: TextFormat = TextFormat.J48
    search_strategy: SearchStrategy = SearchStrategy.GREEDY
    categorical_split: CategoricalSplit = CategoricalSplit.MULTIWAY
    threshold_rule: ThresholdRule = ThresholdRule.MIDPOINTS
    criterion: int = ENTROPY
    split_score: SplitScore = SplitScore.GAIN
    #: Rows with a missing value are distributed over all branches until the fractional rows total
    #: this many matrix elements. Each subtree gets a proportional part of that budget; beyond it,
    #: such rows follow the largest branch.
    max_fractional_elements: int = 8_000_000
    min_samples_rule: MinSamplesRule = MinSamplesRule.EVERY_BRANCH
    stopping_rules: tuple[StoppingRule, ...] = ()
    pruning_steps: tuple[PruningStep, ...] = ()

    @property
    def counts_units(self) -> bool:
        """Whether the fit counts independent units. Weka's methods count rows, as in Weka."""
        return (
            StoppingRule.NOT_SIGNIFICANT in self.stopping_rules
            or self.search_strategy is SearchStrategy.GLOBAL
        )

    @property
    def has_round_thresholds(self) -> bool:
        """Whether each threshold is the roundest number between its node's neighboring values."""
        return self.search_strategy is SearchStrategy.GLOBAL

    @property
    def estimates_expected_values(self) -> bool:
        """Whether the tree predicts the rates to expect on new rows, not those it observed."""
        return self.search_strategy is SearchStrategy.GLOBAL

    @property
    def reproduces_weka(self) -> bool:
        """Whether the metrics of independent rows must equal Weka's."""
        return self.search_strategy is SearchStrategy.GREEDY

    @property
    def excludes_drifting_calendar(self) -> bool:
        """Whether dates are not split on if trees do clearly worse on later rows."""
        return self.search_strategy is SearchStrategy.GLOBAL

    @property
    def distributes_missing(self) -> bool:
        """Whether a row with a missing value goes to all branches rather than to a single one."""
        return self.search_strategy is SearchStrategy.GREEDY

    @property
    def requires_entropy(self) -> bool:
        """Whether the other options are defined only for the entropy criterion."""
        return (
            self.search_strategy is SearchStrategy.GLOBAL
            or self.split_score is SplitScore.GAIN_RATIO
        )

    @property
    def supports_regression(self) -> bool:
        """Whether the method can fit a numeric target."""
        return self.split_score is not SplitScore.GAIN_RATIO and not self.pruning_steps


class Preset(NamedTuple):
    """The unpruned and pruned variants of a method."""

    unpruned: TreeMethod
    pruned: TreeMethod
    prunes_by_default: bool = False


def _create_early_stopping_preset(method: TreeMethod, pruned_heading: str) -> Preset:
    """Pair `method` with a pruned variant that stops when no split is significant."""
    pruned = replace(
        method,
        heading=pruned_heading,
        split_score=SplitScore.SIGNIFICANCE,
        stopping_rules=(*method.stopping_rules, StoppingRule.NOT_SIGNIFICANT),
    )
    return Preset(unpruned=method, pruned=pruned)


_ID3 = TreeMethod(
    name="ID3", heading="Id3", text_format=TextFormat.ID3, stopping_rules=(StoppingRule.NO_GAIN,)
)
# Like scikit-learn, it splits even at zero gain, and so can learn XOR.
_CART = TreeMethod(
    name="CART", heading="CART unpruned tree", categorical_split=CategoricalSplit.BINARY
)
_C45 = TreeMethod(
    name="C4.5",
    heading="J48 unpruned tree",
    threshold_rule=ThresholdRule.J48,
    split_score=SplitScore.GAIN_RATIO,
    max_fractional_elements=1_000_000_000,  # Much higher than the default, to match J48.
    min_samples_rule=MinSamplesRule.TWO_BRANCHES,
    pruning_steps=(PruningStep.COLLAPSE,),
)
_PRUNED_C45 = replace(_C45, heading="J48 pruned tree", pruning_steps=tuple(PruningStep))

_COMPACT = TreeMethod(
    name="Compact",
    heading="Compact tree",
    search_strategy=SearchStrategy.GLOBAL,
    categorical_split=CategoricalSplit.BINARY,
)

#: Not a key of `PRESETS`: `TreeParams.resolve_preset` replaces it according to the dataset's size.
AUTO_PRESET = "auto"
PRESETS = {
    "id3": _create_early_stopping_preset(_ID3, "Id3"),
    "c45": Preset(unpruned=_C45, pruned=_PRUNED_C45, prunes_by_default=True),
    "cart": _create_early_stopping_preset(_CART, "CART pruned tree"),
    "compact": Preset(unpruned=_COMPACT, pruned=_COMPACT, prunes_by_default=True),
}


class MinBranchWeights(NamedTuple):
    """The minimum weights that the branches of a split must have."""

    two_branches: float  # of at least two branches
    every_branch: float  # of every non-empty branch
    binary_branch: float  # of both branches of a binary split


@dataclass(frozen=True)
class TreeParams:
    """A preset and the user's limits on it. None selects the preset's default.

    Attributes
    ----------
    preset : str
        A key of `PRESETS`, or `AUTO_PRESET`.
    prune : bool or None
        Whether to use the preset's pruned variant.
    max_depth : int or None
        The maximum depth of a leaf. The root has depth 0.
    min_leaf : float or None
        The minimum branch weight; see `MinSamplesRule`.
    min_gain : float
        The minimum gain of a split.
    confidence : float
        The confidence factor of pessimistic pruning, in (0, 0.5].
    criterion : str
        A key of `CRITERIA`.
    max_leaves : int or None
        An upper bound on the leaf count.
    leaves : int or None
        The requested leaf count, even if the last splits have no positive net gain.
    extend_size_path : bool
        Whether Compact also finds trees above its best size, so they can be requested later.
    """

    preset: str = "id3"
    prune: bool | None = None
    max_depth: int | None = None
    min_leaf: float | None = None
    min_gain: float = 0.0
    confidence: float = 0.25
    criterion: str = "entropy"
    max_leaves: int | None = None
    leaves: int | None = None
    extend_size_path: bool = False

    def __post_init__(self) -> None:
        validate_choice("preset", self.preset, (*PRESETS, AUTO_PRESET))
        validate_choice("criterion", self.criterion, CRITERIA)
        if (
            self.criterion != "entropy"
            and self.preset != AUTO_PRESET
            and self.method.requires_entropy
        ):
            raise DataError(f"{self.method.name} works in bits. Leave its criterion at entropy.")
        if any(limit is not None and limit < 1 for limit in (self.max_leaves, self.leaves)):
            raise DataError("A tree has at least 1 leaf. Use None for the method's own choice.")
        if self.max_depth is not None and self.max_depth < 0:
            raise DataError("max_depth cannot be negative. Use None for no limit.")
        if self.min_leaf is not None and not self.min_leaf > 0:
            raise DataError("min_leaf must be above 0. Use None for the method's own choice.")
        if not self.min_gain >= 0:
            raise DataError("min_gain must be 0 or more bits.")
        if not 0 < self.confidence <= 0.5:
            raise DataError("confidence must be above 0 and at most 0.5.")

    def resolve_preset(self, dataset: Dataset) -> "TreeParams":
        """Replace `AUTO_PRESET` with the preset for `dataset`. Required before reading `method`."""
        if self.preset != AUTO_PRESET:
            return self
        if dataset.is_small_dataset and dataset.target_values is None:
            return replace(self, preset="id3", leaves=None)
        return replace(self, preset="compact", criterion="entropy")

    @property
    def min_path_size(self) -> int | None:
        """The minimum leaf count that the size path must cover.

        None means `best_size` only, and 0 means the default range.
        """
        return self.leaves or (0 if self.extend_size_path else None)

    def select_leaf_count(self, best_size: int, max_size: int) -> int:
        """Return `leaves`, or else `best_size`, capped at `max_leaves` and `max_size`."""
        return min(self.leaves or best_size, self.max_leaves or max_size, max_size)

    @property
    def is_pruning_enabled(self) -> bool:
        return PRESETS[self.preset].prunes_by_default if self.prune is None else self.prune

    @property
    def method(self) -> TreeMethod:
        """The preset's pruned or unpruned method, with `criterion` applied."""
        preset = PRESETS[self.preset]
        method = preset.pruned if self.is_pruning_enabled else preset.unpruned
        criterion = CRITERIA[self.criterion]
        return method if criterion == method.criterion else replace(method, criterion=criterion)

    @property
    def depth_limit(self) -> int:
        """`max_depth`, capped at `MAX_DEPTH`."""
        return MAX_DEPTH if self.max_depth is None else min(self.max_depth, MAX_DEPTH)

    def compute_min_branch_weights(self, min_row_weight: float) -> MinBranchWeights:
        """Return the minimum branch weights, given the smallest weight of a training row."""
        min_leaf = float(self.min_leaf or self.method.min_samples_rule.value)
        if self.method.min_samples_rule is MinSamplesRule.TWO_BRANCHES:
            return MinBranchWeights(two_branches=min_leaf, every_branch=0.0, binary_branch=min_leaf)
        # Requiring the weight of one row in two branches prevents splits that separate only small
        # fractions of rows with missing values.
        single_row_weight = min(1.0, float(min_row_weight))
        return MinBranchWeights(
            two_branches=single_row_weight,
            every_branch=min_leaf,
            binary_branch=max(single_row_weight, min_leaf),
        )
