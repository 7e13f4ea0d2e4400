"""Format 1 stored the values of a crew's functions with tags of their own. These become the value codec's."""

from __future__ import annotations

from clearcrew._json import Json, dumps, parse_if_json
from clearcrew.journal._format1 import Database, highest_number

_MODEL, _TAG = "$model", "$type"
# A flow's methods, which are steps of the kind "code" too, had the codec's tags already.
_RESULTS = """SELECT s.n, t.text, d.text, t.redacted OR d.redacted
    FROM _spans s JOIN _texts t ON t.run = s.run AND t.n = s.output
    LEFT JOIN _texts d ON d.run = s.run AND d.n = s.data
    WHERE s.run = ? AND s.kind IN ('code', 'guardrail', 'callback') AND s.digest IS NOT NULL
    AND s.path NOT LIKE '%/method' AND t.text LIKE '%"$model":%' """


def upgrade_values(db: Database, run: int) -> None:
    for span, text, found, redacted in db.execute(_RESULTS, [run]):
        value = parse_if_json(text)
        if value is not text:
            number = highest_number(db, run) + 1
            data = dumps({"value": _retag(value)})
            if found:  # the findings inside the step, in an object whose long strings are folded out
                data = f"{found[:-1]},{data[1:]}"
            db.execute("INSERT INTO _texts VALUES (?, ?, ?, ?)", [run, number, data, bool(redacted)])
            db.execute("UPDATE _spans SET data = ? WHERE run = ? AND n = ?", [number, run, span])


def _retag(value: Json) -> Json:
    if isinstance(value, list):
        return [_retag(member) for member in value]
    if not isinstance(value, dict):
        return value
    if isinstance(name := value.get(_MODEL), str):
        # It did not mark where the module's name ends, so the whole dotted name follows the colon.
        return {_TAG: "model json", "class": f":{name}", "value": value.get("value")}
    pairs = value["value"] if _MODEL in value else value.items()
    plain = {key: _retag(member) for key, member in pairs}
    return {_TAG: "dict", "value": list(plain.items())} if _TAG in plain else plain
