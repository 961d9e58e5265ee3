"""What the stored forms of all models share."""

from ..core.errors import DataError


def validate_format_version(stored_version: int, latest_version: int) -> None:
    """Raise `DataError` if a model was stored in a format newer than `latest_version`."""
    if stored_version > latest_version:
        raise DataError("This model was saved by a newer Orange3-InfoGain. Update the add-on.")
