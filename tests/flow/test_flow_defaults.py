"""With default settings, a flow repeats no effect, drops no input and acts on no half state."""

import contextlib
import warnings
from pathlib import Path

import pytest
from crews import solo
from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, model_validator

from clearcrew import Budget, Journal, record, tool
from clearcrew._runtime.config import TrialRules, override_runs
from clearcrew.errors import BudgetExceeded, ClearCrewWarning, RunChanged, RunFailed, RunPaused, SetupError
from clearcrew.flow import Flow, listen, persist, router, start
from clearcrew.testing import Answer, ScriptedModel, call_tool, replay

# Methods that stop


def paying(payments, work, **mark):
    class Paying(Flow):
        @start(**mark)
        def pay(self):
            payments.append(1)
            return str(work())

    return Paying


def test_code_before_an_approval_runs_again_only_when_a_person_says_so():
    payments, crew = [], solo(ScriptedModel("Sorry."), human_input=True)
    flow = paying(payments, crew.kickoff)
    with pytest.raises(RunPaused, match="idempotent=True"):
        flow().kickoff(run_id="run")
    Journal().resolve("run", "approve")
    with pytest.raises(RunPaused, match="may or may not"):
        flow().kickoff(run_id="run")
    assert payments == [1]
    Journal().resolve("run", "retry")
    assert flow().kickoff(run_id="run") == "Sorry."


@pytest.mark.parametrize("mark", ["idempotent", "read_only"])
def test_a_mark_that_is_added_after_a_pause_lets_the_run_go_on(mark):
    model = ScriptedModel("Sorry.")
    crew = solo(model, human_input=True)
    with pytest.raises(RunPaused):
        paying([], crew.kickoff)().kickoff(run_id="run")
    Journal().resolve("run", "approve")
    assert paying([], crew.kickoff, **{mark: True})().kickoff(run_id="run") == "Sorry."
    assert len(model.requests) == 1


def test_a_method_whose_crew_failed_is_in_doubt():
    payments, crew = [], solo(ScriptedModel([Answer("No.", status=400), "Done."]))
    with pytest.raises(RunFailed):
        paying(payments, crew.kickoff)().kickoff(run_id="run")
    with pytest.raises(RunPaused):
        paying(payments, crew.kickoff)().kickoff(run_id="run")
    assert payments == [1]


def test_a_method_whose_budget_ran_out_is_in_doubt():
    payments, model = [], ScriptedModel("Done.")
    flow = paying(payments, lambda: [model.call("One."), model.call("Two.")])
    with pytest.raises(BudgetExceeded):
        flow(budget=Budget(calls=1)).kickoff(run_id="run")
    with pytest.raises(RunPaused):
        flow().kickoff(run_id="run")
    assert payments == [1]


def test_a_stacked_decorator_keeps_the_mark_of_the_other():
    errors = [OSError()]

    class Stacked(Flow):
        @start()
        @router("never", read_only=True)
        def judge(self):
            if errors:
                raise errors.pop()

    with pytest.raises(RunFailed):
        Stacked().kickoff(run_id="run")
    assert Stacked().kickoff(run_id="run") is None


@pytest.mark.parametrize(("mark", "expected"), [({}, [1]), ({"idempotent": True}, [1, 1])])
def test_a_tool_that_is_called_again_repeats_only_marked_methods_of_its_flow(mark, expected):
    payments, errors = [], [OSError("the line is down")]

    class Refund(paying(payments, str, **mark)):
        @listen("pay", read_only=True)
        def confirm(self):
            if errors:
                raise errors.pop()

    @tool
    def refund():
        """Refunds the order."""
        return Refund().kickoff()

    solo(ScriptedModel([call_tool("refund"), call_tool("refund"), "Done."]), tools=[refund]).kickoff()
    assert payments == expected


def tried_until_it_works(flow):
    with record("job"):
        for _ in range(2):
            with contextlib.suppress(RunFailed):
                return flow().kickoff()
        return flow().kickoff()


def test_a_flow_that_is_tried_again_does_not_repeat_an_unmarked_method_that_failed():
    payments = []
    with pytest.raises(RunFailed, match="did not finish in an earlier try"):
        tried_until_it_works(paying(payments, lambda: 1 / 0))
    assert payments == [1]


def test_a_flow_that_is_tried_again_does_not_go_on_without_what_a_reused_tool_wrote():
    errors = [OSError()]
    model = ScriptedModel(lambda asked: "Done." if "Refunded" in asked.last else call_tool("refund"))

    class Refund(Flow):
        @start(read_only=True)
        def ask(self):
            @tool
            def refund():
                """Refunds the order."""
                self.state["receipt"] = "r-1"
                return "Refunded."

            solo(model, tools=[refund]).kickoff()

        @listen(ask, read_only=True)
        def report(self):
            if errors:
                raise errors.pop()
            return self.state.get("receipt")

    with pytest.raises(RunFailed, match="changed the state of an earlier try"):
        tried_until_it_works(Refund)


