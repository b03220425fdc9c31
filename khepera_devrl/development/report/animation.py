"""A short film of the greedy policy, through the simulated robot's camera."""

import math

import cv2
import numpy as np

from khepera_devrl.development.performer import action_numbers
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.development.turntable import Turntable
from khepera_devrl.robot import Pose
from khepera_devrl.robots.khepera.body import KHEPERA
from khepera_devrl.runs.page import film_uri
from khepera_devrl.settings import Settings
from khepera_devrl.vision.stripes import StripeSensor
from khepera_devrl.worlds.arena_camera import ArenaCamera

_ACTIONS = 12
_FRAMES_PER_ACTION = 3


def animation(policy: MapPolicy, settings: Settings) -> str:
    """The policy's first actions from a fixed heading, as a GIF in a data URI."""
    settings = settings.updated({"arena.image_size": (240, 180)})
    rng, numbers = np.random.default_rng(0), action_numbers(policy, settings)
    table, camera = Turntable(settings, rng), ArenaCamera(settings, rng, KHEPERA)
    sensor = StripeSensor(settings.sensor)
    table.place(np.array([math.radians(165)]))
    frames = []
    for _ in range(_ACTIONS):
        before, action = np.append(table.poses[0], table.time_s), policy.act(table.read()[0])
        table.act(numbers[[action]])
        after = np.append(table.poses[0], table.time_s)
        for *pose, time_s in np.linspace(before, after, _FRAMES_PER_ACTION, endpoint=False):
            picture = sensor.draw(camera.render(Pose(*pose), time_s))
            name = policy.action_names[action]
            cv2.putText(picture, name, (6, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255))
            frames.append(picture)
    policy.reset()
    return film_uri(frames, 0.16)
