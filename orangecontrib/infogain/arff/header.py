"""Parsing of the ARFF header: the relation name and the attribute declarations."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..core.errors import DataError
from . import limits
from .dates import DatePattern, compile_date_pattern
from .errors import ArffParseError, quote_excerpt
from .tokens import (
    CLOSE_BRACE,
    LINE_END,
    OPEN_BRACE,
    QUOTED,
    SEPARATOR_REGEX,
    UNCLOSED_QUOTE,
    UNCLOSED_QUOTE_MESSAGE,
    tokenize_text,
)

#: Attribute types.
NUMERIC, NOMINAL, STRING, DATE = range(4)

_DEFAULT_DATE_PATTERN = "yyyy-MM-dd'T'HH:mm:ss"
_DATA_LINE_REGEX = re.compile(
    b"^" + SEPARATOR_REGEX + rb"@data\b.*\n", re.IGNORECASE | re.MULTILINE
)


@dataclass(frozen=True)
class Attribute:
    """One @attribute declaration.

    Attributes
    ----------
    name : str
        The name, unquoted.
    attribute_type : int
        `NUMERIC`, `NOMINAL`, `STRING` or `DATE`.
    nominal_values : tuple of str
        The declared labels. Empty unless the type is `NOMINAL`.
    date_pattern : DatePattern or None
        None unless the type is `DATE`.
    """

    name: str
    attribute_type: int
    nominal_values: tuple[str, ...] = ()
    date_pattern: DatePattern | None = None


@dataclass(frozen=True)
class Header:
    """The parsed header. `relation` is empty if the file has no @relation line."""

    relation: str
    attributes: list[Attribute]
    #: The byte offset of the line after @data.
    data_offset: int


def read_header(text: bytes) -> Header:
    """Parse `text` up to and including the @data line. Raises DataError if it is malformed."""
    data_offset = _find_data_offset(text)
    relation = ""
    attributes: dict[str, Attribute] = {}
    for line_number, token_types, texts in _tokenize_lines(text, data_offset):
        try:
            if UNCLOSED_QUOTE in token_types and texts[0].startswith("@"):
                raise DataError(UNCLOSED_QUOTE_MESSAGE)
            keyword = texts[0].lower()
            if keyword == "@relation":
                relation = " ".join(texts[1:])
            elif keyword == "@attribute":
                _add_attribute(attributes, _parse_attribute(token_types[1:], texts[1:]))
            elif keyword == "@data":
                _check_data_line(texts, attributes)
            else:
                raise DataError(
                    f"{quote_excerpt(texts[0])} stands where @relation, @attribute or @data is "
                    "expected. Correct it or, if the line is a title or a note, put % in front "
                    "of it."
                )
        except DataError as error:
            raise ArffParseError(line_number, str(error)) from None
    return Header(relation=relation, attributes=list(attributes.values()), data_offset=data_offset)


def _find_data_offset(text: bytes) -> int:
    if match := _DATA_LINE_REGEX.search(text, 0, limits.MAX_LINE_BYTES):
        return match.end()
    if not text or text.isspace():
        raise DataError("The file is empty. Choose another file, or save this one again.")
    prefix = "The file has"
    if len(text) > limits.MAX_LINE_BYTES:
        limit = limits.format_megabytes(limits.MAX_LINE_BYTES)
        prefix = f"The first {limit}, the limit for a header, have"
    raise DataError(
        f"{prefix} no @data line. Put one between the @attribute lines and the rows or, if this "
        "is a CSV file, end its name in .csv."
    )


def _tokenize_lines(text: bytes, data_offset: int) -> Iterator[tuple[int, list[int], list[str]]]:
    """Yield the line number, token types and token texts of each non-empty header line."""
    tokens = tokenize_text(text, 0, data_offset)
    token_types = tokens.token_types.tolist()
    texts = tokens.get_texts(np.arange(len(tokens.token_types)))
    line_ends = np.flatnonzero(tokens.token_types == LINE_END).tolist()
    for line_number, (previous_end, stop) in enumerate(pairwise([-1, *line_ends]), 1):
        start = previous_end + 1
        if stop > start:
            yield line_number, token_types[start:stop], texts[start:stop]


def _add_attribute(attributes: dict[str, Attribute], attribute: Attribute) -> None:
    if attribute.name in attributes:
        raise DataError(
            f"there is already an attribute named {quote_excerpt(attribute.name)}. "
            "Rename one of the two."
        )
    attributes[attribute.name] = attribute


def _check_data_line(texts: list[str], attributes: dict[str, Attribute]) -> None:
    if not attributes:
        raise DataError("no attribute comes before @data. Add an @attribute line for each column.")
    if len(texts) > 1:
        raise DataError(
            f"{quote_excerpt(texts[1])} follows @data. Start the rows on the next line."
        )


def _parse_attribute(token_types: list[int], texts: list[str]) -> Attribute:
    """Parse the tokens that follow the @attribute keyword."""
    if len(texts) < 2 or token_types[0] > QUOTED or not texts[0]:
        raise DataError(
            "the attribute lacks a name or a type. Give both, as in: @attribute age numeric"
        )
    # Weka may end the line with an attribute weight, {weight}, which Orange does not support.
    if len(texts) > 4 and token_types[-3] == OPEN_BRACE and token_types[-1] == CLOSE_BRACE:
        token_types = token_types[:-3]
        texts = texts[:-3]
    name = texts[0]
    type_name = texts[1].lower()
    arguments = texts[2:]
    if token_types[1] == OPEN_BRACE:
        labels = _parse_nominal_values(name, token_types[2:], arguments)
        return Attribute(name=name, attribute_type=NOMINAL, nominal_values=labels)
    # A range may follow a numeric type. As in Weka, it is not enforced.
    is_numeric = type_name in ("numeric", "real", "integer")
    if is_numeric and (not arguments or arguments[0].startswith(("[", "("))):
        return Attribute(name=name, attribute_type=NUMERIC)
    if type_name == "string" and not arguments:
        return Attribute(name=name, attribute_type=STRING)
    if type_name == "date" and len(arguments) <= 1:
        pattern = compile_date_pattern(arguments[0] if arguments else _DEFAULT_DATE_PATTERN)
        return Attribute(name=name, attribute_type=DATE, date_pattern=pattern)
    if type_name == "relational":
        raise DataError(
            f"attribute {quote_excerpt(name)} is relational, and an Orange table cannot hold "
            "tables in its cells. Remove or flatten the attribute in Weka."
        )
    declared_type = quote_excerpt(" ".join(texts[1:]))
    raise DataError(
        f"attribute {quote_excerpt(name)} has the unknown type {declared_type}. Use numeric, "
        "string, date or a list such as {yes,no}, and put quotes round a name or a date pattern "
        "that has spaces."
    )


def _parse_nominal_values(name: str, token_types: list[int], texts: list[str]) -> tuple[str, ...]:
    """Parse the tokens that follow the opening brace of the nominal attribute `name`."""
    if token_types[-1:] != [CLOSE_BRACE] or max(token_types[:-1], default=QUOTED) > QUOTED:
        raise DataError(
            f"the values of {quote_excerpt(name)} do not end with }} at the end of the line. "
            "Keep them on one line, and put quotes round a value that has a brace or % in it."
        )
    labels = tuple(texts[:-1])
    if len(set(labels)) < len(labels):
        duplicate = Counter(labels).most_common(1)[0][0]
        raise DataError(
            f"{quote_excerpt(name)} lists the value {quote_excerpt(duplicate)} more than once. "
            "Remove the repeat, and put quotes round values that have spaces."
        )
    return labels
