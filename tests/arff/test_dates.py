"""Tests of date parsing with Java's SimpleDateFormat patterns."""

import random
import re
from datetime import UTC, datetime, timedelta

import pytest

from .helpers import make_single_column_arff


def make_date_arff(pattern, *texts):
    """Return ARFF text with one date attribute and a row for each of `texts`."""
    return make_single_column_arff(f'date "{pattern}"', [f'"{text}"' for text in texts])


DATE_PATTERN_CASES = [
    ("yyyyMMddHHmm", "202402291305", "2024-02-29 13:05"),
    ("d.M.yyyy", "29.02.2024", "2024-02-29"),
    ("dd/MM/yyyy", "1/3/2024", "2024-03-01"),
    ("dMMMyyyy", "15JAN2024", "2024-01-15"),
    ("EEEE, MMMM d, yyyy", "Sunday, September 1, 2024", "2024-09-01"),
    ("MMM d yyyy", "June  5 1815", "1815-06-05"),
    ("MM/dd/yy", "12/31/99", "1999-12-31"),
    ("MM/dd/yy", "01/01/00", "2000-01-01"),
    ("MM/dd/yy", "01/01/1900", "1900-01-01"),
    ("yyyy", "1999", "1999-01-01"),
    ("yyyy年M月d日", "2024年3月1日", "2024-03-01"),
    ("h:mm a", "12:05 AM", "1970-01-01 00:05"),
    ("h:mm a", "12:05 pm", "1970-01-01 12:05"),
    ("K:mm a", "11:05 PM", "1970-01-01 23:05"),
    ("HH:mm a", "13:05 PM", "1970-01-01 13:05"),
    ("kk:mm", "24:10", "1970-01-01 00:10"),
    ("H 'o''clock' ''yy", "5 o'clock '01", "2001-01-01 05:00"),
    ("ss.SZ", "01.250-0030", "1970-01-01 00:30:01.250"),
    ("HH:mmXXX", "10:00+05:30", "1970-01-01 04:30"),
    ("HH:mmX", "10:00-05", "1970-01-01 15:00"),
    ("HH:mmX", "10:00Z", "1970-01-01 10:00"),
    ("HH:mm z", "10:00 GMT+1:00", "1970-01-01 09:00"),
    ("EEE MMM dd HH:mm:ss zzz yyyy", "Mon Jul 01 12:00:00 CEST 2024", "2024-07-01 10:00"),
    ("yyyy-DDD", "2024-366", "2024-12-31"),
    ("yyyyDDDHH", "202306005", "2023-03-01 05:00"),
    ("YYYY-ww", "2025-01", "2024-12-29"),
    ("YYYY-'W'ww-u", "2022-W53-1", "2022-12-26"),
    ("yyyy-ww EEE", "2021-01 Sat", "2021-01-02"),
    ("yyyy-MM-dd ww", "2024-03-15 11", "2024-03-15"),
    ("d LLLL yyyy G", "5 March 2024 AD", "2024-03-05"),
    ("LL/yyyy", "03/2024", "2024-03-01"),
    ("HH:mm z", "10:00 JST", "1970-01-01 01:00"),
    ("yyyy HH:mm z", "2024 10:00 BST", "2024-01-01 09:00"),
    ("yyyy-MM-dd", "2024-01-01 10:00 PM", "2024-01-01"),
    ("yyyy-MM-dd'T'HH:mm:ss", "2024-01-01T10:00:00.000Z", "2024-01-01 10:00"),
    ("HH:mmXXX", "10:00+01:00[Europe/Paris]", "1970-01-01 09:00"),
]


@pytest.mark.parametrize(
    ("pattern", "text", "expected_iso"),
    # For the last case, Java would return 31 December 2023.
    [*DATE_PATTERN_CASES, ("YYYY-MM-dd", "2024-03-15", "2024-03-15")],
)
def test_date_is_parsed_with_pattern(read_arff, kernel_mode, pattern, text, expected_iso):
    expected = datetime.fromisoformat(expected_iso).replace(tzinfo=UTC).timestamp()
    assert read_arff(make_date_arff(pattern, text)).Y.tolist() == [expected]


def test_random_datetimes_are_parsed_exactly(read_arff, kernel_mode):
    rng = random.Random(0)
    start = datetime(1, 1, 1, tzinfo=UTC)
    datetimes = [start + timedelta(milliseconds=rng.randrange(315 * 10**12)) for _ in range(500)]
    texts = [value.isoformat(" ", "milliseconds") for value in datetimes]
    table = read_arff(make_date_arff("yyyy-MM-dd HH:mm:ss.SSSXXX", *texts))
    assert table.Y.tolist() == [value.timestamp() for value in datetimes]


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("yyyy-MM-dd", "2023-02-29"),
        ("yyyy-MM-dd", "2024-13-01"),
        ("yyyy-MM-dd", "2024-01-00"),
        ("yyyy-MM-dd", "2024-01"),
        ("yyyy-MM-dd", "2024/01/01"),
        ("yyyy-DDD", "2023-366"),
        ("YYYY-ww", "2024-53"),
        ("yyyy G", "0044 BC"),
        ("hh:mm", "01:05:30 PM"),
        ("HH:mm z", "10:00 IST"),
        ("HH:mm z", "10:00 West Indonesia Time"),
        ("yyyy", "9" * 30),
        ("yyyy", ""),
        ("yyyy", "20_24"),
        ("yyyy", "２０２４"),
        ("HH:mm", "24:00"),
        ("hh:mm", "13:00"),
        ("MMM", "Mai"),
        ("HH:mmZ", "10:00"),
        ("HH:mmZ", "10:00+2500"),
        ("HH:mmZ", "10:00+01:"),
    ],
)
def test_invalid_date_is_rejected(read_arff, kernel_mode, pattern, text):
    with pytest.raises(ValueError, match=re.escape(f"Line 4: '{text}' is not a date of the form")):
        read_arff(make_date_arff(pattern, text))


@pytest.mark.parametrize(
    ("pattern", "expected_flags"),
    [("yyyy-MM", (1, 0)), ("DDD", (1, 0)), ("HH:mm", (0, 1)), ("yy H", (1, 1))],
)
def test_pattern_determines_have_date_and_have_time(read_arff, pattern, expected_flags):
    variable = read_arff(make_date_arff(pattern)).domain["x"]
    assert (variable.have_date, variable.have_time) == expected_flags
