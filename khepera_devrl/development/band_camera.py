"""The fast loop's stripe sensor in a maze or a user's scene."""

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.robot import Body, Lens
from khepera_devrl.settings import Settings
from khepera_devrl.vision.stripes import colour_mask, column_weights, to_hsv
from khepera_devrl.worlds.renderer import Renderer
from khepera_devrl.worlds.scene import Scene

_ROWS, _FEWEST_COLUMNS, _COLUMNS_PER_STRIPE = 6, 60, 6
_POSES_AT_ONCE = 1024


class BandCamera:
    """Draws only the bands of rows that the stripe sensor reads, and coarsely."""

    def __init__(self, settings: Settings, scene: Scene, body: Body) -> None:
        sensor, (width, height) = settings.sensor, settings.arena.image_size
        lens = Lens.of_fov(sensor.fov_deg)
        columns = max(_FEWEST_COLUMNS, _COLUMNS_PER_STRIPE * sensor.stripes)
        bands = list(dict.fromkeys(map(sensor.band, sensor.colours)))
        downs = np.ravel([np.interp(np.arange(_ROWS) + 0.5, (0, _ROWS), rows) for rows in bands])
        self._renderer = Renderer(scene, body, lens, columns, (0.5 - downs) * height / width)
        self._weights = column_weights(lens, columns, sensor.stripes).T / (255 * _ROWS)
        self._colours = [(hsv, bands.index(sensor.band(n))) for n, hsv in sensor.colours.items()]

    def levels(self, poses: Floats, time_s: float) -> Floats:
        """(poses, colours x stripes): the share of each stripe that has each colour."""
        parts = np.split(poses, range(_POSES_AT_ONCE, len(poses), _POSES_AT_ONCE))
        return np.minimum(np.vstack([self._read(part, time_s) for part in parts]), 1.0)

    def _read(self, poses: Floats, time_s: float) -> Floats:
        bands = self._renderer.draw(poses, time_s)[0]
        hsv = to_hsv(bands.reshape(-1, *bands.shape[2:]))
        shape = (len(poses), -1, _ROWS, bands.shape[2])
        masks = (colour_mask(hsv, colour).reshape(shape)[:, band] for colour, band in self._colours)
        return np.hstack([mask.sum(axis=1) @ self._weights for mask in masks])
