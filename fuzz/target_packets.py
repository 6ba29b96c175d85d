"""A live session and a live peer link, fed raw datagrams and bodies sealed with the right keys."""

from foretick.transport import Outbox, PeerLink, peer
from foretick.transport.netcode import packets, tokens
from foretick.transport.netcode.packets import PacketCipher
from fuzz.ends import CLIENT, EPOCH, KEY, SERVER, Ends, taken
from fuzz.inputs import fit, pack_steps, steps

RAW, TO_SERVER, TO_CLIENT, TO_PEER, WAIT = ACTIONS = range(5)


def _sealable(kind: int, sequence: int, body: bytes) -> bytes:
    return bytes([kind]) + sequence.to_bytes(8, "little") + body


def seeds() -> list[bytes]:
    bodies = [
        (packets.PAYLOAD, b"\0unreliable"),
        (packets.PAYLOAD, b"\3" + b"\1\0\0\0\1\2" + b"\1" + b"\0\0\0\0\3\0" + b"\2hi" + b"rest"),
        (packets.PAYLOAD, b"\x80Kicked."),
        (packets.PAYLOAD, b"\2\1" + b"\0\0\0\0\6\0" + b"\x80\0\3Bye"),  # a farewell in the channel
        (packets.PAYLOAD, b"\x41\0\4" + b"\0after an echo"),
        (packets.PAYLOAD, b"\x40\1\0\0\0\0\0" + b"\x41\0\4\0the only part"),
        (packets.KEEP_ALIVE, bytes(8)),
        (packets.CHALLENGE, bytes(308)),
        (packets.DISCONNECT, b""),
    ]
    return [
        pack_steps((action, _sealable(kind, 300, body)), (WAIT, b"\5"), (RAW, b"\x15" + bytes(30)))
        for action in (TO_SERVER, TO_CLIENT, TO_PEER)
        for kind, body in bodies
    ]


def run(data: bytes) -> None:
    ends = Ends()
    token = tokens.mint(KEY, [SERVER], EPOCH, ends.entropy)
    ends.dial(token=token.pack())
    ends.exchange(3)
    assert ends.dialer.status == "connected"
    ends.sessions[0].send_reliable(bytes(3000))
    ends.dialer.session.send_reliable(bytes(3000))
    link, as_peer = _linked_peer(ends)
    forgers = {
        TO_SERVER: PacketCipher(token.client_key, token.server_key),
        TO_CLIENT: PacketCipher(token.server_key, token.client_key),
        TO_PEER: as_peer,
    }
    receivers = {
        TO_SERVER: lambda datagram: ends.listener.receive(datagram, CLIENT, ends.now),
        TO_CLIENT: lambda datagram: ends.dialer.receive(datagram, SERVER, ends.now),
        TO_PEER: lambda datagram: link.receive(datagram, ends.now),
    }
    for action, body in steps(data, len(ACTIONS)):
        if action == WAIT:
            ends.exchange(round_s=fit(body, 1)[0] ** 2 / 1000)
            link.update(ends.now)
        elif action == RAW:
            ends.ask(body)
            assert all(receive(body) is None for receive in receivers.values())
        else:
            head = fit(body, 9)
            kind, sequence = head[0] & packets.KIND_MASK, int.from_bytes(head[1:], "little")
            datagram = forgers[action].seal_numbered(kind, body[9:], sequence)
            receivers[action](datagram)
            assert receivers[action](datagram) is None, "a replay was accepted"
    ends.exchange(2)


def _linked_peer(ends: Ends) -> tuple[PeerLink, PacketCipher]:
    """An accepting link that is up, and its caller's keys."""
    introductions = peer.introduce(CLIENT, SERVER, EPOCH, ends.entropy)
    outboxes: list[Outbox] = [[], []]
    links = [
        PeerLink(introduction, outbox, ends.now, epoch=EPOCH, entropy=ends.entropy)
        for introduction, outbox in zip(introductions, outboxes, strict=True)
    ]
    for turn in range(6):
        links[turn % 2].update(ends.now)
        for datagram in taken(outboxes[turn % 2]):
            links[1 - turn % 2].receive(datagram, ends.now)
    assert links[1].status == "connected"
    token = tokens.read_compact(introductions[0][-tokens.COMPACT_BYTES :], SERVER)
    return links[1], PacketCipher(token.client_key, token.server_key)
