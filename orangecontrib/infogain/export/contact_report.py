"""The section of a report on a contact plan."""

import numpy as np

from ..contacts.messages import ContactTerms, describe_plan, describe_row_list
from ..contacts.row_list import RowList
from ..formatting.values import format_number
from .report import Column, LineChart, Section, ValueType

_N_CURVE_POINTS = 51


def build_contact_sections(rows: RowList, terms: ContactTerms) -> list[Section]:
    """Return the section on whom to contact, or none for a numeric target or no rows."""
    if not (rows.has_classes and len(rows)):
        return []
    plan = terms.build_plan(rows)
    counts = np.unique(np.linspace(0, len(rows), _N_CURVE_POINTS).round().astype(int))
    title = terms.curve_title
    terms_text = ""
    if terms.value:
        terms_text = (
            f"A contact costs {format_number(terms.cost)}, and a case reached is worth "
            f"{format_number(terms.value)}."
        )
    chart = LineChart(
        title=f"{title} by rows contacted",
        caption=describe_row_list(rows),
        x=Column("Rows contacted", counts, ValueType.COUNT),
        series=(Column(title, plan.profit_curve[counts], ValueType.NUMBER),),
        y_title=title,
    )
    paragraphs = tuple(filter(None, [describe_plan(plan, terms), terms_text]))
    return [Section(title="Contacts", paragraphs=paragraphs, charts=(chart,))]
