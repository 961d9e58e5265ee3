"""A fitted tree as an Orange model."""

import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from Orange.base import TreeModel
from Orange.data import Domain, Table, Variable

from ..core.data.dataset import Features
from ..core.evaluation.segments import SegmentStatistics, compute_segment_statistics
from ..core.runtime.parallel import ProgressCallback, ignore_progress
from ..core.tree.methods import TreeParams
from ..core.tree.predict import find_leaf_indices, predict, predict_labels
from ..core.tree.structure import Tree
from ..data.preparation import HIGH_VALUES, LOW_VALUES
from ..data.tables import build_features
from ..data.targets import get_default_target_class
from ..models.base import MatchingModel
from ..sources.source import Source
from . import graphviz, serialization
from .rules import Rule, RuleExtractor, get_used_features
from .segments import Segment, build_segment_list, get_class_index
from .simplification import add_wording, select_simplified_nodes, simplify_wording
from .training_metadata import TrainingMetadata
from .viewer_node import ViewerNode
from .weka_text import format_tree
from .wording import select_largest_nodes, store_rule_order

#: Rules are simplified on demand. These limit the number of rules, and of rules times rows, that
#: are simplified in advance for the GUI thread.
_MAX_PRECOMPUTED_RULES = 500
_MAX_PRECOMPUTED_WORK = 40_000_000


