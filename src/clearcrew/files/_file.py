"""Loading a file's bytes, and decoding bytes to text."""

from __future__ import annotations

import codecs
import os
import re
from typing import BinaryIO, NamedTuple

from clearcrew._console import warn
from clearcrew._text import clip, suggest
from clearcrew.errors import SetupError

MAX_BYTES = 64 * 2**20
MAX_CHARACTERS = 128_000_000  # of the text that a smaller file may stand for

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_NOT_UTF8_STARTS = (b"%PDF-", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_OTHER_LATIN = "cp1250", "cp1254"
_PLAUSIBLE = 0.4  # the share of chardet's best score that keeps an encoding in the running
_WORD = rb"(?:[\x80-\xff]\d?|[^\s,;\d\x80-\xff]+)++"  # after a high byte, a digit may be part of a character
_ASCII_AND_SIGNS = bytes(range(128)) + "£€¥§°±²³µ¼½¾×ºª©®™‘’“”–—…•\xa0".encode("cp1252")


class InputFile(NamedTuple):
    """A file's bytes, with the name that errors call it by."""

    name: str
    data: bytes

    def error(self, problem: str, line: int | None = None, unit: str = "line") -> SetupError:
        where = f"{self.name}, {unit} {line}" if line else self.name
        return SetupError(f"{where}: {problem}")

    def format_option(self, name: str, value: str | int | list[int]) -> str:
        """An option in both of its spellings, as the user may be in Python or at a shell."""
        written = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        escaped = written.replace("%", "%25").replace("&", "%26").replace("?", "%3F")
        return f'{name}={value!r} (on the command line, "@{self.name}?{name}={escaped}")'


def load_file(path: str | os.PathLike[str]) -> InputFile:
    name = os.fspath(path)
    # No shell expands the ~ in key=@~/file.
    place = name if os.path.exists(name) else os.path.expanduser(name)
    if os.path.isdir(place):
        raise SetupError(f"{name} is a folder. Name one file in it.")
    try:
        with open(place, "rb") as stream:
            _check_size(name, os.fstat(stream.fileno()).st_size)
            return read_stream(name, stream)
    except FileNotFoundError:
        raise SetupError(f"There is no file {name!r}.{_suggest_path(place)}") from None
    except SetupError:
        raise
    except (OSError, ValueError) as error:
        raise SetupError(f"{name!r} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def read_stream(name: str, stream: BinaryIO) -> InputFile:
    """Reads a stream, which may be a pipe that does not know its size."""
    data = stream.read(MAX_BYTES + 1)
    _check_size(name, len(data))
    return InputFile(name, data)


def decode_text(file: InputFile, encoding: str | None = None, *, lenient: bool = False) -> str:
    """The file's text, without a byte-order mark and with `\\n` for every line ending.

    A byte-order mark overrides `encoding`. With `lenient`, which is for web pages, a bad byte becomes
    U+FFFD and a guess gives no warning.
    """
    if encoding is None or file.data.startswith(_BYTE_ORDER_MARKS):
        encoding = _detect_encoding(file, lenient)
    try:
        text = file.data.decode(encoding, "replace" if lenient else "strict")
    except UnicodeDecodeError as error:
        line = normalize_newlines(file.data[: error.start].decode(encoding, "replace")).count("\n") + 1
        raise file.error(
            f"this line is not valid {encoding}. Retype it, save the file again as UTF-8, "
            f"or name the file's encoding, as in {file.format_option('encoding', 'cp1252')}.",
            line,
        ) from None
    except (LookupError, ValueError):
        raise file.error(f"{encoding!r} is not an encoding. Try utf-8, cp1252 or shift_jis.") from None
    if "\0" in text and not lenient:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise file.error(
            "there is a NUL character, so this is not a text file. Remove it if it is stray.", line
        )
    # Old Windows programs end a file with Ctrl-Z.
    return normalize_newlines(text.lstrip("\ufeff").removesuffix("\x1a"))


def normalize_newlines(text: str) -> str:
    # A file written in text mode by Python's csv module on Windows has \r\r\n.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _detect_encoding(file: InputFile, lenient: bool) -> str:
    if _is_mostly_utf8(file.data):
        return "utf-8"
    sample = file.data
    if not lenient and b"\0" not in sample and not sample.startswith(_NOT_UTF8_STARTS):
        if not sample.translate(None, _ASCII_AND_SIGNS):
            return "cp1252"  # signs such as £ and ° say nothing of a language
        # A word counts once: 200 rows that each hold "ÖBB" would convince chardet of Chinese.
        sample = b" ".join(dict.fromkeys(word[0] for word in re.finditer(_WORD, sample)))
    import chardet

    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        # chardet forgives a cut-off last character, and so would take a final é for UTF-8.
        exclude_encodings=None if sample[-1] < 0x80 else ["utf-8"],
        max_bytes=len(sample),
        prefer_superset=True,
        compat_names=False,
    )
    lowest = guesses[0]["confidence"] * _PLAUSIBLE
    plausible = [
        guess["encoding"] for guess in guesses if guess["encoding"] and guess["confidence"] >= lowest
    ]
    if not plausible:
        raise file.error(
            "this is not a text file, or it is damaged by NUL bytes. Save it as UTF-8 text, CSV, JSON or XLSX, "
            f"or name its encoding, as in {file.format_option('encoding', 'utf-16-le')}."
        )
    # On a short file the scores are close, and chardet's first choice turns £5 into Ł5.
    encoding = "cp1252" if "cp1252" in plausible else plausible[0]
    if not lenient and not encoding.startswith("utf"):
        _warn_of_guess(file, encoding, plausible)
    return encoding


def _is_mostly_utf8(data: bytes) -> bool:
    """Asked before chardet, which takes some valid UTF-8 for HZ or a GIF, and damaged UTF-8 for Thai."""
    if b"\0" in data or data.startswith(_NOT_UTF8_STARTS):  # UTF-16 and PDF can both pass for UTF-8
        return False
    text = data.decode(errors="ignore")
    bad_bytes = len(data) - len(text.encode())
    good_characters = len(text) - len(text.encode("ascii", "ignore"))
    return bad_bytes <= good_characters


def _warn_of_guess(file: InputFile, encoding: str, plausible: list[str]) -> None:
    """Warns of any guess, except Windows-1252 when every plausible encoding gives the same text."""
    words = [word for word in dict.fromkeys(file.data.split()) if not word.isascii()]
    if not words:
        return
    if encoding == "cp1252" and not re.search(rb"[\x80-\xff]{2}", file.data):
        plausible = [rival for rival in plausible if rival in _OTHER_LATIN]  # no word of another script
    message = f"{file.name} is not UTF-8 and was read as {encoding}, which gives"
    advice = f"To settle it, save it as UTF-8, or name its encoding, as in {file.format_option('encoding', encoding)}."
    for rival in plausible:
        for word in words:
            chosen, other = word.decode(encoding, "replace"), word.decode(rival, "replace")
            if chosen != other:
                message += f" {clip(chosen, 40)!r} where {rival} gives {clip(other, 40)!r}. {advice}"
                warn(message, stacklevel=2)
                return
    if encoding != "cp1252":
        message += f" {clip(words[0].decode(encoding, 'replace'), 40)!r}. {advice}"
        warn(message, stacklevel=2)


def _check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise SetupError(
            f"{name} is larger than the limit of {MAX_BYTES >> 20} MB. Split it into smaller files."
        )


def _suggest_path(path: str) -> str:
    folder, name = os.path.split(path)
    try:
        names = os.listdir(folder or ".")
    except OSError:
        return f" The folder {folder!r} cannot be found either."
    return suggest(name, names) or f" It was looked for in {os.path.abspath(folder)}."
