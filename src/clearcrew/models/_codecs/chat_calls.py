"""Putting streamed tool calls together, from servers that number and name the pieces in many ways."""

from __future__ import annotations

from dataclasses import dataclass, field

from clearcrew._findings import Fault
from clearcrew._json import Json
from clearcrew.models._codecs.base import arguments_text, join_text, optional_text


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    extra_content: Json = None
    pieces: list[str] = field(default_factory=list)
    follows: _Call | None = None  # a call with the same name, index and id, which this one may only repeat
    _scanned: int = 0  # pieces
    _depth: int = 0
    _in_string: bool = False
    _is_escaped: bool = False

    @property
    def arguments(self) -> str:
        return join_text(self.pieces)

    def is_closed(self) -> bool:
        """Whether the arguments have begun, and every bracket in them is closed. Each piece is read once."""
        for piece in self.pieces[self._scanned :]:
            for character in piece:
                if self._is_escaped or character == "\\":
                    self._is_escaped = not self._is_escaped
                elif character == '"':
                    self._in_string = not self._in_string
                elif not self._in_string:
                    self._depth += (character in "{[") - (character in "}]")
        self._scanned = len(self.pieces)
        return bool(self.pieces) and not self._depth and not self._in_string

    def is_repeat(self) -> bool:
        """Whether it only says again what the call before it said. Equal calls need an id or an end to differ."""
        before = self.follows
        if before is None or not before.pieces:
            return False
        if not self.pieces:
            return True
        if self.arguments != before.arguments or (not before.id and len(before.pieces) == len(self.pieces)):
            return False
        if not before.id:  # it came in pieces and then whole, as a summary would
            raise _muddled_fault()
        return True


class CallPieces:
    """The calls of one reply. A piece that could belong to either of two calls makes the reply a fault."""

    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._by_index: dict[Json, _Call] = {}
        self._by_id: dict[str, _Call] = {}
        self._is_misnumbered = False

    def add(self, piece: Json) -> None:
        function = piece.get("function") or {}
        index, id_, name = (
            piece.get("index"),
            optional_text(piece.get("id")),
            optional_text(function.get("name")),
        )
        arguments = arguments_text(function.get("arguments"))
        if not (id_ or name or arguments or piece.get("extra_content")):
            return
        known = self._by_index.get(index)
        call = self._find_named(known, index, id_, name, arguments) if name else self._find(known, id_)
        self._is_misnumbered |= call is not known and bool(known or call.name)
        self._by_index[index] = call
        if id_:
            call.id, self._by_id[id_] = call.id or id_, call
        if name and name != call.name:
            call.name += name
        if arguments and (call.pieces or not arguments.isspace()):
            call.pieces.append(arguments)
        call.extra_content = piece.get("extra_content") or call.extra_content

    def finish(self, *, is_cut_off: bool) -> list[Json]:
        """The calls as a reply without streaming has them."""
        calls = [call for call in self._calls if not call.is_repeat()]
        # Arguments that do not close are the model's mistake only if each piece's place was certain.
        is_uncertain = self._is_misnumbered and len(calls) > 1 and not is_cut_off
        if is_uncertain and not all(call.is_closed() for call in calls if call.pieces):
            raise _muddled_fault()
        last_with_id = {call.id: call for call in calls}
        return [
            {
                "id": call.id if last_with_id[call.id] is call else None,
                "function": {"name": call.name, "arguments": call.arguments},
                "extra_content": call.extra_content,
            }
            for call in calls
        ]

    def _find(self, known: _Call | None, id_: str) -> _Call:
        """The call that a piece without a name goes on with."""
        if id_ in self._by_id and not (known and known.id == id_):
            return self._by_id[id_]
        if known:
            return self._start() if id_ and known.id not in ("", id_) and known.is_closed() else known
        if self._calls and not id_ and not self._calls[-1].is_closed():  # its head had another index
            return self._calls[-1]
        return self._start()  # its name is yet to come

    def _find_named(self, known: _Call | None, index: Json, id_: str, name: str, arguments: str) -> _Call:
        """The call that a piece with a name begins, or goes on with: some servers repeat the name in each."""
        call = known
        if id_ and known and known.id not in ("", id_):
            call = self._by_id.get(id_)
        elif (
            not known and id_ in self._by_id and self._by_id[id_].pieces and not self._by_id[id_].is_closed()
        ):
            call = self._by_id[id_]
        if call is None:
            return self._start()
        if not call.name:
            return call
        if name != call.name:
            is_rest_of_name = index is not None and call.id and not id_ and not call.pieces
            return call if is_rest_of_name else self._start()
        if call.is_closed() and arguments.lstrip()[:1] in ("", "{"):
            return self._start(follows=call)
        return call

    def _start(self, follows: _Call | None = None) -> _Call:
        self._calls.append(_Call(follows=follows))
        return self._calls[-1]


def _muddled_fault() -> Fault:
    message = "the stream does not say which of its tool calls each piece belongs to"
    return Fault("unavailable", message, "Try again, or call this server without streaming.", retry=True)
