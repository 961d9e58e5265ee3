"""The report of Key Drivers: its finding, drivers, contacts, quality and rows."""

from ...contacts.messages import ContactTerms, describe_row_list
from ...core.runtime.parallel import ProgressCallback, scale_progress
from ...data.notices import list_leakage_warnings
from ...drivers.findings import describe_finding
from ...export.contact_report import build_contact_sections
from ...export.driver_report import build_driver_sections
from ...export.report import Report, Section
from ..common.jobs import ForwardingTaskState
from ..common.report_parts import build_gains_charts, format_subtitle, list_caveats, list_repairs
from . import messages
from .tasks import DriversResult, run_checks

#: The number of drivers that the finding has a sentence on.
_MAX_FINDING_DRIVERS = 3


def build_report(result: DriversResult, terms: ContactTerms, progress: ProgressCallback) -> Report:
    """Build the report of `result`, after running the checks that are still pending."""
    if not result.is_checked:
        result = run_checks(result, ForwardingTaskState(scale_progress(progress, 0, 0.9)))
    model = result.fitted.model
    effects = result.effects
    starts = range(max(min(len(effects), _MAX_FINDING_DRIVERS), 1))
    quality = Section(
        title="Quality",
        paragraphs=tuple(messages.describe_quality(result, is_checking=False)),
        charts=build_gains_charts(
            messages.get_plotted_metrics(result), model.target_class, model.outcome_name
        ),
    )
    notices = messages.build_notices(result)
    findings = [
        describe_finding(model, effects[start:], result.rows.is_ascending) for start in starts
    ]
    return Report(
        title=f"What goes with {model.outcome_name}",
        subtitle=format_subtitle(result.fitted.prepared.data, model.summary.row_count),
        finding="\n".join([*list_leakage_warnings(notices), *findings]),
        sections=(
            *build_driver_sections(model, effects, result.other_columns),
            *build_contact_sections(result.rows, terms),
            quality,
        ),
        repairs=list_repairs(result.diagnostics),
        caveats=list_caveats(notices, result.diagnostics),
        rows=result.rows.build_table(len(result.rows)),
        rows_note=describe_row_list(result.rows),
    )
