"""The wording of the rules of a tree that was fitted to a sample, made true of the whole source.

The rules are simplified on the sample. One query then fetches the counterexamples: the rows that a
short rule selects but its path does not, and those with a value unlike the sample's. They are few,
since the sample has none. With them appended, the sample gives the wording of all rows.
"""

import math
from collections.abc import Iterator

import numpy as np
from Orange.data import Domain
from sqlglot import exp

from ..core.data.dataset import Features
from ..core.runtime.parallel import ProgressCallback
from ..core.tree.predict import route_missing_to_heaviest
from ..core.tree.structure import Tree
from ..data.preparation import PreparedData
from ..data.tables import build_features
from ..data.training_data import TrainingData
from ..formatting.thresholds import format_threshold
from ..formatting.values import is_date
from ..sources.columns import to_float_array
from ..sources.schema import SourceSchema
from ..sources.split_predicates import SourcePredicates
from ..sources.training_data import SampledSource
from ..sources.variable_expressions import build_variable_expression
from ..sql.nodes import SqlExpression, build_case
from ..sql.queries import build_column_ref, build_literal, build_select, substitute_template
from .rules import RuleExtractor
from .simplification import add_wording, simplify_wording
from .training_metadata import TrainingMetadata
from .wording import Wording

#: With more distinct counterexamples, the rules keep all their conditions.
MAX_COUNTEREXAMPLES = 300_000
#: Each checked branch is a column of the query, and PostgreSQL allows 1,664.
_MAX_CHECKED_BRANCHES = 1_000


def build_source_metadata(
    training_data: TrainingData, prepared: PreparedData, tree: Tree, progress: ProgressCallback
) -> TrainingMetadata:
    """Return the metadata of `tree`, which has the statistics of all rows of a sampled source."""
    assert isinstance(training_data, SampledSource)
    domain = Domain(prepared.attributes, prepared.class_var)

    def create_extractor(features: Features) -> RuleExtractor:
        return RuleExtractor(tree, domain, TrainingMetadata.from_features(tree, features))

    sample = prepared.dataset.features
    metadata = add_wording(create_extractor(sample), sample, tree.splits.threshold)
    if len(tree) == 1:
        return metadata
    query = _CounterexampleQuery(training_data.source, RuleExtractor(tree, domain, metadata))
    rule_nodes = query.select_rules(progress)
    counterexamples = query.fetch_columns(rule_nodes, progress)
    row_count = len(next(iter(counterexamples.values())))
    # The pages of the unused columns are never touched, so they take no memory.
    x = np.zeros((sample.n_rows + row_count, sample.n_columns), order="F")
    for column, values in counterexamples.items():
        x[:, column] = np.append(sample.get_column(column), values)
    features = build_features(x, domain.attributes)
    extractor = create_extractor(features)
    if row_count > MAX_COUNTEREXAMPLES:
        return simplify_wording(extractor, features, is_sample=True)
    return add_wording(
        extractor,
        features,
        tree.splits.threshold,
        lambda node: rule_nodes.get(node) or tree.get_path(node),
    )


