"""The command line: format variants give the same result, and repairs are reported."""

import csv
import os
import subprocess
import sys
from typing import NamedTuple

import openpyxl
import pytest

from orangecontrib.infogain.cli import input_files, launch
from orangecontrib.infogain.cli.commands import main
from tests.drivers.simulations import simulate_customers
from tests.sources.test_workbooks import write_workbook
from tests.support import EXAMPLES_DIRECTORY, TEST_FILES_DIRECTORY, load_weather

WEATHER_PATH = str(EXAMPLES_DIRECTORY / "weather.arff")
CSV_VARIANTS = {
    "semicolons": {"delimiter": ";"},
    "tabs": {"delimiter": "\t"},
    "unix line ends": {"lineterminator": "\n"},
    "quoted": {"quoting": csv.QUOTE_ALL},
    "byte order mark": {"encoding": "utf-8-sig"},
}


class CommandResult(NamedTuple):
    status: int
    stdout: str
    stderr: str


def load_rows(name):
    """Return the "churn" or "weather" dataset as lists of strings, header first."""
    if name == "churn":
        header = ["contract", "tenure", "fee", "income", "churn"]
        with (TEST_FILES_DIRECTORY / "churn.csv").open(newline="") as file:
            return [header, *([row[key] for key in header] for row in csv.DictReader(file))]
    data = load_weather()
    columns = [
        [variable.name, *map(variable.str_val, data.get_column(variable))]
        for variable in data.domain.variables
    ]
    return [list(row) for row in zip(*columns, strict=True)]


def to_excel_value(text):
    if text.replace(".", "").isdigit():
        return float(text)
    return text or None


def write_rows(path, rows, encoding="utf-8", **dialect):
    """Write `rows` as a workbook or as CSV, depending on the extension, and return `path`."""
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append([to_excel_value(text) for text in row])
        workbook.save(path)
    else:
        with path.open("w", newline="", encoding=encoding) as file:
            csv.writer(file, **dialect).writerows(rows)
    return path


def run_rank_command(capsys, path, *options):
    status = main(["rank", str(path), *options])
    output = capsys.readouterr()
    return CommandResult(status=status, stdout=output.out, stderr=output.err)


@pytest.mark.parametrize("name", ["weather", "churn"])
def test_file_format_does_not_change_the_ranking(name, tmp_path, capsys):
    rows = load_rows(name)
    expected = run_rank_command(capsys, write_rows(tmp_path / "clean.csv", rows))
    assert expected.status == 0
    assert "holds" not in expected.stderr
    for variant, options in CSV_VARIANTS.items():
        path = write_rows(tmp_path / "a.csv", rows, **options)
        assert run_rank_command(capsys, path) == expected, variant
    assert run_rank_command(capsys, write_rows(tmp_path / "a.xlsx", rows)) == expected
    with_empty_rows = [*rows[:5], [""] * 5, *rows[5:], [], [""] * 5]
    for suffix in (".csv", ".xlsx"):
        result = run_rank_command(capsys, write_rows(tmp_path / f"b{suffix}", with_empty_rows))
        assert result.status == expected.status
        assert result.stdout == expected.stdout


@pytest.mark.parametrize("name", ["weather", "churn"])
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_repeated_header_and_title_row_are_left_out(name, suffix, tmp_path, capsys):
    rows = load_rows(name)
    path = tmp_path / f"a{suffix}"
    expected = run_rank_command(capsys, write_rows(path, rows)).stdout
    result = run_rank_command(capsys, write_rows(path, [*rows[:8], rows[0], *rows[8:]]))
    assert result.stdout == expected
    assert "Note: Left out: 1 further header row" in result.stderr
    result = run_rank_command(capsys, write_rows(path, [["Our survey", "", "", "", ""], *rows]))
    assert result.stdout == expected
    assert "1 line above the header (“Our survey”)" in result.stderr


