"""The players, as objects and as rows.

There is one `Player` object for an id, updated in place, so every field that holds it stays right.
An account is on the object alone and in no row, so no snapshot or replay can carry it.
"""

from __future__ import annotations

from foretick.model.player import Player
from foretick.world.compiled import Packer
from foretick.world.layout import Layout
from foretick.world.native import row_id
from foretick.world.schema import PlayerRow
from foretick.world.state import Rows

MAX_REMEMBERED = 4096  # a field may still hold a player who left, and should keep the name


class Roster:
    """Who is in the match: `players` and their `rows`, both sorted by id."""

    def __init__(self) -> None:
        self.players: tuple[Player, ...] = ()
        self.rows: Rows = []
        self._known: dict[int, Player] = {}
        self._packer = Packer(Layout(PlayerRow), Player)

    def player(self, id: int) -> Player:
        player = self._known.get(id)
        if player is None:
            if len(self._known) >= MAX_REMEMBERED:
                present = set(self.players)
                del self._known[next(p.id for p in self._known.values() if p not in present)]
            player = self._known[id] = Player(id)
        return player

    def remembered(self) -> list[Player]:
        """Those who are in the match, and those who have left it."""
        return list(self._known.values())

    def remember(self, id: int, name: str, account: str) -> None:
        player = self.player(id)
        player._name, player._account = name, account

    def lookup(self, id: int) -> Player:
        """As `player`, for an id that a client gave: one that is unknown is not remembered."""
        return self._known.get(id) or Player(id)

    def put(self, id: int, name: str, connected: bool, **roles: bool) -> Player:
        """Adds a player, or changes one. `is_bot` and `is_host` are false unless they are given."""
        row = self._packer.pack(PlayerRow(name=name, connected=connected, **roles), id)
        self.restore(sorted([*self._rows_but(id), row], key=row_id))
        return self.player(id)

    def set_connected(self, player: Player, connected: bool) -> None:
        self.put(player.id, player.name, connected, is_bot=player.is_bot, is_host=player.is_host)

    def set_account(self, player: Player, account: str) -> None:
        player._account = account

    def remove(self, player: Player) -> None:
        self.restore(self._rows_but(player.id))

    def _rows_but(self, id: int) -> Rows:
        return [row for row, player in zip(self.rows, self.players, strict=True) if player.id != id]

    def restore(self, rows: Rows) -> None:
        if rows is self.rows:
            return
        before = dict(zip(self.rows, self.players, strict=True))
        players = [before.pop(row) if row in before else self._changed(row) for row in rows]
        for player in set(before.values()).difference(players):
            player._connected = False
        self.rows, self.players = rows, tuple(players)

    def _changed(self, row: bytes) -> Player:
        record = self._packer.make(row)
        player = self.player(row_id(row))
        player._name, player._connected = record.name, record.connected
        player._is_bot, player._is_host = record.is_bot, record.is_host
        return player
