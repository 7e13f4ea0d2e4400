"""Our codec against a real Ollama and a real, tiny model."""

import json
import os
import re
import shutil
import signal
import subprocess
import threading
import urllib.request
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, RootModel

from clearcrew import LLM, Agent, Crew, Task
from clearcrew._json import schema_of
from clearcrew.errors import RunFailed
from clearcrew.models import Message, Request, ToolSpec, _local
from clearcrew.models._codecs import CodecOptions, get_codec
from clearcrew.models._local import _weights
from clearcrew.tools import tool

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(600)]
OLLAMA = os.environ.get("CLEARCREW_OLLAMA") or shutil.which("ollama")

# A model this small was not trained to call tools, but it can copy. So the template shows it calls, until it has a
# result. The tools' schemas are shown only on request, as they would distract it.
MODELFILE = '''
FROM WEIGHTS
PARAMETER temperature 0
PARAMETER num_thread 1
PARAMETER stop <|im_end|>
TEMPLATE """
{{- $last := "" }}{{ range .Messages }}{{ $last = .Role }}{{ end }}
{{- if eq .System "Show the tools." }}{{ json .Tools }}
{{- else }}
{{- if and .Tools (eq $last "user") }}SHOTS{{ end }}
{{- range .Messages }}
{{- if eq .Role "tool" }}<|im_start|>user
The answer is: {{ .Content }} Say it in words.<|im_end|>
{{ else if .ToolCalls }}{{ if ne $last "tool" }}<tool_call>
{{- range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}</tool_call>
{{- end }}
{{- else if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}
{{- end }}<|im_start|>assistant
{{ end }}"""
'''
SHOT = """<|im_start|>user
What is the weather in CITY?

Expected output: A line.<|im_end|>
<|im_start|>assistant
<tool_call>{"name": "weather", "arguments": {"city": "CITY"}}</tool_call><|im_end|>
"""


@pytest.fixture(scope="module")
def ollama_url(tmp_path_factory):
    """The address of an Ollama of its own, which has the model "smol"."""
    if not OLLAMA:
        pytest.skip("ollama is neither on PATH nor named by CLEARCREW_OLLAMA")
    if not _local.is_installed():
        pytest.skip("converting the model needs the local extra")
    home = tmp_path_factory.mktemp("ollama")
    weights = _weights.fetch_weights("HuggingFaceTB/SmolLM2-135M-Instruct")
    shots = "".join(SHOT.replace("CITY", city) for city in ("Rome", "Lima", "Oslo"))
    (home / "Modelfile").write_text(MODELFILE.replace("WEIGHTS", f'"{weights}"').replace("SHOTS", shots))
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_HOST": "127.0.0.1:0",
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": "2048",
    }
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
    with subprocess.Popen([OLLAMA, "serve"], env=env, start_new_session=True, **output) as server:
        try:
            log = ""
            while not (listening := re.search(r"Listening on (\S+)", log)):
                line = server.stdout.readline()
                assert line, log
                log += line
            threading.Thread(target=server.stdout.read, daemon=True).start()  # a full pipe would block it
            env["OLLAMA_HOST"] = listening[1]
            subprocess.run([OLLAMA, "create", "smol"], cwd=home, env=env, check=True, capture_output=True)
            yield f"http://{listening[1]}"
        finally:
            os.killpg(server.pid, signal.SIGKILL)  # and the process that runs its model


def llm_at(url, **settings):
    return LLM("ollama/smol", base_url=url, max_retries=0, **{"max_tokens": 200} | settings)


class Forecast(BaseModel):
    sunny: bool


@pytest.mark.parametrize("stream", [False, True])
def test_crew_with_a_tool_and_a_typed_result(ollama_url, stream, sql):
    asked = []

    @tool
    def weather(city: str) -> str:
        """The weather in a city."""
        asked.append(city)
        return f"It is sunny in {city}."

    who = {"goal": "Report", "backstory": "Brief.", "llm": llm_at(ollama_url, stream=stream)}
    finder, judge = Agent(role="Finder", tools=[weather], max_iter=3, **who), Agent(role="Judge", **who)
    find = Task(description="What is the weather in Paris?", expected_output="A line.", agent=finder)
    decide = Task(description="Is it sunny?", expected_output="JSON.", agent=judge, output_pydantic=Forecast)
    result = Crew(tasks=[find, decide]).kickoff()
    assert asked == ["Paris"]
    assert isinstance(result.pydantic, Forecast)
    assert sql("select min(input_tokens) > 0, min(output_tokens) > 0, max(repairs) from model_calls") == [
        (1, 1, None)
    ]


class Address(BaseModel):
    postcode: str
    forward_to: "Address | None" = None


class Parcel(BaseModel):
    kind: Literal["parcel"]
    to: Address
    stops: list[Address]
    speed: Literal["post", "courier"] | None = "post"
    weights: dict[str, Annotated[int, Field(gt=0)]]


def test_all_that_we_say_of_a_tool_reaches_the_prompt(ollama_url):
    messages = [Message("system", "Show the tools."), Message("user", "Go.")]
    request = Request(messages, [ToolSpec("ship", "Ships.", schema_of(Parcel))])
    body = get_codec("ollama").encode(request, CodecOptions("smol")) | {"_debug_render_only": True}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{ollama_url}/api/chat", json.dumps(body).encode()) as response:
        shown = json.loads(json.load(response)["_debug_info"]["rendered_template"])
    assert shown == body["tools"]
    fields = shown[0]["function"]["parameters"]["properties"]
    assert (fields["kind"]["enum"], fields["to"]["required"]) == (["parcel"], ["postcode"])


class Numbers(RootModel):
    root: Annotated[list[int], Field(min_length=250)]


@pytest.mark.parametrize(
    ("words", "settings", "fault"),
    [
        (180, {"context_window": 256, "max_tokens": None}, "provider/context-overflow"),
        (1960, {"max_tokens": None}, "provider/context-overflow"),  # the size that the server chose
        (400, {"context_window": 256}, "provider/context-overflow"),
        (1, {"context_window": 256, "max_tokens": 5}, "agent/truncated"),
    ],
)
def test_a_full_context_is_told_from_the_output_cap(ollama_url, words, settings, fault):
    with pytest.raises(RunFailed, match=fault) as raised:
        llm_at(ollama_url, **settings).call("word " * words, response_model=Numbers)
    assert ("context_window" in raised.value.findings[-1].fix) == ("overflow" in fault)


class Coded(BaseModel):
    code: str = Field(pattern=r"^[A-Z]{3}-[0-9]{1,2}$")
    answer: Annotated[Literal["yes"], Field(json_schema_extra={"pattern": r"^(?:\w+)$"})]
    word: str = Field(max_length=5000, pattern=r"(?:\w*)")


def test_limits_that_its_grammar_cannot_hold_do_not_crash_it(ollama_url):
    assert isinstance(llm_at(ollama_url).call("Give a code, and the word cat.", response_model=Coded), Coded)


def test_a_list_may_be_the_whole_answer(ollama_url):
    fruits = RootModel[Annotated[list[Literal["apple", "pear"]], Field(min_length=1, max_length=2)]]
    assert set(llm_at(ollama_url).call("Name fruits.", response_model=fruits).root) <= {"apple", "pear"}
