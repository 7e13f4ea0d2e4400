"""A flow as a picture, in a page that needs nothing else."""

from __future__ import annotations

from collections import Counter
from html import escape
from typing import NamedTuple

from clearcrew.flow._wiring import FlowMethod, labels_of

# In pixels: a box's height, the distance between rows, the gap between boxes, and a letter's width.
_HEIGHT, _ROW, _GAP, _LETTER = 36, 110, 70, 8.5
_STYLE = """
body { font: 15px system-ui, sans-serif; margin: 2rem; color: #1f2430; background: #fff }
svg { max-width: 100%; height: auto; font: 14px ui-monospace, monospace; text-anchor: middle }
rect { fill: #f1f3f7; stroke: #667 } .start { fill: #d9f2df } .router { fill: #fdeec9 }
.edge { fill: none; stroke: #667; marker-end: url(#tip) } .and { stroke-dasharray: 5 4 }
.label { font-size: 12px; paint-order: stroke; stroke: #fff; stroke-width: 4 }
"""


class _FlowEdge(NamedTuple):
    source: str
    target: FlowMethod
    label: str


def render_page(title: str, methods: list[FlowMethod]) -> str:
    edges = _edges(methods)
    rows = _rows(methods, edges)
    width = max((len(method.name) for method in methods), default=0) * _LETTER + 30
    sizes, taken = Counter(rows.values()), Counter[int]()
    page_width = max(sizes.values(), default=1) * (width + _GAP) + 2 * _GAP
    places = {}
    for name, row in rows.items():
        places[name] = page_width / 2 + (taken[row] - (sizes[row] - 1) / 2) * (width + _GAP), row * _ROW + 40
        taken[row] += 1
    shapes = [_arrow(edge, places, width) for edge in edges] + [
        _box(m, *places[m.name], width) for m in methods
    ]
    page_height = (max(sizes, default=0) + 1) * _ROW
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style>
<h1>{escape(title)}</h1>
<p>Green starts the flow, and yellow routes it. Dashed arrows wait for one another.</p>
<svg role="img" aria-label="The flow's methods" width="{page_width}" viewBox="0 0 {page_width} {page_height}">
<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" orient="auto">
<path d="M0 0L8 4L0 8z" fill="#667"/></marker>
{"".join(shapes)}
</svg></html>
"""


def _edges(methods: list[FlowMethod]) -> list[_FlowEdge]:
    names, routers = {method.name for method in methods}, [method for method in methods if method.is_router]
    edges = []
    for method in methods:
        for event in method.events:
            if event in names and event != method.name:
                edges.append(_FlowEdge(event, method, ""))
            else:  # a label that no router spells out may come from any
                sources = [router for router in routers if event in labels_of(router)] or routers
                edges += [_FlowEdge(source.name, method, event) for source in sources]
    return edges


def _rows(methods: list[FlowMethod], edges: list[_FlowEdge]) -> dict[str, int]:
    """Each method stands below all that lead to it, apart from the arrows that close a loop."""
    order: dict[str, int] = {}
    seen: set[str] = set()

    def visit(name: str) -> None:
        if name not in seen:
            seen.add(name)
            for edge in (edge for edge in edges if edge.source == name):
                visit(edge.target.name)
            order[name] = len(order)

    for method in sorted(methods, key=lambda method: not method.is_start):
        visit(method.name)
    rows = dict.fromkeys((method.name for method in methods), 0)
    for source, target, _ in sorted(edges, key=lambda edge: -order[edge.source]):
        if order[source] > order[target.name]:
            rows[target.name] = max(rows[target.name], rows[source] + 1)
    return rows


def _box(method: FlowMethod, x: float, y: float, width: float) -> str:
    return (
        f'<rect class="{method.decorator}" x="{x - width / 2}" y="{y - _HEIGHT / 2}" width="{width}" '
        f'height="{_HEIGHT}" rx="8"/><text x="{x}" y="{y + 5}">{escape(method.name)}</text>\n'
    )


def _arrow(edge: _FlowEdge, places: dict[str, tuple[float, int]], width: float) -> str:
    (x, y), (to_x, to_y) = places[edge.source], places[edge.target.name]
    middle, bow = (y + to_y) / 2, 0.0
    if to_y - y == _ROW:
        path = f"M{x} {y + _HEIGHT / 2}C{x} {middle} {to_x} {middle} {to_x} {to_y - _HEIGHT / 2}"
    else:  # round the side, clear of the rows between
        side = 1 if to_y <= y else -1
        x, to_x, bow = x + side * width / 2, to_x + side * width / 2, side * _GAP
        path = f"M{x} {y + 6}C{x + bow} {y + 6} {to_x + bow} {to_y - 6} {to_x} {to_y - 6}"
    operator = edge.target.condition.operator if edge.target.condition else ""
    return (
        f'<path class="edge {operator}" d="{path}"/>'
        f'<text class="label" x="{(x + to_x) / 2 + bow * 0.75}" y="{middle}">{escape(edge.label)}</text>\n'
    )
