import cython

cimport foretick.view.interpolation as interpolation
cimport foretick.world.native as native
from foretick.view.blending cimport Blend
from foretick.view.interpolation cimport Track, TrackCursor
from foretick.view.pose cimport Pose
from foretick.view.spring cimport SpringStep
from foretick.view.tracks cimport TableTracks
from foretick.world.native cimport word

cdef list _NONE


@cython.final
cdef class DrawnTable:
    cdef readonly list rows
    cdef Blend _blend
    cdef word[::1] _places
    cdef double[::1] _values
    cdef Py_ssize_t _poses
    cdef list _before
    cdef double _share, _ticks

    @cython.locals(place=Py_ssize_t)
    cdef blend_along(self, Track track, Py_ssize_t table)
    @cython.locals(blend=Blend, row=bytes, found=Py_ssize_t, start=bytes)
    cdef bint load(self, Py_ssize_t place) except -1
    cdef lend_to(self, Pose pose)
    @cython.locals(part=Py_ssize_t)
    cdef add(self, Pose pose, Blend blend)
    @cython.locals(
        blend=Blend, count=Py_ssize_t, values="double[::1]", place=Py_ssize_t, part=Py_ssize_t,
        pose=Py_ssize_t,
    )
    cpdef values(self)


@cython.final
cdef class Smoother:
    cdef readonly object layout
    cdef TableTracks tracks
    cdef TrackCursor cursor, other_cursor
    cdef Blend _reader
    cdef list rows
    cdef dict poses, _arrivals
    cdef Py_ssize_t _table
    cdef word _player_id
    cdef bint _can_ride, _has_riders, _is_predicted, _is_plain
    cdef Track _past
    cdef DrawnTable _drawn

    @cython.locals(row=bytes, id=word, changed=bint, pose=Pose)
    cpdef update(self, sources, SpringStep step, word player_id)
    @cython.locals(drawn=DrawnTable, resting=list, pose=Pose, is_lagging=bint)
    cpdef DrawnTable finish(self)
    @cython.locals(pose=Pose, track=Track, is_near=bint)
    cpdef shown_tick(self, word id)
    @cython.locals(pose=Pose, was_near=bint, track=Track)
    cdef Pose wake(self, word id, bytes row)
    @cython.locals(last=Track, past=Track, was_plain=bint, place=Py_ssize_t, row=bytes)
    cdef _choose_how(self, sources)
    cdef _rest_at(self, Pose pose, bytes row)
    @cython.locals(drawn=list, shown=list, old=Py_ssize_t, place=Py_ssize_t, same=Py_ssize_t, row=bytes, id=word)
    cdef _wake_the_changed(self)
    @cython.locals(track=Track)
    cdef _start_arrivals(self, replaced)
    @cython.locals(track=Track, cursor=TrackCursor)
    cdef _start_newcomer(self, word id)
    @cython.locals(is_shown=bint)
    cdef _start(self, Pose pose, Track track, word tick, bytes row)
    @cython.locals(track=Track, cursor=TrackCursor, lag_before=double, tick=double, exists=bint)
    cdef _move(self, Pose pose, SpringStep step, bint changed)
    @cython.locals(tracks=TableTracks)
    cdef _adjust_lag(self, Pose pose, Track track, SpringStep step)
    @cython.locals(cursor=TrackCursor, then=TrackCursor, blend=Blend, teleports=word)
    cdef _follow(self, Pose pose, Track track, bint needs_correction)
    @cython.locals(blend=Blend)
    cdef bint _awaits_its_removal(self, Pose pose, Track track) except -1
    @cython.locals(shown=list, differing=dict, pose=Pose, place=Py_ssize_t, rows=list)
    cdef list _rows_as_posed(self)
