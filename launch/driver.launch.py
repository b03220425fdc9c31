"""The robot alone, for teleoperation or your own nodes: driver, camera, model and RViz."""

import runpy
from pathlib import Path

from ament_index_python.packages import get_packages_with_prefixes
from launch import LaunchDescription
from launch.actions import LogInfo
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(__file__).parents[1] / "config"


def generate_launch_description() -> LaunchDescription:
    describe = runpy.run_path(str(Path(__file__).with_name("graph_actions.py")))["describe"]
    names = ("robot", "port", "camera", "calibration", "headless", "rviz")
    description = describe("driver", names, robot="khepera")
    shared = {"namespace": LaunchConfiguration("namespace")}
    clock = {"use_sim_time": LaunchConfiguration("use_sim_time")}
    model = {
        "robot_description": ParameterValue((CONFIG / "khepera3.urdf").read_text(), value_type=str)
    }
    if "robot_state_publisher" in get_packages_with_prefixes():
        program = "robot_state_publisher"
        description.add_action(
            Node(package=program, executable=program, parameters=[model | clock], **shared)
        )
    else:
        description.add_action(LogInfo(msg="robot_state_publisher is missing: no sensor frames"))
    description.add_action(
        Node(
            package="rviz2",
            executable="rviz2",
            arguments=["-d", str(CONFIG / "khepera3.rviz")],
            parameters=[clock],
            condition=IfCondition(LaunchConfiguration("rviz")),
            **shared,
        )
    )
    return description
