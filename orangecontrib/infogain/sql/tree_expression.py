"""Writes a tree as SQL expressions, for exported models and for queries on a source alike.

A CASE takes each row to one node. Where a missing value goes down every branch, the row stops at
that node and gets a weighted vote: the sum of each leaf's output times the row's fraction in it.
"""

import math
from collections.abc import Callable, Container, Sequence
from itertools import batched
from typing import NamedTuple, Protocol

import numpy as np
from sqlglot import exp

from ..core.stats.measures import WEKA_EPSILON
from ..core.tree.structure import NO_BRANCH, ProbabilityThreshold, Tree, compute_missing_fraction
from .nodes import (
    MAX_SUM_LENGTH,
    SqlExpression,
    build_case,
    build_number_literal,
    build_string_literal,
    chain_operands,
)

#: Before version 3.46, SQLite's parser stack has 100 entries, and an open parenthesis takes three.
_MAX_PARENTHESES = 10


class ColumnPredicates(Protocol):
    """Builds the tests on the column of a split. Each call returns a new expression."""

    def build_is_missing(self, node: int) -> SqlExpression:
        """Return a test that is true if the value is missing or unknown to the model."""

    def build_is_known(self, node: int) -> SqlExpression:
        """Return a test that is true for every other value."""

    def build_is_at_most(self, node: int) -> SqlExpression:
        """Return a test that is true if the number does not exceed the threshold of `node`."""

    def build_is_in_branch(self, child: int) -> SqlExpression:
        """Return a test that is true if the category takes the branch to `child`."""


class CaseExpression(NamedTuple):
    """A CASE to which more conditions can be prepended."""

    reversed_whens: list[tuple[SqlExpression, SqlExpression]]
    default: SqlExpression | None
    nesting_depth: int

    def to_sql(self) -> SqlExpression:
        """Return the CASE node, or only the default if there are no conditions."""
        if not self.reversed_whens:
            return self.default or exp.Null()
        return build_case(reversed(self.reversed_whens), self.default)


class _Term(NamedTuple):
    expression: SqlExpression
    parenthesis_depth: int


class TreeSqlWriter:
    """Builds the expressions of `tree`.

    `count_terms` receives the size of each part before it is built, and may raise.
    """

    def __init__(
        self,
        tree: Tree,
        predicates: ColumnPredicates,
        count_terms: Callable[[int], None] = lambda _count: None,
    ) -> None:
        self._tree = tree
        self._predicates = predicates
        self._count_terms = count_terms

    def build_case(
        self, get_value: Callable[[int], SqlExpression | None], max_nested_height: float = math.inf
    ) -> CaseExpression:
        """Return `get_value` of the node at which each row stops; None stands for NULL.

        In a subtree higher than `max_nested_height`, the deepest child continues in its parent's
        CASE, which limits the nesting.
        """
        tree = self._tree
        self._count_terms(len(tree))
        cases: dict[int, CaseExpression] = {}
        heights = np.zeros(len(tree), int)
        for node in reversed(range(len(tree))):
            if tree.is_leaf[node]:
                cases[node] = CaseExpression(
                    reversed_whens=[], default=get_value(node), nesting_depth=0
                )
                continue
            child_cases = {child: cases.pop(child) for child in tree.get_children(node)}
            heights[node] = 1 + heights[list(child_cases)].max()
            is_flattened = heights[node] > max_nested_height
            cases[node] = self._build_node_case(node, child_cases, is_flattened, get_value)
        return cases[0]

    def _build_node_case(
        self,
        node: int,
        child_cases: dict[int, CaseExpression],
        is_flattened: bool,
        get_value: Callable[[int], SqlExpression | None],
    ) -> CaseExpression:
        missing_branch = self._tree.splits.missing_branch.item(node)
        missing_child = None
        if missing_branch != NO_BRANCH:
            missing_child = self._tree.get_children(node)[missing_branch]
        last_child = missing_child
        if is_flattened:
            last_child = max(child_cases, key=lambda child: child_cases[child].nesting_depth)
        if last_child is None:
            tail = CaseExpression(reversed_whens=[], default=get_value(node), nesting_depth=1)
        else:
            tail = child_cases.pop(last_child)
            if not is_flattened and tail.reversed_whens:
                tail = CaseExpression(
                    reversed_whens=[], default=tail.to_sql(), nesting_depth=tail.nesting_depth + 1
                )
        whens = tail.reversed_whens
        tested_children = [child for child in child_cases if child != missing_child]
        if last_child is not None and last_child != missing_child:
            # NULL is not false, so only a CASE can tell that a row does not take the branch.
            takes_last = build_case(
                [(self._build_branch_test(last_child), build_number_literal(1))],
                build_number_literal(0),
            )
            if missing_child is None:
                missing_value = get_value(node) or exp.Null()
            else:
                missing_value = child_cases[missing_child].to_sql()
            whens.append(
                (exp.EQ(this=takes_last, expression=build_number_literal(0)), missing_value)
            )
        for child in reversed(tested_children):
            test = self._build_branch_test(child, tested_children)
            whens.append((test, child_cases[child].to_sql()))
        child_depths = (child_case.nesting_depth + 1 for child_case in child_cases.values())
        nesting_depth = max([tail.nesting_depth, 1, *child_depths])
        return CaseExpression(
            reversed_whens=whens, default=tail.default, nesting_depth=nesting_depth
        )

    def _build_branch_test(self, child: int, tested_children: Container[int] = ()) -> SqlExpression:
        """Return a test that is true for the known values that go to `child`, and no missing one.

        Rows of the earlier branches in `tested_children` are handled, and may go either way.
        """
        node = self._tree.parent.item(child)
        branch = self._tree.get_branch_index(child)
        threshold = self._tree.splits.threshold.item(node)
        if math.isinf(threshold):  # The split separates only the missing values.
            is_known_branch = branch == (threshold < 0)
            return self._predicates.build_is_known(node) if is_known_branch else exp.false()
        if math.isnan(threshold):
            return self._predicates.build_is_in_branch(child)
        test = self._predicates.build_is_at_most(node)
        if not branch:
            return test
        if isinstance(test, exp.Or) and child - 1 in tested_children:
            test = test.this
        if isinstance(test, exp.LTE):
            return exp.GT(this=test.this, expression=test.expression)
        return exp.Not(this=exp.Paren(this=test))

    def build_vote(self, outputs: np.ndarray) -> SqlExpression:
        """Return the sum of the leaves' `outputs`, each times the fraction of the row in it."""
        tree = self._tree
        contributes = tree.sum_subtrees(tree.is_leaf & (outputs != 0)) > 0
        self._count_terms(int(contributes.sum()))
        terms: dict[int, list[_Term]] = {}
        for node in np.flatnonzero(contributes & ~tree.is_leaf)[::-1].tolist():
            children = [child for child in tree.get_children(node) if contributes[child]]
            leaf_outputs = {child: outputs[child] for child in children if tree.is_leaf[child]}
            terms[node] = []
            if leaf_outputs:
                leaf_value = self._build_branch_value(node, leaf_outputs)
                terms[node].append(_Term(expression=leaf_value, parenthesis_depth=0))
            for child in children:
                for term in _group_terms(terms.pop(child, [])):
                    self._count_terms(term.parenthesis_depth >= _MAX_PARENTHESES)
                    fraction = self._build_branch_value(node, {child: 1.0})
                    product = exp.Mul(this=term.expression, expression=fraction)
                    terms[node].append(term._replace(expression=product))
        return _add_terms(terms[0]).expression if terms else build_number_literal(0)

    def _build_branch_value(self, node: int, values: dict[int, float]) -> SqlExpression:
        """Return the value of the child of `node` that a row takes; 0 for one not in `values`."""
        tree = self._tree
        missing_branch = tree.splits.missing_branch.item(node)

        def get_missing_fraction(child: int) -> float:
            if missing_branch != NO_BRANCH:
                return tree.get_branch_index(child) == missing_branch
            return compute_missing_fraction(
                tree.fitted.weight[child], tree.fitted.weight[node], len(tree.get_children(node))
            )

        missing_value = sum(get_missing_fraction(child) * value for child, value in values.items())
        whens = [
            (
                self._predicates.build_is_missing(node),
                build_number_literal(missing_value, as_float=True),
            )
        ]
        whens += [
            (self._build_branch_test(child, values), build_number_literal(value))
            for child, value in values.items()
        ]
        return build_case(whens, build_number_literal(0))


