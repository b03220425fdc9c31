"""What all groups of settings share."""

import re
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationInfo, field_validator

from khepera_devrl.transitions import NAME_PATTERN

Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
Topic = Annotated[
    str, StringConstraints(pattern=r"^/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$")
]


class UnexpectedBooleanError(ValueError):
    """A setting got true or false. The message completes a sentence that starts with its name."""


def _kind_in_words(annotation: Any) -> str:
    """What a setting of this type takes, for an error message."""
    kind = get_origin(annotation) or annotation
    if kind in (int, float):
        return "a number"
    if kind in (tuple, list):
        return "a list"
    if kind is dict or (isinstance(kind, type) and issubclass(kind, BaseModel)):
        return "a table"
    # An optional or annotated type is described by its first argument.
    return _kind_in_words(get_args(annotation)[0]) if get_args(annotation) else "text"


class Section(BaseModel):
    """A group of settings, which refuses unknown keys and NaN.

    A field's docstring is its description in ROS and in docs/settings.md.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _undo_yaml_surprises(cls, value: object, info: ValidationInfo) -> object:
        kind = cls.model_fields[info.field_name or ""].annotation
        if kind is int and isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?[eE]\d\d?", value):
            return float(value)  # YAML 1.1 takes 5e6 for text.
        if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
            raise UnexpectedBooleanError(f"must be {_kind_in_words(kind)}, not true or false")
        return value