@pytest.mark.parametrize("name", ["weather", "churn"])
def test_empty_last_column_does_not_change_the_result(name, tmp_path, capsys):
    rows = load_rows(name)
    expected = run_rank_command(capsys, write_rows(tmp_path / "a.csv", rows))
    path = write_rows(tmp_path / "a.csv", [[*row, ""] for row in rows])
    assert run_rank_command(capsys, path) == expected


def test_decimal_commas_and_case_variants_are_repaired(tmp_path, capsys):
    path = tmp_path / "a.csv"
    expected = run_rank_command(capsys, write_rows(path, load_rows("churn")), "--target", "fee")
    rows = [[value.replace(".", ",") for value in row] for row in load_rows("churn")]
    result = run_rank_command(capsys, write_rows(path, rows, delimiter=";"), "--target", "fee")
    assert (result.status, result.stdout) == (0, expected.stdout)
    assert "Read as numbers: “fee”" in result.stderr
    rows = load_rows("weather")
    rows[3][-1] = "Yes"
    result = run_rank_command(capsys, write_rows(path, rows))
    assert result.stdout == run_rank_command(capsys, WEATHER_PATH).stdout
    assert "Spellings merged: “play” (“Yes” is “yes”)" in result.stderr
    unrepaired = run_rank_command(capsys, path, "--no-repair")
    assert unrepaired.stdout != result.stdout
    assert "Edit Domain" not in unrepaired.stderr


def test_sheet_is_chosen_by_name(tmp_path, capsys):
    path = write_workbook(
        tmp_path / "a.xlsx", Churn=load_rows("churn"), Weather=load_rows("weather")
    )
    assert "The workbook also has “Weather”" in run_rank_command(capsys, path).stderr
    expected = run_rank_command(capsys, WEATHER_PATH).stdout
    assert run_rank_command(capsys, path, "--sheet", "Weather").stdout == expected
    assert "has no sheet “Rain”" in run_rank_command(capsys, path, "--sheet", "Rain").stderr
    assert "--sheet needs" in run_rank_command(capsys, WEATHER_PATH, "--sheet", "Rain").stderr


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_typed_header_is_read_by_orange(tmp_path, capsys, suffix):
    header, *rows = load_rows("weather")
    path = write_rows(tmp_path / f"a{suffix}", [["cD#outlook", *header[1:]], *rows])
    expected = run_rank_command(capsys, WEATHER_PATH, "--target", "outlook").stdout
    assert run_rank_command(capsys, path).stdout == expected


def test_space_delimited_file_is_read_by_orange(tmp_path, capsys):
    path = write_rows(tmp_path / "a.csv", load_rows("weather"), delimiter=" ")
    assert run_rank_command(capsys, path).stdout == run_rank_command(capsys, WEATHER_PATH).stdout


