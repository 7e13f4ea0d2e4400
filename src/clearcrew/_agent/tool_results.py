"""Running a user's tool to its end, and turning what it returns or raises into a step's result."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Generator
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import clearcrew._prompts as prompts
from clearcrew._exceptions import error_text, members_of
from clearcrew._json import Json
from clearcrew._keys import scrub, scrub_json
from clearcrew._runtime.activity import raise_if_linked_pause
from clearcrew._runtime.doubt import may_have_happened
from clearcrew._runtime.user_errors import format_exception
from clearcrew._threads import call_user, may_abandon
from clearcrew._types import StepResult
from clearcrew._values import (
    MAX_IMAGES,
    MAX_ITEMS,
    Unrecordable,
    check_size,
    encode,
    holds_image_object,
    image_size,
    render,
    render_result,
)
from clearcrew.errors import JournalError, RunChanged, SetupError
from clearcrew.tools._adapters import ScrubbedText
from clearcrew.tools._base import BaseTool

_DATA = {str, dict, list}  # the usual results, which need no slow test for being a stream
_MAX_CHARACTERS = 100_000_000  # in the texts that one generator yields


async def execute_tool(
    tool: BaseTool, call: Callable[[], Any], declared: Any, answer_type: type | None
) -> StepResult:
    """A tool's failure is a result too: the model is told, and a resumed run must tell it the same.

    The data has "failure" if the tool raised or timed out, and "lost" if it ran but its result cannot be shown.
    It has "long" if the model will not see all of the result, and "images" if the text has labels for some.
    A result of the `answer_type` is kept under "typed", so that its validators need not run again.
    """
    task = asyncio.current_task()
    assert task
    cancellations, execution = task.cancelling(), _Execution(tool, call, declared, answer_type)
    timeout = None if tool.timeout is None else asyncio.timeout(tool.timeout)
    try:
        if timeout is None:
            result = await execution.run()
        else:
            async with timeout:
                with may_abandon():
                    result = await execution.run()
        if timeout and timeout.expired():  # it caught the cancellation, so what it gave may be only a part
            problem = f"{tool.name} was stopped after {tool.timeout:g} s"
            result = _failure(
                "tool-timeout", problem, prompts.STOPPED.format(problem=problem, result=result.text)
            )
    except BaseException as error:
        if task.cancelling() > cancellations and isinstance(error, asyncio.CancelledError):
            raise
        _raise_if_not_the_tools(error)
        if timeout and timeout.expired():
            problem = f"{tool.name} gave no result within {tool.timeout:g} s"
            result = _failure("tool-timeout", problem, problem)
        else:
            message = f"{tool.name} raised {format_exception(error)}"
            is_unanswered = tool._side_effect == "once" and may_have_happened(error)
            code = "tool-timeout" if is_unanswered else "tool-error"
            result = _failure(code, message, f"{type(error).__name__}: {error_text(error)}")
            if tool._is_miss(error):
                result.data["miss"] = True
    finally:
        execution.is_over = True
    if task.cancelling() > cancellations:  # the run is being stopped, and the tool caught that
        raise asyncio.CancelledError
    data = result.data or {}
    if data.get("failure") == "tool-timeout" and tool._side_effect == "once":
        told = f"{result.text.removesuffix('.')}.{prompts.MAY_HAVE_HAPPENED}"
        result = StepResult(told, data | {"message": f"{data['message']} (it may have taken effect)"})
    if tool.result_as_answer and not {"failure", "lost", "partial"} & set(data):
        return result
    text, data = _without_keys(result)
    is_long = tool.max_result_chars is not None and len(text) > tool.max_result_chars
    return StepResult(text, (data or {}) | {"long": True} if is_long else data)


def _without_keys(result: StepResult) -> StepResult:
    """For a model, whose provider must not get another service's key."""
    text, data = scrub(result.text), scrub_json(result.data)
    return StepResult(text, data if text == result.text else (data or {}) | {"hid_key": True})


def _failure(code: str, message: str, told: str) -> StepResult:
    return StepResult(prompts.TOOL_FAILED.format(problem=told), {"failure": code, "message": message})


def _raise_if_not_the_tools(error: BaseException) -> None:
    """A pause, Ctrl-C or a full disk ends the run, also from within the group that a TaskGroup makes of it."""
    for member in members_of(error):
        raise_if_linked_pause(member)
        is_failure = isinstance(member, Exception | SystemExit | asyncio.CancelledError | GeneratorExit)
        if not is_failure or isinstance(member, JournalError | RunChanged):
            raise member


