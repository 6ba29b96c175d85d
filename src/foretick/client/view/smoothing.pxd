import cython

cimport foretick.world.native as native
from foretick.client.view.interpolation cimport TrackCursor, Track
from foretick.world.native cimport word

cdef double _EASE_S, _SLIDE_UP, _SLIDE_BACK, _GONE_S
cdef Py_ssize_t _TELEPORTS, _LAG, _WAS_PAST, _WAS_FAR, _PARTS, _VALUE, _OFFSET, _LEFT_S


@cython.final
cdef class DrawnTable:
    cdef readonly list rows, appeared, vanished
    cdef readonly object values


@cython.final
cdef class Smoother:
    cdef TrackCursor _now, _then, _far_now, _far_then, _lagged_now, _lagged_then
    cdef Py_ssize_t _table, _count, _size
    cdef double[::1] _lows, _highs, _values, _poses
    cdef list _drawn
    cdef dict _gone, _removed_ahead
    cdef double _seconds, _elapsed_s, _far_end

    @cython.locals(
        far_lag=double, rows=list, drawn=DrawnTable, near_place=Py_ssize_t, is_past=bint,
        place=Py_ssize_t, pose=Py_ssize_t, row=bytes, eases=bint, target=double,
    )
    cpdef DrawnTable draw(
        self, Track near, list started, list ended, Track far, dict leaving, double tick,
        double elapsed_s, bint changed,
    )
    @cython.locals(rows=list, place=Py_ssize_t, start=Py_ssize_t, row=bytes, id=word)
    cdef list _with_the_far(self, list started, list ended, list far)
    @cython.locals(
        before=list, rows=list, old_poses="double[::1]", size=Py_ssize_t, old=Py_ssize_t,
        place=Py_ssize_t, id=word, part=Py_ssize_t,
    )
    cdef _match_poses(self, DrawnTable drawn)
    @cython.locals(lag=double)
    cdef _slide(self, Py_ssize_t pose, Track near, double target)
    @cython.locals(
        id=word, pose=Py_ssize_t, has_teleported=bint, part=Py_ssize_t, at=Py_ssize_t,
        error=double, value=double, wrap=double,
    )
    cdef _pose(self, Py_ssize_t place, bytes row, TrackCursor now, TrackCursor then)
    @cython.locals(older=double, newer=double, weighed=double)
    cdef _add_offset(self, Py_ssize_t at, double error)
    @cython.locals(had_s=double, left_s=double)
    cdef double _fade_offset(self, Py_ssize_t at) except? -1


@cython.locals(place=Py_ssize_t)
cdef bint _same_ids(list rows, list others) except -1
