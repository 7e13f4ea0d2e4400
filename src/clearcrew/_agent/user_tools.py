"""A user's tool in a conversation: validating each call, getting it approved, and running it as a step."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import json
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import partial

from pydantic import BaseModel

import clearcrew._prompts as prompts
from clearcrew._agent.parts import library
from clearcrew._agent.required_tools import note_tool
from clearcrew._agent.tool_approvals import ToolApprovals, check_same_server, own_name_of, step_request
from clearcrew._agent.tool_arguments import CallArguments, fold, freeze, key_text
from clearcrew._agent.tool_calls import PreparedCall, ToolHandler, ToolInvocation, ToolOutcome, ToolRefused
from clearcrew._agent.tool_history import REPEAT_FIX, TIMEOUT_FIX, CallHistory, CutResults
from clearcrew._agent.tool_results import execute_tool
from clearcrew._exceptions import error_text
from clearcrew._json import Json, dumps, parse_if_json
from clearcrew._keys import HIDDEN
from clearcrew._runtime.hooks import (
    HOOKS,
    ToolCallHookContext,
    run_after_tool_hooks,
    run_before_tool_hooks,
    run_checks,
)
from clearcrew._runtime.own_effects import OwnEffect
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.stand_ins import recalled_stand_in
from clearcrew._runtime.step import run_effect
from clearcrew._runtime.trial import allows
from clearcrew._runtime.user_code import validate_once
from clearcrew._runtime.user_errors import format_exception
from clearcrew._text import digest, shorten
from clearcrew._types import Part, StepResult
from clearcrew._values import decode, inspect_model, to_plain
from clearcrew.errors import ClearCrewError
from clearcrew.journal import LIBRARY
from clearcrew.tools._base import BaseTool

_LONG_ARGUMENTS = 200  # characters
_EMPTY_RESULTS = {"", "null", "[]", "{}"}
_KEY_FIX = "Have the tool that needs the key read it itself."
_FIXES = {
    "tool-error": "Fix the tool, not the prompt.",
    "tool-timeout": TIMEOUT_FIX,
}


class UserToolHandler(ToolHandler):
    """A user's tool, in one conversation. All that it keeps of calls is by the key of their arguments."""

    finds_duplicates = True

    def __init__(self, tool: BaseTool) -> None:
        self.tool, self.name, self.spec = tool, tool.name, tool._spec()
        self.gives_answer, self._own_name = tool.result_as_answer, own_name_of(tool)
        if _is_described_by_library(type(tool)):
            self.digest, self.own_words = LIBRARY, tool._own_words()
        else:
            declared = tool._spec(with_notes=False)
            self.digest = digest(dumps(declared))
            self.own_words = "" if self.spec == declared else dumps(self.spec)
        self._model, self._returns = tool._arguments(), tool._returns()
        self._has_validators = bool(self._model and inspect_model(self._model).has_user_code)
        self._approvals = ToolApprovals(tool)
        self._uses = 0
        self._empty_call: Scope | None = None  # the latest call, if it returned nothing
        self._keys: dict[Hashable, Hashable] = {}  # by the arguments before validation
        self._history, self._cuts = CallHistory(tool, self.spec.name), CutResults()
        self._failures: defaultdict[Hashable, list[Scope]] = defaultdict(list)  # of earlier turns
        self._misses: list[Scope] = []  # failures of earlier turns that any new call puts right

    async def prepare(self, invocation: ToolInvocation) -> PreparedCall:
        check_same_server(self.tool, invocation)
        if HOOKS["before tool"] or HOOKS["after tool"]:
            return await self._prepare_with_hooks(invocation)
        return await self._prepare(invocation)

    def close(self, scope: Scope) -> None:
        if self._empty_call:
            message = f"{self.name} returned nothing, and the agent went on from that"
            fix = "Check the tool's source, or have it raise when it finds nothing."
            self._empty_call.add_finding("tool-empty", message, fix, degrades=False, certain=False)
        self._empty_call = None

    # Hooks

    async def _prepare_with_hooks(self, invocation: ToolInvocation) -> PreparedCall:
        scope, written = invocation.scope, invocation.arguments()
        shown = written
        with contextlib.suppress(ValueError):  # a hook that blocks account "4471" must not be passed by 4471
            shown = written | self.tool._coerce(written, strict=False)
        context = ToolCallHookContext(
            tool_name=self.spec.name, tool_input=copy.deepcopy(shown), tool=self.tool, **scope.definitions
        )
        if await run_before_tool_hooks(context, scope, invocation.key):
            given = {
                name: written[name] if name in shown and freeze(value) == freeze(shown[name]) else value
                for name, value in to_plain(context.tool_input).items()
            }
            call = invocation.call._replace(arguments=dumps(given))
            prepared = await self._prepare(invocation._replace(call=call, given=given))
        else:
            prepared = PreparedCall(partial(self._block, invocation))
        return prepared._replace(run=partial(self._run_with_hooks, invocation, prepared, context))

    async def _block(self, invocation: ToolInvocation) -> ToolOutcome:
        step = invocation.scope.child(invocation.key, "tool", self.name)
        step.skip("a hook blocked it")
        note_tool(invocation.scope, self.name, is_denied=True)
        parts = [library(prompts.BLOCKED, f"hook at {invocation.key}")]
        return ToolOutcome(prompts.BLOCKED, parts=parts, scope=step)

    async def _run_with_hooks(
        self, invocation: ToolInvocation, prepared: PreparedCall, context: ToolCallHookContext
    ) -> ToolOutcome:
        outcome = await prepared.run()
        context.tool_result = outcome.text
        await run_after_tool_hooks(context, invocation.scope, invocation.key)
        if context.tool_result == outcome.text:
            return outcome
        # No step vouches for the new text. If it may hold the library's words, only the hook's act counts.
        part = Part("context" if outcome.is_verbatim else "library", context.tool_result, "hook")
        return outcome._replace(text=context.tool_result, parts=[part], typed=None)

    # Checking a call

    async def _prepare(self, invocation: ToolInvocation) -> PreparedCall:
        scope, key = invocation.scope, invocation.key
        # What was let through before the run was resumed may have had its effect, so it is not judged again.
        is_new = not (scope.has_recorded(key) or scope.has_recorded(f"{key}/approval"))
        arguments = await self._validate(invocation, invocation.arguments(), "arguments", strict=is_new)
        if is_new:
            self._history.admit(arguments, invocation.turn)
        needs_approval = await self._approvals.is_needed(invocation, arguments)
        if is_new:
            if not needs_approval:  # else the person is told of the repeat, and decides
                self._refuse_if_done(invocation, arguments)
            self._refuse_if_used_up()
            _refuse_stand_ins(scope, arguments)
        self._history.begin(arguments, invocation.turn)
        self._uses += 1
        return PreparedCall(partial(self._run, invocation, arguments, needs_approval), arguments.in_full)

    async def _validate(
        self, invocation: ToolInvocation, given: dict[str, Json], step: str, *, strict: bool
    ) -> CallArguments:
        model, validated = self._model, None
        try:
            given = self.tool._coerce(given, strict=strict)
            if model:
                key, text = f"{invocation.key}/{step}", dumps(given)
                validate = partial(_validate_as, model, text)
                validated = await validate_once(invocation.scope, key, model, text, validate)
        except ValueError as error:
            raise invocation.bad_arguments(error_text(error)) from None
        arguments = CallArguments(given, validated, self.spec.parameters)
        if self._has_validators:
            # A validator may add the time, say. The same words from the model are the same call nonetheless.
            arguments.key = self._keys.setdefault(freeze(given), arguments.key)
        return arguments

    def _forms(self, arguments: CallArguments, *, loosely: bool = False) -> list[str]:
        """Calls are equal if they share a form. As in `_validate`, the same words are the same call too."""
        keys = [arguments.key, freeze(arguments.given)] if self._has_validators else [arguments.key]
        return [key_text(fold(key) if loosely else key) for key in keys]

    def _done_before(self, invocation: ToolInvocation, arguments: CallArguments) -> OwnEffect | None:
        scope, forms = invocation.scope, self._forms(arguments, loosely=True)
        around = [each.span for each in (scope, *scope.ancestors())]
        return scope.run.own_effects.done_before(
            self._own_name, forms, around, scope.path_of(invocation.turn)
        )

    def _refuse_if_done(self, invocation: ToolInvocation, arguments: CallArguments) -> None:
        tool = self.tool
        if tool._side_effect != "once" or tool.allow_repeats:
            return
        if (done := self._done_before(invocation, arguments)) and done.result:
            note_tool(invocation.scope, self.name)
            text = prompts.DONE_BEFORE.format(name=self.spec.name)
            if arguments.key not in self._history:  # this model has not seen the result
                result, limit = done.result.text, tool.max_result_chars
                text += prompts.ITS_RESULT + (
                    shorten(result, limit) + prompts.CUT if limit and len(result) > limit else result
                )
            raise ToolRefused("tool-unavailable", text, REPEAT_FIX)

    def _refuse_if_used_up(self) -> None:
        limit = self.tool.max_usage_count
        if limit is not None and self._uses >= limit:
            text = prompts.USED_UP.format(name=self.spec.name, times=limit)
            raise ToolRefused("tool-unavailable", text, "Raise its max_usage_count.")

    # Running a call

    async def _run(
        self, invocation: ToolInvocation, asked: CallArguments, needs_approval: bool
    ) -> ToolOutcome:
        arguments, written, preface = asked, invocation.call.arguments, ""
        is_withheld = not (self.tool.read_only or allows(invocation.scope.run.overrides.trial, self.name))
        if needs_approval and not is_withheld:
            approved = await self._get_approval(invocation, asked)
            if isinstance(approved, ToolOutcome):
                note_tool(invocation.scope, self.name, is_denied=True)
                return approved
            arguments, written = approved
            if arguments is not asked:
                preface = prompts.EDITED.format(arguments=written)
        if self.tool._asks_user:
            return await self._ask_user(invocation, asked, arguments, preface)
        step = invocation.scope.child(invocation.key, "tool", self.name)
        step.span.reason = invocation.remark
        call = self.tool._bind(self.tool._keywords(arguments.given, arguments.validated))
        request = step_request(
            self.tool, invocation.scope, invocation.key, _text_to_store(arguments, written), written
        )
        task = step.definitions.get("task") if self.tool.result_as_answer else None
        answer_type = getattr(task, "_output_type", None)
        source = self.tool._server_source
        execute = partial(execute_tool, self.tool, call, self._returns, answer_type)
        result = await run_effect(
            step,
            request,
            execute,
            side_effect=self.tool._side_effect,
            forms=self._forms(arguments),
            alike=self._forms(arguments, loosely=True),
            allow_repeats=self.tool.allow_repeats,
            expires_after=self._approvals.expires_after,
            authors_name=(source.shared_name or self.name) if source else None,
        )
        outcome = await self._read_result(step, arguments, result, preface)
        if not outcome.failed:
            note_tool(invocation.scope, self.name)
        if answer_type and "typed" in result.data:
            outcome = outcome._replace(typed=decode(result.data["typed"], inspect_model(answer_type).classes))
        remember = partial(self._remember, step, asked.key, arguments.key, result)
        images = result.data.get("images", ())
        return outcome._replace(scope=step, remember=remember, arguments=arguments.text, images=images)

    async def _ask_user(
        self, invocation: ToolInvocation, asked: CallArguments, arguments: CallArguments, preface: str
    ) -> ToolOutcome:
        step = invocation.scope.child(invocation.key, "approval", self.name)
        answer = await self._approvals.ask_user(step, arguments.given["question"].strip())
        if isinstance(answer, ToolOutcome):
            note_tool(invocation.scope, self.name, is_denied=not step.run.overrides.trial)
            return answer._replace(
                remember=partial(self._history.end, asked.key, arguments.key, StepResult("", {}))
            )
        note_tool(invocation.scope, self.name)
        result = StepResult(answer, {"long": True})
        outcome = self._show(step, answer, preface, is_answer=self.tool.result_as_answer)
        remember = partial(self._remember, step, asked.key, arguments.key, result)
        images = (step.data or {}).get("images", ())
        return outcome._replace(scope=step, remember=remember, arguments=arguments.text, images=images)

    async def _read_result(
        self, step: Scope, arguments: CallArguments, result: StepResult, preface: str
    ) -> ToolOutcome:
        text, data = result
        if code := data.get("failure"):
            finding = step.add_finding(code, data["message"], _FIXES[code], degrades=True, pending=True)
            if data.get("put_right_by"):  # the record's word stands
                step.run.findings.resolve(finding, data["put_right_by"])
            told = preface + self._truncate(text, step)
            return ToolOutcome(told, failed=True, parts=self._cut_parts(text, told))
        for failed in self._failures.get(arguments.key, ()):  # only the same call puts a failure right
            step.resolve(*failed.open_findings)
        if self._misses and arguments.key not in self._history:  # an old call, made again, corrects nothing
            step.resolve(*(finding for missed in self._misses for finding in missed.open_findings))
        if "lost" in data:
            fix = "Make the tool return text or data, such as a dict or a pydantic model."
            step.add_finding("tool-result", data["lost"], fix, degrades=True)
            return ToolOutcome(preface + text)
        if "partial" in data and "images" in data and self.tool.result_as_answer:
            message = (
                f"{self.name} gave an image, which cannot be an answer, so the model got it and answered"
            )
            fix = "Have the tool save the image and return its path, or take result_as_answer off."
            step.add_finding("tool-result", message, fix, degrades=True)
        elif "partial" in data:
            message = f"{self.name} gave a sound or a file, which the model did not get"
            step.add_finding("tool-result", message, "Have the tool describe it in text.", degrades=True)
        if "hid_key" in data:
            message = f"{self.name} returned a key, which the model saw as {HIDDEN}"
            step.add_finding("tool-result", message, _KEY_FIX, degrades=False)
        if "undeclared" in data:
            fix = "Make the tool return what it declares, or raise."
            step.add_finding("tool-result", data["undeclared"], fix, degrades=False)
        await run_checks(step, arguments.text, text)
        is_answer = self.tool.result_as_answer and "partial" not in data
        return self._show(step, text, preface, is_answer=is_answer)._replace(is_spare="spare" in data)

    def _show(self, step: Scope, text: str, preface: str, *, is_answer: bool) -> ToolOutcome:
        if is_answer:
            return ToolOutcome(text, is_answer=True, is_verbatim=True)
        told = preface + (self._truncate(text, step) if text.strip() else prompts.NO_RESULT)
        return ToolOutcome(told, is_verbatim=told == text, parts=self._cut_parts(text, told))

    def _remember(self, step: Scope, asked: Hashable, made: Hashable, result: StepResult) -> None:
        """`asked` and `made` are the keys of the call, which differ if a person edited it."""
        text, failure = result.text, result.data.get("failure")
        self._history.end(asked, made, result)
        if failure:
            self._failures[made].append(step)
            if "miss" in result.data:
                self._misses.append(step)
        else:
            self._misses = [missed for missed in self._misses if missed.open_findings]
            may_be_empty = self._returns is type(None) or self.tool._asks_user
            is_empty = text.strip() in _EMPTY_RESULTS and not may_be_empty
            self._empty_call = step if is_empty else None
            if not self.tool.result_as_answer:
                self._note_shown(step, result)

    def _note_shown(self, step: Scope, result: StepResult) -> None:
        text, limit = result.text, self.tool.max_result_chars
        if limit is None or len(text) <= limit:
            self._cuts.read(step, text)
            return
        shown = shorten(text, limit)
        self._cuts.read(step, shown)
        if "long" in result.data or not step.is_recorded:  # else it was no loss to the run that recorded it
            self._cuts.add(step, text, len(shown))

    async def _get_approval(
        self, invocation: ToolInvocation, arguments: CallArguments
    ) -> tuple[CallArguments, str] | ToolOutcome:
        async def read_edit(value: Json, number: int, has_begun: bool) -> CallArguments:
            edited = await self._validate(invocation, value, f"edit:{number}", strict=not has_begun)
            if not has_begun:
                self._history.refuse_if_in_doubt(edited)
            return edited

        question = self._question(invocation, arguments)
        try:
            return await self._approvals.get(invocation, arguments, question, read_edit)
        except ToolRefused:
            self._uses -= 1  # a resumed run takes the refusal from the record, and counts no use
            raise

    def _question(self, invocation: ToolInvocation, arguments: CallArguments) -> str:
        scope = invocation.scope
        is_done = self._history.was_done(arguments) or self._done_before(invocation, arguments)
        question = (
            f"May {scope.span.agent} call {self.name}{' again, with the same arguments' if is_done else ''}?"
        )
        call = dataclasses.replace(scope.span, kind="tool", name=self._own_name)
        when = scope.run.doubts.when(call, self._forms(arguments, loosely=True))
        return f"{self.name} may have had its effect {when}. {question}" if when else question

    def _truncate(self, text: str, step: Scope) -> str:
        limit = self.tool.max_result_chars
        if limit is None or len(text) <= limit:
            return text
        step.annotate(f"the model saw the first {limit:,} of {len(text):,} characters")
        return shorten(text, limit) + prompts.CUT

    def _cut_parts(self, text: str, told: str) -> Sequence[Part]:
        """The step vouches for the whole result. Where it was cut is the user's choice, so that counts too."""
        limit = self.tool.max_result_chars
        if limit is None or len(text) <= limit:
            return ()
        return [library(told, f"max_result_chars={limit} of {self.name}")]


