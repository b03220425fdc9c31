# Lehnert et al.'s Table I: 18 runs of 100 million frames, each on 16 cores.
learner: maze
seeds: 1
settings:
  preset: paper
grid:
  env: ["lab:nav_maze_static_01", "lab:nav_maze_random_goal_01"]
  encoder: [retinal, temporal, base]
  trainer.entropy_weight: [0.0001, 0.0005, 0.001]
