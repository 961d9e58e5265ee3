"""Explains one driver of an additive model, and the score of one row."""

import math

import numpy as np

from ..core.data.dataset import Features
from ..core.drivers.summary import MAX_GAIN_ROWS
from ..core.stats.confidence_intervals import GroupEstimates
from ..drivers.effects import DriverEffect, Level
from ..drivers.model import DriverModel
from ..drivers.outputs import list_reasons
from ..formatting.values import (
    format_amount,
    format_score,
    format_signed,
    format_weighted_count,
    quote_name,
    select_largest_indices,
)
from .document import (
    Block,
    CollapseMarker,
    ContributionChart,
    Equation,
    Explanation,
    Formula,
    GroupChart,
    GroupComparison,
    Heading,
    Paragraph,
    TableBlock,
)

_MAX_CHART_LEVELS = 24
_MAX_CHART_REASONS = 12


def _format_effect(model: DriverModel, effect: float) -> str:
    """Format a part of a score: log-odds, or the target's units."""
    if model.target_class is None:
        return model.format_amount(effect)
    return f"{effect:z.2f}".replace("-", "−")


def _get_field(levels: list[Level], name: str) -> np.ndarray:
    return np.array([getattr(level, name) for level in levels])


def select_chart_levels(effect: DriverEffect) -> list[Level]:
    """Return the levels of `effect` or, if they are many, the largest."""
    indices, _ = select_largest_indices(_get_field(effect.levels, "row_count"), _MAX_CHART_LEVELS)
    return [effect.levels[index] for index in indices]


def build_driver_chart(model: DriverModel, effect: DriverEffect) -> GroupChart:
    """Build the chart of each level's rate or mean, alone and with the others equal."""
    levels = select_chart_levels(effect)
    fields = ("row_count", "adjusted", "adjusted_low", "adjusted_high")
    return GroupChart(
        bar_labels=[level.label for level in levels],
        estimates=GroupEstimates(*(_get_field(levels, name) for name in fields)),
        value_labels=[model.format_value(level.adjusted) for level in levels],
        overall_value=model.summary.mean,
        caption=f"All rows: {model.format_value(model.summary.mean)}. Ring: alone.",
        is_rate=model.target_class is not None,
        comparison=GroupComparison(
            values=_get_field(levels, "observed"),
            value_labels=[model.format_value(level.observed) for level in levels],
            header=("alone", "equal"),
        ),
    )


def explain_driver(model: DriverModel, index: int, effect: DriverEffect) -> Explanation:
    """Explain `effect`, which is the model's driver at `index`."""
    noun = "mean" if model.target_class is None else "rate"
    levels = select_chart_levels(effect)
    blocks: list[Block] = [
        build_driver_chart(model, effect),
        Paragraph(
            f"Alone is the {noun} of those rows. Equal is the {noun} to expect of rows that are "
            "like the whole table in all the other drivers, with its 95% range. It shows what "
            "goes together, not what causes what.",
            is_note=True,
        ),
    ]
    if omitted_count := len(effect.levels) - len(levels):
        text = f"The {omitted_count:,} smallest levels are only in the Effects output."
        blocks.append(Paragraph(text, is_note=True))
    blocks += [CollapseMarker(), *_explain_gain(model, index), *_explain_levels(model, levels)]
    return Explanation(title=effect.feature, blocks=blocks)


