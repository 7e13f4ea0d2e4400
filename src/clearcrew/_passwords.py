"""Finding credentials in an error's text by their form, as the process may not know them as keys.

Every pattern is linear: it starts at a fixed word or sign, and gives nothing back or stops before the next such start.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

_QUOTED = r"""\\"(?:(?!\\").){1,4096}+\\" | "(?:[^"\\\n]|\\.){1,4096}+" | '(?:[^'\\\n]|\\.){1,4096}+'"""
_IN_URL = r"(?:(?!://)[^\s@])"
_KEY_NAME = r"""(?<!page)(?<!page_)(?<!next)(?<!next_)(?<!continuation)token | secret | signature
    | (?:api|access|account|secret|private|subscription)[_-]?key"""
_KEY_STARTS = "sk-|sk_live_|sk_test_|ghp_|gho_|ghs_|github_pat_|glpat-|xoxb-|xoxp-|AIza|hf_"
_NAME_WORDS = "pass|pwd|token|secret|authorization|signature|key"

_URL_PASSWORD = rf"""
    :\\?/\\?/ (?!user:password@) [^\s/:\[]*+ :
    (?!\d{{1,5}}[/?\#"',;)\\])                                          # a port, before a path with an @
    (?P<secret> {_IN_URL}++
        (?: @ (?: [^\s@/"',?]*+ | [^\s@/.:]*+/[^\s@"',?]*+ ) (?=@) )*+  # up to the @ before the host
    ) @"""
_WITHOUT_SCHEME = r"""
    (?<![^\s"'(=]) [\w.-]{1,64}+ : (?!//) (?P<secret> [^\s@]{1,128}+ )
    @ (?: tcp\( | unix\( | (?!sha\d)[\w.-]{1,253}+:\d{2,5}\b )"""
_PARAMETER = rf"""
    (?: \?|&|&amp; ) (?: [\w-]{{0,40}}? (?: {_KEY_NAME} | pass(?:word|wd) | pwd ) | sig | key | pass | auth | appid )
    = (?P<secret> [^\s&"'<>]++ )"""
_AUTHORIZATION = r"""
    authorization \\?["']? \ ?[:=,] \ ?b?\\?["']? (?:bearer|basic|token|api-?key|negotiate|bot)
    \ (?!(?:token|key|header|is|auth\w*)\ ) (?P<secret> [^\s"'\\]++ )"""
_WEBHOOK = r"(?: hooks\.slack\.com/services/ | discord(?:app)?\.com/api/webhooks/ | api\.telegram\.org/bot )"

