# Keep driving through a cluttered room without running at anything. It needs no camera.
#   khepera-devrl learn --robot sim --config config/tasks/wander.yaml --out runs/wander
sensor:
  colours: {}
  ranges:               # the front half of the Khepera's IR ring, in metres
    ring: {ir: [left, ahead_left, front_left, front_right, ahead_right, right]}

actions:
  forward: {forward_m: 0.05}
  left: {turn_deg: 35}
  right: {turn_deg: -35}

control: {forward_m_s: 0.08}

tasks:
  - name: wander
    steps: 1000
    scored_steps: 100
    reward:             # each entry pays by itself
      - {action: forward, refused: false, pays: 1}
      - {refused: true, pays: -1}   # a stop rule had to keep the robot from touching

arena:                  # only simulations read this
  scene: |
    format: 1
    walls:
      - through: [[-0.8, -0.6], [0.8, -0.6], [0.8, 0.3], [0.5, 0.6], [-0.8, 0.6], [-0.8, -0.6]]
    boxes:
      - {at: [0.35, -0.1], size_m: [0.2, 0.25, 0.15], heading_deg: 20, colour: brown}
    posts:
      - {at: [-0.35, 0.15], radius_m: 0.09, colour: yellow}
