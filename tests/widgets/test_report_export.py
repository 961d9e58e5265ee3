"""Export > Report in the tree and the ranker, checked against pandas."""

import errno
import subprocess
import sys
import threading
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from AnyQt.QtWidgets import QFileDialog, QMenu, QMessageBox
from Orange.data import Table
from pptx import Presentation
from pptx.enum.chart import XL_CHART_TYPE

from orangecontrib.infogain.export import workbook
from orangecontrib.infogain.widgets.common import exports
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from orangecontrib.infogain.widgets.owkeydrivers import OWKeyDrivers
from tests.support import load_case, load_weather

WORKBOOK = "Report as Excel workbook…"
DECK = "Report as PowerPoint deck…"
CLEAN_SQL = "SQL expression, for clean columns…"


@pytest.fixture
def output_directory(tmp_path, monkeypatch):
    """The directory in which each file dialog accepts its default name."""
    directory = tmp_path / "output"
    directory.mkdir()
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda _, __, name, ___: (str(directory / name), "")
    )
    return directory


@pytest.fixture
def frame():
    generator = np.random.default_rng(0)
    plans = generator.choice(["basic", "plus", "full"], 1500)
    fees = generator.integers(1000, 9000, 1500)
    has_left = generator.random(1500) < 0.03 + 0.25 * (plans == "basic") + 0.15 * (fees > 6000)
    return pd.DataFrame({"plan": plans, "fee": fees, "left": np.where(has_left, "yes", "no")})


@pytest.fixture
def data(frame, tmp_path):
    """`frame` as Orange reads it from a file whose fees need a repair."""
    path = tmp_path / "customers.csv"
    frame.assign(fee=frame["fee"].map("${:,}".format)).to_csv(path, index=False)
    return Table(str(path))


def read_table(sheet, first_title):
    rows = list(sheet.values)
    start = next(index for index, row in enumerate(rows) if row[0] == first_title)
    stop = next((index for index in range(start, len(rows)) if rows[index][0] is None), len(rows))
    return pd.DataFrame(rows[start + 1 : stop], columns=rows[start])


def get_chart_values(path):
    """Return each bar chart's first series by label, keyed by the title of its slide."""
    return {
        slide.shapes.title.text: dict(
            zip(shape.chart.plots[0].categories, shape.chart.series[0].values, strict=True)
        )
        for slide in Presentation(path).slides
        for shape in slide.shapes
        if shape.has_chart and len(shape.chart.series) == 1
        if shape.chart.chart_type == XL_CHART_TYPE.BAR_CLUSTERED
    }


def get_captions(menu):
    menu.aboutToShow.emit()
    return [action.text() for action in menu.actions() if action.text() and action.isVisible()]


def compute_entropy(labels):
    fractions = labels.value_counts(normalize=True)
    return -(fractions * np.log2(fractions)).sum()


def test_tree_report_equals_pandas(create_driver, data, frame, output_directory):
    driver = create_driver(OWID3Tree, target_name="left", look_for="yes").send_input(data)
    driver.trigger_export(WORKBOOK).trigger_export(DECK)
    sheets = openpyxl.load_workbook(output_directory / "report.xlsx")
    rows = read_table(sheets["Rows"], sheets["Rows"]["A1"].value)
    remaining = frame[frame["left"] == "no"]
    assert sorted(rows[list(frame)].values.tolist()) == sorted(remaining.values.tolist())
    assert rows["P(yes)"].is_monotonic_decreasing
    groups = frame["left"].eq("yes").groupby(driver.get_output("Data").get_column("Segment"))
    segments = read_table(sheets["Segments"], "Segment")
    assert len(segments) > 1
    assert segments["Rows"].tolist() == groups.size().tolist()
    assert segments["Cases"].tolist() == groups.sum().tolist()
    assert segments["Rate"].tolist() == pytest.approx(groups.mean().tolist())
    bars = get_chart_values(output_directory / "report.pptx")["Rate of left = yes, by segment"]
    assert list(bars.values()) == pytest.approx(groups.mean().tolist())
    summary = [cell.value or "" for cell in sheets["Summary"]["A"]]
    assert sum(text.startswith("Read as numbers") for text in summary) == 1
    assert sheets["Quality"]["A2"].value == "The tree was tested on unseen rows."


def test_numeric_target_totals_equal_pandas(create_driver, output_directory):
    create_driver(OWID3Tree).send_input(Table("housing")).trigger_export(WORKBOOK)
    sheets = openpyxl.load_workbook(output_directory / "report.xlsx")
    rows = read_table(sheets["Rows"], "Rank")
    groups = rows["MEDV"].groupby(rows["Why"].str.extract(r"Segment (\d+):")[0].astype(int))
    segments = read_table(sheets["Segments"], "Segment")
    assert segments["Mean"].tolist() == pytest.approx(groups.mean().tolist())
    assert segments["Total"].tolist() == pytest.approx(groups.sum().tolist())


@pytest.mark.parametrize("widget_class", [OWID3Tree, OWInfoGainRanker])
def test_drivers_equal_pandas(create_driver, data, frame, output_directory, widget_class):
    driver = create_driver(widget_class, target_name="left", look_for="yes").send_input(data)
    driver.trigger_export(WORKBOOK).trigger_export(DECK)
    groups = frame.groupby("plan")["left"]
    remainder = (groups.apply(compute_entropy) * groups.size()).sum() / len(frame)
    sheet = openpyxl.load_workbook(output_directory / "report.xlsx")["Drivers"]
    scores = read_table(sheet, "Feature").set_index("Feature")["Information gain"]
    assert scores["plan"] == pytest.approx(compute_entropy(frame["left"]) - remainder)
    bars = get_chart_values(output_directory / "report.pptx")["Rate of left = yes, by plan"]
    expected = {f"{plan} ({len(left)} rows)": left.eq("yes").mean() for plan, left in groups}
    assert bars == pytest.approx(expected)


