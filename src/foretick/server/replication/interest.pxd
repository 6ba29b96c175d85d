import cython

cimport foretick.world.native as native
from foretick.server.replication.index cimport OwnedRows, PrivateMask, LocatedEvent, WorldIndex
from foretick.world.spatial.spatial_hash cimport SpatialHash
from foretick.world.spatial.positions cimport Locator, Speeds
from foretick.world.native cimport word

cdef double _ENTER, _STAY, _MAX_REACH, _SPEED_FADE
cdef Py_ssize_t _ENTITIES


@cython.final
cdef class Interest:
    cdef readonly object player
    cdef readonly double x, y, z
    cdef readonly bint placed
    cdef readonly list tables, events
    cdef list _seen_before
    cdef double _speed, _last_speed, _reach
    cdef word _player_id, _placed_at
    cdef word[::1] _marks

    @cython.locals(
        owned=OwnedRows, number=Py_ssize_t, table=Py_ssize_t, located=LocatedEvent, grid=SpatialHash
    )
    cpdef update(self, WorldIndex index, double lead_ticks)
    @cython.locals(owned=OwnedRows)
    cpdef locate(self, WorldIndex index)
    cdef _ask_for_viewpoint(self, WorldIndex index)
    @cython.locals(speeds=Speeds, locator=Locator)
    cdef _follow_viewpoint(self, WorldIndex index, Py_ssize_t avatar)
    @cython.locals(ticks=word, speed=double)
    cdef _move_to(self, WorldIndex index, double x, double y, double z)
    @cython.locals(
        furthest=double, hit=word, number=word, distance=double, table=word,
        speeds=Speeds, within=double, enter=double, furthest_entry=double,
    )
    cdef _mark_in_range(self, WorldIndex index, SpatialHash grid, double lead_ticks)
    cdef _mark_group(self, WorldIndex index, list group)
    @cython.locals(which=Py_ssize_t)
    cdef _mark_if_visible(self, WorldIndex index, Py_ssize_t number)
    @cython.locals(rows=list, masked=bint, start=word, end=word, place=word, marks=word, number=word)
    cdef list _collect(self, WorldIndex index, Py_ssize_t table)
    @cython.locals(number=Py_ssize_t, rows=list)
    cdef _reveal_own(self, WorldIndex index, list numbers)
    @cython.locals(mask=PrivateMask)
    cdef bint _is_masked(self, WorldIndex index, Py_ssize_t table) except -1
    cdef bint _gets_event(self, WorldIndex index, LocatedEvent located) except -1
    @cython.locals(distance=double, in_range=bint, speeds=Speeds, locator=Locator)
    cdef bint _sees_removed_source(self, WorldIndex index, LocatedEvent located) except -1
    @cython.locals(place=Py_ssize_t)
    cdef _clear_marks(self, Py_ssize_t count)
    cdef _mark(self, Py_ssize_t number)
    cdef bint _is_marked(self, Py_ssize_t number) except -1


cdef bint _contains(list tables, Py_ssize_t table, word id) except -1
