"""The options of the ranker's combo boxes, each a (key, caption, tooltip) tuple."""

from ...core.ranking.scoring import AUTO_MEASURE
from ...formatting.values import MEASURE_NAMES

_MEASURE_TOOLTIPS = {
    "info_gain": "The bits of entropy that a feature removes. Weka: InfoGainAttributeEval.",
    "gain_ratio": (
        "The gain divided by the feature's own entropy, which holds back features of many values. "
        "Weka: GainRatioAttributeEval."
    ),
    "symmetrical_uncertainty": (
        "The gain scaled from 0 to 1 by both entropies. Weka: SymmetricalUncertAttributeEval."
    ),
    "chi_squared": "How far the counts are from independence. Weka: ChiSquaredAttributeEval.",
    "gini": "How far a feature lowers the Gini index, as in CART.",
    "error": "How far a feature lowers the share of rows outside the commonest class.",
    "variance": (
        "For a numeric target: the share of its variance that a feature's groups explain, "
        "allowing for their number (adjusted R²)."
    ),
}
MEASURE_OPTIONS = [
    (AUTO_MEASURE, "Automatic", "Information gain for classes; share of variance for a quantity."),
    *((key, MEASURE_NAMES[key], tooltip) for key, tooltip in _MEASURE_TOOLTIPS.items()),
]

DISCRETIZATION_OPTIONS = [
    (
        "mdl",
        "Cuts that pay (MDL)",
        "Minimum description length: cut only where the gain outweighs the cost. It is Fayyad and "
        "Irani's method, and Weka's default. For a share of variance, equal frequency is used.",
    ),
    ("best_split", "Best single split", "The one threshold with the greatest gain, as in a tree."),
    ("equal_frequency", "Equal frequency", "Bins with about equally many rows."),
    ("equal_width", "Equal width", "Bins that divide the range evenly."),
    ("binarize", "Zero or not", "Whether the number is 0, as for word counts. Weka: option -B."),
    (
        "knn",
        "Nearest neighbours",
        "No bins; for information gain only. As scikit-learn's mutual_info_classif, in bits.",
    ),
]

MISSING_VALUE_OPTIONS = [
    (
        "spread",
        "Spread over values",
        "Share blanks among the values in proportion. Weka's default.",
    ),
    ("separate", "A value of their own", "Being blank can then tell something. Weka: option -M."),
]

SUBSET_METHOD_OPTIONS = [
    (
        "cfs",
        "As many as help",
        "Correlation-based feature selection (CFS). Weka: CfsSubsetEval with BestFirst.",
    ),
    ("mrmr", "Least overlap", "Minimum redundancy, maximum relevance (mRMR)."),
    (
        "jmi",
        "Best together",
        "Joint mutual information (JMI): adds what helps most beside those already chosen.",
    ),
]

SELECTION_MODE_OPTIONS = [
    ("all", "All, ranked", "Send every feature on, best first."),
    ("best", "The best", "Weka: Ranker's numToSelect."),
    ("threshold", "Score above", "Weka: Ranker's threshold."),
    ("chance", "Better than chance", "The features that beat shuffled data."),
    ("subset", "Without redundancy", "Features that tell about the target but not the same thing."),
    ("by_hand", "By hand", "The features that you tick in the list."),
]
