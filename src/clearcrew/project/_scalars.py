"""YAML's unquoted scalars, which stay as typed until it is known what they are for.

`1.10` is a number as a temperature, and text as a version. `00123` is nearly always an id.
"""

from __future__ import annotations

import math
import re
from typing import Any

from clearcrew.project._config import ConfigMapping

_TEXT_TYPES = {"str", "Path", "PathLike", "ApiKey"}
_KEY_TYPE = re.compile(r"(?:dict|mapping)\[str,", re.I)
_DECIMAL = re.compile(r"[-+]?(0|[1-9][\d_]*)?(\.\d*)?([eE][-+]?\d+)?")


class YamlScalar(str):
    """Text that YAML would read as `value`: a number, a boolean or null."""

    value: bool | int | float | None


def settle(written: Any, annotation: object = None, *, prefers_numbers: bool = False) -> Any:
    """A file's value with each YamlScalar in it made text or a value, as the type that it is for asks.

    Where the type says neither, a scalar is a number only if that number is written the same way again.
    With `prefers_numbers`, which is for a provider's own options, any ordinary decimal is one.
    """
    # Annotations may be strings that cannot be evaluated, so they are read as text. Keys are always text.
    types = set(re.findall(r"\w+", _KEY_TYPE.sub("[", str(annotation or ""))))
    takes_number, takes_text = bool(types & {"int", "float"}), bool(types & _TEXT_TYPES)
    takes_only_text = takes_text and not takes_number and not types & {"bool", "Any"}

    def choose(scalar: YamlScalar) -> Any:
        if scalar.value is None:
            return None if types else str(scalar)
        if takes_only_text:
            return str(scalar)
        if isinstance(scalar.value, bool) or (takes_number and not takes_text):
            return scalar.value
        is_same = repr(scalar.value) == scalar and (
            isinstance(scalar.value, int) or math.isfinite(scalar.value)
        )
        return scalar.value if is_same or (prefers_numbers and _DECIMAL.fullmatch(scalar)) else str(scalar)

    def walk(value: Any) -> Any:
        if isinstance(value, ConfigMapping):
            settled = value.copy()
            settled.update({key: walk(member) for key, member in value.items()})
            return settled
        if type(value) is list:
            return [walk(member) for member in value]
        return choose(value) if isinstance(value, YamlScalar) else value

    return walk(written)
