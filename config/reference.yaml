# The reference task, spelt out. These are the defaults: copy this file and change what you need.
# Use it with --config FILE, or params_file:=FILE. docs/settings.md lists every setting.

sensor:
  stripes: 3          # of equal angle; b1 is the leftmost
  fov_deg: 60         # a camera_info message takes precedence
  rows: [0.35, 0.6]   # the band that is read, as shares of the image's height
  colours:
    blue: {hue_deg: [190, 270], min_saturation: 0.4, min_value: 0.15}

actions:              # positive is left; late actions arrive when the learner grows
  stop: {}
  left: {turn_deg: 30}
  right: {turn_deg: -30}
  slow_left: {turn_deg: 10, late: true, copies: left}
  slow_right: {turn_deg: -10, late: true, copies: right}

tasks:
  - name: face_panel
    steps: 600
    reward:           # 1 if 0.7 b1 + b2 + 0.7 b3 >= 1.2 after the action
      - {sense: blue, weights: [0.7, 1.0, 0.7], at_least: 1.2}

growth:
  at_step: null       # null grows when competence levels off; 0 starts with every action
  weights: copy       # or random

arena:                # only simulations read this
  level_noise: 0.02
  turn_error: 0.1     # slip, which odometry does not see
  panels:
    blue: {distance_m: 0.5, width_m: 0.25}
