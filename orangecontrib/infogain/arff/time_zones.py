"""Parsing of time zones: numeric UTC offsets and the abbreviations that Java accepts."""

import re

import numpy as np

#: Offsets from UTC. IST is omitted because it is ambiguous: India, Ireland or Israel.
_NAMES_BY_OFFSET_HOURS = {
    -10: "hst",
    -9: "akst",
    -8: "pst akdt",
    -7: "mst pdt",
    -6: "cst mdt",
    -5: "est cdt",
    -4: "edt ast",
    -3.5: "nst",
    -3: "adt art brt",
    -2.5: "ndt",
    0: "utc gmt z wet",
    1: "cet met bst west wat",
    2: "cest mest eet sast cat",
    3: "eest msk eat idt",
    5: "pkt",
    7: "ict wib",
    8: "hkt sgt awst",
    9: "jst kst wit",
    9.5: "acst",
    10: "aest",
    10.5: "acdt",
    11: "aedt",
    12: "nzst",
    13: "nzdt",
}
ZONE_OFFSET_HOURS = {
    name: hours for hours, names in _NAMES_BY_OFFSET_HOURS.items() for name in names.split()
}
_OFFSET_REGEX = "[+-][0-9]{1,2}(?::?[0-9]{1,2})?"
ZONE_REGEX = f"(?i:{'|'.join(ZONE_OFFSET_HOURS)})(?:{_OFFSET_REGEX})?|{_OFFSET_REGEX}"


def parse_zone_offset_minutes(text: str) -> float:
    """Return the UTC offset in minutes of a zone such as CET, GMT+01:00, +0100 or -05.

    `text` must match `ZONE_REGEX`. The result is NaN if its hours or minutes are out of range.
    """
    name = re.split("[+-]", text)[0].lower()
    numbers = [int(digits) for digits in re.findall("[0-9]{1,2}", text)]
    hours = numbers[0] if numbers else 0
    minutes = numbers[1] if len(numbers) > 1 else 0
    offset = 60 * hours + minutes if hours < 24 and minutes < 60 else np.nan
    return 60 * ZONE_OFFSET_HOURS.get(name, 0) + (-offset if "-" in text else offset)
