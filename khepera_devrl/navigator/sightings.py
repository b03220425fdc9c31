"""Where each colour was seen: on things that stand on the floor, or hang just above it."""

import cmath
import math
from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from khepera_devrl.arrays import Floats, Pixels
from khepera_devrl.navigator.beams import Beams
from khepera_devrl.navigator.grid import Layers, cell_of, clearance_at, distance_to_obstacle
from khepera_devrl.navigator.scan import Scan
from khepera_devrl.settings.sensor import ColourRange
from khepera_devrl.vision.stripes import colour_mask, to_hsv

COLOURS = {
    "red": ColourRange(hue_deg=(340, 12), min_saturation=0.55),
    "orange": ColourRange(hue_deg=(16, 40), min_saturation=0.65, min_value=0.4),
    "yellow": ColourRange(hue_deg=(44, 70), min_saturation=0.5, min_value=0.4),
    "green": ColourRange(hue_deg=(80, 165)),
    "blue": ColourRange(),
    "purple": ColourRange(hue_deg=(274, 325)),
}
_STANDING, _HANGING = 1.0, 0.3
_PRECISE = 1.0
_GUESSED = 3.0
_MOST_MISSES = 4
_SLIVER = 4
"""A colour in fewer directions may be peeping round a nearer thing, and be given its range."""
_USUAL_LEVEL, _LARGEST_GAIN = 110.0, 6.0
_IN_THE_OPEN = 2.0
"""A sighting that is this far from any obstacle on the map had a wrong range, or has gone."""


@dataclass
class Sighting:
    """A coloured surface. Lengths are in cells."""

    point: complex
    side: complex
    """The direction from the point to where a robot can stand before it."""
    error: float
    quality: float
    """More for a wide surface that was measured from near by."""
    seen_from: float
    hits: int = 1
    misses: int = 0

    @property
    def is_settled(self) -> bool:
        return self.error <= _PRECISE and self.hits >= 3


def _well_lit(picture: Pixels) -> Pixels:
    """A dim picture made brighter, and smoother, since its noise would have every colour."""
    gain = _USUAL_LEVEL / max(*cv2.mean(picture), _USUAL_LEVEL / _LARGEST_GAIN)
    if gain <= 1:
        return picture
    brighter = cv2.convertScaleAbs(picture, alpha=gain)
    return np.asarray(cv2.blur(brighter, (3, 3)) if gain > 1.5 else brighter, np.uint8)


@njit(cache=True)
def _coloured_directions(mask: Pixels, foot_rows: Floats) -> tuple[Floats, Floats]:
    """_STANDING, _HANGING or 0 for each direction, and the row where the colour ends.

    Rows start at the horizon. Nothing above it counts: the sky is blue, and far things show over
    near ones.
    """
    kinds, share = np.zeros(len(foot_rows)), mask.shape[1] // len(foot_rows)
    last_rows = np.zeros(len(foot_rows))
    for direction, foot_row in enumerate(foot_rows):
        column = mask.shape[1] - 1 - direction * share
        rows = min(int(foot_row + 0.3), len(mask))
        count = lowest = 0
        for row in range(rows):
            if mask[row, column] and mask[row, column - share + 1]:
                count, lowest = count + 1, row + 1
        if count >= max(2, 0.2 * rows):
            kinds[direction] = _STANDING if rows - lowest <= 1 + 0.15 * rows else _HANGING
            last_rows[direction] = lowest
    return kinds, last_rows


@njit(cache=True)
def _best_surface(
    layers: Layers, origin: complex, yaw: float, beams: Beams, kinds: Floats
) -> tuple[complex, complex, float, float]:
    """The point, side, error and quality of the best run of coloured directions."""
    points, errors = np.zeros(len(kinds), np.complex128), np.full(len(kinds), math.inf)
    for beam in np.flatnonzero(kinds):
        way, length = cmath.rect(1.0, yaw + beams.bearings[beam]), beams.ranges[beam]
        if length == -math.inf:
            blind = beams.blind[beam]
            length = min(distance_to_obstacle(layers, origin, way, 1.1 * blind + 2), blind)
            end = origin + way * (length + 0.3)
            is_measured = layers.surface[cell_of(end.imag), cell_of(end.real), 2] > 0.3
            errors[beam] = _PRECISE if is_measured else _GUESSED
        elif length > 0:
            length = min(length, beams.reach)
            errors[beam] = min(beams.errors[beam], length / 3)
        points[beam] = origin + way * length
    best, first = (0j, 0j, math.inf, 0.0), 0
    for last in range(len(kinds)):
        if errors[last] == math.inf:
            first = last + 1
            continue
        has_next = last + 1 < len(kinds) and errors[last + 1] < math.inf
        if has_next and abs(points[last + 1] - points[last]) < 3 + 2 * errors[last]:
            continue
        middle, across = (first + last) // 2, points[last] - points[first]
        error, point = errors[middle], points[middle]
        if last - first + 1 < _SLIVER:
            error = max(error, _GUESSED)
        side = (origin - point) / abs(origin - point)
        if abs(across) > 2 + 2 * error and error < _GUESSED:
            centre = (points[first] + points[last]) / 2
            point = points[first + np.argmin(np.abs(points[first : last + 1] - centre))]
            # Across a corner, the line between the ends is no surface.
            if abs(point - centre) < 1.5 + error:
                side = 1j * across / abs(across)
        quality = kinds[middle] * (2 + min(abs(across), 8.0)) / (0.5 + error) ** 2
        if last > first and quality > best[3]:
            best = (point, side, error, quality)
        first = last + 1
    return best


