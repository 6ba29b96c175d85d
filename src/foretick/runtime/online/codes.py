"""Join codes: six characters that can be read aloud."""

import re
import secrets

# No vowels, so that a code spells no word, and nothing that looks like another character.
ALPHABET = "BCDFGHJKMNPQRSTVWXYZ3479"
LENGTH = 6
PATTERN = f"[{ALPHABET}]{{{LENGTH}}}"

_CODE = re.compile(PATTERN)
_SPACING = re.compile(r"[\s\-\u2010-\u2015]")  # a chat program may have made a dash longer


def new_code() -> str:
    return "".join(secrets.choice(ALPHABET) for _ in range(LENGTH))


def is_meant_as_code(address: object) -> bool:
    return isinstance(address, str) and not re.search("[.:/]", address)


def read_code(text: str) -> str:
    """The code that someone typed, in any case and with any spaces or dashes."""
    code = _SPACING.sub("", text).upper()
    if not _CODE.fullmatch(code):
        raise ValueError(
            f"{text!r:.40} is not a code, which is {LENGTH} letters and digits, and has no vowel,"
            " L, 0, 1, 2, 5, 6 or 8: ask the host for it again."
        )
    return code
