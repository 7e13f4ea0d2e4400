"""The users' programs whose runs the fixtures hold. All their texts are model-written.

A fixture resumes only with the program that wrote it, so names and texts here must stay as they are.
No scripted reply depends on the library's own wording: each goes by the turn, the tools, the schema or
the program's own words. Every model call and side effect adds a line to the activity log.
"""

import asyncio
import os
import re
import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from enum import Enum
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from clearcrew import Agent, Budget, ConditionalTask, Crew, Journal, Step, Task, record, tool
from clearcrew.flow import Flow, and_, listen, persist, router, start
from clearcrew.hooks import after_llm_call, before_llm_call, before_tool_call, clear_all_global_hooks
from clearcrew.knowledge import Memory, StringKnowledgeSource
from clearcrew.testing import Answer, ScriptedModel, call_tool, decide

if os.environ.get("TEST_REWORDED_PROMPTS"):
    from upgrade.rewording import reword_prompts

    reword_prompts()

TICKET = {"ticket": "Order 17 came broken, and I was charged twice."}
CARD_TICKET = {"ticket": "Order 17 was charged to the card 4000123412341234."}
APPROVE = ("approve", None)


@dataclass
class Program:
    build: Callable  # gives a crew, a flow, or a function that takes a run id
    journal: str  # the fixture that holds its run
    status: str  # in which the fixture holds the run
    inputs: dict | None = field(default_factory=lambda: TICKET)
    answered: tuple = ()  # decisions that were given before the fixture was written, each with a resume
    answered_last: tuple | None = None  # a decision that was given with no resume
    answers: tuple = ()  # decisions that the run still needs
    rerun_from: str | None = None
    has_run_id: bool = True


PROGRAMS = {}


def program(journal, status="ok", **options):
    def register(build):
        PROGRAMS[build.__name__] = Program(build, journal, status, **options)
        return build

    return register


# The world around the programs


def activity_log():
    return Path(os.environ.get("UPGRADE_ACTIVITY_LOG", "activity.log"))


def log(line):
    with activity_log().open("a", encoding="utf-8") as file:
        file.write(f"{line}\n")


def is_writing():
    """Crashes and outages happen only while the fixtures are written."""
    return "UPGRADE_WRITING" in os.environ


def crash():
    if is_writing():
        os.kill(os.getpid(), signal.SIGKILL)


def model(name, *replies, **settings):
    """A model that gives one reply for each turn, and then repeats the last. A reply may be a function."""

    def answer(asked):
        reply = replies[min(asked.turn, len(replies)) - 1]
        if callable(reply):
            reply = reply(asked)
        said = (reply.calls or reply.text) if isinstance(reply, Answer) else reply
        log(f"call: {name}, turn {asked.turn}: {said}")
        return reply

    return ScriptedModel(answer, price=(1, 4), **settings)


def quoting(opening, *phrases):
    """A reply that shows which of the phrases reached the model."""
    return lambda asked: f"{opening} [{'; '.join(phrase for phrase in phrases if phrase in asked.text)}]"


def agent(role, *replies, **options):
    options["llm"] = options.get("llm") or model(role, *replies)
    return Agent(role=role, goal=f"Do the {role}'s work well", backstory="You work for a shop.", **options)


def task(name, description, worker=None, kind=Task, **options):
    return kind(name=name, description=description, expected_output="A short text", agent=worker, **options)


def solo(worker, crew_options=None, **options):
    return Crew(tasks=[task("reply", "Answer this: {ticket}", worker, **options)], **(crew_options or {}))


def calls(*pairs):
    return Answer(calls=pairs)


def brief(coworker, job, **more):
    return "delegate", {"coworker": coworker, "task": job, "expected_output": "One line", **more}


def fields_of(asked):
    return set((asked.schema or {}).get("properties", ()))


@tool(idempotent=True)
def look_up(order: int) -> str:
    """Find an order."""
    log(f"effect: look_up {order}")
    if order == 0:
        raise ValueError("no order has the number 0")
    return f"parcel {order} left the depot"


@tool
def send_mail(text: str) -> str:
    """Write to the customer."""
    log(f"effect: send_mail {text}")
    return f"mailed {text}"


@tool(approve=True)
def refund(order: int, amount: float) -> str:
    """Pay money back."""
    log(f"effect: refund {order} {amount:g}")
    return f"paid back {amount:g}"


