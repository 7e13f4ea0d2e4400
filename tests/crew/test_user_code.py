"""Users' code runs once, and its values are the same live and resumed."""

import base64
import dataclasses
import datetime
import json
import threading
import uuid
from decimal import Decimal

import numpy
import pytest
from crews import agent, codes, desk, desk_model, items_in, results, solo, task
from pydantic import BaseModel, Field, PrivateAttr, SecretStr, computed_field, field_validator

from clearcrew import Crew, Journal, Step, TaskOutput, hooks, record, tool
from clearcrew.errors import RunFailed, RunPaused, SetupError
from clearcrew.testing import ScriptedModel, call_tool, decide

validated = []


class Crash(BaseException):
    pass


class Price(BaseModel):
    cents: int
    note: str = ""
    id: uuid.UUID = Field(default_factory=uuid.uuid4)

    @field_validator("cents")
    @classmethod
    def from_euros(cls, value):
        validated.append(value)
        if value < 0:
            raise ValueError("a price is not negative")
        return value * 100


@dataclasses.dataclass
class Line:
    amount: Decimal


@pytest.fixture(autouse=True)
def clean():
    validated.clear()
    yield
    hooks.clear_all_global_hooks()


def crashing_once():
    """A Step that ends the process the first time, as far as the run can tell."""
    crashes = [True]

    def wait():
        if crashes:
            crashes.clear()
            raise Crash

    return Step(wait, read_only=True)


def resumed(tasks, inputs=None, **more):
    """The result of a run that crashes before its last task, and is resumed by its id alone."""
    crew = Crew(tasks=[*tasks[:-1], crashing_once(), tasks[-1]], **more)
    with pytest.raises(Crash):
        crew.kickoff(inputs, run_id="r")
    return crew.kickoff(run_id="r")


def test_validators_and_default_factories_run_once_across_a_resume():
    model, seen = ScriptedModel([{"cents": -1}, {"cents": 2}]), []
    price = task("price", model, output_pydantic=Price, callback=lambda output: seen.append(output.pydantic))
    result = resumed([price, Step(lambda price: price, name="last")])
    assert (result.pydantic, result.pydantic.cents, validated) == (seen[0], 200, [-1, 2])


def test_a_batch_and_a_direct_call_validate_once():
    model = ScriptedModel(lambda asked: results((n, {"cents": n}) for n in items_in(asked)))
    for _ in range(2):
        with record("job", run_id="r"):
            items = solo(model, for_each="rows", output_pydantic=Price).kickoff({"rows": ["a", "b"]}).items
            direct = ScriptedModel({"": '{"cents": 7}'}).call("Price?", response_model=Price)
        assert ([item.cents for item in items], direct.cents, validated) == ([0, 100], 700, [0, 1, 7])


def noted(output):
    output.pydantic.note = "seen"
    return True, output


@pytest.mark.parametrize(
    ("guardrail", "note"),
    [
        (lambda output: (True, output.pydantic), ""),
        (lambda output: (True, output.raw), ""),
        (lambda output: (True, output.pydantic.model_dump()), ""),
        (lambda output: (True, json.loads(output.raw) | {"note": "seen"}), "seen"),
        (lambda output: (True, output.raw.replace('"note":""', '"note":"seen"')), "seen"),
        (lambda output: (True, True), ""),
        (noted, "seen"),
    ],
)
def test_what_a_guardrail_passes_on_is_not_converted_twice(guardrail, note):
    price = (
        solo(ScriptedModel({"": '{"cents": 2}'}), output_pydantic=Price, guardrail=guardrail)
        .kickoff()
        .pydantic
    )
    assert (price.cents, price.note) == (200, note)


def test_rows_that_a_guardrail_reorders_are_not_converted_twice():
    class Prices(BaseModel):
        rows: list[Price]

    ids = []

    def dearest_first(output):
        ids.extend(row.id for row in output.pydantic.rows)
        return True, json.dumps({"rows": json.loads(output.raw)["rows"][::-1]})

    model = ScriptedModel({"": '{"rows": [{"cents": 1}, {"cents": 2}]}'})
    result = Crew(tasks=[task("job", model, output_pydantic=Prices, guardrail=dearest_first)]).kickoff()
    assert [(row.cents, row.id) for row in result.pydantic.rows] == [(200, ids[1]), (100, ids[0])]


def test_an_edit_does_not_convert_a_default():
    class Fee(Price):
        cents: int = 50

    job = task("job", ScriptedModel({"": '{"note": "draft"}'}), output_pydantic=Fee)
    job.guardrail = lambda output: (True, output.raw.replace("draft", "final"))
    assert Crew(tasks=[job]).kickoff().pydantic.cents == 50


