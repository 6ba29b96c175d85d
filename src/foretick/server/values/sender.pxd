import cython

cimport foretick.world.native as native
cimport foretick.world.values.patches as patches
from foretick.server.values.revisions cimport Revised, RevisedTable
from foretick.world.native cimport word as word_t
from foretick.world.spatial.positions cimport Locator
from foretick.world.values.versions cimport LargeField


@cython.final
cdef class HeldValues:
    cdef readonly RevisedTable table
    cdef readonly word_t id
    cdef readonly bytes row
    cdef readonly list bases, revisions
    cdef public bint was_sent, is_queued
    cdef public word_t transfers, left_at

    @cython.locals(field=LargeField, revision=word_t)
    cpdef bint lacks(self, Py_ssize_t place) except -1
    @cython.locals(place=Py_ssize_t)
    cpdef bint is_behind(self) except -1


@cython.final
cdef class ValueSender:
    cdef list _tables, _rows, _helds, _queue
    cdef dict _locators, _unseen, _behind
    cdef object _interest, _session, _congestion, _stream, _in_flight, _order, _streamed
    cdef word_t _player_id, _tick, _field_count
    cdef double _tick_rate

    @cython.locals(place=Py_ssize_t)
    cpdef list update(self, index, word_t acknowledged)
    @cython.locals(held=HeldValues, place=Py_ssize_t)
    cdef _acknowledge(self, word_t acknowledged)
    @cython.locals(
        olds=list, old_helds=list, helds=list, table=RevisedTable, place=Py_ssize_t, row=bytes,
        id=word_t, held=HeldValues,
    )
    cdef _follow(self, Py_ssize_t number, list rows)
    cdef _lose_sight(self, HeldValues held)
    @cython.locals(held=HeldValues, entity=Revised, room=double, turn=int, found=list, behind=dict)
    cdef list _choose_patches(self, index)
    cdef bint _is_own(self, HeldValues held) except -1
    @cython.locals(table=RevisedTable, place=Py_ssize_t, revision=word_t, base=word_t)
    cdef list _entries_for(self, HeldValues held, Revised entity)
    @cython.locals(held=HeldValues, locator=Locator)
    cdef _enqueue(self, list helds, index)
