import cython

cimport foretick.server.replication.priority as priority
from foretick.server.replication.congestion cimport ByteRate
from foretick.server.replication.index cimport Scene
from foretick.server.replication.interest cimport Sight
from foretick.transport.session cimport Session
from foretick.wire.baseline cimport Baseline, Pool
from foretick.wire.bits cimport Writer
from foretick.wire.codebook cimport Dictionary
from foretick.wire.inputs cimport Batch
from foretick.wire.snapshot cimport Snapshot
from foretick.world.native cimport word

@cython.final
@cython.no_gc
cdef class Sent:
    cdef Snapshot snapshot
    cdef double size, at


@cython.final
cdef class Ledger:
    cdef readonly Baseline base
    cdef readonly word base_tick, era, acknowledged
    cdef public Pool pool
    cdef ByteRate _rate
    cdef Py_ssize_t _most_in_flight
    cdef list _in_flight, _accepted

    cpdef add(self, Snapshot snapshot, double size, double now)
    @cython.locals(place=Py_ssize_t, sent=Sent, rtt=double)
    cpdef acknowledge(self, Batch batch, double now)
    @cython.locals(snapshot=Snapshot)
    cpdef catch_up(self)
    @cython.locals(sent=Sent)
    cdef Sent _accept(self, word tick)


cdef Py_ssize_t _MAX_PAYLOAD, _OVERHEAD, _IP_AND_UDP, _USUAL_PACKETS, _SMALL_BYTES, _MAX_EVENTS
cdef double _PATIENCE_S, _OVERDRAFT, _EVENT_LIFETIME_S, _NARROW_RATE, _LONGEST_YIELD_S


@cython.final
cdef class Feed:
    cdef readonly ByteRate rate
    cdef readonly Ledger ledger
    cdef readonly double interval
    cdef readonly list events
    cdef readonly Snapshot last
    cdef readonly bint is_open
    cdef Session _session
    cdef Sight _sight
    cdef object _budget
    cdef Writer _out
    cdef double _tick_rate, _event_lifetime, _due_tick, _sent_at
    cdef Py_ssize_t _whole_size
    cdef word _fragmented, _counted

    @cython.locals(allowance=double)
    cpdef bint ready(self, word tick, double now) except -1
    @cython.locals(data=bytes, room=double, size=double, others=double)
    cpdef send(self, Snapshot snapshot, Dictionary dictionary, Scene scene, double now)
    cdef bytes _squeeze(self, Snapshot snapshot, Dictionary dictionary, Scene scene, double room)
    cdef _shed_events(self, Dictionary dictionary, Py_ssize_t most_bytes)
    @cython.locals(before=word)
    cdef double _transmit(self, bytes data, double now) except -1
    @cython.locals(count=Py_ssize_t)
    cdef _forget_events(self, double through)
