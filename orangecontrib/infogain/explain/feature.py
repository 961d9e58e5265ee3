"""Explain the score of one feature in a ranking."""

from collections.abc import Sequence

import numpy as np

from ..core.binning.counts import ContingencyTables
from ..core.binning.discretization import trace_mdl_candidates
from ..core.data.units import weight_by_evidence
from ..core.ranking import knn_estimator
from ..core.ranking.scoring import score_missingness
from ..core.ranking.variance import VarianceShares
from ..core.stats.criteria import ENTROPY
from ..data.binned_variables import get_bin_labels
from ..data.import_checks import format_na_warning, may_have_lost_na
from ..formatting.thresholds import format_threshold
from ..formatting.values import (
    MISSING_LABEL,
    format_count,
    format_percent,
    format_score,
    format_weighted_count,
    quote_name,
)
from ..ranking.group_summary import GroupSummary
from ..ranking.scores import Ranking
from .document import (
    Block,
    CollapseMarker,
    Equation,
    Explanation,
    Formula,
    Heading,
    Paragraph,
    TableBlock,
)
from .group_chart import build_feature_chart
from .impurity_steps import ImpuritySteps, build_weight_notes, format_fraction
from .split_tables import build_threshold_blocks
from .variance_steps import build_share_steps

_MAX_MDL_CANDIDATES = 12
_DISCRETIZATION_NOTES = {
    "best_split": "The one cut with the greatest gain is taken.",
    "equal_frequency": "The cuts give each bin about equally many rows, whatever their classes.",
    "equal_width": "The cuts divide the range evenly, whatever the classes.",
}
_VARIANCE_DISCRETIZATION_NOTES = {
    "best_split": "It is cut once, where it best separates the target's low and high values.",
    "equal_frequency": "It is cut into ranges with about equally many rows, whatever the target.",
    "equal_width": "It is cut into ranges of equal width, whatever the target.",
    "binarize": "It is divided into 0 and everything else.",
}


def explain_feature(
    ranking: Ranking,
    column: int,
    group_summary: GroupSummary | None = None,
    notes: Sequence[str] = (),
) -> Explanation:
    """Build the step-by-step derivation of one feature's score.

    Parameters
    ----------
    ranking : Ranking
        The ranking that holds the score.
    column : int
        Index of the feature.
    group_summary : GroupSummary or None
        If it has `group_extremes`, the explanation starts with a chart of the class rate or
        target mean in each of the feature's groups.
    notes : sequence of str
        Notes on the feature, shown near the top.

    Returns
    -------
    Explanation
        Its last block is the equation of the score.
    """
    prepared = ranking.prepared
    feature_scores = ranking.feature_scores
    options = feature_scores.options
    variable = prepared.attributes[column]

    title = f"How {variable.name} gets {format_score(ranking.scores[column])}"
    note_blocks = [Paragraph(note, is_note=True) for note in notes]
    summary = Paragraph(_describe_gain(ranking, column))
    chart = build_feature_chart(group_summary, column) if group_summary else None
    if group_summary and chart:
        chart_title = Paragraph(format_chart_title(group_summary, column), is_note=True)
        explanation = Explanation(title=variable.name, blocks=[chart_title, chart, *note_blocks])
        explanation.add_blocks(CollapseMarker(), Heading(title), summary)
    else:
        explanation = Explanation(title=title, blocks=[summary, *note_blocks])
    pending_markers = [] if chart else [CollapseMarker()]
    if (shares := feature_scores.variance_shares) is not None:
        explanation.add_blocks(*pending_markers, *_build_variance_blocks(ranking, shares, column))
        return explanation
    if variable.is_continuous and options.numeric == "knn":
        explanation.add_blocks(*pending_markers, *_build_knn_blocks(ranking, column))
        return explanation

    raw_counts = feature_scores.tables.get_table(column)
    raw_tables = ContingencyTables(counts=raw_counts, offsets=np.array([0, len(raw_counts)]))
    scored_counts = options.handle_missing(raw_tables).counts
    group_names = [*get_bin_labels(variable, feature_scores.bins, column), MISSING_LABEL]
    class_names = prepared.class_var.values
    steps = ImpuritySteps(
        scored_counts, group_names, class_names, variable.name, options.impurity_type
    )
    if prepared.target_values is None:
        explanation.add_blocks(steps.build_chart(prepared.class_var), *pending_markers)
    else:
        target_name = quote_name(prepared.target.name)
        bin_count_text = format_count(len(class_names), "range")
        text = f"For the score, {target_name} is cut into {bin_count_text}, as classes."
        explanation.add_blocks(*pending_markers, Paragraph(text, is_note=True))
    if variable.is_continuous and options.numeric != "binarize":
        explanation.add_blocks(*_build_discretization_blocks(ranking, column))

    explanation.add_blocks(Heading("Counts"))
    if chart and ranking.merged_bins.bins.n_bins[column] < feature_scores.bins.n_bins[column]:
        text = "The chart joins neighbouring ranges; the score uses them all."
        explanation.add_blocks(Paragraph(text, is_note=True))
    if ranking.has_sampled_bins:
        text = "These are of all the rows. Any cuts above were found on the sample."
        explanation.add_blocks(Paragraph(text, is_note=True))
    else:
        explanation.add_blocks(*build_weight_notes(prepared.dataset))
    missing_weight = raw_counts[-1].sum()
    if missing_weight:
        if may_have_lost_na(prepared.data, variable):
            explanation.add_blocks(Paragraph(format_na_warning(variable.name), is_note=True))
        prefix = f"{quote_name(variable.name)} is blank in {format_count(missing_weight, 'row')}"
        if scored_counts[-1].any():
            text = f"{prefix}, which form a group of their own."
            explanation.add_blocks(Paragraph(text, is_note=True))
        else:
            raw_steps = ImpuritySteps(raw_counts, group_names, class_names, variable.name)
            explanation.add_blocks(
                Paragraph(f"{prefix}:", is_note=True),
                raw_steps.build_table_block(),
                Paragraph("They are shared among the groups in proportion to size:", is_note=True),
            )
    explanation.add_blocks(
        steps.build_table_block(), Heading("Sums"), *steps.build_measure_steps(options.measure)
    )
    return explanation


