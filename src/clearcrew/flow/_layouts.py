"""How each kind of object is taken apart and put together again, in place and without its own code."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import functools
import gc
import json
import sys
import zlib
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat
from operator import attrgetter, is_, length_hint
from types import GeneratorType, MemberDescriptorType, SimpleNamespace
from typing import Any

from pydantic import BaseModel

from clearcrew._json import Json, dumps
from clearcrew._values import (
    TAG,
    Unrecordable,
    class_name,
    encode,
    fields_of,
    is_installed,
    is_plain_dataclass,
    public_fields,
)
from clearcrew.tools import BaseTool

ATOMS = frozenset({type(None), bool, int, float, str})
UNSET = "$unset:"  # before the name of a model's field that still has its default
_ATTRIBUTE = "$attribute:"  # before the name of an attribute of a container
_END = (object(),)  # closes every view, so that a shorter one differs from a longer one
_NO_CONTENT = object()
_LARGEST_ARRAY = 500_000  # numbers in a numpy array that is recorded
_DATA_MODULES = (
    "clearcrew._crew.outputs",
    "clearcrew._types",
    "clearcrew._findings",
    "clearcrew._values._images",
)
_users_packages: set[str] = set()

Parts = tuple[list[Any], dict[Any, Any]]
"""What an object holds: items by position, and entries by key."""


class Layout:
    """This one is for an object whose entries are its attributes."""

    is_ordered = False  # the order of the entries is part of the value
    has_fields = False  # its class names its entries, and may have gained some since they were recorded
    is_data = True  # it can be made again from the journal

    def views(self, objects: Sequence[Any]) -> Iterator[Iterable[Any]]:
        """All that each object refers to. Whatever changes an object changes its view."""
        return _dict_views(list(map(vars, objects)))

    def are_unchanged(self, objects: Sequence[Any], views: Sequence[list[Any]]) -> Iterable[bool]:
        # This passes over every object of a flow at each step, so no line of Python runs for any one of them.
        return map(all, map(map, repeat(is_), views, self.views(objects)))

    def summary(self, objects: Sequence[Any]) -> list[Any] | None:
        """One view of them all, if that is quicker to make than a view of each."""
        return None

    def read(self, value: Any) -> Parts:
        return [], vars(value).copy()

    def write(self, value: Any, items: list[Any], entries: dict[Any, Any]) -> Any:
        """Return the object, which is `value` itself if that can be changed."""
        _refill(vars(value), entries)
        return value

    def shell(self, value: Any) -> Json:
        """An object of the same type with nothing in it, in the value codec's JSON. Raises `Unrecordable`."""
        return encode(SimpleNamespace())


class PlainObject(Layout):
    """An instance of a user's own class. It cannot be made again, but one from `__init__` can be filled."""

    is_data = False

    def __init__(self, kind: type) -> None:
        members = (member for base in kind.__mro__ for member in vars(base).values())
        self._slots = {member.__name__: member for member in members if type(member) is MemberDescriptorType}
        self._has_dict = bool(kind.__dictoffset__)

    def views(self, objects: Sequence[Any]) -> Iterator[Iterable[Any]]:
        return (
            _dict_views([self.read(each)[1] for each in objects]) if self._slots else super().views(objects)
        )

    def read(self, value: Any) -> Parts:
        entries = vars(value).copy() if self._has_dict else {}
        for name, slot in self._slots.items():
            with contextlib.suppress(AttributeError):  # it is empty
                entries[name] = slot.__get__(value)
        return [], entries

    def write(self, value: Any, items: list[Any], entries: dict[Any, Any]) -> Any:
        self._move_to_slots(value, entries)
        return super().write(value, items, entries) if self._has_dict else value

    def _move_to_slots(self, value: Any, entries: dict[Any, Any]) -> None:
        for name, slot in self._slots.items():
            if name in entries:
                slot.__set__(value, entries.pop(name))
            else:
                with contextlib.suppress(AttributeError):
                    slot.__delete__(value)


