"""Arcs and the smooth mode, judged by where the simulated robot truly goes."""

import math
import time
from collections import deque
from threading import Event

import numpy as np
import pytest

from khepera_devrl.control.smooth_stepper import SmoothStepper
from khepera_devrl.control.stepper import Reading
from khepera_devrl.control.travel import motion_of, slack
from khepera_devrl.errors import UserError
from khepera_devrl.robot import Odometry, Pose, Velocity
from khepera_devrl.robots.driven_world import DrivenWorld
from khepera_devrl.robots.khepera.body import KHEPERA
from khepera_devrl.settings import load_settings
from khepera_devrl.settings.task import Action
from khepera_devrl.worlds.arena import Arena
from support.processes import wait_for

WALL = "format: 1\nwalls: [{through: [[0.4, -1], [0.4, 1]]}]\n"
DRIVES = {"actions.forward.forward_m": 0.1}
MOVES = [
    Action(),
    Action(turn_deg=30),
    Action(turn_deg=-10),
    Action(forward_m=0.05),
    Action(forward_m=-0.03),
    Action(forward_m=0.04, turn_deg=-15),
]


def world_of(smooth):
    changes = {"arena.scene": WALL, "arena.turn_error": 0, "control.smooth": smooth}
    settings = load_settings([], changes | DRIVES)
    arena = Arena(settings, 0, KHEPERA)
    return arena, DrivenWorld(arena, arena, settings, Event(), print)


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize(("turn_deg", "forward_m"), [(90, 0.157), (-3, 0.2), (60, -0.01)])
def test_an_arc_ends_where_its_circle_does(smooth, turn_deg, forward_m):
    arena, world = world_of(smooth)
    assert not world.perform(Action(turn_deg=turn_deg, forward_m=forward_m)).refused
    turn_rad = math.radians(turn_deg)
    radius_m = forward_m / turn_rad
    end = (radius_m * math.sin(turn_rad), radius_m * (1 - math.cos(turn_rad)))
    assert math.dist(arena.pose[:2], end) < 0.012
    assert arena.pose.yaw_rad == pytest.approx(turn_rad, abs=0.03)


@pytest.mark.parametrize("smooth", [False, True])
def test_an_arc_at_a_wall_is_refused_but_still_turns(smooth):
    arena, world = world_of(smooth)
    assert world.perform(Action(forward_m=0.45)).refused
    assert world.perform(Action(forward_m=0.1, turn_deg=10)).refused
    assert arena.pose.yaw_rad == pytest.approx(math.radians(10), abs=0.03)
    assert not arena.touches.count


def test_a_smooth_robot_does_not_stop_between_actions_but_stops_if_none_follows():
    arena, world = world_of(True)
    for _ in range(4):
        world.perform(Action(forward_m=0.04))
        assert min(arena.speeds) > 0.04
    for _ in range(8):
        world.driver.cycle()
    assert not any(arena.speeds)


@pytest.mark.parametrize(("camera_s", "lag_s", "frames"), [(0.05, 0.04, 3), (0.3, 0.1, 10)])
def test_smooth_transitions_are_true_with_a_late_camera_and_slow_wheels(camera_s, lag_s, frames):
    """Each reading is the true turn and distance at its exposure. A tick is 10 ms."""
    settings = load_settings([], {"control.smooth": True, "camera.delay_s": camera_s, **DRIVES})
    stepper, rng = SmoothStepper(settings, False), np.random.default_rng(0)
    commands = deque([Velocity()] * round(lag_s * 100))
    seen = deque([np.zeros(2)] * round(camera_s * 100))
    pose, travel, chosen, kept, dropped = Pose(), np.zeros(2), None, 0, 0
    for tick in range(6000):
        now_s, velocity = tick / 100, commands.popleft()
        pose = pose.moved(velocity.forward_m_s / 100, velocity.turn_rad_s / 100)
        travel = travel + np.array([velocity.turn_rad_s, velocity.forward_m_s]) / 100
        seen.append(travel)
        exposed = seen.popleft()
        if tick % 2 == 0:
            stepper.on_odometry(Odometry(now_s, pose, velocity), now_s)
        if tick % frames == 0:
            stepper.on_reading(Reading(now_s, exposed), now_s)
        stepper.command(now_s)
        if stepper.reading:
            if chosen and (outcome := stepper.outcome()):
                error = np.abs(outcome.levels - chosen[0] - motion_of(chosen[1]))
                assert (error <= 1.05 * slack(motion_of(chosen[1]))).all()
                kept += 1
            dropped += bool(chosen and stepper.broken)
            chosen = (stepper.reading.levels, MOVES[rng.integers(len(MOVES))])
            stepper.start(chosen[1], now_s)
        commands.append(stepper.command(now_s))
    assert kept > 45
    assert dropped <= kept / 20


def test_smooth_needs_to_know_a_real_cameras_delay():
    with pytest.raises(UserError, match="run calibrate"):
        SmoothStepper(load_settings([], {"control.smooth": True}), False)


@pytest.mark.realtime
def test_a_smooth_robot_is_halted_while_its_program_is_busy():
    class Timed(Arena):
        simulated_time = False

        def advance(self):
            time.sleep(0.02)
            self.roll(0.02)
            return self.state(time.time())

    changes = {"control.smooth": True, "sensor.colours": {}, "sensor.ranges.echo.sonar": ["front"]}
    settings = load_settings([], changes)
    robot = Timed(settings, 0, KHEPERA)
    robot.warm_up()
    with DrivenWorld(robot, None, settings, Event(), print) as world:
        world.perform(Action(turn_deg=60))
        assert any(robot.speeds)
        wait_for(lambda: not any(robot.speeds), 1.0)
        assert world.act(Action(turn_deg=60)) is None
