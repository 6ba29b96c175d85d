import cython

cimport foretick.world.native as native
cimport foretick.world.spatial.positions as positions
from foretick.server.replication.lookouts cimport Lookouts
from foretick.wire.selection cimport SharedState, SharedTable
from foretick.world.spatial.attachments cimport Attachments
from foretick.world.spatial.spatial_hash cimport SpatialHash
from foretick.world.spatial.positions cimport Locator, Speeds
from foretick.world.native cimport word, words_t

cdef Py_ssize_t _ENTITIES, _INPUTS, _PLAYERS, _PLAYER_COUNTERS, _OWNER


@cython.final
@cython.no_gc
cdef class OwnedRows:
    cdef Py_ssize_t last, avatar, lookouts
    cdef double total_sight
    cdef int rank

    cdef void clear(self) noexcept


@cython.final
cdef class SightReader:
    cdef Py_ssize_t count
    cdef word[::1] _columns
    cdef double[::1] _units

    @cython.locals(sight=double, place=Py_ssize_t, number=word, unit=double)
    cdef double read(self, bytes row) except -1


@cython.final
cdef class PrivateMask:
    cdef Py_ssize_t count
    cdef word[::1] _columns, _words
    cdef bytes _default
    cdef list _rows, _both

    @cython.locals(public=list, place=Py_ssize_t, row=bytes, is_same=bint)
    cdef list public_then_whole(self, list rows)
    @cython.locals(
        width=Py_ssize_t, words=words_t, default=words_t, column=Py_ssize_t, place=Py_ssize_t
    )
    cdef bytes _apply(self, bytes row)


@cython.final
@cython.no_gc
cdef class LocatedEvent:
    cdef readonly object event, to, dated
    cdef readonly bint confirmed
    cdef Py_ssize_t table, number
    cdef word id, owner
    cdef bint ranged
    cdef double x, y, z


@cython.final
cdef class WorldIndex:
    cdef readonly object game, world, store
    cdef readonly list layouts, shared, masks, speeds
    cdef readonly list tables, events, parting_events, rows, unranged
    cdef readonly double radius, top_speed
    cdef readonly bint ranged, has_can_see, has_viewpoint, hides, all_shared
    cdef readonly word tick
    cdef readonly SharedState state
    cdef Attachments attachments
    cdef Locator viewpoints
    cdef list groups, grids
    cdef dict owned, _grid_by_wraps, _tables_by_type
    cdef word[::1] starts, table_of, owner_of, owned_before, companions, has_avatars
    cdef unsigned long long[::1] marks
    cdef int[::1] slots
    cdef bint _has_groups, has_sight, is_wrapped
    cdef int axes
    cdef Lookouts lookouts
    cdef double[::1] places
    cdef list _sights
    cdef double _usual_sight

    @cython.locals(located=LocatedEvent)
    cpdef update(self, state, list events)
    cdef dict group_of(self)
    @cython.locals(best=int, rank=int, table=Py_ssize_t, rows=list, place=Py_ssize_t)
    cdef tuple find_avatar(self, word player_id)
    @cython.locals(tables=list, table=Py_ssize_t, mask=PrivateMask)
    cdef list _tables_to_send(self)
    @cython.locals(table=Py_ssize_t, grid=SpatialHash, owned=OwnedRows)
    cdef _build(self)
    @cython.locals(count=Py_ssize_t, total=double, owned=OwnedRows)
    cdef _make_room_for_sight(self)
    @cython.locals(reader=SightReader, sight=double, owned=OwnedRows)
    cdef _add_place(self, Py_ssize_t number, Locator locator, word owner)
    @cython.locals(numbers=list, table=Py_ssize_t)
    cdef _number_groups(self)
    @cython.locals(table=Py_ssize_t, number=Py_ssize_t)
    cdef _number_rows(self)
    @cython.locals(
        speeds=Speeds, locator=Locator, in_grid=bint, shared=bint, number=Py_ssize_t, row=bytes,
        owner=word, grid=SpatialHash,
    )
    cdef _index_entities(self, Py_ssize_t table)
    @cython.locals(owned=OwnedRows, rank=int)
    cdef _add_owned(self, word owner, Py_ssize_t number, bint positioned)
    @cython.locals(number=Py_ssize_t, avatar=Py_ssize_t)
    cdef _index_players(self, Py_ssize_t table, Py_ssize_t which)
    @cython.locals(owned=OwnedRows)
    cdef OwnedRows _link(self, word owner, Py_ssize_t number)
    @cython.locals(shared=SharedTable)
    cdef word id_of(self, Py_ssize_t table, Py_ssize_t number) except? -1
    @cython.locals(numbers=list, number=Py_ssize_t)
    cdef list numbers_of(self, OwnedRows owned)
    @cython.locals(owned=OwnedRows)
    cdef OwnedRows owned_by(self, player_id)
    @cython.locals(located=LocatedEvent, table=Py_ssize_t, place=Py_ssize_t)
    cdef LocatedEvent _locate_event(self, event)
