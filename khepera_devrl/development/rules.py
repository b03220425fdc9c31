"""The learning rule that each preset stands for."""

from collections.abc import Sequence

from khepera_devrl.development.fitted import FittedLearner
from khepera_devrl.development.goal import Goal
from khepera_devrl.development.learner import MapLearner
from khepera_devrl.development.online import OnlineLearner
from khepera_devrl.settings import Settings
from khepera_devrl.transitions import Layout

_RULES: dict[str, type[MapLearner]] = {"default": FittedLearner, "talk": OnlineLearner}


def make_learner(settings: Settings, layout: Layout, goals: Sequence[Goal]) -> MapLearner:
    """A new learner, with the rule of `learner.preset`."""
    return _RULES[settings.learner.preset](settings, layout, goals)
