"""A column in memory before its type is known: distinct texts with a code per row, or numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from Orange.data.variable import MISSING_VALUES

from .blanks import is_blank, is_numeric_blank
from .formats import parse_texts
from .inference import SAMPLE_SIZE, find_closest_format

_MAX_REJECTED_TEXTS = 20
_MAX_ROUNDS = 5


def sample_texts(texts: Sequence[str] | np.ndarray) -> list[str]:
    """Return about `SAMPLE_SIZE` evenly spaced items of `texts`."""
    return list(texts[:: max(len(texts) // SAMPLE_SIZE, 1)])


def find_rejected_texts(unparsed_texts: Iterable[str]) -> list[str]:
    """Return a few of `unparsed_texts`, which a format cannot read, that are not blank."""
    rejected = [text for text in unparsed_texts if not is_numeric_blank(text)]
    return rejected[:: max(len(rejected) // _MAX_REJECTED_TEXTS, 1)]


def read_plain_numbers(texts: Sequence[str] | np.ndarray) -> np.ndarray | None:
    """Return `texts` as Orange's File widget reads numbers, or None if one is not a number."""
    try:
        return np.array(
            [np.nan if text.strip() in MISSING_VALUES else float(text) for text in texts]
        )
    except ValueError:
        return None


def parse_leniently(texts: np.ndarray, is_date: bool | None, convention: str = "") -> np.ndarray:
    """Return the values of the distinct `texts` in the format that reads the most; else NaN.

    `is_date` and `convention` are as for `find_closest_format`.
    """
    sample = sample_texts(texts)
    values = np.full(len(texts), np.nan)
    previous_format = None
    for _ in range(_MAX_ROUNDS):
        text_format = find_closest_format(sample, is_date, convention)
        if text_format is None or text_format == previous_format:
            break
        values = parse_texts(text_format, texts)
        sample = list(dict.fromkeys([*sample, *find_rejected_texts(texts[np.isnan(values)])]))
        previous_format = text_format
    return values


@dataclass(frozen=True, eq=False)
class TextCells:
    """The cells of a text column.

    Attributes
    ----------
    texts : ndarray of shape (n_texts,), dtype object
        The distinct texts.
    codes : ndarray of shape (n_rows,), integer dtype
        Each row's index in `texts`, or -1 if it has none.
    """

    texts: np.ndarray
    codes: np.ndarray

    @classmethod
    def from_strings(cls, strings: np.ndarray | pd.Series) -> Self:
        """Encode an array of strings, in which None and NaN are missing."""
        codes, texts = pd.factorize(strings)
        return cls(texts=np.array([*map(str, texts)], object), codes=codes)

    def expand_values(self, values: np.ndarray | Sequence[float], fill: float) -> np.ndarray:
        """Return each row's item of `values`, which has one per text; `fill` if it has no text."""
        return np.append(values, fill)[self.codes]

    def get_text(self, row: int) -> str:
        """Return the text in `row` without surrounding whitespace."""
        return self.texts[self.codes[row]].strip() if self.codes[row] >= 0 else ""

    def take_rows(self, rows: np.ndarray) -> Self:
        """Return the cells of `rows`, without the texts that occur only in other rows."""
        codes = self.codes[rows]
        is_kept = (self.text_counts == 0) | np.isin(np.arange(len(self.texts)), codes)
        new_codes = np.append(np.cumsum(is_kept) - 1, -1)
        return type(self)(texts=self.texts[is_kept], codes=new_codes[codes])

    @cached_property
    def text_counts(self) -> np.ndarray:
        """The number of rows of each text."""
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    @cached_property
    def is_filled(self) -> np.ndarray:
        """Whether each row has a text that is not blank."""
        return self.expand_values([not is_blank(text) for text in self.texts], False).astype(bool)

    @cached_property
    def values(self) -> np.ndarray:
        """Each row's number or date; all NaN unless most of the filled cells are such."""
        values = self.expand_values(parse_leniently(self.texts, None), np.nan)
        is_mostly_parsed = 2 * np.isfinite(values).sum() > self.is_filled.sum()
        return values if is_mostly_parsed else np.full(len(values), np.nan)
