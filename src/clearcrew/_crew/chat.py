"""Between a chat's messages and a crew's inputs."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from clearcrew._agent.messages import Messages, messages_to_json, read_messages
from clearcrew._agent.parts import placeholders
from clearcrew._crew.definitions import CrewDefinition, TaskDefinition
from clearcrew._crew.images import read_files_now
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.plan import wanted_inputs
from clearcrew._json import Json, dumps
from clearcrew._text import format_list, suggest
from clearcrew._types import Message
from clearcrew.errors import SetupError
from clearcrew.tools._ask_user import AskUser

MESSAGES = "_messages"
"""The input that holds a whole list of messages. Its last one is in another input too."""
_USUAL_NAME = "message"


def message_input(target: object, name: str | None = None, given: Collection[str] = ()) -> str:
    """The input of a crew or flow that takes the user's message. That is `name`, if the user has said."""
    if not isinstance(target, CrewDefinition) or target.before_kickoff_callbacks:
        return name or _USUAL_NAME  # only its own code knows which inputs it takes
    wanted = [each for each in wanted_inputs(target) if each not in given or each == name]
    if name and name not in wanted:
        raise SetupError(f"The crew's inputs are {format_list(wanted)}, not {name!r}.{suggest(name, wanted)}")
    if chosen := name or likely_message(target, wanted):
        return chosen
    if not wanted:
        raise SetupError("The crew has no input to take a message. Put {message} in a task's description.")
    raise SetupError(
        f"The message could be for any of {format_list(wanted)}. Call one {_USUAL_NAME!r}, or name one with "
        "--input or input=."
    )


def likely_message(target: object, names: Sequence[str]) -> str | None:
    routed = getattr(target.router, "on", None) if isinstance(target, CrewDefinition) else None
    return names[0] if len(names) == 1 else next((n for n in (routed, _USUAL_NAME) if n in names), None)


def chat_inputs(target: object, messages: Messages, name: str | None = None) -> dict[str, Any]:
    return with_messages(message_input(target, name), messages)


def with_messages(name: str, messages: Messages) -> dict[str, Any]:
    """The inputs that put these messages to a crew. The last one's text is the input `name`."""
    read = read_messages(messages)
    if len(read) == 1 and not read[0].images:
        return {name: read[0].content}
    if read[-1].role != "user":
        raise SetupError(
            f"The last message is the request, so its role must be 'user', not {read[-1].role!r}."
        )
    return {name: read[-1].content, MESSAGES: messages_to_json(read)}


def earlier_messages(inputs: Mapping[str, Json]) -> list[Message]:
    return read_messages(inputs[MESSAGES])[:-1] if MESSAGES in inputs else []


def attached_images(inputs: Mapping[str, Json]) -> Sequence[str]:
    """Those that came with the message."""
    return read_messages(inputs[MESSAGES])[-1].images if MESSAGES in inputs else ()


def as_message(inputs: Inputs, names: Sequence[str]) -> tuple[str, list[str]]:
    """The text and the images of the message that these inputs make."""
    text = inputs[names[0]] if len(names) == 1 else "\n".join(f"{name}: {inputs[name]}" for name in names)
    return text, [*inputs.images_of(names), *attached_images(inputs.plain)]


def message_as_answer(
    target: object, inputs: Inputs, asker: Mapping[str, Json], handed_on: str
) -> tuple[str, list[str]]:
    """A message as the answer to a question. See `AsAnswer` for the last two parameters."""
    given = [name for name in inputs if name != MESSAGES]
    read = _inputs_of_askers(target) or {
        name for name, value in asker.items() if value and dumps(value).strip('"') in handed_on
    }
    names = [
        name
        for name in given
        if name in read or (name == _USUAL_NAME and not isinstance(target, CrewDefinition))
    ]
    if not (message := likely_message(target, names or given)) and not names:
        raise SetupError(
            f"A turn of this session waits for an answer, and it is not clear which input is that: this message has "
            f"{format_list(given) or 'none'}. Call it {_USUAL_NAME!r}."
        )
    new = [name for name in names if inputs.plain[name] != asker.get(name)]
    if message:  # any other text may be for code, or for another task
        new = [message, *(name for name in new if name != message and _is_picture(inputs, name))]
    read_files_now(inputs, new)
    return as_message(inputs, new or names)


def _is_picture(inputs: Inputs, name: str) -> bool:
    return bool(inputs.illustrated(name).images) and not isinstance(inputs.plain[name], dict)


def _inputs_of_askers(target: object) -> set[str]:
    """Those that every task with AskUser reads. If a coworker or a nested crew asks, those of any task."""
    if not isinstance(target, CrewDefinition):
        return set()
    askers, others = [], set()
    for task in target.tasks:
        if isinstance(task, TaskDefinition):
            read = {*(task.reads or ()), *placeholders(task.description, task.expected_output)}
            read.update(task.agent._placeholders if task.agent else ())
            others |= read
            if any(
                isinstance(tool, AskUser) for tool in task.tools or (task.agent.tools if task.agent else ())
            ):
                askers.append(read)
    return (askers and set.intersection(*askers)) or others
