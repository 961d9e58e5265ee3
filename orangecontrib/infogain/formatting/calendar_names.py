"""The names of months and weekdays, in English and in other common languages."""

from functools import cache

ENGLISH_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August", "September"),
    *("October", "November", "December"),
)
ENGLISH_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_ENGLISH = ("en", "en_GB")  # The latter abbreviates September as "Sept".
_OTHER_LOCALES = ("de", "fr", "es", "it", "pt", "nl", "sv", "da", "nb", "pl", "cs", "tr", "ru")


def normalize_name(name: str) -> str:
    """Return `name` in lower case and without the period of an abbreviation."""
    return name.strip().lower().removesuffix(".")


@cache
def get_month_numbers(is_english: bool) -> dict[str, int]:
    """Return the month, from 1 to 12, of each normalized full or abbreviated name."""
    return _load_names("months", is_english)


@cache
def get_weekday_numbers(is_english: bool) -> dict[str, int]:
    """Return the weekday, with 0 for Monday, of each normalized full or abbreviated name."""
    return _load_names("days", is_english)


def _load_names(attribute: str, is_english: bool) -> dict[str, int]:
    from babel import Locale  # Orange imports this package at start-up.

    return {
        normalize_name(name): number
        for identifier in (_ENGLISH if is_english else _OTHER_LOCALES)
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in getattr(Locale.parse(identifier), attribute)[context][width].items()
    }
