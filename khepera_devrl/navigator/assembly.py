"""Makes the navigator for a robot, from the settings and what the robot says of itself."""

import math
from pathlib import Path

from khepera_devrl.errors import UserError
from khepera_devrl.navigator.navigator import Navigator
from khepera_devrl.navigator.occupancy import OccupancyMap
from khepera_devrl.navigator.optics import Calibration, Optics
from khepera_devrl.robot import Body, Lens
from khepera_devrl.settings import Settings
from khepera_devrl.settings.sensor import ColourRange, SensorSettings


def optics_of(
    settings: Settings, body: Body, lens: Lens | None = None, calibration: Calibration | None = None
) -> Optics:
    """A setting wins over the body's figure, and what the camera reports over a setting."""
    own = settings.navigator
    height_m = own.camera_height_m or body.camera.height_m
    if not 0 < height_m < math.inf:
        raise UserError(
            "the camera's height is not known: set navigator.camera_height_m to the lens's "
            "height above the floor, in metres, or measure it with calibrate"
        )
    pitch_deg = body.camera.pitch_deg if own.camera_pitch_deg is None else own.camera_pitch_deg
    fov_deg = lens.fov_deg if lens else settings.sensor.fov_deg
    return Optics(fov_deg, height_m, pitch_deg, calibration)


def radius_of(settings: Settings, body: Body) -> float:
    if not (radius_m := settings.robot.radius_m or body.radius_m):
        raise UserError(
            "the robot's size is not known: set robot.radius_m to its footprint's radius, in metres"
        )
    return radius_m


def colours_of(settings: Settings) -> dict[str, ColourRange]:
    """The colours that the user has set, which include a range that `calibrate` fitted."""
    usual = SensorSettings().colours
    sensed = {name: hsv for name, hsv in settings.sensor.colours.items() if hsv != usual.get(name)}
    return sensed | settings.navigator.colours


def navigator_for(
    settings: Settings,
    body: Body,
    lens: Lens | None = None,
    calibration: Calibration | None = None,
    saved_map: OccupancyMap | None = None,
) -> Navigator:
    """`lens` and `calibration` are what the camera reports, if anything."""
    optics, radius_m = optics_of(settings, body, lens, calibration), radius_of(settings, body)

    own, safety = settings.navigator, settings.safety
    return Navigator(
        fov_deg=optics.fov_deg,
        camera_height_m=optics.height_m,
        camera_pitch_deg=optics.pitch_deg,
        radius_m=radius_m,
        top_forward_m_s=min(safety.top_forward_m_s, body.top_speed_m_s),
        top_turn_rad_s=min(safety.top_turn_rad_s, 2 * body.top_speed_m_s / body.axle_m),
        calibration=calibration,
        camera_ahead_m=own.camera_ahead_m,
        colours=colours_of(settings),
        weights=Path(own.weights) if own.weights else None,
        saved_map=saved_map,
        keep_clear_m=safety.obstacle_m,
    )
