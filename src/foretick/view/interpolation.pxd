import cython

cimport foretick.world.native as native
from foretick.view.blending cimport Blend
from foretick.world.native cimport word


@cython.final
cdef class Track:
    cdef readonly list states, ticks
    cdef readonly object known, shown
    cdef readonly double tick, then, reach

    @cython.locals(place=Py_ssize_t)
    cdef Py_ssize_t place_at(self, double tick) except -1
    cdef list lifetime(self, Py_ssize_t table, word id)


@cython.final
cdef class TrackCursor:
    cdef Blend blend
    cdef word shown_tick
    cdef bytes start, end
    cdef bint is_cut
    cdef Track _track
    cdef list _before, _after
    cdef double _tick, _share, _ticks
    cdef Py_ssize_t place, _table

    @cython.locals(place=Py_ssize_t)
    cdef seek(self, Track track, double tick)
    @cython.locals(place=Py_ssize_t, blend=Blend)
    cdef bint sample(self, word id, Py_ssize_t likely) except -1


cdef Py_ssize_t place_near(list rows, word id, Py_ssize_t likely) except -2
@cython.locals(places=list, other=Py_ssize_t, place=Py_ssize_t, id=word, same=Py_ssize_t)
cpdef list missing_from(list rows, list others)
