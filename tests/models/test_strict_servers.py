"""Servers that check what we send, or what their model writes. Unless recorded, their errors are model-written."""

import json
from itertools import pairwise

import pytest
from crews import solo
from models.servers import KEY, chat, delta
from pydantic import BaseModel

from clearcrew import LLM
from clearcrew.errors import RunFailed
from clearcrew.models import Tokens
from clearcrew.models._codecs import CodecOptions, get_codec
from clearcrew.testing import Answer, ScriptedModel, call_tool

IMAGE = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="  # noqa: E501


class Total(BaseModel):
    total: int


def llm(server, name="groq/m", **more):
    return LLM(name, base_url=server.url, api_key=KEY, **more)


def says(text="Done.", **message):
    return lambda request: request.answer(chat(text, **message))


def calls(name, id_="c1", text="", /, **arguments):
    return says(
        text, tool_calls=[{"id": id_, "function": {"name": name, "arguments": json.dumps(arguments)}}]
    )


def rejects(written, code="tool_use_failed"):
    error = {"error": {"code": code, "message": "It did not match.", "failed_generation": written}}

    def answer(request):
        if request.body.get("stream"):
            request.stream(delta(""), error)
        else:
            request.answer(error, 400)

    return answer


def sent(server, position=-1):
    return server.requests[position].body["messages"]


@pytest.fixture
def found():
    return []


@pytest.fixture
def find(found):
    def find(q: int):
        """Finds."""
        found.append(q)
        return "Found."

    return find


def test_groqs_recorded_rejection_reaches_the_model_as_a_tool_error(serve, data, sql):
    lines = (data / "provider_exchanges.jsonl").read_bytes().splitlines()
    (recorded,) = [row for row in map(json.loads, lines) if row["provider"] == "groq"]

    def get_something_by_name(name: str):
        """Gets it."""
        return f"It is {name}."

    server = serve(
        lambda r: r.answer(recorded["body"], 400), calls("get_something_by_name", name="a"), says()
    )
    assert solo(llm(server), [get_something_by_name]).kickoff().raw == "Done."
    *_, call, result = sent(server, 1)
    assert json.loads(call["tool_calls"][0]["function"]["arguments"]) == {"foo": "bar"}
    assert result["role"] == "tool" and "name" in result["content"]
    assert sent(server)[-1]["content"] == "It is a."
    assert len(server.requests) == 3


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "written",
    [
        '{"name": "find", "arguments": {"q": "seven"}}',
        '{"name": "browser.open", "arguments": {"q": 7}}',
        '{"name": "find", "arguments": {"q": 7',
        '<function=find {"q": 7}</function>',
        "I will look for it.",
        "",
        None,
    ],
)
def test_a_rejected_reply_is_no_answer_and_the_model_is_told(serve, find, found, written, stream):
    server = serve(rejects(written), calls("find", q=7), says())
    assert solo(llm(server, stream=stream), [find]).kickoff().raw == "Done."
    assert found == [7]
    assert sent(server, 1) != sent(server, 0)


def test_a_rejected_call_that_passes_our_checks_runs_once(serve, find, found):
    server = serve(rejects('{"name": "find", "arguments": {"q": "7"}}'), says())
    assert solo(llm(server), [find]).kickoff().status == "ok"
    assert (found, sent(server)[-1]["role"]) == ([7], "tool")


@pytest.mark.parametrize("has_tools", [False, True])
def test_a_model_that_is_always_rejected_is_the_agents_failure(serve, find, found, has_tools):
    server = serve(rejects('{"name": "find", "arguments": {"x": 1}}'))
    with pytest.raises(RunFailed) as raised:
        solo(llm(server), [find] if has_tools else []).kickoff()
    assert (raised.value.findings[-1].layer, found) == ("agent", [])
    assert len({json.dumps(request.body) for request in server.requests}) == len(server.requests)


def test_rejected_json_is_corrected(serve):
    server = serve(rejects('{"total": }', "json_validate_failed"), says('{"total": 3}'))
    assert llm(server).call("Add.", response_model=Total) == Total(total=3)
    assert [message["role"] for message in sent(server)] == ["user", "assistant", "user"]


def test_rejected_json_in_the_users_own_format_is_no_answer(serve):
    server = serve(rejects("Three.", "json_validate_failed"), says('{"total": 3}'))
    assert llm(server, response_format={"type": "json_object"}).call("Add.") == '{"total": 3}'
    assert server.requests[0].body["response_format"] == {"type": "json_object"}
    assert sent(server, 0) == [{"role": "user", "content": "Add.\n\nAnswer in JSON."}]


def test_json_that_groq_cut_off_is_truncated(serve):
    cut = rejects("max completion tokens reached before generating a valid document", "json_validate_failed")
    with pytest.raises(RunFailed, match="agent/truncated"):
        llm(serve(cut)).call("Add.", response_model=Total)


