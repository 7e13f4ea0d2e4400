import base64
import io
import json
import random
import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import PIL.Image
import pytest
from crews import agent, codes, solo, task
from pydantic import BaseModel, ValidationError

from clearcrew import LLM, BaseLLM, Crew, Image, Journal, Step, tool
from clearcrew._agent.messages import messages_to_json, read_messages
from clearcrew._service.service import CrewService
from clearcrew._types import Message, Request, ToolCall
from clearcrew._values import Attachment, decode, encode
from clearcrew.errors import RunFailed, SetupError
from clearcrew.flow import Flow, start
from clearcrew.models._codecs import CodecOptions, get_codec
from clearcrew.testing import Answer, ScriptedModel, call_tool, replay
from clearcrew.tools import MCPServerStdio, ReadFile

LINK = "https://shop.invalid/cat.jpg?size=2"
BLIND = Answer("Invalid content type. image_url is only supported by certain models.", status=400)
STOP = Answer("no credit", status=402)


def png(seed=0, side=4):
    written = io.BytesIO()
    PIL.Image.frombytes("L", (side, side), random.Random(seed).randbytes(side * side)).save(written, "PNG")
    return written.getvalue()


def url(seed=0, side=4):
    return f"data:image/png;base64,{base64.b64encode(png(seed, side)).decode()}"


def file(seed=0, side=4):
    path = Path(f"photo{seed}.png")
    path.write_bytes(png(seed, side))
    return path


def each_item(asked):
    return {"items": [{"id": int(n), "result": "ok"} for n in re.findall(r'<item id="(\d+)"', asked.text)]}


def labelled(asked):
    """Each image of the last message, by the label before it."""
    parts = asked.messages[-1]["content"][1:]
    return {a["text"]: b["image_url"]["url"] for a, b in zip(parts[::2], parts[1::2], strict=True)}


def stored():
    with closing(sqlite3.connect(Journal().location)) as database:
        return "\n".join(text for (text,) in database.execute("SELECT text FROM _texts") if text)


def blind(asked):
    return BLIND if asked.images else "Done."


class Claim(BaseModel):
    note: str
    photo: Image | None = None
    raw: bytes = b""
    path: Path | None = None


# Inputs


@pytest.mark.parametrize(
    "make",
    [
        lambda: Image(file()),
        lambda: Image(str(file())),
        lambda: Image(io.BytesIO(png())),
        lambda: PIL.Image.open(file()),
        file,
        png,
        url,
        lambda: url().replace("image/png", "image/jpeg"),
        lambda: {"claim": [{"scan": png()}]},
        lambda: Claim(note="dent", photo=Image(png())),
        lambda: Claim(note="dent", raw=png()),
        lambda: [Claim(note="dent", path=file())],
    ],
)
def test_every_form_of_input_is_sent_as_an_image(make):
    model = ScriptedModel("Done.")
    assert solo(model, description="See {photo}.").kickoff({"photo": make()}).status == "ok"
    assert model.requests[0].images == [url()]
    assert "iVBOR" not in model.requests[0].text


def test_text_that_names_a_file_is_never_read():
    model, path = ScriptedModel("Done."), file().resolve()
    texts = [str(path), path.as_uri(), f"see {LINK}", "https://me:pass@shop.invalid/a.png", "GIF89a is old"]
    solo(model, reads=["said", "raw"]).kickoff({"said": texts, "raw": b"GIF89a is a format"})
    assert model.requests[0].images == [] and "GIF89a is a format" in model.requests[0].text
    with pytest.raises(ValidationError, match="is not an image's URL"):
        Claim(note="", photo=str(path))


def test_paths_and_links_stay_in_the_text_and_each_image_has_its_label():
    model = ScriptedModel("Done.")
    inputs = {"a": [file(1), png(2)], "b": {"link": LINK}, "out": Path("chart.png")}
    result = solo(model, reads=list(inputs)).kickoff(inputs)
    [asked] = model.requests
    assert '["photo1.png","[image: a[1]]"]' in asked.text and LINK in asked.text and "chart.png" in asked.text
    assert labelled(asked) == {
        "[image: a[0], photo1.png]": url(1),
        "[image: a[1]]": url(2),
        "[image: b.link]": LINK,
    }
    assert result.findings == []


