"""An instance that is used again, and a flow's loop, carry nothing from one caller or one try to the next."""

import pytest
from pydantic import BaseModel

from clearcrew import Agent, Crew, Journal, Step, Task, current, tool
from clearcrew.errors import RunFailed, RunPaused, SetupError
from clearcrew.flow import Flow, persist, router, start
from clearcrew.knowledge import Memory
from clearcrew.testing import Answer, ScriptedModel, call_tool


class Chat(Flow):
    @start(read_only=True)
    def talk(self):
        self.state.setdefault("said", []).append(self.state["text"])
        if self.state["text"] == "fail":
            raise ValueError("no")
        return list(self.state["said"])


@persist()
class SavedChat(Chat):
    pass


@pytest.mark.parametrize(
    ("ann", "bob"),
    [
        ({"session": "ann"}, {"session": "bob"}),
        ({"session": "ann"}, {}),
        ({"metadata": {"user": "ann"}}, {"metadata": {"user": "bob"}}),
    ],
)
def test_an_instance_keeps_its_state_for_one_caller_alone(ann, bob):
    chat = Chat(said=["welcome"])
    chat.kickoff({"text": "a"}, **ann)
    first_id = chat.flow_id
    assert chat.kickoff({"text": "b"}, **ann) == ["welcome", "a", "b"]
    assert chat.kickoff({"text": "c"}, **bob) == ["welcome", "c"]
    assert chat.flow_id != first_id


def test_a_session_is_one_caller_whatever_its_metadata():
    chat = Chat()
    chat.kickoff({"text": "a"}, session="ann", metadata={"request": 1})
    assert chat.kickoff({"text": "b"}, session="ann", metadata={"request": 2}) == ["a", "b"]


def test_the_state_of_a_run_that_failed_does_not_reach_the_next_caller():
    chat = Chat()
    with pytest.raises(RunFailed):
        chat.kickoff({"text": "fail"}, session="ann")
    assert chat.kickoff({"text": "b"}, session="bob") == ["b"]


def test_a_default_comes_back_for_the_next_caller():
    class Visit(BaseModel):
        patient: str
        allergy: str = "none"

    class Desk(Flow[Visit]):
        @start()
        def book(self):
            return self.state.allergy

    desk = Desk()
    desk.kickoff({"patient": "Ann", "allergy": "nuts"}, session="ann")
    assert desk.kickoff({"patient": "Bob"}, session="bob") == "none"
    with pytest.raises(SetupError, match="patient"):
        desk.kickoff(session="carl")


def test_an_inner_flow_goes_by_the_session_of_the_run_around_it():
    chat = Chat()

    def talk(text):
        return chat.kickoff({"text": text})

    crew = Crew(tasks=[Step(talk)])
    crew.kickoff({"text": "a"}, session="ann")
    assert crew.kickoff({"text": "b"}, session="bob").items == ["b"]


def test_a_new_caller_with_no_id_neither_reads_nor_writes_the_last_one_s_saved_state():
    chat = SavedChat()
    chat.kickoff({"id": "bob", "text": "b"}, session="bob")
    assert chat.kickoff({"text": "c"}, session="carl") == ["c"]
    assert SavedChat().kickoff({"id": "bob", "text": "d"}, session="bob") == ["b", "d"]


def test_an_instance_does_not_bring_a_forgotten_state_back():
    chat = SavedChat()
    chat.kickoff({"id": "dan", "text": "a"}, session="dan")
    Journal().forget(session="dan")
    assert chat.kickoff({"id": "dan", "text": "b"}, session="dan") == ["b"]


@pytest.mark.parametrize("replaces", [False, True])
def test_an_instance_with_a_caller_s_data_on_itself_is_refused_for_another(replaces):
    class Notes(Flow):
        def __init__(self):
            super().__init__()
            self.notes = []

        @start()
        def note(self):
            if self.state["text"] and replaces:
                self.notes = [self.state["text"]]
            elif self.state["text"]:
                self.notes.append(self.state["text"])

    flow = Notes()
    flow.kickoff({"text": ""}, session="zoe")
    flow.kickoff({"text": "a"}, session="ann")
    flow.kickoff({"text": ""}, session="ann")
    for _ in range(2):
        with pytest.raises(SetupError, match="has kept 'notes'"):
            flow.kickoff({"text": "b"}, session="bob")
    assert flow.notes == ["a"]


def test_a_change_to_the_state_between_two_callers_is_not_dropped_in_silence():
    chat = Chat()
    chat.kickoff({"text": "a"}, session="ann")
    chat.state["text"] = "b"
    with pytest.raises(SetupError, match="new instance"):
        chat.kickoff(session="bob")


def test_a_misspelt_session_does_not_end_up_in_the_state():
    with pytest.raises(SetupError, match="Did you mean 'session'"):
        Chat(sesion="ann").kickoff({"text": "a"})


def ask(model, tools=()):
    agent = Agent(role="Clerk", goal="Help", backstory="", llm=model, tools=list(tools))
    return Task(description="Settle {invoice}.", expected_output="A line", agent=agent)


def test_a_crew_in_a_saved_flow_recalls_only_its_own_id(monkeypatch):
    monkeypatch.setenv("CLEARCREW_EMBEDDINGS", "0")
    model = ScriptedModel(["Settle it with Zebra Bank.", "Hello.", "Again."])

    @persist()
    class Desk(Flow):
        @start(read_only=True)
        def answer(self):
            Crew(name="desk", tasks=[ask(model)], memory=True).kickoff({"invoice": 7})

    for who in "ann", "bob", "ann":
        Desk().kickoff({"id": who})
    assert ["Zebra" in request.text for request in model.requests] == [False, False, True]


