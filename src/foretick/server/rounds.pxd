import cython

from foretick.server.remote_client cimport RemoteClient
from foretick.server.replication.index cimport WorldIndex
from foretick.transport.server cimport Listener
from foretick.transport.session cimport Session
from foretick.world.native cimport word

cdef word _FEW_CLIENTS, _MEASURED_EVERY_TICKS, _PLACE_BITS, _OLDEST_BASELINE_TICKS, _TURNS_AHEAD


@cython.final
cdef class Footprints:
    cdef list receiving, sending, _remotes
    cdef dict by_address

    cdef update(self, list remotes, word tick)
    cdef _reorder(self, list remotes)


@cython.final
cdef class Rounds:
    cdef Listener _listener
    cdef object _clients, _prefetch, _prefetch_snapshots
    cdef list _remotes, _turns
    cdef dict _by_session
    cdef Footprints _footprints

    @cython.locals(receiving=list, by_address=dict, places=list, turn=Py_ssize_t, datagram=bytes)
    cpdef receive_all(self, arrivals, word tick, double next_tick_at, double now)
    @cython.locals(received=tuple, session=Session, payload=bytes, remote=RemoteClient)
    cpdef receive(self, bytes datagram, address, word tick, double next_tick_at, double now)
    @cython.locals(inputs=list, place=Py_ssize_t, remote=RemoteClient, age=word)
    cpdef list take_inputs(self, word tick)
    @cython.locals(remotes=list, sending=list, turn=Py_ssize_t, remote=RemoteClient, is_due=bint, each=word, places=list)
    cpdef send_snapshots(self, WorldIndex index, prediction, double tick_at, double now)
