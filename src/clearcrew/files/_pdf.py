"""The text of a PDF, read with pypdf."""

from __future__ import annotations

import io

from clearcrew._text import clip
from clearcrew.errors import SetupError
from clearcrew.files._source import MAX_BYTES, Source
from clearcrew.files._text import unix_lines

MAX_PAGES = 5000


def read_pages(source: Source) -> list[str]:
    if b"%PDF-" not in source.data[:1024]:
        raise source.error("this is not a PDF. Give it the extension of what it is.")
    try:
        from pypdf import PdfReader
    except ImportError:
        raise source.error(
            'reading a PDF needs the files extra. Run pip install ".[files]" in a clone of clearcrew.'
        ) from None
    too_long = source.error(f"this passes {MAX_PAGES:,} pages or {MAX_BYTES >> 20} MB of text. Split it.")
    pages, characters = [], 0
    try:
        reader = PdfReader(io.BytesIO(source.data))
        for page in reader.pages:
            pages.append(unix_lines(page.extract_text()).replace("\0", "").strip())
            characters += len(pages[-1])
            if len(reader.pages) > MAX_PAGES or characters > MAX_BYTES:
                raise too_long
    except SetupError:
        raise
    except Exception as error:  # A damaged file raises nearly anything.
        raise source.error(
            f"this PDF cannot be read ({clip(str(error), 80)}). Save it again, without a password."
        ) from None
    if not characters:
        raise source.error("this PDF has no text, so it may be a scan. Put it through OCR first.")
    return pages
