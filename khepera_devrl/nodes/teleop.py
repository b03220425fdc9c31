"""A person's teleop on cmd_vel, for `teach`."""

from collections.abc import Iterator
from contextlib import contextmanager

from sensor_msgs.msg import Image

from khepera_devrl.development.teaching.hands import Hand
from khepera_devrl.nodes import messages
from khepera_devrl.nodes.robot_topics import RobotTopics
from khepera_devrl.nodes.shell import node_of_its_own
from khepera_devrl.nodes.subscriptions import command_timeout_s, subscribe_to_velocity
from khepera_devrl.robot import Velocity
from khepera_devrl.robots.driven_world import DrivenWorld


@contextmanager
def teleop(world: DrivenWorld) -> Iterator[Hand]:
    """Passes cmd_vel to the world's robot, and publishes what that robot senses."""
    driver, settings = world.driver, world.settings
    with node_of_its_own(settings) as (node, spin):
        topics = RobotTopics(node, driver)
        images = node.create_publisher(Image, settings.robot.image_topic, messages.RELIABLE)
        published_s: dict[str, float] = {}

        def obey(velocity: Velocity, _stamp_s: float) -> None:
            driver.remote.timeout_s = command_timeout_s(node)
            driver.command(velocity)

        def is_new(kind: str, stamp_s: float) -> bool:
            before_s, published_s[kind] = published_s.get(kind), stamp_s
            return stamp_s != before_s

        def steer() -> bool:
            spin(0.0)
            driver.follow(driver.remote)
            state, odometry = driver.state, driver.odometry
            if state and odometry and is_new("state", state.stamp_s):
                topics.publish(state, odometry)
            frame = world.camera and world.camera.newest_frame()
            if frame and images.get_subscription_count() and is_new("frame", frame.stamp_s):
                stamp = messages.stamp(frame.stamp_s)
                images.publish(messages.image(frame.rgb, "rgb8", stamp, node.frame_prefix))
            return True

        subscribe_to_velocity(node, obey)
        yield steer
