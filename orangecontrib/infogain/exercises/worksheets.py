"""Build the printable documents: each student's worksheet and the teacher's answer key."""

from ..core.stats.measures import entropy
from ..data.preparation import PreparedData
from ..explain.document import Explanation, Paragraph
from ..explain.solution import (
    Document,
    DocumentSection,
    Listing,
    build_data_table_block,
    build_tree_listing,
)
from ..formatting.values import format_score, quote_name
from ..ranking.scores import rank
from ..tree.model import ID3Model
from .generator import Exercise
from .scenarios import Scenario


def format_exercise_title(number: str, scenario: Scenario) -> str:
    """Return a title such as "Exercise 001: Cycling to work"."""
    return f"Exercise {number}: {scenario.title}"


def build_student_worksheet(
    number: str, scenario: Scenario, prepared: PreparedData, file_name: str
) -> Document:
    """Build a worksheet with the data and the tasks. `file_name` names the student's data file."""
    target = quote_name(scenario.target_name)
    introduction = Paragraph(
        f"{scenario.description} The target is {target}. The table is also in {file_name}."
    )
    tasks = [
        f"1. Work out the entropy of {target}, in bits.",
        "2. Work out the information gain of each feature. Which one does ID3 put at the root?",
        "3. Do the same in each branch, until the rows of every leaf are of one class.",
        "4. Draw the finished tree, and write one if-then rule for each leaf.",
        "Show your working, with logarithms to base 2 and figures to three decimals.",
    ]
    sections: list[DocumentSection] = [
        Explanation(title="The data", blocks=[introduction]),
        build_data_table_block(prepared),
        Listing(title="What to do", lines=tasks),
        Listing(title="Your name", lines=["", "." * 80]),
    ]
    return Document(title=format_exercise_title(number, scenario), sections=sections)


def build_answer_listing(number: str, exercise: Exercise, model: ID3Model) -> Listing:
    """Build the short answer for grading: the entropy and gains at the root, and the tree."""
    ranking = rank(exercise.data)
    gains = [
        f"{ranking.names[column]} {format_score(ranking.scores[column])}"
        for column in ranking.order
    ]
    root_entropy = format_score(entropy(model.tree.get_class_counts(0)))
    listing = build_tree_listing(format_exercise_title(number, exercise.scenario), model)
    tree_lines = [line for line in listing.lines[1:] if line]  # Line 0 is the method's name.
    lines = [f"Entropy: {root_entropy}", f"Gains:   {', '.join(gains)}", *tree_lines]
    return listing._replace(lines=lines)


def build_answer_key(answers: list[Listing], seed: int) -> Document:
    """Combine the short answers into one document, with `seed` in its title."""
    return Document(title=f"Answers, for the teacher only (seed {seed})", sections=list(answers))
