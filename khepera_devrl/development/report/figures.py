"""The report's plots."""

from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from khepera_devrl.development.curve import Point, growths
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.development.report.map_figures import COLOURS, add_legend, colours
from khepera_devrl.development.scoring import play, spread_headings
from khepera_devrl.development.turntable import Turntable
from khepera_devrl.settings import Settings
from khepera_devrl.settings.reward import NO_ACTION
from khepera_devrl.settings.task import Task
from khepera_devrl.worlds.scene import Scene
from khepera_devrl.worlds.scenes import scene_of


def learning_curve(
    curve: list[Point], random: float | None, scripted: float | None, on_robot: bool
) -> Figure:
    """Reward and score over the run. `random` is None if the simulator cannot score the task."""
    figure = Figure(figsize=(9, 3.6))
    axes = figure.add_axes((0.07, 0.14, 0.64, 0.82))
    steps = [point.step for point in curve]
    rewards = [point.recent_reward for point in curve]
    if on_robot:
        axes.plot(steps, rewards, lw=2, label="reward on the robot")
    if random is not None:
        scores = np.array([point.simulated_score for point in curve], dtype=float)
        axes.plot(steps, scores, lw=1 if on_robot else 2, label="greedy policy (simulated)")
    if not on_robot:
        axes.plot(steps, rewards, lw=1, label="reward while exploring")
    if scripted is not None:
        axes.axhline(scripted, color="0.2", ls="--", lw=1, label=f"scripted {scripted:.2f}")
    if random is not None:
        axes.axhline(random, color="0.5", ls=":", lw=1, label=f"random {random:.2f}")
    for point in growths(curve):
        axes.axvline(point.step, color=COLOURS[0], lw=1)
        label = f"\u00a0{point.actions} actions, {point.stripes} stripes"
        place = {"transform": axes.get_xaxis_transform(), "va": "top"}
        axes.text(point.step, 0.99, label, place, color=COLOURS[0], size=9)
    axes.set(xlabel="transitions", ylabel="mean reward per step")
    lowest, highest = axes.get_ylim()
    axes.set_ylim(lowest if min(rewards) < 0 else 0, 1 if 0.5 < highest < 1.06 else highest)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def policy_by_heading(policy: MapPolicy, settings: Settings) -> Figure:
    """The scene from above, with a ray along each heading in the colour of its action."""
    headings = spread_headings(180)
    table = Turntable(settings, np.random.default_rng(0), len(headings))
    table.place(headings)
    actions = policy.act_batch(table.read_exactly())
    policy.reset()
    figure = Figure(figsize=(4.4, 4.8))
    axes = figure.add_axes((0.02, 0.13, 0.96, 0.85), aspect="equal")
    if settings.arena.is_stripe_room:
        panels = settings.arena.panels.values()
        radius = 0.85 * min(panel.distance_m for panel in panels)
        # The first panel's direction, +x, is drawn upward. The walls are left out.
        turn = 1j
        _draw_scene(axes, Scene(table.scene.solids[: len(panels)]), turn, line_width=7)
        axes.text(0, 0, "robot", ha="center", va="center")
    else:
        radius, turn = max(0.12, np.ptp(table.scene.bounds(), axis=0).max() / 8), 1
        _draw_scene(axes, table.scene, turn, line_width=1.5)
    rays = (table.scene.start + np.outer(np.exp(1j * headings), (radius / 4, radius))) * turn
    lines = np.stack([rays.real, rays.imag], axis=-1)
    axes.add_collection(LineCollection(list(lines), colors=colours(actions), linewidths=2.5))
    axes.autoscale_view()
    axes.set_axis_off()
    add_legend(figure, policy.action_names)
    return figure


def _draw_scene(axes: Axes, scene: Scene, turn: complex, line_width: float) -> None:
    for solid in (*scene.marks, *scene.solids):
        corners = np.array(solid.corners(-1, np.inf)) * turn
        colour = np.divide(solid.colour or (90, 90, 90), 255)
        axes.fill(corners.real, corners.imag, color=colour, lw=line_width)


def paths(policies: Sequence[MapPolicy], settings: Settings, tasks: Sequence[Task]) -> Figure:
    """The scene from above, with one trial's path in the colours of its actions."""
    scene = scene_of(settings)
    places, actions, times_s = [scene.start], [], [0.0]
    for moment in play(policies, settings, tasks, np.array([scene.heading_rad or 0.0])):
        places.append(complex(*moment.world.poses[0, :2]))
        actions.append(moment.actions[0])
        times_s.append(moment.world.time_s)
    figure = Figure(figsize=(5.4, 4.8))
    axes = figure.add_axes((0.02, 0.13, 0.96, 0.85), aspect="equal")
    _draw_scene(axes, scene.at(times_s[-1]), 1, line_width=1.5)
    for solid in filter(attrgetter("route"), scene.solids):
        track = np.array([solid.at(time_s).centre for time_s in times_s])
        axes.plot(track.real, track.imag, ":", color=np.divide(solid.colour or (90, 90, 90), 255))
    points, taken = np.array(places).view(np.float64).reshape(-1, 2), np.array(actions)
    painted = np.where(taken == NO_ACTION, "#bbbbbb", colours(taken)).tolist()
    axes.add_collection(
        LineCollection(list(map(np.array, pairwise(points))), colors=painted, linewidths=2.5)
    )
    axes.scatter(points[1:, 0], points[1:, 1], s=14, c=painted, zorder=3)
    axes.plot(*points[0], "o", mfc="white", mec="black", zorder=4)
    axes.set_axis_off()
    add_legend(figure, list(settings.actions))
    return figure


def episode_returns(ends: ArrayLike, returns: ArrayLike) -> Figure:
    """Each episode's total reward, at the step at which it ended."""
    figure = Figure(figsize=(9, 3.6))
    axes = figure.add_axes((0.09, 0.14, 0.88, 0.82))
    axes.plot(ends, returns, ".-", lw=1)
    axes.set(xlabel="transitions", ylabel="total reward of an episode, while exploring")
    axes.spines[["top", "right"]].set_visible(False)
    return figure
