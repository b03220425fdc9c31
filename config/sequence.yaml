# Three tasks in a row. Each starts from all that is remembered, rewarded anew by its own rule.
sensor:
  proximity: true
  colours:
    blue: {hue_deg: [190, 270]}
    red: {hue_deg: [340, 20]}

actions:
  stop: {}
  left: {turn_deg: 30}
  right: {turn_deg: -30}
  slow_left: {turn_deg: 10, late: true, copies: left}
  slow_right: {turn_deg: -10, late: true, copies: right}
  forward: {forward_m: 0.1}

learner:
  discount: 0.7         # the approach takes more actions to pay off than a turn does

tasks:
  - name: face_blue
    steps: 400
    actions: [stop, left, right, slow_left, slow_right]
  - name: approach_blue
    steps: 600
    reward:             # every condition must hold
      - {sense: blue, weights: [1, 1, 1], at_least: 2.5}
      - {sense: ir, weights: [1], at_least: 0.6}
  - name: face_red
    steps: 200
    actions: [stop, left, right, slow_left, slow_right]
    reward:
      - {sense: red, weights: [0.7, 1.0, 0.7], at_least: 1.2}

arena:
  episode_steps: 25     # the simulator puts the robot back at the centre this often
  panels:
    blue: {hue_deg: 225, bearing_deg: 0}
    red: {hue_deg: 0, bearing_deg: 130}
