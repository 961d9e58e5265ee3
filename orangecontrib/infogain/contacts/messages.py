"""The sentences that describe a list of rows and its contact plan."""

import math
from typing import NamedTuple

from ..formatting.values import format_amount, format_count
from .plan import ContactPlan
from .row_list import RowList


class ContactTerms(NamedTuple):
    """What the user has typed. A `value` of 0 means that no money is counted."""

    max_rows: int
    cost: float
    value: float

    @property
    def curve_title(self) -> str:
        """The name of the figure in the plan's `profit_curve`."""
        return "Expected gain" if self.value else "Expected cases"

    def build_plan(self, rows: RowList) -> ContactPlan:
        """Return the plan for `rows`. Without money, its profit is the number of cases."""
        cost, value = (self.cost, self.value) if self.value else (0.0, 1.0)
        return ContactPlan.from_ranking(rows.ranking, self.max_rows, cost, value)

    def count_contacts(self, rows: RowList) -> int:
        """Return the number of rows to contact or, for a numeric target, that of all `rows`."""
        return len(self.build_plan(rows).row_indices) if rows.has_classes else len(rows)


def describe_plan(plan: ContactPlan, terms: ContactTerms) -> str:
    """Return the cases and the gain to expect, and why they differ from the probabilities."""
    text = _describe_outcome(plan, terms)
    predicted_cases = float(plan.probabilities.sum())
    if math.isclose(predicted_cases, plan.expected_cases, rel_tol=0.02, abs_tol=0.5):
        return text
    comparison = "less" if plan.expected_cases < predicted_cases else "more"
    return (
        f"{text} Their probabilities add up to {format_amount(predicted_cases)}, but unseen rows "
        f"that scored alike were cases {comparison} often."
    )


def _describe_outcome(plan: ContactPlan, terms: ContactTerms) -> str:
    """Return the cases and the gain to expect, and the best number of rows to contact."""
    row_count = len(plan.row_indices)
    if terms.value and not plan.best_row_count:
        return "No row is likely enough to be worth its cost."
    if not plan.best_row_count:
        return "No case is expected among these rows."
    text = (
        f"Among the best {format_count(row_count, 'row')}, expect about "
        f"{format_amount(plan.expected_cases)} cases"
    )
    if not terms.value:
        return f"{text}."
    text += f", a gain of {format_amount(plan.expected_profit)}."
    if plan.best_row_count == row_count:
        return (
            f"{text} Contacting more would not pay."
            if row_count < len(plan.profit_curve) - 1
            else text
        )
    best_profit = format_amount(plan.profit_curve[plan.best_row_count])
    return f"{text} The best number is {plan.best_row_count:,}, for a gain of {best_profit}."


def describe_row_list(rows: RowList) -> str:
    """Return which rows are listed, and where their figures come from."""
    count_text = format_count(len(rows), "row")
    if not rows.is_training_data:
        text = f"The {count_text} of Test Data"
    elif rows.has_classes:
        text = f"The {count_text} that are not yet cases"
    else:
        text = f"All {count_text}"
    if rows.is_sample:
        text += " in a sample of the source"
    order = "lowest" if rows.is_ascending else "likeliest" if rows.has_classes else "highest"
    text += f", {order} first. Equal rows keep the table's order."
    if rows.is_training_data and rows.has_classes:
        text += " The figures assume that the next period is like the last."
    return text


def describe_no_match(rows: RowList) -> str:
    """Return that a search found nothing, and which rows it could not have found."""
    sentences = ["No listed row matches."]
    if rows.is_training_data and rows.has_classes:
        sentences.append("Rows that are already cases are not listed.")
    if rows.is_sample:
        sentences.append("Only a sample of the source is listed.")
    return " ".join(sentences)
