import cython

cimport foretick.world.native as native
from foretick.world.native cimport int_span, word, word_span, words_t

ctypedef int[::1] slot_array

cdef int _ALL
cdef word _MOST_LISTED, _MOST_FLAT_WORDS, _MOST_TICKS_APART


@cython.final
@cython.no_gc
cdef class SharedTable:
    cdef list rows
    cdef word since, _prefetched_at
    cdef bint is_listed
    cdef Py_ssize_t count, flat_width
    cdef word[::1] flat

    @cython.locals(count=Py_ssize_t, width=Py_ssize_t, slot=Py_ssize_t, words=words_t)
    cdef int _list(self) except -1
    cdef inline void prefetch(self, word tick) noexcept
    cdef words_t words(self, Py_ssize_t slot, Py_ssize_t width) except NULL


@cython.final
@cython.no_gc
cdef class SharedState:
    cdef readonly word tick, listed_since
    cdef readonly list tables
    cdef list shared_tables
    cdef Py_ssize_t count
    cdef word[::1] starts

    @cython.locals(number=Py_ssize_t, rows=list, table=SharedTable, was_listed=bint)
    cdef int _share(self, is_shared, SharedState last) except -1


@cython.final
@cython.no_gc
cdef class Selection:
    cdef public SharedState state
    cdef Py_ssize_t _tables, _size
    cdef int[::1] slots

    @cython.locals(table=Py_ssize_t)
    cpdef int clear(self, SharedState state, Py_ssize_t tables) except -1
    cpdef int begin(self, Py_ssize_t table) except -1
    cpdef int add(self, Py_ssize_t table, Py_ssize_t slot) except -1
    @cython.locals(shared=SharedTable, size=Py_ssize_t, ours=int_span, theirs=int_span, place=Py_ssize_t)
    cpdef int select(self, Py_ssize_t table, int[::1] slots, Py_ssize_t count) except -1
    @cython.locals(slot=Py_ssize_t)
    cpdef int add_range(self, Py_ssize_t table, Py_ssize_t start, Py_ssize_t stop) except -1
    cpdef int take_all(self, Py_ssize_t table) except -1
    cpdef int copy_from(self, Selection other) except -1
    cpdef inline Py_ssize_t start(self, Py_ssize_t table) except -2
    cpdef inline Py_ssize_t stop(self, Py_ssize_t table) except -1
    @cython.locals(shared=SharedTable)
    cdef bint is_same_since(self, Py_ssize_t table, word tick) except -1
    @cython.locals(tick=word)
    cpdef bint follows(self, Selection older) except -1
    @cython.locals(place=Py_ssize_t)
    cpdef list rows(self, Py_ssize_t table, list rows)
    @cython.locals(tables=list)
    cpdef bint has(self, Py_ssize_t table, word id) except -1
    @cython.locals(
        start=Py_ssize_t, place=Py_ssize_t, count=Py_ssize_t, slots=int_span, shared=SharedTable, ids=word_span
    )
    cpdef Py_ssize_t find(self, Py_ssize_t table, list rows, word id) except -2
    cdef inline int _reserve(self, Py_ssize_t size) except -1
    @cython.locals(slots=slot_array)
    cdef _grow(self, Py_ssize_t size)


@cython.final
cdef class SelectedRows:
    cdef Py_ssize_t count
    cdef SharedTable table
    cdef word* ids
    cdef int* slots
    cdef int[::1] _every_slot

    @cython.locals(start=Py_ssize_t)
    cdef int load(self, Selection selection, Py_ssize_t table, word tick) except -1
    cdef _grow(self, Py_ssize_t size)
