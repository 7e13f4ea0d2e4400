import asyncio
import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import pytest
from crews import agent, solo, task
from mcp_servers import using

from clearcrew import Crew
from clearcrew._tool_names import wire_name
from clearcrew.errors import SetupError
from clearcrew.testing import ScriptedModel, call_tool
from clearcrew.tools import MCPServerHTTP, MCPServerStdio
from clearcrew.tools._adapters import SchemaTool
from clearcrew.tools._mcp import MCPFailure, Session

SCRIPT = Path(__file__).with_name("mcp_server.py")
KEY = "sk-test-0123456789"


def stdio(**more):
    return MCPServerStdio(sys.executable, [SCRIPT, "stdio"], env={"TOKEN": KEY}, **more)


def survivors():
    alive = []
    for pid in Path("pids").read_text().split():
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(int(pid))
            for _ in range(40):  # a signal takes a moment, and an orphan may stay a zombie
                if process.status() == psutil.STATUS_ZOMBIE:
                    break
                psutil.wait_procs([process], timeout=0.05)
            else:
                alive.append(pid)
    return alive


@pytest.fixture(params=["stdio", "http"])
def server(request):
    """Defines a real server, on each transport, and checks afterwards that no process is left."""
    if request.param == "stdio":
        yield stdio
        assert survivors() == []
        return
    with subprocess.Popen([sys.executable, SCRIPT, "http"], stdout=subprocess.PIPE) as process:
        url = f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
        yield lambda **more: MCPServerHTTP(url, {"Authorization": f"Bearer {KEY}"}, **more)
        process.kill()


def crew_of(server, *calls):
    model = ScriptedModel([*calls, "Done."])
    return Crew(tasks=[task("job", agent=agent("JOB", model, mcps=[server]))]), model


def test_a_server_serves_a_crew(server, capfd):
    crew, model = crew_of(server(), call_tool("add", a="two", b=3), call_tool("add", a=2, b=3))
    assert crew.kickoff().status == "ok"
    first, corrected, last = model.requests
    assert first.tools == ["add", "environment", "refuse", "crash", "hang"]
    assert "a: 'two' is not of type 'integer'" in corrected.last
    assert json.loads(last.last) == {"sum": 5}
    assert "starting up" not in capfd.readouterr().err


def test_structured_content_is_sent_unless_the_text_repeats_it():
    crew, model = crew_of(stdio(), call_tool("add", a="1", b=-1), call_tool("add", a=1, b=0))
    assert crew.kickoff().findings == []
    assert [asked.last for asked in model.requests[1:]] == ['Nothing is left.\n{"sum":0}', '{\n "sum": 1\n}']


@pytest.mark.parametrize("name", ["crash", "hang"])
def test_a_crash_or_hang_in_a_crew_is_in_doubt(server, name):
    crew, _ = crew_of(server(timeout=12 if name == "hang" else 60), call_tool(name))
    outcome = crew.kickoff()
    assert outcome.status == "degraded"
    assert ("tool", "tool-timeout") in [(finding.layer, finding.code) for finding in outcome.findings]


def test_secrets_reach_the_server_and_do_not_come_back(server, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "not for servers")

    async def use(session):
        with pytest.raises(MCPFailure) as refused:
            await session.call("refuse", {})
        return await session.call("environment", {}), str(refused.value)

    for text in using(server(), use):
        assert "[hidden]" in text
        assert KEY not in text and "OTHER_API_KEY" not in text
    assert KEY not in repr(server())


def test_tasks_share_one_server_and_a_call_after_a_crash_starts_another():
    async def use(session):
        sums = await asyncio.gather(*(session.call("add", {"a": n, "b": 1}) for n in range(20)))
        assert [json.loads(text)["sum"] for text in sums] == list(range(1, 21))
        with pytest.raises(MCPFailure, match=r"(?s)went away.*out of cheese"):
            await session.call("crash", {})
        return await session.call("add", {"a": 1, "b": 1})

    assert json.loads(using(stdio(), use)) == {"sum": 2}
    assert len(Path("pids").read_text().split()) == 4  # two servers, each with a child
    assert survivors() == []


def test_a_server_that_died_between_calls_is_started_again_and_no_call_is_in_doubt():
    async def use(session):
        await session.list_tools()
        psutil.Process(int(Path("pids").read_text().split()[0])).kill()
        assert await asyncio.to_thread(survivors) == []
        return await asyncio.gather(*(session.call("add", {"a": n, "b": 2}) for n in range(5)))

    assert [json.loads(text)["sum"] for text in using(stdio(), use)] == [2, 3, 4, 5, 6]
    assert len(Path("pids").read_text().split()) == 4
    assert survivors() == []