@tool(idempotent=True, max_result_chars=60)
def terms() -> str:
    """Read the terms of sale."""
    log("effect: terms")
    return "Returns are free. " + "More small print. " * 10 + "The last clause."


@tool(idempotent=True)
def stock(item: str) -> dict:
    """Count an item."""
    log(f"effect: stock {item}")
    return {"item": item, "left": 3, "counted": date(2026, 5, 4)}


@tool
def archive(order: int) -> str:
    """File an order away."""
    log(f"effect: archive {order}")
    return ""


@tool(idempotent=True)
def read_page(number: int) -> str:
    """Read a page of the ledger."""
    log(f"effect: read_page {number}")
    return f"ledger page {number}: " + "one more entry, " * (60 // number)


@tool
def charge(order: int) -> str:
    """Take a payment."""
    log(f"effect: charge {order}")
    crash()
    return "charged again"


@tool
def courier(order: int) -> str:
    """Book a courier."""
    log(f"effect: courier {order}")
    raise ConnectionError("the courier does not answer")


def announce(output):
    log(f"effect: announce {output.raw}")


class Label(BaseModel):
    topic: Literal["billing", "damage", "other"]


class Urgency(BaseModel):
    level: int
    due: date


def label_or_urgency(asked):
    return {"topic": "damage"} if "topic" in fields_of(asked) else {"level": 2, "due": "2026-05-04"}


def refunding_clerk(*more_replies, **options):
    """Looks the order up, and then asks for a refund and sends a mail in one turn."""
    return agent(
        "Clerk",
        call_tool("look_up", order=17),
        calls(("refund", {"order": 17, "amount": 40}), ("send_mail", {"text": "an apology"})),
        *more_replies,
        quoting("Settled.", "parcel 17", "mailed an apology", "paid back 40", "paid back 20", "Half at most"),
        tools=[look_up, refund, send_mail],
        **options,
    )


# Finished runs


@program("finished")
def sequential():
    summary = task("summary", "Summarise: {ticket}", agent("Analyst", "A parcel broke."))
    risk = task("risk", "Rate the risk.", agent("Lawyer", quoting("Low.", "A parcel broke")), markdown=True)
    writer = agent("Writer", quoting("Sorry.", "A parcel broke", "Low.", "charged twice"))
    reply = task("reply", "Write the reply.", writer, context=[summary, risk], reads=["ticket"])
    return Crew(name="sequential", tasks=[summary, risk, reply])


def desk(manager, billing=None, **options):
    technician = agent("Technician", "Glue it.", quoting("We send a new one.", "Offer a replacement"))
    tasks = [
        task("triage", "Sort this: {ticket}", agent("Sorter", "Damage and billing.")),
        task("technical", "Mend this: {ticket}", technician),
        task("billing", "Settle this: {ticket}", billing or agent("Accountant", "One charge is undone.")),
        task("sales", "Sell to: {ticket}", agent("Seller", "Buy another.")),
    ]
    return Crew(name="desk", tasks=tasks, process="hierarchical", manager_llm=manager, **options)


def manager_model(*decisions):
    def answer(asked):
        if asked.is_decision:
            return decisions[asked.turn - 1]
        return quoting("Merged.", "Glue it", "We send a new one", "One charge is undone", "Settled.")(asked)

    return model("manager", answer)


@program("finished")
def hierarchical():
    manager = manager_model(
        decide("shipping"),
        decide("triage", then="review"),
        decide("technical", "billing"),
        decide("technical", then="review", note="Offer a replacement."),
        decide(answer=["technical", "billing"]),
    )
    return desk(manager, review=True)


@program("finished")
def routed():
    def choose(inputs):
        log("effect: choose")
        return ["technical", "billing"]

    def join(outputs):
        log("effect: join")
        return " / ".join(output.raw for output in outputs)

    return desk(manager_model(), router=choose, merge=join)


@program("finished", inputs={})
def own_manager_without_inputs():
    tasks = [
        task("open", "Open the shop.", agent("Porter", "It is open.")),
        task("close", "Close the shop.", agent("Guard", "It is shut."), required=True),
    ]
    owner = agent("Owner", decide("open", "close", answer=["open", "close"]))
    return Crew(tasks=tasks, process="hierarchical", manager_agent=owner, merge="sections")


def open_job(manager, *workers):
    job = task("job", "Answer this: {ticket}")
    return Crew(agents=list(workers), tasks=[job], process="hierarchical", manager_llm=manager)


@program("finished")
def delegation():
    # NOT_MY_ROLE is a token that the library reads, and not a part of its wording.
    writer = agent(
        "Writer",
        lambda asked: "Dear customer, it left." if "It left" in asked.text else "NOT_MY_ROLE I only write.",
    )
    finder = agent("Finder", call_tool("look_up", order=17), "It left on Monday.", tools=[look_up])
    manager = model(
        "manager",
        calls(brief("Writer", "Find the parcel")),
        calls(brief("Finder", "Find the parcel", leave_alone="The bill")),
        calls(brief("Finder", "Find the parcel", leave_alone="The bill")),
        calls(brief("Nobody", "Write the letter")),
        calls(brief("Writer", "Write the letter", use_results=["r2"])),
        quoting("Done.", "It left on Monday", "Dear customer"),
    )
    return open_job(manager, writer, finder)


@program("finished")
def nested():
    inner = Crew(
        name="warehouse",
        tasks=[
            task(
                "count",
                "Count {item}.",
                agent("Storeman", call_tool("stock", item="vase"), "Three are left.", tools=[stock]),
            )
        ],
    )
    expert = agent("Expert", "It cannot be mended.")
    clerk = agent(
        "Clerk",
        calls(("warehouse", {"item": "vase"}), ("Expert", {"task": "Judge it", "expected_output": "A line"})),
        quoting("We replace it.", "Three are left", "cannot be mended"),
        tools=[inner.as_tool(), expert.as_tool()],
    )
    return solo(clerk)


COMPLAINTS = {"complaints": ["A cracked vase.", "A double charge.", "A rude driver.", "A torn box."]}


def labels_for(asked):
    """Leaves out the second complaint, unless that is the only one."""
    topics = ["damage", "billing", "other", "damage"]
    ids = [n for n, text in enumerate(COMPLAINTS["complaints"]) if text in asked.text]
    return {"items": [{"id": n, "result": {"topic": topics[n]}} for n in ids if n != 1 or ids == [1]]}


def labelling(sorter):
    options = {"for_each": "complaints", "output_pydantic": Label, "batch_size": 3, "at_once": 1}
    return task("labels", "Label each of {complaints}.", sorter, **options)


@program("finished", inputs=COMPLAINTS)
def batches():
    def damaged(complaints, labels):
        log("effect: damaged")
        return [text for text, label in zip(complaints, labels, strict=True) if label.topic == "damage"]

    return Crew(tasks=[labelling(agent("Sorter", labels_for)), Step(damaged)])


@program("finished")
def typed():
    sorter = agent("Sorter", {"topic": "weather"}, '```json\n{"topic": "damage",}\n```')
    label = task("label", "Label this: {ticket}", sorter, output_json=Label)
    timer = agent("Timer", label_or_urgency)
    return Crew(tasks=[label, task("urgency", "Say how urgent it is.", timer, output_pydantic=Urgency)])


def guarded_task(**options):
    def is_polite(output):
        log(f"effect: is_polite {output.raw}")
        return (True, output.raw) if "Sorry" in output.raw else (False, "Apologise first.")

    def first_turn(asked):
        if asked.schema is None:
            return "Tough luck."
        if "Friday" in asked.text:
            return {"feedback": quoting("Good.", "noon")(asked), "passed": True}
        return {"feedback": "It names no day.", "passed": False}

    clerk = agent("Clerk", first_turn, "Sorry.", "Sorry, it comes on Friday.", "Sorry, Friday at noon.")
    return task("reply", "Answer this: {ticket}", clerk, guardrails=[is_polite, "Names a day."], **options)


@program("finished")
def guardrails():
    return Crew(tasks=[guarded_task()])


@program("finished")
def code_and_callbacks():
    def measure(ticket):
        log("effect: measure")
        return Urgency(level=len(ticket), due=date(2026, 5, 4))

    def is_urgent(measure):
        log("effect: is_urgent")
        return measure.level > 1000

    def is_apology(output):
        log("effect: is_apology")
        return "Sorry" in output.raw

    def before(inputs):
        return inputs | {"shop": "Vases"}

    def after(result):
        log("effect: after")
        return result

    def on_turn(turn):
        log(f"effect: on_turn {turn.text}")

    def on_task(output):
        log(f"effect: on_task {output.name}")

    tasks = [
        Step(measure),
        task("alarm", "Raise the alarm.", agent("Guard", "Alarm."), when=is_urgent),
        task("reply", "Answer for {shop}: {ticket}", agent("Clerk", "Sorry."), output_file="out/{shop}.txt"),
        task(
            "note",
            "Note it.",
            agent("Scribe", "Noted."),
            ConditionalTask,
            condition=is_apology,
            callback=announce,
        ),
    ]
    return Crew(
        tasks=tasks,
        before_kickoff_callbacks=[before],
        after_kickoff_callbacks=[after],
        step_callback=on_turn,
        task_callback=on_task,
    )


def fumbling_clerk(*more_replies):
    return agent(
        "Clerk",
        call_tool("look_up", order=0),
        call_tool("track", order=17),
        call_tool("look_up", order="seventeen"),
        calls(("look_up", {"order": 17}), ("terms", {}), ("stock", {"item": "vase"})),
        call_tool("archive", order=17),
        *more_replies,
        quoting("Found.", "the number 0", "parcel 17", "Returns are free", "last clause", "paid back 40"),
        tools=[look_up, terms, stock, archive, refund],
    )


@program("finished")
def tools():
    return solo(fumbling_clerk())


@program("finished", "degraded")
def out_of_turns():
    replies = call_tool("look_up", order=1), call_tool("look_up", order=2), "I found two parcels."
    return solo(agent("Clerk", *replies, tools=[look_up], max_iter=2))


@program("finished", "degraded")
def tools_refused():
    @tool(max_usage_count=1)
    def coupon(percent: int) -> str:
        """Give a discount."""
        log(f"effect: coupon {percent}")
        return "granted"

    @tool(idempotent=True)
    def poll() -> str:
        """See whether the parcel has come."""
        return "not yet"

    replies = [call_tool("coupon", percent=5), call_tool("coupon", percent=9), *[call_tool("poll")] * 4]
    return solo(agent("Clerk", *replies, "It has not come.", tools=[coupon, poll]))


def text_mode_clerk(*more_replies):
    llm = model(
        "Clerk",
        {"tool": "look_up", "arguments": {"order": 17}},
        *more_replies,
        quoting("Found.", "parcel 17", "paid back 40"),
        native_tools=False,
    )
    return agent("Clerk", llm=llm, tools=[look_up, refund])


@program("finished")
def text_tools():
    return solo(text_mode_clerk())


@program("finished", "degraded")
def text_tools_refused():
    unknown = {"tool": "track", "arguments": {"order": 17}}
    llm = model("Clerk", unknown, unknown, unknown, "I cannot track it.", native_tools=False)
    return solo(agent("Clerk", llm=llm, tools=[look_up]))


@program("finished", inputs=COMPLAINTS)
def batch_sent_back():
    tasks = [labelling(agent("Sorter", labels_for)), task("sales", "Sell a vase.", agent("Seller", "Buy."))]
    manager = manager_model(
        decide("labels", then="review"),
        decide("labels", note="Look twice."),
        decide(answer=["labels"]),  # only a new run is reminded that "sales" follows
    )
    return Crew(tasks=tasks, process="hierarchical", manager_llm=manager)


@program("finished")
def empty_reply():
    return solo(agent("Clerk", lambda asked: "Sorry." if "your answer" in asked.last.lower() else ""))


def compacting_clerk(after_compaction):
    def first_turn(asked):
        return after_compaction if "ledger page 1" in asked.text else call_tool("read_page", number=1)

    def second_turn(asked):
        if "paid back" in asked.text:
            return quoting("Balanced.", "ledger page 1", "ledger page 2", "paid back 40")(asked)
        return call_tool("read_page", number=2)

    overflow = Answer("context_length_exceeded", status=400)
    return agent("Clerk", first_turn, second_turn, overflow, tools=[read_page, refund])


@program("finished")
def compaction():
    return solo(compacting_clerk("The ledger balances."))


def planned_crew(*more_replies):
    def first_turn(asked):
        return call_tool("look_up", order=17) if asked.tools else "1. Think of the parcel."

    answer = quoting("Planned.", "Be brief", "Think of the parcel", "paid back 40")
    clerk = agent("Clerk", first_turn, *more_replies, answer, tools=[look_up, refund], reasoning=True)
    return solo(clerk, {"planning": True, "planning_llm": model("planner", {"reply": "1. Be brief."})})


@program("finished")
def planning():
    return planned_crew()


@program("finished", has_run_id=False, inputs=None)
def agent_kickoff():
    sorter = agent("Sorter", call_tool("look_up", order=17), {"topic": "damage"}, tools=[look_up])
    return lambda: sorter.kickoff("Label order 17.", response_format=Label).pydantic


@program("finished", has_run_id=False, inputs=None)
def lone_typed_call():
    llm = model("llm", label_or_urgency)
    return lambda: llm.call("Label a cracked vase.", response_model=Label)


def job(body, **options):
    def run(run_id=None):
        with record("job", run_id=run_id, **options):
            return body()

    return run


def direct_calls():
    llm = model(
        "llm",
        lambda asked: (
            label_or_urgency(asked) if asked.schema and "Be strict" not in asked.system else "No idea."
        ),
        {"topic": "billing"},
    )
    strict = [{"role": "system", "content": "Be strict."}, {"role": "user", "content": "A double charge."}]
    return [
        llm.call("Name a vase."),
        llm.call("A cracked vase.", response_model=Label),
        llm.call("A cracked vase.", response_model=Urgency),
        llm.call("A cracked vase.", response_model=Label),
        llm.call(strict, response_model=Label),
        model("formatted", label_or_urgency, response_format=Label).call("A torn box."),
    ]


def image_call():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}}
    message = {"role": "user", "content": [{"type": "text", "text": "Label this photo."}, image]}
    return model("eye", label_or_urgency).call([message], response_model=Label)


