"""A message above a widget's result, with the actions that it offers."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

_MAX_NOTICES_PER_TOPIC = 5


class Severity(IntEnum):
    """The severity of a notice. Lower values are more severe."""

    LEAKAGE = -1  # The finding itself may be an artifact, so this precedes it in a report.
    WARNING = 0  # The result is misleading as it is.
    ASSUMPTION = 1  # The result depends on an option that the user should check.
    HINT = 2


class Notice(NamedTuple):
    """A message for the user, optionally with a button that changes some options."""

    severity: Severity
    text: str
    action_label: str = ""  # The caption of the button.
    option_updates: Mapping[str, object] = {}  # The options that the button sets, by keyword.
    #: If not empty, the button opens a menu with these captions, each with its option updates.
    menu_actions: Mapping[str, Mapping[str, object]] = {}


def limit_notices(notices: list[Notice], predicate: str) -> list[Notice]:
    """Return the first few of `notices`, each on one column, and one that counts the others."""
    omitted_count = len(notices) - _MAX_NOTICES_PER_TOPIC
    if omitted_count <= 1:
        return notices
    text = f"{omitted_count:,} more columns look {predicate}."
    return [*notices[:_MAX_NOTICES_PER_TOPIC], Notice(severity=Severity.HINT, text=text)]


def create_inclusion_notice(
    severity: Severity, text: str, names: Sequence[str], included_names: Sequence[str]
) -> Notice:
    """Return a notice whose action lets `names` in or, if they are included, sets them aside."""
    pronoun = "it" if len(names) == 1 else "them"
    if names[0] in included_names:
        action_label = f"Set {pronoun} aside"
        updated_names = [name for name in included_names if name not in names]
    else:
        action_label = f"Let {pronoun} in"
        updated_names = [*included_names, *names]
    return Notice(
        severity=severity,
        text=text,
        action_label=action_label,
        option_updates={"let_in": updated_names},
    )


def list_leakage_warnings(notices: Sequence[Notice]) -> list[str]:
    """Return the texts of the `notices` that must precede the finding in a report."""
    return [notice.text for notice in notices if notice.severity is Severity.LEAKAGE]
