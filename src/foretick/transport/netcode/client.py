"""The client's half of netcode's handshake: request, then response, until a keep-alive comes."""

import math

from foretick.transport.netcode import packets
from foretick.transport.netcode.packets import PacketCipher
from foretick.transport.netcode.tokens import Token

RETRY_S = 0.1
LARGE_RETRY_S = 0.4  # a kilobyte more often than this would swamp a modem

_RESPONSE_RETRY_S = 0.2


class ClientHandshake:
    """Spends one token, and ends with the cipher of a connection."""

    def __init__(self, token: Token) -> None:
        self.token = token
        self.cipher = PacketCipher(token.client_key, token.server_key)
        self.start_over()

    def start_over(self) -> None:
        """For the token's next server. The counter carries on, since the keys are the same."""
        self.challenge: bytes | None = None
        self.slot: bytes | None = None  # the first keep-alive's body, which means success
        self.denied = False
        self.responded_at: float | None = None
        self._requested_at = math.inf
        self._due_at = -math.inf

    def poll(self, now: float) -> bytes | None:
        """The datagram to send now, if one is due."""
        if now < self._due_at:
            return None
        if self.challenge is None:
            self._due_at, self._requested_at = now + LARGE_RETRY_S, min(self._requested_at, now)
            return self.token.request()
        self._due_at = now + _RESPONSE_RETRY_S
        if self.responded_at is None:
            self.responded_at = now
        return self.cipher.seal(packets.RESPONSE, self.challenge)

    def rtt_s(self, now: float) -> float:
        """The shorter exchange so far, since either may have been lost or made to wait."""
        assert self.responded_at is not None
        return min(self.responded_at - self._requested_at, now - self.responded_at)

    def receive(self, datagram: bytes) -> bool:
        """False if the datagram was of no use."""
        kind = datagram[0] & packets.KIND_MASK
        expected = packets.CHALLENGE if self.challenge is None else packets.KEEP_ALIVE
        if kind not in (expected, packets.DENIED):
            return False
        body = self.cipher.open(datagram)
        if body is None:
            return False
        if kind == packets.DENIED:
            self.denied = True
        elif kind == packets.CHALLENGE:
            self.challenge = body
            self._due_at = -math.inf
        else:
            self.slot = body
        return True
