"""Sanitizing and wrapping of text for Office files, whose fonts cannot be measured here."""

import re
import unicodedata
from functools import cache

_LINE_BREAK_PATTERN = re.compile("\r\n|[\r\v\f\x85\u2028\u2029]")
_CONTROL_PATTERN = re.compile("[\x00-\x08\x0e-\x1f]")
_INVALID_PATTERN = re.compile("[\ud800-\udfff\ufffe\uffff]")
_WORD_PATTERN = re.compile("[^ ]+ *| +")
#: Unicode has a visible symbol for each control character, at this offset.
_CONTROL_PICTURES_OFFSET = 0x2400


def replace_invalid_characters(text: str) -> str:
    """Replace lone surrogates and noncharacters, which XML cannot hold, with U+FFFD."""
    return _INVALID_PATTERN.sub("\ufffd", text)


def sanitize_text(text: str) -> str:
    """Return `text` with line feeds as its only control characters. Others become symbols."""
    text = _LINE_BREAK_PATTERN.sub("\n", replace_invalid_characters(text)).replace("\t", " ")
    return _CONTROL_PATTERN.sub(lambda match: chr(_CONTROL_PICTURES_OFFSET + ord(match[0])), text)


@cache
def _get_character_width(character: str) -> float:
    """Return a generous estimate of the width of `character` in Calibri, in ems."""
    if character in " .,:;'!|ijlI":
        return 0.28
    if character in "frt()[]-":
        return 0.37
    if character in "mwMW@%&…—":
        return 0.92
    if unicodedata.east_asian_width(character) in "WF":
        return 1.3
    if character.isascii():
        return 0.68 if character.isupper() else 0.54
    return 0.7 if character.islower() else 1.0


def estimate_width(text: str, font_size: float) -> float:
    """Return a generous estimate of the width of `text` on one line, in points."""
    return font_size * sum(map(_get_character_width, text))


def wrap_text(text: str, width: float, font_size: float) -> list[str]:
    """Split `text` into lines of at most `width` points, which concatenate to `text`."""
    lines = []
    for paragraph in re.split("(?<=\n)", text):
        line = ""
        line_width = 0.0
        for word in _WORD_PATTERN.findall(paragraph):
            is_oversized = estimate_width(word, font_size) > width
            # A word that is wider than a line starts a new one, and breaks anywhere.
            if line and is_oversized:
                line_width = width
            for piece in word if is_oversized else [word]:
                piece_width = estimate_width(piece, font_size)
                if line and line_width + piece_width > width:
                    lines.append(line)
                    line = ""
                    line_width = 0.0
                line += piece
                line_width += piece_width
        lines.append(line)
    return lines
