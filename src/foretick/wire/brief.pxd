import cython

cimport foretick.world.native as native
from foretick.wire.selection cimport Selection
from foretick.world.native cimport word, word_span, words_t


@cython.final
cdef class RecentSnapshots:
    cdef readonly word oldest_tick
    cdef word[::1] blanked
    cdef list _tables, _selections

    cpdef int clear(self) except -1
    cpdef int add(self, word tick, list tables, Selection selection) except -1
    @cython.locals(
        blanked=word_span, place=Py_ssize_t, tables=list, selection=Selection, slot=Py_ssize_t, sent=words_t,
        column=Py_ssize_t,
    )
    cdef bint blank(self, Py_ssize_t table, words_t words, words_t default, Py_ssize_t width) except -1


@cython.locals(words=list, blanks=list, column=Py_ssize_t)
cdef bytes filled_in(bytes blanked, bytes default, bytes newest)
