"""Publishes the newest frame of a device, an MJPEG or RTSP stream, or a video file."""

from sensor_msgs.msg import Image

from khepera_devrl.hardware.capture import Capture
from khepera_devrl.nodes import messages, transport
from khepera_devrl.nodes.shell import Shell, run_node

_LOST_S = 1.0


def publish_frames(node: Shell) -> None:
    capture = node.closing.enter_context(Capture(node.settings.camera))
    publisher = node.create_publisher(Image, node.settings.robot.image_topic, messages.RELIABLE)

    def publish() -> None:
        frame = capture.wait_for_frame(_LOST_S)
        node.say_trouble(None if frame else "the camera is lost; reopening it")
        if frame:
            publisher.publish(messages.image(frame.rgb, "rgb8", messages.stamp(frame.stamp_s)))

    node.beside(publish)


def main() -> None:
    transport.make_room_for_images()
    run_node("camera", ("camera",), publish_frames)


if __name__ == "__main__":
    main()
