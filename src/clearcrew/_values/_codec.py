"""Values as tagged JSON, and back."""

from __future__ import annotations

import dataclasses
import enum
import math
from collections import OrderedDict, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticUndefined

from clearcrew._json import Json, dumps
from clearcrew._values._classes import class_name, find_class
from clearcrew._values._images import is_pil_image
from clearcrew._values._plain import (
    LARGEST_INT,
    MAX_DEPTH,
    Unrecordable,
    as_image,
    public_fields,
    read_all,
    to_plain,
)
from clearcrew._values._scalars import decode_scalar, encode_scalar, is_scalar_tag

TAG = "$type"
_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (tuple, set, frozenset)}
_FACTORIES = {kind.__name__: kind for kind in (list, dict, set, int, float, str, bool, tuple, deque)}
_BASES = dict, list, tuple, set, frozenset, str, int, float


def encode(value: Any, *, simplify: bool = False) -> Json:
    """Raises `Unrecordable` for a value that `decode` could not bring back exactly, or as `round_trip` would."""
    return _Encoder(simplify=simplify).run(value)


def decode(encoded: Json, classes: Iterable[type] = ()) -> Any:
    """The value that `encode` was given. `classes` settle which class a recorded name means."""
    return _Decoder(classes).decode(encoded)


def round_trip(value: Any) -> tuple[Json, Any]:
    """A value encoded, and decoded again, for a live run to go on with what a resumed run will get.

    As both runs get the same, this may simplify: an iterator becomes a list, and a type that only pydantic
    can write becomes its JSON.
    """
    encoder = _Encoder(simplify=True)
    encoded = encoder.run(value)
    return encoded, decode(encoded, encoder.classes)


def fields_of(model: BaseModel) -> dict[str, Any]:
    """A model's fields, with the extra ones and without what `cached_property` has stored."""
    declared = type(model).__pydantic_fields__
    return {name: value for name, value in vars(model).items() if name in declared} | (
        model.model_extra or {}
    )


def is_plain_dataclass(kind: type) -> bool:
    """Whether its attributes are all that there is to it, as they are not to an exception or a string."""
    return dataclasses.is_dataclass(kind) and not issubclass(kind, (*_BASES, BaseException))


@dataclasses.dataclass(frozen=True, slots=True)
class UnrecordedInput:
    """Stands for an input of which the journal has only the JSON. That does for a prompt, but not for code."""

    plain: Json

    def _answer(self) -> Json:
        return self.plain