@program("finished", inputs=None)
def plain_code():
    def body():
        with record("part"):
            greeting = agent("Greeter", "Good day.").kickoff("Greet the customer.").raw
        return [*direct_calls(), greeting, sequential().kickoff(TICKET).raw]

    return job(body)


@program("finished", inputs=None)
def typed_call_with_image():
    return job(image_call)


@program("finished", "degraded")
def degraded():
    porter = agent("Porter", "NOT_MY_ROLE I only carry.")
    clerk = agent(
        "Clerk",
        calls(("courier", {"order": 17}), brief("Porter", "Price the vase")),
        "A courier is on the way.",
        tools=[courier],
        delegates_to=[porter],
    )
    return solo(clerk)


@program("finished", rerun_from="reply")
def rerun():
    clerk = agent(
        "Clerk",
        call_tool("send_mail", text="an apology"),
        quoting("Sent.", "mailed an apology", "Be warm"),
        tools=[send_mail],
    )
    summary = task("summary", "Summarise the day.", agent("Analyst", "A parcel broke."))
    return Crew(tasks=[summary, task("reply", "Answer this: {ticket}", clerk)])


# Unfinished runs

REFUND = call_tool("refund", order=17, amount=40)
HALF_REFUND = call_tool("refund", order=17, amount=20)


