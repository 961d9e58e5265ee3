"""Fixtures for the widget tests."""

import pickle

import pytest
from AnyQt.QtCore import QCoreApplication, QEvent, QPoint, Qt
from AnyQt.QtWidgets import QMenu
from orangewidget.tests.base import DummySignalManager
from orangewidget.utils.signals import LazyValue, notify_input_helper

JOB_TIMEOUT_MS = 180_000


class RecordingSignalManager(DummySignalManager):
    """Signal manager that records the name of every output that is sent."""

    def __init__(self):
        super().__init__()
        self.sent_output_names = []

    def send(self, widget, signal_name, value, *args, **kwargs):
        self.sent_output_names.append(getattr(signal_name, "name", signal_name))
        super().send(widget, signal_name, value, *args, **kwargs)


class WidgetDriver:
    """Simulates the canvas and a user for one widget.

    Each action waits for the widget's background jobs and returns the driver, for chaining.
    """

    def __init__(self, qtbot, widget_class, settings):
        self.qtbot = qtbot
        self.signal_manager = RecordingSignalManager()
        self.widget = widget_class.__new__(
            widget_class, signal_manager=self.signal_manager, stored_settings=settings
        )
        self.widget.__init__()
        self.widget.show()

    def send_input(self, value, name="data", wait=True):
        """Send `value` to the input whose attribute in `Inputs` is `name`."""
        notify_input_helper(getattr(self.widget.Inputs, name), self.widget, value)
        self.widget.handleNewSignals()
        return self.wait_until_idle() if wait else self

    def wait_until_idle(self):
        jobs = (self.widget.primary_job, self.widget.secondary_job, self.widget.explanation_job)
        self.qtbot.waitUntil(
            lambda: not any(job.is_running for job in jobs), timeout=JOB_TIMEOUT_MS
        )
        return self

    def get_output(self, name):
        """Return the last value sent on the output `name`, evaluating it if it is lazy."""
        value = self.signal_manager.outputs.get((self.widget, name))
        return value.get_value() if LazyValue.is_lazy(value) else value

    def click_control(self, control, position=None, modifier=Qt.NoModifier):
        if position is None:
            # Check boxes and radio buttons accept clicks only on their indicator and label.
            position = QPoint(8, control.height() // 2)
        self.qtbot.mouseClick(control, Qt.LeftButton, modifier, position)
        return self.wait_until_idle()

    def press_keys(self, control, *keys):
        for key in keys:
            self.qtbot.keyClick(control, key)
            self.wait_until_idle()
        return self

    def select_option(self, combo, caption):
        index = combo.findText(caption)
        assert index >= 0, caption
        combo.setCurrentIndex(index)
        return self.wait_until_idle()

    def trigger_export(self, caption):
        """Trigger the Export menu action with the text `caption` and wait for the export job."""
        menu = self.widget.export_button.menu()
        menu.aboutToShow.emit()
        menus = [menu, *menu.findChildren(QMenu)]
        actions = [action for menu in menus for action in menu.actions() if action.isVisible()]
        (matching_action,) = (action for action in actions if action.text() == caption)
        matching_action.trigger()
        self.qtbot.waitUntil(lambda: not self.widget.export_job.is_running, timeout=JOB_TIMEOUT_MS)
        return self

    def set_selection_mode(self, mode):
        combo = self.widget.selection_mode_combo
        return self.select_option(combo, combo.itemText(combo.findData(mode)))

    @property
    def message_text(self):
        """The active error, warning and information messages, joined by spaces."""
        return " ".join(
            str(message) for group in self.widget.message_groups for message in group.active
        )

    @property
    def explanation_text(self):
        """The text of the explanation panel, with normalized whitespace."""
        text = self.widget.explanation_panel.browser.toPlainText()
        return " ".join(text.replace("\u2060", "").split())

    def create_report(self):
        self.widget.create_report_html()
        return self.widget.report_html

    def get_saved_settings(self):
        """Return a copy of the settings that a workflow would store."""
        settings = self.widget.settingsHandler.pack_data(self.widget)
        settings.pop("savedWidgetGeometry", None)
        # Orange loads settings that are Python literals without a security prompt.
        assert eval(repr(settings), {}) == settings
        return pickle.loads(pickle.dumps(settings))


@pytest.fixture
def create_driver(qtbot):
    """A factory that takes a widget class and stored settings and returns a `WidgetDriver`."""
    # Retain the widgets, as the canvas does: garbage collection during painting would crash Qt.
    drivers = []

    def create_and_register(widget_class, **settings):
        driver = WidgetDriver(qtbot, widget_class, settings)
        drivers.append(driver)
        return driver

    yield create_and_register
    for driver in drivers:
        driver.widget.close()
        driver.widget.onDeleteWidget()
        driver.widget.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.DeferredDelete)


@pytest.fixture(autouse=True)
def _slot_exception_check(qtbot):
    # Orange's test helpers reset sys.excepthook, so an exception in a slot would abort the run.
    with qtbot.captureExceptions() as exceptions:
        yield
    assert not exceptions


@pytest.fixture(autouse=True, scope="session")
def _default_font_size(qapp):
    # On the offscreen platform, the default font size is 12 points in Qt 5 and 9 points in Qt 6.
    font = qapp.font()
    font.setPointSize(9)
    qapp.setFont(font)
