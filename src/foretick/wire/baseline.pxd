import cython

cimport foretick.world.native as native
from foretick.wire.bits cimport Writer
from foretick.wire.motion cimport Motions
from foretick.wire.selection cimport SelectedRows, Selection
from foretick.world.native cimport int_span, word, word_span

ctypedef word[::1] word_array

cdef word _SAME, _CHANGED, _ABSENT, _NEW, _END
cdef Py_ssize_t _DEPARTED, _TAGS, _LOOKAHEAD, _LONGEST_RUN

cdef class TableDiff
cdef class Baseline


@cython.final
@cython.no_gc
cdef class Departed:
    cdef list _rows
    cdef word _highest_id
    cdef unsigned char _tags[251]

    @cython.locals(copy=Departed)
    cdef Departed copy(self)
    cdef int add(self, word id, bytes row) except -1
    @cython.locals(row=bytes)
    cdef bytes find(self, word id)


@cython.final
@cython.no_gc
cdef class BaselineTable:
    cdef readonly Departed _departed
    cdef readonly list rows, earlier
    cdef readonly Py_ssize_t count
    cdef list _own_rows
    cdef word[::1] _entries

    cpdef Py_ssize_t place_of(self, Py_ssize_t entry) except -1
    cpdef word span_of(self, Py_ssize_t entry) except -1
    cpdef word stale_of(self, Py_ssize_t entry) except -1
    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, middle=Py_ssize_t)
    cpdef Py_ssize_t entry_at(self, Py_ssize_t place) except -2
    cpdef word stale(self, Py_ssize_t place) except -1
    cpdef bint is_unchanged(self, list rows, Selection selection, Py_ssize_t number) except -1
    cpdef bytes last_seen(self, word id)
    @cython.locals(
        old=BaselineTable, own=list, shares=bint, size=Py_ssize_t, done=Py_ssize_t, edit=Py_ssize_t,
        kind=word, place=Py_ssize_t, entry=Py_ssize_t, row=bytes, row_tick=word, earlier=bytes,
    )
    cdef int follow(self, TableDiff diff, word base_tick, word tick, set gone, bint is_copy, bint departs) except -1
    @cython.locals(index=Py_ssize_t)
    cdef inline Py_ssize_t _add_rows(
        self, Py_ssize_t size, TableDiff diff, Py_ssize_t start, Py_ssize_t stop
    ) except -1
    @cython.locals(at=Py_ssize_t)
    cdef int _add_entry(self, Py_ssize_t place, bytes earlier, word span, word stale) except -1
    cpdef int depart(self, word id, bytes row) except -1


@cython.final
cdef class TableDiff:
    cdef readonly BaselineTable table
    cdef readonly list rows
    cdef readonly Py_ssize_t size, count
    cdef Selection _selection
    cdef Py_ssize_t _start
    cdef readonly word[::1] kinds, places, indices, stops, entries

    @cython.locals(
        held=list, place=Py_ssize_t, index=Py_ssize_t, next_entry=Py_ssize_t, resting=Py_ssize_t,
        same=Py_ssize_t, is_joining=bint, ahead=Py_ssize_t, kind=word, entry=Py_ssize_t,
    )
    cpdef int compare(
        self, BaselineTable table, list rows, Selection selection=*, Py_ssize_t number=*
    ) except -1
    cpdef bint is_whole(self) noexcept
    @cython.locals(count=Py_ssize_t, edit=Py_ssize_t)
    cpdef Py_ssize_t count_new(self) except -1
    cpdef Py_ssize_t slot(self, Py_ssize_t index) except -1
    @cython.locals(id=word, held_id=word)
    cdef inline word _kind(self, list held, Py_ssize_t place, Py_ssize_t slot) except -1
    @cython.locals(slots=int_span)
    cdef Py_ssize_t _same_run(
        self, list held, Py_ssize_t place, Py_ssize_t index, Py_ssize_t most
    ) except -1
    @cython.locals(stop=Py_ssize_t, index=Py_ssize_t)
    cdef Py_ssize_t _look_ahead(self, list held, Py_ssize_t place, Py_ssize_t start, Py_ssize_t most) except -1
    @cython.locals(id=word, high=Py_ssize_t, middle=Py_ssize_t)
    cdef Py_ssize_t _end_of_new(self, list held, Py_ssize_t place, Py_ssize_t low) except -1
    cdef Py_ssize_t _add_new(self, Py_ssize_t place, Py_ssize_t index, Py_ssize_t stop) except -1
    @cython.locals(edit=Py_ssize_t)
    cdef inline int _add(self, word kind, Py_ssize_t place, Py_ssize_t index, Py_ssize_t entry) except -1
    cdef _grow(self)


@cython.final
cdef class Workspace:
    cdef readonly TableDiff diff
    cdef readonly Writer out
    cdef readonly Motions motions
    cdef SelectedRows earlier, held
    cdef int[::1] earlier_slots
    cdef list _spares
    cdef word tick

    @cython.locals(
        ids=word_span, slots=int_span, count=Py_ssize_t, index=Py_ssize_t, earlier_ids=word_span,
        earlier_slots=int_span, paired=int_span, place=Py_ssize_t, slot=Py_ssize_t,
    )
    cdef int pair(self, Selection earlier, Selection held, Py_ssize_t number, Baseline base) except -1
    @cython.locals(spare=BaselineTable)
    cdef BaselineTable exchange(self, Py_ssize_t number, BaselineTable table)


@cython.final
@cython.no_gc
cdef class Baseline:
    cdef readonly word tick
    cdef readonly list tables

    cpdef BaselineTable table(self, Py_ssize_t number)
    @cython.locals(number=Py_ssize_t, applied=list, table=BaselineTable)
    cpdef Baseline apply(self, word tick, list tables, list gone, TableDiff diff=*)
    @cython.locals(number=Py_ssize_t, old=BaselineTable, table=BaselineTable, removed=set)
    cpdef advance(self, word tick, list tables, Selection selection, list gone, Workspace workspace, bint departs=*)
    @cython.locals(number=Py_ssize_t)
    cpdef note_departures(self, Selection older, Selection newer, Workspace workspace)


@cython.locals(same=Py_ssize_t)
cdef int _put_run(list rows, Py_ssize_t place, list others, Py_ssize_t start, Py_ssize_t stop) except -1

@cython.locals(doubled=word_array)
cdef word[::1] _doubled(word[::1] items)

cdef BaselineTable _NOTHING
cdef Selection _EVERYTHING
