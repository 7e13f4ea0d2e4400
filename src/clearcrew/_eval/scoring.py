"""Cases, and the marks that a result earns: by a case's expectations, a user's scorer or a model as judge."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any, NamedTuple

from pydantic import BaseModel

import clearcrew._prompts as prompts
from clearcrew._agent.llm import LLM
from clearcrew._agent.loop import ask_structured
from clearcrew._agent.parts import compose, input_block, output_block
from clearcrew._matching import normalize_text
from clearcrew._runtime.config import JournalLike, RunConfig
from clearcrew._runtime.runner import execute_run
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew._types import Part
from clearcrew.errors import SetupError

NOTHING = "(nothing)"  # the label of a value that is missing
_EXPECT_PREFIXES = "expect_", "expected_"
_SET_METRICS = "tasks", "flagged"
_DECIMAL = re.compile(r"-?\d+\.\d+")
_BOOLEAN_WORDS = {"yes": "true", "no": "false"}


@dataclass(frozen=True, slots=True)
class EvalCase:
    """One row of a file of cases. A scorer is given it.

    Attributes:
        number: Its place in the file, from 1.
        inputs: The inputs of its runs.
        expect: The expected value of each metric.
    """

    number: int
    inputs: dict[str, Any]
    expect: dict[str, Any]


def read_cases(rows: Any, renamed: Mapping[str, str]) -> list[EvalCase]:
    """A column called expect_X is an expectation, and any other an input. A blank cell expects nothing."""
    if not isinstance(rows, list) or not rows or not all(isinstance(row, Mapping) for row in rows):
        raise SetupError("Cases are a table, or JSON Lines of objects, with at least one row.")
    if missing := [name for name in renamed if name not in rows[0]]:
        raise SetupError(
            f"The cases have no column {missing[0]!r} to rename. They have: {', '.join(rows[0])}."
        )
    return [_read_case(number, row, renamed) for number, row in enumerate(rows, 1)]


def _read_case(number: int, row: Mapping[str, Any], renamed: Mapping[str, str]) -> EvalCase:
    inputs: dict[str, Any] = {}
    expect: dict[str, Any] = {}

    def add(values: dict[str, Any], name: str, value: Any) -> None:
        if name in values:
            what = "input" if values is inputs else "expectation"
            raise SetupError(f"case {number}: two columns give the {what} {name!r}. Remove or rename one.")
        values[name] = value

    for column, value in row.items():
        name = renamed.get(column, column)
        if name in ("inputs", "expect") and isinstance(value, Mapping):
            for key, member in value.items():
                add(inputs if name == "inputs" else expect, key, member)
        elif not name.startswith(_EXPECT_PREFIXES):
            add(inputs, name, value)
        elif value != "":
            add(expect, name.partition("_")[2], value)
    return EvalCase(number, inputs, {name: value for name, value in expect.items() if value is not None})


class Mark(NamedTuple):
    """What was expected, and what came. Sets give precision and recall, and labels a confusion table."""

    expected: str | frozenset[str]
    got: str | frozenset[str]

    @property
    def is_right(self) -> bool:
        return self.expected == self.got


class _Members(list[Any]):
    """Values that are compared as a set, but need not be hashable."""


def answer_of(result: Any) -> Any:
    """The text of a crew's output. A flow or a function may return anything, which is its own answer."""
    return getattr(result, "raw", result)


def marks_for(case: EvalCase, result: Any) -> dict[str, list[Mark]]:
    """The marks for each of a case's expectations. A failed run's result is None, and misses them all."""
    return {metric: _metric_marks(metric, expected, result) for metric, expected in case.expect.items()}


def _metric_marks(metric: str, expected: Any, result: Any) -> list[Mark]:
    if metric in ("contains", "absent"):
        wanted = "present" if metric == "contains" else "absent"
        return [_phrase_mark(phrase, wanted, result) for phrase in _members(expected)]
    got = None if result is None else _find_value(metric, result)
    if metric in _SET_METRICS or isinstance(got, list | tuple | set) or isinstance(expected, list):
        members = _members(expected, at_commas=metric == "tasks")
        return [_compare(_Members(members), _Members([None] if got is None else _members(got)))]
    return [_compare(expected, got)]


def _phrase_mark(phrase: object, wanted: str, result: Any) -> Mark:
    if result is None:
        return Mark(f"{phrase}: {wanted}", NOTHING)
    is_present = normalize_text(str(phrase)) in normalize_text(str(answer_of(result)))
    return Mark(f"{phrase}: {wanted}", f"{phrase}: {'present' if is_present else 'absent'}")