class Sightings:
    """The best sighting of each colour so far."""

    def __init__(self, colours: Mapping[str, ColourRange]) -> None:
        self._colours = colours
        self.best: dict[str, Sighting] = {}
        self.ahead: set[str] = set()
        """The colours that are right ahead in the latest picture."""
        self.set_back: dict[str, float] = {}
        """How much farther each colour is than its range, if what was seen under it is floor."""

    def note(self, scan: Scan, beams: Beams, layers: Layers, place: complex, yaw: float) -> None:
        horizon, origin = int(scan.horizon_row), beams.origin(place, yaw)
        hsv, self.ahead = to_hsv(_well_lit(scan.picture[horizon:])), set()
        foot_rows = scan.foot_rows - horizon
        has_foot = np.isfinite(beams.ranges) & (beams.ranges > 1.05 * beams.blind)
        for name, colour in self._colours.items():
            mask, kinds = colour_mask(hsv, colour), np.zeros(len(beams.ranges))
            if cv2.countNonZero(mask):
                kinds, last_rows = _coloured_directions(mask, foot_rows)
            old = self.best.get(name)
            if old and old.error <= _PRECISE and clearance_at(layers, old.point) > _IN_THE_OPEN:
                del self.best[name]
            elif old:
                self._doubt(name, old, kinds, beams, origin, yaw)
            if not kinds.any():
                continue
            is_near = (kinds > 0) & ~(beams.ranges > 1.3 * beams.blind)
            if is_near[len(kinds) // 4 : -len(kinds) // 4].sum() >= _SLIVER:
                self.ahead.add(name)
            if len(measured := np.flatnonzero((kinds > 0) & has_foot)) >= _SLIVER:
                middle = measured[len(measured) // 2]
                share = max(0.0, foot_rows[middle] / last_rows[middle] - 1)
                latest = share * float(beams.ranges[middle])
                self.set_back[name] = max(latest, 0.85 * self.set_back.get(name, 0.0))
            point, side, error, quality = _best_surface(layers, origin, yaw, beams, kinds)
            if quality:
                self._add(name, Sighting(point, side, error, quality, abs(point - origin)))

    def moved(self, shift: complex, turn: float) -> dict[str, Sighting]:
        """The sightings, turned about the grid's corner and then shifted."""
        rotation = cmath.rect(1.0, turn)
        for sighting in self.best.values():
            sighting.point, sighting.side = (
                sighting.point * rotation + shift,
                sighting.side * rotation,
            )
        return self.best

    def _add(self, name: str, new: Sighting) -> None:
        old = self.best.get(name)
        if old and abs(new.point - old.point) < 8 + 2 * (old.error + new.error):
            old.hits, old.misses = old.hits + 1, 0
            new.hits = old.hits
            if new.quality > old.quality * (1.2 if old.is_settled else 0.9):
                self.best[name] = new
        elif not old or new.quality > 2 * old.quality:
            self.best[name] = new

    def _doubt(
        self, name: str, old: Sighting, kinds: Floats, beams: Beams, origin: complex, yaw: float
    ) -> None:
        """Forgets a sighting whose place is in clear view, and has no such colour."""
        length, bearing = cmath.polar((old.point - origin) * cmath.rect(1.0, -yaw))
        beam = int(np.searchsorted(beams.bearings, bearing))
        if not (4 <= beam < len(kinds) - 4 and beams.blind[beam] < length < old.seen_from + 3):
            return
        around = np.abs(beams.bearings - bearing) < (2 + old.error) / length
        if not kinds[around].any() and beams.ranges[beam] > length - 2 - 2 * old.error:
            old.misses += 1
            if old.misses >= min(_MOST_MISSES, old.hits):
                del self.best[name]
