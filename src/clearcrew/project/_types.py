"""An output type that is written in a file: its fields, and what each holds."""

from __future__ import annotations

import datetime
import keyword
from typing import Any, Literal

from pydantic import BaseModel, create_model

from clearcrew._text import format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.project._entry import Entry

_PLAIN = {"str": str, "int": int, "float": float, "bool": bool, "date": datetime.date}


def output_type(name: str, fields: Entry) -> type[BaseModel]:
    members: dict[str, Any] = {}
    for field, written in fields.items():
        with fields.blamed(field):
            if not field.isidentifier() or keyword.iskeyword(field) or field.startswith("_"):
                raise SetupError(f"{field!r} cannot name a field. Use letters, digits and _, as in due_date.")
            if hasattr(BaseModel, field):
                raise SetupError(f"pydantic keeps the name {field!r} for itself. Rename the field.")
            optional = isinstance(written, str) and written.endswith("?")
            kind = _kind(field, written[:-1] if optional else written)
            members[field] = (kind | None, None) if optional else (kind, ...)
    return create_model(name.title().replace("_", ""), **members)


def _kind(name: str, written: Any) -> Any:
    many: Any = list
    choice: Any = Literal
    if isinstance(written, Entry):
        return output_type(name, written)
    if isinstance(written, list) and len(written) == 1:
        return many[_kind(name, written[0])]
    if isinstance(written, str) and "|" in written:
        return choice[tuple(word.strip() for word in written.split("|"))]
    if isinstance(written, str) and written in _PLAIN:
        return _PLAIN[written]
    raise SetupError(
        f"{written!r} is not a type.{suggest(str(written), _PLAIN)} The types are {format_list(_PLAIN)}, "
        "a choice such as `low | high`, a list such as `[str]`, and nested fields."
    )