def looping(crew, invoices=(7, 7, 7, 7)):
    class Loop(Flow):
        @start("again", read_only=True)
        def attempt(self):
            self.state["tries"] = self.state.get("tries", 0) + 1
            try:
                return crew.kickoff({"invoice": invoices[self.state["tries"] - 1]}).raw
            except RunFailed:
                return None

        @router(attempt, read_only=True)
        def check(self, receipt):
            return "again" if receipt is None else None

    return Loop


DOWN = Answer("", status=500)


@pytest.mark.parametrize(("answer", "payments"), [("deny", [7]), ("approve", [7, 7])])
def test_a_loop_that_makes_a_failed_kickoff_again_asks_before_it_pays_again(answer, payments):
    paid = []

    @tool
    def pay(invoice: int) -> str:
        """Pay."""
        paid.append(invoice)
        return "paid"

    model = ScriptedModel(
        [call_tool("pay", invoice=7), DOWN, call_tool("pay", invoice=7), "Done."], max_retries=0
    )
    loop = looping(Crew(tasks=[ask(model, [pay])]))
    for _ in range(2):
        with pytest.raises(RunPaused, match="in a kickoff that failed"):
            loop().kickoff(run_id="r")
    assert paid == [7]
    Journal().resolve("r", answer)
    loop().kickoff(run_id="r")
    assert paid == payments


def test_it_asks_after_a_resume_between_the_tries_too():
    paid, stops = [], [KeyboardInterrupt]

    def begin():
        if paid and stops:
            raise stops.pop()

    def pay(invoice):
        paid.append(invoice)

    model = ScriptedModel([DOWN, "Done."], max_retries=0)
    loop = looping(Crew(tasks=[Step(begin, read_only=True), Step(pay), ask(model)]))
    with pytest.raises(KeyboardInterrupt):
        loop().kickoff(run_id="r")
    with pytest.raises(RunPaused, match="in a kickoff that failed"):
        loop().kickoff(run_id="r")
    assert paid == [7]


@pytest.mark.parametrize(("invoices", "different"), [((7, 7, 7), 1), ((7, 8, 9), 3)])
def test_each_try_of_a_loop_has_the_first_one_s_idempotency_key(invoices, different):
    keys = []

    def pay(invoice):
        keys.append(current().idempotency_key)

    model = ScriptedModel([DOWN, DOWN, "Done."], max_retries=0)
    looping(Crew(tasks=[Step(pay, idempotent=True), ask(model)]), invoices)().kickoff()
    assert (len(keys), len(set(keys))) == (3, different)


def test_a_step_that_makes_another_step_s_failed_kickoff_again_asks():
    paid = []

    def pay(invoice):
        paid.append(invoice)

    inner = Crew(tasks=[Step(pay), ask(ScriptedModel([DOWN, "Done."], max_retries=0))])

    def attempt():
        try:
            return inner.kickoff({"invoice": 7}).raw
        except RunFailed:
            return "failed"

    with pytest.raises(RunPaused):
        Crew(tasks=[Step(attempt, name="first"), Step(attempt, name="fallback")]).kickoff()
    assert paid == [7]


@pytest.mark.parametrize("in_one_method", [True, False])
def test_a_batch_that_is_started_again_does_not_pay_its_finished_items_again(in_one_method):
    paid = []

    def pay(invoice):
        paid.append(invoice)

    crew = Crew(tasks=[ask(ScriptedModel(["Ok.", DOWN, "Ok.", "Ok."], max_retries=0)), Step(pay)])

    def attempt():
        try:
            return len(crew.kickoff_for_each([{"invoice": 7}, {"invoice": 8}], at_once=1))
        except RunFailed:
            return 0

    class Payday(Flow):
        @start("again", read_only=True)
        def go(self):
            return attempt() or (in_one_method and attempt())

        @router(go, read_only=True)
        def check(self, done):
            return None if done else "again"

    for _ in range(0 if in_one_method else 2):
        with pytest.raises(RunPaused, match="in a kickoff that failed"):
            Payday().kickoff(run_id="r")
    if in_one_method:
        Payday().kickoff()
    assert paid == ([7, 8] if in_one_method else [7])


def test_an_inner_flow_goes_by_an_outer_id_a_memory_scope_and_an_evaluation():
    chat = Chat()

    def talk(text):
        return chat.kickoff({"text": text})

    @persist()
    class Outer(Flow):
        @start(read_only=True)
        def go(self):
            return talk(self.state["id"])

    assert [Outer().kickoff({"id": who}) for who in "ab"] == [["a"], ["b"]]
    scoped = Crew(tasks=[Step(talk)], memory=Memory(scope="{text}"))
    assert [scoped.kickoff({"text": who}).items for who in "cd"] == [["c"], ["d"]]
    crew = Crew(tasks=[ask(ScriptedModel("Done.")), Step(talk, read_only=True)])
    crew.test(
        1, ScriptedModel(lambda asked: {"reason": "fine", "passed": True}), {"text": "a case", "invoice": 7}
    )
    assert crew.kickoff({"text": "live", "invoice": 7}).items == ["live"]


def test_a_forgotten_state_is_not_used_though_no_id_is_given():
    saved, plain = SavedChat(), Chat()
    saved.kickoff({"id": "dan", "text": "a"}, session="dan")
    plain.kickoff({"text": "a"}, session="dan")
    Journal().forget(session="dan")
    assert saved.kickoff({"text": "b"}, session="dan") == ["b"]
    with pytest.raises(SetupError, match="forgotten"):
        plain.kickoff({"text": "b"}, session="dan")
