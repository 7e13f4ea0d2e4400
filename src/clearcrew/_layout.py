"""Text in a terminal's columns: its width, its folding, and tables. A style's code takes no room."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest

STYLE_CODE = re.compile(r"\x1b\[(\d+)m")
RESET = "\x1b[0m"

_CHARACTER = re.compile(
    r"""\x1b\[\d+m
    | [\U0001f1e6-\U0001f1ff]{2}                               # a flag
    | . ( \ufe0f | [\U0001f3fb-\U0001f3ff]                     # as an emoji, or with a skin tone
        | \u200d[\u2190-\u2bff\U0001f000-\U0001faff] )*        # joined to another emoji
    """,
    re.VERBOSE | re.DOTALL,
)
_WORD = re.compile(r"[^ ]+ *| +")
_GAP = "  "
_SHORT_WORD = 11  # such as a status or a figure, which is never broken
_SHORT_NAME = 32  # in the first column, it is not folded even at a space
_MOST_PADDING = 1000  # or one huge cell would make every row as long


def display_width(line: str) -> int:
    """How many columns of a terminal the line takes."""
    line = unstyle(line)
    return len(line) if line.isascii() else sum(width for _, width in _characters(line))


def unstyle(text: str) -> str:
    return STYLE_CODE.sub("", text) if "\x1b" in text else text


def _characters(line: str) -> Iterator[tuple[str, int]]:
    """Each character with its width. An emoji that is made of several counts as one."""
    for found in _CHARACTER.finditer(line):
        character = found[0]
        if len(character) > 1:
            yield character, 0 if character.startswith("\x1b") else 2
        elif _is_zero_width(character):
            yield character, 0
        else:
            yield character, 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


def _is_zero_width(character: str) -> bool:
    if "\u1160" <= character <= "\u11ff":  # the vowel or the end of a Korean syllable
        return True
    return unicodedata.category(character) in ("Mn", "Me", "Cf") and character != "\N{SOFT HYPHEN}"


def wrap(text: str, width: int | None) -> list[str]:
    """The text's lines, folded to `width` if there is one. Only the spaces at a fold are lost."""
    lines = []
    for line in text.split("\n"):
        if width is None or display_width(line) <= width:
            lines.append(line)
        else:
            lines += _close_styles(_fold(line, width))
    return lines


def _fold(line: str, width: int) -> Iterator[str]:
    """Between words, and inside those that are longer than a line."""
    pieces: list[str] = []
    used = 0
    for word in _WORD.findall(line):
        needed = display_width(word.rstrip(" "))
        if width - used < needed <= width:
            yield "".join(pieces).rstrip(" ")
            pieces, used = [], 0
        for character, size in _characters(word):
            if used and size and used + size > width:
                if character == " ":
                    continue
                yield "".join(pieces).rstrip(" ")
                pieces, used = [], 0
            pieces.append(character)
            used += size
    yield "".join(pieces)


def _close_styles(lines: Iterator[str]) -> Iterator[str]:
    """A style ends with its line and starts again on the next, so that it spreads to nothing beside it."""
    carried = ""
    for line in lines:
        line = carried + line
        last = STYLE_CODE.findall(line)[-1:]
        carried = "" if last in ([], ["0"]) else f"\x1b[{last[0]}m"
        yield line + RESET if carried else line


def format_columns(
    rows: Sequence[Sequence[str]], *, right: Collection[int] = (), width: int | None = None
) -> list[str]:
    """The lines of a table whose first row is its header. The columns at `right` are aligned to the right.

    Cells are folded to fit `width`. If the columns do not fit even so, every row is listed downwards.
    """
    columns = [
        [display_width(line) for cell in column for line in cell.split("\n")]
        for column in zip(*rows, strict=True)
    ]
    if width is None:
        widths = [max((size for size in column if size <= _MOST_PADDING), default=0) for column in columns]
        return [line for row in rows for line in _align([cell.split("\n") for cell in row], widths, right)]
    wanted = [max(column) for column in columns]
    room, least = width - len(_GAP) * (len(columns) - 1), _least_widths(rows)
    if sum(least) > room:
        if len(columns) > 2:
            return _list_downwards(rows, width)
        least = [1] * len(columns)
    widths = _share_room(least, wanted, room)
    return [line for row in rows for line in _align(list(map(wrap, row, widths)), widths, right)]


def columns_fit(rows: Sequence[Sequence[str]], width: int) -> bool:
    """Whether `format_columns` can set these columns side by side."""
    least = _least_widths(rows)
    return sum(least) + len(_GAP) * (len(least) - 1) <= width


def _least_widths(rows: Sequence[Sequence[str]]) -> list[int]:
    """No word of a heading is broken. Nor is one in the first column, as it may be an id to copy."""
    widths: list[int] = []
    for heading, *cells in zip(*rows, strict=True):
        longest = max(map(_longest_word, set(cells)), default=0)
        if widths:
            longest = min(longest, _SHORT_WORD)
        else:
            longest = max([longest, *(size for size in map(display_width, cells) if size <= _SHORT_NAME)])
        widths.append(max(_longest_word(heading), longest, 1))
    return widths


def _longest_word(cell: str) -> int:
    return max(map(display_width, cell.replace("\n", " ").split(" ")))


def _share_room(least: Sequence[int], wanted: Sequence[int], room: int) -> list[int]:
    """Of the room beyond the least, columns that lack little get all that they lack, and the others equal parts."""
    widths, spare = list(least), max(room - sum(least), 0)
    lacking = [max(want - width, 0) for want, width in zip(wanted, least, strict=True)]
    for served, column in enumerate(sorted(range(len(widths)), key=lacking.__getitem__)):
        share = min(lacking[column], spare // (len(widths) - served))
        widths[column] += share
        spare -= share
    return widths


def _align(cells: Sequence[Sequence[str]], widths: Sequence[int], right: Collection[int]) -> Iterator[str]:
    for parts in zip_longest(*cells, fillvalue=""):
        padded = []
        for column, part in enumerate(parts):
            padding = " " * (widths[column] - display_width(part))
            padded.append(padding + part if column in right else part + padding)
        yield _GAP.join(padded).rstrip(" ")


def _list_downwards(rows: Sequence[Sequence[str]], width: int) -> list[str]:
    header, *body = rows
    pairs: list[tuple[str, str]] = []
    for row in body or [[""] * len(header)]:
        pairs += [("", ""), *zip(header, row, strict=True)]
    return format_columns(pairs[1:], width=width)
