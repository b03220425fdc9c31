"""What every node shares: parameters from the settings schema, stopping, and one-line errors."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from threading import Event, Thread
from typing import Any

import rclpy
from pydantic import BaseModel, Field
from pydantic.fields import FieldInfo
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from khepera_devrl.errors import UserError, one_line
from khepera_devrl.passwords import hide_passwords_from_ps
from khepera_devrl.processes.interruption import SUPERVISOR_VARIABLE, stop_requests
from khepera_devrl.settings import Settings, load_settings
from khepera_devrl.settings.loading import validate
from khepera_devrl.settings.parameter_file import read_settings
from khepera_devrl.settings.section import Section

_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")
_SUPERVISOR_CHECK_S = 0.05
_SUSPENDED, _ENDED = b"T", b"Z"


class Options(Section):
    """Parameters that say how a node is wired, beside the settings."""

    config: str = ""
    """A YAML file of settings. Other parameters win over it."""
    lockstep: bool = False
    """The simulation advances only once its last stamp has been answered on cmd_vel."""
    needs_odometry: bool = False
    """Give no stripes until odometry comes, without which a frozen camera goes unnoticed."""
    pictures: bool = True
    """Publish the pictures of a robot that is its own camera."""
    out: str = ""
    """The run's folder."""
    resume: bool = False
    """Go on with the run in that folder."""
    policy: str = ""
    """A run to start from or to perform, or a shipped maze policy."""
    task: str = ""
    """What to perform: a task of that run, or several with commas. RUN:TASK is another run's."""
    learn: bool = True
    """Learn, rather than only perform the policy."""
    endless: bool = True
    """Perform until stopped, rather than for the task's steps."""
    store: str = "transitions.db"
    """The replay store's file."""
    dataset: str = ""
    """A recording to play back to the learner."""
    sample: int = Field(default=0, ge=0, le=2**31)
    """Play back only this many transitions, drawn at random. 0 plays all."""
    env: str = "static"
    """static, random-goal, procedural, a maze or twin file, or lab:<level>."""
    episodes: int = Field(default=0, ge=0, le=2**31)
    """End after this many episodes. 0 never ends."""
    hurry: bool = False
    """In lockstep, go as fast as the answers come, rather than at 30 frames a second."""
    scores: str = ""
    """A JSON file to keep the episodes' scores in."""
    find: str = ""
    """The navigator's first order: a colour to search for."""
    to: str = ""
    """Or a point to go to, as X,Y in metres in the map's frame."""
    explore: bool = False
    """Or to map all that can be reached."""
    go_back: bool = Field(default=False, alias="return")
    """After that order, come back to the start."""
    map: str = ""
    """A map in Nav2's format, or a run, to start from."""


class Shell(Node):  # type: ignore[misc]
    """A ROS node with its settings, a request to stop, and things to close when it ends."""

    def __init__(
        self,
        name: str,
        sections: tuple[str, ...],
        stop: Event,
        settings: Settings | None = None,
        context: rclpy.Context | None = None,
    ) -> None:
        """Without `settings`, they come from the node's parameters."""
        super().__init__(name, context=context)
        self.stop = stop
        self.closing = ExitStack()
        self.failure: BaseException | None = None
        given = _given_parameters(name, context) if settings is None else {}
        keys = [field.alias or key for key, field in Options.model_fields.items()]
        own = {key: given.pop(key) for key in keys if key in given}
        self.options = validate(Options, own)
        namespace, names = self.get_namespace(), (name, self.get_name())
        for flag, path in pairwise(sys.argv if settings is None else ()):
            if flag == "--params-file":  # ROS itself would take the last of two values.
                read_settings(Path(path), Settings, names, namespace)
        files = [Path(self.options.config)] if self.options.config else []
        self.settings = settings or load_settings(files, given, names, namespace)
        for key, value, field in (*_leaves(self.options), *_leaves(self.settings.shareable())):
            if key.split(".")[0] in (*sections, "config"):
                self.declare_parameter(key, value, _descriptor(value, field), ignore_override=True)
        self._said: str | None = None
        self.on_suspend: list[Callable[[], None]] = []
        """Called when the command that started this node is suspended, as by Ctrl-Z."""
        self.driver_status_name = f"{namespace}/khepera_driver: robot".lstrip("/")
        """What the robot in this node's namespace is called on /diagnostics."""
        self.frame_prefix = self.settings.robot.frame_prefix_in(namespace)

    @property
    def is_on_simulated_time(self) -> bool:
        return bool(self.options.lockstep or self.get_parameter("use_sim_time").value)

    def now_s(self) -> float:
        """On ROS's clock."""
        return float(self.get_clock().now().nanoseconds / 1e9)

    def has_other_publishers(self, topic: str) -> bool:
        """`topic` is a resolved name."""
        own = (self.get_name(), self.get_namespace())
        senders = self.get_publishers_info_by_topic(topic)
        return any((each.node_name, each.node_namespace) != own for each in senders)

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """A timer on the steady clock, which runs even when simulated time stands still."""
        self.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def beside(self, work: Callable[[], None]) -> None:
        """Repeat `work` off the executor until the node stops. If it fails, the node fails."""

        def repeat() -> None:
            try:
                while not self.stop.is_set():
                    work()
            except BaseException as error:
                self.failure = error
                self.stop.set()

        thread = Thread(target=repeat, daemon=True)
        thread.start()
        self.closing.callback(thread.join, 30)
        self.closing.callback(self.stop.set)

    def say_trouble(self, trouble: str | None) -> None:
        """Warn once, until the trouble changes."""
        if trouble and trouble != self._said:
            self.get_logger().warning(trouble)
        self._said = trouble


