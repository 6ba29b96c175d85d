"""Reliable, ordered messages. They form one stream, which is cut into numbered segments.

The stream is each message's length (LEB128) and then its bytes. A packet's body starts with:

    flags       u8
    if ACK:     the first segment missing u32, a count u8, that many bytes of bits for the next ones
    if DATA:    a count u8, and for each segment: number u32, size u16, bytes

- The bytes 80 00 in place of a length say that the next message is the *farewell*: the last one,
  which holds the reason for closing.
- The channel knows nothing of keys or addresses, and so outlives a rejoin.
- It holds at most WINDOW_SEGMENTS early segments and one unfinished message from the other end.
"""

import math
import struct
from typing import Final

LONGEST_RTT_S = 2.0  # anything longer measured a stall, not the link

_FIRST_WINDOW = 1200  # 0.3 s of a 33.6 kbit/s link
_SMALLEST_WINDOW = 600
_HURRIED_WINDOW = 4800
_LARGEST_WINDOW = 256 * 1024
_QUEUE_S = 0.15  # a round trip this much longer than the best means that a queue has formed
_KEPT_ON_DELAY = 0.5
_KEPT_ON_LOSS = 0.75
_LATER_GAIN = 0.5  # growth per byte acknowledged, once the window has shrunk; before that it is 1

_RTT_MARGIN = 1.25
_ACK_WAIT_S = 0.06  # an acknowledgement may wait this long for a payload to go with
_SLOW_LINK_BYTES_PER_S = 4000
_LONGEST_TRANSMISSION_S = 0.6
_PROMPT_TRIES = 4  # timeouts in a row, after which the wait grows
_BACKOFF_PER_TRY = 0.5
_LARGEST_BACKOFF = 4.0
_STALL_S = 70.0  # longer than any outage that a session survives
_STALL_TRIES = 10

MAX_MESSAGE: Final = 4 * 1024 * 1024
MAX_CLIENT_MESSAGE: Final = 64 * 1024
WINDOW_SEGMENTS: Final = 256

_ACK: Final = 1
_DATA: Final = 2
_ACK_HEAD: Final = struct.Struct("<IB")
_SEGMENT_HEAD: Final = struct.Struct("<IH")
_NUMBER_MASK: Final = 0xFFFFFFFF

_LARGEST_SEGMENT: Final = 1128  # fits a packet beside the longest acknowledgement
_SMALLEST_CUT: Final = 128  # less room than this is not worth splitting a message for
_SEGMENTS_PER_PACKET: Final = 255
_LENGTH_BYTES: Final = 4
_FAREWELL_MARK: Final = b"\x80\x00"  # a length of zero, written longer than any sender would
_ACK_REPEAT_S: Final = 0.02


