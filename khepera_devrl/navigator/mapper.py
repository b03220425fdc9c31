"""Localisation and mapping: scans and odometry go in, and a map with the robot in it comes out."""

import cmath
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from khepera_devrl.errors import UserError
from khepera_devrl.navigator.beams import Beams
from khepera_devrl.navigator.first_look import FirstLook
from khepera_devrl.navigator.floor_colour import FloorColour
from khepera_devrl.navigator.fusion import NO_HIT, fuse
from khepera_devrl.navigator.grid import BORDER, SIDE, Grid
from khepera_devrl.navigator.localiser import Localiser, wrapped
from khepera_devrl.navigator.matching import disagreement, free_beyond_blind
from khepera_devrl.navigator.occupancy import OCCUPIED
from khepera_devrl.navigator.relocation import FEWEST_POINTS, Relocation
from khepera_devrl.navigator.scan import Scan
from khepera_devrl.navigator.sightings import Sighting, Sightings
from khepera_devrl.robot import Pose, RangeSensor
from khepera_devrl.settings.sensor import ColourRange

_FEWEST_JUDGED = 12
_ODD_SHARE = 0.6
_ODD_PICTURES = 3
_LOST_SHARE, _CARRIED_SHARE = 0.5, 0.33
"""The share of contradicting beams that means lost. It is lower after a cut in the pictures."""
_GRACE_PICTURES = 40


@dataclass
class _Check:
    """The beams that contradict the map during a look around, of those that it can judge."""

    lost_share: float
    wrong: int = 0
    judged: int = 0
    turned_rad: float = 0.0


