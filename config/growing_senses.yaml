# The five inputs start as clones of one, then are told apart as 3 and as 5. Then actions grow.
sensor: {stripes: 5}
growth:
  stripes: [1, 3, 5]
  patience: 40          # with coarse senses, competence rises in fits and starts
tasks:
  - name: face_panel
    steps: 800
    reward:
      - {sense: blue, weights: [0.4, 0.8, 1.0, 0.8, 0.4], at_least: 1.85}
