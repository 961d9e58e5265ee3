"""The notices and controls for groups of rows and for time."""

import pytest

from orangecontrib.infogain.widgets.common.metric_messages import describe_test_rows
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from tests.support import load_case, load_weather

from .test_notices import click_notice_action

parametrize_widgets = pytest.mark.parametrize("widget_class", [OWInfoGainRanker, OWID3Tree])


@parametrize_widgets
def test_one_notice_names_the_group_column_and_can_be_undone(create_driver, widget_class):
    driver = create_driver(widget_class).send_input(load_case("repeated-customers"))
    notice_bar = driver.widget.notice_bar
    (text,) = [notice.text for notice in notice_bar.notices if "customer_id" in notice.text]
    assert "1,800 rows form 150 groups" in text
    assert "gives the answer away" not in notice_bar.combined_text
    click_notice_action(driver, "The rows are unrelated")
    assert "150 groups" not in notice_bar.combined_text
    assert driver.widget.structure_combos["group_column"].option is None


@parametrize_widgets
def test_chosen_group_column_is_stored_and_may_be_absent(create_driver, widget_class):
    data = load_case("repeated-customers")
    driver = create_driver(widget_class).send_input(data)
    combo = driver.widget.structure_combos["group_column"]
    combo.setCurrentIndex(combo.findText("age"))
    settings = driver.widget.settingsHandler.pack_data(driver.widget)
    restored = create_driver(widget_class, **settings).send_input(data)
    assert "groups by “age”" in restored.widget.notice_bar.combined_text
    restored.send_input(load_weather())
    assert restored.widget.Warning.structure_column_missing.is_shown()
    assert restored.widget.state is not None


def test_quality_is_for_later_rows_until_time_is_ignored(create_driver):
    driver = create_driver(OWID3Tree).send_input(load_case("daily-random-walk"))
    widget = driver.widget
    assert describe_test_rows(widget.state.held_out_metrics) == "later rows"
    assert "does not ask about “date”" in widget.notice_bar.combined_text
    assert widget.state.held_out_metrics.r2 < 0.1
    click_notice_action(driver, "Ignore time")
    assert widget.state.held_out_metrics.r2 > 0.9
