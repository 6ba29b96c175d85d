"""What reaches the rendezvous and a host: signals, STUN requests, and a relay's datagrams."""

import contextlib

from aioice.stun import Class, Message, Method

from foretick.runtime.online import signalling, stun
from foretick.runtime.online.service.directory import Directory, RendezvousOptions, Visitor
from foretick.runtime.online.service.limits import Refused
from foretick.runtime.online.turn import Allocation
from fuzz.inputs import fit

SIGNAL, BINDING, RELAY = ACTIONS = range(3)

_SERVER, _GUEST = ("192.0.2.1", 3478), ("192.0.2.2", 5000)
_ID = bytes(12)  # stands for the id of the request that is waiting


def seeds() -> list[bytes]:
    places = (_GUEST, ("2001:db8::1", 7777))
    signals = [
        signalling.Greeting(1, "", 7700),
        signalling.Register("a" * 20, "0" * 32, places, places, "BCDFGH.99.00"),
        signalling.Registered("BCDFGH", "lease", 200.0, _SERVER, "user", "password"),
        signalling.Lookup("BCDFGH", "", "0" * 24, places, places),
        signalling.HostFound("a" * 20, places, places, True),
        signalling.GuestWaiting("0" * 24, _GUEST[0], places, places),
        signalling.RelayOffer("0" * 24, None, "Why not."),
        signalling.BrowserLookup("BCDFGH", "", "0" * 24),
        signalling.GatewayFound("a" * 20, _SERVER, "user", "password"),
        signalling.Offer("0" * 24, _GUEST[0], "user", "p" * 22, ":".join(["AB"] * 32)),
        signalling.IceCandidate("0" * 24, _GUEST),
        signalling.Answer("0" * 24, "v=0\r\n", ""),
    ]
    challenge = {"ERROR-CODE": (401, "Who?"), "REALM": "foretick", "NONCE": b"once"}
    from_relay = [
        Message(Method.ALLOCATE, Class.ERROR, _ID, challenge),
        Message(Method.ALLOCATE, Class.RESPONSE, _ID, {"XOR-RELAYED-ADDRESS": _SERVER}),
        Message(Method.DATA, Class.INDICATION, _ID, {"XOR-PEER-ADDRESS": _GUEST, "DATA": b"hi"}),
        b"\x40\x00\x00\x02hi",
    ]
    return [
        *(bytes([SIGNAL]) + signalling.encode(signal).encode() for signal in signals),
        bytes([BINDING]) + bytes(Message(Method.BINDING, Class.REQUEST, _ID)),
        *(bytes([RELAY]) + bytes(datagram) for datagram in from_relay),
    ]


def run(data: bytes) -> None:
    action, body = fit(data, 1)[0] % len(ACTIONS), data[1:]
    if action == SIGNAL:
        _signal(body)
    elif action == BINDING:
        assert len(stun.answer(body, _GUEST) or b"") <= len(body) + 12
    else:
        relay = Allocation(_Relay(body), _SERVER, "user", "password", 0.0)
        for now in range(12):
            relay.send([(datagram, source) for _, datagram, source in relay.receive(1)])
            relay.update(now)


def _signal(text: bytes) -> None:
    try:
        signal = signalling.decode(text)
    except ValueError:
        return
    assert signalling.decode(signalling.encode(signal)) == signal
    directory = Directory(RendezvousOptions(secret=b"secret", turn=_SERVER))
    visitor = Visitor(_GUEST[0], lambda s: signalling.decode(signalling.encode(s)), lambda: None)
    with contextlib.suppress(Refused):
        directory.receive(visitor, signal, 0.0)
    assert "BCDFGH" not in directory.listings
    directory.leave(visitor)
    assert not directory.listings


class _Relay:
    """A carrier that answers each request with the same bytes, signed if they can be."""

    def __init__(self, datagram: bytes) -> None:
        self._datagram = datagram
        self._id = _ID

    def send(self, outbox) -> None:
        self._id = outbox[-1][0][8:20] if outbox else self._id

    def receive(self, most: int):
        datagram = self._datagram.replace(_ID, self._id, 1)
        if message := stun.parse(datagram):
            message.add_message_integrity(b"")
            datagram = bytes(message)
        return [(0.0, datagram, _SERVER)]
