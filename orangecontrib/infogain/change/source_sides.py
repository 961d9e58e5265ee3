"""The two sides of a source that is too large to load: a sample of each, and exact sums."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from Orange.data import Table, Variable
from sqlglot import exp

from ..core.binning.bins import Bins
from ..core.binning.counts import ContingencyTables
from ..core.change.moments import CellMoments, ComparedRows
from ..core.runtime.parallel import ProgressCallback
from ..core.tree.structure import Tree
from ..data.preparation import PreparedData
from ..sources.columns import to_float_array
from ..sources.counts import build_centered_terms, compute_exact_counts
from ..sources.samples import load_subset_sample
from ..sources.source import Source
from ..sources.split_predicates import SourcePredicates
from ..sources.variable_expressions import build_variable_expression
from ..sql.nodes import SqlExpression, build_case
from ..sql.queries import (
    build_column_ref,
    build_count_star,
    build_in_predicate,
    build_literal,
    build_select,
    substitute_template,
)
from ..sql.tree_expression import TreeSqlWriter
from .comparison import SideEncoding


@dataclass(frozen=True, eq=False)
class SourceSides:
    """Queries on the rows of `source` that are on either side of `encoding`."""

    source: Source
    encoding: SideEncoding

    def _build_side_predicates(self) -> list[SqlExpression]:
        key = build_variable_expression(self.source, self.encoding.variable)
        return [
            build_in_predicate(key.expression, key.get_keys([code])) for code in self.encoding.codes
        ]

    def load_sample(self, row_counts: Sequence[float], progress: ProgressCallback) -> Table:
        """Load a sample of each side, given estimates of their `row_counts`."""
        return load_subset_sample(self.source, self._build_side_predicates(), row_counts, progress)

    def count_bins(
        self, features: Sequence[Variable], bins: Bins, progress: ProgressCallback
    ) -> ContingencyTables:
        """Count the rows of each side in each bin of `features`."""
        variable = self.encoding.variable
        tables = compute_exact_counts(self.source, features, bins, variable, progress).tables
        return tables._replace(counts=tables.counts.take(self.encoding.codes, axis=1))

    def _build_outcome(self, prepared: PreparedData, target_class: int | None) -> SqlExpression:
        """Return the target or the indicator of `target_class`; NULL if the target is missing."""
        target = build_variable_expression(self.source, prepared.class_var)
        if target_class is None:
            return target.expression
        known_codes = [code for code in (target.key_codes or {}).values() if not np.isnan(code)]
        return build_case(
            (build_in_predicate(target.expression, target.get_keys(codes)), build_literal(value))
            for codes, value in (([target_class], 1.0), (known_codes, 0.0))
        )

    def compute_node_moments(
        self,
        tree: Tree,
        prepared: PreparedData,
        target_class: int | None,
        rows: ComparedRows,
        progress: ProgressCallback,
    ) -> CellMoments:
        """Return what `compute_cell_moments` would for all rows, were they independent."""
        predicates = SourcePredicates(self.source, tree, prepared.attributes)
        side = build_case(
            (predicate, build_literal(index))
            for index, predicate in enumerate(self._build_side_predicates())
        )
        features = predicates.feature_expressions
        inputs = build_select(
            [*features.values(), side, self._build_outcome(prepared, target_class)],
            self.source.engine.relation,
            [*features, "side", "y"],
        )
        side_ref, outcome_ref = map(build_column_ref, ("side", "y"))
        node = TreeSqlWriter(tree, predicates).build_case(build_literal).to_sql()
        terms = build_select(
            [node, side_ref, *build_centered_terms(outcome_ref, rows.center)],
            inputs,
            ["node", "side", "total", "squares"],
        ).where(substitute_template("x IS NOT NULL AND y IS NOT NULL", x=side_ref, y=outcome_ref))
        keys = [*map(build_column_ref, ("node", "side"))]
        sums = [exp.Sum(this=build_column_ref(name)) for name in ("total", "squares")]
        query = build_select(
            [*keys, build_count_star(), *sums], terms, ["node", "side", "rows", "total", "squares"]
        )
        frame = self.source.engine.fetch_frame(query.group_by(*keys), progress)
        cells = (2 * to_float_array(frame["node"]) + to_float_array(frame["side"])).astype(int)

        def sum_cells(name: str) -> np.ndarray:
            return np.bincount(cells, to_float_array(frame[name]), 2 * len(tree))

        return CellMoments.from_unit_weight_sums(
            row_counts=sum_cells("rows"),
            totals=sum_cells("total") / rows.scale,
            squares=sum_cells("squares") / rows.scale / rows.scale,
        )
