import cython

cimport foretick.world.native as native
cimport foretick.world.values.patches as patches
from foretick.world.native cimport word
from foretick.world.values.versions cimport LargeField


@cython.final
cdef class HistoryWriter:
    cdef object _layout
    cdef list _fields, _rows, _blanked

    @cython.locals(olds=list, blanked=list, place=Py_ssize_t, row=bytes, old=bytes, id=word)
    cpdef list write(self, bytearray out, list rows)
    cdef bytes _blank(self, bytes row)
    @cython.locals(place=Py_ssize_t, field=LargeField)
    cdef _write_entity(self, bytearray out, bytes row, bytes old)
