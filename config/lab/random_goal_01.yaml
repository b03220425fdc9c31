# The random-goal level: khepera-devrl maze transfer config/lab/random_goal_01.yaml
level: lab:nav_maze_random_goal_01
settings:
  cognitive_map: true
  trainer: {discount: 0.99, trace: 0.9}
  guidance: {progress_reward: 0.5, place_weight: 0.6}
twin:
  frames: 42000000
  clutter: 0.15
  trainer: {mazes_per_worker: 20, rate: 0.0015, entropy_weight: 0.02}
  guidance: {teacher_weight: 0.4, final_teacher_share: 0.15}
lab:
  frames: 2000000
  trainer: {rollout_steps: 32, rate: 0.0001, entropy_weight: 0.001}
  guidance: {teacher_weight: 0.06, final_teacher_share: 1}
