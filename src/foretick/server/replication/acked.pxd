import cython

cimport foretick.wire.snapshot as snapshots
cimport foretick.world.native as native
from foretick.server.replication.congestion cimport CongestionControl
from foretick.server.replication.repeats cimport Repeats
from foretick.wire.baseline cimport Baseline, Workspace
from foretick.wire.bits cimport Writer
from foretick.wire.brief cimport RecentSnapshots
from foretick.wire.codebook cimport Codebook
from foretick.wire.inputs cimport InputPacket
from foretick.wire.selection cimport Selection
from foretick.wire.snapshot cimport Snapshot
from foretick.world.native cimport word

cdef Py_ssize_t _MOST_SPARES, _EARLIER, _HELD, _WAITING


@cython.final
cdef class AckedBaseline:
    cdef Baseline _base
    cdef bint _is_steady, _owes_departures
    cdef readonly word base_tick, generation, acknowledged, newest_lost
    cdef Workspace _workspace
    cdef CongestionControl _congestion
    cdef Py_ssize_t _most_in_flight, _accepted, _count
    cdef list _sent
    cdef Repeats _repeats
    cdef RecentSnapshots _recent
    cdef word _newest_sent, _older_generations_end

    @cython.locals(held=Selection, earlier=Selection)
    cpdef write(self, Writer out, Snapshot snapshot, Codebook codebook)
    cdef void prefetch(self) noexcept
    @cython.locals(copies=word, place=Py_ssize_t, each=Snapshot)
    cdef RecentSnapshots recent(self, word tick)
    cpdef Snapshot spare(self)
    @cython.locals(savable_bits=word)
    cpdef add(self, Snapshot snapshot)
    @cython.locals(place=Py_ssize_t, snapshot=Snapshot, rtt=double)
    cpdef acknowledge(self, InputPacket packet, double now)
    @cython.locals(each=Snapshot, base=Baseline)
    cpdef catch_up(self)
    @cython.locals(earlier=Selection, held=Selection)
    cdef inline int _note_departures(self) except -1
    @cython.locals(snapshot=Snapshot)
    cdef inline Selection _selection(self, Py_ssize_t place)
    cdef _apply_skipped(self, Snapshot each)
    @cython.locals(lost=word, snapshot=Snapshot)
    cdef Snapshot _accept(self, word tick)
    @cython.locals(snapshot=Snapshot)
    cdef _lose_oldest(self)
    cdef inline int _make_spare(self, Py_ssize_t place) except -1