def test_step_gets_what_it_was_given_and_its_file_is_not_recorded():
    got = []
    inputs = {"path": file(1, 40), "raw": png(2), "image": Image(png(3))}
    Crew(tasks=[Step(lambda path, raw, image: got.extend([path, raw, image]), name="look")]).kickoff(inputs)
    assert got == list(inputs.values())
    assert url(1, 40)[22:] not in stored()


def test_each_batch_gets_only_its_own_items_images():
    model = ScriptedModel(each_item)
    rows = [{"scan": png(0)}, {"scan": file(1)}, {"scan": Image(LINK)}, {"scan": url(3)}]
    solo(model, for_each="rows", batch_size=2, at_once=1).kickoff({"rows": rows})
    assert list(map(labelled, model.requests)) == [
        {"[image: item 0.scan]": url(0), "[image: item 1.scan, photo1.png]": url(1)},
        {"[image: item 2.scan]": LINK, "[image: item 3.scan]": url(3)},
    ]


def test_batch_with_too_many_images_is_split():
    model = ScriptedModel(each_item)
    solo(model, for_each="rows").kickoff({"rows": [[url()] * 60, [url(1)] * 60]})
    assert [asked.images for asked in model.requests] == [[url()] * 60, [url(1)] * 60]


def test_items_that_a_step_lists_are_sent_as_images():
    model = ScriptedModel(each_item)
    listing = Step(lambda: [file(0), png(1), Image(png(2))], name="listing")
    Crew(tasks=[listing, task("job", agent=agent("JOB", model), for_each=listing)]).kickoff()
    assert model.requests[0].images == [url(0), url(1), url(2)]


@pytest.mark.parametrize(
    ("make", "sent"),
    [
        (png, url()),
        (lambda: PIL.Image.open(file()), url()),
        (lambda: {"chart": Image(png()), "total": 3}, url()),
        (lambda: Image("https://shop.invalid/7"), "https://shop.invalid/7"),
    ],
)
def test_steps_image_reaches_the_next_task(make, sent):
    model = ScriptedModel("Done.")
    crew = Crew(tasks=[Step(lambda: make(), name="draw"), task("job", agent=agent("JOB", model))])
    replay(crew, crew.kickoff().run_id)
    [asked] = model.requests
    assert asked.images == [sent] and "iVBOR" not in asked.text


def test_steps_image_that_is_too_large_degrades_the_run():
    model = ScriptedModel("Done.")
    draw = Step(lambda: png() + bytes(20_000_000), name="draw")
    result = Crew(tasks=[draw, task("job", agent=agent("JOB", model))]).kickoff()
    assert (result.status, result.findings[0].fix) == ("degraded", "Scale the image down.")
    assert len(model.requests[0].raw) < 1000


def test_command_line_takes_an_image(cli, use_model):
    model = ScriptedModel("Done.")
    use_model(model)
    Path("app.py").write_text(
        "from clearcrew import *\nclerk = Agent(role='a', goal='b', backstory='c')\n"
        "crew = Crew(tasks=[Task(description='See {photo}', expected_output='x', agent=clerk)])"
    )
    cli("run", "app.py", f"photo=@{file()}")
    assert model.requests[0].images == [url()]


def test_flow_keeps_an_image_in_its_state():
    class Look(Flow):
        @start()
        def look(self):
            return self.state["photo"].data == png()

    flow = Look()
    assert flow.kickoff({"photo": Image(png())}, run_id="r") is True
    assert Look().kickoff(run_id="r") is True


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: Image("gone.png"), "no image file 'gone.png'"),
        (lambda: Image(b"%PDF-1.7"), "not a PNG, JPEG, GIF or WebP"),
        (lambda: Image("file:///photo.png"), "not an image's URL"),
        (lambda: Image(7), "not int"),
        (lambda: png() + bytes(20_000_000), "limit of 20,000,000 bytes"),
        (lambda: [url()] * 101, "reads 101 images"),
    ],
)
def test_bad_images_are_refused_before_any_call(make, problem):
    model = ScriptedModel("Done.")
    with pytest.raises(SetupError, match=problem):
        solo(model, reads=["photo"]).kickoff({"photo": make()})
    assert model.requests == []


@pytest.mark.parametrize("value", [Image(png()), Image(LINK), png(), bytearray(png())])
def test_images_come_back_from_the_journal(value):
    assert decode(json.loads(json.dumps(encode(value)))) == value