def test_a_guardrail_may_edit_the_text_of_a_model_that_another_has_edited():
    guardrails = [
        lambda output: (True, output.pydantic.model_copy(update={"note": "draft"})),
        lambda output: (True, output.raw.replace("draft", "final")),
    ]
    job = task("job", ScriptedModel({"": '{"cents": 1}'}), output_pydantic=Price, guardrails=guardrails)
    price = Crew(tasks=[job]).kickoff().pydantic
    assert (price.cents, price.note) == (100, "final")


@pytest.mark.parametrize(("edited", "expected"), [("bc", "bc"), ("zbc", "bcz")])
def test_an_edit_hits_the_right_row_of_a_list_that_a_validator_sorts(edited, expected):
    class Tags(BaseModel):
        tags: list[str]
        in_order = field_validator("tags")(lambda tags: sorted(tags))

    model = ScriptedModel({"": '{"tags": ["c", "a", "b"]}'})
    job = task("job", model, output_pydantic=Tags, guardrail=lambda _: (True, {"tags": list(edited)}))
    assert Crew(tasks=[job]).kickoff().pydantic.tags == list(expected)


def test_an_edit_that_cannot_be_matched_to_its_rows_is_refused():
    class Row(BaseModel, extra="forbid"):
        name: str

        @computed_field
        def initial(self) -> str:
            return self.name[0]

    class Table(BaseModel):
        rows: list[Row]
        in_order = field_validator("rows")(lambda rows: sorted(rows, key=lambda row: row.name))

    job = task(
        "job", ScriptedModel({"": '{"rows": [{"name": "Bo"}, {"name": "Al"}]}'}), output_pydantic=Table
    )
    job.guardrail = lambda output: (True, {"rows": json.loads(output.raw)["rows"][1:]})
    with pytest.raises(RunFailed, match="invalid-output"):
        Crew(tasks=[job]).kickoff()


def test_an_edit_is_refused_if_no_reading_keeps_the_rows_that_it_left_alone():
    class Prices(BaseModel):
        cents: list[int]
        from_euros = field_validator("cents")(lambda euros: sorted(each * 100 for each in euros))

    job = task("job", ScriptedModel({"": '{"cents": [3, 1, 2]}'}), output_pydantic=Prices)
    job.guardrail = lambda _: (True, {"cents": [200, 300]})
    with pytest.raises(RunFailed, match="change rows that the edit left alone"):
        Crew(tasks=[job]).kickoff()


def test_what_a_person_leaves_alone_is_not_converted_twice():
    crew = solo(ScriptedModel({"": '{"cents": 2}'}), output_pydantic=Price, human_input=True)
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    Journal().resolve("r", "edit", '{"cents": 200, "note": "checked"}')
    price = crew.kickoff(run_id="r").pydantic
    assert (price.cents, price.note) == (200, "checked")


def test_a_model_that_holds_a_live_object_is_made_again_on_resume():
    class Handle(BaseModel):
        name: str
        _lock: object = None

        def model_post_init(self, _):
            self._lock = threading.Lock()

    typed = task("open", ScriptedModel({"": '{"name": "a"}'}), output_pydantic=Handle)
    result = resumed([typed, Step(lambda: 1, name="last")])
    assert result.tasks_output[0].pydantic._lock.acquire()


def test_hooks_run_once_and_their_edits_stand_on_resume():
    stamps = iter(range(100))

    @hooks.before_llm_call
    def stamp(context):
        context.messages.append({"role": "user", "content": f"Stamp {next(stamps)}"})

    hooks.before_tool_call(lambda context: context.tool_input.update(n=next(stamps)))
    hooks.after_tool_call(lambda context: f"{context.tool_result} {next(stamps)}")
    hooks.after_llm_call(lambda context: f"{context.response} {next(stamps)}")

    def echo(n: int):
        return n

    model = ScriptedModel(
        lambda asked: call_tool("echo", n=0) if asked.turn == 1 else asked.messages[-2]["content"]
    )
    result = resumed(
        [task("job", agent=agent("JOB", model, tools=[echo])), Step(lambda job: job, name="last")]
    )
    assert (result.raw, next(stamps), len(model.requests)) == ("1 2 4", 5, 2)


def test_a_hook_that_rebuilds_the_messages_keeps_their_tool_calls():
    @hooks.before_llm_call
    def mask(context):
        context.messages[:] = [m | {"content": m["content"].replace("Ann", "A.")} for m in context.messages]

    def owner():
        return "Ann"

    model = ScriptedModel([call_tool("owner"), "Done."])
    solo(model, [owner]).kickoff()
    *_, asked, answered = json.loads(model.requests[1].raw)["messages"]
    assert (answered["tool_call_id"], answered["content"]) == (asked["tool_calls"][0]["id"], "A.")


