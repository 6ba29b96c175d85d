"""The server's end of the transport. It hands each datagram to one of three parts:

    `TokenIssuer`       gives a token for a password, or to a client that rejoins
    `ServerHandshake`   lets in the holder of a token
    `Session`           carries all that a client sends once it is in

- A silent session keeps its keys, so an outage or a stall needs no handshake to end. It is sent
  nothing meanwhile, which is how a client that can hear but is not heard learns to rejoin.
- `update` reports a session as `Opened` once, first, and as `Closed` once, last. `receive` returns
  a session only after it has been reported opened.
"""

import logging
import struct
from dataclasses import dataclass
from typing import Final

from foretick.transport import peer, reasons
from foretick.transport.address import Address, Entropy, IpAddress, Outbox, canonical
from foretick.transport.admission import identity
from foretick.transport.admission import packets as admission
from foretick.transport.admission.packets import ResumeSecret
from foretick.transport.admission.server import TokenIssuer
from foretick.transport.netcode import packets, tokens
from foretick.transport.netcode.refusals import Refusal
from foretick.transport.netcode.server import Backend, PendingClient, ServerHandshake
from foretick.transport.reliable import MAX_CLIENT_MESSAGE, MAX_MESSAGE, ReliableChannel
from foretick.transport.session import SILENCE_S, Session
from foretick.transport.slots import Slot, Slots

_SLOT: Final = struct.Struct("<II")  # client index, max clients
_TIMERS_S: Final = 0.1
_EXPIRY_S: Final = 1.0

# The names below are C variables once compiled, and so cannot be imported.
_KIND_MASK = packets.KIND_MASK
_REQUEST = packets.REQUEST
_RESPONSE = packets.RESPONSE
_KEEP_ALIVE = packets.KEEP_ALIVE
_PAYLOAD = packets.PAYLOAD
_DISCONNECT = packets.DISCONNECT
_SILENCE_S = SILENCE_S


@dataclass(frozen=True)
class SessionEvent:
    """Something that has happened to a session."""

    session: Session


@dataclass(frozen=True)
class Opened(SessionEvent):
    """A new client has been let in. No other open session has its account."""

    account: str


class Suspended(SessionEvent):
    """The client has gone silent. It keeps its place, and is sent nothing."""


class Resumed(SessionEvent):
    """A suspended client has been heard again."""


@dataclass(frozen=True)
class Closed(SessionEvent):
    """The client has left, or has lost its place."""

    reason: str
    is_replaced: bool = False  # a new session of the same account is about to be opened


