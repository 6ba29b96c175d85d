import cython

cimport foretick.world.native as native
from foretick.wire.selection cimport SharedState, SharedTable
from foretick.world.native cimport word, word_span, words_t

cdef word _AGE_BITS, _OLDEST, _MOST_COLUMNS, _EXPONENT_SHIFT, _LARGEST_WORD, _MEMORY_TICKS


@cython.final
cdef class Motions:
    cdef readonly word tick
    cdef public double demand
    cdef SharedState _last, _earlier
    cdef word[::1] notes, _last_notes
    cdef int[::1] _slots, _last_slots

    @cython.locals(number=Py_ssize_t, table=Py_ssize_t)
    cpdef update(self, SharedState state)
    @cython.locals(
        table=SharedTable, last=SharedTable, earlier=SharedTable, first=word, last_first=word,
        ids=word_span, last_ids=word_span, width=Py_ssize_t, place=Py_ssize_t, slot=Py_ssize_t, note=word,
        now=words_t, before=words_t, earliest=words_t,
    )
    cdef int _follow(self, SharedState state, Py_ssize_t number) except -1


@cython.locals(columns=word, column=int, is_same_way=bint, rest=word, is_even=bint)
cdef word _next_note(word note, words_t now, words_t last, words_t earlier, Py_ssize_t width) noexcept
