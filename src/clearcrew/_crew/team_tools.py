"""An agent or a crew, offered as a tool. In a run, calling one is a delegation."""

from __future__ import annotations

from typing import Any

from clearcrew.tools import BaseTool


class AgentTool(BaseTool):
    agent: Any

    def _run(self, task: str, expected_output: str = "Your answer.") -> str:
        return str(self.agent.kickoff(f"{task}\n{expected_output}").raw)


class CrewTool(BaseTool):
    crew: Any

    def _run(self, **inputs: Any) -> str:
        return str(self.crew.kickoff(inputs).raw)
