"""What two ends say once the client is in: unreliable payloads, and reliable messages.

A payload packet's body is the channel's part and then the unreliable payload; or FAREWELL and the
reason for closing. `path_size.py` may put an echo before it, and may cut it into parts. An idle
channel's part is one zero byte, which is left out unless the payload could be taken for a head.

- No datagram passes 1,200 bytes.
- Reliable data piggybacks on the next payload if one is expected soon, which saves a packet.
- On a `narrow` link it trickles: each payload takes only a little, so that none is held up.
- An end that closes with reliable data unacknowledged *lingers*: its reason goes last in the
  channel, which it keeps up for a bounded time.
- `send` and `accept` run for every client every tick, and do nothing that could wait for a timer.
"""

import math
from typing import Final

from foretick.transport import path_size
from foretick.transport.address import MAX_DATAGRAM, Address, Outbox
from foretick.transport.netcode import packets
from foretick.transport.netcode.packets import PacketCipher, tail
from foretick.transport.path_size import PathSize
from foretick.transport.reasons import STALLED, pack_reason, unpack_reason
from foretick.transport.reliable import ReliableChannel

MAX_PAYLOAD: Final = MAX_DATAGRAM - packets.MAX_OVERHEAD - 1
SILENCE_S: Final = 1.0  # after this, the other end counts as away
LINGER_S: Final = 3.0  # the longest wait to close; `SILENCE_S` of silence ends it sooner

_FAREWELL: Final = 0x80
_FAREWELL_COPIES: Final = 5
_FIRST_RTT_S: Final = 0.2
_BURST_PACKETS: Final = 32

# The names below are C variables once compiled, and so cannot be imported.
_MAX_PAYLOAD = MAX_PAYLOAD
_SMALL_BODY = path_size.SMALL_BODY
_ECHO_BYTES = 3
_PAYLOAD = packets.PAYLOAD
_KIND_MASK = packets.KIND_MASK
_KEEP_ALIVE_S = 0.15
_PIGGYBACK_WAIT_S = 0.06  # how soon after one payload the next may be expected
_TRICKLE_BYTES = 150  # the most reliable data that goes with one payload
_TRICKLE_WAIT_S = 0.3
_TRICKLE_BACKLOG = 4096  # a larger backlog would take too long to trickle, and goes at full speed
_IDLE = b"\0"


def _is_reserved(byte: int) -> bool:
    """Whether a body that starts so has a head. Any other is all payload, which saves a byte."""
    return byte < 4 or byte == 0x40 or byte == 0x41 or byte == 0x80