def test_a_hook_cannot_send_a_message_that_is_not_text():
    hooks.before_llm_call(lambda context: context.messages[-1].update(content=[{"text": "Hello"}]))
    with pytest.raises(RunFailed, match="content of a message is a list"):
        solo(ScriptedModel("fine"), []).kickoff()


def test_a_model_hook_that_could_never_run_is_refused():
    with pytest.raises(SetupError, match="takes no tools="):
        hooks.before_llm_call(lambda context: False, tools=["refund"])


def test_a_callback_that_edits_its_output_has_done_so_on_resume_too():
    def sign(output):
        output.raw += " Regards."

    def last(draft: TaskOutput):
        return draft.raw

    assert (
        resumed([task("draft", ScriptedModel("Hello."), callback=sign), Step(last)]).raw == "Hello. Regards."
    )


def test_a_step_gets_the_text_that_a_callback_left():
    draft = task("draft", ScriptedModel("Darn."), callback=lambda output: setattr(output, "raw", "Oh."))
    assert resumed([draft, Step(lambda draft: draft, name="last")]).raw == "Oh."


def test_a_private_lock_hinders_no_guardrail_callback_or_step():
    class Stock(BaseModel):
        n: int
        _lock = PrivateAttr(default_factory=threading.Lock)

    def restock(output):
        output.pydantic.n += 8

    keywords = {"output_pydantic": Stock, "guardrail": lambda output: (True, output), "callback": restock}
    count = task("count", ScriptedModel({"": '{"n": 1}'}), **keywords)
    assert resumed([count, Step(lambda count: count.n, name="last")]).raw == "9"


def test_a_computed_field_is_the_same_on_resume():
    class Stamped(BaseModel):
        n: int

        @computed_field
        def stamp(self) -> str:
            return uuid.uuid4().hex

    model = ScriptedModel({"": '{"items": [{"id": 0, "result": {"n": 1}}]}'})
    each = task("each", model, for_each="rows", output_pydantic=Stamped)
    crew = Crew(tasks=[each, Step(lambda: Stamped(n=1), name="last")])
    first, again = (crew.kickoff({"rows": ["a"]}, run_id="r").tasks_output for _ in range(2))
    assert [output.raw for output in first] == [output.raw for output in again]


@pytest.mark.sqlite
@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_bytes_carry_no_secret_past_the_redaction_hook(encoding):
    seen = []
    journal = Journal("j.db", redact=lambda text: seen.append(text) or text)
    export = "René,4000123412341234".encode(encoding)
    Crew(tasks=[Step(lambda old: [old], name="export")], journal=journal).kickoff({"old": export})
    assert any("4000123412341234" in text for text in seen)
    assert not any(base64.b64encode(export).decode() in text for text in seen)


