"""calibrate: the panel's colour, the camera's delay and the true turn, from a spin and a wiggle."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from khepera_devrl.arrays import Floats, Pixels
from khepera_devrl.errors import UserError
from khepera_devrl.robot import Velocity
from khepera_devrl.robots import mount_calibration
from khepera_devrl.robots.drive_record import DriveRecord, record_drive
from khepera_devrl.robots.driven_world import DrivenWorld
from khepera_devrl.settings import Settings
from khepera_devrl.settings.reward import Reward
from khepera_devrl.settings.sensor import SensorSettings
from khepera_devrl.vision import tracks
from khepera_devrl.vision.colour_fit import fit_colour, lost_at_edges
from khepera_devrl.vision.stripes import StripeSensor, smoothed

_SPIN_RAD_S = 0.6
_SPIN_RAD = math.radians(460)
_WIGGLE_RAD_S = 0.4
# Directions and seconds. They are irregular, so that only one delay fits.
_WIGGLE = (
    (0, 0.3),
    (1, 0.3),
    (0, 0.5),
    (-1, 0.6),
    (0, 0.3),
    (1, 0.6),
    (0, 0.7),
    (-1, 0.3),
    (0, 2.0),
)
_LONGEST_DELAY_S = 2.0
_BAND_SIZE = (160, 24)
_SMOOTHINGS = (0.0, 0.3)
_MOST_LOOKS = 20
_SEEN = 0.05


class Calibration(NamedTuple):
    """The settings that were measured, and whether the reward can be reached with them."""

    settings: dict[str, Any]
    reward_reachable: bool
    advice: str


def uncalibrated(settings: Settings, drives: bool = False) -> Settings:
    """A robot on topics reads its range sensors, and may drive, only if an action moves it."""
    changes: dict[str, Any] = {"camera.delay_s": None, "control.turn_scale": 1.0}
    changes |= {"control.smooth": False, "sensor.ranges": {}, "sensor.topics": {}}
    if not settings.sensor.colours:
        changes["sensor.colours"] = SensorSettings().model_dump()["colours"]
    if drives and not settings.moves_straight:
        drive = {"forward_m": mount_calibration.WAY_M}
        changes["actions"] = settings.model_dump()["actions"] | {"calibration_drive": drive}
    return settings.updated(changes)


def calibrate_all(
    world: DrivenWorld, has_panel: bool, drives: bool, say: Callable[[str], None]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings that were measured, and the facts to show.

    With a panel, a drive that fails costs only the camera's height and pitch.
    """
    if has_panel:
        found, is_reachable, advice = calibrate(world, say)
        facts = {
            "colours": found["sensor"]["colours"],
            "turn_scale": found["control"]["turn_scale"],
            "reward_reachable": is_reachable,
            "advice": advice,
        }
    else:
        say("turning a little to time the camera")
        found, facts = {"camera": {"delay_s": round(delay_without_a_panel(world), 3)}}, {}
    facts["camera_delay_s"] = delay_s = found["camera"]["delay_s"]
    if not drives:
        return found, facts
    say("looking at the floor to find the camera's height and pitch")
    try:
        height_m, pitch_deg = mount_calibration.measure_mount(world, delay_s)
    except UserError as error:
        if not has_panel:
            raise
        return found, facts | {"navigator_advice": str(error)}
    mount = {"camera_height_m": round(height_m, 4), "camera_pitch_deg": round(pitch_deg, 2)}
    return found | {"navigator": mount}, facts | mount


def delay_without_a_panel(world: DrivenWorld) -> float:
    """The camera's delay, from how the whole view moves in a wiggle."""
    turns = [(Velocity(0.0, sign * _WIGGLE_RAD_S), seconds) for sign, seconds in _WIGGLE]
    wiggle = record_drive(world, turns, tracks.grey)
    bearing = mount_calibration.bearings_of_the_view(world, wiggle.pictures)
    return _time_camera(wiggle, bearing, "face the robot toward something with more detail")[0]