@program("unfinished", "failed")
def outage():
    def last_turn(asked):
        return Answer("the model is away", status=400) if is_writing() else "Sent."

    return solo(agent("Clerk", call_tool("send_mail", text="an apology"), last_turn, tools=[send_mail]))


@program("unfinished", "failed")
def never_valid():
    return solo(agent("Sorter", {"topic": "weather"}), output_pydantic=Label)


@program("unfinished", "failed")
def over_budget():
    replies = call_tool("look_up", order=17), call_tool("send_mail", text="an apology")
    clerk = agent("Clerk", *replies, quoting("Sent.", "parcel 17", "mailed"), tools=[look_up, send_mail])
    return solo(clerk, {"budget": Budget(calls=2 if is_writing() else 3)})


@program("unfinished", "paused", answers=(APPROVE,))
def approval():
    return solo(refunding_clerk())


@program("unfinished", "paused", answered_last=("edit", {"order": 17, "amount": 20}))
def approval_already_answered():
    return solo(refunding_clerk())


@program("unfinished", "paused", answered=(("deny", "Half at most."),), answers=(APPROVE,))
def approval_after_denial():
    return solo(refunding_clerk(HALF_REFUND))


@program("unfinished", "paused", answered=(("edit", {"order": 17, "amount": 5}),), answers=(APPROVE,))
def approval_after_edit():
    return solo(refunding_clerk(HALF_REFUND))


