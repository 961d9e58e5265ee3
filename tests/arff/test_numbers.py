"""Tests that number parsing is bit-identical to `float`."""

import math
import random
import struct
from decimal import Context, Decimal

import numpy as np
import pytest

from .helpers import make_single_column_arff

EDGE_CASE_LITERALS = """
    0 -0 -0.0 +1 1. .5 -.5e1 007 1E5 1e+5 1e-005 0e999 1e22 1e23 1e-22 1e-23 0.1 0.3
    9007199254740991 9007199254740992 9007199254740993 9007199254740995 9007199254740993.0000001
    999999999999999999 9223372036854775807 9223372036854775808 18446744073709551616
    1.7976931348623157e308 1.7976931348623159e308 2.2250738585072011e-308 4.9e-324 2e-324
    1e270 1e271 1e-270 1e-271 999999999999999999e270 1e99999999999999999999 1e-99999999999999999999
    Infinity -Infinity inf -INF +infinity
"""


def generate_number_literals(rng, count):
    """Yield literals of typical values, of arbitrary floats, and near rounding midpoints."""
    exact_context = Context(prec=800)
    for _ in range(count):
        random_bits_value = struct.unpack("d", struct.pack("Q", rng.getrandbits(64) & ~(1 << 52)))[
            0
        ]
        gaussian_value = rng.gauss(0, 10 ** rng.randint(-8, 20))
        yield from (
            repr(random_bits_value),
            repr(gaussian_value),
            f"{gaussian_value:.{rng.randint(0, 25)}f}",
        )
        for value in (random_bits_value, gaussian_value):
            midpoint = exact_context.divide(
                exact_context.add(Decimal(value), Decimal(math.nextafter(value, 0))), 2
            )
            yield f"{midpoint:.{rng.randint(15, 60)}e}"


def test_numbers_match_float(read_arff, kernel_mode):
    texts = [*EDGE_CASE_LITERALS.split(), "0." + "0" * 400 + "1", "1" * 400, "1." + "3" * 400]
    texts += generate_number_literals(random.Random(0), 2_000)
    expected = np.array([float(text) for text in texts])
    actual = read_arff(make_single_column_arff("numeric", texts)).Y
    differs = actual.view(np.int64) != expected.view(np.int64)
    assert [texts[row] for row in np.flatnonzero(differs)] == []


@pytest.mark.parametrize(
    "text",
    [
        "-",
        ".",
        "+.e1",
        "e5",
        "1e",
        "1e+",
        "1e1.5",
        "1.2.3",
        "--1",
        "1-",
        "0x10",
        "5kg",
        "''",
        "'?'",
    ],
)
def test_malformed_number_is_rejected(read_arff, kernel_mode, text):
    with pytest.raises(ValueError, match=r"Line 5: .* is not a number, which 'x' needs"):
        read_arff(make_single_column_arff("numeric", ["NaN", text, "1"]))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [(["1234567.89", "1"], "1234567.89"), (["3000000000"], "3000000000"), (["1e-12"], "1e-12")],
)
def test_numbers_are_displayed_with_input_precision(read_arff, texts, expected):
    assert str(read_arff(make_single_column_arff("numeric", texts))[0, 0]) == expected


def test_decimal_places_are_tracked_per_column(read_arff):
    header = "".join(f"@attribute {name} numeric\n" for name in "abc")
    table = read_arff(header + "@data\n1.250,-Infinity,?\n10.5,7,.5\n")
    assert [variable.number_of_decimals for variable in table.domain.variables] == [3, 0, 1]


@pytest.mark.parametrize(
    "text",
    ["2024_01", "1.0_5", "1e1_0", "1_" * 600 + "1", "١٢", "１２", "1\xa0", "\u20031"],
    ids=range(8),
)
@pytest.mark.parametrize(
    ("row", "expected_type"), [("_", "number"), ("{0 _}", "number"), ("1,{_}", "weight")]
)
def test_python_only_number_syntax_is_rejected(read_arff, text, row, expected_type):
    with pytest.raises(ValueError, match=f"^Line 5: .* is not a {expected_type}"):
        read_arff(make_single_column_arff("numeric", ["1234567", row.replace("_", text)]))