def _find_value(metric: str, result: Any) -> Any:
    """What a result has for a metric: a field of its answer, else a task's output, else a field of one."""
    if metric == "answer":
        return answer_of(result)
    if metric == "tasks" and hasattr(result, "answered_by"):
        return result.answered_by
    answer, others = result, []
    if outputs := getattr(result, "tasks_output", None):
        answer = result.items or result.to_dict()
        others = [{output.name: output._value for output in outputs}]
        others += [output._value for output in reversed(outputs)]
    for value in [answer, *others]:
        fields = dict(value) if isinstance(value, BaseModel | Mapping) else {}
        if metric in fields:
            return fields[metric]
    if metric not in _SET_METRICS or not isinstance(answer, list | tuple | set):
        return None
    if all(flag is None or isinstance(flag, bool) for flag in answer):
        return [position for position, flag in enumerate(answer) if flag]
    return answer


def _members(value: Any, *, at_commas: bool = False) -> list[Any]:
    """The members of a collection, or of a cell that lists them."""
    if not isinstance(value, str):
        return list(value) if isinstance(value, Iterable) else [value]
    members = (member.strip() for member in re.split(r"[;|,+]" if at_commas else "[;|]", value))
    return [member for member in members if member not in ("", "none")]


def _compare(expected: Any, got: Any) -> Mark:
    """Each side is a value, or a set of values.

    Cells are text, so 'Yes' is True beside a boolean, and '12.0' is 12 beside a number. Beside text they stay
    as typed, as the version 1.10 is not 1.1.
    """
    sides = [side if isinstance(side, set | frozenset | _Members) else [side] for side in (expected, got)]
    values = [value.value if isinstance(value, enum.Enum) else value for side in sides for value in side]
    has_boolean = any(isinstance(value, bool) for value in values)
    has_number = any(isinstance(value, Number) and not isinstance(value, bool) for value in values)

    def label(value: Any) -> str:
        text = _label(value)
        if has_number and _DECIMAL.fullmatch(text):
            return text.rstrip("0").rstrip(".")
        return _BOOLEAN_WORDS.get(text, text) if has_boolean else text

    def labels(side: Any) -> str | frozenset[str]:
        return frozenset(map(label, side)) if isinstance(side, set | frozenset | _Members) else label(side)

    return Mark(labels(expected), labels(got))


def _label(value: Any) -> str:
    """A value without the case and spacing that comparisons ignore."""
    if value is None:
        return NOTHING
    if isinstance(value, enum.Enum):
        value = value.value
    return " ".join(str(value).casefold().split())


def scorer_marks(scorer: str, score: Any) -> list[Mark]:
    """A scorer gives True or False, an (expected, got) pair, a list of those, or None where it does not apply."""
    if score is None:
        return []
    if isinstance(score, list):
        return [mark for each in score for mark in scorer_marks(scorer, each)]
    if isinstance(score, bool):
        return [Mark("pass", "pass" if score else "fail")]
    if not isinstance(score, tuple) or len(score) != 2:
        raise SetupError(f"The scorer {scorer!r} returned {score!r}. Return a bool, or (expected, got).")
    return [_compare(*score)]


class _JudgeVerdict(BaseModel, defer_build=True):
    reason: str
    passed: bool


class Judge:
    """Asks a model whether the answer, or one task's output, meets a rule. The report names the model."""

    def __init__(self, rule: str, llm: object = None, *, task: str | None = None) -> None:
        if not isinstance(llm, LLM | str | None):
            raise SetupError(f"A judge is an LLM or a model's name, not {llm!r}. Pass one as eval_llm=.")
        self._rule, self._task = rule, task
        self._llm = llm if isinstance(llm, LLM) else LLM(llm)
        self.name = f"{task or rule} (judged by {self._llm.model})"

    async def score(self, case: EvalCase, result: Any, trial_id: str, journal: JournalLike) -> bool | None:
        """Judge a trial's result, in a run of its own. None if the task to be judged did not run."""
        if result is None:
            return False
        if self._task:
            result = next((output for output in result.tasks_output if output.name == self._task), None)
            if result is None:
                return None
        question = compose(prompts.JUDGE, rule=[Part("instructions", self._rule, "rule")])
        for name, value in case.inputs.items():
            question += input_block(name, str(value))
        question += output_block(self._task or "crew", str(answer_of(result)))

        async def ask(scope: Scope) -> bool:
            verdict = await ask_structured(scope, self._llm._chain(), "direct", question, _JudgeVerdict)
            scope.finish(verdict.model_dump_json())
            return verdict.passed

        # A resumed evaluation finds the run by this id, so it is made of the user's words alone.
        run_id = f"{trial_id}-judge-{digest(self._task or '', self._rule, self._llm.model)[:4]}"
        return await execute_run(RunConfig("judge", run_id=run_id, journal=journal), ask)
