"""Format numbers, names and lists for display."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
from Orange.data import Variable

MISSING_LABEL = "(blank)"
MEASURE_NAMES = {
    "info_gain": "Information gain",
    "gain_ratio": "Gain ratio",
    "symmetrical_uncertainty": "Symmetrical uncertainty",
    "chi_squared": "Chi-squared",
    "gini": "Gini gain",
    "error": "Error reduction",
    "variance": "Share of variance",
}
#: `format_number` treats a difference of this many units in the last place as rounding error.
LABEL_TOLERANCE_ULPS = 64
_MAX_PERCENT_DECIMALS = 5
_BOOLEAN_VALUE_PAIRS = (("0", "1"), ("0.0", "1.0"), ("false", "true"))
#: A fraction this close to 0 or 1 differs from it only by rounding error.
_FRACTION_TOLERANCE = 1e-12
SECONDS_PER_UNIT = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
_SEPARATOR_PATTERN = re.compile("([\t\n\v\f\r\x85\u2028\u2029])")
#: A leading quotation mark would be removed, and could merge the following cells. Some locales of
#: Excel accept the full-width operators. U+2060 is the word joiner.
_FORMULA_PATTERN = re.compile('[\\s\u2060]*["=+@\uff1d\uff0b\uff0d\uff20-]')
_NEGATIVE_NUMBER_PATTERN = re.compile(r" *[-−][0-9][0-9,]*(\.[0-9]+)?(e[-+]?[0-9]+)?%? *")
#: Weka's headings and rules are not valid formulas, since they end with an operator.
_WEKA_HEADING_PATTERN = re.compile(r"=== [\w ,:()-]* ===|-+")


def get_decimal_places(score: float) -> int:
    """Return the number of decimals that gives `score` two significant digits, at least 3."""
    if score == 0 or not math.isfinite(score):
        return 3
    return max(3, 1 - math.floor(math.log10(abs(score))))


def format_score(score: float) -> str:
    """Format `score` with 3 to 6 decimals, or as an integer if its magnitude is at least 1e6.

    NaN, an undefined score, gives a dash.
    """
    if math.isnan(score):
        return "–"
    if 0 < abs(score) < 0.000_001:
        return "<0.000001" if score > 0 else "0.000"
    if abs(score) >= 1e6:
        return f"{score:,.0f}"
    decimals = min(get_decimal_places(score), 6)
    # Adding 0.0 converts -0.0 to 0.0.
    return f"{score + 0.0:.{decimals}f}".replace("-", "−")


def round_count(count: float) -> float:
    """Round a weighted count to an integer if it is at least 100."""
    return round(count) if count >= 100 else count


def format_weighted_count(count: float) -> str:
    """Format a row count, which can be fractional because of weights or missing values."""
    if count >= 1e12:
        return f"{count:.3g}"
    if 0 < count < 0.005:
        return f"{count:.1g}"
    return f"{count:,.2f}".rstrip("0").rstrip(".")


def format_percent(fraction: float, decimals: int = 0) -> str:
    """Format `fraction` as a percentage with at least `decimals` decimals.

    A rate below 2% has two significant digits, as in "0.45%", and one above 99% has the first
    digit of its distance from 100%, as in "99.96%". Only 0 and 1 give "0%" and "100%".
    """
    resolution = 10 ** -(_MAX_PERCENT_DECIMALS + 2)
    required_decimals = 0
    if _FRACTION_TOLERANCE < abs(fraction) < 0.02:
        if 0 < fraction < resolution:
            return f"<{resolution:.{_MAX_PERCENT_DECIMALS}%}"
        required_decimals = -1 - math.floor(math.log10(abs(fraction)))
    elif _FRACTION_TOLERANCE < 1 - fraction < 0.01:
        if 1 - fraction < resolution:
            return f">{1 - resolution:.{_MAX_PERCENT_DECIMALS}%}"
        required_decimals = -2 - math.floor(math.log10(1 - fraction))
    text = f"{fraction:z.{max(decimals, min(required_decimals, _MAX_PERCENT_DECIMALS))}%}"
    integer_part, _, digits = text.removesuffix("%").partition(".")
    digits = digits.rstrip("0").ljust(decimals, "0")
    return f"{integer_part}.{digits}%" if digits else f"{integer_part}%"


def format_percent_pair(first: float, second: float, decimals: int = 0) -> tuple[str, str]:
    """Format two fractions with the fewest decimals, at least `decimals`, that tell them apart."""
    for count in range(decimals, _MAX_PERCENT_DECIMALS + 1):
        texts = format_percent(first, count), format_percent(second, count)
        if texts[0] != texts[1]:
            return texts
    return format_percent(first, decimals), format_percent(second, decimals)


def format_percent_range(low: float, high: float) -> str:
    """Format an interval of fractions with the fewest decimals that separate its ends."""
    return " to ".join(format_percent_pair(low, high))


def format_count(count: float, noun: str, plural: str = "") -> str:
    """Format `count` with a noun, such as "1 row" or "2 rows". `plural` defaults to noun + "s"."""
    count_text = format_weighted_count(count)
    if count_text == "1":
        return f"{count_text} {noun}"
    return f"{count_text} {plural or noun + 's'}"


def format_significant_count(n_significant: int, n_total: int, noun: str) -> str:
    """Return a sentence that states how many of `n_total` items are statistically significant."""
    total_text = format_count(n_total, noun)
    if n_significant == n_total > 2:
        return f"All {total_text} beat chance."
    significant_text = f"{n_significant:,}" if n_significant else "none"
    verb = "beat" if n_significant > 1 else "beats"
    return f"Of {total_text}, {significant_text} {verb} chance."


def quote_name(name: str) -> str:
    """Enclose `name` in typographic quotation marks."""
    return f"“{name}”"


def is_boolean(target: Variable) -> bool:
    """Return whether the classes of `target` are 0 and 1, or False and True."""
    values = target.values
    return len(values) == 2 and tuple(sorted(map(str.lower, values))) in _BOOLEAN_VALUE_PAIRS


def format_class_label(target: Variable, class_index: int) -> str:
    """Return the word that follows a rate: "Yes" or, for a Boolean target, "is_canceled"."""
    value = str(target.values[class_index])
    if not is_boolean(target):
        return value
    is_true = value.lower() == max(map(str.lower, target.values))
    return str(target.name) if is_true else f"not {target.name}"


def format_class(target: Variable, class_index: int) -> str:
    """Return a class of `target` as a predicate or a noun: "Churn = Yes", or "is_canceled"."""
    if is_boolean(target):
        return format_class_label(target, class_index)
    return f"{target.name} = {target.values[class_index]}"


def truncate_middle(text: str, max_length: int) -> str:
    """Shorten `text` to at most `max_length` characters by replacing its middle with "…".

    The end is preserved because similar names usually differ there.
    """
    if len(text) <= max_length:
        return text
    half_length = max_length // 2
    return f"{text[:half_length]}…{text[1 - half_length :]}"


def escape_formula(text: str, prefix: str = "'") -> str:
    """Return `text` as one cell: a negative number with an ASCII minus, a formula with `prefix`."""
    text = _SEPARATOR_PATTERN.sub(" ", text)
    if _NEGATIVE_NUMBER_PATTERN.fullmatch(text):
        return text.replace("−", "-")
    if _FORMULA_PATTERN.match(text) and not _WEKA_HEADING_PATTERN.fullmatch(text):
        return prefix + text
    return text


def escape_formulas(text: str, prefix: str = "'") -> str:
    """Apply `escape_formula` to each part of `text` between tabs and line breaks."""
    parts = _SEPARATOR_PATTERN.split(text)
    parts[::2] = [escape_formula(cell, prefix) for cell in parts[::2]]
    return "".join(parts)


def format_list(items: Sequence[str], max_items: int = 4, conjunction: str = "and") -> str:
    """Join `items` as "a, b and c" or, if they exceed `max_items`, as "a, b, c and 7 more"."""
    if len(items) > max_items:
        items = [*items[: max_items - 1], f"{len(items) - max_items + 1:,} more"]
    if len(items) <= 1:
        return "".join(items)
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def select_largest_indices(sizes: np.ndarray, max_items: int) -> tuple[np.ndarray, np.ndarray]:
    """Select the largest non-empty items for display.

    Parameters
    ----------
    sizes : ndarray of shape (n_items,)
        Size of each item. Items of size 0 are in neither result.
    max_items : int
        Maximum number of entries to display. If more items are non-empty, `max_items - 1` are
        selected, which leaves one entry to summarize the others. Ties go to the lower index.

    Returns
    -------
    visible_indices : ndarray of int
        Indices of the selected items, in ascending order.
    hidden_indices : ndarray of int
        Indices of the other non-empty items, by descending size.
    """
    non_empty = np.flatnonzero(sizes > 0)
    if len(non_empty) <= max_items:
        return non_empty, non_empty[:0]
    by_size = non_empty[np.argsort(-sizes[non_empty], kind="stable")]
    return np.sort(by_size[: max_items - 1]), by_size[max_items - 1 :]


def format_number(value: float, short_format: bool = False) -> str:
    """Format `value` in full, without rounding error; if `short_format`, with about six digits."""
    if short_format:
        if 1e5 <= abs(value) < 1e15:  # Keep all integer digits instead of using an exponent.
            return f"{value:.1f}".removesuffix(".0")
        return f"{value + 0.0:.6g}"
    rounded_text = f"{value + 0.0:.14g}"
    tolerance = LABEL_TOLERANCE_ULPS * math.ulp(value)
    if not math.isfinite(value) or abs(float(rounded_text) - value) <= tolerance:
        return rounded_text
    return repr(float(value))


def is_date(variable: Variable) -> bool:
    """Return whether `variable` is a time variable that displays a date or a time of day."""
    return bool(variable.is_time and (variable.have_date or variable.have_time))


def is_in_datetime_range(seconds: float) -> bool:
    """Return whether the Unix timestamp `seconds` is safely within the range of `datetime`."""
    return -6e10 < seconds < 2e11


def to_datetime(variable: Variable, seconds: float) -> datetime:
    """Convert the Unix timestamp `seconds` to a `datetime` in the time zone of `variable`."""
    utc_datetime = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    return utc_datetime.astimezone(variable.timezone)


def format_estimate(value: float, scale: float) -> str:
    """Format `value` to a resolution of about `scale / 100`, with at least three digits.

    `scale` is the typical variation of such values, for example their standard deviation.
    """
    if abs(value) < 1e-12 * scale:  # Rounding error of a sum that cancels to 0.
        value = 0.0
    resolution = min(scale / 100 or abs(value) / 1e5, abs(value) / 100)
    if not 1e-9 < resolution < 1e13 or abs(value) >= 1e15:
        return f"{value + 0.0:.4g}"
    decimals = -math.floor(math.log10(max(resolution, abs(value) / 1e12)))
    text = f"{round(value, decimals):,.{max(decimals, 0)}f}"
    return text.rstrip("0").rstrip(".") if decimals > 0 else text


def format_variable_estimate(variable: Variable, value: float, scale: float) -> str:
    """Format an estimate of `variable`, such as a mean, as a date or with `format_estimate`."""
    if is_date(variable) and is_in_datetime_range(value):
        return str(variable.str_val(round(value)))
    return format_estimate(value, scale).replace("-", "−")


def format_amount(value: float) -> str:
    """Format a total, such as a gain or a number of cases, as a whole number from 10 up."""
    text = f"{value:z,.0f}" if abs(value) >= 10 else f"{value:z.2g}"
    return text.replace("-", "−")


def format_signed(text: str) -> str:
    """Return the formatted number `text` with a plus sign, unless it is negative or 0."""
    return text if text.startswith(("-", "−")) or not text.strip("0.") else f"+{text}"


def format_points(difference: float) -> str:
    """Format a difference of two rates, such as "18 points" or "0.4 points"."""
    number = format_percent(abs(difference)).removesuffix("%")
    return f"{'−' if difference < 0 else ''}{number} point{'' if number == '1' else 's'}"


def select_time_unit(duration: float) -> str:
    """Return the largest unit of which `duration` seconds are at least 2, or else "seconds"."""
    units = (unit for unit, seconds in SECONDS_PER_UNIT.items() if duration >= 2 * seconds)
    return next(units, "seconds")


def format_difference(variable: Variable, difference: float) -> str:
    """Format a distance between two values of `variable`, such as an error."""
    if not is_date(variable):
        return format_estimate(difference, difference)
    unit = select_time_unit(difference)
    duration = difference / SECONDS_PER_UNIT[unit]
    return f"{format_estimate(duration, duration)} {unit}"


def format_lift(lift: float) -> str:
    """Format `lift` with one decimal, or two if it is below 0.95. NaN gives an empty string."""
    if math.isnan(lift):
        return ""
    if 0 < lift < 0.005:
        return "<0.01"
    decimals = 1 if lift >= 0.95 else 2
    return f"{lift:.{decimals}f}"


def format_p_value(p_value: float) -> str:
    """Format `p_value` with at least two significant digits, or as "<0.0001"."""
    return f"{p_value:.{get_decimal_places(p_value)}f}" if p_value >= 0.0001 else "<0.0001"


def format_rate_or_mean(target: Variable, value: float, scale: float) -> str:
    """Format `value` as a class rate if `target` is categorical, or else as a mean."""
    if target.is_discrete:
        return format_percent(value)
    return format_variable_estimate(target, value, scale)
