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
cdef word _CODE, _SLOT, _HELD_SLOT, _EARLIER_SLOT, _PASSED, _EDIT_WORDS
cdef word _TICKS, _SLOTS, _INPUT_SLOT, _CACHE_WORDS


@cython.final
cdef class SteadyEncoder:
    cdef SelectedRows _now, _held, _earlier
    cdef Writer _scratch
    cdef word _tick, _span, _elapsed, _ticks, _edit_count, _new_count, _turn, _capacity
    cdef word[::1] _cache, _edits, _new, _carried_at

    cdef _grow(self, word capacity)
    @cython.locals(edit=word, at=word)
    cpdef write(
        self, Writer out, TableCodec codec, Py_ssize_t table, Baseline departed,
        Selection earlier, Selection held, Selection now, Workspace workspace,
    )
    @cython.locals(index=Py_ssize_t)
    cdef int _mark_inputs(self, SelectedRows inputs) except -1
    @cython.locals(
        now=SelectedRows, held=SelectedRows, earlier=SelectedRows, ids=word_span,
        earlier_ids=word_span, held_tick=word, has_notes=bint, carried=word, index=word,
        before=word, resting=word, moving=word, place=Py_ssize_t, id=word, slot=word,
        earlier_slot=word, since=word, columns=word, first_tick=word, at=word,
    )
    cdef int _find_edits(self, TableCodec codec, Motions motions) except -1
    cdef word _add_new(self, word index) except -1
    @cython.locals(code=word, at=word, edits=word_span)
    cdef int _add_edit(
        self, TableCodec codec, word slot, word held_slot, word earlier_slot, word resting, word moving
    ) except -1
    @cython.locals(at=word, linked=word)
    cdef inline word _cached_code(self, TableCodec codec, word slot, word held_slot, word earlier_slot) except -2
    @cython.locals(slot=word, held_slot=word, earlier_slot=word, held=bytes, moving=bint, code=word, out=Writer)
    cdef word _find_code(self, TableCodec codec, word at) except -1
    @cython.locals(changes=RowCodec, row=bytes, held=bytes, earlier=bytes)
    cdef int _write_row(self, Writer out, TableCodec codec, word at, bint moving) except -1
    @cython.locals(end=word, run=word, edits=word_span, edit=word, at=word, code=word, length=int)
    cdef int _write_pass(self, Writer out, TableCodec codec, word moving) except -1
    @cython.locals(now=SelectedRows, place=word, previous=word, index=word, before=bytes, row=bytes)
    cdef int _write_new(self, Writer out, TableCodec codec, BaselineTable departed) except -1
