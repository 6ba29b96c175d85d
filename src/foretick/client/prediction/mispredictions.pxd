import cython

cimport foretick.world.native as native
from foretick.world.native cimport word, words_t

cdef Py_ssize_t _OWNER


@cython.final
cdef class Mispredictions:
    cdef readonly object by_field
    cdef readonly word snapshots
    cdef word _player_id
    cdef dict _layouts

    @cython.locals(wrong=list, row=bytes, place=Py_ssize_t, id=word)
    cdef bint _compare(self, layout, list started, list predicted, list actual) except -1
    @cython.locals(width=Py_ssize_t, ours=words_t, theirs=words_t, column=Py_ssize_t, names=set)
    cdef set _differing(self, layout, bytes row, bytes actual)
