import cython

cimport foretick.world.native as native
from foretick.world.native cimport word, words_t
from foretick.world.values.versions cimport LargeField


@cython.final
cdef class Revised:
    cdef readonly word id
    cdef readonly bytes row, wire_row
    cdef readonly list values, revisions, patches


@cython.final
cdef class RevisedTable:
    cdef readonly Py_ssize_t number, first_field
    cdef readonly object layout
    cdef readonly list fields, wire_rows
    cdef list _rows, _entities
    cdef word[::1] _words

    @cython.locals(
        olds=list, entities=list, wire_rows=list, place=Py_ssize_t, row=bytes, id=word,
        entity=Revised,
    )
    cpdef update(self, list rows, word tick)
    @cython.locals(
        width=Py_ssize_t, words=words_t, olds=words_t, column=Py_ssize_t, place=Py_ssize_t,
        field=LargeField,
    )
    cdef _revise(self, Revised entity, bytes row, word tick)
    cpdef Revised entity(self, word id)
    @cython.locals(known=dict)
    cpdef bytes small_patch(self, Revised entity, Py_ssize_t place, base, base_revision, most_bytes)
