cimport cython

from foretick.transport.reliable cimport ReliableChannel
from foretick.transport.session cimport Session

cdef int _KIND_MASK, _REQUEST, _RESPONSE, _KEEP_ALIVE, _PAYLOAD, _DISCONNECT
cdef double _SILENCE_S


@cython.final
cdef class Listener:
    cdef readonly str fingerprint
    cdef list _outbox, _admitted, _events
    cdef dict _by_address, _closing
    cdef object _entropy, _slots, _issuer, _server_handshake
    cdef double _epoch, _timers_at, _expiry_at
    cdef long long _dropped

    @cython.locals(kind=int, session=Session, payload=bytes)
    cpdef tuple receive(self, bytes datagram, address, double now)

    @cython.locals(session=Session, events=list)
    cpdef list update(self, double now)

    cdef _on_handshake(self, int kind, bytes datagram, address, double now)

    @cython.locals(session=Session)
    cdef _run_timers(self, double now)
