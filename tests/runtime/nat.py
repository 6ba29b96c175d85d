"""A home router in front of one client, on loopback. It can change the client's port."""

import contextlib
import select
import socket
import threading

from tests.runtime.rig import port_of


def _socket():
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    return udp


class Nat(contextlib.AbstractContextManager):
    def __init__(self):
        self._inside = _socket()
        self._outside = [_socket()]
        self._open = True
        self.address = self._inside.getsockname()

    def lead_to(self, invite):
        self._thread = threading.Thread(target=self._run, args=(("127.0.0.1", port_of(invite)),))
        self._thread.start()

    def change_port(self):
        self._outside.append(_socket())

    def __exit__(self, *_):
        self._open = False
        self._thread.join()
        for udp in self._inside, *self._outside:
            udp.close()

    def _run(self, server):
        client = None
        while self._open:
            outside = self._outside[-1]
            for udp in select.select([self._inside, outside], [], [], 0.02)[0]:
                with contextlib.suppress(ConnectionResetError):
                    datagram, source = udp.recvfrom(2048)
                    if udp is outside:
                        self._inside.sendto(datagram, client)
                    else:
                        client = source
                        outside.sendto(datagram, server)
