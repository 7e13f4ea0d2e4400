"""How the guards against repeats know a tool. The name that a model sees changes with the agent's other tools."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from clearcrew._text import digest

IDENTITY_FIELD = "own name"  # in the identity of a call of a server's tool, and of its approval

_WRITTEN = re.compile(r"mcp:([0-9a-f]{16}):([a-p]*):([a-p]+):([a-p]*):([a-p]*):(renamed)?")
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


class ServerId(NamedTuple):
    """What tells one MCP server from another. Each field is a `letter_digest`, or empty."""

    name: str  # that it gives itself
    address: str  # its URL and headers, or its command and environment, without credentials
    label: str  # if the user chose one
    instance: str = ""  # if the rest fits another server of the run too. No other run has the same

    def is_same(self, other: ServerId) -> bool:
        if self.instance != other.instance:
            return False
        if self.label and other.label:
            return self.label == other.label
        return (self.name, self.address) == (other.name, other.address)

    def is_another(self, other: ServerId) -> bool:
        """One difference is not enough, since a server may be moved, upgraded or given a new label."""
        ours, theirs = (self.label, other.label) if self.label and other.label else (self.name, other.name)
        return bool(ours and theirs) and ours != theirs and self.address != other.address


class OwnName(NamedTuple):
    """A tool or a function. `str` gives the form that is stored, and that the guards pass around."""

    tool: str  # a digest of the name that its author gave it
    server: ServerId | None = None
    is_renamed: bool = False

    def __str__(self) -> str:
        assert self.server
        return ":".join(["mcp", self.tool, *self.server, "renamed" if self.is_renamed else ""])

    @classmethod
    def read(cls, name: str) -> OwnName:
        if not (found := _WRITTEN.fullmatch(name)):
            return cls(digest(name))
        return cls(found[1], ServerId(*found.groups()[1:5]), bool(found[6]))


def own_name(step_name: str, identity: Mapping[str, str] | None) -> str:
    """Only a server's tool has one that is not its step's name."""
    return (identity or {}).get(IDENTITY_FIELD, step_name)


def is_same_tool(earlier: str, now: str) -> bool:
    """Whether the result of one may stand for the other. The first release recorded no server, and renamed nothing."""
    old, new = OwnName.read(earlier), OwnName.read(now)
    if old.tool != new.tool:
        return False
    if old.server is None:
        return not new.is_renamed
    return new.server is not None and old.server.is_same(new.server)


def may_be_same_tool(earlier: str, now: str) -> bool:
    old, new = OwnName.read(earlier), OwnName.read(now)
    return old.tool == new.tool and not (old.server and new.server and old.server.is_another(new.server))


def letter_digest(*texts: str) -> str:
    """A digest without digits, which a redaction hook could take for a card's or a phone's number."""
    return digest(*texts).translate(_AS_LETTERS)
