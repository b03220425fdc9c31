# Drive along a black line on the floor.
#   khepera-devrl learn --robot sim --config config/tasks/follow_line.yaml --out runs/follow_line
sensor:
  stripes: 5
  colours:              # black is any hue that is dark. The band is the nearest floor in view
    line: {hue_deg: [0, 360], min_saturation: 0, min_value: 0, max_value: 0.3, rows: [0.88, 1.0]}

actions:
  forward: {forward_m: 0.04}
  arc_left: {forward_m: 0.04, turn_deg: 10}
  arc_right: {forward_m: 0.04, turn_deg: -10}
  left: {turn_deg: 20}
  right: {turn_deg: -20}

control: {smooth: true, forward_m_s: 0.07}

tasks:
  - name: follow_line
    steps: 1000
    scored_steps: 100
    reward:             # only driving pays, and only with the line in the middle
      - {action: [forward, arc_left, arc_right], refused: false}
      - {sense: line, weights: [0, 0.4, 1, 0.4, 0], at_least: 0.3}
    episode:
      fails: {sense: line, at_most: 0.15}   # the sum of all stripes: the line is lost
      reset:
        - {turn_deg: 25, until: {sense: line, at_least: 0.3}}

arena:                  # only simulations read this
  scene: |
    format: 1
    start: {at: [0, -0.6]}
    floor: {colour: "#d8d0c0"}
    lines:
      - width_m: 0.04
        through: [[-0.4, -0.6], [0.4, -0.6], [0.7, -0.52], [0.92, -0.3], [1, 0], [0.92, 0.3],
                  [0.7, 0.52], [0.4, 0.6], [0.15, 0.5], [-0.15, 0.5], [-0.4, 0.6], [-0.7, 0.52],
                  [-0.92, 0.3], [-1, 0], [-0.92, -0.3], [-0.7, -0.52], [-0.4, -0.6]]
