"""The stripe sensor: the share of each stripe's angle that has a colour."""

from functools import lru_cache, reduce

import cv2
import numpy as np

from khepera_devrl.arrays import Floats, Pixels
from khepera_devrl.robot import Lens
from khepera_devrl.senses import PictureSenses
from khepera_devrl.settings.sensor import ColourRange, SensorSettings


@lru_cache(maxsize=16)
def column_weights(lens: Lens, width: int, stripes: int) -> Floats:
    """(stripes, width): the share of each stripe's angle that each column covers."""
    columns = lens.column_edges_rad(width)
    edges = np.linspace(columns[0], columns[-1], stripes + 1)[:, None]
    overlap = np.minimum(columns[1:], edges[1:]) - np.maximum(columns[:-1], edges[:-1])
    return np.asarray(np.maximum(overlap, 0) / (edges[1] - edges[0]))


def smoothed(band: Pixels, share: float) -> Pixels:
    """`band` averaged over this share of its rows. A vertical blur leaves side edges sharp."""
    rows = round(share * len(band))
    return np.asarray(cv2.blur(band, (1, rows))) if rows > 1 else band


def _widened(sums: np.ndarray, columns: float) -> np.ndarray:
    """Dilates the per-column sums by `columns` on each side, which may be a fraction."""
    if not columns:
        return sums
    whole, part = divmod(columns, 1)
    kernels = (np.ones((1, 2 * (int(whole) + extra) + 1), np.uint8) for extra in (0, 1))
    narrow, wide = (cv2.dilate(sums.astype(np.float64), kernel) for kernel in kernels)
    return np.asarray((1 - part) * narrow + part * wide)


def to_hsv(rgb: Pixels) -> Pixels:
    """RGB as OpenCV's HSV, in which hue runs from 0 to 180."""
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV))


def colour_mask(hsv: Pixels, colour: ColourRange) -> Pixels:
    """A mask that is 255 where a pixel is in the colour range, and 0 elsewhere."""
    low, high = (round(hue / 2) for hue in colour.hue_deg)
    floor = (round(colour.min_saturation * 255), round(colour.min_value * 255))
    ceiling = (round(colour.max_saturation * 255), round(colour.max_value * 255))
    spans = [(low, high)] if low <= high else [(low, 180), (0, high)]
    masks = [cv2.inRange(hsv, (first, *floor), (last, *ceiling)) for first, last in spans]
    return np.asarray(reduce(np.bitwise_or, masks))


class StripeSensor:
    """Turns an RGB image into levels: for each colour and stripe, the share that it covers."""

    def __init__(self, settings: SensorSettings) -> None:
        self.settings = settings
        self.lens = Lens.of_fov(settings.fov_deg)
        self._extra = PictureSenses(settings.extra_senses)

    def band(self, height: int, rows: tuple[float, float] | None = None) -> slice:
        """The image rows of a band, which is `sensor.rows` by default."""
        upper, lower = rows or self.settings.rows
        top = min(int(upper * height), height - 1)
        return slice(top, max(top + 1, round(lower * height)))

    def masks(self, rgb: Pixels) -> list[Pixels]:
        """For each colour, its pixels in its band."""
        colours, smoothing = self.settings.colours.values(), self.settings.smoothing
        bands = {colour.rows for colour in colours}
        hsv = {rows: to_hsv(smoothed(rgb[self.band(len(rgb), rows)], smoothing)) for rows in bands}
        return [colour_mask(hsv[colour.rows], colour) for colour in colours]

    def read(self, rgb: Pixels) -> Floats:
        """The levels from 0 to 1, [colours, stripes], with the leftmost stripe first."""
        if not (masks := self.masks(rgb)):
            return np.zeros((0, self.settings.stripes))
        sums = np.vstack([cv2.reduce(mask, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S) for mask in masks])
        sums = _widened(sums, self.settings.edge_growth * rgb.shape[1])
        weights = column_weights(self.lens, rgb.shape[1], self.settings.stripes)
        levels = np.minimum(sums @ weights.T / [[255 * len(mask)] for mask in masks], 1.0)
        # Readings travel as float32, so every route rounds alike and gives the same transitions.
        return np.asarray(levels.astype(np.float32), dtype=np.float64)

    def levels(self, rgb: Pixels) -> Floats:
        """The part of a reading that is from the picture: the stripes, then other senses."""
        stripes = self.read(rgb).ravel()
        if not self._extra.levels:
            return stripes
        return np.append(stripes, self._extra.read(rgb).astype(np.float32))

    def draw(self, rgb: Pixels) -> Pixels:
        """The image with all but the mask dimmed, and the stripes and their levels on top."""
        height, width = rgb.shape[:2]
        bands = [self.band(height, colour.rows) for colour in self.settings.colours.values()]
        picture, levels = rgb // 2, self.read(rgb)
        for band, mask in zip(bands, self.masks(rgb), strict=True):
            picture[band][mask > 0] = rgb[band][mask > 0]
        angles = self.lens.column_edges_rad(width)
        edges = np.linspace(angles[0], angles[-1], self.settings.stripes + 1)
        columns = np.interp(edges, angles, np.arange(width + 1)).round().astype(int).tolist()
        scale = min(width / self.settings.stripes / 110, height / 250)
        white = (255, 255, 255)
        for stripe, left in enumerate(columns[:-1]):
            right = columns[stripe + 1] - 1
            for line, (band, level) in enumerate(zip(bands, levels[:, stripe], strict=True), 1):
                cv2.rectangle(picture, (left, band.start), (right, band.stop), white)
                below = band.stop + round(line * 32 * scale)
                corner = (left + 3, below if below < height else band.start - below + band.stop)
                font = cv2.FONT_HERSHEY_SIMPLEX
                cv2.putText(picture, f"{level:.2f}", corner, font, scale, white, 1, cv2.LINE_AA)
        return picture
