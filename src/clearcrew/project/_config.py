"""Reading a project's files: YAML and JSONC as mappings that know their lines, and `.env`."""

from __future__ import annotations

import contextlib
import io
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clearcrew._text import clip
from clearcrew.errors import SetupError
from clearcrew.files._file import decode_text, load_file

_MAX_BYTES = 2**19
_MAX_DEPTH = 40
_TOO_DEEP = f"This is nested more than {_MAX_DEPTH} levels deep. Flatten it."

_MAX_YAML_VALUES = 50_000  # with every alias written out
_YAML_TAG = "tag:yaml.org,2002:"
_QUOTE_ADVICE = "If this is text, put it in quotes or under `>`. Otherwise check the indentation."

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//.*|/\*[\s\S]*?(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}}\n]|[^\s\[\]{{}},:"]+')


class ConfigError(SetupError):
    """A mistake in a project's file, with the file and line."""

    def __init__(self, problem: str, where: str = "") -> None:
        super().__init__(f"{problem}\n  {where}" if where else problem)


class ConfigMapping(dict[str, Any]):
    """A mapping from a file, with the line of each key."""

    def __init__(self, file: str, line: int = 1) -> None:
        self.file, self.line = file, line
        self.lines: dict[str, int] = {}

    def where(self, key: str = "") -> str:
        return f"{self.file}, line {self.lines.get(key, self.line)}"

    def add(self, key: str, value: Any, line: int) -> None:
        if key in self.lines:
            raise ConfigError(
                f"{key!r} is given twice, first on line {self.lines[key]}. Remove or rename one.",
                f"{self.file}, line {line}",
            )
        if isinstance(value, ConfigMapping):
            value.line = line
        self[key], self.lines[key] = value, line

    def copy(self) -> ConfigMapping:
        duplicate = ConfigMapping(self.file, self.line)
        duplicate.update(self)
        duplicate.lines = dict(self.lines)
        return duplicate

    @contextlib.contextmanager
    def locate_errors(self, key: str = "") -> Iterator[None]:
        """Adds this mapping's file and line to a SetupError that has none."""
        try:
            yield
        except SetupError as error:
            raise self.locate_error(error, key) from error.__cause__

    def locate_error(self, error: SetupError, key: str = "") -> SetupError:
        if isinstance(error, ConfigError):
            return error
        # A definition words its errors as "Task: keyword: problem".
        keyword = str(error).partition(": ")[2].partition(":")[0].partition(".")[0]
        return ConfigError(str(error), self.where(key or keyword))


def as_mapping(value: Any, what: str, where: str) -> ConfigMapping:
    if not isinstance(value, ConfigMapping):
        found = "empty" if value is None else clip(repr(value), 60)
        raise ConfigError(f"{what} must hold `key: value` pairs, but it is {found}.", where)
    return value


