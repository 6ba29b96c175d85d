cimport cython


@cython.final
cdef class Segment:
    cdef readonly bytes data
    cdef double sent_at, first_sent_at
    cdef long long tries
    cdef bint in_flight


@cython.final
cdef class ReliableSender:
    cdef readonly long long backlog
    cdef readonly bint stalled
    cdef double due_at
    cdef object _window
    cdef bytearray _unsent
    cdef dict _unacked
    cdef long long _next_number, _bytes_in_flight
    cdef double _overtaken_before

    @cython.locals(before=Py_ssize_t, length=Py_ssize_t)
    cdef send_reliable(self, message)

    cdef send_farewell(self, bytes reason)

    @cython.locals(segment=Segment)
    cdef restart(self, bint unpaced)

    @cython.locals(segment=Segment, written=list, waiting=list)
    cdef list write(self, Py_ssize_t room, double rtt, double now)

    @cython.locals(segment=Segment, size=Py_ssize_t, timed_from=double)
    cdef acknowledge(self, missing, bits, double rtt, double now)

    cdef bint _can_cut(self)
    cdef _cut(self, Py_ssize_t room)

    @cython.locals(segment=Segment, timeout=double, overtaken=double, lost_from=double, wait=double)
    cdef _find_losses(self, double rtt, double now)

    @cython.locals(segment=Segment, timeout=double, overtaken=double, soonest=double, wait=double)
    cdef double _next_timeout(self, double rtt)


@cython.final
cdef class ReliableReceiver:
    cdef double due_at
    cdef readonly bint broken
    cdef readonly bytes farewell
    cdef bint _farewell_is_next
    cdef long long _limit, _missing, _segments_since_ack
    cdef dict _early
    cdef bytearray _stream

    cdef take(self, number, bytes data, list inbox)
    cdef bytes write(self, Py_ssize_t room, double now)

    @cython.locals(stream=bytearray, length=Py_ssize_t, start=Py_ssize_t, more=bint)
    cdef _split(self, list inbox)


@cython.final
cdef class ReliableChannel:
    cdef readonly double due_at
    cdef readonly ReliableSender sender
    cdef readonly ReliableReceiver receiver
    cdef long long _send_limit

    cpdef send_reliable(self, message)
    cpdef restart(self, bint unpaced=*)
    cpdef bytes write(self, Py_ssize_t room, double rtt, double now)
    cpdef bytes read(self, bytes body, list inbox, double rtt, double now)
    cdef _schedule(self)
