"""Joins the controller to a robot: its state goes in, and wheel speeds go back."""

import threading
import time

from khepera_devrl.control.controller import Controller, Pilot, RemotePilot
from khepera_devrl.control.odometer import Odometer
from khepera_devrl.robot import Odometry, Robot, RobotState, Velocity, Wheels
from khepera_devrl.settings.robot import SafetySettings


class Driver:
    """Runs the controller on a `Robot` in this process.

    `command` and `cycle` may be called from different threads.
    """

    def __init__(self, robot: Robot, safety: SafetySettings, lockstep: bool = True) -> None:
        self.robot = robot
        self.remote = RemotePilot(safety.command_timeout_s)
        self.controller = Controller(self.remote, safety, robot.body)
        self.odometer = Odometer(robot.body.axle_m)
        self.state: RobotState | None = None
        self.odometry: Odometry | None = None
        self._on_robot_time = lockstep and robot.simulated_time
        self._lock = threading.Lock()

    def now_s(self) -> float:
        if self._on_robot_time:
            return self.state.stamp_s if self.state else 0.0
        return time.monotonic()

    @property
    def trouble(self) -> str | None:
        return self.controller.trouble(self.now_s())

    def command(self, velocity: Velocity) -> None:
        """Drive at this velocity, until the next command or the command timeout."""
        self.remote.want(velocity, self.now_s())
        self.follow(self.remote)

    def follow(self, pilot: Pilot) -> None:
        """Send the wheels what this pilot wants now. It also gets the odometry from here on."""
        with self._lock:
            self.controller.pilot = pilot
            velocity = self.controller.command(self.now_s(), self.robot.trouble)
            self.robot.set_wheel_speeds(Wheels.of(velocity, self.robot.body.axle_m))

    def sense(self) -> Odometry | None:
        """Take the robot's next state, if one comes."""
        if not (state := self.robot.advance()):
            return None
        with self._lock:
            self.state, odometry = state, self.odometer.update(state)
            self.odometry = odometry
            self.controller.observe(state, odometry, self.now_s())
        return odometry

    def cycle(self) -> Odometry | None:
        """Take the robot's next state, and apply the stop rules again."""
        odometry = self.sense()
        self.follow(self.controller.pilot)
        return odometry
