"""Tests of the Data Source widget."""

import os
import random

import duckdb
import pytest
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QFileDialog

from orangecontrib.infogain import DataError
from orangecontrib.infogain.sources.column_types import COLUMN_ROLES, COLUMN_TYPES
from orangecontrib.infogain.sources.engines.address import Address
from orangecontrib.infogain.widgets.owlargedata import OWLargeData
from orangecontrib.infogain.widgets.sources import tasks
from orangecontrib.infogain.widgets.sources.column_table import (
    ROLE_COLUMN,
    TYPE_COLUMN,
    VALUES_COLUMN,
)
from tests.sources import backends
from tests.support import TEST_FILES_DIRECTORY
from tests.widgets.conftest import WidgetDriver

pytestmark = pytest.mark.slow
CHURN_PATH = str(TEST_FILES_DIRECTORY / "churn.csv")


@pytest.fixture(autouse=True)
def _primary_job_wait(monkeypatch):
    """Make `wait_until_idle` wait for `primary_job`, the only job of this widget."""

    def wait_until_idle(self):
        self.qtbot.waitUntil(lambda: not self.widget.primary_job.is_running, timeout=60_000)
        return self

    monkeypatch.setattr(WidgetDriver, "wait_until_idle", wait_until_idle)


def open_location(driver, location):
    driver.widget.address_form.location_edit.setText(str(location))
    return driver.click_control(driver.widget.address_form.open_button)


def get_model_index(driver, name, section):
    row = [column.name for column in driver.widget.source.columns].index(name)
    return driver.widget.column_view.model().index(row, section)


def select_option(driver, name, section, option):
    view = driver.widget.column_view
    index = get_model_index(driver, name, section)
    view.scrollTo(index)
    driver.click_control(view.viewport(), view.visualRect(index).center())
    box = view.indexWidget(index)
    box.view().setCurrentIndex(box.model().index(box.findText(option), 0))
    return driver.press_keys(box.view(), Qt.Key_Return)


def test_column_types_and_roles_are_restored_from_settings(create_driver, monkeypatch, tmp_path):
    path = str(backends.create_csv_backend(tmp_path)["location"])
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (path, ""))
    driver = create_driver(OWLargeData)
    driver.click_control(driver.widget.address_form.file_button)
    assert len(driver.get_output("Data")) == driver.get_output("Source").n_rows == 6000
    assert driver.widget.summary_label.text().startswith("6,000 rows and ")
    assert "sample" not in driver.widget.summary_label.text()
    assert not driver.widget.address_form.table_combo.isVisible()

    select_option(driver, backends.TARGET_COLUMN, ROLE_COLUMN, "target")
    select_option(driver, "visits", TYPE_COLUMN, "categorical")
    select_option(driver, "price", ROLE_COLUMN, "skip")
    restored_driver = create_driver(OWLargeData, **driver.get_saved_settings()).wait_until_idle()
    for widget_driver in (driver, restored_driver):
        for output_name in ("Data", "Source"):
            domain = widget_driver.get_output(output_name).domain
            assert domain.class_var.name == backends.TARGET_COLUMN
            assert domain["visits"].is_discrete and "price" not in domain

    select_option(driver, backends.TARGET_COLUMN, TYPE_COLUMN, "text")
    assert driver.get_output("Source").target is None
    assert "not the target" in driver.widget.notice_bar.combined_text


def test_sampled_output_is_labeled_as_sample(create_driver, tmp_path):
    path = tmp_path / "long.parquet"
    duckdb.sql('SELECT i AS "<b>i", i % 7 AS a, i % 2 AS b FROM range(3400000) t(i)').write_parquet(
        str(path)
    )
    driver = open_location(create_driver(OWLargeData), path)
    data = driver.get_output("Data")
    assert driver.get_output("Source").n_rows == 3_400_000 and "sample of" in data.name
    assert f"random sample of {len(data):,} rows" in driver.widget.summary_label.text()
    assert "is a sample" in driver.message_text
    assert "random sample" in driver.create_report() and "&lt;b&gt;i" in driver.create_report()


def test_malformed_file_clears_outputs(create_driver, tmp_path):
    driver = open_location(create_driver(OWLargeData), CHURN_PATH)
    assert driver.get_output("Data")
    (tmp_path / "bad.csv").write_text("a,b\n1,2\n3,4\n5,6,7\n")
    open_location(driver, tmp_path / "bad.csv")
    assert driver.get_output("Data") is None and driver.get_output("Source") is None
    assert "Line 4" in driver.message_text and "Line 4" in driver.widget.placeholder_label.text()


