"""Rays and distances among vertical walls, given as rows of (x0, y0, x1, y1)."""

import math

from numba import njit

from khepera_devrl.arrays import Floats


@njit(cache=True)
def cast(walls: Floats, x: float, y: float, direction: float) -> tuple[float, int]:
    """The distance to the first wall along a ray, and its row; (inf, -1) if there is none."""
    dx, dy = math.cos(direction), math.sin(direction)
    nearest, hit = math.inf, -1
    for row in range(len(walls)):
        ox, oy = walls[row, 0] - x, walls[row, 1] - y
        ex, ey = walls[row, 2] - walls[row, 0], walls[row, 3] - walls[row, 1]
        cross = dx * ey - dy * ex
        if cross == 0.0:
            continue
        distance = (ox * ey - oy * ex) / cross
        if 0.0 < distance < nearest and 0.0 <= (ox * dy - oy * dx) / cross <= 1.0:
            nearest, hit = distance, row
    return nearest, hit


@njit(cache=True)
def clearance(walls: Floats, x: float, y: float) -> float:
    """The distance from a point to the nearest wall."""
    nearest = math.inf
    for row in range(len(walls)):
        ox, oy = x - walls[row, 0], y - walls[row, 1]
        ex, ey = walls[row, 2] - walls[row, 0], walls[row, 3] - walls[row, 1]
        along = min(1.0, max(0.0, (ox * ex + oy * ey) / (ex * ex + ey * ey)))
        nearest = min(nearest, math.hypot(ox - along * ex, oy - along * ey))
    return nearest
