"""File input and output: compression, text encoding, line endings and atomic writes."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from ..core.errors import DataError
from ..data.files import write_atomically
from . import limits
from .errors import ArffParseError

_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
# Moderate compression levels: the highest are many times slower and save only a few percent.
_COMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 4, file),
    ".bz2": lambda file: bz2.BZ2File(file, "wb"),
    ".xz": lambda file: lzma.LZMAFile(file, "wb", preset=1),  # noqa: SIM115
}
_ENCODING_BY_BOM = dict.fromkeys([codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE], "utf-32")
_ENCODING_BY_BOM |= dict.fromkeys([codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE], "utf-16")
_READ_CHUNK_BYTES = 1 << 26


def load_text(path: Path) -> bytes:
    """Return the decompressed content of `path` as UTF-8 in which every line ends with LF."""
    text = _convert_to_utf8(_load_bytes(path))
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    null_offset = text.find(b"\0")
    if null_offset >= 0:
        raise ArffParseError(
            get_line_number(text, null_offset),
            "the file holds zero bytes, so it is damaged, not text, or UTF-16 without a "
            "byte-order mark. Save it again as UTF-8 text.",
        )
    return text if text.endswith(b"\n") else text + b"\n"


def save_text(path: Path, chunks: Iterable[str]) -> None:
    """Write `chunks` to `path` atomically as UTF-8, compressed according to the suffix."""
    compressor = _COMPRESSORS.get(path.suffix.lower(), nullcontext)
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("wb") as file,
        compressor(file) as stream,
    ):
        for chunk in chunks:
            stream.write(chunk.encode())


def get_line_number(text: bytes, offset: int) -> int:
    """Return the 1-based number of the line that contains the byte at `offset`."""
    return text.count(b"\n", 0, offset) + 1


def _load_bytes(path: Path) -> bytes:
    _check_file_size(path.stat().st_size)
    content = path.read_bytes()
    # Detect compression by signature: browsers decompress downloads without renaming them.
    for signature, module in _DECOMPRESSORS.items():
        if content.startswith(signature):
            return _decompress_bytes(content, module)
    return content


def _decompress_bytes(content: bytes, module: Any) -> bytes:
    output = io.BytesIO()
    try:
        with module.open(io.BytesIO(content)) as stream:
            while chunk := stream.read(_READ_CHUNK_BYTES):
                _check_file_size(output.tell() + len(chunk))
                output.write(chunk)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise DataError(
            "The compressed file is damaged or cut short. Copy or download it again."
        ) from error
    return output.getvalue()


def _check_file_size(n_bytes: int) -> None:
    if n_bytes > limits.MAX_FILE_BYTES:
        limit = limits.format_megabytes(limits.MAX_FILE_BYTES)
        raise DataError(
            f"The file holds more than {limit} of text, which is "
            "the limit. Split it, or open a sample of its rows."
        )


def _convert_to_utf8(content: bytes) -> bytes:
    """Transcode `content` from the encoding of its BOM, or else from UTF-8 or Windows-1252."""
    if content.isascii():
        return content
    bom_encodings = [
        encoding for bom, encoding in _ENCODING_BY_BOM.items() if content.startswith(bom)
    ]
    if not bom_encodings:
        try:
            content.decode()
            return content.removeprefix(codecs.BOM_UTF8)
        except UnicodeDecodeError as error:
            if _is_mostly_utf8(content):
                raise ArffParseError(
                    len(content[: error.end].splitlines()),
                    "a character is damaged or in another encoding, though the rest of the file "
                    "is UTF-8. Type it again in a text editor, and save the file as UTF-8.",
                ) from None
    with suppress(UnicodeDecodeError):
        return content.decode(bom_encodings[0] if bom_encodings else "cp1252").encode()
    raise DataError(
        "The file is not text in UTF-8, UTF-16 or the Western European encoding. "
        "If it is an ARFF file, save it again as UTF-8."
    )


def _is_mostly_utf8(content: bytes) -> bool:
    """Return whether `content` has a UTF-8 BOM or no fewer multibyte characters than errors."""
    text = content.decode(errors="replace")
    n_errors = text.count("\ufffd") - content.count("\ufffd".encode())
    n_multibyte = len(text) - len(text.encode("ascii", "ignore")) - n_errors
    # In Windows-1252, É or ß followed by punctuation, as in „Fuß“, is also a valid UTF-8 sequence.
    n_false_positives = len(re.findall(rb"[\xc9\xdf][\x80-\xbf]", content))
    return content.startswith(codecs.BOM_UTF8) or n_multibyte - n_false_positives >= n_errors
