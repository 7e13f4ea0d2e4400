"""`${NAME}` in the settings that a project's file gives an MCP server."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from clearcrew._keys import register_keys
from clearcrew.errors import SetupError
from clearcrew.tools._mcp.credentials import credentials_of_variable

_REFERENCE = re.compile(r"\$\$\{|\$\{(?:(?:env:)?([A-Za-z_]\w*)(?::-([^{}]*))?\})?")


def expand_variables(options: Mapping[str, Any]) -> dict[str, Any]:
    """A server's keywords, with the environment's values in its `url`, `env` and `headers`."""
    expanded = dict(options)
    if "url" in options:
        expanded["url"] = _expand(options["url"], "url")
    for field in ("env", "headers"):
        if isinstance(values := options.get(field), Mapping):
            expanded[field] = {name: _expand(value, f"{field}[{name!r}]") for name, value in values.items()}
    return expanded


def _expand(written: Any, where: str) -> Any:
    def look_up(reference: re.Match[str]) -> str:
        if reference[0] == "$${":
            return "${"
        name, default = reference.groups()
        if not name:
            raise SetupError(
                f"An MCP server's {where} has a ${{ that is not ${{NAME}} or ${{NAME:-default}}. "
                "For the signs themselves, write $${."
            )
        if value := os.environ.get(name):
            register_keys(*credentials_of_variable(name, value))
            return value
        if default is None:
            raise SetupError(
                f"An MCP server's {where} reads the variable {name}, which is not set or is empty. "
                "Set it, or add it to the project's .env file."
            )
        return default

    return _REFERENCE.sub(look_up, written) if isinstance(written, str) and "${" in written else written
