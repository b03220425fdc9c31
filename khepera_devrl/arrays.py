"""Array types used across the package."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Pixels = NDArray[np.uint8]
Singles = NDArray[np.float32]
Packed = NDArray[np.uint32]
"""Pictures as [column, row], a pixel's bytes being red, green, blue and a spare or alpha."""
