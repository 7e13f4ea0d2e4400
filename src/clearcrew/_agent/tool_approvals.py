"""Where a person comes into a tool's call: whether it needs approval, getting that, and asking the user."""

from __future__ import annotations

import itertools
from collections.abc import Awaitable, Callable

import clearcrew._prompts as prompts
from clearcrew._agent.tool_arguments import CallArguments
from clearcrew._agent.tool_calls import ToolInvocation, ToolOutcome, ToolRefused
from clearcrew._json import Json, dumps
from clearcrew._keys import scrub
from clearcrew._own_names import IDENTITY_FIELD, OwnName, own_name
from clearcrew._runtime.changes import StepRequest, run_changed
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import may_still_call, request_approval, run_approval, run_effect
from clearcrew._runtime.user_errors import format_exception
from clearcrew._text import clip, digest
from clearcrew._threads import call_user
from clearcrew._types import StepResult
from clearcrew._values import inspect_model
from clearcrew.errors import JournalError, RunChanged, RunPaused
from clearcrew.tools._approval import ApprovalRule, expiry_seconds
from clearcrew.tools._base import BaseTool
from clearcrew.tools._coerce import input_schema

ReadEdit = Callable[[Json, int, bool], Awaitable[CallArguments]]
"""Validates an edit, given its number and whether the call has begun. Raises `ToolRefused`."""


class ToolApprovals:
    """Raises SetupError if the tool's `approve` or `expires_after` cannot work."""

    def __init__(self, tool: BaseTool) -> None:
        self._tool, self.expires_after = tool, expiry_seconds(tool)
        self._rule = ApprovalRule(tool, tool.approve) if callable(tool.approve) else None

    async def is_needed(self, invocation: ToolInvocation, arguments: CallArguments) -> bool:
        scope, key = invocation.scope, invocation.key
        was_asked = scope.has_recorded(f"{key}/approval")  # the question stands
        if not self._rule:
            return was_asked or bool(self._tool.approve)
        if (was_asked or scope.has_recorded(key)) and not scope.has_recorded(f"{key}/rule"):
            return was_asked  # the tool was given its rule after this call
        step = scope.child(f"{key}/rule", "code", f"approve of {self._tool.name}")
        decide = self._rule.bind(arguments.given, arguments.validated)
        return await _run_rule(step, arguments.text, decide) or was_asked

    async def get(
        self, invocation: ToolInvocation, arguments: CallArguments, first_question: str, read_edit: ReadEdit
    ) -> tuple[CallArguments, str] | ToolOutcome:
        """The arguments that a person has agreed to, and their text as it was written. Or else the denial."""
        scope, written, question = invocation.scope, invocation.call.arguments, first_question
        model = self._tool._arguments()
        schema = input_schema(model) if model else _without_patterns(self._tool._spec().parameters)
        has_validators = bool(model and inspect_model(model).has_user_code)
        for number in itertools.count(1):
            key = f"{invocation.key}/approval" + (f":{number}" if number > 1 else "")
            request = step_request(self._tool, scope, key, dumps(arguments.in_full()), written)
            answer = await request_approval(
                scope, key, "call", question, request.text, request.identity, schema, self.expires_after
            )
            if answer.decision == "approve":
                break
            if answer.decision == "expired":
                return ToolOutcome(prompts.NOT_APPROVED_IN_TIME, scope=scope)
            if answer.decision != "edit":
                return ToolOutcome(prompts.DENIED.format(reason=answer.value or "").strip(), scope=scope)
            was_asked_again = scope.has_recorded(f"{invocation.key}/approval:{number + 1}")
            has_begun = scope.has_recorded(invocation.key) and not was_asked_again
            try:
                arguments = await read_edit(answer.value, number, has_begun)
            except ToolRefused as refusal:
                if refusal.code != "tool-arguments" or has_begun:
                    raise
                # The slip is not the model's to mend.
                question = f"The edit was not used. {clip(refusal.problem)}. {first_question}"
                continue
            question, written = first_question, dumps(answer.value)
            if _is_edit_final(invocation, key, number) or not (has_validators and _was_changed(arguments)):
                break
        return arguments, written

    async def ask_user(self, step: Scope, question: str) -> str | ToolOutcome:
        """The user's answer, or else what the model is told in its place."""
        answer = await run_approval(step, "question", StepRequest(question), None, self.expires_after)
        if answer.decision == "answer":
            return scrub(answer.value)
        return ToolOutcome(
            prompts.NOT_ANSWERED_IN_TIME if answer.decision == "expired" else prompts.NOBODY_TO_ASK,
            scope=step,
        )


