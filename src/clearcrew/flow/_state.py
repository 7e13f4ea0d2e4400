"""A flow's state: making it, filling it from the inputs, and tracking its changes."""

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

Snapshot = dict[str, Json]  # a state's fields, encoded
current_call: ContextVar[str | None] = ContextVar("clearcrew_flow_call", default=None)
"""The path of the method call that the running code belongs to."""


def new_state(kind: Any, inputs: Mapping[str, Any]) -> Any:
    """`kind` is a pydantic class, an instance of one, a dict to begin with, or else stands for an empty dict."""
    if isinstance(kind, BaseModel):
        return _with_id(type(kind)).model_construct(**fields_of(kind.model_copy(deep=True)))
    if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
        given = kind if isinstance(kind, dict) else {}
        return {"id": _new_id()} | {name: copy_if_data(value) for name, value in given.items()}
    required = [name for name, field in kind.model_fields.items() if field.is_required()]
    if missing := [name for name in required if name not in inputs]:
        raise SetupError(f"{kind.__name__} has no default for {format_list(missing)}. Give one, or an input.")
    return _validate(_with_id(kind), {name: inputs[name] for name in required})


def copy_if_data(value: Any) -> Any:
    """Data is copied. Other objects, such as a model or a database's client, are there to be shared."""
    return value if is_lost(encode(value)) else deepcopy(value)


def declared_state(flow: type) -> Any:
    """The class in the brackets of `Flow[...]`, or `dict`."""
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


def _validate(model: type[BaseModel], values: Mapping[str, Any]) -> BaseModel:
    try:
        return model.model_validate(values, by_name=True)
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise SetupError(f"The inputs do not fit {model.__name__}. {problems}") from None


def state_fields(state: Any) -> dict[str, Any]:
    return fields_of(state) if isinstance(state, BaseModel) else dict(state)


def validate_inputs(state: Any, inputs: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The inputs as the state's types, and a warning for each input that the state has no field for."""
    if not (inputs and isinstance(state, BaseModel)):
        return dict(inputs), []
    model = type(state)
    # Left out, a default is not validated, and programs do write `name: str = None`.
    own = {
        name: value
        for name, value in state_fields(state).items()
        if name not in model.model_fields or value is not model.model_fields[name].default
    }
    valid = state_fields(_validate(model, own | dict(inputs)))
    ignored = [
        f"{model.__name__} has no field {name!r}, so that input is ignored.{suggest(name, valid)}"
        for name in inputs
        if name not in valid
    ]
    return {name: valid[name] for name in inputs if name in valid}, ignored


def update_state(state: Any, values: Mapping[str, Any]) -> None:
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
    return {name: encode(value) for name, value in state_fields(state).items() if isinstance(name, str)}


class StateTracker:
    """Tracks what the journal knows of the state, and what calls still under way have done to it.

    Branches share one state, so what is recorded as one ends may hold a half-done sibling's changes. That
    sibling runs again on resume, so its changes are undone first. A change counts as made by the call that
    last read `flow.state`, until that call starts a crew or a model call.
    """

    def __init__(self, state: Any) -> None:
        self.state = state
        self.recorded = snapshot(state)
        self.lost_fields: set[str] = set()  # those that a resumed run could not bring back
        self._checkpoint = self.recorded  # the state when its changes were last attributed to a call
        # Changes by unfinished calls: the call's path, and the changed fields before and after.
        self._pending: list[tuple[str, Snapshot, Snapshot]] = []
        self._owner: str | None = None  # the call to which changes since the checkpoint are attributed
        self._lock = threading.RLock()

    def acquire(self) -> None:
        """Attribute changes from now on to the running call."""
        with self._lock:
            call = current_call.get()
            if call and call != self._owner:
                self._change_owner(call)

    def release(self, _event: object = None) -> None:
        """Stop attributing changes to the running call. It listens to the run's events."""
        if self._owner and self._owner == current_call.get():
            with self._lock:
                self._change_owner(None)

    def _change_owner(self, owner: str | None) -> None:
        before, now = self._checkpoint, snapshot(self.state)
        author = self._owner or owner
        if author and now != before:
            self._pending.append((author, _difference(before, now), _difference(now, before)))
        self._checkpoint, self._owner = now, owner

    def finish_call(self, call: str) -> dict[str, Json]:
        """Return the entry to record for a call that has finished. Its keys are a stored format."""
        with self._lock:
            self._change_owner(self._owner if self._owner != call else None)
            self._pending = [change for change in self._pending if change[0] != call]
            before, self.recorded = self.recorded, self._checkpoint
            gone = [name for name in before if name not in self.recorded]
            return {"set": _difference(self.recorded, before), "gone": gone, "half_done": list(self._pending)}

    def restore(self, entry: dict[str, Json]) -> None:
        """Apply a recorded entry to the state."""
        changed, gone = entry.get("set", {}), entry.get("gone", [])
        self.lost_fields -= {*changed, *gone}
        self.lost_fields |= {name for name, value in changed.items() if is_lost(value)}
        self.recorded = {name: value for name, value in (self.recorded | changed).items() if name not in gone}
        self._pending = entry.get("half_done", self._pending)
        self._set_state(self.recorded)

    def undo_unfinished(self, finished: set[str]) -> None:
        """Undo the changes of every call whose path is not in `finished`."""
        wanted = self._checkpoint
        for call, before, after in reversed(self._pending):
            if call not in finished:
                wanted = _without_change(wanted, before, after)
        self._pending = []
        self._set_state(wanted)

    def _set_state(self, wanted: Snapshot) -> None:
        changed = _difference(wanted, self._checkpoint)
        update_state(
            self.state, {name: decode(value) for name, value in changed.items() if not is_lost(value)}
        )
        removable = self.state
        if isinstance(self.state, BaseModel):
            removable = self.state.model_extra or {}
        for name in self._checkpoint.keys() - wanted.keys():
            removable.pop(name, None)
        self._checkpoint = wanted


def _difference(these: Snapshot, those: Snapshot) -> Snapshot:
    """The fields of `these` that `those` lacks, or has with another value."""
    return {name: value for name, value in these.items() if name not in those or those[name] != value}


def _without_change(now: Json, before: Json, after: Json) -> Json:
    """`now` without the change from `before` to `after`, though other calls have changed it since."""
    if now == after:
        return before
    if before == after:
        return now
    kinds = {type(now), type(before), type(after)}
    if kinds <= {int, float}:
        return now - (after - before)
    if kinds == {dict} and now.get(TAG, before.get(TAG)) == before.get(TAG, now.get(TAG)):
        result = {key: value for key, value in before.items() if key not in after}  # what the change removed
        for key, value in now.items():
            if key in before and key in after:
                result[key] = _without_change(value, before[key], after[key])
            elif key not in after or value != after[key]:  # else the change added it
                result[key] = value
        return result
    if kinds in ({list}, {str}) and after[: len(before)] == before and now[: len(after)] == after:
        return before + now[len(after) :]
    return now
