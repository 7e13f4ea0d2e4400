"""Passwords in errors are hidden by their form, and ordinary text is left alone."""

import pickle
import traceback
from pathlib import Path

import pytest

from clearcrew import LLM, Agent, Crew, Step, Task, tool
from clearcrew._keys import hide_passwords
from clearcrew.errors import RunFailed
from clearcrew.models import Model
from clearcrew.testing import Answer, ScriptedModel, call_tool

SECRET = "Zq7madeUp4x"
URL = f"postgresql://shop:{SECRET}@db.invalid:5432/orders"


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("no route to postgresql://shop:§@db.invalid:5432/orders", "plain"),
        ("redis://:§@cache.invalid:6379/0 is down", "p%40ss%2Fword"),
        ("mysql+pymysql://root:§@db.invalid/x?to=a@b.example", "p@ss@word"),
        ("amqp://ann@corp:§@mq.invalid", "a/b#c?d:e"),
        ("amqp://ann:§@mq.invalid", "p@ss/word"),
        ('{"url":"https:\\/\\/ann:§@x.invalid\\/a","to":"a@b.example"}', SECRET),
        ("fatal: https://§@git.invalid/a.git", "0123456789abcdef0123456789"),
        ("next=postgres%3A%2F%2Fann%3A§%40db", SECRET),
        ("dial ann:§@tcp(db.invalid:3306)/x", SECRET),
        ("jdbc:oracle:thin:scott/§@db.invalid", "tiger"),
        ("host=db user=ann password=§ dbname=x", "plain"),
        ("host=db password=§ dbname=x", "a&b;c"),
        ("host=db password = '§' dbname=x", "two words"),
        ("Server=db;Uid=ann;Pwd=§;Encrypt=yes", "two words"),
        ("DRIVER={x};PWD=§;UID=ann", "{a;b1}"),
        ("AccountName=a;AccountKey=§;EndpointSuffix=x", "abc+DEF/123456=="),
        ("PGPASSWORD=§ psql", "plain"),
        ("Settings(user='ann', password='§')", "plain"),
        ("{'user': 'ann', 'password': '§'}", "plain"),
        ('"{\\"client_secret\\": \\"§\\"}"', SECRET),
        ("password: §", SECRET),
        ("401 for url: https://x.invalid/v1?q=tea&api_key=§&page=2", "abc"),
        ("GET /blob?sv=2020&sig=§ failed", "abc%2Bdef"),
        ("GET /a?access_token=§", SECRET),
        ("GET /a?X-Amz-Signature=§&b=1", "0af3"),
        ("Authorization: Basic §", "YTpi"),
        ("{'Authorization': 'Bearer §', 'Accept': '*/*'}", SECRET),
        ("[(b'x-api-key', b'§')]", SECRET),
        ("X-Api-Key: §", SECRET),
        ("Bearer § was rejected", SECRET),
        ("Cookie: §", "session=abc; b=2"),
        ("Command '['mysql', '--password', '§']' failed", "plain"),
        ("mysql --password § -h db", "plain"),
        ("curl -u ann:§ x.invalid", "plain"),
        ("Incorrect key provided: §.", "sk-madeup0123456789abcdefgh"),
        ("POST https://hooks.slack.com/services/§ failed", "T0/B0/abc"),
    ],
)
def test_a_password_is_hidden_and_the_words_around_it_stay(form, secret):
    hidden = form.replace("§", "[hidden]")
    assert hide_passwords(form.replace("§", secret)) == hidden
    assert hide_passwords(hidden) == hidden


