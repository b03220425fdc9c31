"""The random parts of a furnished room: its walls, furniture and rugs. Lengths are in cells."""

import cmath
import colorsys
import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from khepera_devrl.settings.sensor import ColourRange
from khepera_devrl.worlds.patterns import Pattern
from khepera_devrl.worlds.raycast import cast
from khepera_devrl.worlds.scene import Rgb, Scene, Shape, Solid
from khepera_devrl.worlds.scenes.greying import greyed

_PANEL_SIDE, _PANEL_OFF_WALL = 0.8, 0.005

Surface = tuple[Rgb, str]
"""A colour and a pattern's name."""


class Furnisher:
    """Draws one room's parts. None but the goal has any of the colours `avoided`."""

    def __init__(
        self, rng: np.random.Generator, patterns: Sequence[Pattern], avoided: Sequence[ColourRange]
    ) -> None:
        self._rng, self._patterns, self._avoided = rng, patterns, avoided
        self._wall_height = rng.uniform(1, 2)
        self._wall_thickness = rng.uniform(0.04, 0.2)
        count = rng.integers(4, 8)
        angles = (np.arange(count) + rng.uniform(-0.25, 0.25, count)) * math.tau / count
        corners = rng.uniform(4.2, 5.2) * np.cos(angles) + 1j * rng.uniform(4, 5) * np.sin(angles)
        self._corners: list[complex] = (corners * self._direction()).tolist()

    def surface(self, most_saturation: float = 0.6) -> Surface:
        rng = self._rng
        hsv = rng.random(), rng.uniform(0, most_saturation), rng.uniform(0.4, 0.95)
        pixel = (255 * np.array([[colorsys.hsv_to_rgb(*hsv)]])).astype(np.uint8)
        red, green, blue = greyed(pixel, self._avoided)[0, 0].tolist()
        return (red, green, blue), self._patterns[int(rng.integers(len(self._patterns)))].__name__

    def walls(self) -> list[Solid]:
        """The outer walls, and partitions from wall to wall with a doorway in each."""
        rng, surfaces = self._rng, [self.surface() for _ in range(3)]
        sides = pairwise([*self._corners, self._corners[0]])
        walls = [self._wall(*side, surfaces[rng.integers(3)]) for side in sides]
        for _ in range(rng.integers(2, 4)):
            through, way = self._place(0.6), self._direction()
            outline = Scene(tuple(walls)).outline()
            back, ahead = (
                cast(outline, through.real, through.imag, cmath.phase(sign * way))[0]
                for sign in (-1, 1)
            )
            length, doorway = back + ahead, rng.uniform(1.3, 1.9)
            if doorway + 1 < length < math.inf:
                start, before = through - back * way, rng.uniform(0.1, length - doorway - 0.1)
                surface = surfaces[rng.integers(3)]
                for near, far in ((0, before), (before + doorway, length)):
                    walls.append(self._wall(start + near * way, start + far * way, surface))
        return walls

    def furniture(self) -> Iterator[list[Solid]]:
        """Boxes, tables, posts and balls, each as a list of its parts."""
        rng = self._rng
        for _ in range(rng.integers(2, 6)):
            yield self._table()
        for _ in range(rng.integers(6, 12)):
            size = rng.uniform(0.4, 1.6), rng.uniform(0.3, 0.8), rng.uniform(0.2, 1.3)
            yield [self._box(self._place(), *size, self.surface(0.9))]
        for shape in (Shape.POST, Shape.BALL):
            for _ in range(rng.integers(2, 5)):
                at, width = self._place(), rng.uniform(0.2, 0.6)
                height = width if shape == Shape.BALL else rng.uniform(0.4, 1.5)
                yield [Solid(shape, at, at, width, 0.0, height, *self.surface(0.9))]

    def rugs(self) -> Iterator[Solid]:
        """Square and round rugs, and seams across the floor."""
        rng = self._rng
        for _ in range(rng.integers(1, 4)):
            rug = self._box(
                self._place(), rng.uniform(1, 2.4), rng.uniform(0.8, 1.8), 0.0, self.surface()
            )
            is_round = rng.random() < 0.3
            yield rug._replace(shape=Shape.POST, end=rug.start) if is_round else rug
        for _ in range(rng.integers(3)):
            yield self._box(self._place(), 6.0, rng.uniform(0.02, 0.06), 0.0, self.surface(0.2))

    def goal(self, walls: Sequence[Solid], colour: Rgb) -> Solid:
        """A box on the floor, or a panel on one of the walls."""
        rng = self._rng
        wall = walls[int(rng.integers(len(walls)))]
        if rng.random() < 0.5 or wall.length_m < 2 * _PANEL_SIDE:
            length, width, height = rng.uniform(0.4, 0.7, 3).tolist()
            return self._box(self._place(), length, width, height, (colour, "plain"))
        way = cmath.rect(1, wall.yaw_rad)
        along = rng.uniform(_PANEL_SIDE / 2, wall.length_m - 1.5 * _PANEL_SIDE)
        start = wall.start + way * complex(along, wall.width_m / 2 + _PANEL_OFF_WALL)
        return Solid(Shape.BOX, start, start + way * _PANEL_SIDE, 0.0, 0.0, _PANEL_SIDE, colour)

    def _direction(self) -> complex:
        return cmath.rect(1, self._rng.uniform(0, math.tau))

    def _place(self, reach: float = 0.9) -> complex:
        """A point in the room, at most that share of the way from its middle to a wall."""
        side = int(self._rng.integers(len(self._corners)))
        one, other = self._corners[side - 1], self._corners[side]
        return (one + (other - one) * self._rng.random()) * reach * math.sqrt(self._rng.random())

    def _wall(self, start: complex, end: complex, surface: Surface) -> Solid:
        more = (end - start) / abs(end - start) * self._wall_thickness / 2
        size = self._wall_thickness, 0.0, self._wall_height
        return Solid(Shape.BOX, start - more, end + more, *size, *surface)

    def _box(
        self, at: complex, length: float, width: float, height: float, surface: Surface
    ) -> Solid:
        half = self._direction() * length / 2
        return Solid(Shape.BOX, at - half, at + half, width, 0.0, height, *surface)

    def _table(self) -> list[Solid]:
        rng, surface = self._rng, self.surface()
        length, width, height = rng.uniform(1, 2), rng.uniform(0.8, 1.3), rng.uniform(0.7, 1.1)
        top = self._box(self._place(0.8), length, width, height + 0.06, surface)
        way, leg = cmath.rect(1, top.yaw_rad), rng.uniform(0.07, 0.15)
        feet = [
            top.centre + way * complex(x * (length / 2 - leg), y * (width / 2 - leg))
            for x in (-1, 1)
            for y in (-1, 1)
        ]
        legs = [Solid(Shape.POST, foot, foot, leg, 0.0, height, *surface) for foot in feet]
        return [top._replace(bottom_m=height), *legs]
