"""Definitions of the example workflows. Run `python -m tools.build_lessons` to regenerate them.

They are generated because saving from Orange would store local paths and window geometry.
"""

import re
from pathlib import Path

from tools.workflow import (
    Workflow,
    WorkflowAnnotation,
    WorkflowLink,
    WorkflowNode,
    create_file_node,
    create_source_node,
    write_workflow,
)

EXAMPLES_DIRECTORY = Path(__file__).resolve().parents[1] / "orangecontrib" / "infogain" / "examples"
RANKER_WIDGET = "Info Gain Ranker"
TREE_WIDGET = "ID3 Tree"
MUTUAL_INFORMATION_WIDGET = "Mutual Information"
DRIVERS_WIDGET = "Key Drivers"
WHAT_CHANGED_WIDGET = "What Changed"
_WIDGETS_WITH_LESSON_BAR = (RANKER_WIDGET, TREE_WIDGET, MUTUAL_INFORMATION_WIDGET, DRIVERS_WIDGET)


def _add_lesson_steps(node: WorkflowNode, steps: list[str]) -> WorkflowNode:
    """Return `node` with `steps` for its lesson bar, starting at the first that names it."""
    if node.widget_name not in _WIDGETS_WITH_LESSON_BAR:
        return node
    name_html = f"<b>{node.title or node.widget_name}</b>"
    settings = {
        **(node.settings or {}),
        "lesson_steps": [re.sub("<.+?>", "", step) for step in steps],
        "lesson_step_index": next(index for index, step in enumerate(steps) if name_html in step),
    }
    return node._replace(settings=settings)


def _format_steps(steps: list[str]) -> str:
    """Return `steps` as numbered HTML paragraphs."""
    return "".join(f"<p><b>{number}.</b> {step}</p>" for number, step in enumerate(steps, 1))


def build_lesson(
    title: str,
    introduction: str,
    question: str,
    steps: list[str],
    nodes: list[WorkflowNode],
    links: list[WorkflowLink],
) -> Workflow:
    """Lay out a lesson: `question` and `introduction` on top, `nodes` left and `steps` right."""
    answers_hint = (
        "For the answers, select one of the green widgets, press F1 and follow <i>Lessons</i>."
    )
    annotations = [
        WorkflowAnnotation(rectangle=(20, 10, 860, 40), html=f"<b>{question}</b>", font_size=20),
        WorkflowAnnotation(rectangle=(20, 55, 860, 60), html=introduction),
        WorkflowAnnotation(rectangle=(520, 130, 360, 370), html=_format_steps(steps)),
        WorkflowAnnotation(rectangle=(20, 510, 860, 30), html=answers_hint, font_size=12),
    ]
    return Workflow(
        title=f"Information Gain {title}",
        description=f"{question} {introduction}",
        nodes=[_add_lesson_steps(node, steps) for node in nodes],
        links=links,
        annotations=annotations,
    )


WEATHER_WORKFLOW = Workflow(
    title="Information Gain: start here",
    description="Rank the weather table's columns, grow a tree from them and see what it predicts.",
    nodes=[
        create_file_node("weather.arff", (55, 260)),
        WorkflowNode(widget_name=RANKER_WIDGET, position=(195, 180)),
        WorkflowNode(widget_name=TREE_WIDGET, position=(355, 180)),
        WorkflowNode(widget_name="Predictions", position=(525, 260)),
    ],
    links=[
        WorkflowLink(source="File", sink=RANKER_WIDGET),
        WorkflowLink(source=RANKER_WIDGET, sink=TREE_WIDGET, source_channel="Reduced Data"),
        WorkflowLink(
            source=TREE_WIDGET,
            sink="Predictions",
            source_channel="Model",
            sink_channel="Predictors",
        ),
        WorkflowLink(source="File", sink="Predictions"),
    ],
    annotations=[
        WorkflowAnnotation(
            rectangle=(20, 10, 530, 40),
            html="<b>Which weather is good for playing?</b>",
            font_size=20,
        ),
        WorkflowAnnotation(
            rectangle=(20, 55, 530, 60),
            html="Fourteen days, and whether a game was played on each.",
        ),
        WorkflowAnnotation(
            rectangle=(20, 340, 530, 240),
            html=(
                "<p>Double-click a widget to open it.</p>"
                f"<p><b>{RANKER_WIDGET}</b> shows which column tells the most, with the sums.</p>"
                f"<p><b>{TREE_WIDGET}</b> draws the tree. Click a node to see why it splits "
                "as it does.</p>"
                "<p><b>Predictions</b> sets the tree's answers beside the true ones.</p>"
                "<p><b>File</b> opens your own table: ARFF, CSV or Excel.</p>"
                "<p>Ten lessons are under <i>Help &gt; Example Workflows</i>.</p>"
            ),
        ),
    ],
)

