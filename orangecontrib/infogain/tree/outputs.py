"""Orange tables of rows with a tree's predictions, rules and segments as metas."""

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, StringVariable, Table, Variable
from Orange.data.util import get_unique_names

from ..core.data.dataset import Features
from ..core.evaluation.segments import SegmentStatistics, compute_segment_statistics
from ..core.tree.predict import Prediction, find_leaf_indices, predict
from ..data.tables import append_metas
from .model import ID3Model
from .rules import create_estimate_variable
from .simplification import find_rows_outside_wording

#: Orange's widgets become slow on a categorical column with more values.
_MAX_CATEGORIES = 200


def format_applied_rule(
    model: ID3Model, node: int, target_class: int | None = None, is_literal: bool = False
) -> str:
    """Format the rule for a row that stops at `node`: a leaf, or a split on a missing value.

    `is_literal` is the row's entry in `find_rows_outside_wording`.
    """
    extractor = model.rule_extractor.literal if is_literal else model.rule_extractor
    if model.tree.is_leaf[node]:
        return str(extractor.build_rule(node, target_class))
    feature_name = model.domain.attributes[model.tree.splits.feature[node]].name
    conditions = [str(condition) for condition in extractor.get_path_conditions(node)]
    conditions.append(f"{feature_name} is blank or unseen")
    return f"If {' and '.join(conditions)}, then the branches vote by their share of the rows."


def describe_segments(
    model: ID3Model, segments: SegmentStatistics, features: Features
) -> np.ndarray:
    """Return each row's segment and the conditions that it meets, with dtype object."""
    extractor = model.rule_extractor
    leaves = find_leaf_indices(model.tree, features)
    ranks = segments.get_node_ranks(len(model.tree))
    is_outside = find_rows_outside_wording(extractor, features, leaves)
    keys, inverse_indices = np.unique(2 * leaves + is_outside, return_inverse=True)
    texts = []
    for leaf, is_literal in (divmod(key, 2) for key in keys.tolist()):
        conditions = (extractor.literal if is_literal else extractor).format_path(leaf, True)
        prefix = f"Segment {ranks[leaf]:,}: " if ranks[leaf] else ""
        if leaf in model.segment_names:
            prefix = f"{model.segment_names[leaf]}: "
        texts.append(prefix + (conditions or "all rows"))
    return np.array(texts, object)[inverse_indices]


def _build_segment_column(
    model: ID3Model, features: Features, target_class: int | None, is_ascending: bool, name: str
) -> tuple[Variable, np.ndarray]:
    """Return the variable and the values of a column with each row's segment name or number."""
    segments = compute_segment_statistics(model.tree, target_class, is_ascending)
    ranks = segments.get_node_ranks(len(model.tree))[find_leaf_indices(model.tree, features)]
    ranks = np.where(ranks > 0, ranks, np.nan)  # A leaf without training rows has no segment.
    n_segments = len(segments.leaf_indices)
    if n_segments > _MAX_CATEGORIES and not model.segment_names:
        return ContinuousVariable(name, number_of_decimals=0), ranks
    labels = [
        model.segment_names.get(leaf, str(rank))
        for rank, leaf in enumerate(segments.leaf_indices.tolist(), 1)
    ]
    return DiscreteVariable(name, labels), ranks - 1


def append_segment_columns(
    model: ID3Model, data: Table, target_class: int | None, is_ascending: bool = False
) -> Table:
    """Return `data` with each row's segment, and its probability or predicted value, as metas.

    The probability is that of `target_class` or, if that is None, of the predicted class.
    `is_ascending` numbers the segments from the lowest mean.
    """
    target = model.target
    features = model.extract_features(data)
    prediction = predict(model.tree, features)
    if not target.is_discrete:
        title = f"Predicted {target.name}"
    elif target_class is None:
        title = "Probability"
    else:
        title = f"P({target.values[target_class]})"
    segment_name, value_name = get_unique_names(data.domain, ["Segment", title])
    segment_variable, segment_values = _build_segment_column(
        model, features, target_class, is_ascending, segment_name
    )
    if target.is_discrete:
        class_indices = prediction.labels.astype(int) if target_class is None else target_class
        value_variable = ContinuousVariable(value_name, number_of_decimals=3)
        values = prediction.probabilities[np.arange(len(data)), class_indices]
    else:
        value_variable = create_estimate_variable(target, value_name)
        values = prediction.probabilities[:, 0]
    return append_metas(data, [segment_variable, value_variable], [segment_values, values])


def _build_rule_column(
    model: ID3Model, features: Features, node_indices: np.ndarray, target_class: int | None
) -> np.ndarray:
    """Return the text of the applied rule for each of `node_indices`, with dtype object."""
    extractor = model.rule_extractor
    is_outside = find_rows_outside_wording(extractor, features, node_indices)
    column = np.empty(len(node_indices), object)
    for is_literal in (False, True):
        row_mask = is_outside == is_literal
        nodes, inverse_indices = np.unique(node_indices[row_mask], return_inverse=True)
        rule_by_leaf = {}
        if len(nodes) > len(model.tree) / 8:  # One traversal is then faster than a path per node.
            all_rules = (extractor.literal if is_literal else extractor).iter_rules(target_class)
            rule_by_leaf = {rule.node: str(rule) for rule in all_rules}
        rules = [
            rule_by_leaf.get(node) or format_applied_rule(model, node, target_class, is_literal)
            for node in nodes.tolist()
        ]
        column[row_mask] = np.array(rules, object)[inverse_indices]
    return column


def build_predictions_table(
    model: ID3Model,
    data: Table,
    features: Features,
    prediction: Prediction,
    target_class: int | None,
    is_ascending: bool = False,
) -> Table:
    """Return `data` with the details of `prediction` as metas.

    These are the prediction, the class probabilities, the applied rule, the first split feature
    whose value was missing, and the segment, numbered by the rate of `target_class`, or from the
    lowest mean if `is_ascending`.
    """
    target = model.target
    class_names = target.values if target.is_discrete else ()
    titles = [
        f"Predicted {target.name}",
        *(f"P({class_name})" for class_name in class_names),
        "Rule",
        "Blank or unseen",
        "Segment",
    ]
    names = get_unique_names(data.domain, titles)
    prediction_name, *probability_names, rule_name, missing_name, segment_name = names
    segment_variable, segment_values = _build_segment_column(
        model, features, target_class, is_ascending, segment_name
    )
    if class_names:
        variables = [DiscreteVariable(prediction_name, class_names)]
        variables += [ContinuousVariable(name, number_of_decimals=3) for name in probability_names]
        columns = [prediction.labels, *prediction.probabilities.T]
    else:
        variables = [create_estimate_variable(target, prediction_name)]
        columns = list(prediction.probabilities.T)
    rules = _build_rule_column(model, features, prediction.node_indices, target_class)
    # A leaf has the feature index -1, which selects the appended empty name.
    feature_names = np.array([*(variable.name for variable in model.domain.attributes), ""], object)
    missing_feature_names = feature_names[model.tree.splits.feature[prediction.node_indices]]
    variables += [StringVariable(rule_name), StringVariable(missing_name), segment_variable]
    columns += [rules, missing_feature_names, segment_values]
    return append_metas(data, variables, columns)
