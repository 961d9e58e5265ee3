"""The edges of a driver's steps, as the user types them."""

import re
from collections.abc import Sequence

import numpy as np
from Orange.data import Variable

from ..core.drivers.design import MAX_LEVELS
from ..core.errors import DataError
from ..data.parsing.cells import parse_leniently
from ..formatting.thresholds import format_threshold
from ..formatting.values import is_date, quote_name

#: The most edges of one driver, which leaves a level above the last and one for blanks.
MAX_BIN_EDGES = MAX_LEVELS - 2


def format_edges(variable: Variable, edges: Sequence[float]) -> str:
    """Return `edges` as `parse_edges` reads them."""
    return "; ".join(format_threshold(variable, edge) for edge in edges)


def parse_edges(variable: Variable, text: str) -> list[float]:
    """Return the sorted numbers or dates in `text`, or raise `DataError`.

    They are separated by semicolons or, without any, by spaces or commas. A comma between digits
    separates only if the text has no other separator and cannot be one number.
    """
    text = text.strip().strip(";,")
    separator = ";" if ";" in text else r",\s+" if is_date(variable) else r",?\s+"
    parts = [part.strip() for part in re.split(separator, text) if part.strip()]
    edges = parse_leniently(np.array(parts, object), is_date(variable))
    if len(parts) == 1 and np.isnan(edges[0]) and "," in text:
        return parse_edges(variable, text.replace(",", ";"))
    if np.isnan(edges).any():
        noun = "date" if is_date(variable) else "number"
        part = quote_name(parts[int(np.isnan(edges).argmax())])
        raise DataError(
            f"{part} is not a {noun} like the others. Put semicolons between the edges."
        )
    if len(edges) > MAX_BIN_EDGES:
        raise DataError(f"There are {len(edges):,} edges. Give at most {MAX_BIN_EDGES}.")
    return np.unique(edges).tolist()
