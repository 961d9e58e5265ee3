"""Run the commands: open Orange, print a ranking or a tree, write exercises, or compile.

Each command imports its own modules when it runs, so that it does not wait for the others'.
"""

import argparse
import os
import sys
from pathlib import Path

from ..core.errors import DataError
from ..core.runtime import kernel_cache
from ..core.runtime.kernels import extend_small_jobs
from ..data.diagnostics import build_column_messages
from ..data.options import DataOptions
from ..data.repair_log import get_repair_log
from ..formatting.values import format_count
from ..ranking.scores import rank
from . import launch
from .arguments import build_parser
from .change_command import print_change
from .input_files import (
    get_data_keywords,
    load_input_file,
    print_notes,
    read_with_orange,
    select_target,
)

EXAMPLES_DIRECTORY = Path(__file__).resolve().parents[1] / "examples"
#: Up to this `job_size`, one ranking is interpreted in less time than numba takes to load.
_MAX_INTERPRETED_RANKING_SIZE = 50_000
#: What each command takes from the sample of a source that is too large to load.
_SAMPLED_SUBJECTS = {
    "rank": "The cuts come",
    "tree": "The tree's shape comes",
    "drivers": "The effects come",
}


def _print_result(arguments: argparse.Namespace) -> None:
    """Run `rank`, `tree` or `drivers`. Notes go to stderr, so that stdout can be compared."""
    input_file = load_input_file(
        arguments.file, arguments.sheet, DataOptions(repair=arguments.repair)
    )
    source = input_file.source
    print_notes(input_file.notes)
    table, notes = select_target(input_file.table, arguments.target)
    data = table if source is None else source.with_target(table.domain.class_var.name)
    data_options = get_data_keywords(arguments)
    if arguments.command == "rank":
        with extend_small_jobs(_MAX_INTERPRETED_RANKING_SIZE):
            ranking = rank(
                data, arguments.measure, arguments.numeric, arguments.missing, **data_options
            )
        prepared = ranking.prepared
        text = ranking.to_text()
        info_messages = ranking.info_messages
    else:
        from .drivers_command import build_drivers_report
        from .tree_command import build_tree_report

        build_report = build_tree_report if arguments.command == "tree" else build_drivers_report
        prepared, text, model_notes = build_report(data, arguments, data_options)
        notes += model_notes
        info_messages = prepared.info_messages
    if source is not None:
        subject = _SAMPLED_SUBJECTS[arguments.command]
        sample_text = f"a sample of {len(prepared.data):,}"
        notes.append(f"All {source.n_rows:,} rows are counted. {subject} from {sample_text}.")
    elif prepared.dataset.is_weighted and arguments.weights == "importance":
        notes.append("The weights only set shares. If they are counts, add --weights counts.")
    notes += filter(None, [str(get_repair_log(prepared.data))])
    notes += info_messages
    notes += build_column_messages(prepared.data, prepared.dataset)
    print_notes(notes)
    print(text.rstrip("\n"))


def _write_exercises(arguments: argparse.Namespace) -> None:
    from ..exercises.writer import (
        STUDENT_DIRECTORY,
        TEACHER_DIRECTORY,
        ExercisesExistError,
        write_exercises,
    )

    n_exercises = arguments.n_exercises
    directory = arguments.output_directory
    render_pdf = launch.create_pdf_renderer()
    try:
        write_exercises(n_exercises, directory, arguments.seed, render_pdf, arguments.replace)
    except ExercisesExistError as error:
        raise DataError(f"{error} To replace them, add --replace.") from error
    print(
        f"To hand out: {format_count(n_exercises, 'exercise')} in {directory / STUDENT_DIRECTORY}"
    )
    print(f"To keep: the answers and the worked solutions in {directory / TEACHER_DIRECTORY}")


def main(argv: list[str] | None = None) -> int:
    """Run the command in `argv`, by default `sys.argv[1:]`, and return the exit status."""
    try:
        status = _run_command(build_parser().parse_args(argv))
        print(end="", flush=True)  # Unlike `sys.stdout.flush`, this allows for no console.
    except BrokenPipeError:
        # A reader such as `head` has closed the pipe. Python flushes both streams again on exit.
        null_descriptor = os.open(os.devnull, os.O_WRONLY)
        for stream in (sys.stdout, sys.stderr):
            os.dup2(null_descriptor, stream.fileno())
        return 1
    return status


def _run_command(arguments: argparse.Namespace) -> int:
    if arguments.command is None:
        if launch.has_display():
            return launch.open_canvas(EXAMPLES_DIRECTORY / "00-weather.ows")
        from ..tree.learner import ID3Learner

        print("There is no display to open Orange on, so here is the weather data as text.\n")
        weather = read_with_orange(str(EXAMPLES_DIRECTORY / "weather.arff"))
        print(rank(weather).to_text(), ID3Learner()(weather).to_text(), sep="\n")
        return 0
    if arguments.command == "compile":
        if not kernel_cache.is_complete():
            from .precompile import compile_all_kernels

            print("Getting the fast code ready. This takes a minute or two, once.", file=sys.stderr)
            compile_all_kernels()
        return 0
    try:
        if arguments.command == "exercises":
            _write_exercises(arguments)
        elif arguments.command == "change":
            print_change(arguments)
        else:
            _print_result(arguments)
    except DataError as error:
        print(error, file=sys.stderr)
        return 1
    return 0