class _UsersTool(PlainObject):
    """Of a tool, only the fields and private attributes that the user's own class has added."""

    def __init__(self, kind: type[BaseModel]) -> None:
        base: Any = next(
            base for base in kind.__mro__ if not _is_users_class(base) and issubclass(base, BaseModel)
        )
        self._fields = [name for name in kind.__pydantic_fields__ if name not in base.__pydantic_fields__]
        self._private = [
            name for name in kind.__private_attributes__ if name not in base.__private_attributes__
        ]

    def _holders(self, tool: Any) -> Iterator[tuple[str, dict[str, Any]]]:
        yield from zip(self._fields, repeat(vars(tool)))
        yield from zip(self._private, repeat(tool.__pydantic_private__))

    def views(self, objects: Sequence[Any]) -> Iterator[Iterable[Any]]:
        return _dict_views([self.read(tool)[1] for tool in objects])

    def read(self, value: Any) -> Parts:
        return [], {name: holder[name] for name, holder in self._holders(value) if name in holder}

    def write(self, value: Any, items: list[Any], entries: dict[Any, Any]) -> Any:
        for name, holder in self._holders(value):
            if name in entries:
                holder[name] = entries[name]
            else:
                holder.pop(name, None)
        return value


class _Dataclass(PlainObject):
    has_fields = is_data = True

    def views(self, objects: Sequence[Any]) -> Iterator[Iterable[Any]]:
        if self._has_dict:
            return super().views(objects)
        return map(chain, map(gc.get_referents, objects), repeat(_END))

    def read(self, value: Any) -> Parts:
        return [], public_fields(value, with_attributes=True)

    def write(self, value: Any, items: list[Any], entries: dict[Any, Any]) -> Any:
        for name in public_fields(value, with_attributes=True).keys() - entries.keys():
            getattr(value, "__dict__", {}).pop(name, None)
        for name, member in entries.items():
            object.__setattr__(value, name, member)
        return value

    def shell(self, value: Any) -> Json:
        if not is_plain_dataclass(type(value)):
            raise Unrecordable(f"a {type(value).__name__} is more than its fields")
        return {TAG: class_name(type(value)), "value": dict.fromkeys(public_fields(value))}


class _PydanticModel(Layout):
    has_fields = True

    def __init__(self, kind: type[BaseModel]) -> None:
        self._dicts = ["__dict__"]
        self._dicts += ["__pydantic_extra__"] if kind.model_config.get("extra") == "allow" else []
        self._dicts += ["__pydantic_private__"] if kind.__private_attributes__ else []

    def views(self, objects: Sequence[Any]) -> Iterator[Iterable[Any]]:
        parts = [_dict_views(list(map(attrgetter(name), objects))) for name in self._dicts]
        return map(chain, map(attrgetter("__pydantic_fields_set__"), objects), *parts)

    def summary(self, objects: Sequence[Any]) -> list[Any] | None:
        given = list(map(attrgetter("__pydantic_fields_set__"), objects))
        summary = _dict_summary([each for name in self._dicts for each in map(attrgetter(name), objects)])
        return summary and [*summary, *map(len, given), *gc.get_referents(*given)]

    def read(self, value: Any) -> Parts:
        fields = fields_of(value)
        unset = {UNSET + name: None for name in fields if name not in value.__pydantic_fields_set__}
        return [], fields | (value.__pydantic_private__ or {}) | unset

    def write(self, value: Any, items: list[Any], entries: dict[Any, Any]) -> Any:
        kind = type(value)
        fields = {name: entries[name] for name in kind.__pydantic_fields__ if name in entries}
        private = {name: entries[name] for name in kind.__private_attributes__ if name in entries}
        _refill(vars(value), fields)
        if kind.__private_attributes__:
            _refill(value.__pydantic_private__, private)
        if value.__pydantic_extra__ is not None:
            others = (name for name in entries if name not in fields and name not in private)
            _refill(value.__pydantic_extra__, {n: entries[n] for n in others if not n.startswith(UNSET)})
        given = {name for name in fields_of(value) if UNSET + name not in entries}
        object.__setattr__(value, "__pydantic_fields_set__", given)
        return value

    def shell(self, value: Any) -> Json:
        shell = {TAG: class_name(type(value)), "value": dict.fromkeys(fields_of(value))}
        private = value.__pydantic_private__
        return shell | {"private": dict.fromkeys(private)} if private else shell


