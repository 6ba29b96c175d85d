import cython

cimport foretick.world.native as native
from foretick.wire.baseline cimport BaselineTable, TableDiff
from foretick.wire.bits cimport Reader, Writer
from foretick.wire.row_delta cimport RowCodec
from foretick.wire.selection cimport Selection
from foretick.world.native cimport word

cdef word _CHANGED, _ABSENT, _NEW
cdef word _REMOVED, _END, _FIRST_RUN, _EXPECTED, _DEFERRED, _MAX_RUN_BITS, _MAX_ROWS
cdef int _RESTING, _MOVING, _UNSEEN, _ALIKE, _OWNER, _INPUTS


@cython.final
cdef class TableCodec:
    cdef readonly RowCodec changes, fresh
    cdef bytes _default
    cdef set _gone
    cdef BaselineTable _table
    cdef list _kept, _inputs
    cdef Selection _selection
    cdef readonly bint needs_inputs
    cdef word _run, _run_kind, _base_tick, _tick, _left_out

    cpdef int use_inputs(self, list tables, Selection selection) except -1
    cpdef Py_ssize_t input_slot(self, bytes held) except -2
    @cython.locals(slot=Py_ssize_t)
    cpdef int expect_moving(self, bytes held, bytes earlier, word span, word elapsed, bytes surveyed) except -1

    @cython.locals(count=word, edit=Py_ssize_t, previous=word, index=Py_ssize_t, row=bytes, before=bytes)
    cpdef write(self, Writer out, TableDiff diff, word base_tick, word tick, set gone)
    cpdef write_unchanged(self, Writer out, list rows)
    cpdef int write_expected(self, Writer out, word count) except -1
    cpdef int write_rest_expected(self, Writer out) except -1
    cpdef int write_removed(self, Writer out) except -1
    @cython.locals(id=word, base=bytes, last=bytes, is_alike=bint, bits=word, fresh=RowCodec)
    cpdef word write_new(self, Writer out, BaselineTable table, bytes row, bytes before, word previous_id) except -1
    cpdef word measure(self, Writer out, TableDiff diff, Py_ssize_t edit, word base_tick, word tick) except -1
    @cython.locals(edit=Py_ssize_t)
    cdef int _write_moving(self, Writer out, TableDiff diff) except -1
    @cython.locals(done=word, edit=Py_ssize_t)
    cdef int _write_resting(self, Writer out, TableDiff diff) except -1
    @cython.locals(table=BaselineTable, place=Py_ssize_t, entry=Py_ssize_t, row=bytes)
    cdef int _write_kept(self, Writer out, TableDiff diff, Py_ssize_t edit) except -1
    @cython.locals(held=bytes, earlier=bytes, elapsed=word)
    cdef int _expect(self, BaselineTable table, Py_ssize_t place, Py_ssize_t entry, bytes surveyed) except -1
    cdef inline int _extend_run(self, Writer out, word kind, word count) except -1
    cdef int _end_run(self, Writer out) except -1
    @cython.locals(extra=int)
    cdef int _write_run(self, Writer out, word kind, word count) except -1
    cdef int _end_pass(self, Writer out) except -1

    @cython.locals(kept=list, row=bytes)
    cpdef list read(self, Reader source, BaselineTable table, word base_tick, word tick, set gone)
    @cython.locals(table=BaselineTable, key=word, run=word, count=word, entry=Py_ssize_t)
    cdef word _read_moving(self, Reader source) except -1
    @cython.locals(
        table=BaselineTable, place=Py_ssize_t, entry=Py_ssize_t, key=word, run=word,
        is_unchanged=bint, passed=word,
    )
    cdef _read_resting(self, Reader source, word left)
    @cython.locals(extra=word)
    cdef word _read_run(self, Reader source, word key, word rest) except -1
    @cython.locals(table=BaselineTable)
    cdef _read_kept(self, Reader source, word key, Py_ssize_t place, Py_ssize_t entry)
    cdef _replace(self, Py_ssize_t place, bytes row)
    @cython.locals(count=word, rows=list, place=Py_ssize_t, before=Py_ssize_t, id=word, _=word)
    cdef list _read_new(self, Reader source, list kept)
