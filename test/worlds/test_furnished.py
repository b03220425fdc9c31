import math

import cv2
import numpy as np
import pytest

from khepera_devrl.robot import Lens, Wheels
from khepera_devrl.robots.khepera.body import KHEPERA
from khepera_devrl.settings import load_settings
from khepera_devrl.settings.sensor import ColourRange
from khepera_devrl.vision.stripes import colour_mask, to_hsv
from khepera_devrl.worlds.arena import Arena
from khepera_devrl.worlds.raycast import clearance
from khepera_devrl.worlds.renderer import Renderer
from khepera_devrl.worlds.scenes import scene_of
from support.scenes import corridor_settings, scene_settings


def sampled(seed, maze="furnished", held_out=True):
    changes = {"arena.maze": maze, "arena.maze_seed": seed, "arena.held_out": held_out}
    return scene_of(load_settings([], changes))


@pytest.mark.parametrize("seed", range(5))
def test_a_robot_with_room_to_spare_gets_from_the_start_to_the_goal_and_not_out(seed):
    scene, axis = sampled(seed), np.arange(-1.8, 1.8, 0.02)
    walls, goal = scene.outline(0, 0.1), scene.goal_outline()
    free = [[clearance(walls, x, y) > 0.11 for y in axis] for x in axis]
    _, areas = cv2.connectedComponents(np.uint8(free))
    start = areas[tuple(np.searchsorted(axis, [scene.start.real, scene.start.imag]))]
    assert start not in (0, areas[0, 0])
    assert min(clearance(goal, *axis[place]) for place in np.argwhere(areas == start)) < 0.14


@pytest.mark.parametrize("maze", ["furnished", "procedural"])
def test_only_the_goal_is_blue(maze):
    rng, blue_pixels = np.random.default_rng(0), 0
    for seed in range(6):
        scene = sampled(seed, maze, held_out=seed % 2 == 0)
        renderer = Renderer(scene, KHEPERA, Lens.of_fov(90), 48, np.linspace(0.4, -0.4, 36))
        poses = np.column_stack([rng.uniform(*scene.bounds(), (40, 2)), rng.uniform(0, 7, 40)])
        pictures, solids = renderer.draw(poses)
        blue = colour_mask(to_hsv(np.vstack(pictures)), ColourRange(min_saturation=0.1)) > 0
        assert {scene.solids[number] for number in np.vstack(solids)[blue]} <= set(scene.goal)
        blue_pixels += blue.sum()
    assert blue_pixels


def test_held_out_rooms_share_no_pattern_with_the_others():
    training, held_out = (
        {s.pattern for seed in range(3) for s in sampled(seed, held_out=part).solids[:-1]}
        for part in (False, True)
    )
    assert training and held_out and not training & held_out


def test_each_run_into_a_wall_is_one_touch(tmp_path):
    arena, counts = Arena(corridor_settings(tmp_path), 0, KHEPERA), []
    for speed, ticks in ((0.1, 60), (0.1, 40), (-0.1, 10), (0.1, 30)):
        arena.set_wheel_speeds(Wheels(speed, speed))
        for _ in range(ticks):
            arena.advance()
        counts.append(arena.touches.count)
    assert counts == [0, 1, 1, 2]


def test_biased_odometry_misjudges_distance_and_turn_and_drifts():
    settings = scene_settings({"arena.odometry_bias": 0.02, "arena.turn_error": 0})
    signs = set()
    for seed in range(6):
        straight, turning = (Arena(settings, seed, KHEPERA) for _ in range(2))
        for arena, speeds in ((straight, Wheels(0.1, 0.1)), (turning, Wheels(-0.01, 0.01))):
            arena.set_wheel_speeds(speeds)
            arena.roll(10)
        forward_m, drift_rad, _ = straight.travel.velocity(KHEPERA.axle_m)
        turn_rad = turning.travel.velocity(KHEPERA.axle_m).turn_rad_s
        errors = forward_m / straight.pose.x_m - 1, drift_rad, turn_rad / turning.pose.yaw_rad - 1
        assert np.abs(errors) == pytest.approx([0.02] * 3, abs=0.002)
        signs.add(math.copysign(1, errors[0]))
    assert signs == {-1, 1}
