"""Gymnasium's control tasks, alone and beside Stable-Baselines3.

Run `python benchmarks/control_tasks.py [NAME ...]`. Each learner has one core, and the time spent
scoring is left out. The peers have the settings of RL Baselines3 Zoo.
"""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import gymnasium
import numpy as np

import khepera_devrl
from common import interval, run

TASKS = {"CartPole-v1": (475, 5000), "MountainCar-v0": (-110, 5000), "Acrobot-v1": (-100, 20_000)}
"""The score that solves each, and the steps that it gets."""
SEEDS, PEER_SEEDS = range(1000, 1020), range(1000, 1003)
MOST_STEPS = 120_000
_DQN = ("steps", "learning_rate", "batch_size", "buffer_size", "learning_starts", "gamma")
_DQN += ("target_update_interval", "train_freq", "gradient_steps")
_DQN += ("exploration_fraction", "exploration_final_eps")
DQN_VALUES = {
    "CartPole-v1": (50_000, 2.3e-3, 64, 100_000, 1000, 0.99, 10, 256, 128, 0.16, 0.04),
    "MountainCar-v0": (120_000, 4e-3, 128, 10_000, 1000, 0.98, 600, 16, 8, 0.2, 0.07),
    "Acrobot-v1": (100_000, 6.3e-4, 128, 50_000, 0, 0.99, 250, 4, -1, 0.12, 0.1),
}
_PPO = ("steps", "envs", "n_steps", "batch_size", "gae_lambda", "gamma", "n_epochs")
PPO_VALUES = {
    "CartPole-v1": (100_000, 8, 32, 256, 0.8, 0.98, 20),
    "MountainCar-v0": (1_000_000, 16, 16, 64, 0.98, 0.99, 4),
    "Acrobot-v1": (1_000_000, 16, 256, 64, 0.94, 0.99, 4),
}


def mean_return(name: str, act: Callable[[np.ndarray], np.ndarray], episodes: int) -> float:
    """`act` takes a row of observations for each episode."""
    envs = [gymnasium.make(name) for _ in range(episodes)]
    seen = np.array([env.reset(seed=50_000 + n)[0] for n, env in enumerate(envs)], float)
    total, running = 0.0, list(range(episodes))
    while running:
        for number, action in zip(running[:], act(seen[running]).tolist(), strict=True):
            seen[number], reward, *endings, _ = envs[number].step(action)
            total += reward
            if any(endings):
                running.remove(number)
    return total / episodes


def _alone(name: str, seed: int) -> tuple[float, float]:
    started_s = time.perf_counter()
    policy = khepera_devrl.learn(gymnasium.make(name), TASKS[name][1], seed=seed)
    seconds = time.perf_counter() - started_s
    return mean_return(name, policy.act_batch, 100), seconds


def solving() -> None:
    khepera_devrl.learn(gymnasium.make("CartPole-v1"), 300)
    for name, (target, steps) in TASKS.items():
        with ProcessPoolExecutor(2) as pool:
            scores, seconds = np.transpose(list(pool.map(_alone, [name] * len(SEEDS), SEEDS)))
        print(
            f"{name} after {steps}: {interval(scores)}, lowest {scores.min():.0f}, "
            f"{(scores >= target).sum()} of {len(SEEDS)} solve it; "
            f"{seconds.mean():.1f} s, at most {seconds.max():.1f} s",
            flush=True,
        )


class Race:
    """Checks after each further 15 % of samples. It is won at the first check that solves it.

    With `must_hold`, every check must then solve it for as many samples again.
    """

    def __init__(self, name: str, act: Callable[[np.ndarray], np.ndarray], must_hold: bool) -> None:
        self._name, self._act, self._must_hold, self._due = name, act, must_hold, 200
        self._started_s = time.perf_counter()
        self.result = (0, 0.0, False)

    def goes_on(self, samples: int) -> bool:
        if samples < self._due:
            return True
        paused_s, target = time.perf_counter(), TASKS[self._name][0]
        # A few episodes first, since most checks are far from the target.
        is_near = mean_return(self._name, self._act, 4) >= target - 0.3 * abs(target)
        is_won = is_near and mean_return(self._name, self._act, 30) >= target
        if not (is_won and self.result[2]):
            self.result = (samples, paused_s - self._started_s, is_won)
        self._started_s += time.perf_counter() - paused_s
        self._due = min(MOST_STEPS, samples * 1.15)
        is_done = is_won and (samples >= 2 * self.result[0] or not self._must_hold)
        return not is_done and samples < MOST_STEPS


def _race_ours(name: str, seed: int, must_hold: bool) -> Race:
    env = gymnasium.make(name)
    learner, seen = khepera_devrl.Learner(env, seed=seed), env.reset(seed=seed)[0]
    race = Race(name, lambda rows: learner.policy.act_batch(rows), must_hold)
    while race.goes_on(learner.steps):
        after, reward, *endings, _ = env.step(action := learner.act(seen))
        learner.observe(seen, action, reward, after, *endings)
        seen = env.reset()[0] if any(endings) else after
    return race


def _race_peer(kind: str, name: str, seed: int, must_hold: bool) -> Race:
    import torch
    from stable_baselines3 import DQN, PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    torch.set_num_threads(1)
    if kind == "DQN":
        options = dict(zip(_DQN, DQN_VALUES[name], strict=True))
        options["policy_kwargs"] = {"net_arch": [256, 256]}
    else:
        options = dict(zip(_PPO, PPO_VALUES[name], strict=True))
    steps, envs = options.pop("steps"), make_vec_env(name, options.pop("envs", 1), seed)
    scaled = np.asarray
    if kind == "PPO" and name == "CartPole-v1":
        options |= {
            "learning_rate": lambda left: 1e-3 * left,
            "clip_range": lambda left: 0.2 * left,
        }
    elif kind == "PPO":
        envs = VecNormalize(envs)
        scaled = envs.normalize_obs
    model = {"DQN": DQN, "PPO": PPO}[kind]("MlpPolicy", envs, seed=seed, **options)
    race = Race(name, lambda rows: model.predict(scaled(rows), deterministic=True)[0], must_hold)
    model.learn(steps, lambda *_: race.goes_on(model.num_timesteps))
    return race


def _race(job: tuple[str, str, int, bool]) -> tuple[int, float, bool]:
    name, kind, *rest = job
    return (_race_ours(name, *rest) if kind == "ours" else _race_peer(kind, name, *rest)).result


def _show_races(names: Iterable[str], kinds: Iterable[str], must_hold: bool) -> None:
    khepera_devrl.learn(gymnasium.make("CartPole-v1"), 300)
    jobs = list(product(names, kinds, PEER_SEEDS, [must_hold]))
    with ProcessPoolExecutor(2) as pool:
        for job, (samples, seconds, is_won) in zip(jobs, pool.map(_race, jobs), strict=True):
            verdict = "solved" if is_won else "not solved"
            print(*job[:3], f"{verdict} after {samples} samples, {seconds:.1f} s", flush=True)


def peers() -> None:
    _show_races(TASKS, ("ours", "PPO", "DQN"), must_hold=False)


def holding() -> None:
    """PPO's policy can pass through a solution of MountainCar long before it has learned one."""
    _show_races(["MountainCar-v0"], ("ours", "PPO"), must_hold=True)


if __name__ == "__main__":
    run(solving, peers, holding)
