"""Formatting of rates and scores."""

import math

import numpy as np
import pytest

from orangecontrib.infogain.formatting.values import (
    format_percent,
    format_percent_range,
    format_score,
)


@pytest.mark.parametrize(
    ("fraction", "expected"),
    [
        (0, "0%"),
        (1e-9, "<0.00001%"),
        (0.0005, "0.05%"),
        (0.0045, "0.45%"),
        (10 / 2000, "0.5%"),
        (0.01, "1%"),
        (0.0149, "1.5%"),
        (0.427, "43%"),
        (0.99, "99%"),
        (0.995, "99.5%"),
        (0.9996, "99.96%"),
        (1 - 1e-9, ">99.99999%"),
        (1 - 1e-15, "100%"),
    ],
)
def test_percent_has_more_digits_near_the_limits(fraction, expected):
    assert format_percent(fraction) == expected


@pytest.mark.parametrize("decimals", [0, 1])
def test_percent_between_the_limits_is_never_rounded_to_a_limit(decimals):
    distances = np.geomspace(1e-10, 0.05, 500)
    for fraction in np.r_[distances, 1 - distances, 0.005, 0.995]:
        assert 0 < float(format_percent(fraction, decimals).strip("<>%")) < 100


def test_percent_range_separates_its_ends():
    assert format_percent_range(0.0005, 0.0045) == "0.05% to 0.45%"
    assert format_percent_range(0.421, 0.424) == "42.1% to 42.4%"
    assert format_percent_range(0.5, 0.5) == "50% to 50%"


def test_undefined_score_is_a_dash():
    assert format_score(math.nan) == "–"
