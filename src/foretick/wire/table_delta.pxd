import cython

cimport foretick.wire.brief as brief
cimport foretick.world.native as native
from foretick.wire.baseline cimport BaselineTable, TableDiff
from foretick.wire.bits cimport Reader, Writer
from foretick.wire.brief cimport RecentSnapshots
from foretick.wire.row_delta cimport RowCodec
from foretick.wire.selection cimport Selection
from foretick.world.native cimport word, words_t

cdef word _CHANGED, _ABSENT, _NEW
cdef word _REMOVED, _END, _FIRST_RUN, _EXPECTED, _MAX_RUN_BITS, _BLANKED_BITS, _MAX_ROWS
cdef int _RESTING, _MOVING, _UNSEEN, _ALIKE, _OWNER, _INPUTS


@cython.final
cdef class TableCodec:
    cdef readonly RowCodec changes, fresh
    cdef readonly Py_ssize_t width
    cdef readonly bint needs_inputs
    cdef bint _is_predicted
    cdef bytes _default
    cdef Py_ssize_t _number
    cdef word savable_bits
    cdef word expected[2]
    cdef word _deferred[2]
    cdef Writer _out, _resting_out
    cdef word _run_kind, _base_tick, _tick, _left_out
    cdef set _gone
    cdef BaselineTable _table
    cdef list _kept, _inputs
    cdef Selection _selection

    cpdef int use_inputs(self, list tables, Selection selection) except -1
    cdef Py_ssize_t input_slot(self, word owner) except -2
    @cython.locals(expected=words_t, slot=Py_ssize_t)
    cdef words_t expect_moving(self, words_t held, words_t earlier, word span, word elapsed) except NULL
    @cython.locals(held=words_t, span=word, earlier=words_t)
    cdef words_t _expect(self, BaselineTable table, Py_ssize_t place, Py_ssize_t entry) except NULL
    cdef word _elapsed(self, BaselineTable table, Py_ssize_t entry) except? -1
    @cython.locals(held=words_t, earlier=words_t, span=word, elapsed=word, slot=Py_ssize_t)
    cdef int _survey(self, BaselineTable table, Py_ssize_t place, Py_ssize_t entry, words_t words) except -1

    @cython.locals(moving=int)
    cdef int begin(self, Writer out) except -1
    @cython.locals(out=Writer, count=word, extra=int, kind=int)
    cdef Writer next_key(self, bint moving)
    cdef int write_removed(self, bint moving) except -1
    @cython.locals(moving=int)
    cdef int end_held(self, word new_count) except -1
    @cython.locals(
        id=word, fresh=RowCodec, default=words_t, last=bytes, unseen_bits=word, base=words_t, bits=word,
        is_from_last=bint, is_alike=bint,
    )
    cdef word write_new(
        self, Writer out, BaselineTable table, words_t words, words_t before, word previous_id, RecentSnapshots recent
    ) except -1
    @cython.locals(default=words_t, blanked=words_t)
    cdef bint _write_blanked(self, Writer out, words_t words, word other_bits, RecentSnapshots recent) except -1
    cpdef int write_unchanged(self, Writer out, bint has_rows) except -1
    @cython.locals(
        done=word, edit=Py_ssize_t, count=word, previous=word, index=Py_ssize_t, words=words_t,
        before=words_t,
    )
    cpdef word write(
        self, Writer out, TableDiff diff, word base_tick, word tick, set gone, RecentSnapshots recent
    ) except -1
    cpdef word measure(self, Writer out, TableDiff diff, Py_ssize_t edit, word base_tick, word tick) except -1
    @cython.locals(table=BaselineTable, place=Py_ssize_t, entry=Py_ssize_t, moving=bint, words=words_t, expected=words_t)
    cdef _write_held(self, TableDiff diff, Py_ssize_t edit)
    cdef inline int _add_expected(self, bint moving, word count) except -1
    cdef inline int _add_deferred(self, bint moving) except -1

    @cython.locals(kept=list, row=bytes)
    cpdef list read(self, Reader source, BaselineTable table, word base_tick, word tick, set gone, list newest)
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
    cdef list _read_new(self, Reader source, list kept, list newest)
    @cython.locals(place=Py_ssize_t, blanked=bytes)
    cdef bytes _read_blanked(self, Reader source, word id, list newest)
