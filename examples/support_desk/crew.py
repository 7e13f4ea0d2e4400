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
        name="technical",
        description="Ticket: {ticket}\nHelp with the hardware or software fault in it.",
        expected_output="What to try, in at most 15 words.",
        agent=technician,
    ),
    Task(
        name="billing",
        description="Ticket: {ticket}\nHelp with the charge, refund or invoice in it.",
        expected_output="How we will correct the bill, in at most 15 words.",
        agent=accountant,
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
router = ExampleRouter(on="ticket", examples=examples) if find_spec("fastembed") else None

crew = Crew(
    name="support desk",
    agents=[triage, technician, accountant],
    tasks=tasks,
    process=Process.hierarchical,
    router=router,
    merge="sections",  # a larger model can write one reply of the two: merge="model"
)

# What `clearcrew run` uses when no ticket is given.
inputs = {"ticket": "My laptop overheats and shuts down. Also, I was charged twice for my order."}

if __name__ == "__main__":
    print(crew.kickoff(inputs))
