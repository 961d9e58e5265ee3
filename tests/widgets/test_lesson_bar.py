"""The bar that repeats a lesson's steps in a widget's window."""

import pytest

from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owmutualinformation import OWMutualInformation

STEPS = ["First", "<b>Second</b>", "Third"]


@pytest.mark.parametrize("widget_class", [OWID3Tree, OWMutualInformation])
def test_current_step_is_saved_and_a_closed_bar_stays_closed(create_driver, widget_class):
    assert create_driver(widget_class).widget.lesson_bar is None
    driver = create_driver(widget_class, lesson_steps=STEPS, lesson_step_index=1)
    bar = driver.widget.lesson_bar
    assert bar.step_label.text() == "Step 2 of 3. <b>Second</b>"
    driver.click_control(bar.next_button)
    assert not bar.next_button.isEnabled()

    driver = create_driver(widget_class, **driver.get_saved_settings())
    bar = driver.widget.lesson_bar
    assert bar.step_label.text() == "Step 3 of 3. Third"
    driver.click_control(bar.previous_button).click_control(bar.previous_button)
    assert bar.step_label.text() == "Step 1 of 3. First"
    driver.click_control(bar.close_button)
    assert not bar.isVisible()
    assert create_driver(widget_class, **driver.get_saved_settings()).widget.lesson_bar is None
