"""What passes between a model and an MCP server: schemas, results, and no credentials."""

import base64
import json
import sys
from pathlib import Path

import pytest
from crews import agent, codes, task
from mcp import StdioServerParameters, types
from mcp_servers import text, using

from clearcrew import Crew, Journal
from clearcrew.testing import ScriptedModel, call_tool, replay
from clearcrew.tools import MCPServerHTTP, MCPServerStdio
from clearcrew.tools._json_schema import find_problems

SCRIPT = Path(__file__).with_name("mcp_server.py")
GIF = "R0lGODlhAQABAIAAAP///wAAACwAAAAAAQABAAACAkQBADs="
SOUND = base64.b64encode(b"RIFF\0\0\0\0WAVE" * 20).decode()


def crew_of(server, *calls):
    model = ScriptedModel([*calls, "Done."])
    return Crew(tasks=[task("job", agent=agent("JOB", model, mcps=[server]))]), model


def journal_files():
    return "".join(file.read_text("latin-1") for file in Path().rglob("*.db*") if file.is_file())


def giving(*content, **more):
    async def answer(context, params):
        return types.CallToolResult(content=list(content), **more)

    return answer


def resource(**fields):
    kind = types.TextResourceContents if "text" in fields else types.BlobResourceContents
    return types.EmbeddedResource(type="resource", resource=kind(uri="file:///a", **fields))


LINK = types.ResourceLink(type="resource_link", name="plan", uri="file:///a", description="For May")
AUDIO = types.AudioContent(type="audio", data=SOUND, mime_type="audio/wav")
LEFT_OUT = "[audio/wav left out: it is not text]"


@pytest.mark.parametrize(
    ("answer", "told", "status"),
    [
        (giving(text("One row."), structured_content={"id": 4471}), 'One row.\n{"id":4471}', "ok"),
        (giving(text("1"), text("2"), structured_content={"result": [1, 2]}), "1\n2", "ok"),
        (giving(resource(text="Hello")), "file:///a:\nHello", "ok"),
        (giving(resource(blob="YSxi", mime_type="text/csv")), "file:///a:\na,b", "ok"),
        (giving(LINK), "plan: file:///a (For May)", "ok"),
        (
            giving(AUDIO, structured_content={"data": SOUND}),
            f'{LEFT_OUT}\n{{"data":"{LEFT_OUT}"}}',
            "degraded",
        ),
        (
            giving(resource(blob="JVBERi0=", mime_type="application/pdf")),
            "file:///a:\n[application/pdf left out: it is not text]",
            "degraded",
        ),
    ],
)
def test_all_of_a_result_arrives_or_the_run_is_degraded(serve, answer, told, status):
    crew, model = crew_of(serve("s", ["look"], answer)(), call_tool("look"))
    outcome = crew.kickoff()
    assert (model.requests[-1].last, outcome.status) == (told, status)
    assert replay(crew, outcome.run_id).status == status


@pytest.mark.parametrize(
    "block", [types.ImageContent(type="image", data=GIF, mime_type="image/gif"), resource(blob=GIF)]
)
def test_an_image_is_sent_once_and_as_an_image(serve, block):
    crew, model = crew_of(
        serve("s", ["look"], giving(block, structured_content={"gif": GIF}))(), call_tool("look")
    )
    assert crew.kickoff().findings == []
    sent = json.dumps(model.requests[-1].body)
    assert sent.count(GIF) == sent.count(f"data:image/gif;base64,{GIF}") == 1


def test_a_result_is_kept_whatever_its_output_schema(serve):
    schema = {"type": "object", "properties": {"name": {"pattern": r"^\p{L}+$"}}}
    served = serve("s", ["look"], giving(structured_content={"name": "Zoë"}), output_schema=schema)
    crew, model = crew_of(served(), call_tool("look"))
    assert (crew.kickoff().findings, json.loads(model.requests[-1].last)) == ([], {"name": "Zoë"})


def one(node, **more):
    return {"properties": {"v": node}} | more


DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
SENTENCE = r"^([a-zA-Z0-9]+\s?)*$"  # takes a backtracking engine years, on the next line
COMPLAINT = "Customer cannot log in since the last update of the billing portal yesterday evening!"
LETTERS = {"patternProperties": {r"^\p{L}+$": {"type": "integer"}}}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (one({"pattern": r"^[\p{L} ]+$"}), "Zoë Li", "R2"),
        (one({"pattern": r"^(?<year>\d{4})-[\w-]+?\b$"}), "2031-a-b", "2031-é"),
        (one({"pattern": SENTENCE}), "Cannot log in", COMPLAINT),
        (one({"pattern": SENTENCE} | DRAFT_7), "Cannot log in", COMPLAINT),
        (
            one({"patternProperties": {SENTENCE: True}, "additionalProperties": False}),
            {"a": 1},
            {COMPLAINT: 1},
        ),
        (one({"pattern": r"^[a&&~~[]\s[^\W\d]$"}), "&\u00a0x", "& 1"),
        (one({"pattern": "^(?!a)", "maxLength": 1}), "b", "bb"),
        (one({"type": "string", "nullable": True}), None, []),
        (one({"type": "string", "enum": ["a"], "x-nullable": True, "default": "a"}), None, "b"),
        (one({"type": "string", "enum": ["a", None]}), None, "b"),
        (one({"$ref": "#/$defs/s", "nullable": True}, **{"$defs": {"s": {"type": "string"}}}), None, []),
        (one(one({"allOf": [{"type": "integer"}], "nullable": True})), {"v": None}, {"v": "x"}),
        (one({"pattern": r"^\d+$"}), "12", "١٢"),
        (one({"pattern": "^a$"}), "a", "a\n"),
        (one({"pattern": r"^[a-z\_\-]+\@\\$"}), "a_-@\\", "A@\\"),
        (one({"pattern": "^.$"}), "😀", "ab"),
        (one(LETTERS), {"é": 1, "2": "x"}, {"é": "x"}),
        (one(LETTERS | {"additionalProperties": False}), {"é": 1}, {"2": 1}),
        (
            one({"anyOf": [{"type": "string", "pattern": r"^\p{L}$"}, {"$ref": "#"}]}, **DRAFT_7),
            {"v": "é"},
            {"v": "2"},
        ),
        (one({"$ref": "#/definitions/n"}, definitions={"n": {"maximum": 3}}, **DRAFT_7), 3, 4),
        (one({"$ref": "#flag"}, **{"$defs": {"f": {"$anchor": "flag", "type": "boolean"}}}), True, 2),
        (one({"items": [{"type": "integer"}]}), [1, "x"], ["x"]),
        (one({"minimum": 0, "exclusiveMinimum": True}), 0.5, 0),
        (one({"multipleOf": 0.01}), 19.99, 19.999),
        (one({"items": False, "prefixItems": [True]}), [1], [1, 2]),
    ],
)
def test_arguments_are_checked_as_the_schemas_author_meant(serve, schema, good, bad):
    served = serve("s", {"look": schema})
    crew_of(served(), call_tool("look", v=bad), call_tool("look", v=good))[0].kickoff()
    assert served.calls == [("look", {"v": good})]


@pytest.mark.parametrize(
    "schema",
    [
        one(True),
        one({"pattern": r"(?P<word>\Aa)\Z"}),
        one({"not": {"pattern": "[[:digit:]]"}}),
        one({"not": {"pattern": "^(?=b)"}}),
        one({"pattern": r"^(b)\1$"}),
        one({"pattern": "^((b{999}){999}){999}$"}),
        one({"$ref": "#/$defs/gone"}),
        one({"$ref": "#/properties/v"}),
        one({"type": "text", "required": True}),
        one({}, **{"$schema": "https://example.invalid/draft"}),
        {"patternProperties": {r"\p{L}": True}, "unevaluatedProperties": False},
        {"properties": None, "required": None},
        {"$ref": "#/$defs/all", "$defs": {"all": one({"type": "string"})}},
    ],
)
def test_a_schema_that_cannot_be_checked_leaves_it_to_the_server(serve, schema):
    served = serve("s", {"look": schema}, transport="modern")
    crew, model = crew_of(served(), call_tool("look", v="a"))
    assert (crew.kickoff().findings, served.calls) == ([], [("look", {"v": "a"})])
    assert isinstance(model.requests[0].body["tools"][0]["function"]["parameters"]["properties"], dict)


def test_a_problem_names_its_place_and_the_pattern():
    assert find_problems({"v": "b"}, one({"pattern": "^a"})) == ["v: 'b' does not match '^a'"]


def test_a_text_too_long_for_its_pattern_is_left_to_the_server():
    schema = one({"pattern": "a[ab]{900}c"})
    assert [len(find_problems({"v": "ab" * n}, schema)) for n in (10, 100_000)] == [1, 0]


