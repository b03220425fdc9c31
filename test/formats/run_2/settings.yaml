seed: 0
enable_stamped_cmd_vel: false
sensor:
  stripes: 3
  fov_deg: 60.0
  rows: [0.35, 0.6]
  smoothing: 0.0
  edge_growth: 0.0
  colours:
    blue:
      hue_deg: [190.0, 270.0]
      min_saturation: 0.4
      min_value: 0.15
      max_saturation: 1.0
      max_value: 1.0
      rows: null
  extra: []
  proximity: false
  ranges:
    front:
      ir: [front_left, front_right]
      sonar: []
      scan_sectors: 0
      span_deg: 180.0
      reach_m: 0.2
  topics: {}
actions:
  dock: {turn_deg: 0.0, forward_m: 0.0, late: false, copies: null}
  forward: {turn_deg: 0.0, forward_m: 0.08, late: false, copies: null}
  creep: {turn_deg: 0.0, forward_m: 0.03, late: false, copies: null}
  left: {turn_deg: 20.0, forward_m: 0.0, late: false, copies: null}
  right: {turn_deg: -20.0, forward_m: 0.0, late: false, copies: null}
tasks:
- name: dock
  reward:
  - sense: null
    weights: null
    at_least: null
    at_most: null
    action: [dock]
    refused: null
    graded: null
    also: []
    pays: null
    topic: null
    late_s: null
  - sense: front
    weights: null
    at_least: 0.08
    at_most: 0.12
    action: []
    refused: null
    graded: null
    also: []
    pays: null
    topic: null
    late_s: null
  - sense: blue
    weights: [1.0, 1.0, 1.0]
    at_least: 2.0
    at_most: null
    action: []
    refused: null
    graded: null
    also: []
    pays: null
    topic: null
    late_s: null
  actions: null
  sees: null
  episode:
    succeeds:
    - sense: null
      weights: null
      at_least: null
      at_most: null
      action: [dock]
      refused: null
    - sense: front
      weights: null
      at_least: 0.08
      at_most: 0.12
      action: []
      refused: null
    - sense: blue
      weights: [1.0, 1.0, 1.0]
      at_least: 2.0
      at_most: null
      action: []
      refused: null
    fails:
    - sense: front
      weights: null
      at_least: null
      at_most: 0.07
      action: []
      refused: null
    most_steps: 40
    reset:
    - turn_deg: [0.0, 0.0]
      forward_m: [-0.1, -0.25]
      until: []
    - turn_deg: [-30.0, 30.0]
      forward_m: [0.0, 0.0]
      until: []
    - turn_deg: [40.0, 40.0]
      forward_m: [0.0, 0.0]
      until:
      - sense: front
        weights: null
        at_least: 0.13
        at_most: null
        action: []
        refused: null
  steps: 150
  scored_steps: 100
chain: []
learner: {preset: default, map_side: 8, largest_map_side: 4, map_rate: 0.3, elasticity: 0.6,
  discount: null, exploration: 0.05, curiosity: 3.0, activation_width: 0.1, memory_size: 2000,
  recurrence: 0.0, readout_rate: 0.1, grown_readout_rate: null, alpha: 0.1}
growth:
  at_step: null
  patience: 30
  weights: copy
  stripes: []
arena:
  maze: null
  scene: '{format: 1, walls: [{through: [[-0.3, -0.25], [0.4, -0.25], [0.4, 0.25],
    [-0.3, 0.25], [-0.3, -0.25]]}], panels: [{at: [0.39, 0.0]}]}

    '
  cell_m: 0.3
  maze_cells: [5, 5]
  maze_seed: null
  held_out: false
  panels:
    blue: {hue_deg: 225.0, bearing_deg: 0.0, distance_m: 0.5, width_m: 0.25}
  level_noise: 0.02
  turn_error: 0.1
  odometry_bias: 0.0
  wall_tint: 0.0
  dart_chance: 0.0
  dart_deg: [20.0, 70.0]
  episode_steps: null
  image_size: [160, 120]
  photos: null
  shadows: true
  gazebo_fps: 20
robot:
  kind: sim
  port: /dev/ttyUSB0
  axle_m: null
  wheel_scale: 1.0
  sonar_mask: 4
  image_topic: image_raw
  odom_topic: odom
  cmd_vel_topic: cmd_vel
  scan_topic: scan
  scan_heading_deg: 0.0
  range_topics: null
  range_directions_deg: []
  radius_m: null
  frame_prefix: null
  headless: true
camera: {source: '0', delay_s: null, unknown_delay_s: 1.0}
control: {smooth: false, turn_rad_s: 1.5, forward_m_s: 0.08, turn_scale: 1.0, settle_s: 0.1,
  stale_s: 0.35, odometry_gap_s: 0.5}
safety: {command_timeout_s: 0.3, key_timeout_s: 0.75, range_timeout_s: 0.6, top_forward_m_s: 0.08,
  top_turn_rad_s: 2.5, obstacle_m: 0.05, edge_level: 150, low_battery_volts: 6.5}
navigation: {holonomic: false, cell_m: null}
navigator:
  camera_height_m: null
  camera_pitch_deg: null
  camera_ahead_m: 0.0
  weights: null
  colours: {}
  use_ranges: true
  time_limit_s: 1800.0
  patience_s: 20.0
environment: null
