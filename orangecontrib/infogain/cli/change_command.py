"""The `change` command, which prints the segments behind a difference."""

import argparse

from Orange.data import Table

from ..core.change.periods import PERIOD_UNITS
from ..data.options import DataOptions
from ..sources.source import Source
from .input_files import get_data_keywords, load_input_file, print_notes, select_target


def add_change_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments other than those that every command on a file has."""
    parser.add_argument("later_file", nargs="?", help="the second side; or else see --by")
    parser.add_argument("--look-for", metavar="CLASS", help="by default as in the widget")
    parser.add_argument("--by", metavar="COLUMN", help="by default a date or a column of periods")
    parser.add_argument("--period", choices=PERIOD_UNITS, help="for a date")
    parser.add_argument(
        "--between", nargs=2, metavar=("FROM", "TO"), help="by default the last two whole periods"
    )


def print_change(arguments: argparse.Namespace) -> None:
    """Compare the two files, or two parts of one. Notes go to stderr."""
    from ..change.scripting import explain_change  # The parser of every command imports this file.

    sides: list[Table | Source] = []
    notes = []
    target_name = arguments.target
    for path in filter(None, (arguments.file, arguments.later_file)):
        input_file = load_input_file(path, arguments.sheet, DataOptions(repair=arguments.repair))
        table, target_notes = select_target(input_file.table, target_name)
        target_name = table.domain.class_var.name
        source = input_file.source
        sides.append(table if source is None else source.with_target(target_name))
        notes += [*input_file.notes, *target_notes]
    change = explain_change(
        before=sides[0],
        after=sides[1] if len(sides) == 2 else None,
        target_class=arguments.look_for,
        by=arguments.by,
        period=arguments.period,
        between=arguments.between,
        **get_data_keywords(arguments),
    )
    print_notes(dict.fromkeys([*notes, *change.notes]))
    print(change.to_text())
