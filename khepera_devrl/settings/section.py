"""What all groups of settings share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

from khepera_devrl.transitions import NAME_PATTERN

Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]


class Section(BaseModel):
    """Refuses unknown keys and NaN. A field's docstring is its description in ROS and the docs."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )
