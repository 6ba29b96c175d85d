import cython

cimport foretick.world.native as native
from foretick.world.native cimport word

cdef Py_ssize_t _BUCKETS, _BUCKET_ROWS, _POOLED


@cython.final
@cython.no_gc
@cython.freelist(256)
cdef class Entry:
    cdef readonly word id, span, stale
    cdef readonly bytes row, earlier
    cdef bytes coded_row
    cdef object coded_by
    cdef word coded_after, coded_bits, coded_length


@cython.final
cdef class EntryPool:
    cdef list _entries

    @cython.locals(place=Py_ssize_t, entry=Entry)
    cdef Entry entry(self, word id, bytes row, bytes earlier, word span)


@cython.final
@cython.no_gc
cdef class BaselineTable:
    cdef readonly list rows, entries, departed
    cdef readonly bint at_rest

    @cython.locals(bucket=list, row=bytes)
    cpdef bytes last_seen(self, word id)


@cython.final
@cython.no_gc
cdef class Baseline:
    cdef readonly word tick
    cdef readonly list tables

    cpdef BaselineTable table(self, Py_ssize_t index)
    @cython.locals(index=Py_ssize_t, applied=list)
    cpdef Baseline apply(self, word tick, list tables, list gone, EntryPool pool=*)


cdef BaselineTable _NOTHING

@cython.locals(place=Py_ssize_t)
cpdef bint unchanged(BaselineTable table, list rows) except -1

@cython.locals(
    before=list, entries=list, at_rest=bint, place=Py_ssize_t, row=bytes, id=word,
    old=Entry, candidate=Entry, entry=Entry, removed=list, rest=Py_ssize_t,
)
cdef BaselineTable _apply(BaselineTable table, word base_tick, word tick, list rows, set gone, EntryPool pool)

cdef _leave_out(Entry old, word base_tick, set gone, list entries, list removed)

@cython.locals(row=bytes, id=word, bucket=list, older=list, other=bytes)
cdef list _add_departed(list departed, list removed)

cdef Entry _pooled(EntryPool pool, word id, bytes row, bytes earlier, word span)

@cython.locals(entry=Entry)
cdef Entry _entry(word id, bytes row, bytes earlier, word span, word stale)
