"""ROS 2 nodes: thin shells around the core, and the only code that imports rclpy."""
