"""Gets packets over a path that drops large datagrams without a word, as some tunnels do.

Each end *echoes* the size of the largest packet that it has lately received. Say that the path
takes 1,000 bytes, and we send bodies of 600 and of 1,100. Echoes of 600 come back, which leave the
larger ones unanswered. After four of those the limit falls to 523, and larger bodies go in *parts*.
Now and then one also goes whole, as a probe. The echo of a probe of 900 raises the limit to 900, so
a limit that fell by bad luck does not stay low.

    a part     PART | serial u32 | index u8 | last index u8 | a piece of the body
    an echo    ECHO | size u16 | the rest of the body, if any

Sizes are those of bodies, to which netcode adds at most 25 bytes.
"""

import math
import struct
from typing import Final

from foretick.transport.address import MAX_DATAGRAM
from foretick.transport.netcode.packets import MAX_OVERHEAD

PART: Final = 0x40
ECHO: Final = 0x41
MAX_BODY: Final = MAX_DATAGRAM - MAX_OVERHEAD
SMALL_BODY: Final = 256 - MAX_OVERHEAD  # every path is taken to carry this

_USUAL_BODY: Final = 548 - MAX_OVERHEAD  # with IP's and UDP's headers, the 576 that IPv4 promises
_PART_HEAD: Final = struct.Struct("<BIBB")
_ECHO_HEAD: Final = struct.Struct("<BH")
_MAX_UNFINISHED: Final = 16
_LOSSES: Final = 4
_FORGOTTEN_S: Final = 20.0
_FIRST_PROBE_S: Final = 0.25
_RAREST_PROBE_S: Final = 8.0

# The names below are C variables once compiled, and so cannot be imported.
_ECHO_EVERY_S = 0.25
_NOTE_EVERY_S = 0.1  # a burst that is lost together counts as one loss
_SILENCE_S = 0.5  # the other end is not heard either, so size is not to blame


class PathSize:
    """Learns the largest body that reaches the other end, and tells that end what reaches us."""

    def __init__(self) -> None:
        self.limit = MAX_BODY
        self.echo_due_at = math.inf
        self._largest_received = 0  # since the last echo
        self._echo_sent_at = self._echo_heard_at = -math.inf
        self._unanswered: list[tuple[int, float]] = []  # sizes, and when each was sent
        self._noted_size, self._note_at = 0, -math.inf
        self._probe_at, self._probe_wait_s = -math.inf, _FIRST_PROBE_S
        self._serial = 0
        self._unfinished: dict[tuple[int, int], dict[int, bytes]] = {}

    def on_received(self, size: int) -> None:
        """Takes the size of a body that came whole and was not small."""
        self._largest_received = max(self._largest_received, size)
        self.echo_due_at = self._echo_sent_at + _ECHO_EVERY_S

    def write_echo(self, now: float) -> bytes:
        echo = _ECHO_HEAD.pack(ECHO, self._largest_received)
        self._largest_received, self._echo_sent_at, self.echo_due_at = 0, now, math.inf
        return echo

    def read_echo(self, body: bytes, now: float) -> bytes | None:
        """Returns the rest of the body; None if it is cut short."""
        if len(body) < _ECHO_HEAD.size:
            return None
        size = min(_ECHO_HEAD.unpack_from(body)[1], MAX_BODY)
        self._echo_heard_at = now
        self._unanswered = [each for each in self._unanswered if each[0] > size]
        if size > self.limit:
            self.limit, self._probe_at, self._probe_wait_s = size, now, _FIRST_PROBE_S
        return body[_ECHO_HEAD.size :]

    def is_answered(self, now: float) -> bool:
        """Whether large bodies are known to be getting through."""
        return now - self._echo_heard_at < 2 * _ECHO_EVERY_S

    def on_sent(self, size: int, rtt: float, heard_at: float, now: float) -> None:
        """Takes the size of a body that was not small. `heard_at` is when the other end spoke."""
        if now >= self._note_at:
            self._judge(heard_at - 2 * (rtt + _ECHO_EVERY_S), now - heard_at > _SILENCE_S, now)
            self._unanswered.append((size, now))
            self._noted_size, self._note_at = size, now + _NOTE_EVERY_S
        elif size > self._noted_size and self._unanswered:
            self._unanswered[len(self._unanswered) - 1] = size, now
            self._noted_size = size

    def _judge(self, lost_before: float, is_silent: bool, now: float) -> None:
        oldest = now if is_silent else now - _FORGOTTEN_S
        self._unanswered = [each for each in self._unanswered if each[1] > oldest]
        lost = [each[0] for each in self._unanswered if each[1] < lost_before]
        if len(lost) >= _LOSSES:
            self.limit = _USUAL_BODY if min(lost) > _USUAL_BODY else SMALL_BODY
            self._unanswered = []
            self._probe_at, self._probe_wait_s = now, _FIRST_PROBE_S

    def should_probe(self, now: float) -> bool:
        """Whether a body that is over the limit is to go whole as well. Probes grow rarer."""
        if now < self._probe_at:
            return False
        self._probe_at = now + self._probe_wait_s
        self._probe_wait_s = min(2 * self._probe_wait_s, _RAREST_PROBE_S)
        return True

    def split(self, body: bytes) -> list[bytes]:
        size = self.limit - _PART_HEAD.size
        last = (len(body) - 1) // size
        self._serial = (self._serial + 1) % 2**32
        return [
            _PART_HEAD.pack(PART, self._serial, index, last) + body[index * size :][:size]
            for index in range(last + 1)
        ]

    def join(self, part: bytes) -> bytes | None:
        """The whole body, if this part completes one, or else b"". None if it is malformed."""
        if len(part) <= _PART_HEAD.size:
            return None
        _, serial, index, last = _PART_HEAD.unpack_from(part)
        if not index <= last <= MAX_BODY // (SMALL_BODY - _PART_HEAD.size):
            return None
        pieces = self._unfinished.setdefault((serial, last), {})
        pieces[index] = part[_PART_HEAD.size :]
        if len(pieces) > last:
            del self._unfinished[serial, last]
            return b"".join([pieces[each] for each in range(last + 1)])
        if len(self._unfinished) > _MAX_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]
        return b""
