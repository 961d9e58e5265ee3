"""End-to-end tests in Orange's main window. The scenarios are in the `*_scenarios` modules."""

import json
import sys

import pytest

from tools.sandbox import run_module

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="needs isolated Orange settings"),
]

SCENARIOS_BY_LAUNCH = {
    "first": [
        "lesson_scenarios.check_examples_have_thumbnails",
        "lesson_scenarios.check_weather_workflow",
        # In reverse order, so that each lesson runs with the defaults saved by later ones.
        *(f"lesson_scenarios.check_lesson_{number}" for number in range(10, 0, -1)),
        "lesson_scenarios.check_analyst_workflow",
        "help_scenarios.check_f1_opens_help_page",
        "persistence_scenarios.build_and_save_manual_tree",
        "cancellation_scenarios.check_stale_result_is_discarded",
        "cancellation_scenarios.check_disconnect_clears_outputs",
        "cancellation_scenarios.check_widget_removal_keeps_other_tasks_running",
        "cancellation_scenarios.check_concurrent_results_are_consistent",
        "cancellation_scenarios.check_new_input_cancels_running_task",
    ],
    # Orange now has cached descriptions of the widgets. The ARFF file comes first, before any
    # scenario has imported the add-on.
    "second": [
        "persistence_scenarios.check_saved_workflow_reloads",
        "persistence_scenarios.check_v1_workflow_loads",
        "persistence_scenarios.check_v2_workflow_loads",
        "persistence_scenarios.check_v3_workflow_loads",
        "link_scenarios.check_default_link_channels",
        "link_scenarios.check_outputs_are_built_in_worker_thread",
        # Last, so that Orange closes while the task is running.
        "cancellation_scenarios.start_long_running_task",
    ],
}


@pytest.fixture(scope="module")
def results_directory(request, tmp_path_factory):
    """The directory with the results of both launches, which all xdist workers share."""
    import fcntl

    base_directory = tmp_path_factory.getbasetemp()
    if hasattr(request.config, "workerinput"):
        base_directory = base_directory.parent
    directory = base_directory / "canvas"
    directory.mkdir(exist_ok=True)
    with (directory / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for launch, scenarios in SCENARIOS_BY_LAUNCH.items():
            exit_status_path = directory / f"{launch}.json"
            if not exit_status_path.exists():
                process = run_module(
                    "tests.canvas.scenario_runner", directory / "home", directory, *scenarios
                )
                exit_status_path.write_text(json.dumps([process.returncode, process.stdout]))
    return directory


@pytest.mark.parametrize(
    "scenario", [*SCENARIOS_BY_LAUNCH["first"], *SCENARIOS_BY_LAUNCH["second"]]
)
def test_scenario_passes(results_directory, scenario):
    result_path = results_directory / f"{scenario}.txt"
    assert result_path.exists(), "Orange exited before this scenario finished."
    if failure := result_path.read_text(encoding="utf-8"):
        pytest.fail(failure, pytrace=False)


@pytest.mark.parametrize("launch", SCENARIOS_BY_LAUNCH)
def test_orange_closes_cleanly(results_directory, launch):
    return_code, output = json.loads((results_directory / f"{launch}.json").read_text())
    assert return_code == 0, output
    assert "Traceback" not in output, output
