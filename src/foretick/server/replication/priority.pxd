import cython

cimport foretick.wire.snapshot as snapshots
cimport foretick.world.native as native
from foretick.server.replication.interest cimport Sight
from foretick.wire.baseline cimport Baseline
from foretick.wire.baseline cimport Entry, Known
from foretick.wire.bits cimport Writer
from foretick.wire.codebook cimport Dictionary
from foretick.wire.snapshot cimport Snapshot
from foretick.world.native cimport word
from foretick.world.spatial.positions cimport Locator

cdef double _KEY_BITS
cdef word _NEWCOMER_HASTE


@cython.final
@cython.no_gc
cdef class Claim:
    cdef double bits, distance
    cdef word waited
    cdef bint own, free, granted


@cython.final
cdef class TableClaims:
    cdef Locator _locator
    cdef Sight _sight
    cdef bint _is_entities, _is_inputs
    cdef word _player_id, _head_start, _in_flight_ticks
    cdef object _tick
    cdef dict _sent_at, _nearest
    cdef list _ids, _rows, _claims, _since, _found, _runs

    @cython.locals(place=Py_ssize_t, entry=Entry, context=bint, row=bytes)
    cdef list gather(
        self, Known known, list rows, dict costs, since, tick, Sight sight, dict nearest
    )
    @cython.locals(rows=list, sent_at=dict, partial=bint, place=Py_ssize_t, claim=Claim)
    cdef list settle(self, set gone)
    @cython.locals(claim=Claim)
    cdef _add_fresh(self, bytes row, dict costs)
    @cython.locals(claim=Claim)
    cdef _add_known(self, bytes row, bytes sent, double bits, bint context)
    @cython.locals(claim=Claim)
    cdef Claim _new_claim(self, bytes row, double bits)
    @cython.locals(id=object, distance=double)
    cdef _join(self, Claim claim, bytes row, bytes sent, unless_known)
    cdef word _owner(self, bytes row) except? -1
    @cython.locals(sight=Sight, owner=word, distance=double)
    cdef double _distance(self, bytes row) except -1


cdef double _NEAREST, _LEAST_SHARE, _FREE_SHARE


@cython.final
cdef class Budget:
    cdef list _tables
    cdef double _markup

    @cython.locals(claims=list, claim=Claim, c=Claim)
    cpdef bytes fit(
        self, Snapshot snapshot, Baseline base, Dictionary dictionary, Sight sight, double size
    )
    @cython.locals(claims=list, each=TableClaims)
    cdef list _gather(
        self, Writer out, Snapshot snapshot, Baseline base, Dictionary dictionary, Sight sight
    )
    @cython.locals(each=TableClaims)
    cdef _leave_out(self, Snapshot snapshot, list tables)


cpdef bytes encode(Writer out, Snapshot snapshot, Baseline base, Dictionary dictionary)

@cython.locals(free=list, claim=Claim, bits=double)
cdef double _grant_the_free(list claims, double room) except -1

@cython.locals(total=double, claim=Claim, mean=double, weakness=list, spent=double)
cdef double _grant(list claims, double room) except -1
