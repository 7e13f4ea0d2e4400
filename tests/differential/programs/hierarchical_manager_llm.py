"""A technical ticket, in a crew that also has a billing task."""

import json

from crewai import Agent, Crew, Process, Task

technician = Agent(role="Technician", goal="Fix things", backstory="Handy")
accountant = Agent(role="Accountant", goal="Settle bills", backstory="Exact")
tasks = [
    Task(
        name="technical",
        description="{ticket} [[say Clean the fan]]",
        expected_output="A reply",
        agent=technician,
    ),
    Task(
        name="billing", description="{ticket} [[say Refunded]]", expected_output="A reply", agent=accountant
    ),
]
crew = Crew(agents=[technician, accountant], tasks=tasks, process=Process.hierarchical, manager_llm="gpt-4o")
result = crew.kickoff(inputs={"ticket": "It overheats [[route technical]]"})
print(json.dumps({"raw": result.raw, "raws": [output.raw for output in result.tasks_output]}))
