import cython

cimport foretick.world.native as native
from foretick.server.replication.backlog cimport Backlog
from foretick.server.replication.interest cimport Interest
from foretick.wire.baseline cimport Baseline, TableDiff
from foretick.wire.bits cimport Writer
from foretick.wire.selection cimport Selection
from foretick.wire.snapshot cimport Snapshot
from foretick.wire.table_delta cimport TableCodec
from foretick.world.native cimport word, words_t
from foretick.world.spatial.positions cimport Locator

cdef double _KEY_BITS, _MAX_GROUP_BITS, _BLOCK_BITS
cdef word _NEW_ROW_HASTE, _MANY_NEW_ROWS, _ENTITIES, _INPUTS, _SAME, _ABSENT, _NEW


@cython.final
@cython.no_gc
@cython.freelist(256)
cdef class Candidate:
    cdef double bits, distance
    cdef word waited
    cdef bint own, cheap, removal, chosen


@cython.final
cdef class Contest:
    cdef list candidates
    cdef double most_bits
    cdef word newest_lost
    cdef dict group_of, groups, nearest
    cdef Writer out

    @cython.locals(candidate=Candidate)
    cdef Candidate add(self, double bits, bint own)
    cdef Candidate group_with(self, id)
    @cython.locals(candidate=Candidate)
    cdef bint defers_a_group(self) except -1


@cython.final
cdef class TableCandidates:
    cdef bint complete
    cdef Locator _locator
    cdef Interest _interest
    cdef TableDiff _diff
    cdef TableCodec _codec
    cdef Backlog _backlog
    cdef Contest _contest
    cdef Py_ssize_t _table
    cdef word _player_id, _head_start, _tick, _base_tick, _previous_id
    cdef double _ranked_for_ticks
    cdef dict _sent_at
    cdef list _awaited, _rows, _spans, _removals, _new, _blocks, _queued, _runs
    cdef word[::1] _bounds

    cdef bint is_streaming(self) noexcept
    @cython.locals(diff=TableDiff, table=Py_ssize_t, rows=list)
    cdef gather(self, Snapshot snapshot, Baseline base, TableCodec codec, Contest contest)
    @cython.locals(
        diff=TableDiff, table=Py_ssize_t, new=list, taken=Py_ssize_t, done=Py_ssize_t, by_row=bint,
        index=Py_ssize_t, span=Py_ssize_t, is_last=bint, start=Py_ssize_t, c=Candidate, gone=set, has_all=bint,
    )
    cdef set select(self, Selection selection)

    @cython.locals(
        diff=TableDiff, done=word, oldest=word, edit=Py_ssize_t, kind=word, entry=word, moving=bint,
        row=bytes, candidate=Candidate, out=Writer, bits=word,
    )
    cdef _gather_held(self)
    @cython.locals(run=Candidate)
    cdef _add_resting(self, Py_ssize_t start, Py_ssize_t stop, word oldest_tick)
    @cython.locals(own=bint, candidate=Candidate)
    cdef Candidate _add_held(self, bytes row, double bits, bint moving, bint is_removal)
    @cython.locals(run=Candidate)
    cdef Candidate _open_run(self, bint moving)
    @cython.locals(at=Py_ssize_t)
    cdef _add_span(self, Py_ssize_t start, Py_ssize_t stop, Candidate candidate)
    @cython.locals(diff=TableDiff, table=Py_ssize_t, index=Py_ssize_t, goes=bint, row=bytes, group=Candidate)
    cdef _select_span(
        self, Selection selection, Py_ssize_t start, Py_ssize_t stop, Candidate candidate, bint by_row
    )

    @cython.locals(diff=TableDiff, indices=list, edit=Py_ssize_t)
    cdef list _new_indices(self)
    @cython.locals(in_flight_ticks=word, row=bytes, bits=double, candidate=Candidate, waited=word)
    cdef _gather_new(self, list indices)
    @cython.locals(diff=TableDiff, backlog=Backlog, contest=Contest, rows=list)
    cdef _update_backlog(self, Snapshot snapshot)
    @cython.locals(place=Py_ssize_t, total=double, block=Candidate, index=Py_ssize_t)
    cdef _gather_blocks(self, Backlog backlog)
    @cython.locals(out=Writer, previous_id=word, words=words_t)
    cdef word _measure_new(self, bytes row) except -1
    @cython.locals(indices=list, c=Candidate, backlog=Backlog, stop=Py_ssize_t)
    cdef list _chosen_new(self)
    @cython.locals(diff=TableDiff, id=word)
    cdef bint _is_awaiting(self) except -1

    @cython.locals(contest=Contest, candidate=Candidate, id=object)
    cdef Candidate _join_group(self, bytes row, double bits)
    @cython.locals(id=object, sent_at=word, distance=double)
    cdef word _add_row(self, Candidate candidate, bytes row, word default_sent_at) except? -1
    cdef word _owner(self, bytes row) except? -1
    @cython.locals(nearest=dict, owner=word, distance=double)
    cdef double _distance(self, bytes row) except -1
