"""Reading a project's YAML."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from clearcrew._text import clip
from clearcrew.project._config import (
    MAX_DEPTH,
    TOO_DEEP,
    ConfigError,
    ConfigMapping,
    as_mapping,
    read_config_text,
)
from clearcrew.project._scalars import YamlScalar

_MAX_VALUES = 50_000  # with every alias written out
_MAX_CHARACTERS = 5_000_000  # likewise
_YAML_TAG = "tag:yaml.org,2002:"
_QUOTE_ADVICE = "If this is text, put it in quotes or under `>`. Otherwise check the indentation."

# What YAML takes for a comment, but may be text such as "ticket #12", "order #{id}" or "post to #general".
_HASH_AFTER_WORD = re.compile(r"[ \t]+(#(?:[A-Z]*-?\d|\{)\S*)")
_HASH_AFTER_PHRASE = re.compile(r"(?: |[ \t]+(?=#[\d{]))(#(?!TODO|FIXME)[\w{#]\S*)")
_HASH_AFTER_KEY = re.compile(r":[ \t]+(#[\d{]\S*|#(?!TODO|FIXME)[\w-]+(?=[ \t]*$))", re.M)
_KEYS_OF_NAMES = ("llm", "manager_llm", "tools", "context")  # no name begins with #
_COLON = re.compile(r"\s*:")


def read_yaml(path: Path) -> ConfigMapping:
    """A YAML file as mappings, lists, text and YamlScalars. No tag makes an object."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    name, text = read_config_text(path)
    try:
        _check_depth(YAML(typ="safe", pure=True).parse(text), name)
        yaml = YAML(typ="safe", pure=True)
        root = yaml.compose(text)
    except (YAMLError, AssertionError) as error:  # ruamel asserts that it knows a %YAML version
        raise _syntax_error(error, name, text) from None
    value = root and _YamlConverter(name, text, yaml.constructor).convert(root, 0)
    return ConfigMapping(name) if value is None else as_mapping(value, "The file", f"{name}, line 1")


def _check_depth(events: Any, name: str) -> None:
    """Checks the parser's events, since composing a deeply nested file would overflow the stack."""
    from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent

    depth = 0
    for event in events:
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise ConfigError(TOO_DEEP, f"{name}, line {event.start_mark.line + 1}")


def _syntax_error(error: Exception, name: str, text: str) -> ConfigError:
    mark = getattr(error, "problem_mark", None)
    line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
    problem = str(getattr(error, "problem", None) or error).partition("\n")[0]
    written = "".join(text.split("\n")[line : line + 1])
    indent = written[: len(written) - len(written.lstrip())]
    if "\t" in indent or "'\\t'" in problem:
        advice = "YAML does not allow a tab here. Use spaces."
    elif special_space := re.search(r"(?m)(?:^ *|:)[^\S\n\t ]", "\n".join(text.split("\n")[: line + 1])):
        line = text.count("\n", 0, special_space.start())
        advice = "There is a no-break or other special space here. Use a plain space."
    elif "another document" in problem:
        advice = "The file has a second YAML document. Remove the `---`."
    else:
        advice = f"This is not valid YAML: {problem}. {_QUOTE_ADVICE}"
    return ConfigError(advice, f"{name}, line {line + 1}")


class _YamlConverter:
    """Turns ruamel's nodes into ConfigMappings and their values."""

    def __init__(self, name: str, text: str, constructor: Any) -> None:
        self.name, self.text, self.constructor = name, text, constructor
        self.values = self.characters = 0

    def convert(self, node: Any, depth: int) -> Any:
        self._count(node)
        if depth > MAX_DEPTH:
            raise self._error(TOO_DEEP, node)
        kind = str(node.tag).removeprefix(_YAML_TAG)
        if (node.id, kind) == ("mapping", "map"):
            return self._mapping(node, depth + 1)
        if (node.id, kind) == ("sequence", "seq"):
            return [self.convert(member, depth + 1) for member in node.value]
        if node.id == "scalar" and kind in ("str", "timestamp", "value", "merge"):
            if not node.style:
                pattern = _HASH_AFTER_PHRASE if " " in node.value else _HASH_AFTER_WORD
                self._check_comment(pattern, node)
            return node.value
        if node.id == "scalar" and kind in ("null", "bool", "int", "float"):
            return self._scalar(node, kind)
        raise self._error(f"The tag {kind!r} is not supported. If this is text, put it in quotes.", node)

    def _count(self, node: Any) -> None:
        self.values += 1
        self.characters += len(node.value)
        if self.values > _MAX_VALUES or self.characters > _MAX_CHARACTERS:
            raise self._error(
                f"The file has over {_MAX_VALUES:,} values or {_MAX_CHARACTERS:,} characters, counting aliases. "
                "Use fewer.",
                node,
            )

    def _scalar(self, node: Any, kind: str) -> Any:
        if node.value in ("", "~", "null"):
            return None
        if kind == "bool" and node.value.lower() not in ("true", "false"):
            return node.value  # under `%YAML 1.1`, Norway's NO would be False
        scalar = YamlScalar(node.value)
        try:
            scalar.value = self.constructor.construct_object(node)
            repr(scalar.value)  # Python refuses to write a number of thousands of digits
        except (ValueError, LookupError):
            return node.value
        return scalar

    def _check_comment(self, pattern: re.Pattern[str], after: Any) -> None:
        if found := pattern.match(self.text, after.end_mark.index):
            raise ConfigError(
                f"YAML would drop {clip(found[1], 40)!r} and the rest of its line as a comment. If it is text, "
                "put the value in quotes or under `>`. If it is a comment, put a space after the #.",
                f"{self.name}, line {after.end_mark.line + 1}",
            )

    def _mapping(self, node: Any, depth: int) -> ConfigMapping | str:
        if any(key.id != "scalar" for key, _ in node.value):
            raise self._error(f"A key must be a name. {_QUOTE_ADVICE}", node)
        if node.flow_style and len(node.value) == 1 and _is_empty(node.value[0][1]):
            return f"{{{node.value[0][0].value}}}"  # `goal: {topic}` means the placeholder
        entry, merged = ConfigMapping(self.name, node.start_mark.line + 1), []
        for key, member in node.value:
            self.characters += len(key.value)
            if _is_empty(member):
                if key.value not in _KEYS_OF_NAMES:
                    self._check_comment(_HASH_AFTER_KEY, key)
                if node.flow_style and not _COLON.match(self.text, key.end_mark.index):
                    problem = f"{clip(key.value, 40)!r} has no value. If it is the rest of the text before the comma,"
                    raise self._error(f"{problem} put that text in quotes.", key)
            value = self.convert(member, depth)
            if key.tag == f"{_YAML_TAG}merge":
                merged += value if isinstance(value, list) else [value]
            else:
                entry.add(key.value, value, key.start_mark.line + 1)
        for base in (as_mapping(base, "`<<`", entry.where()) for base in merged):
            for key in [key for key in base if key not in entry]:
                entry.add(key, base[key], base.lines[key])
        return entry

    def _error(self, problem: str, node: Any) -> ConfigError:
        return ConfigError(problem, f"{self.name}, line {node.start_mark.line + 1}")


def _is_empty(node: Any) -> bool:
    return node.value == "" and not node.style
