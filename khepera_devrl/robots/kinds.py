"""The one table of robot kinds: the built-in ones, and those that other packages add.

A package adds one with an entry point in the group `khepera_devrl.robots`, which names its
`Robot` class. Settings can name only what is installed, so a settings file never runs code.
"""

import importlib.util
import inspect
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from khepera_devrl.control.measures import Measures
from khepera_devrl.errors import UserError
from khepera_devrl.passwords import HIDDEN
from khepera_devrl.robot import Body, Camera, Robot
from khepera_devrl.robots.khepera.body import KHEPERA
from khepera_devrl.settings import Settings
from khepera_devrl.settings.environment import ENVIRONMENT
from khepera_devrl.settings.robot import OWN_ROBOT

if TYPE_CHECKING:
    from khepera_devrl.robots.cameras.capture import Capture

ENTRY_POINT_GROUP = "khepera_devrl.robots"


@dataclass(frozen=True)
class RobotKind:
    """What commands and nodes must know of a robot before they open it."""

    open: Callable[[Settings], Robot]
    body: Body | None = KHEPERA
    """None if only the opened robot knows it."""
    has_camera: bool = True
    """Otherwise its pictures come from `camera.source`."""
    takes_port: bool = False
    simulated_time: bool = False
    """Time passes only when it is stepped, so its graph runs in lockstep."""
    on_topics: bool = False
    """It has a driver of its own, so ours does not run."""
    probe: Callable[[Settings], object] | None = None
    """Fails if it cannot be opened. By default, it is opened and closed."""


def require_ros() -> None:
    if importlib.util.find_spec("rclpy") is None:
        raise UserError(
            "ROS 2 is needed: source its setup file, or install this package's ros extra"
        )


def _refuse_fast_loop_settings(settings: Settings) -> None:
    for name in ("episode_steps", "dart_chance"):
        if getattr(settings.arena, name):
            raise UserError(f"arena.{name} works only in the fast loop: use learn --robot sim")


def _open_arena(settings: Settings) -> Robot:
    from khepera_devrl.worlds.arena import Arena

    _refuse_fast_loop_settings(settings)
    return Arena(settings, settings.seed, KHEPERA)


def _probe_gazebo(settings: Settings) -> None:
    from khepera_devrl.worlds.gazebo.finding import find_gazebo
    from khepera_devrl.worlds.gazebo.textures import Textures
    from khepera_devrl.worlds.scenes import scene_of

    _refuse_fast_loop_settings(settings)
    scene_of(settings).require_room_for(KHEPERA)
    Textures(settings, scene_of(settings))
    find_gazebo()


def _open_gazebo(settings: Settings) -> Robot:
    from khepera_devrl.worlds.gazebo import Gazebo

    _refuse_fast_loop_settings(settings)
    return Gazebo(settings, KHEPERA)


def _open_khepera(settings: Settings) -> Robot:
    from khepera_devrl.robots.khepera.robot import Khepera

    return Khepera(settings)


def _open_topics(settings: Settings) -> Robot:
    require_ros()
    # Named as an entry point would be, since only the nodes may import ROS.
    robot: Robot = resolve_name("khepera_devrl.nodes.topics_robot:TopicsRobot")(settings)
    return robot


_BUILT_IN = {
    "sim": RobotKind(_open_arena, simulated_time=True),
    "gazebo": RobotKind(_open_gazebo, simulated_time=True, probe=_probe_gazebo),
    "khepera": RobotKind(_open_khepera, has_camera=False, takes_port=True),
    # Its nodes wait for it, and say so.
    "topics": RobotKind(_open_topics, on_topics=True, probe=lambda _: None),
}


def robot_kind(name: str) -> RobotKind:
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    if name == OWN_ROBOT:
        raise UserError("this is for a program's own robot: give that to khepera_devrl.learn")
    if name == ENVIRONMENT:
        raise UserError("this is for a Gymnasium environment: name that with learn --gym")
    added = entry_points(group=ENTRY_POINT_GROUP)
    if name not in added.names:
        known = ", ".join([*_BUILT_IN, *sorted(added.names)])
        raise UserError(f"setting 'robot.kind': there is no robot {name!r}, only {known}")
    return _added_kind(added[name])


def _added_kind(entry: EntryPoint) -> RobotKind:
    what = f"the robot {entry.name} ({entry.value})"
    try:
        robot = entry.load()
    except (ImportError, AttributeError) as error:
        raise UserError(f"{what} cannot be loaded: {error}") from None
    if not (isinstance(robot, type) and issubclass(robot, Robot)):
        raise UserError(f"{what} is no subclass of khepera_devrl.robot.Robot")
    if inspect.isabstract(robot):
        raise UserError(f"{what} lacks {', '.join(sorted(robot.__abstractmethods__))}")
    has_camera, parameters = issubclass(robot, Camera), inspect.signature(robot).parameters
    if robot.simulated_time and not has_camera:
        raise UserError(f"{what} has simulated time, so it must be its own Camera too")
    construct: Callable[..., Robot] = robot
    return RobotKind(
        lambda settings: construct(settings=settings) if "settings" in parameters else construct(),
        body=body if isinstance(body := inspect.getattr_static(robot, "body"), Body) else None,
        has_camera=has_camera,
        takes_port=True,
        simulated_time=robot.simulated_time,
    )


def require_our_driver(settings: Settings) -> None:
    if robot_kind(settings.robot.kind).on_topics:
        raise UserError("a robot on ROS topics has its own driver: choose another robot")


def measures_on_topics(settings: Settings) -> tuple[Body, Measures]:
    """For a learner that has only the robot's topics: its body, and the senses that read it."""
    body = robot_kind(settings.robot.kind).body or Body(KHEPERA.axle_m, math.inf)
    return body, Measures(settings, body)


def open_robot(settings: Settings) -> Robot:
    return robot_kind(settings.robot.kind).open(settings)


def open_camera(settings: Settings, allow_grey: bool = False) -> "Capture":
    """The camera that `camera.source` names."""
    from khepera_devrl.robots.cameras.capture import Capture

    if HIDDEN in settings.camera.source:
        raise UserError(
            f"the camera's address {settings.camera.source} was saved without its password and "
            "query: give it again with --camera"
        )
    return Capture(settings.camera, allow_grey)


@contextmanager
def camera_of(robot: Robot, settings: Settings) -> Iterator[Camera]:
    """The robot itself if it is a camera, or else the one that the settings name."""
    with ExitStack() as opened:
        yield robot if isinstance(robot, Camera) else opened.enter_context(open_camera(settings))


def probe_devices(settings: Settings, camera: bool = True, allow_grey: bool = False) -> None:
    """Fails with one line, before a run's folder is made or a node is started."""
    kind = robot_kind(settings.robot.kind)
    if kind.probe:
        kind.probe(settings)
    else:
        kind.open(settings).close()
    if camera and not kind.has_camera:
        open_camera(settings, allow_grey).close()
