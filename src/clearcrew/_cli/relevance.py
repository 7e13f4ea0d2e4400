"""`follow --ask`: asking a model which lost sentences the receiving task needed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

import clearcrew._prompts as prompts
from clearcrew._agent.llm import LLM
from clearcrew._agent.loop import ask_structured
from clearcrew._agent.parts import input_block, library
from clearcrew._agent.structured_output import invalid_output
from clearcrew._analysis.conversations import authored_parts
from clearcrew._analysis.follow import LossReport, LostSentence
from clearcrew._analysis.graph import DataFlowGraph, HandOff
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.concurrency import gather_limited
from clearcrew._runtime.config import RunConfig
from clearcrew._runtime.runner import execute_run
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip
from clearcrew.journal import RunReader
from clearcrew.models._model import ModelChain

# Bytes of UTF-8 track tokens across scripts better than characters do. Together these suit a context of 8k.
_WORK_BYTES = 3000
_SENTENCES_BYTES = 9000
_MOST_SENTENCES = 40
_LONGEST_SENTENCE = 1000  # characters
_CALLS_AT_ONCE = 4


@dataclass(frozen=True, slots=True)
class RelevanceQuestion:
    """What one model call is asked."""

    work: str  # the instructions of the tasks that went without the sentences
    sentences: list[LostSentence]


class _NeededSentences(BaseModel, defer_build=True):
    needed: list[int]


def relevance_questions(record: RunReader, report: LossReport) -> list[RelevanceQuestion]:
    graph = DataFlowGraph(record)
    questions = []
    for losses in report.hand_offs:
        hand_off = graph.by_id[losses.hand_off.id]
        for source in losses.sources:
            deprived = _deprived_of(source.id, hand_off)
            if deprived and not source.only_labelled:
                work = "\n".join(_describe(graph, task, _WORK_BYTES // len(deprived)) for task in deprived)
                questions += [RelevanceQuestion(work, chunk) for chunk in _chunks(source.lost)]
    return questions


def _deprived_of(source_id: str, hand_off: HandOff) -> list[HandOff]:
    """A receiver that read the source itself lost nothing. The last task answers for its own output."""
    if not hand_off.receivers:
        return [hand_off]
    return [later for later in hand_off.receivers if all(source.id != source_id for source in later.sources)]


def _describe(graph: DataFlowGraph, task: HandOff, most_bytes: int) -> str:
    messages = graph.conversations.sent_to(task.calls[0]) if task.calls else []
    texts = []
    for message in sorted(messages, key=lambda message: message.role == "system"):  # the persona comes last
        texts += [part.text for part in authored_parts(message)] if message.parts else [message.content]
    return clip(f"{task.name}: {' '.join(texts)}", _WORK_BYTES).encode()[:most_bytes].decode(errors="ignore")


def _chunks(sentences: list[LostSentence]) -> Iterator[list[LostSentence]]:
    chunk: list[LostSentence] = []
    filled = 0
    for sentence in sentences:
        size = len(clip(sentence.text, _LONGEST_SENTENCE).encode(errors="replace"))
        if filled + size > _SENTENCES_BYTES or len(chunk) == _MOST_SENTENCES:
            yield chunk
            chunk, filled = [], 0
        chunk.append(sentence)
        filled += size
    if chunk:
        yield chunk


def mark_needed(questions: Sequence[RelevanceQuestion], llm: LLM) -> None:
    """Set `needed` on each sentence. The calls are recorded only in memory, so `last` keeps its meaning."""
    chain = llm._chain()

    async def body(scope: Scope) -> None:
        await gather_limited(
            lambda n: _ask(questions[n], chain, scope, n), range(len(questions)), at_once=_CALLS_AT_ONCE
        )

    run_sync(execute_run(RunConfig("follow --ask", journal="memory"), body))


async def _ask(question: RelevanceQuestion, chain: ModelChain, parent: Scope, position: int) -> None:
    numbered = dict(enumerate(question.sentences, 1))

    def check(answer: _NeededSentences) -> None:
        if unknown := set(answer.needed) - numbered.keys():
            raise invalid_output(f"there is no sentence {min(unknown)}: they run from 1 to {len(numbered)}")

    lines = "\n".join(f"{n}. {clip(sentence.text, _LONGEST_SENTENCE)}" for n, sentence in numbered.items())
    parts = [
        *input_block("work", question.work),
        *input_block("sentences", lines),
        library(prompts.WHICH_NEEDED),
    ]
    with parent.child(f"batch:{position}", "batch", f"batch {position + 1}") as scope:
        answer = await ask_structured(scope, chain, "work", parts, _NeededSentences, check)
    for n, sentence in numbered.items():
        sentence.needed = n in answer.needed