def format_chart_title(group_summary: GroupSummary, column: int) -> str:
    """Return the title of the chart that `build_feature_chart` builds for `column`."""
    statistic = "Mean" if group_summary.is_regression else "Rate of"
    feature_name = group_summary.ranking.names[column]
    return f"{statistic} {group_summary.target_description}, by {feature_name}"


def _describe_gain(ranking: Ranking, column: int) -> str:
    """Describe the gain of `column` as a fraction of the target's entropy or variance."""
    feature_name = quote_name(ranking.names[column])
    target_name = quote_name(ranking.prepared.target.name)
    if ranking.feature_scores.variance_shares is not None:
        share = ranking.scores[column]
        share_text = format_percent(share) if share else "none"
        return (
            f"The groups of {feature_name} explain {share_text} of the variance of {target_name}."
        )
    gain = ranking.feature_scores.gains[column]
    if gain == 0:
        return (
            f"As it is scored here, knowing {feature_name} removes none of the uncertainty "
            f"about {target_name}."
        )
    return (
        f"Knowing {feature_name} removes {format_score(gain)} of the "
        f"{format_score(ranking.target_entropy)} bits of uncertainty about {target_name}, "
        f"or {format_percent(ranking.entropy_fractions[column])}."
    )


def _build_variance_blocks(ranking: Ranking, shares: VarianceShares, column: int) -> list[Block]:
    """Build the derivation of a column's share of variance."""
    feature_scores = ranking.feature_scores
    options = feature_scores.options
    variable = ranking.prepared.attributes[column]
    notes = []
    if variable.is_continuous:
        discretization_note = _VARIANCE_DISCRETIZATION_NOTES[options.numeric]
        notes.append(f"{quote_name(variable.name)} is numeric. {discretization_note}")
    if outlier_count := shares.moments.outlier_count:
        notes.append(
            f"{quote_name(ranking.prepared.target.name)} is extreme in "
            f"{format_count(outlier_count, 'row')}. For the score, such a value is capped at "
            "the edge of the others."
        )
    if options.missing == "spread" and feature_scores.tables.get_table(column)[-1].any():
        notes.append(
            f"Rows where {quote_name(variable.name)} is blank are in no group, but count in Total."
        )
    group_names = [*get_bin_labels(variable, feature_scores.bins, column), MISSING_LABEL]
    return [
        *(Paragraph(note, is_note=True) for note in notes),
        *build_weight_notes(ranking.prepared.dataset),
        *build_share_steps(shares, column, group_names, variable.name),
    ]


