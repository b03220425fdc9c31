"""The fast loop's simulator: Kheperas in a scene, which take each action in one step."""

import math

import numpy as np
from numba import njit

from khepera_devrl.arrays import Bools, Floats, Ints
from khepera_devrl.control.measures import SIMULATED_RAYS_RAD, Measures
from khepera_devrl.control.obstacles import gaps_of, on_the_way
from khepera_devrl.control.travel import falls_short, motion_of, top_speeds
from khepera_devrl.errors import UserError
from khepera_devrl.robot import Pose, RobotState, Scan, Wheels
from khepera_devrl.robots.khepera.body import KHEPERA
from khepera_devrl.senses import PictureSenses
from khepera_devrl.settings import Settings
from khepera_devrl.worlds.raycast import cast, clearance
from khepera_devrl.worlds.scene import Obstacles
from khepera_devrl.worlds.scenes import scene_of
from khepera_devrl.worlds.scenes.stripe_room import wall_tint

_CREEP_M = 0.005
_FACED_RAD = math.radians(10)
ACTION_S = 0.5
"""About how long a short action takes a robot."""
_STOPPING_S = 0.25
_LIDAR = np.array([(0.0, 0.0, math.degrees(ray), math.inf) for ray in SIMULATED_RAYS_RAD])

StopRule = tuple[Floats, Floats, float, float]
"""The mounts that guard a drive forward and backward, the body's radius, and the gap to keep."""


def _stop_rule(obstacle_m: float) -> StopRule:
    """Each mount reaches as far as its IR sensor must see nothing, by the controller's rule."""
    touching = RobotState(0.0, Wheels(), ir_m=(0.0,) * len(KHEPERA.ir))
    gaps = dict(zip(gaps_of(touching, KHEPERA), KHEPERA.ir, strict=True))
    ahead, behind = (
        np.array([(*gaps[g][2:4], g.direction_deg, obstacle_m - g.gap_m) for g in guarding])
        for guarding in (on_the_way(list(gaps), way_deg) for way_deg in (0, 180))
    )
    return ahead, behind, KHEPERA.radius_m, obstacle_m


