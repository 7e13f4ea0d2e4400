"""Format 2: how the release of format 1 read each reply that is not plain JSON.

That release picked among the readings of a reply, and repaired values. Today's reader would ask again, and
a resumed run would then leave its record. So the old reader is kept here, and is run once on the stored replies.
Its outcome cannot be had from other rows: a typed `LLM.call`, or an answer that a guardrail rejected, has none.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from clearcrew._json import Json, dumps, parse_if_json
from clearcrew._json_syntax import load_plain
from clearcrew._readings import Reading, reading_key
from clearcrew.journal._dedup import unfold
from clearcrew.journal._format1 import Database

_FENCED = re.compile(r"```(?:json)?[ \t]*\n(.*?)```", re.DOTALL | re.IGNORECASE)
_OPENING = re.compile(r"[{\[]")
_MALFORMED = re.compile(r"""\[?\s*\{\s*["'\w]+\s*:|\{\s*["']""")
_MOST_OPENINGS = 50
_MOST_REPAIRED = 200_000


def upgrade_replies(db: Database, run: int) -> None:
    rows = db.execute("SELECT n, text, redacted FROM _texts WHERE run = ?1", [run])
    texts = {n: text for n, text, _ in rows}
    redacted = {n for n, _, is_redacted in rows if is_redacted}
    calls = db.execute(
        "SELECT n, path, request, output, data FROM _spans WHERE run = ?1 AND kind = 'call' AND output IS NOT NULL",
        [run],
    )
    number = max(texts, default=0)
    for n, path, request, output, data in calls:
        if output in redacted or data in redacted:  # the call cannot be reused
            continue
        old = parse_if_json(unfold(texts.get(data, ""), lambda each: texts.get(each, ""))) or {}
        asked = texts.get(request, "")
        is_typed = "\nschema: " in asked and not asked.endswith("\nschema: null")
        if isinstance(old, dict) and (
            readings := _read_call(old, texts.get(output, ""), is_typed, "batch:" in path)
        ):
            number += 1
            new = json.dumps(old | {"readings": readings})  # in ASCII, as a value may hold half a character
            db.execute("INSERT INTO _texts VALUES (?, ?, ?, ?)", [run, number, new, False])
            db.execute("UPDATE _spans SET data = ? WHERE run = ? AND n = ?", [number, run, n])


def _read_call(data: dict[str, Json], reply: str, is_typed: bool, is_batch: bool) -> dict[str, Reading]:
    """The readings that a call's reply and its tool calls need."""
    readings: dict[str, Reading] = {}

    def read(text: str, repair: bool) -> Json:
        with suppress(ValueError):
            value = load_plain(text)
            if not (isinstance(value, dict) and "properties" in value):
                return value
        try:
            reading = {"value": _read_json(text, repair)}
        except Exception as error:  # no reply may keep the journal from opening
            reading = {"problem": str(error)}
        readings[reading_key(text)] = reading
        return reading.get("value")

    for _, _, arguments in data.get("calls", ()):
        read(arguments or "{}", repair=False)
    if is_typed and reply and "calls" not in data:
        value = read(reply, repair=True)
        for text in _item_replies(value) if is_batch else ():
            read(text, repair=True)
    return readings


def _item_replies(value: Json) -> Iterator[str]:
    """The texts as which a batch's results were each read again."""
    rows = value.get("items", [value]) if isinstance(value, dict) else value
    for row in rows if isinstance(rows, list) else ():
        if isinstance(row, dict):
            result = row.get("result")
            is_json_text = isinstance(result, str) and result.lstrip().startswith(("{", "["))
            yield str(result) if is_json_text else dumps(result)
            yield dumps({key: field for key, field in row.items() if key != "id"})


def _read_json(text: str, repair: bool) -> Json:
    with suppress(ValueError):
        return json.loads(text, strict=False)
    text = text.rpartition("</think>")[2]
    text = fenced[1] if (fenced := _FENCED.search(text)) else text
    found: list[tuple[int, Json]] = []
    position = 0
    for _ in range(_MOST_OPENINGS):
        if not (opening := _OPENING.search(text, position)):
            break
        try:
            value, position = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
            found.append((position - opening.start(), value))
        except json.JSONDecodeError as error:
            if _MALFORMED.match(text, opening.start()):
                return _repair(text[opening.start() :], repair, error)
            position = opening.end()
    if not found:
        raise ValueError("there is no JSON in it")
    return max(found, key=lambda sized: sized[0])[1]


def _repair(text: str, repair: bool, error: json.JSONDecodeError) -> Json:
    if repair and len(text) <= _MOST_REPAIRED:
        import json_repair

        if isinstance(value := json_repair.loads(text), dict | list):
            return value
    raise ValueError(f"it is not valid JSON ({error.msg})")
