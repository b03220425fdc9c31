"""Plots of a policy's map and its values, which need nothing but the policy."""

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from khepera_devrl.arrays import Ints
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.errors import UserError

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#009e73", "#d55e00", "#0072b2", "#e69f00", "#56b4e9", "#cc79a7", "#f0e442", "#555555")
_POINTS = 80


def colours(actions: Ints) -> list[str]:
    return [COLOURS[action % len(COLOURS)] for action in actions]


def add_legend(figure: Figure, names: list[str]) -> None:
    named = zip(colours(np.arange(len(names))), names, strict=True)
    patches = [Patch(color=colour, label=name) for colour, name in named]
    figure.legend(handles=patches, loc="lower center", ncols=3, frameon=False)


def prototypes(policy: MapPolicy) -> Figure:
    """Each neuron's prototype as bars, in the colour of the action that it prefers."""
    heights, side = policy.features.prototypes, policy.features.dsom.side
    actions = (policy.features(heights) @ policy.weights).argmax(axis=1)
    if policy.features.scaling:
        heights = (heights - heights.min(axis=0)) / (np.ptp(heights, axis=0) + 1e-300)
    rows, columns = np.divmod(np.arange(len(actions)), side)
    inputs = heights.shape[1]
    lefts = (columns[:, None] + 0.1 + 0.8 * np.arange(inputs) / inputs).ravel()
    bottoms = np.repeat(side - 0.9 - rows, inputs)
    rights, tops = lefts + 0.7 / inputs, bottoms + 0.03 + 0.77 * heights.ravel()
    bars = np.array([[lefts, bottoms], [rights, bottoms], [rights, tops], [lefts, tops]])
    figure = Figure(figsize=(4.4, 4.8))
    axes = figure.add_axes((0.02, 0.13, 0.96, 0.85), aspect="equal")
    painted = colours(np.repeat(actions, inputs))
    axes.add_collection(PolyCollection(list(bars.transpose(2, 0, 1)), facecolors=painted))
    lines = np.arange(side + 1)
    axes.hlines(lines, 0, side, color="0.85", lw=0.6)
    axes.vlines(lines, 0, side, color="0.85", lw=0.6)
    axes.set_axis_off()
    add_legend(figure, policy.action_names)
    return figure


def values(policy: MapPolicy, across: str | int, up: str | int) -> Figure:
    """The best value and the chosen action over two inputs. The others are at their medians."""
    names, known = policy.input_names, policy.features.prototypes
    columns = [_column(name, names) for name in (across, up)]
    lines = [np.linspace(own.min(), own.max() + 1e-9, _POINTS) for own in known.T[columns]]
    grid = np.tile(np.median(known, axis=0), (_POINTS, _POINTS, 1))
    grid[..., columns[0]], grid[..., columns[1]] = np.meshgrid(*lines)
    q = (policy.features(grid.reshape(_POINTS**2, -1)) @ policy.weights).reshape(
        *grid.shape[:2], -1
    )
    figure = Figure(figsize=(9, 4.4))
    figure.subplots_adjust(0.09, 0.25, 0.98, 0.92)
    left, right = figure.subplots(1, 2, sharex=True, sharey=True)
    figure.colorbar(left.pcolormesh(*lines, q.max(axis=2), rasterized=True))
    palette = ListedColormap(colours(np.arange(q.shape[2])))
    limits = {"vmin": -0.5, "vmax": q.shape[2] - 0.5}
    right.pcolormesh(*lines, q.argmax(axis=2), cmap=palette, rasterized=True, **limits)
    for axes, title in ((left, "value of the best action"), (right, "chosen action")):
        axes.scatter(*known.T[columns], s=7, color="white", edgecolors="0.2", linewidths=0.5)
        axes.set(title=title, xlabel=names[columns[0]])
    left.set(ylabel=names[columns[1]])
    add_legend(figure, policy.action_names)
    return figure


def _column(wanted: str | int, names: list[str]) -> int:
    if wanted in names:
        return names.index(str(wanted))
    if isinstance(wanted, int) and 0 <= wanted < len(names):
        return wanted
    raise UserError(f"the map has no input {wanted!r}, only {', '.join(names)}")
