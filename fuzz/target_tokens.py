"""Tokens as a client reads them, their private part as a server does, and introductions."""

import dataclasses
import random

from nacl.bindings import crypto_aead_xchacha20poly1305_ietf_decrypt as decrypt
from nacl.bindings import crypto_aead_xchacha20poly1305_ietf_encrypt as encrypt

from foretick.text import one_line
from foretick.transport import Outbox, PeerLink, peer
from foretick.transport.netcode import packets, tokens
from fuzz.ends import CLIENT, EPOCH, KEY, SERVER, STRANGER, Ends
from fuzz.inputs import fit

PUBLIC, PRIVATE, REQUEST, INTRODUCTION = ACTIONS = range(4)

_TOKEN = tokens.mint(KEY, [SERVER, STRANGER], EPOCH, random.Random(0).randbytes, name="Ann")
_ASSOCIATED = packets.VERSION_INFO + packets.PROTOCOL_ID + _TOKEN.expires.to_bytes(8, "little")
_CLAIMS = decrypt(_TOKEN.private, _ASSOCIATED, _TOKEN.nonce, KEY)


def seeds() -> list[bytes]:
    introductions = peer.introduce(CLIENT, STRANGER, EPOCH, random.Random(0).randbytes)
    return [
        bytes([PUBLIC]) + _TOKEN.pack().rstrip(b"\0"),
        bytes([PRIVATE]) + _CLAIMS.rstrip(b"\0"),
        bytes([REQUEST]) + _TOKEN.request(),
        *(bytes([INTRODUCTION]) + introduction for introduction in introductions),
    ]


def run(data: bytes) -> None:
    action, body = fit(data, 1)[0] % len(ACTIONS), data[1:]
    ends = Ends()
    if action == PUBLIC:
        _dial(ends, body)
        _dial(ends, fit(body, tokens.TOKEN_BYTES))
    elif action == PRIVATE:
        private = encrypt(fit(body, len(_CLAIMS)), _ASSOCIATED, _TOKEN.nonce, KEY)
        _dial(ends, dataclasses.replace(_TOKEN, private=private).pack())
        assert all(one_line(each.name) == each.name for each in ends.sessions if each.name)
    elif action == REQUEST:
        assert bool(ends.ask(body)) == (body == _TOKEN.request())
    else:
        _introduce(ends, body)


def _dial(ends: Ends, token: bytes) -> None:
    try:
        ends.dial(token=token)
    except ValueError:
        return
    ends.exchange(3)
    ends.exchange(3, round_s=1.0)


def _introduce(ends: Ends, introduction: bytes) -> None:
    outbox: Outbox = []
    try:
        link = PeerLink(introduction, outbox, 0.0, epoch=EPOCH, entropy=ends.entropy)
    except ValueError:
        return
    link.update(0.0)
    link.receive(outbox[0][0], 0.5)  # its own punch will do for the other end's
    link.receive(_TOKEN.request(), 0.5)
    for now in 1.0, 60.0:
        link.update(now)
    assert link.status == "closed"
    assert {address for _, address in outbox} == {link.address}
