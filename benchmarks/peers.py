"""Samples and seconds to a score of 0.75, beside Stable-Baselines3: python benchmarks/peers.py

Each peer is tuned by a random search on seeds of its own, then measured on fresh ones. All run
on one core, and the time spent scoring is left out.
"""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN, PPO

from common import interval
from khepera_devrl.experiments.scoring import score
from khepera_devrl.settings import Settings
from learning import greedy, living, new_learner

TARGET, MOST = 0.75, 20_000
CANDIDATES, TUNING_SEEDS, SEEDS = 16, range(2), range(1000, 1010)
SPACES = {
    DQN: {
        "learning_rate": (1e-3, 3e-3, 1e-2),
        "gamma": (0.6, 0.8, 0.9),
        "batch_size": (64, 128),
        "learning_starts": (50, 200),
        "train_freq": (1, 4),
        "target_update_interval": (20, 100),
        "exploration_fraction": (0.01, 0.05),
        "exploration_final_eps": (0.1, 0.3),
    },
    PPO: {
        "learning_rate": (1e-3, 3e-3, 1e-2),
        "gamma": (0.6, 0.8, 0.9),
        "n_steps": (64, 128, 256),
        "n_epochs": (5, 10, 20),
        "gae_lambda": (0.8, 0.95),
        "ent_coef": (0.0, 0.01),
    },
}


class Race:
    """Scores every 10 samples at first, then after each further 5 %."""

    def __init__(self, measure: Callable[[], float]) -> None:
        self.measure, self.due = measure, 10
        self.started = time.perf_counter()
        self.result = (0, 0.0)

    def goes_on(self, samples: int) -> bool:
        if samples < self.due:
            return True
        paused = time.perf_counter()
        self.result = (samples, paused - self.started)
        reached = self.measure() >= TARGET
        self.started += time.perf_counter() - paused
        self.due = min(MOST, samples + max(10, samples // 20))
        return not reached and samples < MOST


class PeerPolicy:
    layout = Settings().layout

    def __init__(self, model: DQN | PPO) -> None:
        self.model = model

    def reset(self) -> None:
        pass

    def act_batch(self, levels: np.ndarray) -> np.ndarray:
        return self.model.predict(levels, deterministic=True)[0]


def race_ours(seed: int) -> tuple[int, float]:
    race = Race(lambda: greedy(learner))
    learner = new_learner(Settings(seed=seed))
    next(samples for samples in living(learner) if not race.goes_on(samples))
    return race.result


def race_peer(kind: type, options: dict, seed: int, most: int = MOST) -> tuple[int, float]:
    torch.set_num_threads(1)
    model = kind("MlpPolicy", gymnasium.make("khepera_devrl/Stripes-v0"), seed=seed, **options)
    race = Race(lambda: score(PeerPolicy(model), Settings()).mean_reward)
    model.learn(MOST, lambda *_: race.goes_on(model.num_timesteps) and model.num_timesteps < most)
    return race.result


def show(name: str, results: list[tuple[int, float]]) -> None:
    samples, seconds = np.transpose(results)
    print(
        f"{name}: samples {interval(samples)} (median {np.median(samples):.0f}), seconds "
        f"{interval(seconds)}",
        flush=True,
    )


def main() -> None:
    rng = np.random.default_rng(0)
    race_ours(0)
    show("khepera_devrl", [race_ours(seed) for seed in SEEDS])
    with ProcessPoolExecutor(2) as pool:
        for kind, space in SPACES.items():
            candidates = [
                {k: v[rng.integers(len(v))] for k, v in space.items()} for _ in range(CANDIDATES)
            ]
            costs = [
                sum(n for n, _ in pool.map(partial(race_peer, kind, c, most=5000), TUNING_SEEDS))
                for c in candidates
            ]
            best = candidates[np.argmin(costs)]
            print(kind.__name__, "tuned to", best)
            show(kind.__name__, [race_peer(kind, best, seed) for seed in SEEDS])


if __name__ == "__main__":
    main()
