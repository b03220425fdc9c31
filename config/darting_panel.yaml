# A task that needs memory: once faced, the panel darts out of view, to either side.
# Only the fast simulator (learn --robot sim) moves panels.
arena:
  dart_chance: 0.25
  dart_deg: [20, 70]    # first to the edge of the view, then beyond it

learner:
  recurrence: 0.5       # 0 gives a policy without memory
  map_side: 12

tasks:
  - {name: follow_panel, steps: 2000}
