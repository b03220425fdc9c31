# The talk's first experiment: do 5 actions do better than 3? Run it with khepera-devrl sweep.
seeds: 20
settings:
  learner.preset: talk
  growth.at_step: 0
variants:
  3_actions:
    tasks: [{steps: 20000, actions: [stop, left, right]}]
  5_actions:
    tasks: [{steps: 20000}]