ENTROPY_LESSON = build_lesson(
    title="1: entropy and gain",
    introduction=(
        "Of 20 students, 13 pass an exam and 7 fail. Eight of them revised, and 7 of those pass. "
        "Of the 12 who did not revise, 6 pass."
    ),
    question="How much does revising tell about the result?",
    steps=[
        "Open <b>Data Table</b> to see the 20 rows.",
        "Entropy is −Σ p log₂ p, in bits, where p is each result's share. On paper, work it out "
        "for all 20, for the 8 who revised and for the other 12.",
        "Average the last two, each weighted by its share of the rows. How far has the entropy "
        "fallen?",
        f"Open <b>{RANKER_WIDGET}</b> and check each line against <i>The arithmetic</i>.",
        "Click <i>seat</i>. Why is its gain so near 0? And are 20 rows enough to trust the gain "
        "of <i>revised</i>?",
    ],
    nodes=[
        create_file_node("exam.arff", (80, 300)),
        WorkflowNode(widget_name="Data Table", position=(320, 210)),
        WorkflowNode(widget_name=RANKER_WIDGET, position=(320, 390)),
    ],
    links=[
        WorkflowLink(source="File", sink="Data Table"),
        WorkflowLink(source="File", sink=RANKER_WIDGET),
    ],
)

ID3_STEPS_LESSON = build_lesson(
    title="2: ID3 step by step",
    introduction=(
        "The weather table has 14 days, and whether a game was played on each. ID3 splits the "
        "rows on the feature with the greatest gain, then does the same within each branch."
    ),
    question="Which question does ID3 ask first, and which next?",
    steps=[
        f"Open <b>{TREE_WIDGET}</b>. From the counts on the right, work out the root's entropy "
        "(−Σ p log₂ p, in bits) and each feature's gain.",
        "Type the entropy, choose the best feature, type its gain and press <i>Split</i>.",
        "Which branch is finished already? Click each of the others and do the same. Which feature "
        "is never used?",
        "Untick <i>Quiz</i> and press <i>All</i>. Click a node to see every gain worked out.",
        "Press <i>Start</i>, split on <i>temperature</i> and press <i>Finish</i>. How many leaves?",
    ],
    nodes=[
        create_file_node("weather.arff", (80, 300)),
        WorkflowNode(widget_name="Data Table", position=(320, 210)),
        WorkflowNode(
            widget_name=TREE_WIDGET,
            position=(320, 390),
            settings={
                "builder_open": True,
                "quiz": True,
                "edits": [{"action": "steps", "target": "play", "count": 0}],
            },
        ),
    ],
    links=[
        WorkflowLink(source="File", sink="Data Table"),
        WorkflowLink(source="File", sink=TREE_WIDGET),
    ],
)

INCLUDE_IDENTIFIERS_SETTINGS = {"skip_identifiers": False, "more_options_open": True}
IDENTIFIERS_LESSON = build_lesson(
    title="3: the identifier trap",
    introduction=(
        "This is the weather table with one more column, day, which only numbers the rows. Both "
        "widgets usually set such a column aside. Here they have been told not to."
    ),
    question="Can the best-scoring column be useless?",
    steps=[
        f"Open <b>{RANKER_WIDGET}</b>. Which column wins, and why is its gain the whole entropy?",
        f"Open <b>{TREE_WIDGET}</b>. What would this tree say about day 15? Compare its accuracy "
        "with guessing.",
        "In the Ranker, set <i>Score</i> to <i>Gain ratio</i>. What is the gain divided by? Is "
        "that enough to put <i>day</i> in its place?",
        "In both widgets, tick <i>Set identifiers aside</i>. What changes?",
    ],
    nodes=[
        create_file_node("weather-days.arff", (80, 300)),
        WorkflowNode(
            widget_name=RANKER_WIDGET, position=(320, 210), settings=INCLUDE_IDENTIFIERS_SETTINGS
        ),
        WorkflowNode(
            widget_name=TREE_WIDGET, position=(320, 390), settings=INCLUDE_IDENTIFIERS_SETTINGS
        ),
    ],
    links=[
        WorkflowLink(source="File", sink=RANKER_WIDGET),
        WorkflowLink(source="File", sink=TREE_WIDGET),
    ],
)

