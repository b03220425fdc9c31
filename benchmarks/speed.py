"""Speeds of the learner, the sensor and the commands: python benchmarks/speed.py [NAME...]"""

import subprocess
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np

from common import command, durations, latency, run
from khepera_devrl.development.agents import LearningAgent
from khepera_devrl.development.dsom import Dsom
from khepera_devrl.development.fast_world import FastWorld
from khepera_devrl.development.loop import take_move
from khepera_devrl.development.recordings.formats import SHIPPED
from khepera_devrl.development.training import Training
from khepera_devrl.nodes.supervisor import node_command
from khepera_devrl.robot import Pose
from khepera_devrl.robots.khepera.body import KHEPERA
from khepera_devrl.settings import Settings
from khepera_devrl.vision.stripes import StripeSensor
from khepera_devrl.worlds.arena_camera import ArenaCamera


def dsom() -> None:
    from minisom import MiniSom

    rng = np.random.default_rng(0)
    for inputs in (2, 3, 7):
        points = rng.random((20_000, inputs))
        ours, theirs = Dsom.initial(8, inputs, rng), MiniSom(8, 8, inputs, random_seed=0)
        rate = len(points) / np.median(durations(lambda: ours.train(points, 0.1, 1.75), 9))
        peer = len(points) / np.median(durations(lambda: theirs.train(points, len(points)), 3))
        print(
            f"8x8, {inputs} inputs: {rate:,.0f} updates/s; MiniSom {peer:,.0f}; {rate / peer:.0f}x"
        )


def _picture() -> np.ndarray:
    settings = Settings().updated({"arena.image_size": (640, 480)})
    return ArenaCamera(settings, np.random.default_rng(0), KHEPERA).render(Pose(yaw_rad=0.2))


def stripes() -> None:
    picture, sensor = _picture(), StripeSensor(Settings().sensor)
    print("640x480 image to stripes:", latency(durations(lambda: sensor.read(picture), 2000)))


def image_to_cmd_vel() -> None:
    """Through the sensor's and the learner's processes, while it learns.

    In lockstep each cmd_vel names the image that it answers, which pairs the two exactly.
    """
    import rclpy
    from geometry_msgs.msg import TwistStamped
    from nav_msgs.msg import Odometry
    from rclpy.executors import SingleThreadedExecutor
    from sensor_msgs.msg import Image

    from khepera_devrl.nodes import messages, transport

    transport.make_room_for_images()
    rclpy.init()
    node, answers, delays = rclpy.create_node("benchmark"), [], []
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    images, poses = (
        node.create_publisher(Image, "image_raw", 1),
        node.create_publisher(Odometry, "odom", 1),
    )
    node.create_subscription(TwistStamped, "cmd_vel", answers.append, 10)
    image, odometry, yaw, lost = (
        messages.image(_picture(), "rgb8", messages.stamp(0)),
        Odometry(),
        0.0,
        0,
    )
    with tempfile.TemporaryDirectory() as folder:
        parameters = {"lockstep": True, "out": f"{folder}/run"}
        nodes = [
            subprocess.Popen(node_command(n, parameters), stderr=subprocess.DEVNULL)
            for n in ("stripe_sensor", "dsom_learner")
        ]
        for tick in range(1, 3001):
            yaw += answers[-1].twist.angular.z * 0.05 if answers else 0
            odometry.pose.pose.orientation.z, odometry.pose.pose.orientation.w = (
                np.sin(yaw / 2),
                np.cos(yaw / 2),
            )
            image.header.stamp = odometry.header.stamp = messages.stamp(tick * 0.05)
            poses.publish(odometry)
            time.sleep(0.02)
            answers.clear()
            sent = time.perf_counter()
            images.publish(image)
            while not answers and time.perf_counter() - sent < 0.2:
                executor.spin_once(timeout_sec=0.05)
            delays += [time.perf_counter() - sent] if answers else []
            lost += bool(delays and not answers)
        for process in nodes:
            process.terminate()
            process.wait()
    print(f"640x480 image to cmd_vel: {latency(delays)} over {len(delays)} images, {lost} lost")


def demo() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(10):
            result = command("demo", "--seed", seed, "--out", f"{folder}/{seed}")
            score = command("evaluate", f"{folder}/{seed}")["mean_reward"]
            print(
                f"seed {seed}: {result['seconds']:.0f} s, grew at {result['growth_steps']}, "
                f"{score:.3f}"
            )


def datasets() -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = [SHIPPED]
        for steps in (20_000, 200_000):
            files += [Path(folder, f"{steps}.csv"), Path(folder, f"{steps}.db")]
            command("record", "--steps", steps, "--out", files[-2])
            command("data", "convert", files[-2], files[-1])
        for file in files:
            out = f"{folder}/run_{file.name}"
            result, score = (
                command("learn", "--dataset", file, "--out", out),
                command("evaluate", out),
            )
            print(
                f"{file.name}: {result['seconds']:.1f} s, {result['megabytes']:.0f} MB, "
                f"{score['mean_reward']:.3f}"
            )


def long_run() -> None:
    settings = Settings().with_steps(200_000)
    with (
        tempfile.TemporaryDirectory() as folder,
        LearningAgent(Training.start(settings, Path(folder))) as agent,
    ):
        world = FastWorld(settings)
        blocks = durations(lambda: [take_move(world, agent) for _ in range(20_000)], 9)
    print("microseconds a step, per 20,000 steps:", *(f"{s / 20_000 * 1e6:.0f}" for s in blocks))


def environments() -> None:
    single, many = (
        gymnasium.make("khepera_devrl/Stripes-v0"),
        gymnasium.make_vec("khepera_devrl/Stripes-v0", 1024),
    )
    for env, action, count in ((single, 1, 1), (many, np.ones(1024, int), 1024)):
        env.reset(seed=0)
        rate = count / durations(lambda: env.step(action), 5000).mean()
        print(f"Stripes-v0, {count} at once: {rate:,.0f} steps/s")


if __name__ == "__main__":
    run(dsom, stripes, image_to_cmd_vel, environments, datasets, long_run, demo)
