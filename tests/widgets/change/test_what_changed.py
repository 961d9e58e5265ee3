"""The What Changed widget, as it is used."""

import zipfile

import pytest
from AnyQt.QtWidgets import QFileDialog

from orangecontrib.infogain import open_source
from orangecontrib.infogain.widgets.owwhatchanged import OWWhatChanged
from tests.change.helpers import convert_frame, make_orders, make_reversal, split_months
from tests.edge_case_tables import EDGE_CASE_TABLES

ORDERS = make_orders().drop(columns="Profit")
RATES = (ORDERS["Churn"] == "Yes").groupby(ORDERS["Ordered"].dt.month).mean()


@pytest.fixture
def driver(create_driver):
    return create_driver(OWWhatChanged).send_input(convert_frame(ORDERS))


def click_segment(driver, row):
    view = driver.widget.segment_view
    driver.click_control(view.viewport(), view.visualRect(view.model().index(row, 0)).center())


def test_answer_needs_no_control(driver):
    text = driver.widget.summary_label.text()
    assert f"rose from {RATES[2]:.1%} in Feb 2026 to {RATES[3]:.1%} in Mar 2026" in text
    assert "Rows where Region is West account for" in text
    (chart,) = driver.widget.waterfall_view.charts
    cases = (ORDERS["Churn"] == "Yes").groupby(ORDERS["Ordered"].dt.month).agg(["sum", "size"])
    before, after = (f"{row['sum']:,} of {row['size']:,} rows" for _, row in cases[1:3].iterrows())
    assert chart.bar_labels == [
        f"Feb 2026 ({before})",
        "Region is West",
        "All other rows",
        f"Mar 2026 ({after})",
    ]
    assert chart.levels[[0, -1]] == pytest.approx([RATES[2], RATES[3]])
    assert driver.get_output("Selected Data") is None
    contributions = driver.get_output("Segments").get_column("Contribution")
    assert contributions.sum() == pytest.approx(RATES[3] - RATES[2])


def test_selection_sends_its_rows_and_is_saved(driver, create_driver):
    click_segment(driver, 0)
    row_count = sum((frame["Region"] == "West").sum() for frame in split_months(ORDERS))
    selected = driver.get_output("Selected Data")
    assert [str(row["Region"]) for row in selected] == ["West"] * row_count
    assert driver.get_output("Data").get_column("Selected").sum() == row_count
    restored = create_driver(OWWhatChanged, **driver.get_saved_settings())
    assert len(restored.send_input(convert_frame(ORDERS)).get_output("Selected Data")) == row_count


def test_chosen_period_is_compared_and_saved(driver, create_driver):
    driver.select_option(driver.widget.comparison_controls.after_combo, "Apr 2026 (part)")
    restored = create_driver(OWWhatChanged, **driver.get_saved_settings())
    widget = restored.send_input(convert_frame(ORDERS)).widget
    assert f"{RATES[4]:.1%} in Apr 2026" in widget.summary_label.text()
    assert widget.notice_bar.notices[0].text == "The data covers only part of Apr 2026."


def test_equal_sides_clear_the_outputs_and_can_be_corrected(driver):
    controls = driver.widget.comparison_controls
    driver.select_option(controls.before_combo, "Mar 2026")
    assert "Both sides are “Mar 2026”" in driver.message_text
    assert driver.get_output("Segments") is None
    driver.select_option(controls.column_combo, "Channel")
    assert "for Web, against" in driver.widget.summary_label.text()
    assert not controls.unit_combo.isVisible()


def test_two_tables_and_their_columns_that_moved(create_driver):
    before, after = map(convert_frame, make_reversal())
    driver = create_driver(OWWhatChanged, arithmetic_open=True).send_input(before)
    widget = driver.send_input(after, "later_data").widget
    assert "Yet it fell in every segment" in widget.summary_label.text()
    assert not widget.comparison_controls.column_combo.isVisible()
    assert "(0.6000 − 0.2000) × (47.00 − 23.60)" in driver.explanation_text
    widget.tabs.setCurrentIndex(1)
    assert widget.column_view.table_model.get_text_rows(1)[1][:2] == ["Plan", "0.125"]
    assert "KL(Before ‖ all) = 0.132" in driver.explanation_text
    driver.send_input(after[:0], "later_data")
    assert "The second table has no rows" in driver.message_text
    assert driver.get_output("Segments") is None


def test_large_source_gives_the_statistics_of_all_rows(create_driver, tmp_path):
    ORDERS.to_csv(tmp_path / "orders.csv", index=False)
    source = open_source(tmp_path / "orders.csv", target="Churn", most_cells=10_000)
    widget = create_driver(OWWhatChanged).send_input(source, "source").widget
    assert f"{RATES[2]:.1%} in Feb 2026 to {RATES[3]:.1%}" in widget.summary_label.text()
    assert "use a sample" in widget.notice_bar.notices[0].text


@pytest.mark.parametrize("caption", ["Report as Excel workbook…", "Report as PowerPoint deck…"])
def test_export_has_the_finding(driver, tmp_path, monkeypatch, caption):
    path = tmp_path / ("report.xlsx" if "Excel" in caption else "report.pptx")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    driver.trigger_export(caption)
    with zipfile.ZipFile(path) as archive:
        contents = b"".join(map(archive.read, archive.namelist()))
    assert b"Rows where Region is West account for" in contents


def test_report_has_the_chart_and_both_tables(driver):
    html = driver.create_report()
    assert all(text in html for text in ("Region is West", "<img", "Largest shift in share"))


@pytest.mark.slow
@pytest.mark.parametrize("name", EDGE_CASE_TABLES)
def test_edge_case_gives_an_answer_or_a_message(create_driver, name):
    data = EDGE_CASE_TABLES[name]()
    driver = create_driver(OWWhatChanged)
    for table, input_name in ((data, "data"), (data[len(data) // 2 :], "later_data")):
        widget = driver.send_input(table, input_name).widget
        assert (widget.state is None) == widget.Error.computation_failed.is_shown()
        assert (widget.state is None) == (driver.get_output("Segments") is None)
        widget.grab()


def test_amount_is_led_by_its_total(create_driver):
    frame = make_orders().drop(columns="Churn")
    driver = create_driver(OWWhatChanged, arithmetic_open=True)
    widget = driver.send_input(convert_frame(frame, "Profit")).widget
    assert widget.summary_label.text().startswith("Total Profit ")
    total_chart, mean_chart = widget.waterfall_view.charts
    sums = [side["Profit"].sum() for side in split_months(frame)]
    assert total_chart.value_labels[::3] == [f"{value:,.0f}" for value in sums]
    assert mean_chart.bar_labels[0] == "Mean, Feb 2026"
    assert "28 days of Feb 2026 and 31 of Mar 2026" in driver.explanation_text
    assert "From rows + From mean" in driver.explanation_text
