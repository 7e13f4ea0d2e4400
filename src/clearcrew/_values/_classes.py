"""Finding a class by its recorded name, among those that the program has defined. Nothing is imported."""

from __future__ import annotations

import ast
import builtins
import enum
import sys
import sysconfig
import typing
from collections.abc import Collection, Iterator
from typing import Any
from weakref import WeakValueDictionary

from clearcrew.errors import SetupError

_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")})
_found: WeakValueDictionary[str, type] = WeakValueDictionary()  # spares a walk over every class


def class_name(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def is_installed(kind: type) -> bool:
    """Whether a class's file lies in Python's own library, or in an installed package."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    return file.startswith(_INSTALLED)


def find_class(name: str, fields: Collection[str] | None) -> type:
    """Of classes with one name, the latest that has the recorded `fields`."""
    module, _, inner = name.partition(":")
    kind: Any = sys.modules.get(module)
    for part in inner.split("."):
        kind = getattr(kind, "__dict__", {}).get(part)
    if isinstance(kind, type) and _fits(kind, fields):
        return kind
    if earlier := _found.get(name):  # a function may have defined it again since
        siblings: list[type] = type.__subclasses__(earlier.__base__ or object)
        for sibling in reversed(siblings):
            if (
                sibling.__name__ == earlier.__name__
                and class_name(sibling) == class_name(earlier)
                and _fits(sibling, fields)
            ):
                return sibling
    alike = [kind for kind in _all_classes() if _is_called(kind, module, inner)]
    if module.startswith("clearcrew."):  # a release may move the class, and a user's may have the same name
        alike = [kind for kind in alike if kind.__module__.startswith("clearcrew.")]
    # A script's module has one name when Python runs it, and another when the command line does.
    alike = [kind for kind in alike if kind.__module__ == module] or [
        kind for kind in alike if _may_be(kind, module, fields)
    ]
    if not alike and "[" in inner and (generic := _fill_in(module, inner)):
        alike = [generic]
    if not alike:
        raise SetupError(
            f"A recorded value is a {name.lstrip(':')}. Define that class at the top level of a module."
        )
    found = _found[name] = ([kind for kind in alike if _fits(kind, fields)] or alike)[-1]
    return found


def _fill_in(module: str, inner: str) -> type | None:
    """A generic model such as `Page[Item]` exists only once it is named, which may be in a step that has run."""
    name, _, arguments = inner.partition("[")
    try:
        origin: Any = find_class(f"{module}:{name}", None)
        names = (
            vars(typing) | vars(builtins) | {"NoneType": type(None)} | vars(sys.modules[origin.__module__])
        )
        kind: type = origin[_read_type(ast.parse(arguments[:-1], mode="eval").body, names)]
    except (SetupError, LookupError, SyntaxError, TypeError):
        return None
    return kind if isinstance(kind, type) else None


def _read_type(node: ast.expr, names: dict[str, Any]) -> Any:
    if isinstance(node, ast.Subscript):
        return _read_type(node.value, names)[_read_type(node.slice, names)]
    if isinstance(node, ast.Tuple):
        return tuple(_read_type(member, names) for member in node.elts)
    if isinstance(node, ast.Constant):
        return node.value
    if not isinstance(node, ast.Name):
        raise TypeError
    found = names.get(node.id)
    if isinstance(found, type) or type(found).__module__ == "typing":
        return found
    return [kind for kind in _all_classes() if kind.__name__ == node.id][-1]


def _is_called(kind: type, module: str, inner: str) -> bool:
    """With no module, `inner` is the class's whole dotted name."""
    return inner == (kind.__qualname__ if module else f"{kind.__module__}.{kind.__qualname__}")


def _fits(kind: type, fields: Collection[str] | None) -> bool:
    declared = getattr(kind, "__pydantic_fields__", None)
    if declared is None or fields is None:
        return True
    if getattr(kind, "model_config", {}).get("extra") == "allow":
        return all(name in fields for name in declared)
    return set(declared) == set(fields)


def _may_be(kind: type, module: str, fields: Collection[str] | None) -> bool:
    """Whether a class of another module can be the recorded one. A library's namesake cannot."""
    if not module or module.startswith("clearcrew."):
        return True
    if is_installed(kind):
        return False
    declared = getattr(kind, "__pydantic_fields__", None) or getattr(kind, "__dataclass_fields__", None)
    if declared is None:
        return issubclass(
            kind, dict if fields is not None else (enum.Enum, list, tuple, set, str, int, float)
        )
    return fields is not None and (set(declared) <= set(fields) or set(fields) <= set(declared))


def _all_classes() -> Iterator[type]:
    kinds: list[type] = [object]
    seen = {id(object)}
    for kind in kinds:
        children: list[type] = type.__subclasses__(kind)
        kinds += [child for child in children if id(child) not in seen]
        seen.update(map(id, children))
        yield kind
