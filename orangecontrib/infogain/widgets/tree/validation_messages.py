"""Messages about a tree's validation scheme and its chronological test."""

from ...core.data.folds import ValidationScheme
from ...core.evaluation.chronology import TimeComparison
from ...core.evaluation.metrics import Metrics
from ...formatting.values import quote_name
from .result import TreeResult


def describe_validation_scheme(result: TreeResult, metrics: Metrics) -> str:
    """Return how the rows were held out, or "" if at random from a table without a date."""
    sentences = [_describe_kept_splits(result)]
    if metrics.validation_scheme is ValidationScheme.CHRONOLOGICAL:
        sentences.append("Only later rows are tested, each by a tree grown from earlier ones.")
    elif metrics.validation_scheme is ValidationScheme.GROUPED:
        sentences.append("Rows that belong together, or are copies, are held out together.")
    return " ".join([*sentences, describe_time_comparison(result)]).strip()


def _describe_kept_splits(result: TreeResult) -> str:
    """Return which of an edited or frozen tree's splits the tested trees have, or ""."""
    if result.may_overlap:
        return (
            "Some of these rows may have helped to choose the frozen questions. So this is the "
            "worse of two tests: one keeps those questions, and one grows the tree anew."
        )
    if result.has_foreign_splits:
        return (
            "Each test keeps the frozen questions and learns only the figures. That flatters the "
            "tree if these rows were also in the table that it was frozen on."
        )
    if not result.has_manual_nodes:
        return ""
    return (
        "Each test keeps your edits and the questions above them, and chooses the others anew. It "
        "cannot allow for your having seen these rows."
    )


def _is_visibly_lower(comparison: TimeComparison) -> bool:
    return round(comparison.later_quality, 2) < round(comparison.random_quality, 2)


def describe_time_comparison(result: TreeResult) -> str:
    """Return the result of the test on later rows, or "" if cross-validation has not made one."""
    if result.checks.cross_validation is None:
        return ""
    prepared = result.checks.cross_validation.prepared
    column = prepared.structure.get_time_column()
    comparison = prepared.structure.get_time_comparison()
    if column is None or comparison is None:
        return ""
    metric_name = "AUC" if prepared.target_values is None else "R²"
    if comparison.is_clearly_worse and not _is_visibly_lower(comparison):
        # The test is on the errors, which a shift in the overall level raises without reordering.
        return (
            f"By {quote_name(column.name)}, a trial tree's figures are clearly further off on "
            "later rows than on rows drawn at random."
        )
    result_text = "clearly worse" if comparison.is_clearly_worse else "not clearly worse"
    scores_text = f"{comparison.later_quality:z.2f}, against {comparison.random_quality:z.2f}"
    scores_text = (
        "" if "nan" in scores_text else f" ({metric_name} {scores_text.replace('-', '−')})"
    )
    return (
        f"By {quote_name(column.name)}, a trial tree is {result_text} on later rows than on rows "
        f"drawn at random{scores_text}."
    )