def calibrate(world: DrivenWorld, say: Callable[[str], None]) -> Calibration:
    """The world must have been opened with `uncalibrated` settings."""
    settings = world.settings
    if (first := next(iter(settings.sensor.colours.items())))[1].rows:
        raise UserError(
            f"the colour {first[0]} has rows of its own, so it is no panel's: give --no-panel, or "
            "leave out the task's settings"
        )
    say("spinning slowly to find the panel")
    spin = _drive(world, [(_SPIN_RAD_S, _SPIN_RAD / _SPIN_RAD_S)])
    sensor = _fit_sensor(spin.pictures, settings.sensor)
    whole = {name: hsv.model_copy(update={"rows": None}) for name, hsv in sensor.colours.items()}
    reader = StripeSensor(sensor.model_copy(update={"rows": (0.0, 1.0), "colours": whole}))
    reader.lens = world.sensor.lens
    share, bearing = _panel(reader, spin.pictures)
    # Turning left, the panel crosses the view from the left, where bearings are positive.
    crossings = np.flatnonzero(
        (bearing[:-1] > 0) & (bearing[1:] <= 0) & (share[1:] > 0.7 * share.max())
    )
    if not len(crossings):
        raise UserError(
            "the panel never crossed the view: check that the camera is on the robot, upright "
            "and not mirrored"
        )
    around = slice(crossings[0], crossings[0] + 2)
    say("facing the panel to time the camera")
    to_go = (spin.yaw_at_frames(0.0)[around.start] - spin.yaw_rad[-1] - 0.3) % math.tau
    _face_panel(world, reader, to_go, share.max())
    wiggle = _drive(world, [(sign * _WIGGLE_RAD_S, seconds) for sign, seconds in _WIGGLE])
    delay_s, facing_rad = _time_camera(
        wiggle,
        _panel(reader, wiggle.pictures)[1],
        "move the panel farther, so that it fits the view",
    )
    yaws = spin.yaw_at_frames(delay_s)
    apart_rad = facing_rad - np.interp(0, -bearing[around], yaws[around])
    turn_scale = max(1, round(apart_rad / math.tau)) * math.tau / apart_rad
    found = {
        "sensor": sensor.model_dump(mode="json", include={"colours", "smoothing", "edge_growth"}),
        "camera": {"delay_s": round(delay_s, 3)},
        "control": {"turn_scale": round(float(turn_scale), 3)},
    }
    return Calibration(
        found, *_judge_reward(settings.updated(found), reader, spin.pictures, yaws * turn_scale)
    )


def _band(world: DrivenWorld, rgb: Pixels) -> Pixels:
    """Nearest-neighbour scaling keeps the noise that the sensor will meet."""
    band = rgb[world.sensor.band(len(rgb))]
    return np.asarray(cv2.resize(band, _BAND_SIZE, interpolation=cv2.INTER_NEAREST))


def _drive(world: DrivenWorld, legs: list[tuple[float, float]]) -> DriveRecord:
    """Turn at each speed for its seconds, and keep the sensor's band of each picture."""
    turns = [(Velocity(0.0, turn_rad_s), seconds) for turn_rad_s, seconds in legs]
    return record_drive(world, turns, partial(_band, world))


def _fit_sensor(bands: Pixels, sensor: SensorSettings) -> SensorSettings:
    options = []
    for smoothing in _SMOOTHINGS:
        seen = np.array([smoothed(band, smoothing) for band in bands])
        colours, error = {}, 0.01 * smoothing
        for name, expected in sensor.colours.items():
            if expected.rows:  # The spin has only the common band.
                colours[name] = expected
                continue
            fit = fit_colour(seen, expected)
            if fit is None:
                raise UserError(
                    f"no {name} panel was seen: stand it upright about 0.5 m away, at the camera's "
                    "height and in good light. The navigator needs none: give --no-panel"
                )
            colours[name], error = fit.colour, error + fit.error
        lost = np.mean([lost_at_edges(seen, colour) for colour in colours.values()])
        found = {"colours": colours, "smoothing": smoothing, "edge_growth": round(float(lost), 4)}
        options.append((error, sensor.model_copy(update=found)))
    return min(options, key=lambda option: option[0])[1]


