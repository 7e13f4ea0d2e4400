"""A task's output as the bytes of a file, in the format that the file's suffix promises."""

from __future__ import annotations

import ast
import csv
import inspect
import io
import json
import re
from collections.abc import Callable
from typing import Any, NoReturn, get_args, get_origin

from pydantic import BaseModel

from clearcrew._crew.definitions import StepDefinition
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._json import Json, to_text
from clearcrew._values import to_plain
from clearcrew.files._sheets import safe_cell

_BINARY = re.compile(
    r"\.(xls[xmb]?|docx?|pptx?|od[stp]|pdf|epub|png|jpe?g|gif|webp|mp[34]|wav|zip|gz|tar|parquet|sqlite3?|db|pkl)"
)
_TABLES = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
_JSON_LINES = ".jsonl", ".ndjson"
# Formats of text that JSON is no part of.
_SOURCE = ".xml", ".svg", ".toml", ".html", ".htm", ".rtf", ".tex", ".ics", ".py", ".sql", ".sh"
_FENCE = re.compile(r"^(```+|~~~+)[ \t]*[\w+-]*[ \t]*\r?$\n?", re.MULTILINE)
_NUMBER = re.compile(r"[-+]?[$€£]?[\d.,]+([eE][-+]?\d+)?%?")
_TABLE_RULE = re.compile(r"^[ |:-]*\|[ |:-]*$", re.MULTILINE)

_USE_BYTES = "Write .csv, .json or .md, or give the output_file to a Step that returns the file's bytes."
_USE_JSON = "Write .json, or give the output_file to a Step that returns the file's text."
_USE_ROWS = "Write .json, or give the output_file to a Step that returns a list of rows."
_USE_TYPE = "Give the task an output_pydantic, or write .md or .txt."


class WrongFormat(ValueError):
    """Says why an output cannot be a file of some format, and what to do."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem, fix)
        self.problem, self.fix = problem, fix


def check_format(node: Node, suffix: str) -> None:
    """Raise WrongFormat if nothing that a task may give can be such a file."""
    if isinstance(node.task, StepDefinition):
        declared = getattr(node.task.function, "__annotations__", {}).get("return", Any)
        may_give_bytes = re.search(r"bytes|bytearray|Any|object", str(declared))
        if _BINARY.fullmatch(suffix) and not may_give_bytes:
            raise WrongFormat("its function does not return bytes", _USE_BYTES)
        return
    model = node.agent_task._output_type
    if _BINARY.fullmatch(suffix):
        raise WrongFormat("a model gives only text", _USE_BYTES)
    if suffix in _SOURCE and (model or node.each):
        raise WrongFormat("its output is JSON", _USE_JSON)
    if suffix in _TABLES and model and not node.each and len(model.model_fields) > 1:
        for name, field in model.model_fields.items():
            if _lists_models(field.annotation):
                raise WrongFormat(f"a table of {name!r} would leave out its other fields", _USE_ROWS)


def _lists_models(annotation: Any) -> bool:
    members = get_args(annotation)
    if get_origin(annotation) is list:
        return any(inspect.isclass(member) and issubclass(member, BaseModel) for member in members)
    return any(map(_lists_models, members))


def render(output: TaskOutput, suffix: str) -> bytes:
    """Raises WrongFormat."""
    if isinstance(output._value, bytes | bytearray):
        return bytes(output._value)
    if _BINARY.fullmatch(suffix):
        raise WrongFormat("its output is not bytes", _USE_BYTES)
    value = output._answer()
    if value == "" and output._value is None:
        raise WrongFormat("its output is None", 'Return what the file is to hold, or "" or [] to empty it.')
    text = _from_text(value, suffix) if isinstance(value, str) else _from_value(output, value, suffix)
    return text.encode(errors="replace")


def _from_value(output: TaskOutput, value: Any, suffix: str) -> str:
    if suffix in _SOURCE:
        raise WrongFormat("its output is JSON", _USE_JSON)
    if suffix in _TABLES:
        return _table(value, _TABLES[suffix])
    if suffix in (".json", *_JSON_LINES) and not _is_valid(_load_json, json.dumps(to_plain(value))):
        raise WrongFormat("its output has NaN or infinity, and JSON has neither", "Give None in their place.")
    if suffix in _JSON_LINES:
        return _json_lines(to_plain(value))
    if output.json_dict or (suffix == ".json" and not _is_valid(_load_json, output.raw)):
        return json.dumps(to_plain(value), ensure_ascii=False, indent=2)
    return output.raw


def _from_text(text: str, suffix: str) -> str:
    """Text that is in the format stays as it is, except that it leaves its code fence."""
    is_data = suffix in (".json", ".yaml", ".yml", *_JSON_LINES, *_TABLES)
    if not is_data and suffix not in _SOURCE:
        return text
    text = _unfenced(text, suffix)
    if suffix in (*_TABLES, *_JSON_LINES) and _is_valid(_load_json, text):
        value = _load_json(text)
        if suffix in _TABLES and isinstance(value, list | dict):
            return _table(value, _TABLES[suffix])
        if suffix in _JSON_LINES and (isinstance(value, list) or "\n" in text.strip()):
            return _json_lines(value)
    if (parse := _PARSERS.get(suffix)) and not _is_valid(parse, text):
        fix = _USE_TYPE if is_data else "Check it in a guardrail, or write .md or .txt."
        raise WrongFormat(f"its output is not valid {suffix[1:].upper()}", fix)
    return text


def _unfenced(text: str, suffix: str) -> str:
    fences = list(_FENCE.finditer(text))
    if len(fences) < 2:
        return text
    first, last = fences[0], fences[-1]
    is_whole = not text[: first.start()].strip() and not text[last.end() :].strip()
    # With words around it, a fence may be part of the file, as in a quoted cell or a page about Markdown.
    is_introduced = len(fences) == 2 and (
        first[0].strip("`~ \t\r\n").lower() == suffix[1:]
        or (suffix in _PARSERS and not _is_valid(_PARSERS[suffix], text))
    )
    return text[first.end() : last.start()] if is_whole or is_introduced else text


def _rows(value: Any) -> list[Any]:
    """A list's members, those of a record that holds only a list, or else the one record."""
    if isinstance(value, dict) and len(value) == 1 and isinstance(only := next(iter(value.values())), list):
        return only
    return value if isinstance(value, list) else [value]