def test_csv_file_of_any_size_is_loaded_whole(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(input_files, "MAX_CELLS", 10)
    path = write_rows(tmp_path / "a.csv", load_rows("weather"))
    assert main(["tree", str(path), "--test", "cv"]) == 0
    assert "Total Number of Instances               14" in capsys.readouterr().out


def test_commands_print_results_and_report_invalid_input(capsys):
    assert main(["tree", WEATHER_PATH, "--method", "c45"]) == 0
    assert "|   humidity = high: no (3.0)" in capsys.readouterr().out
    assert run_rank_command(capsys, WEATHER_PATH, "--target", "windy").stdout.count("play") == 1
    result = run_rank_command(capsys, WEATHER_PATH, "--target", "Play")
    assert result.status == 1
    assert result.stderr == (
        "There is no categorical or numeric column “Play”. Choose “outlook”, “temperature”, "
        "“humidity”, “windy” or “play”.\n"
    )
    assert "cannot be read" in run_rank_command(capsys, "absent.csv").stderr
    assert main(["tree", "housing", "--method", "c45"]) == 1
    assert "Discretize" in capsys.readouterr().err


def test_default_command_prints_the_weather_example_without_a_display(capsys, monkeypatch):
    monkeypatch.setattr(launch, "has_display", lambda: False)
    assert main([]) == 0
    output = capsys.readouterr().out
    assert "no display" in output
    assert " 0.2467  1 outlook" in output
    assert "outlook = overcast: yes" in output


def test_totals_row_is_left_out_and_near_duplicate_values_are_reported(tmp_path, capsys):
    rows = load_rows("churn")
    expected = run_rank_command(capsys, write_rows(tmp_path / "a.csv", rows)).stdout
    total_tenure = sum(int(row[1]) for row in rows[1:])
    rows.append(["", str(total_tenure), "", "", ""])
    result = run_rank_command(capsys, write_rows(tmp_path / "a.csv", rows))
    assert result.stdout == expected
    assert "Left out: 1 row of totals" in result.stderr
    for spelling in ("sunny.", "ｓｕｎｎｙ"):
        rows = load_rows("weather")
        rows[1][0] = spelling
        result = run_rank_command(capsys, write_rows(tmp_path / "a.xlsx", rows))
        assert "“outlook” has values that differ" in result.stderr


def test_file_extension_is_case_insensitive(tmp_path, capsys):
    rows = load_rows("weather")
    expected = run_rank_command(capsys, write_rows(tmp_path / "weather.csv", rows))
    assert run_rank_command(capsys, write_rows(tmp_path / "WEATHER.CSV", rows)) == expected


@pytest.mark.parametrize(
    ("name", "expected_status", "expected_message"),
    [
        ("no-header", 0, "first row looks like data"),
        ("short-header", 1, "the header may lack a name or a separator"),
        ("text-column-ignored", 0, "Not used, being text: “income”"),
        ("weighted-counts", 0, "--weights counts"),
        ("tennis-day-numbered", 0, "Set aside as an identifier: “Day”"),
    ],
)
def test_data_issue_is_reported_on_stderr(capsys, name, expected_status, expected_message):
    result = run_rank_command(capsys, TEST_FILES_DIRECTORY / "cases" / f"{name}.csv")
    assert result.status == expected_status
    assert expected_message in result.stderr
    assert "repeated" not in result.stderr


def test_range_labels_are_not_numeric_and_na_read_as_missing_is_reported(tmp_path, capsys):
    result = run_rank_command(capsys, TEST_FILES_DIRECTORY / "cases" / "range-labels.csv")
    assert "holds numbers" not in result.stderr
    rows = [["region", "buys"], *([region, "no"] for region in ("DE", "FR") * 5), ["NA", "yes"]]
    result = run_rank_command(capsys, write_rows(tmp_path / "a.csv", rows))
    assert "If it means something in “region”" in result.stderr


@pytest.mark.parametrize(
    ("options", "heading", "expected_n_correct"),
    [
        (["--test", "training"], "Evaluation on training set", "14"),
        (["--test", "cv"], "Stratified cross-validation", "7"),
        (["--folds", "10", "--seed", "1"], "Stratified cross-validation", "7"),
        (["--split", "66"], "Evaluation on test split", "2"),
        (["--test-file", WEATHER_PATH], "Evaluation on test set", "14"),
    ],
)
def test_evaluation_option_appends_the_classify_pane(capsys, options, heading, expected_n_correct):
    main(["tree", WEATHER_PATH, "--method", "c45"])
    expected_tree_text = capsys.readouterr().out
    assert main(["tree", WEATHER_PATH, "--method", "c45", *options]) == 0
    tree_text, pane_text = capsys.readouterr().out.split(f"\n=== {heading} ===\n")
    assert tree_text == expected_tree_text
    assert pane_text.split("Correctly Classified Instances")[1].split()[0] == expected_n_correct


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--folds", "5", "--split", "50"], "--folds and --split do not go together"),
        (["--test", "training", "--seed", "2"], "do not go together"),
        (["--test", "file"], "--test-file"),
        (["--test-file", "absent.csv"], "cannot be read"),
        (["--folds", "0"], "at least 2 folds"),
        (["--split", "0"], "above 0"),
        (["--seed", "9" * 30], "seed"),
        (["--max-leaves", "0"], "at least 1 leaf"),
        (["--method", "c45", "--criterion", "gini"], "works in bits"),
    ],
)
def test_invalid_tree_options_exit_with_an_error(capsys, options, expected_message):
    assert main(["tree", WEATHER_PATH, *options]) == 1
    output = capsys.readouterr()
    assert expected_message in output.err
    assert not output.out


