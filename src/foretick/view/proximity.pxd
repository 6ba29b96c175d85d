import cython

cimport foretick.world.native as native
cimport foretick.world.spatial.positions as positions
from foretick.world.spatial.positions cimport Locator, avatar_rank
from foretick.world.native cimport word

cdef double _PEAK_FADE, _STAY


@cython.final
cdef class ViewerPath:
    cdef double x, y, z, dx, dy, dz, ticks, look_ahead


@cython.final
cdef class Avatar:
    cdef list _locators
    cdef word _player_id

    @cython.locals(table=Py_ssize_t, locator=Locator, row=bytes, found=list, best=int, rank=int)
    cpdef list position(self, list tables)


@cython.final
cdef class Proximity:
    cdef readonly list distances
    cdef readonly dict leaving
    cdef Locator _locator
    cdef word _player_id, _tick, _tick_before
    cdef double _peak_speed, _radius
    cdef ViewerPath _path
    cdef list _rows, _before, _near, _far

    @cython.locals(before=list, place=Py_ssize_t, row=bytes, id=word)
    cpdef measure(self, list rows, word tick, ViewerPath path)
    @cython.locals(
        near=list, far=list, leaving=dict, was_near=list, old=Py_ssize_t, place=Py_ssize_t,
        row=bytes, distance=double, id=word,
    )
    cpdef tuple divide(self, double radius, word linger_ticks)
    @cython.locals(was_far=list, place=Py_ssize_t, near=list, far=list, row=bytes, id=word)
    cpdef list still_near(self, list rows, list predicted)
    cdef double _newcomers_distance(self, bytes row, ViewerPath path) except -1
    @cython.locals(
        locator=Locator, ticks=double, speed=double, was_x=double, was_y=double, was_z=double,
        x=double, y=double, z=double, dx=double, dy=double, dz=double, squared=double,
        closest_at=double, soon=double, later=double,
    )
    cdef double _closest(self, bytes row, bytes before, ViewerPath path) except -1


cdef double _closing(double move, double times, double viewers_move, double wrap) noexcept
