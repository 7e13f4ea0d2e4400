"""The command that follows text through a run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import click

from clearcrew._analysis.follow import follow as trail_of
from clearcrew._analysis.lost import lost
from clearcrew._cli.common import journal_option, json_option, print_json, tell
from clearcrew._text import clip, escape_controls, format_count
from clearcrew.errors import RunFailed, SetupError
from clearcrew.journal import Journal, JournalReader, RunReader

Line = tuple[str, str | None]  # text and colour
_MOST_LINES, _MOST_QUESTIONS = 15, 50
_ENTRIES = {
    "input": "in the input {}",
    "tool": "in a result of the tool {}",
    "prompt": "in the prompt of {}",
    "model": "written by the model in {}",
    "code": "written by the code of {}",
}
_CARRIERS = {
    "input": "the input {}",
    "context": "the output of {}",
    "tool": "a tool's result",
    "assistant": "its own earlier reply",
    "role": "its role",
}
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

    Case, line wrapping, JSON escapes and styles of quote do not matter.
    """
    if list_lost == (text is not None):
        raise click.UsageError('Give a text or --lost, one of the two: clearcrew follow last "some words"')
    if (ask and not list_lost) or (model and not ask):
        raise click.UsageError("--model goes with --ask, and --ask with --lost.")
    record = JournalReader(journal).find(run)
    report = lost(record) if text is None else trail_of(record, text)
    if ask:
        report["opinion_of"] = _ask(record, report, model, everything)
    if as_json:
        print_json(report)
        return
    for line, colour in (_losses if list_lost else _trail)(report, everything):
        click.secho(escape_controls(line), fg=colour)


def _ask(record: RunReader, report: dict[str, Any], model: str | None, everything: bool) -> str:
    from clearcrew._agent.llm import LLM
    from clearcrew._analysis.needed import mark_needed, questions

    llm, asked = LLM(model), questions(record, report)
    if len(asked) > _MOST_QUESTIONS and not everything:
        raise SetupError(f"--ask would make {len(asked):,} calls to {llm.model}. Add --all to go ahead.")
    if asked:
        tell(f"Asking {llm.model}: {format_count(len(asked), 'call')}.")
        try:
            mark_needed(asked, llm)
        except RunFailed as error:  # its run was in memory, so there is none to point to
            raise click.ClickException(escape_controls(f"--ask failed: {error}")) from None
    return llm.model


def _trail(trail: dict[str, Any], everything: bool) -> Iterator[Line]:
    if not trail["entered"]:
        yield f"{clip(trail['text'])!r} is nowhere in this run: in no input, prompt or output.", "yellow"
        yield "This matches words, not meaning. Try fewer words, or --lost.", None
        return
    yield "Entered", "cyan"
    yield from _cut([(_entry(entry), None) for entry in trail["entered"]], everything)
    if trail["unread"]:
        yield "\nIt was given, but no task read it. Name it in a task's reads, or as a {placeholder}.", "red"
        return
    yield f"\nSeen by {format_count(len(trail['calls']), 'call')}", "cyan"
    yield from _cut([(_sighting(call), None) for call in trail["calls"]], everything)
    yield "\nHand-offs", "cyan"
    works = trail["hand_offs"]
    if len(works) > _MOST_LINES and not everything:
        works = sorted(works, key=lambda work: work["fate"] in ("never saw", "skipped"))
    fates = [(work, *_FATES[work["fate"]]) for work in works]
    yield from _cut([(f"{_who(work)} {fate}", colour) for work, fate, colour in fates], everything)
    yield "", None
    for work in trail["vanished"]:
        deprived = _some(list(dict.fromkeys(map(_who, work["never_saw"]))))
        yield f"It vanished at {_who(work)}" + (f", so {deprived} never saw it." if deprived else "."), "red"
    yield {
        True: ("It is in the answer.", "green"),
        False: ("It is not in the answer.", "red"),
        None: ("The run has no answer on record.", None),
    }[trail["in_answer"]]


def _entry(entry: dict[str, Any]) -> str:
    where = _ENTRIES[entry["kind"]].format(entry["name"])
    return f"{where}, at {_some(entry['positions'])}" if entry["positions"] else where


def _sighting(call: dict[str, Any]) -> str:
    through = [_CARRIERS.get(part["kind"], "its prompt").format(part["name"]) for part in call["through"]]
    task = f", task {call['task']}" if call["task"] else ""
    return f"{call['agent'] or 'code'}, call {call['call']}{task}: in {_some(through)}"


def _losses(report: dict[str, Any], everything: bool) -> Iterator[Line]:
    yield report["caveat"], None
    if model := report.get("opinion_of"):
        yield f"[needed] is the opinion of a model, {model}, and may be wrong either way.", None
    works = [work for work in report["hand_offs"] if work["sources"]]
    if not works:
        yield "\nNo finished task in this run was handed anything.", "yellow"
    if len(works) > _MOST_LINES and not everything:
        works.sort(key=lambda work: min(map(_urgency, _all_lost(work)), default=(True, True)))
    for work in works[: None if everything else _MOST_LINES]:
        receivers = _some(list(dict.fromkeys(receiver["name"] for receiver in work["receivers"])))
        yield f"\n{_who(work)}{' → ' * bool(receivers)}{receivers}{', sent back' * work['redone']}", "cyan"
        for source in work["sources"]:
            yield f"  {_survival(source)}", None
            listed = [_sentence(sentence, everything) for sentence in sorted(source["lost"], key=_urgency)]
            yield from _cut(listed, everything, "    ")
    if len(works) > _MOST_LINES and not everything:
        yield f"\nand {format_count(len(works) - _MOST_LINES, 'more hand-off')} (--all shows them)", None


def _all_lost(work: dict[str, Any]) -> list[dict[str, Any]]:
    return [sentence for source in work["sources"] for sentence in source["lost"]]


def _urgency(sentence: dict[str, Any]) -> tuple[bool, bool]:
    return not sentence["watched"], not sentence.get("needed")


def _survival(source: dict[str, Any]) -> str:
    name = {"input": "input ", "output": "output of ", "tool": "tool "}.get(source["kind"], "")
    if source["survived"] is None:
        return f"{name}{source['name']}: no sentences"
    losses = f"{len(source['lost']):,} of {format_count(source['sentences'], 'sentence')} lost"
    return f"{name}{source['name']}: {int(source['survived'] * 100)}% of its wording survived, {losses}"


def _sentence(sentence: dict[str, Any], everything: bool) -> Line:
    marks = [f"watched: {term}" for term in sentence["watched"]] + ["needed"] * sentence.get("needed", False)
    tags = [f"[{mark}]" for mark in marks + ["in part"] * sentence["in_part"]]
    text = sentence["text"] if everything else clip(sentence["text"], 400)
    return " ".join(filter(None, [sentence["position"], *tags, text])), "red" if marks else None


def _who(work: dict[str, Any]) -> str:
    name = f"task {work['name']}" if work["kind"] == "task" else work["name"]
    return f"{name} ({work['agent']})" if work["agent"] not in (None, name) else name


def _some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _cut(lines: Sequence[Line], everything: bool, indent: str = "  ") -> Iterator[Line]:
    shown = lines if everything else lines[:_MOST_LINES]
    for line, colour in shown:
        yield indent + line, colour
    if len(shown) < len(lines):
        yield f"{indent}and {len(lines) - len(shown):,} more (--all shows them)", None


COMMANDS = [follow]