def _given_parameters(name: str, context: rclpy.Context | None) -> dict[str, Any]:
    """What the command line and its parameter files give a node of that name."""
    # Only a node that declares them can tell them. Its events would show a camera's password.
    reader = Node(
        name,
        context=context,
        cli_args=["--ros-args", "-r", "/parameter_events:=/_unheard/parameter_events"],
        enable_rosout=False,
        start_parameter_services=False,
        automatically_declare_parameters_from_overrides=True,
    )
    given = reader.get_parameters_by_prefix("")
    reader.destroy_node()
    return {key: each.value for key, each in given.items() if not key.startswith(_ROS_OWN)}


def _leaves(model: BaseModel, prefix: str = "") -> Iterator[tuple[str, Any, FieldInfo]]:
    for name, field in type(model).model_fields.items():
        value = getattr(model, name)
        if isinstance(value, BaseModel):
            yield from _leaves(value, f"{prefix}{name}.")
        elif isinstance(value, dict):
            for key, entry in value.items():
                yield from _leaves(entry, f"{prefix}{name}.{key}.")
        else:
            yield (
                prefix + (field.alias or name),
                list(value) if isinstance(value, tuple) else value,
                field,
            )


def _descriptor(value: Any, field: FieldInfo) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=field.description or "", read_only=True, dynamic_typing=True
    )
    bounds = [
        getattr(rule, kind)
        for rule in field.metadata
        for kind in ("ge", "gt", "le", "lt")
        if hasattr(rule, kind)
    ]
    if len(bounds) == 2 and isinstance(value, float):
        low, high = sorted(map(float, bounds))
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif len(bounds) == 2 and isinstance(value, int):
        descriptor.integer_range = [
            IntegerRange(from_value=min(bounds), to_value=max(bounds), step=1)
        ]
    return descriptor


@contextmanager
def node_of_its_own(settings: Settings) -> Iterator[tuple[Shell, Callable[[float], None]]]:
    """A node for a command that is none, and the function that spins it once, with a timeout."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = Shell("khepera_devrl", (), Event(), settings, context)
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        yield node, executor.spin_once
        node.destroy_node()
    finally:
        context.shutdown()


def _follow(supervisor: int, node: Shell) -> None:
    """Wait while the supervisor is suspended, and end with it. Its signals do not reach nodes."""
    if _state_of(supervisor) == _SUSPENDED:
        for suspend in node.on_suspend:
            suspend()
        while _state_of(supervisor) == _SUSPENDED and not node.stop.is_set():
            time.sleep(_SUPERVISOR_CHECK_S)
    if _state_of(supervisor) == _ENDED:
        node.stop.set()


def _state_of(process: int) -> bytes:
    with suppress(OSError):
        return Path(f"/proc/{process}/stat").read_bytes().rpartition(b") ")[2][:1]
    return _ENDED


def _start_ros(name: str) -> None:
    try:
        # rclpy's own handlers would close the context before a last stop could be published.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise UserError(str(error)) from None
    if rclpy.utilities.remove_ros_args()[1:]:
        raise UserError(f"its only arguments are parameters: {name} --ros-args -p NAME:=VALUE")


def run_node(name: str, sections: tuple[str, ...], build: Callable[[Shell], object]) -> None:
    """`sections` names the settings and options that the node shows as its parameters."""
    hide_passwords_from_ps()
    with stop_requests() as stop:
        try:
            _start_ros(name)
            node = Shell(name, sections, stop)
            with node.closing:
                build(node)
                if supervisor := os.environ.get(SUPERVISOR_VARIABLE):
                    node.every(_SUPERVISOR_CHECK_S, lambda: _follow(int(supervisor), node))
                executor = SingleThreadedExecutor()
                executor.add_node(node)
                while not stop.is_set():
                    executor.spin_once(timeout_sec=0.05)
            if node.failure:
                raise node.failure
            node.destroy_node()
        except (UserError, OSError) as error:
            print(f"{name}: {one_line(error)}", file=sys.stderr)
            status = 1
        else:
            status = 0
        finally:
            rclpy.try_shutdown()
    # The graph's shutdown signals every node, also one that has just finished by itself.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    sys.exit(status)
