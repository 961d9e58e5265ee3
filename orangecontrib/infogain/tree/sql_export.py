"""Export of a model as one SQL expression that computes the same predictions."""

import re
from collections.abc import Callable

import numpy as np
from sqlglot import exp

from ..core.errors import DataError
from ..core.stats.measures import WEKA_EPSILON
from ..sql.exported_columns import SqlColumn
from ..sql.exported_model import build_sqlite_check, check_exportable, render_sql
from ..sql.nodes import (
    SqlExpression,
    build_case,
    build_is_null,
    build_number_literal,
    build_string_literal,
)
from ..sql.tree_expression import TreeSqlWriter, build_predicted_class
from .rules import RuleExtractor

#: The maximum number of nodes written. A node counts once for each class whose vote includes it.
MAX_TERMS = 50_000
#: PostgreSQL allows 1,664 columns in a SELECT.
_MAX_COLUMNS = 1_600
#: SQLite allows an expression depth of 1,000, and a vote has one factor per tree level.
_MAX_VOTE_DEPTH = 200
#: Before version 3.46, SQLite's parser stack holds 100 symbols, and an open CASE takes six.
_MAX_CASE_DEPTH = 10
#: A subtree up to this height is written as nested CASEs, which is the most readable form.
_MAX_NESTED_HEIGHT = 4
#: What could open or close a comment, or be taken for an escape or a parameter by a client.
_UNSAFE_COMMENT_PATTERN = re.compile(r"[*\\{}\x00-\x1f]")


def to_sql(extractor: RuleExtractor, dialect: str | None, are_columns_clean: bool) -> str:
    """Return the SQL expression of `extractor.tree`; see `ID3Model.to_sql`."""
    features = extractor.get_used_features()
    check_exportable(features, dialect, are_columns_clean)
    return render_sql(_ExpressionBuilder(extractor, dialect).build_expression(), features, dialect)


def _build_limit_error(reason: str) -> DataError:
    return DataError(
        f"This tree {reason} for a database to run as SQL. Prune it, or limit its depth."
    )


class _ExportPredicates:
    """`ColumnPredicates` on the user's table. `build_value` returns a column by its index."""

    def __init__(
        self,
        extractor: RuleExtractor,
        columns: dict[int, SqlColumn],
        build_value: Callable[[int], SqlExpression],
    ) -> None:
        self._extractor = extractor
        self._splits = extractor.tree.splits
        self._columns = columns
        self._build_value = build_value

    def _get_column(self, node: int) -> tuple[SqlColumn, SqlExpression]:
        column_index = self._splits.feature.item(node)
        return self._columns[column_index], self._build_value(column_index)

    def build_is_missing(self, node: int) -> SqlExpression:
        # Only the vote tests this, and there an unknown category has already become NULL.
        _, value = self._get_column(node)
        return build_is_null(value)

    def build_is_known(self, node: int) -> SqlExpression:
        column, value = self._get_column(node)
        return column.build_known_value_predicate(value)

    def build_is_at_most(self, node: int) -> SqlExpression:
        column, value = self._get_column(node)
        threshold = self._splits.threshold.item(node)
        gap = self._extractor.training_metadata.get_threshold_gap(node)
        return column.build_threshold_predicate(value, threshold, gap)

    def build_is_in_branch(self, child: int) -> SqlExpression:
        column, value = self._get_column(self._extractor.tree.parent.item(child))
        codes = self._extractor.get_edge_condition(child).get_allowed_codes()
        return column.build_in_predicate(value, codes)


