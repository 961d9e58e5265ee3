"""Looking for the low values of a numeric target, and the tree's summary."""

import numpy as np
import pandas as pd
import pytest
from AnyQt.QtCore import QUrl

from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from tests.tree.test_simplified_rules import convert_frame
from tests.widgets.tree.test_displayed_figures import get_rules_frame, get_table_frame

pytestmark = pytest.mark.slow


@pytest.fixture
def orders():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"discount": rng.choice([0, 0.1, 0.2, 0.4], 600), "size": rng.random(600)})
    frame["profit"] = np.where(frame.discount > 0.2, -200, 100) + rng.normal(0, 20, 600)
    return frame


def test_summary_gives_no_total_of_fractions(create_driver, orders):
    orders["profit"] /= 1000
    driver = create_driver(OWID3Tree).send_input(convert_frame(orders))
    row_count = (orders.discount <= 0.2).sum()
    assert driver.widget.summary_label.text().endswith(f"in {row_count} rows.")


def test_tree_lists_and_numbers_the_lowest_segment_first(create_driver, orders):
    driver = create_driver(OWID3Tree).send_input(convert_frame(orders))
    assert "highest where discount ≤ 0.2:" in driver.widget.summary_label.text()
    driver.select_option(driver.widget.target_class_combo, "low")
    is_loss = orders.discount > 0.2
    losses = orders.profit[is_loss]
    assert driver.widget.summary_label.text() == (
        f"“profit” is lowest where discount > 0.2: a mean of −{-losses.mean():.0f} "
        f"in {len(losses)} rows, or −{-losses.sum():,.0f} in all."
    )
    rules = get_rules_frame(driver)
    assert "Lift" not in rules
    assert " to −" in rules.filter(regex="Expected|95%").iloc[0, 0]
    assert driver.get_output("Rules").get_column("Total")[0] == pytest.approx(losses.sum())
    assert np.array_equal(driver.get_output("Data").get_column("Segment") == 0, is_loss)
    restored = create_driver(OWID3Tree, **driver.get_saved_settings())
    assert "lowest" in restored.send_input(convert_frame(orders)).widget.summary_label.text()


def test_exported_tree_has_the_color_scale_of_the_view(create_driver, orders):
    driver = create_driver(OWID3Tree).send_input(convert_frame(orders))
    driver.select_option(driver.widget.target_class_combo, "low")
    displayed = driver.widget.tree_view.graphics.formatter
    exported = driver.widget.export_scene.graphics.formatter
    assert exported.scale_max == displayed.scale_max < 0


def test_ranker_quotes_the_lowest_group(create_driver, orders):
    driver = create_driver(OWInfoGainRanker).send_input(convert_frame(orders))
    driver.select_option(driver.widget.target_class_combo, "low")
    assert get_table_frame(driver.widget.feature_view)["Lowest mean"][0].startswith("over 0.2: −")


def test_side_panel_widens_only_for_the_arithmetic(create_driver, orders):
    driver = create_driver(OWID3Tree)
    driver.widget.resize(1366, 700)
    panel = driver.send_input(convert_frame(orders)).widget.explanation_panel
    collapsed_width = panel.width()
    panel.browser.anchorClicked.emit(QUrl("arithmetic"))
    assert collapsed_width < 280 < panel.width()
