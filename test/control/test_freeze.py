import numpy as np
import pytest

from khepera_devrl.control.freeze import FreezeWatch
from khepera_devrl.robot import Frame, Odometry, Pose, Velocity
from khepera_devrl.settings import Settings

DETAILED = np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)
BARE = np.full((48, 64, 3), 200, np.uint8)
FOOT = BARE.copy()
FOOT[40:, :30] = 120


@pytest.mark.parametrize(
    ("picture", "turn_rad", "frozen"),
    [(DETAILED, 0.1, True), (DETAILED, 0, False), (BARE, 0.1, False), (FOOT, 0.1, False)],
)
def test_only_a_picture_that_should_have_changed_is_frozen(picture, turn_rad, frozen):
    watch, verdicts = FreezeWatch(Settings()), []
    for step, rgb in enumerate([picture, picture, picture, picture + 1]):
        watch.on_odometry(Odometry(step, Pose(yaw_rad=step * turn_rad), Velocity()))
        verdicts.append(watch.is_frozen(Frame(step, rgb)))
    assert verdicts == [False, frozen, frozen, False]


def test_a_picture_that_comes_before_its_odometry_is_not_frozen_when_the_turn_ends():
    watch, picture = FreezeWatch(Settings()), np.arange(192, dtype=np.uint8).reshape(8, 8, 3)
    watch.on_odometry(Odometry(0.0, Pose(), Velocity()))
    for stamp_s in (0.05, 0.1, 0.15):
        assert not watch.is_frozen(Frame(stamp_s, picture))
        watch.on_odometry(Odometry(stamp_s, Pose(yaw_rad=0.1), Velocity()))
