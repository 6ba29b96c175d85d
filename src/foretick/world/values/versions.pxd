import cython

cimport foretick.world.native as native
cimport foretick.world.values.forms as forms
from foretick.world.native cimport word as word_t, words_t
from foretick.world.values.forms cimport Form, Node
from foretick.world.values.tracker cimport Tracker

cdef Py_ssize_t _LEAST_ROWS, _WEIGHT_BITS


@cython.final
cdef class LargeField:
    cdef readonly str name
    cdef readonly Py_ssize_t column
    cdef readonly Form form
    cdef readonly object kind, default
    cdef readonly word_t default_code
    cdef readonly dict versions

    cpdef word_t word_of(self, frozen) except? -1
    cpdef frozen_in(self, bytes row)


@cython.final
cdef class Versions:
    cdef readonly list fields
    cdef readonly bint has_grid
    cdef Py_ssize_t _width, _until_sweep
    cdef dict _rows

    cpdef list new_trackers(self)
    @cython.locals(field=LargeField, tracker=Tracker)
    cpdef word_t gather(self, entity, list trackers, Py_ssize_t place, player) except? -1
    @cython.locals(place=Py_ssize_t, field=LargeField, tracker=Tracker)
    cpdef keep(self, bytes row, list trackers)
    @cython.locals(key=object, node=Node)
    cpdef add(self, LargeField field, word_t word, frozen)
    @cython.locals(place=Py_ssize_t, field=LargeField)
    cpdef bytes row_with(self, bytes row, values)
    cpdef hold(self, bytes row)
    @cython.locals(rows=list, counts=list, held=list, place=Py_ssize_t, field=LargeField, versions=dict, word=object)
    cdef _sweep(self)
    @cython.locals(words=words_t, place=Py_ssize_t, field=LargeField, tracker=Tracker, word=word_t)
    cpdef load(self, entity, list trackers, bytes row)
    @cython.locals(field=LargeField)
    cpdef copy_into(self, entity, bytes row)
    @cython.locals(field=LargeField)
    cpdef mark_changes(self, entities, list rows, list before)