def test_groq_never_gets_a_format_beside_tools(serve, find):
    server = serve(says("Three."), says('{"total": 3}'))
    assert solo(llm(server), [find], output_pydantic=Total).kickoff().pydantic == Total(total=3)
    assert server.requests[-1].body["tool_choice"] == "none"
    assert not any("response_format" in request.body for request in server.requests)


def test_deepseek_gets_reasoning_on_every_turn_whoever_wrote_it(serve, find):
    other = serve(calls("find", q=1), lambda request: request.answer({"error": "No."}, 400))
    server = serve(says("Three.", reasoning_content="Hm."), says('{"total": 3}'))
    model = llm(other, "vllm/m", fallbacks=[llm(server, "deepseek/deepseek-flash")])
    assert solo(model, [find], output_pydantic=Total).kickoff().pydantic == Total(total=3)
    assert [turn["reasoning_content"] for turn in sent(server) if turn["role"] == "assistant"] == [" ", "Hm."]


def test_a_strict_host_gets_no_fields_from_another_host_of_its_model(serve, find):
    call = {"id": "c", "function": {"name": "find", "arguments": '{"q": 1}'}}
    signed = says("", tool_calls=[call], reasoning_content="Hm.", reasoning_details=[{"text": "Hm."}])
    other, server = serve(signed, lambda request: request.answer({"error": "No."}, 400)), serve(says())
    solo(llm(other, "vllm/m", fallbacks=[llm(server, "groq/m")]), [find]).kickoff()
    assert sent(server)[-2].keys() == {"role", "content", "tool_calls"}


def test_mistral_gets_its_own_form_of_ids_and_no_user_after_a_tool(serve, find):
    other = serve(calls("find", "call_0fypS1hVX", q=1), lambda request: request.answer({"error": "No."}, 400))
    server = serve(says())
    crew = solo(llm(other, "vllm/m", fallbacks=[llm(server, "mistral/mistral-small-latest")]), [find])
    crew.tasks[0].agent.max_iter = 1
    crew.kickoff()
    *_, call, result, filler, last = sent(server)
    assert call["tool_calls"][0]["id"] == result["tool_call_id"]
    assert result["tool_call_id"].isalnum() and len(result["tool_call_id"]) == 9
    assert (filler["role"], last["role"]) == ("assistant", "user")


@pytest.mark.parametrize("stream", [False, True])
def test_mistrals_thinking_goes_back_with_its_call(serve, find, stream):
    def thought(text):
        return [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]

    call = {"id": "abcDEF123", "function": {"name": "find", "arguments": '{"q": 1}'}}
    end = {"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}
    first = says(thought("Look it up."), tool_calls=[call])
    if stream:
        first = lambda r: r.stream(delta(thought("Look ")), delta(thought("it up.")), end)  # noqa: E731
    server = serve(first, says())
    solo(llm(server, "mistral/magistral-small", stream=stream), [find]).kickoff()
    assert (sent(server)[-2]["content"], sent(server)[-1]["tool_call_id"]) == (
        thought("Look it up."),
        "abcDEF123",
    )


@pytest.mark.parametrize("cached", [{"num_cached_tokens": 4}, {"prompt_token_details": {"cached_tokens": 4}}])
def test_mistrals_cached_tokens_are_counted(cached):
    body = chat() | {"usage": {"prompt_tokens": 10, "completion_tokens": 5, **cached}}
    assert get_codec("chat").decode(body, CodecOptions("m")).tokens == Tokens(10, 5, 4)


def roles_repeat(asked):
    return any(one["role"] == other["role"] != "tool" for one, other in pairwise(asked.messages))


def test_roles_alternate_after_an_empty_reply():
    model = ScriptedModel(["", "Done."])
    assert solo(model).kickoff().raw == "Done."
    assert not any(map(roles_repeat, model.requests))
    assert model.requests[1].last == f"{model.requests[0].last}\n\nYour reply was empty. Give your answer."


def test_roles_alternate_after_a_compaction():
    def page():
        """Reads."""
        return "word " * 1500

    model = ScriptedModel([call_tool("page"), Answer("prompt is too long", status=400), "Done."])
    assert solo(model, [page]).kickoff().raw == "Done."
    assert "word word" in model.requests[-1].last
    assert not any(map(roles_repeat, model.requests))


@pytest.mark.parametrize("name", ["vllm/m", "ollama/m"])
def test_joined_messages_keep_their_images(serve, name):
    server = serve()
    picture = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": IMAGE}}]}
    llm(server, name).call([picture, {"role": "user", "content": "What is it?"}])
    (message,) = sent(server)
    assert "What is it?" in json.dumps(message) and IMAGE[-40:] in json.dumps(message)