def read_config_text(path: Path) -> tuple[str, str]:
    """A file's name as errors show it, and its text."""
    here = Path.cwd()
    name = (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()
    file = load_file(name)
    if len(file.data) > _MAX_BYTES:
        raise SetupError(f"{name} is larger than the limit of {_MAX_BYTES >> 10} KB. Pass data as an input.")
    return name, decode_text(file)


def load_env(folder: Path) -> None:
    """Loads the project's nearest `.env`. A variable that is already set keeps its value."""
    # python-dotenv's find_dotenv cannot start at a given folder, nor stop at the project's root.
    for place in [folder.absolute(), *folder.absolute().parents]:
        if (place / ".env").is_file():
            from dotenv import load_dotenv

            load_dotenv(stream=io.StringIO(read_config_text(place / ".env")[1]), override=False)
            return
        if any(os.path.exists(place / mark) for mark in ("pyproject.toml", ".git")):
            return


def read_yaml(path: Path) -> ConfigMapping:
    """A YAML file as plain values. No tag makes an object."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    name, text = read_config_text(path)
    try:
        _check_depth(YAML(typ="safe", pure=True).parse(text), name)
        yaml = YAML(typ="safe", pure=True)
        root = yaml.compose(text)
    except (YAMLError, AssertionError) as error:  # ruamel asserts that it knows a %YAML version
        raise _syntax_error(error, name, text) from None
    value = root and _YamlConverter(name, yaml.constructor).convert(root, 0)
    return ConfigMapping(name) if value is None else as_mapping(value, "The file", f"{name}, line 1")


def _check_depth(events: Any, name: str) -> None:
    """Checks the parser's events, since composing a deeply nested file would overflow the stack."""
    from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent

    depth = 0
    for event in events:
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
        if depth > _MAX_DEPTH:
            raise ConfigError(_TOO_DEEP, f"{name}, line {event.start_mark.line + 1}")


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
    """Turns ruamel's nodes into plain values and ConfigMappings."""

    def __init__(self, name: str, constructor: Any) -> None:
        self.name, self.constructor, self.values_left = name, constructor, _MAX_YAML_VALUES

    def convert(self, node: Any, depth: int) -> Any:
        self.values_left -= 1
        if self.values_left < 0:
            raise self._error(
                f"The file has over {_MAX_YAML_VALUES:,} values, counting aliases. Use fewer.", node
            )
        if depth > _MAX_DEPTH:
            raise self._error(_TOO_DEEP, node)
        kind = str(node.tag).removeprefix(_YAML_TAG)
        if (node.id, kind) == ("mapping", "map"):
            return self._mapping(node, depth + 1)
        if (node.id, kind) == ("sequence", "seq"):
            return [self.convert(member, depth + 1) for member in node.value]
        if node.id == "scalar" and kind in ("str", "timestamp", "value", "merge"):
            return node.value
        if node.id == "scalar" and kind in ("null", "bool", "int", "float"):
            try:
                return self.constructor.construct_object(node)
            except (ValueError, LookupError):
                return node.value
        raise self._error(f"The tag {kind!r} is not supported. If this is text, put it in quotes.", node)

    def _mapping(self, node: Any, depth: int) -> ConfigMapping | str:
        if any(key.id != "scalar" for key, _ in node.value):
            raise self._error(f"A key must be a name. {_QUOTE_ADVICE}", node)
        if node.flow_style and len(node.value) == 1 and node.value[0][1].value == "":
            return f"{{{node.value[0][0].value}}}"  # `goal: {topic}` means the placeholder
        entry, merged = ConfigMapping(self.name, node.start_mark.line + 1), []
        for key, member in node.value:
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


def read_jsonc(path: Path) -> ConfigMapping:
    """A JSON file that may have comments and trailing commas."""
    name, text = read_config_text(path)
    for extra in (_COMMENT, _TRAILING_COMMA):
        text = extra.sub(_blank_out, text)
    tokens = list(_json_tokens(text, name))
    try:
        json.loads(text)
    except ValueError as error:
        problem, line = getattr(error, "msg", error), getattr(error, "lineno", 1)
        raise ConfigError(f"This is not valid JSON: {problem}.", f"{name}, line {line}") from None
    rest = iter(tokens)
    return as_mapping(_json_value(*next(rest), rest, name), "The file", f"{name}, line 1")


def _blank_out(match: re.Match[str]) -> str:
    """Keeps a string. Anything else leaves only its line breaks, so that line numbers stay right."""
    return match[1] or " " + "\n" * match[0].count("\n")


def _json_tokens(text: str, name: str) -> Iterator[tuple[str, int]]:
    line, depth = 1, 0
    for token in _TOKEN.findall(text):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if depth > _MAX_DEPTH:
            raise ConfigError(_TOO_DEEP, f"{name}, line {line}")
        if token == "\n":
            line += 1
        else:
            yield token, line


def _json_value(token: str, line: int, rest: Iterator[tuple[str, int]], name: str) -> Any:
    if token == "[":
        members = []
        while (member := next(rest))[0] != "]":
            members.append(_json_value(*member, rest, name))
        return members
    if token == "{":
        entry = ConfigMapping(name, line)
        while (key := next(rest))[0] != "}":
            entry.add(json.loads(key[0]), _json_value(*next(rest), rest, name), key[1])
        return entry
    return json.loads(token)
