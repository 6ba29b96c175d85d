"""Secure datagrams, admission, rejoining and a reliable channel. docs/transport.md has the bytes.

Nothing here opens a socket, starts a thread, reads a clock or draws a random number: datagrams,
the time and entropy come in as arguments, and datagrams go out through a list.

Start at `Listener` in server.py and `Dialer` in client.py. Each end then talks through a `Session`.
"""

from foretick.transport.address import Address, Entropy, IpAddress, Outbox
from foretick.transport.admission.identity import Identity
from foretick.transport.carrier import Arrival, Carrier, Clock
from foretick.transport.client import Dialer
from foretick.transport.netcode.tokens import issue_token
from foretick.transport.peer import PeerLink
from foretick.transport.reliable import MAX_MESSAGE
from foretick.transport.server import Closed, Listener, Opened, Resumed, Suspended
from foretick.transport.session import MAX_PAYLOAD, Session

__all__ = [
    "MAX_MESSAGE",
    "MAX_PAYLOAD",
    "Address",
    "Arrival",
    "Carrier",
    "Clock",
    "Closed",
    "Dialer",
    "Entropy",
    "Identity",
    "IpAddress",
    "Listener",
    "Opened",
    "Outbox",
    "PeerLink",
    "Resumed",
    "Session",
    "Suspended",
    "issue_token",
]
