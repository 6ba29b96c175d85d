import cython

from foretick.view.blending cimport Blend
from foretick.view.spring cimport Spring, SpringStep
from foretick.world.native cimport word

cdef double _SLIDE_UP, _SLIDE_BACK, _CAUGHT_UP_TICKS


@cython.final
@cython.no_gc
cdef class Pose:
    cdef word id, shown_tick
    cdef Spring spring
    cdef bytes row, last_row
    cdef Py_ssize_t place, track_place
    cdef bint is_near, is_still, is_stale, had_speed
    cdef double tick, then, slide, late, late_speed

    @cython.locals(least=double, most=double)
    cdef slide_towards(self, double target, double ticks)
    @cython.locals(late=double, speed=double)
    cdef catch_up(self, SpringStep step)
    @cython.locals(part=Py_ssize_t)
    cdef follow(self, Blend blend)
    @cython.locals(part=Py_ssize_t)
    cdef correct(self, Blend blend)
    @cython.locals(speed=double, part=Py_ssize_t)
    cdef double speed(self, Blend blend) except -1
    @cython.locals(first=Py_ssize_t, dot=double, part=Py_ssize_t)
    cdef _agree_in_sign(self, Blend blend)
