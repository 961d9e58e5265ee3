"""A password reaches only its own server and a secure keyring."""

import traceback
from pathlib import Path

import pytest
from keyring.backends import fail, null

from orangecontrib.infogain.sources import loader
from orangecontrib.infogain.widgets.owlargedata import OWLargeData
from orangecontrib.infogain.widgets.sources.passwords import KEYRING_SERVICE
from tests.sources import backends
from tests.widgets.sources.test_data_source import _primary_job_wait, open_location  # noqa: F401

pytestmark = pytest.mark.slow
PASSWORD = "s3cret"


@pytest.fixture(scope="module")
def location():
    """The URL of a server that requires `PASSWORD`."""
    with backends.create_postgres_backend() as (arguments, connection):
        yield backends.require_password(PASSWORD, arguments, connection)


def open_with_password(driver, location):
    form = driver.widget.address_form
    form.location_edit.setText(location)
    driver.qtbot.keyClicks(form.password_edit, PASSWORD)
    return driver.click_control(form.open_button)


def can_open_without_password(create_driver, location):
    return open_location(create_driver(OWLargeData), location).get_output("Source") is not None


def collect_visible_text(driver):
    return repr((driver.get_saved_settings(), driver.create_report(), driver.message_text))


def raise_os_error(*_):
    raise OSError


def test_password_in_url_is_stored_only_in_secure_keyring(
    create_driver, location, install_keyrings, secure_keyring, plaintext_keyring
):
    install_keyrings(plaintext_keyring, secure_keyring)
    driver = open_location(create_driver(OWLargeData), location.replace("@", f":{PASSWORD}@"))
    assert len(driver.get_output("Data")) == backends.N_ROWS
    assert secure_keyring.passwords == {location: PASSWORD}
    assert not Path(plaintext_keyring.file_path).exists()
    assert not driver.widget.notice_bar.combined_text
    assert driver.widget.address_form.location_edit.text() == location
    assert PASSWORD not in collect_visible_text(driver)
    install_keyrings(plaintext_keyring, secure_keyring)
    assert can_open_without_password(create_driver, location)


@pytest.mark.parametrize("case", ["plaintext", "chain", "null", "fail", "locked", "damaged"])
def test_password_lasts_for_the_session_without_secure_keyring(
    create_driver, location, install_keyrings, secure_keyring, plaintext_keyring, case
):
    secure_keyring.set_password = secure_keyring.get_password = raise_os_error
    path = Path(plaintext_keyring.file_path)
    contents = "no section header" if case == "damaged" else ""
    path.write_text(contents)
    keyrings = {
        "chain": [plaintext_keyring, plaintext_keyring],
        "null": [null.Keyring()],
        "fail": [fail.Keyring()],
        "locked": [secure_keyring, plaintext_keyring],
    }.get(case, [plaintext_keyring])
    install_keyrings(*keyrings)
    driver = open_with_password(create_driver(OWLargeData), location)
    assert "until Orange closes" in driver.widget.notice_bar.combined_text
    assert path.read_text() == contents
    assert can_open_without_password(create_driver, location)
    install_keyrings(*keyrings)
    assert not can_open_without_password(create_driver, location)
    assert can_open_without_password(create_driver, location.replace("reader", "tester"))


@pytest.mark.parametrize("has_secure_keyring", [False, True])
def test_plaintext_password_of_earlier_version_is_moved(
    create_driver, location, install_keyrings, secure_keyring, plaintext_keyring, has_secure_keyring
):
    plaintext_keyring.set_password(KEYRING_SERVICE, location, PASSWORD)
    plaintext_keyring.set_password("another program", "me", "other")
    install_keyrings(plaintext_keyring, *[secure_keyring] * has_secure_keyring)
    driver = open_location(create_driver(OWLargeData), location)
    assert driver.get_output("Source").n_rows == backends.N_ROWS
    assert "It is now removed" in driver.widget.notice_bar.combined_text
    assert plaintext_keyring.get_password(KEYRING_SERVICE, location) is None
    assert plaintext_keyring.get_password("another program", "me") == "other"
    assert (location in secure_keyring.passwords) == has_secure_keyring
    assert can_open_without_password(create_driver, location)


def test_undeletable_plaintext_password_is_reported(
    create_driver, location, install_keyrings, plaintext_keyring
):
    plaintext_keyring.set_password(KEYRING_SERVICE, location, PASSWORD)
    plaintext_keyring.delete_password = raise_os_error
    install_keyrings(plaintext_keyring)
    notice = open_location(create_driver(OWLargeData), location).widget.notice_bar.combined_text
    assert "could not be removed" in notice and plaintext_keyring.file_path in notice


def test_password_is_not_sent_to_the_next_address(create_driver, location, secure_keyring):
    driver = open_with_password(create_driver(OWLargeData), location)
    assert driver.get_output("Source") is not None
    form = driver.widget.address_form
    driver.qtbot.keyClicks(form.location_edit, "&application_name=other")
    driver.click_control(form.open_button)
    assert "no password supplied" in driver.message_text
    assert list(secure_keyring.passwords) == [location]


@pytest.mark.parametrize("prefix", ["postgresql:/", "postgresql//", "", "psql postgresql://"])
def test_mistyped_address_is_not_saved_or_displayed(create_driver, prefix):
    mistyped_location = f"{prefix}me:{PASSWORD}@db/shop"
    driver = open_location(create_driver(OWLargeData), mistyped_location)
    assert "postgresql://user@host/database" in driver.message_text
    assert PASSWORD not in collect_visible_text(driver)

    settings = {"location": mistyped_location, "query": "SELECT 1", "target_name": "y"}
    driver = create_driver(OWLargeData, **settings).wait_until_idle()
    assert "so it was removed" in driver.widget.placeholder_label.text()
    assert PASSWORD not in collect_visible_text(driver)
    assert (settings | {"location": ""}).items() <= driver.get_saved_settings().items()


def test_error_report_has_no_password(create_driver, qtbot, monkeypatch, location):
    monkeypatch.setattr(loader, "create_engine", raise_os_error)
    with qtbot.captureExceptions() as exceptions:
        driver = open_with_password(create_driver(OWLargeData), location)
    ((_, _, error_traceback),) = exceptions
    frame_locals = [dict(frame.f_locals) for frame, _ in traceback.walk_tb(error_traceback)]
    assert PASSWORD not in repr(frame_locals)
    assert driver.widget in [names.get("self") for names in frame_locals]
