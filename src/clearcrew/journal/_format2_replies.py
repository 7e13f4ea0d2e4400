"""Format 2: how the release of format 1 read each reply that it read as JSON.

That release picked among the readings of a reply, and repaired values. Today's reader would ask again, and
a resumed run would then leave its record. So the old reader is kept here, and is run once on the stored replies.
Its outcome cannot be had from other rows: a typed `LLM.call`, or an answer that a guardrail rejected, has none.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from clearcrew._json import Json, dumps, parse_if_json
from clearcrew._json_syntax import load_plain
from clearcrew._readings import Reading, reading_key
from clearcrew.journal._dedup import unfold
from clearcrew.journal._format1 import Database, highest_number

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
    last = highest_number(db, run)
    new_texts, updates = [], []
    for n, path, request, output, data in calls:
        old = parse_if_json(unfold(texts.get(data, ""), lambda each: texts.get(each, ""))) or {}
        if output in redacted or data in redacted or not isinstance(old, dict):  # it cannot be reused
            continue
        readings = _read_arguments(old.get("calls", ()))
        asked = texts.get(request, "")
        if "\nschema: " in asked and not asked.endswith("\nschema: null") and "calls" not in old:
            readings = _read_answer(texts.get(output, ""), is_batch="batch:" in path)
        if readings:
            last += 1
            # In ASCII, as a value may hold half a character.
            new_texts.append((run, last, json.dumps(old | {"readings": readings}), False))
            updates.append((last, run, n))
    db.execute_many("INSERT INTO _texts VALUES (?, ?, ?, ?)", new_texts)
    db.execute_many("UPDATE _spans SET data = ? WHERE run = ? AND n = ?", updates)


def _read_arguments(calls: Sequence[Sequence[str]]) -> dict[str, Reading]:
    readings = {}
    for _, _, arguments in calls:
        try:
            load_plain(arguments or "{}")
        except ValueError:
            readings[reading_key(arguments)] = _read(arguments, repair=False)
    return readings


def _read_answer(reply: str, is_batch: bool) -> dict[str, Reading]:
    """Plain JSON gets a reading too, since that release let a misnamed key pass."""
    reading = _read(reply, repair=True)
    items = _item_replies(reading.get("value")) if is_batch else ()
    return {reading_key(text): _read(text, repair=True) for text in items} | {reading_key(reply): reading}


def _read(text: str, *, repair: bool) -> Reading:
    try:
        return {"value": _read_json(text, repair)}
    except Exception as error:  # no reply may keep the journal from opening
        return {"problem": str(error)}


def _item_replies(value: Json) -> Iterator[str]:
    """The texts as which a batch's results were each read again."""
    rows = value.get("items", [value]) if isinstance(value, dict) else value
    for row in rows if isinstance(rows, list) else ():
        if not isinstance(row, dict):
            continue
        result = row.get("result")
        if isinstance(result, str) and result.lstrip().startswith(("{", "[")):
            yield result
        elif isinstance(result, dict | list | float):
            yield dumps(result)
        if row.keys() != {"id", "result"}:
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
