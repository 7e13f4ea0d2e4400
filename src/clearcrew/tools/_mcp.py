"""The tools of MCP servers. The SDK is imported only when a session connects."""

from __future__ import annotations

import asyncio
import base64
import logging
import os
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar
from urllib.parse import urlsplit

from clearcrew._json import Json, dumps, parse_if_json
from clearcrew._keys import hide_passwords, register_named_keys
from clearcrew._secrets import Secrets, credentials_in, register_url_keys
from clearcrew._text import clip, format_list
from clearcrew._values import IllustratedText, Image, result_label
from clearcrew.errors import ClearCrewError, SetupError
from clearcrew.tools._adapters import NOT_TEXT, SchemaTool
from clearcrew.tools._base import BaseTool
from clearcrew.tools._options import check_guards, check_keywords
from clearcrew.tools._process_group import ProcessGroup

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult

T = TypeVar("T")

_TOOL_OPTIONS = "idempotent", "read_only", "allow_repeats", "approve"
_REJECTED = -32600, -32601, -32602  # JSON-RPC's codes for a request that the server did not act on
_MAX_PAGES = 100
_STDERR_TAIL = 1000  # characters of stderr in an error
_READ_BACK = 64 * _STDERR_TAIL  # far more, so that a secret is hidden before the cut can split it


class MCPFailure(ClearCrewError):
    """An MCP server did not start, went away or reported an error."""

    is_in_doubt = False  # the server got the request, and may have acted on it


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class MCPServer:
    """The settings that MCPServerStdio and MCPServerHTTP share."""

    tools: Sequence[str] | None = None
    timeout: float = 60.0
    idempotent: Sequence[str] = ()
    read_only: Sequence[str] = ()
    allow_repeats: Sequence[str] = ()
    approve: Sequence[str] = ()
    label: str = ""

    def __new__(cls, *_: Any, **keywords: Any) -> Self:
        if cls.__module__ == __name__:  # a subclass may have a constructor of its own
            check_keywords(cls.__name__, keywords, cls.__dataclass_fields__)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        if not isinstance(self.timeout, int | float) or not self.timeout > 0:
            raise SetupError(f"An MCP server's timeout is a number of seconds above 0, not {self.timeout!r}.")
        self._set_fields(**{option: _as_strings(option, getattr(self, option)) for option in _TOOL_OPTIONS})
        if self.tools is not None:
            self._set_fields(tools=_as_strings("tools", self.tools))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.label}>"

    def _options_of(self, tool: str) -> dict[str, Any]:
        return {"timeout": self.timeout} | {option: tool in getattr(self, option) for option in _TOOL_OPTIONS}

    def _set_fields(self, **fields: object) -> None:
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    def _secrets(self) -> Secrets:
        raise NotImplementedError

    def _transport(self, stderr: bytearray) -> AbstractAsyncContextManager[Any]:
        """The SDK's streams. On exit, `stderr` holds the end of what the server wrote there."""
        raise NotImplementedError


