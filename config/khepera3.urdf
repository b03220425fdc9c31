<?xml version="1.0"?>
<!-- A Khepera III. base_link is on the floor, between the wheels. Heights of sensors are estimates. -->
<robot name="khepera3">
  <link name="base_link">
    <visual>
      <origin xyz="0 0 0.039"/>
      <geometry><cylinder radius="0.064" length="0.062"/></geometry>
      <material name="shell"><color rgba="0.75 0.75 0.78 0.8"/></material>
    </visual>
    <collision><origin xyz="0 0 0.039"/><geometry><cylinder radius="0.064" length="0.062"/></geometry></collision>
  </link>

  <link name="left_wheel">
    <visual>
      <origin rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.0205" length="0.006"/></geometry>
      <material name="left_tyre"><color rgba="0.1 0.1 0.1 1"/></material>
    </visual>
  </link>
  <joint name="left_wheel_joint" type="continuous">
    <parent link="base_link"/><child link="left_wheel"/>
    <origin xyz="0 0.044205 0.0205"/><axis xyz="0 1 0"/>
  </joint>

  <link name="right_wheel">
    <visual>
      <origin rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.0205" length="0.006"/></geometry>
      <material name="right_tyre"><color rgba="0.1 0.1 0.1 1"/></material>
    </visual>
  </link>
  <joint name="right_wheel_joint" type="continuous">
    <parent link="base_link"/><child link="right_wheel"/>
    <origin xyz="0 -0.044205 0.0205"/><axis xyz="0 1 0"/>
  </joint>

  <link name="ir_back_left"/>
  <joint name="ir_back_left_joint" type="fixed"><parent link="base_link"/><child link="ir_back_left"/><origin xyz="-0.038 0.049 0.02" rpy="0 0 2.234"/></joint>
  <link name="ir_left"/>
  <joint name="ir_left_joint" type="fixed"><parent link="base_link"/><child link="ir_left"/><origin xyz="0.017 0.063 0.02" rpy="0 0 1.309"/></joint>
  <link name="ir_ahead_left"/>
  <joint name="ir_ahead_left_joint" type="fixed"><parent link="base_link"/><child link="ir_ahead_left"/><origin xyz="0.051 0.045 0.02" rpy="0 0 0.73304"/></joint>
  <link name="ir_front_left"/>
  <joint name="ir_front_left_joint" type="fixed"><parent link="base_link"/><child link="ir_front_left"/><origin xyz="0.067 0.015 0.02" rpy="0 0 0.22689"/></joint>
  <link name="ir_front_right"/>
  <joint name="ir_front_right_joint" type="fixed"><parent link="base_link"/><child link="ir_front_right"/><origin xyz="0.067 -0.015 0.02" rpy="0 0 -0.22689"/></joint>
  <link name="ir_ahead_right"/>
  <joint name="ir_ahead_right_joint" type="fixed"><parent link="base_link"/><child link="ir_ahead_right"/><origin xyz="0.051 -0.045 0.02" rpy="0 0 -0.73304"/></joint>
  <link name="ir_right"/>
  <joint name="ir_right_joint" type="fixed"><parent link="base_link"/><child link="ir_right"/><origin xyz="0.017 -0.063 0.02" rpy="0 0 -1.309"/></joint>
  <link name="ir_back_right"/>
  <joint name="ir_back_right_joint" type="fixed"><parent link="base_link"/><child link="ir_back_right"/><origin xyz="-0.038 -0.049 0.02" rpy="0 0 -2.234"/></joint>
  <link name="ir_back"/>
  <joint name="ir_back_joint" type="fixed"><parent link="base_link"/><child link="ir_back"/><origin xyz="-0.052 0 0.02" rpy="0 0 3.1416"/></joint>

  <link name="sonar_left"/>
  <joint name="sonar_left_joint" type="fixed"><parent link="base_link"/><child link="sonar_left"/><origin xyz="0 0 0.05" rpy="0 0 1.5708"/></joint>
  <link name="sonar_ahead_left"/>
  <joint name="sonar_ahead_left_joint" type="fixed"><parent link="base_link"/><child link="sonar_ahead_left"/><origin xyz="0 0 0.05" rpy="0 0 0.7854"/></joint>
  <link name="sonar_front"/>
  <joint name="sonar_front_joint" type="fixed"><parent link="base_link"/><child link="sonar_front"/><origin xyz="0 0 0.05" rpy="0 0 0"/></joint>
  <link name="sonar_ahead_right"/>
  <joint name="sonar_ahead_right_joint" type="fixed"><parent link="base_link"/><child link="sonar_ahead_right"/><origin xyz="0 0 0.05" rpy="0 0 -0.7854"/></joint>
  <link name="sonar_right"/>
  <joint name="sonar_right_joint" type="fixed"><parent link="base_link"/><child link="sonar_right"/><origin xyz="0 0 0.05" rpy="0 0 -1.5708"/></joint>

  <!-- The base has no camera: move this to where yours is. -->
  <link name="camera_optical_frame"/>
  <joint name="camera_optical_frame_joint" type="fixed"><parent link="base_link"/><child link="camera_optical_frame"/><origin xyz="0 0 0.1" rpy="-1.5708 0 -1.5708"/></joint>
</robot>
