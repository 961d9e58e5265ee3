"""Exercises: the datasets against the reference implementation and Weka, and the output files."""

import os
import re
import subprocess
import sys
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import pytest
from Orange.widgets.data.owfile import OWFile

from orangecontrib.infogain import DataError, ID3Learner
from orangecontrib.infogain.cli.commands import main
from orangecontrib.infogain.exercises.generator import generate_exercises
from orangecontrib.infogain.exercises.writer import (
    STUDENT_DIRECTORY,
    TEACHER_DIRECTORY,
    ExercisesExistError,
    write_exercises,
)
from orangecontrib.infogain.explain.latex_document import render_latex_document
from tests import reference_implementation
from tests import test_weka_integration as weka_integration


def generate_tables(n_exercises, seed):
    return [exercise.data for exercise in islice(generate_exercises(seed), n_exercises)]


def render_fake_pdf(document):
    """Return LaTeX source instead of a PDF, so that tests can search the text."""
    return render_latex_document(document).encode()


def snapshot_directory(directory):
    """Return the content of every file under `directory`, by relative path."""
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory): path.read_bytes() for path in paths}


def validate_and_get_depth(x, y, cardinalities, columns):
    """Assert that the ID3 tree has no ties and no empty branches, and return its depth."""
    n_negative = (y == 0).sum()
    n_positive = (y == 1).sum()
    assert n_negative != n_positive, "a class tie, or an empty branch"
    if 0 in (n_negative, n_positive):
        return 0
    branch_masks = {}
    gains = {}
    for column in columns:
        branch_masks[column] = [x[:, column] == value for value in range(cardinalities[column])]
        counts = [[(y[mask] == 0).sum(), y[mask].sum()] for mask in branch_masks[column]]
        gains[column] = round(reference_implementation.compute_gain(counts), 3)
    assert all(abs(gain - other) > 0.0035 for gain, other in combinations(gains.values(), 2))
    best_column = max(gains, key=gains.get)
    remaining_columns = [column for column in columns if column != best_column]
    return 1 + max(
        validate_and_get_depth(x[mask], y[mask], cardinalities, remaining_columns)
        for mask in branch_masks[best_column]
    )


@pytest.mark.slow
def test_datasets_are_distinct_and_have_unambiguous_trees():
    tables = generate_tables(60, seed=5)
    depths = set()
    for data in tables:
        cardinalities = [len(variable.values) for variable in data.domain.attributes]
        assert 10 <= len(data) <= 16
        depths.add(validate_and_get_depth(data.X, data.Y, cardinalities, range(len(cardinalities))))
        tree = ID3Learner()(data).tree
        expected_features = [
            node[1] if node[0] == "split" else -1 for node in reference_implementation.fit_id3(data)
        ]
        assert tree.splits.feature[tree.preorder].tolist() == expected_features
    assert depths == {2, 3}
    assert len({frozenset(map(tuple, np.c_[data.X, data.Y])) for data in tables}) == 60


@pytest.mark.slow
@weka_integration.pytestmark[1]  # Skips the test if Weka is not installed.
def test_trees_match_weka(tmp_path):
    path = tmp_path / "table.arff"
    classpath = weka_integration.WEKA_JAR
    command = ["java", "-cp", classpath, "weka.classifiers.trees.Id3", "-t", path, "-no-cv"]
    for data in generate_tables(6, seed=2):
        data.save(str(path))
        weka_output = subprocess.check_output(command, text=True, timeout=120)
        assert f"{ID3Learner()(data).to_text()}\n\nTime" in weka_output


def test_seed_determines_the_files_and_a_longer_set_extends_a_shorter_one(tmp_path):
    for name, n_exercises, seed in (("a", 2, 1), ("b", 2, 1), ("other", 2, 2), ("longer", 3, 1)):
        write_exercises(n_exercises, tmp_path / name, seed, render_fake_pdf)
    baseline_files = snapshot_directory(tmp_path / "a" / STUDENT_DIRECTORY)
    other_seed_files = snapshot_directory(tmp_path / "other" / STUDENT_DIRECTORY)
    longer_set_files = snapshot_directory(tmp_path / "longer" / STUDENT_DIRECTORY)
    assert snapshot_directory(tmp_path / "a") == snapshot_directory(tmp_path / "b")
    assert baseline_files.items() < longer_set_files.items()
    assert not baseline_files.items() & other_seed_files.items()


