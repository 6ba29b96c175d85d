import cython

cimport foretick.world.spatial.positions as positions

cdef double _SETTLES_S, _NOISE
cdef Py_ssize_t _VALUE, _SLOPE, _OFFSET, _SPEED


@cython.final
cdef class SpringStep:
    cdef double elapsed_s, _ticks, _stiffness, _decay

    cpdef double offset(self, double offset, double speed) noexcept
    @cython.locals(pull=double)
    cpdef double speed(self, double offset, double speed) noexcept


@cython.final
@cython.no_gc
cdef class Spring:
    cdef double left_s
    cdef Py_ssize_t _count
    cdef double[::1] _parts

    cpdef double value(self, Py_ssize_t part) except? -1
    cpdef double slope(self, Py_ssize_t part) except? -1
    cpdef double drawn(self, Py_ssize_t part) except? -1
    cpdef follow(self, Py_ssize_t part, double value, double slope)
    @cython.locals(error=double, slope_error=double)
    cpdef correct(self, Py_ssize_t part, double value, double slope, double wrap)
    @cython.locals(offset=double)
    cdef draw_at(self, Py_ssize_t part, double drawn, double wrap)
    @cython.locals(at=Py_ssize_t, offset=double, speed=double)
    cpdef relax(self, SpringStep step)
    @cython.locals(at=Py_ssize_t)
    cdef settle(self)
    @cython.locals(at=Py_ssize_t)
    cdef negate(self, Py_ssize_t part)
