import cython

cimport foretick.world.native as native
from foretick.world.native cimport unsigned_span, unsigned_word, word

cdef word _NO_LIMIT
cdef int _PEEKED_BITS


@cython.final
cdef class Writer:
    cdef readonly word position, limit
    cdef unsigned_word[::1] _words

    cpdef int clear(self, word limit=*) except -1
    @cython.locals(at=word, used=int, words=unsigned_span, top=unsigned_word)
    cpdef int write(self, word value, int count) except -1
    @cython.locals(at=word, used=int, top=unsigned_word)
    cpdef word bits_at(self, word start, int count) except -1
    @cython.locals(count=int)
    cpdef int copy(self, Writer other, word start, word stop) except -1
    @cython.locals(shifted=word, length=int)
    cpdef int write_count(self, word value, int order) except -1
    cpdef int write_signed(self, word value, int order) except -1
    cpdef int write_word(self, word value) except -1
    cpdef write_words(self, list values)
    @cython.locals(byte="unsigned char")
    cpdef write_bytes(self, bytes data)
    cpdef bytes finish(self)
    cdef int _grow_and_write(self, word value, int count) except -1


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class Reader:
    cdef readonly word position
    cdef bytes _data
    cdef word _end

    @cython.locals(eight=unsigned_word)
    cpdef word peek(self) noexcept
    cpdef int skip(self, word count) except -1
    cpdef int flag(self) except -1
    @cython.locals(value=word)
    cpdef word read(self, int count) except -1
    @cython.locals(length=int, zeros=int)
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
