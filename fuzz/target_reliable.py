"""The reliable channel: against a hostile end, and between honest ends on a hostile network."""

from foretick.transport import MAX_PAYLOAD
from foretick.transport.reliable import ReliableChannel
from fuzz.inputs import fit, pack_steps, steps

FORGE, SEND, DELIVER, LOSE, HOLD, RESTART = ACTIONS = range(6)

_LIMIT = 5000
_FIRST_NUMBER = 2**32 - 3  # so that the numbers wrap
_RTT_S = 0.05


def seeds() -> list[bytes]:
    sender, receiver = _channel(), _channel()
    for message in b"", b"one", bytes(200):
        sender.send_reliable(message)
    data = sender.write(MAX_PAYLOAD, _RTT_S, 0.0)
    receiver.read(data, [], _RTT_S, 0.0)
    ack = receiver.write(MAX_PAYLOAD, _RTT_S, 0.0)
    early = b"\3" + b"\xfd\xff\xff\xff\1\5" + b"\1" + b"\1\0\0\0\3\0" + b"\xff\xff\x7f"
    honest = [(SEND, b"\xffa"), (LOSE, b"\xff"), (HOLD, b"\x40"), (SEND, b"\1b"), (RESTART, b"")]
    return [
        pack_steps((FORGE, data), (FORGE, ack), (FORGE, early)),
        pack_steps((SEND, b"\xffa"), (DELIVER, b"\xff"), (FORGE, ack), (DELIVER, b"\x20")),
        pack_steps(*honest, (DELIVER, b"\xff"), *honest),
    ]


def run(data: bytes) -> None:
    sender, receiver, victim = _channel(), _channel(), _channel()
    victim.send_reliable(bytes(_LIMIT))
    posted: list[bytes] = []
    inbox: list[bytes] = []
    held: list[bytes] = []
    now = 0.0

    def carry(action: int, room: int) -> None:
        body = sender.write(room, _RTT_S, now)
        assert len(body) <= 1 + room
        if action != LOSE:
            held.append(body)
        while action == DELIVER and held:
            assert receiver.read(held.pop() + b"rest", inbox, _RTT_S, now) == b"rest"
            assert sender.read(receiver.write(room, _RTT_S, now), [], _RTT_S, now) == b""

    for action, body in steps(data, len(ACTIONS)):
        now += 0.1
        fraction = fit(body, 1)[0] / 255
        if action == FORGE and body:
            _forge(victim, body, now)
        elif action == SEND and len(posted) < 50:
            posted.append(fit(body * 20, int(fraction * _LIMIT)))
            sender.send_reliable(posted[-1])
        elif action == RESTART:
            sender.restart()
        else:
            carry(action, int(fraction * MAX_PAYLOAD))
        assert inbox == posted[: len(inbox)]

    for _ in range(2000):
        if sender.sender.backlog == 0:
            break
        now += 0.5
        carry(DELIVER, MAX_PAYLOAD)
    assert inbox == posted and sender.sender.backlog == 0


def _channel() -> ReliableChannel:
    return ReliableChannel(_LIMIT, _LIMIT, _FIRST_NUMBER)


def _forge(victim: ReliableChannel, body: bytes, now: float) -> None:
    inbox: list[bytes] = []
    assert len(victim.write(MAX_PAYLOAD, _RTT_S, now)) <= 1 + MAX_PAYLOAD
    rest = victim.read(body, inbox, _RTT_S, now)
    assert not inbox if rest is None else body.endswith(rest)
    assert all(len(message) <= _LIMIT for message in inbox)
    assert victim.sender.backlog >= 0
