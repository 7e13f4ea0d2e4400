"""A run's tree as `clearcrew show` prints it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from clearcrew._display.styles import StyledText, dollars, join_lines, status_text, text
from clearcrew._display.tree import SpanNode
from clearcrew._findings import Finding
from clearcrew._layout import wrap
from clearcrew._text import clip, format_count, format_duration

_MOST_SIBLINGS = 40
_NARROWEST_LABEL = 10


class Guides(NamedTuple):
    branch: str
    last_branch: str
    trunk: str


GUIDES = Guides("├── ", "└── ", "│   ")
ASCII_GUIDES = Guides("+-- ", "`-- ", "|   ")


def draw_tree(
    root: SpanNode, run_id: str, width: int | None, *, everything: bool = False, guides: Guides = GUIDES
) -> StyledText:
    """Unless `everything` is asked for, a long list of spans that went well is cut short."""

    def draw(node: SpanNode | None, label: StyledText, guide: str, indent: str) -> Iterator[str]:
        for line in wrap(label, width and max(width - len(indent), _NARROWEST_LABEL)):
            yield f"{text(guide, 'dim')}{line}"
            guide = indent
        branches = list(_branches(node, everything)) if node else []
        for child, child_label in branches[:-1]:
            yield from draw(child, child_label, indent + guides.branch, indent + guides.trunk)
        if branches:
            yield from draw(*branches[-1], indent + guides.last_branch, indent + "    ")

    return join_lines(draw(root, _label(root, clip(f"{root.name}  {run_id}")), "", ""))


def _branches(node: SpanNode, everything: bool) -> Iterator[tuple[SpanNode | None, StyledText]]:
    children = [child for child in node.children if child.kind != "code" or not _is_uneventful(child)]
    hidden = 0
    for position, child in enumerate(children):
        if not everything and _MOST_SIBLINGS <= position < len(children) - 1 and _is_uneventful(child):
            hidden += 1
        else:
            yield child, _label(child, clip(_title(child)))
    if hidden:
        yield None, text(f"and {hidden:,} more that went well (--all shows them)", "dim")


def _is_uneventful(node: SpanNode) -> bool:
    if node.status != "ok" or node.findings or len(node.attempts) > 1:
        return False
    if node.kind == "code" and node.calls:
        return False
    return all(map(_is_uneventful, node.children))


def _label(node: SpanNode, title: str) -> StyledText:
    label = text(title, "dim" if node.kind == "call" else "bold") + "  "
    if node.status != "ok" or node.kind == "run":
        label += status_text(node.status) + "  "
    label += text(node.reason if node.status == "skipped" else _figures(node), "dim")
    if node.reason and node.status not in ("skipped", "failed"):
        label += text(f"\n{clip(node.reason, 400)}", "italic")
    for attempt in node.attempts:
        if attempt.repairs or len(node.attempts) > 1:
            note = attempt.repairs or attempt.error or attempt.status
            label += text(f"\nattempt {attempt.attempt}: {clip(note)}", "yellow")
    for finding in node.findings:
        label += text("\n") + finding_text(finding)
    return label


def finding_text(finding: Finding) -> StyledText:
    return text(f"! {finding.layer}/{finding.code}: {clip(finding.message, 400)}", "red")


def _title(node: SpanNode) -> str:
    if node.kind == "decision":
        return f"{node.agent or 'router'}: {node.name}"
    if node.kind == "task":
        return f"task {node.name} ({node.agent})" if node.agent else f"task {node.name}"
    if node.kind == "call":
        return f"call {node.call}  {node.name}"
    if node.kind == "tool":
        return f"tool {node.name} {clip(node.arguments or '', 80)}"
    if node.kind == "history":
        return node.name
    if node.purpose == "question":
        return f"question to the user: {clip(node.arguments or '', 120)}"
    if node.kind == "delegation":
        return f"delegation to {node.name} (depth {node.depth})"
    return node.name if node.name.startswith(node.kind) else f"{node.kind} {node.name}"


def _figures(node: SpanNode) -> str:
    if node.kind != "run" and [child.calls for child in node.children] == [1]:
        return format_duration(node.ms)  # the line below has the rest
    figures = []
    if node.calls and node.kind != "call":
        figures.append(format_count(node.calls, "call"))
    if node.input_tokens is not None:
        figures.append(f"{node.input_tokens:,} in, {node.output_tokens:,} out")
    if node.usd:
        figures.append(dollars(node.usd))
    if node.ms is not None:
        figures.append(format_duration(node.ms))
    return " · ".join(figures)
