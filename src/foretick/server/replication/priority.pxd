import cython

cimport foretick.wire.snapshot as snapshots
cimport foretick.world.native as native
from foretick.server.replication.interest cimport Interest
from foretick.wire.baseline cimport Baseline, Entry
from foretick.wire.bits cimport Writer
from foretick.wire.codebook cimport Codebook
from foretick.wire.snapshot cimport Snapshot
from foretick.world.native cimport word
from foretick.world.spatial.positions cimport Locator

cdef double _KEY_BITS, _MAX_GROUP_BITS
cdef word _NEW_ROW_HASTE, _ENTITIES, _INPUTS


@cython.final
@cython.no_gc
cdef class Candidate:
    cdef double bits, distance
    cdef word waited
    cdef bint own, cheap, removal, chosen


@cython.final
cdef class GroupCandidates:
    cdef dict group_of, found


@cython.final
cdef class TableCandidates:
    cdef GroupCandidates _groups
    cdef Locator _locator
    cdef Interest _interest
    cdef Py_ssize_t _table
    cdef word _player_id, _head_start, _in_flight_ticks
    cdef object _tick
    cdef dict _sent_at, _nearest
    cdef list _ids, _rows, _candidates, _last_sent, _found, _runs

    @cython.locals(rows=list, place=Py_ssize_t, entry=Entry, moving=bint, row=bytes)
    cdef list gather(
        self, Snapshot snapshot, Baseline base, dict costs, dict nearest, GroupCandidates groups
    )
    @cython.locals(rows=list, sent_at=dict, partial=bint, place=Py_ssize_t, candidate=Candidate)
    cdef list take_chosen(self, set gone)
    @cython.locals(candidate=Candidate, bits=double, waited=word)
    cdef _add_new(self, bytes row, dict costs)
    @cython.locals(candidate=Candidate, group=Candidate)
    cdef _add_kept(self, bytes row, bytes sent, double bits, bint moving)
    @cython.locals(groups=GroupCandidates, candidate=Candidate)
    cdef Candidate _join_group(self, bytes row, double bits)
    @cython.locals(candidate=Candidate)
    cdef Candidate _new_candidate(self, bytes row, double bits)
    @cython.locals(id=object, distance=double)
    cdef _add_row(self, Candidate candidate, bytes row, bytes sent, default_sent_at)
    cdef word _owner(self, bytes row) except? -1
    @cython.locals(interest=Interest, owner=word, distance=double)
    cdef double _distance(self, bytes row) except -1


cdef double _NEAREST, _LEAST_SHARE, _CHEAP_SHARE


@cython.final
cdef class PriorityAccumulator:
    cdef list _tables
    cdef double _markup

    @cython.locals(candidates=list, c=Candidate)
    cpdef bytes fit(
        self, Snapshot snapshot, Baseline base, Codebook codebook, double size, dict group_of
    )
    @cython.locals(candidates=list, each=TableCandidates)
    cdef list _gather(
        self, Snapshot snapshot, Baseline base, Codebook codebook, GroupCandidates groups
    )
    @cython.locals(each=TableCandidates)
    cdef _defer_unchosen(self, Snapshot snapshot, list tables)


cpdef bytes encode(Writer out, Snapshot snapshot, Baseline base, Codebook codebook)

@cython.locals(cheap=list, candidate=Candidate, bits=double)
cdef double _choose_cheap(list candidates, double room) except -1

@cython.locals(total=double, candidate=Candidate, c=Candidate, mean=double, inverse_priority=list, spent=double)
cdef double _choose_by_priority(list candidates, double room) except -1
