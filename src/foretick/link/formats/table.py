"""Our CSV: `t_ms,up_ms,down_ms`, where an empty delay is a loss.

Whatever stands above the header is a title. The file as a whole decides whether `1,234` has
a decimal comma; if nothing in it does, it is refused.
"""

import csv
import math
import re

from foretick.link.formats.text import Line, TextFile
from foretick.link.trace import Delays, Trace

COLUMNS = ("t_ms", "up_ms", "down_ms")
DELIMITERS = ",;\t| "
LOST = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}  # how tools write an empty cell
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[.,'\u2019\s])\d{3}((?P=mark)\d{3})*")
EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")

Row = tuple[int, list[str]]  # a line's number, and its cells in the order of COLUMNS


def read(text: TextFile) -> Trace | None:
    if (found := _find_header(text)) is None:
        return None
    header, delimiter = found
    rows = _rows(text, header, delimiter)
    mark = _decimal_mark(text, rows, delimiter)

    times: list[float] = []
    up: list[float | None] = []
    down: list[float | None] = []
    for line_number, cells in rows:
        time, up_ms, down_ms = (
            _value(text, line_number, column, cell, mark)
            for column, cell in zip(COLUMNS, cells, strict=True)
        )
        if time is None:
            raise text.error(line_number, "t_ms has no value")
        if times and time < times[-1]:
            raise text.error(line_number, f"t_ms goes back to {cells[0]}: sort the rows by time")
        times.append(time)
        up.append(up_ms)
        down.append(down_ms)
    if len(times) > 1 and times[0] == times[-1]:
        raise text.error(rows[-1][0], "t_ms is the same in every row")
    if all(delay is None for delay in up) or all(delay is None for delay in down):
        raise text.error(header.number, "up_ms or down_ms is empty in every row, so all is lost")
    return Trace(text.path.name, Delays.of(times, up), Delays.of(times, down))


def _find_header(text: TextFile) -> tuple[Line, str] | None:
    """The first line that names all our columns, or else the first that names two."""
    partial = None
    for line in text.lines:
        if "up" in line.text.lower() or "down" in line.text.lower():
            for delimiter in DELIMITERS:
                named = len(set(COLUMNS) & set(_names(line, delimiter)))
                if named == len(COLUMNS):
                    return line, delimiter
                if named == len(COLUMNS) - 1:
                    partial = partial or (line, delimiter)
    return partial


def _names(line: Line, delimiter: str) -> list[str]:
    """The line's cells as column names, so that `Up (ms)` is `up_ms`."""
    cells = _split(line.text.lstrip("# "), delimiter)
    return [re.sub(r"[\W_]*ms\W*$", "_ms", cell.lower()) for cell in cells]


def _split(line: str, delimiter: str) -> list[str]:
    line = line.strip() if delimiter == " " else line
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]
    return [cell.strip().strip("'") for cell in cells]


def _rows(text: TextFile, header: Line, delimiter: str) -> list[Row]:
    names = _names(header, delimiter)
    for column in COLUMNS:
        if names.count(column) != 1:
            cause = f"the header needs one {column} column, and has {names.count(column)}"
            raise text.error(header.number, cause)
    places = [names.index(column) for column in COLUMNS]

    rows = []
    for line in text.lines:
        if line.number <= header.number or line.text == header.text:
            continue
        cells = [cell.removesuffix("ms").rstrip() for cell in _split(line.text, delimiter)]
        if not any(cells):  # an empty row, or a row of units
            continue
        # Spaces cannot show which cell is the empty one.
        needed = len(names) if delimiter == " " else max(places) + 1
        if len(cells) < needed or any(cells[len(names) :]):
            cause = f"the header has {len(names)} cells, but {line.excerpt} has {len(cells)}"
            raise text.error(line.number, cause)
        rows.append((line.number, [cells[place] for place in places]))
    if not rows:
        raise text.error(header.number, "there are no rows below the header")
    return rows


def _decimal_mark(text: TextFile, rows: list[Row], delimiter: str) -> str:
    doubtful = None
    for line_number, cells in rows:
        for cell in cells:
            marks = re.findall("[.,]", cell)
            if EITHER_WAY.fullmatch(cell):
                if marks != ["."] or delimiter != ",":
                    doubtful = doubtful or (line_number, cell)
            elif marks and marks.count(marks[-1]) == 1:
                return str(marks[-1])
            elif marks:
                return "." if marks[-1] == "," else ","
    if doubtful:
        line_number, cell = doubtful
        cause = f"{cell} could be a decimal or thousands: save it without thousands separators"
        raise text.error(line_number, f"{cause}, or with another number of decimals")
    return "."


def _value(text: TextFile, line_number: int, column: str, cell: str, mark: str) -> float | None:
    if cell.lower() in LOST:
        return None
    whole, _, fraction = cell.partition(mark)
    if grouped := GROUPED.fullmatch(whole):
        whole = whole.replace(grouped["mark"], "")
    plain = f"{whole}.{fraction}" if mark in cell else whole
    if "." in whole or not NUMBER.fullmatch(plain) or not math.isfinite(float(plain)):
        cause = f"{column} is {cell!r}, not a number such as 12{mark}5"
        raise text.error(line_number, cause)
    if column != "t_ms" and float(plain) < 0:
        raise text.error(line_number, f"{column} is {cell}: leave it empty for a lost packet")
    return float(plain)
