"""Admission and rejoining. One side is played by hand, and seals whatever the input says."""

import random

from foretick.transport.address import pack_address
from foretick.transport.admission import noise
from foretick.transport.admission import packets as admission
from foretick.transport.admission.packets import HEADER_BYTES, Decision, ResumeSecret
from foretick.transport.ciphers import KeyPair
from foretick.transport.netcode import packets, tokens
from foretick.transport.netcode.client import ClientHandshake
from fuzz.ends import EPOCH, KEY, PASSWORD, SERVER, STRANGER, Ends, taken
from fuzz.inputs import fit

RAW, KNOCK, LOGIN, RESPONSE, RESUME, IN_FLIGHT, GRANT, RENEWAL = ACTIONS = range(8)

_ATTEMPT = bytes(admission.ATTEMPT_BYTES)
_HELLO = fit(admission.header(admission.HELLO, _ATTEMPT), admission.HELLO_BYTES)
_KEYS = KeyPair(KEY)
_TOKEN = tokens.mint(KEY, [SERVER], EPOCH, random.Random(1).randbytes)


def seeds() -> list[bytes]:
    outcomes = [bytes([outcome]) + b"Why." for outcome in Decision]
    outcomes.append(bytes([Decision.TOKEN]) + _TOKEN.compact())
    inputs = [
        (RAW, _HELLO),
        (KNOCK, _KEYS.public),
        (LOGIN, bytes(admission.PROOF_BYTES) + pack_address(STRANGER)),
        (LOGIN, bytes(admission.PROOF_BYTES) + pack_address(STRANGER) + b"\1" + _KEYS.public),
        (RESPONSE, bytes(8)),
        (RESUME, pack_address(SERVER)),
        *((IN_FLIGHT, bytes([index, 0, 0, 0, 0, 0, 0])) for index in range(10)),
        *((action, outcome) for action in (GRANT, RENEWAL) for outcome in outcomes),
    ]
    return [bytes([action]) + body for action, body in inputs]


def run(data: bytes) -> None:
    players = [Ends.ask, _knock, _login, _respond, _resume, _damage, _grant, _renew]
    players[fit(data, 1)[0] % len(ACTIONS)](Ends(), data[1:])


def _xor(valid: bytes, mask: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(valid, fit(mask, len(valid)), strict=True))


def _knock(ends: Ends, body: bytes) -> bytes:
    cookie = ends.ask(_HELLO)[HEADER_BYTES:]
    knock = admission.header(admission.KNOCK, _ATTEMPT) + cookie + body
    return ends.ask(fit(knock, admission.KNOCK_BYTES))


def _login(ends: Ends, body: bytes) -> None:
    answer = _knock(ends, _KEYS.public)[HEADER_BYTES:]
    prologue = admission.header(admission.KNOCK, _ATTEMPT)
    agreement = noise.finish(prologue, _KEYS.public, _KEYS, answer)
    body = fit(body, admission.LOGIN_BYTES - HEADER_BYTES - packets.TAG_BYTES)
    mask, rest = body[: admission.PROOF_BYTES], body[admission.PROOF_BYTES :]
    head = admission.header(admission.LOGIN, _ATTEMPT)
    body = _xor(admission.proof(PASSWORD, agreement), mask) + rest
    grant = ends.ask(head + noise.encrypt(agreement.initiator_key, 0, body, head))
    assert len(grant) < tokens.COMPACT_BYTES or not any(mask), "a wrong password got a token"


def _respond(ends: Ends, mask: bytes) -> bytes:
    client = ClientHandshake(_TOKEN)
    assert client.receive(ends.ask(_TOKEN.request())) and client.challenge is not None
    response = _xor(client.challenge, mask)
    ends.ask(client.cipher.seal(packets.RESPONSE, response))
    assert bool(ends.listener.update(ends.now)) == (response == client.challenge)
    return response


def _resume(ends: Ends, body: bytes) -> None:
    secret = ResumeSecret.derive(_TOKEN.client_key, _TOKEN.server_key, _respond(ends, b""))
    cookie = ends.ask(_HELLO)[HEADER_BYTES:]
    head = admission.header(admission.RESUME, _ATTEMPT) + cookie + secret.ticket
    body = fit(body, admission.RESUME_BYTES - len(head) - admission.SEAL_BYTES)
    ends.ask(admission.seal(secret.client_key, head, body, ends.entropy))


def _damage(ends: Ends, body: bytes) -> None:
    """A real join, with a damaged copy of one of its ten datagrams arriving just before it."""
    index, cut, *mask = fit(body, max(2, len(body)))
    ends.dial(address=SERVER, password=PASSWORD)
    ends.exchange(index // 2 % 5)
    if index % 2:
        for datagram in taken(ends.up):
            reply = ends.ask(datagram)
            ends.dialer.receive(_xor(reply, bytes(mask))[: len(reply) - cut], SERVER, ends.now)
    else:
        for datagram, _ in ends.up:
            ends.ask(_xor(datagram, bytes(mask))[: len(datagram) - cut])
    ends.exchange(6, round_s=0.3)


def _give_cookie(ends: Ends) -> bytes:
    """Answers the dialer's hello, and returns what it sends next."""
    hello = next(datagram for datagram in taken(ends.up) if datagram.startswith(admission.MAGIC))
    ends.dialer.receive(ends.ask(hello), SERVER, ends.now)
    ends.dialer.update(ends.now)
    return taken(ends.up)[0]


def _grant(ends: Ends, body: bytes) -> None:
    ends.dial(address=SERVER, password=PASSWORD)
    knock = _give_cookie(ends)
    attempt = knock[admission.ATTEMPT_AT : HEADER_BYTES]
    first = knock[HEADER_BYTES + admission.COOKIE_BYTES :][: noise.KEY_BYTES]
    answer, agreement = noise.respond(knock[:HEADER_BYTES], first, _KEYS, _KEYS)
    ends.dialer.receive(admission.header(admission.ANSWER, attempt) + answer, SERVER, ends.now)
    assert ends.dialer.dropped == 0
    head = admission.header(admission.GRANT, attempt)
    grant = head + noise.encrypt(agreement.responder_key, 0, body, head)
    ends.dialer.receive(grant, SERVER, ends.now)
    ends.exchange(4)


def _renew(ends: Ends, body: bytes) -> None:
    ends.dial(token=_TOKEN.pack())
    ends.exchange()
    challenge = packets.PacketCipher(_TOKEN.server_key, _TOKEN.client_key).open(ends.up[-1][0])
    assert challenge is not None
    ends.exchange(2)
    ends.now += 1.0
    ends.dialer.update(ends.now)
    resume = _give_cookie(ends)
    assert len(resume) == admission.RESUME_BYTES
    secret = ResumeSecret.derive(_TOKEN.client_key, _TOKEN.server_key, challenge)
    head = admission.header(admission.RENEWAL, resume[admission.ATTEMPT_AT : HEADER_BYTES])
    renewal = admission.seal(secret.server_key, head, body, ends.entropy)
    ends.dialer.receive(renewal, SERVER, ends.now)
    ends.exchange(4)