@program("unfinished", "paused", answers=(APPROVE,))
def approval_after_tool_errors():
    return solo(fumbling_clerk(REFUND))


@program("unfinished", "paused", answers=(APPROVE,))
def approval_after_timeout():
    @tool(timeout=0.05)
    async def phone() -> str:
        """Ring the depot."""
        log("effect: phone")
        await asyncio.Event().wait()

    replies = call_tool("phone"), call_tool("phone"), REFUND, quoting("Gave up.", "paid back 40")
    return solo(agent("Clerk", *replies, tools=[phone, refund]))


@program("unfinished", "paused", answers=(APPROVE,), inputs=None)
def approval_with_hooks():
    def add_rule(context):
        if len(context.messages) == 2:
            context.messages.append({"role": "user", "content": "Half at most."})

    def body():
        before_llm_call(add_rule)
        after_llm_call(lambda context: f"{context.response} Yours, the shop.")
        before_tool_call(lambda context: context.tool_name != "send_mail")
        try:
            summary = task("summary", "Summarise: {ticket}", agent("Analyst", "A parcel broke."))
            return Crew(tasks=[summary, task("reply", "Reply.", refunding_clerk())]).kickoff(TICKET).raw
        finally:
            clear_all_global_hooks()

    return job(body)


@program("unfinished", "paused", answers=(APPROVE,))
def approval_in_text_mode():
    return solo(text_mode_clerk({"tool": "refund", "arguments": {"order": 17, "amount": 40}}))


