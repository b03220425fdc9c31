"""The robot, its camera, and how it is driven."""

from typing import Self

from pydantic import Field, model_validator

from khepera_devrl.settings.section import Name, Section, Topic

OWN_ROBOT = "own"
"""The kind of a `Robot` that a user's own program made and gave to `khepera_devrl.learn`."""
SIMULATED_ROBOTS = ("sim", "gazebo")
"""The kinds that drive in the room of the `arena` settings."""


class RobotSettings(Section):
    kind: Name = "sim"
    """sim (the built-in arena), gazebo, khepera, topics, or a robot that another package adds."""
    port: str = "/dev/ttyUSB0"
    """The robot's serial device, or a pyserial URL such as socket://korebot:4000."""
    axle_m: float | None = Field(default=None, ge=0.05, le=0.15)
    """The Khepera's distance between the wheels, if it is not the nominal 88.41 mm."""
    wheel_scale: float = Field(default=1.0, ge=0.8, le=1.2)
    """The Khepera's true wheel diameter over the nominal 41 mm."""
    sonar_mask: int = Field(default=4, ge=0, le=31)
    """One bit per ultrasound sensor, from the left: 4 is the front one, 31 all."""
    image_topic: Topic = "image_raw"
    """Where the camera's images are."""
    odom_topic: Topic = "odom"
    """Where the odometry is."""
    cmd_vel_topic: Topic = "cmd_vel"
    """Where velocity commands go."""
    scan_topic: Topic = "scan"
    """Where the laser scan is, for a sense with scan_sectors."""
    scan_heading_deg: float = Field(default=0.0, ge=-360, le=360)
    """Where that scan's angle 0 looks: 0 is ahead and 90 left."""
    range_topics: tuple[Topic, ...] | None = None
    """The LaserScan and Range topics that guard a robot on topics. By default, all that it has."""
    range_directions_deg: tuple[float, ...] = ()
    """Where each of range_topics looks: 0 is ahead and 90 left. By default, as its frame does."""
    radius_m: float | None = Field(default=None, gt=0, le=2)
    """The footprint's radius, for a robot on topics. Without it, a scan is kept 0.18 m clear."""
    frame_prefix: str | None = Field(default=None, pattern=r"^[\w/]*$")
    """Goes before every frame id. By default it is the node's namespace, as in robot1/odom."""
    headless: bool = True
    """Run Gazebo without its window."""

    @property
    def stamps_exposures(self) -> bool:
        """Whether images are stamped when exposed. Only our camera node takes its delay off."""
        return self.kind == "khepera"

    def frame_prefix_in(self, namespace: str) -> str:
        if self.frame_prefix is not None:
            return self.frame_prefix
        return f"{namespace.strip('/')}/".lstrip("/")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.range_directions_deg) not in (0, len(self.range_topics or ())):
            raise ValueError("range_directions_deg needs one direction for each of range_topics")
        return self


class CameraSettings(Section):
    source: str = Field(default="0", coerce_numbers_to_str=True)
    """A device number or path, an MJPEG or RTSP URL, or a video file."""
    delay_s: float | None = Field(default=None, ge=0, le=5)
    """Time from exposure to arrival, which calibrate measures."""
    unknown_delay_s: float = Field(default=1.0, ge=0, le=10)
    """Without delay_s, how long a real robot rests before a reading is trusted."""


class ControlSettings(Section):
    smooth: bool = False
    """Do not stop between actions. With a real camera, it needs camera.delay_s."""
    turn_rad_s: float = Field(default=1.5, ge=0.1, le=6)
    """Top speed of an action's turn."""
    forward_m_s: float = Field(default=0.06, ge=0.015, le=0.5)
    """Top speed of an action's drive."""
    turn_scale: float = Field(default=1.0, ge=0.5, le=2)
    """The true turn over the turn by odometry, which calibrate measures."""
    settle_s: float = Field(default=0.1, ge=0, le=5)
    """How long the robot must have been at rest when the reading is taken."""
    stale_s: float = Field(default=0.35, ge=0.05, le=5)
    """With no new image for this long, the wheels stop and the action is dropped."""
    odometry_gap_s: float = Field(default=0.5, ge=0.05, le=5)
    """With no new odometry for this long, the same happens."""


class NavigationSettings(Section):
    holonomic: bool = False
    """The robot can move sideways. Otherwise a policy that strafes is refused."""
    cell_m: float | None = Field(default=None, ge=0.01, le=10)
    """The width of a corridor, which the policy's curves are fitted to. A real robot needs it."""


class SafetySettings(Section):
    command_timeout_s: float = Field(default=0.3, ge=0.05, le=2)
    """The driver stops the wheels when cmd_vel is silent for this long."""
    key_timeout_s: float = Field(default=0.75, ge=0.05, le=2)
    """The same for teleop_twist_keyboard, which is silent until a held key begins to repeat."""
    range_timeout_s: float = Field(default=0.6, ge=0.05, le=5)
    """A robot on topics only turns once a range topic on its way is silent for this long."""
    top_forward_m_s: float = Field(default=0.08, gt=0, le=0.3)
    """Low, because a dead link cannot carry a stop."""
    top_turn_rad_s: float = Field(default=2.5, gt=0, le=7)
    """Faster commands are scaled down along the same curve."""
    obstacle_m: float = Field(default=0.05, ge=0, le=2)
    """The robot does not drive toward anything nearer than this. 0 turns the rule off."""
    edge_level: int = Field(default=150, ge=0, le=4095)
    """A ground sensor that reads less sees a table's edge. 0 turns the rule off."""
    low_battery_volts: float = Field(default=6.5, ge=0, le=100)
    """The wheels stop below this."""
