"""YAML as plain values that know their lines. No tag makes an object."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from clearcrew.project._entry import MAX_DEPTH, TOO_DEEP, Entry, Misplaced, as_entry, read_text

MAX_VALUES = 50_000  # with every alias written out
_TAG = "tag:yaml.org,2002:"
_QUOTE = "If this is text, put it in quotes or under `>`. Otherwise check the indentation."


def read_yaml(path: Path) -> Entry:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    name, text = read_text(path)
    try:
        _check_depth(YAML(typ="safe", pure=True).parse(text), name)
        yaml = YAML(typ="safe", pure=True)
        root = yaml.compose(text)
    except (YAMLError, AssertionError) as error:  # ruamel asserts that it knows a %YAML version
        raise _explained(error, name, text) from None
    value = root and _Values(name, yaml.constructor).of(root, 0)
    return Entry(name) if value is None else as_entry(value, "The file", f"{name}, line 1")


def _check_depth(events: Any, name: str) -> None:
    """Before composing, which recurses."""
    from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent

    depth = 0
    for event in events:
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise Misplaced(TOO_DEEP, f"{name}, line {event.start_mark.line + 1}")


def _explained(error: Exception, name: str, text: str) -> Misplaced:
    mark = getattr(error, "problem_mark", None)
    line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
    problem = str(getattr(error, "problem", None) or error).partition("\n")[0]
    written = "".join(text.split("\n")[line : line + 1])
    indent = written[: len(written) - len(written.lstrip())]
    if "\t" in indent or "'\\t'" in problem:
        advice = "YAML does not allow a tab here. Use spaces."
    elif odd := re.search(r"(?m)(?:^ *|:)[^\S\n\t ]", "\n".join(text.split("\n")[: line + 1])):
        line = text.count("\n", 0, odd.start())
        advice = "There is a no-break or other special space here. Use a plain space."
    elif "another document" in problem:
        advice = "The file has a second YAML document. Remove the `---`."
    else:
        advice = f"This is not valid YAML: {problem}. {_QUOTE}"
    return Misplaced(advice, f"{name}, line {line + 1}")


class _Values:
    def __init__(self, name: str, constructor: Any) -> None:
        self.name, self.constructor, self.left = name, constructor, MAX_VALUES

    def of(self, node: Any, depth: int) -> Any:
        self.left -= 1
        if self.left < 0:
            raise self._error(f"The file has over {MAX_VALUES:,} values, counting aliases. Use fewer.", node)
        if depth > MAX_DEPTH:
            raise self._error(TOO_DEEP, node)
        kind = str(node.tag).removeprefix(_TAG)
        if (node.id, kind) == ("mapping", "map"):
            return self._mapping(node, depth + 1)
        if (node.id, kind) == ("sequence", "seq"):
            return [self.of(member, depth + 1) for member in node.value]
        if node.id == "scalar" and kind in ("str", "timestamp", "value", "merge"):
            return node.value
        if node.id == "scalar" and kind in ("null", "bool", "int", "float"):
            try:
                return self.constructor.construct_object(node)
            except (ValueError, LookupError):
                return node.value
        raise self._error(f"The tag {kind!r} is not supported. If this is text, put it in quotes.", node)

    def _mapping(self, node: Any, depth: int) -> Entry | str:
        if any(key.id != "scalar" for key, _ in node.value):
            raise self._error(f"A key must be a name. {_QUOTE}", node)
        if node.flow_style and len(node.value) == 1 and node.value[0][1].value == "":
            return f"{{{node.value[0][0].value}}}"  # `goal: {topic}` means the placeholder
        entry, merged = Entry(self.name, node.start_mark.line + 1), []
        for key, member in node.value:
            value = self.of(member, depth)
            if key.tag == f"{_TAG}merge":
                merged += value if isinstance(value, list) else [value]
            else:
                entry.add(key.value, value, key.start_mark.line + 1)
        for base in (as_entry(base, "`<<`", entry.where()) for base in merged):
            for key in [key for key in base if key not in entry]:
                entry.add(key, base[key], base.lines[key])
        return entry

    def _error(self, problem: str, node: Any) -> Misplaced:
        return Misplaced(problem, f"{self.name}, line {node.start_mark.line + 1}")
