"""The images that a kickoff's tasks read: checked before any call, and their files read once."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence

from clearcrew._crew.definitions import TaskDefinition
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.state import CrewState
from clearcrew._json import dumps, parse_if_json
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1
from clearcrew._runtime.user_code import call_recorded
from clearcrew._text import clip, digest, format_count
from clearcrew._values import MAX_IMAGES, Attachment, Image, ImageFile, check_size, image_size, linked_images
from clearcrew.errors import SetupError
from clearcrew.journal import RunReader

_MAX_FILE_BYTES = 100_000_000  # that one step reads, or one submitted run carries


async def prepare_images(state: CrewState, scope: Scope) -> None:
    """Refuse the images that no call could take, and read the files. Each batch reads those of its own items."""
    if is_format_1(scope):
        state.inputs.keep_nested_images_as_text()
        return
    nodes = _agent_nodes(state)
    for node in nodes:
        _check_task(state, node)
    names = dict.fromkeys(name for node in nodes for name in node.named + node.reads)
    found = [image for name in names for image in state.inputs.illustrated(name).images]
    state.inputs.files = await read_files(scope, found, state.inputs.carried)


def carry_files(state: CrewState) -> None:
    """Put the image files that the tasks read into a submitted run's inputs, as a worker may not have them."""
    names = dict.fromkeys(name for node in _agent_nodes(state) for name in node.inputs)
    paths = _paths_in(image for name in names for image in state.inputs.illustrated(name).images)
    state.inputs.carry(_urls(_read_all(paths, {})))


def read_files_now(inputs: Inputs, names: Iterable[str]) -> None:
    """For a message that is no run of its own."""
    paths = _paths_in(image for name in names for image in inputs.illustrated(name).images)
    inputs.files = _urls(_read_all(paths, inputs.carried))


def files_read_by(record: RunReader) -> dict[str, str]:
    """The data: URL of each image file that a run's inputs named."""
    step = record.span_at("images")
    read = parse_if_json(record.text(step.output)) if step else None
    return {path: url for path, url in _urls(read).items() if url.startswith("data:")} if read else {}


def _urls(read: Sequence[Sequence[str]]) -> dict[str, str]:
    return {path: url for path, url, _ in read if url}


def links_in(outputs: Sequence[TaskOutput]) -> list[str]:
    """The images that Steps gave as http(s) URLs. Those that an output's text holds are attached with each call."""
    return [url for output in outputs if "http" in output.raw for url in linked_images(output._value)]


async def read_files(
    scope: Scope, images: Iterable[Attachment | ImageFile], carried: Mapping[str, str]
) -> dict[str, str]:
    """The data: URL of each file that is an image. It is a step, so a file may change or go once it is read."""
    if not (paths := _paths_in(images)):
        return {}
    step = scope.child("images", "code", f"reading {format_count(len(paths), 'image file')}")
    read = await call_recorded(step, digest(dumps(paths)), lambda: _read_all(paths, carried))
    if problems := [problem for *_, problem in read if problem]:
        message = (
            f"the model gets only the path of {format_count(len(problems), 'file')}: {clip(problems[0])}"
        )
        fix = "If it must be seen, pass it as Image(path), which is sent or refused."
        scope.add_finding("lost-input", message, fix, degrades=False)
    return _urls(read)


def _paths_in(images: Iterable[Attachment | ImageFile]) -> list[str]:
    return list(dict.fromkeys(image.path for image in images if isinstance(image, ImageFile)))


def _read_all(paths: Sequence[str], carried: Mapping[str, str]) -> list[list[str]]:
    """Each path, its data: URL and why it has none. One that does not exist may be meant for a tool to write."""
    read, room = [], _MAX_FILE_BYTES
    for path in paths:
        url, problem = carried.get(path, ""), ""
        if not url and os.path.isfile(path):
            try:
                if room <= 0:
                    raise SetupError(f"The files that are read at once pass {_MAX_FILE_BYTES:,} bytes.")
                url = Image(os.path.abspath(path)).url
            except SetupError as error:
                problem = str(error)
        room -= image_size(url)
        read.append([path, url, problem])
    return read


def _agent_nodes(state: CrewState) -> list[Node]:
    return [node for node in state.plan.nodes if isinstance(node.task, TaskDefinition)]


def _check_task(state: CrewState, node: Node) -> None:
    given = {name: _given_images(state, name) for name in node.inputs}
    if not (images := [image for each in given.values() for image in each]):
        return
    for image in images:
        check_size(image_size(image), f"The input {image.label}")
    if (count := sum(len(given[name]) for name in node.named + node.reads)) > MAX_IMAGES:
        raise SetupError(
            f"task {node.name!r} reads {count:,} images, and a request takes at most {MAX_IMAGES}. "
            "Work through them with for_each."
        )
    models = state.team.chain(state.team.agent_for(node.agent_task)).models
    if not (seeing := [model for model in models if model._sees_images]):
        raise SetupError(
            f"task {node.name!r} reads {images[0].label}, but {models[0].name!r} cannot see images. "
            "Give its agent a model that can, with llm=."
        )
    links = [image for image in images if not image.startswith("data:")]
    if links and not any(model._fetches_images for model in seeing):
        raise SetupError(
            f"task {node.name!r} reads {links[0].label}, which is a URL, and {seeing[0].name!r} does not fetch "
            "images. Download it, and pass the file."
        )


def _given_images(state: CrewState, name: str) -> list[Attachment]:
    images = state.inputs.illustrated(name).images
    return [image for image in images if isinstance(image, Attachment) and image.origin == "given"]
