# Lehnert et al.'s figure 6: each gradient applied alone, against the mean of 32.
# The paper does not say in which maze.
learner: maze
seeds: 1
settings:
  preset: paper
  env: lab:nav_maze_random_goal_01
  encoder: base
grid:
  trainer.gradient_batch: [1, 32]
  trainer.entropy_weight: [0.0001, 0.0005, 0.001]
