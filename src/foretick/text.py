"""Text from players and games, on its way to a log or a terminal.

`str.isprintable` will not do. It refuses spaces and joiners that keyboards type, and every emoji
that is newer than this Python, so two machines could disagree about a name.
"""

import re

_UNSAFE = re.compile(
    "["
    r"\x00-\x1f\x7f-\x9f"  # control characters, which move a cursor or start a line
    r"\u2028\u2029"  # the separators of lines and paragraphs
    r"\u202a-\u202e\u2066-\u206f"  # these change the direction or shape of the text after them
    r"\ud800-\udfff"  # surrogates, which cannot be encoded
    r"\ufdd0-\ufdef\ufeff\ufff9-\ufffb\ufffe\uffff"  # kept for a program's own use
    "]"
)


def one_line(text: str, replacement: str = " ") -> str:
    """The text without whatever could forge a line, move a cursor or reverse what follows it."""
    return _UNSAFE.sub(replacement, text)
