import cython

cimport foretick.world.native as native
from foretick.wire.baseline cimport Baseline, BaselineTable
from foretick.wire.bits cimport Writer
from foretick.wire.row_delta cimport RowCodec
from foretick.wire.selection cimport SelectedRows, Selection
from foretick.wire.table_delta cimport TableCodec
from foretick.world.native cimport word

cdef word _MOST_SHARED_BITS, _REMOVED, _TOO_LONG


@cython.final
cdef class SteadyEncoder:
    cdef SelectedRows _now, _held, _earlier
    cdef Writer _scratch
    cdef word _span, _elapsed, _ticks
    cdef word[::1] _cache, _slots, _earlier_slots, _codes

    @cython.locals(new=Py_ssize_t, reads=word, place=Py_ssize_t)
    cpdef write(
        self, Writer out, TableCodec codec, Py_ssize_t table, Baseline departed,
        Selection earlier, Selection held, Selection now,
    )
    @cython.locals(
        now=SelectedRows, held=SelectedRows, earlier=SelectedRows, index=Py_ssize_t, before=Py_ssize_t,
        staying=Py_ssize_t, place=Py_ssize_t, id=word, slot=word, earlier_slot=word, code=word,
        at=Py_ssize_t, slots=word, linked=word, is_known=bint,
    )
    cdef Py_ssize_t _match(self, TableCodec codec) except -1
    @cython.locals(slot=word, held_slot=word, earlier_slot=word, moving=bint, code=word, out=Writer)
    cdef word _find_code(self, TableCodec codec, Py_ssize_t place) except -1
    @cython.locals(changes=RowCodec, row=bytes, held=bytes, earlier=bytes)
    cdef int _write_row(self, Writer out, TableCodec codec, Py_ssize_t place, bint moving) except -1
    @cython.locals(run=word, place=Py_ssize_t, code=word, length=int)
    cdef int _write_pass(self, Writer out, TableCodec codec, word moving) except -1
    @cython.locals(now=SelectedRows, held=SelectedRows, place=Py_ssize_t, previous=word, index=Py_ssize_t, before=bytes, row=bytes)
    cdef int _write_new(self, Writer out, TableCodec codec, BaselineTable departed) except -1
