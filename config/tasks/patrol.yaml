# Learn to reach a blue panel, and then a red one. Performed as a chain, that is a patrol.
#   khepera-devrl learn --robot sim --config config/tasks/patrol.yaml --out runs/patrol
#   khepera-devrl up --no-learn --policy runs/patrol
sensor:
  colours:
    blue: {hue_deg: [190, 270]}
    red: {hue_deg: [340, 20]}
  ranges:
    front: {ir: [front_left, front_right]}

actions:
  forward: {forward_m: 0.1}
  left: {turn_deg: 25}
  right: {turn_deg: -25}

control: {forward_m_s: 0.08}

chain: [to_blue, to_red]   # each until it succeeds, over and over

tasks:
  - name: to_blue
    steps: 600
    scored_steps: 100
    reward: &at_blue
      - {sense: blue, weights: [1, 1, 1], at_least: 2}
      - {sense: front, at_most: 0.15}
    episode:
      succeeds: *at_blue
      most_steps: 40
      reset: &away      # while it learns one task alone
        - {forward_m: [-0.2, -0.5]}
        - {turn_deg: [-170, 170]}
  - name: to_red
    steps: 400
    scored_steps: 100
    reward: &at_red
      - {sense: red, weights: [1, 1, 1], at_least: 2}
      - {sense: front, at_most: 0.15}
    episode: {succeeds: *at_red, most_steps: 40, reset: *away}

arena:                  # only simulations read this
  scene: |
    format: 1
    walls:
      - through: [[-0.5, -0.4], [0.5, -0.4], [0.5, 0.4], [-0.5, 0.4], [-0.5, -0.4]]
    panels:
      - {at: [0.49, 0], colour: blue}
      - {at: [-0.49, 0], colour: red}
