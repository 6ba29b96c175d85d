import cython

cimport foretick.world.native as native
from foretick.world.native cimport int_span, word, word_span

ctypedef int[::1] slot_array
ctypedef word[::1] id_array

cdef int _ALL
cdef word _MOST_LISTED, _MOST_TICKS_APART


@cython.final
cdef class SharedState:
    cdef readonly word tick
    cdef readonly list tables
    cdef word[::1] starts, ids

    @cython.locals(count=Py_ssize_t, table=Py_ssize_t, rows=list, start=Py_ssize_t, slot=Py_ssize_t)
    cdef _list_ids(self, is_shared)


@cython.final
@cython.no_gc
cdef class Selection:
    cdef public SharedState state
    cdef Py_ssize_t _tables, _size
    cdef int[::1] slots
    cdef word[::1] ids

    @cython.locals(table=Py_ssize_t)
    cpdef int clear(self, SharedState state, Py_ssize_t tables) except -1
    cpdef int begin(self, Py_ssize_t table) except -1
    cpdef int add(self, Py_ssize_t table, Py_ssize_t slot) except -1
    @cython.locals(
        size=Py_ssize_t, rows=Py_ssize_t, ours=int_span, theirs=int_span, ids=word_span,
        listed=word_span, place=Py_ssize_t, slot=int,
    )
    cpdef int select(self, Py_ssize_t table, int[::1] slots, Py_ssize_t count) except -1
    @cython.locals(slot=Py_ssize_t)
    cpdef int add_range(self, Py_ssize_t table, Py_ssize_t start, Py_ssize_t stop) except -1
    cpdef int take_all(self, Py_ssize_t table) except -1
    cpdef int copy_from(self, Selection other) except -1
    cpdef inline Py_ssize_t start(self, Py_ssize_t table) except -2
    cpdef inline Py_ssize_t stop(self, Py_ssize_t table) except -1
    cdef inline bint _is_empty(self, Py_ssize_t table) except -1
    cpdef bint repeats(self, Selection other, Py_ssize_t table) except -1
    @cython.locals(table=Py_ssize_t, is_listed=bint)
    cpdef bint follows(self, Selection older) except -1
    @cython.locals(place=Py_ssize_t)
    cpdef list rows(self, Py_ssize_t table, list rows)
    cpdef bint has(self, Py_ssize_t table, word id) except -1
    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, has_ids=bint, middle=Py_ssize_t, found=word)
    cpdef Py_ssize_t find(self, Py_ssize_t table, list rows, word id) except -2
    cdef inline int _reserve(self, Py_ssize_t size) except -1
    @cython.locals(slots=slot_array)
    cdef _grow(self, Py_ssize_t size)
    cdef inline int _reserve_with_ids(self, Py_ssize_t size) except -1
    @cython.locals(ids=id_array)
    cdef _grow_ids(self, Py_ssize_t size)


@cython.final
cdef class SelectedRows:
    cdef Py_ssize_t count, first
    cdef list rows
    cdef word* ids
    cdef int* slots
    cdef int[::1] _every_slot

    @cython.locals(state=SharedState, start=Py_ssize_t)
    cdef int load(self, Selection selection, Py_ssize_t table) except -1
    cdef _grow(self, Py_ssize_t size)
