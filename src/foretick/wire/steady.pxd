import cython

cimport foretick.world.native as native
from foretick.wire.baseline cimport Baseline, BaselineTable, Workspace
from foretick.wire.bits cimport Writer
from foretick.wire.brief cimport RecentSnapshots
from foretick.wire.selection cimport SelectedRows, Selection, SharedTable
from foretick.wire.table_delta cimport TableCodec
from foretick.world.native cimport int_span, word, word_span, words_t

cdef int _AGE_BITS, _OWNER, _SLOT_BITS


@cython.final
cdef class SteadyEncoder:
    cdef SelectedRows _now, _held, _earlier
    cdef Writer _coded
    cdef word _tick, _span, _elapsed, _ticks, _first, _new_count
    cdef word[::1] _cache
    cdef int[::1] _edits, _new

    cdef _grow(self, word capacity)
    cdef word write(
        self, Writer out, TableCodec codec, Py_ssize_t table, Baseline departed,
        Selection earlier, Selection held, Selection now, RecentSnapshots recent, Workspace workspace,
    ) except -1
    @cython.locals(
        ids=word_span, slots=int_span, count=word, held_ids=word_span, held_slots=int_span, held_count=word,
        earlier_slots=int_span, noted=word, notes=word_span, carried=word, edits=int_span, index=word,
        at=Py_ssize_t, place=Py_ssize_t, id=word, slot=word, note=word,
    )
    cdef word _find_edits(self, TableCodec codec, Workspace workspace) except -1
    @cython.locals(columns=word, age=word)
    cdef inline bint _is_expected(self, word note, bint had_earlier, word carried) noexcept
    @cython.locals(edits=int_span, edit=word, at=word)
    cdef int _write_edits(self, TableCodec codec, word count) except -1
    cdef inline word _add_new(self, word index) except -1
    @cython.locals(held=words_t)
    cdef bint _was_moving(self, word held_slot, word earlier_slot, Py_ssize_t width) except -1
    @cython.locals(slots=word, at=word, owner=word, cache=word_span, start=word, moving=bint, length=word)
    cdef int _write_kept(self, TableCodec codec, word slot, word held_slot, word earlier_slot) except -1
    @cython.locals(width=Py_ssize_t, moving=bint, expected=words_t, words=words_t, earlier=words_t)
    cdef bint _code(self, TableCodec codec, word slot, word held_slot, word earlier_slot) except -1
    @cython.locals(now=SelectedRows, place=word, previous=word, index=word, before=words_t, words=words_t)
    cdef int _write_new(self, Writer out, TableCodec codec, BaselineTable departed, RecentSnapshots recent) except -1


cdef void _prefetch_row(SharedTable table, Py_ssize_t slot) noexcept
