"""A supervisor splits an open question between a researcher, a coder and a writer.

clearcrew run examples/research_team question="What are 500 dollars put into silver five years ago worth today?"

CHEAP_MODEL names the supervisor's model. With SERPER_API_KEY, TAVILY_API_KEY or SEARXNG_URL the researcher
searches the web, and otherwise the folder beside this file. The coder needs bubblewrap: see docs/tools.md.
"""

import os
from pathlib import Path

from clearcrew import Agent, Crew, Journal, Process, Task, current
from clearcrew.tools import FetchPage, RunPython, SearchFiles, WebSearch

if any(map(os.getenv, ["SERPER_API_KEY", "TAVILY_API_KEY", "SEARXNG_URL"])):
    sources = [WebSearch(), FetchPage()]
else:
    sources = [SearchFiles(Path(__file__).with_name("documents"))]

researcher = Agent(
    role="Researcher",
    goal="Find prices and other facts",
    backstory="You search before you answer, and report only what you found.",
    tools=sources,
)
coder = Agent(
    role="Coder",
    goal="Do arithmetic on figures that were found",
    backstory="You work out every sum by running Python, never in your head.",
    tools=[RunPython()],
)
writer = Agent(role="Writer", goal="Write up finished results", backstory="You add no figure of your own.")


def worked_out_by_code(output):
    """Models like to do sums in their heads. The journal knows whether any code ran."""
    here = current()
    query = "SELECT 1 FROM tool_calls WHERE run_id = ? AND tool = 'run_python' AND status = 'ok'"
    if Journal(here.journal).sql(query, [here.run_id]):
        return True, output
    return False, "No code has run. Delegate the sums to the Coder, and give it the figures."


crew = Crew(
    name="research team",
    agents=[researcher, coder, writer],
    tasks=[
        Task(
            name="answer",
            description="{question}\nHave the facts found, then the sums worked out, then the result written up.",
            expected_output="A short paragraph with the figures.",
            guardrail=worked_out_by_code,
        )
    ],
    process=Process.hierarchical,
    manager_llm=os.getenv("CHEAP_MODEL"),
)
inputs = {"question": "What are 1000 dollars put into gold five years ago worth today?"}

if __name__ == "__main__":
    print(crew.kickoff(inputs))
