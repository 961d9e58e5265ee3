"""Write a set of exercises, with the students' files and the answers in separate directories."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from ..core.errors import DataError
from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..data.files import create_temporary_directory
from ..explain.latex_document import render_latex_document
from ..explain.solution import Document, Listing, build_tree_solution
from ..formatting.values import quote_name
from ..tree.learner import ID3Learner
from .generator import generate_exercises
from .worksheets import (
    build_answer_key,
    build_answer_listing,
    build_student_worksheet,
    format_exercise_title,
)

STUDENT_DIRECTORY = "for-students"
TEACHER_DIRECTORY = "teacher-only"
MAX_EXERCISES = 500
MAX_SEED = 2**32 - 1
#: For each subdirectory, a regular expression that matches the names of the generated files.
_FILE_NAME_PATTERNS = {
    STUDENT_DIRECTORY: r"exercise-\d{3}\.(tab|pdf)",
    TEACHER_DIRECTORY: r"(solution-\d{3}|answers)\.(pdf|tex)",
}


class ExercisesExistError(DataError):
    """The output directory already contains exercises, and `replace` is false."""


def write_exercises(
    n_exercises: int,
    output_directory: Path | str,
    seed: int,
    render_pdf: Callable[[Document], bytes],
    replace: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> None:
    """Generate exercises and write their data, worksheets, solutions and answer key.

    If the call fails or is canceled, no existing file is changed.

    Parameters
    ----------
    n_exercises : int
        Number of exercises, from 1 to `MAX_EXERCISES`.
    output_directory : Path or str
        Parent of `STUDENT_DIRECTORY` and `TEACHER_DIRECTORY`. It is created if necessary.
    seed : int
        Random seed, from 0 to `MAX_SEED`.
    render_pdf : callable
        Converts a `Document` to PDF bytes; normally `widgets.common.pdf.render_pdf`.
    replace : bool
        Whether to delete the files of an existing set. Other files are never deleted.
    progress : ProgressCallback
        Called with the completed fraction. It may raise to cancel.

    Raises
    ------
    ExercisesExistError
        If `output_directory` contains exercises and `replace` is false.
    DataError
        If `n_exercises` or `seed` is out of range, or the files cannot be written.
    """
    if not 1 <= n_exercises <= MAX_EXERCISES:
        raise DataError(f"Ask for at least 1 exercise and at most {MAX_EXERCISES}.")
    if not 0 <= seed <= MAX_SEED:
        raise DataError(f"The seed must be a whole number from 0 to {MAX_SEED:,}.")
    output_directory = Path(output_directory)
    try:
        _find_files_to_replace(output_directory, replace)  # Fail before generating anything.
        output_directory.mkdir(parents=True, exist_ok=True)
        with create_temporary_directory(output_directory, "unfinished-") as staging_directory:
            _write_files(n_exercises, staging_directory, seed, render_pdf, progress)
            for subdirectory in _FILE_NAME_PATTERNS:
                (output_directory / subdirectory).mkdir(exist_ok=True)
            additions = [
                (path, output_directory / path.relative_to(staging_directory))
                for path in staging_directory.glob("*/*")
            ]
            # Remove the entire existing set, so that no worksheet remains without its answers.
            removals = [
                (path, staging_directory / path.name)
                for path in _find_files_to_replace(output_directory, replace)
            ]
            _move_files_with_rollback(removals + additions)
    except OSError as error:
        raise DataError(
            f"The exercises cannot be written to {quote_name(str(output_directory))}: "
            f"{error.strerror}. Choose another folder, or close any of its files that are open."
        ) from error


def _move_files_with_rollback(moves: list[tuple[Path, Path]]) -> None:
    """Rename each (source, destination) pair, and undo the completed moves if one fails.

    On Windows, a move fails if another program has the file open.
    """
    with ExitStack() as rollback:
        for source, destination in moves:
            source.rename(destination)
            rollback.callback(destination.rename, source)
        rollback.pop_all()


def _find_files_to_replace(directory: Path, replace: bool) -> list[Path]:
    """Return the files of an existing set. Raise if there are any and `replace` is false."""
    paths = [
        path
        for subdirectory, pattern in _FILE_NAME_PATTERNS.items()
        for path in directory.glob(f"{subdirectory}/*")
        if re.fullmatch(pattern, path.name, re.IGNORECASE)
    ]
    if paths and not replace:
        raise ExercisesExistError(
            f"{quote_name(str(directory))} already holds exercises. Choose another folder."
        )
    return paths


def _write_files(
    n_exercises: int,
    directory: Path,
    seed: int,
    render_pdf: Callable[[Document], bytes],
    progress: ProgressCallback,
) -> None:
    """Write all files of a set into the empty `directory`."""
    student_directory = directory / STUDENT_DIRECTORY
    teacher_directory = directory / TEACHER_DIRECTORY
    student_directory.mkdir()
    teacher_directory.mkdir()

    def write_teacher_document(stem: str, document: Document) -> None:
        (teacher_directory / f"{stem}.pdf").write_bytes(render_pdf(document))
        (teacher_directory / f"{stem}.tex").write_text(render_latex_document(document), "utf-8")

    answers: list[Listing] = []
    exercises = generate_exercises(seed, lambda _: progress(len(answers) / n_exercises))
    for index in range(n_exercises):
        exercise = next(exercises)
        number = f"{index + 1:03d}"
        fit_result = ID3Learner().fit_tree(exercise.data)
        model = fit_result.build_model("")

        data_path = student_directory / f"exercise-{number}.tab"
        exercise.data.save(str(data_path))
        worksheet = build_student_worksheet(
            number, exercise.scenario, fit_result.prepared, data_path.name
        )
        data_path.with_suffix(".pdf").write_bytes(render_pdf(worksheet))

        solution_progress = scale_progress(progress, index / n_exercises, (index + 1) / n_exercises)
        solution = build_tree_solution(fit_result, model, solution_progress)
        title = f"{format_exercise_title(number, exercise.scenario)}. Worked solution"
        write_teacher_document(f"solution-{number}", solution._replace(title=title))
        answers.append(build_answer_listing(number, exercise, model))
    write_teacher_document("answers", build_answer_key(answers, seed))
