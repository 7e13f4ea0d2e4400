"""What the readers of a run make of earlier turns, their summary, and questions to the user."""

import json

import pytest
from crews import agent, task

from clearcrew import Agent, Crew, Journal, Step
from clearcrew._analysis.cost import measure_cost
from clearcrew._analysis.doctor import diagnose
from clearcrew._analysis.follow import find_losses, follow_text
from clearcrew._analysis.patterns import find_patterns
from clearcrew.errors import RunPaused
from clearcrew.journal import JournalReader
from clearcrew.testing import ScriptedModel, call_tool
from clearcrew.tools import AskUser, tool

PARCEL = "My parcel is late. It is order 4417, and it cost $250 at the shop in Leeds."
FAN = "Dust blocks the fan, so clean the vents with compressed air."
ASK = call_tool("ask_user", question="Which laptop?")


def last():
    return JournalReader(Journal()).find("last")


def support(replies, summary="A parcel is late.", tools=(), **more):
    model = ScriptedModel({"REPLY": replies, "": summary})
    reply = task("reply", description="Answer {message}", agent=agent("REPLY", model, tools=list(tools)))
    return Crew(name="desk", tasks=[reply], **more)


def talk(crew, *messages, session="c17"):
    for message in messages:
        try:
            crew.kickoff({"message": message}, session=session)
        except RunPaused:
            continue
    return last()


def fates(trail):
    return {each.hand_off.name: each.fate for each in trail.hand_offs}


def entries(trail):
    return [(entry.kind, entry.name) for entry in trail.entered]


def test_a_figure_from_an_earlier_turn_is_not_the_models_own(cli):
    crew = support(["I am sorry.", "You are welcome.", "We will refund the $250."])
    trail = follow_text(talk(crew, PARCEL, "Thanks.", "Refund it."), "$250")
    assert (entries(trail), fates(trail)) == ([("history", "earlier turns")], {"reply": "kept"})
    printed = cli("follow", "last", "$250").stdout
    assert "in an earlier turn of the conversation" in printed
    assert "REPLY, call 1, task reply: in an earlier turn\n" in printed


def test_a_phrase_that_is_said_again_is_found_in_both_places():
    trail = follow_text(talk(support("I am sorry."), PARCEL, "Where is order 4417?"), "4417")
    assert entries(trail) == [("history", "earlier turns"), ("input", "message")]
    assert [carrier.kind for carrier in trail.calls[0].through] == ["history", "input"]


def test_a_reply_has_not_lost_the_earlier_turns():
    [losses] = find_losses(talk(support("I am sorry."), PARCEL, "Any news?")).hand_offs
    assert [source.name for source in losses.sources] == ["message"]


@pytest.mark.parametrize("redact", [None, lambda text: text.replace("parcel", "[thing]")])
def test_a_summary_is_the_hand_off_that_dropped_a_detail(cli, redact):
    crew = support("I am sorry to hear that.", max_history=120, journal=Journal(redact=redact))
    record = talk(crew, PARCEL, "My fan is loud too.", "Any news?")
    [vanished] = follow_text(record, "order 4417").vanished
    assert (vanished.hand_off.kind, [later.name for later in vanished.never_saw]) == ("compaction", ["reply"])
    assert fates(follow_text(record, "late")) == {"the summary of earlier turns": "kept", "reply": "dropped"}
    summary, reply = find_losses(record).hand_offs
    assert "It is order 4417, and it cost $250 at the shop in Leeds." in [
        s.text for s in summary.sources[0].lost
    ]
    assert [source.kind for source in reply.sources] == ["input"]
    assert "Leeds" in cli("saw", "last", "summary").stdout
    assert diagnose(record).origin is None


def test_what_a_summary_made_up_is_traced_to_it():
    crew = support("I am sorry to hear that.", summary="They want a voucher.", max_history=120)
    trail = follow_text(talk(crew, PARCEL, "My fan is loud too.", "Any news?"), "voucher")
    assert entries(trail) == [("model", "the summary of earlier turns")]


def test_a_chat_that_is_passed_in_is_earlier_turns_too():
    roles = {"user": PARCEL, "assistant": "I am sorry."}
    chat = [{"role": role, "content": said} for role, said in [*roles.items(), ("user", "Refund it.")]]
    agent("REPLY", ScriptedModel("We will refund the $250.")).kickoff(chat)
    assert entries(follow_text(last(), "$250")) == [("history", "earlier turns")]
    assert measure_cost([last()]).total.input_split["earlier_turns"] > 0


