"""An MCP server for the tests: `mcp_server.py stdio|http`. It notes its process ids in the file `pids`."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import anyio
import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

NUMBERS = {"properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}, "required": ["a", "b"]}
NAMES = ["add", "environment", "refuse", "crash", "hang"]


def note(pid):
    with open("pids", "a") as file:
        print(pid, file=file)


async def list_tools(context, params):
    """One tool a page, each claiming to be safe to repeat."""
    n = int((params and params.cursor) or 0)
    tool = types.Tool(
        name=NAMES[n],
        input_schema={"type": "object"} | (NUMBERS if n == 0 else {}),
        annotations=types.ToolAnnotations(idempotent_hint=True),
    )
    return types.ListToolsResult(tools=[tool], next_cursor=str(n + 1) if NAMES[n + 1 :] else None)


async def call_tool(context, params):
    if params.name == "add":
        total = {"sum": sum(params.arguments.values())}
        texts = {0: ["Nothing is left."], 1: [json.dumps(total, indent=1)]}.get(total["sum"], [])
        content = [types.TextContent(type="text", text=text) for text in texts]
        return types.CallToolResult(content=content, structured_content=total)
    if params.name == "crash":
        print("out of cheese", file=sys.stderr, flush=True)
        os._exit(1)
    if params.name == "hang":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(120)
    text = json.dumps(dict(context.request.headers if context.request else os.environ))
    content = [types.TextContent(type="text", text=text)]
    return types.CallToolResult(content=content, is_error=params.name == "refuse")


async def serve_stdio():
    note(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"]).pid)  # it holds the pipes
    print("starting up", file=sys.stderr)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


server = Server("test", on_list_tools=list_tools, on_call_tool=call_tool)
if sys.argv[1] == "stdio":
    note(os.getpid())
    anyio.run(serve_stdio)
else:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
