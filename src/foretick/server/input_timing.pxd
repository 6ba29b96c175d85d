import cython

cimport foretick.world.native as native
from foretick.world.native cimport word

cdef double _EVERY_S, _SOONEST_S
cdef Py_ssize_t _MAX_SAMPLES


@cython.final
cdef class InputTiming:
    cdef list _late
    cdef word _on_time, _serial, _count
    cdef double _packet_at, _reported_at, _wait_s, _lost_s, _slowness
    cdef word _samples[512]

    cpdef add_packet(self, word serial, double now)
    cpdef add_input(self, word stamp, double early_s, bint on_time)
    cpdef add_late_notes(self, list notes, word acknowledged)
    cpdef hurry(self)
    cpdef bint due(self, double now) noexcept
    @cython.locals(early_ms=list, gaps=list, expected=word, stamp=word, mean_ms=word, each=word, place=word)
    cpdef bytes report(self, word tick, double tick_at, word expired, double now)
