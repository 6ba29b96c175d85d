import cython

cimport foretick.world.native as native
cimport foretick.world.spatial.positions as positions
from foretick.world.native cimport word, words_t

cdef double _STRAIGHT


@cython.final
cdef class Blend:
    cdef Py_ssize_t count, _width, _teleports
    cdef double[::1] values, slopes, wraps, _start, _lows, _highs, _times, _over
    cdef word[::1] _columns
    cdef list axes, rotations, _real_parts

    cdef word teleports(self, bytes row) except? -1
    @cython.locals(words=words_t, part=Py_ssize_t, number=word)
    cdef load(self, bytes row)
    @cython.locals(part=Py_ssize_t, first=Py_ssize_t, way=double)
    cdef mix(self, bytes start, bytes end, double share, double ticks)
    @cython.locals(wrap=double)
    cdef double confined(self, Py_ssize_t part, double value) except? -1
    @cython.locals(
        place=Py_ssize_t, first=Py_ssize_t, squared=double, part=Py_ssize_t, length=double
    )
    cdef normalize(self)
    @cython.locals(dot=double, part=Py_ssize_t)
    cdef _take_the_shortest_arc(self, Py_ssize_t first)
    @cython.locals(
        dot=double, part=Py_ssize_t, angle=double, sine=double, of_start=double, of_end=double,
        start=double,
    )
    cdef _turn(self, Py_ssize_t first, double share, double ticks)