TEST_ON_TRAINING_SETTINGS = {"resampling": 4}
OVERFITTING_LESSON = build_lesson(
    title="4: overfitting",
    introduction=(
        "Some of 300 seedlings thrive. A simple rule decides which, but 15% of the answers are "
        "wrong and five of the seven features are random."
    ),
    question="Is a bigger tree a better tree?",
    steps=[
        "Open <b>Test and Score</b>. It tests both trees on the rows that they were grown from. "
        "Which has the higher accuracy (CA)?",
        "Which will win on rows that it has not seen? Decide, then choose <i>Cross validation</i>.",
        "Open <b>Full tree</b> and its <i>Quality</i> tab. At what size is the accuracy on unseen "
        "rows highest? What do the two lines do after that?",
        "Open <b>Stopped early</b> and click a leaf. Why did growth stop there? Could any tree do "
        "much better on new seedlings?",
    ],
    nodes=[
        create_file_node("seedlings.arff", (60, 310)),
        WorkflowNode(widget_name=TREE_WIDGET, position=(240, 190), title="Full tree"),
        WorkflowNode(
            widget_name=TREE_WIDGET,
            position=(240, 420),
            settings={"prune": True},
            title="Stopped early",
        ),
        WorkflowNode(
            widget_name="Test and Score", position=(430, 310), settings=TEST_ON_TRAINING_SETTINGS
        ),
    ],
    links=[
        WorkflowLink(source="File", sink="Full tree"),
        WorkflowLink(source="File", sink="Stopped early"),
        WorkflowLink(source="File", sink="Test and Score"),
        WorkflowLink(
            source="Full tree",
            sink="Test and Score",
            source_channel="Learner",
            sink_channel="Learner",
        ),
        WorkflowLink(
            source="Stopped early",
            sink="Test and Score",
            source_channel="Learner",
            sink_channel="Learner",
        ),
    ],
)

SELECTION_BEFORE_CV_TITLE = "Chosen first"
SELECTION_WITHIN_CV_TITLE = "Chosen in each fold"
SELECTION_BIAS_LESSON = build_lesson(
    title="5: choosing features honestly",
    introduction=(
        "Each of 60 players tosses 500 coins and is put in team A or B at random. The Ranker "
        "keeps the 10 coins that tell the most about the team, and Naive Bayes predicts from "
        "them."
    ),
    question="Can coin tosses predict anything?",
    steps=[
        "What accuracy should any honest test find here?",
        f"Open <b>{SELECTION_BEFORE_CV_TITLE}</b>. It cross-validates on the 10 coins that were "
        "chosen with all 60 rows in view. What is the accuracy (CA)?",
        f"Open <b>{SELECTION_WITHIN_CV_TITLE}</b>. It gets all 500 coins, and the Ranker's "
        "<i>Preprocessor</i> chooses anew in each fold. What is the accuracy now?",
        f"Open <b>{TREE_WIDGET}</b>. It too gets only the 10 coins. Why is it not fooled?",
        f"Where did the first test cheat? Open <b>{RANKER_WIDGET}</b>: how many coins beat chance?",
    ],
    nodes=[
        create_file_node("coins.arff", (50, 375)),
        WorkflowNode(
            widget_name=RANKER_WIDGET, position=(190, 290), settings={"keep": "best", "n_best": 10}
        ),
        WorkflowNode(widget_name="Naive Bayes", position=(190, 160)),
        WorkflowNode(widget_name="Naive Bayes", position=(290, 450), title="Naive Bayes (1)"),
        WorkflowNode(
            widget_name="Test and Score", position=(430, 160), title=SELECTION_BEFORE_CV_TITLE
        ),
        WorkflowNode(widget_name=TREE_WIDGET, position=(430, 270)),
        WorkflowNode(
            widget_name="Test and Score", position=(430, 385), title=SELECTION_WITHIN_CV_TITLE
        ),
    ],
    links=[
        WorkflowLink(source="File", sink=RANKER_WIDGET),
        WorkflowLink(
            source=RANKER_WIDGET, sink=SELECTION_BEFORE_CV_TITLE, source_channel="Reduced Data"
        ),
        WorkflowLink(source=RANKER_WIDGET, sink=TREE_WIDGET, source_channel="Reduced Data"),
        WorkflowLink(
            source="Naive Bayes",
            sink=SELECTION_BEFORE_CV_TITLE,
            source_channel="Learner",
            sink_channel="Learner",
        ),
        WorkflowLink(
            source=RANKER_WIDGET,
            sink=SELECTION_WITHIN_CV_TITLE,
            source_channel="Preprocessor",
            sink_channel="Preprocessor",
        ),
        WorkflowLink(source="File", sink=SELECTION_WITHIN_CV_TITLE),
        WorkflowLink(
            source="Naive Bayes (1)",
            sink=SELECTION_WITHIN_CV_TITLE,
            source_channel="Learner",
            sink_channel="Learner",
        ),
    ],
)

