"""Finding credentials in an error's text by their form, as the process may not know them as keys.

Every pattern is linear: it starts at a fixed word or sign, and gives nothing back or stops before the next such start.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

_QUOTED = r"""\\"(?:(?!\\").){1,4096}+\\" | "(?:[^"\\\n]|\\.){1,4096}+" | '(?:[^'\\\n]|\\.){1,4096}+'"""
_IN_URL = r"(?:(?!://)[^\s@])"

# Whatever these find under the name `secret` is one.
_CERTAIN = [
    re.compile(pattern, re.VERBOSE | re.IGNORECASE)
    for pattern in (
        # A URL's password, which may hold an @ or a /. A port is none, though the path may have an @.
        rf""":\\?/\\?/ [^\s/:\[]*+ : (?!\d{{1,5}}[/?\#"',;)\\])
            (?P<secret> {_IN_URL}++ (?: @ (?: [^\s@/"',?]*+ | [^\s@/.:]*+/[^\s@"',?]*+ ) (?=@) )*+ ) @""",
        r":// (?P<secret> [\w%-]{20,}+ ) :?@",  # a token in place of the user
        r"%3A%2F%2F [\w.-]*+ %3A (?P<secret> (?:(?!%40|%3A%2F)[\w%.~-])++ ) %40",
        # Connection strings with no scheme.
        r"""(?<![^\s"'(=]) [\w.-]{1,64}+ : (?!//) (?P<secret> [^\s@]{1,128}+ )
            @ (?: tcp\( | unix\( | (?!sha\d)[\w.-]{1,253}+:\d{2,5}\b )""",
        r"oracle:\w{1,8}: \w{1,64}+ / (?P<secret> [^\s@]{1,128}+ ) @",
        r"""(?: hooks\.slack\.com/services/ | discord(?:app)?\.com/api/webhooks/ | api\.telegram\.org/bot )
            (?P<secret> [\w:/-]++ )""",
        r"""(?: \?|&|&amp; ) (?: [\w-]{0,40}? (?: (?<!page)(?<!page_)(?<!next)(?<!next_)(?<!continuation)token
            | secret | signature | api[_-]?key | (?:access|subscription)[_-]?key | pass(?:word|wd) | pwd )
            | sig | key | pass | auth | jwt | appid ) = (?P<secret> [^\s&"'<>]++ )""",
        r"""; \ ?(?:password|pwd) \ ?= \ ?(?P<secret> [^\s;"'{][^;\n]{0,128}+ ) ;""",  # it may hold spaces
        r"""\bcookie \\?["']? : \ ?b?\\?["']? (?P<secret> [\w.-]{1,64}+ = [^\n"']++ )""",
        r"""(?: authorization \\?["']? \ ?[:=,] \ ?b?\\?["']? (?:bearer|basic|token|digest|api-?key|negotiate|bot) )
            \ (?P<secret> [^\s"'\\]++ )""",
        rf"(?: identified\ by | (?:with|encrypted|login)\ password ) \ (?P<secret> {_QUOTED} )",
        r"""(?<![\w-]) (?:-u|--user) (?: \ | =|["'],\ ["'] ) [\w.@-]{1,64}+ : (?!\d+\b) (?P<secret> [^\s"']++ )""",
        r"PRIVATE\ KEY----- (?P<secret> (?:[\w+/=\s\\:,]|-(?!-)){40,}+ )",
        r"""(?<![\w-]) (?-i: (?P<secret>
            (?: sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|hf_ )
            (?=[\w-]{0,64}?[\dA-Z]) [\w-]{20,}+ | eyJ[\w-]{8,}+\.eyJ[\w-]++\.[\w-]*+ ) )""",
    )
]
_BEARER = re.compile(r"(?i)\bbearer +(?P<secret>[\w.~+/=-]++)")
_NAMED = re.compile(
    r"""(?: (?P<password> pass(?:word|wd|phrase) | pwd | (?<=_)pass )
        | (?<!page)(?<!page_)(?<!next)(?<!next_)(?<!continuation)token | secret | authorization | signature
        | (?:api|access|account|secret|private|subscription)[_-]?key )
        (?: (?P<is_key> \\?["'] ) \ ?[:,] | \ ?(?P<is_set> =>? ) (?!=) | : | (?P<is_option> \ ) )
        (?(is_set) (?: (?<=\ =)\ | (?<=>)\ )? | \ ? ) (?:b(?=["']))?""",
    re.VERBOSE | re.IGNORECASE,
)
_VALUE = re.compile(
    rf"""{_QUOTED} | \{{(?:[^}}\n]|\}}\}}){{1,256}}+\}}
    | (?!["']) (?: (?! [;&,][A-Za-z_\ ]{{1,32}}= | \\?["'](?:[,;:)\]}}\s]|\Z) ) \S )++""",
    re.VERBOSE,
)
_NO_VALUE = re.compile(
    r"(?i)none|null|nil|true|false|yes|no|\W*|\[hidden\]?|os\.(environ|getenv).*|<\w*>?|\$?\{\w*\}?|%s|\$\w+"
)
_WORD = re.compile(r"[A-Z]?[a-z]*|[A-Z_]*|[a-z_-]*|[\d.]{,7}")


def find_passwords(text: str) -> list[tuple[int, int]]:
    """Where each credential starts and ends, in order. They may overlap."""
    found = [match.span("secret") for pattern in _CERTAIN for match in pattern.finditer(text)]
    found += [match.span("secret") for match in _BEARER.finditer(text) if _is_token(match["secret"])]
    return sorted([*found, *_named_values(text)])


def _named_values(text: str) -> Iterator[tuple[int, int]]:
    """Such as `password=x`, `"api_key": "x"` and `--token x`, but not `Unexpected token: x`."""
    position = 0
    while name := _NAMED.search(text, position):
        position = start = name.end()
        before = text[max(name.start() - 12, 0) : name.start()]
        if name["is_option"] and not re.search(r"--[a-z-]*\Z", before):
            continue
        if name["is_key"] and name[0].rstrip(" b").endswith(",") and not re.search(r"-[\w-]*\Z", before):
            continue  # a list of names, and not a command's option or a header
        if not (written := _VALUE.match(text, start)):
            continue
        value = written[0]
        if quote := re.match(r"""\\?["']""", value):
            start, value = start + quote.end(), value[quote.end() : -quote.end()]
        elif not value.startswith("{") or not name["is_set"]:
            value = value.rstrip(",;.)]}:")
        position = start + len(value)
        if _NO_VALUE.fullmatch(value) or (name[0].startswith("PWD") and value.startswith("/")):
            continue
        is_stated = name["is_set"] or name["is_option"] or (quote and name["is_key"])
        if not name["password"]:
            is_secret = _is_token(value) or (is_stated and len(value) >= 12 and " " not in value)
        else:
            is_secret = is_stated or not (
                _WORD.fullmatch(value) or value.startswith(("[", "{")) or " " in value
            )
        if is_secret:
            yield start, position


def _is_token(value: str) -> bool:
    """Whether a value is too long and too mixed to be a word of the message."""
    is_plain = _WORD.fullmatch(value.rstrip(".")) and len(value) < 24
    return len(value) >= 8 and not is_plain and not re.search(r"[\s(<\[{]", value)
