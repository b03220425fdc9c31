"""calibrate: the camera's height and pitch, from a short drive forward and back."""

import math
from collections.abc import Iterator

import numpy as np

from khepera_devrl.arrays import Floats, Pixels
from khepera_devrl.errors import UserError
from khepera_devrl.robot import CameraMount, Velocity
from khepera_devrl.robots.drive_record import DriveRecord, record_drive
from khepera_devrl.robots.driven_world import DrivenWorld
from khepera_devrl.vision import tracks
from khepera_devrl.vision.mount_fit import Sightings, fit_mount, floor_motion

WAY_M = 0.15
_SPEED_M_S = 0.05
_LEAST_WAY_M = 0.06
_STEP_M = 0.01
"""Pictures are tracked this far apart, since each step adds its error."""
_STEPS_BETWEEN_STARTS = 3
_PASSES = 2
_LEAST_LOW_CORNERS = 5
_PLAIN_FLOOR = (
    "the floor shows too little texture to find the camera's height: lay a newspaper in front of "
    "the robot, or measure it and set navigator.camera_height_m"
)


def measure_mount(world: DrivenWorld, delay_s: float) -> CameraMount:
    """Drives `WAY_M` ahead and back, under the stop rules. Over a plain floor it does not start."""
    rest = (Velocity(), delay_s + 0.4)
    picture = record_drive(world, [rest], tracks.grey).pictures[-1]
    if (tracks.corners(picture)[:, 1] > 0.75 * len(picture)).sum() < _LEAST_LOW_CORNERS:
        raise UserError(_PLAIN_FLOOR)
    speed_m_s = min(_SPEED_M_S, world.settings.safety.top_forward_m_s)
    out = record_drive(world, [(Velocity(speed_m_s), WAY_M / speed_m_s), rest], tracks.grey)
    way_m = math.dist(out.poses[0, :2], out.poses[-1, :2])
    back_s = min(way_m, WAY_M) / speed_m_s
    back = record_drive(world, [(Velocity(-speed_m_s), back_s), rest], tracks.grey)
    if way_m < _LEAST_WAY_M:
        raise UserError(
            f"the robot got only {way_m:.2f} m ahead, too little to find the camera's height: "
            "give it 0.5 m of clear floor"
        )
    mount = None
    for _ in range(_PASSES):
        seen = [
            each
            for record in (out, back)
            for each in _sightings(world, record, delay_s, out.poses[0], mount)
        ]
        columns = map(np.concatenate, zip(*seen, strict=True))
        if not (mount := fit_mount(Sightings(*columns)) if seen else None):
            break
    if not mount:
        raise UserError(_PLAIN_FLOOR)
    return mount


def bearings_of_the_view(world: DrivenWorld, pictures: Pixels) -> Floats:
    """While the robot turns: the bearing of what was straight ahead in the first picture."""
    steps_rad = np.zeros(len(pictures))
    for number in range(1, len(pictures)):
        followed = tracks.follow(pictures[number - 1 : number + 1])
        if len(followed.first_px):
            before, after = (
                np.arcsin(tracks.directions(places, pictures.shape[1], world.sensor.lens)[:, 1])
                for places in (followed.first_px, followed.last_px)
            )
            steps_rad[number] = np.median(after - before)
    return np.cumsum(steps_rad)


def _sightings(
    world: DrivenWorld,
    record: DriveRecord,
    delay_s: float,
    origin: Floats,
    guess: CameraMount | None,
) -> Iterator[Sightings]:
    """With a `guess`, the floor's corners are followed more exactly."""
    poses = record.poses_at_frames(delay_s)
    steps = np.hypot(*(poses[:, :2] - poses[0, :2]).T) // _STEP_M
    chosen = np.unique(steps, return_index=True)[1]
    poses, pictures, lens = poses[chosen], record.pictures[chosen], world.sensor.lens
    if world.camera and world.camera.calibration:
        pictures, lens = tracks.undistorted(pictures, world.camera.calibration)
    rows = pictures.shape[1]
    projection = tracks.projection(lens, rows)
    for start in range(0, len(chosen) - _STEPS_BETWEEN_STARTS, _STEPS_BETWEEN_STARTS):
        moves, warps = poses[start:] - poses[start], None
        way = (moves[:, 0] + 1j * moves[:, 1]) * np.exp(-1j * poses[start, 2])
        moves[:, 0], moves[:, 1] = way.real, way.imag
        if guess:
            motions = np.array([floor_motion(guess, move) for move in moves])
            warps = projection @ motions @ np.linalg.inv(projection)
        first_px, last_px, last = tracks.follow(pictures[start:], warps)
        is_long = last >= _STEPS_BETWEEN_STARTS
        yield Sightings(
            tracks.directions(first_px[is_long], rows, lens),
            tracks.directions(last_px[is_long], rows, lens),
            moves[last[is_long]],
            np.full(is_long.sum(), math.dist(poses[start, :2], origin[:2])),
        )