def test_binary_data_carries_no_key_into_a_prompt(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-shop-0123456789")
    model = ScriptedModel([call_tool("dump"), "Done."])
    solo(model, [tool("dump")(lambda: b"\x80\x00sk-shop-0123456789")]).kickoff()
    assert base64.b64decode(model.requests[1].last.removeprefix("base64:")) == b"\x80\x00[hidden]"


def test_a_callback_that_is_a_generator_runs():
    ran = []

    def plain(output):
        ran.append("plain")
        yield

    async def awaited(output):
        ran.append("async")
        yield

    Crew(tasks=[task("job", ScriptedModel("fine"), callback=plain)], task_callback=awaited).kickoff()
    assert ran == ["plain", "async"]


def test_inputs_and_results_keep_their_types_when_a_run_is_resumed_by_id():
    value = {"day": datetime.date(2026, 3, 1), 7: (Line(Decimal("1.10")), {b"\xff"})}
    got = []
    resumed(
        [
            Step(lambda order: order, name="first"),
            Step(lambda order, first: got.extend([order, first]), name="last"),
        ],
        {"order": value},
    )
    assert got == [value, value]


def test_an_input_that_is_never_stored_must_be_passed_again_for_code():
    crew = Crew(tasks=[crashing_once(), Step(lambda token: len(token.get_secret_value()), name="use")])
    with pytest.raises(Crash):
        crew.kickoff({"token": SecretStr("abc")}, run_id="r")
    with pytest.raises(SetupError, match="Pass the inputs again"):
        crew.kickoff(run_id="r")
    assert crew.kickoff({"token": SecretStr("abc")}, run_id="r").raw == "3"


def test_a_secret_passes_the_kickoff_callbacks_that_leave_it_alone():
    class Login(BaseModel):
        password: SecretStr

    use = Step(lambda token, day: token.get_secret_value() + day, name="use")
    login = task("login", ScriptedModel({"": '{"password": "b"}'}), output_pydantic=Login, context=[])
    crew = Crew(
        tasks=[use, login],
        before_kickoff_callbacks=[lambda inputs: inputs | {"day": "1"}],
        after_kickoff_callbacks=[lambda output: output],
    )
    for _ in range(2):
        result = crew.kickoff({"token": SecretStr("a")}, run_id="r")
        assert (result.tasks_output[0].raw, result.pydantic.password.get_secret_value()) == ("a1", "b")


def test_an_input_that_is_an_iterator_reaches_prompts_and_code_whole():
    model = ScriptedModel("fine")
    crew = Crew(tasks=[task("job", model, "Add {rows}"), Step(lambda rows: sum(rows), name="total")])
    assert crew.kickoff({"rows": iter([1, 2])}).raw == "3"
    assert "Add [1,2]" in model.requests[0].text


def test_a_step_whose_value_cannot_be_recorded_fails_the_run():
    with pytest.raises(RunFailed, match="ran, but its value cannot be recorded"):
        Crew(tasks=[Step(lambda: [threading.Lock()], name="lock")]).kickoff()


def test_a_decision_that_names_no_answer_is_asked_again_and_never_gives_the_label():
    triage = decide("triage", then="review")
    crew = desk(desk_model([decide("billing", then="review"), decide(), decide(answer=["billing"])]))
    assert crew.kickoff({"ticket": "x"}).raw == "We will refund you."
    with pytest.raises(RunFailed) as failure:
        desk(desk_model([triage, decide(), decide()])).kickoff({"ticket": "x"})
    assert codes(failure.value) == ["unrouted"]


@pytest.mark.parametrize("returned", [(True, ""), ("too short", False)])
def test_a_guardrail_cannot_replace_the_answer_by_mistake(returned):
    with pytest.raises(RunFailed, match=r"return.* \(True, "):
        solo(ScriptedModel("The answer."), guardrail=lambda output: returned).kickoff()


def test_a_person_can_say_what_an_interrupted_after_callback_returned():
    def publish(output):
        raise Crash

    crew = Crew(tasks=[task("job", ScriptedModel("Draft."))], after_kickoff_callbacks=[publish])
    with pytest.raises(Crash):
        crew.kickoff(run_id="r")
    Journal().resolve("r", "happened", "Published.")
    assert crew.kickoff(run_id="r").raw == "Published."


def test_a_json_edit_of_a_tools_typed_answer_is_refused_if_it_would_convert_twice():
    quote = tool("quote", result_as_answer=True)(lambda: Price(cents=2))
    crew = solo(
        ScriptedModel(call_tool("quote")),
        [quote],
        output_pydantic=Price,
        guardrail=lambda output: (True, json.loads(output.raw) | {"note": "seen"}),
    )
    with pytest.raises(RunFailed, match="would change 'cents', which the edit left alone"):
        crew.kickoff()


def test_numpys_false_blocks_a_call_and_fails_a_check():
    refunds = []
    refund = tool("refund")(lambda: refunds.append(1) or "done")
    hooks.before_tool_call(lambda context: numpy.float64(500) <= 100)
    crew = solo(ScriptedModel([call_tool("refund"), "Sorry."]), [refund])
    crew.checks = [lambda span: numpy.float64(1) > 2]
    assert (codes(crew.kickoff()), refunds) == (["check"], [])


def test_a_person_sees_again_an_edit_that_the_validators_changed():
    crew = solo(ScriptedModel({"": '{"cents": 5}'}), output_pydantic=Price, human_input=True)
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    Journal().resolve("r", "edit", '{"cents": 400}')
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    assert '"cents":40000' in Journal().waiting("r")[0]["request"]
    Journal().resolve("r", "edit", '{"cents": 4}')
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    Journal().resolve("r", "approve")
    assert crew.kickoff(run_id="r").pydantic.cents == 400


def test_a_before_callback_records_only_what_it_changes():
    journal = Journal(redact=lambda text: text.replace("4000", "[card]"))
    model = ScriptedModel("fine")
    crew = Crew(
        tasks=[crashing_once(), task("job", model, "{card} {week}")],
        journal=journal,
        before_kickoff_callbacks=[lambda inputs: inputs["week"].append(51)],
    )
    with pytest.raises(Crash):
        crew.kickoff({"card": "4000", "week": []}, run_id="r")
    crew.kickoff({"card": "4000", "week": []}, run_id="r")
    assert "4000 [51]" in model.requests[0].text


def test_a_guardrails_dict_with_a_converted_number_is_refused():
    crew = solo(
        ScriptedModel({"": '{"cents": 5}'}),
        output_json=Price,
        guardrail=lambda output: (True, output.json_dict | {"cents": 300}),
    )
    with pytest.raises(RunFailed, match="its unit is unclear"):
        crew.kickoff()
