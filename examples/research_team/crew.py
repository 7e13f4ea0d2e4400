"""A supervisor splits an open question between a researcher, a coder and a writer.

clearcrew run examples/research_team question="What are 500 dollars put into silver five years ago worth today?"

CHEAP_MODEL names the supervisor's model. With SERPER_API_KEY, TAVILY_API_KEY or SEARXNG_URL the researcher
searches the web, and otherwise the folder beside this file. The coder needs bubblewrap: see docs/tools.md.
"""

import os
from pathlib import Path

from clearcrew import Agent, Crew, Process, Task
from clearcrew.tools import FetchPage, RunPython, SearchFiles, WebSearch

if any(map(os.getenv, ["SERPER_API_KEY", "TAVILY_API_KEY", "SEARXNG_URL"])):
    search, more = WebSearch(), [FetchPage()]
else:
    search, more = SearchFiles(Path(__file__).with_name("documents"), results=3, result_as_answer=True), []
python = RunPython()

researcher = Agent(
    role="Researcher",
    goal="Find prices and other facts",
    backstory="You search before you answer, and report only what you found. You do no sums.",
    tools=[search, *more],
)
coder = Agent(
    role="Coder",
    goal="Work out the one figure that is asked for",
    backstory="You have no files. You put the figures that you need into variables, and Python does the sums.",
    tools=[python],
)
writer = Agent(role="Writer", goal="Write up finished results", backstory="You add no figure of your own.")

crew = Crew(
    name="research team",
    agents=[researcher, coder, writer],
    tasks=[
        Task(
            name="answer",
            description="{question}\nHave the facts found, then the sums worked out, then the result written up.",
            expected_output="A short paragraph with the figures.",
            must_use=[search, python],  # models like to answer from memory, and to do sums in their heads
        )
    ],
    process=Process.hierarchical,
    manager_llm=os.getenv("CHEAP_MODEL"),
)
inputs = {"question": "What are 1000 dollars put into gold five years ago worth today?"}

if __name__ == "__main__":
    print(crew.kickoff(inputs))
