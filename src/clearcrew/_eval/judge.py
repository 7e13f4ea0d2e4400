"""A model as a scorer."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel

import clearcrew._prompts as prompts
from clearcrew._agent.llm import LLM
from clearcrew._agent.parts import input_block, output_block
from clearcrew._eval.cases import Case
from clearcrew.errors import SetupError


class _Verdict(BaseModel, defer_build=True):
    reason: str
    passed: bool


class Judge:
    """Asks a model whether the answer, or one task's output, meets a rule. The report names the model."""

    def __init__(self, rule: str, llm: LLM | str | None = None, *, task: str | None = None) -> None:
        if not isinstance(llm, LLM | str | None):
            raise SetupError(f"A judge is an LLM or a model's name, not {llm!r}. Pass one as eval_llm=.")
        self._rule, self._task = rule, task
        self._llm = llm if isinstance(llm, LLM) else LLM(llm)
        self.__name__ = f"{task or rule} (judged by {self._llm.model})"

    async def __call__(self, case: Case, result: Any) -> bool | None:
        if result is not None and self._task:
            result = next((output for output in result.tasks_output if output.name == self._task), None)
            if result is None:
                return None
        if result is None:
            return False
        parts = [part for name, value in case.inputs.items() for part in input_block(name, str(value))]
        parts += output_block(self._task or "crew", str(getattr(result, "raw", result)))
        prompt = prompts.JUDGE.format(rule=self._rule) + "".join(part.text for part in parts)
        return (await self._llm.acall(prompt, response_model=_Verdict)).passed
