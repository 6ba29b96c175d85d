cimport cython

cdef double _ECHO_EVERY_S, _NOTE_EVERY_S, _SILENCE_S


@cython.final
cdef class PathSize:
    cdef readonly Py_ssize_t limit
    cdef double echo_due_at
    cdef Py_ssize_t _largest_received, _noted_size
    cdef double _echo_sent_at, _echo_heard_at, _note_at, _probe_at, _probe_wait_s
    cdef list _unanswered
    cdef object _serial
    cdef dict _unfinished

    cdef on_received(self, Py_ssize_t size)
    cdef bint is_answered(self, double now) noexcept
    cdef on_sent(self, Py_ssize_t size, double rtt, double heard_at, double now)
    @cython.locals(oldest=double)
    cdef _judge(self, double lost_before, bint is_silent, double now)
