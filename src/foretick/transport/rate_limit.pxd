import cython


@cython.final
@cython.no_gc
cdef class TokenBucket:
    cdef readonly double tokens, filled_at
    cdef double _burst, _per_s

    cpdef resize(self, double burst, double per_s)
    cpdef refill(self, double now)
    cpdef take(self, double tokens)
    cpdef bint allows(self, double now) except -1
