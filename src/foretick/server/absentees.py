"""Players who are in the match but have no session, and so hold no slot in the transport.

A player is absent from when a new session replaces theirs until it says hello, which it may never
do. They have default inputs, and a minute in which to come back by their account.
"""

from __future__ import annotations

from foretick.model.player import Player
from foretick.server.authority import AuthoritativeWorld
from foretick.server.log import log
from foretick.transport import reasons
from foretick.transport.admission.identity import is_guest
from foretick.transport.netcode.tokens import TIMEOUT_S


class Absentees:
    """Waits for each absent player, and finds the one whom a new session belongs to."""

    def __init__(self, authority: AuthoritativeWorld) -> None:
        self._authority = authority
        self._deadlines: dict[Player, float] = {}

    def add(self, player: Player, now: float) -> None:
        self._authority.roster.set_connected(player, False)
        self._deadlines[player] = now + TIMEOUT_S

    def discard(self, player: Player) -> None:
        self._deadlines.pop(player, None)

    def take_over(self, name: str, account: str, is_host: bool) -> Player | None:
        """The absent player who has come back, if this is one. No hook runs.

        A host without an identity has a new account each time, and takes an absent host's place.
        The game may have keyed things by the old account, so that stays, unless it is a key's.
        """
        roster = self._authority.roster
        old_hosts = [each for each in self._deadlines if is_host and each.is_host]
        for each in old_hosts:
            roster.put(each.id, each.name, connected=False, is_host=False)
        matches = [each for each in self._deadlines if each.account == account]
        for player in matches or [each for each in old_hosts if is_guest(account)]:
            del self._deadlines[player]
            roster.put(player.id, name, connected=True, is_host=is_host)
            if not is_guest(player.account):
                roster.set_account(player, account)
            return player
        return None

    def expire(self, now: float) -> None:
        for player in [each for each, deadline in self._deadlines.items() if now > deadline]:
            del self._deadlines[player]
            self._authority.remove_player(player)
            log.info("%r (player %d) left: %s", player.name, player.id, reasons.AWAY)
