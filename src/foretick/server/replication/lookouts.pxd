import cython

cimport foretick.world.native as native
from foretick.world.native cimport word

cdef int _UNSEEN, _KEPT, _SEEN, _MOST_CELLS, _NUMBERS
cdef double _LAST_CELL


@cython.final
cdef class Lookouts:
    cdef readonly word count
    cdef double[::1] _numbers
    cdef word[::1] _first, _listings
    cdef word _capacity, _listed
    cdef double _per_unit
    cdef bint _is_flat

    @cython.locals(bucket=word)
    cpdef clear(self, word count, double cell, int axes)
    @cython.locals(
        left=word, right=word, top=word, bottom=word, near=word, far=word, at=word, layer=word,
        row=word, column=word, bucket=word,
    )
    cdef bint add(
        self, double x, double y, double z, double enter, double most_enter, double stay, double most
    ) except -1
    @cython.locals(
        layer=word, listing=word, verdict=int, at=word, dx=double, dy=double, dz=double,
        squared=double, enter=double, stay=double,
    )
    cdef int judge(
        self, double x, double y, double z, double enter_margin, double stay_margin
    ) except -1
    cdef inline word _cell(self, double coordinate) noexcept
    cdef inline word _bucket(self, word column, word row, word layer) noexcept
