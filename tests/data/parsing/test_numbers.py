"""Tests that numbers are read as Babel and spreadsheets print them."""

import numpy as np
import pytest
from babel.numbers import format_currency, format_decimal, format_percent

from orangecontrib.infogain.data.options import DataOptions

from .helpers import repair_columns

AMOUNTS = np.round(np.random.default_rng(0).normal(size=400) * 10.0 ** (np.arange(400) % 7), 2)
LOCALES = ["en_US", "de_DE", "de_CH", "fr_FR", "es_ES", "pt_BR", "sv_SE", "en_IN", "nl_NL", "pl_PL"]


@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.parametrize("style", ["decimal", "standard", "accounting"])
def test_amounts_are_read_in_every_locale(tmp_path, locale, style):
    if style == "decimal":
        texts = [format_decimal(amount, locale=locale) for amount in AMOUNTS]
    else:
        texts = [format_currency(x, "EUR", locale=locale, format_type=style) for x in AMOUNTS]
    table, _ = repair_columns(tmp_path, amount=texts)
    np.testing.assert_array_equal(table.get_column("amount"), AMOUNTS)


@pytest.mark.parametrize("locale", LOCALES)
def test_percentages_are_exact_fractions(tmp_path, locale):
    rates = np.arange(-20, 100) / 100
    table, _ = repair_columns(tmp_path, rate=[format_percent(x, locale=locale) for x in rates])
    np.testing.assert_array_equal(table.get_column("rate"), rates)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([" $32 370,00 ", " $(4 533,75)", " $-   "], [32370, -4533.75, 0]),
        (["1,200.50-", "3.25", "17.00-"], [-1200.5, 3.25, -17]),
        (["Rs. 1,200", "Rs. 35", "Rs. 4,10,000"], [1200, 35, 410000]),
        (["950", "1,200", "12,500"], [950, 1200, 12500]),
        (["1.5", "NULL", "n/a", "#DIV/0!", "-", "3", "7"], [1.5, *[np.nan] * 4, 3, 7]),
    ],
)
def test_report_spellings_are_read(tmp_path, texts, expected):
    table, _ = repair_columns(tmp_path, amount=texts * 10)
    np.testing.assert_array_equal(table.get_column("amount"), expected * 10)


@pytest.mark.parametrize(
    "texts",
    [
        ["36 months", "60 months"],
        ["CAD-001", "CAD-002", "CAD-003"],
        ["$5", "€7", "£9"],
        ["1", "2", "none"],
        ["(1)", "(2)", "(3)"],
        ["10-14", "15-19", "20-24"],
        ["1.2.10", "1.3.11", "2.1.12"],
        ["+", "-"],
    ],
)
def test_categories_that_resemble_values_are_untouched(tmp_path, texts):
    table, log = repair_columns(tmp_path, label=texts * 20)
    assert sorted(table.domain["label"].values) == sorted(texts)
    assert not log.repairs


AMBIGUOUS_TEXTS = [f"{index},{index + 100}" for index in range(1, 200)]


def test_ambiguous_comma_stays_text_until_chosen(tmp_path):
    table, log = repair_columns(tmp_path, size=AMBIGUOUS_TEXTS)
    assert table.domain["size"].is_string
    assert log.questions[0].labels_by_convention == {
        "decimal_point": "It is 1101",
        "decimal_comma": "It is 1.101",
    }
    options = DataOptions(read_as={"size": "decimal_comma"})
    table, log = repair_columns(tmp_path, options, size=AMBIGUOUS_TEXTS)
    assert table.get_column("size")[0] == 1.101
    assert not log.questions


@pytest.mark.parametrize(("other_text", "expected"), [("2,5", 1.101), ("2.5", 1101)])
def test_other_column_resolves_ambiguity(tmp_path, other_text, expected):
    table, _ = repair_columns(tmp_path, size=AMBIGUOUS_TEXTS, other=[other_text] * 199)
    assert table.get_column("size")[0] == expected


def test_one_late_cell_decides_for_the_whole_column(tmp_path):
    texts = [f"{index % 900 + 1},{index % 899 + 100}" for index in range(5_000)]
    texts[4_001] = "7,5"
    table, _ = repair_columns(tmp_path, size=texts)
    assert table.get_column("size")[[0, 4_001]].tolist() == [1.1, 7.5]


def test_unparsable_text_is_named_and_blank_only_on_request(tmp_path):
    texts = [f"{index}.5" for index in range(2_000)]
    texts[1_501] = "see note"
    table, log = repair_columns(tmp_path, size=texts)
    assert table.domain["size"].is_string
    assert "“see note”" in log.questions[0].text
    table, _ = repair_columns(tmp_path, DataOptions(read_as={"size": "decimal_point"}), size=texts)
    assert np.flatnonzero(np.isnan(table.get_column("size"))).tolist() == [1_501]


@pytest.mark.parametrize(
    ("values", "code", "is_blank"),
    [
        (range(300, 850), -999, True),
        (range(28), 999, True),
        (range(1, 6), -9, True),
        (range(100, 900), 999, False),
        (range(-950, 900), -999, False),
        (range(18, 90), 99, False),
    ],
)
def test_only_isolated_codes_are_missing(tmp_path, values, code, is_blank):
    table, _ = repair_columns(tmp_path, score=[*values, *[code] * 5, *values])
    assert np.isnan(table.get_column("score")).sum() == 5 * is_blank


@pytest.mark.parametrize(("unit", "is_number"), [("kg", True), ("GB", True), ("M", False)])
def test_known_unit_may_follow_without_a_space(tmp_path, unit, is_number):
    weights = np.arange(400) % 40 / 4 + 1
    table, _ = repair_columns(tmp_path, weight=[f"{weight:g}{unit}" for weight in weights])
    assert table.domain["weight"].is_continuous == is_number
    assert np.array_equal(table.get_column("weight"), weights) == is_number


def test_nan_is_a_blank_among_categories_but_a_name_is_not(tmp_path):
    table, _ = repair_columns(
        tmp_path, plan=["Free", "Paid", "NaN"] * 50, province=["Nan", "Tak", "Loei"] * 50
    )
    assert table.domain["plan"].values == ("Free", "Paid")
    assert "Nan" in table.domain["province"].values


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["$132K", "$1.25M", "$950", "($2.5k)", "$3 B"], [132e3, 1.25e6, 950, -2500, 3e9]),
        (["HKD 1.5K", "HKD 20", "HKD 7M"], [1500, 20, 7e6]),
        (["€1,5M", "€20K"], [1.5e6, 2e4]),
    ],
)
def test_money_may_have_a_multiplier(tmp_path, texts, expected):
    table, _ = repair_columns(tmp_path, amount=texts * 20)
    np.testing.assert_array_equal(table.get_column("amount"), expected * 20)


def test_three_digits_before_a_multiplier_are_not_taken_for_thousands(tmp_path):
    table, _ = repair_columns(tmp_path, amount=["$1.234M", "$2.500M", "$7.125M"] * 20)
    assert not table.domain["amount"].is_continuous