class _Container(Layout):
    """A built-in container, or a class that extends one. A set's members are the keys of its entries."""

    def __init__(self, kind: type, base: Any) -> None:
        self._kind, self._base = kind, base
        self._is_mapping = self.is_ordered = issubclass(base, dict)
        self._has_attributes = kind not in (base, Counter) and bool(kind.__dictoffset__)

    def views(self, objects: Sequence[Any]) -> Iterator[Iterable[Any]]:
        parts = [map(self._base.__iter__, objects)]
        if self._is_mapping:
            parts.append(map(self._base.values, objects))
        return map(chain, *parts, super().views(objects) if self._has_attributes else repeat(_END))

    def summary(self, objects: Sequence[Any]) -> list[Any] | None:
        if self._kind is list:
            return [*map(len, objects), *gc.get_referents(*objects)]
        return _dict_summary(objects) if self._kind is dict else None

    def read(self, value: Any) -> Parts:
        items, entries = [], {}
        if self._is_mapping:
            entries = dict(self._base.items(value))
        elif self._base is set:
            entries = dict.fromkeys(set.__iter__(value))
        else:
            items = list(self._base.__iter__(value))
        if self._has_attributes:
            entries |= {_ATTRIBUTE + name: member for name, member in vars(value).copy().items()}
        return items, entries

    def write(self, value: Any, items: list[Any], entries: dict[Any, Any]) -> Any:
        base: Any = self._base
        if base is tuple:
            value = base.__new__(type(value), items)
        if self._has_attributes:
            marked = [key for key in entries if isinstance(key, str) and key.startswith(_ATTRIBUTE)]
            _refill(vars(value), {key.removeprefix(_ATTRIBUTE): entries.pop(key) for key in marked})
        if base is list:
            base.__setitem__(value, slice(None), items)
        elif base is not tuple:
            base.clear(value)
        if base is OrderedDict:  # its `update` would call a subclass's `__setitem__`
            for key, member in entries.items():
                base.__setitem__(value, key, member)
        elif self._is_mapping or base is set:
            base.update(value, entries)
        elif base is deque:
            base.extend(value, items)
        return value

    def shell(self, value: Any) -> Json:
        kind = type(value)
        if kind is defaultdict:
            return encode(defaultdict(value.default_factory))
        if kind is deque:
            return encode(deque(maxlen=value.maxlen))
        if self._base is deque:
            raise Unrecordable(f"a {kind.__name__} is not data")
        return encode(self._base.__new__(kind))


class ComparedByValue(Layout):
    def __init__(self, content: Callable[[Any], Any]) -> None:
        self._content = content

    def views(self, objects: Sequence[Any]) -> Iterator[Iterable[Any]]:
        return ([self._content(value)] for value in objects)

    def are_unchanged(self, objects: Sequence[Any], views: Sequence[list[Any]]) -> Iterable[bool]:
        return [view == now for view, now in zip(views, self.views(objects), strict=True)]


class _Unrecorded(ComparedByValue):
    """It holds data that cannot be recorded, as a queue does. Once that changes, a resumed run lacks it."""

    is_data = False

    def read(self, value: Any) -> Parts:
        # A live object stands for the content. A queue that was empty at kickoff and is so again lacks nothing.
        return [], {"content": object() if self._content(value) else _NO_CONTENT}

    def write(self, value: Any, items: list[Any], entries: dict[Any, Any]) -> Any:
        return value


