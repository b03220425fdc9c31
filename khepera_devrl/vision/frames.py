"""The navigation agent's 84x84 frames, packed the way the ray caster draws them."""

import cv2
import numpy as np

from khepera_devrl.arrays import Packed, Pixels

SIZE = 84


def _turned(pictures: Pixels, channels: int) -> Pixels:
    """Swaps the two axes before the channels', and adds or drops the fourth channel."""
    *batch, lines, places, depth = pictures.shape
    turned = np.empty((*batch, places, lines, channels), np.uint8)
    sources = np.ascontiguousarray(pictures).reshape(-1, lines, places, depth)
    # A picture at a time stays in the cache, and OpenCV turns 4-byte pixels fastest.
    for source, target in zip(sources, turned.reshape(-1, places, lines, channels), strict=True):
        padded = source if depth == 4 else cv2.cvtColor(source, cv2.COLOR_RGB2RGBA)
        if channels == 4:
            cv2.transpose(padded, target)
        else:
            cv2.cvtColor(cv2.transpose(padded), cv2.COLOR_RGBA2RGB, target)
    return turned


def pack(pictures: Pixels) -> Packed:
    """RGB or RGBA pictures [..., row, column, channel] as words [..., column, row]."""
    turned = _turned(pictures, 4)
    return turned.view(np.uint32).reshape(turned.shape[:-1])


def unpack(packed: Packed) -> Pixels:
    return _turned(np.ascontiguousarray(packed).view(np.uint8).reshape(*packed.shape, 4), 3)


def fit(rgb: Pixels) -> Pixels:
    """Any camera's picture as a frame: its central square, so that nothing is squeezed."""
    side = min(rgb.shape[:2])
    top, left = (rgb.shape[0] - side) // 2, (rgb.shape[1] - side) // 2
    square = rgb[top : top + side, left : left + side]
    return np.asarray(cv2.resize(square, (SIZE, SIZE), interpolation=cv2.INTER_AREA))
