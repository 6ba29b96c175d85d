import cython

cimport foretick.wire.snapshot as snapshots
cimport foretick.world.native as native
from foretick.server.replication.interest cimport Interest
from foretick.wire.baseline cimport Baseline
from foretick.wire.baseline cimport Entry, BaselineTable
from foretick.wire.bits cimport Writer
from foretick.wire.codebook cimport Codebook
from foretick.wire.snapshot cimport Snapshot
from foretick.world.native cimport word
from foretick.world.spatial.positions cimport Locator

cdef double _KEY_BITS
cdef word _NEWCOMER_HASTE


@cython.final
@cython.no_gc
cdef class Candidate:
    cdef double bits, distance
    cdef word waited
    cdef bint own, free, granted


@cython.final
cdef class TableCandidates:
    cdef Locator _locator
    cdef Interest _interest
    cdef bint _is_entities, _is_inputs
    cdef word _player_id, _head_start, _in_flight_ticks
    cdef object _tick
    cdef dict _sent_at, _nearest
    cdef list _ids, _rows, _candidates, _since, _found, _runs

    @cython.locals(place=Py_ssize_t, entry=Entry, context=bint, row=bytes)
    cdef list gather(
        self, BaselineTable known, list rows, dict costs, since, tick, Interest interest, dict nearest
    )
    @cython.locals(rows=list, sent_at=dict, partial=bint, place=Py_ssize_t, candidate=Candidate)
    cdef list settle(self, set gone)
    @cython.locals(candidate=Candidate)
    cdef _add_fresh(self, bytes row, dict costs)
    @cython.locals(candidate=Candidate)
    cdef _add_known(self, bytes row, bytes sent, double bits, bint context)
    @cython.locals(candidate=Candidate)
    cdef Candidate _new_candidate(self, bytes row, double bits)
    @cython.locals(id=object, distance=double)
    cdef _join(self, Candidate candidate, bytes row, bytes sent, unless_known)
    cdef word _owner(self, bytes row) except? -1
    @cython.locals(interest=Interest, owner=word, distance=double)
    cdef double _distance(self, bytes row) except -1


cdef double _NEAREST, _LEAST_SHARE, _FREE_SHARE


@cython.final
cdef class PriorityAccumulator:
    cdef list _tables
    cdef double _markup

    @cython.locals(candidates=list, candidate=Candidate, c=Candidate)
    cpdef bytes fit(
        self, Snapshot snapshot, Baseline base, Codebook codebook, Interest interest, double size
    )
    @cython.locals(candidates=list, each=TableCandidates)
    cdef list _gather(
        self, Writer out, Snapshot snapshot, Baseline base, Codebook codebook, Interest interest
    )
    @cython.locals(each=TableCandidates)
    cdef _leave_out(self, Snapshot snapshot, list tables)


cpdef bytes encode(Writer out, Snapshot snapshot, Baseline base, Codebook codebook)

@cython.locals(free=list, candidate=Candidate, bits=double)
cdef double _grant_the_free(list candidates, double room) except -1

@cython.locals(total=double, candidate=Candidate, mean=double, weakness=list, spent=double)
cdef double _grant(list candidates, double room) except -1
