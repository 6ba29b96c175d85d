"""The client's end of the transport: it joins, notices silence, and rejoins.

An attempt to join is a `TokenRequest`, which gets a token, and then a `ClientHandshake`, which
spends it.

- While rejoining, it still sends and listens under the old keys, and keeps them if the server
  answers there first. Once it has answered a challenge, the server may have changed to the new
  keys, so it finishes that attempt.
- Time in which the game did not call `update` does not count against the server.
"""

import math
from typing import Any, Literal

from foretick.transport import reasons, reliable
from foretick.transport.address import Address, Entropy, Outbox, pack_address
from foretick.transport.admission import packets as admission
from foretick.transport.admission.client import Credentials, TokenRequest
from foretick.transport.admission.identity import Identity
from foretick.transport.admission.packets import ResumeSecret
from foretick.transport.netcode import packets, tokens
from foretick.transport.netcode.client import ClientHandshake
from foretick.transport.reliable import MAX_CLIENT_MESSAGE, MAX_MESSAGE, ReliableChannel
from foretick.transport.session import SILENCE_S, Session

NO_ANSWER_S = 5.0
_JOIN_S = 30.0  # the limit on a whole join, once the server has answered
_TOKEN_REFUSED_S = 10.0
_JOIN_STALL_S = 6.0  # an attempt that makes no progress for this long starts again
_REJOIN_STALL_S = 1.5  # the same for a rejoin, plus two round trips
_PROBE_S = 0.4  # this much silence starts a rejoin, whose first step costs next to nothing
_LONGEST_FRAME_S = 1.0
_REASON_WAIT_S = 1.0  # the wait for the reason of a disconnect, plus two round trips


