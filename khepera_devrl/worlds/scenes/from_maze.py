"""The scene that `arena.maze` names: a maze's walls, with its goal and the robot's start."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from khepera_devrl.arrays import Bools, Packed
from khepera_devrl.errors import UserError
from khepera_devrl.settings import Settings
from khepera_devrl.settings.arena import ArenaSettings
from khepera_devrl.settings.level_names import BUILT_IN
from khepera_devrl.settings.sensor import ColourRange
from khepera_devrl.worlds.mazes import layout
from khepera_devrl.worlds.mazes.catalogue import load_level
from khepera_devrl.worlds.mazes.level import Level
from khepera_devrl.worlds.mazes.sampler import sample_level
from khepera_devrl.worlds.mazes.text import parse_maze
from khepera_devrl.worlds.scene import Rgb, Scene, Shape, Solid
from khepera_devrl.worlds.scenes.greying import greyed
from khepera_devrl.worlds.scenes.stripe_room import panel_colour

# As shares of a cell.
_PANEL_SIDE, _PANEL_FROM_CENTRE, _POST_WIDTH = 0.8, 0.485, 0.3


def maze_scene(settings: Settings) -> Scene:
    arena = settings.arena
    seed = settings.seed if arena.maze_seed is None else arena.maze_seed
    level = _level(arena, seed)
    episode = level.episode(np.random.default_rng(seed))
    starts = np.argwhere(episode.starts)
    row, column = starts[np.random.default_rng([seed, 1]).integers(len(starts))].tolist()
    colours = settings.sensor.colours.values()
    look = level.look._replace(
        pictures=_greyed(level.look.pictures, colours), floor=_greyed(level.look.floor, colours)
    )
    scene = layout.scene(episode.walls, look, arena.cell_m)
    colour = panel_colour(next(iter(arena.panels.values())).hue_deg)
    goal = tuple(_goal(episode.walls, episode.goal, arena.cell_m, colour))
    start = _centre((row, column), arena.cell_m)
    return replace(scene, solids=(*scene.solids, *goal), start=start, goal=goal)


def _level(arena: ArenaSettings, seed: int) -> Level:
    if arena.maze == "procedural":
        columns, rows = arena.maze_cells
        return sample_level(rows, columns, seed, arena.held_out)
    if arena.maze in BUILT_IN:
        return load_level(arena.maze)
    try:
        return parse_maze(arena.maze or "")
    except UserError as error:
        raise UserError(f"the file of arena.maze: {error}") from None


def _centre(cell: layout.Cell, cell_m: float) -> complex:
    return complex(cell[1] + 0.5, cell[0] + 0.5) * cell_m


def _goal(walls: Bools, cell: layout.Cell, cell_m: float, colour: Rgb) -> Iterator[Solid]:
    """A panel on each of the cell's walls, which leaves the way free. With no wall, a post."""
    centre, side_m = _centre(cell, cell_m), _PANEL_SIDE * cell_m
    for side in np.flatnonzero(walls[cell]).tolist():
        middle, half = (
            centre + 1j**side * _PANEL_FROM_CENTRE * cell_m,
            1j ** (side + 1) * side_m / 2,
        )
        yield Solid(Shape.BOX, middle - half, middle + half, 0.0, 0.0, side_m, colour)
    if not walls[cell].any():
        yield Solid(Shape.POST, centre, centre, _POST_WIDTH * cell_m, 0.0, side_m, colour)


def _greyed(pictures: Packed, colours: Iterable[ColourRange]) -> Packed:
    rgba = pictures.copy().view(np.uint8).reshape(-1, pictures.shape[-1], 4)
    return greyed(rgba, colours).view(np.uint32).reshape(pictures.shape)
