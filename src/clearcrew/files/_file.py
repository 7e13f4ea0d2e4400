"""Loading a file's bytes, and decoding bytes to text."""

from __future__ import annotations

import codecs
import os
import re
from typing import BinaryIO, NamedTuple

from clearcrew._text import clip, suggest
from clearcrew.errors import SetupError

MAX_BYTES = 64 * 2**20
MAX_CHARACTERS = 128_000_000  # of the text that a smaller file may stand for

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_NOT_UTF8_STARTS = (b"%PDF-", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# The letters, besides ASCII, of the languages that each other Latin code page is for.
_ALPHABETS = {
    "cp1250": ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíľňóôšťúýž", "áéíóöőúüű", "čćđšž", "ăâîşţ"),
    "cp1254": ("âçğıîöşûü",),
    "cp1257": ("ąčęėįšųūž", "āčēģīķļņšūž"),
}
_CLEAR_LEAD = (
    1.25  # how many times a rival's score that of Windows-1252 must be, for the rival to be no reading
)
_PLAUSIBLE = 0.4  # the share of chardet's best score that keeps an encoding in the running
_WORD = rb"(?:[\x80-\xff]\d?|[^\s,;\d\x80-\xff]+)++"  # after a high byte, a digit may be part of a character
_SIGN_AS_LETTER = rb"[aeiouy]\xb3|[a-z][\xb3\xba][a-z]|\xa3[a-z]{2}"  # in Windows-1250, these are letters
# Letters that are at home in French, as in crème and naïve, and that no other code page makes better sense of.
_FRENCH = rb"(?<=[b-df-hj-np-tv-z])\xe8(?=[b-df-hj-np-tv-z])|(?<=a)\xef"
_MAC_OR_DOS = rb"[a-z][\x8a\x8e]|[A-Za-z][\x9f\x82\x84\x87-\x89][a-z]"  # no word of Windows-1252 is spelt so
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
    U+FFFD and the likeliest encoding is taken where there are two.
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
        if not sample.translate(None, _ASCII_AND_SIGNS) and not re.search(_SIGN_AS_LETTER, sample):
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
        scores = {guess["encoding"]: guess["confidence"] for guess in guesses}
        _check_one_reading(file, encoding, {name: scores[name] for name in plausible})
    return encoding


def _is_mostly_utf8(data: bytes) -> bool:
    """Asked before chardet, which takes some valid UTF-8 for HZ or a GIF, and damaged UTF-8 for Thai."""
    if b"\0" in data or data.startswith(_NOT_UTF8_STARTS):  # UTF-16 and PDF can both pass for UTF-8
        return False
    text = data.decode(errors="ignore")
    bad_bytes = len(data) - len(text.encode())
    good_characters = len(text) - len(text.encode("ascii", "ignore"))
    return bad_bytes <= good_characters


def _check_one_reading(file: InputFile, encoding: str, scores: dict[str, float]) -> None:
    """Refuses a file that another plausible encoding, of those in `scores`, turns into other words."""
    words = [word for word in dict.fromkeys(file.data.split()) if not word.isascii()]
    rivals = list(scores)
    if encoding == "cp1252":
        close = [name for name in scores if scores[name] * _CLEAR_LEAD >= scores[encoding]]
        rivals = [name for name in close if _gives_a_language(name, words)]
        # As in façade. Latvian puts no vowel after its letter for that byte.
        if re.search(rb"\xe7[aou]", file.data):
            rivals = [name for name in rivals if name != "cp1257"]
        words = [word for word in words if not re.sub(_FRENCH, b"e", word).replace(b"\xe9", b"e").isascii()]
        if re.search(_MAC_OR_DOS, b" ".join(words)):
            rivals += ["mac_roman", "cp850"]
    elif encoding in _ALPHABETS and len(_letters(b"".join(words).decode(encoding, "replace"))) < 3:
        rivals.append("cp1252")  # a letter or two prove nothing: chardet takes Zoë for Lithuanian
    chosen = [word.decode(encoding, "replace") for word in words]
    if re.search(r"[\x80-\x9f]", "".join(chosen)):  # control characters, which no one types
        rivals += ["cp850", "mac_roman"]
    for rival in rivals:
        other = [word.decode(rival, "replace") for word in words]
        if "\ufffd" in "".join(other):
            continue
        for ours, theirs in zip(chosen, other, strict=True):
            if ours != theirs:
                raise file.error(
                    f"this is not UTF-8, and has {clip(ours, 40)!r} if it is {encoding} but {clip(theirs, 40)!r} "
                    f"if it is {rival}. Save it as UTF-8, or pass {file.format_option('encoding', encoding)} or "
                    f"encoding={rival!r}."
                )


def _gives_a_language(encoding: str, words: list[bytes]) -> bool:
    """Most Western text scores nearly as well in other code pages, where it would be no language's letters."""
    if encoding not in _ALPHABETS:
        return any(re.search(rb"[\x80-\xff]{2}", word) for word in words)  # a word of another script
    letters = _letters(b"".join(words).decode(encoding, "replace"))
    return any(letters <= set(alphabet) for alphabet in _ALPHABETS[encoding])


def _letters(text: str) -> set[str]:
    return {letter for letter in text.lower() if letter.isalpha() and not letter.isascii()}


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
