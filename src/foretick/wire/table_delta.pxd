import cython

cimport foretick.world.native as native
cimport foretick.wire.baseline as baseline
from foretick.wire.baseline cimport Entry, BaselineTable
from foretick.wire.bits cimport Reader, Writer
from foretick.wire.row_delta cimport RowCodec
from foretick.world.native cimport word

cdef word _REMOVED, _END, _FIRST_RUN, _EXPECTED, _DEFERRED, _MAX_RUN_BITS, _MOST_CODED_BITS, _MAX_ROWS
cdef int _RESTING, _MOVING, _NEW, _RETURNING


@cython.final
cdef class TableCodec:
    cdef readonly RowCodec changes, fresh
    cdef dict _costs
    cdef bytes _default
    cdef set _gone
    cdef word _run, _run_kind, _base_tick, _tick

    @cython.locals(fresh=list, kept=list, place=Py_ssize_t, entry=Entry)
    cpdef write(
        self, Writer out, BaselineTable table, word base_tick, word tick, list rows, set gone, dict costs
    )
    @cython.locals(place=Py_ssize_t, entry=Entry, row=bytes)
    cdef _write_pass(self, Writer out, int context, list entries, list kept)
    @cython.locals(length=word)
    cdef _write_kept(self, Writer out, Entry entry, word elapsed, bytes row)
    @cython.locals(is_counting=bint, start=word, length=word)
    cdef word _write_change(self, Writer out, Entry entry, word elapsed, bytes row) except -1
    @cython.locals(previous=word, row=bytes, start=word, id=word, base=bytes, returning=bint)
    cdef _write_new(self, Writer out, BaselineTable table, list rows)
    cdef word _elapsed(self, Entry entry) noexcept
    cdef _extend_run(self, Writer out, word kind)
    @cython.locals(extra=int)
    cdef _end_run(self, Writer out)

    @cython.locals(kept=list, rows=list)
    cpdef list read(self, Reader source, BaselineTable table, word base_tick, word tick, set gone)
    @cython.locals(key=word, run=word, place=Py_ssize_t, entry=Entry)
    cdef _read_pass(self, Reader source, int context, list entries, list kept)
    @cython.locals(extra=word)
    cdef word _read_run(self, Reader source, word key, word table_size) except -1
    cdef bytes _as_expected(self, Entry entry, word elapsed)
    @cython.locals(count=word, rows=list, place=Py_ssize_t, id=word, _=word)
    cdef list _read_new(self, Reader source, BaselineTable table, list kept)


cdef int _context(Entry entry) noexcept