PLAIN = {
    "NOTES_DIR": "/srv/Notes2031/a1b2c3d4e5f6a7b8c9d0e1f2",
    "PWD": r"C:\Users\Zoe\notes",
    "AWS_REGION": "eu-west-1",
    "API_URL": "https://api.example.com/v2/Notes",
    "GOOGLE_APPLICATION_CREDENTIALS": "/etc/GCP/key-1.json",
    "AUTH_MODE": "client_credentials",
    "JIRA_PROJECT_KEY": "PLATFORM-2031",
    "NOTION_PAGE_ID": "0f1e2d3c4b5a69788796a5b4c3d2e1f0",
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "LANG": "en_GB.UTF-8",
    "MAX_OUTPUT_TOKENS": "4096",
    "AUTH_RETRIES": "3",
    "ProgramFiles(x86)": r"C:\Program Files (x86)",
    "my.setting": "some-thing-1",
}
SECRET = {  # with the part that must not show
    "NOTES_TOKEN": ("{}", "tok-0123456789abcdef"),
    "STRIPE_KEY": ("{}", "rk-Test-01"),
    "DB_PASS": ("{}", "hunter2-hunter2"),
    "GH_PAT": ("{}", "p4t-p4t-p4t"),
    "ACME": ("{}", "Zm9vYmFyMTIzNDU2Nzg5MGFi/cd+Q=="),
    "DATABASE_URL": ("postgres://app:{}@db.example/shop", "s3cret-pw-9"),
    "RPC_URL": ("https://rpc.example/v2/{}", "9f8e7d6c5b4a39281706f5e4"),
    "OPENAPI_MCP_HEADERS": ('{{"Authorization": "Bearer {}"}}', "ntn_12345abcde"),
}


@pytest.mark.parametrize("name", ["environment", "refuse"])
def test_only_the_credentials_of_an_environment_are_hidden(name):
    secrets = {variable: form.format(secret) for variable, (form, secret) in SECRET.items()}
    server = MCPServerStdio(sys.executable, [SCRIPT, "stdio"], env=PLAIN | secrets)
    crew, model = crew_of(server, call_tool(name))
    outcome, told = crew.kickoff(), model.requests[-1].last
    for variable in PLAIN if name == "environment" else ["NOTES_DIR", "AWS_REGION", "AUTH_RETRIES"]:
        assert json.dumps({variable: PLAIN[variable]})[1:-1] in told
    stored = journal_files()
    assert [secret for _, secret in SECRET.values() if secret in told + stored] == []
    assert codes(outcome) == ["tool-result" if name == "environment" else "tool-error"]


def test_only_the_credentials_of_headers_and_a_url_are_hidden(serve):
    said = "eu-west-1 acme-prod-1 s3ssion-abc k3y-in-query"
    served = serve("s", {"look": one({"enum": said.split()})}, giving(text(said)))
    headers = {"X-Region": "eu-west-1", "X-Auth": "s3ssion-abc"}
    server = MCPServerHTTP(f"{served.url}?project=acme-prod-1&key=k3y-in-query", headers)
    crew, model = crew_of(server, call_tool("look"))
    crew.kickoff()
    shown = model.requests[0].body["tools"][0]["function"]["parameters"]["properties"]["v"]["enum"]
    assert shown == model.requests[-1].last.split() == ["eu-west-1", "acme-prod-1", "[hidden]", "[hidden]"]


def test_a_redaction_hook_covers_a_result_and_the_model_gets_it_whole(serve):
    served = serve("s", ["look"], giving(text("Found."), structured_content={"card": "4111111111111111"}))
    crew, model = crew_of(served(), call_tool("look"))
    crew.journal = Journal("cards.db", redact=lambda text: text.replace("4111111111111111", "[card]"))
    assert crew.kickoff().status == "ok"
    stored = journal_files()
    assert "4111111111111111" in model.requests[-1].last
    assert "[card]" in stored and "4111111111111111" not in stored


def test_the_sdks_parameters_describe_a_server():
    parameters = StdioServerParameters(
        command=sys.executable, args=[str(SCRIPT), "stdio"], encoding="latin-1"
    )
    (server,) = agent("A", mcps=[parameters]).mcps
    assert server.encoding == "latin-1"
    assert json.loads(using(server, lambda session: session.call("add", {"a": 1, "b": 1}))) == {"sum": 2}
