"""Stores passwords in a secure keyring or, without one, in memory until the process exits.

The key is the complete location, so a workflow cannot send a password to another server.

Backends raise arbitrary exceptions, such as `OSError`, `configparser.Error` and D-Bus errors, from
frames that hold the password. All are suppressed, so that none reaches Orange's error report.
"""

from contextlib import suppress
from typing import Any

import keyring
from keyring.backends.chainer import ChainerBackend
from keyring.core import recommended

KEYRING_SERVICE = "Orange3-InfoGain"
_SESSION_ONLY_NOTICE = (
    "No secure keyring could take the password, so it is remembered only until Orange closes."
)

_session_passwords: dict[str, str] = {}


def load_password(location: str) -> str | None:
    """Return the password for `location`, or None. Version 0.2's plaintext file is read last."""
    if location in _session_passwords:
        return _session_passwords[location]
    for backend in (*_list_secure_backends(), *_list_plaintext_backends()):
        if password := _read_password(backend, location):
            return password
    return None


def store_password(location: str, password: str) -> list[str]:
    """Store `password`, remove any plaintext copy, and return the notices for the user."""
    notices = []
    if any(_write_password(backend, location, password) for backend in _list_secure_backends()):
        _session_passwords.pop(location, None)
    else:
        _session_passwords[location] = password
        notices.append(_SESSION_ONLY_NOTICE)
    for backend in _list_plaintext_backends():
        if _read_password(backend, location) is None:
            continue
        with suppress(Exception):
            backend.delete_password(KEYRING_SERVICE, location)
        is_deleted = _read_password(backend, location) is None
        outcome = "It is now removed." if is_deleted else "It could not be removed."
        notices.append(
            f"An earlier version left this address's password readable in {backend.file_path}. "
            f"{outcome} Consider changing the password."
        )
    return notices


def _list_backends() -> list[Any]:
    """Return the configured backend, or the members of a chain, which may be insecure."""
    with suppress(Exception):
        backend = keyring.get_keyring()
        return list(backend.backends) if isinstance(backend, ChainerBackend) else [backend]
    return []


def _list_secure_backends() -> list[Any]:
    backends = []
    for backend in _list_backends():
        with suppress(Exception):  # `priority` raises if the backend is unavailable.
            if recommended(backend):
                backends.append(backend)
    return backends


def _list_plaintext_backends() -> list[Any]:
    """Return the `PlaintextKeyring` of keyrings.alt, which Orange installs, if it is in use."""
    return [backend for backend in _list_backends() if type(backend).__name__ == "PlaintextKeyring"]


def _read_password(backend: Any, location: str) -> str | None:
    with suppress(Exception):
        password: str | None = backend.get_password(KEYRING_SERVICE, location)
        return password
    return None


def _write_password(backend: Any, location: str, password: str) -> bool:
    """Return whether `backend` holds `password` afterwards."""
    if _read_password(backend, location) != password:
        with suppress(Exception):
            backend.set_password(KEYRING_SERVICE, location, password)
    return _read_password(backend, location) == password