class SendWindow:
    """How many reliable bytes may be in flight, and how long to wait for their acknowledgement.

    The channel shares the link with snapshots, so it backs off as soon as a queue forms. Loss alone
    costs it less: on a radio link, most loss is not congestion.
    """

    def __init__(self) -> None:
        self._is_hurried = False
        self.reset()

    def reset(self) -> None:
        self.size = float(_FIRST_WINDOW)
        self._gain = 1.0
        self._best_rtt = math.inf
        self._last_rtt = 0.0
        self._shrunk_at = -math.inf
        self._timeouts = 0

    def hurry(self) -> None:
        """The link is closing: time is short, and there are no more snapshots to make way for."""
        self._is_hurried, self.size = True, max(self.size, _HURRIED_WINDOW)

    def overtaken_timeout(self, rtt: float) -> float:
        """How long to wait for a segment once a later one has arrived."""
        return min(max(rtt, self._last_rtt), LONGEST_RTT_S) * _RTT_MARGIN + _ACK_WAIT_S

    def timeout(self, rtt: float, in_flight: int) -> float:
        """How long to wait for any other segment.

        That is little more than a round trip, unless enough is in flight to keep a modem busy.
        """
        if self._is_hurried:
            return self.overtaken_timeout(rtt)
        transmission = min(in_flight / _SLOW_LINK_BYTES_PER_S, _LONGEST_TRANSMISSION_S)
        wait = self.overtaken_timeout(rtt) + transmission
        if self._timeouts > _PROMPT_TRIES:
            wait *= min(1 + (self._timeouts - _PROMPT_TRIES) * _BACKOFF_PER_TRY, _LARGEST_BACKOFF)
        return wait

    def on_rtt_sample(self, sent_at: float, rtt: float, now: float) -> bool:
        """Takes the round trip of a segment that was sent once. True if it met a queue."""
        sample = now - sent_at
        if sample <= LONGEST_RTT_S:
            self._last_rtt = sample
        self._best_rtt = min(self._best_rtt, sample, rtt)
        queued = sample > self._best_rtt + _QUEUE_S
        if queued:
            self._shrink(_KEPT_ON_DELAY, sent_at, now)
        return queued

    def on_ack(self, size: int, grow: bool) -> None:
        self._timeouts = 0
        if grow:
            self.size = min(self.size + size * self._gain, _LARGEST_WINDOW)

    def on_loss(self, sent_at: float, now: float) -> None:
        self._timeouts += 1
        self._shrink(_KEPT_ON_LOSS, sent_at, now)

    def _shrink(self, kept: float, sent_at: float, now: float) -> None:
        # It shrinks once a round trip, since what was sent before a cut says nothing about it.
        if sent_at >= self._shrunk_at:
            self._shrunk_at = now
            self._gain = _LATER_GAIN
            least = _HURRIED_WINDOW if self._is_hurried else _SMALLEST_WINDOW
            self.size = max(self.size * kept, least)


