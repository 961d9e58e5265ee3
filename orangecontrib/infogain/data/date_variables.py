"""Variables that are derived from dates and can transform new data."""

from typing import Any

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table, Variable
from Orange.preprocess.transformation import Transformation

from ..formatting.calendar_names import ENGLISH_MONTHS, ENGLISH_WEEKDAYS
from ..formatting.values import SECONDS_PER_UNIT

# These strings are stored in models.
WEEKDAY = "weekday"
MONTH = "month"
HOUR = "hour"

SECONDS_PER_DAY = SECONDS_PER_UNIT["days"]
#: The number of periods in the cycle of each part, and the position of the epoch in that cycle.
CYCLES = {WEEKDAY: (7, 3), MONTH: (12, 0), HOUR: (24, 0)}
#: Later and earlier timestamps are not dates of any calendar in use.
MAX_SECONDS = 1e12


def has_calendar_date(variable: Variable) -> bool:
    """Return whether `variable` holds dates, and not only times of day or seconds."""
    return bool(variable.is_time and variable.have_date)


def get_utc_offset(variable: Variable) -> float:
    """Return the seconds by which the time zone of the time variable is ahead of UTC."""
    offset = variable.timezone.utcoffset(None)
    return offset.total_seconds() if offset else 0.0


class DatePart(Transformation):
    """Transformation that maps a date to its weekday, month or hour, each counted from 0.

    The class is public only because saved models refer to it.

    Parameters
    ----------
    variable : TimeVariable
    part : {"weekday", "month", "hour"}
    """

    __module__ = "orangecontrib.infogain"  # The import path that is stored in pickles.

    def __init__(self, variable: Variable, part: str) -> None:
        super().__init__(variable)
        self.part = part

    def count_periods(self, seconds: np.ndarray) -> np.ndarray:
        """Return the number of whole days, months or hours since the epoch; NaN if missing."""
        seconds = np.asarray(seconds, float) + get_utc_offset(self.variable)
        seconds = np.where(np.abs(seconds) < MAX_SECONDS, seconds, np.nan)
        if self.part != MONTH:
            return np.floor(seconds / (3_600 if self.part == HOUR else SECONDS_PER_DAY))
        dates = np.floor(np.nan_to_num(seconds)).astype("datetime64[s]")
        return np.where(np.isnan(seconds), np.nan, dates.astype("datetime64[M]").astype(np.int64))

    def transform(self, c: np.ndarray) -> np.ndarray:
        length, epoch_position = CYCLES[self.part]
        return (self.count_periods(c) + epoch_position) % length

    def create_variable(self) -> Variable:
        """Return the derived variable, with a name such as "Ordered: weekday"."""
        name = f"{self.variable.name}: {self.part}"
        if self.part == HOUR:
            return ContinuousVariable(name, number_of_decimals=0, compute_value=self)
        labels = ENGLISH_MONTHS if self.part == MONTH else ENGLISH_WEEKDAYS
        return DiscreteVariable(name, labels, compute_value=self)

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) and isinstance(other, DatePart) and self.part == other.part

    def __hash__(self) -> int:
        return hash((self.variable, self.part))


class DaysBetween:
    """Computes the time from one date to another. It is public only for saved models.

    Parameters
    ----------
    start, end : TimeVariable
    unit : {"days", "hours", "minutes", "seconds"}, default="days"
    """

    __module__ = "orangecontrib.infogain"  # The import path that is stored in pickles.

    def __init__(self, start: Variable, end: Variable, unit: str = "days") -> None:
        self.variables = (start, end)
        self.unit = unit

    def __call__(self, data: Any) -> Any:
        table = data if isinstance(data, Table) else Table.from_list(data.domain, [data])
        start, end = table.transform(Domain(self.variables)).X.T
        durations = (end - start) / SECONDS_PER_UNIT[self.unit]
        return durations if table is data else durations[0]

    def create_variable(self) -> Variable:
        """Return the derived variable, with a name such as "Days from Ordered to Shipped"."""
        start, end = self.variables
        return ContinuousVariable(
            f"{self.unit.capitalize()} from {start.name} to {end.name}",
            number_of_decimals=2 if start.have_time or end.have_time else 0,
            compute_value=self,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DaysBetween) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.variables)


def is_date_feature(variable: Variable) -> bool:
    """Return whether `variable` is computed by `DatePart` or `DaysBetween`."""
    return isinstance(variable.compute_value, DatePart | DaysBetween)


def get_source_dates(variable: Variable) -> tuple[Variable, ...]:
    """Return the dates from which `variable` is computed; none unless `is_date_feature`."""
    compute_value = variable.compute_value
    if isinstance(compute_value, DatePart):
        return (compute_value.variable,)
    return compute_value.variables if isinstance(compute_value, DaysBetween) else ()
