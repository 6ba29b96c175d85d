"""netcode 1.02's encrypted packets.

    prefix      u8          sequence bytes << 4 | kind
    sequence    1-8 bytes   little-endian
    body        ChaCha20-Poly1305; the nonce is four zero bytes and the sequence as a u64

- A sequence number is never sealed twice under one key.
- Only an authentic packet moves the replay window.
"""

from array import array
from typing import Final

from foretick.transport.ciphers import Forged, decryptor, encryptor

VERSION: Final = 1
VERSION_INFO: Final = b"NETCODE 1.02\0"
PROTOCOL_ID: Final = b"Foretck" + bytes([VERSION])

REQUEST: Final = 0
DENIED: Final = 1
CHALLENGE: Final = 2
RESPONSE: Final = 3
KEEP_ALIVE: Final = 4
PAYLOAD: Final = 5
DISCONNECT: Final = 6
KIND_MASK: Final = 0x0F

TAG_BYTES: Final = 16
MAX_OVERHEAD: Final = 1 + 8 + TAG_BYTES

# The names below are C variables once compiled, and so cannot be imported.
_KIND_MASK = KIND_MASK
_TAG_BYTES = TAG_BYTES
_FIRST_GUARDED_KIND = KEEP_ALIVE  # this kind and later ones are checked for replays
_LAST_KIND = DISCONNECT
_SEQUENCE_BYTES = 8
_NONCE_PADDING = 4
_NONCE_BYTES = 12
_REPLAY_WINDOW = 256
_SMALLEST_BODY = [0, 0, 308, 308, 8, 1, 0]  # by kind
_LARGEST_BODY = [-1, 0, 308, 308, 8, 1200, 0]  # a request is never encrypted
_ASSOCIATED = tuple([VERSION_INFO + PROTOCOL_ID + bytes([prefix]) for prefix in range(256)])


def tail(data: bytes, start: int) -> bytes:
    """`data[start:]`, which compiles to a plain copy this way and to a slice object otherwise."""
    raw = data
    return raw[start : len(data)] if 0 <= start < len(data) else b""


class PacketCipher:
    """One token's pair of keys, with the counter and the replay window that go with them."""

    def __init__(self, send_key: bytes, receive_key: bytes) -> None:
        self.sequence = 0
        self.opened = 0  # the sequence number of the last packet that was opened
        self._encrypt = encryptor(send_key)
        self._decrypt = decryptor(receive_key)
        self._nonce = bytearray(_NONCE_BYTES)
        self._head = bytearray(1 + _SEQUENCE_BYTES)
        self._newest = 0
        self._seen = array("I", [0]) * (_REPLAY_WINDOW // 32)  # Sequence n is noted in bit n % 256.

    def parts(self, is_sending: bool) -> list[object]:
        """What every packet in one direction touches. See `server/rounds.py`."""
        keyed = self._encrypt if is_sending else self._decrypt
        return [self, keyed, getattr(keyed, "__self__", None)]

    def seal(self, kind: int, body: bytes) -> bytes:
        self.sequence += 1
        return self.seal_numbered(kind, body, self.sequence - 1)

    def seal_numbered(self, kind: int, body: bytes, sequence: int) -> bytes:
        head = self._head
        nonce = self._nonce
        width = 1
        for index in range(_SEQUENCE_BYTES):
            byte = (sequence >> (8 * index)) & 0xFF
            head[1 + index] = byte
            nonce[_NONCE_PADDING + index] = byte
            if byte:
                width = index + 1
        prefix = width << 4 | kind
        head[0] = prefix
        sealed = self._encrypt(nonce[:_NONCE_BYTES], body, _ASSOCIATED[prefix])
        start = head[: 1 + width]  # bytes when compiled, a bytearray when not
        return (start if isinstance(start, bytes) else bytes(start)) + sealed

    def open(self, datagram: bytes) -> bytes | None:
        """The body, or None if the packet is malformed, forged or a replay."""
        if len(datagram) == 0:
            return None
        prefix = datagram[0]
        kind = prefix & _KIND_MASK
        width = prefix >> 4
        if kind > _LAST_KIND or width < 1 or width > _SEQUENCE_BYTES:
            return None
        size = len(datagram) - 1 - width - _TAG_BYTES
        if size < _SMALLEST_BODY[kind] or size > _LARGEST_BODY[kind]:
            return None

        nonce = self._nonce
        sequence = 0
        for index in range(_SEQUENCE_BYTES):
            byte = datagram[1 + index] if index < width else 0
            nonce[_NONCE_PADDING + index] = byte
            sequence |= byte << (8 * index)
        guarded = kind >= _FIRST_GUARDED_KIND
        if guarded and self._is_replay(sequence):
            return None
        try:
            body = self._decrypt(
                nonce[:_NONCE_BYTES], tail(datagram, 1 + width), _ASSOCIATED[prefix]
            )
        except Forged:
            return None
        if guarded:
            self._note(sequence)
        return body

    def _is_replay(self, sequence: int) -> bool:
        # Subtracts, since adding the window would overflow near the top of 64 bits.
        if sequence > self._newest:
            return False
        if self._newest - sequence >= _REPLAY_WINDOW:
            return True
        place = sequence % _REPLAY_WINDOW
        return self._seen[place // 32] >> place % 32 & 1 != 0

    def _note(self, sequence: int) -> None:
        one = 1  # unsigned once compiled
        if sequence > self._newest:
            # The numbers that were skipped take over the bits of those that leave the window.
            for back in range(1, min(sequence - self._newest, _REPLAY_WINDOW)):
                place = (sequence - back) % _REPLAY_WINDOW
                self._seen[place // 32] &= ~(one << place % 32)
            self._newest = sequence
        place = sequence % _REPLAY_WINDOW
        self._seen[place // 32] |= one << place % 32
        self.opened = sequence