def by_variable(self):
    order = self.state["order"]
    order["paid"] = 1 / 0


def by_helper(self):
    self.note(1 / 0)


def in_a_loop(self):
    for order in self.state.values():
        order.update(paid=1 / 0)


@pytest.mark.parametrize("method", [by_variable, by_helper, in_a_loop])
def test_no_listener_sees_a_state_without_the_writes_of_a_method_that_was_answered_for(method):
    seen = []

    class Paying(Flow):
        pay = start()(method)

        def note(self, paid):
            self.state["paid"] = paid

        @listen("pay")
        def ship(self):
            seen.append(self.state)

    with pytest.raises(RunFailed):
        Paying().kickoff({"order": {}}, run_id="run")
    Journal().resolve("run", "happened")
    with pytest.raises(RunFailed, match="diverged"):
        Paying().kickoff(run_id="run")
    assert not seen


# Replay


def test_a_replay_neither_runs_nor_passes_over_an_unmarked_method_that_asks_a_model():
    payments, model, prompt = [], ScriptedModel("Done."), ["Write."]

    def flow(**mark):
        return paying(payments, lambda: model.call(prompt[0]), **mark)()

    flow().kickoff(run_id="run")
    with pytest.raises(RunChanged, match=r"'pay'.*read_only=True"):
        replay(flow(), "run")
    with pytest.warns(ClearCrewWarning, match="does not check inside 'pay'"):
        assert replay(flow(idempotent=False), "run") == "Done."
    assert flow(read_only=True).kickoff(run_id="run") == flow().kickoff(run_id="run") == "Done."
    assert payments == [1]

    assert replay(flow(read_only=True), "run") == "Done."
    prompt[0] = "Sing."
    with pytest.raises(RunChanged, match="Sing"):
        replay(flow(read_only=True), "run")


# Inputs and keywords


class Line(BaseModel):
    cents: int = 0


class Order(BaseModel):
    dry_run: bool = False
    customer: str = Field("", validation_alias=AliasChoices("client", "buyer"))
    city: str = Field("", validation_alias=AliasPath("address", "city"))
    lines: list[Line] | None = None

    @model_validator(mode="before")
    @classmethod
    def rename(cls, values):
        return values | {"dry_run": values["trial"]} if "trial" in values else values


class Ordering(Flow[Order]):
    @start()
    def place(self):
        return self.state.model_dump(exclude={"id"}, exclude_defaults=True)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"dryrun": True}, "no field 'dryrun'. Did you mean 'dry_run'"),
        ({"colour": "red"}, "no field 'colour'. Remove it"),
        ({"lines": [{"cent": 5}]}, "Line has no field 'cent'"),
        ({"client": "Ada", "buyer": "Bo"}, "given twice. Remove 'buyer'"),
        ({"address": {"town": "Oslo"}}, "'address' lacks the part"),
    ],
)
def test_a_value_that_the_state_would_drop_is_refused_before_a_run_begins(inputs, message):
    for flow, given in (Ordering(), inputs), (Ordering(**inputs), None):
        with pytest.raises(SetupError, match=message):
            flow.kickoff(given, run_id="run")
        assert flow.run_id is None


@pytest.mark.parametrize("keywords", [{}, {"lines": None}], ids=["new state", "state made before"])
def test_aliases_and_renaming_validators_fill_the_state(keywords):
    inputs = {"id": "o-1", "buyer": "Bo", "address": {"city": "Oslo"}, "trial": True}
    assert Ordering(**keywords).kickoff(inputs) == {"customer": "Bo", "city": "Oslo", "dry_run": True}


def test_a_recorded_run_is_not_refused_for_an_input_that_was_dropped():
    class Lenient(Order):
        model_config = ConfigDict(extra="ignore")

    Ordering(initial_state=Lenient, size=1).kickoff({"colour": "red"}, run_id="run")
    assert Ordering(size=1).kickoff({"colour": "red"}, run_id="run") == {}


class Plain(Flow):
    @start()
    def show(self):
        return {name: value for name, value in self.state.items() if name != "id"}


@pytest.mark.parametrize(
    "keywords", [{"jornal": "memory"}, {"limit": Budget(calls=1)}, {"max_method_call": 2}]
)
def test_a_misspelt_keyword_does_not_end_up_in_a_dict_state(keywords):
    with pytest.raises(SetupError, match=r"Plain has no keyword .* Did you mean"):
        Plain(**keywords).kickoff()


