"""Camera images in; stripe levels and a debug image out."""

import math
import posixpath
import time

import numpy as np
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from khepera_devrl.errors import UserError
from khepera_devrl.nodes import messages
from khepera_devrl.nodes.shell import Shell, run_node
from khepera_devrl.robot import Lens
from khepera_devrl.vision.images import decode
from khepera_devrl.vision.stripes import StripeSensor

_RAW_PREFERRED_S = 1.0


class StripeSensorNode:
    def __init__(self, node: Shell) -> None:
        self._node = node
        self._sensor = StripeSensor(node.settings.sensor)
        self._raw_s = -math.inf
        self._stripes = node.create_publisher(Image, "stripes", messages.RELIABLE)
        self._debug = node.create_publisher(Image, "stripes/debug_image", messages.RELIABLE)
        topic = node.settings.robot.image_topic.removesuffix("/compressed")
        info_topic = posixpath.join(posixpath.dirname(topic), "camera_info")
        node.create_subscription(Image, topic, self._on_raw, messages.NEWEST)
        node.create_subscription(
            CompressedImage, f"{topic}/compressed", self._on_compressed, messages.NEWEST
        )
        node.create_subscription(CameraInfo, info_topic, self._on_info, messages.NEWEST)

    def _on_info(self, message: CameraInfo) -> None:
        self._sensor.lens = Lens.of_camera_info(message) or self._sensor.lens

    def _on_raw(self, message: Image) -> None:
        self._raw_s = time.monotonic()
        self._read(message)

    def _on_compressed(self, message: CompressedImage) -> None:
        # Many cameras publish each frame both ways.
        if time.monotonic() - self._raw_s > _RAW_PREFERRED_S:
            self._read(message)

    def _read(self, message: Image | CompressedImage) -> None:
        try:
            rgb = decode(message)
        except UserError as error:
            self._node.say_trouble(str(error))
            return
        levels = self._sensor.read(rgb).astype(np.float32)
        self._stripes.publish(messages.image(levels, "32FC1", message.header.stamp))
        if self._debug.get_subscription_count():
            self._debug.publish(
                messages.image(self._sensor.draw(rgb), "rgb8", message.header.stamp)
            )


def main() -> None:
    run_node("stripe_sensor", ("sensor", "robot"), StripeSensorNode)


if __name__ == "__main__":
    main()
