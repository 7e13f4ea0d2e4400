"""From HTML to text that a model can read, in one pass."""

from __future__ import annotations

import re
from html.parser import HTMLParser
from urllib.parse import urljoin

_SKIPPED_TAGS = {"script", "style", "nav", "noscript", "template", "svg", "iframe", "select"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_PARAGRAPHS = {"p", "pre", "table", "blockquote", "dl", "hr", "article", "section", "title", *_HEADINGS}
_LINES = {"br", "div", "li", "tr", "dt", "dd", "caption", "figcaption", "header", "footer", "main", "summary"}
# These may lack an end tag, so skipping to it could lose the rest of the page.
_UNCLOSED = {"p", "li", "tr", "td", "th", "dt", "dd", "br", "hr", "img", "input", "link", "meta", "source"}
_MAX_INDENT = 8
_MAX_LINK = 2000


def html_to_text(html: str, url: str = "") -> str:
    """A page's title and text, with headings, lists, tables and links marked much as in Markdown."""
    extractor = _TextExtractor(url, link_budget=100_000 + len(html))
    html = re.sub(r"&#[0-9]{20,};?", "\ufffd", html)  # int() refuses very long numbers
    # Never closed: older Pythons then take quadratic time over unfinished tags. The newline flushes the text.
    extractor.feed(html + "\n")
    return "".join(extractor.pieces).strip()


class _TextExtractor(HTMLParser):
    def __init__(self, url: str, link_budget: int) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._url = url
        self._link_budget = link_budget  # short relative links must not multiply a page's size
        self._skipped, self._skip_depth = "", 0
        self._lists: list[int | None] = []  # for each open list, its count if it is numbered
        self._cells = 0  # in the open table row
        self._preformatted = False
        self._link, self._link_is_open = "", False
        # Written only before the next text, so that empty elements leave no trace.
        self._newlines, self._mark, self._space = 0, "", False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if self._skip_depth:
            if tag == self._skipped:
                self._skip_depth += 1
        elif tag in _SKIPPED_TAGS or (tag not in _UNCLOSED and attributes.get("role") == "navigation"):
            self._skipped, self._skip_depth = tag, 1
        elif tag == "a":
            self._end_link()
            self._link = self._absolute_url(attributes.get("href"))
        elif tag == "base":
            self._url = self._absolute_url(attributes.get("href")) or self._url
        else:
            self._start(tag)

    def handle_endtag(self, tag: str) -> None:
        if self._skip_depth:
            if tag == self._skipped:
                self._skip_depth -= 1
        elif tag == "a":
            self._end_link()
        else:
            self._end(tag)

    def handle_data(self, data: str) -> None:
        if self._skip_depth or not data:
            return
        if self._preformatted:
            self._write(data)
            return
        self._space |= data[0].isspace()
        if words := " ".join(data.split()):
            self._write(words)
            self._space = data[-1].isspace()

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """Reads `<![...>` as a comment, as browsers do. The base class may raise on it."""
        end = self.rawdata.find(">", i)
        return end + 1 if end >= 0 else -1

    def _start(self, tag: str) -> None:
        if tag in ("tr", "table"):
            self._cells = 0
        self._break(tag)
        if tag in ("ul", "ol"):
            self._lists.append(0 if tag == "ol" else None)
        elif tag == "li":
            self._mark = self._next_bullet()
        elif tag in ("td", "th"):
            self._mark = self._mark[-300:] + " | " if self._cells else "| "  # empty cells keep their place
            self._cells += 1
        elif tag == "pre":
            self._preformatted = True
        elif tag == "title":
            self._mark = "Title: "
        elif tag in _HEADINGS and not self._cells:
            self._mark = _HEADINGS[tag]

    def _end(self, tag: str) -> None:
        if tag in ("tr", "table"):
            self._cells = 0
        if tag in ("ul", "ol") and self._lists:
            self._lists.pop()
        if tag == "pre":
            self._preformatted = False
        if not self._cells and (tag in _HEADINGS or tag in ("li", "tr", "table", "title")):
            self._mark = ""
        self._break(tag)

    def _break(self, tag: str) -> None:
        is_list = tag in ("ul", "ol")
        newlines = 0
        if tag in _PARAGRAPHS or (is_list and not self._lists):
            newlines = 2
        elif is_list or tag in _LINES:
            newlines = 1
        if self._cells:  # a row stays on one line
            self._space |= bool(newlines)
        else:
            self._newlines = max(self._newlines, newlines)

    def _next_bullet(self) -> str:
        indent = "  " * min(len(self._lists) - 1, _MAX_INDENT)
        if not self._lists or self._lists[-1] is None:
            return f"{indent}- "
        self._lists[-1] += 1
        return f"{indent}{self._lists[-1]}. "

    def _write(self, text: str) -> None:
        gap = "\n" * self._newlines + self._mark
        if not gap and self._space:
            gap = " "
        if self._link and not self._link_is_open:
            gap, self._link_is_open = gap + "[", True
        self.pieces.append(gap + text)
        self._newlines, self._mark, self._space = 0, "", False

    def _end_link(self) -> None:
        if self._link_is_open:
            self.pieces.append(f"]({self._link})")
        self._link, self._link_is_open = "", False

    def _absolute_url(self, href: str | None) -> str:
        if not href or href.startswith("#") or self._link_budget < 0:
            return ""
        self._link_budget -= len(self._url)
        try:
            link = urljoin(self._url, href.strip())
        except ValueError:
            return ""
        return link if link.startswith(("http://", "https://")) and len(link) <= _MAX_LINK else ""
