"""Separates the password from a location that a user has typed.

No error message here quotes the location: if it is mistyped, any part of it may be the password.
"""

import os
import re
from types import ModuleType

from ...core.errors import DataError
from .address import POSTGRES, URL_EXAMPLES, Address

#: An absolute or explicitly relative path, in POSIX or Windows syntax.
_EXPLICIT_PATH_PATTERN = re.compile(r"(~\w*|\.{0,2})/(?!/)|([\\/]{2}[?.][\\/])?[A-Za-z]:[\\/]")
_CREDENTIAL_PATTERN = re.compile(r"(password|passwd|pwd|token|secret|_key)\w*\s*=", re.IGNORECASE)
_PASSWORD_KEYWORD_PATTERN = re.compile(r"\b(password|pwd)\s*=", re.IGNORECASE)
_HOST_PATTERN = r"(\[[^]@/]*\]|[^]:@/?,[]*)(:\d{0,5})?"
#: The subset of libpq's URI syntax that is unambiguous. Unlike in libpq, the password may contain
#: an @, because a host name cannot.
_URL_PATTERN = re.compile(
    r"(?P<scheme>\w+)://"
    r"((?P<user>[^:;@/?\s]*)(:(?P<password>((?!\?\w+=)[^/])*))?@)?"
    rf"(?P<hosts>{_HOST_PATTERN}(,{_HOST_PATTERN})*)"
    r"(?P<path>/[^?]*)?"
    r"(\?(?P<options>.*))?"
)
_INVALID_URL_MESSAGE = (
    f"The address cannot be read. Write it as {URL_EXAMPLES}, and give the password separately. "
    "In a name, write @ as %40, / as %2F and : as %3A."
)


def split_password(location: str) -> tuple[str, str | None]:
    """Return `location` without its password, and the percent-decoded password or None.

    Raises
    ------
    DataError
        If `location` may contain a credential that cannot be removed, or if it is a PostgreSQL URL
        and psycopg is not installed.
    """
    if not Address(location=location).is_server:
        _validate_path(location)
        return location, None
    if Address(location=location).source_type != POSTGRES:
        return _remove_password(location), None
    from .base import import_driver  # sqlglot is slow to import.

    public_url = _remove_password(location)
    psycopg = import_driver("psycopg", "PostgreSQL", "psycopg[binary]")
    return public_url, _parse_password(psycopg, location, public_url)


def sanitize_stored_location(location: str) -> str:
    """Return a workflow's `location` without its password, or "" if that cannot be separated."""
    try:
        if Address(location=location).is_server and not _is_psycopg_available():
            return _remove_password(location)
        return split_password(location)[0]
    except DataError:
        return ""


def _is_psycopg_available() -> bool:
    try:
        import psycopg  # noqa: F401
    except ImportError:
        return False
    return True


def _validate_path(location: str) -> None:
    """Raise `DataError` if `location` is more likely a mistyped URL or a connection string."""
    may_be_url = ":" in location and not _EXPLICIT_PATH_PATTERN.match(location)
    if not (may_be_url or _PASSWORD_KEYWORD_PATTERN.search(location)):
        return
    # On Windows, the existence check of a UNC path would contact its server.
    if re.match(r"[\\/]{2}", location) or not os.path.exists(location):
        raise DataError(f"There is no such file or folder. Write a server as {URL_EXAMPLES}.")


def _match_url(url: str) -> re.Match[str]:
    match = _URL_PATTERN.fullmatch(url)
    # In "user:a/b@host" and "user:a@b/c@host", the text before the last @ may be the password.
    if not match or (
        "@" in (match["path"] or "") and ":" in url[match.end("scheme") + 1 : match.end("path")]
    ):
        raise DataError(_INVALID_URL_MESSAGE)
    return match


def _remove_password(url: str) -> str:
    """Return `url` without a password, and otherwise as typed, since it is the keyring's key."""
    if url.lower() == "spark:":
        return url.lower()
    match = _match_url(url)
    user = "" if match["user"] is None else f"{match['user']}@"
    options = "&".join(
        option
        for option in (match["options"] or "").split("&")
        if not option.startswith("password=")
    )
    public_url = f"{match['scheme'].lower()}://{user}{match['hosts']}{match['path'] or ''}"
    public_url += f"?{options}" if options else ""
    if _CREDENTIAL_PATTERN.search(public_url):
        raise DataError(
            f"Leave passwords, keys and tokens out of the address. Write it as {URL_EXAMPLES}."
        )
    return public_url


def _parse_password(psycopg: ModuleType, url: str, public_url: str) -> str | None:
    """Return libpq's password for `url`; verify that `public_url` has all its other parameters."""
    match = _match_url(url)
    if match["password"]:
        start, end = match.span("password")
        url = url[:start] + re.sub("%(?![0-9A-Fa-f]{2})|[@ ]", _percent_encode, url[start:end])
        url += match.string[end:]
    url = match["scheme"].lower() + url[match.end("scheme") :]
    try:
        parameters = psycopg.conninfo.conninfo_to_dict(url)
        public_parameters = psycopg.conninfo.conninfo_to_dict(public_url)
    except UnicodeError:
        raise DataError("The address has a % code that is not UTF-8. Write é as %C3%A9.") from None
    except psycopg.ProgrammingError:  # libpq's message quotes the URL.
        raise DataError(
            "PostgreSQL's driver cannot read the address. Check the options after the ?, and write "
            "a space as %20 and % as %25."
        ) from None
    password: str | None = parameters.pop("password", None)
    if parameters != public_parameters:
        raise DataError(_INVALID_URL_MESSAGE)
    return password or None


def _percent_encode(match: re.Match[str]) -> str:
    return f"%{ord(match[0]):02X}"
