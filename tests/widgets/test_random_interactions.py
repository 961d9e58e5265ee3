"""Random sequences of clicks, key presses and inputs, often while a task is still running.

After any sequence, a widget's summary and outputs must equal those of a new widget with the same
settings and inputs. The environment variable INFOGAIN_SEQUENCES sets the number of sequences.
"""

import os
import random
from functools import cache

import numpy as np
import pytest
from AnyQt.QtCore import QPoint, Qt
from AnyQt.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QComboBox,
    QGraphicsView,
    QLineEdit,
    QPushButton,
    QSlider,
    QTabBar,
    QTableView,
    QToolButton,
    QWidget,
)
from Orange.data import Table

from orangecontrib.infogain import ID3Model, open_source
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from orangecontrib.infogain.widgets.owkeydrivers import OWKeyDrivers
from orangecontrib.infogain.widgets.owmutualinformation import OWMutualInformation
from orangecontrib.infogain.widgets.owwhatchanged import OWWhatChanged
from orangecontrib.infogain.widgets.tree.value_picker import ValuePicker
from tests.edge_case_tables import EDGE_CASE_TABLES
from tests.support import (
    TEST_FILES_DIRECTORY,
    duplicate_rows,
    load_churn,
    load_weather,
    set_weights,
)

CONTROL_CLASSES = (QAbstractButton, QAbstractSpinBox, QComboBox, QSlider, QTabBar, QLineEdit)
VIEW_CLASSES = (QGraphicsView, QTableView)


@cache
def load_inputs():
    """Return the candidate inputs as (value, input name) pairs."""
    iris = Table("iris")
    large_source = open_source(TEST_FILES_DIRECTORY / "churn.csv", "churn", most_cells=8_000)
    training_tables = [
        load_weather(),
        load_churn()[:300],
        Table("housing")[:120],
        duplicate_rows(iris[::3]),
        None,
        set_weights(iris, np.arange(150) % 4),
        EDGE_CASE_TABLES["awkward_names"](),
        EDGE_CASE_TABLES["sparse_csr"](),
    ]
    test_tables = [load_weather(), load_churn()[300:400], iris[::7], None]
    return [
        *((table, "data") for table in training_tables),
        *((table, "test_data") for table in test_tables),
        (large_source, "source"),
        (None, "source"),
        (None, "source"),
    ]


def find_active_controls(widget):
    """Return the visible, enabled controls, except menu buttons, subcontrols and progress."""
    return [
        control
        for area in (widget.controlArea, widget.mainArea)
        for control in area.findChildren(CONTROL_CLASSES + VIEW_CLASSES)
        if control.isVisible() and control.isEnabled()
        if not (isinstance(control, QToolButton | QPushButton) and control.menu())
        if not isinstance(control.parent(), QAbstractSpinBox | QComboBox)
        if control.parent() is not widget.progress_row
    ]


def perform_random_action(qtbot, control: QWidget, rng):
    if isinstance(control, ValuePicker):  # Opening its menu would block until user input.
        item = control.value_list.item(rng.randrange(control.value_list.count()))
        item.setCheckState(rng.choice([Qt.Checked, Qt.Unchecked]))
    elif isinstance(control, QAbstractButton):
        control.click()
    elif isinstance(control, QComboBox) and control.count():
        control.setCurrentIndex(rng.randrange(control.count()))
    elif isinstance(control, QLineEdit):
        control.setText(rng.choice(["", "0.94", "2,5", "<b>", "1e999", "a"]))
    elif isinstance(control, QTabBar):
        control.setCurrentIndex(rng.randrange(control.count()))
    elif isinstance(control, VIEW_CLASSES) and rng.random() < 0.5:
        viewport = control.viewport()
        position = QPoint(rng.randrange(viewport.width() + 1), rng.randrange(viewport.height() + 1))
        modifier = rng.choice([Qt.NoModifier, Qt.ControlModifier])
        qtbot.mouseClick(viewport, Qt.LeftButton, modifier, position)
    else:
        qtbot.keyClick(control, rng.choice([Qt.Key_Up, Qt.Key_Down, Qt.Key_Down, Qt.Key_PageUp]))


def take_snapshot(driver):
    """Return the widget's summary and outputs as comparable values."""

    def to_comparable(value):
        if isinstance(value, Table):
            x = value.X.toarray() if value.is_sparse() else value.X
            return str(value.domain), np.nan_to_num(x).round(9).tolist()
        return value and (value.to_text() if isinstance(value, ID3Model) else repr(value))

    output_names = ["Model", "Rules", "Selected Data", "Predictions", "Reduced Data", "Scores"]
    output_names += ["Effects", "Contacts", "Segments", "Pairs"]
    summary = driver.widget.state and driver.widget.summary_label.text()
    return summary, [(name, to_comparable(driver.get_output(name))) for name in output_names]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("INFOGAIN_SEQUENCES", 3))))
@pytest.mark.parametrize(
    "widget_class", [OWInfoGainRanker, OWID3Tree, OWKeyDrivers, OWWhatChanged, OWMutualInformation]
)
def test_final_state_equals_new_widget_with_same_settings(create_driver, qtbot, widget_class, seed):
    rng = random.Random(seed)
    current_inputs = {}
    driver = create_driver(widget_class, more_options_open=True, builder_open=True)
    inputs = [(value, name) for value, name in load_inputs() if hasattr(widget_class.Inputs, name)]
    for step in range(40):
        if step == 0 or rng.random() < 0.12:
            value, name = rng.choice(inputs[:4] if step == 0 else inputs)
            current_inputs[name] = value
            driver.send_input(value, name, wait=False)
        else:
            perform_random_action(qtbot, rng.choice(find_active_controls(driver.widget)), rng)
        if rng.random() < 0.6:
            driver.wait_until_idle()
        else:
            qtbot.wait(rng.choice([1, 12, 25]))
        assert "failed" not in driver.message_text
    driver.wait_until_idle()
    driver.widget.grab()
    driver.create_report()

    reference = create_driver(widget_class, **driver.get_saved_settings())
    for name, value in current_inputs.items():
        reference.send_input(value, name, wait=False)
    assert take_snapshot(driver) == take_snapshot(reference.wait_until_idle())
