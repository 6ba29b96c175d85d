import cython

cimport foretick.world.native as native
from foretick.view.interpolation cimport Track
from foretick.world.native cimport word


@cython.final
cdef class TableTracks:
    cdef Track near, far
    cdef list rows, _started, _near_rows, _far_rows, _last_near_rows
    cdef dict leaving, gone
    cdef double far_lag, _grace_ticks
    cdef Py_ssize_t _table
    cdef bint _is_predicted

    @cython.locals(near=Track, far=Track)
    cdef update(self, sources)
    @cython.locals(track=Track)
    cdef Track track(self, bint is_near)
    cdef bint is_near(self, word id, bint was_near) except -1
    cdef bint was_near(self, word id) except -1
    cdef bint holds(self, state, word id) except -1
    cdef bytes row_in(self, state, word id)
    @cython.locals(near=Track)
    cdef note_gone(self, word id)
    cdef renumber(self, renumbering, list drawn)
    cdef _forget_the_gone(self, past_tick)
    @cython.locals(
        near=list, started=list, rows=list, place=Py_ssize_t, start=Py_ssize_t, row=bytes, id=word,
        is_near=bint,
    )
    cdef list _merged(self)
