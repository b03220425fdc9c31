"""Single precision, in which the learner's inner loops run twice as fast."""

import numpy as np
from numba import njit

from khepera_devrl.arrays import Singles

# Smaller numbers would slow products down in the subnormal range.
_NEGLIGIBLE = 1e-15


def singles(array: np.ndarray) -> Singles:
    result = np.array(array, np.float32, order="C")
    result[np.abs(result) < _NEGLIGIBLE] = 0
    return result


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def dot(one: Singles, other: Singles) -> np.float32:
    total = np.float32(0)
    for index in range(len(one)):
        total += one[index] * other[index]
    return total
