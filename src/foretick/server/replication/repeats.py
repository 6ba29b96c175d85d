"""Decides how many copies of a new row or an event one client gets before snapshots turn brief.

A brief snapshot is of no use to a client that lost all the copies (`wire/brief.py`). So there are
two more of them than the longest run of snapshots that its link has lately lost. In case a longer
run comes, a snapshot that relies on nothing still goes ten times a second: at 30 snapshots a second
two in three may be brief, and at 10 none. Nor is any brief just to save a few bytes.
"""

from __future__ import annotations

_SPARE_COPIES = 2
_REMEMBERED_SNAPSHOTS = 600  # After so many, the longest run of losses counts as a third shorter.
_LONGEST_RUN = 8  # A longer one is an outage, which says nothing of how the link usually loses.
_BRIEF_FOR_S = 0.1
_WORTHWHILE_BITS = 192  # half of what the headers of a packet take


class Repeats:
    """Follows one client's losses, and how much its snapshots could save by being brief."""

    def __init__(self, tick_rate: float) -> None:
        self._brief_for_ticks = _BRIEF_FOR_S * tick_rate
        self._longest_run = 1  # A link that has yet to show itself is taken to lose some.
        self._since_run = 0  # snapshots sent since that was last set
        self._since_cheap = 0  # snapshots sent since one had too little to save by being brief
        self._self_contained_tick = 0  # that of the last snapshot which was not brief

    def on_lost(self, run: int) -> None:
        """So many snapshots were lost in a row."""
        if self._longest_run <= run <= _LONGEST_RUN:
            self._longest_run, self._since_run = run, 0

    def on_sent(self, tick: int, is_brief: bool, savable_bits: int) -> None:
        """`savable_bits` is as in `Snapshot`, or 0 if it deferred any row."""
        if not is_brief:
            self._self_contained_tick = tick
        is_cheap = not is_brief and savable_bits < _WORTHWHILE_BITS
        self._since_cheap = 0 if is_cheap else self._since_cheap + 1
        self._since_run += 1
        if self._since_run == _REMEMBERED_SNAPSHOTS:
            self._longest_run, self._since_run = self._longest_run * 2 // 3, 0

    def copies(self, tick: int) -> int:
        """After so many copies of a thing, this tick's snapshot may leave it out. 0 is never."""
        copies = self._longest_run + _SPARE_COPIES
        is_due = tick - self._self_contained_tick >= self._brief_for_ticks
        return 0 if is_due or self._since_cheap < copies else copies