def test_tree_and_ranker_list_equal_drivers_of_a_number(create_driver, output_directory):
    tables = []
    for widget_class in (OWID3Tree, OWInfoGainRanker):
        create_driver(widget_class).send_input(Table("housing")).trigger_export(WORKBOOK)
        sheet = openpyxl.load_workbook(output_directory / "report.xlsx")["Drivers"]
        tables.append(read_table(sheet, "Feature"))
    pd.testing.assert_frame_equal(*tables)
    assert tables[0]["Mean"][0].startswith("from ")


@pytest.mark.parametrize("widget_class", [OWID3Tree, OWInfoGainRanker])
def test_menu_starts_with_the_report(create_driver, widget_class):
    menu = create_driver(widget_class).send_input(load_weather()).widget.export_button.menu()
    captions = get_captions(menu)
    assert captions[:4] == [WORKBOOK, DECK, "Picture (SVG, PNG, PDF)…", "Copy the picture"]
    assert captions[-1] == "For teaching"


def test_clean_sql_is_offered_only_for_parsed_features(create_driver, data, output_directory):
    driver = create_driver(OWID3Tree, target_name="left").send_input(data)
    driver.trigger_export(CLEAN_SQL)
    expected = driver.get_output("Model").to_sql(clean_columns=True)
    assert (output_directory / "model.sql").read_text() == expected
    menu = create_driver(OWID3Tree).send_input(load_weather()).widget.export_button.menu()
    menu.aboutToShow.emit()
    (sql_menu,) = (submenu for submenu in menu.findChildren(QMenu) if submenu.title() == "SQL")
    assert get_captions(sql_menu) == ["SQL expression…", "SQL expression, PostgreSQL only…"]


def test_rows_past_the_limit_are_offered_as_csv(
    create_driver, data, frame, output_directory, monkeypatch
):
    questions = []
    monkeypatch.setattr(workbook, "MAX_ROWS", 1001)
    monkeypatch.setattr(
        QMessageBox, "exec", lambda box: questions.append(box.text()) or QMessageBox.Yes
    )
    create_driver(OWID3Tree, target_name="left").send_input(data).trigger_export(WORKBOOK)
    sheets = openpyxl.load_workbook(output_directory / "report.xlsx")
    row_count = frame["left"].eq("no").sum()
    assert f"first 1,000 of the {row_count:,} rows" in questions[0]
    assert f"first 1,000 of the {row_count:,} rows" in sheets["Summary"]["A"][-1].value
    assert sheets["Rows (not all)"].max_row == 1001
    assert len(pd.read_csv(output_directory / "rows.csv")) == row_count


@pytest.mark.parametrize(("caption", "name"), [(WORKBOOK, "report.xlsx"), (DECK, "report.pptx")])
def test_full_disk_keeps_the_old_file(create_driver, output_directory, monkeypatch, caption, name):
    def raise_disk_full(*_arguments, **_keywords):
        raise OSError(errno.ENOSPC, "No space left on device")

    driver = create_driver(OWID3Tree).send_input(load_weather())
    path = output_directory / name
    path.write_text("old")
    original_open = zipfile.ZipFile.__init__

    def open_archive(archive, file, *arguments, **keywords):
        if str(file).endswith(name):
            raise_disk_full()
        original_open(archive, file, *arguments, **keywords)

    monkeypatch.setattr(zipfile.ZipFile, "__init__", open_archive)
    driver.trigger_export(caption)
    assert "No space left on device" in driver.message_text
    assert path.read_text() == "old"
    assert list(output_directory.iterdir()) == [path]


def test_cancel_keeps_the_old_file(create_driver, output_directory, monkeypatch, qtbot):
    is_written = threading.Event()
    is_cancelled = threading.Event()

    def write_and_wait(*arguments):
        workbook.write_workbook(*arguments)
        is_written.set()
        is_cancelled.wait(60)

    monkeypatch.setattr(exports, "write_workbook", write_and_wait)
    widget = create_driver(OWID3Tree).send_input(load_weather()).widget
    path = output_directory / "report.xlsx"
    path.write_text("old")
    widget.export_button.menu().actions()[0].trigger()
    qtbot.waitUntil(is_written.is_set, timeout=60_000)
    widget.export_job.cancel()
    is_cancelled.set()
    qtbot.waitUntil(lambda: list(output_directory.iterdir()) == [path])
    assert path.read_text() == "old"


def test_widgets_do_not_import_python_pptx():
    code = f"import sys, {OWID3Tree.__module__}; print('pptx' in sys.modules)"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert process.stdout.strip() == b"False"


@pytest.mark.parametrize("widget_class", [OWInfoGainRanker, OWID3Tree, OWKeyDrivers])
def test_leakage_warning_precedes_the_finding(create_driver, output_directory, widget_class):
    driver = create_driver(widget_class).send_input(load_case("post-outcome-columns"))
    driver.trigger_export(WORKBOOK)
    (workbook_path,) = output_directory.iterdir()
    cells = openpyxl.load_workbook(workbook_path)["Summary"]["A"]
    _title, _subtitle, first_text, *_ = (cell.value for cell in cells if cell.value)
    assert first_text.startswith("“exit_score” and “exit_reason” give the answer away")
