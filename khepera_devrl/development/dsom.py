"""The dynamic self-organising map of Rougier and Boniface (2011)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from khepera_devrl.arrays import Floats

# Below exp(-30) a neighbour's step is lost in rounding.
_NEGLIGIBLE_EXPONENT = 30.0


@dataclass
class Dsom:
    """A square grid of neurons, each with a prototype in the input space."""

    prototypes: Floats
    """One row per neuron of a square grid, in row-major order."""
    reach: float = 0.0
    """M: the largest distance seen between an input and a prototype."""

    @classmethod
    def initial(cls, side: int, inputs: int, rng: np.random.Generator) -> Dsom:
        """A new map, ordered along the first and last input: a random one may collapse."""
        prototypes = rng.random((side * side, inputs))
        rows, columns = np.divmod(np.arange(side * side), side)
        prototypes[:, 0], prototypes[:, -1] = rows / (side - 1), columns / (side - 1)
        return cls(prototypes + rng.normal(0, 0.01, prototypes.shape))

    @property
    def side(self) -> int:
        return math.isqrt(len(self.prototypes))

    def copy(self) -> Dsom:
        return Dsom(self.prototypes.copy(), self.reach)

    def grown(self) -> Dsom:
        """A map with one more row and column. They go between the two that lie farthest apart."""
        grid = self.prototypes.reshape(self.side, self.side, -1)
        for _ in range(2):
            gap = int(np.square(np.diff(grid, axis=0)).sum(axis=(1, 2)).argmax())
            grid = np.insert(grid, gap + 1, grid[gap : gap + 2].mean(axis=0), axis=0).swapaxes(0, 1)
        return Dsom(grid.reshape(-1, grid.shape[2]), self.reach)

    def train(self, inputs: Floats, rate: float, elasticity: float) -> None:
        """One update per row of `inputs` [rows, inputs], in order. See `_train` for the rule."""
        inputs = np.ascontiguousarray(inputs, dtype=np.float64)
        if inputs.shape[1:] != self.prototypes.shape[1:]:
            raise ValueError(f"expected rows of {self.prototypes.shape[1]}, got {inputs.shape}")
        # With neurons along the last axis, the inner loops vectorise.
        by_input = np.ascontiguousarray(self.prototypes.T)
        self.reach = _train(by_input, self.side, self.reach, inputs, rate, elasticity)
        self.prototypes = np.ascontiguousarray(by_input.T)

    def squared_distances(self, inputs: Floats) -> Floats:
        """From each row of `inputs` [rows, inputs] to each prototype: [rows, neurons]."""
        squares = inputs @ (-2 * self.prototypes.T)
        squares += np.square(inputs).sum(axis=1, keepdims=True)
        squares += np.square(self.prototypes).sum(axis=1)
        return np.maximum(squares, 0, out=squares)

    def distortion(self, inputs: Floats) -> float:
        """The mean squared distance from each row of `inputs` to its nearest prototype."""
        return float(self.squared_distances(inputs).min(axis=1).mean())


@njit(cache=True, nogil=True, fastmath=True)
def _train(
    weights: Floats, side: int, reach: float, inputs: Floats, rate: float, elasticity: float
) -> float:
    """Moves the prototypes w toward each input v in turn, in place. Returns the new `reach`.

        w[i] += rate * d[i] * h[i] * (v - w[i]),  h[i] = exp(-g[i]^2 / (elasticity^2 * d[s]^2))

    d[i] is |v - w[i]| / reach, and s is the nearest neuron. g[i] is the distance from i to s on the
    grid, as a share of its diagonal. `weights` is [inputs, neurons]; `inputs` is [rows, inputs].
    """
    dimensions, neurons = weights.shape
    squares = np.empty(neurons)
    steps = np.empty(neurons)
    falloff = np.empty(side)
    diagonal_squared = 2.0 * (side - 1) ** 2
    for sample in range(len(inputs)):
        for i in range(neurons):
            squares[i] = 0.0
        for k in range(dimensions):
            for i in range(neurons):
                squares[i] += (inputs[sample, k] - weights[k, i]) ** 2
        winner, nearest, farthest = 0, squares[0], squares[0]
        for i in range(neurons):
            farthest = max(farthest, squares[i])
            if squares[i] < nearest:
                winner, nearest = i, squares[i]
        reach = max(reach, math.sqrt(farthest))
        if nearest < 1e-24:
            continue
        # h is a product of a row's and a column's Gaussian, so one short table gives them all.
        sharpness = reach * reach / (elasticity * elasticity * nearest * diagonal_squared)
        for offset in range(side):
            exponent = sharpness * offset * offset
            falloff[offset] = math.exp(-exponent) if exponent < _NEGLIGIBLE_EXPONENT else 0.0
        winner_row, winner_column = divmod(winner, side)
        for row in range(side):
            row_step = falloff[abs(row - winner_row)] * rate / reach
            for column in range(side):
                steps[row * side + column] = row_step * falloff[abs(column - winner_column)]
        for i in range(neurons):
            steps[i] *= math.sqrt(squares[i])
        for k in range(dimensions):
            for i in range(neurons):
                weights[k, i] += steps[i] * (inputs[sample, k] - weights[k, i])
    return reach
