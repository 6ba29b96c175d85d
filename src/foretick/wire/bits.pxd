import cython

cimport foretick.world.native as native
from foretick.world.native cimport word

cdef word _NO_LIMIT


@cython.final
cdef class Writer:
    cdef readonly word position, limit
    cdef word _pending
    cdef unsigned char[::1] _buffer

    cpdef int clear(self, word limit=*) noexcept
    cpdef int write(self, word value, int count) except -1
    @cython.locals(fitting=int, first=word)
    cdef int _write_and_store(self, word value, int count) except -1
    @cython.locals(shifted=word, length=int)
    cpdef int write_count(self, word value, int order) except -1
    cpdef write_signed(self, word value, int order)
    cpdef write_word(self, word value)
    cpdef write_words(self, list values)
    @cython.locals(byte="unsigned char")
    cpdef write_bytes(self, bytes data)
    @cython.locals(first=word, place=Py_ssize_t)
    cpdef word value(self) except -1
    cpdef bytes finish(self)
    @cython.locals(at=Py_ssize_t)
    cdef int _store(self, word four_bytes) except -1
    cdef _grow(self)


@cython.final
cdef class Reader:
    cdef readonly word position
    cdef bytes _data
    cdef word _end

    @cython.locals(position=word, byte="unsigned char")
    cpdef int flag(self) except -1
    @cython.locals(value=word, left=int, taken=int, byte="unsigned char")
    cpdef word read(self, int count) except -1
    @cython.locals(length=int)
    cpdef word read_count(self, int order) except -1
    @cython.locals(value=word)
    cpdef word read_small(self, int order, word most) except -1
    cpdef word read_length(self, int order) except -1
    @cython.locals(value=word)
    cpdef word read_signed(self, int order) except? -1
    @cython.locals(size=word)
    cpdef word read_word(self) except? -1
    cpdef list read_words(self)
    cpdef bytes read_bytes(self)
    @cython.locals(left=word)
    cpdef finish(self)


@cython.locals(half=word)
cpdef word unwrap(word low_bits, int count, word near) except? -1
