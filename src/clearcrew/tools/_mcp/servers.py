"""An MCP server as the user describes it."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import unquote, urlsplit

from clearcrew._keys import HIDDEN, register_named_keys, scrub
from clearcrew._own_names import letter_digest
from clearcrew._secrets import Secrets, register_url_keys, without_user
from clearcrew._text import clip, format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.tools._mcp.credentials import credentials_among, credentials_of_arguments, credentials_of_url
from clearcrew.tools._mcp.filters import StaticToolFilter, choose, meant_by, takes_context
from clearcrew.tools._options import check_keywords

TOOL_OPTIONS = "idempotent", "read_only", "allow_repeats", "approve"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class MCPServer:
    """The settings that MCPServerStdio and MCPServerHTTP share."""

    tools: Sequence[str] | None = None
    exclude_tools: Sequence[str] = ()
    tool_filter: Callable[..., Any] | None = None
    timeout: float = 60.0
    idempotent: Sequence[str] = ()
    read_only: Sequence[str] = ()
    allow_repeats: Sequence[str] = ()
    approve: Sequence[str] = ()
    label: str = ""
    cache_tools_list: bool = False

    def __new__(cls, *_: Any, **keywords: Any) -> Self:
        if cls.__module__.startswith("clearcrew."):  # a user's subclass may have a constructor of its own
            check_keywords(cls.__name__, keywords, cls.__dataclass_fields__)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        if not isinstance(self.timeout, int | float) or not self.timeout > 0:
            raise SetupError(f"An MCP server's timeout is a number of seconds above 0, not {self.timeout!r}.")
        for option in ("exclude_tools", *TOOL_OPTIONS):
            self._set_fields(**{option: _as_strings(option, getattr(self, option))})
        if self.tools is not None:
            self._set_fields(tools=_as_strings("tools", self.tools))
        if self.tool_filter is not None:
            takes_context(self.tool_filter)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.label}>"

    @property
    def _own_label(self) -> str:
        """The label, if the user chose it."""
        return "" if isinstance(self.label, _DefaultLabel) else self.label

    @property
    def _filter_function(self) -> Callable[..., Any] | None:
        return None if type(self.tool_filter) is StaticToolFilter else self.tool_filter

    def _chosen(self, offered: Collection[str]) -> list[str]:
        """The tools that the lists of names leave."""
        chosen = choose(offered, self.tools, self.exclude_tools)
        if type(static := self.tool_filter) is StaticToolFilter:
            return choose(chosen, static.allowed_tool_names or None, static.blocked_tool_names)
        return chosen

    def _check_names(self, offered: Collection[str]) -> None:
        """A misspelt name would leave a tool without its guard, or an agent without its tool."""
        filters = {"tools": self.tools or (), "exclude_tools": self.exclude_tools}
        if isinstance(static := self.tool_filter, StaticToolFilter):
            filters["tool_filter"] = [*static.allowed_tool_names, *static.blocked_tool_names]
        missing = {name: key for key in filters for name in filters[key] if not meant_by(name, offered)}
        missing |= {name: key for key in TOOL_OPTIONS for name in getattr(self, key) if name not in offered}
        if missing:
            options = " and ".join(dict.fromkeys(f"{key}=" for key in missing.values()))
            raise SetupError(
                f"The MCP server {self.label!r} does not offer {format_list(sorted(missing))}, named in its "
                f"{options}.{suggest(min(missing), offered)} Choose from: {clip(format_list(offered), 1000)}."
            )
        if offered and not self._chosen(offered):
            raise self._none_left(offered)

    def _none_left(self, offered: Collection[str]) -> SetupError:
        return SetupError(
            f"The filter of the MCP server {self.label!r} leaves none of its tools. "
            f"Remove the server, or keep some of: {clip(format_list(offered), 1000)}."
        )

    def _options_of(self, tool: str) -> dict[str, Any]:
        return {"timeout": self.timeout} | {option: tool in getattr(self, option) for option in TOOL_OPTIONS}

    def _set_fields(self, **fields: object) -> None:
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    def _secrets(self) -> Secrets:
        raise NotImplementedError

    def _target(self) -> object:
        """All that decides where a call goes, credentials included. It is for comparing, and is never stored."""
        raise NotImplementedError

    def _address(self) -> str:
        """A digest of the same without credentials, so it is safe to store and survives a new key."""
        raise NotImplementedError


class _DefaultLabel(str):
    """A label that nobody chose. `dataclasses.replace` passes it on as such."""


@dataclass(frozen=True, repr=False, eq=False)
class MCPServerStdio(MCPServer):
    """An MCP server that runs as a child process.

    Args:
        command: The program, such as "npx".
        args: The program's arguments.
        env: The program's environment variables. It also gets a few basics such as PATH, and no others.
        cwd: The program's working folder.
        encoding: The encoding of the program's input and output.
        encoding_error_handler: What becomes of bytes that are not in that encoding.
        tools: The names of the tools that the agent gets. By default, all of the server's.
        exclude_tools: The names of the tools that the agent does not get.
        tool_filter: A function of (tool) or (context, tool), as in CrewAI, that says whether to keep a tool.
        timeout: The most seconds for start-up, and for each call.
        idempotent: The names of the tools that are safe to run again after a crash or a timeout.
        read_only: The names of the tools that have no side effect. The server's own hints are ignored.
        allow_repeats: The names of the tools whose side effect a model may have again, by the same call.
        approve: The names of the tools whose every call a person must approve.
        label: The server's name in messages, and before a tool's name that is also another's.
        cache_tools_list: Accepted for CrewAI programs. A run lists a server's tools once in any case.
    """

    command: str | os.PathLike[str]
    args: Sequence[str | os.PathLike[str]] = ()
    env: Mapping[str, str] | None = None
    _: KW_ONLY
    cwd: str | os.PathLike[str] | None = None
    encoding: str = "utf-8"
    encoding_error_handler: Literal["strict", "ignore", "replace"] = "replace"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.command or not isinstance(self.command, str | os.PathLike):
            raise SetupError("An MCP server's command is one program, such as 'npx'. Put the rest in args.")
        self._set_fields(args=_as_strings("args", self.args), env=_as_string_dict("env", self.env))
        self._set_fields(label=self.label or _DefaultLabel(Path(self.command).name.partition(" ")[0]))
        # Windows has variables of its own that start with "=".
        if invalid := [name.partition("=")[0] for name in self.env or () if not name or "=" in name[1:]]:
            raise SetupError(f"A name in env cannot be empty or hold '='. Correct {format_list(invalid)}.")
        register_named_keys(self.env or {})

    def _secrets(self) -> Secrets:
        return Secrets(credentials_among(self.env or {}))

    def _target(self) -> object:
        return self.command, self.args, self.cwd, self.env

    def _address(self) -> str:
        command = [os.fspath(part) for part in (self.cwd or "", self.command, *self.args)]
        return _digest_without(credentials_of_arguments(command), command, self.env or {})


@dataclass(frozen=True, repr=False, eq=False)
class MCPServerHTTP(MCPServer):
    """An MCP server that speaks streamable HTTP, or the older SSE.

    Args:
        url: The server's address. With `#name` at its end, the agent gets only that tool.
        headers: Headers to send with every request, such as Authorization.
        auth: An `httpx2.Auth`, such as the MCP SDK's OAuthClientProvider.
        streamable: Whether to try streamable HTTP before SSE.
        tools: The names of the tools that the agent gets. By default, all of the server's.
        exclude_tools: The names of the tools that the agent does not get.
        tool_filter: A function of (tool) or (context, tool), as in CrewAI, that says whether to keep a tool.
        timeout: The most seconds for start-up, and for each call.
        idempotent: The names of the tools that are safe to run again after a crash or a timeout.
        read_only: The names of the tools that have no side effect. The server's own hints are ignored.
        allow_repeats: The names of the tools whose side effect a model may have again, by the same call.
        approve: The names of the tools whose every call a person must approve.
        label: The server's name in messages, and before a tool's name that is also another's.
        cache_tools_list: Accepted for CrewAI programs. A run lists a server's tools once in any case.
    """

    url: str
    headers: Mapping[str, str] | None = None
    _: KW_ONLY
    auth: Any = None
    streamable: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        url, _, tool = str(self.url).strip().partition("#")
        parts = None
        with suppress(ValueError):
            parts = urlsplit(url)
        if not parts or parts.scheme not in ("http", "https") or not parts.hostname:
            raise SetupError("An MCP server's url must start with http:// or https:// and name a host.")
        if tool and self.tools is not None:
            raise SetupError("An MCP server has both `tools` and a tool after the # of its url. Remove one.")
        if self.auth is not None and not _is_auth(self.auth):
            raise SetupError(
                "An MCP server's auth must be an httpx2.Auth, which is what the MCP SDK uses, "
                f"and not {type(self.auth).__module__}.{type(self.auth).__name__}. Put a fixed key in headers."
            )
        # Only the host, since hosted servers put keys in the path and the query too.
        host = _DefaultLabel(parts.netloc.rpartition("@")[2])
        self._set_fields(url=url, headers=_as_string_dict("headers", self.headers), label=self.label or host)
        if tool:
            self._set_fields(tools=(unquote(tool),))
        register_named_keys(self.headers or {})
        register_url_keys(self.url)

    def _secrets(self) -> Secrets:
        return Secrets([*credentials_among(self.headers or {}), *credentials_of_url(self.url)])

    def _target(self) -> object:
        return self.url, self.headers, self.auth

    def _address(self) -> str:
        inside = [secret for secret in credentials_of_url(self.url) if secret and secret != self.url]
        return _digest_without(inside, [unquote(without_user(self.url))], self.headers or {})


def _digest_without(credentials: Iterable[str], texts: Sequence[str], named: Mapping[str, str]) -> str:
    """Even a digest would give a weak password away."""
    secrets = sorted({*credentials, *credentials_among(named)} - {""}, key=lambda each: (-len(each), each))

    def hide(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, HIDDEN)
        return scrub(text)

    return letter_digest(*map(hide, texts), *(f"{name}={hide(named[name])}" for name in sorted(named)))


def _is_auth(auth: object) -> bool:
    """By its classes' names, so that nothing is imported."""
    return any(kind.__module__.partition(".")[0] == "httpx2" for kind in type(auth).__mro__)


def _as_strings(field: str, values: Any) -> tuple[str, ...]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        with suppress(TypeError):
            return tuple(map(os.fspath, values))
    raise SetupError(f"An MCP server's {field} must be a list of texts, such as ['one', 'two'].")


def _as_string_dict(field: str, values: Any) -> dict[str, str]:
    if not isinstance(values, Mapping | None):
        raise SetupError(f"An MCP server's {field} must be a dict of names and texts.")
    for name, value in (values or {}).items():
        if not isinstance(name, str) or not isinstance(value, str):
            raise SetupError(f"{field}[{name!r}] must be text, not {type(value).__name__}.")
    return dict(values or {})
