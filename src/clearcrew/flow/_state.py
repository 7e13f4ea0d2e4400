"""A flow's state: making it, filling it, and keeping account of its changes."""

from __future__ import annotations

import functools
import threading
import typing
import uuid
from collections.abc import Mapping
from contextvars import ContextVar
from copy import deepcopy
from typing import Any

from pydantic import BaseModel, Field, ValidationError, create_model

from clearcrew._json import Json
from clearcrew._text import format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.flow._codec import TAG, decode, encode, fields_of, is_lost

Snapshot = dict[str, Json]
calling: ContextVar[str | None] = ContextVar("clearcrew_flow_call", default=None)
"""The call of a method that the running code belongs to."""


def new_state(kind: Any, inputs: Mapping[str, Any]) -> Any:
    """`kind` is a pydantic class, an instance of one, a dict to begin with, or else stands for an empty dict."""
    if isinstance(kind, BaseModel):
        return _with_id(type(kind)).model_construct(**fields_of(kind.model_copy(deep=True)))
    if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
        given = kind if isinstance(kind, dict) else {}
        return {"id": _new_id()} | {n: v if is_lost(encode(v)) else deepcopy(v) for n, v in given.items()}
    required = [name for name, field in kind.model_fields.items() if field.is_required()]
    if missing := [name for name in required if name not in inputs]:
        raise SetupError(f"{kind.__name__} has no default for {format_list(missing)}. Give one, or an input.")
    return _validated(_with_id(kind), {name: inputs[name] for name in required})


def declared_state(flow: type) -> Any:
    """The State of Flow[State]."""
    bases = (base for kind in flow.__mro__ for base in vars(kind).get("__orig_bases__", ()))
    return next((arg for base in bases for arg in typing.get_args(base) if isinstance(arg, type)), dict)


def _new_id() -> str:
    return str(uuid.uuid4())


@functools.lru_cache(maxsize=256)
def _with_id(model: type[BaseModel]) -> type[BaseModel]:
    if "id" in model.model_fields:
        return model
    field = (str, Field(default_factory=_new_id))
    return create_model(model.__name__, __base__=model, __module__=model.__module__, id=field)


def _validated(model: type[BaseModel], values: Mapping[str, Any]) -> BaseModel:
    try:
        return model.model_validate(values, by_name=True)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise SetupError(f"The inputs do not fit {model.__name__}. {faults}") from None


def fields(state: Any) -> dict[str, Any]:
    return fields_of(state) if isinstance(state, BaseModel) else dict(state)


def checked(state: Any, inputs: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The inputs as the state's types, and a word on each that it has no place for."""
    if not (inputs and isinstance(state, BaseModel)):
        return dict(inputs), []
    model = type(state)
    # Left out, a default is not validated, and programs do write `name: str = None`.
    own = {
        name: value
        for name, value in fields(state).items()
        if name not in model.model_fields or value is not model.model_fields[name].default
    }
    valid = fields(_validated(model, own | dict(inputs)))
    return {name: valid[name] for name in inputs if name in valid}, [
        f"{model.__name__} has no field {name!r}, so that input is ignored.{suggest(name, valid)}"
        for name in inputs
        if name not in valid
    ]


def put(state: Any, values: Mapping[str, Any]) -> None:
    if not isinstance(state, BaseModel):
        state.update(values)
        return
    for name, value in values.items():
        if name in type(state).model_fields:
            vars(state)[name] = value
            state.model_fields_set.add(name)
        elif state.model_extra is not None:
            state.model_extra[name] = value


def snapshot(state: Any) -> Snapshot:
    return {name: encode(value) for name, value in fields(state).items() if isinstance(name, str)}


class Ledger:
    """What the journal knows of the state, and what calls still under way have done to it.

    Branches share one state, so what is recorded as one ends may hold a half-done sibling's changes. That
    sibling runs again on resume, so those are taken back first. A change counts as made by the call that
    last asked for the state, until that call starts a crew or a model call.
    """

    def __init__(self, state: Any) -> None:
        self.state = state
        self.recorded = self._settled = snapshot(state)
        self.lost: set[str] = set()  # fields that a resumed run could not bring back
        self._claims: list[tuple[str, Snapshot, Snapshot]] = []  # a call, and fields before and after
        self._holder: str | None = None
        self._lock = threading.RLock()

    def touch(self) -> None:
        with self._lock:
            if (call := calling.get()) and call != self._holder:
                self._settle(call)

    def let_go(self, _: object = None) -> None:
        if self._holder and self._holder == calling.get():
            with self._lock:
                self._settle(None)

    def _settle(self, holder: str | None) -> None:
        before, now = self._settled, snapshot(self.state)
        if (call := self._holder or holder) and now != before:
            self._claims.append((call, _differing(before, now), _differing(now, before)))
        self._settled, self._holder = now, holder

    def close(self, call: str) -> dict[str, Json]:
        """The entry for a call that has finished."""
        with self._lock:
            self._settle(self._holder if self._holder != call else None)
            self._claims = [claim for claim in self._claims if claim[0] != call]
            before, self.recorded = self.recorded, self._settled
            gone = [name for name in before if name not in self.recorded]
            return {"set": _differing(self.recorded, before), "gone": gone, "half_done": list(self._claims)}

    def restore(self, entry: dict[str, Json]) -> None:
        changed, gone = entry.get("set", {}), entry.get("gone", [])
        self.lost = self.lost - {*changed, *gone} | {name for name in changed if is_lost(changed[name])}
        self.recorded = {name: v for name, v in (self.recorded | changed).items() if name not in gone}
        self._claims = entry.get("half_done", self._claims)
        self._become(self.recorded)

    def take_back_half_done(self, finished: set[str]) -> None:
        wanted = self._settled
        for call, before, after in reversed(self._claims):
            wanted = wanted if call in finished else _undone(wanted, before, after)
        self._claims = []
        self._become(wanted)

    def _become(self, wanted: Snapshot) -> None:
        put(
            self.state, {n: decode(v) for n, v in _differing(wanted, self._settled).items() if not is_lost(v)}
        )
        for name in self._settled.keys() - wanted.keys():
            (self.state.model_extra or {} if isinstance(self.state, BaseModel) else self.state).pop(
                name, None
            )
        self._settled = wanted


def _differing(these: Snapshot, those: Snapshot) -> Snapshot:
    return {name: value for name, value in these.items() if name not in those or those[name] != value}


def _undone(now: Json, before: Json, after: Json) -> Json:
    """`now` without the change from `before` to `after`, though others have changed it since."""
    if now == after or before == after:
        return before if now == after else now
    kinds = {type(now), type(before), type(after)}
    if kinds <= {int, float}:
        return now - (after - before)
    if kinds == {dict} and now.get(TAG, before.get(TAG)) == before.get(TAG, now.get(TAG)):
        added = [key for key in after if key not in before and now.get(key) == after[key]]
        return {key: value for key, value in before.items() if key not in after} | {
            key: _undone(value, before[key], after[key]) if key in before and key in after else value
            for key, value in now.items()
            if key not in added
        }
    if kinds in ({list}, {str}) and after[: len(before)] == before and now[: len(after)] == after:
        return before + now[len(after) :]
    return now
