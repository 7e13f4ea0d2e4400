"""Four bar charts in one SVG. It brings its own background, so it reads on light and dark pages."""

from environments import FLOOR, OURS
from report import label

WIDTH, LABELS, BARS, ROW, MARGIN = 400, 112, 216, 24, 20
STYLE = """
text { font: 13px system-ui, Helvetica, Arial, sans-serif; fill: #24292f }
.title, text.ours { font-weight: 700 } .title { font-size: 14px }
.page { fill: #fff; stroke: #d0d7de } .peer { fill: #8c959f } .floor { fill: #d0d7de } rect.ours { fill: #0969da }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .page { fill: #0d1117; stroke: #30363d }
  .peer { fill: #6e7681 } .floor { fill: #3d444d } rect.ours { fill: #4493f8 }
}
"""


def panel(title, values, spec):
    yield f'<text class="title" y="14">{title}</text>'
    for row, name in enumerate(sorted(values, key=values.get)):
        y, length = 28 + row * ROW, max(1, BARS * values[name] / max(values.values()))
        kind = {OURS: "ours", FLOOR: "floor"}.get(name, "peer")
        text = '<text class="ours"' if name == OURS else "<text"
        yield f'{text} x="{LABELS - 8}" y="{y + 13}" text-anchor="end">{label(name)}</text>'
        yield f'<rect class="{kind}" x="{LABELS}" y="{y}" width="{length:.1f}" height="17" rx="2"/>'
        yield f'{text} x="{LABELS + length + 6:.1f}" y="{y + 13}">{values[name]:{spec}}</text>'


def chart(figures, sizes):
    panels = [
        ("CPU per model call, ms", "call_ms", ".2f"),
        ("Cold start to the first answer, s", "cold_s", ".2f"),
        (f"{sizes.load} runs at once, s", "load_s", ".1f"),
        (f"{sizes.load} runs at once, peak MB", "load_mb", ".0f"),
    ]
    tall = 48 + ROW * sum("call_ms" in row for row in figures.values())
    width, height = 2 * WIDTH + MARGIN, 2 * tall + MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" viewBox="0 0 {width} {height}" role="img">',
        "<title>The costs of each library. Shorter bars are better.</title>",
        f"<style>{STYLE}</style>",
        f'<rect class="page" x="0.5" y="0.5" width="{width - 1}" height="{height - 1}" rx="8"/>',
    ]
    for n, (title, key, spec) in enumerate(panels):
        values = {name: row[key] for name, row in figures.items() if key in row}
        lines.append(f'<g transform="translate({MARGIN + n % 2 * WIDTH} {MARGIN + n // 2 * tall})">')
        lines += [*panel(title, values, spec), "</g>"]
    return "\n".join([*lines, "</svg>\n"])
