# cython: boundscheck=True, wraparound=False
"""Asks the CPU for many of a client's objects at once. `rounds.py` says why.

A footprint's addresses are only ever given to the CPU as hints, and never read. So one that is out
of date does no harm.
"""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_CheckBuffer, PyObject_GetBuffer
from cpython.object cimport PyObject, PyTypeObject

from foretick.server.remote_client cimport RemoteClient
from foretick.server.replication.sender cimport SnapshotSender
from foretick.wire.selection cimport Selection
from foretick.wire.snapshot cimport Snapshot
from foretick.world.native cimport foretick_item, foretick_items, foretick_prefetch

cdef extern from *:
    """
    #define size_of(value) (Py_TYPE(value)->tp_basicsize)
    """
    Py_ssize_t size_of(object value) noexcept

cdef enum:
    LINE_BYTES = 64
    MOST_SPANS = 40
    MOST_OBJECT_BYTES = 208  # The fields that every tick needs come first.
    MOST_BUFFER_BYTES = 640  # The CPU foresees the rest, which is read in order.
    SNAPSHOTS_IN_A_TICK = 3  # the first in a client's list: two to code against, and one to write
    SNAPSHOT_BYTES = 168  # of each, the part that a tick needs
    SELECTION_BYTES = 72
    MOST_SLOTS = 128


@cython.final
@cython.no_gc
cdef class Footprint:
    """The cache lines that some objects lie in, as *spans*: a line's address + a count of lines."""

    cdef Py_ssize_t count
    cdef size_t spans[MOST_SPANS]

    def __init__(self, list parts not None, dict hot_bytes not None):
        """A list stands for itself and its array of items, and a buffer only for its contents.

        `hot_bytes` names the types of which only the start is needed.
        """
        cdef Py_buffer view
        cdef Py_ssize_t size
        for part in parts:
            if PyObject_CheckBuffer(part):
                PyObject_GetBuffer(part, &view, PyBUF_SIMPLE)
                self._add(<size_t>view.buf, min(view.len, <Py_ssize_t>MOST_BUFFER_BYTES))
                PyBuffer_Release(&view)
            elif part is not None:
                size = min(size_of(part), <Py_ssize_t>MOST_OBJECT_BYTES)
                self._add(<size_t><PyObject*>part, hot_bytes.get(type(part), size))
            if type(part) is list:
                self._add(<size_t>foretick_items(part), min(len(<list>part), 32) * sizeof(PyObject*))

    cdef void _add(self, size_t start, size_t size) noexcept:
        cdef size_t line = start & ~<size_t>(LINE_BYTES - 1)
        if size and self.count < MOST_SPANS:
            self.spans[self.count] = line + (start + size - line + LINE_BYTES - 1) // LINE_BYTES
            self.count += 1


def prefetch(list footprints not None, Py_ssize_t place, Py_ssize_t next_place):
    """Asks for one footprint's lines, and for the footprint that the next call will need."""
    cdef Footprint footprint
    cdef size_t span
    if 0 <= next_place < len(footprints):
        prefetch_bytes(foretick_item(footprints, next_place), (<PyTypeObject*>Footprint).tp_basicsize)
    if 0 <= place < len(footprints):
        footprint = <Footprint?>footprints[place]
        for span in footprint.spans[:footprint.count]:
            prefetch_bytes(<char*>(span - span % LINE_BYTES), span % LINE_BYTES * LINE_BYTES)


def prefetch_snapshots(list remotes not None, list places not None, Py_ssize_t turn):
    """Asks for the snapshots that the next three clients will use, which differ from tick to tick.

    The way to their slots is three steps long, and a client takes one step in each turn.
    """
    cdef Py_ssize_t turns_ahead, place, each
    cdef SnapshotSender sender
    cdef list snapshots
    for turns_ahead in range(1, 4):
        place = places[turn + turns_ahead]
        if place < 0:
            return
        sender = (<RemoteClient?>remotes[place]).sender
        snapshots = sender.acked._sent
        foretick_prefetch(<PyObject*>sender.last)
        for each in range(min(len(snapshots), <Py_ssize_t>SNAPSHOTS_IN_A_TICK)):
            if turns_ahead == 3:
                prefetch_bytes(foretick_item(snapshots, each), SNAPSHOT_BYTES)
            elif turns_ahead == 2:
                prefetch_bytes(<PyObject*>(<Snapshot?>snapshots[each]).selection, SELECTION_BYTES)
            else:
                prefetch_slots((<Snapshot?>snapshots[each]).selection)


cdef inline int prefetch_slots(Selection selection) except -1:
    prefetch_bytes(&selection.slots[0], min(selection._size, <Py_ssize_t>MOST_SLOTS) * sizeof(int))
    return 0


cdef inline void prefetch_bytes(const void* start, size_t size) noexcept:
    cdef size_t line = <size_t>start & ~<size_t>(LINE_BYTES - 1)
    while line < <size_t>start + size:
        foretick_prefetch(<char*>line)
        line += LINE_BYTES
