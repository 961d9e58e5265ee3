"""The notices that list a table's repairs and undo them."""

from collections.abc import Mapping

from ..formatting.values import format_list, quote_name
from .notices import Notice, Severity, limit_notices
from .options import DataOptions
from .repair_log import AS_IS, ROW_TYPE_NAMES, RepairLog, describe_repairs

#: The keywords of the options that the notices change.
REPAIR_KEYWORDS = frozenset({"repair", "read_as", "keep_rows"})


def build_repair_notices(log: RepairLog, options: DataOptions) -> list[Notice]:
    """Return a notice on each open question, one on all repairs, and one on those undone."""
    read_as = dict(options.read_as)
    questions = [
        Notice(
            severity=Severity.WARNING,
            text=question.text,
            action_label="Choose",
            menu_actions={
                label: {"read_as": read_as | {question.column_name: convention}}
                for convention, label in question.labels_by_convention.items()
            },
        )
        for question in log.questions
    ]
    notices = limit_notices(questions, "like numbers or dates")
    if log.repairs:
        actions: dict[str, Mapping[str, object]] = {}
        for repair in log.repairs:
            if repair.is_about_rows:
                caption = f"Keep {ROW_TYPE_NAMES[repair.subject]}"
                actions[caption] = {"keep_rows": [*options.keep_rows, repair.subject]}
            elif repair.is_exclusion:
                caption = f"Let {quote_name(repair.subject)} in"
                actions[caption] = {"let_in": [*options.included_identifiers, repair.subject]}
            else:
                caption = f"Undo {quote_name(repair.subject)}"
                actions[caption] = {"read_as": read_as | {repair.subject: AS_IS}}
        notice = Notice(
            severity=Severity.ASSUMPTION, text=describe_repairs(log.repairs), action_label="Undo"
        )
        if len(actions) == 1:
            notices.append(notice._replace(option_updates=actions.popitem()[1]))
        else:
            notices.append(notice._replace(menu_actions=actions | {"Undo all": {"repair": False}}))
    return [*notices, *_build_undone_notices(options)]


def _build_undone_notices(options: DataOptions) -> list[Notice]:
    subjects = [
        *(quote_name(name) for name, convention in options.read_as if convention == AS_IS),
        *(ROW_TYPE_NAMES[row_type] for row_type in options.keep_rows),
    ]
    if options.repair and not subjects:
        return []
    text = f"Not repaired, at your request: {format_list(subjects)}."
    notice = Notice(
        severity=Severity.HINT,
        text=text if options.repair else "Nothing is repaired, at your request.",
        action_label="Repair again",
        option_updates={"repair": True, "read_as": {}, "keep_rows": []},
    )
    return [notice]
