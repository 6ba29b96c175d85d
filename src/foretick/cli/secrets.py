"""Secrets come from a file or the environment, never from arguments, which other users can read.

No message quotes one. An empty secret is an error, since it would leave the server open.
"""

from __future__ import annotations

import codecs
import os
from pathlib import Path

from foretick.runtime import tokens

PASSWORD_VARIABLE = "FORETICK_PASSWORD"
KEY_VARIABLE = "FORETICK_TOKEN_KEY"
LEASE_VARIABLE = "FORETICK_RENDEZVOUS_SECRET"
TURN_VARIABLE = "FORETICK_TURN_SECRET"


def password(file: Path | None) -> str | None:
    return read(file, PASSWORD_VARIABLE)


def token_key(file: Path | None) -> bytes | None:
    text = read(file, KEY_VARIABLE)
    return None if text is None else tokens.read_key(text)


def read(file: Path | None, variable: str) -> str | None:
    text = os.environ.get(variable) if file is None else _text_of(file)
    if text is None:
        return None
    if not text.strip():
        raise ValueError(f"{file or variable} is empty, and should hold a secret.")
    return text.rstrip("\r\n")


def _text_of(file: Path) -> str:
    try:
        data = file.read_bytes()
        # PowerShell's `>` writes UTF-16.
        return data.decode("utf-16" if data.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig")
    except OSError as error:
        raise ValueError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeError:
        raise ValueError(f"{file} must hold text; write a key as hex digits.") from None
