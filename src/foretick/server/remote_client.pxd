import cython

cimport foretick.wire.inputs as input_packets
from foretick.server.input_timing cimport Arrivals
from foretick.server.replication.sender cimport Feed
from foretick.server.replication.index cimport News, Scene
from foretick.server.replication.interest cimport Sight
from foretick.transport.session cimport Session
from foretick.wire.inputs cimport Batch
from foretick.wire.codebook cimport Dictionary
from foretick.wire.snapshot cimport Snapshot
from foretick.world.native cimport word
from foretick.world.input_queue cimport InputSchedule

cdef double _MAX_AHEAD_S, _MAX_LEAD_S, _FIRST_LEAD_S, _LEAD_FADE
cdef word _BATCHES_PER_TICK, _LEAST_BATCHES_PER_S, _BATCH_BURST


@cython.final
cdef class Seat:
    cdef readonly Session session
    cdef readonly object player
    cdef readonly InputSchedule schedule
    cdef readonly Arrivals arrivals
    cdef readonly Sight sight
    cdef readonly Feed feed
    cdef public object wishes, future, sharer
    cdef readonly double lead_ticks
    cdef public word late_inputs, dropped
    cdef word _player_id, _slot, _offered_slot, _batches_left, _batches_per_tick, _first_tick
    cdef double _tick_rate
    cdef list _dictionaries

    @cython.locals(batch=Batch, stamp=word, place=Py_ssize_t, early_s=double, lead=double)
    cpdef receive(self, bytes payload, word tick, double next_tick_at, double now)
    cdef Batch _read(self, bytes payload, word tick)
    cpdef bytes take_input(self, word tick)
    @cython.locals(feed=Feed, ready=bint, snapshot=Snapshot)
    cpdef tell(self, Scene scene, double tick_at, double now)
    @cython.locals(news=News)
    cdef _pass_on_events(self, tick)


@cython.locals(seat=Seat)
cpdef list take_inputs(list seats, word tick)

@cython.locals(seat=Seat)
cpdef tell_all(list seats, Scene scene, double tick_at, double now)
