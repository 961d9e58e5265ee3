"""Divides the change in the total of an additive target between rows and mean."""

from typing import NamedTuple, Self


class TotalChange(NamedTuple):
    """The change in the sum of the target, as two effects that add up to `difference`.

    Attributes
    ----------
    before, after : float
        The sum of each side, weighted if the rows have weights.
    weight_before, weight_after : float
        The number of rows with a value of the target, or the sum of their weights.
    rows_effect : float
        The change in that number, times the average of the two means.
    mean_effect : float
        The average of that number, times the change in the mean.
    """

    before: float
    after: float
    weight_before: float
    weight_after: float
    rows_effect: float
    mean_effect: float

    @classmethod
    def from_sums(cls, totals: tuple[float, float], weights: tuple[float, float]) -> Self:
        """Decompose the change, given the sum of the target and of the weights on each side."""
        mean_before, mean_after = totals[0] / weights[0], totals[1] / weights[1]
        return cls(
            before=totals[0],
            after=totals[1],
            weight_before=weights[0],
            weight_after=weights[1],
            rows_effect=(weights[1] - weights[0]) * (mean_before + mean_after) / 2,
            mean_effect=(weights[0] + weights[1]) / 2 * (mean_after - mean_before),
        )

    @property
    def difference(self) -> float:
        return self.after - self.before
