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
from khepera_devrl.development.scoring import score
from khepera_devrl.settings import Settings
from learning import greedy, living, new_learner

TARGET, MOST = 0.75, 20_000
CANDIDATES, TUNING_SEEDS, SEEDS = 16, range(2), range(1000, 1010)
Result = tuple[int, float, int, float]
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
    """Scores every 10 samples at first, then after each further 5 %.

    It notes when the target is first touched, and from when it holds for as many samples again.
    """

    def __init__(self, measure: Callable[[], float]) -> None:
        self.measure, self.due = measure, 10
        self.started = time.perf_counter()
        self.touched = self.held = self.last = (0, 0.0)

    @property
    def result(self) -> Result:
        return (
            *(self.touched if self.touched[0] else self.last),
            *(self.held if self.held[0] else self.last),
        )

    def goes_on(self, samples: int) -> bool:
        if samples < self.due:
            return True
        paused = time.perf_counter()
        self.last = (samples, paused - self.started)
        if self.measure() < TARGET:
            self.held = (0, 0.0)
        elif not self.held[0]:
            self.held = self.last
            self.touched = self.touched if self.touched[0] else self.last
        self.started += time.perf_counter() - paused
        self.due = min(MOST, samples + max(10, samples // 20))
        return samples < (min(MOST, 2 * self.held[0]) or MOST)


class PeerPolicy:
    layout = Settings().layout

    def __init__(self, model: DQN | PPO) -> None:
        self.model = model

    def reset(self, rows: np.ndarray | None = None) -> None:
        pass

    def act_batch(self, levels: np.ndarray) -> np.ndarray:
        return self.model.predict(levels, deterministic=True)[0]


def race_ours(seed: int) -> Result:
    race = Race(lambda: greedy(learner))
    learner = new_learner(Settings(seed=seed))
    next(samples for samples in living(learner) if not race.goes_on(samples))
    return race.result


def race_peer(kind: type, options: dict, seed: int, most: int = MOST) -> Result:
    torch.set_num_threads(1)
    model = kind("MlpPolicy", gymnasium.make("khepera_devrl/Stripes-v0"), seed=seed, **options)
    race = Race(lambda: score(PeerPolicy(model), Settings()).mean_reward)
    model.learn(MOST, lambda *_: race.goes_on(model.num_timesteps) and model.num_timesteps < most)
    return race.result


def show(name: str, results: list[Result]) -> None:
    columns = np.transpose(results)
    for criterion, (samples, seconds) in (("touches", columns[:2]), ("holds", columns[2:])):
        print(f"{name} {criterion} it: samples {interval(samples)}, seconds {interval(seconds)}")


def main() -> None:
    rng = np.random.default_rng(0)
    race_ours(0)
    show("khepera_devrl", [race_ours(seed) for seed in SEEDS])
    with ProcessPoolExecutor(2) as pool:
        for kind, space in SPACES.items():
            candidates = [
                {k: v[rng.integers(len(v))] for k, v in space.items()} for _ in range(CANDIDATES)
            ]
            tunings = (partial(race_peer, kind, options, most=3000) for options in candidates)
            results = np.array([list(pool.map(tuning, TUNING_SEEDS)) for tuning in tunings])
            # Each criterion gets the candidate that suits it best.
            for best in dict.fromkeys(results[..., ::2].sum(axis=1).argmin(axis=0)):
                print(kind.__name__, "tuned to", candidates[best])
                show(kind.__name__, [race_peer(kind, candidates[best], seed) for seed in SEEDS])


if __name__ == "__main__":
    main()
