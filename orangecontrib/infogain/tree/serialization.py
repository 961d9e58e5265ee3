"""The stored form of a model: a format version, its domain and plain arrays. No training rows.

Every string key in this module is part of the file format. Fields are mapped to keys one by one,
so that renaming a field cannot change the format.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from Orange.data import DiscreteVariable, Domain

from ..core.tree.methods import TreeParams
from ..core.tree.node_summary import LevelForecast, NodeSummary, TargetMoments
from ..core.tree.statistics import ClassCounts, NodeStatistics, RegressionStatistics
from ..core.tree.structure import NO_BRANCH, ProbabilityThreshold, Splits, Tree
from ..models.serialization import validate_format_version
from .rules import get_used_features
from .training_metadata import TrainingMetadata
from .wording import StoredRuleOrder, Wording

MODEL_FORMAT_VERSION = 3


class ModelState(NamedTuple):
    """The constructor arguments of an `ID3Model`."""

    tree: Tree
    tree_params: TreeParams
    domain: Domain
    original_domain: Domain
    identifier_names: list[str]
    segment_names: dict[int, str]


def serialize_model(model_state: ModelState, metadata: TrainingMetadata) -> dict[str, Any]:
    """Return the state to pickle, in the format `MODEL_FORMAT_VERSION`."""
    tree = model_state.tree
    tree_params = model_state.tree_params
    domain = model_state.domain
    # The categories of an identifier reveal the training rows, so they are dropped, unless a
    # manual split uses the column. The metas are dropped too.
    used_names = {variable.name for variable in get_used_features(tree, domain)}
    placeholders = {
        name: DiscreteVariable(name)
        for name in model_state.identifier_names
        if name not in used_names and domain[name].is_discrete
    }

    def strip_domain(full_domain: Domain) -> Domain:
        features = [placeholders.get(feature.name, feature) for feature in full_domain.attributes]
        return Domain(features, full_domain.class_vars)

    threshold = tree.probability_threshold
    return {
        "format": MODEL_FORMAT_VERSION,
        "domain": strip_domain(domain),
        "original_domain": strip_domain(model_state.original_domain),
        "settings": {
            "preset": tree_params.preset,
            "prune": tree_params.prune,
            "max_depth": tree_params.max_depth,
            "min_leaf": tree_params.min_leaf,
            "min_gain": tree_params.min_gain,
            "confidence": tree_params.confidence,
            "criterion": tree_params.criterion,
            "max_leaves": tree_params.max_leaves,
            "leaves": tree_params.leaves,
            "any_size": tree_params.extend_size_path,
        },
        "identifiers": model_state.identifier_names,
        "segment_names": list(model_state.segment_names.items()),
        "splits": {
            "feature": tree.splits.feature,
            "threshold": tree.splits.threshold,
            "first_child": tree.splits.first_child,
            "n_children": tree.splits.n_children,
            "first_member": tree.splits.category_start,
            "n_members": tree.splits.n_categories,
            "blank_branch": tree.splits.missing_branch,
            "members": tree.splits.categories,
        },
        **_serialize_statistics(tree.statistics),
        "facts": {"gaps": metadata.threshold_gaps, "had_blanks": metadata.has_missing_values},
        "wording": _serialize_wording(metadata.wording),
        "reason": tree.status,
        "branch_errors": tree.pruned_subtree_errors,
        "blanks_limited": tree.missing_limit_reached,
        "summary": _serialize_summary(tree.node_summary),
        "cut_off": None if threshold is None else (threshold.target_class, threshold.probability),
    }


def _serialize_wording(wording: Wording | None) -> dict[str, Any] | None:
    if wording is None:
        return None
    assert isinstance(wording.rule_order, StoredRuleOrder)
    return {
        "thresholds": wording.thresholds,
        "gaps": wording.threshold_gaps,
        "integer_ranges": list(wording.integer_ranges.items()),
        "rule_nodes": list(wording.rule_order.rule_nodes.items()),
        "common_codes": list(wording.rule_order.common_codes.items()),
    }


def _deserialize_wording(stored: dict[str, Any] | None) -> Wording | None:
    if stored is None:
        return None
    return Wording(
        thresholds=stored["thresholds"],
        threshold_gaps=stored["gaps"],
        integer_ranges=dict(stored["integer_ranges"]),
        rule_order=StoredRuleOrder(
            rule_nodes=dict(stored["rule_nodes"]), common_codes=dict(stored["common_codes"])
        ),
    )


def _serialize_statistics(statistics: NodeStatistics) -> dict[str, Any]:
    if isinstance(statistics, RegressionStatistics):
        return {
            "numbers": {
                "weight": statistics.weight,
                "mean": statistics.mean,
                "impurity_sums": statistics.impurity_sums,
            }
        }
    return {"counts": (statistics.counts, statistics.classes, statistics.indptr)}


def _serialize_summary(summary: NodeSummary) -> dict[str, Any]:
    fitted = summary.fitted_statistics
    moments = summary.robust_moments
    forecast = summary.level_forecast
    return {
        "row_counts": summary.row_counts,
        "effective_sizes": summary.effective_sizes,
        "weight_scale": summary.weight_scale,
        "is_non_negative": bool(summary.is_non_negative),
        "level_forecast": forecast and {"shift": forecast.shift, "deviation": forecast.deviation},
        "fitted_statistics": None if fitted is None else _serialize_statistics(fitted),
        "expected_values": summary.expected_values,
        "robust_moments": moments and (moments.weight, moments.mean, moments.deviation),
    }


def _deserialize_summary(stored: dict[str, Any], domain: Domain) -> NodeSummary:
    fitted = stored["fitted_statistics"]
    forecast = stored["level_forecast"]
    moments = None
    if stored["robust_moments"]:
        weight, mean, deviation = stored["robust_moments"]
        moments = TargetMoments(weight=weight, mean=mean, deviation=deviation)
    return NodeSummary(
        row_counts=np.array(stored["row_counts"]),
        effective_sizes=np.array(stored["effective_sizes"]),
        weight_scale=stored["weight_scale"],
        is_non_negative=stored["is_non_negative"],
        level_forecast=forecast and LevelForecast(**forecast),
        fitted_statistics=fitted and _deserialize_statistics(fitted, domain),
        expected_values=stored["expected_values"],
        robust_moments=moments,
    )


def _convert_shrinkage(tree: Tree, shrinkage: float) -> NodeSummary:
    """Return the summary that gives the predictions of a tree stored in format 1 or 2.

    Such a tree adds `shrinkage` pseudo-observations of its parent's prediction to each node. The
    root's are uniform over the classes that occur, or equal to its mean.
    """
    if not shrinkage:
        return tree.node_summary
    values = tree.statistics.sums.toarray()
    prior = tree.statistics.root_value
    if isinstance(tree.statistics, ClassCounts):
        prior = (prior > 0) / np.count_nonzero(prior)
    for start, stop in pairwise(tree.level_start):
        level = slice(start, stop)
        values[level] += shrinkage * (values[tree.parent[level]] if start else prior)
        values[level] /= tree.weight[level, None] + shrinkage
    return tree.node_summary._replace(expected_values=values)


def _deserialize_statistics(state: dict[str, Any], domain: Domain) -> NodeStatistics:
    if "numbers" in state:
        stored = state["numbers"]
        return RegressionStatistics(
            weight=np.array(stored["weight"]),
            mean=np.array(stored["mean"]),
            impurity_sums=np.array(stored["impurity_sums"]),
        )
    counts, classes, indptr = map(np.array, state["counts"])
    n_classes = len(domain.class_var.values)
    return ClassCounts(counts=counts, classes=classes, indptr=indptr, n_classes=n_classes)


def deserialize_model(state: dict[str, Any]) -> tuple[ModelState, TrainingMetadata | None]:
    """Invert `serialize_model`, for any released format. The metadata is None if not stored."""
    validate_format_version(state["format"], MODEL_FORMAT_VERSION)
    if state["format"] == 1:
        state = _upgrade_format_1(state)
    threshold = None
    if state["cut_off"]:
        target_class, probability = state["cut_off"]
        threshold = ProbabilityThreshold(target_class=target_class, probability=probability)
    tree = Tree(
        splits=_deserialize_splits(state["splits"]),
        statistics=_deserialize_statistics(state, state["domain"]),
        status=state["reason"],
        pruned_subtree_errors=state["branch_errors"],
        missing_limit_reached=state["blanks_limited"],
        probability_threshold=threshold,
    )
    if state["format"] < 3:
        summary = _convert_shrinkage(tree, state["shrinkage"])
    else:
        summary = _deserialize_summary(state["summary"], state["domain"])
    model_state = ModelState(
        tree=replace(tree, summary=summary),
        tree_params=_deserialize_params(state["settings"]),
        domain=state["domain"],
        original_domain=state["original_domain"],
        identifier_names=state["identifiers"],
        segment_names=dict(state.get("segment_names", ())),
    )
    if "facts" not in state:
        return model_state, None
    metadata = TrainingMetadata(
        threshold_gaps=state["facts"]["gaps"],
        has_missing_values=state["facts"]["had_blanks"],
        wording=_deserialize_wording(state.get("wording")),
    )
    return model_state, metadata


def _deserialize_splits(stored: dict[str, np.ndarray]) -> Splits:
    return Splits(
        feature=np.array(stored["feature"]),
        threshold=np.array(stored["threshold"]),
        first_child=np.array(stored["first_child"]),
        n_children=np.array(stored["n_children"]),
        category_start=np.array(stored["first_member"]),
        n_categories=np.array(stored["n_members"]),
        missing_branch=np.array(stored["blank_branch"]),
        categories=np.array(stored["members"]),
    )


def _deserialize_params(stored: dict[str, Any]) -> TreeParams:
    return TreeParams(
        preset=stored["preset"],
        prune=stored["prune"],
        max_depth=stored["max_depth"],
        min_leaf=stored["min_leaf"],
        min_gain=stored["min_gain"],
        confidence=stored["confidence"],
        criterion=stored["criterion"],
        max_leaves=stored["max_leaves"],
        leaves=stored["leaves"],
        extend_size_path=stored["any_size"],
    )


def _upgrade_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Return a state of format 1 in format 2, with defaults for the keys that were added."""
    missing_branch = np.full(len(state["reason"]), NO_BRANCH, np.int32)
    splits = {**state["tests"], "blank_branch": missing_branch}
    added_settings = {"criterion": "entropy", "max_leaves": None, "leaves": None, "any_size": False}
    settings = state["settings"] | added_settings
    return {**state, "splits": splits, "settings": settings, "shrinkage": 0.0, "cut_off": None}
