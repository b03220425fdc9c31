"""What all groups of settings share."""

import re
from typing import Annotated, get_args

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationInfo, field_validator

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

    @field_validator("*", mode="before")
    @classmethod
    def _read_numbers_as_meant(cls, value: object, info: ValidationInfo) -> object:
        kind = cls.model_fields[info.field_name or ""].annotation
        if kind is int and isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?[eE]\d\d?", value):
            return float(value)  # YAML 1.1 takes 5e6 for text.
        if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
            raise ValueError("it takes no yes or no")
        return value
