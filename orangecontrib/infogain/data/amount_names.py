"""Tells from the name of a numeric column whether its sum means anything."""

import re

from Orange.data import Variable

from .identifiers import split_name_into_words

#: It searches a name as lowercase words. The affixes are for names without separators.
_ADDITIVE_PATTERN = re.compile(
    r"\b(total|net|gross|order)?"
    r"(sales|revenues?|turnover|profits?|loss(es)?|amount|amt|quantity|qty|units|volume|costs?|"
    r"cogs|expenses?|expenditures?|spend(ing)?|spent|payments?|donations?|refunds?|freight|count|"
    r"commissions?|premiums?|charges|fees|billed|orders|visits|"
    r"clicks|impressions|umsatz|gewinn|menge|betrag|kosten|ventas|vendas?)"
    r"(ordered|sold|amount|value)?\b"
    r"|\b(net|gross|operating) income\b"
    r"|\b(total|order|invoice|transaction|deal) (price|value)\b"
    r"|^((line|order|invoice|grand|sub) ?)?total$|^sale$"
)
#: A ratio, an average, a level or a running total has no meaningful sum.
_NON_ADDITIVE_PATTERN = re.compile(
    r"\b(per|each|unit|avg|average|mean|median|min|max|rate|ratio|percent(age)?|pct|margin|share|"
    r"growth|change|score|rating|rank|index|age|days|time|years|log|cumulative|running|ytd|id|code|"
    r"level|tier|band|group|type|limit|living|latitude|longitude)\b"
    r"|(?<!total )\bprice\b"
)


def is_additive(variable: Variable) -> bool:
    """Return whether the name of the numeric `variable` is that of an amount that is summed."""
    return not is_non_additive(variable) and bool(_ADDITIVE_PATTERN.search(_get_phrase(variable)))


def is_non_additive(variable: Variable) -> bool:
    """Return whether the numeric `variable` is a time, or is named like a ratio or a level."""
    is_ratio = re.search("[%/]", variable.name)
    return bool(variable.is_time or is_ratio or _NON_ADDITIVE_PATTERN.search(_get_phrase(variable)))


def _get_phrase(variable: Variable) -> str:
    return " ".join(split_name_into_words(variable.name))
