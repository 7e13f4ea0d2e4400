"""Field descriptions for `help()`, which does not show pydantic's."""

from __future__ import annotations

import inspect
from typing import TypeVar

from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel)


def document_fields(model: type[M]) -> type[M]:
    """A class decorator that adds each `Field(description=)` to the docstring, under "Attributes"."""
    entries = [
        f"    {name}: {field.description}" for name, field in model.model_fields.items() if field.description
    ]
    model.__doc__ = "\n".join([inspect.cleandoc(model.__doc__ or ""), "", "Attributes:", *entries])
    return model
