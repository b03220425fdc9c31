"""Camera images in; stripe levels and a debug image out."""

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import Image

from khepera_devrl.arrays import Pixels
from khepera_devrl.nodes import messages
from khepera_devrl.nodes.shell import Shell, run_node
from khepera_devrl.vision.stripes import StripeSensor


def read_stripes(node: Shell) -> None:
    sensor = StripeSensor(node.settings.sensor)
    stripes = node.create_publisher(Image, "stripes", messages.RELIABLE)
    debug = node.create_publisher(Image, "stripes/debug_image", messages.RELIABLE)

    def read(rgb: Pixels, stamp: Time) -> None:
        stripes.publish(messages.image(sensor.read(rgb).astype(np.float32), "32FC1", stamp))
        if debug.get_subscription_count():
            debug.publish(messages.image(sensor.draw(rgb), "rgb8", stamp))

    messages.subscribe_to_camera(node, read, lambda lens: setattr(sensor, "lens", lens))


def main() -> None:
    run_node("stripe_sensor", ("sensor", "robot"), read_stripes)


if __name__ == "__main__":
    main()
