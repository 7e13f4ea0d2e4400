"""Field descriptions for `help()`, which does not show pydantic's."""

from __future__ import annotations

import inspect
from typing import TypeVar

from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel)


def document_fields(model: type[M]) -> type[M]:
    """A class decorator that adds each `Field(description=)` to the docstring, under "Attributes"."""
    entries = []
    for name in model.model_fields:
        if description := _description_of(model, name):
            entries.append(f"    {name}: {description}")
    model.__doc__ = "\n".join([inspect.cleandoc(model.__doc__ or ""), "", "Attributes:", *entries])
    return model


def _description_of(model: type[BaseModel], name: str) -> str | None:
    """Pydantic drops a field's description when a subclass gives it a new default, so look in the bases too."""
    for base in model.__mro__:
        if issubclass(base, BaseModel) and name in base.model_fields and base.model_fields[name].description:
            return base.model_fields[name].description
    return None
