"""Rates how much the name of a column suggests that it is the outcome to explain."""

import re

from Orange.data import Variable

from .identifiers import split_name_into_words

#: The lowest score of an event, such as a customer's leaving. Amounts score less.
EVENT_SCORE = 10

_EVENTS = (
    r"churn(ed)?|attrition|attrited|exited|left|cancell?(ed|ation)?|default(ed)?|fraud(ulent)?|"
    r"surviv(ed|al)|died|death|converted|conversion|purchased|subscribed|responded|response|"
    r"renew(ed|al)?|retained|approved|admitted|readmitted|hired|promoted|returned|won|clicked|"
    r"late|delayed|failed|failure|no show|success|outcome|diagnosis"
)
#: Each pattern matches a whole name, as lower-case words. The first match gives the score.
_CLASS_PATTERNS = (
    (re.compile(r"(target|label|class|outcome|y)( variable| label)?"), EVENT_SCORE + 2),
    (re.compile(rf"((is|has|was|did|will|would) )?({_EVENTS})"), EVENT_SCORE + 2),
    (
        re.compile(
            rf"((customer|employee) )?({_EVENTS})"
            r"( (flag|label|status|yn|value|payment.*|(found|reported|detected)( \w)?))?"
        ),
        EVENT_SCORE + 1,
    ),
)
#: The name of a binary column such as "ProdTaken". Words such as "left" are too vague after a noun.
_BINARY_PATTERN = re.compile(
    r"(?!.*\b(prev|previous|previously|prior|past|last|ever|already)\b)(\w+ ){0,3}"
    r"(taken|bought|purchased|converted|responded|accepted|subscribed|enrolled|signed up|renewed|"
    r"churn(ed)?|cancell?ed|defaulted|approved|clicked|redeemed|won|resigned|terminated|termd|"
    r"fraud|failure|readmitted|on time)( (flag|yn))?"
)
_QUALIFIER = r"((total|net|gross|monthly|weekly|annual|sale|selling|sales) )?"
_AMOUNT_PATTERNS = (
    (re.compile(r"target|outcome"), EVENT_SCORE + 2),
    (re.compile(r"(net |total |operating )?(profit|gewinn)"), 5),
    (re.compile(r"(net |total |weekly |monthly )?(sales|revenue|umsatz|ventas|vendas)"), 4),
    (re.compile(rf"{_QUALIFIER}(profit|margin|sales|revenue)( amount)?"), 3),
    (re.compile(rf"{_QUALIFIER}(price|charges|loss|salary|wage|satisfaction)"), 2),
    (re.compile(r"(customer )?satisfaction (score|rating|level)|csat( score)?|nps"), 2),
)
_EVENT_LABEL_PATTERN = re.compile(rf"{_EVENTS}|charged off|terminated", re.IGNORECASE)
#: A column with such a last word is an outcome if one of its classes is a result.
_STATUS_WORDS = ("status", "stage", "result", "state")
_RESULT_LABEL_PATTERN = re.compile(
    rf"(closed )?({_EVENTS}|lost|successful|rejected|declined|denied|terminated|charged ?off|"
    r"paid ?off|fully paid)"
)
_STATUS_SCORE = 6
#: These words of a name such as "Sales in USD" give only the unit.
_UNIT_PATTERN = re.compile(
    "in|usd|eur|gbp|inr|cad|aud|chf|jpy|cny|brl|pln|egp|ngn|mxn|rs|dollars|euros"
)
#: An event has at most this many classes.
_MAX_EVENT_CLASSES = 30


def score_outcome_name(variable: Variable) -> int:
    """Return a positive score, higher for a likelier outcome, or 0 for any other column."""
    if variable.is_discrete and len(variable.values) > _MAX_EVENT_CLASSES:
        return 0
    words = split_name_into_words(variable.name)
    phrase = " ".join(word for word in words if not _UNIT_PATTERN.fullmatch(word))
    if phrase == "y" and not variable.name.isalpha():  # "y1" is one of several columns.
        return 0
    patterns = _CLASS_PATTERNS if variable.is_discrete else _AMOUNT_PATTERNS
    default_score = _STATUS_SCORE if _is_outcome_status(variable, phrase) else 0
    if len(getattr(variable, "values", ())) == 2 and _BINARY_PATTERN.fullmatch(phrase):
        default_score = EVENT_SCORE
    return next((score for pattern, score in patterns if pattern.fullmatch(phrase)), default_score)


def _is_outcome_status(variable: Variable, phrase: str) -> bool:
    """Return whether `variable`, named `phrase`, is like "Order Status" with the class "Lost"."""
    if not (variable.is_discrete and phrase.endswith(_STATUS_WORDS)):
        return False
    labels = (" ".join(split_name_into_words(label)) for label in variable.values)
    return any(map(_RESULT_LABEL_PATTERN.fullmatch, labels))


def find_event_class(variable: Variable) -> int | None:
    """Return the index of the only class that is named like an event, such as "Churned"."""
    labels = variable.values if variable.is_discrete else ()
    indices = [
        index for index, label in enumerate(labels) if _EVENT_LABEL_PATTERN.fullmatch(label.strip())
    ]
    return indices[0] if len(indices) == 1 else None


def find_event_words(target: Variable) -> list[str]:
    """Return the lower-case events that the classes, or the name of a binary `target`, mention."""
    words = split_name_into_words(target.name) if len(target.values) == 2 else []
    if (event_class := find_event_class(target)) is not None:
        words += split_name_into_words(target.values[event_class])
    return [word for word in words if _EVENT_LABEL_PATTERN.fullmatch(word)]
