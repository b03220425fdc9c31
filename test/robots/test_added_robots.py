"""A robot that another package adds by an entry point, as docs/extending.md says."""

import os
import signal
from pathlib import Path

import pytest
from geometry_msgs.msg import Twist
from sensor_msgs.msg import Range

import khepera_devrl
from khepera_devrl.errors import UserError

EXAMPLES = Path(__file__).parents[2] / "examples"
ENTRY_POINTS = """
[khepera_devrl.robots]
lamp = own_robot:LampRobot
ring = ring_robot:RingRobot
absent = nowhere:Robot
unfit = pathlib:Path
"""
RING_ROBOT = '''
import math, time
from pathlib import Path
from khepera_devrl.robot import Body, RangeSensor, Robot, RobotState, Wheels

class RingRobot(Robot):
    """Its "port" is a file that shows its speeds. Something touches its back."""

    body = Body(0.05, 0.1, ir=tuple(RangeSensor(f"ir{n}", 45 * n) for n in range(8)))

    def __init__(self, settings):
        self._port, self._speeds, self._travel = Path(settings.robot.port), None, Wheels()

    def set_wheel_speeds(self, speeds_m_s):
        if speeds_m_s != self._speeds:
            self._speeds = speeds_m_s
            with self._port.open("a") as port:
                print(round(speeds_m_s.left, 3), file=port)

    def advance(self):
        time.sleep(0.02)
        self._travel = Wheels(*(t + 0.02 * s for t, s in zip(self._travel, self._speeds or (0, 0))))
        return RobotState(time.time(), self._travel, (*[math.inf] * 4, 0.01, *[math.inf] * 3))
'''


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (info := tmp_path / "site" / "mine-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    (info.parent / "ring_robot.py").write_text(RING_ROBOT)
    for folder in (info.parent, EXAMPLES):
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)


@pytest.mark.slow
def test_it_works_in_doctor_calibrate_learn_up_and_evaluate(cli, tmp_path):
    (file := tmp_path / "mine.yaml").write_text("robot: {kind: lamp}")
    assert cli.json("doctor", "--config", file)["camera_size"] == "120x30"
    assert cli.json("calibrate", "--config", file, "--out", tmp_path / "c.yaml")["reward_reachable"]
    own = ("--config", file, "--calibration", tmp_path / "c.yaml")
    learned = cli.json("learn", *own, "--steps", 200, "--out", tmp_path / "run")
    assert (learned["robot"], learned["warnings"]) == ("lamp", [])
    assert "the robot lamp" in Path(learned["report"]).read_text()
    assert cli.json("up", "--resume", "--steps", 220, "--out", tmp_path / "run")["steps"] == 220
    scored = cli.json("evaluate", tmp_path / "run", "--robot", "lamp", "--episodes", 4)
    assert scored["mean_reward"] > 0.6


def test_the_driver_node_guards_it_and_leaves_it_stopped(cli, ros, tmp_path):
    port = tmp_path / "port"
    assert cli.json("doctor", "--robot", "ring", "--port", port)["ir_m"] == {"ir4": 0.01}
    port.touch()
    driver = ros.start("khepera_driver", {"robot.kind": "ring", "robot.port": str(port)})
    twist, commands, back = Twist(), ros.publisher(Twist, "cmd_vel"), ros.collect(Range, "ir/ir4")
    twist.linear.x = -0.05
    ros.repeat(0.05, lambda: commands.publish(twist))
    ros.until(lambda: len(back) > 25)
    twist.linear.x = 0.5
    ros.until(lambda: "0.08" in port.read_text())
    driver.send_signal(signal.SIGINT)
    ros.until(lambda: driver.poll() == 0)
    speeds = list(map(float, port.read_text().split()))
    assert (set(speeds), speeds[-1]) == ({0.0, 0.08}, 0.0)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "cannot be loaded: No module named 'nowhere'"),
        ("unfit", "no subclass"),
        ("lump", "only sim, gazebo, khepera, topics, absent, lamp, ring, unfit"),
        ("os:system", "robot.kind"),
    ],
)
def test_a_robot_that_cannot_be_had_gets_one_line(cli, tmp_path, name, cause):
    assert cause in cli.refusal("learn", "--robot", name, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_learn_takes_settings_and_needs_no_folder(tmp_path, monkeypatch):
    from own_robot import LampRobot

    monkeypatch.chdir(tmp_path / "site")
    before, robot = set(Path().iterdir()), LampRobot()
    policy = khepera_devrl.learn(robot, steps=120, seed=1, config={"actions.left.turn_deg": 25})
    assert policy.action_names[policy.act([0.6, 0, 0])] == "left"
    assert (set(Path().iterdir()), robot._speeds) == (before, (0, 0))
    with pytest.raises(UserError, match="or a Robot, not"):
        khepera_devrl.learn(LampRobot)
