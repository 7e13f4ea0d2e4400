"""A support desk. Only the specialists that a ticket needs are asked, and the customer gets one reply.

clearcrew run examples/support_desk ticket="I was charged twice this month."
clearcrew chat examples/support_desk
"""

import json
import re
from importlib.util import find_spec
from pathlib import Path

from clearcrew import Agent, Crew, Journal, Process, Task, current, tool
from clearcrew.routing import ExampleRouter
from clearcrew.tools import AskUser

CHARGED_TWICE = {1042: 89, 1077: 19}  # dollars, by order. A real desk would ask its payment provider
MAKES = re.compile(r"\b(acer|asus|dell|hp|lenovo|macbook|thinkpad)\b", re.IGNORECASE)


@tool(approve=lambda order: current().deps.get(order, 0) > 50, result_as_answer=True)
def refund(order: int) -> str:
    """Refund the second charge, if an order was charged twice."""
    if order not in current().deps:
        return f"Order {order} was charged only once, so nothing was refunded."
    return f"We have refunded ${current().deps[order]}, the second charge for order {order}."


def laptop_is_unknown(ticket: str) -> bool:
    """Only a customer who is in a conversation can be asked, and nobody is asked twice."""
    run = current()
    if not run.session or "laptop" not in ticket.lower() or MAKES.search(ticket):
        return False
    return not any(turn["questions"] for turn in Journal(run.journal).history(run.session))


def names_order(ticket: str) -> bool:
    return bool(re.search(r"order\D{0,10}\d", ticket, re.IGNORECASE))


triage = Agent(
    role="Triage Agent",
    goal="Find out what a customer needs",
    backstory="You sort the tickets of a computer shop.",
)
technician = Agent(
    role="Technical Specialist",
    goal="Get the customer's device or software working",
    backstory="You write to the customers of a computer shop, about technical faults only.",
)
accountant = Agent(
    role="Billing Specialist",
    goal="Put the customer's charges and invoices right",
    backstory="You write to the customers of a computer shop, about money only.",
)

# Each instruction follows its ticket, because a small model heeds the end of a prompt most.
tasks = [
    Task(
        name="laptop",
        description="Ticket: {ticket}\nAsk the customer which make and model of laptop it is.",
        expected_output="The make and model.",
        agent=technician,
        tools=[AskUser(result_as_answer=True)],
        must_use=["ask_user"],
        when=laptop_is_unknown,
        internal=True,  # it informs another task, and is never the reply
    ),
    Task(
        name="technical",
        description="Ticket: {ticket}\nHelp with the hardware or software fault in it.",
        expected_output="What to try, in at most 15 words.",
        agent=technician,
        context=["laptop"],
    ),
    Task(
        name="refund",
        description="Ticket: {ticket}\nRefund any second charge for the order in it.",
        expected_output="What was refunded.",
        agent=accountant,
        tools=[refund],
        must_use=[refund],
        when=names_order,
        internal=True,
    ),
    Task(
        name="billing",
        description="Ticket: {ticket}\nHelp with the charge, refund or invoice in it.",
        expected_output="How we will correct the bill, in at most 15 words.",
        agent=accountant,
        context=["refund"],
    ),
    Task(
        name="triage",
        description="Ticket: {ticket}\nIt names nothing that we can help with. If it thanks us, say that we are "
        "glad. Otherwise ask what is wrong.",
        expected_output="One polite sentence to the customer.",
        agent=triage,
        fallback=True,  # it runs only if neither specialist fits
    ),
]

# The router costs no tokens, and leaves what it is unsure of to the manager. It needs the `local` extra.
examples = json.loads(Path(__file__).with_name("examples.json").read_text(encoding="utf-8"))
router = ExampleRouter(on="ticket", examples=examples) if find_spec("onnxruntime") else None

crew = Crew(
    name="support desk",
    agents=[triage, technician, accountant],
    tasks=tasks,
    process=Process.hierarchical,
    router=router,
    deps=CHARGED_TWICE,
    merge="sections",  # a larger model can write one reply of the two: merge="model"
)

# What `clearcrew run` uses when no ticket is given.
inputs = {"ticket": "My laptop overheats and shuts down. Also, I was charged twice for my order."}

if __name__ == "__main__":
    print(crew.kickoff(inputs))
