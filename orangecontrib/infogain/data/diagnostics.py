"""Notices and messages about the properties of a table that affect every result."""

from typing import NamedTuple

import numpy as np
from Orange.data import Table

from ..core.data.dataset import Dataset, Features
from ..core.runtime.parallel import ProgressCallback, ignore_progress
from ..formatting.values import format_count, format_list, format_weighted_count, quote_name
from .group_columns import is_entity_name
from .identifiers import is_text_identifier
from .import_checks import ImportIssue, find_import_issues, format_na_warning, may_have_lost_na
from .notices import Notice, Severity, create_inclusion_notice, limit_notices
from .options import DataOptions
from .outliers import describe_outliers
from .preparation import PreparedData
from .repair_log import get_repair_log
from .repair_notices import build_repair_notices
from .row_structure import RowGroups, RowStructure
from .tables import SOURCE_ROW_COUNT_KEY
from .targets import find_integer_classes
from .training_data import TrainingData

#: The number of leading rows that are searched for missing values.
_MAX_SCANNED_ROWS = 20_000


class DataDiagnostics(NamedTuple):
    """The issues that were detected while a table was converted to a `Dataset`."""

    data: Table
    options: DataOptions
    dataset: Dataset
    import_issues: list[ImportIssue]
    info_messages: list[str]  # For the status bar.
    duplicate_rows: np.ndarray | None = None  # The result of `find_duplicate_rows`.
    has_exact_counts: bool = False  # `data` is a sample, but the results count all rows.
    outlier_message: str = ""
    groups: RowGroups | None = None
    group_id_names: frozenset[str] = frozenset()  # The identifiers that the group notice covers.

    @classmethod
    def from_table(cls, data: Table, options: DataOptions, dataset: Dataset) -> "DataDiagnostics":
        """Check the columns of `data`, from which `dataset` was built with `options`."""
        return cls(
            data=data,
            options=options,
            dataset=dataset,
            import_issues=find_import_issues(data),
            info_messages=build_column_messages(data, dataset),
        )

    @classmethod
    def from_prepared(
        cls, prepared: PreparedData, training_data: TrainingData
    ) -> "DataDiagnostics":
        """Check `prepared`, whose results are counted over all rows of `training_data`."""
        diagnostics = cls.from_table(prepared.data, prepared.options, prepared.dataset)
        group_column = prepared.structure.group_column
        return diagnostics._replace(
            has_exact_counts=training_data.is_sample,
            outlier_message=describe_outliers(prepared),
            group_id_names=frozenset() if group_column is None else group_column.id_names,
        )

    def with_structure(
        self, structure: RowStructure, progress: ProgressCallback = ignore_progress
    ) -> "DataDiagnostics":
        """Add the duplicate rows and the groups, whose detection scans the table."""
        groups = structure.get_groups(progress)
        duplicate_rows = structure.get_duplicate_rows(progress)
        if groups is not None and structure.get_units() is groups.units:
            duplicate_rows = None  # The groups already allow for them.
        return self._replace(groups=groups, duplicate_rows=duplicate_rows)

    def build_notices(self, duplicates_remark: str = "") -> list[Notice]:
        """Return the notices on repairs, dependent rows, sampling, weights and unused columns.

        `duplicates_remark` is appended to the notice that duplicate rows count once.
        """
        import_notices = [
            Notice(severity=issue.severity, text=issue.message) for issue in self.import_issues
        ]
        return [
            *build_repair_notices(get_repair_log(self.data), self.options),
            *self._build_duplicate_notices(duplicates_remark),
            *self._build_group_notices(),
            *self._build_outlier_notices(),
            *self._build_sampling_notices(),
            *self._build_weight_notices(),
            *self._build_exclusion_notices(),
            *self._build_inclusion_notices(),
            *limit_notices(self._build_identifier_notices(), "like an identifier"),
            *limit_notices(import_notices, "misread"),
        ]

    def _build_group_notices(self) -> list[Notice]:
        groups = self.groups
        if groups is None:
            return []
        rows_text = format_count(len(self.dataset.row_indices), "row")
        if self.has_exact_counts:
            rows_text += " of the sample"
        names = format_list([quote_name(name) for name in groups.column_names], 4)
        if groups.is_inferred:
            text = (
                f"The {rows_text} seem to be of only {groups.group_count:,} customers or the like: "
                f"they agree on {names}."
            )
        else:
            text = f"The {rows_text} form {groups.group_count:,} groups by {names}"
            id_names = sorted(self.group_id_names & set(self.dataset.features.names))
            if id_names == list(groups.column_names):
                text += ", which is set aside"
            elif id_names:
                text += f". Set aside: {format_list([quote_name(name) for name in id_names])}"
            text += "."
        text += " Rates count every row, but tests and ranges keep each one's rows together."
        notice = Notice(
            severity=Severity.ASSUMPTION,
            text=text,
            action_label="The rows are unrelated",
            option_updates={"group_column": None},
        )
        return [notice]

    def _build_outlier_notices(self) -> list[Notice]:
        if not self.outlier_message:
            return []
        prefix = "In the sample: " if self.has_exact_counts else ""
        return [Notice(severity=Severity.WARNING, text=prefix + self.outlier_message)]

    def _build_exclusion_notices(self) -> list[Notice]:
        names = [name for name in self.options.excluded_columns if name in self.data.domain]
        if not names:
            return []
        notice = Notice(
            severity=Severity.HINT,
            text=f"Left out at your request: {format_list([*map(quote_name, names)])}.",
            action_label="Put it back" if len(names) == 1 else "Put them back",
            option_updates={"excluded_columns": []},
        )
        return [notice]

    def _build_inclusion_notices(self) -> list[Notice]:
        """Return a notice on the features that are let in, except identifiers, which have one."""
        included_names = self.options.included_identifiers
        if not included_names:
            return []
        features = zip(self.data.domain.attributes, self.dataset.is_identifier, strict=True)
        names = [
            variable.name
            for variable, is_identifier in features
            if variable.name in included_names
            and not is_identifier
            and variable.name not in self.group_id_names
        ]
        if not names:
            return []
        text = f"Let in at your request: {format_list([*map(quote_name, names)])}."
        return [create_inclusion_notice(Severity.HINT, text, names, included_names)]

    def _build_duplicate_notices(self, remark: str) -> list[Notice]:
        if self.duplicate_rows is None:
            return []
        n_duplicates = int((self.duplicate_rows != np.arange(len(self.duplicate_rows))).sum())
        rows_text = format_count(len(self.dataset.row_indices), "row")
        summary = f"{n_duplicates:,} of the {rows_text} are copies of others"
        if self.options.duplicates != "once":
            text = f"{summary}, but count as separate rows, as in Weka. That flatters the result."
            notice = Notice(
                severity=Severity.WARNING,
                text=text,
                action_label="Count them once",
                option_updates={"copies": "once"},
            )
            return [notice]
        if self.has_exact_counts:
            text = f"In the sample, {summary}. They count once as evidence, but each in the totals."
        else:
            text = f"{summary}. Rates count every row, but tests and ranges count copies once."
        notice = Notice(
            severity=Severity.ASSUMPTION,
            text=f"{text} {remark}".rstrip(),
            action_label="Count them all",
            option_updates={"copies": "separate"},
        )
        return [notice]

    def _build_sampling_notices(self) -> list[Notice]:
        n_source_rows = self.data.attributes.get(SOURCE_ROW_COUNT_KEY)
        if self.has_exact_counts or not isinstance(n_source_rows, int):
            return []
        rows_text = format_count(n_source_rows, "row")
        text = f"These figures are from a sample: {len(self.data):,} of {rows_text}."
        return [Notice(severity=Severity.ASSUMPTION, text=text)]

    def _build_weight_notices(self) -> list[Notice]:
        if self.has_exact_counts or not self.data.has_weights() or (self.data.W == 1).all():
            return []
        rows_text = format_count(len(self.dataset.row_indices), "row")
        total_text = format_weighted_count(self.dataset.total_weight)
        if self.options.weights == "counts":
            text = (
                f"The weights are taken as counts, so the {rows_text} stand for {total_text} cases."
            )
            action_label = "They are not counts"
            other_mode = "importance"
        else:
            text = (
                "The rows have weights, which set their shares but add no evidence: in tests and "
                f"ranges, the {rows_text} count as {total_text}. If a weight says how many cases a "
                "row stands for, they are counts."
            )
            action_label = "They are counts"
            other_mode = "counts"
        notice = Notice(
            severity=Severity.ASSUMPTION,
            text=text,
            action_label=action_label,
            option_updates={"weights": other_mode},
        )
        return [notice]

    def _build_identifier_notices(self) -> list[Notice]:
        if not self.options.skip_identifiers:
            return []
        notices = []
        included_names = self.options.included_identifiers
        for column in np.flatnonzero(self.dataset.is_identifier).tolist():
            name = self.data.domain.attributes[column].name
            if name in self.group_id_names:
                continue
            quoted_name = quote_name(name)
            if name in included_names:
                text = f"{quoted_name} is let in, although it looks like an identifier."
            else:
                text = f"{quoted_name} is set aside: it names the rows instead of describing them."
            notices.append(create_inclusion_notice(Severity.HINT, text, [name], included_names))
        return notices


