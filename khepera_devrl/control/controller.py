"""The one way to any robot's wheels: a pilot's velocity, through the limits and stop rules."""

import math
from abc import ABC, abstractmethod

from khepera_devrl.control.guard import Guard, Objection
from khepera_devrl.robot import Body, Odometry, RobotState, Velocity
from khepera_devrl.settings.robot import SafetySettings


class Pilot(ABC):
    """Whatever chooses the robot's velocity: a learner's actions, a policy, or cmd_vel."""

    @abstractmethod
    def command(self, now_s: float) -> Velocity:
        """What the wheels should do now."""

    @abstractmethod
    def interrupt(self, cause: str) -> None:
        """A fault has stopped the robot, so what was under way did not happen as planned."""

    @abstractmethod
    def trouble(self, now_s: float) -> str | None:
        """Why the pilot itself cannot drive at present."""

    def on_odometry(self, odometry: Odometry, now_s: float) -> None:  # noqa: B027
        """A pilot that needs no odometry ignores it."""

    def on_state(self, state: RobotState, now_s: float) -> None:  # noqa: B027
        """The state that the latest odometry came with, for a pilot that reads its ranges."""


class RemotePilot(Pilot):
    """Holds the last velocity that it was given, until `timeout_s` has passed."""

    def __init__(self, timeout_s: float) -> None:
        self.timeout_s = timeout_s
        self._wanted, self._until_s = Velocity(), -math.inf

    def want(self, velocity: Velocity, now_s: float) -> None:
        self._wanted, self._until_s = velocity, now_s + self.timeout_s

    def command(self, now_s: float) -> Velocity:
        return self._wanted if now_s <= self._until_s else Velocity()

    def interrupt(self, cause: str) -> None:
        """Whoever sends the commands decides when to let go."""

    def trouble(self, now_s: float) -> str | None:
        return "cmd_vel is silent" if any(self._wanted) and now_s > self._until_s else None


class Controller:
    """The robot's state goes in, and a limited, guarded velocity comes out. It does no I/O.

    `now_s` is on the steady clock, or in a simulation on its own.
    """

    def __init__(self, pilot: Pilot, safety: SafetySettings, body: Body) -> None:
        self.pilot, self._guard = pilot, Guard(safety, body)
        self._objection: Objection | None = None

    def observe(self, state: RobotState, odometry: Odometry | None, now_s: float) -> None:
        self._guard.observe(state, now_s)
        if odometry:
            self.pilot.on_odometry(odometry, now_s)
            self.pilot.on_state(state, now_s)

    def command(self, now_s: float, robot_trouble: str | None = None) -> Velocity:
        """What may be sent to the wheels now. A robot that is in trouble is told to stop."""
        if robot_trouble:
            self.pilot.interrupt(robot_trouble)
            self._guard.allow(Velocity(), now_s)
            self._objection = Objection(robot_trouble)
            return Velocity()
        velocity, self._objection = self._guard.allow(self.pilot.command(now_s), now_s)
        if self.fault:
            self.pilot.interrupt(self.fault)
        return velocity

    @property
    def fault(self) -> str | None:
        """Trouble that makes an action's outcome untrue, unlike stopping at an obstacle."""
        return self._objection.text if self._objection and self._objection.is_fault else None

    @property
    def objection(self) -> str | None:
        """What the robot or a stop rule has against the pilot's latest velocity."""
        return self._objection.text if self._objection else None

    def trouble(self, now_s: float) -> str | None:
        """Why the robot is not moving as it otherwise would."""
        return self.objection or self.pilot.trouble(now_s)
