"""Measures how far the distribution of each column differs between two sets of rows."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from ..binning.bins import Bins
from ..binning.counts import ContingencyTables, build_contingency_tables
from ..binning.discretization import find_bins
from ..data.dataset import Dataset, Features
from ..runtime.parallel import ProgressCallback
from ..stats.measures import ContingencyMeasures
from ..stats.significance import ALPHA, compute_bonferroni_p, compute_neg_log_p_values

#: The number of ranges into which a numeric column is cut.
N_DRIFT_BINS = 5
#: The minimum total variation distance between the two distributions of a drifted column.
_MIN_TOTAL_VARIATION = 0.1


class DistributionShift(NamedTuple):
    """The bin of a column whose fraction of the rows changed the most."""

    column_index: int
    bin_index: int
    before_fraction: float
    after_fraction: float


@dataclass(frozen=True, eq=False)
class ColumnDrift:
    """The distribution of every column before and after.

    Attributes
    ----------
    bins : Bins
    tables : ContingencyTables
        The weight of each bin, with one class for the rows before and one for those after.
    evidence_tables : ContingencyTables
        The same, counting independent units.
    """

    bins: Bins
    tables: ContingencyTables
    evidence_tables: ContingencyTables

    @cached_property
    def measures(self) -> ContingencyMeasures:
        """The measures of `tables`, among them each column's information gain about the side."""
        return self.tables.compute_measures()

    @cached_property
    def fractions(self) -> ContingencyTables:
        """`tables`, with each bin as a fraction of its side."""
        tables = self.tables
        side_totals = tables.repeat_per_row(tables.sum_per_table(tables.counts))
        fractions = tables.counts / np.where(side_totals > 0, side_totals, np.inf)
        return tables._replace(counts=fractions)

    @cached_property
    def distances(self) -> np.ndarray:
        """The total variation distance of each column, from 0 to 1."""
        return self.tables.sum_per_table(np.abs(np.diff(self.fractions.counts).ravel())) / 2

    @cached_property
    def p_values(self) -> np.ndarray:
        """The p-value of each column, corrected for the number of columns."""
        measures = self.evidence_tables.compute_measures()
        neg_log_ps = compute_neg_log_p_values(
            measures.chi_squared, measures.null_mean, measures.null_variance
        )
        return np.asarray(compute_bonferroni_p(neg_log_ps, len(neg_log_ps)))

    @property
    def is_significant(self) -> np.ndarray:
        return self.p_values <= ALPHA

    def get_largest_shift(self, column: int) -> DistributionShift:
        """Return the bin of `column` whose fraction changed the most."""
        before_fractions, after_fractions = self.fractions.get_table(column).T
        bin_index = int(np.abs(after_fractions - before_fractions).round(12).argmax())
        return DistributionShift(
            column_index=column,
            bin_index=bin_index,
            before_fraction=float(before_fractions[bin_index]),
            after_fraction=float(after_fractions[bin_index]),
        )


def compute_divergence_terms(fractions: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the terms whose sum is the Kullback-Leibler divergence from `reference`, in bits."""
    return np.asarray(rel_entr(fractions, reference) / math.log(2))


def find_distribution_shifts(
    training_dataset: Dataset, new_features: Features, progress: ProgressCallback
) -> tuple[Bins, list[DistributionShift]]:
    """Return the bins used, and a shift per drifted column by descending total variation distance.

    A column that is entirely missing in `new_features` is skipped, because the new table may not
    contain it.
    """
    reference_weights = (training_dataset.labels >= 0) * 1.0
    reference = Dataset.from_features(training_dataset.features, reference_weights)
    new_dataset = Dataset.from_features(new_features, np.ones(new_features.n_rows))
    bins = find_bins(reference, "equal_frequency", N_DRIFT_BINS, progress)
    reference_tables = build_contingency_tables(reference, bins)
    new_tables = build_contingency_tables(new_dataset, bins)
    tables = ContingencyTables(
        counts=np.hstack([reference_tables.counts, new_tables.counts]),
        offsets=reference_tables.offsets,
    )
    drift = ColumnDrift(bins=bins, tables=tables, evidence_tables=tables)
    is_present = drift.fractions.counts[tables.missing_row_indices, 1] < 1
    is_drifted = drift.is_significant & (drift.distances >= _MIN_TOTAL_VARIATION)
    is_drifted &= ~training_dataset.is_identifier & is_present
    columns = sorted(np.flatnonzero(is_drifted).tolist(), key=lambda index: -drift.distances[index])
    return bins, [drift.get_largest_shift(column) for column in columns]