def _build_discretization_blocks(ranking: Ranking, column: int) -> list[Block]:
    """Explain how the cut points of a numeric column were selected."""
    dataset = weight_by_evidence(ranking.prepared.dataset, ranking.groups)
    variable = ranking.prepared.attributes[column]
    options = ranking.feature_scores.options
    cut_points = ranking.feature_scores.bins.get_cut_points(column).tolist()
    criterion = options.impurity_type if options.numeric == "best_split" else ENTROPY
    threshold_blocks = build_threshold_blocks(dataset, variable, column, cut_points, criterion)
    if not threshold_blocks:
        return [Paragraph("There are no two different values to cut between.", is_note=True)]
    blocks: list[Block] = [Heading("Cuts"), *threshold_blocks]
    if ranking.groups is not None:
        text = "In finding the cuts, rows that belong together share the weight of one."
        if ranking.groups.correlation < 1:
            text = "In finding the cuts, rows that belong together weigh less than one each."
        blocks.insert(1, Paragraph(text, is_note=True))
    if options.numeric != "mdl":
        return [*blocks, Paragraph(_DISCRETIZATION_NOTES[options.numeric], is_note=True)]

    # One extra candidate shows whether the list is truncated.
    candidates = trace_mdl_candidates(dataset, column, _MAX_MDL_CANDIDATES + 1)
    visible_candidates = candidates[:_MAX_MDL_CANDIDATES]
    rows = [
        [
            format_threshold(variable, candidate.threshold, short_format=True),
            format_weighted_count(candidate.total_weight),
            format_score(candidate.gain),
            format_score(candidate.cost),
            "taken" if candidate.is_accepted else "refused",
        ]
        for candidate in visible_candidates
    ]
    accepted_indices = [
        index for index, candidate in enumerate(visible_candidates) if candidate.is_accepted
    ]
    mdl_note = (
        "MDL takes the best cut only if its gain is above the cost of describing it, per row. "
        "It then tries again on each side."
    )
    header = ["best cut", "rows", "gain", "cost", ""]
    blocks += [
        Paragraph(mdl_note, is_note=True),
        TableBlock(header=header, rows=rows, highlighted_rows=accepted_indices),
    ]
    if len(candidates) > _MAX_MDL_CANDIDATES:
        text = f"And so on, to {format_count(len(cut_points), 'cut')} in all."
        blocks.append(Paragraph(text, is_note=True))
    return blocks


def _build_knn_blocks(ranking: Ranking, column: int) -> list[Block]:
    """Build the derivation of the k-nearest-neighbor estimate of a column's gain."""
    feature_scores = ranking.feature_scores
    dataset = feature_scores.dataset
    estimate = knn_estimator.estimate_knn_gain(dataset, column)
    method_note = (
        f"No bins are made. Around each row, a window is widened until it holds k = "
        f"{knn_estimator.N_NEIGHBORS} others of the row's class (more, with ties); it then holds "
        "m others in all. The nearer m is to k, the more the classes keep apart. N counts all rows "
        "and n those of the row's class; ψ is the digamma function, averaged over the rows."
    )
    estimate_formulas = [
        Formula("(ψ(N) + ψ(k) − ψ(n) − ψ(m)) / ln 2"),
        Formula(
            f"({estimate.digamma_n_samples:.4f} + {estimate.digamma_class_neighbors:.4f} − "
            f"{estimate.digamma_class_size:.4f} − {estimate.digamma_all_neighbors:.4f}) / 0.6931"
        ),
    ]
    blocks: list[Block] = [
        Heading("Nearest neighbours"),
        Paragraph(method_note, is_note=True),
        *build_weight_notes(dataset),
        Equation(
            left_side=Formula("Estimate"),
            steps=estimate_formulas,
            result=format_score(estimate.raw_gain),
        ),
    ]
    if estimate.clipped_gain != estimate.raw_gain:
        clipped_gain = format_score(estimate.clipped_gain)
        text = f"A gain lies from 0 to the target's entropy, so it is {clipped_gain}."
        blocks.append(Paragraph(text, is_note=True))

    gain_formulas = []
    if estimate.non_missing_weight < dataset.total_weight * (1 - 1e-12):
        non_missing_fraction = format_fraction(estimate.non_missing_weight, dataset.total_weight)
        symbolic_formula = "share known × Estimate"
        numeric_formula = f"{non_missing_fraction} × {format_score(estimate.clipped_gain)}"
        if feature_scores.options.missing == "separate":
            missingness_gain = score_missingness(feature_scores.tables).info_gain[column]
            symbolic_formula += " + gain of being blank"
            numeric_formula += f" + {format_score(missingness_gain)}"
        gain_formulas = [Formula(symbolic_formula), Formula(numeric_formula)]
    gain_equation = Equation(
        left_side=Formula("Gain"),
        steps=gain_formulas,
        result=format_score(ranking.scores[column]),
        is_final_result=True,
    )
    return [*blocks, gain_equation]
