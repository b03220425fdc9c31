"""Where episodes begin and how long they last, as far as a stream of transitions shows."""

from dataclasses import dataclass, field

import numpy as np

from khepera_devrl.arrays import Floats

_KEPT, _FEWEST = 48, 3
_HORIZONS = (20, 500)


@dataclass
class EpisodeStarts:
    """An episode begins wherever a transition does not go on from the one before it."""

    readings: Floats
    """The latest first readings."""
    longest: int = 0
    _steps: int = 0
    _last: bytes = field(default=b"", repr=False)

    def note(self, reading: Floats, next_reading: Floats) -> None:
        if reading.tobytes() != self._last:
            self.readings, self._steps = np.vstack([self.readings[1 - _KEPT :], reading]), 0
        self._last, self._steps = next_reading.tobytes(), self._steps + 1
        self.longest = max(self.longest, self._steps)

    @property
    def are_known(self) -> bool:
        return len(self.readings) >= _FEWEST

    @property
    def horizon(self) -> int:
        """How long a rehearsed episode may be. A better policy may last longer than any so far."""
        return min(max(2 * self.longest, _HORIZONS[0]), _HORIZONS[1])
