"""What the launch files share: their arguments, and a graph as launch actions.

`ros2` may run on another Python than the one that holds this package's dependencies, so nothing
is imported from the package: its `plan_graph` program says which nodes to start.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnShutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

ARGUMENTS = {
    "robot": ("", "sim, gazebo, khepera or topics"),
    "port": ("", "The Khepera's serial device or pyserial URL"),
    "camera": ("", "A device, URL or video file; with robot:=topics, the image topic"),
    "calibration": ("", "A file that khepera-devrl calibrate wrote"),
    "params_file": ("", "A YAML file of settings, plain or as a ROS parameter file"),
    "out": ("", "The run's folder; a new one under runs/ by default"),
    "resume": ("false", "Go on with the run in that folder"),
    "policy": ("", "A run to start from or to perform, or a shipped maze policy"),
    "learn": ("true", "Learn, rather than only perform the policy"),
    "steps": ("", "How many transitions to take"),
    "seed": ("", "Seeds the learner and the simulator"),
    "preset": ("", "default or talk"),
    "dataset": ("", "A store, CSV file or bag; the shipped simulated recording by default"),
    "sample": ("", "Play back only this many transitions, drawn at random"),
    "env": ("", "static, random-goal, procedural, a maze or twin file, or lab:<level>"),
    "episodes": ("", "End after this many episodes"),
    "hurry": ("false", "Run the maze as fast as the policy answers"),
    "headless": ("", "false opens Gazebo's window"),
    "rviz": ("false", "Open RViz"),
    "namespace": ("", "Puts every node and topic under this name"),
    "use_sim_time": ("false", "Follow the /clock of another simulator"),
    "log_level": ("info", "debug, info, warn or error"),
}
COMMON = ("params_file", "namespace", "use_sim_time", "log_level")


def program(name: str) -> str:
    """colcon puts programs in lib/, and pip in bin/."""
    prefix = Path(get_package_prefix("khepera_devrl"))
    folders = os.pathsep.join(map(str, (prefix / "lib" / "khepera_devrl", prefix / "bin")))
    return shutil.which(name, path=folders) or name


def describe(graph: str, names: tuple[str, ...], **defaults: str) -> LaunchDescription:
    names += COMMON

    def actions(context: LaunchContext) -> list[Any]:
        values = {name: context.launch_configurations[name] for name in names}
        # The planner stays, holding the graph's topics for it, until its input is closed.
        planner = subprocess.Popen(
            [program("plan_graph"), graph, json.dumps(values)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        plan = json.loads(planner.stdout.readline() or '{"error": "plan_graph failed"}')
        if "error" in plan:
            raise RuntimeError(plan["error"])
        nodes = [node(name, plan, values) for name in plan["nodes"]]
        release = OnShutdown(on_shutdown=lambda *_: planner.stdin.close())
        return [*nodes, RegisterEventHandler(release)]

    declared = [
        DeclareLaunchArgument(
            name, default_value=defaults.get(name, default), description=description
        )
        for name, (default, description) in ARGUMENTS.items()
        if name in names
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=actions)])


def node(name: str, plan: dict[str, Any], values: dict[str, str]) -> Node:
    parameters = plan["nodes"][name].items()
    return Node(
        executable=program(name),
        namespace=values["namespace"] or None,
        parameters=[{key: ParameterValue(v, value_type=type(v)) for key, v in parameters}],
        ros_arguments=["--log-level", values["log_level"]],
        additional_env=plan["environment"],
        output="screen",
        on_exit=Shutdown(),
        # The learner writes its checkpoint and report on the way out.
        sigterm_timeout="60",
    )