class _Buffer(ComparedByValue):
    """A bytearray or a numpy array, which is recorded whole whenever it changes."""

    def read(self, value: Any) -> Parts:
        if _holds_text(value):  # its bytes are UTF-32, in which redaction would find nothing
            return [], {"text": dumps(value.tolist())}
        return [], {"bytes": bytes(memoryview(value))}

    def write(self, value: Any, items: list[Any], entries: dict[Any, Any]) -> Any:
        data = entries.get("bytes", b"")
        if isinstance(value, bytearray):
            value[:] = data
        elif "text" in entries:
            value[...] = json.loads(entries["text"])
        elif len(data) == value.nbytes and data != value.tobytes():
            value[...] = sys.modules["numpy"].frombuffer(data, value.dtype).reshape(value.shape)
        return value

    def shell(self, value: Any) -> Json:
        return encode(bytearray() if isinstance(value, bytearray) else sys.modules["numpy"].zeros_like(value))


class FlowAttributes(PlainObject):
    """What a flow keeps on `self`, with the containers that its class offers in their place."""

    is_data = True

    def __init__(self, kind: type, shared: dict[str, Any], ignored: frozenset[str]) -> None:
        super().__init__(kind)
        self._shared, self._ignored = shared, ignored

    def views(self, objects: Sequence[Any]) -> Iterator[Iterable[Any]]:
        return _dict_views([self.read(flow)[1] for flow in objects])

    def read(self, value: Any) -> Parts:
        _, own = super().read(value)
        return [], self._shared | {name: member for name, member in own.items() if name not in self._ignored}

    def write(self, value: Any, items: list[Any], entries: dict[Any, Any]) -> Any:
        self._move_to_slots(value, entries)
        own = vars(value)
        for name in own.keys() - entries.keys() - self._ignored:
            del own[name]
        own.update({n: m for n, m in entries.items() if n in own or self._shared.get(n, _END) is not m})
        return value


def _holds_text(buffer: Any) -> bool:
    return not isinstance(buffer, bytearray) and buffer.dtype.kind == "U" and buffer.size > 0


def _table_content(table: Any) -> Any:
    hash_rows = sys.modules["pandas"].util.hash_pandas_object
    try:
        rows = hash_rows(table)
    except TypeError:  # a cell holds a list
        rows = hash_rows(table.astype(str))
    return list(getattr(table, "columns", ())), hash(rows.to_numpy().tobytes())


def _position(iterator: Any, depth: int = 0) -> list[Any]:
    """What changes when a built-in iterator, or one that it draws on, is advanced."""
    if type(iterator) is GeneratorType:
        own = iterator.gi_frame and iterator.gi_frame.f_lasti
    else:
        own = length_hint(iterator, -1)
    held = gc.get_referents(iterator) if depth < 3 else []
    held += [each for group in held if type(group) is tuple for each in group]  # as `zip` keeps its own
    return [own, *(_position(each, depth + 1) for each in held if _is_built_in_iterator(type(each)))]


def _is_built_in_iterator(kind: type) -> bool:
    return kind.__module__ in ("builtins", "itertools") and hasattr(kind, "__next__")


_NAMESPACE, _BUFFER = Layout(), _Buffer(lambda value: bytes(memoryview(value)))
_ITERATOR = _Unrecorded(_position)
LARGE_ARRAY = _Unrecorded(lambda array: [zlib.crc32(array.ravel("K"))])
_UNRECORDED = {  # by the package and name of a class
    "pandas:NDFrame": _Unrecorded(_table_content),
    "queue:Queue": _Unrecorded(lambda queue: list(map(id, getattr(queue, "queue", ())))),
    "_queue:SimpleQueue": _Unrecorded(lambda queue: queue.qsize()),
    "asyncio:Queue": _Unrecorded(lambda queue: queue.qsize()),
    "numpy:Generator": _Unrecorded(lambda dice: repr(dice.bit_generator.state)),
    "array:array": _Unrecorded(lambda numbers: numbers.tobytes()),
    "random:Random": _Unrecorded(lambda dice: type(dice).__name__ == "SystemRandom" or dice.getstate()),
    "itertools:count": _Unrecorded(repr),
    "_io:StringIO": _Unrecorded(lambda file: file.closed or file.getvalue()),
    "_io:BytesIO": _Unrecorded(lambda file: file.closed or file.getvalue()),
}