class _Execution:
    def __init__(
        self, tool: BaseTool, call: Callable[[], Any], declared: Any, answer_type: type | None
    ) -> None:
        self.is_over = False  # nobody waits any more, so a generator in a thread should stop
        self._tool, self._call, self._declared, self._answer_type = tool, call, declared, answer_type
        self._items: list[Any] = []
        self._characters = 0

    async def run(self) -> StepResult:
        if inspect.iscoroutinefunction(self._call) or inspect.isasyncgenfunction(self._call):
            return await self._finish_async(self._call())
        result: StepResult = await call_user(self._run_sync)
        return result

    def _run_sync(self) -> StepResult | Awaitable[StepResult]:
        """The result is read in the thread that made it, as a database cursor demands."""
        value = self._call()
        if type(value) in _DATA:
            return self._result(value, value)
        if inspect.isawaitable(value) or isinstance(value, AsyncIterator):
            return self._finish_async(value)
        return self._finish_sync(value)

    async def _finish_async(self, value: Any) -> StepResult:
        while type(value) not in _DATA and inspect.isawaitable(value):
            value = await value
        if type(value) in _DATA:
            return self._result(value, value)
        if isinstance(value, AsyncIterator):
            return await self._drain_async(value)
        if isinstance(value, Generator):
            result: StepResult = await call_user(self._finish_sync, value)
            return result
        return self._result(value, value)

    def _finish_sync(self, value: Any) -> StepResult:
        if not isinstance(value, Generator):
            return self._result(value, value)
        with contextlib.closing(value):
            try:
                while self._take(next(value)):
                    pass
            except StopIteration as end:
                return self._result(value, self._items if end.value is None else [*self._items, end.value])
        return self._endless()

    async def _drain_async(self, items: AsyncIterator[Any]) -> StepResult:
        async for item in items:
            if not self._take(item):
                if inspect.isasyncgen(items):
                    await items.aclose()
                return self._endless()
        return self._result(items, self._items)

    def _take(self, item: Any) -> bool:
        """Keep an item, and say whether there is room for more."""
        self._items.append(item)
        if isinstance(item, str | bytes):
            self._characters += len(item)
        return not self.is_over and len(self._items) <= MAX_ITEMS and self._characters <= _MAX_CHARACTERS

    def _endless(self) -> StepResult:
        problem = f"it yields more than {MAX_ITEMS:,} items or {_MAX_CHARACTERS:,} characters"
        return StepResult(
            prompts.RESULT_ENDLESS, {"lost": f"{self._tool.name} ran, and was stopped: {problem}"}
        )

    def _result(self, returned: Any, content: Any) -> StepResult:
        name = self._tool.name
        try:
            text, images = self._render(content)
        except Exception as error:  # the value's own methods may raise anything
            _raise_if_not_the_tools(error)
            problem = str(error) if isinstance(error, Unrecordable | SetupError) else format_exception(error)
            return StepResult(
                prompts.RESULT_LOST, {"lost": f"{name} ran, but its result cannot be shown: {problem}"}
            )
        data: dict[str, Json] = {"images": images} if images else {}
        if self._tool._is_partial(text) or (images and self._tool.result_as_answer):  # an answer is text
            data["partial"] = True
        if isinstance(returned, ScrubbedText):
            data["hid_key"] = True
        declared = self._declared
        if declared not in (Any, type(returned)) and not _is_instance(returned, declared):
            data["undeclared"] = (
                f"{name} declares {inspect.formatannotation(declared)}, but returned {type(returned).__name__}"
            )
        if self._answer_type and isinstance(returned, self._answer_type):
            with contextlib.suppress(Unrecordable):  # then the answer is read from the text
                data["typed"] = encode(returned)
        return StepResult(text, data or None)

    def _render(self, content: Any) -> tuple[str, list[str]]:
        is_typed_answer = self._answer_type and isinstance(content, self._answer_type)
        if is_typed_answer or (self._tool.result_as_answer and not holds_image_object(content)):
            return render(content), []  # a data: URL is a text, which may be the answer
        text, images = render_result(content)
        for url in images:
            check_size(image_size(url), "An image in it")
        if len(images) > MAX_IMAGES:
            raise Unrecordable(f"it has {len(images):,} images, and a request takes at most {MAX_IMAGES}")
        return text, images


def _is_instance(value: Any, declared: Any) -> bool:
    """Whether a value fits an annotation, by its outer type only. What cannot be checked passes."""
    origin = get_origin(declared) or declared
    if origin is Annotated:
        return _is_instance(value, get_args(declared)[0])
    if origin in (Union, UnionType):
        return any(_is_instance(value, option) for option in get_args(declared))
    try:
        return origin in (Awaitable, Coroutine) or isinstance(
            value, (int, float) if origin is float else origin
        )
    except TypeError:
        return True
