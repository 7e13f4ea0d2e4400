"""The tool with which an agent asks the user a question."""

from __future__ import annotations

from clearcrew._help import document_fields
from clearcrew._json import Json
from clearcrew._text import has_words
from clearcrew.errors import SetupError
from clearcrew.tools._base import BaseTool


@document_fields
class AskUser(BaseTool):
    """Lets an agent ask the user a question. The answer is the call's result.

    It asks on a terminal or in a notebook's cell. Anywhere else the run pauses until the question is answered.
    In a session it always pauses, and the next message is the answer.
    """

    name: str = "ask_user"
    description: str = "Ask the user a question, if you cannot go on without the answer. Gives the answer."
    read_only: bool = True

    def _run(self, question: str) -> str:
        raise SetupError("AskUser asks only when an agent calls it. Put it in an agent's tools.")

    @property
    def _asks_user(self) -> bool:
        return type(self)._run is AskUser._run  # a subclass may have its own way to ask

    def _check(self) -> None:
        if self._asks_user and self.args_schema:
            raise SetupError("AskUser has one argument, the question. Leave out args_schema.")

    def _coerce(self, given: dict[str, Json], *, strict: bool) -> dict[str, Json]:
        arguments = super()._coerce(given, strict=strict)
        if isinstance(question := arguments.get("question"), str) and not has_words(question):
            raise ValueError("question: It is empty")
        return arguments
