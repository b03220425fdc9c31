# The paper's questions at a size for one machine: the encoders, and the auxiliary tasks.
learner: maze
seeds: 3
episodes: 50
settings:
  env: static
  frames: 3000000
  trainer: {workers: 1, mazes_per_worker: 16, rate: 0.0007, final_rate_share: 0.3}
variants:
  retinal: {encoder: retinal}
  retinal_auxiliary:
    auxiliary: {state_weight: 0.0005, action_weight: 0.5}
  base: {encoder: base}
  temporal: {encoder: temporal}
