import cython

cimport foretick.world.native as native
from foretick.wire.selection cimport SharedState
from foretick.world.native cimport word, words_t

cdef word _MOST_COLUMNS, _EXPONENT_SHIFT, _LARGEST_WORD, _MEMORY_TICKS


@cython.final
cdef class Motions:
    cdef readonly word tick
    cdef public double demand
    cdef SharedState _last, _earlier
    cdef word[::1] notes, _last_notes

    @cython.locals(table=Py_ssize_t)
    cpdef update(self, SharedState state)
    @cython.locals(
        rows=list, first=word, last=SharedState, last_first=word, last_rows=list, place=Py_ssize_t,
        slot=Py_ssize_t, id=word, at=word,
    )
    cdef int _follow(self, SharedState state, Py_ssize_t table) except -1
    @cython.locals(
        width=Py_ssize_t, now=words_t, last=words_t, earlier=words_t, columns=word, column=int,
        is_same_way=bint, earlier_rows=list, rest=word, is_even=bint,
    )
    cdef _note(self, Py_ssize_t table, word at, word last_at, bytes row, bytes last_row)
