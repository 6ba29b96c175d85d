"""Against netcode's C reference, on loopback.

FORETICK_NETCODE_CLIENT and FORETICK_NETCODE_SERVER name its two sample programs, changed to use
our protocol id and 1,000-byte payloads, and to print "payload" for each that they receive. They
take the server's address as their argument, and abort if a payload is not the bytes 0, 1, 2...
"""

import contextlib
import os
import signal
import socket
import subprocess
import time

import pytest

from foretick.transport import Dialer, Listener, issue_token, reasons
from foretick.transport.address import describe

SAMPLE_KEY = bytes.fromhex("606abe6ec91910ea9a6562f66f2b30e44371d62cd19927266b3c60f4b715aba1")
PAYLOAD = bytes(index % 256 for index in range(1, 1000))  # the leading 0 is our idle channel


@pytest.fixture(params=[(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")], ids=["v4", "v6"])
def bind(request):
    family, host = request.param

    def bind():
        udp = stack.enter_context(socket.socket(family, socket.SOCK_DGRAM))
        try:
            udp.bind((host, 0))
        except OSError:
            pytest.skip(f"this machine has no {host}")
        udp.settimeout(0.01)
        return udp, udp.getsockname()[:2]

    with contextlib.ExitStack() as stack:
        yield bind


@contextlib.contextmanager
def reference(variable, address):
    if variable not in os.environ:
        pytest.skip(f"{variable} is not set")
    command = [os.environ[variable], describe(address)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def pump(udp, outbox, end, until):
    """Runs one end until `until(payloads, events)`, and returns both lists."""
    payloads, events = [], []
    deadline = time.time() + 10
    while True:
        while outbox:
            udp.sendto(*outbox.pop(0))
        if until(payloads, events):
            return payloads, events
        assert time.time() < deadline
        with contextlib.suppress(TimeoutError):
            datagram, source = udp.recvfrom(2048)
            if received := end.receive(datagram, source[:2], time.time()):
                session, payload = received if type(received) is tuple else (end.session, received)
                payloads.append(payload)
                session.send(PAYLOAD, time.time())
        events += end.update(time.time()) or []


@pytest.mark.parametrize("we_part", [True, False])
def test_our_client_with_its_server(bind, we_part):
    (udp, _), (placeholder, address) = bind(), bind()
    placeholder.close()
    with reference("FORETICK_NETCODE_SERVER", address) as server:
        now, outbox = time.time(), []
        options = {"client_id": 1, "name": None, "unix_time": now, "lifetime_s": 30}
        token = issue_token(SAMPLE_KEY, [address], entropy=os.urandom, **options)
        dialer = Dialer(outbox, now, epoch=0.0, entropy=os.urandom, token=token)
        payloads, _ = pump(udp, outbox, dialer, lambda payloads, _: len(payloads) == 30)
        if we_part:
            dialer.close(time.time())
            pump(udp, outbox, dialer, lambda *_: True)
            time.sleep(0.2)
        server.send_signal(signal.SIGINT)
        pump(udp, outbox, dialer, lambda *_: dialer.status == "closed")
        output, _ = server.communicate(timeout=5)
    assert set(payloads) == {PAYLOAD} and output.count("payload\n") >= 20
    assert server.returncode == 0 and "timed out" not in output
    assert (output.index("server disconnected client 0") < output.index("shutting down")) == we_part
    assert dialer.reason == (reasons.LEFT if we_part else reasons.CLOSED_BY_SERVER)


@pytest.mark.parametrize("we_part", [True, False])
def test_its_client_with_our_server(bind, we_part):
    udp, address = bind()
    outbox = []
    # The sample mints its own token, dated to the second, which must not predate the server.
    options = {"max_sessions": 4, "token_key": SAMPLE_KEY, "public_address": address}
    listener = Listener(outbox, time.time() - 2, epoch=0.0, entropy=os.urandom, **options)
    with reference("FORETICK_NETCODE_CLIENT", address) as client:
        payloads, (opened,) = pump(udp, outbox, listener, lambda payloads, _: len(payloads) == 30)
        if we_part:
            # The sample would abort on a payload with a reason in it.
            opened.session.close(None, time.time())
            pump(udp, outbox, listener, lambda *_: True)
        else:
            client.send_signal(signal.SIGINT)
            _, (closed,) = pump(udp, outbox, listener, lambda _, events: events)
            assert closed.reason == reasons.LEFT
        output, _ = client.communicate(timeout=3)
    assert set(payloads) == {PAYLOAD} and output.count("payload\n") >= 20
    assert client.returncode == 0 and "timed out" not in output