@program("unfinished", "paused", answers=(APPROVE,))
def approval_after_compaction():
    return solo(compacting_clerk(REFUND))


@program("unfinished", "paused", answers=(APPROVE,))
def approval_after_planning():
    return planned_crew(REFUND)


@program("unfinished", "paused", answers=(APPROVE,), inputs=COMPLAINTS)
def approval_in_batch():
    def first_turn(asked):
        return labels_for(asked) if "torn box" in asked.text else call_tool("look_up", order=17)

    last_turn = {"items": [{"id": 1, "result": {"topic": "billing"}}]}
    sorter = agent("Sorter", first_turn, labels_for, REFUND, last_turn, tools=[look_up, refund])
    return Crew(tasks=[labelling(sorter)])


@program("unfinished", "paused", answers=(APPROVE,))
def approval_in_delegation():
    clerk = refunding_clerk()
    accountant = agent(
        "Accountant",
        calls(brief("Clerk", "Pay the money back", leave_alone="The vase")),
        quoting("One charge is undone.", "paid back 40"),
        delegates_to=[clerk],
    )
    manager = manager_model(
        decide("triage", then="review"),
        decide("technical", then="review"),
        decide("billing", then="review"),
        decide(answer=["technical", "billing"]),
    )
    return desk(manager, billing=accountant)


@program("unfinished", "paused", answers=(APPROVE,))
def approval_in_nested_crew():
    inner = solo(refunding_clerk(), {"name": "refunds"})
    replies = call_tool("refunds", ticket="Order 17"), quoting("Passed on.", "paid back 40")
    return solo(agent("Receptionist", *replies, tools=[inner.as_tool()]))


@program("unfinished", "paused", answered=(("deny", "Too cold."),), answers=(("deny", "Longer."), APPROVE))
def human_input():
    clerk = agent("Clerk", "No.", quoting("Sorry.", "Too cold"), quoting("So sorry.", "Too cold", "Longer"))
    return solo(clerk, human_input=True, callback=announce)


@program("unfinished", "paused", answers=(("deny", "Name the hour."), APPROVE))
def human_input_after_guardrails():
    return Crew(tasks=[guarded_task(human_input=True)])


def then_pause(first):
    return lambda: [first(), solo(refunding_clerk()).kickoff(TICKET).raw]


@program("unfinished", "paused", answers=(APPROVE,), inputs=None)
def typed_calls_then_pause():
    return job(then_pause(direct_calls))


@program("unfinished", "paused", answers=(APPROVE,), inputs=None)
def typed_call_with_image_then_pause():
    return job(then_pause(image_call))


@program("unfinished", "paused", answers=(APPROVE,), rerun_from="reply")
def unfinished_rerun():
    def mail(asked):
        return call_tool("send_mail", text="a warm word" if "Be warm" in asked.text else "an apology")

    clerk = agent("Clerk", mail, quoting("Sent.", "mailed a warm word"), tools=[send_mail])
    summary = task("summary", "Summarise the day.", agent("Analyst", "A parcel broke."))
    return Crew(tasks=[summary, task("reply", "Answer this: {ticket}", clerk)])