def _json_lines(value: Json) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in _rows(value))


def _table(value: Any, delimiter: str) -> str:
    rows = _rows(to_plain(value))
    if isinstance(value, BaseModel | dict) and len(plain := to_plain(value)) > 1:
        for name, member in plain.items():
            if isinstance(member, list) and any(isinstance(row, dict) for row in member):
                raise WrongFormat(f"a table of {name!r} would leave out its other fields", _USE_ROWS)
    if not rows or not all(isinstance(row, list) for row in rows):
        records = [{} if row is None else row if isinstance(row, dict) else {"value": row} for row in rows]
        names = list(dict.fromkeys(name for record in records for name in record)) or _declared_columns(value)
        rows = [names, *([record.get(name) for name in names] for record in records)] if names else []
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows(map(_cell, row) for row in rows)
    return table.getvalue()


def _cell(value: Json) -> str:
    if isinstance(value, str) and _NUMBER.fullmatch(value):  # its sign begins no formula
        return value
    return safe_cell(to_text(value) if isinstance(value, list | dict) else value)


def _declared_columns(value: Any) -> list[str]:
    """The header of a typed list that has no rows."""
    fields = type(value).model_fields.values() if isinstance(value, BaseModel) else ()
    kinds = [kind for field in fields for kind in get_args(field.annotation)]
    return [name for kind in kinds for name in getattr(kind, "model_fields", ())]


def _is_valid(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text)
    except Exception:  # each parser has its own
        return False
    return True


def _refuse(word: str) -> NoReturn:
    raise ValueError(word)


def _load_json(text: str) -> Json:
    return json.loads(text, parse_constant=_refuse)


def _load_json_lines(text: str) -> list[Json]:
    return [_load_json(line) for line in text.split("\n") if line.strip()]


def _check_table(text: str, delimiters: str) -> None:
    """Every row must have as many cells as the first. Prose and Markdown's tables do not pass."""
    if _TABLE_RULE.search(text) and text.lstrip().startswith("|"):
        raise ValueError("a Markdown table")
    # The reader would take an unclosed quote to hold all that follows, this last line too.
    if list(csv.reader(io.StringIO(text + "\n\nend"), delimiter=delimiters[0]))[-1] != ["end"]:
        raise ValueError("a quote that is not closed")
    for delimiter in delimiters:
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        widths = [len(row) for row in rows if any(map(str.strip, row))]
        is_sentence = len(widths) == 1 and text.rstrip().endswith((".", "!", "?"))
        is_one_column = delimiter == delimiters[0] and not all("," in line for line in text.split("\n")[:2])
        if len(set(widths)) <= 1 and not is_sentence and (widths[:1] != [1] or is_one_column):
            return
    raise ValueError("rows of different lengths")


def _check_script(text: str) -> None:
    if _FENCE.search(text) and not re.search(r"<<|/\*", text):  # a here-document or comment may hold one
        raise ValueError("Markdown")


def _load_xml(text: str) -> object:
    from xml.parsers.expat import ParserCreate

    return ParserCreate().Parse(text, True)


def _load_toml(text: str) -> object:
    import tomllib

    return tomllib.loads(text)


def _load_yaml(text: str) -> object:
    from ruamel.yaml import YAML

    return list(YAML(typ="safe", pure=True).parse(text))


_PARSERS: dict[str, Callable[[str], object]] = {
    ".json": _load_json,
    **dict.fromkeys(_JSON_LINES, _load_json_lines),
    ".csv": lambda text: _check_table(text, ",;\t"),
    **dict.fromkeys((".tsv", ".tab"), lambda text: _check_table(text, "\t")),
    **dict.fromkeys((".xml", ".svg"), _load_xml),
    **dict.fromkeys((".yaml", ".yml"), _load_yaml),
    ".toml": _load_toml,
    ".py": lambda text: _FENCE.search(text) and ast.parse(text),  # its syntax may be newer than this Python's
    **dict.fromkeys((".sql", ".sh"), _check_script),
}
