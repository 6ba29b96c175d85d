import cython

cimport foretick.model.grid as grid
cimport foretick.world.native as native
cimport foretick.world.values.forms as forms
from foretick.world.native cimport word, words_t
from foretick.world.values.forms cimport Form, Node

ctypedef unsigned long long uword

cdef Py_ssize_t _CHANGE, _REMOVE, _INSERT, _RESHAPE, _CHUNK, _FIRST_CELL
cdef Py_ssize_t _ANCHOR_PARTS, _SEARCH_PARTS, _BATCH_PARTS, _MOST_CELLS


cpdef put(bytearray out, uword number)
@cython.locals(size=uword)
cpdef put_signed(bytearray out, word number)
cdef _write_leaf(bytearray out, Form form, value, base)
@cython.locals(count=Py_ssize_t)
cdef Py_ssize_t _common_bytes(bytes data, bytes other) except -1
@cython.locals(codes=words_t, place=Py_ssize_t, part_form=Form)
cdef Py_ssize_t _write_leaves(
    bytearray out, Form form, Node node, Py_ssize_t start, Py_ssize_t stop
) except -1


@cython.final
cdef class Differ:
    cdef readonly Py_ssize_t kept, action, count, new, old
    cdef Form _form
    cdef Node _node, _base
    cdef Py_ssize_t _news, _olds, _anchor, _failures

    @cython.locals(news=words_t, olds=words_t, new=Py_ssize_t, old=Py_ssize_t)
    cpdef bint advance(self) except -1
    @cython.locals(form=Form, new=word)
    cpdef bint write_difference(self, bytearray out) except -1
    @cython.locals(stride=Py_ssize_t, new=Py_ssize_t, old=Py_ssize_t, count=Py_ssize_t, is_removal=bint)
    cdef _look_for_shift(self)
    @cython.locals(news=words_t, olds=words_t, count=Py_ssize_t, step=Py_ssize_t)
    cdef bint _agree(self, Py_ssize_t new, Py_ssize_t old) except -1


@cython.locals(number=Py_ssize_t)
cdef list _differing_chunks(tuple chunks, tuple olds)


@cython.final
cdef class PatchReader:
    cdef readonly Py_ssize_t position
    cdef bytes _data
    cdef object _player
    cdef list _words
    cdef word _code

    @cython.locals(number=uword)
    cpdef word number(self) except -1
    @cython.locals(number=uword, size=word)
    cpdef word signed_number(self) except? -1
    @cython.locals(number=uword, shift=int, byte="unsigned char", low_bits=uword)
    cdef uword _unsigned(self) except? 0
    cpdef bytes take(self, word count)
    @cython.locals(node=Node)
    cpdef read(self, Form form, base)
    cdef _from_word(self, Form form, word number)
    cdef _read_string(self, Form form, base)
    cdef Node _read_node(self, Form form, Node base)
    @cython.locals(part_form=Form)
    cdef _read_items(self, Form form, word count, list parts, codes)
    @cython.locals(olds=Py_ssize_t, place=Py_ssize_t, edit=word, kept=word, action=word, count=word)
    cdef _read_edits(self, Form form, Node base, list parts, codes)
    @cython.locals(old=word, difference=word)
    cdef _read_change(self, Form form, Node base, Py_ssize_t place)
    cdef Node _read_grid(self, Form form, Node base)


cdef _keep(Node base, Py_ssize_t start, Py_ssize_t stop, list parts, codes)
