"""A learned mapping from readings to actions."""

from __future__ import annotations

import math
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from khepera_devrl.arrays import Bools, Floats, Ints
from khepera_devrl.development.features import Features
from khepera_devrl.development.recurrence import Trace
from khepera_devrl.errors import UserError
from khepera_devrl.transitions import Layout, Transitions

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class MapPolicy:
    """Picks the action of highest value. It keeps state only if it was learned with `recurrence`.

        Q(s) = features(s @ view) @ weights

    `view` is [inputs, map inputs], and `weights` is [neurons, actions].
    """

    def __init__(
        self,
        layout: Layout,
        view: Floats,
        features: Features,
        weights: Floats,
        recurrence: float,
        first_action: int = 0,
    ) -> None:
        self.layout = layout
        self.view = view
        self.features = features
        self.weights = weights
        self.recurrence = recurrence
        self.first_action = first_action
        self._trace = Trace(recurrence)

    @property
    def action_names(self) -> list[str]:
        return list(self.layout.actions)

    @property
    def input_names(self) -> list[str]:
        """Those of a reading's inputs that the map gets, and then those of their trace."""
        names = [*self.layout.inputs, *(f"trace of {name}" for name in self.layout.inputs)]
        rows: list[int] = []
        for column in self.view.T:  # Stripes that are not yet told apart share their rows.
            rows.append(next(row for row in np.flatnonzero(column).tolist() if row not in rows))
        return [names[row] for row in rows]

    @property
    def prototypes(self) -> Floats:
        """The reading that each neuron stands for: [rows, columns, `input_names`]."""
        side = self.features.dsom.side
        return self.features.prototypes.reshape(side, side, -1)

    def reset(self, rows: Bools | None = None) -> None:
        """Forget past readings, at the start of an episode. `rows` picks robots of a batch."""
        self._trace.reset(rows)

    def act(self, observation: ArrayLike) -> int:
        """The index into `action_names`, or else the environment's action, for one reading."""
        return int(self.act_batch(self._checked(observation))[0]) + self.first_action

    def activations(self, observation: ArrayLike) -> Floats:
        """Each neuron's output for one reading, [rows, columns], as if it had been so for long."""
        state = np.resize(self._checked(observation), (1, len(self.view)))
        return self.features(state @ self.view).reshape(self.prototypes.shape[:2])

    def action_values(self, observation: ArrayLike) -> Floats:
        """The value of each action at such a reading."""
        return self.activations(observation).ravel() @ self.weights

    def map_figure(self) -> Figure:
        """Each neuron's prototype, in the colour of the action that it prefers."""
        from khepera_devrl.development.report.map_figures import prototypes

        return prototypes(self)

    def value_figure(self, across: str | int = 0, up: str | int | None = None) -> Figure:
        """The best value and the chosen action over two inputs, given by name or number."""
        from khepera_devrl.development.report.map_figures import values

        return values(self, across, min(1, len(self.input_names) - 1) if up is None else up)

    def _checked(self, observation: ArrayLike) -> Floats:
        reading = np.asarray(observation, dtype=np.float64).reshape(1, -1)
        if reading.size != len(self.layout.inputs):
            kind = "stripe levels" if self.layout.levels.all() else "inputs"
            raise UserError(
                f"this policy takes {len(self.layout.inputs)} {kind}, not {reading.size}"
            )
        if not math.isfinite(reading.sum()):
            raise UserError(f"an observation must be finite numbers, not {reading[0].tolist()}")
        return reading

    def act_batch(self, levels: Floats) -> Ints:
        """One action per row, each row being another robot's reading."""
        return np.asarray(self.next_values(levels).argmax(axis=1))

    def next_values(self, levels: Floats) -> Floats:
        """The action values [robots, actions] at each robot's next reading in time."""
        return self.values(self._trace.state(levels))

    def values(self, states: Floats) -> Floats:
        """The action values [rows, actions] of `states` [rows, inputs]."""
        return self.features(states @ self.view) @ self.weights

    def viewed(self, data: Transitions) -> Transitions:
        """The transitions, with the map's inputs in place of the readings."""
        before, after = data.levels @ self.view, data.next_levels @ self.view
        return replace(data, levels=before, next_levels=after)

    def copy(self) -> MapPolicy:
        """The same policy, which later learning does not change."""
        return self.changed(features=deepcopy(self.features), weights=self.weights.copy())

    def changed(
        self,
        *,
        actions: tuple[str, ...] | None = None,
        view: Floats | None = None,
        features: Features | None = None,
        weights: Floats | None = None,
    ) -> MapPolicy:
        """A new policy with the given parts replaced. It shares the others with this one."""
        return MapPolicy(
            Layout(self.layout.inputs, actions or self.layout.actions),
            self.view if view is None else view,
            features or self.features,
            self.weights if weights is None else weights,
            self.recurrence,
            self.first_action,
        )
