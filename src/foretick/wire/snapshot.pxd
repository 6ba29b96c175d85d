import cython

cimport foretick.wire.bits as bits
cimport foretick.world.native as native
from foretick.wire.baseline cimport Baseline
from foretick.wire.bits cimport Reader, Writer
from foretick.wire.codebook cimport Codebook
from foretick.wire.row_delta cimport RowCodec
from foretick.wire.table_delta cimport TableCodec
from foretick.world.native cimport word

cdef int _TICK_BITS, _GENERATION_BITS, _SLOT_BITS


@cython.final
@cython.no_gc
cdef class Snapshot:
    cdef public word tick, generation, slot, since, received, consumed, future_ticks
    cdef public list tables, gone
    cdef public object pending_once, events, notes


@cython.locals(tick=word, index=Py_ssize_t, table=TableCodec)
cpdef write_snapshot(
    Writer out, Snapshot snapshot, Baseline base, Codebook codebook, list costs=*
)

@cython.locals(tick=word, number=Py_ssize_t, codec=RowCodec)
cdef _write_events(Writer out, Snapshot snapshot, Codebook codebook)

@cython.locals(source=Reader, tick=word, snapshot=Snapshot, codebook=Codebook)
cpdef Snapshot read_snapshot(bytes data, word after, baselines, codebooks)

@cython.locals(count=Py_ssize_t, index=Py_ssize_t, table=TableCodec)
cdef _read_tables(
    Reader source, Snapshot snapshot, Baseline base, Codebook codebook
)

@cython.locals(codec=RowCodec)
cdef tuple _read_event(Reader source, word tick, Codebook codebook)
