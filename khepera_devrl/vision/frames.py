"""The navigation agent's 84x84 frames, packed the way the ray caster draws them."""

import cv2
import numpy as np

from khepera_devrl.arrays import Packed, Pixels

SIZE = 84


def pack(pictures: Pixels) -> Packed:
    """RGB or RGBA pictures [..., row, column, channel] as words [..., column, row]."""
    *batch, rows, columns, channels = pictures.shape
    flat = np.ascontiguousarray(pictures).reshape(-1, columns, channels)
    padded = flat if channels == 4 else cv2.cvtColor(flat, cv2.COLOR_RGB2RGBA)
    return padded.view(np.uint32).reshape(*batch, rows, columns).swapaxes(-1, -2).copy()


def unpack(packed: Packed, channels: int = 3) -> Pixels:
    *batch, columns, rows = packed.shape
    words = np.ascontiguousarray(packed.swapaxes(-1, -2))
    padded = words.view(np.uint8).reshape(-1, columns, 4)
    flat = padded if channels == 4 else cv2.cvtColor(padded, cv2.COLOR_RGBA2RGB)
    return np.asarray(flat, np.uint8).reshape(*batch, rows, columns, channels)


def fit(rgb: Pixels) -> Pixels:
    """Any camera's picture as a frame: its central square, so that nothing is squeezed."""
    side = min(rgb.shape[:2])
    top, left = (rgb.shape[0] - side) // 2, (rgb.shape[1] - side) // 2
    square = rgb[top : top + side, left : left + side]
    return np.asarray(cv2.resize(square, (SIZE, SIZE), interpolation=cv2.INTER_AREA))
