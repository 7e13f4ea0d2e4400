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
_LOOKUPS = "get", "items", "setdefault", "values"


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


def first_write(method: Callable[..., Any], flow: type, seen: tuple[str, ...] = ()) -> str | None:
    """The first thing of the flow's that the source of a method, or of another that it calls, changes."""
    tree = _parse(method)
    if tree is None:
        return None
    # The names that may stand for a part of the flow: `self`, the argument, and variables taken from those.
    names = {argument.arg for argument in tree.args.args}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and _root(node.value) in names:
            names |= {target.id for target in node.targets if isinstance(target, ast.Name)}
        elif isinstance(node, ast.For) and _root(node.iter) in names:
            names |= {target.id for target in ast.walk(node.target) if isinstance(target, ast.Name)}
    for node in ast.walk(tree):
        if not isinstance(node, ast.Attribute | ast.Subscript) or _root(node) not in names:
            continue
        if not isinstance(node.ctx, ast.Load):
            return ast.unparse(node)
        name, holder = getattr(node, "attr", ""), ast.unparse(node.value)
        # Elsewhere on `self`, such a name is as likely to be a client's method.
        if name in _MUTATORS and (_root(node) != "self" or re.match(r"self\.state\b", holder)):
            return holder
        helper = getattr(flow, name, None) if holder == "self" and name not in seen else None
        if isinstance(helper, FunctionType) and (target := first_write(helper, flow, (*seen, name))):
            return target
    return None


def returns_only_literals(router: Callable[..., Any]) -> bool:
    """Whether every label that a router can return stands in its source."""

    def is_literal(node: ast.expr | None) -> bool:
        if isinstance(node, ast.IfExp):
            return is_literal(node.body) and is_literal(node.orelse)
        return node is None or (isinstance(node, ast.Constant) and isinstance(node.value, str | None))

    tree = None if hasattr(router, "__wrapped__") else _parse(router)
    returns = [node for node in ast.walk(tree) if isinstance(node, ast.Return)] if tree else []
    return bool(returns) and all(is_literal(node.value) for node in returns)


def _parse(function: Callable[..., Any]) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    try:
        # Not dedented, as a prompt's lines may begin further left than the code's.
        tree = ast.parse(f"if 1:\n{textwrap.indent(inspect.getsource(function), ' ')}")
    except (OSError, TypeError, SyntaxError):
        return None
    return next(
        (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)), None
    )


def _root(node: ast.expr) -> str | None:
    """The variable that an expression reaches into, through attributes, items and a dict's own methods."""
    while True:
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _LOOKUPS:
            node = node.func
        if not isinstance(node, ast.Attribute | ast.Subscript):
            return getattr(node, "id", None)
        node = node.value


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
