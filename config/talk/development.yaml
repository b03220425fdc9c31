# The talk's third experiment: 5 actions at once, or 3 and then 5? Run it with khepera-devrl sweep.
seeds: 20
settings:
  learner.preset: talk
  tasks: [{steps: 20000}]
variants:
  direct: {growth.at_step: 0}
  # As in the talk, the readout's rate drops from 0.1 to 0.01 when the actions are added.
  developmental: {growth.at_step: 5000}
  # Tells the effect of the growth from that of the lower rate.
  developmental_same_rate: {growth.at_step: 5000, learner.grown_readout_rate: 0.1}
