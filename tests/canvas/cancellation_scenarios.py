"""Canvas scenarios in which the workflow changes while background tasks are running."""

import numpy as np

from tests.canvas.actions import (
    ANALYSIS_WIDGETS,
    MUTUAL_INFORMATION_WIDGET,
    RANKER_WIDGET,
    TREE_WIDGET,
    delay_results,
    get_messages,
    get_output,
)
from tests.support import EXAMPLES_DIRECTORY, make_table
from tools.canvas_driver import is_busy, wait_until

SEEDLINGS_PATH = EXAMPLES_DIRECTORY / "seedlings.arff"
WEATHER_PATH = EXAMPLES_DIRECTORY / "weather.arff"


def _open_analysis_workflow(canvas):
    canvas.open_workflow(EXAMPLES_DIRECTORY / "06-redundancy-and-xor.ows")
    # With few CPU cores, Orange would by default run only one widget at a time.
    canvas.scheme.signal_manager.set_max_active(len(ANALYSIS_WIDGETS) + 1)
    canvas.get_widget(TREE_WIDGET).method_controls.prune_check_box.setChecked(False)
    canvas.wait_until_idle()


def _get_main_outputs(canvas):
    output_names = {
        RANKER_WIDGET: "Reduced Data",
        TREE_WIDGET: "Model",
        MUTUAL_INFORMATION_WIDGET: "Pairs",
    }
    return [get_output(canvas, title, name) for title, name in output_names.items()]


def _make_large_noise_table():
    rng = np.random.default_rng(0)
    return make_table(rng.normal(size=(200_000, 20)), rng.integers(2, size=200_000), [0] * 20)


def check_stale_result_is_discarded(canvas, output_directory):
    _open_analysis_workflow(canvas)
    with delay_results(canvas, SEEDLINGS_PATH):
        canvas.load_table(WEATHER_PATH)
        canvas.wait_until_idle()
    reduced_data, model, pairs = _get_main_outputs(canvas)
    assert (len(reduced_data), model.leaf_count(), len(pairs)) == (14, 5, 10)


def check_disconnect_clears_outputs(canvas, output_directory):
    _open_analysis_workflow(canvas)
    assert all(result is not None for result in _get_main_outputs(canvas))
    with delay_results(canvas, SEEDLINGS_PATH):
        for link in list(canvas.scheme.links):
            canvas.document.removeLink(link)
        canvas.wait_until_idle()
    assert _get_main_outputs(canvas) == [None, None, None]
    assert get_messages(canvas, "Error", "Warning") == []


def check_widget_removal_keeps_other_tasks_running(canvas, output_directory):
    for remaining_title in (RANKER_WIDGET, TREE_WIDGET):
        _open_analysis_workflow(canvas)
        with delay_results(canvas, SEEDLINGS_PATH):
            for title in set(ANALYSIS_WIDGETS) - {remaining_title}:
                canvas.document.removeNode(canvas.get_node(title))
        output_name = "Reduced Data" if remaining_title == RANKER_WIDGET else "Data"
        data = get_output(canvas, remaining_title, output_name)
        assert len(data) == 300


def check_concurrent_results_are_consistent(canvas, output_directory):
    _open_analysis_workflow(canvas)
    with delay_results(canvas, SEEDLINGS_PATH):
        assert all(is_busy(canvas.get_widget(title)) for title in ANALYSIS_WIDGETS)
    _, model, pairs = _get_main_outputs(canvas)
    gains = {row.metas[0]: row.x[0] for row in get_output(canvas, RANKER_WIDGET, "Scores")}
    mutual_information = {row.metas[0]: row.x[0] for row in pairs if row.metas[1] == "thrives"}
    assert gains.keys() == mutual_information.keys()
    assert np.allclose([mutual_information[name] for name in gains], list(gains.values()))
    assert model.root.attr.name == next(iter(gains))


def check_new_input_cancels_running_task(canvas, output_directory):
    start_long_running_task(canvas, output_directory)
    canvas.load_table(WEATHER_PATH)
    canvas.wait_until_idle()
    reduced_data, model, pairs = _get_main_outputs(canvas)
    assert (len(reduced_data), model.leaf_count(), len(pairs)) == (14, 5, 10)


def start_long_running_task(canvas, output_directory):
    """Send a large table to the analysis widgets, and return while the tree widget is busy."""
    _open_analysis_workflow(canvas)
    canvas.get_widget("File").Outputs.data.send(_make_large_noise_table())
    wait_until(lambda: not canvas.scheme.signal_manager.has_pending())
    assert is_busy(canvas.get_widget(TREE_WIDGET))
