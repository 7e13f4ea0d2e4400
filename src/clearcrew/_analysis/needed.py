"""Asking a model which lost sentences the receiving task needed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel

import clearcrew._prompts as prompts
from clearcrew._agent.llm import LLM
from clearcrew._agent.loop import ask_structured
from clearcrew._agent.parts import block, library
from clearcrew._agent.structured_output import invalid_output
from clearcrew._analysis.flow import Graph, HandOff
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.concurrency import gather_limited
from clearcrew._runtime.config import RunConfig
from clearcrew._runtime.runner import execute_run
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip
from clearcrew._types import Part
from clearcrew.journal import RunReader
from clearcrew.models._model import ModelChain

# In bytes of UTF-8, which track tokens across scripts better than characters do. Together they suit 8k.
_WORK_SIZE, _CHUNK_SIZE = 3000, 9000
_MOST_SENTENCES, _LONGEST_SENTENCE, _AT_ONCE = 40, 1000, 4


class Question(NamedTuple):
    work: str
    sentences: list[dict[str, Any]]


class _Picked(BaseModel, defer_build=True):
    needed: list[int]


def questions(record: RunReader, report: dict[str, Any]) -> list[Question]:
    """What there is to ask about a report from `lost`: one call's worth each."""
    graph = Graph(record)
    by_id = {work.span.span_id: work for work in graph.hand_offs}
    asked = []
    for hand_off in report["hand_offs"]:
        work = by_id[hand_off["id"]]
        for source in hand_off["sources"]:
            # A receiver that read the source itself lost nothing. The last task answers for its own output.
            deprived = [r for r in work.receivers if all(s.id != source["id"] for s in r.sources)]
            if receivers := deprived if work.receivers else [work]:
                share = _WORK_SIZE // len(receivers)
                described = "\n".join(_described(graph, receiver, share) for receiver in receivers)
                asked += [Question(described, chunk) for chunk in _chunks(source["lost"])]
    return asked


def _described(graph: Graph, work: HandOff, size: int) -> str:
    messages = graph.conversation(work.calls[0])[: work.calls[0].message_count] if work.calls else []
    own = [
        part.text
        for message in sorted(messages, key=lambda message: message.role == "system")  # the task comes first
        for part in message.parts or [Part("instructions", message.content)]
        if part.kind in ("role", "instructions")
    ]
    return clip(f"{work.name}: {' '.join(own)}", _WORK_SIZE).encode()[:size].decode(errors="ignore")


def _chunks(sentences: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    chunk: list[dict[str, Any]] = []
    filled = 0
    for sentence in sentences:
        size = len(clip(sentence["text"], _LONGEST_SENTENCE).encode(errors="replace"))
        if filled + size > _CHUNK_SIZE or len(chunk) == _MOST_SENTENCES:
            yield chunk
            chunk, filled = [], 0
        chunk.append(sentence)
        filled += size
    if chunk:
        yield chunk


def mark_needed(asked: Sequence[Question], llm: LLM) -> None:
    """Set `needed` on each sentence asked about. The run stays in memory, so `last` keeps its meaning."""
    route = llm._chain()

    async def body(scope: Scope) -> None:
        await gather_limited(lambda n: _ask(asked[n], route, scope, n), range(len(asked)), at_once=_AT_ONCE)

    run_sync(execute_run(RunConfig("follow --ask", journal="memory"), body))


async def _ask(question: Question, route: ModelChain, scope: Scope, position: int) -> None:
    numbered = dict(enumerate(question.sentences, 1))

    def check(answer: _Picked) -> None:
        if strangers := set(answer.needed) - numbered.keys():
            raise invalid_output(f"there is no sentence {min(strangers)}: they run from 1 to {len(numbered)}")

    lines = "\n".join(f"{n}. {clip(s['text'], _LONGEST_SENTENCE)}" for n, s in numbered.items())
    parts = [
        *block("work", Part("input", question.work, "work")),
        *block("sentences", Part("input", lines, "sentences")),
        library(prompts.WHICH_NEEDED),
    ]
    with scope.child(f"batch:{position}", "batch", f"batch {position + 1}") as here:
        picked = (await ask_structured(here, route, "work", parts, _Picked, check)).needed
    for n, sentence in numbered.items():
        sentence["needed"] = n in picked
