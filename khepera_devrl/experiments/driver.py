"""One driver for every robot: velocity in, through the stop rules; odometry out."""

import threading
import time

from khepera_devrl.control.guard import ROUTINE, Guard
from khepera_devrl.control.odometer import Odometer
from khepera_devrl.robot import Odometry, Robot, RobotState, Velocity
from khepera_devrl.settings.robot import SafetySettings


class Driver:
    """`command` and `cycle` may be called from different threads."""

    def __init__(self, robot: Robot, safety: SafetySettings, lockstep: bool = True) -> None:
        self.robot = robot
        self.guard = Guard(safety, robot.axle_m)
        self.odometer = Odometer(robot.axle_m)
        self.state: RobotState | None = None
        self._on_robot_time = lockstep and robot.simulated_time
        self._lock = threading.Lock()

    def now_s(self) -> float:
        if self._on_robot_time:
            return self.state.stamp_s if self.state else 0.0
        return time.monotonic()

    @property
    def trouble(self) -> str | None:
        return self.robot.trouble or self.guard.objection

    @property
    def fault(self) -> str | None:
        """Trouble that makes an action's outcome untrue, unlike stopping at an obstacle."""
        return None if self.trouble in ROUTINE else self.trouble

    def command(self, velocity: Velocity) -> None:
        with self._lock:
            self.guard.want(velocity, self.now_s())
            self._apply()

    def cycle(self) -> Odometry | None:
        """Take the robot's next state, if one comes, and apply the stop rules again."""
        state = self.robot.advance()
        with self._lock:
            if state:
                self.state = state
                self.guard.observe(state, self.now_s())
            self._apply()
        return self.odometer.update(state) if state else None

    def _apply(self) -> None:
        limits = (self.robot.top_speed_m_s, self.robot.lowest_speed_m_s)
        self.robot.set_wheel_speeds(self.guard.wheels(self.now_s(), *limits))