class _CounterexampleQuery:
    """Finds the rows of `source` that contradict the wording of `extractor`."""

    def __init__(self, source: SourceSchema, extractor: RuleExtractor) -> None:
        self._source = source
        self._extractor = extractor
        self._tree = route_missing_to_heaviest(extractor.tree)
        self._predicates = SourcePredicates(source, self._tree, extractor.attributes)
        assert extractor.training_metadata.wording is not None
        self._wording: Wording = extractor.training_metadata.wording

    def select_rules(self, progress: ProgressCallback) -> dict[int, list[int]]:
        """Return the rules to check, by node: those of the largest nodes that omit a condition."""
        tree = self._extractor.tree
        merge_branches = self._extractor.merge_branches
        rule_nodes = {}
        checked_branches: set[int] = set()
        for node in np.argsort(-tree.row_counts, kind="stable").tolist():
            progress(0)
            path = tree.get_path(node)[1:]
            nodes = self._wording.rule_order.get_rule_nodes(node)
            if nodes and merge_branches(nodes) != merge_branches(path):
                checked_branches.update(path)
                if len(checked_branches) > _MAX_CHECKED_BRANCHES:
                    break
                rule_nodes[node] = nodes
        return rule_nodes

    def fetch_columns(
        self, rule_nodes: dict[int, list[int]], progress: ProgressCallback
    ) -> dict[int, np.ndarray]:
        """Return the values of each split feature, by its index, in the counterexamples."""
        engine = self._source.engine
        features = self._predicates.feature_expressions
        feature_query = build_select(features.values(), engine.relation, [*features])
        paths = {node: self._tree.get_path(node)[1:] for node in rule_nodes}
        branches = {
            f"b{node}": self._build_branch_test(node)
            for node in sorted(set().union(*paths.values()))
        }
        branch_query = build_select(
            [*map(build_column_ref, features), *branches.values()],
            engine.prevent_inlining(feature_query),
            [*features, *branches],
        )
        tests = [
            *self._iter_value_tests(),
            *(_build_rule_test(paths[node], nodes) for node, nodes in rule_nodes.items()),
        ]
        columns = self._predicates.used_feature_indices
        if not tests:
            return {column: np.empty(0) for column in columns}
        # A CASE is flat, whereas a long chain of OR is too deep for some parsers.
        is_counterexample = build_case([(test, exp.true()) for test in tests], exp.false())
        query = build_select(
            map(build_column_ref, features), engine.prevent_inlining(branch_query), [*features]
        )
        query = query.where(is_counterexample, copy=False).distinct(copy=False)
        frame = engine.fetch_frame(query.limit(MAX_COUNTEREXAMPLES + 1, copy=False), progress)
        values_by_column = {}
        for column, name in zip(columns, features, strict=True):
            variable = self._extractor.attributes[column]
            if variable.is_discrete:
                codes = build_variable_expression(self._source, variable).map_to_codes(frame[name])
                values_by_column[column] = np.where(codes < len(variable.values), codes, np.nan)
            else:
                values_by_column[column] = to_float_array(frame[name])
        return values_by_column

    def _build_branch_test(self, node: int) -> SqlExpression:
        """Return a test, never NULL, of whether a row would take the branch into `node`."""
        splits = self._tree.splits
        parent = self._tree.parent.item(node)
        branch = self._tree.get_branch_index(node)
        threshold = splits.threshold.item(parent)
        if math.isinf(threshold):  # The split separates only the missing values.
            test = build_literal(branch == (threshold < 0))
        elif math.isnan(threshold):
            test = self._predicates.build_is_in_branch(node)
        else:
            test = self._predicates.build_is_at_most(parent)
            test = exp.not_(test, copy=False) if branch else test
        takes_missing = build_literal(splits.missing_branch.item(parent) == branch)
        return build_case([(self._predicates.build_is_missing(parent), takes_missing)], test)

    def _iter_value_tests(self) -> Iterator[SqlExpression]:
        """Yield the tests for values that would change how a condition is printed."""
        splits = self._tree.splits
        metadata = self._extractor.training_metadata
        aliases = self._predicates.feature_expressions
        for column, alias in zip(self._predicates.used_feature_indices, aliases, strict=True):
            nodes = np.flatnonzero(splits.feature == column)
            if not metadata.has_missing_values[column]:
                yield self._predicates.build_is_missing(int(nodes[0]))
            if extremes := self._wording.integer_ranges.get(column):
                yield _build_range_test("x <> FLOOR(x) OR x < low OR x > high", alias, *extremes)
            numeric_nodes = nodes[np.isfinite(splits.threshold[nodes])].tolist()
            gaps = {
                metadata.get_threshold_gap(node) for node in numeric_nodes if self._prints_gap(node)
            }
            for gap in sorted(gaps):
                yield _build_range_test("x > low AND x < high", alias, gap.low, gap.high)

    def _prints_gap(self, node: int) -> bool:
        """Return whether the text of the threshold of `node` relies on its gap being empty."""
        splits = self._tree.splits
        column = splits.feature.item(node)
        variable = self._extractor.attributes[column]
        threshold = splits.threshold.item(node)
        gap = self._extractor.training_metadata.get_threshold_gap(node)
        if column in self._wording.integer_ranges:
            return gap.high - gap.low > 1
        return is_date(variable) or any(
            float(format_threshold(variable, threshold, is_short, gap)) != threshold
            for is_short in (False, True)
        )


def _build_range_test(template: str, alias: str, low: float, high: float) -> SqlExpression:
    """Return `template` with the column `alias` for x, and finite literals for the bounds."""
    low_literal, high_literal = map(build_literal, np.nan_to_num([low, high]).tolist())
    return substitute_template(
        template, x=build_column_ref(alias), low=low_literal, high=high_literal
    )


def _build_rule_test(path: list[int], rule_nodes: list[int]) -> SqlExpression:
    """Return a test that is true for the rows that `rule_nodes` select and `path` does not."""

    def build_conjunction(nodes: list[int]) -> SqlExpression:
        return exp.and_(*(build_column_ref(f"b{node}") for node in nodes), copy=False)

    dropped_nodes = [node for node in path if node not in rule_nodes]
    is_excluded = exp.not_(build_conjunction(dropped_nodes), copy=False)
    return exp.and_(build_conjunction(rule_nodes), is_excluded, copy=False)
