"""A step's identity: what must be unchanged for its recorded result to be reused.

An identity is a digest for each thing that the user controls: the model, a tool, a task's description, an
input. The library's own wording is in none of them, so a release can reword its prompts and every paused
run still resumes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from clearcrew._text import digest
from clearcrew._types import Message, Part

Identity = dict[str, str]

LIBRARY = "library"
"""In place of a digest: the library wrote this, so it matches whatever is on record."""

ABSENT = ""
"""In place of a digest: the call had no such field. Only a record of another layout needs to say so."""

LAYOUT = "2"
"""Increment this when a built-in prompt shows more of the user's text than in the last release.

Under another layout, only the fields that the record holds are compared. Rewording needs no change here.
"""


@lru_cache(maxsize=4096)
def field_name(kind: str, source: str) -> str:
    """The source is hashed, because an identity is stored without redaction."""
    return f"{kind}:{digest(source)[:8]}"


def user_parts(message: Message) -> Iterator[Part]:
    """The parts of a message that count. Replies and tool results do not: their own steps vouch for them."""
    if message._place:  # the step that loaded an earlier turn vouches for it
        return
    if not message.parts and message.role in ("system", "user"):
        yield Part("instructions", message.content, "message")
    for part in message.parts:
        if part.kind != "library":
            yield part
        elif part.source:  # wording that one of the user's options has switched on
            yield part._replace(text="")
    for image in message.images:
        yield Part("instructions", image, "image")


def identify_messages(messages: Iterable[Message]) -> Identity:
    texts: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for message in messages:
        for kind, text, source in user_parts(message):
            texts[field_name(kind, source)][text] = None
    return {name: digest(*distinct) for name, distinct in texts.items()}


def changed_fields(recorded: Identity, current: Identity) -> list[str]:
    names = recorded | current if recorded.get("layout") == LAYOUT else recorded
    return [
        name
        for name in names
        if name != "layout" and current.get(name, ABSENT) not in (recorded.get(name, ABSENT), LIBRARY)
    ]


def digest_chain(messages: Sequence[Message]) -> list[str]:
    """For each message, a digest of the conversation up to and including it."""
    chain: list[str] = []
    for message in messages:
        chain.append(digest(chain[-1], message.digest) if chain else message.digest)
    return chain
