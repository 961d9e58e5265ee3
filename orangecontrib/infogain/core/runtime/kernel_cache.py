"""The on-disk cache of compiled kernels, per user because the installation may be read-only.

numba detects a change only in a kernel's source file, not in the functions that the kernel calls.
So each version of the source has a separate cache directory, which replaces the previous one.
"""

import hashlib
import os
import shutil
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs

_PACKAGE_DIRECTORY = Path(__file__).parents[2]
#: The subpackages whose code or constants a kernel may depend on.
SOURCE_DIRECTORIES = ("core", "arff")
#: Caches of other installations, which may no longer exist, are deleted at this age.
_MAX_AGE_SECONDS = 180 * 86_400
_COMPLETION_MARKER = "complete"
#: numba's index (.nbi) and object code (.nbc) files, relative to a kernel's directory.
_CACHE_FILE_PATTERN = "*/*.nb[ci]"
_CHECKSUM_FILE = "checksums"


def get_cache_root() -> Path:
    """Return NUMBA_CACHE_DIR if it is set, otherwise the platform's user cache directory."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir())


@cache
def get_cache_directory() -> Path:
    """Return the cache directory, named `<installation hash>-<source hash>`."""
    installation_hash = zlib.crc32(os.fsencode(f"{_PACKAGE_DIRECTORY} {sys.prefix}"))
    source_hash = zlib.crc32(f"{sys.version} {version('numba')} {version('numpy')}".encode())
    source_paths = sorted(
        path for name in SOURCE_DIRECTORIES for path in (_PACKAGE_DIRECTORY / name).rglob("*.py")
    )
    for path in source_paths:
        # Older versions of numba recompile when a file's modification time changes.
        source_hash = zlib.crc32(b"%d%b" % (path.stat().st_mtime, path.read_bytes()), source_hash)
    return get_cache_root() / "Orange3-InfoGain" / f"{installation_hash:08x}-{source_hash:08x}"


def has_kernel(name: str) -> bool:
    """Whether the cache contains object code for the kernel `name`."""
    return any((get_cache_directory() / name).glob("*/*.nbc"))


def create_kernel_directory(name: str) -> Path:
    """Create and return the directory of the kernel `name`.

    If the cache directory does not exist yet, stale caches are deleted first.
    """
    cache_directory = get_cache_directory()
    if not cache_directory.exists():
        installation_hash = cache_directory.name.partition("-")[0]
        for sibling in cache_directory.parent.glob("*-*"):
            is_expired = time.time() - sibling.stat().st_mtime > _MAX_AGE_SECONDS
            is_superseded = sibling.name.startswith(installation_hash)
            if sibling != cache_directory and (is_superseded or is_expired):
                shutil.rmtree(sibling, ignore_errors=True)
    kernel_directory = cache_directory / name
    kernel_directory.mkdir(parents=True, exist_ok=True)
    return kernel_directory


@contextmanager
def verify_checksums(directory: Path) -> Iterator[None]:
    """Delete a kernel's cache files unless they match their checksums; record new ones on exit.

    numba executes cached object code without validating it, so a corrupt file can crash the
    process. The caller must hold the lock of `directory`.
    """
    checksum_path = directory / _CHECKSUM_FILE
    try:
        recorded = checksum_path.read_bytes()
        is_valid = recorded == _compute_checksums(directory)
    except OSError:
        recorded = b""
        is_valid = False
    if not is_valid:
        for path in list(directory.glob(_CACHE_FILE_PATTERN)):
            path.unlink()
    yield
    with suppress(OSError):  # Without checksums, the next process compiles again.
        current = _compute_checksums(directory)
        if current != recorded:
            checksum_path.write_bytes(current)


def _compute_checksums(directory: Path) -> bytes:
    """Return one line for each cache file in `directory`, with its SHA-256 digest and name."""
    lines = (
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(directory)}\n"
        for path in sorted(directory.glob(_CACHE_FILE_PATTERN))
    )
    return os.fsencode("".join(lines))


def _is_jit_disabled() -> bool:
    """Read NUMBA_DISABLE_JIT as numba does, without the cost of importing numba."""
    try:
        return bool(int(os.environ.get("NUMBA_DISABLE_JIT", "0")))
    except ValueError:
        return False


def is_complete() -> bool:
    """Whether precompilation has finished or is unnecessary."""
    return _is_jit_disabled() or (get_cache_directory() / _COMPLETION_MARKER).exists()


def mark_complete() -> None:
    """Record that precompilation has finished, if the cache is writable."""
    with suppress(OSError):
        create_kernel_directory(_COMPLETION_MARKER)
