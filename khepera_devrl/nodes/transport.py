"""Fast DDS settings for a process that publishes large images."""

import os
from pathlib import Path


def make_room_for_images() -> None:
    """Call before rclpy starts. The default shared memory loses half of all 640x480 frames."""
    os.environ.setdefault(
        "FASTRTPS_DEFAULT_PROFILES_FILE", str(Path(__file__).with_name("images.xml"))
    )
