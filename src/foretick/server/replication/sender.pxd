import cython

cimport foretick.wire.snapshot as snapshots
cimport foretick.world.native as native
from foretick.server.replication.acked cimport AckedBaseline
from foretick.server.replication.congestion cimport CongestionControl
from foretick.server.replication.index cimport WorldIndex
from foretick.server.replication.interest cimport Interest
from foretick.server.replication.priority cimport PriorityAccumulator
from foretick.transport.session cimport Session
from foretick.wire.baseline cimport Baseline
from foretick.wire.bits cimport Writer
from foretick.wire.codebook cimport Codebook
from foretick.wire.snapshot cimport Snapshot
from foretick.world.native cimport word

cdef Py_ssize_t _MAX_PAYLOAD, _OVERHEAD, _IP_AND_UDP, _USUAL_PACKETS, _SMALL_BYTES, _MAX_EVENTS
cdef double _PATIENCE_S, _OVERDRAFT, _EVENT_LIFETIME_S, _NARROW_RATE, _LONGEST_YIELD_S


@cython.final
cdef class SnapshotSender:
    cdef readonly CongestionControl congestion
    cdef readonly AckedBaseline acked
    cdef readonly double interval
    cdef list _events
    cdef readonly word events_lost
    cdef readonly Snapshot last
    cdef readonly bint is_open
    cdef Session _session
    cdef Interest _interest
    cdef PriorityAccumulator _priority
    cdef Writer _out
    cdef double _tick_rate, _event_lifetime, _due_tick, _sent_at
    cdef Py_ssize_t _whole_size
    cdef word _fragment_serial, _bytes_counted

    cpdef add_event(self, event)
    @cython.locals(allowance=double)
    cpdef bint ready(self, word tick, double now) except -1
    @cython.locals(snapshot=Snapshot)
    cpdef Snapshot begin(self, word tick)
    @cython.locals(data=bytes, room=double, size=double, others=double)
    cpdef send(self, Snapshot snapshot, Codebook codebook, WorldIndex index, double now)
    cdef bytes _encode_whole(self, Snapshot snapshot, Codebook codebook, double most)
    cdef bytes _fit_to_budget(self, Snapshot snapshot, Codebook codebook, WorldIndex index, double room)
    cdef _note_lost_events(self, Snapshot snapshot, notes)
    cdef _shed_events(self, Codebook codebook, word tick)
    @cython.locals(before=word)
    cdef double _transmit(self, bytes data, double now) except -1
    @cython.locals(count=Py_ssize_t)
    cdef _forget_events(self, double through)
    cdef _drop_events(self, Py_ssize_t count)
