"""teach: by keys, and from a bag. The test with a teleop on cmd_vel is with the nodes."""

import json
import math
import os
import pty
import subprocess
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.rosbag2 import Writer

import khepera_devrl
from khepera_devrl.control.travel import motion_of, slack
from khepera_devrl.development.datasets import read_recording
from khepera_devrl.development.teaching.cutter import Cutter
from khepera_devrl.robot import Odometry, Pose, Velocity
from khepera_devrl.settings import Settings, load_settings
from support import bags
from support.processes import COMMAND, running
from support.teacher import driven_score

ARCS = load_settings(
    [], {"actions.arc": {"turn_deg": 20, "forward_m": 0.05}, "actions.nudge.turn_deg": 2}
)


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 0.5, -1.4]), st.sampled_from([0, 0.07]), st.integers(1, 40)),
        max_size=8,
    )
)
def test_each_cut_moved_as_its_action_does(legs):
    """Each reading is the true turn and distance so far."""
    cutter, pose, travel, rows, now_s = Cutter(ARCS), Pose(), np.zeros(3), [], 0.0
    for turn_rad_s, forward_m_s, ticks in legs:
        for _ in range(ticks):
            now_s, pose = now_s + 0.05, pose.moved(forward_m_s / 20, turn_rad_s / 20)
            travel = travel + np.array([turn_rad_s, forward_m_s, 0]) / 20
            cutter.add_reading(now_s, travel)
            rows += cutter.add_odometry(Odometry(now_s, pose, Velocity()))
    rows += cutter.finish()
    for row in rows:
        motion = motion_of(list(ARCS.actions.values())[row.action])
        assert (np.abs((row.next_levels - row.levels)[:2] - motion) <= 1.01 * slack(motion)).all()
        assert (row.next_levels != row.levels).any() or not motion.any()
    assert rows or not any(leg[1:] >= (0, 30) and not leg[1] for leg in legs)


@pytest.mark.slow
def test_two_minutes_of_clumsy_driving_teach_the_reference_task():
    assert driven_score(0)[0] >= 0.7


@pytest.fixture(scope="module")
def driving(tmp_path_factory):
    """A minute of swaying past the panel and around, with short pauses and a light sensor."""
    path, yaw = tmp_path_factory.mktemp("driving") / "bag", 0.0
    with Writer(path, version=9) as writer:
        connections = {}
        for tick in range(1200):
            time_s = bags.START_S + tick / 20
            rate = (tick % 40 >= 14) * (1.0 if tick > 900 else 0.9 * math.cos(tick / 31))
            yaw = math.remainder(yaw + rate / 20, math.tau)
            for topic, message in (
                ("/odom", bags.odometry(time_s, yaw, rate)),
                ("/light", bags.new("std/Float64", 500 * math.cos(yaw))),
                ("/image_raw", bags.image(time_s, bags.picture(yaw))),
            ):
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=bags.STORE)
                writer.write(
                    connections[topic], int(time_s * 1e9), bags.STORE.serialize_cdr(message, kind)
                )
    return path


@pytest.mark.slow
def test_a_bag_of_free_driving_teaches_and_the_robot_goes_on_alone(cli, driving, tmp_path):
    teach = ("teach", "--bag", driving, "--no-report", "--out")
    taught = cli.json(*teach, tmp_path / "bag")["taught"]
    assert cli.json("evaluate", tmp_path / "bag")["mean_reward"] >= 0.7
    result = cli.json(*teach, tmp_path / "both", "--robot", "sim", "--steps", 20)
    assert (result["taught"], result["steps"]) == (taught, taught + 20)
    assert "--robot" in cli.refusal(*teach, tmp_path / "none", "--steps", 20)


@pytest.mark.slow
def test_a_bags_numbers_are_a_sense_with_no_camera(cli, driving, tmp_path):
    teach = ("teach", "--bag", driving, "--no-report", "--out", tmp_path / "run")
    (config := tmp_path / "task.yaml").write_text(
        "sensor: {colours: {}, topics: {light: {topic: light}}}\n"
        "tasks: [{reward: {sense: light, at_least: 480}}]"
    )
    lost = ("--set", "sensor.topics.light.topic=lux")
    assert "no topic lux" in cli.refusal(*teach, "--config", config, *lost)
    cli.json(*teach, "--config", config)
    policy = khepera_devrl.load_policy(tmp_path / "run")
    assert [policy.action_names[policy.act([lux])] == "stop" for lux in (499, 0)] == [True, False]


def test_the_keys_need_a_terminal(cli, tmp_path):
    assert "need a terminal" in cli.refusal("teach", "--out", tmp_path / "run")


@pytest.mark.realtime
@pytest.mark.slow
def test_a_held_arrow_key_turns_the_robot_and_enter_ends_the_lesson(tmp_path):
    keys, terminal = pty.openpty()
    flags = ("--robot", "sim", "--steps", 0, "--no-report", "--json", "--out", tmp_path / "run")
    pipes = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with running(*COMMAND, "teach", *flags, **pipes) as teach:
        assert "arrow keys" in teach.stderr.readline()
        for _ in range(120):
            os.write(keys, b"\x1b[D")
            time.sleep(0.04)
        time.sleep(2)
        os.write(keys, b"\n")
        result = json.loads(teach.communicate()[0])
    recording = read_recording(tmp_path / "run", Settings())
    taken = [recording.layout.actions[action] for action in recording.transitions.actions]
    assert result["steps"] == result["taught"] == len(taken)
    assert set(taken) == {"left", "slow_left", "stop"}
    assert taken[-1] == "stop"