@pytest.mark.slow
def test_student_files_load_in_orange_and_contain_no_answers(tmp_path, qtbot):
    write_exercises(6, tmp_path, 4, render_fake_pdf)
    answers = (tmp_path / TEACHER_DIRECTORY / "answers.tex").read_text("utf-8").replace("\\ ", " ")
    widget = OWFile()
    qtbot.addWidget(widget)
    for number, expected in enumerate(generate_tables(6, 4), 1):
        path = tmp_path / STUDENT_DIRECTORY / f"exercise-{number:03d}.tab"
        widget.add_path(str(path))
        widget.source = widget.LOCAL_FILE
        widget.load_data()
        data = widget.data
        assert data.domain.class_var.name == expected.domain.class_var.name
        assert np.array_equal(np.c_[data.X, data.Y], np.c_[expected.X, expected.Y])
        assert not re.search(r"\d\.\d{3}|If ", path.with_suffix(".pdf").read_text("utf-8"))
        gains = reference_implementation.score_features(data, "spread")[0]
        best_name = data.domain.attributes[np.argmax(gains)].name
        assert f"{best_name} {max(gains):.3f}" in answers.split("Exercise ")[number]
    assert len(snapshot_directory(tmp_path / STUDENT_DIRECTORY)) == 12


def test_existing_set_is_replaced_only_on_request_and_other_files_are_preserved(tmp_path):
    write_exercises(2, tmp_path, 1, render_fake_pdf)
    (tmp_path / STUDENT_DIRECTORY / "exercise-001-notes.pdf").write_text("mine")
    original_files = snapshot_directory(tmp_path)
    with pytest.raises(ExercisesExistError):
        write_exercises(1, tmp_path, 2, render_fake_pdf)

    def cancel_export(fraction):
        if fraction > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_exercises(2, tmp_path, 2, render_fake_pdf, replace=True, progress=cancel_export)
    assert snapshot_directory(tmp_path) == original_files
    write_exercises(1, tmp_path, 2, render_fake_pdf, replace=True)
    names = sorted(path.name for path in snapshot_directory(tmp_path / STUDENT_DIRECTORY))
    assert names == ["exercise-001-notes.pdf", "exercise-001.pdf", "exercise-001.tab"]


def test_locked_file_rolls_back_the_replacement(tmp_path, lock_file):
    write_exercises(2, tmp_path, 1, render_fake_pdf)
    original_files = snapshot_directory(tmp_path)
    lock_file(tmp_path / TEACHER_DIRECTORY / "answers.pdf")
    with pytest.raises(DataError, match="close any of its files that are open"):
        write_exercises(2, tmp_path, 2, render_fake_pdf, replace=True)
    assert snapshot_directory(tmp_path) == original_files


@pytest.mark.parametrize(
    ("n_exercises", "directory_name", "seed", "expected_message"),
    [(0, "a", 1, "least"), (501, "a", 1, "most"), (1, "a", -1, "seed"), (1, "file", 1, "written")],
)
def test_invalid_arguments_raise_data_error(
    tmp_path, n_exercises, directory_name, seed, expected_message
):
    (tmp_path / "file").touch()
    with pytest.raises(DataError, match=expected_message):
        write_exercises(n_exercises, tmp_path / directory_name, seed, render_fake_pdf)


@pytest.mark.slow
def test_the_command_needs_no_display(tmp_path, capsys):
    display_variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {
        name: value for name, value in os.environ.items() if name not in display_variables
    }
    arguments = ["exercises", "1", str(tmp_path), "--seed", "9"]
    command = [sys.executable, "-m", "orangecontrib.infogain", *arguments]
    subprocess.run(command, env=environment, cwd=Path(__file__).parents[2], check=True, timeout=120)
    assert [path.read_bytes()[:4] for path in tmp_path.rglob("*.pdf")] == [b"%PDF"] * 3
    assert main(arguments) == 1
    assert "--replace" in capsys.readouterr().err