class Dialer:
    """Keeps one client's `session` connected to its server, or says in `reason` why it cannot."""

    def __init__(
        self, outbox: Outbox, now: float, *, epoch: float, entropy: Entropy, **server: Any
    ) -> None:
        """`server` holds the arguments of `dial`. Without them, nothing is sent until that."""
        self.session = Session(outbox, "", ReliableChannel(MAX_CLIENT_MESSAGE, MAX_MESSAGE))
        self.status: Literal["connecting", "connected", "reconnecting", "closed"] = "connecting"
        self.reason = ""
        self.dropped = 0

        self._outbox = outbox
        self._epoch = epoch
        self._entropy = entropy
        self._secret: ResumeSecret | None = None
        self._handshake: ClientHandshake | None = None
        self._token_request: TokenRequest | None = None
        self._answered = False
        self._waited_s = 0.0  # since the join began, or the server was last heard
        self._stalled_s = 0.0  # since the attempt last made progress
        self._close_at = math.inf
        if server:
            self.dial(now, **server)

    def dial(
        self,
        now: float,
        address: Address | None = None,
        fingerprint: str | None = None,
        password: str | None = None,
        token: bytes | None = None,
        identity: Identity | None = None,
    ) -> None:
        """Call it once, before the first `update`."""
        self._token = None if token is None else tokens.read_token(token)
        if self._token is not None and address is None:
            address, *self._other_addresses = self._token.addresses
            self._handshake = ClientHandshake(self._token)
        elif self._token is None and address is not None:
            pack_address(address)  # so that a malformed one raises here, and not in mid-handshake
            self._other_addresses = []
        else:
            raise ValueError("Joining takes either an address or a token.")
        self.session.address = address
        self._credentials = Credentials(fingerprint, password, identity)
        self._token_request = self._new_token_request()
        self._updated_at = now
        self._late_answers_until = -math.inf
        self._poll(now)

    def receive(self, datagram: bytes, address: Address, now: float) -> bytes | None:
        """An unreliable payload; b"" if the packet held only channel data."""
        if self.status != "closed" and datagram and address == self.session.address:
            kind = datagram[0] & packets.KIND_MASK
            is_sealed = packets.KEEP_ALIVE <= kind <= packets.DISCONNECT
            if is_sealed:
                payload = self.session.accept(datagram, now)
                if payload is not None:
                    return self._on_packet(kind, payload, now)
            # Late copies of handshake packets are of no use, but did cross the link.
            self.session.bytes_received += len(datagram)
            if self._on_handshake(datagram, now):
                return None
            if now < self._late_answers_until and not is_sealed:
                return None
        self.dropped += 1
        return None

    def update(self, now: float) -> None:
        """Call once a frame, after the datagrams that have arrived."""
        if self.status == "closed":
            return
        elapsed_s = min(now - self._updated_at, _LONGEST_FRAME_S)
        self._updated_at = now
        self._waited_s += elapsed_s
        self._stalled_s += elapsed_s
        if self.status == "connecting":
            self._check_join(now)
        else:
            self._check_silence(now)
        self._poll(now)
        if now >= self.session.channel.due_at:
            self.session.flush(now)
        self.session.keep_alive(now)

    def close(self, now: float) -> None:
        if self.status == "closed":
            return
        if self._handshake is not None and self._handshake.responded_at is not None:
            # The server may have let this attempt in already.
            self._send(self._handshake.cipher.seal(packets.DISCONNECT, b""))
        self.session.close(None, now)
        self._end(reasons.LEFT)

    def _on_packet(self, kind: int, payload: bytes, now: float) -> bytes | None:
        if self.session.ended is not None:
            self.session.close(None, now)  # The server may be waiting to hear that all has come.
            self._end(self.session.ended or reasons.CLOSED_BY_SERVER)
            return None
        if kind == packets.DISCONNECT:
            # The reason was lost or is late. Asking to rejoin fetches it.
            if self._close_at == math.inf:
                self._close_at = now + self._plus_two_rtts(_REASON_WAIT_S)
                self._start_over()
            return None
        self._waited_s = 0.0
        if self.status == "reconnecting":
            self.status = "connected"
            self.session.resume()
        committed = self._handshake is not None and self._handshake.responded_at is not None
        is_rejoining = self._token_request is not None or self._handshake is not None
        if is_rejoining and not committed and self._close_at == math.inf:
            self._stop_rejoining(now)
        return payload if kind == packets.PAYLOAD else None

    def _on_handshake(self, datagram: bytes, now: float) -> bool:
        token_request, handshake = self._token_request, self._handshake
        if datagram.startswith(admission.MAGIC):
            if token_request is None or not token_request.receive(datagram):
                return False
            if token_request.refusal is not None:
                self._on_refusal(token_request.refusal)
                return True
            if token_request.token is not None:
                self._token_request, self._handshake = None, ClientHandshake(token_request.token)
        else:
            if handshake is None or not handshake.receive(datagram):
                return False
            if handshake.denied:
                self._on_refusal(reasons.FULL)
                return True
            if handshake.slot is not None:
                self._connect(handshake, handshake.slot, now)
        self._answered = True
        self._stalled_s = 0.0
        return True

    def _connect(self, handshake: ClientHandshake, slot: bytes, now: float) -> None:
        if self._secret is None:
            token = handshake.token
            challenge = handshake.challenge or b""
            self._secret = ResumeSecret.derive(token.client_key, token.server_key, challenge)
            if handshake.responded_at is not None:
                self.session.rtt = handshake.rtt_s(now)
        else:
            self._stop_rejoining(now)
        self.session.attach(handshake.cipher, self.session.address, slot, True, now)
        self.status = "connected"
        self._token_request = self._handshake = None
        self._waited_s = 0.0

    def _check_join(self, now: float) -> None:
        address = self.session.address
        challenged = self._handshake is not None and self._handshake.challenge is not None
        if not self._answered:
            if self._waited_s >= NO_ANSWER_S:
                self._on_refusal(reasons.no_answer(address))
        elif self._waited_s >= _JOIN_S:
            self._on_refusal(reasons.unfinished(address))
        elif self._token is None:
            if self._stalled_s >= _JOIN_STALL_S:
                self._start_over()
        elif not challenged and self._waited_s >= NO_ANSWER_S:
            # The server answered the hello but ignores the token. This machine's clock may be
            # wrong, so it is trusted only to choose between the two reasons.
            if self._epoch + now >= self._token.expires:
                self._on_refusal(reasons.TOKEN_EXPIRED)
            elif self._waited_s >= _TOKEN_REFUSED_S:
                self._on_refusal(reasons.TOKEN_REFUSED)

    def _check_silence(self, now: float) -> None:
        if now >= self._close_at:
            self._end(reasons.CLOSED_BY_SERVER)
            return
        stuck = self._stalled_s >= self._plus_two_rtts(_REJOIN_STALL_S)
        if self._waited_s > tokens.TIMEOUT_S and (stuck or not self._answered):
            self._end(reasons.LOST)
            return
        silence_s = now - self.session.heard_at
        if silence_s >= SILENCE_S:
            self.status = "reconnecting"
            self.session.connected = False
        if self._token_request is None and self._handshake is None:
            if silence_s >= _PROBE_S:
                self._start_over()
        elif self._answered and stuck:
            self._start_over()

    def _plus_two_rtts(self, seconds: float) -> float:
        return seconds + 2 * min(self.session.rtt, reliable.LONGEST_RTT_S)

    def _new_token_request(self) -> TokenRequest:
        credentials = self._secret or (self._credentials if self._token is None else None)
        return TokenRequest(self.session.address, credentials, self._entropy)

    def _start_over(self) -> None:
        self._token_request, self._handshake = self._new_token_request(), None
        self._stalled_s = 0.0
        if self._secret is not None:
            self._answered = False

    def _stop_rejoining(self, now: float) -> None:
        """The server may still answer the requests that are on their way. Those are not junk."""
        self._token_request = self._handshake = None
        self._late_answers_until = now + self._plus_two_rtts(_PROBE_S)

    def _on_refusal(self, reason: str) -> None:
        """Goes on to the token's next server, or ends with `reason` if there is none."""
        if self.status != "connecting" or self._handshake is None or not self._other_addresses:
            self._end(reason)
            return
        self.session.address = self._other_addresses.pop(0)
        self._token_request = self._new_token_request()
        self._handshake.start_over()
        self._answered = False
        self._waited_s = 0.0

    def _end(self, reason: str) -> None:
        self.status = "closed"
        self.reason = reason
        self.session.detach()
        self._token_request = self._handshake = None

    def _poll(self, now: float) -> None:
        for stage in self._token_request, self._handshake:
            datagram = None if stage is None else stage.poll(now)
            if datagram is not None:
                self._send(datagram)

    def _send(self, datagram: bytes) -> None:
        self._outbox.append((datagram, self.session.address))
        self.session.bytes_sent += len(datagram)
