"""Why a server did not take a token, for its log.

The client is told nothing, since an answer under a used token's keys would repeat a nonce.
"""

import logging
from enum import Enum

from foretick.transport.address import Address, describe
from foretick.transport.netcode.packets import TAG_BYTES
from foretick.transport.rate_limit import TokenBucket

log = logging.getLogger("foretick.server")

_LINES_OF_A_CAUSE = (5, 0.1)  # burst, per second
_REPEATS_S = 15.0  # a client repeats its request for less long than this


class Refusal(Enum):
    """Each cause, as the end of a sentence."""

    OTHER_PROTOCOL = "its protocol id is not Foretick's"
    EXPIRED = "it expired {:.0f} s ago by this server's clock"
    NO_KEY = "this server has no token key"
    WRONG_KEY = "it was not made with this server's token key, or is damaged"
    OTHER_SERVER = "it names {}, and this server's public address is {}"
    TOO_LONG = (
        "it has {:.0f} s left and no date, and such tokens are taken to last {} s. Give the"
        " backend's lifetime as token_lifetime_s or --token-lifetime-s, or set its clock right"
    )
    FUTURE = "it is dated {:.1f} s ahead of this server's clock, and is good only from then"
    OLDER = "it was issued {:.1f} s before this server started, so an earlier run may have taken it"
    MAYBE_OLDER = (
        "it has no date, and if it lasts {} s, as token_lifetime_s says, it is older than this"
        " server, so an earlier run may have taken it"
    )
    USED = "it has been used"
    OTHER_HOLDER = "another address has shown it first"
    TOO_MANY = "the server already remembers as many unexpired tokens as it can"
    ALREADY_IN = "a player with its client id is connected"
    ADDRESS_IN_USE = "another player is connected from that address"
    SESSION_GONE = "the session that it rejoins has ended"
    FULL = "the server is full"


class RefusalLog:
    """Logs a request once. Each cause has its own limit, so that junk cannot hide the others."""

    def __init__(self, level: int) -> None:
        self._level = level
        self._lines = {refusal: TokenBucket(*_LINES_OF_A_CAUSE) for refusal in Refusal}
        self._quiet_until: dict[tuple[bytes, Address], float] = {}  # by the token's tag

    def note(
        self, request: bytes, address: Address, now: float, refusal: Refusal, *details: object
    ) -> None:
        lines = self._lines[refusal]
        if (request[-TAG_BYTES:], address) not in self._quiet_until and lines.allows(now):
            lines.take(1)
            self.ignore_repeats(request, address, now)
            cause = refusal.value.format(*details)
            log.log(self._level, "A token from %s was refused: %s.", describe(address), cause)

    def ignore_repeats(self, request: bytes, address: Address, now: float) -> None:
        self._quiet_until[request[-TAG_BYTES:], address] = now + _REPEATS_S

    def expire(self, now: float) -> None:
        self._quiet_until = {key: until for key, until in self._quiet_until.items() if until > now}
