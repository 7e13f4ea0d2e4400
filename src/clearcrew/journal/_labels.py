"""A run's labels, which say whose run it is. No model sees them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from clearcrew._text import digest
from clearcrew.errors import SetupError
from clearcrew.journal._rows import RunRow

SESSION_KEY = "session:"
_MAX_SESSION = 200
_MAX_METADATA = 16_000


class Labels(NamedTuple):
    session: str | None = None
    metadata: str | None = None  # a JSON object


NO_LABELS = Labels()


def read_labels(session: object = None, metadata: object = None) -> Labels:
    """Check a user's `session=` and `metadata=`."""
    if session is not None and not (
        isinstance(session, str)
        and session.strip()
        and len(session) <= _MAX_SESSION
        and session.isprintable()
    ):
        raise SetupError(f"A session is text of 1 to {_MAX_SESSION} printable characters, not {session!r}.")
    return Labels(session, None if metadata is None else _metadata_json(metadata))


def label_keys(session: str | None, metadata: str | None) -> list[str]:
    """A digest of the session, and of each value in the metadata. They find a run whose labels are not stored."""
    keys = [] if session is None else [SESSION_KEY + digest(session)]
    return keys + [digest(*leaf) for leaf in _leaves(json.loads(metadata or "{}", parse_float=_number))]


def label_keys_of(row: RunRow) -> Sequence[str]:
    """Those of the run's real labels, even if the stored ones are redacted."""
    return row.attributes.label_keys or label_keys(row.session, row.metadata)


def is_same_user(row: RunRow, metadata: str | None) -> bool | None:
    """Whether a run has the "user" that this metadata has. None if that has none."""
    values = json.loads(metadata or "{}")
    if "user" not in values:
        return None
    return set(label_keys(None, json.dumps({"user": values["user"]}))) <= set(label_keys_of(row))


def inherit_label_keys(keys: Sequence[str], session: str | None) -> list[str]:
    """For a run that takes another's redacted metadata, which many people's runs may have alike."""
    if not keys:
        return []
    return label_keys(session, None) + [key for key in keys if not key.startswith(SESSION_KEY)]


def _leaves(members: dict[str, Any], *path: str) -> Iterator[tuple[str, ...]]:
    for name, value in members.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, *path, name)
        else:
            yield json.dumps([*path, name]), json.dumps(value, sort_keys=True)


def _number(written: str) -> float:
    """JSON has one kind of number, so 17.0 is 17."""
    number = float(written)
    return int(number) if number.is_integer() else number


def _metadata_json(metadata: Any) -> str | None:
    if not (isinstance(metadata, Mapping) and all(isinstance(name, str) for name in metadata)):
        raise SetupError('metadata is a dict with text keys, such as {"user": "u17"}.')
    try:
        text = json.dumps(dict(metadata), sort_keys=True, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise SetupError(
            f"metadata holds only JSON values, so convert the others with str(): {error}"
        ) from None
    if len(text) > _MAX_METADATA:
        raise SetupError(
            f"metadata may have {_MAX_METADATA:,} characters as JSON. Pass long text as an input."
        )
    return text if metadata else None