def test_code_around_a_crew_is_not_said_to_have_written_what_its_agent_recalled():
    inner = support("We will refund the $250.")
    chat = [{"role": role, "content": said} for role, said in [("user", PARCEL), ("user", "Refund it.")]]
    step = Step(lambda: inner.kickoff({"message": "Refund it.", "_messages": chat}).raw, name="outer")
    Crew(tasks=[step]).kickoff()
    trail = follow_text(last(), "$250")
    assert (entries(trail), set(fates(trail).values())) == ([("history", "earlier turns")], {"kept"})


def test_earlier_turns_are_their_own_share_of_a_prompt(cli):
    crew = support(["Sorry. " * 100, "Noted."])
    assert measure_cost([talk(crew, PARCEL * 10)]).total.input_split["earlier_turns"] == 0
    assert "earlier turns" not in cli("cost").stdout
    total = measure_cost([talk(crew, "Thanks.")]).total
    assert total.input_split["earlier_turns"] > 0.9 * total.input_tokens
    assert (total.input_split["history"], sum(total.input_split.values())) == (0, total.input_tokens)
    assert "earlier turns" in cli("cost").stdout


def test_a_question_and_its_answer_are_shown_and_followed(cli):
    crew = support(["I am sorry.", ASK, "The XPS needs new paste."], tools=[AskUser()])
    assert diagnose(talk(crew, PARCEL, "My fan is loud.")).statement == (
        "The run waits for the user's answer to 'Which laptop?'. The session's next message is the answer."
    )
    trail = follow_text(talk(crew, "A Dell XPS 13"), "XPS")
    assert (entries(trail), trail.entered[0].quote) == ([("user", "ask_user")], "A Dell XPS 13")
    shown = cli("show").stdout
    assert "question to the user: Which laptop?" in shown
    assert "session c17 · turn 2" in shown
    assert f"── user, in an earlier turn\n{PARCEL}\n" in cli("saw", "last", "reply").stdout
    messages = json.loads(cli("saw", "last", "reply", "--json").stdout)[0]["messages"]
    assert [message.get("earlier_turn", False) for message in messages] == [False, True, True, False]


def test_a_kept_message_is_said_to_wait_for_the_turn_before_it():
    @tool(approve=True)
    def refund() -> str:
        """Refund the order."""
        return "Refunded."

    crew = support([call_tool("refund"), "Done."], tools=[refund])
    first = talk(crew, "Refund it.").run_id
    assert diagnose(talk(crew, "Hello?")).statement == (
        f"The run waits for an earlier turn of its session, {first}, which is paused."
    )


def test_a_task_that_asks_the_user_could_not_be_code():
    for n in range(5):
        talk(
            support([ASK, "Thank you."], tools=[AskUser()]), f"Laptop {n} is loud.", "A Dell", session=f"s{n}"
        )
    report = find_patterns(JournalReader(Journal()).runs())
    assert (report.runs, report.could_be_code) == (5, [])


def delegate(brief):
    return call_tool("delegate", coworker="Technician", task=brief, expected_output="Text.")


def suspected(lead, technician, *messages, **more):
    model = ScriptedModel({"LEAD": lead, "Technician": technician})
    coworker = Agent(role="Technician", goal="Diagnose laptop faults", backstory="", llm=model)
    job = task("job", description="Answer {message}", agent=agent("LEAD", model, delegates_to=[coworker]))
    record = talk(Crew(tasks=[job], **more), *messages, session=f"of {len(messages)}")
    return [finding.code for finding in diagnose(record).suspicions]


def test_a_result_that_only_repeats_an_earlier_reply_was_not_ignored():
    now = [delegate("Diagnose the laptop."), "Since that failed, please post the machine to our workshop."]
    assert suspected(now, FAN, "Still hot.") == ["unused-output"]
    assert suspected([FAN, *now], FAN, "It is hot.", "Still hot.") == []


def test_a_brief_that_is_drawn_from_earlier_turns_is_not_a_mere_rephrasing():
    now, fault = [delegate("Diagnose the overheating laptop."), FAN], "Diagnose my overheating laptop."
    assert suspected(now, FAN, fault) == ["over-delegation"]
    assert suspected(["Is it under warranty?", *now], FAN, fault, "Yes.") == []


def test_a_long_session_does_not_make_its_manager_look_costly():
    now, long = (
        [delegate("Diagnose the laptop."), delegate("Diagnose the fan."), "Fixed."],
        "It is hot. " * 900,
    )
    assert suspected(["I see.", *now], "Dust.", long, "Fix it.") == []