class Session:
    """One end of a client's link to the server. It outlives a rejoin, which changes its cipher."""

    def __init__(self, outbox: Outbox, address: Address, channel: ReliableChannel) -> None:
        self.connected = False
        self.address = address
        self.name: str | None = None
        self.rtt = _FIRST_RTT_S
        self.bytes_sent = 0
        self.bytes_received = 0
        self.inbox: list[bytes] = []
        self.backlog = 0  # reliable bytes that have not been acknowledged
        self.narrow = False  # the link is so slow that a full packet would hold up the payloads

        # For the listener or the dialer that owns this session.
        self.channel = channel
        self.cipher: PacketCipher | None = None
        self.muted = True  # nothing is sent
        self.heard_at = -math.inf
        self.ended: str | None = None  # why the link cannot go on

        self._outbox = outbox
        self._path = PathSize()
        self._closing_since = math.inf
        self._keep_alive_body = b""
        self._confirmed = False  # the other end is known to have finished the handshake
        self._sent_at = -math.inf
        self._piggyback_until = -math.inf

    def send(self, payload: bytes, now: float) -> None:
        """Sends one unreliable datagram, unless there is nobody to send it to."""
        room = _MAX_PAYLOAD - len(payload)
        if room < 0:
            raise ValueError(f"A payload is at most {MAX_PAYLOAD:,} bytes, not {len(payload):,}.")
        if self.muted:
            return
        head = _IDLE
        trickles = self._trickles()
        self._piggyback_until = now + (_TRICKLE_WAIT_S if trickles else _PIGGYBACK_WAIT_S)
        if now >= self.channel.due_at:
            room = min(room, _TRICKLE_BYTES) if trickles else room
            head = self.channel.write(room, self.rtt, now)
            if now >= self.channel.due_at and not (trickles and 2 * len(head) > _TRICKLE_BYTES):
                # The rest did not fit, and may not fit beside the next payload either.
                self._piggyback_until = now
        if now >= self._path.echo_due_at and len(head) + len(payload) + _ECHO_BYTES <= _MAX_PAYLOAD:
            head = self._path.write_echo(now) + head
        is_bare = len(head) == 1 and len(payload) > 0 and not _is_reserved(payload[0])
        self._send_payload_packet(payload if is_bare else head + payload, now)

    def parts(self, is_sending: bool) -> list[object]:
        """What every packet in one direction touches. See `server/rounds.py`."""
        parts: list[object] = [self.channel, self._path] if is_sending else [self.inbox]
        parts += [self, self.address]
        return parts if self.cipher is None else parts + self.cipher.parts(is_sending)

    def last_sent(self, bits: int) -> int:
        """The low bits of the number of the last packet sent. Both ends know it at no cost."""
        return 0 if self.cipher is None else self.cipher.sequence - 1 & (1 << bits) - 1

    def last_heard(self, bits: int) -> int:
        return 0 if self.cipher is None else self.cipher.opened & (1 << bits) - 1

    def send_reliable(self, message: bytes) -> None:
        """Queues a reliable message."""
        self.channel.send_reliable(message)
        self.backlog = self.channel.sender.backlog

    def unsent(self) -> int:
        """The reliable bytes that the channel's window is holding back."""
        return self.channel.sender.unsent()

    def attach(
        self, cipher: PacketCipher, address: Address, slot: bytes, confirmed: bool, now: float
    ) -> None:
        """Takes the keys of a finished handshake. `slot` is the body of its keep-alive packets."""
        self.cipher = cipher
        self.address = address
        self.heard_at = now
        self._keep_alive_body = slot
        self._confirmed = confirmed
        self.resume()
        self._send_packet(packets.KEEP_ALIVE, slot, now)

    def resume(self) -> None:
        self.connected = True
        self.muted = False
        self.channel.restart()

    def accept(self, datagram: bytes, now: float) -> bytes | None:
        """The unreliable payload of a keep-alive, payload or disconnect packet; None for junk."""
        if self.cipher is None:
            return None
        body = self.cipher.open(datagram)
        if body is None:
            return None
        self.bytes_received += len(datagram)
        self.heard_at = now
        self._confirmed = True
        if datagram[0] & _KIND_MASK != _PAYLOAD:
            return b""
        if len(body) > _SMALL_BODY:
            self._path.on_received(len(body))
        if not _is_reserved(body[0]):
            return body
        if body[0] == 0:
            return tail(body, 1)
        return self._read_body(body, now)

    def flush(self, now: float) -> None:
        """Sends what the channel has due, unless a payload will soon carry it."""
        if now >= self._piggyback_until or (self.backlog > _MAX_PAYLOAD and not self._trickles()):
            self._drain(now)

    def keep_alive(self, now: float) -> None:
        if self.channel.sender.stalled:
            self.ended = STALLED
        if not self.muted and (now - self._sent_at >= _KEEP_ALIVE_S or not self._confirmed):
            self._send_packet(packets.KEEP_ALIVE, self._keep_alive_body, now)

    def start_closing(self, reason: str, now: float) -> None:
        """Sends the reason after all other reliable data. Call `linger` next, and then `close`."""
        if not self.connected:
            self.resume()
        self.connected, self._closing_since = False, now
        self.channel.send_farewell(pack_reason(reason))
        self.backlog = self.channel.sender.backlog
        self._drain(now)

    def linger(self, now: float) -> bool:
        """Resends what is due. False once all has arrived, or it is no use to wait longer."""
        if self.cipher is None or self.ended is not None or not self.backlog:
            return False
        is_silent = now - max(self.heard_at, self._closing_since) > SILENCE_S
        if is_silent or now - self._closing_since > LINGER_S:
            # An end that is only busy will find this last try waiting in its socket.
            self.channel.restart(True)
            return False
        self._drain(now)
        self.keep_alive(now)
        return True

    def close(self, reason: str | None, now: float) -> None:
        """Ends the link. Nothing will be resent, so the last packets go several times."""
        if self.cipher is not None:
            self._drain(now)
            if reason is not None:
                farewell = bytes([_FAREWELL]) + pack_reason(reason)
                for _ in range(_FAREWELL_COPIES):
                    self._send_payload_packet(farewell, now)
            for _ in range(_FAREWELL_COPIES):
                self._send_packet(packets.DISCONNECT, b"", now)
        self.detach()

    def detach(self) -> None:
        self.cipher = None
        self.connected = False
        self.muted = True

    def _trickles(self) -> bool:
        return self.narrow and self.backlog <= _TRICKLE_BACKLOG

    def _read_body(self, body: bytes, now: float) -> bytes | None:
        rest: bytes | None = body
        if body[0] == path_size.PART:
            rest = self._path.join(body)
        if rest and rest[0] == path_size.ECHO:
            rest = self._path.read_echo(rest, now)
        return self._read_channel(rest, now) if rest and _is_reserved(rest[0]) else rest

    def _read_channel(self, body: bytes, now: float) -> bytes | None:
        if body[0] == _FAREWELL:
            self.ended = unpack_reason(body[1:])
            return b""
        payload = self.channel.read(body, self.inbox, self.rtt, now)
        self.backlog = self.channel.sender.backlog
        if self.channel.receiver.broken:
            self.ended = "A reliable message was over the size limit."
        elif self.channel.receiver.farewell is not None:
            self.ended = unpack_reason(self.channel.receiver.farewell)
        return payload

    def _drain(self, now: float) -> None:
        if now >= self._path.echo_due_at and not self.muted:
            # It goes alone, so that an end of another version still reads the acknowledgements.
            self._send_payload_packet(self._path.write_echo(now), now)
        for _ in range(_BURST_PACKETS):
            if self.muted or now < self.channel.due_at:
                return
            body = self.channel.write(_MAX_PAYLOAD, self.rtt, now)
            if len(body) > len(_IDLE):
                self._send_payload_packet(body, now)

    def _send_payload_packet(self, body: bytes, now: float) -> None:
        if not self._confirmed:
            # A netcode client drops payloads until a keep-alive has told it its slot.
            self._send_packet(packets.KEEP_ALIVE, self._keep_alive_body, now)
        if len(body) <= self._path.limit:
            self._send_whole(body, now)
            return
        for part in self._path.split(body):
            self._send_whole(part, now)
        if self._path.should_probe(now):
            self._send_packet(_PAYLOAD, body, now)

    def _send_whole(self, body: bytes, now: float) -> None:
        self._send_packet(_PAYLOAD, body, now)
        if len(body) > _SMALL_BODY:
            self._path.on_sent(len(body), self.rtt, self.heard_at, now)

    def _send_packet(self, kind: int, body: bytes, now: float) -> None:
        if self.cipher is not None:
            datagram = self.cipher.seal(kind, body)
            self._outbox.append((datagram, self.address))
            self.bytes_sent += len(datagram)
            # A packet that the path may be dropping does not stand in for a keep-alive.
            if len(body) <= _SMALL_BODY or self._path.is_answered(now):
                self._sent_at = now