def build_integer_target_notices(prepared: PreparedData) -> list[Notice]:
    """Return a notice on whether a target such as 1/2/3 is treated as classes or as a quantity."""
    name = quote_name(prepared.target.name)
    if prepared.target.is_discrete:
        return []
    if prepared.target_values is None:
        class_names = prepared.class_var.values
        notice = Notice(
            severity=Severity.ASSUMPTION if len(class_names) > 2 else Severity.HINT,
            text=f"{name} is numeric; its values {format_list(class_names, 6)} count as classes.",
            action_label="It is a quantity",
            option_updates={"whole_target": "numbers"},
        )
        return [notice]
    if find_integer_classes(prepared.target, prepared.target_values[prepared.dataset.row_indices]):
        notice = Notice(
            severity=Severity.HINT,
            text=f"{name} holds a few whole numbers, and counts as a quantity.",
            action_label="They are classes",
            option_updates={"whole_target": "classes"},
        )
        return [notice]
    return []


def build_column_messages(data: Table, dataset: Dataset) -> list[str]:
    """Return the status messages on excluded identifiers, text columns and the value "NA"."""
    domain = data.domain
    messages = []
    excluded_columns = np.flatnonzero(dataset.is_excluded)
    if excluded_names := [quote_name(domain[column].name) for column in excluded_columns]:
        messages.append(f"Set aside as an identifier: {format_list(excluded_names)}.")
    text_names = [
        quote_name(meta.name)
        for meta in domain.metas
        if meta.is_string and not (is_entity_name(meta.name) or is_text_identifier(data, meta))
    ]
    if text_names:
        messages.append(
            f"Not used, being text: {format_list(text_names)}. To use such a column, make it a "
            "categorical or numeric feature in File or Data Source."
        )
    variables = (domain[column] for column in _find_partly_missing_columns(dataset.features))
    if variable := next((item for item in variables if may_have_lost_na(data, item)), None):
        messages.append(format_na_warning(variable.name))
    return messages


def _find_partly_missing_columns(features: Features) -> list[int]:
    """Return the categorical columns that have both missing and non-missing values."""
    if features.is_sparse or features.is_numeric.all():
        return []
    is_missing = np.isnan(features.x[:_MAX_SCANNED_ROWS])
    is_partly_missing = ~features.is_numeric & is_missing.any(axis=0) & ~is_missing.all(axis=0)
    return np.flatnonzero(is_partly_missing).tolist()
