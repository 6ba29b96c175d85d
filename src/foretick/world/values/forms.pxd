import cython

cimport foretick.model.grid as grid
cimport foretick.world.native as native
from foretick.world.native cimport word, words_t

cdef int LEAF, STRING, TUPLE, VECTOR, STRUCT, LIST, DICT, GRID
cdef bint _HASH_IS_WIDE


cpdef word digest(bytes data) except -1


@cython.final
@cython.no_gc
cdef class Node:
    cdef readonly tuple parts, shape
    cdef readonly bytes codes
    cdef readonly word code, weight


@cython.final
cdef class Form:
    cdef readonly object kind
    cdef readonly int sort
    cdef readonly bint nullable, mutable, is_word, is_int, is_number, is_flat, has_grid
    cdef readonly word low, high, code
    cdef readonly list parts, names
    cdef readonly Py_ssize_t stride, max_length
    cdef word[::1] codes
    cdef dict _rounded

    @cython.locals(known=tuple)
    cpdef round(self, value, player)
    cdef tuple _round_anew(self, value, player)
    cpdef word code_of_words(self, list words) except? -1
    cpdef reserve(self, Py_ssize_t count)
    @cython.locals(node=Node, child=Node)
    cpdef Node node(self, tuple parts, bytes codes)
    @cython.locals(
        count=Py_ssize_t, number=Py_ssize_t, last=Node, node=Node, is_alike=bint, is_kept=bint,
        codes=words_t,
    )
    cpdef Node grid_node(self, tuple shape, tuple chunks, old)
    @cython.locals(made=dict, place=Py_ssize_t)
    cpdef make(self, tuple parts)
    @cython.locals(node=Node, last=Node, befores=dict, parts=list, place=Py_ssize_t, form=Form)
    cpdef thaw(self, frozen, before=*)
    @cython.locals(place=Py_ssize_t)
    cpdef dict by_key(self, Node node)
    cdef _key(self, Node node, Py_ssize_t place)
    @cython.locals(node=Node)
    cpdef word code_of(self, frozen) except? -1
