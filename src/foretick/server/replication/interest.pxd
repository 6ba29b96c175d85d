import cython

cimport foretick.world.native as native
from foretick.server.replication.index cimport OwnedRows, PrivateMask, LocatedEvent, WorldIndex
from foretick.wire.selection cimport Selection
from foretick.world.spatial.spatial_hash cimport SpatialHash
from foretick.world.spatial.positions cimport Locator, Speeds
from foretick.world.native cimport double_span, int_span, word, word_span

cdef double _ENTER, _STAY, _MAX_REACH, _SPEED_FADE
cdef Py_ssize_t _ENTITIES, _KEPT, _SEEN, _AVATAR_KEPT_TICKS


@cython.final
cdef class Interest:
    cdef readonly object player
    cdef readonly double x, y, z
    cdef readonly bint placed
    cdef readonly Selection selection
    cdef list _saw
    cdef tuple _avatar
    cdef OwnedRows _owned
    cdef dict _owned_in
    cdef double _speed, _last_speed, _reach
    cdef word _player_id, _placed_at, _avatar_until

    @cython.locals(
        owned=OwnedRows, number=Py_ssize_t, table=Py_ssize_t, place=Py_ssize_t, e=LocatedEvent
    )
    cpdef update(self, WorldIndex index, double lead_ticks)
    cpdef list rows(self, Py_ssize_t table)
    cpdef double distance(self, Locator locator, bytes row) except -1
    @cython.locals(table=Py_ssize_t, place=Py_ssize_t)
    cpdef locate(self, WorldIndex index)
    cdef _ask_for_viewpoint(self, WorldIndex index)
    @cython.locals(speeds=Speeds, locator=Locator)
    cdef _follow_viewpoint(self, WorldIndex index, Py_ssize_t table, Py_ssize_t place)
    @cython.locals(ticks=word, speed=double)
    cdef _move_to(self, WorldIndex index, double x, double y, double z)
    @cython.locals(
        furthest=double, hit=word, number=word, distance=double, table=word, grid=SpatialHash,
        speeds=Speeds, within=double, enter=double, furthest_entry=double, surely=double,
    )
    cdef _mark_in_range(
        self, WorldIndex index, double x, double y, double z, double radius, double reach,
        double lead_ticks,
    )
    @cython.locals(
        table=Py_ssize_t, speeds=Speeds, start=Py_ssize_t, number=Py_ssize_t, stay_margin=double,
        x=double, y=double, z=double, margin=double, verdict=int,
    )
    cdef _mark_in_sight(self, WorldIndex index, OwnedRows owned, double lead_ticks)
    @cython.locals(
        margin=double, usual=double, cell=double, number=Py_ssize_t, speeds=Speeds, sight=double,
        x=double, y=double, z=double, reach=double, within=double, most=double, furthest=double,
    )
    cdef _list_lookouts(self, WorldIndex index, OwnedRows owned, double lead_ticks)
    @cython.locals(
        owned=OwnedRows, number=Py_ssize_t, speeds=Speeds, sight=double, x=double, y=double,
        z=double,
    )
    cdef bint _is_in_sight(self, WorldIndex index, LocatedEvent located, Locator locator) except -1
    cdef _mark_group(self, WorldIndex index, list group)
    cdef int _mark_if_visible(self, WorldIndex index, Py_ssize_t number) except -1
    cdef bint _can_see(self, WorldIndex index, Py_ssize_t number) except -1
    @cython.locals(
        mask=PrivateMask, start=word, end=word, place=word, marks=cython.ulonglong, first=word, count=word,
        slot=word, slots=int_span, owners=word_span,
    )
    cdef _select_marked(self, WorldIndex index, Py_ssize_t table)
    cdef bint gets_event(self, WorldIndex index, LocatedEvent located) except -1
    @cython.locals(distance=double, in_range=bint, speeds=Speeds, locator=Locator)
    cdef bint _sees_removed_source(self, WorldIndex index, LocatedEvent located) except -1


cdef int _mark(WorldIndex index, Py_ssize_t number) except -1
@cython.locals(found=word_span, squares=double_span, left=word, hit=word, number=word, is_near=bint)
cdef word _mark_nearest(WorldIndex index, SpatialHash grid, word hits, double within) except -1
@cython.locals(place=word, number=word)
cdef int _mark_companions(WorldIndex index, word start, int_span slots, word count) except -1
cdef bint _is_marked(WorldIndex index, Py_ssize_t number) except -1
