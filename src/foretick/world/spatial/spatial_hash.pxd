import cython

cimport foretick.world.native as native
cimport foretick.world.spatial.positions as positions
from foretick.world.native cimport double_span, word, word_span

cdef double _LAST_CELL


@cython.final
cdef class SpatialHash:
    cdef readonly word[::1] found
    cdef readonly double[::1] squares
    cdef double[::1] _added, _points, _wraps, _per_unit
    cdef word[::1] _added_numbers, _numbers, _bucket_of, _starts, _searched, _bounds, _cells_round
    cdef word _capacity, _count, _hits, _searches, _start, _stop
    cdef bint _has_wraps, _is_sorted
    cdef double _x, _y, _z, _radius

    @cython.locals(size=word, bucket=word, axis=Py_ssize_t)
    cpdef clear(self, word capacity, double cell)
    @cython.locals(at=word, bucket=word)
    cpdef int add(self, word number, double x, double y, double z) except -1
    @cython.locals(bucket=word, place=word, to=word, axis=word)
    cdef _sort(self)
    @cython.locals(
        left=word, right=word, top=word, bottom=word, near=word, far=word, bucket=word,
        layer=word, row=word, column=word,
    )
    cpdef word search(self, double x, double y, double z, double radius) except -1
    @cython.locals(start=word, stop=word)
    cdef inline int _search_bucket(self, word bucket) except -1
    @cython.locals(
        hits=word, limit=double, has_wraps=bint, from_x=double, from_y=double, from_z=double,
        points=double_span, numbers=word_span, found=word_span, squares=double_span, place=word,
        x=double, y=double, z=double, squared=double,
    )
    cdef int _search_points(self, word start, word stop) except -1
    @cython.locals(wrap=double)
    cdef double _short_way(self, Py_ssize_t axis, double difference) noexcept
    cdef word _cell(self, Py_ssize_t axis, double coordinate) noexcept
    @cython.locals(cell=word)
    cdef word _include(self, Py_ssize_t axis, double coordinate) except? -1
    @cython.locals(cell=word)
    cdef word _lowest(self, Py_ssize_t axis, double coordinate) except? -1
    @cython.locals(cell=word)
    cdef word _highest(self, Py_ssize_t axis, double coordinate) except? -1
    cdef word _bucket(self, word column, word row, word layer) noexcept
    cdef inline word _round(self, Py_ssize_t axis, word cell) noexcept
