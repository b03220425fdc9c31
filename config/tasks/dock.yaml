# Drive up to the blue panel and stop 10 cm before it. Then back off, and do it again.
#   khepera-devrl learn --robot sim --config config/tasks/dock.yaml --out runs/dock
sensor:
  ranges:               # in metres. The blue stripes are there by default
    front: {ir: [front_left, front_right]}

actions:
  dock: {}
  forward: {forward_m: 0.08}
  creep: {forward_m: 0.03}
  left: {turn_deg: 20}
  right: {turn_deg: -20}

control: {forward_m_s: 0.08}

tasks:
  - name: dock
    steps: 1000
    scored_steps: 100
    reward: &docked     # all three must hold
      - {action: dock}
      - {sense: front, at_least: 0.08, at_most: 0.12}
      - {sense: blue, weights: [1, 1, 1], at_least: 2}
    episode:
      succeeds: *docked
      fails: {sense: front, at_most: 0.07}   # too near
      most_steps: 40
      reset:            # each value is drawn between the two given
        - {forward_m: [-0.1, -0.25]}
        - {turn_deg: [-30, 30]}
        - {turn_deg: 40, until: {sense: front, at_least: 0.13}}   # only if it is in a corner

arena:                  # only simulations read this
  scene: |
    format: 1
    walls:
      - through: [[-0.3, -0.25], [0.4, -0.25], [0.4, 0.25], [-0.3, 0.25], [-0.3, -0.25]]
    panels:
      - {at: [0.39, 0], colour: blue}
