"""A user's subclass of `clearcrew.models.Model`."""

import asyncio
import inspect
import re
import subprocess
import sys
import traceback
from pathlib import Path

import pytest
from pydantic import BaseModel

from clearcrew import LLM, Agent, BaseLLM, Budget, Crew, Journal, Task, models
from clearcrew.errors import BudgetExceeded, ClearCrewWarning, RunChanged, RunFailed, SetupError
from clearcrew.models import Fault, Model, Reply, Tokens, ToolCall
from clearcrew.testing import Answer, Asked, ScriptedModel, replay
from clearcrew.tools import tool

KEY = "sk-own-0123456789"


class Listed(Model):
    """Gives its replies in order, and raises those that are exceptions."""

    name = "listed"

    def __init__(self, *replies):
        self.replies, self.requests = list(replies), []

    def complete(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0)
        if isinstance(reply, Exception):
            raise reply
        return reply


class Priced(Listed):
    def price(self, tokens):
        return (tokens.input + tokens.output) / 1000


def crew(model, tools=(), tasks=1, **options):
    agent = Agent(role="Clerk", goal="Help", backstory="", llm=model, tools=list(tools))
    listed = [
        Task(name=f"t{n}", description="Help.", expected_output="Text", agent=agent) for n in range(tasks)
    ]
    return Crew(tasks=listed, **options)


def test_native_tool_calls_usage_and_price_are_on_record(sql):
    @tool
    def stock(item: str) -> str:
        """Counts an item."""
        return f"7 of {item}"

    asks = Reply(calls=[ToolCall("c1", "stock", '{"item": "tea"}')], tokens=Tokens(10, 5))
    model = Priced(asks, Reply("Seven.", tokens=Tokens(20, 5)))
    result = crew(model, [stock]).kickoff()

    first, second = model.requests
    assert [spec.name for spec in first.tools] == ["stock"]
    assert [message.role for message in first.messages] == ["system", "user"]
    assert (second.messages[-1].content, second.messages[-1].answers.id) == ("7 of tea", "c1")
    assert (result.raw, result.token_usage.total_tokens) == ("Seven.", 40)
    assert sql("select model, input_tokens, usd from model_calls") == [
        ("listed", 10, 0.015),
        ("listed", 20, 0.025),
    ]


def test_async_model_gets_the_schema_of_a_typed_answer():
    class Count(BaseModel):
        n: int

    class Counter(Model):
        name = "counter"

        async def complete(self, request):
            return Reply(f'{{"n": {len(request.schema["properties"])}}}')

    assert LLM(Counter()).call("How many?", response_model=Count) == Count(n=1)


def test_text_is_streamed_in_pieces_or_else_whole():
    class Streams(Listed):
        async def stream(self, request, on_text):
            on_text("One ")
            on_text("two.")
            return Reply("One two.")

    async def pieces(model):
        return [event.text async for event in crew(model).stream() if event.type == "text"]

    assert asyncio.run(pieces(Streams())) == ["One ", "two."]
    assert asyncio.run(pieces(Listed(Reply("One two.")))) == ["One two."]


@pytest.mark.parametrize("kept_in", ["attribute", "environment"])
@pytest.mark.parametrize(
    ("error", "code"), [(ValueError(f"bad {KEY}"), "unavailable"), (Fault("auth", f"bad {KEY}"), "auth")]
)
def test_an_exception_is_a_provider_finding_without_the_key(error, code, kept_in, sql, monkeypatch):
    model = Listed(error)
    if kept_in == "attribute":
        model.api_key = KEY
    else:
        monkeypatch.setenv("ACME_TOKEN", KEY)
    with pytest.raises(RunFailed, match=r"bad \[hidden\]") as raised:
        crew(model).kickoff()
    assert sql("select layer, code from findings") == [("provider", code)]
    assert KEY not in "".join(traceback.format_exception(raised.value))
    Journal().save(sql("select run_id from runs")[0][0], "saved.run")
    assert not any(KEY.encode() in file.read_bytes() for file in Path().rglob("*") if file.is_file())


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("Hello.", "returned str, not a Reply"),
        (Reply(None), "Reply.text"),
        (Reply(calls=[ToolCall("c", "f", {"a": 1})]), "Reply.calls"),
        (Reply("Hi", tokens=(1, 2)), "Reply.tokens"),
        (Reply(calls=iter([ToolCall("c", "f", "{}")])), "Reply.calls must be a list"),
        (Reply("I am refunding it.", stop="tools"), "Reply.calls is empty"),
        (Reply("Hi", repairs=[1]), "Reply.repairs"),
        (Reply("Hi", stop="length"), "Reply.stop is 'length'"),
        (Fault("made-up", "no such code"), "no such code"),
    ],
)
def test_a_misshapen_reply_is_named(reply, words, sql):
    with pytest.raises(RunFailed, match=words):
        crew(Listed(reply)).kickoff()
    assert sql("select layer from findings") == [("provider",)]