def layout_of(value: Any) -> Layout | None:
    """None for a value that cannot change, and for a live object such as a lock, a client or a crew."""
    kind: type = type(value)
    layout = _layout_of_class(kind)
    if layout is not _BUFFER or kind is bytearray:
        return layout
    if value.dtype.kind not in "biufU":
        return None
    return LARGE_ARRAY if value.size > _LARGEST_ARRAY else layout


def is_data(value: Any) -> bool:
    """Whether the value codec can record it."""
    if is_library_object(type(value)):
        return False
    try:
        encode(value)
    except Exception:  # even a look at a proxy's class may raise anything
        return False
    return True


def is_library_object(kind: type) -> bool:
    """Agents, models and tools may hold keys, and runs change them. They are never taken apart."""
    modules = [str(base.__module__) for base in kind.__mro__]
    return any(module.startswith("clearcrew.") and module not in _DATA_MODULES for module in modules)


@functools.lru_cache(maxsize=1024)
def _layout_of_class(kind: type) -> Layout | None:
    if issubclass(kind, BaseTool) and _is_users_class(kind):
        return _UsersTool(kind)
    if issubclass(kind, enum.Enum | type) or is_library_object(kind):
        return None
    if issubclass(kind, BaseModel):
        return _PydanticModel(kind)
    for base in (OrderedDict, defaultdict, dict, list, set, deque, tuple):
        if issubclass(kind, base):
            return _Container(kind, base)
    if dataclasses.is_dataclass(kind):
        return _Dataclass(kind)
    if kind is SimpleNamespace:
        return _NAMESPACE
    if kind is bytearray or class_name(kind) == "numpy:ndarray":
        return _BUFFER
    for ancestor in kind.__mro__:
        if layout := _UNRECORDED.get(f"{str(ancestor.__module__).partition('.')[0]}:{ancestor.__name__}"):
            return layout
    if _is_built_in_iterator(kind):
        return _ITERATOR
    return PlainObject(kind) if kind is not object and all(map(_is_users_class, kind.__mro__[:-1])) else None


def _is_users_class(kind: type) -> bool:
    if kind.__module__ in ("abc", "typing"):
        return True
    package = str(kind.__module__).partition(".")[0]
    if package == "clearcrew" or package in sys.stdlib_module_names:
        return False
    return package in _users_packages or not is_installed(kind)


def note_users_package(flow_class: type) -> None:
    """A package that defines a flow is the user's own, even if it is installed like a library."""
    if (package := str(flow_class.__module__).partition(".")[0]) not in _users_packages:
        _users_packages.add(package)
        _layout_of_class.cache_clear()


def _dict_views(dicts: list[dict[Any, Any]]) -> Iterator[Iterable[Any]]:
    return map(chain, dicts, map(dict.values, dicts), repeat(_END))


def _dict_summary(dicts: Sequence[dict[Any, Any]]) -> list[Any] | None:
    sizes, values = list(map(len, dicts)), gc.get_referents(*dicts)
    # The collector gives only the values of a dict whose keys are text, and may give none of an object's own.
    return [*sizes, *chain.from_iterable(dicts), *values] if len(values) == sum(sizes) else None


def _refill(target: dict[Any, Any], entries: dict[Any, Any]) -> None:
    """Without a moment in which another thread would find it empty."""
    target.update(entries)
    for key in target.keys() - entries.keys():
        del target[key]
