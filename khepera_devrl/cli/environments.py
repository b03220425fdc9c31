"""learn --gym, and evaluate for such a run."""

from pathlib import Path
from statistics import fmean
from typing import Any

from khepera_devrl.cli import common
from khepera_devrl.development.api import learn_in_environment
from khepera_devrl.development.environments import make_environment, returns_of
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.development.request import Request
from khepera_devrl.development.scoring import Score
from khepera_devrl.development.stepwise import Learner

_EPISODES, _RECENT_EPISODES, _SHOW_EVERY_STEPS = 100, 5, 50


def learn_by_id(name: str, request: Request, out: Path, resume: bool) -> bool:
    """Returns False if it was stopped early."""
    with make_environment(name) as environment, common.progress() as show:

        def show_learner(learner: Learner, total: int) -> None:
            if learner.steps % _SHOW_EVERY_STEPS == 0 or learner.steps == total:
                recent = learner.returns[-_RECENT_EPISODES:]
                show(learner.steps, total, f"recent return {fmean(recent):.4g}" if recent else "")

        # An id with a colon imports a module, which a run's settings must never make happen.
        made_from = None if ":" in name else name
        try:
            learn_in_environment(environment, request, out, resume, None, show_learner, made_from)
        except KeyboardInterrupt:
            return False
    return True


def evaluate_by_id(name: str, policy: MapPolicy, episodes: int | None, seed: int) -> dict[str, Any]:
    """Its `mean_reward` is an episode's total."""
    with make_environment(name) as environment:
        returns = returns_of(policy, environment, episodes or _EPISODES, seed)
    return Score.of(returns).facts() | {"task": name, "robot": "gym"}
