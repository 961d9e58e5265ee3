"""Atomic file writes, with error messages that the user can act on."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import DataError


class SaveError(DataError, OSError):
    """A file could not be written.

    It is also an `OSError`, the only type that Orange's Save Data and Save Image show as a
    normal error message.
    """


def describe_os_error(error: OSError) -> str:
    """Return the cause of a failed write and a suggested fix, for the user."""
    # Windows raises the same error for a file that is open elsewhere as for a read-only one.
    if isinstance(error, PermissionError):
        return (
            "It is open in another program, or you may not write there. "
            "Close it in that program, or choose another name or folder."
        )
    return f"{error.strerror or error}. Choose another place."


@contextmanager
def create_temporary_directory(parent: Path, prefix: str) -> Iterator[Path]:
    """Yield a new directory in `parent`, and delete it with its contents on exit."""
    # `tempfile` is unsuitable: on Windows, a file that is moved out of one of its directories
    # stays inaccessible to other users.
    directory = parent / f"{prefix}{secrets.token_hex(4)}"
    directory.mkdir()
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` if the block succeeds.

    Any `OSError` is raised again as a `SaveError`, and leaves an existing file unchanged.
    """
    try:
        destination = path.resolve()  # Replace the target of a symbolic link, not the link.
        if destination.exists() and not os.access(destination, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        with create_temporary_directory(destination.parent, ".writing-") as directory:
            temporary_path = directory / path.name
            yield temporary_path
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())
            if destination.exists():
                shutil.copymode(destination, temporary_path)
            temporary_path.replace(destination)
    except OSError as error:
        raise SaveError(f"“{path}” was not saved. {describe_os_error(error)}") from error
