# Follow a red ball that rolls around the room, and keep about a hand's width behind it.
#   khepera-devrl learn --robot sim --config config/tasks/follow_ball.yaml --out runs/follow_ball
sensor:
  stripes: 5
  colours:              # the band is below the horizon, where the ball grows as it comes nearer
    red: {hue_deg: [340, 20], rows: [0.5, 0.75]}

actions:
  stop: {}
  forward: {forward_m: 0.05}
  arc_left: {forward_m: 0.03, turn_deg: 10}
  arc_right: {forward_m: 0.03, turn_deg: -10}
  left: {turn_deg: 25}
  right: {turn_deg: -25}

control: {smooth: true, forward_m_s: 0.07}   # it does not stop between actions

tasks:
  - name: follow_ball
    steps: 1000
    scored_steps: 100
    reward:             # graded: 0 if the ball is small or aside, and 1 if it is large and ahead
      - {sense: red, weights: [0, 0.5, 1, 0.5, 0], graded: [0.8, 1.6]}

arena:                  # only simulations read this
  scene: |
    format: 1
    start: {at: [-0.3, -0.5]}
    walls:
      - through: [[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]
    balls:
      - at: [0.1, -0.5]
        radius_m: 0.07
        colour: red
        moves:
          speed_m_s: 0.035
          through: [[0.3, -0.5], [0.55, -0.25], [0.55, 0.25], [0.3, 0.5], [-0.3, 0.5],
                    [-0.55, 0.25], [-0.55, -0.25], [-0.3, -0.5]]
