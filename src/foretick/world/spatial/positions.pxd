import cython

cimport foretick.world.native as native
from foretick.world.native cimport word

cdef Py_ssize_t _OWNER
cdef word _BY_ENTITY


cpdef int avatar_rank(word id, bint has_position) noexcept
cdef double short_way(double difference, double wrap) noexcept


@cython.final
cdef class Locator:
    cdef readonly Py_ssize_t axes
    cdef readonly double x, y, z, wrap_x, wrap_y, wrap_z
    cdef Py_ssize_t _width, _teleports
    cdef word[::1] _columns
    cdef double[::1] _units

    cpdef read(self, bytes row)
    cpdef word owner(self, bytes row) except? -1
    cpdef double distance(self, bytes row, double x, double y, double z) except -1
    cpdef double length(self, double dx, double dy, double dz) noexcept
    @cython.locals(teleports=word)
    cpdef double moved(self, bytes row, bytes before) except -1
    @cython.locals(number=word)
    cdef double _axis(self, bytes row, Py_ssize_t axis) except? -1


cdef double _PEAK_FADES_S


@cython.final
cdef class Speeds:
    cdef readonly Locator locator
    cdef readonly double[::1] each
    cdef readonly double peak
    cdef double _fade
    cdef list _before
    cdef double[::1] _moves, _earlier_moves

    @cython.locals(
        before=list, place=Py_ssize_t, usual=double, index=Py_ssize_t, id=word, speed=double,
        move=double, row=bytes,
    )
    cpdef update(self, list rows)
