# Another task needs no code: keep the panel at the left edge of the picture.
tasks:
  - name: panel_on_the_left
    steps: 500
    reward:             # every condition must hold
      - {sense: blue, weights: [1, -1, -1], at_least: 0.4}