class Turntable:
    """Many robots at once, which neither see nor touch each other. `poses` has x, y and yaw."""

    def __init__(self, settings: Settings, rng: np.random.Generator, robots: int = 1) -> None:
        self.settings, self.rng = settings, rng
        arena, colours = settings.arena, list(settings.sensor.colours)
        if sense := next(iter(settings.sensor.topics), None):
            raise UserError(f"the fast loop has no topics for the sense {sense}: use up")
        self.poses = np.zeros((robots, 3))
        self.scene, self.time_s = scene_of(settings), 0.0
        self._obstacles = Obstacles(self.scene, KHEPERA)
        self._camera = None
        # The stripe room's levels follow from its panels' edges, without OpenCV or any picture.
        if colours and not arena.is_stripe_room:
            from khepera_devrl.development.band_camera import BandCamera

            self._camera = BandCamera(settings, self.scene, KHEPERA)
        self._inputs = len(settings.sensor.inputs)
        self._picture_senses = PictureSenses(settings.sensor.extra_senses)
        self._measures = Measures(settings, KHEPERA)
        self._mounts = np.array(
            [(s.x_m, s.y_m, s.direction_deg, s.limits_m[1]) for s in self._measures.sensors]
        ).reshape(-1, 4)
        senses = settings.sensor.senses.items()
        self.extents = np.array([settings.sensor.extent(s) for s, names in senses for _ in names])
        if self._picture_senses.levels:
            from khepera_devrl.worlds.arena_camera import ArenaCamera

            noiseless = settings.updated({"arena.level_noise": 0})
            self._whole_camera = ArenaCamera(noiseless, np.random.default_rng(0), KHEPERA)
        self._panel_colours = np.array(
            [colours.index(name) if name in colours else -1 for name in arena.panels]
        )
        self.motions = np.array(list(map(motion_of, settings.actions.values())))
        """Each action's turn and distance."""
        moving_s = (np.abs(self.motions) / top_speeds(settings)).max(axis=1).mean()
        self.action_s = max(ACTION_S, moving_s + _STOPPING_S * (not settings.control.smooth))
        """How long an action takes on average. Things that move do so for this long."""
        self._stop_rule = _stop_rule(settings.safety.obstacle_m)
        self._unrefused: Bools = np.zeros(robots, dtype=bool)
        self._darts = np.radians([*arena.dart_deg, 0.0])
        self._dart_phase = np.full(robots, len(arena.dart_deg))
        self._dart_side = np.ones(robots)

    def place(self, headings_rad: Floats, robots: Bools | slice = slice(None)) -> None:
        """Put robots at the scene's start."""
        self.poses[robots, :2] = self.scene.start.real, self.scene.start.imag
        self.poses[robots, 2] = headings_rad
        self._dart_phase[robots] = len(self._darts) - 1

    def set_time(self, time_s: float) -> None:
        """Put the things that move where they are at that time."""
        self.time_s = time_s
        self._obstacles.move_to(time_s)

    def act(self, actions: Ints) -> Bools:
        """Takes one action for each robot. Returns which were refused."""
        if actions.min() < 0 or actions.max() >= len(self.motions):
            raise ValueError("an action is an index into action_names")
        return self.move(self.motions[actions])

    def move(self, motions: Floats) -> Bools:
        """The same for rows of a turn and a distance."""
        slip = self.rng.normal(1.0, self.settings.arena.turn_error, len(motions))
        if self.settings.arena.dart_chance:
            self._dart()
        self.set_time(self.time_s + self.action_s)
        walls = self._obstacles.sensed, self._obstacles.touched
        driven_m = np.zeros(len(motions))
        if not _move(self.poses, motions, slip, walls, self._stop_rule, driven_m):
            return self._unrefused
        return falls_short(motions[:, 1], driven_m)

    def read(self) -> Floats:
        """(robots, inputs) noisy readings. The noise on a range is in proportion to its reach."""
        levels = self.read_exactly()
        noise = self.rng.normal(0.0, self.settings.arena.level_noise, levels.shape)
        _add_clipped(levels, noise, self.extents)
        return levels

    def read_exactly(self) -> Floats:
        sensor = self.settings.sensor
        coloured = len(sensor.colours) * sensor.stripes
        levels = np.zeros((len(self.poses), self._inputs))
        walls = self._obstacles.sensed
        if self._camera:
            levels[:, :coloured] = self._camera.levels(self.poses, self.time_s)
        elif coloured:
            fov, tint = math.radians(sensor.fov_deg), self.settings.arena.wall_tint
            _colour_levels(
                levels, self.poses, walls, self._panel_colours, sensor.stripes, fov, tint
            )
        pictured = coloured + self._picture_senses.levels
        if self._picture_senses.levels:
            pictures = (self._whole_camera.render(Pose(*pose), self.time_s) for pose in self.poses)
            levels[:, coloured:pictured] = list(map(self._picture_senses.read, pictures))
        if self._measures.count:
            ranges_m, scans = _ranges_m(self.poses, self._mounts, walls), None
            if sensor.reads_scan:
                scans = Scan(SIMULATED_RAYS_RAD, _ranges_m(self.poses, _LIDAR, walls))
            levels[:, pictured:] = self._measures.of_ranges(ranges_m, scans)
        return levels

    def _dart(self) -> None:
        """Seen from the centre, a panel that moves one way is a robot that turns the other."""
        resting = len(self._darts) - 1
        chance, side = self.rng.random((2, len(self.poses)))
        panel = next(iter(self.settings.arena.panels.values()))
        faced = np.cos(self.poses[:, 2] - math.radians(panel.bearing_deg)) > math.cos(_FACED_RAD)
        starts = faced & (self._dart_phase == resting) & (chance < self.settings.arena.dart_chance)
        self._dart_phase[starts] = 0
        self._dart_side[starts] = np.sign(side[starts] - 0.5)
        self.poses[:, 2] -= self._dart_side * self._darts[self._dart_phase]
        np.minimum(self._dart_phase + 1, resting, out=self._dart_phase)