class Mapper:
    """The grid, the robot's pose in it, and the colours that it has seen.

    A robot that is lost draws a new grid, until `Relocation` finds that in the known one.
    """

    def __init__(
        self,
        cell_m: float,
        odometry: Pose,
        camera_m: tuple[float, float],
        colours: Mapping[str, ColourRange],
        known: Grid | None,
    ) -> None:
        """`camera_m` is the camera's height, and how far it is ahead of the robot's centre."""
        self._camera_m = camera_m
        self.grid = Grid(cell_m, complex(odometry.x_m, odometry.y_m))
        self.localiser = Localiser(self.grid, odometry, camera_m[1])
        self.first_look = FirstLook(self.localiser.place, self.localiser.yaw)
        self.sightings = Sightings(colours)
        self.home: complex | None = self.localiser.place
        """Where the robot started. None while it is lost after being carried."""
        self.relocation = Relocation(known) if known else None
        self.has_saved_map = bool(known)
        self.grids = 1
        """Counts the grids that there have been, so that plans can be dropped with theirs."""
        self._kept: tuple[complex | None, dict[str, Sighting]] = (None, {})
        self._floor_colour = FloorColour()
        self._stamp = self._odd = self._grace = 0
        self._check: _Check | None = None

    @property
    def known(self) -> Grid:
        return self.relocation.known if self.relocation else self.grid

    @property
    def is_checking(self) -> bool:
        """The pictures do not fit the map. A look around tells whether the robot was carried."""
        return self._check is not None

    @property
    def is_puzzled(self) -> bool:
        """The latest picture did not fit the map."""
        return self._odd > 0

    @property
    def look_around(self) -> float:
        """Which way the map needs the robot to turn on the spot: 1 left, -1 right, or 0."""
        return 1.0 if self.is_checking else self.first_look.direction

    def check(self, lost_share: float = _CARRIED_SHARE) -> None:
        self._check = self._check or _Check(lost_share)

    def follow(self, odometry: Pose, scan: Scan) -> Beams:
        """Moves the pose on to a new picture, and returns its beams."""
        before = self.localiser.yaw
        self.localiser.move(odometry, scan)
        self._require_inside(self.localiser.place)
        if self.localiser.has_jumped and not self._grace:
            self.check()
        if self._check:
            self._check.turned_rad += wrapped(self.localiser.yaw - before)
        beams = Beams.of_scan(scan, self.grid.cell_m, *self._camera_m)
        self._add_missed_floor(scan, beams)
        return beams

    def add(self, scan: Scan, beams: Beams) -> None:
        """Corrects the pose by the picture that `follow` was given, and maps it."""
        localiser = self.localiser
        localiser.correct(self.grid, beams)
        if not self._fits_the_map(beams):
            return
        self._fuse(localiser.place, localiser.yaw, beams)
        self.first_look.note(beams, localiser.place, localiser.yaw)
        # Floor that the network missed says nothing of how far away the things beyond it are.
        seen = beams._replace(ranges=np.where(beams.errors == NO_HIT, np.inf, beams.ranges))
        self.sightings.note(scan, seen, self.grid.layers, localiser.place, localiser.yaw)
        if self.relocation and (found := self.relocation.advance(self.grid, localiser.place)):
            self._enter_known(*found)

    def feel(self, ranges: Iterable[tuple[RangeSensor, float]], odometry: Pose) -> None:
        place, yaw = self.localiser.at(odometry)
        self._require_inside(place)
        if not self.is_checking:
            cell_m = self.grid.cell_m
            self._fuse(place, yaw, *(Beams.of_sensor(*reading, cell_m) for reading in ranges))

    def _add_missed_floor(self, scan: Scan, beams: Beams) -> None:
        """Floor that the network took for a near wall gives itself away by colour or motion."""
        localiser, has_no_floor = self.localiser, ~(beams.ranges > 0)
        is_floor = has_no_floor & self._floor_colour.match(scan)
        if is_floor.any():
            is_floor &= free_beyond_blind(self.grid.layers, localiser.place, localiser.yaw, beams)
        if np.count_nonzero(has_no_floor) > 2:
            is_floor |= localiser.floor_in_sight(has_no_floor)
        beams.ranges[is_floor] = 1.25 * beams.blind[is_floor] + 1.5 * NO_HIT
        beams.errors[is_floor] = NO_HIT

    def _fuse(self, place: complex, yaw: float, *fans: Beams) -> None:
        self._stamp += 1
        if boxes := [fuse(self.grid.layers, place, yaw, beams, self._stamp) for beams in fans]:
            lefts, lows, rights, highs = zip(*boxes, strict=True)
            self.grid.refresh((min(lefts), min(lows), max(rights), max(highs)))

    def _require_inside(self, place: complex) -> None:
        if not self.grid.holds(place):
            raise UserError(
                f"the odometry is over {(SIDE // 2 - BORDER) * self.grid.cell_m:.0f} m from the "
                "middle of the map, which is the limit for a robot of this size"
            )

    def _fits_the_map(self, beams: Beams) -> bool:
        localiser = self.localiser
        wrong, judged = disagreement(self.grid.layers, localiser.place, localiser.yaw, beams)
        if self._check:
            self._check.wrong += wrong
            self._check.judged += judged
            if abs(self._check.turned_rad) > math.tau:
                if self._check.wrong > self._check.lost_share * self._check.judged:
                    self._leave_known()
                self._check, self._odd, self._grace = None, 0, _GRACE_PICTURES
            return False
        self._grace = max(0, self._grace - 1)
        if self._grace or judged < _FEWEST_JUDGED or wrong < _ODD_SHARE * judged:
            self._odd = 0
            return True
        self._odd += 1
        if self._odd == _ODD_PICTURES:
            self.check(_LOST_SHARE)
        return False

    def _leave_known(self) -> None:
        if np.count_nonzero(self.known.occupancy().cells == OCCUPIED) < FEWEST_POINTS:
            self.grid.forget_obstacles(math.inf)  # So little could never be found again.
            return
        if not self.relocation:
            self.relocation = Relocation(self.grid, may_have_stayed=True)
            self._kept = self.home, self.sightings.best
        place_m = self.grid.to_metres(self.localiser.place)
        self.grid, self.grids = Grid(self.grid.cell_m, place_m), self.grids + 1
        self.localiser.put(self.grid.to_cells(place_m), self.localiser.yaw, 1e-3)
        self.first_look = FirstLook(self.localiser.place, self.localiser.yaw)
        self.home, self.sightings.best = None, {}

    def _enter_known(self, shift: complex, turn: float) -> None:
        rotation, (home, sightings) = cmath.rect(1, turn), self._kept
        self.grid, self.relocation, self.grids = self.known, None, self.grids + 1
        self.localiser.put(self.localiser.place * rotation + shift, self.localiser.yaw + turn, 1.0)
        self.sightings.best = sightings | self.sightings.moved(shift, turn)
        if home is None:
            home = self.localiser.place if self.home is None else self.home * rotation + shift
        self.home, self._grace = home, _GRACE_PICTURES
