"""Finds a panel's colour range in pictures taken all around, under whatever light there is."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from khepera_devrl.arrays import Floats, Pixels
from khepera_devrl.settings.sensor import ColourRange
from khepera_devrl.vision.stripes import colour_mask, to_hsv

_LEAST_CONTRAST = 0.15
_HUE_MARGIN_DEG = 12.0
_MOST_PIXELS = 50_000
_EDGE_COLUMNS = 5


class ColourFit(NamedTuple):
    """A colour range that was fitted to pictures, and how well it separates the panel."""

    colour: ColourRange
    error: float
    """The share of the panel's pixels that are missed, plus that of other pixels that count."""


def _hue_offset_deg(hsv: Pixels, centre_deg: float) -> Floats:
    return np.asarray((hsv[..., 0] * 2.0 - centre_deg + 180) % 360 - 180)


def fit_colour(bands: Pixels, expected: ColourRange) -> ColourFit | None:
    """The colour range that best separates the panel from the rest of the room.

    `bands` is RGB, [picture, row, column, 3]. Returns None if nothing near the `expected` hue
    stands out.
    """
    low, high = expected.hue_deg
    centre_deg = low + (high - low) % 360 / 2
    # Averaging each column over its rows removes the noise that single pixels have.
    columns = to_hsv(bands.mean(axis=1).astype(np.uint8))
    likeness = (
        columns[..., 1]
        / 255
        * np.cos(np.radians(np.minimum(90, 1.5 * np.abs(_hue_offset_deg(columns, centre_deg)))))
    )
    usual, highest = np.quantile(likeness, [0.5, 0.993])
    if highest - usual < _LEAST_CONTRAST:
        return None

    def pixels(chosen: np.ndarray) -> Pixels:
        rgb = bands.transpose(0, 2, 1, 3)[chosen].reshape(-1, 1, 3)
        return to_hsv(np.ascontiguousarray(rgb[:: math.ceil(len(rgb) / _MOST_PIXELS)]))

    panel = pixels(likeness > usual + 0.7 * (highest - usual))
    rest = pixels(likeness < usual + 0.3 * (highest - usual))
    first, last = np.quantile(_hue_offset_deg(panel, centre_deg), [0.005, 0.995]).clip(-75, 75)
    hue_deg = (
        round(centre_deg + first - _HUE_MARGIN_DEG) % 360,
        round(centre_deg + last + _HUE_MARGIN_DEG) % 360,
    )
    min_value = round(float(np.quantile(panel[..., 2], 0.01)) / 255 / 2, 3)
    fits = []
    for saturation in np.arange(2, 45) / 50:
        colour = ColourRange(hue_deg=hue_deg, min_saturation=saturation, min_value=min_value)
        missed, false = (
            1 - colour_mask(panel, colour).mean() / 255,
            colour_mask(rest, colour).mean() / 255,
        )
        fits.append(ColourFit(colour, float(missed + false)))
    # The middle of the thresholds that are as good as the best leaves room for the light to change.
    least = min(fit.error for fit in fits)
    good = [fit for fit in fits if fit.error <= least + 0.004]
    return good[len(good) // 2]


def lost_at_edges(bands: Pixels, colour: ColourRange) -> float:
    """How far inside the panel's true edge the mask ends, as a share of the image's width.

    Cameras blur colour more than brightness, which shaves a dark panel's edges off its mask.
    """
    count, rows, width, _ = bands.shape
    mask = colour_mask(to_hsv(bands.reshape(-1, width, 3)), colour).reshape(count, rows, width)
    filled = sliding_window_view(mask.mean(axis=1) / 255, 2 * _EDGE_COLUMNS, axis=1)
    colours = sliding_window_view(bands.mean(axis=1), 2 * _EDGE_COLUMNS, axis=1)
    inside = filled > 0.5
    left, right = inside[..., :_EDGE_COLUMNS], inside[..., _EDGE_COLUMNS:]
    losses = []
    for edges, order in ((left.all(-1) & ~right.any(-1), 1), (right.all(-1) & ~left.any(-1), -1)):
        window = colours[edges][..., ::order]
        contrast = window[..., :1] - window[..., -1:]
        cover = ((window - window[..., -1:]) * contrast).sum(axis=1) / (
            np.square(contrast).sum(axis=1) + 1e-9
        )
        losses += (cover - filled[edges]).sum(axis=1).tolist()
    return float(np.clip(np.median(losses or [0]), 0, _EDGE_COLUMNS / 2) / width)
