"""Error handling: user errors are only displayed; internal errors reach Orange's error report."""

import traceback

import numpy as np
import pytest

from orangecontrib.infogain.core.errors import DataError
from orangecontrib.infogain.widgets.common.controls import KeyedComboBox
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from orangecontrib.infogain.widgets.owmutualinformation import OWMutualInformation
from tests.support import load_weather

WIDGETS_PACKAGE = "orangecontrib.infogain.widgets"


@pytest.mark.parametrize(
    ("widget_class", "task_path", "output_name"),
    [
        (OWInfoGainRanker, "ranking.tasks.compute_ranker_result", "Reduced Data"),
        (OWInfoGainRanker, "ranking.tasks.build_explanation", "Scores"),
        (OWID3Tree, "tree.tasks.compute_tree_result", "Model"),
        (OWID3Tree, "tree.checks.find_leaking_columns", "Rules"),
        (OWMutualInformation, "pairs.tasks.compute_pairs_result", "Pairs"),
    ],
)
def test_internal_error_reaches_excepthook(
    create_driver, qtbot, monkeypatch, widget_class, task_path, output_name
):
    driver = create_driver(widget_class).send_input(load_weather())
    assert driver.get_output(output_name) is not None
    monkeypatch.setattr(f"{WIDGETS_PACKAGE}.{task_path}", lambda *_: np.zeros(2) + np.zeros(3))
    with qtbot.captureExceptions() as exceptions:
        driver.send_input(load_weather())
    ((_, error, error_traceback),) = exceptions
    assert "could not be broadcast" in str(error)
    # Orange's ErrorReporting finds the widget as a local named `self` in the traceback.
    frames = [frame for frame, _ in traceback.walk_tb(error_traceback)]
    assert driver.widget in [frame.f_locals.get("self") for frame in frames]
    assert driver.message_text == "The work failed, by a fault in this add-on (ValueError)."
    assert driver.get_output(output_name) is None
    assert not driver.widget.isInvalidated()


@pytest.mark.parametrize(
    ("error", "expected_message"),
    [(DataError("Mend it."), "Mend it."), (MemoryError(), "Use fewer rows")],
)
@pytest.mark.parametrize(
    ("task_path", "has_model"),
    [("tasks.compute_tree_result", False), ("checks.find_leaking_columns", True)],
)
def test_user_error_is_displayed_without_reaching_excepthook(
    create_driver, qtbot, monkeypatch, error, expected_message, task_path, has_model
):
    def raise_error(*_):
        raise error

    monkeypatch.setattr(f"{WIDGETS_PACKAGE}.tree.{task_path}", raise_error)
    with qtbot.captureExceptions() as exceptions:
        driver = create_driver(OWID3Tree).send_input(load_weather())
    assert expected_message in driver.message_text
    assert not exceptions
    assert (driver.get_output("Model") is not None) == has_model


@pytest.mark.parametrize(
    ("widget_class", "defaults", "output_name"),
    [
        (
            OWInfoGainRanker,
            {
                "measure": "auto",
                "numeric": "mdl",
                "missing": "spread",
                "keep": "all",
                "subset_method": "cfs",
            },
            "Scores",
        ),
        (OWID3Tree, {"method": "auto"}, "Model"),
        (OWMutualInformation, {"unit": "bits", "tab": "map"}, "Pairs"),
    ],
)
def test_unknown_setting_values_are_reset_to_defaults(
    create_driver, widget_class, defaults, output_name
):
    stored_settings = {name: f"later {name}" for name in defaults}
    driver = create_driver(widget_class, **stored_settings).send_input(load_weather())
    assert {name: getattr(driver.widget, name) for name in defaults} == defaults
    assert all(f"replaces “later {name}”" in driver.message_text for name in defaults)
    assert driver.get_output(output_name) is not None
    driver.widget.findChild(KeyedComboBox).setCurrentIndex(1)
    assert not driver.wait_until_idle().message_text