class Segment:
    """A piece of the stream that has been sent, and not yet acknowledged."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.sent_at = 0.0
        self.first_sent_at = math.inf  # since the last outage
        self.tries = 0
        self.in_flight = False


class ReliableSender:
    """Cuts the stream into segments, and resends each until it is acknowledged."""

    def __init__(self, first_number: int) -> None:
        self.backlog = 0
        self.stalled = False  # a segment never arrives, however often it is sent
        self.due_at = math.inf
        self._window = SendWindow()
        self._unsent = bytearray()
        self._unacked: dict[int, Segment] = {}
        self._next_number = first_number
        self._bytes_in_flight = 0
        self._overtaken_before = -math.inf  # when the newest acknowledged segment was sent

    def send_reliable(self, message: bytes) -> None:
        before = len(self._unsent)
        length = len(message)
        while length > 0x7F:
            self._unsent.append(length & 0x7F | 0x80)
            length >>= 7
        self._unsent.append(length)
        self._unsent += message
        self.backlog += len(self._unsent) - before
        self.due_at = -math.inf

    def send_farewell(self, reason: bytes) -> None:
        self._window.hurry()
        self._unsent += _FAREWELL_MARK
        self.backlog += len(_FAREWELL_MARK)
        self.send_reliable(reason)

    def unsent(self) -> int:
        """The bytes that are waiting to be sent, or to be sent again."""
        return self.backlog - self._bytes_in_flight

    def restart(self, unpaced: bool) -> None:
        self._window.reset()
        if unpaced:
            self._window.size = _LARGEST_WINDOW
        self._bytes_in_flight = 0
        for segment in self._unacked.values():
            segment.in_flight, segment.first_sent_at = False, math.inf
        if self.backlog:
            self.due_at = -math.inf

    def write(self, room: int, rtt: float, now: float) -> list[bytes]:
        """The segments that are due and fit: first the lost ones, then new ones."""
        self._find_losses(rtt, now)
        written: list[bytes] = []
        self.due_at = math.inf
        waiting = [number for number, segment in self._unacked.items() if not segment.in_flight]
        waiting.reverse()
        while self._bytes_in_flight < self._window.size and (waiting or self._can_cut()):
            room -= _SEGMENT_HEAD.size
            if not waiting and room >= min(len(self._unsent), _SMALLEST_CUT):
                waiting.append(self._cut(room))
            fits = len(waiting) > 0 and len(self._unacked[waiting[-1]].data) <= room
            if not fits or len(written) == _SEGMENTS_PER_PACKET:
                self.due_at = now
                return written
            number = waiting.pop()
            segment = self._unacked[number]
            segment.sent_at = now
            segment.first_sent_at = min(segment.first_sent_at, now)
            segment.tries += 1
            if segment.tries > _STALL_TRIES and now - segment.first_sent_at > _STALL_S:
                self.stalled = True
            segment.in_flight = True
            self._bytes_in_flight += len(segment.data)
            room -= len(segment.data)
            head = _SEGMENT_HEAD.pack(number & _NUMBER_MASK, len(segment.data))
            written.append(head + segment.data)
        self.due_at = self._next_timeout(rtt)
        return written

    def acknowledge(self, missing: int, bits: int, rtt: float, now: float) -> None:
        ahead = (self._next_number - missing) & _NUMBER_MASK
        if ahead > WINDOW_SEGMENTS:
            return  # stale, or about segments that were never sent
        missing = self._next_number - ahead
        size = 0
        timed_from = -math.inf
        for number in list(self._unacked):
            if number < missing or (number > missing and bits >> (number - missing - 1) & 1):
                segment = self._unacked.pop(number)
                size += len(segment.data)
                if segment.in_flight:
                    self._bytes_in_flight -= len(segment.data)
                if segment.tries == 1:  # else there is no telling which copy arrived
                    timed_from = max(timed_from, segment.sent_at)
        if size == 0:
            return
        self.backlog -= size
        self._overtaken_before = max(self._overtaken_before, timed_from)
        queued = timed_from > -math.inf and self._window.on_rtt_sample(timed_from, rtt, now)
        self._window.on_ack(size, len(self._unsent) > 0 and not queued)
        if self.backlog:
            self.due_at = -math.inf
        else:
            self.due_at = math.inf
            self._window.reset()  # the link may have changed by the time of the next message

    def _can_cut(self) -> bool:
        oldest = next(iter(self._unacked), self._next_number)
        return len(self._unsent) > 0 and self._next_number - oldest < WINDOW_SEGMENTS

    def _cut(self, room: int) -> int:
        size = min(room, _LARGEST_SEGMENT, int(self._window.size) // 2)
        self._unacked[self._next_number] = Segment(bytes(self._unsent[:size]))
        del self._unsent[:size]
        self._next_number += 1
        return self._next_number - 1

    def _find_losses(self, rtt: float, now: float) -> None:
        timeout = self._window.timeout(rtt, self._bytes_in_flight)
        overtaken = self._window.overtaken_timeout(rtt)
        lost_from = -math.inf
        for segment in self._unacked.values():
            wait = overtaken if segment.sent_at <= self._overtaken_before else timeout
            if segment.in_flight and now >= segment.sent_at + wait:
                segment.in_flight = False
                self._bytes_in_flight -= len(segment.data)
                lost_from = max(lost_from, segment.sent_at)
        if lost_from > -math.inf:
            self._window.on_loss(lost_from, now)

    def _next_timeout(self, rtt: float) -> float:
        timeout = self._window.timeout(rtt, self._bytes_in_flight)
        overtaken = self._window.overtaken_timeout(rtt)
        soonest = math.inf
        for segment in self._unacked.values():
            if segment.in_flight:
                wait = overtaken if segment.sent_at <= self._overtaken_before else timeout
                soonest = min(soonest, segment.sent_at + wait)
        return soonest


class ReliableReceiver:
    """Puts segments back in order, and splits them into messages."""

    def __init__(self, limit: int, first_number: int) -> None:
        self.due_at = math.inf
        self.broken = False  # a message was over the limit
        self.farewell: bytes | None = None
        self._farewell_is_next = False
        self._limit = limit
        self._missing = first_number  # the first segment that has not come
        self._early: dict[int, bytes] = {}
        self._stream = bytearray()
        self._segments_since_ack = 0

    def take(self, number: int, data: bytes, inbox: list[bytes]) -> None:
        # A duplicate is acknowledged too: it means that the last acknowledgement was lost.
        self.due_at = -math.inf
        self._segments_since_ack += 1
        ahead = (number - self._missing) & _NUMBER_MASK
        if ahead >= WINDOW_SEGMENTS or self.broken:
            return
        self._early.setdefault(self._missing + ahead, data)
        while self._missing in self._early:
            self._stream += self._early.pop(self._missing)
            self._missing += 1
        self._split(inbox)

    def write(self, room: int, now: float) -> bytes:
        """The acknowledgement, or nothing if it does not fit."""
        bits = 0
        for number in self._early:
            bits |= 1 << (number - self._missing - 1)
        size = (bits.bit_length() + 7) // 8
        if _ACK_HEAD.size + size > room:
            return b""
        # Losing the acknowledgement of a burst would cost the whole burst again, so it goes twice.
        self.due_at = now + _ACK_REPEAT_S if self._segments_since_ack > 1 else math.inf
        self._segments_since_ack = 0
        return _ACK_HEAD.pack(self._missing & _NUMBER_MASK, size) + bits.to_bytes(size, "little")

    def _split(self, inbox: list[bytes]) -> None:
        stream = self._stream
        while stream:
            length = 0
            start = 0
            more = True
            while more and start < min(len(stream), _LENGTH_BYTES):
                length |= (stream[start] & 0x7F) << (7 * start)
                more = stream[start] > 0x7F
                start += 1
            if length > self._limit or (more and start == _LENGTH_BYTES):
                self.broken = True
                return
            if more or len(stream) < start + length:
                return
            if length == 0 and start == len(_FAREWELL_MARK):
                self._farewell_is_next = True
            elif self._farewell_is_next:
                self.farewell = bytes(stream[start : start + length])
            else:
                inbox.append(bytes(stream[start : start + length]))
            del stream[: start + length]


class ReliableChannel:
    """One end's sender and receiver, and the part of a packet that they share."""

    def __init__(self, send_limit: int, receive_limit: int, first_number: int = 0) -> None:
        self.due_at = math.inf  # until then, `write` would have nothing to say
        self.sender = ReliableSender(first_number)
        self.receiver = ReliableReceiver(receive_limit, first_number)
        self._send_limit = send_limit

    def send_reliable(self, message: bytes) -> None:
        if len(message) > self._send_limit:
            raise ValueError(
                f"A reliable message is at most {self._send_limit:,} bytes, "
                f"and this one is {len(message):,}."
            )
        self.sender.send_reliable(message)
        self._schedule()

    def send_farewell(self, reason: bytes) -> None:
        self.sender.send_farewell(reason)
        self._schedule()

    def restart(self, unpaced: bool = False) -> None:
        """After an outage or a rejoin, what was in flight is lost: resend it without waiting.

        `unpaced` is for a last try, after which no acknowledgement would be read.
        """
        self.sender.restart(unpaced)
        self._schedule()

    def write(self, room: int, rtt: float, now: float) -> bytes:
        """The start of a packet's body: the flags, and at most `room` bytes more."""
        ack = self.receiver.write(room, now) if now >= self.receiver.due_at else b""
        data = b""
        if now >= self.sender.due_at:
            segments = self.sender.write(room - len(ack) - 1, rtt, now)
            if segments:
                data = bytes([len(segments)]) + b"".join(segments)
        self._schedule()
        return bytes([(_ACK if ack else 0) | (_DATA if data else 0)]) + ack + data

    def read(self, body: bytes, inbox: list[bytes], rtt: float, now: float) -> bytes | None:
        """Takes the channel's part of a body and returns the rest; None if it is malformed."""
        flags = body[0]
        if flags > _ACK | _DATA:
            return None
        at = 1
        missing = bits = 0
        segments = []
        try:
            if flags & _ACK:
                missing, size = _ACK_HEAD.unpack_from(body, at)
                at += _ACK_HEAD.size + size
                bits = int.from_bytes(body[at - size : at], "little")
            if flags & _DATA:
                count = body[at]
                at += 1
                for _ in range(count):
                    number, size = _SEGMENT_HEAD.unpack_from(body, at)
                    at += _SEGMENT_HEAD.size + size
                    segments.append((number, body[at - size : at]))
        except (struct.error, IndexError):
            return None
        if at > len(body):
            return None

        if flags & _ACK:
            self.sender.acknowledge(missing, bits, rtt, now)
        for number, data in segments:
            self.receiver.take(number, data, inbox)
        self._schedule()
        return body[at:]

    def _schedule(self) -> None:
        self.due_at = min(self.sender.due_at, self.receiver.due_at)