# Models that cannot see


def test_given_image_is_refused_before_any_call_if_the_model_is_known_not_to_take_it(monkeypatch):
    monkeypatch.setattr("clearcrew.models._local.is_installed", lambda: True)
    first = ScriptedModel("Done.")
    for llm, photo, problem in [
        ("local", png(), "cannot see images"),
        (LLM("ollama/m", base_url=first.base_url), Image(LINK), "does not fetch"),
    ]:
        tasks = [task("a", agent=agent("A", first)), task("b", agent=agent("B", llm), reads=["photo"])]
        with pytest.raises(SetupError, match=problem):
            Crew(tasks=tasks).kickoff({"photo": photo})
    assert first.requests == []


def test_given_image_that_a_provider_refuses_fails_the_run():
    model = ScriptedModel(blind)
    with pytest.raises(RunFailed, match="Check that the model sees images"):
        solo(model, reads=["photo"]).kickoff({"photo": png()})
    assert len(model.requests) == 1


def test_path_that_a_provider_refuses_goes_on_as_text_and_is_not_sent_again():
    def resize():
        return "small"

    model = ScriptedModel([BLIND, call_tool("resize"), "Done."], max_retries=0)
    crew = solo(model, [resize], reads=["photo", "link"])
    result = crew.kickoff({"photo": file(), "link": LINK}, run_id="r")
    assert [len(asked.images) for asked in model.requests] == [2, 0, 0]
    assert (result.status, codes(result)) == ("ok", ["lost-input"])
    assert "only the path or URL of 2 images" in result.findings[0].message
    assert codes(replay(crew, "r")) == ["lost-input"]


@pytest.mark.parametrize("photo", [LINK, url()])
def test_image_of_an_earlier_turn_does_not_end_the_session(photo):
    model = ScriptedModel(["A cat.", blind, blind])
    crew = solo(model, description="{said}")
    crew.kickoff({"said": photo}, session="s")
    result = crew.kickoff({"said": "Thanks."}, session="s")
    assert [asked.images for asked in model.requests] == [[photo], [photo], []]
    assert (result.status, codes(result)) == ("ok", ["lost-input"])


def test_refusal_that_is_not_about_the_image_is_still_the_error():
    model = ScriptedModel(lambda asked: Answer("no such model", status=400))
    with pytest.raises(RunFailed, match="no such model") as failed:
        solo(model, reads=["link"]).kickoff({"link": LINK})
    assert codes(failed.value) == ["bad-request"] and len(model.requests) == 2


def test_more_links_than_a_request_takes_stay_text():
    model = ScriptedModel("Done.")
    result = solo(model, reads=["links"]).kickoff({"links": [f"{LINK}{n}" for n in range(101)]})
    assert (model.requests[0].images, result.status, codes(result)) == ([], "ok", ["lost-input"])


def test_model_class_that_takes_text_is_sent_only_what_was_given_as_an_image():
    class Own(BaseLLM):
        def call(self, messages):
            content = messages[-1]["content"]
            return "text" if isinstance(content, str) else content[-1]["image_url"]["url"]

    crew = solo(Own(), reads=["photo"])
    assert crew.kickoff({"photo": file()}).raw == "text"
    assert crew.kickoff({"photo": Image(file())}).raw == url()


# The journal


@pytest.mark.parametrize("more", [{"reads": ["photos"]}, {"for_each": "photos"}])
@pytest.mark.parametrize("again", [True, False])
def test_resume_and_replay_do_not_need_the_file(more, again):
    model = ScriptedModel([STOP, each_item])
    crew, inputs = solo(model, **more), {"photos": [file(), Path("later.png")]}
    with pytest.raises(RunFailed):
        crew.kickoff(inputs, run_id="r")
    file().rename("later.png")
    assert crew.kickoff(inputs if again else None, run_id="r").status == "ok"
    assert [asked.images for asked in model.requests] == [[url()], [url()]]
    assert replay(crew, "r").status == "ok"


def test_worker_does_not_need_the_file():
    model = ScriptedModel("Done.")
    crew = solo(model, reads=["photo"])
    inputs = CrewService(crew).validate_inputs({"photo": file()})
    file().unlink()
    crew.kickoff(json.loads(inputs.json) | decode(json.loads(inputs.typed_json)))
    assert model.requests[0].images == [url()] and "_image_files" not in model.requests[0].text


