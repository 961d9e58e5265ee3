"""Vectorized conversion of equal-length byte strings to numbers and nominal codes."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .header import Attribute

#: The sentinel count of decimal places for a number with an exponent.
SCIENTIFIC_NOTATION = 99
#: NumPy's cast allocates a buffer for 128 strings, so longer strings are converted one by one.
_MAX_CAST_LENGTH = 1_000
_POWERS_OF_TEN = (10 ** np.arange(15, dtype=np.int64)).astype(float)


def parse_numbers(texts: NDArray[np.bytes_]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Parse numeric literals with correct rounding.

    Parameters
    ----------
    texts : ndarray of shape (n_texts,), bytes
        Contiguous and unpadded: every item has the length `texts.itemsize`.

    Returns
    -------
    numbers : ndarray of shape (n_texts,), float64
        The nearest floats. Undefined where `is_valid` is False.
    is_valid : ndarray of shape (n_texts,), bool
        Whether each text is a numeric literal. "NaN" is one.
    decimal_places : ndarray of shape (n_texts,), int
        The number of digits after the decimal point, or `SCIENTIFIC_NOTATION`.
    """
    point_offsets = np.char.find(texts, b".")
    decimal_places = np.where(point_offsets < 0, 0, texts.itemsize - 1 - point_offsets)
    exponent_offsets = np.flatnonzero((texts.view(np.uint8) | 0x20) == ord("e"))  # "e" or "E"
    decimal_places[exponent_offsets // texts.itemsize] = SCIENTIFIC_NOTATION
    if texts.itemsize > len(_POWERS_OF_TEN):
        numbers, is_valid = _cast_to_float(texts)
        return numbers, is_valid, decimal_places

    # Fast path: an integer of up to 15 digits is exact in float64, so one division by a power of
    # ten rounds correctly. `characters` has the shape (itemsize, n_texts).
    characters = texts.view(np.uint8).reshape(len(texts), -1).T.copy()
    digits = characters - ord("0")
    is_negative = characters[0] == ord("-")
    is_digit = digits < 10
    numbers = np.zeros(len(texts))
    for digit, digit_mask in zip(digits, is_digit, strict=True):
        numbers *= 1 + 9 * digit_mask.view(np.uint8)
        numbers += digit * digit_mask
    numbers = numbers / _POWERS_OF_TEN.take(decimal_places, mode="clip")
    numbers = np.copysign(numbers, 0.5 - is_negative)
    n_digits = is_digit.sum(axis=0, dtype=np.uint8)
    is_valid = (n_digits > 0) & (n_digits + is_negative + (point_offsets >= 0) == texts.itemsize)

    fallback_indices = np.flatnonzero(~is_valid)
    numbers[fallback_indices], is_valid[fallback_indices] = _cast_to_float(texts[fallback_indices])
    return numbers, is_valid, decimal_places


def _cast_to_float(texts: NDArray[np.bytes_]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Convert `texts` with Python's float syntax. Return the numbers and a validity mask."""
    # `float` accepts underscores, as in 2024_01. In bytes it accepts only ASCII digits and spaces.
    is_valid = np.ones(len(texts), bool)
    underscore_offsets = np.flatnonzero(texts.view(np.uint8) == ord("_"))
    is_valid[underscore_offsets // texts.itemsize] = False
    if texts.itemsize <= _MAX_CAST_LENGTH:
        # The ValueError does not identify the invalid items; the loop below does.
        with suppress(ValueError), np.errstate(over="ignore"):
            return texts.astype(float), is_valid
    numbers = np.zeros(len(texts))
    for index, text in enumerate(texts.tolist()):
        try:
            numbers[index] = float(text)
        except ValueError:
            is_valid[index] = False
    return numbers, is_valid


def is_valid_weight(weights: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return a mask of the `weights` that are finite and non-negative."""
    return np.isfinite(weights) & (weights >= 0)


class _LabelLookup(NamedTuple):
    """The lookup table for all declared labels of one byte length."""

    sorted_labels: NDArray[np.bytes_]
    #: For each declaration, `index in sorted_labels * n_attributes + column`.
    keys: pd.Index
    #: For each key, the label's index among its attribute's values.
    codes: NDArray[np.intp]


class NominalEncoder:
    """Encoder from labels to codes for all nominal attributes. Threads can share one instance."""

    def __init__(self, attributes: Sequence[Attribute]) -> None:
        declarations_by_length = defaultdict(list)
        for column, attribute in enumerate(attributes):
            for code, label in enumerate(map(str.encode, attribute.nominal_values)):
                declarations_by_length[len(label)].append((label, column, code))
        self._n_attributes = len(attributes)
        self._lookup_by_length: dict[int, _LabelLookup] = {}
        for length, declarations in declarations_by_length.items():
            labels, columns, codes = map(np.array, zip(*declarations, strict=True))
            sorted_labels, ranks = np.unique(labels, return_inverse=True)
            keys = pd.Index(ranks * self._n_attributes + columns)
            keys.get_indexer(keys[:1])  # Build pandas' lazy hash table before threads share it.
            self._lookup_by_length[length] = _LabelLookup(
                sorted_labels=sorted_labels, keys=keys, codes=codes
            )

    def encode_values(
        self, length: int, texts: NDArray[np.bytes_], columns: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """Return each text's index among its attribute's values, or NaN if it is undeclared.

        All `texts` are `length` bytes long, and `columns` has the attribute index of each.
        """
        if length not in self._lookup_by_length:
            return np.full(len(texts), np.nan)
        lookup = self._lookup_by_length[length]
        ranks = lookup.sorted_labels[:-1].searchsorted(texts)
        key_indices = lookup.keys.get_indexer(ranks * self._n_attributes + columns)
        is_declared = (key_indices >= 0) & (lookup.sorted_labels[ranks] == texts)
        return np.where(is_declared, lookup.codes[key_indices], np.nan)
