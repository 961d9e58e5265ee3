"""Tokenizer for ARFF headers and rows: words, quoted strings, braces and comments.

The kernels in this package take memoryviews. When a kernel is interpreted, indexing a memoryview
returns Python integers and is several times faster than indexing an array, so a file of a few
hundred kB needs no compilation.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.runtime.kernels import Kernel, jitable

#: Token types. Those up to QUOTED are values. MISSING is an unquoted question mark.
WORD, MISSING, QUOTED, OPEN_BRACE, CLOSE_BRACE, LINE_END, UNCLOSED_QUOTE = range(7)
#: Byte classes that are not token types.
_SEPARATOR, _QUOTE, _COMMENT = range(7, 10)

UNCLOSED_QUOTE_MESSAGE = (
    "a quote is opened but not closed. Close it on the same line; write an apostrophe inside "
    'double quotes, as in "it\'s", and a line break as \\n.'
)

_SEPARATORS = bytes(range(ord(" ") + 1)).replace(b"\n", b",")
#: Matches the separators between two tokens: commas, spaces and control characters except LF.
SEPARATOR_REGEX = b"[" + re.escape(_SEPARATORS) + b"]*"

_SPECIAL_CHARACTER_CLASSES = {
    "{": OPEN_BRACE,
    "}": CLOSE_BRACE,
    "\n": LINE_END,
    "'": _QUOTE,
    '"': _QUOTE,
    "%": _COMMENT,
}
_BYTE_CLASSES = bytes(
    _SEPARATOR if byte in _SEPARATORS else _SPECIAL_CHARACTER_CLASSES.get(chr(byte), WORD)
    for byte in range(256)
)
_UNESCAPE_TABLE = bytes.maketrans(b"abfnrtv", b"\a\b\f\n\r\t\v")
_NEWLINE, _BACKSLASH, _ZERO, _SEVEN, _QUESTION_MARK = b"\n\\07?"


@dataclass(frozen=True)
class Tokens:
    """A sequence of tokens in flat arrays.

    Attributes
    ----------
    token_types : ndarray of shape (n_tokens,), uint8
        `WORD`, `MISSING`, `QUOTED` and so on.
    offsets : ndarray of shape (n_tokens + 1,), intp
        The text of token i is `buffer[offsets[i]:offsets[i + 1]]`.
    buffer : ndarray of shape (n_bytes,), uint8
        The concatenated UTF-8 texts, with quotes removed and escapes resolved.
    job_size : int
        The `job_size` argument for kernel calls, proportional to the size of the entire file.
    """

    token_types: NDArray[np.uint8]
    offsets: NDArray[np.intp]
    buffer: NDArray[np.uint8]
    job_size: int

    def get_texts(self, indices: NDArray[np.intp]) -> list[str]:
        """Return the decoded texts of the tokens at `indices`."""
        content = self.buffer.tobytes()
        starts = self.offsets[indices].tolist()
        stops = self.offsets[indices + 1].tolist()
        return [content[start:stop].decode() for start, stop in zip(starts, stops, strict=True)]

    def group_by_length(
        self, indices: NDArray[np.intp]
    ) -> Iterator[tuple[int, NDArray[np.intp], NDArray[np.bytes_]]]:
        """Group the tokens at `indices` by byte length, so that no text needs padding.

        Yields
        ------
        length : int
            The byte length of the group's tokens.
        positions : ndarray of shape (group_size,), intp
            The positions of those tokens in `indices`.
        texts : ndarray of shape (group_size,), bytes
            Their texts.
        """
        starts = self.offsets[indices]
        lengths = self.offsets[1:][indices] - starts
        for length in pd.unique(lengths).tolist():
            positions = np.flatnonzero(lengths == length)
            # NumPy has no zero-length string dtype, so an empty text is one null byte.
            buffer = self.buffer if length else np.zeros_like(self.buffer)
            # Item i of this view is the text that starts at byte i.
            view = np.ndarray(len(buffer) - length, f"S{length or 1}", buffer, strides=(1,))
            yield length, positions, view[starts[positions]]

    def get_text(self, index: int) -> str:
        """Return the decoded text of the token at `index`."""
        return self.buffer[self.offsets[index] : self.offsets[index + 1]].tobytes().decode()


def tokenize_text(text: bytes, start: int, stop: int) -> Tokens:
    """Tokenize `text[start:stop]`, which must end with a line feed."""
    # Files up to 600 kB are interpreted, which takes about as long as importing numba.
    job_size = len(text) // 600
    token_types = np.empty(stop - start, np.uint8)
    offsets = np.empty(stop - start + 1, np.intp)
    buffer = np.empty(stop - start, np.uint8)
    block = memoryview(text)[start:stop]
    n_tokens = _scan_tokens(block, token_types.data, offsets.data, buffer.data, job_size=job_size)
    return Tokens(
        token_types=token_types[:n_tokens],
        offsets=offsets[: n_tokens + 1],
        buffer=buffer[: offsets[n_tokens]],
        job_size=job_size,
    )


@Kernel
def _scan_tokens(
    text: memoryview, token_types: memoryview, offsets: memoryview, buffer: memoryview
) -> int:
    """Fill `token_types`, `offsets` and `buffer`, and return the number of tokens.

    `text` ends with a line feed and every inner loop stops at one, so no read is out of bounds.
    """
    i = 0
    n_tokens = 0
    n_bytes = 0
    offsets[0] = 0
    while i < len(text):
        byte = text[i]
        token_type = _BYTE_CLASSES[byte]
        if token_type == WORD:
            while _BYTE_CLASSES[byte] == WORD:
                buffer[n_bytes] = byte
                n_bytes += 1
                i += 1
                byte = text[i]
            if buffer[n_bytes - 1] == _QUESTION_MARK and n_bytes == offsets[n_tokens] + 1:
                token_type = MISSING
        elif token_type == _SEPARATOR:
            i += 1
            continue
        elif token_type == _COMMENT:
            while text[i] != _NEWLINE:
                i += 1
            continue
        elif token_type == _QUOTE:
            i, n_bytes = _copy_quoted_text(text, i, buffer, n_bytes)
            if text[i] == _NEWLINE:
                token_type = UNCLOSED_QUOTE
            else:
                token_type = QUOTED
                i += 1
        else:
            buffer[n_bytes] = byte
            n_bytes += 1
            i += 1
        token_types[n_tokens] = token_type
        n_tokens += 1
        offsets[n_tokens] = n_bytes
    return n_tokens


@jitable
def _copy_quoted_text(
    text: memoryview, i: int, buffer: memoryview, n_bytes: int
) -> tuple[int, int]:
    """Unescape the quoted string that starts at `text[i]` into `buffer`, at offset `n_bytes`.

    Return the offset of the closing quote (or of the line feed if it is unclosed), and the
    updated `n_bytes`.
    """
    quote = text[i]
    i += 1
    while text[i] != quote and text[i] != _NEWLINE:
        byte = text[i]
        i += 1
        if byte == _BACKSLASH and _ZERO <= text[i] <= _SEVEN:
            # Java's octal escape: up to three digits, for a code point below 256.
            byte = 0
            max_offset = i + 2
            while i <= max_offset and _ZERO <= text[i] <= _SEVEN and byte < 32:
                byte = 8 * byte + text[i] - _ZERO
                i += 1
            if byte >= 0x80:  # Encode it as two bytes of UTF-8.
                buffer[n_bytes] = 0xC0 | byte >> 6
                n_bytes += 1
                byte &= 0xBF
        elif byte == _BACKSLASH and text[i] != _NEWLINE:
            byte = _UNESCAPE_TABLE[text[i]]
            i += 1
        buffer[n_bytes] = byte
        n_bytes += 1
    return i, n_bytes
