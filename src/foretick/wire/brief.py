# cython: wraparound=False, initializedcheck=False
"""Brief snapshots, which leave out what the last few have all said.

A new row or an event is in every snapshot for a round trip, since any of those may be the first to
arrive. A *brief* snapshot relies on the client having one of the last few, whichever it is. Say
that it is tick 14, and that the client has yet to acknowledge a ship that was launched in tick 10:

    snapshot   x     name       events
    tick 11    103   Petrel     the launch
    tick 12    106   Petrel     the launch
    tick 13    109   Petrel     the launch
    tick 14    112   -          -            it relies on one of ticks 11 to 13

The name is *blanked*: it is sent as its default, which costs nothing, and the client fills it in
from the newest row that it has. A client that has none of the three drops the snapshot.
`server/replication/repeats.py` decides which snapshots are brief.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from foretick.wire.selection import Selection
from foretick.world import native
from foretick.world.layout import row_of, words_of
from foretick.world.state import Rows


class RecentSnapshots:
    """The last few snapshots that a client was sent. A brief one relies on its having any."""

    def __init__(self) -> None:
        self.oldest_tick = 0
        self.blanked = array("q", [0])
        self._tables: list[list[Rows]] = []
        self._selections: list[Selection] = []

    def clear(self) -> None:
        native.truncate(self._tables, 0)
        native.truncate(self._selections, 0)

    def add(self, tick: int, tables: list[Rows], selection: Selection) -> None:
        """Add the newest first, and leave none out."""
        self.oldest_tick = tick
        self._tables.append(tables)
        self._selections.append(selection)

    def blank(self, table: int, words: Sequence[int], default: Sequence[int], width: int) -> bool:
        """Makes `blanked` of a row, and says whether the client is sure to fill it in rightly."""
        if width > len(self.blanked):
            self.blanked = array("q", [0]) * width
        native.copy_row(self.blanked, 0, default, width)
        blanked = native.first_words(self.blanked, width)
        for place in range(len(self._tables) - 1, -1, -1):  # The oldest is likeliest to lack it.
            tables, selection = self._tables[place], self._selections[place]
            slot = selection.find(table, tables[table], words[0]) if table < len(tables) else -1
            if slot < 0:
                return False
            sent = native.words_at(tables[table], slot, width)
            for column in range(1, width):
                if sent[column] != words[column]:
                    if words[column] == default[column]:
                        return False
                    blanked[column] = words[column]
        return True


def filled_in(blanked: bytes, default: bytes, newest: bytes) -> bytes:
    words, blanks = words_of(blanked), words_of(default)
    for column, kept in enumerate(words_of(newest)):
        if words[column] == blanks[column]:
            words[column] = kept
    return row_of(words)
