"""From bytes to text, whichever way an editor saved them."""

from __future__ import annotations

import codecs
import os
import re
import warnings

from clearcrew._text import clip
from clearcrew.errors import ClearCrewWarning
from clearcrew.files._source import Source, load

_MARKS = {  # UTF-32 comes first, as its mark begins with that of UTF-16.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_BINARY_STARTS = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")
_NOT_TEXT = "this is not a text file. Save it as text, CSV, JSON or XLSX."
_SAMPLE = 65_536
_CONTROL = re.compile("[\x00-\x06\x0e-\x19]")
_WESTERN_ALPHABETS = ("àâæçéèêëîïôœùûüÿ", "äöüßé", "áéíóúüñ", "áàâãçéêíóôõú", "àèéìòù", "åäöæøé", "š", "ž")
_WORD = re.compile(r"[A-Za-zÀ-ÖØ-öø-ÿŒœŠšŽžŸ]+")
# What other code pages look like when read as Windows-1252: runs of accents, symbols or capitals inside words.
_GARBLED = re.compile(
    r"[À-ÿ]{4}|(?<![A-Za-z])[À-ÿ]{3}|[a-z][À-ÖØ-ÞŠŽŸŒ]|[A-Za-z][£¥¹³¼¾¿±ƒˆ‡‰¤¦§¨¬¯¸][a-z]"
    r"|[‚ƒ].[‚ƒ]|[‚ƒˆ‰Š‹ŒŽ˜][^\x00-\x7f]{2}"  # the lead bytes of Shift JIS
)


def decode_text(path: str | os.PathLike[str], encoding: str | None = None) -> str:
    """A file's text, without a byte-order mark and with `\\n` for every line ending."""
    return decode(load(path), encoding)


def decode(source: Source, encoding: str | None = None) -> str:
    if source.data.startswith(_BINARY_STARTS):
        raise source.error(_NOT_TEXT)
    marked = next((name for mark, name in _MARKS.items() if source.data.startswith(mark)), None)
    known = marked or encoding or _wide_encoding(source.data[:_SAMPLE])
    if not known:
        _check_is_text(source, source.data[:_SAMPLE].decode("latin-1"))
    text = _decode_as(source, known) if known else _utf8_or_western(source)
    _check_is_text(source, text)
    return unix_lines(text.lstrip("\ufeff").removesuffix("\x1a"))


def unix_lines(text: str) -> str:
    # A file written in text mode by Python's csv module on Windows has \r\r\n.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _check_is_text(source: Source, text: str) -> None:
    sample = text[:_SAMPLE]
    if len(_CONTROL.findall(sample)) > 1 + len(sample) // 100:
        raise source.error(_NOT_TEXT)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise source.error("there is a NUL character, so the file is damaged or not text. Remove it.", line)


def _wide_encoding(sample: bytes) -> str | None:
    """UTF-16 or UTF-32 without a mark: spaces, digits and line ends put zeros on one side of each unit."""
    if b"\0" not in sample:
        return None
    plain = {
        name: len(re.findall("[\t\n\r -~]", sample.decode(name, "replace"))) * size
        for name, size in {"utf-16-le": 2, "utf-16-be": 2, "utf-32-le": 5, "utf-32-be": 5}.items()
    }
    best = max(plain, key=plain.__getitem__)
    return best if plain[best] > len(sample) / 25 and sample.count(0) > 1 else None


def _decode_as(source: Source, encoding: str) -> str:
    try:
        return source.data.decode(encoding)
    except UnicodeDecodeError as error:
        line = source.data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise source.error(f"this is not valid {encoding}. Save the file again as UTF-8.", line) from None
    except (LookupError, ValueError):
        raise source.error(f"{encoding!r} is not an encoding. Try utf-8, cp1252 or shift_jis.") from None


def _utf8_or_western(source: Source) -> str:
    try:
        return source.data.decode()
    except UnicodeDecodeError as error:
        start = error.start
    line = unix_lines(source.data[:start].decode()).count("\n") + 1
    if not source.data[:start].isascii() or re.search(rb"\xc3[\xa0-\xbc]|\xe2\x80[\x90-\xa6]", source.data):
        raise source.error(
            "this is not UTF-8, though other parts of the file seem to be. Retype the line, "
            f"or name the file's encoding, as in {source.option('encoding', 'cp1252')}.",
            line,
        )
    text = source.data.decode("cp1252", "replace")
    words = {word for word in _WORD.findall(text) if not word.isascii()}
    if "\ufffd" in text or _GARBLED.search(text) or not all(map(_is_western, words)):
        near = source.data[start : start + 24].splitlines()[0]
        readings = ", ".join(
            f"{near.decode(name, 'replace')!r} in {name}" for name in ("cp1250", "cp1251", "cp1252", "cp932")
        )
        raise source.error(
            f"the file is not UTF-8 and does not say what it is. The text reads {readings}. "
            f"Save it as UTF-8, or name its encoding, as in {source.option('encoding', 'cp1251')}.",
            line,
        )
    _warn_if_in_doubt(source, words)
    return text


def _is_western(word: str) -> bool:
    accents = {letter for letter in word.lower() if not letter.isascii()}
    return any(accents <= set(alphabet) for alphabet in _WESTERN_ALPHABETS)


def _warn_if_in_doubt(source: Source, words: set[str]) -> None:
    for word in sorted(words):
        if (central := word.encode("cp1252").decode("cp1250", "replace")) != word:
            warnings.warn(
                f"{source.name} is not UTF-8 and was read as cp1252, which gives {clip(word, 40)!r} where "
                f"cp1250 gives {clip(central, 40)!r}. To settle it, pass {source.option('encoding', 'cp1252')}.",
                ClearCrewWarning,
                stacklevel=2,
            )
            return