@dataclass(frozen=True, repr=False, eq=False)
class MCPServerStdio(MCPServer):
    """An MCP server that runs as a child process.

    Args:
        command: The program, such as "npx".
        args: The program's arguments.
        env: The program's environment variables. It also gets a few basics such as PATH, and no others.
        cwd: The program's working folder.
        tools: The names of the tools that the agent gets. By default, all of the server's.
        timeout: The most seconds for start-up, and for each call.
        idempotent: The names of the tools that are safe to run again after a crash or a timeout.
        read_only: The names of the tools that have no side effect. The server's own hints are ignored.
        allow_repeats: The names of the tools whose side effect a model may have again, by the same call.
        approve: The names of the tools whose every call a person must approve.
        label: The server's name in messages. By default, the program's name.
    """

    command: str | os.PathLike[str]
    args: Sequence[str | os.PathLike[str]] = ()
    env: Mapping[str, str] | None = None
    _: KW_ONLY
    cwd: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.command or not isinstance(self.command, str | os.PathLike):
            raise SetupError("An MCP server's command is one program, such as 'npx'. Put the rest in args.")
        self._set_fields(args=_as_strings("args", self.args), env=_as_string_dict("env", self.env))
        self._set_fields(label=self.label or Path(self.command).name.partition(" ")[0])
        if invalid := [name for name in self.env or () if not _is_variable_name(name)]:
            raise SetupError(
                f"A name in env may hold only letters, digits and _. Rename {format_list(invalid)}."
            )
        register_named_keys(self.env or {})

    def _secrets(self) -> Secrets:
        return Secrets((self.env or {}).values())

    @asynccontextmanager
    async def _transport(self, stderr: bytearray) -> AsyncIterator[Any]:
        from mcp.client.stdio import StdioServerParameters, stdio_client

        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
            group = ProcessGroup(Path(folder, "pid"))
            command, *args = group.wrap_command([os.fspath(part) for part in (self.command, *self.args)])
            cwd = Path(self.cwd) if self.cwd else None
            parameters = StdioServerParameters(command=command, args=args, env=dict(self.env or {}), cwd=cwd)
            watch = asyncio.create_task(group.watch())
            try:
                async with stdio_client(parameters, errlog=log) as streams:
                    try:
                        yield streams
                    finally:
                        group.is_stopping = True
            finally:
                watch.cancel()
                group.kill()
                start = max(0, os.fstat(log.fileno()).st_size - _READ_BACK)
                os.lseek(log.fileno(), start, os.SEEK_SET)
                stderr += os.read(log.fileno(), _READ_BACK)


@dataclass(frozen=True, repr=False, eq=False)
class MCPServerHTTP(MCPServer):
    """An MCP server that speaks streamable HTTP.

    Args:
        url: The server's address.
        headers: Headers to send with every request, such as Authorization.
        tools: The names of the tools that the agent gets. By default, all of the server's.
        timeout: The most seconds for start-up, and for each call.
        idempotent: The names of the tools that are safe to run again after a crash or a timeout.
        read_only: The names of the tools that have no side effect. The server's own hints are ignored.
        allow_repeats: The names of the tools whose side effect a model may have again, by the same call.
        approve: The names of the tools whose every call a person must approve.
        label: The server's name in messages. By default, the host.
    """

    url: str
    headers: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        parts = urlsplit(str(self.url))
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise SetupError("An MCP server's url must start with http:// or https:// and name a host.")
        # Only the host, since hosted servers put keys in the path and the query too.
        host = parts.netloc.rpartition("@")[2]
        self._set_fields(
            url=str(self.url), headers=_as_string_dict("headers", self.headers), label=self.label or host
        )
        register_named_keys(self.headers or {})
        register_url_keys(self.url)

    def _secrets(self) -> Secrets:
        return Secrets([*(self.headers or {}).values(), *credentials_in(self.url), self.url])

    @asynccontextmanager
    async def _transport(self, stderr: bytearray) -> AsyncIterator[Any]:
        import httpx2
        from mcp.client.streamable_http import streamable_http_client

        async with (
            # Session's callers set the timeouts.
            httpx2.AsyncClient(headers=self.headers, timeout=None) as http,
            streamable_http_client(self.url, http_client=http) as streams,
        ):
            yield streams


def server_from_parameters(parameters: object, timeout: float = MCPServer.timeout) -> MCPServer:
    """The server that a CrewAI program describes with a dict, or with the SDK's StdioServerParameters."""
    if isinstance(parameters, MCPServer):
        return parameters
    given = parameters if isinstance(parameters, Mapping) else getattr(parameters, "__dict__", {})
    if given.get("transport") == "sse":
        raise SetupError("MCP's SSE transport is not supported. Use the server's streamable HTTP address.")
    url, command = given.get("url"), given.get("command")
    if url and command:
        raise SetupError("An MCP server's parameters have both a `url` and a `command`. Remove one.")
    options = {name: given[name] for name in ("tools", *_TOOL_OPTIONS) if name in given}
    others = dict.fromkeys([name for name in given if given[name] and "timeout" not in name], True)
    check_guards("An MCP server", others)
    if url:
        return MCPServerHTTP(url, given.get("headers"), timeout=timeout, **options)
    if not command:
        raise SetupError("An MCP server's parameters need a `url` or a `command`.")
    # Programs often pass on all of os.environ, which may hold names that no shell accepts.
    env = _as_string_dict("env", given.get("env"))
    env = {name: value for name, value in env.items() if _is_variable_name(name)}
    return MCPServerStdio(
        command, given.get("args") or (), env, cwd=given.get("cwd"), timeout=timeout, **options
    )


