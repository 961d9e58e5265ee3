"""Define and validate the command-line arguments."""

import argparse
from pathlib import Path

from ..core.data.folds import DEFAULT_N_FOLDS, DEFAULT_TRAINING_PERCENT
from ..core.errors import DataError
from ..core.ranking.scoring import MISSING_METHODS, NUMERIC_METHODS, SCORE_MEASURES
from ..core.stats.criteria import CRITERIA
from ..core.tree.methods import AUTO_PRESET, PRESETS
from ..data.options import WEIGHT_MODES
from ..evaluation.modes import EvaluationMode, EvaluationOptions
from ..formatting.values import format_list
from .change_command import add_change_arguments

#: The evaluation mode for each value of --test.
_MODES = {
    "training": EvaluationMode.TRAINING_DATA,
    "cv": EvaluationMode.CROSS_VALIDATION,
    "split": EvaluationMode.PERCENTAGE_SPLIT,
    "file": EvaluationMode.TEST_DATA,
}
#: The arguments that belong to each mode.
_MODE_ARGUMENTS = {
    EvaluationMode.TRAINING_DATA: (),
    EvaluationMode.CROSS_VALIDATION: ("folds", "seed"),
    EvaluationMode.PERCENTAGE_SPLIT: ("split", "seed"),
    EvaluationMode.TEST_DATA: ("test_file",),
}


def build_parser() -> argparse.ArgumentParser:
    """Build the parser of all commands."""
    parser = argparse.ArgumentParser(
        prog="python -m orangecontrib.infogain",
        description="With no command, opens Orange on the weather data, ranked and with its tree.",
    )
    subparsers = parser.add_subparsers(dest="command")

    rank_parser = subparsers.add_parser("rank", help="print a file's ranked features as Weka does")
    _add_data_arguments(rank_parser)
    rank_parser.add_argument("--measure", choices=SCORE_MEASURES, default="info_gain")
    rank_parser.add_argument("--numeric", choices=NUMERIC_METHODS, default="mdl")
    rank_parser.add_argument("--missing", choices=MISSING_METHODS, default="spread")

    tree_parser = subparsers.add_parser("tree", help="print a file's tree as Weka does")
    _add_data_arguments(tree_parser)
    _add_tree_arguments(tree_parser)
    _add_evaluation_arguments(tree_parser)

    change_parser = subparsers.add_parser("change", help="print where two periods or groups differ")
    _add_data_arguments(change_parser)
    add_change_arguments(change_parser)
    drivers_parser = subparsers.add_parser(
        "drivers", help="print each column's effect, the others being equal"
    )
    _add_data_arguments(drivers_parser)
    drivers_parser.add_argument("--look-for", metavar="CLASS", help="the class whose rate is shown")
    drivers_parser.add_argument("--leave-out", action="append", default=[], metavar="COLUMN")

    exercises_parser = subparsers.add_parser(
        "exercises", help="write a different table for each student"
    )
    _add_exercise_arguments(exercises_parser)

    subparsers.add_parser("compile", help="get the fast code ready now, once after installing")
    return parser


def _add_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="CSV, Excel, Parquet, or any file that Orange reads")
    parser.add_argument("--sheet", help="a workbook's sheet; by default the first with the data")
    parser.add_argument(
        "--no-repair",
        dest="repair",
        action="store_false",
        help="keep every row, and leave formatted numbers, dates and blanks as text",
    )
    parser.add_argument("--target", help="by default the file's own, or its last usable column")
    parser.add_argument("--keep-identifiers", action="store_true", help="as Weka does")
    parser.add_argument("--weights", choices=WEIGHT_MODES, default="importance")


def _add_tree_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", choices=[*PRESETS, AUTO_PRESET], default="id3")
    parser.add_argument(
        "--prune", action=argparse.BooleanOptionalAction, help="by default only c45"
    )
    parser.add_argument("--criterion", choices=CRITERIA, default="entropy", help="for id3 and cart")
    parser.add_argument("--max-leaves", type=int, metavar="N")


def _add_evaluation_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("testing", "Any of these adds Weka's Classify pane.")
    group.add_argument("--test", choices=_MODES, help="by default what the options below imply")
    folds_help = f"for cv; by default {DEFAULT_N_FOLDS}"
    group.add_argument("--folds", type=int, metavar="N", help=folds_help)
    split_help = f"how much to learn from; by default {DEFAULT_TRAINING_PERCENT}"
    group.add_argument("--split", type=float, metavar="PERCENT", help=split_help)
    group.add_argument("--seed", type=int, help="for cv and split; by default 1")
    group.add_argument("--test-file", metavar="FILE", help="a table with the same columns")


def _add_exercise_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("n_exercises", type=int, metavar="N", help="how many students there are")
    parser.add_argument("output_directory", type=Path, metavar="FOLDER")
    parser.add_argument("--seed", type=int, default=1, help="another seed gives other tables")
    parser.add_argument("--replace", action="store_true", help="replace an earlier set there")


def resolve_evaluation_mode(arguments: argparse.Namespace) -> EvaluationMode | None:
    """Return the mode that --test names, or else the first that accepts the other test options.

    Return None if no test option is specified. Raise `DataError` if the options conflict, or if
    `--test file` lacks --test-file.
    """
    all_names = dict.fromkeys(name for names in _MODE_ARGUMENTS.values() for name in names)
    specified_names = [name for name in all_names if getattr(arguments, name) is not None]
    if not (specified_names or arguments.test):
        return None
    candidate_modes = [_MODES[arguments.test]] if arguments.test else list(_MODE_ARGUMENTS)
    compatible_modes = [
        mode for mode in candidate_modes if set(specified_names) <= set(_MODE_ARGUMENTS[mode])
    ]
    if not compatible_modes:
        flags = [f"--test {arguments.test}"] if arguments.test else []
        flags += [f"--{name.replace('_', '-')}" for name in specified_names]
        raise DataError(f"{format_list(flags, 5)} do not go together. Choose one way of testing.")
    mode = compatible_modes[0]
    if mode is EvaluationMode.TEST_DATA and not specified_names:
        raise DataError("--test file needs a table to test on. Name it with --test-file.")
    return mode


def get_evaluation_options(arguments: argparse.Namespace) -> EvaluationOptions:
    """Return the options set by --folds, --seed and --split, with defaults for the others."""
    values = {"folds": arguments.folds, "seed": arguments.seed, "training_percent": arguments.split}
    return EvaluationOptions(**{name: value for name, value in values.items() if value is not None})
