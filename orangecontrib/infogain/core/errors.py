"""The user-facing exception type, and option validation."""

from collections.abc import Collection


class DataError(ValueError):
    """The data or an option is invalid. The message states the cause and how to fix it.

    Widgets display the message. Any other exception is a bug, and opens Orange's error report.
    """


def validate_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise `DataError` unless `value`, the value of option `name`, is in `choices`."""
    if value not in choices:
        raise DataError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
