"""Turning a source file's CrewAI imports into clearcrew's, and touching nothing else."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import accumulate

from clearcrew.compat._table import MODULES, absent, is_crewai

_BY_HAND = "Import the names with `from ... import`, or call clearcrew.compat.install() first."


def rewritten(source: str, tree: ast.Module) -> str:
    data = source.encode()  # the tree counts columns in UTF-8 bytes
    starts = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
    newline = found[0] if (found := re.search(r"\r\n?|\n", source)) else "\n"
    for node in sorted(_imports(tree), key=lambda node: (node.lineno, node.col_offset), reverse=True):
        line = starts[node.lineno - 1]
        start, end = line + node.col_offset, starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
        old, before = data[start:end].decode(), data[line:start].decode()
        if isinstance(node, ast.ImportFrom):
            new = _from_import(node, old, before, newline)
        else:
            new = old.replace("crewai", _alias_for(node), 1) if _is_simple(node, tree) else old
        data = data[:start] + new.encode() + data[end:]
    return data.decode()


def left_alone(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """The line of each import that cannot be rewritten, and why."""
    for node in _imports(tree):
        for alias in node.names:
            if isinstance(node, ast.Import):
                if is_crewai(alias.name) and not _is_simple(node, tree):
                    known = alias.name in MODULES
                    yield (
                        alias.lineno,
                        f"`import {alias.name}` is left. {_BY_HAND}" if known else absent(alias.name),
                    )
            elif not (names := MODULES.get(node.module or "", {})) or alias.name not in (*names, "*"):
                dotted = f"{node.module}.{alias.name}"
                yield (
                    alias.lineno,
                    f"{dotted} is a module. {_BY_HAND}" if dotted in MODULES else absent(dotted),
                )


def _imports(tree: ast.Module) -> Iterator[ast.Import | ast.ImportFrom]:
    for node in ast.walk(tree):
        if (isinstance(node, ast.Import) and any(is_crewai(alias.name) for alias in node.names)) or (
            isinstance(node, ast.ImportFrom) and not node.level and is_crewai(node.module or "")
        ):
            yield node


def _is_simple(node: ast.Import, tree: ast.Module) -> bool:
    """Whether it is `import crewai`, of which the file uses only what `clearcrew` has too."""
    bound = node.names[0].asname or "crewai"
    return [alias.name for alias in node.names] == ["crewai"] and all(
        MODULES["crewai"].get(use.attr) == "clearcrew"
        for use in ast.walk(tree)
        if isinstance(use, ast.Attribute) and isinstance(use.value, ast.Name) and use.value.id == bound
    )


def _alias_for(node: ast.Import) -> str:
    return "clearcrew" if node.names[0].asname else "clearcrew as crewai"


def _from_import(node: ast.ImportFrom, old: str, before: str, newline: str) -> str:
    module = node.module or ""
    known = MODULES.get(module, {})
    is_star = node.names[0].name == "*"
    homes: dict[str, list[str]] = {}
    for alias in [ast.alias(name) for name in known] if is_star else node.names:
        homes.setdefault(known.get(alias.name, module), []).append(ast.unparse(alias))
    if len(homes) <= 1 and not (is_star and known):
        return old.replace(module, next(iter(homes), module), 1)
    indent = before[: len(before) - len(before.lstrip())]
    lists = [", ".join(names) for names in homes.values()]
    if comments := re.findall(r"#[^\r\n]*", old):
        inner = "".join(f"{newline}{indent}    {line}" for line in [*comments, f"{lists[0]},"])
        lists[0] = f"({inner}{newline}{indent})"
    between = "; " if before.strip() else newline + indent  # as in `try: from crewai import ...`
    return between.join(f"from {home} import {names}" for home, names in zip(homes, lists, strict=True))
