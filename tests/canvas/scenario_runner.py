"""Runs several scenarios in one Orange process, because startup is slow.

Usage: `python -m tests.canvas.scenario_runner OUTPUT_DIRECTORY module.function ...`

Each scenario's traceback is written to a file in OUTPUT_DIRECTORY, which is empty if it passed.
"""

import sys
import traceback
from importlib import import_module
from pathlib import Path

from tools.canvas_driver import run_canvas_script


def run_scenarios(canvas):
    """Run the scenarios named in `sys.argv`, and write a result file for each."""
    output_directory = Path(sys.argv[1])
    for name in sys.argv[2:]:
        module_name, function_name = name.split(".")
        canvas.dialog_messages.clear()
        try:
            module = import_module(f"tests.canvas.{module_name}")
            getattr(module, function_name)(canvas, output_directory)
            assert canvas.dialog_messages == []
        except Exception as error:
            error_traceback = traceback.TracebackException.from_exception(
                error, limit=-2, capture_locals=True
            )
            failure = f"{''.join(error_traceback.format())}Dialogs: {canvas.dialog_messages}"
        else:
            failure = ""
        (output_directory / f"{name}.txt").write_text(failure, encoding="utf-8")


if __name__ == "__main__":
    run_canvas_script(run_scenarios)
