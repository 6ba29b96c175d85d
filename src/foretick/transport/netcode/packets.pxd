cimport cython

cdef int _KIND_MASK, _TAG_BYTES, _FIRST_GUARDED_KIND, _LAST_KIND, _SEQUENCE_BYTES, _NONCE_PADDING
cdef int _NONCE_BYTES
cdef unsigned int _REPLAY_WINDOW
cdef int _SMALLEST_BODY[7]
cdef int _LARGEST_BODY[7]
cdef tuple _ASSOCIATED


@cython.locals(raw=cython.p_const_char)
cpdef bytes tail(bytes data, Py_ssize_t start)


@cython.final
cdef class PacketCipher:
    cdef public unsigned long long sequence
    cdef readonly unsigned long long opened
    cdef object _encrypt, _decrypt
    cdef unsigned char _nonce[12]
    cdef unsigned char _head[9]
    cdef unsigned long long _newest
    cdef unsigned int _seen[8]

    cpdef bytes seal(self, int kind, bytes body)

    @cython.locals(
        head=cython.p_uchar, nonce=cython.p_uchar, width=int, index=int, byte=cython.uchar,
        prefix=int, sealed=bytes, start=bytes,
    )
    cpdef bytes seal_numbered(self, int kind, bytes body, unsigned long long sequence)

    @cython.locals(
        prefix=int, kind=int, width=int, size=Py_ssize_t, nonce=cython.p_uchar, index=int,
        sequence=cython.ulonglong, byte=cython.ulonglong, guarded=bint,
    )
    cpdef bytes open(self, bytes datagram)

    @cython.locals(place=cython.uint)
    cdef bint _is_replay(self, unsigned long long sequence) noexcept

    @cython.locals(one=cython.uint, back=cython.ulonglong, place=cython.uint)
    cdef void _note(self, unsigned long long sequence) noexcept