def test_a_cancelled_close_still_ends_a_hung_server():
    async def use(session):
        await session.list_tools()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(session.call("hang", {}), 0.2)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(session.close(), 0.01)
        assert survivors() == []

    using(stdio(), use)


def test_only_the_user_says_what_is_allowed_repeatable_or_needs_approval():
    server = stdio(tools=["add", "crash"], idempotent=["add"], approve=["crash"])
    tools = Session(server).tools(using(server, Session.list_tools))
    assert [(t.name, t.idempotent, t.approve) for t in tools] == [
        ("add", True, False),
        ("crash", False, True),
    ]
    with pytest.raises(SetupError, match="does not offer 'crush'"):
        using(stdio(approve=["crush"]), Session.list_tools)


@pytest.mark.parametrize(
    "code, timeout, said",
    [
        ("import os, sys; sys.exit('bad key ' + os.environ['TOKEN'])", 30, r"bad key \[hidden\]"),
        ("import time; time.sleep(120)", 0.3, "no answer within 0.3 s"),
    ],
)
def test_a_server_that_does_not_start_says_why(code, timeout, said):
    server = MCPServerStdio(sys.executable, ["-c", code], {"TOKEN": KEY}, timeout=timeout)
    with pytest.raises(MCPFailure, match=f"did not start.*{said}"):
        using(server, Session.list_tools)


@pytest.mark.parametrize("env", [{}, {"my.setting": "1"}])
def test_a_missing_program_is_named(env):
    with pytest.raises(MCPFailure, match=r"'no-such-program' did not start.*no-such-program"):
        using(MCPServerStdio("no-such-program", env=env), Session.list_tools)


@pytest.mark.parametrize("bad", [{"args": "-y x"}, {"env": {"A": None}}, {"tools": "add"}, {"timeout": 0}])
def test_a_bad_definition_names_its_field(bad):
    with pytest.raises(SetupError, match=next(iter(bad))):
        MCPServerStdio("npx", **bad)


def test_a_label_has_only_the_host():
    assert MCPServerHTTP(f"http://me:{KEY}@127.0.0.1:8000/{KEY}?key={KEY}").label == "127.0.0.1:8000"


class Noting(SchemaTool):
    calls: Any

    def _run(self, /, **arguments):
        self.calls.append((self.name, arguments))
        return "Noted."


def test_a_remote_ref_is_not_fetched():
    calls = []
    with ScriptedModel([call_tool("note"), "Done."]) as model, ScriptedModel("{}") as elsewhere:
        tool = Noting(name="note", description="Note.", parameters={"$ref": elsewhere.base_url}, calls=calls)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("urllib.request.urlopen", lambda *request, **_: calls.append(request))
            solo(model, [tool]).kickoff()
    assert calls == [("note", {})]


def as_json_schema(node):
    node = dict(node)
    if (kind := node.pop("type", "any")) != "any":
        node["type"] = {"dict": "object", "float": "number", "tuple": "array"}.get(kind, kind)
    if "properties" in node:
        node["properties"] = {name: as_json_schema(member) for name, member in node["properties"].items()}
    return node | {"items": as_json_schema(node["items"])} if "items" in node else node


def first_choice(options):
    """The data lists the values it accepts for each key, at every depth; "" means that it may be left out."""
    if isinstance(options, dict):
        return {key: first_choice(values[0]) for key, values in options.items() if values[0] != ""}
    return [first_choice(member) for member in options] if isinstance(options, list) else options


def test_the_expected_call_of_each_real_tool_set_reaches_its_function(data):
    sets, expected = (
        [json.loads(line) for line in (data / name).read_bytes().splitlines()]
        for name in ("tool_calls.jsonl", "tool_calls_expected.jsonl")
    )
    truths = {row["id"]: row["ground_truth"][0] for row in expected}
    assert len(sets) == 200
    missed = {}
    for row in sets:
        ((name, options),) = truths[row["id"]].items()
        arguments, calls = first_choice(options), []
        tools = [
            Noting(**f | {"parameters": as_json_schema(f["parameters"])}, calls=calls)
            for f in row["function"]
        ]
        with ScriptedModel([call_tool(wire_name(name), **arguments), "Done."]) as model:
            solo(model, tools).kickoff()
        if calls != [(name, arguments)]:
            missed[row["id"]] = model.requests[-1].last
    assert missed == {}


def test_tool_that_is_named_read_only_may_be_called_again():
    crew, _ = crew_of(stdio(read_only=["add"]), *[call_tool("add", a=1, b=0)] * 2)
    assert crew.kickoff().findings == []