def _explain_gain(model: DriverModel, index: int) -> list[Block]:
    summary = model.summary
    driver = summary.drivers[index]
    name = model.drivers[index].name
    rows_text = f" to {MAX_GAIN_ROWS:,} of the rows" if summary.row_count > MAX_GAIN_ROWS else ""
    if model.target_class is None:
        errors = [
            model.format_amount(summary.deviation * 2**entropy)
            for entropy in (driver.entropy_without, summary.entropy)
        ]
        method = (
            "Halving the error, as the root of its mean square, is worth one bit. It is "
            f"{errors[0]} without {quote_name(name)}, and {errors[1]} with it."
        )
        steps = [Formula(f"log₂({errors[0]}/{errors[1]})")]
    else:
        method = (
            "H is the doubt that is left: the average of −log₂ of the probability that the model "
            "gives to each row's true answer."
        )
        steps = [
            Formula("H(others) − H(others, {})", name),
            Formula(f"{driver.entropy_without:.4f} − {summary.entropy:.4f}"),
        ]
    return [
        Heading("Conditional information gain"),
        Paragraph(f"The model is fitted again{rows_text} without this driver. {method}"),
        Equation(Formula("Gain"), steps, f"{format_score(driver.gain)} bits", is_final_result=True),
    ]


def _explain_levels(model: DriverModel, levels: list[Level]) -> list[Block]:
    unit = "" if model.target_class is None else " in log-odds"
    effect_rows = [
        [
            level.label,
            format_signed(_format_effect(model, level.effect)),
            " to ".join(_format_effect(model, bound) for bound in (level.low, level.high)),
        ]
        for level in levels
    ]
    observed_rows = [
        [
            level.label,
            format_weighted_count(level.row_count),
            model.format_value(level.observed),
            ""
            if math.isnan(level.observed_low)
            else " to ".join(map(model.format_value, (level.observed_low, level.observed_high))),
        ]
        for level in levels
    ]
    return [
        Heading("What each level adds"),
        Paragraph(
            f"This is the effect{unit}, against the driver's average. Small and neighbouring "
            "levels are drawn together, so that chance moves them less."
        ),
        TableBlock(header=["", "adds", "95% range"], rows=effect_rows),
        Heading("Each level alone"),
        TableBlock(header=["", "rows", "alone", "95% range"], rows=observed_rows),
    ]


def explain_row(model: DriverModel, features: Features, row: int, title: str) -> Explanation:
    """Explain the score of `row` of `features` as the sum of its drivers."""
    reasons = list_reasons(model, features, row)
    effects = np.array([reason.effect for reason in reasons])
    score = model.intercept + effects.sum()
    prediction = model.format_value(float(model.additive_model.convert_scores(score)))
    average = model.format_value(model.summary.mean)
    subject = model.outcome_name
    subject = (
        f"The chance of {subject} is" if model.target_class is not None else f"{subject} is about"
    )
    blocks: list[Block] = [Paragraph(f"{subject} {prediction}; for all rows it is {average}.")]
    if reasons:
        shown, hidden = select_largest_indices(np.abs(effects) + 1e-300, _MAX_CHART_REASONS)
        labels = [reasons[index].text for index in shown]
        values = effects[shown]
        if len(hidden):
            labels.append(f"{len(hidden):,} other drivers")
            values = np.append(values, effects[hidden].sum())
        value_labels = [format_signed(_format_effect(model, value)) for value in values]
        caption = "What raises and lowers it."
        if model.target_class is not None:
            value_labels = [f"×{format_amount(factor)}" for factor in np.exp(values)]
            caption = "How each multiplies the odds."
        blocks.append(
            ContributionChart(
                bar_labels=labels,
                values=values,
                value_labels=value_labels,
                caption=caption,
            )
        )
    score_text = _format_effect(model, score)
    rows = [
        ["Baseline", _format_effect(model, model.intercept)],
        *([reason.text, format_signed(_format_effect(model, reason.effect))] for reason in reasons),
        ["Sum", score_text],
    ]
    table = TableBlock(["", "adds"], rows, highlighted_rows=[len(rows) - 1], word_wrap=True)
    blocks += [CollapseMarker(), table]
    if model.target_class is not None:
        step = Formula(f"1/(1 + exp({_format_effect(model, -score)}))")
        blocks.append(Equation(Formula("Chance"), [step], prediction, is_final_result=True))
    return Explanation(title=title, blocks=blocks)
