"""Writing a task's `output_file`: where it goes, and what it may replace."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import clearcrew._prompts as prompts
from clearcrew._agent.parts import fill_parts, placeholders
from clearcrew._agent.structured_output import AnswerRejected
from clearcrew._atomic import is_marked, is_stream, replace_file
from clearcrew._console import tell
from clearcrew._crew.definitions import BaseTask, CrewDefinition
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node, task_names
from clearcrew._crew.state import CrewState
from clearcrew._findings import Fault
from clearcrew._json import parse_if_json
from clearcrew._runtime.activity import journal_of
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1
from clearcrew._runtime.user_code import call_recorded
from clearcrew._text import digest
from clearcrew._threads import in_thread
from clearcrew._tool_names import find_name
from clearcrew._types import ToolCall
from clearcrew.errors import ClearCrewError, SetupError
from clearcrew.journal import Journal

_MAX_REPORT_BYTES = 64 * 2**20
_OWN_FILES = "Give each its own output_file."
_EARLIER_WRITES = """SELECT step.output AS written, task.output AS raw FROM spans step
    JOIN spans task ON task.run_id = step.run_id AND task.span_id = step.parent_id
    WHERE step.name = :name AND step.kind = 'code' AND step.status = 'ok'"""


class _Target(NamedTuple):
    path: Path
    folder: Path | None  # that an input must stay in, or None if the author named the file

    @property
    def step_name(self) -> str:
        return f"writing {self.path}"

    @property
    def identity(self) -> str:
        # Folded everywhere, so that a crew does not lose a file once it is moved to macOS or Windows.
        return os.path.realpath(self.path).casefold()


def _find_target(name: str, task: BaseTask, inputs: Inputs) -> _Target:
    """An input may name a file or a subfolder, but not climb out."""
    parts = fill_parts(str(task.output_file), inputs, "instructions", "output_file")
    written = "".join(part.text for part in parts)
    if all(part.kind != "input" for part in parts):
        return _Target(Path(written).expanduser(), None)
    path, folder = written, ""
    if parts[0].kind != "input":  # only the author's own text may say `~`, or name the folder
        path, folder = os.path.expanduser(written), os.path.expanduser(os.path.dirname(parts[0].text))
    real = os.path.realpath(folder)
    if "\0" in path or Path(real) not in Path(os.path.realpath(path)).parents:
        raise SetupError(f"task {name!r} would write to {written!r}, outside {real}. Check its inputs.")
    return _Target(Path(path), Path(folder))


def output_path(state: CrewState, node: Node) -> Path | None:
    """Where a task's output is written."""
    return _find_target(node.name, node.task, state.inputs).path if node.task.output_file else None


def check_output_files(state: CrewState) -> None:
    """Raise if a task cannot give the format that its file's name promises, or if two tasks name one file."""
    writers: dict[str, list[Node]] = {}
    for node in state.plan.nodes:
        if not node.task.output_file:
            continue
        from clearcrew._crew.output_formats import WrongFormat, check_format

        if state.names_only:
            target = _Target(Path(node.task.output_file).expanduser(), None)
        else:
            target = _find_target(node.name, node.task, state.inputs)
        try:
            check_format(node, target.path.suffix.lower())
        except WrongFormat as error:
            problem = f"task {node.name!r} cannot write {target.path}: {error.problem}. {error.fix}"
            raise node.task._with_location(SetupError(problem)) from None
        if not is_stream(target.path):
            writers.setdefault(target.identity, []).append(node)
    for first, *others in writers.values():
        # Tasks with a `when` may be alternatives. If two do run, the second is stopped at its write.
        if others and not all(node.when for node in (first, *others)):
            raise others[0].task._with_location(SetupError(f"{_shared_file(first, others[0])}. {_OWN_FILES}"))


def _shared_file(first: Node, second: Node) -> str:
    return (
        f"the tasks {first.name!r} and {second.name!r} both write {second.task.output_file}, so one output "
        "would be lost"
    )


def check_files_of_items(crew: CrewDefinition, items: Sequence[Inputs]) -> None:
    """Raise if two items of `kickoff_for_each` would write one file."""
    for name, task in zip(task_names(crew.tasks), crew.tasks, strict=True):
        wanted = placeholders(str(task.output_file or ""))
        if not task.output_file or task.when or (wanted and crew.before_kickoff_callbacks):
            continue
        seen: dict[str, int] = {}
        for position, inputs in enumerate(items):
            target = _find_target(name, task, inputs)
            if seen.setdefault(target.identity, position) != position and not is_stream(target.path):
                raise SetupError(
                    f"Items {seen[target.identity]} and {position} would both write {target.path}, so one output "
                    f"would be lost. Put an input that differs in the output_file of task {name!r}."
                )


async def check_before_run(state: CrewState, scope: Scope) -> None:
    """Refuse, before any call, a run whose files could not be written. One that has begun is left to go on."""
    nodes = [node for node in state.plan.nodes if node.task.output_file]
    if not nodes or scope.record:
        return
    check_output_files(state)
    for node in nodes:
        target = _find_target(node.name, node.task, state.inputs)
        if obstacle := await in_thread(_find_obstacle, target, journal_of[scope.run]):
            raise SetupError(f"task {node.name!r} cannot write {target.path}: {obstacle[0]}. {obstacle[1]}")


