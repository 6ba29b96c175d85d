import cython

cimport foretick.world.native as native
from foretick.world.native cimport word


@cython.final
cdef class Attachments:
    cdef readonly list groups
    cdef readonly dict group_of
    cdef object _tables
    cdef list _fields

    @cython.locals(table=Py_ssize_t, column=Py_ssize_t, row=bytes, carrier=word, other=list)
    cpdef update(self, list tables)
    cdef list _group_with(self, list tables, word id)
    cdef list _group(self, table, id)
    @cython.locals(smaller=list, larger=list)
    cdef _merge(self, list group, list other)