@pytest.mark.parametrize(
    "decorate", [lambda **k: start(**k), lambda **k: listen("a", **k), lambda **k: router("a", **k)]
)
def test_a_misspelt_keyword_of_a_decorator_is_refused(decorate):
    with pytest.raises(SetupError, match=r"no keyword 'readonly'. Did you mean 'read_only'"):
        decorate(readonly=True)


@pytest.mark.parametrize("use", [persist, lambda store: Plain(persistence=store)])
def test_a_store_that_would_be_ignored_is_refused(use):
    with pytest.raises(SetupError, match="neither read nor written"):
        use(object())


def routed(route, event):
    class Routed(Flow):
        @start()
        def check_fraud(self): ...

        judge = router("check_fraud")(route)

        @listen(event)
        def follow(self): ...

    return Routed


def literal(self):
    return "approved" if self.state else None


def computed(self):
    return self.state.get("label")


@pytest.mark.parametrize("event", ["check_frad", "aproved"])
def test_a_listener_to_a_misspelt_name_is_refused(event):
    with pytest.raises(SetupError, match="Did you mean"):
        routed(literal, event)().kickoff()


def test_a_listener_to_a_label_that_is_computed_or_not_yet_used_is_allowed():
    routed(literal, "declined")().kickoff()
    with warnings.catch_warnings(action="ignore"):
        routed(computed, "check_frad")().kickoff({"label": "check_frad"})


# accept, session and metadata


def test_a_label_that_nothing_hears_fails_the_run_unless_it_is_accepted():
    kind = routed(computed, "good")
    with pytest.raises(RunFailed, match=r"accept=\['unrouted'\]"):
        kind().kickoff({"label": "Good."}, run_id="run")

    class Accepting(kind):
        accept = ("unrouted",)

    for flow, run_id in (kind(accept=["unrouted"]), "run"), (kind(), "run"), (Accepting(), None):
        flow.kickoff({"label": "Good."}, run_id=run_id)
        assert flow.status == "degraded"


def test_accept_holds_for_the_calls_in_a_method():
    model = ScriptedModel(Answer("Half a", finish_reason="length"))
    flow = paying([], lambda: model.call("Write."))
    with pytest.raises(RunFailed):
        flow().kickoff()
    assert flow(accept=["truncated"]).kickoff() == "Half a"
    with pytest.raises(SetupError, match="Did you mean 'truncated'"):
        flow(accept=["truncate"])


def test_a_flows_own_fields_and_methods_may_be_called_accept_or_session():
    class Request(BaseModel):
        accept: str = ""
        session: str = ""

    class Answering(Flow[Request]):
        @start()
        def accept(self):
            return self.state.accept, self.state.session

    flow = Answering(accept="text/html", session="s-1")
    assert flow.kickoff(session="ada", metadata={"user": "u17"}) == ("text/html", "s-1")
    assert Journal().sql("SELECT session, metadata FROM runs") == [
        {"session": "ada", "metadata": '{"user":"u17"}'}
    ]
    assert Plain(accept=True, accepted=[]).kickoff() == {"accept": True, "accepted": []}


# Saved states and files


@persist()
class Visits(Flow):
    def __init__(self, meanwhile=lambda: None):
        self.meanwhile = meanwhile

    @start(read_only=True)
    def count(self):
        self.state["n"] = self.state.get("n", 0) + 1
        self.state["inner"] = self.meanwhile()
        return self.state["n"]


def test_an_evaluation_reads_a_saved_state_but_neither_holds_nor_saves_it():
    def leases():
        return Journal().sql("SELECT claim FROM _flow_states WHERE claim IS NOT NULL")

    assert Visits().kickoff({"id": "ada"}) == 1
    with override_runs(trial=TrialRules("eval")):
        for flow in Visits(leases), Visits(leases):
            assert (flow.kickoff({"id": "ada"}), flow.state["inner"]) == (2, [])
        assert Visits().kickoff({"id": "bo"}) == 1
    assert [Visits().kickoff({"id": name}) for name in ("ada", "bo")] == [2, 1]


@pytest.mark.filterwarnings("ignore:After count")
def test_a_saved_field_that_could_not_be_recorded_is_not_dropped_in_silence():
    Visits(lambda: ["order 1", (line for line in "ab")]).kickoff({"id": "ada"})
    with pytest.raises(SetupError, match="lacks 'inner'"):
        Visits().kickoff({"id": "ada"})
    assert Visits().kickoff({"id": "ada", "inner": None}) == 2


def test_a_plot_replaces_its_file_whole():
    Path("flow.html").write_text("old")
    with open("flow.html") as reader:
        Plain().plot()
        assert reader.read() == "old"
    assert "show" in Path("flow.html").read_text()
