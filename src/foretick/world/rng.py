"""Random numbers that roll back.

The n-th draw of a stream is a hash of the match's seed, the entity's id and n. So the whole state
of a stream is one counter, which lies in the entity's row.
"""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Any, NoReturn

MASK = 2**64 - 1
GOLDEN = 0x9E3779B97F4A7C15
FLOAT_BITS = 53


def _mix(value: int) -> int:
    """The finaliser of SplitMix64."""
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & MASK
    value = (value ^ value >> 27) * 0x94D049BB133111EB & MASK
    return value ^ value >> 31


class Stream(random.Random):
    """What `world.random` returns: a generator whose only state is an entity's count of draws."""

    def __init__(self, seed: int, id: int, count_draw: Callable[[], int]) -> None:
        self._key = _mix(_mix(seed & MASK) ^ id)
        self._count_draw = count_draw

    def _draw(self) -> int:
        return _mix(self._key + (self._count_draw() + 1) * GOLDEN & MASK)

    def random(self) -> float:
        return (self._draw() >> 64 - FLOAT_BITS) / (1 << FLOAT_BITS)

    def getrandbits(self, k: int, /) -> int:
        if k < 0:
            raise ValueError("number of bits must be non-negative")
        bits = 0
        for _ in range(-(-k // 64)):
            bits = bits << 64 | self._draw()
        return bits >> -k % 64

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        # The inherited one keeps a spare value, which would not roll back.
        return self.normalvariate(mu, sigma)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("A stream from world.random() cannot be seeded; it rolls back by itself.")

    seed = getstate = setstate = _refuse