@njit(cache=True)
def _colour_levels(
    levels: Floats,
    poses: Floats,
    walls: Floats,
    panel_colours: Ints,
    stripes: int,
    fov: float,
    tint: float,
) -> None:
    """Cut the view at every stripe's and panel's edge; one ray then tells what fills each piece."""
    panels, width = len(panel_colours), fov / stripes
    ends = np.empty(2 * panels)
    for robot in range(len(poses)):
        x, y = poses[robot, 0], poses[robot, 1]
        leftmost = poses[robot, 2] + fov / 2
        for end in range(2 * panels):
            row, column = end // 2, 2 * (end % 2)
            direction = math.atan2(walls[row, column + 1] - y, walls[row, column] - x)
            ends[end] = (leftmost - direction) % math.tau
        for stripe in range(stripes):
            start, limit = stripe * width, (stripe + 1) * width
            while start < limit:
                stop = limit
                for edge in ends:
                    if start < edge < stop:
                        stop = edge
                middle = leftmost - (start + stop) / 2
                hit = cast(walls, x, y, middle)[1]
                if 0 <= hit < panels:
                    colour, share = panel_colours[hit], 1.0
                else:
                    colour, share = panel_colours[0], wall_tint(tint, middle)
                if colour >= 0:
                    levels[robot, colour * stripes + stripe] += share * (stop - start) / width
                start = stop


@njit(cache=True)
def _ranges_m(poses: Floats, mounts: Floats, walls: Floats) -> Floats:
    """[robot, sensor], for mounts of x, y, direction and reach. inf beyond that reach."""
    ranges_m = np.empty((len(poses), len(mounts)))
    for robot in range(len(poses)):
        x, y, yaw = poses[robot, 0], poses[robot, 1], poses[robot, 2]
        for sensor, mount in enumerate(mounts):
            ranges_m[robot, sensor] = _range_m(x, y, yaw, mount, walls)
    return ranges_m


@njit(cache=True)
def _range_m(x: float, y: float, yaw: float, mount: Floats, walls: Floats) -> float:
    cos, sin = math.cos(yaw), math.sin(yaw)
    origin_x, origin_y = x + mount[0] * cos - mount[1] * sin, y + mount[0] * sin + mount[1] * cos
    distance = cast(walls, origin_x, origin_y, yaw + math.radians(mount[2]))[0]
    return distance if distance <= mount[3] else math.inf


@njit(cache=True)
def _sees_any(x: float, y: float, yaw: float, mounts: Floats, walls: Floats) -> bool:
    nearest_m = math.inf
    for mount in mounts:
        nearest_m = min(nearest_m, _range_m(x, y, yaw, mount, walls))
    return nearest_m < math.inf


@njit(cache=True)
def _add_clipped(levels: Floats, noise: Floats, extents: Floats) -> None:
    for robot in range(len(levels)):
        for k, extent in enumerate(extents):
            levels[robot, k] = min(extent, max(0.0, levels[robot, k] + noise[robot, k] * extent))


@njit(cache=True)
def _move(
    poses: Floats,
    motions: Floats,
    slip: Floats,
    walls: tuple[Floats, Floats],
    rule: StopRule,
    driven_m: Floats,
) -> bool:
    """Near an obstacle a robot only turns, as the driver would have it. Returns whether any did."""
    (sensed, touched), (ahead, behind, radius_m, obstacle_m) = walls, rule
    any_held = False
    for robot in range(len(poses)):
        pieces = max(1, math.ceil(abs(motions[robot, 1]) / _CREEP_M))
        turn, step_m = motions[robot, 0] * slip[robot] / pieces, motions[robot, 1] / pieces
        for _ in range(pieces):
            x, y, yaw = poses[robot, 0], poses[robot, 1], poses[robot, 2] + turn / 2
            poses[robot, 2] += turn
            if not step_m:
                continue
            new_x, new_y = x + step_m * math.cos(yaw), y + step_m * math.sin(yaw)
            room_m = clearance(touched, new_x, new_y) - radius_m
            bumps = room_m < 0 and room_m + radius_m < clearance(touched, x, y)
            guards = ahead if step_m > 0 else behind
            is_near = room_m < 2 * obstacle_m and _sees_any(x, y, yaw, guards, sensed)
            if bumps or is_near:
                any_held = True
            else:
                poses[robot, 0], poses[robot, 1] = new_x, new_y
                driven_m[robot] += step_m
    return any_held
