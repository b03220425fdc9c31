"""What the readout is fed: one number per neuron of the map."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.development.dsom import Dsom
from khepera_devrl.transitions import Transitions


@dataclass(frozen=True)
class Scaling:
    """Brings inputs of any scale to a like one: (x - centre) / units."""

    centre: Floats
    units: Floats

    def __call__(self, inputs: Floats) -> Floats:
        return (inputs - self.centre) / self.units

    def undone(self, scaled: Floats) -> Floats:
        return scaled * self.units + self.centre

    def of_transitions(self, data: Transitions) -> Transitions:
        return replace(data, levels=self(data.levels), next_levels=self(data.next_levels))


@dataclass(frozen=True)
class Features:
    """Turns inputs x [rows, inputs] into one feature per neuron, [rows, neurons].

        f[i] = softmax_i(-|x - w[i]|^2 / (2 * width^2))

    With a width of 0 they are the talk's distances instead, f[i] = |x - w[i]| / reach.
    """

    dsom: Dsom
    width: float = 0.0
    background_neuron: int = 0
    background_radius: float = -1.0
    """Inputs this near the background neuron activate it alone, so noise cannot flip a choice."""
    scaling: Scaling | None = None
    """A map that grows applies it first, so its prototypes are scaled ones."""

    @property
    def prototypes(self) -> Floats:
        """In the inputs' own units."""
        return self.scaling.undone(self.dsom.prototypes) if self.scaling else self.dsom.prototypes

    def __call__(self, inputs: Floats) -> Floats:
        squares = self.dsom.squared_distances(self.scaling(inputs) if self.scaling else inputs)
        if not self.width:
            return np.sqrt(squares) / (self.dsom.reach or 1.0)
        in_background = np.sqrt(squares[:, self.background_neuron]) <= self.background_radius
        squares -= squares.min(axis=1, keepdims=True)
        squares *= -0.5 / self.width**2
        # The floor keeps later products out of the slow subnormal range.
        activations = np.exp(np.maximum(squares, -60.0, out=squares), out=squares)
        activations[in_background] = 0.0
        activations[in_background, self.background_neuron] = 1.0
        activations /= activations.sum(axis=1, keepdims=True)
        return activations