class _ExpressionBuilder:
    """Builds a tree's expression within the limits of PostgreSQL, DuckDB and SQLite."""

    def __init__(self, extractor: RuleExtractor, dialect: str | None) -> None:
        self.extractor = extractor
        self.tree = extractor.tree
        self.dialect = dialect
        self.n_terms = 0
        used_columns = np.unique(self.tree.splits.feature[~self.tree.is_leaf]).tolist()
        self.columns = {
            index: SqlColumn(extractor.attributes[index], dialect) for index in used_columns
        }

    def build_expression(self) -> SqlExpression:
        """Return the tree's CASE expression, with the vote as a fallback for missing values."""
        writer = self._create_writer(lambda index: self.columns[index].build_value_expression())
        root = writer.build_case(self._build_leaf_value, _MAX_NESTED_HEIGHT)
        if root.nesting_depth > _MAX_CASE_DEPTH:
            raise _build_limit_error("is too large")
        root.reversed_whens.extend(build_sqlite_check(self.columns.values(), self.dialect))
        if not self.tree.distributes_missing:
            return root.to_sql()
        vote = exp.Subquery(this=self._build_vote())
        vote.this.add_comments(["At a blank or unseen value, the branches vote."])
        return exp.Coalesce(this=root.to_sql(), expressions=[vote])

    def _create_writer(self, build_value: Callable[[int], SqlExpression]) -> TreeSqlWriter:
        predicates = _ExportPredicates(self.extractor, self.columns, build_value)
        return TreeSqlWriter(self.tree, predicates, self._count_terms)

    def _count_terms(self, n_terms: int) -> None:
        self.n_terms += n_terms
        if self.n_terms > MAX_TERMS:
            raise _build_limit_error("is too large")

    def _build_leaf_value(self, node: int) -> SqlExpression | None:
        """Return the prediction of `node` as a literal, or None if it is not a leaf."""
        if not self.tree.is_leaf[node]:
            return None
        if self.extractor.is_regression:
            value = build_number_literal(self.extractor.predicted_values[node], as_float=True)
        else:
            value = build_string_literal(self.extractor.format_prediction(node))
        if name := self.extractor.segment_names.get(node):
            value.add_comments([_UNSAFE_COMMENT_PATTERN.sub(" ", f"Segment: {name}")])
        return value

    def _build_vote(self) -> exp.Select:
        """Return the query that predicts a row which is distributed over several leaves."""
        tree = self.tree
        if tree.depth[-1] > _MAX_VOTE_DEPTH:
            raise _build_limit_error("is too deep")
        aliased_values = [
            column.build_known_value_expression().as_(self._build_alias(index), copy=False)
            for index, column in self.columns.items()
        ]
        outputs = tree.node_values[tree.prediction_node].tocsc()

        def get_node_outputs(label: int) -> np.ndarray:
            return outputs[:, [label]].toarray().ravel()

        threshold = tree.probability_threshold
        if threshold is None:
            labels = np.flatnonzero(np.diff(outputs.indptr)).tolist()
        else:
            labels = [label for label in range(outputs.shape[1]) if label != threshold.target_class]
        if len(aliased_values) > _MAX_COLUMNS:
            raise _build_limit_error("asks about too many columns")
        writer = self._create_writer(lambda index: exp.Column(this=self._build_alias(index)))
        values_query = self._build_subquery(exp.Select(expressions=aliased_values), "cells")
        if self.extractor.is_regression:
            prediction = writer.build_vote(get_node_outputs(0))
            return exp.Select(expressions=[prediction]).from_(values_query, copy=False)

        class_names = self.extractor.target.values
        class_literals = [build_string_literal(class_names[label]) for label in labels]
        if len(labels) == 2 and threshold is None:
            margin = writer.build_vote(get_node_outputs(labels[1]) - get_node_outputs(labels[0]))
            is_second_class = exp.GT(this=margin, expression=build_number_literal(WEKA_EPSILON))
            prediction = build_case([(is_second_class, class_literals[1])], class_literals[0])
            return exp.Select(expressions=[prediction]).from_(values_query, copy=False)

        self._count_terms(len(labels) ** 2 // 2)
        voting_labels = labels if threshold is None else [*labels, threshold.target_class]
        votes = [
            writer.build_vote(get_node_outputs(label)).as_(f"_p{label}", copy=False)
            for label in voting_labels
        ]
        votes_query = self._build_subquery(
            exp.Select(expressions=votes).from_(values_query, copy=False), "votes"
        )
        probabilities = {label: exp.column(f"_p{label}") for label in voting_labels}
        prediction = build_predicted_class(probabilities, class_names, threshold)
        return exp.Select(expressions=[prediction]).from_(votes_query, copy=False)

    def _build_alias(self, column: int) -> exp.Identifier:
        """Return an alias that is short enough for PostgreSQL and does not shadow the column."""
        name = "".join(filter(str.isalnum, self.extractor.attributes[column].name))
        return exp.to_identifier(f"_{column}_{name[:12]}", quoted=True)

    def _build_subquery(self, select: exp.Select, alias: str) -> SqlExpression:
        # Without a LIMIT, PostgreSQL and SQLite inline a column's expression at every reference.
        if self.dialect in (None, "postgres", "sqlite"):
            select = select.limit(1, copy=False)
        return select.subquery(alias, copy=False)
