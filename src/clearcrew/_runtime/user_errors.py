"""What an exception in the user's code means for its step, and how it is shown."""

from __future__ import annotations

import os

from clearcrew._exceptions import error_text
from clearcrew._findings import Fault
from clearcrew._runtime.doubt import may_have_happened, why_resume_asks
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip
from clearcrew.errors import BudgetExceeded, JournalError, RunChanged, RunFailed

_PACKAGE = os.path.dirname(os.path.dirname(__file__))


def as_fault(scope: Scope, error: BaseException) -> Fault | None:
    """None for what is not the code's own failure, such as a pause or a full disk."""
    if isinstance(error, Fault):
        return error
    if not isinstance(error, Exception | SystemExit) or isinstance(error, JournalError | RunChanged):
        return None
    if isinstance(error, BudgetExceeded) and scope.run.limit_exceeded:
        return scope.run.limit_exceeded
    if isinstance(error, RunFailed) and error.run_id == scope.run.id and error.findings:
        # A crew inside the step failed, and its finding is on record already.
        cause = error.findings[-1]
        return Fault(
            cause.code,
            cause.message,
            cause.fix + why_resume_asks(scope.span),
            finding=cause,
            partial=error.partial,
        )
    message = f"{scope.span.name} raised {format_exception(error)}"
    if scope.span.once and may_have_happened(error):
        fix = f"Check whether it did, then resume.{why_resume_asks(scope.span)}"
        return Fault("tool-timeout", f"{message} (it may have taken effect)", fix)
    return Fault("tool-error", message, f"Fix the function, then resume.{why_resume_asks(scope.span)}")


def format_exception(error: BaseException) -> str:
    """An exception in one line, with the place in the user's code that raised it."""
    text = f"{type(error).__name__}: {clip(error_text(error), 500)}"
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last and not last.tb_frame.f_code.co_filename.startswith(_PACKAGE):
        text += f" ({last.tb_frame.f_code.co_filename}, line {last.tb_lineno})"
    return text
