cimport cython

from foretick.transport.path_size cimport PathSize
from foretick.transport.reliable cimport ReliableChannel
from foretick.transport.netcode.packets cimport PacketCipher, tail

cdef int _MAX_PAYLOAD, _SMALL_BODY, _ECHO_BYTES, _PAYLOAD, _KIND_MASK, _TRICKLE_BYTES, _TRICKLE_BACKLOG
cdef double _KEEP_ALIVE_S, _PIGGYBACK_WAIT_S, _TRICKLE_WAIT_S
cdef bytes _IDLE


cdef bint _is_reserved(unsigned char byte) noexcept


@cython.final
cdef class Session:
    cdef public bint connected, narrow
    cdef public object address, name
    cdef public double rtt
    cdef public long long bytes_sent, bytes_received, backlog
    cdef public list inbox

    cdef public ReliableChannel channel
    cdef public PacketCipher cipher
    cdef public bint muted
    cdef public double heard_at
    cdef public object ended

    cdef list _outbox
    cdef PathSize _path
    cdef bytes _keep_alive_body
    cdef bint _confirmed
    cdef double _sent_at, _piggyback_until, _closing_since

    @cython.locals(room=Py_ssize_t, head=bytes, trickles=bint, is_bare=bint)
    cpdef send(self, bytes payload, double now)

    cpdef int last_sent(self, int bits) except -1
    cpdef int last_heard(self, int bits) except -1
    cpdef send_reliable(self, bytes message)

    @cython.locals(body=bytes)
    cpdef bytes accept(self, bytes datagram, double now)

    cpdef flush(self, double now)
    cpdef keep_alive(self, double now)
    cdef bint _trickles(self) noexcept
    cdef bytes _read_body(self, bytes body, double now)
    cdef bytes _read_channel(self, bytes body, double now)
    cdef _drain(self, double now)
    cdef _send_payload_packet(self, bytes body, double now)
    cdef _send_whole(self, bytes body, double now)

    @cython.locals(datagram=bytes)
    cdef _send_packet(self, int kind, bytes body, double now)