REDUNDANCY_LESSON = build_lesson(
    title="6: redundancy and XOR",
    introduction=(
        "A stair lamp has two switches, and is on when exactly one of them is up. The table also "
        "notes the time of day, the curtains and where the cat is."
    ),
    question="Are the two best features the best two?",
    steps=[
        f"Open <b>{RANKER_WIDGET}</b>. Which two features win? What do the switches score?",
        f"Open <b>{MUTUAL_INFORMATION_WIDGET}</b>. Find the Ranker's gains in the map's "
        "<i>lamp</i> row. How much do the two winners share?",
        "Open its <i>With the target</i> tab. Which pair is stronger together, and which overlaps?",
        f"Open <b>{TREE_WIDGET}</b>. Does ID3 find the switches? Press <i>Start</i>, split on "
        "<i>switch_a</i> and press <i>Finish</i>. Then press <i>All</i> and try <i>Compact</i>.",
    ],
    nodes=[
        create_file_node("lamp.arff", (80, 310)),
        WorkflowNode(widget_name=RANKER_WIDGET, position=(320, 180)),
        WorkflowNode(widget_name=MUTUAL_INFORMATION_WIDGET, position=(320, 310)),
        WorkflowNode(
            widget_name=TREE_WIDGET,
            position=(320, 440),
            settings={"builder_open": True, "prune": True},
        ),
    ],
    links=[
        WorkflowLink(source="File", sink=RANKER_WIDGET),
        WorkflowLink(source="File", sink=MUTUAL_INFORMATION_WIDGET),
        WorkflowLink(source="File", sink=TREE_WIDGET),
    ],
)

PRUNING_LESSON = build_lesson(
    title="7: growing, then pruning",
    introduction=(
        "The seedlings of lesson 4 again. C4.5 grows a large tree and then cuts it back. Compact "
        "instead pays for each question in bits, and looks for the cheapest whole tree."
    ),
    question="When is a branch worth keeping?",
    steps=[
        "Open <b>Grown</b> and <b>Pruned</b>. How many leaves has each, and how often is it right "
        "on unseen rows?",
        "In <b>Pruned</b>, click the leaf for seedlings in the shade. What was cut away? Follow "
        "the estimate of its errors, as a leaf and as a branch.",
        "Click the root. Why does its branch stay?",
        "Open <b>Compact</b> and click the root. What does its question save, and what does it "
        "cost? And the best question at a leaf?",
        "Move <i>Leaves</i> to the right. Does the curve under it rise?",
    ],
    nodes=[
        create_file_node("seedlings.arff", (80, 310)),
        WorkflowNode(
            widget_name=TREE_WIDGET,
            position=(320, 180),
            settings={"method": "c45", "prune": False},
            title="Grown",
        ),
        WorkflowNode(
            widget_name=TREE_WIDGET, position=(320, 310), settings={"method": "c45"}, title="Pruned"
        ),
        WorkflowNode(
            widget_name=TREE_WIDGET,
            position=(320, 440),
            settings={"method": "compact"},
            title="Compact",
        ),
    ],
    links=[WorkflowLink(source="File", sink=title) for title in ("Grown", "Pruned", "Compact")],
)