@pytest.mark.parametrize(
    "text",
    [
        'password authentication failed for user "ann"',
        "Access denied for user 'ann'@'db' (using password: YES)",
        "Invalid password: must have 8 characters",
        "password: Field required",
        "Unexpected token: '}' at line 3. Invalid token: expired. token=EOF",
        "max_tokens=4096, password=None, key=colour, PWD=/home/ann",
        "Missing bearer token. Authorization: required. Use Bearer authentication.",
        "https://x.invalid:8443/users/ann@corp.example?page_token=abc12345def&sort=key",
        "http://[::1]:80/@ann and ssh://git@git.invalid:22/a.git and mailto:ann@corp.example",
        "python:3.12@sha256:12ab is missing",
        "KeyError: 'password'. The fields are ['password', 'email', 'token', 'created_at_time']",
        "host=db password= dbname=orders",
        "Set LLM(api_key=) or api_key=..., as in api_key=os.environ['KEY']",
        "sk-learn-is-not-a-package-name",
    ],
)
def test_an_ordinary_message_is_left_alone(text):
    assert hide_passwords(text) == text


@pytest.mark.parametrize(
    "piece", ["://a:", "://a:b@", "password='", "token ", "a:", "?a", "eyJ", " a:b", "@", '"']
)
def test_a_huge_message_is_read_to_its_end(piece):
    assert hide_passwords(f"://a:{piece * 50_000}\n\n{URL}").endswith(":[hidden]@db.invalid:5432/orders")


def fail(*_):
    try:
        raise OSError(111, f"refused: {URL}") if _ else ValueError(f"bad DSN {URL}")
    except Exception as error:
        raise ConnectionError(f"no route to {URL}") from error


def crew_of(model, tools=(), **options):
    agent = Agent(role="Clerk", goal="Help", backstory="", llm=model, tools=list(tools))
    return Crew(tasks=[Task(description="List orders.", expected_output="A list.", agent=agent, **options)])


def stored():
    return b"".join(file.read_bytes() for file in Path().rglob("*") if file.is_file())


def test_a_tools_error_is_scrubbed_but_its_result_is_not():
    @tool
    def orders() -> str:
        return fail()

    @tool
    def manual() -> str:
        return "Write password=example in the file."

    model = ScriptedModel([call_tool("orders"), call_tool("manual"), "Sorry."])
    result = crew_of(model, [orders, manual]).kickoff()
    assert "shop:[hidden]@db.invalid" in model.requests[-1].text
    assert "password=example" in model.requests[-1].text
    assert SECRET.encode() not in stored() + pickle.dumps(result.findings) + model.requests[-1].raw.encode()


class Broken(Model):
    name = "broken"

    def complete(self, request):
        fail()


@pytest.mark.parametrize(
    "make",
    [
        lambda: Crew(tasks=[Step(lambda: fail())]),
        lambda: crew_of(ScriptedModel("Done."), callback=fail),
        lambda: crew_of(LLM(Broken(), max_retries=0)),
        lambda: crew_of(ScriptedModel(Answer(f"no route to {URL}", status=400))),
    ],
    ids=["step", "callback", "own model", "provider"],
)
def test_a_failed_run_shows_and_stores_no_password(make):
    with pytest.raises(RunFailed, match=r"shop:\[hidden\]@db") as failure:
        make().kickoff()
    assert SECRET not in "".join(traceback.format_exception(failure.value))
    assert b"[hidden]" in stored()
    assert SECRET.encode() not in stored()


def test_a_cause_is_kept_without_its_password():
    with pytest.raises(RunFailed) as failure:
        Crew(tasks=[Step(lambda: fail())]).kickoff()
    assert isinstance(failure.value.__cause__, ConnectionError)


def test_a_key_does_not_become_part_of_a_tasks_name(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "made-Up-4417-key")
    agent = Agent(role="Clerk", goal="Help", backstory="", llm=ScriptedModel("Done."))
    texts = "Use made-Up-4417-key for orders", f"Try password={SECRET} now"
    tasks = [Task(description=text, expected_output="A word.", agent=agent) for text in texts]
    names = [output.name for output in Crew(tasks=tasks).kickoff().tasks_output]
    assert names == ["use_orders", "try_password_now"]
