"""The settings of runs from earlier releases, as they compare with today's."""

from khepera_devrl.development.goal import goals_of
from khepera_devrl.development.stripe_fit import DISCOUNT
from khepera_devrl.robots.khepera.body import KHEPERA
from khepera_devrl.settings import Settings


def comparable(settings: Settings) -> Settings:
    """Up to 0.3.0, a run saved the Khepera's nominal axle and the usual discount. Now it
    saves none.
    """
    usual = {"robot.axle_m": KHEPERA.axle_m, "learner.discount": DISCOUNT}
    given = {"robot.axle_m": settings.robot.axle_m, "learner.discount": settings.learner.discount}
    if any(goal.grows_map for goal in goals_of(settings)):
        del usual["learner.discount"]
    return settings.updated({name: None for name, value in usual.items() if given[name] == value})