def test_passing_failures_are_retried_and_then_a_fallback_answers(sql, no_pauses):
    failing = Listed(ConnectionError("reset"), Fault("rate-limit", "slow down", retry=True, wait=3600))
    assert LLM(failing, max_retries=1, fallbacks=[Listed(Reply("Hi"))]).call("Hi") == "Hi"
    assert sql("select status from model_calls") == [("unavailable",), ("rate-limit",), ("ok",)]


def test_it_can_be_the_fallback_of_a_named_model():
    with ScriptedModel(Answer("no", status=401), fallbacks=Listed(Reply("Hi"))) as down:
        assert crew(down).kickoff().raw == "Hi"


def test_a_budget_caps_its_reply_and_stops_the_run():
    model = Priced(Reply("One.", tokens=Tokens(500, 500)), Reply("Two."))
    with pytest.raises(BudgetExceeded):
        crew(model, tasks=2, budget=Budget(usd=1)).kickoff()
    (request,) = model.requests
    assert 0 < request.max_tokens < 1000
    with pytest.raises(SetupError, match="no known price"):
        crew(Listed(), budget=Budget(usd=1)).kickoff()


def test_a_run_resumes_and_replays_without_asking_again():
    with pytest.raises(RunFailed):
        crew(Listed(Reply("One."), ValueError("down")), tasks=2).kickoff(run_id="r")
    resumed = crew(Listed(Reply("Two.")), tasks=2).kickoff(run_id="r")
    assert [output.raw for output in resumed.tasks_output] == ["One.", "Two."]

    silent = Listed()
    assert (replay(crew(silent, tasks=2), "r").raw, silent.requests) == ("Two.", [])
    silent.settings = "temperature=1"
    with pytest.raises(RunChanged):
        replay(crew(silent, tasks=2), "r")


def test_setup_mistakes_are_named():
    class Nameless(Model):
        def complete(self, request):
            return Reply()

    with pytest.raises(SetupError, match="Nameless has no name"):
        LLM(Nameless())
    with pytest.raises(SetupError, match="cannot apply 'temperature' to Listed"):
        LLM(Listed(), temperature=0)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"timeout": 5}, r"Apply 'timeout' yourself, in Listed\.complete"),
        ({"max_rpm": 5}, "give Listed the attribute `rpm`"),
        ({"price": (1, 2)}, "give Listed the method `price`"),
        ({"response_format": {"type": "json_object"}}, "a dict as `response_format`"),
    ],
)
def test_a_refused_keyword_says_what_to_use(keywords, words):
    with pytest.raises(SetupError, match=words):
        LLM(Listed(), **keywords)


def broken(*_):
    raise OSError(f"bad {KEY}")


async def awaited(*_):
    return None


@pytest.mark.parametrize(
    ("method", "function", "words"),
    [
        ("check", broken, r"Listed\.check raised OSError: bad \[hidden\]"),
        ("price", broken, r"Listed\.price raised OSError: bad \[hidden\]"),
        ("secrets", broken, r"Listed\.secrets raised OSError"),
        ("price", lambda tokens: "free", "not 'free'"),
        ("check", awaited, r"Listed\.check must not be async"),
    ],
)
def test_a_broken_method_is_a_setup_error_before_any_call(method, function, words):
    model = Listed(Reply("Hi"))
    model.api_key = KEY
    setattr(model, method, function)
    with pytest.raises(SetupError, match=words) as raised:
        crew(model).kickoff()
    assert model.requests == []
    assert KEY not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("method", ["prepare", "encode"])
def test_a_method_that_breaks_in_a_run_is_a_provider_finding(method, sql):
    model = Listed(Reply("Hi"))
    model.api_key, model.is_ready = KEY, False
    setattr(model, method, broken)
    with pytest.raises(RunFailed, match=rf"Listed\.{method} raised OSError: bad \[hidden\]"):
        crew(model).kickoff()
    assert sql("select layer, code from findings") == [("provider", "unavailable")]


