import cython

from foretick.world.native cimport word


@cython.final
cdef class InputQueue:
    cdef readonly word received, consumed, expired, late_ticks, aimed_stamp
    cdef object _layout
    cdef bytes _default, _held
    cdef word _hold_ticks, _lifetime_ticks, _held_since
    cdef list _rows
    cdef tuple _pending_once
    cdef Py_ssize_t _first, _count
    cdef word[::1] _stamps

    @cython.locals(place=Py_ssize_t)
    cpdef add(self, word stamp, bytes row)
    cpdef bytes take(self, word tick)
    cpdef bint has_pending_once(self) noexcept
    cdef _grow(self)
    cdef _consume(self, word tick)
