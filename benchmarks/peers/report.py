"""Turns the figures into Markdown: the tables, the verdicts, and what they were measured on."""

import os
import platform
import re
from pathlib import Path

from environments import FLOOR, OURS, PEERS, installed
from texts import TICKETS
from workloads import OUR_DESKS

FLAT = 1.1


def label(name):
    return "bare aiohttp" if name == FLOOR else name


def markdown(head, rows, align="---:"):
    lines = [head, ["---"] + [align] * (len(head) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def table(figures, corner, columns):
    """Each column is a heading, a key and a format. Rows and columns with no figure are left out."""
    columns = [column for column in columns if any(column[1] in row for row in figures.values())]
    rows = [
        [label(name), *(format(row[key], spec) if key in row else "" for _, key, spec in columns)]
        for name, row in figures.items()
        if any(key in row for _, key, _ in columns)
    ]
    return markdown([corner, *(heading for heading, _, _ in columns)], rows)


def tables(figures, sizes):
    yield table(
        figures,
        "",
        [
            ("CPU per call, ms", "call_ms", ".2f"),
            ("Cold start, s", "cold_s", ".2f"),
            ("Cold CPU, s", "cold_cpu_s", ".2f"),
            (f"{sizes.load} at once, s", "load_s", ".1f"),
            ("Peak RSS, MB", "load_mb", ".0f"),
            ("Packages", "packages", ".0f"),
            ("Install, MB", "install_mb", ".0f"),
        ],
    )
    desk = [
        (f"{t.capitalize()}: {what}", f"{t}_{what}", ",.0f")
        for t in TICKETS
        for what in ("calls", "characters")
    ]
    yield table(figures, "Support desk", desk)
    yield table(
        figures,
        "At scale",
        [
            (f"{sizes.load * 10:,} at once, s", "large_load_s", ".1f"),
            ("Peak RSS, MB", "large_load_mb", ".0f"),
            (f"RSS after {sizes.soak // 10:,} runs, MB", "early_mb", ".1f"),
            (f"After {sizes.soak:,}, MB", "late_mb", ".1f"),
        ],
    )


def verdicts(figures, sizes):
    ours, rows = figures.get(OURS, {}), []

    def add(what, target, measured, met):
        rows.append([what, target, measured, "met" if met else "**missed**"])

    def against(what, key, limit, among=PEERS, name=OURS):
        """No limit means that ours must be lower."""
        others = {other: figures[other][key] for other in among if key in figures.get(other, {})}
        if others and key in figures.get(name, {}):
            best = min(others, key=others.get)
            ratio = figures[name][key] / others[best]
            target, met = (f"at most {limit:.2g}×", ratio <= limit) if limit else ("under 1×", ratio < 1)
            add(what, target, f"{ratio:.2f}× {label(best)}", met)

    def growth(what, key, base, limit, of):
        if key in ours:
            ratio = ours[key] / ours[base]
            add(what, f"at most {limit}×", f"{ratio:.2f}× {of}", ratio <= limit)

    against("CPU per call", "call_ms", 1 / 2)
    against("CPU per call, against the floor", "call_ms", 2, among=[FLOOR])
    against("Cold start", "cold_s", 1 / 2)
    against(f"{sizes.load} at once: time", "load_s", 1 / 3)
    against(f"{sizes.load} at once: memory", "load_mb", None)
    for what, key in [("time", "load_s"), ("memory", "load_mb")]:
        what = f"{sizes.load * 10:,} at once, no error: {what}"
        growth(what, f"large_{key}", f"small_{key}", 10, f"that of {sizes.load}")
    growth(
        f"{sizes.soak:,} runs: memory flat", "late_mb", "early_mb", FLAT, f"that after {sizes.soak // 10:,}"
    )
    for unit, key, limit in [("packages", "packages", 30), ("MB", "install_mb", 60)]:
        if key in ours:
            add(f"Install: {unit}", f"at most {limit}", f"{ours[key]:.3g}", ours[key] <= limit)
    for name in OUR_DESKS:
        note = name.removeprefix(OURS)
        for ticket in TICKETS:
            against(f"Desk, {ticket}{note}: calls", f"{ticket}_calls", None, name=name)
            against(f"Desk, {ticket}{note}: characters", f"{ticket}_characters", 1 / 2, name=name)
    return markdown(["", "Target", "Measured", "Verdict"], rows, "---")


def setting(names):
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    versions = ", ".join(f"{name} {installed(name)['version']}" for name in names)
    return (
        f"Measured on {os.cpu_count()} cores of {found[1] if found else platform.machine()} with {memory:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}.\nVersions: {versions}."
    )


def report(figures, sizes, names):
    return "\n\n".join(filter(None, [*tables(figures, sizes), verdicts(figures, sizes), setting(names)]))