def test_table_can_be_selected_and_query_can_be_canceled(create_driver, qtbot, tmp_path):
    path = backends.create_duckdb_backend(tmp_path)["location"]
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE other AS SELECT 5 AS x")
    driver = open_location(create_driver(OWLargeData), path)
    form = driver.widget.address_form
    assert driver.get_output("Source") is None and form.table_combo.count() == 2
    driver.press_keys(form.table_combo, Qt.Key_Down)
    assert driver.get_output("Source").n_rows == 6000
    driver.press_keys(form.table_combo, Qt.Key_Down)
    assert get_model_index(driver, "x", VALUES_COLUMN).data() == "5"
    assert driver.get_saved_settings()["table"] == "main.other"

    form.query_edit.setPlainText("SELECT MAX(HASH(i)) AS x FROM RANGE(10000000000000) t(i)")
    form.open_button.click()
    qtbot.waitUntil(driver.widget.progress_row.cancel_button.isVisible)
    driver.click_control(driver.widget.progress_row.cancel_button)
    assert driver.get_output("Source") is None
    assert "Cancelled" in driver.widget.placeholder_label.text()


@pytest.mark.parametrize(
    "settings",
    [
        {"location": "postgresql:///shop", "table": "t"},
        {"location": "spark:", "table": "t"},
        {"location": "shop.duckdb", "query": "SELECT 1"},
        {"location": "shop.sqlite"},
        {"location": r"\\server\share\data.csv"},
    ],
)
def test_saved_address_is_not_opened_without_consent(create_driver, monkeypatch, settings):
    opened_addresses = []

    def record_address(address, *_):
        opened_addresses.append(address)
        raise DataError("Not really opened.")

    monkeypatch.setattr(tasks, "open_and_load_source", record_address)
    driver = create_driver(OWLargeData, **settings).wait_until_idle()
    assert not opened_addresses and "press Open" in driver.message_text
    driver.click_control(driver.widget.address_form.open_button)
    assert opened_addresses == [Address(**settings)]


def test_database_with_csv_suffix_is_not_opened(create_driver, tmp_path):
    renamed_path = backends.create_duckdb_backend(tmp_path)["location"].rename(
        tmp_path / "data.csv"
    )
    driver = create_driver(OWLargeData, location=str(renamed_path)).wait_until_idle()
    assert driver.get_output("Source") is None and "ends in" in driver.message_text


def test_relative_location_is_opened_beside_the_workflow_first(
    create_driver, monkeypatch, tmp_path
):
    workflow_directory = tmp_path / "workflow"
    workflow_directory.mkdir()
    (workflow_directory / "both.csv").write_text("a,b\n1,x\n2,y\n3,x\n")
    for name in ("both.csv", "outer.csv"):
        (tmp_path / name).write_text("a,b\n1,x\n2,y\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(OWLargeData, "workflowEnv", lambda _: {"basedir": str(workflow_directory)})
    for location, expected_row_count in (("both.csv", 3), ("outer.csv", 2)):
        driver = create_driver(OWLargeData, location=location).wait_until_idle()
        assert len(driver.get_output("Data")) == expected_row_count


@pytest.mark.parametrize("seed", range(int(os.environ.get("INFOGAIN_SEQUENCES", 3))))
def test_random_actions_give_the_table_that_the_saved_settings_give(create_driver, qtbot, seed):
    rng = random.Random(seed)
    paths = sorted((TEST_FILES_DIRECTORY / "cases").iterdir())
    driver = create_driver(OWLargeData)
    widget = driver.widget
    for _ in range(20):
        notice_updates = [
            updates
            for notice in widget.notice_bar.notices
            for updates in (notice.option_updates, *notice.menu_actions.values())
            if updates
        ]
        if widget.source is None or rng.random() < 0.1:
            widget.address_form.location_edit.setText(str(rng.choice(paths)))
            widget.address_form.open_button.click()
        elif notice_updates and rng.random() < 0.3:
            widget.notice_bar.action_triggered.emit(rng.choice(notice_updates))
        else:
            section, options = rng.choice(
                [(TYPE_COLUMN, COLUMN_TYPES), (ROLE_COLUMN, COLUMN_ROLES)]
            )
            name = rng.choice(widget.source.columns).name
            widget.column_view.model().column_edited.emit(name, section, rng.choice(options))
        if rng.random() < 0.6:
            driver.wait_until_idle()
        else:
            qtbot.wait(rng.choice([1, 12, 25]))
        assert "failed" not in driver.message_text

    def take_snapshot(widget_driver):
        table = widget_driver.wait_until_idle().get_output("Data")
        return widget_driver.message_text, table and (str(table.domain), [*map(str, table[:50])])

    snapshot = take_snapshot(driver)
    assert snapshot == take_snapshot(create_driver(OWLargeData, **driver.get_saved_settings()))