class _Encoder:
    def __init__(self, *, simplify: bool) -> None:
        self.classes: set[type] = set()
        self._simplify = simplify
        self._seen: dict[int, Any] = {}  # it holds each object, so that no other can take its id
        self._unfinished: set[int] = set()
        self._shared: dict[int, int] = {}  # a number for each object that is referred to twice
        self._drained: dict[int, list[Any]] = {}

    def run(self, value: Any) -> Json:
        encoded = self._encode(value, 0)
        if self._shared:  # again, now that it is known which objects need a number
            self._seen = {}
            encoded = self._encode(value, 0)
        return encoded

    def _encode(self, value: Any, depth: int) -> Json:
        kind = type(value)
        if value is None or kind is bool or _is_json_scalar(value, kind):
            return value
        if depth >= MAX_DEPTH:
            raise Unrecordable(f"it is nested more than {MAX_DEPTH} deep")
        if kind is not list and kind is not dict:
            if isinstance(value, tuple | frozenset | enum.Enum):  # nothing can change it, so a copy will do
                return self._encode_content(value, depth + 1)
            if scalar := encode_scalar(value):
                return {TAG: scalar[0], "value": scalar[1]}
        key = id(value)
        if key in self._unfinished:
            raise Unrecordable(f"a {kind.__name__} in it holds itself")
        if key in self._seen:
            return {TAG: "ref", "value": self._shared.setdefault(key, len(self._shared))}
        self._seen[key] = value
        self._unfinished.add(key)
        try:
            encoded = self._encode_content(value, depth + 1)
        finally:
            self._unfinished.remove(key)
        return {TAG: "shared", "id": self._shared[key], "value": encoded} if key in self._shared else encoded

    def _encode_content(self, value: Any, depth: int) -> Json:
        kind = type(value)
        if kind is list:
            return self._members(value, depth)
        if kind is dict:
            return self._mapping(value, depth)
        if kind in (tuple, set, frozenset):
            return {TAG: kind.__name__, "value": self._members(value, depth)}
        if kind is deque:
            return {TAG: "deque", "value": self._members(value, depth), "maxlen": value.maxlen}
        if kind is SimpleNamespace:
            return {TAG: "namespace", "value": self._mapping(vars(value), depth)}
        if kind is defaultdict:
            return self._default_dict(value, depth)
        if isinstance(value, enum.Enum):
            return self._instance(kind, self._encode(value.value, depth))
        if isinstance(value, BaseModel):
            return self._model(value, depth)
        if is_plain_dataclass(kind):
            return self._dataclass(value, depth)
        if base := _rebuildable_base(kind):
            encoded = self._instance(kind, self._encode_base(value, base, depth))
            attributes = getattr(value, "__dict__", None)
            return encoded | {"attributes": self._mapping(attributes, depth)} if attributes else encoded
        return self._simplified(value, depth)

    def _members(self, members: Any, depth: int) -> list[Json]:
        if isinstance(members, set | frozenset):  # its own order changes from one process to the next
            members = sorted(members, key=repr)
        return [self._encode(member, depth) for member in list(members)]

    def _mapping(self, mapping: Any, depth: int) -> Json:
        pairs = list(mapping.items())  # a copy, as another thread may be changing it
        if all(type(key) is str and key != TAG and _is_json_scalar(key, str) for key, _ in pairs):
            return {key: self._encode(member, depth) for key, member in pairs}
        return {TAG: "dict", "value": [self._members(pair, depth) for pair in pairs]}

    def _default_dict(self, value: defaultdict[Any, Any], depth: int) -> Json:
        factory = next((name for name, kind in _FACTORIES.items() if kind is value.default_factory), None)
        if factory or value.default_factory is None:
            return {TAG: "defaultdict", "value": self._mapping(value, depth), "factory": factory}
        if self._simplify:
            return self._mapping(value, depth)
        raise Unrecordable("a defaultdict's factory must be a built-in type, such as list or int")

    def _encode_base(self, value: Any, base: Any, depth: int) -> Json:
        if base is dict:
            return self._mapping(value, depth)
        if base in (str, int, float):
            return self._encode(base.__getnewargs__(value)[0], depth)
        return self._members(value, depth)

    def _model(self, model: BaseModel, depth: int) -> Json:
        fields = fields_of(model)
        encoded = self._instance(type(model), self._mapping(fields, depth))
        if unset := [name for name in fields if name not in model.model_fields_set]:
            encoded["unset"] = unset
        if private := model.__pydantic_private__:
            encoded["private"] = self._mapping(self._recordable(private), depth)
        return encoded

    def _dataclass(self, instance: Any, depth: int) -> Json:
        values = self._recordable(
            public_fields(instance, with_attributes=True), instance.__dataclass_fields__
        )
        return self._instance(type(instance), self._mapping(values, depth))

    def _recordable(self, attributes: dict[str, Any], fields: Collection[str] = ()) -> dict[str, Any]:
        """Simplified, a live object that is not in a field, such as a client, goes back to its default."""
        if not self._simplify:
            return attributes
        return {name: value for name, value in attributes.items() if name in fields or _can_encode(value)}

    def _instance(self, kind: type, encoded: Json) -> dict[str, Json]:
        self.classes.add(kind)
        return {TAG: class_name(kind), "value": encoded}

    def _simplified(self, value: Any, depth: int) -> Json:
        if not self._simplify:
            raise Unrecordable(f"an object of the type {type(value).__name__} is not data")
        if isinstance(value, Iterator):
            if id(value) not in self._drained:
                self._drained[id(value)] = read_all(value)
            return self._members(self._drained[id(value)], depth)
        if isinstance(value, Mapping):
            return self._mapping(value, depth)
        if is_pil_image(value):
            return self._encode(as_image(value), depth)
        if type(value).__name__.startswith("Secret"):  # its JSON is a row of stars
            raise Unrecordable(f"a {type(value).__name__} is never stored")
        return self._encode(to_plain(value), depth)


def _is_json_scalar(value: Any, kind: type) -> bool:
    if kind is str:
        return bool(value.isascii() or value.encode(errors="replace").decode() == value)
    if kind is int:
        return bool(abs(value) < LARGEST_INT)
    return kind is float and math.isfinite(value)


def _can_encode(value: Any) -> bool:
    try:
        encode(value)
    except Unrecordable:
        return False
    return True


def _rebuildable_base(kind: type) -> Any:
    """The built-in type of a class that only adds Python code to it, such as a Counter or a NamedTuple."""
    base: Any = next((base for base in _BASES if issubclass(kind, base)), None)
    if base is None or issubclass(kind, defaultdict):
        return None
    if any(vars(ancestor).get("__slots__") for ancestor in kind.__mro__):
        return None
    try:
        base.__new__(kind)
    except TypeError:  # it is written in C, and has state of its own
        return None
    return base


