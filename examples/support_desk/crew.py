"""A support desk. Only the specialists that a ticket needs are asked, and the customer gets one reply.

clearcrew run examples/support_desk ticket="I was charged twice this month."
"""

import json
from importlib.util import find_spec
from pathlib import Path

from clearcrew import Agent, Crew, Process, Task
from clearcrew.routing import ExampleRouter

triage = Agent(
    role="Triage Agent",
    goal="Say which teams a ticket is for",
    backstory="You sort the tickets of a computer shop.",
)
technician = Agent(
    role="Technical Specialist",
    goal="Get the customer's device or software working",
    backstory="You answer for a computer shop. A colleague handles all questions of money.",
)
accountant = Agent(
    role="Billing Specialist",
    goal="Put the customer's charges and invoices right",
    backstory="You answer for a computer shop. A colleague handles all technical faults.",
)

tasks = [
    Task(
        name="triage",
        description="Label an unclear ticket as technical, billing or both.\nTicket: {ticket}",
        expected_output="One word.",
        agent=triage,
    ),
    Task(
        name="technical",
        description="Help with the hardware or software fault in this ticket.\nTicket: {ticket}",
        expected_output="Two or three sentences to the customer, with steps to try. Only the fault.",
        agent=technician,
    ),
    Task(
        name="billing",
        description="Help with the charge, refund or invoice in this ticket.\nTicket: {ticket}",
        expected_output="Two or three sentences to the customer, on what we will do. Only the billing.",
        agent=accountant,
    ),
]

# The router costs no tokens, and leaves what it is unsure of to the manager. It needs the `local` extra.
examples = json.loads(Path(__file__).with_name("examples.json").read_text(encoding="utf-8"))
router = ExampleRouter(on="ticket", examples=examples) if find_spec("fastembed") else None

crew = Crew(
    name="support desk",
    agents=[triage, technician, accountant],
    tasks=tasks,
    process=Process.hierarchical,
    router=router,
)

# What `clearcrew run` uses when no ticket is given.
inputs = {"ticket": "My laptop overheats and shuts down. Also, I was charged twice for my order."}

if __name__ == "__main__":
    print(crew.kickoff(inputs))
