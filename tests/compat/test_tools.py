import asyncio
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from crews import solo
from pydantic import BaseModel, PrivateAttr

from clearcrew.compat import tools
from clearcrew.errors import SetupError
from clearcrew.project import CrewBase
from clearcrew.testing import ScriptedModel, call_tool


def used(tool, **arguments):
    """What the model is told when it calls the tool."""
    model = ScriptedModel([call_tool(tool._spec().name, **arguments), "Done."])
    solo(model, [tool]).kickoff()
    return model.requests[-1].last


@pytest.fixture
def site():
    class Pages(BaseHTTPRequestHandler):
        def do_GET(self, body="Otters hold hands."):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body.encode())

        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.do_GET(json.dumps({"organic": [{"title": asked["q"], "link": "https://a.example"}]}))

    with HTTPServer(("127.0.0.1", 0), Pages) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_files_are_written_listed_and_read():
    used(tools.FileWriterTool(), filename="a.txt", directory="out", content="one\ntwo\n", overwrite="False")
    assert used(tools.DirectoryReadTool(directory="out")) == "out/a.txt"
    assert used(tools.FileReadTool(), file_path="out/a.txt", start_line=2, line_count=1) == "two\n"
    assert "exists" in used(tools.FileWriterTool(), filename="out/a.txt", content="", overwrite="False")


def test_a_file_outside_the_working_folder_is_read_only_if_it_was_given(tmp_path, monkeypatch):
    Path("given.txt").write_text("given")
    Path("other.txt").write_text("other")
    Path("work").mkdir()
    monkeypatch.chdir("work")
    reader = tools.FileReadTool(file_path=tmp_path / "given.txt")
    assert used(reader) == "given"
    assert "outside" in used(reader, file_path="../other.txt")
    assert "outside" in used(tools.FileWriterTool(), filename="new.txt", directory="..", content="")


@pytest.mark.parametrize(
    ("name", "argument", "file", "content"),
    [
        ("TXT", "txt", "a.txt", "Otters hold hands."),
        ("MDX", "mdx", "a.mdx", "Otters hold hands."),
        ("CSV", "csv", "a.csv", "animal,habit\nOtters,hold hands\n"),
        ("JSON", "json_path", "a.json", '{"Otters": "hold hands"}'),
        ("Directory", "directory", "a.md", "Otters hold hands."),
    ],
)
def test_a_search_tool_takes_its_file_from_the_user_or_the_model(name, argument, file, content):
    Path(file).write_text(content)
    kind, target = getattr(tools, f"{name}SearchTool"), {argument: "." if name == "Directory" else file}
    assert "hold hands" in used(kind(**target), search_query="otters")
    assert "hold hands" in used(kind(), search_query="otters", **target)


def test_the_web_tools(site, monkeypatch):
    monkeypatch.setenv("SERPER_API_KEY", "test-key")
    assert used(tools.SerperDevTool(base_url=site), search_query="otters") == "otters\nhttps://a.example"
    assert "hold hands" in used(tools.ScrapeWebsiteTool(site, allow_private=True))
    assert "hold hands" in used(tools.WebsiteSearchTool(site, allow_private=True), search_query="otters")
    assert "not a public address" in used(tools.ScrapeWebsiteTool(), website_url=site)


def test_code_runs():
    assert used(tools.CodeInterpreterTool(unsafe_mode=True), code="print(6 * 7)", libraries_used=[]) == "42"


def test_an_misspelt_keyword_is_refused():
    with pytest.raises(SetupError, match="Did you mean 'n_results'"):
        tools.SerperDevTool(n_result=3)


def test_a_subclass_gets_nested_models_as_dicts_and_keeps_private_state():
    class Item(BaseModel):
        count: int

    class Order(BaseModel):
        item: Item

    class Shop(tools.BaseTool):
        name: str = "Shop"
        description: str = "Orders."
        args_schema: type[BaseModel] = Order
        _seen: list = PrivateAttr(default_factory=list)

        def _run(self, item):
            self._seen.append(item)
            return "ordered"

    shop = Shop(cache_function=lambda *_: False)
    assert used(shop, item={"count": "2"}) == "ordered"
    assert shop._seen == [{"count": 2}]


def test_run_gives_an_async_tools_value_with_or_without_a_loop():
    @tools.tool
    async def double(n: int) -> int:
        return 2 * n

    async def inside():
        return double.run(2), await double.arun(3)

    assert (double.run(1), *asyncio.run(inside())) == (2, 4, 6)


def test_an_mcp_adapter_serves_until_its_block_ends():
    pytest.importorskip("mcp")
    script = Path(__file__).parents[1] / "tools" / "mcp_server.py"
    with tools.MCPServerAdapter(
        SimpleNamespace(command=sys.executable, args=[script, "stdio"]), "add"
    ) as served:
        assert [tool.name for tool in served] == ["add"]
        assert json.loads(used(served["add"], a=1, b=2)) == {"sum": 3}
    assert "has been stopped" in used(served[0], a=1, b=2)


@pytest.mark.parametrize(
    ("parameters", "problem"),
    [
        ({"url": "http://127.0.0.1/mcp", "command": "server"}, "both a `url` and a `command`"),
        ({"args": []}, "need a `url` or a `command`"),
    ],
)
def test_an_adapter_and_a_crew_class_refuse_the_same_server_parameters(parameters, problem):
    @CrewBase
    class Served:
        mcp_server_params = parameters

    with pytest.raises(SetupError, match=problem):
        tools.MCPServerAdapter(parameters)
    with pytest.raises(SetupError, match=problem):
        Served().get_mcp_tools()
