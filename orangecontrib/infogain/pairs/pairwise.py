"""Mutual information and interaction information for every pair of a table's columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from Orange.data import Table, Variable

from ..core.binning.bins import Bins, encode_columns
from ..core.binning.discretization import compute_default_bin_count, find_bins
from ..core.data.dataset import Dataset
from ..core.data.units import compute_design_effects
from ..core.errors import DataError
from ..core.pairs import dependence
from ..core.pairs.information_matrix import compute_information_matrix
from ..core.ranking.scoring import validate_bin_count
from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..core.stats.measures import compute_symmetrical_uncertainty, flush_to_zero
from ..data.group_columns import find_group_column
from ..data.options import DataOptions
from ..data.preparation import flag_identifiers
from ..data.repairs import repair_table_once
from ..data.row_structure import RowStructure
from ..data.tables import build_features, compute_row_weights, require_rows
from ..sources.source import Source

#: The pairwise results for this many columns take about a gigabyte.
MAX_COLUMNS = 4_000
#: The bin codes of this many elements (rows times columns) take about a gigabyte.
MAX_CELLS = 1_000_000_000
#: The limit on pairs times classes: interactions take one pass over the pairs for each class.
MAX_PAIR_PASSES = 300_000_000


@dataclass(frozen=True, eq=False)
class DiscretizedTable:
    """The bin codes of a table's features and targets. Missing values form a separate bin.

    Attributes
    ----------
    variables : tuple of Variable
        The features, followed by the targets.
    codes : ndarray of shape (n_variables, n_active_rows), integer dtype
        The bin index of each variable in each row of positive weight.
    cardinalities : ndarray of shape (n_variables,), dtype int64
        The largest code of each variable, plus 1.
    weights : ndarray of shape (n_active_rows,), dtype float64
    bins : list of (Bins, int)
        For each variable, its `Bins` and its column index in them.
    n_bins : int
        The requested number of bins per numeric variable.
    data : Table
        The input table after `DataOptions.transform_table`.
    dataset : Dataset
        The features, with all rows.
    structure : RowStructure
        The duplicate rows and the groups.
    """

    variables: tuple[Variable, ...]
    codes: np.ndarray
    cardinalities: np.ndarray
    weights: np.ndarray
    bins: list[tuple[Bins, int]]
    n_bins: int
    data: Table
    dataset: Dataset
    structure: RowStructure

    @cached_property
    def design_effects(self) -> np.ndarray | float:
        """The result of `estimate_pair_design_effects`, or 1 if the rows form no groups."""
        units = self.structure.get_units()
        if units is None or units.are_duplicates:  # Duplicates are absent from `codes`.
            return 1.0
        rows = self.dataset.row_indices
        unit_sizes = compute_design_effects(self.dataset, units._replace(correlation=1.0))[rows]
        return dependence.estimate_pair_design_effects(
            self.codes,
            [variable.is_continuous for variable in self.variables],
            units.indices[rows],
            np.average(unit_sizes, weights=self.weights),
        )


def check_size_limits(data: Table) -> None:
    """Raise `DataError` if `data` exceeds `MAX_COLUMNS` or `MAX_CELLS`."""
    n_columns = len(data.domain.variables)
    if n_columns > MAX_COLUMNS or n_columns * len(data) > MAX_CELLS:
        raise DataError(
            f"{n_columns:,} columns of {len(data):,} rows are too many to compare in pairs: the "
            f"limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Keep the best columns "
            "with Info Gain Ranker first."
        )


def discretize_columns(
    data: Table,
    n_bins: int | None = None,
    options: DataOptions = DataOptions(),  # noqa: B008  (it is frozen)
    progress: ProgressCallback = ignore_progress,
) -> DiscretizedTable:
    """Encode the features and targets of `data`, each numeric one in equal-frequency bins.

    The bins of a column do not depend on any other column. `n_bins` defaults to a number that
    depends on the row count.
    """
    require_rows(data)
    check_size_limits(data)
    data = options.transform_table(repair_table_once(data, options))
    domain = data.domain
    if len(domain.variables) < 2:
        raise DataError(
            "Mutual information needs at least two categorical or numeric columns. "
            "Make more columns features with Select Columns."
        )
    if n_bins is not None:
        validate_bin_count(n_bins)
    weights_are_counts = options.weights == "counts"
    weights = compute_row_weights(data, weights_are_counts)
    dataset = Dataset.from_features(build_features(data.X, domain.attributes), weights)
    if domain.class_vars:
        dataset = replace(dataset, target_values=data.get_column(domain.class_vars[0]))
    dataset = replace(dataset, weights_are_counts=weights_are_counts)
    structure = _build_row_structure(data, dataset, options)
    dataset = structure.dataset
    units = structure.get_units(scale_progress(progress, 0, 0))
    if units is not None and units.are_duplicates:
        weights = dataset.drop_duplicate_rows(units.indices).weights
    active_rows = slice(None) if weights.all() else weights > 0
    n_bins = n_bins or compute_default_bin_count(weights.sum())

    y = data.Y if sp.issparse(data.Y) else data.Y.reshape(len(data), len(domain.class_vars))
    code_blocks = []
    cardinality_blocks = []
    variable_bins = []
    for x, variables in ((data.X, domain.attributes), (y, domain.class_vars)):
        if not variables:
            continue
        block = Dataset.from_features(build_features(x, variables), weights)
        bins = find_bins(block, "equal_frequency", n_bins, progress)
        codes = encode_columns(block.features, bins, np.arange(len(variables)), column_major=True)
        codes = codes[:, active_rows]
        code_blocks.append(codes)
        cardinality_blocks.append(codes.max(axis=1).astype(np.int64) + 1)
        variable_bins += [(bins, column) for column in range(len(variables))]
    return DiscretizedTable(
        variables=domain.variables,
        codes=np.ascontiguousarray(np.concatenate(code_blocks)),
        cardinalities=np.concatenate(cardinality_blocks),
        weights=weights[active_rows],
        bins=variable_bins,
        n_bins=n_bins,
        data=data,
        dataset=dataset,
        structure=structure,
    )


def _build_row_structure(data: Table, dataset: Dataset, options: DataOptions) -> RowStructure:
    """Return the structure of `data`, with the identifiers flagged in its `dataset`."""
    group_column = find_group_column(data, dataset.row_indices, options.group_column)
    target_values = dataset.target_values
    if target_values is None or np.isnan(target_values).any():
        # Without an ID, groups are recognized by the target that their rows share.
        target_values = None
        options = replace(options, group_column=group_column and group_column.name)
    return RowStructure(
        data=data,
        options=options,
        dataset=flag_identifiers(dataset, data.domain.attributes, options, group_column),
        target_values=target_values,
        group_column=group_column,
    )


def mutual_information(data: Table | Source, bins: int | None = None, **options: Any) -> np.ndarray:
    """Compute the mutual information of every pair of features and targets.

    Numeric columns are discretized into equal-frequency bins. Missing values form a separate bin.

    Parameters
    ----------
    data : Table or Source
        Data with at least two categorical or numeric columns. A source must fit in memory.
    bins : int, optional
        The number of bins for numeric columns. The default depends on the row count.
    **options
        The data options of `rank`, such as `weights`, `copies` and `as_categories`.

    Returns
    -------
    ndarray of shape (n_variables, n_variables), dtype float64
        The mutual information in bits, in the order of `data.domain.variables`. The diagonal
        holds the entropy of each variable.

    Raises
    ------
    DataError
        If the data is empty, has too few columns or is too large, or an option is invalid.
    """
    if isinstance(data, Source):
        data = data.load_full_table("Give its table(), which is a sample.")
    table = discretize_columns(data, bins, DataOptions.from_keywords(**options))
    return compute_information_matrix(table.codes, table.cardinalities, table.weights)


class PairList(NamedTuple):
    """Pairs of columns, the most informative first. Each array has shape (n_pairs,)."""

    first_indices: np.ndarray
    second_indices: np.ndarray
    excess_bits: np.ndarray  # Beyond the null mean. Negative for a redundant pair.
    is_significant: np.ndarray


@dataclass(frozen=True, eq=False)
class PairwiseInformation:
    """The mutual information of every pair of columns, and the measures derived from it.

    Square arrays cover all of `discretized_table.variables`. `included_indices` are the indices
    of the variables that are not excluded as identifiers.
    """

    discretized_table: DiscretizedTable
    included_indices: np.ndarray
    marginal_dependence: dependence.PairwiseDependence

    @classmethod
    def from_discretized(
        cls, table: DiscretizedTable, progress: ProgressCallback = ignore_progress
    ) -> "PairwiseInformation":
        """Compute the mutual information of all pairs of `table.variables`."""
        excluded_indices = np.flatnonzero(table.dataset.is_excluded)
        included_indices = np.delete(np.arange(len(table.variables)), excluded_indices)
        if len(included_indices) < 2:
            raise DataError(
                "Fewer than two columns are left once identifiers are set aside. "
                "Add columns, or let identifiers in under More options."
            )
        marginal_dependence = dependence.compute_dependence(
            table.codes, table.cardinalities, table.weights, progress, table.design_effects
        )
        return cls(
            discretized_table=table,
            included_indices=included_indices,
            marginal_dependence=marginal_dependence,
        )

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.discretized_table.variables]

    @property
    def mutual_information(self) -> np.ndarray:
        return self.marginal_dependence.mutual_information

    @cached_property
    def _entropy_sums(self) -> np.ndarray:
        """H(a) + H(b) for every pair."""
        entropies = np.diag(self.mutual_information)
        return np.add.outer(entropies, entropies)

    @cached_property
    def normalized_information(self) -> np.ndarray:
        """Symmetrical uncertainty: 0 for independent columns, 1 if each determines the other."""
        uncertainty = compute_symmetrical_uncertainty(
            self.mutual_information, self._entropy_sums, self.marginal_dependence.total_weight
        )
        return np.minimum(uncertainty, 1)

    @cached_property
    def distances(self) -> np.ndarray:
        """1 − I(a; b) / H(a, b) for every pair, which is a metric."""
        uncertainty = self.normalized_information
        distances = flush_to_zero(1 - uncertainty / (2 - uncertainty))
        np.fill_diagonal(distances, 0)
        return distances

    @cached_property
    def is_significant(self) -> np.ndarray:
        """Whether each pair's dependence is significant, adjusted for the number of pairs."""
        null_mean = self.marginal_dependence.null_mean
        excess_bits = self.mutual_information - null_mean
        n_columns = len(self.included_indices)
        n_pairs = n_columns * (n_columns - 1) // 2
        return dependence.is_significant(
            excess_bits, null_mean, self.marginal_dependence.effective_weights, n_pairs
        )

    @cached_property
    def cluster_order(self) -> np.ndarray:
        """`included_indices` in the leaf order of an average-linkage clustering."""
        from scipy.cluster.hierarchy import leaves_list, linkage

        pair_indices = _get_pair_indices(self.included_indices)
        # Without subtracting the null mean, all high-cardinality columns would cluster together.
        similarity = self._compute_excess_bits(pair_indices)
        similarity /= np.maximum(self._entropy_sums[pair_indices] / 2, 1e-9)
        clustering = linkage(np.maximum(1 - similarity, 0), "average")
        return self.included_indices[leaves_list(clustering)]

    def rank_pairs(self, normalized: bool) -> PairList:
        """Sort the included pairs by their mutual information in excess of the null mean.

        With `normalized`, the sort key is divided by the sum of the pair's entropies.
        """
        pair_indices = _get_pair_indices(self.included_indices)
        first_indices, second_indices = pair_indices
        excess_bits = self._compute_excess_bits(pair_indices)
        scale = np.maximum(self._entropy_sums[pair_indices], 1e-9) if normalized else 1
        pairs = PairList(
            first_indices=first_indices,
            second_indices=second_indices,
            excess_bits=excess_bits,
            is_significant=self.is_significant[pair_indices],
        )
        return _sort_pairs(pairs, excess_bits / scale)

    def _compute_excess_bits(self, pair_indices: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """Return the mutual information of the pairs minus its null mean, clipped at 0."""
        null_mean = self.marginal_dependence.null_mean
        return np.maximum(self.mutual_information - null_mean, 0)[pair_indices]


@dataclass(frozen=True, eq=False)
class Interactions:
    """The information that each pair has about the target, beyond that of its two columns alone.

    Attributes
    ----------
    target_index : int
        The index of the target Y among the variables.
    interaction_information : ndarray of shape (n_variables, n_variables), dtype float64
        I(a, b; Y) − I(a; Y) − I(b; Y), in bits.
    pairs : PairList
        The included pairs without the target, with their bias-corrected interaction.
    """

    target_index: int
    interaction_information: np.ndarray
    pairs: PairList

    @classmethod
    def from_pairwise(
        cls,
        pairwise: PairwiseInformation,
        target_index: int,
        progress: ProgressCallback = ignore_progress,
    ) -> "Interactions":
        """Compute the interaction of every pair with the variable at `target_index`."""
        table = pairwise.discretized_table
        marginal = pairwise.marginal_dependence
        n_classes = table.cardinalities[target_index]
        if n_classes * len(table.cardinalities) ** 2 // 2 > MAX_PAIR_PASSES:
            raise DataError(
                f"The target's {n_classes:,} values are too many to set against every "
                "pair. Keep the best columns with Info Gain Ranker first, or merge classes."
            )
        conditional = dependence.compute_conditional_dependence(
            table.codes,
            table.cardinalities,
            table.weights,
            target_index,
            scale_progress(progress, 0, 0.9),
            table.design_effects,
        )
        interaction = flush_to_zero(conditional.mutual_information - marginal.mutual_information)

        included_indices = pairwise.included_indices
        pair_indices = _get_pair_indices(included_indices[included_indices != target_index])
        conditional_null_mean = conditional.null_mean[pair_indices]
        marginal_null_mean = marginal.null_mean[pair_indices]
        excess_bits = dependence.correct_interaction_bias(
            interaction[pair_indices], conditional_null_mean - marginal_null_mean
        )
        null_mean = np.where(excess_bits > 0, conditional_null_mean, marginal_null_mean)
        is_significant = dependence.is_significant(
            np.abs(excess_bits),
            null_mean,
            marginal.effective_weights[pair_indices],
            len(excess_bits),
        )
        progress(0.95)

        first_indices, second_indices = pair_indices
        pairs = PairList(
            first_indices=first_indices,
            second_indices=second_indices,
            excess_bits=excess_bits,
            is_significant=is_significant,
        )
        # Significant synergies come first, and then significant redundancies.
        strength = np.where(is_significant, np.abs(excess_bits), excess_bits)
        is_synergy = is_significant & (excess_bits > 0)
        return cls(
            target_index=target_index,
            interaction_information=interaction,
            pairs=_sort_pairs(pairs, strength, has_priority=is_synergy),
        )


def _get_pair_indices(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and the second column index of every unordered pair of `columns`."""
    first_positions, second_positions = np.triu_indices(len(columns), 1)
    return columns[first_positions], columns[second_positions]


def _sort_pairs(
    pairs: PairList, strength: np.ndarray, has_priority: np.ndarray | None = None
) -> PairList:
    """Sort `pairs` by significance, then by `has_priority`, then by descending `strength`.

    Significance comes first so that the noise of high-cardinality pairs cannot outrank it.
    """
    sort_keys = [-np.round(strength, 10)]
    if has_priority is not None:
        sort_keys.append(~has_priority)
    sort_keys.append(~pairs.is_significant)
    order = np.lexsort(sort_keys)
    return PairList(
        first_indices=pairs.first_indices[order],
        second_indices=pairs.second_indices[order],
        excess_bits=pairs.excess_bits[order],
        is_significant=pairs.is_significant[order],
    )
