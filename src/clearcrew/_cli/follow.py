"""The command that follows text through a run."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from clearcrew._analysis.conversations import caller_of
from clearcrew._cli.common import journal_option, json_option, print_json, tell
from clearcrew._display.terminal import takes_styles
from clearcrew._json import Json
from clearcrew._text import clip, escape_controls, format_count
from clearcrew.errors import RunFailed, SetupError
from clearcrew.journal import Journal, JournalReader, RunReader

if TYPE_CHECKING:
    from clearcrew._analysis.follow import (
        CallMatch,
        HandOffFate,
        HandOffLosses,
        LossReport,
        LostSentence,
        SourceLosses,
        TextEntry,
        Trail,
    )
    from clearcrew._analysis.graph import HandOffLabel

Line = tuple[str, str | None]  # text and colour
_MOST_LINES, _MOST_QUESTIONS = 15, 50
_ENTRIES = {
    "input": "in the input {}",
    "history": "in an earlier turn of the conversation",
    "tool": "in a result of the tool {}",
    "user": "in the user's answer to a question",
    "prompt": "in the prompt of {}",
    "model": "written by the model in {}",
    "code": "written by the code of {}",
}
_CARRIERS = {
    "input": "the input {}",
    "context": "the output of {}",
    "history": "an earlier turn",
    "tool": "a tool's result",
    "assistant": "its own earlier reply",
    "role": "its role",
    "instructions": "its instructions",
}
_SOURCES = {"input": "input {}", "output": "output of {}", "tool": "tool {}", "user": "the user's answer"}
_FATES = {
    "kept": ("kept it", "green"),
    "wrote": ("wrote it", "green"),
    "dropped": ("dropped it", "red"),
    "never saw": ("never saw it", "yellow"),
    "unfinished": ("was given it, and left no output", "yellow"),
    "skipped": ("was skipped", None),
}


@click.command()
@click.argument("run")
@click.argument("text", required=False)
@click.option("--lost", "list_lost", is_flag=True, help="List the sentences that each hand-off left out.")
@click.option("--ask", is_flag=True, help="With --lost: a model picks those that the next task needed.")
@click.option("--model", metavar="NAME", help="The model for --ask. Default: MODEL.")
@click.option("--all", "everything", is_flag=True, help="Cut no list short, and let --ask make many calls.")
@journal_option
@json_option
def follow(
    *,
    run: str,
    text: str | None,
    list_lost: bool,
    ask: bool,
    model: str | None,
    everything: bool,
    journal: Journal,
    as_json: bool,
) -> None:
    """Follow TEXT through a run to the hand-off that dropped it.

    It matches whole words and their plurals, or a stem such as 'regulat*'.
    Case, line wrapping, JSON escapes and styles of quote do not matter.
    """
    from clearcrew._analysis.follow import find_losses, follow_text

    if list_lost == (text is not None):
        raise click.UsageError('Give a text or --lost, one of the two: clearcrew follow last "some words"')
    if (ask and not list_lost) or (model and not ask):
        raise click.UsageError("--model goes with --ask, and --ask with --lost.")
    record = JournalReader(journal).find(run)
    if text is not None:
        trail = follow_text(record, text)
        if as_json:
            print_json(_trail_json(trail))
        else:
            _print_lines(_trail_lines(trail, everything))
        return
    report = find_losses(record)
    judge = _ask_model(record, report, model, everything) if ask else None
    if as_json:
        print_json(_losses_json(report, judge))
    else:
        _print_lines(_loss_lines(report, judge, everything))


def _print_lines(lines: Iterator[Line]) -> None:
    for line, colour in lines:
        click.secho(escape_controls(line), fg=colour, color=takes_styles(sys.stdout))


def _ask_model(record: RunReader, report: LossReport, model: str | None, everything: bool) -> str:
    """Have a model mark the report's needed sentences, and return the model's name."""
    from clearcrew._agent.llm import LLM
    from clearcrew._cli.relevance import mark_needed, relevance_questions

    llm, questions = LLM(model), relevance_questions(record, report)
    if len(questions) > _MOST_QUESTIONS and not everything:
        raise SetupError(f"--ask would make {len(questions):,} calls to {llm.model}. Add --all to go ahead.")
    if questions:
        tell(f"Asking {llm.model}: {format_count(len(questions), 'call')}.")
        try:
            mark_needed(questions, llm)
        except RunFailed as error:  # its run was in memory, so there is none to point to
            raise click.ClickException(escape_controls(f"--ask failed: {error}")) from None
    return llm.model


# JSON


def _trail_json(trail: Trail) -> dict[str, Json]:
    document = dataclasses.asdict(trail)
    for key in "hand_offs", "vanished":
        document[key] = list(map(_inline_hand_off, document[key]))
    return document


def _losses_json(report: LossReport, judge: str | None) -> dict[str, Json]:
    document = dataclasses.asdict(report)
    document["hand_offs"] = list(map(_inline_hand_off, document["hand_offs"]))
    sources = [source for hand_off in document["hand_offs"] for source in hand_off["sources"]]
    for source in sources:
        for sentence in source["lost"]:
            if sentence["needed"] is None:  # no model was asked
                del sentence["needed"]
    if judge is not None:
        document["opinion_of"] = judge
    return document


def _inline_hand_off(entry: dict[str, Json]) -> dict[str, Json]:
    """In JSON, a hand-off's label stands beside the entry's other keys."""
    return {**entry.pop("hand_off"), **entry}


# One phrase


def _trail_lines(trail: Trail, everything: bool) -> Iterator[Line]:
    if miss := trail.near_miss:
        yield f"{clip(trail.text)!r} is in this run only inside a longer word{_quoted(miss.quote)}", "yellow"
        yield f"To match that too, follow {clip(miss.suggestion)!r}.", None
        return
    if not trail.entered:
        yield f"{clip(trail.text)!r} is nowhere in this run: in no input, prompt or output.", "yellow"
        yield "This matches words, not meaning. Try fewer words, or --lost.", None
        return
    yield "Entered", "cyan"
    yield from _cut([(_entry_text(entry), None) for entry in trail.entered], everything)
    if trail.unread:
        yield "\nIt was given, but no task read it. Name it in a task's reads, or as a {placeholder}.", "red"
        return
    yield f"\nSeen by {format_count(len(trail.calls), 'call')}", "cyan"
    yield from _cut([(_call_text(call), None) for call in trail.calls], everything)
    yield "\nHand-offs", "cyan"
    hand_offs = trail.hand_offs
    if len(hand_offs) > _MOST_LINES and not everything:
        hand_offs = sorted(hand_offs, key=lambda each: each.fate in ("never saw", "skipped"))
    yield from _cut(list(map(_fate_line, hand_offs)), everything)
    yield "", None
    for vanishing in trail.vanished:
        deprived = _some(list(dict.fromkeys(map(_title, vanishing.never_saw))))
        ending = f", so {deprived} never saw it." if deprived else "."
        label = ", which gave only a label" if vanishing.gave_label else ""
        yield f"It vanished at {_title(vanishing.hand_off)}{label}{ending}", "red"
    if trail.in_answer is None:
        yield "The run has no answer on record.", None
    elif trail.in_answer:
        yield "It is in the answer.", "green"
    else:
        yield "It is not in the answer.", "red"


def _entry_text(entry: TextEntry) -> str:
    where = _ENTRIES[entry.kind].format(entry.name)
    if entry.positions:
        where += f", at {_some(entry.positions)}"
    return where + _quoted(entry.quote)


def _fate_line(each: HandOffFate) -> Line:
    fate, colour = _FATES[each.fate]
    if each.fate == "dropped" and each.gave_label:
        fate, colour = "read it, and gave only a label", None
    elif each.fate == "never saw" and each.in_instructions:
        fate = "was not given it: only its own instructions name it"
    return f"{_title(each.hand_off)} {fate}{_quoted(each.quote)}", colour


def _quoted(quote: str | None) -> str:
    return f': "{clip(quote, 400)}"' if quote else ""


def _call_text(call: CallMatch) -> str:
    through = [_CARRIERS.get(carrier.kind, "its prompt").format(carrier.name) for carrier in call.through]
    task = f", task {call.task}" if call.task else ""
    return f"{caller_of(call.agent, call.purpose)}, call {call.call}{task}: in {_some(through)}"


# Every lost sentence


def _loss_lines(report: LossReport, judge: str | None, everything: bool) -> Iterator[Line]:
    yield report.caveat, None
    if judge:
        yield f"[needed] is the opinion of a model, {judge}, and may be wrong either way.", None
    hand_offs = [losses for losses in report.hand_offs if losses.sources]
    if not hand_offs:
        yield "\nNo finished task in this run was handed anything.", "yellow"
    shown = hand_offs
    if len(hand_offs) > _MOST_LINES and not everything:
        shown = sorted(hand_offs, key=_best_rank)[:_MOST_LINES]
    for losses in shown:
        yield f"\n{_heading(losses)}", "cyan"
        for source in losses.sources:
            yield f"  {_survival_text(source)}", None
            lines = [_sentence_line(sentence, everything) for sentence in sorted(_listed(source), key=_rank)]
            yield from _cut(lines, everything, "    ")
    if len(shown) < len(hand_offs):
        yield f"\nand {format_count(len(hand_offs) - len(shown), 'more hand-off')} (--all shows them)", None


def _listed(source: SourceLosses) -> list[LostSentence]:
    return [] if source.only_labelled else source.lost


def _rank(sentence: LostSentence) -> tuple[bool, bool]:
    """Sorts watched sentences first, then needed ones."""
    return not sentence.watched, not sentence.needed


def _best_rank(losses: HandOffLosses) -> tuple[bool, bool]:
    return min(
        (_rank(sentence) for source in losses.sources for sentence in _listed(source)), default=(True, True)
    )


def _heading(losses: HandOffLosses) -> str:
    heading = _title(losses.hand_off)
    if losses.receivers:
        heading += f" → {_some(list(dict.fromkeys(receiver.name for receiver in losses.receivers)))}"
    if losses.gave_label:
        heading += ", gave only a label"
    if losses.redone:
        heading += ", sent back"
    return heading


def _survival_text(source: SourceLosses) -> str:
    name = _SOURCES.get(source.kind, "{}").format(source.name)
    if source.only_labelled:
        return f"{name}: not lost here, as it also went another way"
    if source.survived is None:
        return f"{name}: no sentences"
    losses = f"{len(source.lost):,} of {format_count(source.sentences, 'sentence')} lost"
    return f"{name}: {int(source.survived * 100)}% of its wording survived, {losses}"


def _sentence_line(sentence: LostSentence, everything: bool) -> Line:
    tags = [f"[watched: {term}]" for term in sentence.watched]
    if sentence.needed:
        tags.append("[needed]")
    colour = "red" if tags else None
    if sentence.in_part:
        tags.append("[in part]")
    text = sentence.text if everything else clip(sentence.text, 400)
    return " ".join(filter(None, [sentence.position, *tags, text])), colour


# Shared by both reports


def _title(hand_off: HandOffLabel) -> str:
    name = f"task {hand_off.name}" if hand_off.kind == "task" else hand_off.name
    return name if hand_off.agent in (None, name) else f"{name} ({hand_off.agent})"


def _some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _cut(lines: Sequence[Line], everything: bool, indent: str = "  ") -> Iterator[Line]:
    shown = lines if everything else lines[:_MOST_LINES]
    for line, colour in shown:
        yield indent + line, colour
    if len(shown) < len(lines):
        yield f"{indent}and {len(lines) - len(shown):,} more (--all shows them)", None


COMMANDS = [follow]
