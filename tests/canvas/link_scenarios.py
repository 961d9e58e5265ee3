"""Canvas scenarios for links: default channels, and lazy outputs of linked widgets."""

import threading
from unittest import mock

from orangecanvas.scheme import SchemeLink

from orangecontrib.infogain.widgets.tree import outputs
from tests.canvas.actions import (
    DATA_SOURCE_WIDGET,
    MUTUAL_INFORMATION_WIDGET,
    RANKER_WIDGET,
    TREE_WIDGET,
    get_output,
)
from tests.support import EXAMPLES_DIRECTORY


def check_default_link_channels(canvas, output_directory):
    canvas.clear_workflow()
    for name in (
        DATA_SOURCE_WIDGET,
        RANKER_WIDGET,
        TREE_WIDGET,
        MUTUAL_INFORMATION_WIDGET,
        "Data Table",
    ):
        canvas.add_widget(name)
    channels = [
        canvas.connect_widgets(DATA_SOURCE_WIDGET, sink)
        for sink in (RANKER_WIDGET, TREE_WIDGET, MUTUAL_INFORMATION_WIDGET)
    ]
    assert channels == [("Source", "Source"), ("Source", "Source"), ("Data", "Data")]
    assert canvas.connect_widgets(TREE_WIDGET, "Data Table") == ("Selected Data", "Data")
    for title, expected_input in (("Old", "Data"), ("New", "Test Data")):
        canvas.add_widget("File", title)
        assert canvas.connect_widgets(title, TREE_WIDGET) == ("Data", expected_input)


def check_outputs_are_built_in_worker_thread(canvas, output_directory):
    """Covers both orders: the link is added after the data arrives, and before."""
    threads = []
    original_function = outputs.append_segment_columns

    def record_thread(*arguments):
        threads.append(threading.current_thread())
        return original_function(*arguments)

    canvas.clear_workflow()
    for name in ("File", TREE_WIDGET, "Data Table"):
        canvas.add_widget(name)
    with mock.patch.object(outputs, "append_segment_columns", record_thread):
        canvas.connect_widgets("File", TREE_WIDGET)
        assert not threads
        source = canvas.get_node(TREE_WIDGET)
        sink = canvas.get_node("Data Table")
        link = SchemeLink(source, source.output_channel("Data"), sink, sink.input_channel("Data"))
        canvas.document.addLink(link)
        canvas.wait_until_idle()
        canvas.load_table(EXAMPLES_DIRECTORY / "seedlings.arff")
        canvas.wait_until_idle()
    assert len(threads) == 2 and threading.main_thread() not in threads
    assert len(get_output(canvas, "Data Table", "Data")) == 300