@program("unfinished", "crashed", answers=(("happened", "receipt 881"),))
def killed_in_tool():
    replies = call_tool("look_up", order=17), call_tool("charge", order=17)
    return solo(
        agent("Clerk", *replies, quoting("Paid.", "parcel 17", "receipt 881"), tools=[look_up, charge])
    )


@program("unfinished", "crashed", answers=(("retry", None),))
def killed_in_step():
    def post(reply):
        crash()
        log(f"effect: post {reply}")
        return "posted"

    reply = task("reply", "Answer this: {ticket}", agent("Clerk", "Sorry."))
    return Crew(tasks=[reply, Step(post, idempotent=False)])


@program("unfinished", "crashed", answers=(("happened", "null"),))
def killed_in_callback():
    def publish(output):
        log("effect: publish")
        crash()

    summary = task("summary", "Summarise: {ticket}", agent("Analyst", "A parcel broke."), callback=publish)
    return Crew(tasks=[summary, task("reply", "Reply.", agent("Clerk", quoting("Sorry.", "parcel broke")))])


@program("unfinished", "crashed")
def killed_in_model_call():
    def last_turn(asked):
        crash()
        return quoting("Sent.", "mailed an apology")(asked)

    return solo(agent("Clerk", call_tool("send_mail", text="an apology"), last_turn, tools=[send_mail]))


# Redacted runs


def redacting():
    return Journal(redact=lambda text: re.sub(r"\b\d{16}\b", "[card]", text))


@program("redacted", inputs=CARD_TICKET)
def redacted_input():
    return solo(fumbling_clerk(), {"journal": redacting()})


@program("redacted")
def redacted_result():
    return solo(agent("Clerk", "Your card is 4000123412341234."), {"journal": redacting()})


@program("redacted", "paused", answers=(APPROVE,), inputs=CARD_TICKET)
def redacted_approval():
    return solo(refunding_clerk(), {"journal": redacting()})


@program("redacted", "paused", answers=(APPROVE,), inputs=None)
def redacted_typed_call_then_pause():
    def label():
        return model("llm", label_or_urgency).call(CARD_TICKET["ticket"], response_model=Label)

    return job(then_pause(label), journal=redacting())


# Knowledge and memory


def remembering(clerk, **options):
    policy = StringKnowledgeSource(content="Broken goods are replaced.", metadata={"source": "policy"})
    crew_options = {"name": "regulars", "memory": Memory(scope="{customer}"), "knowledge_sources": [policy]}
    return solo(clerk, crew_options, **options)


NOTE = "Ada prefers a refund of an order to her card."
ADA = TICKET | {"customer": "ada"}
RECALLED = "goods are replaced", "prefers a refund", "Order 17 gets a new vase"


@program("memory", inputs=ADA)
def knowledge_and_memory():
    return remembering(agent("Clerk", quoting("Order 17 gets a new vase.", *RECALLED[:2])))


@program("memory", inputs=ADA)
def typed_with_memory():
    return remembering(agent("Sorter", label_or_urgency), output_pydantic=Label)


@program("memory", "paused", answers=(APPROVE,), inputs=ADA)
def approval_with_memory():
    clerk = agent("Clerk", REFUND, quoting("Refunded.", *RECALLED, "paid back 40"), tools=[refund])
    manager = model(
        "manager", calls(brief("Clerk", "Refund order 17")), quoting("Done.", *RECALLED, "paid back 40")
    )
    lead = agent("Lead", llm=manager, delegates_to=[clerk])
    return remembering(lead)


# Flows


class Mood(Enum):
    CALM = "calm"
    CROSS = "cross"


@dataclass
class Parcel:
    order: int
    size: tuple


class Case(BaseModel):
    ticket: str = ""
    label: Label | None = None
    due: date | None = None
    notes: list[str] = []
    tags: set[str] = set()
    tries: int = 0


