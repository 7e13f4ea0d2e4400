"""Reading what a search service sent: its direct answers, its hits, or why it refused."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from clearcrew._json import dumps
from clearcrew._text import clip

_MAX_TITLE, _MAX_LINK, _MAX_EXCERPT = 200, 2000, 1500  # characters
_MAX_ANSWERS = 5
_MAX_LINES = 40  # of one answer

_Lines = list[Any]


class QueryError(ValueError):
    """The query is at fault, so the model can put it right with another."""


def read_reply(service: str, body: bytes, most: int, scrub: Callable[[str], str]) -> str:
    """The service's direct answers, and then at most `most` hits. An empty text means that nothing was found."""
    link, snippet = ("link", "snippet") if service == "serper" else ("url", "content")
    try:
        reply = json.loads(body)
        # Serper may leave the list out when it is empty.
        listed = "organic" if service == "serper" else "results"
        found = reply.get(listed, []) if "searchParameters" in reply else reply[listed]
        hits = [hit for hit in found if hit.get(link)][:most]
        answers = [[line for line in lines if _is_given(line)] for lines in _ANSWERS[service](reply)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError(f"The reply is not a list of {service} results. Check base_url.") from None
    blocks = [
        [clip(scrub(_as_text(line)), _MAX_LINK) for line in lines[:_MAX_LINES]]
        for lines in list(filter(None, answers))[:_MAX_ANSWERS]
    ]
    limits = {"title": _MAX_TITLE, link: _MAX_LINK, snippet: _MAX_EXCERPT}
    for hit in hits:
        blocks.append([clip(scrub(str(hit[name])), limit) for name, limit in limits.items() if hit.get(name)])
    if not blocks and (failed := reply.get("unresponsive_engines")):
        raise ConnectionError(f"searxng found nothing, and engines failed: {clip(scrub(str(failed)))}")
    return "\n\n".join("\n".join(lines) for lines in blocks)


def _serper_answers(reply: dict[str, Any]) -> Iterator[_Lines]:
    if box := reply.get("answerBox"):
        said = [box.get(name) for name in ("answer", "snippet", "list", "table")]
        highlighted = None if any(said) else box.get("snippetHighlighted")
        yield [box.get("title"), box.get("link") or box.get("sourceLink"), *said, highlighted]
    if graph := reply.get("knowledgeGraph"):
        names = "title", "type", "website", "description", "descriptionLink"
        facts = (graph.get("attributes") or {}).items()
        yield [*map(graph.get, names), *(_fact(label, value) for label, value in facts)]


def _tavily_answers(reply: dict[str, Any]) -> Iterator[_Lines]:
    yield [_fact("Tavily's summary", reply.get("answer"))]


def _searxng_answers(reply: dict[str, Any]) -> Iterator[_Lines]:
    for answer in reply.get("answers") or ():
        if not isinstance(answer, dict):  # older versions give only the text
            yield [answer]
            continue
        weather = answer.get("current") or {}
        translations = [each.get("text") for each in answer.get("translations") or ()]
        yield [answer.get("answer"), *translations, weather.get("summary") or weather, answer.get("url")]
    for box in reply.get("infoboxes") or ():
        facts = [_fact(each.get("label"), each.get("value")) for each in box.get("attributes") or ()]
        yield [box.get("infobox"), box.get("id"), box.get("content"), *facts]


_ANSWERS = {"serper": _serper_answers, "tavily": _tavily_answers, "searxng": _searxng_answers}


def _fact(label: Any, value: Any) -> str | None:
    return f"{label}: {_as_text(value)}" if _is_given(value) else None


def _is_given(value: Any) -> bool:
    return value not in (None, "", [], {})  # 0 is an answer


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else dumps(value)


def refusal(service: str, status: int, said: str) -> Exception:
    """The error for a status other than 200. `said` is the body, with no key in it."""
    start = f"{service} answered HTTP {status}."
    is_about_query = status in (400, 422) and re.search(r"(?i)\bquery\b", said)
    if is_about_query or status in (413, 414):
        return QueryError(f"{start} Search again with a shorter or plainer query. {clip(said)}".strip())
    return ConnectionError(f"{start} {_advice(service, status, said)} {clip(said)}".strip())


def _advice(service: str, status: int, said: str) -> str:
    if service == "searxng" and status == 403:
        return "Add json to search.formats in its settings.yml."
    if service == "searxng" and status == 429:
        return (
            "Its limiter turned the request away. Let this address through, or use an instance of your own."
        )
    if status in (401, 403):
        return "Check the key."
    # Tavily has two statuses of its own for this, and Serper says it in a 400.
    if status in (402, 432, 433) or (status == 400 and "credits" in said.lower()):
        return "The account's quota is used up. Add credits, or raise its limit."
    if status == 429:
        return "There were too many searches in a short time. Try later."
    if 300 <= status < 400 or status in (404, 405):
        return "Check base_url."
    return "The service is failing. Try later." if status >= 500 else "It did not take the request."
