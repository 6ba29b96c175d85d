import cython

cimport foretick.world.native as native
from foretick.world.native cimport word

ctypedef int[::1] slot_array

cdef int _ALL


@cython.final
@cython.no_gc
cdef class Selection:
    cdef Py_ssize_t _tables, _size
    cdef int[::1] slots

    @cython.locals(table=Py_ssize_t)
    cpdef int clear(self, Py_ssize_t tables) except -1
    cpdef int begin(self, Py_ssize_t table) except -1
    cpdef int add(self, Py_ssize_t table, Py_ssize_t slot) except -1
    @cython.locals(slot=Py_ssize_t)
    cpdef int add_range(self, Py_ssize_t table, Py_ssize_t start, Py_ssize_t stop) except -1
    cpdef int take_all(self, Py_ssize_t table) except -1
    @cython.locals(place=Py_ssize_t)
    cpdef int copy_from(self, Selection other) except -1
    cpdef Py_ssize_t start(self, Py_ssize_t table) except -2
    cpdef Py_ssize_t stop(self, Py_ssize_t table) except -1
    @cython.locals(place=Py_ssize_t)
    cpdef list rows(self, Py_ssize_t table, list rows)
    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, middle=Py_ssize_t, found=word)
    cpdef bint has(self, Py_ssize_t table, list rows, word id) except -1
    cdef inline int _reserve(self, Py_ssize_t size) except -1
    @cython.locals(slots=slot_array)
    cdef _grow(self, Py_ssize_t size)