@program("flows")
def flow():
    class Drafting(Flow):
        @start()
        def gather(self):
            log("effect: gather")
            self.state["drafts"] = []
            self.state["kept"] = {
                "set": {1},
                "tuple": (1, "a"),
                "date": date(2026, 5, 4),
                "path": Path("out/a.txt"),
                "enum": Mood.CROSS,
                "dataclass": Parcel(17, (2, 3)),
                "model": Label(topic="other"),
            }
            return sequential().kickoff({"ticket": self.state["ticket"]})

        @listen(gather)
        def keep(self, result):
            self.state["reply"] = result.raw

        @router(keep)
        def begin(self):
            return "again"

        @listen("again")
        def draft(self):
            number = len(self.state["drafts"]) + 1
            self.state["drafts"].append(model("llm", f"Draft {number}.").call(f"Write draft {number}."))

        @router(draft)
        def judge(self):
            return "good" if len(self.state["drafts"]) == 2 else "again"

        @listen("good")
        def publish(self):
            log("effect: publish")
            return self.state["drafts"][-1], Mood.CALM

    return Drafting()


@program("flows", "paused", answers=(APPROVE,))
def flow_paused():
    is_dated = threading.Event()

    class Handling(Flow[Case]):
        @start()
        def sort(self):
            self.state.label = model("llm", label_or_urgency).call(self.state.ticket, response_model=Label)
            return Parcel(17, (2, 3))

        @listen(sort)
        def schedule(self, parcel):
            log("effect: schedule")
            self.state.due = date(2026, 5, 4)
            self.state.tags.add("dated")
            is_dated.set()
            return parcel.size

        @listen(sort)
        def settle(self, parcel):
            if is_writing():
                is_dated.wait()
            self.state.tries += 1
            urgency = model("timer", label_or_urgency).call(f"Order {parcel.order}", response_model=Urgency)
            self.state.notes.append(f"level {urgency.level}")
            self.state.notes.append(solo(refunding_clerk()).kickoff({"ticket": self.state.ticket}).raw)

        @listen(and_(schedule, settle))
        def close(self):
            log("effect: close")
            return self.state.notes

    return Handling()


def half_done_flow(*, overwrites):
    """One branch changes the state and is killed, after the other has finished and so recorded the state."""
    has_begun, has_ended = asyncio.Event(), asyncio.Event()

    class Counting(Flow[Case]):
        @start()
        def begin(self):
            self.state.notes.append("begun")

        @listen(begin)
        async def slow(self):
            self.state.tries += 1
            self.state.notes.append("slow")
            has_begun.set()
            if is_writing():
                await has_ended.wait()
            await model("llm", "Counted.").acall("Count the vases.")
            crash()
            log("effect: slow")

        @listen(begin)
        async def quick(self):
            await has_begun.wait()
            log("effect: quick")
            self.state.tags.add("quick")
            if overwrites:
                self.state.tries += 10

        @listen(quick)
        async def after_quick(self):
            has_ended.set()

        @listen(and_(slow, after_quick))
        def close(self):
            return self.state.tries

    return Counting()


@program("flows", "crashed")
def flow_half_done():
    return half_done_flow(overwrites=False)


@program("flows", "crashed")
def flow_half_done_and_overwritten():
    return half_done_flow(overwrites=True)


@program("flows", "crashed", answers=(("happened", "receipt 881"),))
def flow_in_doubt():
    class Paying(Flow):
        @start(idempotent=False)
        def pay(self):
            log("effect: pay")
            crash()

        @listen(pay)
        def thank(self, receipt):
            log("effect: thank")
            return receipt

    return Paying()


@program("flows", inputs={"id": "ada"})
def flow_persisted():
    @persist()
    class Visits(Flow):
        @start()
        def count(self):
            self.state["days"] = [*self.state.get("days", []), date(2026, 5, 4)]
            return self.state["days"]

    return Visits()


# Crews for `clearcrew serve`


def served(name):
    def first_turn(asked):
        order = int(re.search(r"Parcel (\d)", asked.text)[1])
        if "money" in asked.text:
            return call_tool("refund", order=order, amount=40)
        return call_tool("send_mail", text=f"word of {order}")

    def last_turn(asked):
        if is_writing() and "slowly" in asked.text:
            log("held")
            threading.Event().wait()
        return quoting("Served.", "paid back 40", *(f"mailed word of {n}" for n in range(5)))(asked)

    return solo(agent("Clerk", first_turn, last_turn, tools=[refund, send_mail]), {"name": name})


def named_crew():
    return served("counter")


def nameless_crew():
    return served(None)


SERVED_TICKETS = {
    "ok": "Parcel 1 is late.",
    "paused": "Parcel 2 is lost, so I want my money.",
    "crashed": "Parcel 3 travels slowly.",
    "queued": "Parcel 4 is wet.",
}