@pytest.mark.parametrize("make", [png, url, file, lambda *size: Image(png(*size))])
def test_journal_stores_an_image_once(make):
    model = ScriptedModel(each_item)
    solo(model, for_each="rows", batch_size=1, reads=["photo"]).kickoff(
        {"rows": [*"abc"], "photo": make(0, 60)}
    )
    assert [asked.images for asked in model.requests] == [[url(0, 60)]] * 3
    assert stored().count(url(0, 60)[100:200]) == 1


@pytest.mark.parametrize("make", [png, url, file])
def test_redact_hook_does_not_damage_an_image(make):
    model = ScriptedModel([STOP, "Done."])
    journal = Journal(redact=lambda text: re.sub(r"[A-Z]{2}\d[a-z]", "[id]", text))
    assert journal.redact(url(0, 60)) != url(0, 60)
    crew = Crew(tasks=[task("job", agent=agent("JOB", model), reads=["photo"])], journal=journal)
    with pytest.raises(RunFailed):
        crew.kickoff({"photo": make(0, 60)}, run_id="r")
    crew.kickoff(run_id="r")
    assert model.requests[1].images == [url(0, 60)] and "[id]" not in stored()


@pytest.mark.parametrize("make", [png, url, file])
def test_redact_hook_can_keep_images_out_of_the_journal(make):
    model = ScriptedModel("Done.")
    journal = Journal(redact=lambda text: re.sub(r"[A-Za-z0-9+/]{200,}=*", "[image]", text))
    crew = Crew(tasks=[task("job", agent=agent("JOB", model), reads=["photo"])], journal=journal)
    crew.kickoff({"photo": make(0, 60)})
    assert model.requests[0].images == [url(0, 60)]
    assert url(0, 60)[100:200] not in stored() and "IHDR" not in stored()


# Messages


@pytest.mark.parametrize(
    "make",
    [
        lambda: {"type": "image_url", "image_url": url()},
        lambda: {"type": "image_url", "image_url": {"url": url(), "detail": "low"}},
        lambda: {"type": "input_image", "image_url": url()},
        lambda: Image(png()),
        png,
        file,
    ],
)
def test_every_form_of_part_is_sent_as_an_image(make):
    model = ScriptedModel("A cat.")
    messages = [
        {"role": "developer", "content": [{"type": "input_text", "text": "Be brief."}]},
        {"role": "assistant", "content": None},
        {"role": "user", "content": ["What is it?", make()]},
    ]
    assert model.call(messages) == "A cat."
    [asked] = model.requests
    assert (asked.system, asked.last, asked.images) == ("Be brief.", "What is it?", [url()])
    read = read_messages(messages)
    assert read_messages(json.loads(json.dumps(messages_to_json(read)))) == read


@pytest.mark.parametrize(
    ("message", "problem"),
    [
        ({"content": [{"type": "image_url", "image_url": "photo0.png"}]}, "not an image's URL"),
        (
            {"content": [{"type": "image_url", "image_url": {"url": "file:///photo0.png"}}]},
            "not an image's URL",
        ),
        ({"content": [{"type": "input_image", "file_id": "f1"}]}, "has no URL"),
        ({"content": [{"type": "input_audio"}]}, "Only text and images"),
        ({"content": [{"type": ["text"]}]}, "Messages are"),
        ({"content": None}, "Messages are"),
        ({"content": [png()] * 101}, "101 images"),
        ({"role": "system", "content": [png()]}, "only from the user"),
        ({"role": "assistant", "content": None, "tool_calls": [{}]}, "only tool calls"),
    ],
)
def test_bad_messages_are_refused(message, problem):
    file()
    with pytest.raises(SetupError, match=problem):
        read_messages([{"role": "user"} | message])


# Tool results


def looking(result, model=None, **options):
    @tool(**options)
    def look():
        """Takes a picture."""
        return result()

    model = model or ScriptedModel([call_tool("look"), "Done."])
    return solo(model, [look]), model


@pytest.mark.parametrize(
    "make", [png, url, lambda: Image(png()), lambda: PIL.Image.open(file()), lambda: {"pages": [(1, png())]}]
)
def test_tools_image_is_sent_as_an_image(make):
    crew, model = looking(make)
    result = crew.kickoff()
    asked = model.requests[1]
    assert (result.status, asked.images) == ("ok", [url()]) and "iVBOR" not in asked.text
    assert replay(crew, result.run_id).raw == "Done."


