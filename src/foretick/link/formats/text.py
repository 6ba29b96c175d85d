"""A file as numbered lines, whatever its encoding, without blank lines and `# comments`."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

# Not str.splitlines: it also breaks at \x85, which is a letter in Windows' console code pages.
LINE_END = re.compile(r"\r*\n|\r")
CONTROL = re.compile(r"[\x00-\x02\x04-\x06]")  # a terminal log may hold ^C, bells and escapes
COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
# A spreadsheet's "#VALUE!" is not a comment, nor is the header that numpy.savetxt writes as one.
COMMENT = re.compile(r"\s*(```|#+( |$)(?!t_ms\W+(up|down)_ms))")
EXCERPT_LENGTH = 60


class Line(NamedTuple):
    """A line of a file, and its number from 1."""

    number: int
    text: str

    @property
    def excerpt(self) -> str:
        return repr(self.text.strip()[:EXCERPT_LENGTH])


@dataclass(frozen=True)
class TextFile:
    """A recording's lines. Its errors name the file and the line."""

    path: Path
    lines: list[Line]

    @classmethod
    def read(cls, path: Path) -> "TextFile":
        try:
            content = _decode(path.read_bytes())
        except OSError as error:
            raise ValueError(f"{path}: {error.strerror}") from error
        text = cls(path, [])
        content = content.replace("\ufeff", "").replace("\xa0", " ").rstrip("\x1a")
        for number, line in enumerate(LINE_END.split(COLOUR.sub("", content)), start=1):
            if CONTROL.search(line):
                cause = "this is not plain text in one encoding: unpack it, or save it as CSV"
                raise text.error(number, cause)
            if line.strip() and not COMMENT.match(line):
                text.lines.append(Line(number, line))
        if not text.lines:
            raise text.error(1, "the file is empty")
        return text

    def error(self, line_number: int, cause: str) -> ValueError:
        return ValueError(f"{self.path}, line {line_number}: {cause}")


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return data.decode("utf-32", "replace")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    # Every format is mostly ASCII, which in UTF-16 makes every other byte zero.
    even, odd = data[::2].count(0), data[1::2].count(0)
    if max(even, odd) > len(data) / 4:
        return data.decode("utf-16-le" if odd > even else "utf-16-be", "replace")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        # Some legacy code page. The readers rely only on digits and punctuation, which all share.
        return data.decode("latin-1")
