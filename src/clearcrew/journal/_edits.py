"""What a person is shown for approval, and checking an edit of it in a process that lacks the crew's code.

Only what is certain to be wrong is refused here. The run's own validators have the last word.
"""

from __future__ import annotations

import contextlib
import json
import operator
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clearcrew._json import Json, dumps, parse_if_json, to_text
from clearcrew._text import clip, format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.journal._removed import find_changes, split_change

# Python calls these printable, but they show nothing.
_BLANK = re.compile("[\u034f\u115f\u1160\u2800\u3164\ufe00-\ufe0d\uffa0\U000e0100-\U000e01ef]")
_NOT_SHOWN = object()
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_LIMITS = {
    "minimum": (operator.ge, "at least"),
    "maximum": (operator.le, "at most"),
    "exclusiveMinimum": (operator.gt, "more than"),
    "exclusiveMaximum": (operator.lt, "less than"),
}
_SIZES = {
    "minLength": (operator.ge, "at least"),
    "maxLength": (operator.le, "at most"),
    "minItems": (operator.ge, "at least"),
    "maxItems": (operator.le, "at most"),
}
_TIMES = "date", "date-time", "time"


class EditRules(NamedTuple):
    """What an edit must keep to. It is the data of an approval that has no answer yet."""

    schema: Json = None  # of the tool's arguments or the task's type, with the marks of `input_schema`
    stand_ins: Sequence[str] = ()  # what the person sees in place of redacted text

    @classmethod
    def of(cls, schema: Json, real: str, shown: str) -> EditRules:
        changes = [part for change in find_changes(real, shown) for part in split_change(change)]
        return cls(schema, sorted({change.stand_in.strip('" ') for change in changes} - {""}))


def show_invisible(text: str) -> str:
    """Spell out what a person could not see, or would see out of order. JSON keeps its meaning."""

    def spell_out(found: re.Match[str]) -> str:
        is_visible = found[0].isprintable() and not _BLANK.match(found[0])
        return found[0] if is_visible else json.dumps(found[0])[1:-1].replace("\x7f", "\\u007f")

    return re.sub(r"[^\t\n -~]", spell_out, text)


def read_edit(value: Json, shown: str, rules: EditRules, *, is_call: bool) -> Json:
    """The edit as it is recorded. Raises SetupError if it cannot be used in place of `shown`."""
    edited, before = parse_if_json(value), parse_if_json(shown)
    if is_call and not (isinstance(edited, dict) and edited):
        raise SetupError('Edited arguments are a JSON object with every argument, such as {"amount": 10}.')
    if value is None or value in ({}, []) or not str(value).strip():
        raise SetupError("Give the new text to edit an output.")
    for changed in _changed_members(edited, before):
        for stand_in in rules.stand_ins:
            if stand_in in to_text(changed):
                raise SetupError(
                    f"The edit was not used. {stand_in!r} stands for redacted text, and would be taken for the "
                    "real thing. Leave a value that has it exactly as it is shown, or write that value without it."
                )
    if rules.schema and (problem := next(_problems(edited, before, rules.schema, rules.schema, ""), None)):
        raise SetupError(f"The edit was not used. {problem}.")
    return edited if is_call else value


def restore_unedited(edited: Json, shown: Json, real: Json) -> Json:
    """An edit of a redacted request, with the real value wherever the person left the one that was shown."""
    if edited == shown:
        return real
    if not (isinstance(edited, dict) and isinstance(shown, dict) and isinstance(real, dict)):
        return edited
    return {
        name: restore_unedited(member, shown[name], real[name]) if name in shown and name in real else member
        for name, member in edited.items()
    }


def _changed_members(edited: Json, shown: Json) -> Iterator[Json]:
    """A list counts as one value, since nothing tells two stand-ins apart once its items have moved."""
    if edited == shown:
        return
    if isinstance(edited, dict) and isinstance(shown, dict):
        for name, member in edited.items():
            yield name
            yield from _changed_members(member, shown.get(name, _NOT_SHOWN))
    else:
        yield edited


