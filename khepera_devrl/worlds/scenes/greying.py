"""Takes the goal's colour out of everything else."""

from collections.abc import Iterable

import numpy as np

from khepera_devrl.arrays import Pixels
from khepera_devrl.settings.sensor import ColourRange
from khepera_devrl.vision.stripes import colour_mask, to_hsv

_HUE_MARGIN_DEG = 20


def greyed(picture: Pixels, colours: Iterable[ColourRange]) -> Pixels:
    """An RGB or RGBA picture with grey in place of any hue near those colours."""
    picture = picture.copy()
    hsv = to_hsv(np.ascontiguousarray(picture[..., :3]))
    for colour in colours:
        low, high = colour.hue_deg
        hues = ((low - _HUE_MARGIN_DEG) % 360, (high + _HUE_MARGIN_DEG) % 360)
        if (high - low) % 360 + 2 * _HUE_MARGIN_DEG >= 360 or high - low == 360:
            hues = (0, 360)
        near = colour_mask(hsv, ColourRange(hue_deg=hues, min_saturation=0, min_value=0)) > 0
        picture[near, :3] = picture[near, :3].mean(axis=1, keepdims=True)
    return picture
