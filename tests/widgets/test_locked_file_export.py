"""Exports to a file that another process has locked."""

import pytest
from AnyQt.QtWidgets import QFileDialog, QMessageBox
from orangewidget.utils import filedialogs, saveplot

from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from tests.support import load_weather


def test_export_reports_lock_and_preserves_file(create_driver, tmp_path, monkeypatch, lock_file):
    driver = create_driver(OWID3Tree).send_input(load_weather())
    path = tmp_path / "segments.xlsx"
    path.write_text("old")
    lock_file(path)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    driver.trigger_export("Segments, for a spreadsheet…")
    driver.qtbot.waitUntil(lambda: "open in another program" in driver.message_text)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("extension", "signature"), [("png", b"PNG"), ("svg", b"<svg"), ("pdf", b"%PDF")]
)
def test_save_image_writes_file_or_reports_lock(
    create_driver, tmp_path, monkeypatch, lock_file, extension, signature
):
    widget = create_driver(OWID3Tree).send_input(load_weather()).widget
    path = tmp_path / f"a.{extension}"
    dialog_messages = []

    def get_save_file_name(_parent, _title, _directory, filters, _initial_filter):
        name_filter = next(entry for entry in filters.split(";;") if f".{extension}" in entry)
        return str(path), name_filter

    settings = saveplot.QSettings(str(tmp_path / "settings.ini"), saveplot.QSettings.IniFormat)
    monkeypatch.setattr(saveplot, "QSettings", lambda: settings)
    monkeypatch.setattr(filedialogs.QFileDialog, "getSaveFileName", get_save_file_name)
    monkeypatch.setattr(QMessageBox, "exec", lambda dialog: dialog_messages.append(dialog.text()))
    widget.save_graph()
    assert signature in path.read_bytes()
    assert not dialog_messages

    path.write_text("old")
    lock_file(path)
    widget.save_graph()
    assert path.read_text() == "old"
    assert "open in another program" in dialog_messages[0]
