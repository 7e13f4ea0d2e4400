"""The page as one document. Its style and script are inline, and the content policy admits only those two."""

from __future__ import annotations

import base64
import hashlib
import json
from functools import cache
from importlib.resources import files

from clearcrew._json import Json
from clearcrew._keys import scrub_json

_SCRIPTS = "dom", "matching", "source", "runs", "trace", "detail", "flow", "cost", "app"


@cache
def _asset(*names: str) -> str:
    return "\n".join((files(__package__) / "page" / name).read_text(encoding="utf-8") for name in names)


def _script() -> str:
    return _asset(*(f"{name}.js" for name in _SCRIPTS))


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def content_policy(*, has_server: bool) -> str:
    directives = [
        "default-src 'none'",
        f"script-src {_hash(_script())}",
        f"style-src {_hash(_asset('style.css'))}",
        "img-src data:",
        "base-uri 'none'",
        "form-action 'none'",
    ]
    if has_server:
        directives.append("connect-src 'self'")
    return "; ".join(directives)


def render_page(embedded: Json = None) -> str:
    """With `embedded`, the page takes its answers from that value and not from a server."""
    # Escaping "<" keeps any text from ending its script element.
    data = json.dumps(scrub_json(embedded), separators=(",", ":")).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{content_policy(has_server=embedded is None)}">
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
