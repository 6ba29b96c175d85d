import cython

cimport foretick.world.native as native
cimport foretick.world.spatial.positions as positions
from foretick.wire.baseline cimport BaselineTable
from foretick.world.native cimport word, words_t

cdef double _FAR


@cython.final
cdef class Course:
    cdef list started, ended
    cdef word end_tick, ticks


@cython.final
@cython.no_gc
cdef class Held:
    cdef bytes row, earlier
    cdef word span, stale


@cython.final
cdef class Patcher:
    cdef Py_ssize_t _count, _teleports
    cdef word[::1] _columns, _floats, _lows, _highs, _words
    cdef double[::1] _wraps

    @cython.locals(rows=list, done=Py_ssize_t, entry=Py_ssize_t, place=Py_ssize_t, stale=word, row=bytes, stand_in=bytes)
    cpdef list patch(
        self, BaselineTable baseline, list last, word last_tick, word tick, list courses
    )
    @cython.locals(
        present=list, later=list, row=bytes, id=word, entry=Held, predicted=Held, age=word,
        place=Py_ssize_t, now=bytes, then=bytes, is_later=bint,
    )
    cpdef tuple extrapolate(
        self, BaselineTable baseline, BaselineTable future, list patched, Course near, list last,
        word tick, word ahead,
    )
    @cython.locals(course=Course, place=Py_ssize_t)
    cdef bytes _stand_in(self, word id, list last, word last_tick, word tick, list courses)
    @cython.locals(id=word, course=Course, start=Py_ssize_t, end=Py_ssize_t, share=double)
    cdef bytes _carry_on(self, bytes row, word ticks, list courses)
    @cython.locals(
        width=Py_ssize_t, words=words_t, first=words_t, last=words_t, column=Py_ssize_t,
        part=Py_ssize_t, moved=word,
    )
    cdef bytes _shift(self, bytes row, bytes start, bytes end, double share)
    @cython.locals(wrap=double, way=double, value=double, moved=word)
    cdef word _moved(self, Py_ssize_t part, word now, word first, word last, double share) except? -1
