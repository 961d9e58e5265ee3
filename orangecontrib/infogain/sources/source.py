"""`Source`, the public handle on a table in a file or a database.

Widgets import this module when Orange starts, so sqlglot and the engines are imported lazily.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from Orange.data import Table

from ..core.errors import DataError
from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..data.options import DataOptions
from ..data.training_data import TrainingData, adapt_features_to_target, load_training_data
from ..formatting.values import quote_name
from .column_types import TEXT
from .schema import ResultCache, SourceSchema

if TYPE_CHECKING:
    from .samples import TrainingSample


class Source(SourceSchema):
    """An immutable, thread-safe handle on a table. Create one with `open_source`.

    Attributes
    ----------
    n_rows : int
        The number of rows when the source was opened.
    domain : Orange.data.Domain
        The variables of the columns that are not skipped.
    fits : bool
        Whether the table is small enough for `table` to return all rows.
    repairs : str
        The description of what was repaired.
    """

    def with_types(
        self,
        types: Mapping[str, str],
        progress: ProgressCallback = ignore_progress,
        options: DataOptions | None = None,
    ) -> Self:
        """Return a copy that is examined again, with `types` as overrides.

        `options`, if given, replaces the choice of repairs. A column that cannot have its requested
        type gets a `type_note`. If the target becomes text, the copy has no target.
        """
        from .examination import examine_table

        source = replace(self, options=options or self.options, _tables=ResultCache())
        engine = source.get_unfiltered_engine(scale_progress(progress, 0, 0))
        result = examine_table(engine, types, source.options, progress)
        has_target = any(
            column.name == self.target and column.type != TEXT for column in result.columns
        )
        return replace(
            source,
            columns=tuple(result.columns),
            n_rows=result.row_count,
            target=self.target if has_target else None,
            info_messages=tuple(result.info_messages),
            row_repairs=tuple(result.row_repairs),
            excluded_row_keys=tuple(result.excluded_row_keys),
        )

    def table(self, progress: ProgressCallback = ignore_progress) -> Table:
        """Load the rows into memory.

        Parameters
        ----------
        progress : callable, optional
            Receives the completed fraction, and may raise to cancel.

        Returns
        -------
        Orange.data.Table
            All rows if `fits` is true. Otherwise a uniform sample, whose name states its size.
        """
        from .samples import load_uniform_table

        return load_uniform_table(self, progress)

    def load_full_table(self, hint: str) -> Table:
        """Load all rows, or raise a `DataError` that ends with `hint` if they do not fit."""
        if not self.fits:
            raise DataError(f"{quote_name(self.name)} has too many rows to load. {hint}")
        return self.table()

    def get_training_sample(self, progress: ProgressCallback = ignore_progress) -> "TrainingSample":
        """Return the cached rows to which cut points and trees are fitted: all, if they fit."""
        from .samples import load_training_sample

        return load_training_sample(self, progress)

    def load_training_data(self, options: DataOptions, progress: ProgressCallback) -> TrainingData:
        """Load all rows if they fit in memory, and otherwise a stratified sample."""
        sample = self.get_training_sample(progress)
        if sample.has_all_rows:
            return load_training_data(sample.table, options, progress)
        require_unweighted(options)
        from .training_data import SampledSource

        # The sample's weights are inverse sampling rates, not frequencies.
        sample_options = replace(options, weights="importance")
        table = adapt_features_to_target(sample.table, options) if options.repair else sample.table
        return SampledSource(source=self, table=table, options=sample_options)


def require_unweighted(options: DataOptions) -> None:
    """Raise `DataError` if `options` name a weight column, which a sampled source cannot apply."""
    if options.weight_column is not None:
        raise DataError(
            "Rows that stay in a file or database cannot be weighted. Choose no weights."
        )
