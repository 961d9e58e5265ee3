"""Options of the tree widget's controls. A combo box option is (stored key, caption, tooltip)."""

from ...core.data.dataset import MAX_SMALL_DATASET_ROWS
from ...core.tree.methods import TreeMethod
from ...evaluation.modes import EvaluationMode

METHOD_OPTIONS = [
    (
        "auto",
        "Automatic",
        f"Compact; but ID3 for a table with classes and up to {MAX_SMALL_DATASET_ROWS} rows.",
    ),
    (
        "compact",
        "Compact",
        "A small tree that holds on new rows. It keeps a question only if that saves more bits "
        "than it takes to state.",
    ),
    ("id3", "ID3", "The textbook method: a branch for each value, by information gain. Weka: Id3."),
    ("c45", "C4.5 (Weka's J48)", "Gain ratio, with pessimistic pruning and subtree raising."),
    ("cart", "Binary (CART)", "Two branches at every node, as in scikit-learn's trees."),
]
CRITERION_OPTIONS = [
    ("entropy", "Entropy", "Split by information gain."),
    ("gini", "Gini index", "Split by the fall in the Gini index, as CART does."),
    ("error", "Classification error", "Split by the fall in the share of rows that are wrong."),
]
EVALUATION_MODE_OPTIONS = [
    (
        EvaluationMode.CROSS_VALIDATION,
        "Cross-validation",
        "Each row is predicted by a tree that was grown without it.",
    ),
    (
        EvaluationMode.PERCENTAGE_SPLIT,
        "Percentage split",
        "One tree, grown from part of the rows and tested on the rest.",
    ),
    (
        EvaluationMode.TRAINING_DATA,
        "Training rows",
        "The rows that the tree was grown from, which flatter it.",
    ),
    (
        EvaluationMode.OUTSIDE_SAMPLE,
        "Rows outside the sample",
        "All that the tree was not grown from, counted in full.",
    ),
    (EvaluationMode.TEST_DATA, "Test Data", "The rows connected to Test Data."),
]
#: (caption, tooltip) of the pruning check box, for a method with pruning steps.
_PRUNE_OPTION = (
    "Prune",
    "Grow the whole tree, then cut back the branches that are unlikely to hold, as J48 does.",
)
#: (caption, tooltip) of the same check box, for a method that uses early stopping instead.
_EARLY_STOPPING_OPTION = "Stop early", "Split only where that beats chance."
MIN_LEAF_TOOLTIP = (
    "The fewest rows in a leaf; by default 1. For C4.5 it is Weka's minNumObj, by default 2: "
    "at least two branches must have so many. Compact by default wants 20 to 30, and fewer on "
    "a small table or for a rare class."
)
MIN_GAIN_TOOLTIP = (
    "What any split must gain. For a numeric target, as a share of the node's variance."
)
CONFIDENCE_TOOLTIP = "A smaller value prunes more. Weka: confidenceFactor."


def get_prune_option(method: TreeMethod) -> tuple[str, str]:
    """Return the caption and the tooltip of the pruning check box for `method`."""
    return _PRUNE_OPTION if method.pruning_steps else _EARLY_STOPPING_OPTION
