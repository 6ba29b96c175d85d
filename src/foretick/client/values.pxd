import cython

cimport foretick.world.native as native
from foretick.world.native cimport word as word_t
from foretick.world.values.versions cimport LargeField, Versions


@cython.final
cdef class ReceivedValues:
    cdef public list by_revision
    cdef public word_t tick, streamed_at
    cdef public bytes streamed


@cython.final
cdef class WholeRows:
    cdef readonly dict withheld
    cdef Versions _versions
    cdef dict _received
    cdef list _wire_rows, _rows

    @cython.locals(olds=list, wire_rows=list, rows=list, place=Py_ssize_t, id=word_t)
    cpdef list update(self, list carried, list held, word_t tick)
    @cython.locals(place=Py_ssize_t, id=word_t)
    cdef list _with_withheld(self, list carried, list held)
    @cython.locals(received=ReceivedValues, values=list, field=LargeField)
    cdef bytes _whole(self, bytes wire_row, word_t tick)
    @cython.locals(received=ReceivedValues)
    cdef tuple _streamed(self, word_t id)


@cython.locals(ids=set, place=Py_ssize_t, id=word_t)
cdef set _absent(list rows, list others)
