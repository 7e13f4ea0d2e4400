"""Reading a project's files: mappings that know their lines, JSONC and `.env`."""

from __future__ import annotations

import contextlib
import functools
import io
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clearcrew._console import tell
from clearcrew._text import clip
from clearcrew.errors import SetupError
from clearcrew.files._file import decode_text, load_file

_MAX_BYTES = 2**19
MAX_DEPTH = 40
TOO_DEEP = f"This is nested more than {MAX_DEPTH} levels deep. Flatten it."

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//.*|/\*[\s\S]*?(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}}\n]|[^\s\[\]{{}},:"]+')

_ENV_NAME = re.compile(r"[\w.-]+")
_MEANT_AS_SETTING = re.compile(r"(?!;|//|unset ).*?(\w\s*=|[A-Z]_[A-Z]|[A-Z]:\s*\S)")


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
        if f"({self.file}, line " in str(error):  # an unknown key brings its own line
            return ConfigError(str(error))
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


def load_env(folder: Path, root: Path | None = None) -> None:
    """Loads the nearest `.env` from `folder` up to its project's root. A variable that is already set keeps its value.

    One above the project may be someone else's, and could send the prompts to their server.
    """
    folder = Path(os.path.abspath(folder))
    way = [folder, *folder.parents]
    outer = next((place for place in way if _is_repository(place)), None)
    root = Path(os.path.abspath(root)) if root else _project_root(folder, outer)
    file = next((place / ".env" for place in way if os.path.isfile(place / ".env")), None)
    if file and file.is_relative_to(root):
        _load_env_file(file)
    elif file and outer and file.is_relative_to(outer):
        _tell_of_unloaded(file, root)


def _is_repository(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in ("pyproject.toml", ".git"))


def _project_root(folder: Path, outer: Path | None) -> Path:
    """The folder itself, unless it is a project's `config`, or lies in a project's package or `src`."""
    here = Path.cwd()
    for root in filter(None, [outer, here]):
        is_in_reach = folder.is_relative_to(root) and (not outer or root.is_relative_to(outer))
        below = folder.relative_to(root).parts if is_in_reach else ()
        if below[:1] == ("src",) and (root / "pyproject.toml").is_file():
            return root
        package = below[:2] if below[:1] == ("src",) else below[:1]
        if package and root.joinpath(*package, "__init__.py").is_file():
            return root
    return folder.parent if folder.name == "config" else folder


@functools.cache
def _tell_of_unloaded(file: Path, root: Path) -> None:
    """A repository's `.env` may have been meant for the project, whose calls would now go elsewhere."""
    tell(
        f"note: {file} is above the project, so it is not loaded. To use it, link or copy it to {root / '.env'}."
    )


def _load_env_file(path: Path) -> None:
    from dotenv import load_dotenv
    from dotenv.parser import parse_stream

    name, text = read_config_text(path)
    for binding in parse_stream(io.StringIO(text)):
        written, line = binding.original
        # python-dotenv would skip the setting, and a run would then go to the default server or model.
        is_skipped = binding.error or (binding.key and not _ENV_NAME.fullmatch(binding.key))
        is_curly = binding.key and written.partition("=")[2].lstrip().startswith(("“", "‘"))
        if is_curly or (is_skipped and _MEANT_AS_SETTING.match(written.lstrip())):
            line += written[: len(written) - len(written.lstrip())].count("\n")
            # The line may hold a key, so it is not quoted.
            problem = "This is not NAME=value, or a quote in it is curly or not closed. Correct it, or put # before it."
            raise ConfigError(problem, f"{name}, line {line}")
    try:
        load_dotenv(stream=io.StringIO(text), override=False)
    except UnicodeEncodeError as error:
        raise SetupError(
            f"{name} has a character that this system's encoding, {error.encoding}, lacks. Set PYTHONUTF8=1."
        ) from None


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
        if depth > MAX_DEPTH:
            raise ConfigError(TOO_DEEP, f"{name}, line {line}")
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
