"""Tools for a model without native tool calling: described in the prompt, and called in JSON text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from clearcrew._json import Json, dumps
from clearcrew._json_syntax import parse_whole, write_json
from clearcrew._types import Message, Part, Reply, Request, ToolSpec
from clearcrew.models import _prompts
from clearcrew.models._images import labelled_results
from clearcrew.models._repair import without_thinking

_CODE_BLOCK = re.compile(r"\s*```python\n(.*)```\s*", re.DOTALL)


def describe_tools(request: Request, *, constrained: bool) -> Request:
    """The same request with its tools in the text. `constrained` says that the server enforces schemas."""
    if not request.tools:
        return request
    must_call = request._must_call if constrained else None
    messages = without_tool_messages(request.messages, "" if must_call else _prompts.AFTER_RESULT)
    if not messages or messages[0].role != "system":
        messages.insert(0, Message("system", ""))
    messages[0] = _with_text(messages[0], _instructions(request, constrained))
    if request.must_answer:
        _add_user_text(messages, _prompts.ANSWER_NOW)
    elif must_call:
        _add_user_text(messages, _ask_for_call(must_call))

    schema = request.schema if request.must_answer else None
    if constrained:
        schema = _call_or_answer_schema(request)
    return replace(request, messages=messages, tools=(), schema=schema, must_answer=False)


def takes_only_code(tool: ToolSpec) -> bool:
    """Whether a call of this tool can be a bare code block. Inside a JSON string, a small model codes far worse."""
    fields = tool.parameters.get("properties", {})
    return list(fields) == ["code"] and "python" in f"{tool.name} {tool.description}".lower()


def read_tool_call(reply: Reply, request: Request, *, constrained: bool) -> Reply:
    """The reply as a model with native tools would have given it. `request` still has its tools."""
    # A cut-off reply can hold what looks like a whole call, so look at the stop reason first.
    if not request.tools or reply.calls or reply.stop not in ("end", "tools"):
        return reply
    reply = without_thinking(reply, request.messages)  # a call that the model only considered must not run
    tool = request._must_call if constrained else None
    if tool and takes_only_code(tool) and (block := _CODE_BLOCK.fullmatch(reply.text)):
        reply = replace(reply, text=dumps({"tool": tool.name, "arguments": {"code": block[1]}}))
    if constrained and (answer := _read_answer(reply.text, request)) is not None:
        return replace(reply, text=answer, native=())

    from clearcrew.models._text_calls import with_text_tool_calls  # its patterns are slow to compile

    read = with_text_tool_calls(reply, request, is_prompted=True)
    if not read.calls:
        return read
    earlier = sum(len(message.calls) for message in request.messages)
    calls = tuple(call._replace(id=f"call_{n}") for n, call in enumerate(read.calls, earlier))
    return replace(read, text="", calls=calls, repairs=reply.repairs)  # it did as it was told


def _read_answer(text: str, request: Request) -> str | None:
    try:
        value = parse_whole(text).value
    except ValueError:
        return None
    if not isinstance(value, dict) or value.keys() != {"answer"}:
        return None
    is_text = isinstance(value["answer"], str) and request.schema is None
    return str(value["answer"]) if is_text else write_json(value["answer"])


def _instructions(request: Request, constrained: bool) -> str:
    lines = [_prompts.TOOLS_HEADING, *map(_describe_tool, request.tools), _prompts.HOW_TO_CALL]
    lines.append(_prompts.ANSWER_IN_JSON if constrained else _prompts.ANSWER_IN_TEXT)
    if request.schema and not constrained:
        lines.append(_prompts.ANSWER_SCHEMA.format(schema=dumps(request.schema)))
    return "\n".join(lines)


def _describe_tool(tool: ToolSpec) -> str:
    lines = [f"- {tool.name}: {tool.description}"]
    required = tool.parameters.get("required", ())
    for name, schema in tool.parameters.get("properties", {}).items():
        kind = _describe_type(schema, tool.parameters)
        if name not in required:
            kind += _prompts.OPTIONAL_ARGUMENT
        about = schema.get("description") if isinstance(schema, dict) else None
        lines.append(f"  {name} ({kind})" + (f": {about}" if about else ""))
    return "\n".join(lines)


def _describe_type(schema: Json, root: dict[str, Json], depth: int = 6) -> str:
    """A schema in a few words. `depth` ends recursive ones."""
    if not isinstance(schema, dict) or not depth:
        return "any"
    if "$ref" in schema:
        definitions = root.get("$defs") or root.get("definitions") or {}
        return _describe_type(definitions.get(schema["$ref"].rpartition("/")[2]), root, depth - 1)
    if "enum" in schema or "const" in schema:
        return " or ".join(map(dumps, schema.get("enum") or [schema.get("const")]))
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(_describe_type(option, root, depth - 1) for option in options)
    if fields := schema.get("properties"):
        return (
            "{"
            + ", ".join(f"{key}: {_describe_type(of, root, depth - 1)}" for key, of in fields.items())
            + "}"
        )
    if "items" in schema:
        return f"list of {_describe_type(schema['items'], root, depth - 1)}"
    kind = schema.get("type", "any")
    return kind if isinstance(kind, str) else " or ".join(kind)


def _ask_for_call(tool: ToolSpec) -> str:
    coworkers = tool.parameters.get("properties", {}).get("coworker", {}).get("enum")
    if coworkers:
        return _prompts.DELEGATE_NOW.format(coworker=" or ".join(coworkers))
    return (_prompts.WRITE_CODE if takes_only_code(tool) else _prompts.CALL_NOW).format(tool=tool.name)


def without_tool_messages(messages: Sequence[Message], after_results: str) -> list[Message]:
    plain: list[Message] = []
    for message, following in zip(messages, [*messages[1:], None], strict=False):
        if message.calls:
            calls = [
                f'{{"tool": {dumps(c.name)}, "arguments": {c.arguments or "{}"}}}' for c in message.calls
            ]
            plain.append(Message("assistant", "\n".join(filter(None, [message.content, *calls]))))
        elif message.role == "tool":
            name = message.answers.name if message.answers else _prompts.UNNAMED_TOOL
            wording = _prompts.TOOL_FAILED if message.failed else _prompts.TOOL_RETURNED
            text = wording.format(tool=name, result=message.content)
            last = following is None or following.role != "tool"
            _add_user_text(plain, text + after_results if last else text, labelled_results(message))
        else:
            plain.append(message)
    return plain


def _add_user_text(messages: list[Message], text: str, images: Sequence[str] = ()) -> None:
    # Many chat templates refuse two user turns in a row.
    if messages and messages[-1].role == "user":
        messages[-1] = replace(_with_text(messages[-1], text), images=(*messages[-1].images, *images))
    else:
        messages.append(Message("user", text, images=images))


def _with_text(message: Message, text: str) -> Message:
    added = f"\n\n{text}" if message.content else text
    parts = (*message.parts, Part("instructions", added)) if message.parts else ()
    return replace(message, content=message.content + added, parts=parts)


def _call_or_answer_schema(request: Request) -> dict[str, Json]:
    definitions: dict[str, Json] = {}
    tools = [request._must_call] if request._must_call else request.tools
    options = [
        _object_schema(
            tool={"const": tool.name},
            arguments=_embed_schema(_closed_parameters(tool), f"tool{index}", definitions),
        )
        for index, tool in enumerate(() if request.must_answer else tools)
    ]
    answer = request.schema or {"type": "string", "minLength": 1}
    if not (request._must_call and options):
        options.append(_object_schema(answer=_embed_schema(answer, "answer", definitions)))
    schema = {"type": "object", "anyOf": options} if len(options) > 1 else options[0]
    return {**schema, "$defs": definitions} if definitions else schema


def _closed_parameters(tool: ToolSpec) -> dict[str, Json]:
    return {"type": "object", "properties": {}, "additionalProperties": False, **tool.parameters}


def _object_schema(**fields: Json) -> dict[str, Json]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _embed_schema(schema: dict[str, Json], prefix: str, definitions: dict[str, Json]) -> Json:
    """Make `schema` fit inside another. References start at the root, so their targets move to there."""

    def move_references(node: Json) -> Json:
        if isinstance(node, list):
            return [move_references(item) for item in node]
        if not isinstance(node, dict):
            return node
        copy = {key: move_references(value) for key, value in node.items()}
        if isinstance(reference := node.get("$ref"), str) and reference.startswith("#"):
            named = re.fullmatch(r"#/(?:\$defs|definitions)/(.+)", reference)
            copy["$ref"] = f"#/$defs/{prefix}" + (f"-{named[1]}" if named else reference[1:])
            if not named:
                definitions[prefix] = None  # it points into the schema itself, which is not ready yet
        return copy

    body = move_references(schema)
    for key in ("$defs", "definitions"):
        definitions.update({f"{prefix}-{name}": value for name, value in body.pop(key, {}).items()})
    if prefix in definitions:
        definitions[prefix] = body
    return body
