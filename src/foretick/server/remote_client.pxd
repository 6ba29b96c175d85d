import cython

cimport foretick.wire.inputs as input_packets
cimport foretick.world.native as native
from foretick.server.input_timing cimport InputTiming
from foretick.server.replication.sender cimport SnapshotSender
from foretick.server.replication.index cimport LocatedEvent, WorldIndex
from foretick.server.replication.interest cimport Interest
from foretick.transport.rate_limit cimport TokenBucket
from foretick.transport.session cimport Session
from foretick.wire.inputs cimport InputPacket, RecentInputs
from foretick.wire.codebook cimport Codebook
from foretick.wire.snapshot cimport Snapshot
from foretick.world.native cimport word
from foretick.world.input_queue cimport InputQueue

cdef double _MAX_AHEAD_S, _MAX_LEAD_S, _FIRST_LEAD_S, _LEAD_FADE
cdef word _SERIAL_BITS, _PACKETS_PER_TICK, _LEAST_PACKETS_PER_S, _PACKET_BURST


@cython.final
cdef class RemoteClient:
    cdef readonly Session session
    cdef readonly object player
    cdef readonly InputQueue input_queue
    cdef readonly InputTiming input_timing
    cdef readonly Interest interest
    cdef readonly SnapshotSender sender
    cdef readonly object options, values
    cdef public object view_observer
    cdef readonly double lead_ticks
    cdef readonly word base_tick, late_inputs, dropped
    cdef word _player_id, _slot, _offered_slot, _first_tick
    cdef double _tick_rate
    cdef list _codebooks, _notes
    cdef object _observer
    cdef bint _wants_future
    cdef RecentInputs _recent_inputs
    cdef TokenBucket _packet_limit

    @cython.locals(packet=InputPacket, stamp=word, row=bytes, place=Py_ssize_t, early_s=double, lead=double, faded=double)
    cpdef receive(self, bytes payload, word tick, double next_tick_at, double now)
    @cython.locals(base_tick=word, known_stamp=word)
    cdef InputPacket _read(self, bytes payload, word tick)
    cpdef bytes take_input(self, word tick)
    @cython.locals(sender=SnapshotSender, ready=bint)
    cpdef bint look(self, WorldIndex index, double now) except -1
    @cython.locals(sender=SnapshotSender, snapshot=Snapshot, notes=list)
    cpdef send_snapshot(self, WorldIndex index, prediction, double tick_at, double now)
    @cython.locals(located=LocatedEvent)
    cdef _send_events(self, WorldIndex index)
