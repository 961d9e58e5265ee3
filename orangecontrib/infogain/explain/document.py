"""The blocks of an explanation, independent of the renderer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from Orange.data import Variable

from ..core.evaluation.segments import NodeEstimates
from ..core.stats.confidence_intervals import GroupEstimates
from ..formatting.values import format_weighted_count


class Formula:
    """A formula whose `template` has a `{}` placeholder for each of `names`.

    Names come from user data. They are stored separately so that they are never parsed as markup.
    """

    def __init__(self, template: str, *names: str) -> None:
        self.template = template
        self.names = names

    def render_template(
        self, render_symbols: Callable[[str], str], render_name: Callable[[str], str]
    ) -> str:
        """Render the template text with `render_symbols` and each name with `render_name`."""
        parts = [render_symbols(part) for part in self.template.split("{}")]
        return parts[0] + "".join(
            render_name(name) + part for name, part in zip(self.names, parts[1:], strict=True)
        )


class Heading(NamedTuple):
    """A section heading."""

    text: str


class CollapseMarker(NamedTuple):
    """Marks the start of the blocks that can be collapsed on screen."""


class Paragraph(NamedTuple):
    """A paragraph of text, rendered with less emphasis if `is_note`."""

    text: str
    is_note: bool = False
    #: Shown after the text on screen, and omitted from reports.
    hint: str = ""


class Equation(NamedTuple):
    """A chain of equalities: `left_side = steps[0] = steps[1] = ... = result`."""

    left_side: Formula
    steps: Sequence[Formula]
    result: str
    is_final_result: bool = False


class TableBlock(NamedTuple):
    """A table of text whose first column holds the row labels.

    Attributes
    ----------
    header : sequence of str
        Column titles.
    rows : sequence of sequences of str
        Cell text, by row.
    highlighted_rows : sequence of int
        Indices of the rows to emphasize.
    links : sequence of str
        Link target of each row label; empty if the labels are not links.
    collapsed_caption : str
        If not empty, the table is collapsed on screen behind a link with this caption.
    word_wrap : bool
        Whether the row labels are long enough to need wrapping.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    highlighted_rows: Sequence[int] = ()
    links: Sequence[str] = ()
    collapsed_caption: str = ""
    word_wrap: bool = False


class TableGroupBlock(NamedTuple):
    """Related tables, each with a title."""

    titles: Sequence[str]
    tables: Sequence[TableBlock]


class ClassDistributionChart(NamedTuple):
    """Stacked bars of class counts. The first bar is the parent, and the others are its groups."""

    bar_labels: Sequence[str]
    #: Shape (n_bars, len(class_names)).
    counts: np.ndarray
    captions: Sequence[str]
    class_names: Sequence[str]
    class_var: Variable
    #: Indices into `class_var.values`, for the colors. A last column of merged classes has none.
    class_indices: np.ndarray


class GroupComparison(NamedTuple):
    """A second figure of each group of a `GroupChart`."""

    values: np.ndarray
    value_labels: Sequence[str]
    #: The titles of these figures and of the chart's own.
    header: tuple[str, str]


class GroupChart(NamedTuple):
    """The class rate or target mean of each group with an interval, and the overall value."""

    bar_labels: Sequence[str]
    estimates: GroupEstimates | NodeEstimates
    value_labels: Sequence[str]
    overall_value: float
    #: Describes the reference line and the intervals.
    caption: str
    is_rate: bool
    #: A second figure of each group, drawn as a ring, with its texts. None if there is none.
    comparison: "GroupComparison | None" = None

    @property
    def row_counts(self) -> np.ndarray:
        """The number of rows in each group."""
        if isinstance(self.estimates, NodeEstimates):
            return self.estimates.row_count
        return self.estimates.weight

    def to_table_block(self) -> TableBlock:
        """Convert the chart to a table, for renderers that cannot draw."""
        count_labels = map(format_weighted_count, self.row_counts)
        titles = ["rate" if self.is_rate else "mean"]
        columns = [self.value_labels]
        if self.comparison is not None:
            titles = list(self.comparison.header)
            columns.insert(0, self.comparison.value_labels)
        rows = list(zip(self.bar_labels, *columns, count_labels, strict=True))
        return TableBlock(header=["", *titles, "rows"], rows=rows)


class ContributionChart(NamedTuple):
    """Signed bars of what each driver adds to one row's score."""

    bar_labels: Sequence[str]
    values: np.ndarray
    value_labels: Sequence[str]
    caption: str

    def to_table_block(self) -> TableBlock:
        """Convert the chart to a table, for renderers that cannot draw."""
        rows = list(zip(self.bar_labels, self.value_labels, strict=True))
        return TableBlock(header=["", "adds"], rows=rows, word_wrap=True)


class RankingChart(NamedTuple):
    """A bar chart of feature scores, with an annotation beside each bar."""

    bar_labels: Sequence[str]
    scores: np.ndarray
    score_labels: Sequence[str]
    annotations: Sequence[str]
    #: Titles of the bar column and of the annotation column.
    header: tuple[str, str]


class GainCurve(NamedTuple):
    """The gain of a binary split as a function of its threshold, with `cut_points` marked."""

    variable: Variable
    thresholds: np.ndarray
    gains: np.ndarray
    cut_points: Sequence[float]


class EntropyOverlapChart(NamedTuple):
    """The entropies of two columns, drawn to overlap by their mutual information."""

    names: tuple[str, str]
    entropies: tuple[float, float]
    mutual_information: float


class JointCountsChart(NamedTuple):
    """Heat maps of two contingency tables that are too large to read as numbers."""

    titles: Sequence[str]
    tables: Sequence[np.ndarray]


class WaterfallBlock(NamedTuple):
    """A starting level, signed steps, and the level that they lead to."""

    #: One for the start, one for each step and one for the end, as are `value_labels`.
    bar_labels: Sequence[str]
    value_labels: Sequence[str]
    #: The start, and the level after each step; shape (n_steps + 1,).
    levels: np.ndarray


type ChartBlock = (
    ClassDistributionChart
    | GroupChart
    | ContributionChart
    | RankingChart
    | GainCurve
    | EntropyOverlapChart
    | JointCountsChart
    | WaterfallBlock
)
type Block = (
    Heading | CollapseMarker | Paragraph | Equation | TableBlock | TableGroupBlock | ChartBlock
)


@dataclass
class Explanation:
    """A title and a sequence of blocks."""

    title: str
    blocks: list[Block] = field(default_factory=list)

    def add_blocks(self, *blocks: Block) -> None:
        """Append `blocks` to the explanation."""
        self.blocks += blocks

    @property
    def chart(self) -> GroupChart | None:
        """The first `GroupChart` block, or None."""
        return next((block for block in self.blocks if isinstance(block, GroupChart)), None)
