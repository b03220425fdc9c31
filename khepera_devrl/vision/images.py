"""The bytes of ROS image messages as RGB arrays. It needs no ROS, so bags use it too."""

from typing import Any

import cv2
import numpy as np

from khepera_devrl.arrays import Pixels
from khepera_devrl.errors import UserError

_BYTES_AND_CONVERSION = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    # OpenCV names a pattern by its second row's second and third pixels.
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
}
_WITH_GREY = _BYTES_AND_CONVERSION | {"mono8": (1, cv2.COLOR_GRAY2RGB)}


def decode(message: Any, grey_will_do: bool = False) -> Pixels:
    """Takes a sensor_msgs Image or CompressedImage."""
    data = np.frombuffer(message.data, np.uint8)
    if hasattr(message, "format"):
        bgr = cv2.imdecode(data, cv2.IMREAD_COLOR) if len(data) else None
        if bgr is None:
            raise UserError(f"a compressed image ({message.format!r}) cannot be decoded")
        return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
    encodings = _WITH_GREY if grey_will_do else _BYTES_AND_CONVERSION
    if message.encoding not in encodings:
        known = ", ".join(encodings)
        raise UserError(f"image encoding {message.encoding!r} is not one of {known}")
    depth, conversion = encodings[message.encoding]
    height, width, step = message.height, message.width, message.step
    if not height or not width or step < width * depth or len(data) != height * step:
        raise UserError(f"an image of {width}x{height} with step {step} has {len(data)} bytes")
    pixels = data.reshape(height, step)[:, : width * depth].reshape(height, width, depth)
    return pixels if conversion is None else np.asarray(cv2.cvtColor(pixels, conversion))
