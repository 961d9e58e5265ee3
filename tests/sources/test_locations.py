"""Passwords are separated from locations as libpq does it, or the location is rejected."""

import sys

import pytest
from psycopg.conninfo import conninfo_to_dict

from orangecontrib.infogain import DataError
from orangecontrib.infogain.sources.engines.locations import (
    sanitize_stored_location,
    split_password,
)


@pytest.mark.parametrize(
    ("url", "expected_url"),
    [
        ("postgresql://me:p%40ss@db:5433/shop", "postgresql://me@db:5433/shop"),
        ("postgresql://me:a?b#c:d@db/shop", "postgresql://me@db/shop"),
        ("postgres://db/shop?password=x&sslmode=require", "postgres://db/shop?sslmode=require"),
        ("postgres://me:first@db/shop?password=second", "postgres://me@db/shop"),
        (
            "postgres://me:pw@db/shop?application_name=a@b",
            "postgres://me@db/shop?application_name=a@b",
        ),
        ("postgres://me:pw@[::1]:5432,db/a:b?user=a@b", "postgres://me@[::1]:5432,db/a:b?user=a@b"),
        ("postgres://me:pw@db?user=a@b", "postgres://me@db?user=a@b"),
        ("postgres://me@db:5432?user=a@b", None),
        ("postgres://db:5432/shop?user=me@firm", None),
        ("postgres://me@db/sh@p", None),
        ("postgres://%2Frun%2Fpostgresql/shop?passfile=/a/b", None),
        ("postgresql://", None),
    ],
)
def test_split_url_has_the_parameters_that_libpq_parses(url, expected_url):
    public_url, password = split_password(url)
    assert public_url == (expected_url or url)
    assert conninfo_to_dict(public_url, password=password) == conninfo_to_dict(url)


@pytest.mark.parametrize("password", ["p@ss", "100%", "two words", "é"])
def test_password_needs_no_percent_encoding_if_unambiguous(password):
    url = f"PostgreSQL://me:{password}@db/shop"
    assert split_password(url) == ("postgresql://me@db/shop", password)


@pytest.mark.parametrize(
    "location",
    [
        "postgresql:/me:s3cret@db/shop",
        "postgresql:\\\\me:s3cret@db/shop",
        "postgresql:///me:s3cret@db/shop",
        "postgresql://me;s3cret@db/shop",
        "postgresql://me@s3cret@db/shop",
        "postgresql://me:s3cret/shop",
        "postgresql://me@db:s3cret/shop",
        "postgresql://me:12/s3cret@db/shop",
        "postgresql://me:a@b/s3cret@db/shop",
        "postgresql://db?password=s3cret@b",
        "postgresql://me@db/shop?pasword=s3cret",
        "postgresql://me@db/shop?Password=s3cret",
        "postgresql://me@db/shop?pass%77ord=s3cret",
        "postgresql://me@db/shop?password=a&s3cret",
        "postgresql://me@db/shop?sslpassword=s3cret",
        "postgresql://me@db/shop&password=s3cret",
        "postgresql://me:s3cret@db/caf%E9",
        '"postgresql://me:s3cret@db/shop"',
        "jdbc:postgresql://db/shop?password=s3cret",
        "spark://me:s3cret",
        "//me:s3cret@db/shop",
        "me:s3cret@db/shop",
        "host=db password=s3cret",
    ],
)
def test_mistyped_location_is_rejected_without_quoting_it(location):
    with pytest.raises(DataError) as error_info:
        split_password(location)
    assert "s3cret" not in str(error_info.value)
    assert sanitize_stored_location(location) == ""


@pytest.mark.parametrize(
    "location",
    [
        "C:/data/me@home.csv",
        r"\\?\C:\data\me@home.csv",
        r"\\server\share\me@home.csv",
        "/absent/10:30/me@home.csv",
        "~/10:30.csv",
        "me@home.csv",
        "spark:",
        "spark://first:7077,second:7077",
    ],
)
def test_location_without_password_is_unchanged(location):
    assert split_password(location) == (location, None)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no colon in a file name")
def test_existing_relative_path_may_resemble_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "10:30@home.csv").touch()
    assert split_password("10:30@home.csv") == ("10:30@home.csv", None)


def test_stored_url_is_kept_without_psycopg(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert sanitize_stored_location("postgresql://me:pw@db/shop") == "postgresql://me@db/shop"