THRESHOLDS_LESSON = build_lesson(
    title="8: thresholds and regression",
    introduction=(
        "Eight days reached 12, 16, 18, 22, 26, 28, 32 and 38 degrees. The beach was busy on the "
        "four from 22 to 32. A kiosk sold 10, 20, 20, 30, 70, 80, 80 and 90 cones."
    ),
    question="Where does a tree cut a number?",
    steps=[
        "A threshold lies midway between two neighbouring values. How many are there? At which "
        "does <i>busy</i> change?",
        "Open <b>Busy or not</b>. Which threshold gains most at the root? Why is "
        "<i>temperature</i> asked about again?",
        "A number has a variance instead of an entropy: the mean squared distance from the mean. "
        "Work it out for all 8 sales, the first 4 and the last 4.",
        "Open <b>How many cones</b>. How far does its split reduce the variance? What does it "
        "predict at 38 degrees, and at 50?",
    ],
    nodes=[
        create_file_node("beach.arff", (80, 220), "Beach"),
        create_file_node("kiosk.arff", (80, 390), "Kiosk"),
        WorkflowNode(
            widget_name=TREE_WIDGET,
            position=(320, 220),
            settings={"method": "cart"},
            title="Busy or not",
        ),
        WorkflowNode(
            widget_name=TREE_WIDGET,
            position=(320, 390),
            settings={"method": "cart", "max_depth": 1},
            title="How many cones",
        ),
    ],
    links=[
        WorkflowLink(source="Beach", sink="Busy or not"),
        WorkflowLink(source="Kiosk", sink="How many cones"),
    ],
)

COSTS_LESSON = build_lesson(
    title="9: cut-offs and costs",
    introduction=(
        "Of 500 pumps, 63 fail. Servicing a pump costs 10 and prevents its failure, which would "
        "cost 100. Every pump that the tree expects to fail is serviced."
    ),
    question="Is the most accurate tree the cheapest?",
    steps=[
        f"Open <b>{TREE_WIDGET}</b>. What share of the pumps fails in each leaf? Which leaves "
        "reach the usual cut-off of 50%?",
        "Open <i>Quality</i> and note the accuracy. From the table, add 10 for each pump called "
        "yes and 100 for each failure called no.",
        "A service costs 10 and saves 100 if the pump would fail. From what chance of failure "
        "does it pay?",
        "Type that cut-off at the top right. What happens to the accuracy, and to the cost?",
    ],
    nodes=[
        create_file_node("pumps.arff", (80, 300)),
        WorkflowNode(widget_name=TREE_WIDGET, position=(320, 300), settings={"look_for": "yes"}),
    ],
    links=[WorkflowLink(source="File", sink=TREE_WIDGET)],
)

CONFOUNDING_LESSON = build_lesson(
    title="10: confounding",
    introduction=(
        "For each of 400 walkers, the table has the weather, whether they had an ice cream, and "
        "whether they got sunburnt."
    ),
    question="Does ice cream cause sunburn?",
    steps=[
        f"Open <b>{RANKER_WIDGET}</b> and click <i>ice cream</i>. What is its gain alone? Does it "
        "beat chance?",
        f"Open <b>{DRIVERS_WIDGET}</b>. It scores a column by its conditional gain: what it tells "
        "once the others are known. Why is <i>ice cream</i> not a driver?",
        "Click <i>ice cream</i> and press <i>Force it in</i>. What is its gain now? Compare its "
        "rates alone and with the weather equal.",
        "If nobody had recorded the weather, could any score reveal the mistake? Click "
        "<i>weather</i> and press <i>Leave it out</i>.",
    ],
    nodes=[
        create_file_node("sunburn.arff", (80, 300)),
        WorkflowNode(widget_name=RANKER_WIDGET, position=(320, 210), settings={"look_for": "yes"}),
        WorkflowNode(widget_name=DRIVERS_WIDGET, position=(320, 390)),
    ],
    links=[
        WorkflowLink(source="File", sink=RANKER_WIDGET),
        WorkflowLink(source="File", sink=DRIVERS_WIDGET),
    ],
)

