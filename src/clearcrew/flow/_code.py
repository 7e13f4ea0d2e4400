"""What can be told from the user's code itself about the attributes and fields that it writes."""

from __future__ import annotations

import ast
import dis
import functools
import inspect
import re
import textwrap
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

_MUTATORS = {"add", "append", "clear", "discard", "extend", "insert", "pop", "remove", "setdefault", "update"}


def is_made_on_first_use(kind: type, name: str) -> bool:
    """Whether a class has a `cached_property` of this name, or code like `if self.x is None: self.x = ...`."""
    if isinstance(getattr(kind, name, None), functools.cached_property):
        return True
    codes = (_code_of(member) for base in kind.__mro__ for member in vars(base).values())
    return any(code and _tests_then_assigns(code, name) for code in codes)


def may_assign(code: CodeType, kind: type, name: str) -> bool:
    """Whether a function, or a method of the class that it calls, gives the attribute a value."""
    called = (_code_of(getattr(kind, each, None)) for each in code.co_names)
    return any(each and _first_assignment(each, name) is not None for each in [code, *called])


def first_write(method: Callable[..., Any]) -> str | None:
    """The first thing under `self` that a method's source assigns to, or that it changes in the state."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(method)))
    except (OSError, TypeError, SyntaxError):
        return None
    for node in ast.walk(tree):
        is_assigned = isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
        if is_assigned and (target := ast.unparse(node)).startswith("self."):
            return target
        is_changed = isinstance(node, ast.Attribute) and node.attr in _MUTATORS
        if is_changed and re.match(r"self\.state\b", target := ast.unparse(node).rpartition(".")[0]):
            return target
    return None


def _tests_then_assigns(code: CodeType, name: str) -> bool:
    offset = _first_assignment(code, name)
    if offset is None:
        return False
    return any(each.argval == name and each.offset < offset for each in dis.get_instructions(code))


def _first_assignment(code: CodeType, name: str) -> int | None:
    """The offset at which the code assigns something other than a constant to an attribute of this name."""
    instructions = list(dis.get_instructions(code)) if name in code.co_names else []
    for value, store in zip(instructions, instructions[2:], strict=False):  # between them, `self` is loaded
        if store.opname == "STORE_ATTR" and store.argval == name and value.opname != "LOAD_CONST":
            return store.offset
    return None


def _code_of(member: Any) -> CodeType | None:
    function = member.fget if isinstance(member, property) else member
    return function.__code__ if isinstance(function, FunctionType) else None
