"""Tests that the format is registered with Orange, in scripts and in widgets."""

import subprocess
import sys
from pathlib import Path

import pytest
from Orange.data import Table
from Orange.widgets.data.owfile import OWFile
from Orange.widgets.data.owsave import OWSave
from Orange.widgets.tests import base
from Orange.widgets.utils.filedialogs import RecentPath

from orangecontrib.infogain.arff import ArffFormat

from .helpers import ARFF_FILES_DIRECTORY, snapshot_table

LATE_IMPORT_SCRIPT = """
import sys
from Orange.data import Table
iris = Table("iris")  # Fills Orange's format cache before ArffFormat is defined.
import orangecontrib.infogain.arff
Table.concatenate([iris] * 100).save(sys.argv[1])
print(len(Table(sys.argv[1])), "numba" in sys.modules)
"""


@pytest.mark.slow
def test_late_import_registers_format_and_small_file_skips_numba(tmp_path):
    path = tmp_path / "iris.arff"
    command = [sys.executable, "-c", LATE_IMPORT_SCRIPT, path]
    process = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert process.stdout.split() == ["15000", "False"], process.stderr
    assert path.stat().st_size > 300_000


CONFLICTING_READER_SCRIPT = """
from Orange.data.io import FileFormat

class ARFFReader(FileFormat):  # As the OrangeARFF add-on declares it.
    EXTENSIONS, DESCRIPTION = (".arff",), "ARFF file"
    read = write_file = print

import orangecontrib.infogain
print(type(FileFormat.get_reader("a.arff")).__name__, FileFormat.writers[".arff"].__name__)
"""


@pytest.mark.slow
def test_format_takes_precedence_over_earlier_arff_reader():
    command = [sys.executable, "-c", CONFLICTING_READER_SCRIPT]
    process = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert process.stdout.split() == ["ArffFormat", "ArffFormat"], process.stderr


class TestWidgets(base.WidgetTest):
    """Tests of the format in Orange's File and Save Data widgets."""

    # Disable the inherited tests, which cover Orange's widgets rather than the format.
    test_image_export = test_minimum_size = test_msg_base_class = test_zero_size_data = None

    def create_file_widget(self, name):
        recent_paths = [RecentPath(str(ARFF_FILES_DIRECTORY / name), None, None)]
        widget = self.create_widget(OWFile, stored_settings={"recent_paths": recent_paths})
        widget.load_data()
        return widget

    def test_file_widget_opens_files(self):
        for name in ("dates", "sparse_weights", "strings", "infinity", "no_rows"):
            widget = self.create_file_widget(f"{name}.arff")
            output = self.get_output(widget.Outputs.data, widget=widget)
            expected = Table(str(ARFF_FILES_DIRECTORY / f"{name}.arff"))
            assert snapshot_table(output) == snapshot_table(expected)

    def test_file_widget_shows_parse_error(self):
        widget = self.create_file_widget("bad_short_row.arff")
        assert "Line 7: the row has 2 values" in str(widget.Error.unknown)

    def test_save_data_offers_the_format_for_sparse_tables(self):
        widget = self.create_widget(OWSave)
        self.send_signal(
            widget.Inputs.data, Table(str(ARFF_FILES_DIRECTORY / "sparse.arff")), widget=widget
        )
        assert ArffFormat in widget.valid_filters().values()
