import cython

cimport foretick.world.native as native
from foretick.wire.bits cimport Reader, Writer
from foretick.world.native cimport word, word_span

cdef int _PEEKED_BITS, _MAX_LENGTH


@cython.final
cdef class Code:
    cdef readonly dict lengths
    cdef readonly bint escaped
    cdef word[::1] _keys, _per_length, _table
    cdef word _places, _escape_bits, _escape_key
    cdef int _escape_length

    @cython.locals(at=Py_ssize_t)
    cdef _add(self, word key, word bits, int length)
    @cython.locals(place=Py_ssize_t)
    cdef Py_ssize_t _find(self, word key) except -1
    @cython.locals(at=Py_ssize_t)
    cpdef int packed(self, word key) except -1
    @cython.locals(at=Py_ssize_t)
    cpdef bint write(self, Writer out, word key) except -1
    @cython.locals(ahead=word, per_length=word_span, offset=word, first=word, length=Py_ssize_t, key=word)
    cpdef word read(self, Reader source) except? -1


@cython.locals(key=object)
cpdef Code read_code(Reader source)