async def _run_rule(step: Scope, arguments: str, decide: Callable[[], object]) -> bool:
    """Whether a person must be asked. A function that gives no verdict means yes."""

    async def act() -> StepResult:
        try:
            verdict = await call_user(decide)
        except (JournalError, RunChanged, RunPaused):
            raise
        except Exception as error:
            step.annotate(f"it raised {clip(format_exception(error))}")
            return StepResult("null")
        if type(verdict).__name__ not in ("bool", "bool_"):  # numpy has its own
            step.annotate(f"it returned {'None' if verdict is None else type(verdict).__name__}")
            return StepResult("null")
        return StepResult(dumps(bool(verdict)))

    text = (await run_effect(step, StepRequest(arguments), act, side_effect="none")).text
    if text == "null":
        message = f"{step.span.name} gave neither True nor False, so a person was asked"
        fix = "Make it return one of them for every call. `clearcrew show` says what it did."
        step.add_finding("tool-error", message, fix, degrades=False)
    return text != "false"


def _without_patterns(node: Json) -> Json:
    """Whoever takes a person's edit would match them in unbounded time. They are checked once the run reads it."""
    if isinstance(node, list):
        return [_without_patterns(member) for member in node]
    if not isinstance(node, dict):
        return node
    return {k: _without_patterns(v) for k, v in node.items() if k != "pattern" or not isinstance(v, str)}


def own_name_of(tool: BaseTool) -> str:
    """The name by which the guards against repeats know a tool."""
    if not (source := tool._server_source):
        return tool.name
    return str(OwnName(digest(source.shared_name or tool.name), source.server_id, bool(source.shared_name)))


def step_request(tool: BaseTool, scope: Scope, key: str, text: str, written: str) -> StepRequest:
    """A record may know a call by the text that the model wrote, and not by its validated arguments."""
    identity = {"arguments": digest(text), IDENTITY_FIELD: own_name_of(tool)} if tool._server_source else {}
    if scope.has_recorded(key):
        identity |= {"arguments": digest(text), "written": digest(written)}
    return StepRequest(text, identity=identity or None)


def check_same_server(tool: BaseTool, invocation: ToolInvocation) -> None:
    """Raise if a call on record, or its approval, was for another server that has since given up its number."""
    scope, source = invocation.scope, tool._server_source
    if not (source and source.is_numbered and scope.record and may_still_call(scope)):
        return
    for key in (f"{invocation.key}/approval", invocation.key):
        old = scope.record.span_at(scope.path_of(key))
        then = OwnName.read(own_name("", scope.record.identity_of(old) if old else None)).server
        if then and then.address != source.server_id.address:
            raise run_changed(
                scope.record,
                f"{tool.name} was the tool of an MCP server with other settings. Two servers are called "
                f"{source.server!r}, so keep their order and their settings, or give them labels from the start.",
            )


def _is_edit_final(invocation: ToolInvocation, key: str, number: int) -> bool:
    """Whether the record shows that the edit under `key` needs no second look."""
    scope = invocation.scope
    recorded = scope.recorded_result(key)
    if recorded and recorded.data == {"shown": "as written"}:  # so the edit was meant for the validators
        return True
    return scope.has_recorded(invocation.key) and not scope.has_recorded(
        f"{invocation.key}/approval:{number + 1}"
    )


def _was_changed(edited: CallArguments) -> bool:
    """Whether the tool would not get what a person typed, so that the person must see the call again."""
    in_full = edited.in_full()
    return any(in_full.get(name) != value for name, value in edited.given.items())
