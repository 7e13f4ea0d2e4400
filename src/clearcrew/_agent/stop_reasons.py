"""Replies that did not end normally."""

from __future__ import annotations

from clearcrew._findings import Fault
from clearcrew._text import clip
from clearcrew._types import Reply


def stop_fault(reply: Reply) -> Fault | None:
    """What is wrong with a reply's end. The fault has a `partial` if the reply is a text, and no tool call."""
    partial = reply.text if reply.text.strip() and not reply.calls else None
    if reply.stop == "truncated":
        message = f"the reply was cut off at the output limit, after {len(reply.text)} characters"
        fix = "Raise LLM(max_tokens=) or the budget, or ask for less."
        return Fault("truncated", message, fix, partial=partial)
    if reply.stop in ("refused", "filtered"):
        message = "the provider's filter blocked the reply"  # its text is half an answer, so it is not quoted
        if reply.stop == "refused":
            message = f"the model refused: {clip(reply.text)}" if reply.text else "the model refused"
        return Fault(
            "refused", message, "Reword the task or its input, or use another model.", partial=partial
        )
    if reply.stop == "unknown":
        message = "the provider ended the reply for a reason that is not known to mean success"
        return Fault("invalid-output", message, "`clearcrew saw --raw` shows the reply.", partial=partial)
    return None
