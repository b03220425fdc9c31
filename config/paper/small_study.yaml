# The paper's questions at a size for one machine: the encoders, and the auxiliary tasks.
learner: maze
seeds: 3
episodes: 10
settings:
  env: small_maze.txt
  frames: 250000
  trainer: {workers: 1, mazes_per_worker: 8, rate: 0.0005, final_rate_share: 0.5}
variants:
  retinal: {encoder: retinal}
  temporal: {encoder: temporal}
  base: {encoder: base}
  retinal_auxiliary:
    auxiliary: {state_weight: 0.0005, action_weight: 0.5}
