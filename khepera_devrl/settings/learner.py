"""How the DSOM and its readout learn and grow."""

from typing import Any, Literal

from pydantic import Field, PositiveInt

from khepera_devrl.settings.section import Section


class LearnerSettings(Section):
    preset: Literal["default", "talk"] = "default"
    """The learning rule: default refits on the whole memory; talk is online Q-learning."""
    map_side: int = Field(default=8, ge=2, le=32)
    """The self-organising map (DSOM) is a square grid of this many neurons a side."""
    largest_map_side: int = Field(default=12, ge=3, le=32)
    """A map that grows stops at this many neurons a side."""
    map_rate: float = Field(default=0.3, gt=0, le=1)
    """The DSOM's learning rate."""
    elasticity: float = Field(default=0.6, gt=0, le=100)
    """How far a DSOM neuron pulls its neighbours along."""
    discount: float | None = Field(default=None, ge=0, le=0.99)
    """What a reward is worth when it comes one action later. By default, the learner chooses."""
    exploration: float = Field(default=0.05, ge=0, le=1)
    """Share of the actions that are drawn at random while learning."""
    curiosity: float = Field(default=3.0, ge=0, le=100)
    """How strongly exploration seeks what the readout is unsure of (default preset)."""
    activation_width: float = Field(default=0.1, ge=0.01, le=1)
    """Width of a neuron's Gaussian, as a share of the readings' extent (default preset)."""
    memory_size: int = Field(default=2000, ge=100, le=100_000)
    """How many transitions the learner keeps in memory. The store on disk keeps all."""
    recurrence: float = Field(default=0.0, ge=0, lt=1)
    """Above 0, the map also matches a trace of past readings, which decays by this factor."""
    readout_rate: float = Field(default=0.1, gt=0, le=1)
    """The readout's learning rate (talk preset)."""
    grown_readout_rate: float | None = Field(default=None, gt=0, le=1)
    """The readout's learning rate once actions have been added (talk preset)."""
    alpha: float = Field(default=0.1, gt=0, le=1)
    """Q-learning's step size (talk preset)."""


class GrowthSettings(Section):
    at_step: int | None = Field(default=None, ge=0)
    """Grow after every this many steps, instead of when competence levels off. 0 starts grown."""
    patience: int = Field(default=30, ge=10)
    """Competence has levelled off when it has not risen by two fifths for this many steps."""
    weights: Literal["copy", "random"] = "copy"
    """A new action's weights start as a copy of a known action's, or at random."""
    stripes: tuple[PositiveInt, ...] = ()
    """Stages of coarser sight: with [1, 3], it tells apart 1 stripe, then 3, then all."""


PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "talk": {
        "learner": {
            "map_rate": 0.1,
            "elasticity": 1.75,
            "discount": 0.9,
            "exploration": 0.25,
            "grown_readout_rate": 0.01,
        },
        "growth": {"at_step": 5000},
        "tasks": [{"steps": 10_000}],
    },
}