def _validate_as(model: type[BaseModel], text: str) -> BaseModel:
    try:
        if model.model_config.get("strict"):  # which takes a date as text only from JSON
            return model.model_validate_json(text)
        return model.model_validate(json.loads(text))  # a copy, as a validator may change what it is given
    except (ValueError, ClearCrewError):
        raise
    except Exception as error:  # a validator that did not expect such a value
        raise ValueError(f"Checking the arguments raised {format_exception(error)}") from None


def _text_to_store(arguments: CallArguments, written: str) -> str:
    """Long arguments keep the model's spacing if nothing else differs, since the journal has that text already."""
    if len(written) > _LONG_ARGUMENTS and parse_if_json(written) == json.loads(arguments.text):
        return written
    return arguments.text


def _refuse_stand_ins(scope: Scope, arguments: CallArguments) -> None:
    """The call would log in with the stand-in, or write it over the real key."""
    if HIDDEN in arguments.text:
        *_, root = scope, *scope.ancestors()
        if any(finding.fix == _KEY_FIX for finding in root.findings):
            raise ToolRefused("tool-unavailable", prompts.KEY_HIDDEN.format(hidden=HIDDEN), _KEY_FIX)
    if stand_in := recalled_stand_in(scope.run, arguments.text):
        fix = "Pass the real value as an input, or have the tool look it up."
        raise ToolRefused("tool-unavailable", prompts.STAND_IN.format(stand_in=stand_in), fix)


def _is_described_by_library(kind: type[BaseTool]) -> bool:
    """Whether a tool is a built-in one, or a subclass that keeps the built-in description."""
    field = kind.model_fields["description"]
    return not field.is_required() and any(
        issubclass(base, BaseTool)
        and base.__module__.startswith("clearcrew.")
        and base.model_fields["description"].default == field.default
        for base in kind.__mro__
    )