def build_predicted_class(
    probabilities: dict[int, SqlExpression],
    class_names: Sequence[str],
    threshold: ProbabilityThreshold | None,
) -> SqlExpression:
    """Return the name of the class that `probabilities`, by class index, predict.

    That is `threshold.target_class` if its probability reaches the threshold. Otherwise it is the
    most probable remaining class; ties go to the lowest index.
    """
    candidates = [
        index for index in probabilities if threshold is None or index != threshold.target_class
    ]
    whens = []
    if threshold is not None:
        minimum = build_number_literal(threshold.probability - WEKA_EPSILON)
        is_reached = exp.GTE(this=probabilities[threshold.target_class].copy(), expression=minimum)
        whens.append((is_reached, build_string_literal(class_names[threshold.target_class])))
    for position, index in enumerate(candidates[:-1]):
        comparisons = (
            exp.GTE(
                this=exp.Add(
                    this=probabilities[index].copy(), expression=build_number_literal(WEKA_EPSILON)
                ),
                expression=probabilities[later_index].copy(),
            )
            for later_index in candidates[position + 1 :]
        )
        whens.append(
            (chain_operands(exp.And, comparisons), build_string_literal(class_names[index]))
        )
    last_name = build_string_literal(class_names[candidates[-1]])
    return build_case(whens, last_name) if whens else last_name


def _group_terms(terms: list[_Term]) -> list[_Term]:
    """Put terms in one parenthesis, to share a factor, except those that are nested too deeply."""
    deep_terms = [term for term in terms if term.parenthesis_depth >= _MAX_PARENTHESES]
    other_terms = [term for term in terms if term.parenthesis_depth < _MAX_PARENTHESES]
    return (
        [*deep_terms, _parenthesize_term(_add_terms(other_terms))]
        if len(other_terms) > 1
        else terms
    )


def _parenthesize_term(term: _Term) -> _Term:
    return _Term(
        expression=exp.Paren(this=term.expression), parenthesis_depth=term.parenthesis_depth + 1
    )


def _add_terms(terms: list[_Term]) -> _Term:
    """Sum in batches, because the parse tree of n chained additions has depth n."""
    while len(terms) > MAX_SUM_LENGTH:
        terms = [
            _parenthesize_term(_add_terms([*batch])) for batch in batched(terms, MAX_SUM_LENGTH)
        ]
    total = chain_operands(exp.Add, (term.expression for term in terms))
    return _Term(expression=total, parenthesis_depth=max(term.parenthesis_depth for term in terms))
