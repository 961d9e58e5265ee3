"""Tests that dates are read as Babel and `strftime` print them."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from babel.dates import format_date

from orangecontrib.infogain.data.options import DataOptions

from .helpers import repair_columns

TIMES = [datetime(2023, 1, 1, tzinfo=UTC) + timedelta(minutes=2_717 * i) for i in range(500)]
DAYS = [time.replace(hour=0, minute=0) for time in TIMES]
LOCALES = (
    *("en_US", "en_GB", "de", "fr", "it", "nl", "es", "es_MX", "pt_BR"),
    *("sv", "da", "nb", "pl", "tr", "ru", "ja", "zh"),
)


def assert_dates_equal(table, expected):
    assert table.domain["when"].is_time
    np.testing.assert_array_equal(table.get_column("when"), [x.timestamp() for x in expected])


@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.parametrize("style", ["short", "medium", "long", "full"])
def test_dates_are_read_in_every_locale(tmp_path, locale, style):
    table, _ = repair_columns(tmp_path, when=[format_date(day, style, locale) for day in DAYS])
    assert_dates_equal(table, DAYS)


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("%m/%d/%Y %I:%M %p", TIMES),
        ("%d.%m.%Y %H:%M:%S", TIMES),
        ("%Y/%m/%d %H:%M", TIMES),
        ("%Y-%m-%d %H:%M:%S UTC", TIMES),
        ("%Y%m%dT000000", DAYS),
        ("%Y%m%dT%H%M%SZ", TIMES),
        ("%d-%b-%y", DAYS),
        ("%A, %B %d, %Y", DAYS),
        ("%B %dth, %Y", DAYS),
        ("the %dth of %B %Y", DAYS),
        ("%B %d, %Y at %I:%M\u202f%p", TIMES),
        ("%b-%y", [day.replace(day=1) for day in DAYS]),
        ("%m/%Y", [day.replace(day=1) for day in DAYS]),
        ("01/%m/%Y", [day.replace(day=1) for day in DAYS]),
    ],
)
def test_export_layouts_are_read(tmp_path, layout, expected):
    table, _ = repair_columns(tmp_path, when=[time.strftime(layout) for time in TIMES])
    assert_dates_equal(table, expected)


def test_two_digit_birth_years_are_in_the_past(tmp_path):
    births = [datetime(year, 3, 25, tzinfo=UTC) for year in range(1945, 2010)]
    table, _ = repair_columns(tmp_path, when=[birth.strftime("%d/%m/%y") for birth in births])
    assert_dates_equal(table, births)


EARLY_DAYS = [day for day in DAYS if day.day <= 12 and day.day != day.month]
EARLY_TEXTS = [day.strftime("%m/%d/%Y") for day in EARLY_DAYS]


def test_ambiguous_order_stays_text_until_chosen(tmp_path):
    table, log = repair_columns(tmp_path, when=EARLY_TEXTS)
    assert not table.domain["when"].is_time
    assert "01/02/2023 may be 1 Feb 2023 or 2 Jan 2023" in log.questions[0].text
    options = DataOptions(read_as={"when": "month_first"})
    assert_dates_equal(repair_columns(tmp_path, options, when=EARLY_TEXTS)[0], EARLY_DAYS)


def test_other_column_resolves_the_order(tmp_path):
    table, _ = repair_columns(tmp_path, when=EARLY_TEXTS, due=["12/25/2023"] * len(EARLY_TEXTS))
    assert_dates_equal(table, EARLY_DAYS)


def test_impossible_date_is_named(tmp_path):
    texts = [day.strftime("%d/%m/%Y") for day in DAYS]
    texts[7] = "31/02/2023"
    _, log = repair_columns(tmp_path, when=texts)
    assert "“31/02/2023”" in log.questions[0].text


@pytest.mark.parametrize("text_step", [2, 20])
def test_day_numbers_among_dates_are_dates(tmp_path, text_step):
    origin = datetime(1899, 12, 30, tzinfo=UTC)
    texts = [str((day - origin).days) for day in DAYS]
    texts[1::text_step] = [day.strftime("%m/%d/%Y") for day in DAYS[1::text_step]]
    assert_dates_equal(repair_columns(tmp_path, when=texts)[0], DAYS)


def test_stray_date_does_not_turn_amounts_into_dates(tmp_path):
    table, log = repair_columns(tmp_path, pay=[*map(str, range(40_000, 40_300)), "12/25/2023"])
    assert not table.domain["pay"].is_time
    assert "“pay” holds numbers" in log.questions[0].text
