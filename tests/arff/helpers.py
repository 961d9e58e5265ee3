"""Paths and helper functions shared by the ARFF tests."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

ARFF_FILES_DIRECTORY = Path(__file__).parent / "files"
SHARED_DIRECTORY = Path(__file__).resolve().parents[3] / "shared"
WEKA_SAMPLES_DIRECTORY = Path("/usr/share/doc/weka/examples")

requires_shared_directory = pytest.mark.skipif(
    not SHARED_DIRECTORY.is_dir(), reason="the ../shared directory does not exist"
)

#: Rows appended to this header start at line 6.
SAMPLE_HEADER = """\
@relation garden
@attribute sky {clear,cloudy,wet}
@attribute degrees numeric
@attribute water {yes,no}
@data
"""


def make_single_column_arff(declaration, values):
    """Return ARFF text with one attribute, x, of type `declaration`. Rows start at line 4."""
    return f"@relation r\n@attribute x {declaration}\n@data\n" + "\n".join(values)


def get_column_values(table, variable):
    """Return a column as a list of labels, strings or floats, with None for missing values."""
    column = table.get_column(variable)
    if variable.is_string:
        return [text or None for text in column]
    decode_value = (lambda code: variable.values[int(code)]) if variable.is_discrete else float
    return [None if np.isnan(value) else decode_value(value) for value in column.astype(float)]


def snapshot_table(table):
    """Return everything that a round trip must preserve of `table`, comparable with ==."""
    return {
        "columns": {
            variable.name: (
                type(variable),
                getattr(variable, "values", ()),
                get_column_values(table, variable),
            )
            for variable in (*table.domain.variables, *table.domain.metas)
        },
        "weights": table.W.tolist() if table.has_weights() else None,
        "is_sparse": sp.issparse(table.X),
    }