class _Decoder:
    def __init__(self, classes: Iterable[type]) -> None:
        self._classes: defaultdict[str, list[type]] = defaultdict(list)
        for kind in classes:
            self._classes[class_name(kind)].append(kind)
        self._shared: dict[int, Any] = {}

    def decode(self, encoded: Json) -> Any:
        if isinstance(encoded, list):
            return [self.decode(member) for member in encoded]
        if not isinstance(encoded, dict):
            return encoded
        if TAG not in encoded:
            return {key: self.decode(member) for key, member in encoded.items()}
        tag = encoded[TAG]
        if is_scalar_tag(tag):
            return decode_scalar(tag, encoded["value"])
        if tag == "ref":
            return self._shared[encoded["value"]]
        if tag == "model json":  # the model's own JSON, which only its validators can read
            model: Any = self._find(encoded["class"], None)
            return model.model_validate_json(dumps(encoded["value"]))
        return self._rebuild(tag, self.decode(encoded["value"]), encoded)

    def _rebuild(self, tag: str, value: Any, encoded: dict[str, Json]) -> Any:
        if tag == "shared":
            self._shared[encoded["id"]] = value
            return value
        if tag == "dict":
            return dict(value)
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](value)
        if tag == "deque":
            return deque(value, encoded["maxlen"])
        if tag == "namespace":
            return SimpleNamespace(**value)
        if tag == "defaultdict":
            return defaultdict(_FACTORIES.get(encoded["factory"]), value)
        kind: Any = self._find(tag, value)
        if issubclass(kind, enum.Enum):
            return kind(value)
        if issubclass(kind, BaseModel):
            return _new_model(kind, value, encoded.get("unset", ()), self.decode(encoded.get("private", {})))
        if base := _rebuildable_base(kind):
            return _with_attributes(
                _new_builtin(kind, base, value), self.decode(encoded.get("attributes", {}))
            )
        if not dataclasses.is_dataclass(kind):
            raise Unrecordable(f"{tag} is no longer a dataclass, an enum or a pydantic model")
        return _with_attributes(object.__new__(kind), _dataclass_defaults(kind, value) | value)  # type: ignore[arg-type]

    def _find(self, name: str, value: Any) -> type:
        fields = value.keys() if isinstance(value, dict) else None
        known = self._classes[name]
        if not known:
            known.append(find_class(name, fields))
        if len(known) == 1:
            return known[0]
        return next((k for k in known if getattr(k, "__pydantic_fields__", {}).keys() == fields), known[0])


def _new_model(
    kind: type[BaseModel], values: Any, unset: Iterable[str], private: dict[str, Any]
) -> BaseModel:
    """Unlike `model_construct`, this does not run `model_post_init`, which has had its effect on the values."""
    declared, fields = kind.__pydantic_fields__, {}
    for name, field in declared.items():
        if name in values:
            fields[name] = values[name]
        elif not field.is_required():  # the class has gained it
            fields[name] = field.get_default(call_default_factory=True, validated_data=fields)
    extra = {name: value for name, value in values.items() if name not in declared}
    for name, attribute in kind.__private_attributes__.items():
        if name not in private and attribute.default_factory:
            private[name] = attribute.default_factory()  # type: ignore[call-arg]
        elif name not in private and attribute.default is not PydanticUndefined:
            private[name] = attribute.get_default()
    model = kind.__new__(kind)
    object.__setattr__(model, "__dict__", fields)
    object.__setattr__(model, "__pydantic_fields_set__", values.keys() - set(unset))
    if not kind.__pydantic_root_model__:
        object.__setattr__(
            model, "__pydantic_extra__", extra if kind.model_config.get("extra") == "allow" else None
        )
    if not kind.__pydantic_root_model__ or private:
        object.__setattr__(model, "__pydantic_private__", private if kind.__private_attributes__ else None)
    return model


def _new_builtin(kind: Any, base: Any, value: Any) -> Any:
    if base not in (dict, list, set):
        return base.__new__(kind, value)
    instance = base.__new__(kind)
    if base is dict:
        filler: Any = OrderedDict if issubclass(kind, OrderedDict) else dict  # it keeps an order of its own
        for key, member in value.items():
            filler.__setitem__(instance, key, member)
    else:
        base.__init__(instance, value)
    return instance


def _dataclass_defaults(kind: Any, values: dict[str, Any]) -> dict[str, Any]:
    missing = [field for field in dataclasses.fields(kind) if field.name not in values]
    factories = {f.name: f.default_factory() for f in missing if f.default_factory is not dataclasses.MISSING}
    return {f.name: f.default for f in missing if f.default is not dataclasses.MISSING} | factories


def _with_attributes(instance: Any, attributes: dict[str, Any]) -> Any:
    for name, member in attributes.items():
        object.__setattr__(instance, name, member)
    return instance