class Session:
    """One run's use of one server. It connects at first use, and again after a crash."""

    def __init__(self, server: MCPServer) -> None:
        self.server = server
        self._secrets = server._secrets()
        self._connections: list[_MCPConnection] = []
        self._closed = False

    async def list_tools(self) -> list[dict[str, Any]]:
        """The name, description and parameters of each allowed tool."""
        server = self.server
        offered = await self._request(self._list_all_pages)
        named = {name for option in ("tools", *_TOOL_OPTIONS) for name in getattr(server, option) or ()}
        if missing := named - offered.keys():
            raise SetupError(
                f"The MCP server {server.label!r} does not offer {format_list(sorted(missing))}. "
                f"Choose from: {clip(format_list(offered), 1000)}."
            )
        return [
            self._scrub({"name": name, "description": t.description or name, "parameters": t.input_schema})
            for name, t in offered.items()
            if server.tools is None or name in server.tools
        ]

    def tool(self, listed: dict[str, Any]) -> BaseTool:
        """The tool for one entry of `list_tools`. Making it needs no connection."""
        return _MCPTool(**listed, **self.server._options_of(listed["name"]), session=self)

    async def call(self, name: str, arguments: dict[str, Any]) -> str:
        result = await self._request(lambda client: client.call_tool(name, arguments))
        if result.is_error:
            raise MCPFailure(self._secrets.scrub(_result_text(result)) or "The server gave no reason.")
        images: list[str] = []
        text = self._secrets.scrub_reply(_result_text(result, images))
        if not images:
            return text
        illustrated = IllustratedText(text)
        illustrated.images = images
        return illustrated

    async def close(self) -> None:
        """Stop the server. A cancellation is passed on only once that is done."""
        self._closed = True
        for connection in self._connections:
            connection.stop()
        cancelled = None
        while running := [c.task for c in self._connections if not c.task.done()]:
            try:
                await asyncio.wait(running)
            except asyncio.CancelledError as error:
                cancelled = error
        if cancelled:
            raise cancelled

    async def _list_all_pages(self, client: Client) -> dict[str, Any]:
        offered: dict[str, Any] = {}
        cursor = None
        with suppress(TimeoutError):
            async with asyncio.timeout(self.server.timeout):
                for _ in range(_MAX_PAGES):
                    page = await client.list_tools(cursor=cursor)
                    offered |= {tool.name: tool for tool in page.tools}
                    if not (cursor := page.next_cursor):
                        return offered
        raise MCPFailure(f"its list of tools goes on past {self.server.timeout:g} s or {_MAX_PAGES} pages")

    async def _request(self, send: Callable[[Client], Awaitable[T]]) -> T:
        connection = self._connection()
        await connection.startup_ended.wait()
        if connection.client is None:
            raise self._failure(f"did not start: {connection.problem}", connection.stderr)
        try:
            return await send(connection.client)
        except Exception as error:
            from mcp.shared.exceptions import ConnectionClosedError

            if not isinstance(error, ConnectionClosedError):
                failure = self._failure(f"failed: {_error_message(error)}")
                failure.is_in_doubt = getattr(error, "code", None) not in _REJECTED
                raise failure from None
        connection.stop()
        await asyncio.wait([connection.task])  # which collects its stderr
        failure = self._failure("went away before it answered", connection.stderr)
        failure.is_in_doubt = True
        raise failure

    def _connection(self) -> _MCPConnection:
        if self._closed:
            raise self._failure("cannot be used after its run has ended")
        self._connections = [c for c in self._connections if not c.task.done()]
        if not self._connections or self._connections[-1].stopped:
            self._connections.append(_MCPConnection(self.server))
        return self._connections[-1]

    def _failure(self, what: str, stderr: bytearray | None = None) -> MCPFailure:
        message = f"The MCP server {self.server.label!r} {self._secrets.scrub(what).rstrip('.')}."
        if stderr and (tail := self._secrets.scrub(stderr.decode(errors="replace")).strip()[-_STDERR_TAIL:]):
            message += f" Its stderr ends: {tail}"
        return MCPFailure(hide_passwords(message))

    def _scrub(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._scrub(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self._scrub(member) for member in value]
        return self._secrets.scrub_reply(value) if isinstance(value, str) else value


class _MCPTool(SchemaTool):
    session: Session

    async def _run(self, /, **arguments: Any) -> str:
        return await self.session.call(self.name, arguments)


class _MCPConnection:
    """Holds the SDK's context in a task of its own, since the task that enters it must also leave it."""

    def __init__(self, server: MCPServer) -> None:
        try:
            import anyio
            from mcp import Client
        except ImportError:
            raise SetupError(
                'MCP servers need the mcp extra. In a clone, run: pip install ".[mcp]"'
            ) from None
        # Without a handler, Python prints the SDK's tracebacks, which quote the server, on the terminal.
        for logger in map(logging.getLogger, ("mcp", "client")):
            if not logger.handlers:
                logger.addHandler(logging.NullHandler())
        self.client: Client | None = None
        self.problem = f"no answer within {server.timeout:g} s"
        self.stderr = bytearray()
        self.startup_ended = asyncio.Event()
        self.stopped = False
        # Unlike Task.cancel, a scope lets the SDK finish shutting down.
        self._scope = anyio.CancelScope()
        self._startup_timer = asyncio.get_running_loop().call_later(server.timeout, self.stop)
        self.task = asyncio.create_task(
            self._stay_connected(Client(server._transport(self.stderr), cache=None))
        )

    def stop(self) -> None:
        self.stopped = True
        self._scope.cancel()

    async def _stay_connected(self, client: Client) -> None:
        try:
            with self._scope:
                async with client:
                    self._startup_timer.cancel()
                    self.client = client
                    self.startup_ended.set()
                    await asyncio.Event().wait()
        except Exception as error:
            self.problem = _error_message(error)
        finally:
            self._startup_timer.cancel()
            self.startup_ended.set()


def _result_text(result: CallToolResult, images: list[str] | None = None) -> str:
    """If `images` is given, the result's images are added to it, and the text has their labels."""
    parts, labels = [], {}
    for block in result.content:
        content = block.resource if block.type == "resource" else block
        text = getattr(content, "text", None)
        data = getattr(content, "data", None) or getattr(content, "blob", None)
        if block.type == "resource_link":
            text = f"{block.name}: {block.uri}"
        elif images is not None and data:
            with suppress(ValueError, SetupError):  # a sound, or an image that no model takes
                images.append(Image(base64.b64decode(data)).url)
                text = labels[data] = result_label(images[-1])
        parts.append(f"[{block.type}{NOT_TEXT}" if text is None else text)
    if result.structured_content is not None and not _is_said_in(parts, result.structured_content):
        parts.append(dumps(result.structured_content))
        for data, label in labels.items():
            parts[-1] = parts[-1].replace(data, label)
    return "\n".join(parts)


def _is_said_in(texts: list[str], structured: Json) -> bool:
    """The protocol has servers repeat structured content as text, and sending both would double the tokens."""
    forms = [structured]
    if isinstance(structured, dict) and list(structured) == ["result"]:  # how SDKs wrap what is no object
        forms.append(structured["result"])
    parsed = list(map(parse_if_json, texts))
    return any(form in (texts, parsed) or form in texts or form in parsed for form in forms)


def _error_message(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__


def _is_variable_name(name: str) -> bool:
    return name.isascii() and name.isidentifier()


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