@pytest.mark.parametrize(("method", "heading"), [("auto", "Id3"), ("compact", "Compact tree")])
def test_auto_and_compact_respect_max_leaves(capsys, method, heading):
    options = ["--method", method, "--max-leaves", "3", "--test", "cv"]
    assert main(["tree", WEATHER_PATH, *options]) == 0
    tree_text = capsys.readouterr().out.split("===")[0]
    assert tree_text.startswith(heading)
    assert 1 <= tree_text.count(": yes") + tree_text.count(": no") <= 3


@pytest.mark.slow
def test_closed_pipe_prints_no_error():
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    command = [sys.executable, "-m", "orangecontrib.infogain", "rank", WEATHER_PATH]
    with open(write_descriptor, "wb") as pipe:
        process = subprocess.run(
            command, stdout=pipe, stderr=subprocess.PIPE, cwd=TEST_FILES_DIRECTORY.parents[1]
        )
    assert (process.returncode, process.stderr) == (1, b"")


@pytest.mark.slow
def test_redirected_output_is_utf_8_regardless_of_code_page(tmp_path):
    rows = [["Łódź", "東京"], *[["a", "yes"], ["b", "no"]] * 3]
    path = write_rows(tmp_path / "a.tab", rows, delimiter="\t")
    command = [sys.executable, "-m", "orangecontrib.infogain", "rank", path]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}  # The encoding of a Windows pipe.
    process = subprocess.run(
        command, env=environment, capture_output=True, cwd=TEST_FILES_DIRECTORY.parents[1]
    )
    assert "Łódź" in process.stdout.decode()
    assert "東京" in process.stderr.decode()


def test_drivers_command_prints_the_levels_of_a_pivot_table(tmp_path, capsys):
    frame, _ = simulate_customers(0)
    frame.to_csv(tmp_path / "customers.csv", index=False)
    assert main(["drivers", str(tmp_path / "customers.csv"), "--leave-out", "region"]) == 0
    text = capsys.readouterr().out
    assert text.startswith("Other things equal, the rate of left = yes is ")
    assert "“spend” adds nothing once “tenure” is known." in text
    has_left = frame[frame["plan"] == "basic"]["left"] == "yes"
    (words,) = (line.split() for line in text.splitlines() if line.startswith("basic"))
    assert (words[1], words[3]) == (f"{has_left.mean():.0%}", f"{len(has_left):,}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--leave-out", "LSAT"], "no column “LSAT” to leave out"),
        (["--look-for", "high"], "“MEDV” is a quantity"),
    ],
)
def test_drivers_command_rejects_an_option_that_cannot_apply(options, message, capsys):
    assert main(["drivers", "housing", *options]) == 1
    assert message in capsys.readouterr().err


def test_small_ranking_imports_only_what_it_needs(tmp_path):
    path = tmp_path / "small.csv"
    path.write_text("x,z,y\n" + "".join(f"{i % 97},{i % 13},{'ab'[i % 2]}\n" for i in range(2_000)))
    script = (
        "import sys; from orangecontrib.infogain.cli.commands import main; "
        "main(sys.argv[1:]); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, "rank", str(path)]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    packages = [f"orangecontrib.infogain.{name}" for name in ("drivers", "exercises", "widgets")]
    assert {"numba", "pptx", *packages}.isdisjoint(modules)