def test_paths_and_links_in_a_tools_result_are_text():
    crew, model = looking(lambda: [file(), LINK])
    crew.kickoff()
    assert model.requests[1].images == [] and model.requests[1].last == f'["photo0.png","{LINK}"]'


def test_new_screenshots_are_not_taken_for_a_loop():
    seeds = iter(range(5))
    model = ScriptedModel([*[call_tool("look")] * 5, "Done."])
    crew, _ = looking(lambda: png(next(seeds)), model, read_only=True)
    assert crew.kickoff().status == "ok"
    assert model.requests[-1].images == [url(n) for n in range(5)]


def test_image_cannot_be_the_answer_and_is_not_lost():
    crew, model = looking(png, result_as_answer=True)
    result = crew.kickoff()
    assert (result.raw, result.status, model.requests[1].images) == ("Done.", "degraded", [url()])
    assert "cannot be an answer" in result.findings[0].message
    assert looking(url, result_as_answer=True)[0].kickoff().raw == url()


def test_model_that_cannot_see_a_tools_image_is_told_and_the_run_is_degraded():
    crew, model = looking(png, ScriptedModel([call_tool("look"), blind, blind]))
    result = crew.kickoff()
    assert (result.status, codes(result)) == ("degraded", ["tool-result"])
    assert "You cannot see [image" in model.requests[2].last
    assert replay(crew, result.run_id).status == "degraded"


def test_tools_image_that_is_too_large_is_a_lost_result():
    crew, model = looking(lambda: png() + bytes(20_000_000))
    result = crew.kickoff()
    assert result.status == "degraded" and "limit of 20,000,000" in result.findings[0].message
    assert model.requests[1].images == []


def test_compaction_keeps_an_image_that_the_model_has_not_seen():
    too_long = Answer("This model's maximum context length is 8192 tokens", status=400)
    crew, model = looking(lambda: [png(), "x" * 2000], ScriptedModel([call_tool("look"), too_long, "Done."]))
    crew.kickoff()
    assert model.requests[2].images == [url()]


@pytest.mark.parametrize("native_tools", [True, False])
def test_read_file_gives_an_image(native_tools):
    name = file().name
    call = (
        call_tool("read_file", path=name)
        if native_tools
        else {"tool": "read_file", "arguments": {"path": name}}
    )
    model = ScriptedModel([call, "Done."], native_tools=native_tools)
    assert solo(model, [ReadFile(".")]).kickoff().findings == []
    assert model.requests[1].images == [url()]


def test_mcp_tools_image_is_sent_as_an_image():
    Path("camera.py").write_text(
        "from mcp.server.mcpserver import Image, MCPServer\nserver = MCPServer('camera')\n"
        f"@server.tool()\ndef snap():\n    return ['The door.', Image(data={png()!r}, format='png')]\nserver.run()"
    )
    model = ScriptedModel([call_tool("snap"), "Done."])
    server = MCPServerStdio(sys.executable, ["camera.py"])
    assert Crew(tasks=[task("job", agent=agent("JOB", model, mcps=[server]))]).kickoff().status == "ok"
    assert model.requests[1].images == [url()] and "The door.\n[image " in model.requests[1].text


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "ollama"])
def test_each_api_is_told_which_image_is_which(api):
    images = [Attachment.of(url(n), f"[image: p{n}]", "given") for n in range(2)]
    body = json.dumps(
        get_codec(api).encode(Request([Message("user", "See.", images=images)]), CodecOptions("m"))
    )
    first, second = "[image: p0]", "[image: p1]"
    order = [first, second, url(0), url(1)] if api == "ollama" else [first, url(0), second, url(1)]
    places = [body.index(text.removeprefix("data:image/png;base64,")) for text in order]
    assert places == sorted(places)


def test_mistral_gets_an_assistants_turn_between_a_result_and_its_images():
    call = ToolCall("c", "look", "{}")
    messages = [Message("assistant", "", calls=[call]), Message("tool", "1", images=[url()], answers=call)]
    for model, roles in [("pixtral-large", "tool assistant user"), ("gpt-5", "tool user")]:
        body = get_codec("chat").encode(Request(messages), CodecOptions(model))
        assert [message["role"] for message in body["messages"][1:]] == roles.split()