class ID3Model(MatchingModel, TreeModel):
    """A fitted classification or regression tree, as returned by `ID3Learner`.

    Calling the model on a table predicts its rows. Columns and categories are matched by name,
    and those that cannot be matched cause a `NewDataWarning`. A pickled model contains no
    training rows.

    Parameters
    ----------
    tree : Tree
    tree_params : TreeParams
        The parameters with which `tree` was fitted.
    domain : Domain
        The features and the target of `tree`, after preprocessing.
    original_domain : Domain
        The domain of the training table before preprocessing.
    identifier_names : list of str
        The names of the columns that were excluded as identifiers.
    segment_names : dict of int to str, optional
        The user's name of each leaf that has one.
    """

    __module__ = "orangecontrib.infogain"  # The import path that is stored in pickles.
    noun = "tree"
    _LARGE_SOURCE_HINT = "Use write_scores, or give its table(), which is a sample."
    #: Whether rules are whole paths with the model's own thresholds, as in a textbook.
    has_literal_wording = False
    #: The metadata of all rows, if `original_data` is only a sample of those in the tree.
    source_metadata: TrainingMetadata | None = None

    def __init__(
        self,
        tree: Tree,
        tree_params: TreeParams,
        domain: Domain,
        original_domain: Domain,
        identifier_names: list[str],
        segment_names: dict[int, str] | None = None,
    ) -> None:
        super().__init__(domain, original_domain)
        #: Predicts as `tree` does, but may lack its summary.
        self.predicting_tree = tree
        self._summarize: Callable[[Tree], Tree] | None = None
        self.tree_params = tree_params
        self.identifier_names = identifier_names
        self.segment_names = segment_names or {}
        self.name = "ID3 Tree"
        if self.domain.class_var.is_discrete:
            self.used_vals = [np.flatnonzero(tree.get_class_counts(0))]

    def __repr__(self) -> str:
        return f"<ID3Model: {self.tree_params.preset}, {self.leaf_count()} leaves>"

    def defer_summary(self, summarize: Callable[[Tree], Tree]) -> None:
        """Apply `summarize` on the first use of `tree`, so that predicting does not compute it."""
        self._summarize = summarize

    @cached_property
    def tree(self) -> Tree:
        """The tree, with the statistics that describe its training rows."""
        tree = self.predicting_tree
        return tree if self._summarize is None else self._summarize(tree)

    # Inspection and export

    @cached_property
    def rule_extractor(self) -> RuleExtractor:
        """The tree's `RuleExtractor`, built on first use since that scans the training rows."""
        if self.original_data is None or self.source_metadata is not None:
            return self._create_extractor(self.source_metadata)
        features = self.extract_features(self.original_data)
        metadata = TrainingMetadata.from_features(self.tree, features)
        extractor = self._create_extractor(metadata)
        if self.has_literal_wording:
            return extractor
        if self.tree_params.method.has_round_thresholds:
            return self._create_extractor(
                add_wording(extractor, features, self.tree.splits.threshold)
            )
        return self._create_extractor(simplify_wording(extractor, features))

    def _create_extractor(self, metadata: TrainingMetadata | None) -> RuleExtractor:
        return RuleExtractor(self.tree, self.fitted_domain, metadata, self.segment_names)

    def precompute_views(self) -> None:
        """Fill the caches that drawing reads, so that the GUI thread runs no kernel."""
        _ = self.rule_extractor, self.tree.preorder, self.tree.depth, self.tree.fitted.gain
        max_count = _MAX_PRECOMPUTED_WORK // max(self._row_count_in_memory, 1)
        leaf_count = min(_MAX_PRECOMPUTED_RULES, max_count)
        for leaf in select_largest_nodes(self.tree, self.tree.is_leaf, leaf_count):
            self.rule_extractor.get_path_conditions(leaf)

    @property
    def _row_count_in_memory(self) -> int:
        return 0 if self.original_data is None else len(self.original_data)

    def leaf_count(self) -> int:
        """Return the number of leaves."""
        return int(self.predicting_tree.is_leaf.sum())

    def node_count(self) -> int:
        """Return the number of nodes, including the leaves."""
        return len(self.predicting_tree)

    def depth(self) -> int:
        """Return the number of splits on the longest path from the root to a leaf."""
        return len(self.predicting_tree.level_start) - 2

    def rules(self) -> list[Rule]:
        """Return one if-then rule for each leaf, with its whole path, so that any row meets one.

        Returns
        -------
        list of Rule
            Strings in depth-first order, with the leaf's statistics as attributes.
        """
        return list(self.rule_extractor.literal.iter_rules())

    def segments(self, of: str | None = None) -> list[Segment]:
        """Return the non-empty leaves, by descending rate of a class or mean of a numeric target.

        Parameters
        ----------
        of : str, optional
            The name of the target class. The default is the rarer of two classes; with more
            classes, it is each leaf's own prediction. For a numeric target, it is "high", the
            default, or "low", which lists the lowest mean first.

        Returns
        -------
        list of Segment

        Raises
        ------
        DataError
            If `of` is not a class of the target.
        """
        segments = self._compute_segment_statistics(of)
        return build_segment_list(self.rule_extractor, segments, self._resolve_target_class(of))

    def _resolve_target_class(self, name: str | None) -> int | None:
        if not self.target.is_discrete and name in (None, HIGH_VALUES, LOW_VALUES):
            return None
        if name is None:
            return get_default_target_class(self.target, self.tree.get_class_counts(0))
        return get_class_index(self.target, name)

    def _compute_segment_statistics(self, name: str | None) -> SegmentStatistics:
        is_ascending = not self.target.is_discrete and name == LOW_VALUES
        return compute_segment_statistics(self.tree, self._resolve_target_class(name), is_ascending)

    def write_scores(
        self,
        source: Source,
        path: str | os.PathLike[str],
        of: str | None = None,
        leaves: Collection[int] | None = None,
        replace: bool = False,
    ) -> int:
        """Write the rows of `source` to a file, with their prediction, probabilities and segment.

        Parameters
        ----------
        source : Source
            The result of `open_source`.
        path : str or path-like
            A ".parquet" or ".csv" file.
        of : str, optional
            The name of the class by which the segments are numbered, as in `segments`.
        leaves : collection of int, optional
            Write only the rows in these leaves.
        replace : bool, default=False
            Whether an existing file is overwritten, instead of being an error.

        Returns
        -------
        int
            The number of rows written.
        """
        segments = self._compute_segment_statistics(of)
        return self.write_segments(source, path, segments, leaves, replace)

    def write_segments(
        self,
        source: Source,
        path: str | os.PathLike[str],
        segments: SegmentStatistics,
        leaves: Collection[int] | None,
        replace: bool,
        progress: ProgressCallback = ignore_progress,
    ) -> int:
        """Write scored rows as `write_scores` does, with the numbering of `segments`."""
        from ..sources.scoring import write_scores  # sqlglot is slow to import.

        node_ranks = segments.get_node_ranks(len(self.tree))
        label_by_leaf: dict[int, int | str] = {
            leaf: self.segment_names.get(leaf) or int(node_ranks[leaf])
            for leaf in segments.leaf_indices.tolist()
        }
        return write_scores(
            source, self.tree, self.fitted_domain, path, label_by_leaf, leaves, replace, progress
        )

    def to_text(self, max_lines: int | None = None) -> str:
        """Format the tree as Weka prints it.

        Parameters
        ----------
        max_lines : int, optional
            The maximum number of branches to print.

        Returns
        -------
        str
        """
        return format_tree(self.rule_extractor, self.tree_params, max_lines)

    def to_dot(self, of: str | None = None) -> str:
        """Return the tree in Graphviz's DOT language.

        Parameters
        ----------
        of : str, optional
            The name of a class whose rate the leaves show, instead of their prediction.

        Returns
        -------
        str
        """
        target_class = None if of is None else self._resolve_target_class(of)
        return graphviz.to_dot(self.rule_extractor, target_class)

    def to_sql(self, dialect: str | None = None, clean_columns: bool = False) -> str:
        """Export the tree as a SQL expression that computes its prediction.

        Parameters
        ----------
        dialect : str, optional
            A sqlglot dialect, such as "postgres", "duckdb", "sqlite" or "spark". The default
            output runs in the first three.
        clean_columns : bool, default=False
            Whether the database holds as numbers and dates what the training file had as text.

        Returns
        -------
        str
            An expression to put after SELECT.

        Raises
        ------
        DataError
            If `dialect` is unknown, the tree is too large for a database, or it splits on a
            feature that a preprocessor derived or that SQL cannot read as it was repaired.
        """
        from . import sql_export  # sqlglot is slow to import.

        self.check_unprocessed_features()
        return sql_export.to_sql(self.rule_extractor, dialect, clean_columns)

    def get_used_features(self) -> list[Variable]:
        """Return the features that the tree splits on, in domain order."""
        return get_used_features(self.predicting_tree, self.domain)

    # Prediction

    @property
    def class_totals(self) -> np.ndarray:
        return self.predicting_tree.get_class_counts(0)

    def predict_outputs(self, features: Features) -> np.ndarray:
        return predict(self.predicting_tree, features).probabilities

    def predict_labels(self, features: Features) -> np.ndarray:
        return predict_labels(self.predicting_tree, features)

    def _to_classifier(self) -> "ID3Model":
        """Return a model of the same tree whose `domain` has the categorical `target`."""
        original_domain = self.original_domain
        return ID3Model(
            tree=self.predicting_tree,
            tree_params=self.tree_params,
            domain=self.fitted_domain,
            original_domain=Domain(original_domain.attributes, self.target, original_domain.metas),
            identifier_names=self.identifier_names,
        )

    def predict(self, X: Any) -> tuple[np.ndarray, np.ndarray] | np.ndarray:
        """Predict a matrix in the model's domain: (labels, probabilities), or numeric values."""
        prediction = predict(self.predicting_tree, build_features(X, self.domain.attributes))
        if self._class_values is not None:
            return self._class_values[prediction.labels.astype(int)]
        if self.target.is_discrete:
            return prediction.labels, prediction.probabilities
        return prediction.probabilities[:, 0]

    def leaves(self, data: Table) -> np.ndarray:
        """Return the leaf that each row of `data` reaches.

        A row that is distributed over all branches at a missing value follows the largest one.

        Parameters
        ----------
        data : Table

        Returns
        -------
        ndarray of shape (n_rows,), integer dtype
            Node indices, as in `Segment.leaf`.
        """
        return find_leaf_indices(self.predicting_tree, self.extract_features(data))

    def find_rows_in_nodes(self, nodes: Iterable[int], features: Features) -> np.ndarray:
        """Return the indices of the rows whose leaf, as in `leaves`, is under any of `nodes`."""
        tree = self.predicting_tree
        is_selected = np.zeros(len(tree), bool)
        for node in nodes:
            is_selected[tree.get_subtree_nodes(node)] = True
        return np.flatnonzero(is_selected[find_leaf_indices(tree, features)])

    # The interface that Orange's tree viewers require

    @cached_property
    def root(self) -> ViewerNode:
        return ViewerNode(self.rule_extractor, self._class_values, index=0, parent=None)

    @cached_property
    def instances(self) -> Table:
        """The training rows or, after unpickling, one all-missing row: the viewers need a row."""
        if self.original_data is not None:
            return self.original_data
        missing_row = np.full((1, len(self.domain.variables)), np.nan)
        return Table.from_numpy(self.domain, missing_row)

    def rule(self, node: ViewerNode) -> list[str]:
        """Return the conditions on the path to `node`, as text."""
        return [str(condition) for condition in self.rule_extractor.get_path_conditions(node.index)]

    def get_indices(self, nodes: Iterable[ViewerNode]) -> np.ndarray | None:
        """Return the indices of the training rows in `nodes`; None without rows or nodes."""
        node_indices = [node.index for node in nodes]
        if self.original_data is None or not node_indices:
            return None
        return self.find_rows_in_nodes(node_indices, self.extract_features(self.instances))

    def get_instances(self, nodes: Iterable[ViewerNode]) -> Table | None:
        """Return the training rows in `nodes`; None without rows or nodes."""
        row_indices = self.get_indices(nodes)
        return None if row_indices is None else self.instances[row_indices]

    # Pickling

    def __getstate__(self) -> dict[str, Any]:
        model_state = serialization.ModelState(
            tree=self.tree,
            tree_params=self.tree_params,
            domain=self.fitted_domain,
            original_domain=self.original_domain,
            identifier_names=self.identifier_names,
            segment_names=self.segment_names,
        )
        metadata = self.rule_extractor.training_metadata
        if wording := metadata.wording:
            nodes = select_simplified_nodes(self.tree, self._row_count_in_memory)
            rule_order = store_rule_order(wording.rule_order, self.tree, nodes)
            metadata = replace(metadata, wording=wording._replace(rule_order=rule_order))
        state = serialization.serialize_model(model_state, metadata)
        return {**state, "name": self.name}

    def __setstate__(self, state: dict[str, Any]) -> None:
        model_state, metadata = serialization.deserialize_model(state)
        ID3Model.__init__(
            self,
            tree=model_state.tree,
            tree_params=model_state.tree_params,
            domain=model_state.domain,
            original_domain=model_state.original_domain,
            identifier_names=model_state.identifier_names,
            segment_names=model_state.segment_names,
        )
        self.name = state["name"]
        self.rule_extractor = self._create_extractor(metadata)
