"""Our codecs against a real llama-server and a real, tiny model."""

import asyncio
import os
import re
import shutil
import subprocess
import threading

import pytest
from pydantic import BaseModel

from clearcrew import LLM, Agent, Crew, Task
from clearcrew.errors import RunFailed
from clearcrew.models import _local
from clearcrew.models._local import _weights
from clearcrew.tools import tool

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(600)]
SERVER = os.environ.get("CLEARCREW_LLAMA_SERVER") or shutil.which("llama-server")
APIS = ["chat", "responses", "anthropic"]
KEY = "llama-test-key"

# A model this small was not trained to call tools, but it can copy. So the template shows it calls,
# and hides them once it has a result. It shows JSON too: llama-server enforces a schema only over Chat.
TEMPLATE = r"""
{%- macro turn(role, text) %}{{ '<|im_start|>' + role + '\n' + text + '<|im_end|>\n' }}{% endmacro %}
{%- macro written(name, arguments) %}
{{- '<tool_call>\n{"name": "' + name + '", "arguments": ' + (arguments | tojson) + '}\n</tool_call>' }}
{%- endmacro %}
{%- for message in messages %}
  {%- if message.role == 'tool' %}{{ turn('user', 'The answer is: ' + message.content + ' Say it in words.') }}
  {%- elif message.tool_calls and messages[-1].role == 'tool' %}
  {%- elif message.tool_calls %}
    {{- '<|im_start|>assistant\n' + (message.content or '') }}
    {%- for call in message.tool_calls %}{{ written(call.function.name, call.function.arguments) }}{% endfor %}
    {{- '<|im_end|>\n' }}
  {%- else %}
    {%- if tools and message.role == 'user' and messages | length == 2 and messages[0].role == 'system' %}
      {%- for city in ['Rome', 'Lima', 'Oslo'] %}
        {{- turn('user', message.content | replace('Paris', city)) }}
        {{- turn('assistant', written(tools[0].function.name, {'city': city})) }}
      {%- endfor %}
    {%- elif message.role == 'user' and 'Is it sunny?' in message.content %}
      {%- for _ in range(2) %}
        {{- turn('user', message.content) + turn('assistant', '{"sunny": true}') }}
      {%- endfor %}
    {%- endif %}
    {{- turn(message.role, message.content or '') }}
  {%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}
"""


@pytest.fixture(scope="module")
def base_url(tmp_path_factory):
    if not SERVER:
        pytest.skip("llama-server is neither on PATH nor named by CLEARCREW_LLAMA_SERVER")
    if not _local.is_installed():
        pytest.skip("converting the model needs the local extra")
    template = tmp_path_factory.mktemp("llama") / "template.jinja"
    template.write_text(TEMPLATE.strip())
    model = _weights.fetch_weights("HuggingFaceTB/SmolLM2-135M-Instruct")
    options = f"--host 127.0.0.1 --port 0 -t 1 -c 2048 -np 1 --jinja --temp 0 --api-key {KEY}".split()
    command = [SERVER, "-m", model, "--chat-template-file", template, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            log = ""
            while not (listening := re.search(r"listening on (http://\S+)", log)):
                line = server.stdout.readline()
                assert line, log
                log += line
            reader = threading.Thread(target=server.stdout.read, daemon=True)  # a full pipe would block it
            reader.start()
            yield listening[1]
        finally:
            server.kill()


class Forecast(BaseModel):
    sunny: bool


def llm_at(base_url, api, **settings):
    return LLM("llamacpp/smol", base_url=base_url, api=api, max_tokens=120, **{"api_key": KEY} | settings)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_crew_with_a_tool_and_a_typed_result(api, stream, base_url, sql):
    asked = []

    @tool
    def weather(city: str) -> str:
        """The weather in a city."""
        asked.append(city)
        return f"It is sunny in {city}."

    who = {"goal": "Report", "backstory": "Brief.", "llm": llm_at(base_url, api, stream=stream)}
    finder, judge = Agent(role="Finder", tools=[weather], max_iter=3, **who), Agent(role="Judge", **who)
    find = Task(description="What is the weather in Paris?", expected_output="A line.", agent=finder)
    decide = Task(description="Is it sunny?", expected_output="JSON.", agent=judge, output_pydantic=Forecast)
    result = Crew(tasks=[find, decide]).kickoff()
    assert asked == ["Paris"]
    assert isinstance(result.pydantic, Forecast)
    assert sql("select min(input_tokens) > 0, min(output_tokens) > 0, max(repairs) from model_calls") == [
        (1, 1, None)
    ]


@pytest.mark.parametrize("api", APIS)
def test_text_arrives_in_pieces(api, base_url):
    agent = Agent(role="Poet", goal="Greet", backstory="Brief.", llm=llm_at(base_url, api))
    crew = Crew(tasks=[Task(description="Say hello to the world.", expected_output="A line.", agent=agent)])

    async def listen():
        return [event async for event in crew.stream()]

    assert len([event for event in asyncio.run(listen()) if event.type == "text"]) > 1


@pytest.mark.parametrize("api", APIS)
def test_refusals_are_named(api, base_url):
    with pytest.raises(RunFailed, match="provider/auth"):
        llm_at(base_url, api, api_key="wrong-key").call("Hi")
    with pytest.raises(RunFailed, match="provider/context-overflow"):
        llm_at(base_url, api).call("word " * 3000)


def test_live_check_passes(base_url, cli, monkeypatch):
    monkeypatch.setenv("LLAMACPP_BASE_URL", base_url)
    monkeypatch.setenv("LLAMA_API_KEY", KEY)
    printed = cli("check", "--live", "--model", "llamacpp/smol").stdout
    assert len(re.findall(r"^  [a-z ]+ (ok|warning)\b", printed, re.M)) == 5
    monkeypatch.setenv("LLAMA_API_KEY", "wrong-key")
    assert "key from LLAMA_API_KEY, and" in cli("check", "--live", "--model", "llamacpp/smol", code=1).stdout
