"""Why a link ended: one plain sentence each, that a player can act on.

A reason that crosses the network is cut short and made harmless, at both ends.
"""

from foretick.text import one_line
from foretick.transport.address import Address, describe, port_of

MAX_REASON_CHARS = 300
MAX_REASON_BYTES = 1100

WRONG_PASSWORD = "The password is wrong."
PASSWORD_NEEDED = "This server needs a password."
TOO_MANY_GUESSES = "The server has had too many wrong passwords; wait a minute and try again."
WRONG_FINGERPRINT = (
    "The server's fingerprint is not the one in the invite: ask the host for a new invite, "
    "since the server has restarted or someone else is answering in its place."
)
FULL = "The server is full; try again when someone has left."
TOKEN_NEEDED = "This server admits only players with a token from the game's own service."
TOKEN_EXPIRED = "The token has expired; get a new one."
TOKEN_REFUSED = "The server did not accept the token, and its log says why; try a new one."
FORGOTTEN = "The server has restarted or no longer knows this player; join again."
LOST = "The connection to the server was lost for a minute; check the network and join again."
STALLED = (
    "The network lets only the smallest packets through; if you use a VPN or a tunnel, raise its "
    "MTU or turn it off."
)
AWAY = "The player was away for over a minute, and has to join again."
REPLACED = "The same player has joined again from somewhere else."
ALREADY_IN = "This player is already in the match; close the other copy of the game, and try again."
FALSE_IDENTITY = "The server did not accept the proof of this player's identity."
LEFT = "The player left."
CLOSED_BY_SERVER = "The server closed the connection."


def no_answer(address: Address) -> str:
    start, port = f"No answer from {describe(address)}: check the address,", port_of(address)
    if port is None:
        return f"{start} and that the server is running."
    return (
        f"{start} that the server is running, that its firewall lets it in, "
        f"and that the host's router forwards UDP port {port}."
    )


def unfinished(address: Address) -> str:
    return (
        f"The server at {describe(address)} answered, but joining did not finish: it is "
        "overloaded, or the network is losing too many packets or all those of 1,200 bytes, as a "
        "VPN with a small MTU may."
    )


def other_version(theirs: int, ours: int) -> str:
    older = "the server" if theirs < ours else "this game"
    return (
        f"The server speaks version {theirs} of Foretick's protocol and this game speaks "
        f"version {ours}; update {older}."
    )


def pack_reason(reason: str) -> bytes:
    return one_line(reason[:MAX_REASON_CHARS]).encode()[:MAX_REASON_BYTES]


def unpack_reason(data: bytes) -> str:
    return one_line(data.decode(errors="ignore")[:MAX_REASON_CHARS])
