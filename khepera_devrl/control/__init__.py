"""From actions to wheel speeds, with no ROS and no I/O."""
