# The static level: khepera-devrl maze transfer config/lab/static_01.yaml
level: lab:nav_maze_static_01
settings:
  trainer: {discount: 0.99, trace: 0.9}
  guidance: {progress_reward: 0.5, place_weight: 0.1}
twin:
  frames: 9000000
  clutter: 0.05
  trainer: {mazes_per_worker: 16, rate: 0.001, entropy_weight: 0.02}
  guidance: {teacher_weight: 0.5, final_teacher_share: 0.1}
lab:
  frames: 100000
  trainer: {rate: 0.00005, entropy_weight: 0.001}
  guidance: {teacher_weight: 0.05, final_teacher_share: 1}
