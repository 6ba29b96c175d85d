"""Who has a place on the server, and what to tell those who have lost theirs."""

import math
from dataclasses import dataclass, field

from foretick.transport.admission.packets import ResumeSecret
from foretick.transport.rate_limit import TokenBucket
from foretick.transport.session import Session

MAX_CLOSED = 1024

_RENEWAL_LIMIT = (8, 3.0)  # burst, per second


@dataclass(slots=True)
class Slot:
    """One client's place on the server, which it keeps through an outage."""

    session: Session
    index: int
    secret: ResumeSecret
    account: str
    held_until: float = -math.inf  # a rejoin is under way, so it does not time out before then
    is_held: bool = False  # it never times out
    renewals: TokenBucket = field(default_factory=lambda: TokenBucket(*_RENEWAL_LIMIT))


class Slots:
    """The places in use, and why the latest ones were given up."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.by_session: dict[Session, Slot] = {}
        self.by_ticket: dict[bytes, Slot] = {}
        self.by_account: dict[str, Slot] = {}
        # By ticket, oldest first. A client that tries to rejoin is told the reason.
        self.closed: dict[bytes, tuple[ResumeSecret, str]] = {}
        self.lingering: dict[Session, bytes] = {}  # the tickets of those still being sent data
        self._free: list[int] = []

    @property
    def full(self) -> bool:
        return len(self.by_session) >= self.capacity

    def add(self, session: Session, secret: ResumeSecret, account: str) -> Slot:
        index = self._free.pop() if self._free else len(self.by_session)
        slot = Slot(session, index, secret, account)
        self.by_session[session] = self.by_ticket[secret.ticket] = slot
        self.by_account[account] = slot
        return slot

    def remove(self, session: Session, reason: str) -> None:
        slot = self.by_session.pop(session)
        del self.by_ticket[slot.secret.ticket]
        del self.by_account[slot.account]
        self._free.append(slot.index)
        self.closed[slot.secret.ticket] = slot.secret, reason
        if len(self.closed) > MAX_CLOSED:
            del self.closed[next(iter(self.closed))]
