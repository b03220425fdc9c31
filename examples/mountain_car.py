# %% [markdown]
# # The developmental learner on a Gymnasium task
# Run this file with Python, or open it as a notebook in VS Code or with Jupytext.
# A car must rock to and fro to climb a hill. Each step costs 1, and -110 counts as solved.

# %%
import gymnasium
import numpy as np

import khepera_devrl

env = gymnasium.make("MountainCar-v0")
learner = khepera_devrl.Learner(["position", "velocity"], ["left", "coast", "right"], seed=0)

# %% [markdown]
# ## Learn
# This is the loop that `khepera_devrl.learn(env, steps=4000)` runs for you.

# %%
observation, _ = env.reset(seed=0)
for _ in range(4000):
    action = learner.act(observation)
    after, reward, terminated, truncated, _ = env.step(action)
    learner.observe(observation, action, reward, after, terminated, truncated)
    observation = env.reset()[0] if terminated or truncated else after
policy = learner.fit()
learner.curve_figure().savefig("mountain_car_curve.png")

# %% [markdown]
# ## Score the greedy policy

# %%
returns = np.zeros(20)
for episode in range(len(returns)):
    (observation, _), is_over = env.reset(seed=100 + episode), False
    while not is_over:
        observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
        returns[episode] += reward
        is_over = terminated or truncated
print(f"mean return: {returns.mean():.1f}")

# %% [markdown]
# ## Look inside
# The map began with 3 x 3 neurons. Each stands for a position and a velocity.

# %%
print("neurons:", policy.prototypes.shape[:2])
rolling_right = [-0.5, 0.03]
outputs = policy.activations(rolling_right)
winner = np.unravel_index(outputs.argmax(), outputs.shape)
print("the most active neuron stands for", policy.prototypes[winner])
print(dict(zip(policy.action_names, policy.action_values(rolling_right).round(1), strict=True)))
policy.map_figure().savefig("mountain_car_map.svg")
policy.value_figure("position", "velocity").savefig("mountain_car_values.pdf")
