import cython

cimport foretick.model.grid as grid
cimport foretick.world.native as native
cimport foretick.world.values.forms as forms
from foretick.world.native cimport word, words_t
from foretick.world.values.forms cimport Form, Node

cdef object _NOTHING


@cython.final
cdef class Tracker:
    cdef readonly Form form
    cdef readonly object value, frozen
    cdef readonly word code
    cdef word stamp
    cdef tuple _parts
    cdef list _children

    @cython.locals(child=Tracker)
    cpdef bint unchanged(self, value) except -1
    @cython.locals(sort=int, parts=tuple, place=Py_ssize_t, is_named=bint)
    cdef bint _has_same_parts(self) except -1
    @cython.locals(form=Form, node=Node)
    cpdef update(self, value, player)
    @cython.locals(form=Form, parts=list, replaced=list, frozen=tuple)
    cdef Node _update_parts(self, value, player)
    @cython.locals(
        form=Form, part_form=Form, olds=tuple, last=Node, codes=words_t, shift=Py_ssize_t,
        turn=Py_ssize_t, place=Py_ssize_t, was=Py_ssize_t,
    )
    cdef _round_leaves(self, list parts, list replaced, player)
    @cython.locals(form=Form, frozen=list, children=list, place=Py_ssize_t, child=Tracker)
    cdef tuple _update_children(self, list parts, list replaced, player)
    @cython.locals(olds=list, children=list, moved=dict, place=Py_ssize_t, child=Tracker, form=Form)
    cdef list _claim_children(self, list parts)
    @cython.locals(sort=int, parts=tuple, place=Py_ssize_t)
    cdef bint _put(self, list places) except -1
    @cython.locals(form=Form, node=Node)
    cpdef restore(self, frozen, word code)
    @cython.locals(
        form=Form, last=Node, count=Py_ssize_t, codes=words_t, olds=words_t, is_alike=bint,
        parts=list, replaced=list, place=Py_ssize_t,
    )
    cdef _restore_parts(self, Node node)
    @cython.locals(form=Form, child=Tracker)
    cdef _restored_part(self, Py_ssize_t place, frozen, word code)


@cython.locals(pairs=dict, parts=list, place=Py_ssize_t)
cdef list _split(Form form, value)

@cython.locals(place=Py_ssize_t)
cdef bint _same_items(list items, tuple parts) except -1

@cython.locals(place=Py_ssize_t)
cdef bint _same_pairs(dict pairs, tuple parts) except -1

cdef bint _same_float(one, other) except -1

cdef bint _is_at(tuple parts, Py_ssize_t place, part) except -1

cdef Py_ssize_t _moved_from(
    tuple olds, Py_ssize_t expected, Py_ssize_t from_end, Py_ssize_t stride, part
) except -2
