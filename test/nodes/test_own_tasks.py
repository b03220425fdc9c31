"""Tasks of a user's own in the ROS graph, on the emulator and on a stock robot."""

import json
import math
import subprocess

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from std_msgs.msg import Float32, Float64, String

import khepera_devrl
from khepera_devrl.development.datasets import read_recording
from khepera_devrl.robots.khepera.emulator import Emulator
from khepera_devrl.settings import Settings
from support.gallery import FOLDER, NAMES, gallery
from support.hardware import device_flags
from support.processes import COMMAND, running
from support.stock_robot import StockRobot

pytestmark = pytest.mark.slow
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def stored(run):
    return read_recording(run, Settings()).transitions


@pytest.mark.parametrize("name", ["dock", "wander", "follow_line"])
def test_a_gallery_task_runs_in_the_graph(cli, tmp_path, name):
    flags = ("--config", FOLDER / f"{name}.yaml", "--steps", 60, "--out", tmp_path / "run")
    assert cli.json("up", "--robot", "sim", *flags)["steps"] == 60
    data = stored(tmp_path / "run")
    assert data.levels.shape == (60, len(gallery(name).layout.inputs))
    assert np.ptp(data.levels, axis=0).min() > 0
    assert data.ended.any() or data.refused.any()


def test_up_performs_a_learned_chain_or_one_of_its_tasks(cli, tmp_path):
    run, flags = tmp_path / "run", ("up", "--no-learn", "--steps", 60, "--policy", tmp_path / "run")
    cli.json(
        "learn", "--robot", "sim", "--config", FOLDER / "patrol.yaml", "--no-report", "--out", run
    )
    for name, task in (("chain", ()), ("red", ("--task", "to_red"))):
        cli.json(*flags, *task, "--out", tmp_path / name)
        data = stored(tmp_path / name)
        is_blue = (data.next_levels[data.ended, 1] > 0.5).tolist()
        assert is_blue[:3] == ([False] * 3 if task else [True, False, True])
    assert "unknown task 'home'" in cli.refusal(*flags, "--task", "to_red,home")


@pytest.mark.realtime
@pytest.mark.parametrize("name", NAMES)
def test_a_gallery_task_runs_on_the_emulator(cli, tmp_path, name):
    with Emulator(gallery(name)) as emulator:
        flags = (*device_flags(emulator), "--set", "camera.delay_s=0.02", "--no-report")
        task = ("--config", FOLDER / f"{name}.yaml", "--steps", 6, "--out", tmp_path / "run")
        assert cli.json("learn", *flags, *task)["steps"] == 6
        assert any(emulator.arena.travel)
        assert not emulator.arena.touches.count


def test_a_scan_a_number_and_a_reward_come_from_topics_until_one_falls_silent(ros, tmp_path):
    robot = ros.enter_context(StockRobot(ros.namespace, ahead_s=40.0, lidar=True))
    robot.scan_m[[60, 300]] = 0.7, 0.9
    light, reward = ros.publisher(Float64, "light"), ros.publisher(Float32, "reward")
    ros.repeat(0.7, lambda: light.publish(Float64(data=1000 * robot.arena.pose.yaw_rad)))
    rewarding = ros.repeat(0.05, lambda: reward.publish(Float32(data=-robot.arena.pose.yaw_rad)))
    (config := tmp_path / "task.yaml").write_text(
        "sensor: {colours: {}, ranges: {lidar: {scan_sectors: 3}}}\n"
        "sensor.topics: {light: {topic: light}}\n"
        "actions: {left: {turn_deg: 20}, right: {turn_deg: -20}}\n"
        "tasks: [{reward: {topic: reward, pays: 2}}]"
    )
    flags = ("--config", config, "--namespace", ros.namespace, "--out", tmp_path / "run")
    records = ros.collect(String, "transitions")
    with running(*COMMAND, "up", "--robot", "topics", *flags, **PIPES) as up:
        ros.until(lambda: len(records) >= 4)
        rewarding.cancel()
        ros.until(lambda: up.poll() is not None)
        assert f"reward topic /{ros.namespace}/reward was silent" in up.stderr.read()
    data = stored(tmp_path / "run")
    np.testing.assert_allclose(data.next_levels[:, :3] - [0.7, 1.0, 0.9], 0, atol=1e-6)
    turned_deg = np.degrees(data.next_levels[:, 3] - data.levels[:, 3]) / 1000
    np.testing.assert_allclose(turned_deg, np.where(data.actions, -20, 20), atol=3)
    np.testing.assert_allclose(data.rewards, -2 * data.next_levels[:, 3] / 1000, atol=0.02)
    assert not robot.is_moving()
    assert len(khepera_devrl.load_policy(tmp_path / "run").input_names) == 4


def test_a_late_reward_is_shared_among_earlier_actions_and_nan_is_named(ros, tmp_path):
    reward = "tasks.0.reward={topic: praise, late_s: [0.3, 1]}"
    flags = ("--set", reward, "--namespace", ros.namespace, "--out", tmp_path / "run")
    praise, records = ros.publisher(Float32, "praise"), ros.collect(String, "transitions")
    with running(*COMMAND, "up", "--robot", "sim", *flags, **PIPES) as up:
        ros.until(lambda: len(records) >= 2 and praise.get_subscription_count())
        praise.publish(Float32(data=1.0))
        count = len(records)
        ros.until(lambda: len(records) >= count + 6)
        praise.publish(Float32(data=math.nan))
        assert "praise is nan" in up.communicate()[1]
    assert stored(tmp_path / "run").rewards.sum() == pytest.approx(1)


def test_a_teleop_on_cmd_vel_teaches_and_the_robot_goes_on_alone(ros, tmp_path):
    space, twist = f"/{ros.namespace}", Twist()
    twist.angular.z = -1.0
    topics = [f"--set=robot.{name}_topic={space}/{name}" for name in ("cmd_vel", "odom")]
    commands, poses = ros.publisher(Twist, "cmd_vel"), ros.collect(Odometry, "odom")
    ros.repeat(0.1, lambda: commands.publish(twist))
    flags = ("--seconds", 6, "--steps", 10, "--no-report", "--json", "--out", tmp_path / "run")
    with running(
        *COMMAND, "teach", "--teleop", "--robot", "sim", *topics, *flags, **PIPES
    ) as teach:
        ros.until(lambda: teach.poll() is not None)
        result = json.loads(teach.stdout.read())
    assert result["steps"] == result["taught"] + 10
    assert set(stored(tmp_path / "run").actions[: result["taught"]]) - {0} == {2, 4}
    assert len(poses) > 40
