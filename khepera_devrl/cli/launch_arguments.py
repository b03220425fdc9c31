"""The arguments of the launch files. The files ask `plan_graph` for them."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from khepera_devrl.settings.section import Section


class TakenBy(tuple[str, ...]):
    """The graphs that take an argument. One without it is taken by all."""

    def __new__(cls, *graphs: str) -> "TakenBy":
        return super().__new__(cls, graphs)


_WITH_A_ROBOT = TakenBy("learning", "driver", "navigate")
_WITH_A_RUN = TakenBy("learning", "replay")
_WITH_ORDERS = TakenBy("navigate")


class LaunchArguments(Section):
    """Every launch argument, with its description and the graphs that take it."""

    robot: Annotated[str | None, _WITH_A_ROBOT] = None
    """sim, gazebo, khepera, topics, or a robot that another package adds."""
    port: Annotated[str | None, _WITH_A_ROBOT] = None
    """The robot's serial device or pyserial URL."""
    camera: Annotated[str | None, _WITH_A_ROBOT] = None
    """A device, URL or video file; with robot:=topics, the image topic."""
    calibration: Annotated[Path | None, _WITH_A_ROBOT] = None
    """A file that khepera-devrl calibrate wrote."""
    headless: Annotated[bool | None, _WITH_A_ROBOT] = None
    """false opens Gazebo's window."""
    rviz: Annotated[bool, TakenBy("driver", "navigate")] = False
    """Open RViz."""
    out: Annotated[Path | None, TakenBy(*_WITH_A_RUN, "navigate")] = None
    """The run's folder; a new one under runs/ by default."""
    resume: Annotated[bool, TakenBy("learning")] = False
    """Go on with the run in that folder."""
    policy: Annotated[Path | None, TakenBy("learning", "maze")] = None
    """A run to start from or to perform, or a shipped maze policy."""
    learn: Annotated[bool, TakenBy("learning")] = True
    """Learn, rather than only perform the policy."""
    task: Annotated[str | None, TakenBy("learning")] = None
    """Without learning: a task of the policy's run, or a chain of them with commas."""
    steps: Annotated[int | None, _WITH_A_RUN] = Field(default=None, ge=1)
    """How many transitions to take."""
    seed: Annotated[int | None, TakenBy("learning", "replay", "maze", "navigate")] = None
    """Seeds the learner and the simulator."""
    preset: Annotated[str | None, _WITH_A_RUN] = None
    """default or talk."""
    dataset: Annotated[Path | None, TakenBy("replay")] = None
    """A store, CSV file or bag; the shipped simulated recording by default."""
    sample: Annotated[int, TakenBy("replay")] = Field(default=0, ge=0)
    """Play back only this many transitions, drawn at random. 0 plays all."""
    env: Annotated[str | None, TakenBy("maze")] = None
    """static, random-goal, procedural, a maze or twin file, or lab:<level>."""
    episodes: Annotated[int, TakenBy("maze")] = Field(default=0, ge=0)
    """End after this many episodes. 0 never ends."""
    hurry: Annotated[bool, TakenBy("maze", "navigate")] = False
    """Run the simulation as fast as the answers on cmd_vel come."""
    find: Annotated[str | None, _WITH_ORDERS] = None
    """A colour to search for. With no order, it maps, and waits for goal_pose or find."""
    to: Annotated[str | None, _WITH_ORDERS] = None
    """A point to go to, as X,Y in metres in the map's frame."""
    explore: Annotated[bool, _WITH_ORDERS] = False
    """Map all that can be reached."""
    go_back: Annotated[bool, _WITH_ORDERS] = Field(default=False, alias="return")
    """After that order, come back to the start."""
    map: Annotated[Path | None, _WITH_ORDERS] = None
    """A map in Nav2's format, or a run, to start from."""
    params_file: Path | None = None
    """A YAML file of settings, plain or as a ROS parameter file."""
    namespace: str = ""
    """Puts every node and topic under this name."""
    use_sim_time: bool = False
    """Follow the /clock of another simulator."""
    log_level: str = "info"
    """debug, info, warn or error."""


def declarations(graph: str) -> dict[str, tuple[str, str]]:
    """The default, as launch spells it, and the description of each argument of a graph."""
    return {
        field.alias or name: (
            "" if field.default is None else str(field.default).lower(),
            field.description or "",
        )
        for name, field in LaunchArguments.model_fields.items()
        if all(graph in rule for rule in field.metadata if isinstance(rule, TakenBy))
    }
