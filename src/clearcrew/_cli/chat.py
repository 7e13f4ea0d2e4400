"""The command that holds a conversation with a crew."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shlex
import sys
from typing import TYPE_CHECKING, Any, TextIO

import click

from clearcrew._cli.common import own_journal_option, tell
from clearcrew._cli.run import accept_option, export_traces, label_options
from clearcrew._console import is_terminal, printable
from clearcrew.errors import RunFailed, RunPaused
from clearcrew.journal import Journal, JournalReader, pending_questions

if TYPE_CHECKING:
    from clearcrew._cli.target import LoadedTarget


@click.command()
@click.argument("target")
@click.argument("inputs", nargs=-1, metavar="[NAME=VALUE|NAME=@FILE]...")
@click.option("--input", "name", metavar="NAME", help="The input that takes each message.")
@label_options
@own_journal_option
@accept_option
def chat(
    target: str,
    inputs: tuple[str, ...],
    name: str | None,
    session: str | None,
    metadata: dict[str, str],
    journal: str | None,
    accept: list[str],
) -> None:
    """Talk to a crew, a line for each message. The same --session goes on with a conversation."""
    from clearcrew._cli.target import load, read_inputs
    from clearcrew._crew.chat import message_input
    from clearcrew._runtime.approvals import end_of_input_key
    from clearcrew._runtime.config import override_runs, resolve_journal

    given, loaded = read_inputs(inputs), load(target)
    name = message_input(loaded.crew, name, given)
    labels = {"session": session or f"chat-{os.urandom(4).hex()}", "metadata": metadata or None}
    export_traces()
    with override_runs(journal=journal, target=loaded.address, accept=accept):
        talk = _Chat(loaded, resolve_journal(loaded.crew.journal), labels, sys.stdout)
        quoted = shlex.quote(str(labels["session"]))
        tell(f"{end_of_input_key()} ends the chat. To come back to it, add: --session {quoted}")
        with contextlib.redirect_stdout(sys.stderr):  # what a tool prints is not a reply
            talk.catch_up()
            while line := _read_line():
                if line.strip():
                    talk.send(given | {name: line.strip()})
                else:
                    talk.catch_up()


def _read_line() -> str:
    if is_terminal(sys.stdin):
        tell("\n> ", end="")
    return sys.stdin.readline()


class _Chat:
    def __init__(self, target: LoadedTarget, journal: Journal, labels: dict[str, Any], out: TextIO) -> None:
        from clearcrew._cli.target import run_name

        self._crew: Any = target.crew
        self._name, self._journal, self._labels, self._out = run_name(target.crew), journal, labels, out
        self._shown = {turn["run_id"] for turn in self._turns() if turn["answer"] is not None}

    def _turns(self) -> list[dict[str, Any]]:
        return [turn for turn in self._journal.history(self._labels["session"]) if turn["name"] == self._name]

    def catch_up(self) -> None:
        """Go on with a turn that had paused or crashed, or say again what it waits for."""
        for turn in self._turns():
            if turn["status"] in ("paused", "crashed", "queued"):
                self.send(None, turn["run_id"])
                break
        self._show_replies()

    def send(self, inputs: dict[str, Any] | None, run_id: str | None = None) -> None:
        try:
            if inputs is not None and hasattr(self._crew, "stream"):
                asyncio.run(self._stream(inputs))
            else:
                self._crew._for_new_run().kickoff(inputs, run_id, **self._labels)
            self.catch_up()  # a message that was kept may have led to a question
        except RunPaused as pause:
            self._show_replies()
            if pause.question:
                click.echo(printable(pause.question), self._out)
            if not pause.question or self._waits_for_staff(pause.run_id):
                tell(f"paused: {pause}\n  Press Enter here once it has its answer.")
        except RunFailed as error:
            tell(f"failed: {error}\n  See the run: clearcrew show {error.run_id}")
        self._show_replies()

    def _waits_for_staff(self, run_id: str) -> bool:
        questions = pending_questions(JournalReader(self._journal).require(run_id))
        return any(question.waits_for != "answer" for question in questions)

    async def _stream(self, inputs: dict[str, Any]) -> None:
        has_begun = False
        try:
            async with contextlib.aclosing(self._crew.stream(inputs, **self._labels)) as events:
                async for event in events:
                    if event.type == "retract":
                        click.echo("\n---", self._out)
                    elif event.type == "answer":
                        if not has_begun:
                            self._shown.add(event.run_id)
                            self._show_replies()  # of the earlier turns, which have just been finished
                            has_begun = True
                        click.echo(printable(event.text), self._out, nl=False)
        finally:
            if has_begun:
                click.echo("", self._out)

    def _show_replies(self) -> None:
        for turn in self._turns():
            if turn["answer"] is not None and turn["run_id"] not in self._shown:
                self._shown.add(turn["run_id"])
                click.echo(printable(turn["answer"]), self._out)


COMMANDS = [chat]
