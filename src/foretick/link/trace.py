"""A recorded link: what a packet sent at each moment would have met. It loops for ever."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

# A packet sent exactly on a row's time belongs to that row, however the clock was rounded.
ROUNDING_MS = 1e-6


@dataclass(frozen=True)
class Delays:
    """One direction as rows, each in force until the next. A delay of `None` is a loss."""

    times_ms: tuple[float, ...]
    delays_ms: tuple[float | None, ...]
    length_ms: float

    @classmethod
    def of(cls, times_ms: Sequence[float], delays_ms: Sequence[float | None]) -> "Delays":
        """Counts time from the first row, and gives the last row the usual length."""
        times = tuple(time - times_ms[0] for time in times_ms)
        gaps = [later - earlier for earlier, later in pairwise(times) if later > earlier]
        return cls(times, tuple(delays_ms), times[-1] + median(gaps or [1.0]))

    def delay_ms(self, at_ms: float) -> float | None:
        row = bisect_right(self.times_ms, (at_ms + ROUNDING_MS) % self.length_ms) - 1
        return self.delays_ms[row]


@dataclass(frozen=True)
class Deliveries:
    """One direction as the moments when the link delivers: a packet waits for the next one."""

    times_ms: tuple[int, ...]

    @property
    def length_ms(self) -> float:
        return self.times_ms[-1]

    def delay_ms(self, at_ms: float) -> float:
        at_ms %= self.length_ms
        return max(0.0, self.times_ms[bisect_left(self.times_ms, at_ms - ROUNDING_MS)] - at_ms)


@dataclass(frozen=True, repr=False)
class Trace:
    """Both directions of a recording, and the name of its file."""

    name: str
    up: Delays | Deliveries
    down: Delays | Deliveries

    def __repr__(self) -> str:
        return f"Trace({self.name!r})"
