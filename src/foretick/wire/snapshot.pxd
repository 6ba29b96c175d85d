import cython

cimport foretick.wire.bits as bits
cimport foretick.world.native as native
from foretick.wire.baseline cimport Baseline, BaselineTable, Workspace
from foretick.wire.bits cimport Reader, Writer
from foretick.wire.brief cimport RecentSnapshots
from foretick.wire.codebook cimport Codebook
from foretick.wire.row_delta cimport RowCodec
from foretick.wire.selection cimport Selection
from foretick.wire.table_delta cimport TableCodec
from foretick.world.native cimport word

cdef int _TICK_BITS, _GENERATION_BITS, _SLOT_BITS


@cython.final
@cython.no_gc
cdef class Snapshot:
    cdef public word tick
    cdef public double size, sent_at
    cdef readonly Selection selection
    cdef public word generation, slot, since, received, consumed, future_ticks, savable_bits
    cdef public RecentSnapshots recent
    cdef public list tables, gone
    cdef public object pending_once, events, notes, patches
    cdef public bint complete

    cpdef reset(self, word tick, list tables)
    cpdef list rows(self, Py_ssize_t table)


cpdef bytes encode(Writer out, Snapshot snapshot, Baseline base, Codebook codebook)

@cython.locals(number=Py_ssize_t, gone=set, codec=TableCodec, table=BaselineTable, rows=list)
cpdef write_snapshot(Writer out, Snapshot snapshot, Baseline base, Codebook codebook)

@cython.locals(number=Py_ssize_t, codec=TableCodec, now=Selection)
cpdef write_steady_snapshot(
    Writer out, Snapshot snapshot, Selection earlier, Selection held, Baseline departed, Codebook codebook,
    Workspace workspace,
)

@cython.locals(tick=word)
cdef _write_header(Writer out, Snapshot snapshot, word base_tick, Codebook codebook)

@cython.locals(count=Py_ssize_t, relies_back=word, has_any=bint)
cdef _write_extras(Writer out, Snapshot snapshot, Codebook codebook)

@cython.locals(first=Py_ssize_t, start=word, place=Py_ssize_t, tick=word, number=Py_ssize_t, codec=RowCodec)
cdef _write_events(Writer out, Snapshot snapshot, Codebook codebook)

@cython.locals(source=Reader, tick=word, snapshot=Snapshot, codebook=Codebook, relies_back=word, newest=Baseline)
cpdef Snapshot read_snapshot(bytes data, word after, baselines, codebooks)

@cython.locals(relies_back=word)
cdef word _read_extras(Reader source, Snapshot snapshot, Codebook codebook) except -1

@cython.locals(count=Py_ssize_t, index=Py_ssize_t, table=TableCodec)
cdef _read_tables(Reader source, Snapshot snapshot, Baseline base, Baseline newest, Codebook codebook)

@cython.locals(codec=RowCodec)
cdef tuple _read_event(Reader source, word tick, Codebook codebook)