def check_answer_format(state: CrewState, node: Node, output: TaskOutput, scope: Scope) -> None:
    """Reject a model's text that is not in the format of its task's file, so that it is asked for again."""
    path = output_path(state, node)
    if not path or is_format_1(scope) or not isinstance(output._answer(), str):
        return
    from clearcrew._crew.output_formats import WrongFormat, render

    try:
        render(output, path.suffix.lower())
    except WrongFormat as error:
        feedback = prompts.REJECTED.format(feedback=f"{path.name}: {error.problem}")
        problem = f"{path} was not written: {error.problem}"
        raise AnswerRejected("invalid-output", problem, feedback, error.fix) from None


def written_by_agent(state: CrewState, node: Node, calls: Sequence[ToolCall]) -> str:
    """What a task's own calls of file tools have put in its `output_file`, which its answer will replace."""
    task = node.agent_task
    if not (calls and (path := output_path(state, node))):
        return ""
    tools = {tool._spec().name: tool for tool in state.team.tools(state.team.agent_for(task), task)}
    for call in reversed(calls):
        tool, arguments = tools.get(find_name(call.name, tools) or ""), parse_if_json(call.arguments)
        written = tool._file_written(arguments) if tool and isinstance(arguments, dict) else None
        if written and os.path.realpath(written[0]) == os.path.realpath(path):
            return written[1]
    return ""


def check_answer_holds(state: CrewState, node: Node, written: str, answer: str) -> None:
    """Reject an answer such as "I wrote the file", which would take the place of the agent's report."""
    is_held = "".join(written.split()) in "".join(answer.split())
    if not is_held and parse_if_json(written) != parse_if_json(answer) and (path := output_path(state, node)):
        problem = f"the agent wrote {path} with a tool, and its answer would replace that with other text"
        fix = "Remove the task's output_file, or the tool that writes files."
        raise AnswerRejected("invalid-output", problem, prompts.REPLACES_FILE.format(name=path.name), fix)


async def write_output_file(state: CrewState, node: Node, output: TaskOutput, scope: Scope) -> None:
    if not node.task.output_file:
        return
    target, journal = _find_target(node.name, node.task, state.inputs), journal_of[scope.run]
    is_old = is_format_1(scope)

    def write() -> str:
        if node.when and not is_old and not is_stream(target.path):
            _check_is_only_writer(state, node, target)
        return _write(target, _render(target, output, is_old=is_old), journal)

    step = scope.child("output_file", "code", target.step_name)
    await call_recorded(step, digest(output.raw), write, side_effect="idempotent")


def _check_is_only_writer(state: CrewState, node: Node, target: _Target) -> None:
    for other in state.plan.nodes:
        has_written = other is not node and other.task.output_file and other.name in state.outputs
        if has_written and _find_target(other.name, other.task, state.inputs).identity == target.identity:
            raise Fault("tool-error", _shared_file(other, node), _OWN_FILES)


def _render(target: _Target, output: TaskOutput, *, is_old: bool) -> bytes:
    from clearcrew._crew.output_formats import WrongFormat, render

    try:
        return render(output, target.path.suffix.lower())
    except WrongFormat as error:
        if not is_old:
            problem = f"{target.path} was not written: {error.problem}"
            raise Fault("invalid-output", problem, error.fix) from None
        # The run has been paid for, and began when any file got the output as text.
        tell(f"warning: {target.path} gets plain text, as the older release began this run: {error.problem}.")
        return render(output, "") if output.raw else b""


def _write(target: _Target, data: bytes, journal: Journal) -> str:
    """Gives the file's digest. As the step's result, it tells a later run that a run wrote the file."""
    if obstacle := _find_obstacle(target, journal, data):
        raise Fault("tool-error", f"{target.path} was not written: {obstacle[0]}", obstacle[1])
    try:
        target.path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(target.path, data, mark=target.folder is not None)
    except OSError as error:
        problem = f"{target.path} was not written: {error.strerror}"
        raise Fault("tool-error", problem, "Put that right, then resume.") from error
    return _digest_of(data)


def _find_obstacle(target: _Target, journal: Journal, data: bytes | None = None) -> tuple[str, str] | None:
    """Why a file may not be written, and what to do about it."""
    path = target.path
    if os.path.isdir(path):
        return "it is a folder", "Name a file."
    if target.folder is None:
        return None
    from clearcrew.files._private import has_private_name, is_private

    fix = "Move that file, or give output_file a folder of its own, such as reports/."
    if has_private_name(path, target.folder):
        return "a file of that name holds keys or runs", "Check the inputs."
    if not os.path.exists(path) or is_marked(path):
        return None
    with contextlib.suppress(OSError):
        is_report = path.is_file() and path.stat().st_size <= _MAX_REPORT_BYTES
        if is_report and not is_private(path, target.folder):
            old = path.read_bytes()
            if old == data or _is_on_record(target, old, journal):
                return None
    return "an input names it, and it holds what no run wrote", fix


def _is_on_record(target: _Target, data: bytes, journal: Journal) -> bool:
    """Whether a run wrote these bytes there. A run of format 1 kept no digest, but only its task's output."""
    try:
        writes = journal.sql(_EARLIER_WRITES, {"name": target.step_name})
    except ClearCrewError:
        return False
    text = data.decode(errors="replace").replace(os.linesep, "\n")
    return any(
        parse_if_json(write["written"]) == _digest_of(data)
        or parse_if_json(write["raw"]) == parse_if_json(text)
        for write in writes
    )


def _digest_of(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()
