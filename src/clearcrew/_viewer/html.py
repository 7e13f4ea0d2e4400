"""The page as one document. Its style and script are inline, and the content policy admits only those two."""

from __future__ import annotations

import base64
import hashlib
import json
from functools import cache
from importlib.resources import files
from typing import Any

_SCRIPTS = "dom", "source", "runs", "trace", "detail", "flow", "cost", "app"


@cache
def _asset(*names: str) -> str:
    return "\n".join((files(__package__) / "page" / name).read_text(encoding="utf-8") for name in names)


def _script() -> str:
    return _asset(*(f"{name}.js" for name in _SCRIPTS))


def policy(*, connects: bool) -> str:
    script, style = (
        base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        for text in (_script(), _asset("style.css"))
    )
    sources = f"script-src 'sha256-{script}'; style-src 'sha256-{style}'; img-src data:"
    return (
        f"default-src 'none'; {sources}; base-uri 'none'; form-action 'none'"
        + "; connect-src 'self'" * connects
    )


def page(embedded: Any = None) -> str:
    data = json.dumps(embedded, separators=(",", ":")).replace(
        "<", "\\u003c"
    )  # so no text can end its element
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy(connects=embedded is None)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>clearcrew</title>
<style>{_asset("style.css")}</style>
<div id="app"></div>
<noscript>This page needs JavaScript. <code>clearcrew show</code> gives the same on a terminal.</noscript>
<script type="application/json" id="embedded">{data}</script>
<script type="module">{_script()}</script>
</html>
"""
