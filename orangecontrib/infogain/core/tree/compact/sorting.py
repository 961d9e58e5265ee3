"""A sort for kernels, which cannot allocate the memory that NumPy's sorts need."""

import numpy as np

from ...runtime.kernels import jitable, unsigned


@jitable
def sort_by_key(keys: np.ndarray, items: np.ndarray, length: int) -> int:
    """Merge-sort the first `length` of `keys` and `items`, stably.

    Both arrays need room for `2 * length` elements. Returns the index at which the sorted elements
    start, which is 0 or `length`.
    """
    source = 0
    width = 1
    while width < length:
        output = length - source
        for start in range(source, source + length, 2 * width):
            middle = min(start + width, source + length)
            stop = min(middle + width, source + length)
            left = start
            right = middle
            while left < middle and right < stop:  # Branchless, because the order is random.
                takes_right = int(keys[unsigned(right)] < keys[unsigned(left)])
                index = unsigned(left + (right - left) * takes_right)
                keys[unsigned(output)] = keys[index]
                items[unsigned(output)] = items[index]
                right += takes_right
                left += 1 - takes_right
                output += 1
            for remaining in range(
                left if left < middle else right, middle if left < middle else stop
            ):
                keys[unsigned(output)] = keys[unsigned(remaining)]
                items[unsigned(output)] = items[unsigned(remaining)]
                output += 1
        source = length - source
        width *= 2
    return source
