import cython

cimport foretick.world.native as native
from foretick.world.native cimport word, words_t

cdef word _REMOVE, _CHANGE, _ADD, _MAX_STEADY


cpdef put(bytearray out, word number)

@cython.locals(words=words_t, column=Py_ssize_t)
cpdef put_words(bytearray out, bytes row, Py_ssize_t start, Py_ssize_t stop)

cpdef word extrapolate(word last, word earlier) noexcept


@cython.final
cdef class TableEncoder:
    cdef Py_ssize_t _width
    cdef word[::1] _steady
    cdef list _rows, _earlier

    cpdef write(self, bytearray out, list rows)
    @cython.locals(olds=list, earlier=list, place=Py_ssize_t, kept=word, row=bytes, id=word)
    cdef list _write_edits(self, bytearray out, list rows)
    @cython.locals(
        words=words_t, last=words_t, earlier=words_t, written=Py_ssize_t, column=Py_ssize_t,
        expected=word,
    )
    cdef _write_change(self, bytearray out, bytes row, bytes old, bytes older)
