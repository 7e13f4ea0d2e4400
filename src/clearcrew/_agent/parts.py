"""Building prompts from parts that remember where they came from."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

import clearcrew._prompts as prompts
from clearcrew._json import Json, outline_schema
from clearcrew._types import Part, PartKind

# Python's \w leaves out the marks with which Indic and Thai vowels are written, so `_is_name` has the last word.
_NAME = r"[^\x00-@\[-^`{-\x7f][^\x00-,./:-@\[-^`{-\x7f]*+"
_PLACEHOLDER = re.compile(rf"\{{\{{({_NAME})\}}\}}|\{{({_NAME})\}}")
_DETERMINER = re.compile(r"\b(?:the|this|these|that|an?|our|your|their|each) $", re.IGNORECASE)


@lru_cache(maxsize=4096)
def _split(template: str) -> tuple[str, ...]:
    """Literal text and placeholder names, alternately. `{{name}}` is the literal `{name}`."""
    pieces, literal, position = [], [], 0
    for match in _PLACEHOLDER.finditer(template):
        if not _is_name(match[1] or match[2]):
            continue
        literal.append(template[position : match.start()])
        if match[1]:
            literal.append("{" + match[1] + "}")
        else:
            pieces += ["".join(literal), match[2]]
            literal.clear()
        position = match.end()
    return (*pieces, "".join([*literal, template[position:]]))


def _is_name(text: str) -> bool:
    if not re.match(r"[^\W\d]", text):
        return False
    return all(unicodedata.category(sign).startswith("M") for sign in re.findall(r"[^\w-]", text))


def placeholders(*templates: str) -> list[str]:
    return list(dict.fromkeys(name for template in templates for name in _split(template)[1::2]))


def fill_parts(template: str, inputs: Mapping[str, str], kind: PartKind, source: str) -> list[Part]:
    """A user's template with the inputs put in. It takes one pass, so that braces inside an input stay text."""
    parts = []
    for position, piece in enumerate(_split(template)):
        if position % 2:
            parts.append(Part("input", inputs[piece], piece))
        elif piece:
            parts.append(Part(kind, piece, source))
    return parts


def fill_text(template: str, inputs: Mapping[str, str]) -> str:
    if "{" not in template:
        return template
    return "".join(part.text for part in fill_parts(template, inputs, "instructions", ""))


def tag_placeholders(template: str) -> str:
    """A template on one line, with each placeholder as the tag that labels its input."""
    return " ".join(fill_text(template, {name: f"<{name}>" for name in placeholders(template)}).split())


def name_placeholders(template: str, source: str) -> list[Part]:
    """A template on one line, for a reader who is given the inputs apart: "Fix {ticket}" is "Fix the ticket"."""
    pieces, parts = _split(" ".join(template.split())), []
    for before, name in zip(pieces[::2], pieces[1::2], strict=False):
        words = name if _DETERMINER.search(before) else prompts.THE_INPUT.format(input=name)
        if re.search(rf"\b{re.escape(name)}:? ?$", before, re.IGNORECASE):  # as in "this ticket: {ticket}"
            words = prompts.AS_GIVEN
        parts += [Part("instructions", before, source), library(words, option=f"{source}: {name}")]
    return [part for part in [*parts, Part("instructions", pieces[-1], source)] if part.text]


def library(text: str, option: str = "") -> Part:
    """The library's own wording. If one of the user's options switched it on, name that `option`."""
    return Part("library", text, option)


def compose(wording: str, **slots: Sequence[Part]) -> list[Part]:
    """The library's wording, with the user's parts in its placeholders."""
    parts: list[Part] = []
    for position, piece in enumerate(_split(wording)):
        if position % 2:
            parts += slots[piece]
        elif piece:
            parts.append(library(piece))
    return parts


def json_only(schema: dict[str, Json]) -> Part:
    return library(prompts.SHAPE.format(shape=outline_schema(schema)))


def block(tag: str, part: Part, attributes: str = "") -> list[Part]:
    """Label a part. If its text holds the closing tag, the tag changes: the text cannot end its own block."""
    name, tries = tag, 0
    while f"</{name}>" in part.text:
        tries = tries * 2 + 1
        name = f"{tag}-{tries}"
    return [library(f"\n\n<{name}{attributes}>\n"), part, library(f"\n</{name}>")]


def input_block(name: str, text: str) -> list[Part]:
    return block(name, Part("input", text, name))


def output_block(task: str, text: str) -> list[Part]:
    return block("output", Part("context", text, task), f' of="{task}"')
