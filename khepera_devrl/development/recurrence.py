"""The recurrent DSOM's memory: each neuron also matches a leaky trace of past readings.

A state is a reading followed by that trace. The trace does not depend on the map's weights
(as in the recurrent SOM), so stored transitions stay valid while the map learns.
"""

from dataclasses import replace

import numpy as np

from khepera_devrl.arrays import Bools, Floats
from khepera_devrl.transitions import Transitions


class Trace:
    """An exponential moving average of the readings so far.

    state[t] = (levels[t], trace[t]),  trace[t + 1] = decay * trace[t] + (1 - decay) * levels[t]
    """

    def __init__(self, decay: float) -> None:
        self.decay = decay
        self._trace: Floats | None = None

    def reset(self, rows: Bools | None = None) -> None:
        """Forgets the past of these rows of a batch, or of all."""
        if rows is None or self._trace is None:
            self._trace = None
        else:
            self._trace[rows] = np.nan

    def state(self, levels: Floats) -> Floats:
        """The state for the next reading in time. Without decay, the reading itself."""
        if not self.decay:
            return levels
        past = (
            levels if self._trace is None else np.where(np.isnan(self._trace), levels, self._trace)
        )
        self._trace = self.decay * past + (1 - self.decay) * levels
        return np.concatenate([levels, past], axis=-1)


class StateChain:
    """Turns the readings of consecutive transitions into states. A gap restarts the trace."""

    def __init__(self, decay: float) -> None:
        self._trace = Trace(decay)
        self._last = np.empty(0)

    def link(self, levels: Floats, next_levels: Floats) -> tuple[Floats, Floats]:
        """The states before and after one transition."""
        if not self._trace.decay:
            return levels, next_levels
        if not np.array_equal(levels, self._last[: len(levels)]):
            self._trace.reset()
            self._last = self._trace.state(levels)
        state, self._last = self._last, self._trace.state(next_levels)
        return state, self._last

    def link_all(self, data: Transitions) -> Transitions:
        if not self._trace.decay:
            return data
        links = list(map(self.link, data.levels, data.next_levels))
        states = np.array(links).reshape(len(data), 2, 2 * data.levels.shape[1])
        return replace(data, levels=states[:, 0], next_levels=states[:, 1])


def state_view(view: Floats, decay: float) -> Floats:
    """A stage's view, extended to apply to both halves of a state: the reading and its trace."""
    return np.asarray(np.kron(np.eye(2), view), np.float64) if decay else view
