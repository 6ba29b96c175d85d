import cython

cimport foretick.world.native as native
from foretick.world.native cimport word, words_t


@cython.final
cdef class Track:
    cdef readonly list states, ticks
    cdef readonly bint is_past, is_predicted
    cdef readonly double tick, elapsed, reach


@cython.final
cdef class TrackCursor:
    cdef Py_ssize_t count
    cdef double[::1] values, wraps
    cdef word teleports
    cdef list after, _before
    cdef double _share
    cdef Py_ssize_t _table, _width, _teleports, _place_before, _place_after
    cdef word[::1] _columns
    cdef double[::1] _times, _over

    @cython.locals(place=Py_ssize_t, later=word, earlier=word)
    cdef seek(self, Track track, double tick)
    @cython.locals(
        start=bytes, end=bytes, place=Py_ssize_t, has_end=bint, first=words_t, last=words_t,
        blends=bint, part=Py_ssize_t, column=Py_ssize_t, value=double,
    )
    cdef sample(self, word id, bytes otherwise)
    @cython.locals(wrap=double)
    cdef double short_way(self, Py_ssize_t part, double difference) except? -1
    cdef double _value(self, Py_ssize_t part, word number) except? -1


cdef Py_ssize_t _find(list rows, word id, Py_ssize_t likely) except -2