# Whatever a pattern finds as `secret` is one. It is compiled and tried only on a text with one of the words before it.
_FORMS = [
    ("@", _URL_PASSWORD),
    ("@", _WITHOUT_SCHEME),
    ("@", r":// (?P<secret> [\w%-]{20,}+ ) :?@"),  # a token in place of the user
    ("%40", r"%3A%2F%2F [\w.-]*+ %3A (?P<secret> (?:(?!%40|%3A%2F)[\w%.~-])++ ) %40"),
    ("oracle:", r"oracle:\w{1,8}: \w{1,64}+ / (?P<secret> [^\s@]{1,128}+ ) @"),
    ("hooks|telegram", rf"{_WEBHOOK} (?P<secret> [\w:/-]++ )"),
    ("?|&", _PARAMETER),
    ("password|pwd", r"""; \ ?(?:password|pwd) \ ?= \ ?(?P<secret> [^\s;"'{][^;\n]{0,128}+ ) ;"""),
    ("cookie", r"""\bcookie \\?["']? : \ ?b?\\?["']? (?P<secret> [\w.-]{1,64}+ = [^\n"']++ )"""),
    ("authorization", _AUTHORIZATION),
    ("identified|password", rf"(?: identified\ by | (?:with|login)\ password ) \ (?P<secret> {_QUOTED} )"),
    ("-u", r"""(?<![\w-]) (?:-u|--user) [ =',]{1,4} [\w.@-]{1,64}+ : (?!\d+\b) (?P<secret> [^\s"']++ )"""),
    (
        "mysql|mariadb",
        r"""(?:mysql|mariadb) (?:(?!mysql|mariadb)[^\n]){1,300}?
            [ "'] (?-i:-p) (?P<secret> [^\s"']++ )""",
    ),
    ("sshpass", r"""sshpass [ ',"]{1,4} -p [ ',"]{1,4} (?P<secret> [^\s"']++ )"""),
    ("private key", r"PRIVATE\ KEY----- (?P<secret> (?:[\w+/=\s\\:,]|-(?!-)){40,}+ )"),
    (
        _KEY_STARTS,
        rf"(?<![\w-]) (?-i: (?P<secret> (?:{_KEY_STARTS}) (?=[\w-]{{0,64}}?[\dA-Z]) [\w-]{{20,}}+ ))",
    ),
    ("eyj", r"(?<![\w-]) (?P<secret> eyJ[\w-]{8,}+ \.eyJ[\w-]++ \.[\w-]*+ )"),  # a JSON Web Token
]
_BEARER = re.compile(r"(?i)\bbearer +(?P<secret>[\w.~+/=-]++)")
_NAMED = re.compile(
    rf"""(?: (?P<password> pass(?:word|wd|phrase) | pwd | (?<=_)pass ) | authorization | {_KEY_NAME} )
        (?: (?P<is_key> \\?["'] ) \ ?[:,] | \ ?(?P<is_set> =>? ) (?!=) | : | (?P<is_option> \ ) )
        (?(is_set) (?: (?<=\ =)\ | (?<=>)\ )? | \ ? ) (?:b(?=["']))?""",
    re.VERBOSE | re.IGNORECASE,
)
_VALUE = re.compile(
    rf"""{_QUOTED} | \{{(?:[^}}\n]|\}}\}}){{1,256}}+\}}
    | (?!["']) (?: (?! [;&,](?:[A-Z][a-z]{{1,15}}\ ){{,2}}[A-Za-z_]{{1,32}}= | \\?["'](?:[,;:)\]}}\s]|\Z) ) \S )++""",
    re.VERBOSE,
)
_NO_VALUE = re.compile(
    r"(?i)none|null|nil|true|false|yes|no|[*.…`-]*|\[hidden\]?|os\.(environ|getenv).*|<\w*>?|<\|\w+\|>|\$?\{\w*\}?|%s|\$\w+"
)
_PROSE = re.compile(
    r"(must|is|was|and|or|to|for|needs|requires|cannot|instead|option|flag|argument)(?![^\s.,;])"
)
_OF_PARSER = re.compile(r"(?i)\b(unexpected|expected|near) \Z")
_WORD = re.compile(r"[A-Z]?[a-z]*|[A-Z_]*|[a-z_-]*|[\d.]{,7}")


def find_passwords(text: str) -> list[tuple[int, int]]:
    """Where each credential starts and ends, in order. They may overlap."""
    lower, found = text.lower(), []
    for words, form in _FORMS:
        if any(word in lower for word in words.lower().split("|")):
            matches = re.finditer(form, text, re.VERBOSE | re.IGNORECASE)
            found += [match.span("secret") for match in matches if not _NO_VALUE.fullmatch(match["secret"])]
    if "bearer" in lower:
        found += [match.span("secret") for match in _BEARER.finditer(text) if _is_token(match["secret"])]
    if any(word in lower for word in _NAME_WORDS.split("|")):
        found += _named_values(text)
    return sorted(found)


def _named_values(text: str) -> Iterator[tuple[int, int]]:
    """Such as `password=x`, `"api_key": "x"` and `--token x`, but not `Unexpected token: x`."""
    position = 0
    while name := _NAMED.search(text, position):
        position = start = name.end()
        before = text[max(name.start() - 12, 0) : name.start()]
        if name["is_option"] and not re.search(r"--[a-z-]*\Z", before):
            continue
        if name["is_option"] and _PROSE.match(text, start):
            continue
        if not name["is_set"] and name[0].lower().startswith("token") and _OF_PARSER.search(before):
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
        if name["password"]:
            is_prose = _WORD.fullmatch(value) or value.startswith(("[", "{")) or " " in value
            is_secret = is_stated or not is_prose
        else:
            is_secret = _is_token(value) or (is_stated and len(value) >= 12 and " " not in value)
        if is_secret:
            yield start, position


def _is_token(value: str) -> bool:
    """Whether a value is too long and too mixed to be a word of the message."""
    is_plain = _WORD.fullmatch(value.rstrip(".")) and len(value) < 24
    return len(value) >= 8 and not is_plain and not re.search(r"[\s(<\[{]", value)
