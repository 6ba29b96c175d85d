import cython

cimport foretick.world.native as native
cimport foretick.world.spatial.positions as positions
from foretick.view.blending cimport Blend
from foretick.view.interpolation cimport Track, TrackCursor
from foretick.view.pose cimport Pose
from foretick.view.smoothing cimport Smoother
from foretick.view.spring cimport Spring, SpringStep
from foretick.world.native cimport word

cdef double _LOOSE


@cython.final
cdef class Seat:
    cdef Smoother rider, carrier
    cdef word id, carrier_id
    cdef Py_ssize_t axes
    cdef Spring spring
    cdef bint is_new, is_loose, was_placed


@cython.final
cdef class Riders:
    cdef list _smoothers, _riding
    cdef dict _seats, _last_seats

    @cython.locals(smoother=Smoother, row=bytes, waiting=dict, chain=dict, seat=Seat)
    cpdef update(self, SpringStep step, bint changed)
    @cython.locals(carrier_id=word, id=word, carrier=Smoother, seat=Seat)
    cdef _find_seat(self, Smoother rider, bytes row)
    @cython.locals(
        pose=Pose, carrier=Pose, track=Track, own=Blend, theirs=Blend, axis=Py_ssize_t,
        part=Py_ssize_t, other=Py_ssize_t, speed=double, drawn=double,
    )
    cdef _move(self, Seat seat, SpringStep step, bint changed)
    @cython.locals(own=Blend, theirs=Blend, last=Seat, axis=Py_ssize_t, part=Py_ssize_t)
    cdef _board(self, Seat seat, Pose pose, Pose carrier, Track track)
    cdef bint _was_seated(self, Seat seat, Track track, double tick) except -1
    @cython.locals(
        rider=TrackCursor, carrier=TrackCursor, own=Blend, theirs=Blend, axis=Py_ssize_t,
        part=Py_ssize_t, other=Py_ssize_t, apart=double,
    )
    cdef bint _measure(self, Seat seat, Track track, double tick) except -1


@cython.locals(column=Py_ssize_t, id=word)
cdef word _carrier_in(Smoother rider, bytes row) except? -1
cdef bint _has_jumped(Pose pose, Blend blend) except -1
@cython.locals(behind=Pose)
cdef _share_a_clock(Pose one, Pose other)
