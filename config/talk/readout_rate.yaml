# The talk's second experiment: variability against speed. Run it with khepera-devrl sweep.
seeds: 20
settings:
  learner.preset: talk
  growth.at_step: 0
  tasks: [{steps: 20000}]
variants:
  rate_0.1: {learner.readout_rate: 0.1}
  rate_0.002: {learner.readout_rate: 0.002}