AUTOMATIC_SETTINGS = {"arithmetic_open": None, "look_for": None}
CONTACT_SETTINGS = {"contact_limit": 200, "contact_cost": 10.0, "contact_value": 50.0}
ANALYST_STEPS = [
    "<b>This year</b> opens the table. Choose your own CSV or Excel file there, or stay with the "
    "gym.",
    f"<b>{DRIVERS_WIDGET}</b> shows what goes with leaving, other things being equal.",
    "Its <i>Rows</i> tab says whom to contact, for what gain. <b>Members to contact</b> has the "
    "list.",
    f"<b>{TREE_WIDGET}</b> finds the segments. Its <i>Rules</i> put the most at risk first.",
    f"<b>{WHAT_CHANGED_WIDGET}</b> finds the segments behind the rise since <b>Last year</b>.",
    "In any of these three, <i>Export &gt; Report</i> makes the manager's workbook or deck.",
]
ANALYST_WORKFLOW = Workflow(
    title="Information Gain for analysts: who leaves?",
    description=(
        "Find what goes with leaving a gym, who is most at risk, whom to contact and what changed "
        "since last year, and make the report."
    ),
    nodes=[
        create_source_node("members-this-year.csv", "left", (70, 260), "This year"),
        create_source_node("members-last-year.csv", "left", (70, 430), "Last year"),
        WorkflowNode(
            widget_name=DRIVERS_WIDGET,
            position=(250, 170),
            settings={**AUTOMATIC_SETTINGS, **CONTACT_SETTINGS},
        ),
        WorkflowNode(widget_name="Data Table", position=(420, 170), title="Members to contact"),
        WorkflowNode(
            widget_name=TREE_WIDGET,
            position=(250, 300),
            settings={**AUTOMATIC_SETTINGS, **CONTACT_SETTINGS, "method": "auto"},
        ),
        WorkflowNode(
            widget_name=WHAT_CHANGED_WIDGET, position=(250, 430), settings=AUTOMATIC_SETTINGS
        ),
    ],
    links=[
        *(
            WorkflowLink(source=source, sink=sink, source_channel="Source", sink_channel="Source")
            for source, sink in (
                ("This year", DRIVERS_WIDGET),
                ("This year", TREE_WIDGET),
                ("Last year", WHAT_CHANGED_WIDGET),
            )
        ),
        WorkflowLink(source="This year", sink=WHAT_CHANGED_WIDGET, sink_channel="Later Data"),
        WorkflowLink(source=DRIVERS_WIDGET, sink="Members to contact", source_channel="Contacts"),
    ],
    annotations=[
        WorkflowAnnotation(
            rectangle=(20, 10, 860, 40),
            html="<b>Who leaves, and whom should we call?</b>",
            font_size=20,
        ),
        WorkflowAnnotation(
            rectangle=(20, 55, 860, 60),
            html=(
                "2,000 made-up members of a gym in each of two years, and whether each has left. "
                "Double-click a widget to open it."
            ),
        ),
        WorkflowAnnotation(rectangle=(520, 130, 360, 370), html=_format_steps(ANALYST_STEPS)),
    ],
)

WORKFLOWS = {
    "00-weather": WEATHER_WORKFLOW,
    "01-entropy-and-gain": ENTROPY_LESSON,
    "02-id3-step-by-step": ID3_STEPS_LESSON,
    "03-identifier-trap": IDENTIFIERS_LESSON,
    "04-overfitting": OVERFITTING_LESSON,
    "05-honest-selection": SELECTION_BIAS_LESSON,
    "06-redundancy-and-xor": REDUNDANCY_LESSON,
    "07-growing-then-pruning": PRUNING_LESSON,
    "08-thresholds-and-regression": THRESHOLDS_LESSON,
    "09-cut-offs-and-costs": COSTS_LESSON,
    "10-confounding": CONFOUNDING_LESSON,
    "10-who-leaves": ANALYST_WORKFLOW,
}

if __name__ == "__main__":
    for name, workflow in WORKFLOWS.items():
        write_workflow(workflow, EXAMPLES_DIRECTORY / f"{name}.ows")
