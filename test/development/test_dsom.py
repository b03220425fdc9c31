import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from khepera_devrl.development.dsom import Dsom


def plain_update(prototypes, reach, v, rate, elasticity):
    side = int(len(prototypes) ** 0.5)
    grid = np.column_stack(np.divmod(np.arange(side * side), side))
    distances = np.linalg.norm(v - prototypes, axis=1)
    reach = max(reach, distances.max())
    d, winner = distances / reach, distances.argmin()
    g = np.linalg.norm(grid - grid[winner], axis=1) / (np.sqrt(2) * (side - 1))
    h = np.exp(-(g**2) / (elasticity * d[winner]) ** 2)
    return prototypes + rate * (d * h)[:, None] * (v - prototypes), reach


@given(st.integers(0, 999), st.integers(2, 6), st.integers(1, 7), st.floats(0.2, 4))
def test_updates_follow_the_published_equations(seed, side, inputs, elasticity):
    rng = np.random.default_rng(seed)
    dsom, samples = Dsom.initial(side, inputs, rng), rng.random((20, inputs))
    expected, reach = dsom.prototypes.copy(), 0.0
    for sample in samples:
        expected, reach = plain_update(expected, reach, sample, 0.3, elasticity)
    dsom.train(samples, 0.3, elasticity)
    np.testing.assert_allclose(dsom.prototypes, expected, atol=1e-9)
    assert dsom.reach == pytest.approx(reach)


def test_a_first_sample_on_every_prototype_gives_no_nan():
    dsom = Dsom(np.zeros((4, 2)))
    dsom.train(np.zeros((1, 2)), 0.1, 1.75)
    assert not dsom.prototypes.any()


def ring(rng):
    points = rng.random((30_000, 2))
    radius = np.linalg.norm(points - 0.5, axis=1)
    return points[(radius > 0.25) & (radius < 0.5)][:10_000]


@pytest.mark.parametrize(
    ("draw", "published"),
    [
        (lambda rng: rng.random((10_000, 2)), 0.00296),
        (ring, 0.00197),
        (lambda rng: rng.normal(0.5, 0.125, (10_000, 2)), 0.00150),
    ],
    ids=["square", "ring", "normal"],
)
def test_distortion_is_near_that_of_the_authors_program(draw, published):
    distortions = []
    for rng in np.random.default_rng(0).spawn(10):
        points, dsom = draw(rng), Dsom.initial(8, 2, rng)
        dsom.train(points[rng.integers(len(points), size=20_000)], 0.1, 1.75)
        distortions.append(dsom.distortion(points))
    assert distortions == pytest.approx([published] * 10, rel=0.15)