class Listener:
    """Admits clients, keeps a session for each, and notices when one goes silent."""

    def __init__(
        self,
        outbox: Outbox,
        now: float,
        *,
        epoch: float,
        entropy: Entropy,
        max_sessions: int,
        password: str | None = None,
        token_key: bytes | None = None,
        token_lifetime_s: int = tokens.SHORT_LIFETIME_S,
        public_address: IpAddress | None = None,
    ) -> None:
        backend = None
        if token_key is not None:
            tokens.check_key(token_key)
            if public_address is None:
                raise ValueError("A server that takes tokens needs the public address they name.")
            backend = Backend(token_key, canonical(public_address), token_lifetime_s)
        own_key = entropy(tokens.KEY_BYTES)
        self._outbox = outbox
        self._epoch = epoch
        self._entropy = entropy
        self._slots = Slots(max_sessions)
        self._issuer = TokenIssuer(
            self._slots,
            epoch=epoch,
            entropy=entropy,
            own_key=own_key,
            password=password,
            tokens_only=backend is not None and not password,
        )
        self._server_handshake = ServerHandshake(
            outbox,
            now,
            epoch=epoch,
            entropy=entropy,
            refusal_for=self._refusal_for,
            own_key=own_key,
            backend=backend,
            log_level=logging.WARNING,
        )
        self._by_address: dict[Address, Session] = {}
        self._admitted: list[tuple[Slot, PendingClient]] = []  # the next `update` opens them
        self._closing: dict[Session, str] = {}  # these have lost their slots, and linger
        self._events: list[SessionEvent] = []
        self._timers_at = now
        self._expiry_at = now
        self._dropped = 0
        self.fingerprint = self._issuer.fingerprint

    @property
    def dropped(self) -> int:
        """Datagrams dropped as junk, as replays or over a rate limit."""
        return self._dropped + self._server_handshake.dropped

    def receive(
        self, datagram: bytes, address: Address, now: float
    ) -> tuple[Session, bytes] | None:
        """An unreliable payload and its sender; b"" if the packet held only channel data."""
        if len(datagram) == 0:
            self._dropped += 1
            return None
        kind = datagram[0] & _KIND_MASK
        if kind < _KEEP_ALIVE or kind > _DISCONNECT:
            self._on_handshake(kind, datagram, address, now)
            return None
        session = self._by_address.get(address)
        payload = None if session is None else session.accept(datagram, now)
        if session is None or payload is None:
            self._dropped += 1
            return None
        if kind == _DISCONNECT:
            session.detach()
        if not session.connected and session in self._closing:
            session.inbox.clear()
            return None
        if kind == _DISCONNECT or session.ended is not None:
            self._close_and_report(session, session.ended or reasons.LEFT, now)
            return None
        if not session.connected:
            session.resume()
            self._events.append(Resumed(session))
        return (session, payload) if kind == _PAYLOAD else None

    def update(self, now: float) -> list[SessionEvent]:
        """Call once a tick. Returns what has happened to the sessions since the last call."""
        if self._admitted:
            self._open_admitted(now)
        for session in self._by_address.values():
            if now >= session.channel.due_at:
                session.flush(now)
        if self._closing:
            self.linger(now)
        if now >= self._timers_at:
            self._timers_at = now + _TIMERS_S
            self._run_timers(now)
        events = self._events
        self._events = []
        return events

    def close(self, session: Session, reason: str, now: float) -> None:
        """Tells the client why, after its reliable data and if it tries to rejoin.

        Its slot is free at once, and no further event names it.
        """
        self._events = [event for event in self._events if event.session is not session]
        if session.backlog and session in self._slots.by_session:
            self._slots.lingering[session] = self._slots.by_session[session].secret.ticket
            self._slots.remove(session, reason)
            self._closing[session] = reason
            session.start_closing(reason, now)
        else:
            self._remove(session, reason, now)

    def linger(self, now: float) -> bool:
        """Serves only the sessions that are closing. Returns whether any still is."""
        for session in [each for each in self._closing if not each.linger(now)]:
            del self._slots.lingering[session]
            self._unbind(session)
            session.close(self._closing.pop(session), now)
        return bool(self._closing)

    def hold(self, session: Session) -> None:
        """Keeps the session's slot however long it is silent."""
        if slot := self._slots.by_session.get(session):
            slot.is_held = True

    def introduce(self, a: Session, b: Session, now: float) -> tuple[bytes, bytes]:
        """What each of two clients needs for a `PeerLink` to the other. Each serves once."""
        return peer.introduce(a.address, b.address, self._epoch + now, self._entropy)

    def _on_handshake(self, kind: int, datagram: bytes, address: Address, now: float) -> None:
        if kind in (_REQUEST, _RESPONSE):
            pending = self._server_handshake.receive(datagram, address, now)
            if pending is not None:
                self._admit(pending, now)
            return
        if datagram.startswith(admission.MAGIC):
            reply = self._issuer.answer(datagram, address, now)
            if reply is not None:
                self._outbox.append((reply, address))
                return
        self._dropped += 1

    def _refusal_for(self, pending: PendingClient) -> Refusal | None:
        """`None` if a client with a good token may have a slot: its old one, or a new one."""
        slot = self._slot_of(pending)
        session = None if slot is None else slot.session
        occupant = self._by_address.get(pending.address)
        if occupant is not None and occupant.connected and occupant is not session:
            return Refusal.ADDRESS_IN_USE
        if _rejoins(pending):
            opened = session is not None and session.cipher is not None
            return None if opened else Refusal.SESSION_GONE
        if slot is not None:
            # A player whose game crashed need not wait out the minute.
            return Refusal.ALREADY_IN if slot.session.connected or slot.is_held else None
        return Refusal.FULL if self._slots.full else None

    def _slot_of(self, pending: PendingClient) -> Slot | None:
        if _rejoins(pending):
            return self._slots.by_ticket.get(pending.claims.ticket or b"")
        return self._slots.by_account.get(_account_of(pending))

    def _admit(self, pending: PendingClient, now: float) -> None:
        claims = pending.claims
        slot = self._slot_of(pending)
        if slot is not None and _rejoins(pending):
            if not slot.session.connected:
                self._events.append(Resumed(slot.session))
            self._attach(slot, pending, now)
            return
        if slot is not None:
            self._remove(slot.session, reasons.REPLACED, now)
            self._events.append(Closed(slot.session, reasons.REPLACED, is_replaced=True))
        channel = ReliableChannel(MAX_MESSAGE, MAX_CLIENT_MESSAGE)
        session = Session(self._outbox, pending.address, channel)
        session.connected = True
        session.name = None if pending.minted_here else claims.name
        session.rtt = pending.rtt_s
        byte_counts = self._issuer.forget_handshake(pending.address)
        session.bytes_received = byte_counts.received
        session.bytes_sent = byte_counts.sent
        secret = ResumeSecret.derive(claims.client_key, claims.server_key, pending.response)
        slot = self._slots.add(session, secret, _account_of(pending))
        self._admitted.append((slot, pending))

    def _open_admitted(self, now: float) -> None:
        for slot, pending in self._admitted:
            self._attach(slot, pending, now)
            self._events.append(Opened(slot.session, slot.account))
        self._admitted.clear()

    def _attach(self, slot: Slot, pending: PendingClient, now: float) -> None:
        session = slot.session
        self._unbind(session)
        self._by_address[pending.address] = session
        session.bytes_received += pending.byte_counts.received
        session.bytes_sent += pending.byte_counts.sent
        keep_alive_body = _SLOT.pack(slot.index, self._slots.capacity)
        session.attach(pending.cipher, pending.address, keep_alive_body, False, now)
        # The client cannot be heard until a round trip from now, which must not count as silence.
        session.heard_at += pending.rtt_s

    def _run_timers(self, now: float) -> None:
        for session in list(self._slots.by_session):
            if now - session.heard_at < _SILENCE_S:
                session.keep_alive(now)
            else:
                self._on_silence(session, now)
        if now >= self._expiry_at:
            self._expiry_at = now + _EXPIRY_S
            self._server_handshake.expire(now)
            self._issuer.expire(now)

    def _on_silence(self, session: Session, now: float) -> None:
        if session.connected:
            session.connected = False
            session.muted = True
            self._events.append(Suspended(session))
        slot = self._slots.by_session[session]
        if now > max(session.heard_at + tokens.TIMEOUT_S, slot.held_until) and not slot.is_held:
            self._close_and_report(session, reasons.AWAY, now)

    def _close_and_report(self, session: Session, reason: str, now: float) -> None:
        self._remove(session, reason, now)
        self._events.append(Closed(session, reason))

    def _remove(self, session: Session, reason: str, now: float) -> None:
        if session in self._slots.by_session:
            self._slots.remove(session, reason)
            self._unbind(session)
            session.close(reason, now)

    def _unbind(self, session: Session) -> None:
        # Its address may have passed to another client while it was away.
        if self._by_address.get(session.address) is session:
            del self._by_address[session.address]


def _rejoins(pending: PendingClient) -> bool:
    return pending.minted_here and pending.claims.ticket is not None


def _account_of(pending: PendingClient) -> str:
    claims = pending.claims
    if not pending.minted_here:
        return identity.token_account(claims.client_id)
    return claims.name or identity.guest_account(claims.client_id)
