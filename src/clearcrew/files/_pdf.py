"""The text of a PDF, read with pypdf."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import Any

from clearcrew._text import clip
from clearcrew.errors import SetupError
from clearcrew.files._file import MAX_BYTES, InputFile, normalize_newlines

_MAX_PAGES = 5000
# Of drawing instructions, unpacked. Parsed, a page's take up to 60 times as much memory.
_MAX_PAGE_BYTES = 10 * 2**20
_MAX_CONTENT_BYTES = 128 * 2**20
_MAX_RULE_BYTES = 500
_UNREAD = "[Page {} is a picture. Any text in it was not read.]"
_PICTURE_OPERATOR = re.compile(rb"\b(Do|BI)\b")


def read_pdf(file: InputFile, skip_pictures: bool) -> str:
    pages = read_pdf_pages(file)
    pictures = [str(number) for number, page in enumerate(pages, 1) if page == _UNREAD.format(number)]
    if pictures and not skip_pictures:  # a scan cannot be told from a cover or a photograph
        raise file.error(
            f"only a picture is on page {clip(', '.join(pictures), 60)}, so any text there would be lost. Put the "
            f"file through OCR, or pass {file.format_option('skip_pictures', True)}."
        )
    return "\n\n".join(filter(None, pages))


def read_pdf_pages(file: InputFile) -> list[str]:
    """Each page's text. A page that is only a picture says so instead."""
    if b"%PDF-" not in file.data[:1024]:
        raise file.error("this is not a PDF. Give it the extension of what it is.")
    try:
        from pypdf import PdfReader
    except ImportError:
        raise file.error(
            'reading a PDF needs the files extra. Run pip install ".[files]" in a clone of clearcrew.'
        ) from None
    pages, characters = [], 0
    try:
        reader = PdfReader(io.BytesIO(file.data))
        _check_size(file, reader.pages)
        for number, page in enumerate(reader.pages, 1):
            pages.append(normalize_newlines(page.extract_text()).replace("\0", "").strip())
            characters += len(pages[-1])
            if not pages[-1] and _draws_picture(page):
                pages[-1] = _UNREAD.format(number)
            if characters > MAX_BYTES:
                raise file.error(f"this has more than the limit of {MAX_BYTES >> 20} MB of text. Split it.")
    except SetupError:
        raise
    except Exception as error:  # A damaged file raises nearly anything.
        raise file.error(
            f"this PDF cannot be read ({clip(str(error), 80)}). Save it again, without a password."
        ) from None
    if not characters:
        raise file.error("this PDF has no text, so it may be a scan. Put it through OCR first.")
    return pages


def _draws_picture(page: Any) -> bool:
    contents = page.get_contents()
    if contents is None or not _PICTURE_OPERATOR.search(contents.get_data()):
        return False
    # A form may draw only a rule, or nothing, as on a blank page that was copied from another file.
    streams = list(_content_streams(page, set()))
    if any(re.search(rb"\bBI\b", stream.get_data()) for stream in streams):
        return True
    drawn = [_entry(_entry(owner, "/Resources"), "/XObject") or {} for owner in [page, *streams]]
    forms = [_entry(objects, name) for objects in drawn for name in objects]
    return not forms or any(_is_picture(form) for form in forms)


def _is_picture(drawn: Any) -> bool:
    """An image, or a form with enough strokes to be letters in outline."""
    return _entry(drawn, "/Subtype") != "/Form" or len(drawn.get_data()) > _MAX_RULE_BYTES


def _check_size(file: InputFile, pages: Any) -> None:
    if len(pages) > _MAX_PAGES:
        raise file.error(f"this has more than the limit of {_MAX_PAGES:,} pages. Split it.")
    total = 0
    seen: set[int] = set()
    for number, page in enumerate(pages, 1):
        size = 0
        for stream in _content_streams(page, seen):
            size += len(stream.get_data())
            if size > _MAX_PAGE_BYTES or total + size > _MAX_CONTENT_BYTES:
                raise file.error(
                    f"its content, without images, unpacks to more than the limit of {_MAX_PAGE_BYTES >> 20} MB "
                    f"a page or {_MAX_CONTENT_BYTES >> 20} MB in all. Split it, or save it as text.",
                    number,
                    "page",
                )
        total += size


def _content_streams(page: Any, seen: set[int]) -> Iterator[Any]:
    """A page's own streams, and those of the forms that it may draw and that no earlier page has."""
    contents = _entry(page, "/Contents")
    streams = [part.get_object() for part in contents] if isinstance(contents, list) else [contents]
    yield from (stream for stream in streams if hasattr(stream, "get_data"))
    owners = [page]
    while owners:
        drawn = _entry(_entry(owners.pop(), "/Resources"), "/XObject")
        if isinstance(drawn, dict) and id(drawn) not in seen:
            seen.add(id(drawn))
            for form in (_entry(drawn, name) for name in drawn):
                if _entry(form, "/Subtype") == "/Form" and id(form) not in seen:
                    seen.add(id(form))
                    owners.append(form)
                    yield form


def _entry(owner: Any, key: str) -> Any:
    # Only indexing follows a reference: `get` does not.
    return owner[key] if isinstance(owner, dict) and key in owner else None
