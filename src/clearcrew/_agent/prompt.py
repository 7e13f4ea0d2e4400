"""Building prompts from parts that remember where they came from."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

from clearcrew._types import Part, PartKind

_PLACEHOLDER = re.compile(r"\{\{([^\W\d][\w-]*)\}\}|\{([^\W\d][\w-]*)\}")


@lru_cache(maxsize=4096)
def _pieces(template: str) -> tuple[str, ...]:
    """Literal text and placeholder names, alternately. `{{name}}` is the literal `{name}`."""
    pieces, position = [""], 0
    for match in _PLACEHOLDER.finditer(template):
        pieces[-1] += template[position : match.start()]
        if match[1]:
            pieces[-1] += "{" + match[1] + "}"
        else:
            pieces += [match[2], ""]
        position = match.end()
    pieces[-1] += template[position:]
    return tuple(pieces)


def placeholders(*templates: str) -> list[str]:
    return list(dict.fromkeys(name for template in templates for name in _pieces(template)[1::2]))


def fill(template: str, values: Mapping[str, str], kind: PartKind) -> list[Part]:
    """One pass, so that braces inside a value stay text."""
    return [
        Part("input", values[piece], piece) if position % 2 else Part(kind, piece)
        for position, piece in enumerate(_pieces(template))
        if piece or position % 2
    ]


def filled(template: str, values: Mapping[str, str]) -> str:
    return (
        "".join(part.text for part in fill(template, values, "instructions")) if "{" in template else template
    )


def unfilled(template: str) -> str:
    """A template on one line, with each placeholder as the tag that labels its input."""
    return " ".join(filled(template, {name: f"<{name}>" for name in placeholders(template)}).split())


def say(text: str) -> Part:
    return Part("instructions", text)


def block(tag: str, part: Part, attributes: str = "") -> list[Part]:
    """Label a part. If its text holds the closing tag, the tag changes: the text cannot end its own block."""
    name, tries = tag, 0
    while f"</{name}>" in part.text:
        tries = tries * 2 + 1
        name = f"{tag}-{tries}"
    return [say(f"\n\n<{name}{attributes}>\n"), part, say(f"\n</{name}>")]


def input_block(name: str, text: str) -> list[Part]:
    return block(name, Part("input", text, name))


def output_block(task: str, text: str) -> list[Part]:
    return block("output", Part("context", text, task), f' of="{task}"')


def trimmed(parts: list[Part]) -> list[Part]:
    """Without the blank lines that would have set the first block apart."""
    if parts and parts[0].kind == "instructions":
        return [parts[0]._replace(text=parts[0].text.lstrip("\n")), *parts[1:]]
    return parts
