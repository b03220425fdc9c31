# Lehnert et al.'s figure 7. The text gives only the best pair of weights, 0.0005 and 0.5;
# the grid around it is this project's.
learner: maze
seeds: 1
settings:
  preset: paper
  env: lab:nav_maze_random_goal_01
  encoder: base
  trainer.entropy_weight: 0.001
grid:
  auxiliary.state_weight: [0, 0.0005, 0.005]
  auxiliary.action_weight: [0, 0.05, 0.5]
