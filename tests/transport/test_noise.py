"""FORETICK_NOISE_VECTORS names a file of test vectors, such as Cacophony's `cacophony.txt`."""

import json
import os
import random
from pathlib import Path

import pytest

from foretick.transport.admission import noise
from foretick.transport.ciphers import KeyPair

NAME = "Noise_NX_25519_ChaChaPoly_SHA256"


@pytest.fixture
def keys():
    chance = random.Random(0)
    return [KeyPair(chance.randbytes(32)) for _ in range(3)]


@pytest.mark.skipif("FORETICK_NOISE_VECTORS" not in os.environ, reason="no vectors were given")
def test_published_vectors():
    vectors = json.loads(Path(os.environ["FORETICK_NOISE_VECTORS"]).read_text())["vectors"]
    (vector,) = (vector for vector in vectors if vector.get("protocol_name") == NAME)
    payloads, expected = (
        [bytes.fromhex(message[part]) for message in vector["messages"]]
        for part in ("payload", "ciphertext")
    )
    ours, static, theirs = (
        KeyPair(bytes.fromhex(vector[name]))
        for name in ("init_ephemeral", "resp_static", "resp_ephemeral")
    )
    prologue = bytes.fromhex(vector["init_prologue"])

    first = noise.initiate(ours, payloads[0])
    reply, responder = noise.respond(prologue, first, static, theirs, payloads[1])
    initiator = noise.finish(prologue, first, ours, expected[1])
    assert [responder.payload, initiator.payload] == payloads[:2]
    for side in initiator, responder:
        transport = [
            noise.encrypt((side.initiator_key, side.responder_key)[index % 2], index // 2, payload)
            for index, payload in enumerate(payloads[2:])
        ]
        assert [first, reply, *transport] == expected
        assert side.handshake_hash.hex() == vector["handshake_hash"]


@pytest.mark.parametrize("we_initiate", [True, False])
def test_handshake_with_the_noiseprotocol_package(keys, we_initiate):
    package = pytest.importorskip("noise.connection")
    other = package.NoiseConnection.from_name(NAME.encode())
    other.set_prologue(b"prologue")
    if we_initiate:
        other.set_as_responder()
        other.set_keypair_from_private_bytes(package.Keypair.STATIC, bytes(range(32)))
        other.start_handshake()
        first = noise.initiate(keys[0])
        other.read_message(first)
        agreement = noise.finish(b"prologue", first, keys[0], bytes(other.write_message()))
        assert agreement.host_key == KeyPair(bytes(range(32))).public
        sending, receiving = agreement.initiator_key, agreement.responder_key
    else:
        other.set_as_initiator()
        other.start_handshake()
        reply, agreement = noise.respond(b"prologue", bytes(other.write_message()), *keys[1:])
        other.read_message(reply)
        sending, receiving = agreement.responder_key, agreement.initiator_key
    assert other.get_handshake_hash() == agreement.handshake_hash
    assert other.decrypt(noise.encrypt(sending, 0, b"ping")) == b"ping"
    assert noise.decrypt(receiving, 0, other.encrypt(b"pong")) == b"pong"


def test_changed_or_cut_reply_is_refused(keys):
    first = noise.initiate(keys[0])
    reply, _ = noise.respond(b"", first, *keys[1:])
    for at in range(len(reply)):
        for bad in reply[:at], reply[:at] + bytes([reply[at] ^ 1]) + reply[at + 1 :]:
            with pytest.raises(ValueError):
                noise.finish(b"", first, keys[0], bad)


def test_key_of_low_order_is_refused(keys):
    with pytest.raises(ValueError):
        noise.respond(b"", bytes(32), *keys[1:])