def _panel(reader: StripeSensor, bands: Pixels) -> tuple[Floats, Floats]:
    """Per picture, the share of the view that the first colour fills, and its bearing."""
    filled = np.array([reader.masks(band)[0].mean(axis=0) / 255 for band in bands])
    filled[filled < filled.max() / 2] = 0
    edges = reader.lens.column_edges_rad(filled.shape[1])
    filled *= np.diff(edges) / (edges[-1] - edges[0])
    share = filled.sum(axis=1)
    return share, -filled @ (edges[:-1] + edges[1:]) / 2 / (share + 1e-9)


def _face_panel(world: DrivenWorld, reader: StripeSensor, turn_rad: float, full: float) -> None:
    for _ in range(_MOST_LOOKS):
        world.turn(turn_rad)
        (share,), (bearing,) = _panel(reader, _drive(world, [(0.0, 0.3)]).pictures[-1:])
        if share > 0.7 * full and abs(bearing) < math.radians(4):
            return
        turn_rad = (
            bearing if share > _SEEN * full else math.radians(world.settings.sensor.fov_deg) / 2
        )
    raise UserError("the robot could not face the panel: remove other things of its colour")


def _time_camera(wiggle: DriveRecord, bearing: Floats, advice: str) -> tuple[float, float]:
    """The delay at which odometry best explains the panel's bearing, and the yaw that faces it."""
    turned = np.diff(wiggle.yaw_rad, prepend=wiggle.yaw_rad[0])
    # The wheels may slip more one way than the other.
    totals = [np.cumsum(np.maximum(turned, 0)), np.cumsum(np.minimum(turned, 0))]

    def misfit(delay_s: float) -> float:
        known = [np.interp(wiggle.frame_s - delay_s, wiggle.odometry_s, total) for total in totals]
        terms = np.column_stack([*known, np.ones(len(bearing))])
        return float(np.var(terms @ np.linalg.lstsq(terms, bearing, rcond=None)[0] - bearing))

    delay_s = min(np.arange(0, _LONGEST_DELAY_S, 0.005).tolist(), key=misfit)
    if misfit(delay_s) >= 0.3 * np.var(bearing):
        raise UserError(f"the camera could not be timed: {advice}")
    return delay_s, float(np.mean(wiggle.yaw_at_frames(delay_s) + bearing))


def _judge_reward(
    settings: Settings, reader: StripeSensor, bands: Pixels, yaws: Floats
) -> tuple[bool, str]:
    task = settings.tasks[0]
    if set(task.senses) - set(settings.sensor.colours) or not task.is_a_threshold:
        return True, "the first task needs more than colours, so a spin cannot judge its reward"
    levels = np.array([reader.read(band).ravel() for band in bands])
    levels = np.pad(levels, [(0, 0), (0, len(settings.sensor.inputs) - levels.shape[1])])
    rewarded = Reward(task, settings)(levels) * (yaws - yaws[0] < math.tau)
    window_deg = math.degrees(rewarded @ np.abs(np.gradient(yaws)))
    turns = [abs(action.turn_deg) for action in settings.actions.values() if action.turn_deg]
    verdict = f"the reward comes over {window_deg:.0f} degrees of heading"
    if window_deg > 0.75 * settings.sensor.fov_deg:
        return True, f"{verdict}, which is too easy: move the panel farther away"
    if window_deg >= 0.7 * min(turns, default=1.0):
        return True, f"{verdict}, so it can be reached"
    rows = reader.masks(bands[levels.sum(axis=1).argmax()])[0].mean(axis=1)
    top, bottom = rows[:3].mean(), rows[-3:].mean()
    if min(top, bottom) < 0.6 * rows.max():
        move = "up" if top < bottom else "down"
        return False, f"{verdict}: the panel does not fill the stripes' height, so move it {move}"
    return False, f"{verdict}, too few to reach it: move the panel closer, or use a wider one"
