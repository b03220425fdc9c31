"""The navigator: pictures, odometry and an order go in, and a velocity comes out."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from khepera_devrl.arrays import Floats, Pixels
from khepera_devrl.errors import UserError
from khepera_devrl.navigator.eyesight import Eyesight
from khepera_devrl.navigator.grid import RADIUS, Grid
from khepera_devrl.navigator.journey import MOST_DOUBTS, Journey
from khepera_devrl.navigator.localiser import wrapped
from khepera_devrl.navigator.mapper import Mapper
from khepera_devrl.navigator.motion import Agility, Motion
from khepera_devrl.navigator.occupancy import OccupancyMap
from khepera_devrl.navigator.optics import Calibration, Optics
from khepera_devrl.navigator.orders import Explore, Find, GoTo, Task
from khepera_devrl.navigator.range_finder import RangeFinder
from khepera_devrl.navigator.scan import Scan
from khepera_devrl.navigator.search import Search
from khepera_devrl.navigator.sightings import COLOURS
from khepera_devrl.navigator.warm_up import warm_up
from khepera_devrl.robot import Pose, RangeSensor, Velocity
from khepera_devrl.settings.sensor import ColourRange

_SLOWEST_S = 0.2
_STUCK = "it is stuck: backing out has not freed it"
_CANNOT_TURN = "it is stuck: it tries to look around, but does not turn"
_DOUBTS_WHEN_EXPLORING = 6
"""Exploring always ends with no way left, so it doubts that less."""
_MOST_LOOKS = 8
"""Turning on the spot may take as long as this many full turns would."""


class Navigator:
    """Drives a round robot with a camera and odometry through a place that it has never seen.

    `fov_deg` is horizontal, and a positive pitch looks down. `calibration` describes a lens
    with distortion. `colours` adds to the colours that can be found, or changes them. With
    `saved_map`, the robot first finds itself in that map. `keep_clear_m` is the room that the
    robot's own stop rules insist on.

    Points are in the map's frame: the odometry's as it was at the start, or the saved map's.
    """

    def __init__(
        self,
        *,
        fov_deg: float,
        camera_height_m: float = math.nan,
        camera_pitch_deg: float = 0.0,
        radius_m: float,
        top_forward_m_s: float,
        top_turn_rad_s: float,
        calibration: Calibration | None = None,
        camera_ahead_m: float = 0.0,
        colours: Mapping[str, ColourRange] | None = None,
        weights: Path | None = None,
        saved_map: OccupancyMap | None = None,
        keep_clear_m: float = 0.0,
    ) -> None:
        _require_positive(
            radius_m=radius_m, top_forward_m_s=top_forward_m_s, top_turn_rad_s=top_turn_rad_s
        )
        if not abs(camera_ahead_m) <= 3 * radius_m:
            raise UserError(f"camera_ahead_m must be within 3 times radius_m, not {camera_ahead_m}")
        self.optics = Optics(fov_deg, camera_height_m, camera_pitch_deg, calibration)
        self._range_finder = RangeFinder(self.optics, weights)
        self._cell_m, self._ahead_m = radius_m / RADIUS, camera_ahead_m
        self._top = Velocity(top_forward_m_s, top_turn_rad_s)
        self._colours, self._keep_clear_m = COLOURS | dict(colours or {}), keep_clear_m
        self._saved = Grid.of_map(saved_map, self._cell_m) if saved_map else None
        self._search, self._eyesight = Search(), Eyesight()
        self._mapper: Mapper | None = None
        self._task: Task | None = None
        self._place, self._yaw = 0j, 0.0
        self._seen_s = self._steered_s = math.nan
        self._picture_s = self._command_s = _SLOWEST_S
        self._looking_since_s = math.inf
        self.scan: Scan | None = None
        """The ranges in the latest picture."""
        self.trouble: str | None = None
        """Why the robot stands still, though it has an order."""
        warm_up()

    def find(self, colour: str) -> None:
        """Searches for something of that colour, and stops within 0.1 m of it."""
        name = next((name for name in self._colours if name.lower() == colour.strip().lower()), "")
        if not name:
            raise UserError(f"unknown colour {colour!r}: it knows {', '.join(self._colours)}")
        self._task = Find(self._journey(explores=True), name, self._keep_clear_m)

    def go_to(self, x_m: float, y_m: float) -> None:
        if not (math.isfinite(x_m) and math.isfinite(y_m)):
            raise UserError(f"the point to go to must be finite, not {x_m}, {y_m}")
        self._task = GoTo(self._journey(), complex(x_m, y_m))

    def go_back(self) -> None:
        """Returns to where the first picture was taken."""
        self._task = GoTo(self._journey(), None)

    def explore(self) -> None:
        """Sees all the floor that the robot can reach."""
        self._task = Explore(self._journey(explores=True, most_doubts=_DOUBTS_WHEN_EXPLORING))

    def cancel(self) -> None:
        self._task = self.trouble = None

    @property
    def arrived(self) -> bool:
        """Whether the order is done."""
        return bool(self._task and self._task.arrived)

    @property
    def failure(self) -> str | None:
        """Why the order has ended undone."""
        return self._task.failure if self._task else None

    @property
    def is_located(self) -> bool:
        """False while the robot does not know where it is in the map."""
        return not (self._mapper.relocation if self._mapper else self._saved)

    @property
    def pose(self) -> Pose:
        place_m = self._mapper.grid.to_metres(self._place) if self._mapper else 0j
        return Pose(place_m.real, place_m.imag, wrapped(self._yaw))

    @property
    def map(self) -> OccupancyMap:
        grid = self._mapper.known if self._mapper else self._saved
        return (grid or Grid(self._cell_m, 0j)).occupancy()

    @property
    def plan(self) -> Floats:
        """Rows of x and y along the way that the robot means to take."""
        if not (self._mapper and (task := self._under_way)):
            return np.empty((0, 2))
        path_m = self._mapper.grid.to_metres(0j) + task.journey.path * self._cell_m
        return np.column_stack([path_m.real, path_m.imag])

    def step(self, rgb: Pixels, odometry: Sequence[float], stamp_s: float) -> Velocity:
        """Takes a picture with the odometry (x, y, yaw) of its time, at 5 Hz or more."""
        self.see(rgb, odometry, stamp_s)
        return self.steer(odometry, stamp_s)

    def see(self, rgb: Pixels, odometry: Sequence[float], stamp_s: float) -> None:
        """The first half of `step`: maps the picture, and plans."""
        pose = _checked(odometry, stamp_s)
        self.see_scan(self._range_finder.measure(rgb), pose, stamp_s)

    def see_scan(self, scan: Scan, odometry: Pose, stamp_s: float) -> None:
        """`see`, for ranges that were measured elsewhere."""
        if not self._mapper:
            camera_m = self.optics.height_m, self._ahead_m
            self._mapper = Mapper(self._cell_m, odometry, camera_m, self._colours, self._saved)
        mapper, localiser, grids = self._mapper, self._mapper.localiser, self._mapper.grids
        self._picture_s = _period(self._picture_s, stamp_s - self._seen_s)
        self.scan, self._seen_s, beams = scan, stamp_s, mapper.follow(odometry, scan)
        layers, has_looked_around = mapper.grid.layers, self._eyesight.looks_around
        self._eyesight.judge(scan, beams, layers, localiser.place, localiser.yaw, stamp_s)
        if not self._eyesight.blindness:
            if has_looked_around:  # Ground that vanished may mean that the robot was carried.
                mapper.check()
            mapper.add(scan, beams)
        self._place, self._yaw = localiser.place, localiser.yaw
        if not (task := self._under_way) or self._eyesight.blindness or mapper.look_around:
            return
        if mapper.grids != grids:
            task.journey.restart()
        if localiser.is_slipping:
            task.journey.bump(mapper.grid, self._place, self._yaw)
        task.look(mapper)

    def feel(self, ranges: Iterable[tuple[RangeSensor, float]], odometry: Sequence[float]) -> None:
        """Adds the readings of IR sensors, sonars or a lidar's beams to the map."""
        if self._mapper:
            self._mapper.feel(ranges, _checked(odometry))

    def steer(self, odometry: Sequence[float], now_s: float) -> Velocity:
        """The second half of `step`. Call it with the newest odometry, if pictures come late."""
        pose, mapper, self.trouble = _checked(odometry, now_s), self._mapper, None
        self._command_s, self._steered_s = _period(self._command_s, now_s - self._steered_s), now_s
        if not mapper:
            return Velocity()
        self._place, self._yaw = mapper.localiser.at(pose)
        if not (task := self._under_way):
            self._looking_since_s = math.inf
            return Velocity()
        motion = self._motion(task, mapper, now_s)
        if task.journey.is_stuck:
            task.failure = _STUCK
        if not self._under_way:
            return Velocity()
        return Velocity(motion.forward * self._cell_m, motion.turn)

    @property
    def _under_way(self) -> Task | None:
        return None if self.arrived or self.failure else self._task

    def _journey(self, explores: bool = False, most_doubts: int = MOST_DOUBTS) -> Journey:
        return Journey(self._search, self._keep_clear_m / self._cell_m, explores, most_doubts)

    def _motion(self, task: Task, mapper: Mapper, now_s: float) -> Motion:
        agility, self.trouble = self._agility(), self._eyesight.blindness
        turns = float(self._eyesight.looks_around) if self.trouble else mapper.look_around
        if not mapper.grid.holds(self._place):
            self.trouble, turns = "the odometry has left the map", 0.0
        self._looking_since_s = min(self._looking_since_s, now_s) if turns else math.inf
        if now_s - self._looking_since_s > _MOST_LOOKS * math.tau / agility.turn:
            task.failure, self._looking_since_s = _CANNOT_TURN, math.inf
        if self.trouble or turns:
            task.journey.wait(now_s)
            return Motion(0.0, agility.turn * turns)
        motion = task.steer(mapper, self._place, self._yaw, now_s, agility)
        if motion.forward > 0 and (doubt := self._eyesight.reason_only_to_turn(self._place)):
            self.trouble = doubt
            return Motion(0.0, motion.turn)
        return Motion(0.0, motion.turn) if mapper.is_puzzled else motion

    def _agility(self) -> Agility:
        """The limits, lowered so that pictures in a row overlap, and no command overshoots."""
        assert self.scan
        view_rad = float(self.scan.bearings_rad[-1] - self.scan.bearings_rad[0])
        forward = self._top.forward_m_s / self._cell_m
        gain = min(max(3.0, 1.5 * forward / RADIUS), 5.0, 0.7 / self._command_s)
        return Agility(
            forward=min(forward, 0.8 * gain * RADIUS, 2.5 / self._picture_s),
            turn=min(self._top.turn_rad_s, 0.28 * view_rad / max(self._picture_s, 0.15)),
            gain=gain,
        )


def _period(mean_s: float, latest_s: float) -> float:
    return mean_s + 0.2 * (min(latest_s, 1.0) - mean_s) if latest_s > 0 else mean_s


def _require_positive(**figures: float) -> None:
    for name, figure in figures.items():
        if not (isinstance(figure, int | float | np.number) and 0 < figure < math.inf):
            raise UserError(f"{name} must be a number above 0, not {figure!r}")


def _checked(odometry: Sequence[float], stamp_s: float = 0.0) -> Pose:
    if len(odometry) != 3:
        raise UserError(f"odometry must be x, y and yaw, not {len(odometry)} numbers")
    pose = Pose(*map(float, odometry))
    if not all(map(math.isfinite, pose)):
        raise UserError(f"the odometry is NaN or infinite: {tuple(pose)}")
    if not math.isfinite(stamp_s):
        raise UserError(f"the time stamp is NaN or infinite: {stamp_s}")
    return pose