def _problems(value: Json, shown: Json, node: Json, root: Json, path: str) -> Iterator[str]:
    """What was shown has been validated already, and may be redacted or serialized, so it is not judged."""
    is_as_shown = type(value) is type(shown) and value == shown
    if is_as_shown or not isinstance(node, dict) or node.get("x-parsed"):
        return
    if "$ref" in node:
        yield from _problems(
            value, shown, root.get("$defs", {}).get(node["$ref"].rpartition("/")[2]), root, path
        )
    if options := node.get("anyOf") or node.get("oneOf"):
        found = [next(_problems(value, shown, option, root, path), "") for option in options]
        if all(found):
            yield found[0]
    subject, declared = path or "It", node.get("type")
    types = [declared] if isinstance(declared, str) else declared
    if types and not set(types) & _types_of(value):
        if isinstance(value, str):  # "10" is taken for 10
            value = parse_if_json(value)
        elif _TYPES.get(type(value)) in ("integer", "number") and "string" in types:
            value = dumps(value)
        if not set(types) & _types_of(value):
            yield f"{subject} must be of the type {' or '.join(types)}, and is {clip(dumps(value), 60)}"
            return
    choices = [node["const"]] if "const" in node else node.get("enum")
    if choices and value not in choices:
        yield f"{subject} must be one of {format_list(choices)}"
    if isinstance(value, dict):
        yield from _member_problems(value, shown if isinstance(shown, dict) else {}, node, root, path)
    elif isinstance(value, list) and "prefixItems" not in node:
        before = dict(enumerate(shown)) if isinstance(shown, list) else {}
        for n, item in enumerate(value):
            yield from _problems(item, before.get(n, _NOT_SHOWN), node.get("items"), root, f"{path}[{n}]")
    yield from _limit_problems(value, node, subject)


def _member_problems(value: Json, shown: Json, node: Json, root: Json, path: str) -> Iterator[str]:
    properties, aliases = node.get("properties", {}), node.get("x-names", {})
    others, prefix = node.get("additionalProperties"), f"{path}." if path else ""
    for name, member in value.items():
        if others is False and name not in {*properties, *aliases, *shown}:
            yield f"There is no {prefix + name!r}.{suggest(name, properties)}".removesuffix(".")
        inner = properties.get(aliases.get(name, name), None if name in aliases else others)
        yield from _problems(member, shown.get(name, _NOT_SHOWN), inner, root, prefix + name)
    given = {aliases.get(name, name) for name in value}
    if None not in given:  # such a key fills fields that the schema does not name
        yield from (f"{prefix}{name} is missing" for name in node.get("required", ()) if name not in given)


def _limit_problems(value: Json, node: Json, subject: str) -> Iterator[str]:
    if "number" in _types_of(value):
        for name, (holds, words) in _LIMITS.items():
            if isinstance(node.get(name), int | float) and not holds(value, node[name]):
                yield f"{subject} must be {words} {node[name]}"
    if isinstance(value, str | list):
        for name, (holds, words) in _SIZES.items():
            if isinstance(node.get(name), int) and not holds(len(value), node[name]):
                yield f"{subject} must have a length of {words} {node[name]}"
    if isinstance(value, str) and isinstance(pattern := node.get("pattern"), str):
        from pydantic_core import SchemaError, SchemaValidator, core_schema  # its engine takes linear time

        with contextlib.suppress(SchemaError):  # a pattern that the engine lacks is left to the run
            fits = SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python
            if not (fits(value) or fits(value.strip())):
                yield f"{subject} must match {pattern}"
    if isinstance(value, str) and node.get("format") in _TIMES and not re.match(r"-?\d", value):
        yield f"{subject} must be a {node['format']} in ISO 8601"


def _types_of(value: Json) -> set[str]:
    name = _TYPES.get(type(value), "null")
    is_whole = name == "integer" or (name == "number" and value.is_integer())
    return {"integer", "number"} if is_whole else {name}
