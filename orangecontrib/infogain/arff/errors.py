"""The parse error, and quoting of file content in error messages."""

from ..core.errors import DataError

_MAX_EXCERPT_LENGTH = 40


class ArffParseError(DataError):
    """An error in one line of a file.

    `line_number` is 1-based. `message` states the cause and how to correct it.
    """

    def __init__(self, line_number: int, message: str) -> None:
        super().__init__(line_number, message)

    def __str__(self) -> str:
        line_number, message = self.args
        return f"Line {line_number}: {message}"


def quote_excerpt(text: str) -> str:
    """Truncate and quote `text` for an error message, escaping non-printable characters."""
    if len(text) > _MAX_EXCERPT_LENGTH:
        text = text[:_MAX_EXCERPT_LENGTH] + "…"
    return repr(text)
