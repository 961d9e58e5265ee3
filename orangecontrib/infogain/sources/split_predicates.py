"""SQL predicates for the splits of a tree, on the columns of a source."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from Orange.data import Variable
from sqlglot import exp

from ..core.errors import DataError
from ..core.tree.structure import Tree
from ..sql.nodes import SqlExpression, build_is_null
from ..sql.queries import build_column_ref, build_in_predicate, build_literal, substitute_template
from .schema import SourceSchema
from .variable_expressions import (
    VariableExpression,
    build_binned_expression,
    build_variable_expression,
)

MAX_NODES = 5_000
MAX_DEPTH = 40


def create_tree_too_large_error() -> DataError:
    """Return the error for a tree that is too large to evaluate in SQL."""
    return DataError(
        "This tree is too large for the engine to follow. Use the Compact method, or limit the "
        "tree's depth."
    )


class SourcePredicates:
    """Implements `ColumnPredicates` on a subquery that selects `feature_expressions`.

    Attributes
    ----------
    used_feature_indices : list of int
        The sorted indices in `attributes` of the features that the tree splits on.
    feature_expressions : dict of str to SqlExpression
        The expression of each used feature, by the alias that the predicates refer to.
    """

    def __init__(self, source: SourceSchema, tree: Tree, attributes: Sequence[Variable]) -> None:
        if len(tree) > MAX_NODES or tree.depth[-1] > MAX_DEPTH:
            raise create_tree_too_large_error()
        self.tree = tree
        self.splits = tree.splits
        self.attributes = attributes
        split_features = self.splits.feature[~tree.is_leaf]
        self.used_feature_indices: list[int] = np.unique(split_features).tolist()
        self.feature_expressions: dict[str, SqlExpression] = {}
        self._features: dict[int, VariableExpression] = {}
        for index in self.used_feature_indices:
            feature = build_variable_expression(source, attributes[index])
            alias = f"x{index}"
            self.feature_expressions[alias] = feature.expression
            self._features[index] = feature._replace(expression=build_column_ref(alias))

    def build_is_missing(self, node: int) -> SqlExpression:
        """Return a test that is true if the value is missing or unknown to the model."""
        feature_index = self.splits.feature.item(node)
        feature = self._features[feature_index]
        n_values = len(getattr(self.attributes[feature_index], "values", ()))
        # The negated comparison is also true for NaN.
        missing_keys = [
            key for key, code in (feature.key_codes or {}).items() if not code < n_values
        ]
        if not missing_keys:
            return build_is_null(feature.expression.copy())
        return substitute_template(
            "x IS NULL OR is_missing_key",
            x=feature.expression,
            is_missing_key=build_in_predicate(feature.expression, missing_keys),
        )

    def build_is_known(self, node: int) -> SqlExpression:
        """Return the negation of `build_is_missing`."""
        return exp.not_(self.build_is_missing(node), copy=False)

    def build_is_at_most(self, node: int) -> SqlExpression:
        """Return a test that is true if the value does not exceed the threshold of `node`."""
        feature = self._features[self.splits.feature.item(node)]
        threshold = build_literal(self.splits.threshold.item(node))
        return exp.LTE(this=feature.expression.copy(), expression=threshold)

    def build_is_in_branch(self, child: int) -> SqlExpression:
        """Return a test that is true if the category takes the branch to `child`."""
        node = self.tree.parent.item(child)
        feature_index = self.splits.feature.item(node)
        branch = self.tree.get_branch_index(child)
        codes = {branch}
        if self.splits.n_categories[node]:
            codes = set(self.splits.get_categories(node).tolist())
            if branch:
                codes = set(range(len(self.attributes[feature_index].values))) - codes
        feature = self._features[feature_index]
        return build_in_predicate(feature.expression, feature.get_keys(codes))

    def _find_thresholds(self, feature_index: int) -> list[float]:
        """Return the sorted, distinct, finite thresholds of all splits on the feature."""
        thresholds = self.splits.threshold[self.splits.feature == feature_index]
        return np.unique(thresholds[np.isfinite(thresholds)]).tolist()

    def build_discretized_expression(self, feature_index: int) -> VariableExpression:
        """Return the feature's category, or its interval between the thresholds of the tree.

        Rows with equal results for all features take the same branches, so the rows that missing
        values distribute over several branches can be grouped by these expressions.
        """
        feature = self._features[feature_index]
        if feature.key_codes is not None:
            return feature
        return build_binned_expression(feature.expression, self._find_thresholds(feature_index))

    def get_representative_values(self, feature_index: int, keys: pd.Series) -> np.ndarray:
        """Map results of `build_discretized_expression` to values that take the same branches."""
        codes = self.build_discretized_expression(feature_index).map_to_codes(keys)
        if self._features[feature_index].key_codes is not None:
            return codes
        values = np.array([*self._find_thresholds(feature_index), np.finfo(float).max, np.nan])
        return values[np.nan_to_num(codes, nan=-1).astype(int)]
