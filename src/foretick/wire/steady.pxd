import cython

cimport foretick.world.native as native
from foretick.wire.baseline cimport Baseline, BaselineTable, Workspace
from foretick.wire.bits cimport Writer
from foretick.wire.motion cimport Motions
from foretick.wire.row_delta cimport RowCodec
from foretick.wire.selection cimport SelectedRows, Selection
from foretick.wire.table_delta cimport TableCodec
from foretick.world.native cimport word, word_span

cdef word _INPUTS, _MOST_SHARED_BITS, _REMOVED, _TOO_LONG
cdef word _SLOT_BITS, _SLOT_MASK


@cython.final
cdef class SteadyEncoder:
    cdef SelectedRows _now, _held, _earlier
    cdef Writer _scratch
    cdef word _tick, _span, _elapsed, _ticks, _edit_count, _new_count, _turn, _capacity
    cdef word[::1] _cache, _codes, _slots, _passed, _new, _carried_at

    cdef _grow(self, word capacity)
    @cython.locals(edit=word)
    cpdef write(
        self, Writer out, TableCodec codec, Py_ssize_t table, Baseline departed,
        Selection earlier, Selection held, Selection now, Workspace workspace,
    )
    @cython.locals(index=Py_ssize_t)
    cdef int _mark_inputs(self, SelectedRows inputs) except -1
    @cython.locals(
        now=SelectedRows, held=SelectedRows, earlier=SelectedRows, ids=word_span, count=word,
        earlier_ids=word_span, earlier_count=word, held_tick=word, has_notes=bint, notes=word_span,
        slots=word_span, passed=word_span, earlier_tick=word, carried=word, edit=word, index=word,
        before=word, resting=word, moving=word, place=Py_ssize_t, id=word, slot=word,
        had_earlier=bint, since=word, columns=word, is_expected=bint, earlier_slot=word,
    )
    cdef int _find_edits(self, TableCodec codec, Motions motions) except -1
    cdef word _add_new(self, word index) except -1
    @cython.locals(
        rows=list, held=list, earlier=list, cache=word_span, codes=word_span, edit=word, slots=word,
        slot=word, held_slot=word, at=word, is_cached=bint,
    )
    cdef int _look_up_codes(self, TableCodec codec) except -1
    cdef bint _carries_same_input(self, TableCodec codec, word input_slot, bytes held) except -1
    @cython.locals(out=Writer, slot=word, code=word, at=word, cache=word_span)
    cdef word _make_code(self, TableCodec codec, word slots) except -1
    @cython.locals(
        slot=word, earlier_slot=word, held=bytes, earlier=bytes, moving=bint, row=bytes, changes=RowCodec
    )
    cdef bint _write_row(self, Writer out, TableCodec codec, word slots) except -1
    @cython.locals(count=word, run=word, codes=word_span, passed=word_span, edit=word, code=word, length=int)
    cdef int _write_pass(self, Writer out, TableCodec codec, word moving) except -1
    @cython.locals(now=SelectedRows, place=word, previous=word, index=word, before=bytes, row=bytes)
    cdef int _write_new(self, Writer out, TableCodec codec, BaselineTable departed) except -1