def test_what_prepare_sets_is_used():
    class Loads(Listed):
        is_ready, loads = False, 0

        def prepare(self):
            self.is_ready, self.max_tokens, self.loads = True, 7, self.loads + 1

    model = Loads(Reply("One."), Reply("Two."))
    crew(model, tasks=2).kickoff()
    assert (model.loads, [request.max_tokens for request in model.requests]) == (1, [7, 7])


class PricesOnlyTheTrial(Listed):
    def price(self, tokens):
        return {Tokens(1, 1): 0.001}[tokens]


@pytest.mark.parametrize(
    ("model", "input_tokens"),
    [
        (PricesOnlyTheTrial(Reply("Paid for.", tokens=Tokens(20, 5))), 20),
        (PricesOnlyTheTrial(Reply("Paid for.")), None),
        (Listed(Reply("Paid for.", stop="length", tokens=Tokens(20, 5))), 20),
    ],
)
def test_a_paid_reply_that_fails_the_call_stays_on_record(model, input_tokens, sql):
    with pytest.raises(RunFailed, match=r"\.price raised KeyError|Reply\.stop"):
        crew(model).kickoff()
    assert sql("select layer from findings") == [("provider",)]
    assert sql("select status, input_tokens from model_calls") == [("unavailable", input_tokens)]
    command = [sys.executable, "-m", "clearcrew", "saw", "last", "Clerk", "--raw"]
    assert "Paid for." in subprocess.check_output(command, text=True)


@pytest.mark.parametrize("budget", [Budget(usd=1), Budget(tokens=9000)])
def test_a_price_that_breaks_under_a_budget_stops_the_call(budget):
    model = PricesOnlyTheTrial(Reply("Hi"))
    with pytest.raises(RunFailed, match=r"\.price raised KeyError"):
        crew(model, budget=budget).kickoff()
    assert model.requests == []


def test_aliases_apply_and_a_needless_keyword_warns_at_the_callers_line(serve):
    server = serve()
    with pytest.warns(ClearCrewWarning, match="has no effect here") as warned:
        LLM("m", api_base=server.url, max_output_tokens=5, drop_params=True).call("Hi")
    assert warned[0].filename == __file__
    assert server.requests[0].body.keys() == {"model", "messages", "max_tokens"}


@pytest.mark.parametrize(
    "kind", [LLM, BaseLLM, ScriptedModel, Asked, Answer, models.Provider, models.Endpoint, models.Quirks]
)
def test_help_describes_every_keyword(kind):
    described = re.findall(r"^ {4}\**(\w+): ", inspect.getdoc(kind), re.M)
    assert {name for name in inspect.signature(kind).parameters if name[0] != "_"} <= set(described)


def test_importing_the_package_loads_no_http_client():
    code = "import sys; from clearcrew.models import *; print('aiohttp' in sys.modules, Model.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "Model"]


TYPED_PROGRAM = """
from collections.abc import Callable, Mapping

from clearcrew import LLM, Agent
from clearcrew.models import (
    Endpoint, Fault, HttpRequest, Model, Provider, Quirks, Reply, Request, Tokens, ToolCall, register_provider,
)


class Blocking(Model):
    name = "blocking"

    def complete(self, request: Request) -> Reply:
        return Reply(calls=[ToolCall("1", tool.name, "{}") for tool in request.tools], tokens=Tokens(1, 1))

    def price(self, tokens: Tokens) -> float:
        return tokens.output / 1e6


class Streaming(Model):
    name = "streaming"

    async def complete(self, request: Request) -> Reply:
        raise Fault("rate-limit", "slow down", retry=True)

    async def stream(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        on_text(request.messages[-1].content)
        return Reply(request.messages[-1].content)


class Signed(Provider):
    def build_url(self, endpoint: Endpoint, path: str, stream: bool) -> str:
        return endpoint.base_url + path

    async def authenticate(self, endpoint: Endpoint, request: HttpRequest) -> Mapping[str, str]:
        return {"X-Signature": request.body.hex()}


register_provider(Signed("acme", key_variables=["ACME_KEY"], quirks=Quirks(stream_options=False)))
Agent(role="A", goal="B", backstory="C", llm=Blocking())
text: str = LLM("acme/x", temperature=0, fallbacks=[Streaming(), "ollama/m"]).call("Hi")

# Strict mode reports an ignore that is not needed, so each of these mistakes must be caught.
LLM("acme/x", temperature="hot")  # type: ignore[arg-type]
Provider("acme", api="soap")  # type: ignore[arg-type]
Model()  # type: ignore[abstract]
"""


def test_a_program_that_uses_the_seams_passes_strict_mypy():
    pytest.importorskip("mypy")
    Path("program.py").write_text(TYPED_PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "program.py"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
