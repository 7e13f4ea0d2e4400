"""Cells that are safe to open in a spreadsheet."""

import re

from clearcrew._text import escape_controls

# Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell or row inside ours.
_FORMULA = re.compile(r"""(\A[\s"]*|[;\t\n][ "]*)(?=[=+@\uff1d\uff0b\uff0d\uff20-])""")


def safe_cell(value: object) -> str:
    """A value for a CSV file. Text that could be run as a formula gets an apostrophe; numbers stay numbers."""
    if value is None:
        return ""
    if isinstance(value, int | float):
        return str(value)
    return _FORMULA.sub(r"\1'", escape_controls(str(value)))
