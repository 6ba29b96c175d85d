import cython

cimport foretick.world.native as native
from foretick.server.replication.interest cimport Interest
from foretick.wire.baseline cimport BaselineTable, TableDiff, word_array
from foretick.world.native cimport word
from foretick.world.spatial.positions cimport Locator

cdef word _NEW, _BAND_SHIFT, _BANDS


@cython.final
cdef class Backlog:
    cdef word made_at
    cdef set strays
    cdef Py_ssize_t next, size, _settled
    cdef word[::1] _ids, _indices, _bands
    cdef list _rows, _in_flight
    cdef TableDiff _newcomers

    @cython.locals(
        rows=list, player_id=word, bands=word_array, starts=word_array, edit=Py_ssize_t,
        index=Py_ssize_t, row=bytes, band=word, last_band=word, place=Py_ssize_t,
    )
    cdef rank(self, TableDiff diff, Locator locator, Interest interest, dict group_of, word nearest_first)
    @cython.locals(diff=TableDiff, edit=Py_ssize_t, index=Py_ssize_t, stop=Py_ssize_t, place=Py_ssize_t)
    cdef update(self, list held, list rows, word acknowledged, word newest_lost)
    cdef Py_ssize_t index_of(self, Py_ssize_t place) except -2
    cdef double distance_of(self, Py_ssize_t place) except -1
    cdef on_sent(self, Py_ssize_t stop, word tick)
