"""Fuzzers for the parsers of packets and files: `python -m fuzz TARGET --seconds N`.

A target is a module `target_<name>.py` in this package, with two functions:

    seeds() -> list[bytes]      valid inputs, to be mutated
    run(data: bytes) -> None    feeds one input to a fresh state; any exception is a finding

A target catches the errors that its parser promises, and asserts what must hold afterwards.
"""
